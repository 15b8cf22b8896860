//! Waiting, and what the program may learn of events.

use std::ffi::c_void;

use opencl_sys::{
    CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS, CL_EVENT_COMMAND_QUEUE, CL_EVENT_REFERENCE_COUNT,
    CL_PROFILING_INFO_NOT_AVAILABLE, CL_SUCCESS,
};

use super::{Opaque, accepted, amend};
use crate::opencl::functions::Slot;
use crate::opencl::{Handle, Visit};
use crate::shielded;
use crate::track::pending::{self, Awaited, Ticket};
use crate::track::{host, queues};

#[inline(always)]
fn blocking<'a>(call: impl FnOnce() -> i32, awaited: impl FnOnce(i32) -> Awaited<'a>) -> i32 {
    let wait = host::begin_wait();
    let status = call();
    pending::collect_after(awaited(status), wait.end());
    status
}

#[inline(always)]
pub fn finish(queue: Handle, call: impl FnOnce() -> i32) -> i32 {
    let ticket = Ticket::next();
    blocking(call, |status| if status == CL_SUCCESS { Awaited::Finish(queue, ticket) } else { Awaited::Queue(queue) })
}

fn has_hidden_profile(visit: &Visit, event: Handle) -> bool {
    let queue = || visit.info(Slot::clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE);
    !event.is_null() && queues::any_hidden() && queue().is_some_and(queues::hides_profiling)
}

hooks! {
    fn clFinish(queue: Handle) -> i32 = |_visit, next| finish(queue, || next(queue));

    fn clWaitForEvents(count: u32, events: *const Handle) -> i32 = |_visit, next| blocking(
        || next(count, events),
        |status| Awaited::Events(accepted(events, if status == CL_SUCCESS { count } else { 0 })),
    );

    fn clGetEventInfo(event: Handle, name: u32, size: usize, value: *mut c_void, size_out: Opaque) -> i32 =
        |_visit, next| {
            let status = next(event, name, size, value, size_out);
            if status == CL_SUCCESS && name == CL_EVENT_REFERENCE_COUNT && pending::holds(event) {
                amend(value, size, |count: u32| count.saturating_sub(1));
            } else if status == CL_SUCCESS && name == CL_EVENT_COMMAND_EXECUTION_STATUS {
                // A program that only polls makes no blocking call to collect after.
                amend(value, size, |state: i32| {
                    if state <= CL_COMPLETE {
                        shielded(|| pending::collect_after_poll(event));
                    }
                    state
                });
            }
            status
        };

    fn clGetEventProfilingInfo(event: Handle, name: u32, size: usize, value: Opaque, size_out: Opaque) -> i32 =
        |visit, next| match shielded(|| has_hidden_profile(visit, event)) {
            Some(true) => CL_PROFILING_INFO_NOT_AVAILABLE,
            _ => next(event, name, size, value, size_out),
        };
}
