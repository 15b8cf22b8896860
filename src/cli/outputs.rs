//! The files that a report is written to, besides the terminal.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::output_files::{self, Content, Output, cannot_write, is_standard_output, write};
use super::trace_file::TraceFile;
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
            Self::Ti(answer) => answer.to_string(),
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
            Self::Run(run) => report::html::render(&run.0, &run.1),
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

    /// Also write a Perfetto trace of frames, commands, throttles, clocks and temperatures, for ui.perfetto.dev
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,

    /// Also write a row for each frame, with its phases and throttle; - is standard output
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
}

impl OutputFlags {
    /// With the command's `recording`, if it makes one.
    pub fn check(&self, recording: Option<&Path>, inputs: &[&Path]) -> anyhow::Result<()> {
        let on_standard_output = self.outputs().into_iter().filter(|output| is_standard_output(output.path)).count();
        let is_mixed = on_standard_output > 1 && self.trace.as_deref().is_some_and(is_standard_output);
        ensure!(!is_mixed, "--trace cannot share standard output with another output");
        let recording = recording.map(|path| Output { flag: "--record", path, content: Content::Binary });
        output_files::check(&Vec::from_iter(recording.into_iter().chain(self.outputs())), inputs)
    }

    fn outputs(&self) -> Vec<Output<'_>> {
        let mut outputs = Output::reports([("--json", &self.json), ("--html", &self.html), ("--csv", &self.csv)]);
        outputs.extend(self.trace.as_deref().map(|path| Output { flag: "--trace", path, content: Content::Binary }));
        outputs
    }

    pub fn begin_trace(&self) -> anyhow::Result<Option<TraceFile>> {
        self.trace.as_deref().map(|path| TraceFile::bound_for(path).with_context(|| cannot_write(path))).transpose()
    }

    pub fn take_standard_output(&self) -> bool {
        self.outputs().iter().any(|output| is_standard_output(output.path))
    }

    /// One file's failure does not cost another.
    pub fn write(&self, explanation: &Explanation, trace: Option<TraceFile>) -> anyhow::Result<()> {
        let json = write(&self.json, |file| file.write_all(explanation.json().as_bytes()));
        let html = write(&self.html, |file| file.write_all(explanation.html().as_bytes()));
        let Some((report, subject)) = explanation.of_a_run() else {
            ensure!(self.csv.is_none() && trace.is_none(), "a TI log has no frames for --csv or --trace");
            return json.and(html);
        };
        let csv = write(&self.csv, |file| report::csv::write(subject, file));
        let trace = trace.map_or(Ok(()), |trace| write(&self.trace, |file| trace.finish(report, subject, file)));
        json.and(html).and(csv).and(trace)
    }
}
