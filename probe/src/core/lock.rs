//! The probe's only lock that waits. A fork never finds it in another thread's hands, nor waits for its own thread.

use std::sync::{Mutex, TryLockError};

use crate::os::reentrant::Reentrant;

/// One for every [`Lock`]: with several, two threads that fork in signal handlers could each hold one.
static TABLES: Reentrant = Reentrant::new();

/// The mutex is never contended, and only lends the value.
pub struct Lock<T>(Mutex<T>);

struct Turn;

impl Drop for Turn {
    fn drop(&mut self) {
        TABLES.give_back();
    }
}

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    /// `work` does not call the driver, which may run the program's callbacks. Neither the reporter nor a fork
    /// handler calls this: a signal handler that exits or forks may have interrupted `work`.
    ///
    /// If such a handler calls the API again, as an exit handler may, its `work` is skipped, and gives the default.
    pub fn with<R: Default>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        TABLES.take();
        let _turn = Turn;
        match self.0.try_lock() {
            Ok(mut value) => work(&mut value),
            Err(TryLockError::Poisoned(poisoned)) => work(&mut poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => R::default(),
        }
    }
}

pub extern "C" fn before_fork() {
    TABLES.take();
}

pub extern "C" fn after_fork() {
    TABLES.give_back();
}
