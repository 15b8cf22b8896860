//! `cuGetProcAddress`, through which the CUDA runtime and most libraries get every function.

use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;

use super::define::hooks;
use crate::core::panic::catch_panic;
use crate::cuda::driver::{SUCCESS, Status};

const PER_THREAD_DEFAULT_STREAM: u64 = 2;

pub struct Installed {
    pub name: &'static str,
    pub real: usize,
    pub hook: usize,
    pub per_thread: bool,
}

pub static INSTALLED: OnceLock<Vec<Installed>> = OnceLock::new();

hooks! {
    fn cuGetProcAddress(name: *const c_char, found: *mut usize, version: c_int, flags: u64) =
        |next| replace(next(), name, found, flags);
    fn cuGetProcAddress_v2(name: *const c_char, found: *mut usize, version: c_int, flags: u64, why: usize) =
        |next| replace(next(), name, found, flags);
}

/// The driver picks a function by the caller's version. One that is no export known here may have any shape, and stays.
unsafe fn replace(status: Status, name: *const c_char, found: *mut usize, flags: u64) -> Status {
    if status == SUCCESS && !name.is_null() && !found.is_null() {
        // SAFETY: the driver has read the one and written the other.
        let (name, found) = unsafe { (CStr::from_ptr(name).to_bytes(), &mut *found) };
        catch_panic(|| {
            let same =
                INSTALLED.get()?.iter().filter(|each| each.real == *found && each.name.as_bytes().starts_with(name));
            // A linker may give several exports one address.
            let best = same.min_by_key(|each| each.per_thread != (flags & PER_THREAD_DEFAULT_STREAM != 0))?;
            *found = best.hook;
            Some(())
        });
    }
    status
}
