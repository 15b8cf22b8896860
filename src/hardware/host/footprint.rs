//! What a discovery looked at. Looking again, a little at a time, tells when it must be repeated.

use std::ffi::OsString;
use std::hash::{BuildHasher, Hash};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::io::{Errno, Result};

use super::Host;

/// Bounds the cost of a check on a machine with hundreds of CPUs.
const LOOKS_PER_CHECK: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    Opens,
    Content,
    Children,
    Target,
    Claimed,
}

#[derive(Clone, Debug)]
pub struct Look {
    pub question: Question,
    pub path: Arc<Path>,
    /// A digest of the answer.
    pub answer: Result<u32>,
}

#[derive(Default)]
pub struct Footprint {
    looks: Vec<Look>,
    closed: bool,
    next: usize,
}

impl Footprint {
    pub fn close(&mut self) {
        self.closed = true;
        self.looks.shrink_to_fit();
    }

    /// The first few looks, which are the ones that find devices, and the next few of the rest.
    fn next_looks(&mut self) -> Vec<Look> {
        let (first, rest) = self.looks.split_at(self.looks.len().min(4));
        let start = if self.next < rest.len() { self.next } else { 0 };
        self.next = start + LOOKS_PER_CHECK;
        first.iter().chain(rest[start..].iter().take(LOOKS_PER_CHECK)).cloned().collect()
    }
}

fn digest<T: Hash>(answer: &Result<T>) -> Result<u32> {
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

impl Host {
    pub(super) fn noted<T: Hash>(&self, question: Question, path: &Arc<Path>, answer: Result<T>) -> Result<T> {
        let mut footprint = self.0.footprint.lock();
        if !footprint.closed {
            footprint.looks.push(Look { question, path: path.clone(), answer: digest(&answer) });
        }
        answer
    }

    pub(in crate::hardware) fn looks(&self) -> Vec<Look> {
        self.0.footprint.lock().looks.clone()
    }

    pub(in crate::hardware) fn has_changed(&self) -> bool {
        let looks = self.0.footprint.lock().next_looks();
        let files = &self.machine().files;
        looks.iter().any(|Look { question, path, answer }| {
            let again = match question {
                Question::Opens => digest(&files.probe(path)),
                Question::Content => digest(&files.read_once(path)),
                Question::Children => digest(&children(path)),
                Question::Target => digest(&target(path)),
                Question::Claimed => digest(&Ok(self.claimed_by_another(path))),
            };
            // Running out of descriptors for a moment says nothing about the hardware.
            again != *answer && !matches!(again, Err(Errno::MFILE | Errno::NFILE))
        })
    }
}
