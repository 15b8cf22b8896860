//! The files that a report is written to, besides the terminal.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;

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
    /// Finds a path that cannot be written before a long run, not after it. It leaves an existing file as it is.
    pub fn check(&self) -> anyhow::Result<()> {
        for path in self.paths().filter(|path| {
            !is_standard_output(path) && path.metadata().map_or(true, |found| found.is_file() || found.is_dir())
        }) {
            let existed = path.symlink_metadata().is_ok();
            File::options().append(true).create(true).open(path).with_context(|| cannot_write(path))?;
            if !existed {
                let _ = std::fs::remove_file(path);
            }
        }
        Ok(())
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.json.iter().chain(&self.html).map(PathBuf::as_path)
    }

    pub fn take_standard_output(&self) -> bool {
        self.paths().any(is_standard_output)
    }

    /// Makes only what was asked for. One file's failure does not cost the other.
    pub fn write(
        &self,
        json: impl FnOnce() -> anyhow::Result<String>,
        html: impl FnOnce() -> String,
    ) -> anyhow::Result<()> {
        let json = self.json.as_deref().map_or(Ok(()), |path| write(path, &json()?));
        self.html.as_deref().map_or(Ok(()), |path| write(path, &html())).and(json)
    }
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
