//! Starts the probe in a process, and again in a forked child.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::Builder;

use super::panic::catch_panic;
use super::reporter::{self, Reporter};
use super::{budget, host, lock, operations, outbox, pending, status};
use crate::os::process::{on_fork, uninterrupted};

/// Starts the reporter, unless it runs already. What it opens, it opens here, in the program's own call.
pub fn start() {
    let Some((outbox, queue)) = outbox::open() else { return };
    handle_forks();
    budget::STAMPING.open(budget::STAMPING_LIMITS);
    if let Some(limits) = budget::timing_limits() {
        budget::TIMING.open(limits);
    }
    uninterrupted(|| {
        // The child of a fork in a signal handler may have come here with its parent's outbox.
        if status::is_sandboxed() || outbox.pid != std::process::id() {
            return;
        }
        host::start();
        let (reporter, thread) = (Reporter::connect(outbox), Builder::new().name("accel-probe".into()));
        if let Ok(handle) = thread.stack_size(256 << 10).spawn(move || reporter.run(&queue)) {
            outbox.reporter.get_or_init(|| handle.thread().clone());
        }
    });
}

/// An API calls this as it is loaded, before it first takes a lock.
pub fn handle_forks() {
    static HANDLED: AtomicBool = AtomicBool::new(false);
    if !HANDLED.swap(true, Relaxed) {
        uninterrupted(|| {
            on_fork(lock::before_fork, lock::after_fork, reset_child);
            status::note_first_filters();
        });
    }
}

/// Leaves nothing of the parent's to report, and makes no driver call. It may run in a signal handler that has
/// interrupted any of the probe's code, so it takes no lock and frees nothing.
extern "C" fn reset_child() {
    lock::after_fork();
    catch_panic(|| {
        pending::forget_all();
        host::forget();
        outbox::forget();
        reporter::connection::close_inherited();
        status::close_inherited();
        for operation in operations::all() {
            operation.unsent.take();
            operation.reset_samplers();
        }
    });
}
