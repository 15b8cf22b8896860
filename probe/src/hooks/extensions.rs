//! Extension functions, which come straight from the driver and would pass by every table.

use std::ffi::{CStr, c_char};

use super::hooks_on;
use crate::opencl::functions::STANDARD_SLOTS;
use crate::opencl::{Handle, Visit};
use crate::shielded;

/// The hook for `function`, if the probe has one, else `function` itself.
fn wrapped(visit: &Visit, name: *const c_char, function: usize) -> usize {
    if function == 0 || name.is_null() {
        return function;
    }
    let hook = || {
        // SAFETY: the driver has just found a function by this name.
        let name = unsafe { CStr::from_ptr(name) }.to_bytes();
        let named = |route| hooks_on(route).into_iter().find(|hook| hook.name.as_bytes() == name);
        let slot = named(visit.route).map(|hook| hook.slot).filter(|slot| *slot as usize >= STANDARD_SLOTS)?;
        named(visit.route.variant(slot, function)?).map(|hook| hook.address)
    };
    shielded(hook).flatten().unwrap_or(function)
}

hooks! {
    fn clGetExtensionFunctionAddress(name: *const c_char) -> usize = |visit, next| wrapped(visit, name, next(name));

    fn clGetExtensionFunctionAddressForPlatform(platform: Handle, name: *const c_char) -> usize =
        |visit, next| wrapped(visit, name, next(platform, name));
}
