//! Waiting, and what the program may learn of events.

use std::ffi::c_void;

use opencl_sys::{
    CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS, CL_EVENT_COMMAND_QUEUE, CL_EVENT_REFERENCE_COUNT,
    CL_PROFILING_INFO_NOT_AVAILABLE, CL_SUCCESS,
};

use super::command::end_wait;
use super::define::hooks;
use crate::core::host;
use crate::core::panic::catch_panic;
use crate::core::pending::{self, Awaited};
use crate::opencl::arguments::{Handle, Opaque, accepted, amend};
use crate::opencl::queues;

hooks! {
    fn clFinish(queue: Handle) -> i32 = |_call, next| {
        let (key, sequence, wait) = (queue.key(), pending::next_sequence(), host::begin_wait());
        let status = next(queue);
        end_wait(wait, if status == CL_SUCCESS { Awaited::Drained(key, sequence) } else { Awaited::Queue(key) });
        status
    };

    fn clWaitForEvents(count: u32, events: *const Handle) -> i32 = |_call, next| {
        let wait = host::begin_wait();
        let status = next(count, events);
        let events = accepted(events, if status == CL_SUCCESS { count } else { 0 });
        end_wait(wait, Awaited::Events(&|key| events.iter().any(|event| event.key() == key)));
        status
    };

    fn clGetEventInfo(event: Handle, name: u32, size: usize, value: *mut c_void, size_out: Opaque) -> i32 =
        |_call, next| {
            let status = next(event, name, size, value, size_out);
            if status == CL_SUCCESS && name == CL_EVENT_REFERENCE_COUNT && pending::holds(event.key()) {
                amend(value, size, |count: u32| count.saturating_sub(1));
            } else if status == CL_SUCCESS && name == CL_EVENT_COMMAND_EXECUTION_STATUS {
                // A program that only polls makes no blocking call to collect after.
                amend(value, size, |state: i32| {
                    if state <= CL_COMPLETE {
                        pending::collect_after_poll(event.key());
                    } else {
                        host::note_unfinished_poll();
                    }
                    state
                });
            }
            status
        };

    fn clGetEventProfilingInfo(event: Handle, name: u32, size: usize, value: Opaque, size_out: Opaque) -> i32 =
        |call, next| {
            let queue = || call.info::<Handle>(Slot::clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE);
            let is_hidden = || queues::any_hidden() && queue().is_some_and(|queue| queues::hides_profiling(queue.key()));
            match catch_panic(|| !event.is_null() && is_hidden()) {
                Some(true) => CL_PROFILING_INFO_NOT_AVAILABLE,
                _ => next(event, name, size, value, size_out),
            }
        };
}
