//! `explain` for other tools' text: a TI log, a MangoHud log or a gfxinfo dump.

use std::io::Read;
use std::path::Path;

use anyhow::Context;

use super::outputs::Explanation;
use crate::explain::Note;
use crate::pipeline::Pipeline;
use crate::report::text::printable;
use crate::text::each_line;
use crate::ti;
use crate::ti::capacity::Goal;
use crate::workload::frame_logs::SavedLog;

/// Reads `file` once, and tells its kind by its lines.
pub fn explain(file: impl Read, path: &Path, goal: &Goal) -> anyhow::Result<Explanation> {
    let pipeline = Pipeline::whole_run(None);
    let mut ti = ti::report::TiLog::default();
    let mut frames = SavedLog::new(path, |input| pipeline.add(&input));
    each_line(file, |line| {
        frames.line(line);
        if !frames.is_recognised() {
            ti.line(line);
        }
    })?;
    if let Some(notes) = frames.finish()? {
        let subject = pipeline.finish();
        let mut report = subject.explain();
        report.from_saved_log = true;
        report.unreadable.clear();
        report.notes.extend(notes.into_iter().map(Note::Input));
        return Ok(Explanation::of(report, subject));
    }
    let answer = ti.answer(goal).context(
        "it is not a recording, a TI log with a core's load or a node's time, a MangoHud log or a gfxinfo dump",
    )?;
    Ok(Explanation {
        text: answer.to_string().lines().map(|line| printable(line) + "\n").collect(),
        json: format!("{:#}\n", answer.json()),
        html: Box::new(move || answer.html()),
    })
}
