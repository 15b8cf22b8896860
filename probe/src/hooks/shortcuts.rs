//! The two calls that a busy program makes most, by a shorter way than their hooks.
//!
//! They skip the thread-local note that keeps a command from being counted twice, so they serve
//! only while no call can pass the probe twice.

use std::mem::transmute;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use opencl_sys::CL_SUCCESS;

use super::kernels::work_items;
use super::{Opaque, events};
use crate::opencl::Handle;
use crate::opencl::functions::{Slot, Table};
use crate::track::launch::only_counted;

type Launch = unsafe extern "C" fn(Handle, Handle, u32, Opaque, *const usize, Opaque, u32, Opaque, Opaque) -> i32;
type Finish = unsafe extern "C" fn(Handle) -> i32;

/// Together, in one cache line.
#[repr(align(64))]
struct Shortcuts {
    closed: AtomicBool,
    next_launch: AtomicUsize,
    launch_hook: AtomicUsize,
    next_finish: AtomicUsize,
}

static SHORTCUTS: Shortcuts = Shortcuts {
    closed: AtomicBool::new(false),
    next_launch: AtomicUsize::new(0),
    launch_hook: AtomicUsize::new(0),
    next_finish: AtomicUsize::new(0),
};

/// For the first route only.
pub fn install(next: &Table, hooked: &mut Table) {
    let (launch_slot, finish_slot) = (Slot::clEnqueueNDRangeKernel as usize, Slot::clFinish as usize);
    if next[launch_slot] != 0 && next[finish_slot] != 0 {
        SHORTCUTS.next_launch.store(next[launch_slot], Relaxed);
        SHORTCUTS.launch_hook.store(hooked[launch_slot], Relaxed);
        SHORTCUTS.next_finish.store(next[finish_slot], Relaxed);
        (hooked[launch_slot], hooked[finish_slot]) = (launch as Launch as usize, finish as Finish as usize);
    }
}

/// From now on every launch takes its hook. A wait that passes twice counts once anyway.
pub fn close() {
    SHORTCUTS.closed.store(true, Relaxed);
}

unsafe extern "C" fn launch(
    queue: Handle,
    kernel: Handle,
    dimensions: u32,
    offset: Opaque,
    range: *const usize,
    group: Opaque,
    waits: u32,
    wait_list: Opaque,
    event: Opaque,
) -> i32 {
    // SAFETY: `install` stored functions of this shape, and they get the program's arguments unchanged.
    let call = |function: &AtomicUsize| unsafe {
        let function = transmute::<usize, Launch>(function.load(Relaxed));
        function(queue, kernel, dimensions, offset, range, group, waits, wait_list, event)
    };
    let operation = if SHORTCUTS.closed.load(Relaxed) { None } else { only_counted(queue, kernel) };
    let Some(operation) = operation else { return call(&SHORTCUTS.launch_hook) };
    let status = call(&SHORTCUTS.next_launch);
    if status == CL_SUCCESS {
        operation.unsent.add(work_items(range, dimensions));
    }
    status
}

unsafe extern "C" fn finish(queue: Handle) -> i32 {
    // SAFETY: as in `launch`.
    let next = || unsafe { transmute::<usize, Finish>(SHORTCUTS.next_finish.load(Relaxed))(queue) };
    events::finish(queue, next)
}
