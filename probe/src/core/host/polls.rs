//! CPU time that is burnt in a loop of polls, which is a wait and not work.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::os::clock::{self, MICROSECOND};

/// Between polls that are further apart, the thread may have slept or worked.
const LONGEST_GAP: u64 = 10 * MICROSECOND;

static SPUN: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static POLLED_AT: Cell<u64> = const { Cell::new(0) };
}

/// The program asked whether a command had finished, and it had not.
pub fn note_unfinished_poll() {
    let now = clock::monotonic();
    let gap = now.saturating_sub(POLLED_AT.replace(now));
    if gap <= LONGEST_GAP {
        SPUN.fetch_add(gap, Relaxed);
    }
}

pub fn take() -> u64 {
    SPUN.swap(0, Relaxed)
}
