//! The probe's own calls into the driver.

use std::ffi::c_void;
use std::mem::transmute;
use std::ptr::null_mut;

use opencl_sys::{
    CL_EVENT_COMMAND_EXECUTION_STATUS, CL_PROFILING_COMMAND_END, CL_PROFILING_COMMAND_QUEUED,
    CL_PROFILING_COMMAND_START, CL_QUEUE_PROFILING_ENABLE, CL_SUCCESS,
};

use super::functions::Slot;
use super::{Handle, Visit};

/// The shape of every `clGet…Info`.
type GetInfo = unsafe extern "C" fn(Handle, u32, usize, *mut c_void, *mut usize) -> i32;

/// Generated kernel names and extension lists are long, but not this long.
const MAX_TEXT_BYTES: usize = 1 << 16;

/// A type for which any bytes are a value.
pub trait Plain: Default {}
impl Plain for i32 {}
impl Plain for u32 {}
impl Plain for u64 {}
impl Plain for usize {}
impl Plain for Handle {}
impl Plain for [u32; 4] {}
impl Plain for [u8; 24] {}

/// An event's times on its device's clock; 0 where the driver gave none.
#[derive(Clone, Copy, Debug)]
pub struct Stamps {
    pub queued: u64,
    pub start: u64,
    pub end: u64,
}

impl Visit {
    fn get_info(&self, slot: Slot) -> Option<GetInfo> {
        // SAFETY: callers name only `clGet…Info` slots, and an empty slot is 0, which is `None`.
        unsafe { transmute::<usize, Option<GetInfo>>(self.route.next(slot)) }
    }

    pub fn info<T: Plain>(&self, slot: Slot, object: Handle, name: u32) -> Option<T> {
        let (get, mut value) = (self.get_info(slot)?, T::default());
        // SAFETY: the object is one that the program is using or that the probe holds; `value` has the stated size.
        let status = unsafe { get(object, name, size_of::<T>(), (&raw mut value).cast(), null_mut()) };
        (status == CL_SUCCESS).then_some(value)
    }

    pub fn text(&self, slot: Slot, object: Handle, name: u32) -> Option<String> {
        let (get, mut size) = (self.get_info(slot)?, 0);
        // SAFETY: as in `info`; this call writes only the size.
        if unsafe { get(object, name, 0, null_mut(), &mut size) } != CL_SUCCESS || !(1..MAX_TEXT_BYTES).contains(&size)
        {
            return None;
        }
        let mut bytes = vec![0_u8; size];
        // SAFETY: as in `info`; `bytes` has the stated size.
        let status = unsafe { get(object, name, size, bytes.as_mut_ptr().cast(), null_mut()) };
        let text = bytes.split(|byte| *byte == 0).next()?;
        (status == CL_SUCCESS).then(|| String::from_utf8_lossy(text).trim().to_owned())
    }

    /// Positive while the command is under way, 0 when it is complete, negative if it failed.
    pub fn status(&self, event: Handle) -> i32 {
        self.info(Slot::clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS).unwrap_or(-1)
    }

    pub fn end(&self, event: Handle) -> Option<u64> {
        self.info(Slot::clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END)
    }

    pub fn stamps(&self, event: Handle, end: u64) -> Stamps {
        let stamp = |name| self.info(Slot::clGetEventProfilingInfo, event, name).unwrap_or(0);
        Stamps { queued: stamp(CL_PROFILING_COMMAND_QUEUED), start: stamp(CL_PROFILING_COMMAND_START), end }
    }

    pub fn switch_profiling(&self, queue: Handle, on: bool) {
        type Set = unsafe extern "C" fn(Handle, u64, u32, *mut u64) -> i32;
        // SAFETY: the slot has this shape, and the program is in a call on this queue.
        unsafe {
            if let Some(set) = transmute::<usize, Option<Set>>(self.route.next(Slot::clSetCommandQueueProperty)) {
                set(queue, CL_QUEUE_PROFILING_ENABLE, on.into(), null_mut());
            }
        }
    }

    pub fn retain(&self, event: Handle) -> bool {
        self.count_reference(Slot::clRetainEvent, event)
    }

    pub fn release(&self, event: Handle) {
        self.count_reference(Slot::clReleaseEvent, event);
    }

    fn count_reference(&self, slot: Slot, event: Handle) -> bool {
        // SAFETY: both slots have this shape, and the caller holds a reference to the event.
        unsafe {
            let function = transmute::<usize, Option<unsafe extern "C" fn(Handle) -> i32>>(self.route.next(slot));
            function.is_some_and(|function| function(event) == CL_SUCCESS)
        }
    }
}
