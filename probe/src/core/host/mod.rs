//! What a program's threads do between launches: work, wait for a device, or compile.
//!
//! A frame is held up by the waits of the *submitter*, the thread that launched the latest kernel. Another thread may
//! sit in a wait while the submitter works or sleeps, so of its waits only the CPU time that they burn is of interest.

mod compilation;
mod polls;
mod threads;
mod time;
mod wait_clock;

use accel_protocol::Record;

pub use self::compilation::{begin_compile, compile};
pub use self::polls::note_unfinished_poll;
use self::threads::Thread;
use super::outbox;
use crate::os::clock::{self, MICROSECOND};

const LONG_WAIT: u64 = 500 * MICROSECOND;

/// `stamped_at` is given for the launches whose time was read.
#[inline(always)]
pub(super) fn note_kernel_launch(stamped_at: Option<u64>) {
    if (stamped_at.is_some() || threads::are_several()) && Thread::current().become_submitter() {
        time::WAITS.leave(clock::monotonic());
        compilation::send_held();
    }
    if let Some(at) = stamped_at {
        threads::note_launch(at);
        time::send_unless_it_waits(at);
    }
}

pub struct Wait {
    since: u64,
    bracketed: bool,
    thread: Thread,
}

#[inline(always)]
pub fn begin_wait() -> Wait {
    let (since, thread) = (clock::monotonic(), Thread::current());
    thread.waits().enter(since);
    if thread.holds_up_frames() {
        time::WAITS.enter(since);
    }
    Wait { since, bracketed: time::try_read_clocks(since), thread }
}

impl Wait {
    /// Returns the time.
    #[inline(always)]
    pub fn end(self) -> u64 {
        let now = clock::monotonic();
        let counts = self.thread.holds_up_frames();
        self.thread.waits().leave(now);
        if counts {
            time::WAITS.leave(now);
        }
        if self.bracketed || (counts && now - self.since >= LONG_WAIT) {
            time::send_after_wait(now, counts);
        }
        now
    }
}

pub fn mark_frame() {
    let at = clock::monotonic();
    end_frame(at);
    outbox::send_or_count(Record::FrameMark { at });
}

pub(super) use time::{send_if_quiet, start, try_send as end_frame};

pub(super) fn forget() {
    threads::forget();
    polls::take();
    time::forget();
}
