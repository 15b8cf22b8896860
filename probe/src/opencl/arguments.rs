//! What the program passes to OpenCL.

use std::ffi::c_void;

use opencl_sys::{CL_INVALID_VALUE, CL_SUCCESS};

/// An argument that is passed on without a look.
pub type Opaque = *const c_void;

/// A platform, device, queue, kernel, memory object or event, as the program or driver gave it.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(transparent)]
pub struct Handle(usize);

impl Handle {
    pub const NULL: Self = Self(0);

    pub fn is_null(self) -> bool {
        self == Self::NULL
    }

    pub fn key(self) -> u64 {
        self.0 as u64
    }
}

/// Replies to a `clGet…Info` call with `items`.
pub unsafe fn answer<T: Copy>(items: &[T], size: usize, value: *mut c_void, size_out: *mut usize) -> i32 {
    let needed = size_of_val(items);
    if !value.is_null() && size < needed {
        return CL_INVALID_VALUE;
    }
    // SAFETY: `value` has room for `size` bytes, and `size_out` is null or valid for writing.
    unsafe {
        if !value.is_null() {
            value.cast::<u8>().copy_from_nonoverlapping(items.as_ptr().cast(), needed);
        }
        if let Some(size_out) = size_out.as_mut() {
            *size_out = needed;
        }
    }
    CL_SUCCESS
}

/// An array that the program passed to a call which then succeeded, so that it is known to be valid.
pub unsafe fn accepted<'a, T>(items: *const T, count: u32) -> &'a [T] {
    // SAFETY: the driver has just read or written these items.
    if items.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(items, count as usize) } }
}

/// Changes a value that the driver has just written for the program, if the program asked for one.
pub unsafe fn amend<T>(value: *mut c_void, size: usize, change: impl FnOnce(T) -> T) {
    if !value.is_null() && size >= size_of::<T>() {
        // SAFETY: it has room for a `T`, and the driver has put one there.
        unsafe { value.cast::<T>().write_unaligned(change(value.cast::<T>().read_unaligned())) }
    }
}

/// The product of a range's or a region's sizes.
#[inline(always)]
pub fn volume(sizes: &[usize]) -> u64 {
    sizes.iter().take(3).map(|size| *size as u64).reduce(u64::saturating_mul).unwrap_or(0)
}
