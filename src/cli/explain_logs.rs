//! `explain` for other tools' text: a TI log, a MangoHud log or a gfxinfo dump.

use std::io::Read;
use std::path::Path;

use anyhow::Context;

use super::explain::Explanation;
use crate::explain::{Note, Subject};
use crate::report::text::printable;
use crate::text::each_line;
use crate::ti;
use crate::ti::capacity::Goal;
use crate::timeline::Timeline;
use crate::workload::frame_logs::{Replayed, SavedLog};

/// Reads `file` once, and tells its kind by its lines.
pub fn explain(file: impl Read, path: &Path, goal: &Goal) -> anyhow::Result<Explanation> {
    let mut timeline = Timeline::whole_run(None);
    let mut ti = ti::report::TiLog::default();
    let mut frames = SavedLog::new(path, |replayed| match replayed {
        Replayed::Sample(sample) => timeline.add_sample(&sample),
        Replayed::Events(program, events) => timeline.add_events(program, &events),
    });
    each_line(file, |line| {
        frames.line(line);
        if !frames.is_recognised() {
            ti.line(line);
        }
    })?;
    if let Some(notes) = frames.finish()? {
        let subject = Subject::of_run(timeline);
        let mut report = subject.explain();
        report.from_saved_log = true;
        report.unreadable.clear();
        report.notes.extend(notes.into_iter().map(Note::Input));
        return Ok(Explanation::of_report(report, subject));
    }
    let answer = ti.answer(goal).context(
        "it is not a recording, a TI log with a core's load or a node's time, a MangoHud log or a gfxinfo dump",
    )?;
    let json = answer.json();
    Ok(Explanation {
        text: answer.to_string().lines().map(|line| printable(line) + "\n").collect(),
        json: Box::new(move || Ok(serde_json::to_string_pretty(&json)? + "\n")),
        html: Box::new(move || answer.html()),
    })
}
