//! Adds up waits.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// The time spent waiting, in one word so that it needs no lock: whether a wait is open, above a total from which the
/// start of that wait has been taken away.
pub struct WaitClock(AtomicU64);

impl WaitClock {
    const OPEN: u64 = 1 << 63;
    const TOTAL: u64 = Self::OPEN - 1;

    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    #[inline(always)]
    pub fn enter(&self, now: u64) {
        let open = |state: u64| (state < Self::OPEN).then_some(state.wrapping_sub(now) | Self::OPEN);
        let _ = self.0.fetch_update(Relaxed, Relaxed, open);
    }

    #[inline(always)]
    pub fn leave(&self, now: u64) {
        let close = |state: u64| (state >= Self::OPEN).then_some(state.wrapping_add(now) & Self::TOTAL);
        let _ = self.0.fetch_update(Relaxed, Relaxed, close);
    }

    /// How far the total is past `earlier`. Threads' clock readings can land out of order.
    pub fn since(&self, earlier: u64, now: u64) -> u64 {
        let state = self.0.load(Relaxed);
        let total = if state < Self::OPEN { state } else { state.wrapping_add(now) };
        Some(total.wrapping_sub(earlier) & Self::TOTAL).filter(|gain| *gain < Self::TOTAL / 2).unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::WaitClock;

    #[test]
    fn a_wait_counts_once_however_often_it_is_entered_or_left() {
        let waits = WaitClock::new();
        waits.enter(1000);
        waits.enter(1010);
        assert_eq!(waits.since(0, 1025), 25);
        waits.leave(1030);
        waits.leave(1050);
        waits.enter(1100);
        waits.leave(1105);
        assert_eq!((waits.since(25, 1500), waits.since(36, 1500)), (10, 0));
    }
}
