//! `explain`: the report from a file.

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};

use super::outputs::OutputFlags;
use super::ti_flags::TiGoalFlags;
use crate::explain::{Note, Report, Subject};
use crate::{recording, report};

#[derive(clap::Args)]
pub struct ExplainFlags {
    /// A recording from `run --record`, a TI console log, a MangoHud log or a gfxinfo dump; - is standard input
    file: PathBuf,

    /// Begin a frame at each launch of this kernel [default: as in the recorded run]
    #[arg(long, value_name = "NAME")]
    frame_kernel: Option<String>,

    #[command(flatten)]
    outputs: OutputFlags,

    #[command(flatten)]
    ti: TiGoalFlags,
}

/// A report in its three forms; the last two are made only if wanted.
pub struct Explanation {
    pub text: String,
    pub json: Box<dyn FnOnce() -> anyhow::Result<String>>,
    pub html: Box<dyn FnOnce() -> String>,
}

impl Explanation {
    pub fn of(subject: Subject, notes: impl IntoIterator<Item = String>) -> Self {
        let mut report = subject.explain();
        report.notes.extend(notes.into_iter().map(Note::Input));
        Self::of_report(report, subject)
    }

    pub fn of_report(report: Report, subject: Subject) -> Self {
        let for_json = report.clone();
        Self {
            text: report::text::render(&report),
            json: Box::new(move || Ok(report::json::render(&for_json))),
            html: Box::new(move || report::html::render(&report, &subject, &[])),
        }
    }
}

pub fn main(flags: &ExplainFlags) -> anyhow::Result<ExitCode> {
    let input = flags.file.canonicalize().ok();
    let overwrites_input = |path: &Path| input.is_some() && path.canonicalize().ok() == input;
    ensure!(!flags.outputs.paths().any(overwrites_input), "the report would overwrite {}", flags.file.display());
    flags.outputs.check()?;
    let explanation = read(flags).with_context(|| format!("cannot explain {}", flags.file.display()))?;
    if !flags.outputs.take_standard_output() {
        // A reader such as `head` may leave early, and the files are still wanted.
        let _ = std::io::stdout().write_all(explanation.text.as_bytes());
    }
    flags.outputs.write(explanation.json, explanation.html)?;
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
    if is_recording {
        of_recording(whole, flags)
    } else {
        super::explain_logs::explain(whole, &flags.file, &flags.ti.goal())
    }
}

fn of_recording(file: impl BufRead + Send, flags: &ExplainFlags) -> anyhow::Result<Explanation> {
    let replay = recording::replay(file, flags.frame_kernel.as_deref())?;
    let note = "The recording was cut short or damaged; this is the report of what came before.";
    Ok(Explanation::of(Subject::of_run(replay.timeline), (!replay.whole).then(|| note.into())))
}
