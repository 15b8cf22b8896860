//! The files that a report is written to, besides the terminal.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::output_files::{self, PATIENCE_WITH_A_PIPE, cannot_write, is_standard_output};
use crate::explain::{Report, Subject};
use crate::report;

/// A report in its three forms.
pub struct Explanation {
    pub text: String,
    pub json: String,
    /// Charts take time, so it is made only if wanted.
    pub html: Box<dyn Fn() -> String>,
}

impl Explanation {
    pub fn of(report: Report, subject: Subject) -> Self {
        let (text, json) = (report::text::render(&report), report::json::render(&report));
        Self { text, json, html: Box::new(move || report::html::render(&report, &subject, &[])) }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Report")]
pub struct OutputFlags {
    /// Also write the report as JSON; - is standard output
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,

    /// Also write the report as one self-contained page with charts
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl OutputFlags {
    /// `other` is a further output of the command, with its flag.
    pub fn check(&self, other: Option<(&str, &Path)>, inputs: &[&Path]) -> anyhow::Result<()> {
        output_files::check(&other.into_iter().chain(self.paths()).collect::<Vec<_>>(), inputs)
    }

    fn paths(&self) -> impl Iterator<Item = (&str, &Path)> {
        [("--json", &self.json), ("--html", &self.html)]
            .into_iter()
            .filter_map(|(flag, path)| Some((flag, path.as_deref()?)))
    }

    pub fn take_standard_output(&self) -> bool {
        self.paths().any(|(_, path)| is_standard_output(path))
    }

    /// One file's failure does not cost the other.
    pub fn write(&self, explanation: &Explanation) -> anyhow::Result<()> {
        let json = self.json.as_deref().map_or(Ok(()), |path| write(path, &explanation.json));
        self.html.as_deref().map_or(Ok(()), |path| write(path, &(explanation.html)())).and(json)
    }
}

fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    let written = output_files::create(path, PATIENCE_WITH_A_PIPE).and_then(|mut file| file.write_all(text.as_bytes()));
    written.with_context(|| cannot_write(path))
}
