//! What a discovery looked at. Looking again, a little at a time, tells when it must be repeated.

use std::ffi::OsString;
use std::hash::{BuildHasher, Hash};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::io::{Errno, Result};

/// Bounds the cost of a check on a machine with hundreds of CPUs.
const ACCESSES_PER_CHECK: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Opens,
    Content,
    Children,
    Target,
    Claimed,
}

#[derive(Clone, Debug)]
pub struct Access {
    pub kind: AccessKind,
    pub path: Arc<Path>,
    /// A digest of the answer.
    pub answer: Result<u32>,
}

#[derive(Default)]
pub struct AccessLog {
    pub accesses: Vec<Access>,
    closed: bool,
    next: usize,
}

impl AccessLog {
    pub fn note<T: Hash>(&mut self, kind: AccessKind, path: &Arc<Path>, answer: &Result<T>) {
        if !self.closed {
            self.accesses.push(Access { kind, path: path.clone(), answer: digest(answer) });
        }
    }

    pub fn close(&mut self) {
        self.closed = true;
        self.accesses.shrink_to_fit();
    }

    /// The first few accesses, which are the ones that find devices, and the next few of the rest.
    pub fn next_batch(&mut self) -> Vec<Access> {
        let (first, rest) = self.accesses.split_at(self.accesses.len().min(4));
        let start = if self.next < rest.len() { self.next } else { 0 };
        self.next = start + ACCESSES_PER_CHECK;
        first.iter().chain(rest[start..].iter().take(ACCESSES_PER_CHECK)).cloned().collect()
    }
}

pub fn digest<T: Hash>(answer: &Result<T>) -> Result<u32> {
    answer.as_ref().map(|answer| foldhash::fast::FixedState::default().hash_one(answer) as u32).map_err(|error| *error)
}

fn errno(error: std::io::Error) -> Errno {
    Errno::from_io_error(&error).unwrap_or(Errno::INVAL)
}

pub fn children(path: &Path) -> Result<Vec<OsString>> {
    let mut names: Vec<_> = path.read_dir().map_err(errno)?.flatten().map(|entry| entry.file_name()).collect();
    names.sort_unstable();
    Ok(names)
}

pub fn target(path: &Path) -> Result<PathBuf> {
    path.canonicalize().map_err(errno)
}
