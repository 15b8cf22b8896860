//! `explain`: the report from a file.

use std::fs::File;
use std::io::{BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};

use super::explain_app::narrowed;
use super::frame_range;
use super::outputs::{Explanation, OutputFlags};
use super::ti_flags::TiGoalFlags;
use crate::pipeline::Pipeline;
use crate::recording;

/// Enough to tell which tool wrote a file.
const START_BYTES: u64 = 16 * 1024;

#[derive(clap::Args)]
pub struct ExplainFlags {
    /// A recording from `run --record`, a TI console log, a gfxinfo dump, or the CSV of MangoHud, PresentMon, FrameView or CapFrameX; - is standard input
    file: PathBuf,

    /// Which program to report on, of a file that has several [default: the main one]
    #[arg(long, value_name = "NAME")]
    app: Option<String>,

    /// Begin a frame at each launch of this kernel, or at every Nth with NAME:N [default: as in the recorded run]
    #[arg(long, value_name = "NAME")]
    frame_kernel: Option<String>,

    /// A frame is each NVTX range whose name starts with this [default: as in the recorded run]
    #[arg(long, value_name = "PREFIX", value_parser = frame_range::prefix, conflicts_with = "frame_kernel")]
    frame_range: Option<String>,

    #[command(flatten)]
    outputs: OutputFlags,

    #[command(flatten)]
    ti: TiGoalFlags,
}

pub fn main(flags: &ExplainFlags) -> anyhow::Result<ExitCode> {
    flags.outputs.check(None, &[&flags.file])?;
    let explanation = read(flags).with_context(|| format!("cannot explain {}", flags.file.display()))?;
    if !flags.outputs.take_standard_output() {
        // A reader such as `head` may leave early, and the files are still wanted.
        let _ = std::io::stdout().write_all(explanation.text.as_bytes());
    }
    flags.outputs.write(&explanation)?;
    Ok(ExitCode::SUCCESS)
}

fn read(flags: &ExplainFlags) -> anyhow::Result<Explanation> {
    let mut file: Box<dyn Read + Send> =
        if flags.file == Path::new("-") { Box::new(std::io::stdin()) } else { Box::new(File::open(&flags.file)?) };
    let mut start = Vec::new();
    file.by_ref().take(START_BYTES).read_to_end(&mut start)?;
    ensure!(!start.is_empty(), "it is empty");
    let (app, whole) = (flags.app.as_deref(), BufReader::new(start.as_slice().chain(file)));
    if !start.starts_with(&recording::MAGIC[..start.len().min(recording::MAGIC.len())]) {
        return super::explain_logs::explain(whole, &start, &flags.file, app, &flags.ti.goal());
    }
    let mut subject =
        narrowed(Pipeline::replay_for(app, whole, flags.frame_kernel.clone(), flags.frame_range.clone())?, app)?;
    frame_range::note_if_unused(flags.frame_range.as_deref(), &mut subject);
    Ok(Explanation::of(subject.explain(), subject))
}
