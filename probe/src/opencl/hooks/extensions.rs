//! Extension functions, which come straight from the driver and would pass by every table.

use std::ffi::{CStr, c_char};

use super::define::hooks;
use super::{kernels, queues, transfers};
use crate::core::panic::catch_panic;
use crate::opencl::arguments::Handle;
use crate::opencl::functions::{STANDARD_SLOTS, Slot, Table};
use crate::opencl::route::Call;
use crate::os::library::file_of;

/// A made-up extension that only the probe's own hook knows.
const PRESENCE: &CStr = c"clProbeIsHereACCEL";

/// Whether calls through `table` reach the probe's hooks by themselves, as those of a loader with layers do.
pub unsafe fn leads_to_probe(table: &Table) -> bool {
    let [ask, launch] =
        [Slot::clGetExtensionFunctionAddress, Slot::clEnqueueNDRangeKernel].map(|slot| table[slot as usize]);
    // A program may be linked with a vendor's runtime and with a loader, and take functions from both.
    if ask == 0 || file_of(ask) != file_of(launch) {
        return false;
    }
    // SAFETY: that is the function's shape, and it gives null for a name that it does not know.
    unsafe { std::mem::transmute::<usize, unsafe extern "C" fn(*const c_char) -> usize>(ask)(PRESENCE.as_ptr()) != 0 }
}

/// The hook for `function`, if the probe has one, else `function` itself.
unsafe fn wrapped(call: &Call, name: *const c_char, function: usize) -> usize {
    if function == 0 || name.is_null() {
        return function;
    }
    let hook = || {
        // SAFETY: the driver has just found a function by this name.
        let name = unsafe { CStr::from_ptr(name) }.to_bytes();
        let groups = [kernels::hooks, queues::hooks, transfers::hooks];
        let named = |route| groups.iter().flat_map(|group| group(route)).find(|hook| hook.name.as_bytes() == name);
        let slot = named(call.route).map(|hook| hook.slot).filter(|slot| *slot as usize >= STANDARD_SLOTS)?;
        named(call.route.variant(slot, function)?).map(|hook| hook.address)
    };
    catch_panic(hook).flatten().unwrap_or(function)
}

hooks! {
    fn clGetExtensionFunctionAddress(name: *const c_char) -> usize = |call, next| {
        if !name.is_null() && CStr::from_ptr(name) == PRESENCE { 1 } else { wrapped(call, name, next(name)) }
    };

    fn clGetExtensionFunctionAddressForPlatform(platform: Handle, name: *const c_char) -> usize =
        |call, next| wrapped(call, name, next(platform, name));
}
