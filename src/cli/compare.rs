//! `compare`: what changed from one run to another, with an exit status that can gate a build.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};

use super::input_file::InputFlags;
use super::output_files::{self, Output, is_standard_output};
use super::outputs::Explanation;
use crate::explain::compare::{Run, RunComparison};
use crate::report::compare::{html, json, text};

/// As `diff` has it: 1 is the answer, and so cannot be an error.
const TROUBLE: u8 = 2;

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 for no regression, 1 for a regression, 2 for trouble.")]
pub struct CompareFlags {
    /// The recording or frame log to compare with; - is standard input
    before: PathBuf,

    /// The recording or frame log to judge
    after: PathBuf,

    /// How much slower a frame's work or a kernel may get
    #[arg(long, value_name = "PERCENT", default_value = "5", value_parser = share)]
    threshold: f64,

    #[command(flatten)]
    input: InputFlags,

    /// Also write the comparison as JSON; - is standard output
    #[arg(long, value_name = "FILE", help_heading = "Report")]
    json: Option<PathBuf>,

    /// Also write the comparison as one self-contained page
    #[arg(long, value_name = "FILE", help_heading = "Report")]
    html: Option<PathBuf>,
}

fn share(percent: &str) -> Result<f64, &'static str> {
    let number = percent.trim_end_matches('%').parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0);
    number.map(|number| number / 100.0).ok_or("must be a percentage of 0 or more, such as 5")
}

pub fn main(flags: &CompareFlags) -> ExitCode {
    compare(flags).map(|is_regression| u8::from(is_regression).into()).unwrap_or_else(|error| {
        let _ = writeln!(std::io::stderr(), "accel-exporter: {error:#}");
        TROUBLE.into()
    })
}

fn compare(flags: &CompareFlags) -> anyhow::Result<bool> {
    let CompareFlags { before, after, .. } = flags;
    ensure!([before, after] != [Path::new("-"); 2], "only one of the two runs can come from standard input");
    let outputs = Output::reports([("--json", &flags.json), ("--html", &flags.html)]);
    output_files::check(&outputs, &[before, after])?;
    let cannot = |path: &Path| format!("cannot compare {}", path.display());
    let read = |path| flags.input.read(path, &Default::default(), None).with_context(|| cannot(path));
    let (old, new) = (read(before)?, read(after)?);
    let (old, new) = (run(&old).with_context(|| cannot(before))?, run(&new).with_context(|| cannot(after))?);
    for (path, run, other) in [(before, old, new), (after, new, old)] {
        let frames = run.report.frames.count;
        ensure!(
            !run.is_too_short_for(other),
            "{}: {frames} frames are too few to tell its work from its waits for the next frame; record a longer run",
            cannot(path)
        );
    }
    let comparison = RunComparison::of(old, new, flags.threshold)
        .context("nothing to compare: the runs do not both have frames, and share no timed kernel")?;
    let is_taken = outputs.iter().any(|output| is_standard_output(output.path));
    let printed = if is_taken { Ok(()) } else { output_files::print(text::render(&comparison)) };
    let page = || html::render(&comparison, [&before.to_string_lossy(), &after.to_string_lossy()]);
    let json = output_files::write(&flags.json, |file| file.write_all(json::render(&comparison).as_bytes()));
    output_files::write(&flags.html, |file| file.write_all(page().as_bytes())).and(json).and(printed)?;
    Ok(comparison.is_regression())
}

fn run(explanation: &Explanation) -> anyhow::Result<Run<'_>> {
    let (report, subject) = explanation.of_a_run().context("a TI log has no frames or kernels")?;
    let program = subject.program.as_ref().context("it has no frames and no kernels")?;
    Ok(Run { report, program, history: &subject.history })
}
