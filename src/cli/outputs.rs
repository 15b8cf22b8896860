//! The files that a report is written to, besides the terminal.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;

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
    pub fn check(&self) -> anyhow::Result<()> {
        self.paths().filter(|path| !is_standard_output(path)).try_for_each(check_writable)
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.json.iter().chain(&self.html).map(PathBuf::as_path)
    }

    pub fn take_standard_output(&self) -> bool {
        self.paths().any(is_standard_output)
    }

    /// One file's failure does not cost the other.
    pub fn write(&self, explanation: &Explanation) -> anyhow::Result<()> {
        let json = self.json.as_deref().map_or(Ok(()), |path| write(path, &explanation.json));
        self.html.as_deref().map_or(Ok(()), |path| write(path, &(explanation.html)())).and(json)
    }
}

/// Finds a path that cannot be written before a long run, not after it. It leaves an existing file as it is.
pub fn check_writable(path: &Path) -> anyhow::Result<()> {
    let found = path.metadata().ok();
    // Opening a pipe just to look would end its reader.
    if found.as_ref().is_none_or(|found| found.is_file() || found.is_dir()) {
        File::options().append(true).create(true).open(path).with_context(|| cannot_write(path))?;
    }
    if found.is_none() && !path.is_symlink() {
        let _ = std::fs::remove_file(path);
    }
    Ok(())
}

fn is_standard_output(path: &Path) -> bool {
    path == Path::new("-")
}

fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    let written = if is_standard_output(path) {
        std::io::stdout().write_all(text.as_bytes())
    } else {
        std::fs::write(path, text)
    };
    written.with_context(|| cannot_write(path))
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
