//! The system calls behind a read.

use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::buffer::spare_capacity;
use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, Result};

const LARGEST_FILE: usize = 4 << 20;

pub fn open(path: &Path) -> Result<OwnedFd> {
    rustix::fs::open(path, OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NOCTTY, Mode::empty())
}

pub fn read_whole(path: &Path) -> Result<Vec<u8>> {
    let mut content = Vec::new();
    read_to_end(&open(path)?, &mut content).map(|()| content)
}

pub fn read_to_end(descriptor: &OwnedFd, content: &mut Vec<u8>) -> Result<()> {
    fill(content, 0, |content| rustix::io::read(descriptor, spare_capacity(content)))
}

/// Reads until the end, or until a short read that leaves less than `complete_below` in all.
pub fn fill(content: &mut Vec<u8>, complete_below: usize, read: impl Fn(&mut Vec<u8>) -> Result<usize>) -> Result<()> {
    content.clear();
    while content.len() <= LARGEST_FILE {
        if content.len() == content.capacity() {
            content.reserve((content.len() * 7).max(64));
        }
        let count = rustix::io::retry_on_intr(|| read(content))?;
        if count == 0 || content.len() < content.capacity().min(complete_below) {
            return Ok(());
        }
    }
    *content = Vec::new();
    Err(Errno::FBIG)
}
