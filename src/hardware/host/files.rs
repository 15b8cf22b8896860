//! Reads in the watchdog's sight, and the budget of descriptors that stay open.

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use rustix::buffer::spare_capacity;
use rustix::io::{Errno, Result};

use super::read::{fill, open, read_to_end, read_whole};
use super::slow::SlowFiles;
use super::{SampleRound, ThreadWatch};
use crate::descriptors::Shares;
use crate::model::Time;

/// How long an ordinary file stays open: a link or a folder above it can be replaced without a trace.
const LEASE: Duration = Duration::from_secs(5);
/// The kernel hands out longer files in pieces, so a short read proves the end only below this.
const ONE_PIECE: usize = 1024;

/// What each file last gave. `TIMEDOUT` stands for one that blocks.
pub type Journal = BTreeMap<Arc<Path>, Result<Vec<u8>>>;

pub struct Files {
    journal: Option<Mutex<Journal>>,
    budget: AtomicUsize,
    pub slow: SlowFiles,
}

impl Files {
    pub fn new(keeps_journal: bool) -> Self {
        Self {
            journal: keeps_journal.then(Mutex::default),
            budget: Shares::now().kept_files.into(),
            slow: SlowFiles::default(),
        }
    }

    /// Runs `access`, which may block, in the watchdog's sight. Also gives the time that it took.
    pub fn watched<T>(&self, path: &Arc<Path>, access: impl FnOnce() -> Result<T>) -> (Result<T>, Duration) {
        let began = Time::now();
        if !ThreadWatch::enter(path, began) {
            return (Err(Errno::CANCELED), Duration::ZERO);
        }
        let result = access();
        let took = Time::now().since(began);
        if !ThreadWatch::leave() {
            self.slow.note_unblocked(path, took);
        }
        (result, took)
    }

    pub fn read_once(&self, path: &Arc<Path>) -> Result<Vec<u8>> {
        let content =
            self.slow.latest(path, Duration::ZERO).unwrap_or_else(|| self.watched(path, || read_whole(path)).0);
        self.write_journal(path, || content.clone());
        content
    }

    pub fn write_journal(&self, path: &Arc<Path>, content: impl FnOnce() -> Result<Vec<u8>>) {
        let Some(journal) = &self.journal else { return };
        let content = content();
        if content != Err(Errno::CANCELED) {
            journal.lock().insert(path.clone(), content);
        }
    }

    pub fn journal(&self) -> Journal {
        self.journal.as_ref().map(|journal| journal.lock().clone()).unwrap_or_default()
    }

    /// Whether the file opens. One that blocks is there, if silent.
    pub fn probe(&self, path: &Arc<Path>) -> Result<()> {
        if self.slow.holds(path) { Ok(()) } else { self.watched(path, || open(path).map(drop)).0 }
    }

    /// `None`, and the file is closed, once the budget is spent.
    pub fn keep(self: &Arc<Self>, open: impl FnOnce() -> Result<OwnedFd>) -> Result<Option<KeptFile>> {
        if self.budget.load(Relaxed) == 0 {
            return Ok(None);
        }
        let descriptor = open()?;
        let kind = rustix::fs::fstatfs(&descriptor)?.f_type as u32;
        let granted = self.budget.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok();
        let (sysfs, procfs, debugfs) = (0x6265_6572, 0x9fa0, 0x6462_6720);
        let lease = (![sysfs, procfs, debugfs].contains(&kind))
            .then(|| (version(&descriptor), SampleRound::current().now + LEASE));
        Ok(granted.then(|| KeptFile { descriptor, lease, files: self.clone() }))
    }
}

/// Moves when the file is renamed or removed.
type FileVersion = Option<(i64, i64)>;

fn version(descriptor: &OwnedFd) -> FileVersion {
    let status = rustix::fs::fstat(descriptor).ok().filter(|status| status.st_nlink > 0)?;
    Some((status.st_ctime as _, status.st_ctime_nsec as _))
}

pub struct KeptFile {
    descriptor: OwnedFd,
    /// The kernel's own files fail once removed. Any other goes on giving its old content, so it is checked.
    lease: Option<(FileVersion, Time)>,
    files: Arc<Files>,
}

impl KeptFile {
    pub fn may_be_replaced(&self) -> bool {
        self.lease.is_some_and(|(opened, ends)| {
            SampleRound::current().now >= ends || opened.is_none() || version(&self.descriptor) != opened
        })
    }

    pub fn read(&self, content: &mut Vec<u8>) -> Result<()> {
        fill(content, ONE_PIECE, |content| {
            let offset = content.len() as u64;
            rustix::io::pread(&self.descriptor, spare_capacity(content), offset)
        })
    }

    /// For a file that cannot seek.
    pub fn read_on(&self, content: &mut Vec<u8>) -> Result<()> {
        read_to_end(&self.descriptor, content)
    }
}

impl Drop for KeptFile {
    fn drop(&mut self) {
        self.files.budget.fetch_add(1, Relaxed);
    }
}
