//! A program that never waits fills the driver's queue, and then spins in each launch. That is waiting, not work.

use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::conditions::Condition::LaunchesBlock;
use crate::os::clock::{self, MICROSECOND, MILLISECOND};

/// The queue holds about a thousand commands, and fills only if they last longer than their launches.
const LONG_WAIT: u64 = 4 * MILLISECOND;
/// Several times a launch that does not block, without events and with them.
const SLOW_CALL: u64 = 40 * MICROSECOND;
const SLOW_TIMED_CALL: u64 = 150 * MICROSECOND;

static IS_LONG: AtomicBool = AtomicBool::new(false);
/// Every launch then returns only after its kernel.
pub static IS_SYNCHRONOUS: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("CUDA_LAUNCH_BLOCKING").is_some_and(|value| value != "0" && !value.is_empty()));

/// The driver has been initialized. No command may ever be timed by events.
pub fn start() {
    if *IS_SYNCHRONOUS {
        LaunchesBlock.set(true);
    }
}

/// How long the latest timed command waited for the device.
pub fn note_wait(wait: u64) {
    IS_LONG.store(wait >= LONG_WAIT, Relaxed);
    if wait < LONG_WAIT {
        LaunchesBlock.set(*IS_SYNCHRONOUS);
    }
}

/// A launch that began at `since` has just returned.
pub fn note_call(since: u64, was_timed: bool) {
    if IS_LONG.load(Relaxed) && clock::monotonic() > since + if was_timed { SLOW_TIMED_CALL } else { SLOW_CALL } {
        LaunchesBlock.set(true);
    }
}
