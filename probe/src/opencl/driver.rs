//! The probe's own calls into the driver.

use std::ffi::c_void;
use std::mem::transmute;
use std::ptr::null_mut;

use opencl_sys::CL_SUCCESS;

use super::arguments::Handle;
use super::functions::Slot;
use super::route::Call;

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

impl Call {
    /// Runs the `clGet…Info` in `slot`, and returns the size of its answer. `value` is null or has `size` bytes.
    unsafe fn query(&self, slot: Slot, object: Handle, name: u32, size: usize, value: *mut c_void) -> Option<usize> {
        let mut needed = 0;
        // SAFETY: the slot has this shape, or is 0, which is `None`.
        let get = unsafe { transmute::<usize, Option<GetInfo>>(self.route.next(slot)) }?;
        // SAFETY: the caller vouches for the object and for `value`.
        (unsafe { get(object, name, size, value, &mut needed) } == CL_SUCCESS).then_some(needed)
    }

    pub unsafe fn info<T: Plain>(&self, slot: Slot, object: Handle, name: u32) -> Option<T> {
        let mut value = T::default();
        // SAFETY: `value` has the stated size.
        unsafe { self.query(slot, object, name, size_of::<T>(), (&raw mut value).cast()) }.map(|_| value)
    }

    /// Empty if the driver gives none.
    pub unsafe fn text(&self, slot: Slot, object: Handle, name: u32) -> String {
        // SAFETY: the buffer is null, or has the stated size.
        let query = |size, buffer: *mut u8| unsafe { self.query(slot, object, name, size, buffer.cast()) };
        let Some(size @ 1..MAX_TEXT_BYTES) = query(0, null_mut()) else { return String::new() };
        let mut bytes = vec![0; size];
        let text = query(size, bytes.as_mut_ptr()).and_then(|_| bytes.split(|byte| *byte == 0).next());
        String::from_utf8_lossy(text.unwrap_or_default()).trim().to_owned()
    }

    /// Runs `clRetainEvent` or `clReleaseEvent`, and says whether it succeeded.
    pub unsafe fn count_reference(&self, slot: Slot, event: Handle) -> bool {
        // SAFETY: both slots have this shape, and the caller holds a reference to the event.
        unsafe {
            let function = transmute::<usize, Option<unsafe extern "C" fn(Handle) -> i32>>(self.route.next(slot));
            function.is_some_and(|function| function(event) == CL_SUCCESS)
        }
    }
}
