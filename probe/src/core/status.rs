//! What the program does to its process without telling: it enters a sandbox, or ends its last thread.

use std::fs::File;
use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::os::descriptor::{Descriptor, read_from_start};

const UNKNOWN: u64 = u64::MAX;
const MAX_BYTES: usize = 16 << 10;

/// Kept open, since opening takes a low descriptor, and a sandbox may forbid it.
static FILE: Descriptor = Descriptor::new();
/// A forked child inherits these two, as it does the filters.
static FIRST_FILTERS: AtomicU64 = AtomicU64::new(UNKNOWN);
static SANDBOXED: AtomicBool = AtomicBool::new(false);

/// The main thread's, which stays readable after that thread has ended.
struct Status(String);

impl Status {
    fn read() -> io::Result<Self> {
        if FILE.get().is_none() && !SANDBOXED.load(Relaxed) {
            FILE.keep(File::open("/proc/self/status")?);
        }
        let mut bytes = vec![0; MAX_BYTES];
        let length = FILE.get().and_then(|file| read_from_start(file, &mut bytes)).ok_or(io::ErrorKind::NotFound)?;
        Ok(Self(String::from_utf8_lossy(&bytes[..length]).into_owned()))
    }

    fn field(&self, name: &str) -> &str {
        self.0.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default().trim()
    }

    /// Grows with each filter. Before Linux 5.9 it shows only the first.
    fn filters(&self) -> u64 {
        ["Seccomp:", "Seccomp_filters:"].iter().filter_map(|name| self.field(name).parse::<u64>().ok()).sum()
    }
}

pub fn note_first_filters() {
    FIRST_FILTERS.store(Status::read().map_or(UNKNOWN, |status| status.filters()), Relaxed);
}

fn look() -> Option<Status> {
    let first = Some(FIRST_FILTERS.load(Relaxed)).filter(|first| *first != UNKNOWN)?;
    let status = Status::read();
    // A process may be out of descriptors only for a while.
    let is_lost = |error: &io::Error| !matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE));
    SANDBOXED.fetch_or(status.as_ref().map_or_else(is_lost, |status| status.filters() != first), Relaxed);
    status.ok()
}

/// Whether the process has gained a seccomp filter or lost its `/proc`, so that a new kind of system call may kill it.
pub fn is_sandboxed() -> bool {
    look();
    SANDBOXED.load(Relaxed)
}

/// Also true while that cannot be told, for what can be tried again later.
pub fn may_be_sandboxed() -> bool {
    let cannot_tell = look().is_none() && FIRST_FILTERS.load(Relaxed) != UNKNOWN;
    cannot_tell || SANDBOXED.load(Relaxed)
}

/// If the caller is the only thread left, the signals that the main thread had blocked, as bits.
pub fn left_alone() -> Option<u64> {
    let status = look().filter(|status| status.field("State:").starts_with('Z') && status.field("Threads:") == "2")?;
    Some(u64::from_str_radix(status.field("SigBlk:"), 16).unwrap_or(0))
}

/// It tells of the parent.
pub fn close_inherited() {
    FILE.close();
}
