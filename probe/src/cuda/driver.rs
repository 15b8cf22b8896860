//! The probe's own calls into the driver. One that the driver lacks fails like any other.

use std::collections::BTreeMap;
use std::ffi::{c_char, c_int};
use std::mem::transmute;
use std::sync::OnceLock;

pub type Status = c_int;
/// A context, stream, event, function or graph.
pub type Handle = usize;
pub type Ordinal = c_int;

pub const SUCCESS: Status = 0;
pub const NO_DEVICE: Status = 100;
pub const NOT_READY: Status = 600;
pub const NOT_SUPPORTED: Status = 801;
const RELAXED_CAPTURE: c_int = 2;

macro_rules! functions {
    ($($name:ident($($argument:ident: $type:ty),*) = $($export:literal)|+;)*) => {
        struct Functions {
            $($name: Option<unsafe extern "C" fn($($type),*) -> Status>,)*
        }

        /// False if the process has a driver already. The addresses are those of the driver's exports.
        pub unsafe fn adopt(exports: &BTreeMap<&str, usize>) -> bool {
            let find = |names: &[&str]| names.iter().find_map(|name| exports.get(name).copied()).unwrap_or(0);
            // SAFETY: an export's shape never changes, and 0 is `None`.
            FUNCTIONS.set(unsafe { Functions {
                $($name: transmute::<usize, Option<unsafe extern "C" fn($($type),*) -> Status>>(find(&[$($export),+])),)*
            } }).is_ok()
        }

        $(#[inline(always)]
        pub unsafe fn $name($($argument: $type),*) -> Status {
            let function = FUNCTIONS.get().and_then(|functions| functions.$name);
            // SAFETY: the caller vouches for the arguments.
            function.map_or(NOT_SUPPORTED, |function| unsafe { function($($argument),*) })
        })*
    };
}

static FUNCTIONS: OnceLock<Functions> = OnceLock::new();

functions! {
    context_device(device: *mut Ordinal) = "cuCtxGetDevice";
    current_context(context: *mut Handle) = "cuCtxGetCurrent";
    push_context(context: Handle) = "cuCtxPushCurrent_v2";
    pop_context(context: *mut Handle) = "cuCtxPopCurrent_v2";
    primary_state(device: Ordinal, flags: *mut u32, active: *mut c_int) = "cuDevicePrimaryCtxGetState";
    device_count(count: *mut c_int) = "cuDeviceGetCount";
    device_bus_id(text: *mut u8, size: c_int, device: Ordinal) = "cuDeviceGetPCIBusId";
    device_name(text: *mut u8, size: c_int, device: Ordinal) = "cuDeviceGetName";
    create_event(event: *mut Handle, flags: u32) = "cuEventCreate";
    destroy_event(event: Handle) = "cuEventDestroy_v2" | "cuEventDestroy";
    elapsed(milliseconds: *mut f32, from: Handle, to: Handle) = "cuEventElapsedTime" | "cuEventElapsedTime_v2";
    query_event(event: Handle) = "cuEventQuery";
    record(event: Handle, stream: Handle) = "cuEventRecord";
    function_name(name: *mut *const c_char, function: Handle) = "cuFuncGetName";
    kernel_name(name: *mut *const c_char, kernel: Handle) = "cuKernelGetName";
    pointer_attribute(value: *mut u32, attribute: c_int, pointer: usize) = "cuPointerGetAttribute";
    capture_status(stream: Handle, status: *mut c_int) = "cuStreamIsCapturing";
    stream_context(stream: Handle, context: *mut Handle) = "cuStreamGetCtx";
    exchange_capture_mode(mode: *mut c_int) = "cuThreadExchangeStreamCaptureMode";
}

/// Before CUDA 12.3, only the call that gave a function's handle knew its name.
pub fn tells_names() -> bool {
    FUNCTIONS.get().is_some_and(|functions| functions.function_name.is_some())
}

/// What a call that succeeds has written.
#[inline(always)]
pub fn ask<T: Default>(call: impl FnOnce(*mut T) -> Status) -> Option<T> {
    let mut answer = T::default();
    (call(&raw mut answer) == SUCCESS).then_some(answer)
}

/// While any thread captures a graph, some calls spoil the capture, unless their own thread is in the relaxed mode.
pub fn relaxed<T>(work: impl FnOnce() -> T) -> T {
    let mut mode = RELAXED_CAPTURE;
    // SAFETY: `mode` is valid for writing.
    let mut exchange = || unsafe { exchange_capture_mode(&raw mut mode) } == SUCCESS;
    let exchanged = exchange();
    let result = work();
    if exchanged {
        exchange();
    }
    result
}

/// For the calls that act on the current context. A stream's need not be that one.
pub unsafe fn within<T>(context: Handle, work: impl FnOnce() -> Option<T>) -> Option<T> {
    // SAFETY: the context is the program's, and the thread's stack of contexts is left as it was.
    unsafe {
        if ask(|current| current_context(current)) == Some(context) {
            return work();
        }
        (push_context(context) == SUCCESS).then_some(())?;
        let result = work();
        ask(|popped| pop_context(popped));
        result
    }
}
