//! `explain`: the report from a file.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;

use super::input_file::InputFlags;
use super::output_files::print;
use super::outputs::OutputFlags;
use super::ti_flags::TiGoalFlags;

#[derive(clap::Args)]
pub struct ExplainFlags {
    /// A recording from `run --record`, a TI console log, a gfxinfo dump, or the CSV of MangoHud, PresentMon, FrameView or CapFrameX; - is standard input
    file: PathBuf,

    #[command(flatten)]
    input: InputFlags,

    #[command(flatten)]
    outputs: OutputFlags,

    #[command(flatten)]
    ti: TiGoalFlags,
}

pub fn main(flags: &ExplainFlags) -> anyhow::Result<ExitCode> {
    flags.outputs.check(None, &[&flags.file])?;
    let trace = flags.outputs.begin_trace()?;
    let explanation = flags.input.read(&flags.file, &flags.ti.goal(), trace.as_ref());
    let explanation = explanation.with_context(|| format!("cannot explain {}", flags.file.display()))?;
    let printed = if flags.outputs.take_standard_output() { Ok(()) } else { print(explanation.text()) };
    flags.outputs.write(&explanation, trace).and(printed)?;
    Ok(ExitCode::SUCCESS)
}
