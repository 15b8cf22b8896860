//! Reads a timed command's event.

use opencl_sys::{
    CL_EVENT_COMMAND_EXECUTION_STATUS, CL_PROFILING_COMMAND_END, CL_PROFILING_COMMAND_QUEUED,
    CL_PROFILING_COMMAND_START,
};

use super::arguments::Handle;
use super::describe::Completion;
use super::functions::Slot;
use super::route::Route;
use crate::core::interval::Timestamps;
use crate::core::pending::{Event, Progress};
use crate::os::clock::SECOND;

pub struct RetainedEvent {
    handle: Handle,
    route: &'static Route,
    completion: Completion,
}

impl RetainedEvent {
    /// Takes over one of the caller's references to the event.
    pub unsafe fn new(handle: Handle, route: &'static Route, completion: Completion) -> Box<Self> {
        Box::new(Self { handle, route, completion })
    }
}

impl Event for RetainedEvent {
    fn key(&self) -> u64 {
        self.handle.key()
    }

    fn progress(&self, is_past: bool, elapsed: u64) -> Progress {
        let call = self.route.own_call();
        // SAFETY: this holds a reference to the event.
        let time = |name| unsafe { call.info(Slot::clGetEventProfilingInfo, self.handle, name) }.unwrap_or(0);
        let done = |end| {
            let (queued, start) = (time(CL_PROFILING_COMMAND_QUEUED), time(CL_PROFILING_COMMAND_START));
            Progress::Done(Timestamps { queued, start, end })
        };
        if self.completion == Completion::EndTime || (is_past && self.completion == Completion::Status) {
            match time(CL_PROFILING_COMMAND_END) {
                end @ 1.. => return done(end),
                // Only its status tells a failed command from a slow one, so that is asked of old ones.
                _ if !is_past && elapsed < SECOND => return Progress::UnderWay,
                _ => {}
            }
        }
        // SAFETY: as above.
        match unsafe { call.info::<i32>(Slot::clGetEventInfo, self.handle, CL_EVENT_COMMAND_EXECUTION_STATUS) } {
            Some(1..) => Progress::UnderWay,
            Some(0) => done(time(CL_PROFILING_COMMAND_END)),
            _ => Progress::Failed,
        }
    }

    fn release(self: Box<Self>) {
        // SAFETY: the reference is this one's, and is not used again.
        unsafe { self.route.own_call().count_reference(Slot::clReleaseEvent, self.handle) };
    }
}
