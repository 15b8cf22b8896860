//! An operation's launches that no record has told of yet.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

const WORK_BITS: u32 = 48;
/// A launch is stamped, which empties the count, at the latest at this many. That leaves room for racing threads.
const MAX_PACKED_COUNT: u64 = 1 << 14;
const MAX_PACKED_WORK: u64 = 1 << 32;

/// Count and work share a word, so that a launch costs one atomic addition. What does not fit is spilled.
#[derive(Default)]
pub struct Unsent {
    packed: AtomicU64,
    spilled_count: AtomicU64,
    spilled_work: AtomicU64,
}

impl Unsent {
    /// Whether `count` more launches complete a `period`.
    #[inline(always)]
    pub fn is_due(&self, count: u64, period: u32) -> bool {
        (self.packed.load(Relaxed) >> WORK_BITS) + count >= MAX_PACKED_COUNT.min(period.into())
    }

    #[inline(always)]
    pub fn add(&self, count: u64, work: u64) {
        if work < MAX_PACKED_WORK {
            self.packed.fetch_add(count << WORK_BITS | work, Relaxed);
        } else {
            self.spill(count, work);
        }
    }

    #[cold]
    pub fn spill(&self, count: u64, work: u64) {
        self.spilled_work.fetch_add(work, Relaxed);
        self.spilled_count.fetch_add(count, Relaxed);
    }

    /// The count and the work.
    pub fn take(&self) -> (u64, u64) {
        let take = |word: &AtomicU64| if word.load(Relaxed) == 0 { 0 } else { word.swap(0, Relaxed) };
        let (packed, count) = (take(&self.packed), take(&self.spilled_count));
        let work = if count == 0 { 0 } else { take(&self.spilled_work) };
        (count + (packed >> WORK_BITS), work.saturating_add(packed & ((1 << WORK_BITS) - 1)))
    }
}

#[cfg(test)]
mod tests {
    use super::Unsent;

    #[test]
    fn totals_are_exact_for_work_of_any_size_and_any_period() {
        let (unsent, mut rng) = (Unsent::default(), fastrand::Rng::with_seed(3));
        let (mut added, mut taken) = ((0, 0), (0, 0));
        for turn in 0..200_000 {
            let work = if turn % 1000 == 0 { rng.u64(..1 << 45) } else { u32::MAX.into() };
            added = (added.0 + 1, added.1 + work);
            unsent.add(1, work);
            if unsent.is_due(1, u32::MAX) || turn == 199_999 {
                let (count, work) = unsent.take();
                taken = (taken.0 + count, taken.1 + work);
            }
        }
        assert_eq!(taken, added);
    }
}
