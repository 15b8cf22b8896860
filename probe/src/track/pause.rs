//! Keeps forced profiling off between the timed commands of a queue that is over the budget.
//!
//! On NVIDIA's driver the flag alone adds 0.1 µs to each wait, as much as all else that the probe does. The call that
//! switches it is from OpenCL 1.0 and need not be thread-safe, so this ends for good once two threads share the queue.

use super::queues::{self, Traits};
use crate::opencl::{Handle, Visit};

thread_local! {
    /// Its address tells threads apart.
    static MARKER: u8 = const { 0 };
}

pub fn before_timed(visit: &Visit, queue: Handle, traits: Traits) {
    if traits.has_been_paused() {
        visit.switch_profiling(queue, true);
    }
}

pub fn after_timed(visit: &Visit, queue: Handle, traits: Traits, is_sample: bool) {
    let thread = || MARKER.with(std::ptr::from_ref).addr();
    if traits.is_pausable() && (is_sample || traits.has_been_paused()) && queues::claim_pause(queue, thread()) {
        visit.switch_profiling(queue, false);
    }
}
