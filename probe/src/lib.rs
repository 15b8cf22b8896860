//! Counts an OpenCL program's commands, times a budget of them, and reports to an exporter.
//!
//! ```text
//! program ─► entry ─► hooks ─► driver
//!                       └─► track ─► report ─► socket
//! ```
//!
//! The probe never harms its program: it adds no wait, flush or callback, holds no lock across a
//! driver call, calls the driver only inside the program's own calls, and bounds all that it keeps.

#[allow(unsafe_code)]
mod entry;
#[allow(unsafe_code)]
mod hooks;
#[allow(unsafe_code)]
mod opencl;
#[allow(unsafe_code)]
mod os;
mod report;
mod settings;
mod track;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Runs the probe's own work, so that a bug in it costs a measurement and not the program.
#[inline(always)]
fn shielded<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
