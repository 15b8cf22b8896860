//! Starts the probe in a process, and again in a forked child.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::panic::catch_panic;
use super::{budget, host, lock, operations, outbox, pending, reporter};
use crate::os::process::{on_fork, spawn_with_signals_blocked};

/// Starts the reporter, unless it runs already.
pub fn start() {
    let Some((outbox, queue)) = outbox::open() else { return };
    handle_forks();
    host::start();
    budget::STAMPING.open(budget::STAMPING_LIMITS);
    if let Some(limits) = budget::timing_limits() {
        budget::TIMING.open(limits);
    }
    if let Some(thread) = spawn_with_signals_blocked("accel-probe", move || reporter::run(outbox, &queue)) {
        outbox.reporter.get_or_init(|| thread);
    }
}

/// An API calls this before it first takes a lock.
pub fn handle_forks() {
    static HANDLED: AtomicBool = AtomicBool::new(false);
    if !HANDLED.swap(true, Relaxed) {
        on_fork(lock::before_fork, lock::after_fork, reset_child);
    }
}

/// Leaves nothing of the parent's to report, and makes no driver call.
extern "C" fn reset_child() {
    lock::after_fork();
    catch_panic(|| {
        pending::forget_all();
        host::forget();
        outbox::forget();
        reporter::connection::close_inherited();
        for operation in operations::all() {
            operation.unsent.take();
            operation.reset_samplers();
        }
    });
}
