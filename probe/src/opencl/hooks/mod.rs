//! The OpenCL functions that the probe stands in for.

mod command;
mod define;
mod events;
pub mod extensions;
mod kernels;
mod programs;
mod queues;
mod transfers;

use super::functions::{Slot, Table};
use super::route::Route;
use crate::core::lifecycle;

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
pub unsafe fn wrap(next: &Table) -> Table {
    let mut table = *next;
    if NEEDED.iter().all(|slot| next[*slot as usize] != 0)
        && let Some(route) = Route::open(next)
    {
        lifecycle::handle_forks();
        let groups =
            [events::hooks, extensions::hooks, kernels::hooks, programs::hooks, queues::hooks, transfers::hooks];
        for hook in groups.iter().flat_map(|group| group(route)).filter(|hook| next[hook.slot as usize] != 0) {
            table[hook.slot as usize] = hook.address;
        }
    }
    table
}
