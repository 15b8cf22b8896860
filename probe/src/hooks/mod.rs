//! The OpenCL functions that the probe stands in for. Each gets the program's arguments and `next`,
//! the function beneath it.

/// Defines hooks, and `hooks::<ROUTE>()`, which lists them as bound to one route.
macro_rules! hooks {
    ($(
        fn $name:ident($($argument:ident: $type:ty),* $(,)?) -> $result:ty = |$visit:ident, $next:ident| $body:expr;
    )*) => {
        $(
            #[allow(non_camel_case_types)]
            enum $name {}

            impl $name {
                unsafe extern "C" fn on_route<const ROUTE: usize>($($argument: $type),*) -> $result {
                    Self::hook($($argument,)* $crate::opencl::Route::at(ROUTE))
                }

                #[inline(never)]
                #[allow(clippy::too_many_arguments)]
                fn hook($($argument: $type,)* route: &'static $crate::opencl::Route) -> $result {
                    type Next = unsafe extern "C" fn($($type),*) -> $result;
                    let next = route.next($crate::opencl::functions::Slot::$name);
                    // SAFETY: a hook is only installed over a function of its name. That gets the
                    // program's arguments, or ones that the probe has put in their place.
                    let $next = |$($argument: $type),*| unsafe { std::mem::transmute::<usize, Next>(next)($($argument),*) };
                    match route.enter() {
                        Some(ref $visit) => $body,
                        None => $next($($argument),*),
                    }
                }
            }
        )*

        pub fn hooks<const ROUTE: usize>() -> Vec<$crate::hooks::Hook> {
            vec![$($crate::hooks::Hook {
                name: stringify!($name),
                slot: $crate::opencl::functions::Slot::$name,
                address: $name::on_route::<ROUTE> as *const () as usize,
            }),*]
        }
    };
}

mod command;
mod events;
mod extensions;
mod kernels;
mod queues;
pub mod shortcuts;
mod transfers;

use std::ffi::c_void;

use opencl_sys::{CL_INVALID_VALUE, CL_SUCCESS};

pub use self::extensions::leads_to_probe;
use crate::opencl::functions::{Slot, Table};
use crate::opencl::{MAX_ROUTES, Route};

/// An argument that is passed on without a look.
type Opaque = *const c_void;

struct Hook {
    name: &'static str,
    slot: Slot,
    address: usize,
}

/// What the probe itself calls. A library that wraps only part of the API is left to the route beneath it.
pub const NEEDED: [Slot; 7] = [
    Slot::clGetDeviceInfo,
    Slot::clGetCommandQueueInfo,
    Slot::clGetKernelInfo,
    Slot::clGetEventInfo,
    Slot::clGetEventProfilingInfo,
    Slot::clRetainEvent,
    Slot::clReleaseEvent,
];

/// `next` with the probe's hooks over it.
pub fn wrap(next: &Table) -> Table {
    let mut table = *next;
    if NEEDED.iter().all(|slot| next[*slot as usize] != 0)
        && let Some(route) = Route::open(next)
    {
        crate::track::fork::prepare();
        for hook in hooks_on(route).iter().filter(|hook| next[hook.slot as usize] != 0) {
            table[hook.slot as usize] = hook.address;
        }
        if route.index() == 0 { shortcuts::install(next, &mut table) } else { shortcuts::close() }
    }
    table
}

fn hooks_on(route: &Route) -> Vec<Hook> {
    fn all<const ROUTE: usize>() -> Vec<Hook> {
        let groups = [
            events::hooks::<ROUTE>,
            extensions::hooks::<ROUTE>,
            kernels::hooks::<ROUTE>,
            queues::hooks::<ROUTE>,
            transfers::hooks::<ROUTE>,
        ];
        groups.iter().flat_map(|group| group()).collect()
    }
    let by_route: [fn() -> Vec<Hook>; MAX_ROUTES] = [
        all::<0>, all::<1>, all::<2>, all::<3>, all::<4>, all::<5>, all::<6>, all::<7>, all::<8>, all::<9>, all::<10>,
        all::<11>,
    ];
    by_route[route.index()]()
}

/// Replies to a `clGet…Info` call with `items`.
///
/// # Safety
/// `value` is null or has room for `size` bytes; `size_out` is null or valid for writing.
pub unsafe fn answer<T: Copy>(items: &[T], size: usize, value: *mut c_void, size_out: *mut usize) -> i32 {
    let needed = size_of_val(items);
    if !value.is_null() && size < needed {
        return CL_INVALID_VALUE;
    }
    // SAFETY: as the caller promised.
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
fn accepted<'a, T>(items: *const T, count: u32) -> &'a [T] {
    // SAFETY: the driver has just read or written these items.
    if items.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(items, count as usize) } }
}

/// Changes a value that the driver has just written for the program, if the program asked for one.
fn amend<T>(value: *mut c_void, size: usize, change: impl FnOnce(T) -> T) {
    if !value.is_null() && size >= size_of::<T>() {
        // SAFETY: it has room for a `T`, and the driver has put one there.
        unsafe { value.cast::<T>().write_unaligned(change(value.cast::<T>().read_unaligned())) }
    }
}
