//! What every enqueue has in common.

use opencl_sys::CL_SUCCESS;

use crate::opencl::{Handle, Visit};
use crate::shielded;
use crate::track::host;
use crate::track::launch::{Launch, Subject};
use crate::track::pending::{self, Awaited};

pub struct Command {
    pub queue: Handle,
    pub subject: Subject,
    pub blocking: bool,
    /// Where the program wants its event; may be null.
    pub event: *mut Handle,
}

/// An enqueue's result: a status, or a mapped pointer that is null on failure.
pub trait Outcome: Copy {
    fn succeeded(self) -> bool;
}

impl Outcome for i32 {
    fn succeeded(self) -> bool {
        self == CL_SUCCESS
    }
}

impl Outcome for *mut std::ffi::c_void {
    fn succeeded(self) -> bool {
        !self.is_null()
    }
}

impl Command {
    /// `work` is asked only after success, when the program's arguments are known to be valid.
    #[inline(always)]
    pub fn submit<T: Outcome>(
        self,
        visit: &Visit,
        work: impl FnOnce() -> u64,
        enqueue: impl FnOnce(*mut Handle) -> T,
    ) -> T {
        let is_new = visit.claim(self.queue.key() ^ self.subject.key());
        let launch = if is_new { shielded(|| Launch::plan(visit, self.queue, self.subject)).flatten() } else { None };
        let Some(launch) = launch else { return enqueue(self.event) };

        // Threads may share one event variable, so the probe's copy never comes from the program's.
        let mut event = Handle::NULL;
        let wait = self.blocking.then(host::begin_wait);
        let outcome = enqueue(if launch.is_timed() { &raw mut event } else { self.event });
        shielded(|| {
            let held = if event.is_null() { None } else { self.share(visit, event, outcome.succeeded()) };
            if outcome.succeeded() {
                launch.enqueued(visit, self.queue, work(), held);
            }
            if let Some(wait) = wait {
                pending::collect_after(Awaited::Queue(self.queue), wait.end());
            }
        });
        outcome
    }

    /// Gives the program its event, and returns the probe's reference to it, if it keeps one.
    #[inline(never)]
    fn share(&self, visit: &Visit, event: Handle, wanted: bool) -> Option<Handle> {
        if self.event.is_null() {
            if !wanted {
                visit.release(event);
            }
            return wanted.then_some(event);
        }
        let kept = wanted && visit.retain(event);
        // SAFETY: the program gave this place for its event.
        unsafe { self.event.write(event) };
        kept.then_some(event)
    }
}
