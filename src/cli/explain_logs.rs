//! `explain` for other tools' text: a TI log or a frame log.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, ensure};

use super::explain_app::narrowed;
use super::outputs::Explanation;
use crate::explain::Note;
use crate::pipeline::Pipeline;
use crate::text::each_line;
use crate::ti;
use crate::ti::capacity::Goal;
use crate::workload::frame_logs::{SavedLog, other_tool};

/// Reads `file` once, and tells its kind by its lines. It begins with `start`.
pub fn explain(
    file: impl Read,
    start: &[u8],
    path: &Path,
    app: Option<&str>,
    goal: &Goal,
) -> anyhow::Result<Explanation> {
    let pipeline = Pipeline::whole_run(None);
    let mut ti = ti::report::TiLog::default();
    let mut frames = SavedLog::new(path, |input| pipeline.add(&input));
    each_line(file, |line| {
        frames.line(line);
        if !frames.is_recognised() {
            ti.line(line);
        }
    })?;
    if let Some(notes) = frames.finish(app)? {
        let subject = narrowed(pipeline.finish_for(app), app)?;
        let mut report = subject.explain();
        report.from_saved_log = true;
        report.unreadable.clear();
        report.notes.extend(notes.into_iter().map(Note::Input));
        return Ok(Explanation::of(report, subject));
    }
    let answer = ti.answer(goal).with_context(|| {
        other_tool(start).unwrap_or_else(|| {
            "it is not a recording, a TI log with a core's load or a node's time, a gfxinfo dump, \
             or the CSV of MangoHud, PresentMon, FrameView or CapFrameX"
                .into()
        })
    })?;
    ensure!(app.is_none(), "a TI log is of the whole chip and names no programs: leave out --app");
    Ok(Explanation::Ti(answer.into()))
}
