//! Follows MangoHud's logs as they are written: one file, or those that appear in a folder.

use std::collections::{HashMap, VecDeque};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::mangohud::{MangoHudParser, app_of};
use super::process;
use super::source::{Backlog, FrameStream, LogSource, Sinks, WarnOnChange};
use crate::limits::Limit;
use crate::model::{Event, FrameLog, Time};
use crate::text::{Change, Tail};

const PERIOD: Duration = Duration::from_millis(100);
const SCAN_PERIOD: Duration = Duration::from_secs(1);
/// A log that has not grown for this long is over, unless it grows again.
const IDLE: Duration = Duration::from_secs(30);
const MAX_OPEN_LOGS: usize = 16;
/// MangoHud 0.6.8 writes a whole log at once. Of a longer one, the last rows count.
const MAX_ROWS_A_POLL: usize = 100_000;

pub struct Watcher {
    path: PathBuf,
    sinks: Sinks,
    open: HashMap<PathBuf, OpenLog>,
    /// How much of each other file has been dealt with.
    closed: HashMap<PathBuf, u64>,
    scan_due: Time,
    failure: WarnOnChange,
}

impl Watcher {
    pub fn new(path: &Path, backlog: Backlog, sinks: Sinks) -> Self {
        let (open, closed, scan_due, failure) = Default::default();
        let mut watcher = Self { path: path.to_owned(), sinks, open, closed, scan_due, failure };
        if path.is_dir() || backlog == Backlog::Skip {
            watcher.closed = watcher.list().unwrap_or_default();
        }
        // A named file is opened at once, or one written anew would pass for the old one, grown.
        if let Some(log) = watcher.closed.get(path).and_then(|done| OpenLog::open(path, *done, &watcher.sinks).ok()) {
            watcher.open.insert(path.to_owned(), log);
        }
        watcher
    }

    /// The logs that are there now, with their lengths.
    fn list(&self) -> io::Result<HashMap<PathBuf, u64>> {
        let is_log = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
            name.ends_with(".csv") && !name.ends_with("_summary.csv")
        };
        let paths = match self.path.metadata()?.file_type() {
            kind if kind.is_dir() => {
                fs::read_dir(&self.path)?.flatten().map(|entry| entry.path()).filter(is_log).collect()
            }
            kind if kind.is_file() => vec![self.path.clone()],
            _ => return Err(io::Error::other("it is neither a file nor a folder")),
        };
        let length = |path: &Path| path.metadata().ok().filter(fs::Metadata::is_file).map(|metadata| metadata.len());
        Ok(paths.into_iter().filter_map(|path| length(&path).map(|length| (path, length))).collect())
    }

    fn scan(&mut self) -> io::Result<()> {
        let present = self.list()?;
        self.closed.retain(|path, done| present.get(path).is_some_and(|length| length >= done));
        let mut result = Ok(());
        for (path, length) in present {
            let done = self.closed.get(&path).copied().unwrap_or(0);
            if length == done || self.open.contains_key(&path) {
                continue;
            }
            if self.open.len() == MAX_OPEN_LOGS {
                Limit::FrameLogs.refuse(1);
                continue;
            }
            match OpenLog::open(&path, done, &self.sinks) {
                Ok(log) => drop(self.open.insert(path, log)),
                Err(error) => result = Err(io::Error::new(error.kind(), format!("{path:?}: {error}"))),
            }
        }
        result
    }
}

impl LogSource for Watcher {
    fn period(&self) -> Duration {
        PERIOD
    }

    fn poll(&mut self, last: bool) {
        let now = Time::now();
        let before = self.open.len();
        self.open.retain(|path, log| {
            let is_same = log.tail.change() != Change::Replaced;
            if !is_same {
                self.closed.remove(path);
            }
            is_same
        });
        if last || now >= self.scan_due || self.open.len() < before {
            self.scan_due = now + SCAN_PERIOD;
            let problem = self.scan().err().map(|error| format!("cannot follow {:?} yet: {error}", self.path));
            self.failure.update(problem);
        }
        self.open.retain(|path, log| {
            log.read(path);
            if now.since(log.grew_at) < IDLE {
                return true;
            }
            log.stream.end();
            self.closed.insert(path.clone(), log.tail.position());
            *path == self.path
        });
    }
}

struct OpenLog {
    tail: Tail,
    parser: MangoHudParser,
    stream: FrameStream,
    /// When logging began. No row says, but the last one was written when the file was last modified.
    origin: Option<Time>,
    grew_at: Time,
    sampling: WarnOnChange,
    damage: WarnOnChange,
}

impl OpenLog {
    /// Passes over the rows in the first `done` bytes.
    fn open(path: &Path, done: u64, sinks: &Sinks) -> io::Result<Self> {
        let (mut tail, mut parser) = (Tail::new(path, File::open(path)?), MangoHudParser::default());
        if done > 0 {
            tail.read(|line| _ = parser.line(line))?;
            tail.go_to(done)?;
        }
        let (stream, (sampling, damage)) = (FrameStream::new(&app_of(path), sinks.clone()), Default::default());
        Ok(Self { tail, parser, stream, origin: None, grew_at: Time::now(), sampling, damage })
    }

    fn read(&mut self, path: &Path) {
        let mut rows = VecDeque::new();
        let mut on_line = |line: &str| {
            rows.extend(self.parser.line(line).map(|row| (row.elapsed, row.frame)));
            if rows.len() > MAX_ROWS_A_POLL {
                rows.pop_front();
                Limit::FrameLogs.refuse(1);
            }
        };
        // Up to the length that it has now, or a writer that is faster than this would keep it here.
        let length = path.metadata().map_or(0, |metadata| metadata.len());
        while self.tail.position() < length && self.tail.read(&mut on_line).unwrap_or(false) {
            self.grew_at = Time::now();
        }
        self.sampling.update(self.parser.sampling_caveat().map(|caveat| format!("{path:?}: {caveat}")));
        self.damage.update(self.parser.bad_rows().map(|(_, first)| format!("{path:?}: leaving out rows; {first}")));

        let Some(&(last_elapsed, _)) = rows.back() else { return };
        let age = self.tail.modified().and_then(|modified| modified.elapsed().ok()).unwrap_or_default();
        // Each estimate is late by the time that its row took to be written, so the earliest is the best.
        let estimate = Time::now() - age - last_elapsed;
        let origin = *self.origin.insert(self.origin.map_or(estimate, |origin| origin.min(estimate)));
        let frame = |(elapsed, duration)| Event::Frame { log: FrameLog::MangoHud, end: origin + elapsed, duration };
        self.stream.send(&rows.into_iter().map(frame).collect::<Vec<_>>(), || process::writing(path));
    }
}
