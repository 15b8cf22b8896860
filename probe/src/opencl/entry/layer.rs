//! `cl_loader_layers`, 1.0.0 and 1.0.1: new loaders skip a layer that lacks the later entry point,
//! and old ones know only the earlier.

use std::ffi::c_void;

use opencl_sys::cl_layer::{CL_LAYER_API_VERSION, CL_LAYER_API_VERSION_100, CL_LAYER_NAME};
use opencl_sys::{CL_INVALID_VALUE, CL_OUT_OF_HOST_MEMORY, CL_SUCCESS};

use crate::core::panic::catch_panic;
use crate::core::primary;
use crate::opencl::arguments::answer;
use crate::opencl::functions::{SLOTS, STANDARD_SLOTS};
use crate::opencl::hooks;
use crate::os::library::{file_of, own_file, pin};

pub type InitLayer = unsafe extern "C" fn(u32, *const usize, *mut u32, *mut *const usize) -> i32;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetLayerInfo(name: u32, size: usize, value: *mut c_void, size_out: *mut usize) -> i32 {
    // SAFETY: the loader's pointers are null or valid for what it asked.
    unsafe {
        match name {
            CL_LAYER_API_VERSION => answer(&[CL_LAYER_API_VERSION_100], size, value, size_out),
            CL_LAYER_NAME => answer(b"accel-exporter probe\0", size, value, size_out),
            _ => CL_INVALID_VALUE,
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clInitLayerWithProperties(
    count: u32,
    next: *const usize,
    count_out: *mut u32,
    out: *mut *const usize,
    _properties: *const u64,
) -> i32 {
    // SAFETY: the caller's duties are the same.
    unsafe { clInitLayer(count, next, count_out, out) }
}

/// The loader is pinned, so this comes only at exit, when the driver may be gone and nothing is worth freeing.
#[unsafe(no_mangle)]
pub extern "C" fn clDeinitLayer() -> i32 {
    CL_SUCCESS
}

/// # Safety
/// `next` holds `count` function pointers, and the other two are valid for writing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clInitLayer(
    count: u32,
    next: *const usize,
    count_out: *mut u32,
    out: *mut *const usize,
) -> i32 {
    if next.is_null() || count_out.is_null() || out.is_null() {
        return CL_INVALID_VALUE;
    }
    let elsewhere = || primary::symbol(c"clInitLayer").filter(|init| file_of(*init) != own_file());
    if let Some(init) = catch_panic(elsewhere).flatten() {
        // SAFETY: it is this function in another copy.
        return unsafe { std::mem::transmute::<usize, InitLayer>(init)(count, next, count_out, out) };
    }
    let count = STANDARD_SLOTS.min(count as usize);
    let mut table = [0; SLOTS];
    // SAFETY: it has at least `count` entries.
    table[..count].copy_from_slice(unsafe { std::slice::from_raw_parts(next, count) });
    let hooked = catch_panic(|| {
        // Events outlive the program's dlclose of its loader, and are read and released through this table.
        pin(next as usize);
        hooks::NEEDED.iter().for_each(|slot| pin(table[*slot as usize]));
        // SAFETY: these are the loader's functions.
        Box::leak(Box::new(unsafe { hooks::wrap(&table) }))
    });
    let Some(hooked) = hooked else { return CL_OUT_OF_HOST_MEMORY };
    // SAFETY: neither is null.
    unsafe { (*count_out, *out) = (count as u32, hooked.as_ptr()) };
    CL_SUCCESS
}
