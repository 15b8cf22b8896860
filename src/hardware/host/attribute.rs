//! A file that is read again and again.

use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use rustix::io::{Errno, Result};

use super::SampleRound;
use super::files::{Files, KeptFile};
use super::read;
use super::slow::{SLOW_READ, STREAK};
use crate::model::Time;

/// A file that is read no more often than this is not worth a descriptor.
const SELDOM: Duration = Duration::from_secs(1);

/// Gives `None` whenever the file is missing, fails, blocks or is empty. The default is a missing file.
#[derive(Default)]
pub struct Attribute(Option<Box<AttributeFile>>);

struct AttributeFile {
    files: Arc<Files>,
    path: Arc<Path>,
    kept: Option<KeptFile>,
    /// Empty after a failure.
    content: Vec<u8>,
    period: Duration,
    due: Time,
    slow_reads: u8,
}

impl Attribute {
    pub(super) fn new(files: Arc<Files>, path: Arc<Path>) -> Self {
        let (kept, content, period, due, slow_reads) = Default::default();
        Self(Some(Box::new(AttributeFile { files, path, kept, content, period, due, slow_reads })))
    }

    /// Whether the file could be opened at discovery.
    pub fn exists(&self) -> bool {
        self.0.is_some()
    }

    pub fn found(self) -> Option<Self> {
        self.exists().then_some(self)
    }

    pub fn or_else(self, other: impl FnOnce() -> Self) -> Self {
        self.found().unwrap_or_else(other)
    }

    /// Reads the file at most once in `period`, and repeats its content in between.
    pub fn every(mut self, period: Duration) -> Self {
        if let Some(found) = &mut self.0 {
            found.period = period;
        }
        self
    }

    /// Makes the next read a real one, whatever the period.
    pub fn expire(&mut self) {
        if let Some(found) = &mut self.0 {
            found.due = Time(0);
        }
    }

    pub fn bytes(&mut self) -> Option<&[u8]> {
        let found = self.0.as_mut()?;
        let now = SampleRound::current().now;
        if now >= found.due {
            let result = found.refresh();
            found.files.write_journal(&found.path, || result.map(|()| found.content.clone()));
            if result.is_err() {
                found.content.clear();
            }
            found.due = now + if found.content.is_empty() { found.period.min(SELDOM) } else { found.period };
        }
        SampleRound::count(!found.content.is_empty());
        Some(&found.content[..]).filter(|content| !content.is_empty())
    }

    /// Without the white space around it.
    pub fn text(&mut self) -> Option<&str> {
        Some(trim(str::from_utf8(self.bytes()?).ok()?)).filter(|text| !text.is_empty())
    }

    pub fn number<T: FromStr>(&mut self) -> Option<T> {
        self.text()?.parse().ok()
    }

    /// A whole number that is not negative, times `factor`: `scaled(1e3).map(Hertz)` for a file in kHz.
    pub fn scaled(&mut self, factor: f64) -> Option<f64> {
        self.number::<u64>().map(|number| number as f64 * factor)
    }

    /// Whether the number is above zero.
    pub fn flag(&mut self) -> Option<bool> {
        self.number::<i64>().map(|number| number > 0)
    }
}

pub(super) fn trim(text: &str) -> &str {
    text.trim_matches(|letter: char| letter.is_ascii_whitespace() || letter == '\0')
}

impl AttributeFile {
    fn refresh(&mut self) -> Result<()> {
        if let Some(latest) = self.files.slow.latest(&self.path, self.period) {
            self.kept = None;
            return latest.map(|content| self.content = content);
        }
        let Self { files, path, kept, content, period, .. } = self;
        let (result, took) = files.watched(path, || {
            kept.take_if(|file| file.may_be_replaced());
            if kept.is_none() && *period < SELDOM {
                *kept = files.keep(|| read::open(path))?;
            }
            let Some(file) = kept else { return read::read_to_end(&read::open(path)?, content) };
            match file.read(content) {
                Err(Errno::SPIPE) => kept.take().map_or(Err(Errno::SPIPE), |file| file.read_on(content)),
                // The device may come back under the same name.
                Err(error @ (Errno::NODEV | Errno::NOENT | Errno::IO | Errno::STALE | Errno::ISDIR | Errno::FBIG)) => {
                    *kept = None;
                    Err(error)
                }
                result => result,
            }
        });
        self.slow_reads = if took > SLOW_READ { self.slow_reads + 1 } else { 0 };
        if self.slow_reads == STREAK {
            self.slow_reads = 0;
            self.files.slow.note_slow(&self.path, result.map(|()| self.content.clone()), took);
        }
        result
    }
}
