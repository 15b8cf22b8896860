//! `explain`: the report from a file.

use std::fs::File;
use std::io::{BufReader, Cursor, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};

use super::outputs::{Explanation, OutputFlags};
use super::ti_flags::TiGoalFlags;
use crate::pipeline::Pipeline;
use crate::recording;

#[derive(clap::Args)]
pub struct ExplainFlags {
    /// A recording from `run --record`, a TI console log, a MangoHud log or a gfxinfo dump; - is standard input
    file: PathBuf,

    /// Begin a frame at each launch of this kernel, or at every Nth with NAME:N [default: as in the recorded run]
    #[arg(long, value_name = "NAME")]
    frame_kernel: Option<String>,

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
    file.by_ref().take(recording::MAGIC.len() as u64).read_to_end(&mut start)?;
    ensure!(!start.is_empty(), "it is empty");
    let is_recording = recording::MAGIC.starts_with(&start);
    let whole = BufReader::new(Cursor::new(start).chain(file));
    if !is_recording {
        return super::explain_logs::explain(whole, &flags.file, &flags.ti.goal());
    }
    let subject = Pipeline::replay(whole, flags.frame_kernel.clone())?;
    Ok(Explanation::of(subject.explain(), subject))
}
