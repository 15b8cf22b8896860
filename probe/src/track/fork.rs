//! A forked child starts afresh: no lock held, nothing of its parent's to report, no driver call made.

use std::any::Any;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{devices, host, pending, queues, registry};
use crate::os::process::on_fork;
use crate::{lock, report, shielded};

thread_local! {
    // Without a destructor, so that a thread may fork at any point of its life.
    static LOCKS: Cell<Option<ManuallyDrop<Box<dyn Any>>>> = const { Cell::new(None) };
}

pub fn prepare() {
    static PREPARED: AtomicBool = AtomicBool::new(false);
    if !PREPARED.swap(true, Relaxed) {
        on_fork(take_locks, release_locks, start_afresh);
    }
}

/// Nothing else holds two of these at once, so any order will do.
extern "C" fn take_locks() {
    let tables = (lock(&devices::ADDING), lock(&registry::REGISTRY), lock(&queues::QUEUES));
    LOCKS.set(Some(ManuallyDrop::new(Box::new((tables, lock(&pending::LANES), lock(&host::LEDGER))))));
}

extern "C" fn release_locks() {
    drop(LOCKS.take().map(ManuallyDrop::into_inner));
}

extern "C" fn start_afresh() {
    release_locks();
    shielded(|| {
        pending::forget_all();
        host::forget();
        report::forget_parent();
        for operation in registry::all() {
            operation.unsent.take();
            operation.timing.reset();
            operation.stamping.reset();
        }
    });
}
