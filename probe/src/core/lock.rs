//! The probe's only kind of lock, which a forked child never finds held.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::{Mutex, PoisonError, RwLock, RwLockWriteGuard};

/// Shared by the holders of every [`Lock`], and taken whole for a fork.
static FORK: RwLock<()> = RwLock::new(());

thread_local! {
    // Without a destructor, so that a thread may fork at any point of its life.
    static FORKING: Cell<Option<ManuallyDrop<RwLockWriteGuard<'static, ()>>>> = const { Cell::new(None) };
}

pub struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    /// `work` takes no other lock, and does not call the driver, which may run the program's callbacks.
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let _no_fork = FORK.read();
        work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// `None` instead of waiting.
    pub fn try_with<R>(&self, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        let _no_fork = FORK.try_read().ok()?;
        Some(work(&mut *self.0.try_lock().ok()?))
    }
}

pub extern "C" fn before_fork() {
    FORKING.set(Some(ManuallyDrop::new(FORK.write().unwrap_or_else(PoisonError::into_inner))));
}

pub extern "C" fn after_fork() {
    drop(FORKING.take().map(ManuallyDrop::into_inner));
}
