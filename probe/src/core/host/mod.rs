//! What a program's threads do between launches: work, wait for a device, or compile.
//!
//! A frame is held up by the waits of the *submitter*, the thread that launched the latest kernel. Another thread may
//! sit in a wait while the submitter works or sleeps, so of its waits only the CPU time that they burn is of interest.

mod spin;
mod submitter;
mod time;

use accel_protocol::{Message, Record};

use self::spin::Spin;
pub use self::spin::note_unfinished_poll;
use super::outbox;
use crate::os::clock::{self, MICROSECOND};

const LONG_WAIT: u64 = 500 * MICROSECOND;
/// A look-up in a cache of programs takes less, and may come with every launch.
const SHORTEST_COMPILATION: u64 = 200 * MICROSECOND;

/// `stamped_at` is given for the launches whose time was read.
#[inline(always)]
pub(super) fn note_kernel_launch(stamped_at: Option<u64>) {
    if !submitter::is_this_thread() {
        submitter::take_over();
        time::WAITS.leave(clock::monotonic());
    }
    if let Some(at) = stamped_at {
        submitter::note_launch(at);
        time::send_unless_it_waits(at);
    }
}

pub struct Wait {
    since: u64,
    bracketed: bool,
    spin: Spin,
}

#[inline(always)]
pub fn begin_wait() -> Wait {
    let (since, counts) = (clock::monotonic(), submitter::is_this_thread_or_none());
    if counts {
        time::WAITS.enter(since);
    }
    let spin = if counts && !submitter::has_changed() { Spin::UNMEASURED } else { Spin::begin(since) };
    Wait { since, bracketed: counts && time::try_read_clocks(since), spin }
}

impl Wait {
    /// Returns the time.
    #[inline(always)]
    pub fn end(self) -> u64 {
        let now = clock::monotonic();
        let (duration, counts) = (now - self.since, submitter::is_this_thread_or_none());
        self.spin.end(duration, counts);
        if counts {
            time::WAITS.leave(now);
        }
        if self.bracketed || (counts && duration >= LONG_WAIT) {
            time::send_after_wait(now);
        }
        now
    }
}

pub struct Compilation {
    since: u64,
}

/// For a call that builds a program, a module or a pipeline.
pub fn begin_compile() -> Compilation {
    Compilation { since: clock::monotonic() }
}

impl Compilation {
    /// One in the background holds up no frame, and is not reported.
    pub fn end(self) {
        let at = clock::monotonic();
        if at - self.since >= SHORTEST_COMPILATION && submitter::held_up_launches(self.since) {
            outbox::send_or_count(Message::Compilation { at, duration: at - self.since });
        }
    }
}

pub fn mark_frame() {
    let at = clock::monotonic();
    time::try_send(at);
    outbox::send_or_count(Record::FrameMark { at });
}

pub(super) use time::{send_if_quiet, start};

/// The parent's other threads are not in the child.
pub(super) fn forget() {
    submitter::forget();
    spin::take();
    time::forget();
}
