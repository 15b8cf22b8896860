//! The files that a report is written to, besides the terminal.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::output_files::{self, Content, Output, is_standard_output, write};
use crate::explain::{Report, Subject};
use crate::report;
use crate::ti::report::TiReport;

pub enum Explanation {
    Run(Box<(Report, Subject)>),
    Ti(Box<TiReport>),
}

impl Explanation {
    pub fn of(report: Report, subject: Subject) -> Self {
        Self::Run(Box::new((report, subject)))
    }

    pub fn of_a_run(&self) -> Option<&(Report, Subject)> {
        if let Self::Run(run) = self { Some(run) } else { None }
    }

    pub fn text(&self) -> String {
        match self {
            Self::Run(run) => report::text::render(&run.0),
            Self::Ti(answer) => answer.to_string().lines().map(|line| report::text::printable(line) + "\n").collect(),
        }
    }

    fn json(&self) -> String {
        match self {
            Self::Run(run) => report::json::render(&run.0),
            Self::Ti(answer) => format!("{:#}\n", answer.json()),
        }
    }

    fn html(&self) -> String {
        match self {
            Self::Run(run) => report::html::render(&run.0, &run.1, &[]),
            Self::Ti(answer) => answer.html(),
        }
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
    /// With the command's `recording`, if it makes one.
    pub fn check(&self, recording: Option<&Path>, inputs: &[&Path]) -> anyhow::Result<()> {
        let recording = recording.map(|path| Output { flag: "--record", path, content: Content::Binary });
        output_files::check(&Vec::from_iter(recording.into_iter().chain(self.outputs())), inputs)
    }

    fn outputs(&self) -> Vec<Output<'_>> {
        Output::reports([("--json", &self.json), ("--html", &self.html)])
    }

    pub fn take_standard_output(&self) -> bool {
        self.outputs().iter().any(|output| is_standard_output(output.path))
    }

    /// One file's failure does not cost another.
    pub fn write(&self, explanation: &Explanation) -> anyhow::Result<()> {
        let json = write(&self.json, |file| file.write_all(explanation.json().as_bytes()));
        let html = write(&self.html, |file| file.write_all(explanation.html().as_bytes()));
        json.and(html)
    }
}
