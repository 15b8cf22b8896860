//! The whole OpenCL API, for programs whose library has no layers.

use std::mem::transmute;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use opencl_sys::{CL_INVALID_OPERATION, CL_PLATFORM_NOT_FOUND_KHR, CL_SUCCESS};

use super::layer::{self, InitLayer};
use super::{in_sibling_layer, runtime};
use crate::opencl::functions::{SLOTS, STANDARD_SLOTS, Slot, with_functions};
use crate::os::library::pin;
use crate::shielded;

static TARGETS: [AtomicUsize; SLOTS] = [const { AtomicUsize::new(0) }; SLOTS];
static RESOLVED: AtomicBool = AtomicBool::new(false);

/// 0 if the real library lacks the function.
#[inline(always)]
fn target(slot: Slot) -> usize {
    match TARGETS[slot as usize].load(Acquire) {
        0 => target_after_resolving(slot),
        function => function,
    }
}

#[cold]
fn target_after_resolving(slot: Slot) -> usize {
    // No lock: the first call may come from a constructor, which holds the dynamic linker's. Threads
    // that race find the same functions.
    if !RESOLVED.load(Acquire) {
        shielded(resolve);
        RESOLVED.store(true, Release);
    }
    TARGETS[slot as usize].load(Acquire)
}

fn resolve() {
    let mut table = runtime::find();
    pin(resolve as *const () as usize);
    let (mut count, mut hooked) = (0, std::ptr::null());
    // SAFETY: the sibling is a layer of this very build. On success it gives a table of `count` entries.
    unsafe {
        let sibling = in_sibling_layer(c"clInitLayer").map(|address| transmute::<usize, InitLayer>(address));
        if sibling.unwrap_or(layer::init)(STANDARD_SLOTS as u32, table.as_ptr(), &mut count, &mut hooked) == CL_SUCCESS
        {
            table[..count as usize].copy_from_slice(std::slice::from_raw_parts(hooked, count as usize));
        }
    }
    for (target, function) in TARGETS.iter().zip(table) {
        let _ = target.compare_exchange(0, function, Release, Acquire);
    }
}

/// What a loader says on a host with no driver, or else what it says for a function that a driver lacks.
fn missing(slot: Slot) -> i32 {
    if slot == Slot::clGetPlatformIDs { CL_PLATFORM_NOT_FOUND_KHR } else { CL_INVALID_OPERATION }
}

type W = usize;
type I = u32;
type L = u64;

macro_rules! export {
    // Each step makes a new `argument`, which hygiene keeps apart from the others.
    ($name:ident $kind:ident [$($named:tt)*] $width:ident $($rest:ident)*) => {
        export!($name $kind [$($named)* argument: $width,] $($rest)*);
    };
    ($name:ident Status [$($named:tt)*]) => { export!(@ $name [$($named)*] -> i32, missing(Slot::$name)); };
    ($name:ident Pointer [$($named:tt)*]) => { export!(@ $name [$($named)*] -> usize, 0); };
    ($name:ident Nothing [$($named:tt)*]) => { export!(@ $name [$($named)*] -> (), ()); };
    ($name:ident Object [$($named:tt)*]) => {
        export!(@ $name [$($named)* error: *mut i32,] -> usize, {
            // SAFETY: the program's pointer is null or valid for writing.
            if let Some(error) = unsafe { error.as_mut() } {
                *error = missing(Slot::$name);
            }
            0
        });
    };
    (@ $name:ident [$($argument:ident: $type:ty,)*] -> $result:ty, $otherwise:expr) => {
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            match target(Slot::$name) {
                0 => $otherwise,
                // SAFETY: it is the function of this name, and gets the program's arguments unchanged.
                function => unsafe {
                    transmute::<usize, unsafe extern "C" fn($($type),*) -> $result>(function)($($argument),*)
                },
            }
        }
    };
}

macro_rules! export_all {
    ($($group:ident { $($name:ident ($($width:ident)*) -> $kind:ident;)* })*) => {
        $($(export!($name $kind [] $($width)*);)*)*
    };
}
with_functions!(export_all);
