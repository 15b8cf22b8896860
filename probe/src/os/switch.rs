//! Lets a benchmark turn the CUDA hooks off and on within one process.
//!
//! The probe's clock stands still while they are off, or it would spend that time's budgets once they are on.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// When they were turned off, or 0; and for how long they had been off before.
static OFF_SINCE: AtomicU64 = AtomicU64::new(0);
static OFF_FOR: AtomicU64 = AtomicU64::new(0);

#[inline(always)]
pub fn is_off() -> bool {
    OFF_SINCE.load(Relaxed) != 0
}

#[inline(always)]
pub fn time_on(now: u64) -> u64 {
    Some(OFF_SINCE.load(Relaxed)).filter(|since| *since != 0).unwrap_or(now) - OFF_FOR.load(Relaxed)
}

/// `now` is the monotonic clock's.
#[unsafe(no_mangle)]
pub extern "C" fn accel_probe_cuda_switch(on: bool, now: u64) {
    match (on, OFF_SINCE.load(Relaxed)) {
        (false, 0) => OFF_SINCE.store(now, Relaxed),
        (true, since @ 1..) => {
            OFF_SINCE.store(0, Relaxed);
            OFF_FOR.fetch_add(now - since, Relaxed);
        }
        _ => {}
    }
}
