//! Reads a recording or another tool's log, whichever a file is.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::ensure;

use super::explain_app::narrowed;
use super::frame_range;
use super::outputs::Explanation;
use super::trace_file::TraceFile;
use crate::explain::Note;
use crate::pipeline::Pipeline;
use crate::recording;
use crate::ti::capacity::Goal;

/// Enough to tell which tool wrote a file.
const START_BYTES: u64 = 16 * 1024;

#[derive(clap::Args)]
pub struct InputFlags {
    /// Which program to report on, of a file that has several [default: the main one]
    #[arg(long, value_name = "NAME")]
    app: Option<String>,

    /// Begin a frame at each launch of this kernel, or at every Nth with NAME:N [default: as in the recorded run]
    #[arg(long, value_name = "NAME")]
    frame_kernel: Option<String>,

    /// A frame is each NVTX range or Vulkan debug label whose name starts with this [default: as in the recorded run]
    #[arg(long, value_name = "PREFIX", value_parser = frame_range::prefix, conflicts_with = "frame_kernel")]
    frame_range: Option<String>,
}

impl InputFlags {
    /// `goal` is for a TI log.
    pub fn read(&self, path: &Path, goal: &Goal, trace: Option<&TraceFile>) -> anyhow::Result<Explanation> {
        let mut file: Box<dyn Read + Send> =
            if path == Path::new("-") { Box::new(std::io::stdin()) } else { Box::new(File::open(path)?) };
        let mut start = Vec::new();
        file.by_ref().take(START_BYTES).read_to_end(&mut start)?;
        ensure!(!start.is_empty(), "it is empty");
        let (app, whole) = (self.app.as_deref(), BufReader::new(start.as_slice().chain(file)));
        if !start.starts_with(&recording::MAGIC[..start.len().min(recording::MAGIC.len())]) {
            let mut explanation = super::explain_logs::explain(whole, &start, path, app, goal)?;
            if let Explanation::Run(run) = &mut explanation
                && (self.frame_kernel.is_some() || self.frame_range.is_some())
            {
                let note = "A log has its own frames, so --frame-kernel and --frame-range have no effect on it.";
                run.0.notes.push(Note::Input(note.into()));
            }
            return Ok(explanation);
        }
        let (kernel, range) = (self.frame_kernel.clone(), self.frame_range.clone());
        let commands = trace.map(|trace| trace.sink(self.app.clone()));
        let mut subject = narrowed(Pipeline::replay_for(app, whole, kernel, range, commands)?, app)?;
        frame_range::note_if_unused(self.frame_range.as_deref(), &mut subject);
        Ok(Explanation::of(subject.explain(), subject))
    }
}
