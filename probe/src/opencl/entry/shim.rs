//! The whole OpenCL API, for programs whose library has no layers.

use std::cell::Cell;
use std::mem::transmute;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use opencl_sys::{CL_INVALID_OPERATION, CL_PLATFORM_NOT_FOUND_KHR, CL_SUCCESS};

use super::layer::InitLayer;
use super::runtime;
use crate::core::panic::catch_panic;
use crate::core::primary;
use crate::opencl::functions::{SLOTS, STANDARD_SLOTS, Slot, Table, with_functions};
use crate::opencl::hooks::extensions::leads_to_probe;
use crate::os::library::pin;

static TARGETS: [AtomicUsize; SLOTS] = [const { AtomicUsize::new(0) }; SLOTS];
static RESOLVED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The real functions, while this thread is resolving: a library that is starting up may call its own exports.
    static RESOLVING: Cell<Option<&'static Table>> = const { Cell::new(None) };
}

/// Where the export in `slot` leads; 0 if the real library lacks it. The preloaded shim asks the drop-in this.
#[unsafe(no_mangle)]
pub extern "C" fn accel_probe_target(slot: usize) -> usize {
    if let Some(real) = RESOLVING.get() {
        return real.get(slot).copied().unwrap_or(0);
    }
    // No lock: the first call may come from a constructor, which holds the dynamic linker's. Threads
    // that race find the same functions.
    if !RESOLVED.load(Acquire) {
        catch_panic(resolve);
        RESOLVING.set(None);
        RESOLVED.store(true, Release);
    }
    TARGETS.get(slot).map_or(0, |target| target.load(Acquire))
}

fn resolve() {
    pin(resolve as *const () as usize);
    let mut table = runtime::find();
    RESOLVING.set(Some(Box::leak(Box::new(table))));
    // SAFETY: these are the real library's functions.
    unsafe { add_layer(&mut table) };
    for (target, function) in TARGETS.iter().zip(table) {
        let _ = target.compare_exchange(0, function, Release, Acquire);
    }
}

/// Unless the library's calls lead to the layer by themselves.
unsafe fn add_layer(table: &mut Table) {
    // SAFETY: the caller vouches for the table.
    if unsafe { leads_to_probe(table) } {
        return;
    }
    // Looked up and not linked, so that the linker can leave the layer out of the shim.
    let Some(init) = primary::symbol(c"clInitLayer") else { return };
    let (mut count, mut hooked) = (0, std::ptr::null());
    // SAFETY: that is its shape in every release. On success it gives a table of `count` entries.
    unsafe {
        let init = transmute::<usize, InitLayer>(init);
        if init(STANDARD_SLOTS as u32, table.as_ptr(), &mut count, &mut hooked) == CL_SUCCESS {
            table[..count as usize].copy_from_slice(std::slice::from_raw_parts(hooked, count as usize));
        }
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
            type Function = unsafe extern "C" fn($($type),*) -> $result;

            // Apart, so that the export itself is a load and a jump.
            #[cold]
            #[inline(never)]
            unsafe extern "C" fn unresolved($($argument: $type),*) -> $result {
                match accel_probe_target(Slot::$name as usize) {
                    0 => $otherwise,
                    // SAFETY: as below.
                    function => unsafe { transmute::<usize, Function>(function)($($argument),*) },
                }
            }
            // SAFETY: it is the function of this name, and gets the program's arguments unchanged.
            unsafe {
                let function = transmute::<usize, Option<Function>>(TARGETS[Slot::$name as usize].load(Acquire));
                function.unwrap_or(unresolved)($($argument),*)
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
