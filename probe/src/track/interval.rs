//! Judges a command's timestamps, one interval at a time.

use crate::opencl::Stamps;
use crate::os::clock::SECOND;

#[derive(Debug, PartialEq)]
pub struct Intervals {
    pub wait: Option<u64>,
    pub duration: Option<u64>,
}

impl Intervals {
    /// `elapsed` is the host's time since the enqueue, which no true interval can exceed by much.
    /// A transfer may take no time at all, as a map of shared memory does; a kernel may not.
    pub fn judge(stamps: Stamps, elapsed: u64, may_be_instant: bool) -> Self {
        let longest = elapsed + elapsed / 8 + SECOND;
        let between = |from: u64, to: u64| to.checked_sub(from).filter(|length| from != 0 && *length <= longest);
        let duration = between(stamps.start, stamps.end).filter(|length| *length > 0 || may_be_instant);
        // A coarse clock may show no wait; one that shows no duration either is not running.
        let wait = between(stamps.queued, stamps.start).filter(|length| *length > 0 || duration.is_some());
        Self { wait, duration }
    }

    pub fn rejected(&self) -> u64 {
        u64::from(self.wait.is_none()) + u64::from(self.duration.is_none())
    }
}

#[cfg(test)]
mod tests {
    use super::{Intervals, SECOND, Stamps};

    #[test]
    fn a_bad_interval_does_not_take_the_other_with_it() {
        for ([queued, start, end], wait, duration) in [
            ([10, 15, 22], Some(5), Some(7)),
            ([15, 15, 22], Some(0), Some(7)),
            ([0, 15, 22], None, Some(7)),
            ([16, 15, 22], None, Some(7)),
            ([10, 15, 14], Some(5), None),
            ([10, 15, 15], Some(5), None),
            ([10, 15, 223 * SECOND], Some(5), None),
            ([10, 0, 22], None, None),
            ([15, 15, 15], None, None),
            ([1, u64::MAX, 0], None, None),
        ] {
            assert_eq!(Intervals::judge(Stamps { queued, start, end }, SECOND, false), Intervals { wait, duration });
        }
    }

    #[test]
    fn long_kernels_and_instant_transfers_are_real() {
        let judge = |end, elapsed| Intervals::judge(Stamps { queued: 1, start: 2, end }, elapsed, true).duration;
        assert_eq!(judge(2 + 500 * SECOND, 499 * SECOND), Some(500 * SECOND));
        assert_eq!(judge(2, 0), Some(0));
    }
}
