//! The calls in which a program waits for the device. By default the driver spins in them.

use super::define::hooks;
use crate::core::host;
use crate::core::pending::Awaited;
use crate::cuda::command::collect_after;
use crate::cuda::driver::{Handle, NOT_READY, SUCCESS, Status};
use crate::cuda::handles::Stream;
use crate::os::clock;

hooks! {
    fn cuStreamSynchronize(stream: Handle) = |next, on| wait_for_stream(on(stream), next);
    fn cuEventSynchronize(event: Handle) = |next| wait_for_all(next);
    fn cuCtxSynchronize() = |next| wait_for_all(next);
    fn cuCtxSynchronize_v2(context: Handle) = |next| wait_for_all(next);
    // Freeing waits for all that might use the memory.
    fn cuMemFree_v2(address: usize) = |next| wait_for_all(next);
    fn cuMemFreeHost(address: usize) = |next| wait_for_all(next);
    fn cuStreamQuery(stream: Handle) = |next| polled(next());
    fn cuEventQuery(event: Handle) = |next| polled(next());
}

#[inline(always)]
unsafe fn wait_for_stream(stream: Stream, call: impl FnOnce() -> Status) -> Status {
    let wait = host::begin_wait();
    // Only a default stream's queue depends on its context.
    // SAFETY: the stream is the program's.
    let context = if stream.is_default() { unsafe { stream.context() } } else { None };
    let status = call();
    collect_after(Awaited::Queue(stream.queue(context.unwrap_or(0))), wait.end());
    status
}

#[inline(always)]
fn wait_for_all(call: impl FnOnce() -> Status) -> Status {
    let wait = host::begin_wait();
    let status = call();
    collect_after(Awaited::Everything, wait.end());
    status
}

#[inline(always)]
fn polled(status: Status) -> Status {
    match status {
        NOT_READY => host::note_unfinished_poll(),
        SUCCESS => collect_after(Awaited::Events(&|_| false), clock::monotonic()),
        _ => {}
    }
    status
}
