//! Keeps forced profiling off between the timed commands of a queue that is over the budget.
//!
//! On NVIDIA's driver the flag alone adds 0.1 µs to each wait, as much as all else that the probe does. The call that
//! switches it is from OpenCL 1.0 and need not be thread-safe, so this ends for good once two threads share the queue.

use super::arguments::Handle;
use super::queues::{self, QueueState};
use super::route::Call;

thread_local! {
    /// Its address tells threads apart.
    static MARKER: u8 = const { 0 };
}

pub unsafe fn before_timed(call: &Call, queue: Handle, state: QueueState) {
    if state.has_been_paused() {
        // SAFETY: the program is in a call on this queue.
        unsafe { call.switch_profiling(queue, true) };
    }
}

pub unsafe fn after_timed(call: &Call, queue: Handle, state: QueueState, is_sample: bool) {
    let thread = || MARKER.with(std::ptr::from_ref).addr();
    if state.is_pausable() && (is_sample || state.has_been_paused()) && queues::claim_pause(queue.key(), thread()) {
        // SAFETY: the program is in a call on this queue.
        unsafe { call.switch_profiling(queue, false) };
    }
}
