//! Validates a command's timestamps, one interval at a time.

use crate::os::clock::SECOND;

/// On the device's clock; 0 where the driver gave none.
#[derive(Clone, Copy)]
pub struct Timestamps {
    pub queued: u64,
    pub start: u64,
    pub end: u64,
}

#[derive(Debug, PartialEq)]
pub struct Intervals {
    pub wait: Option<u64>,
    pub duration: Option<u64>,
}

impl Intervals {
    /// `elapsed` is the host's time since the enqueue, which no true interval can exceed by much.
    /// A transfer may take no time at all, as a map of shared memory does; a kernel may not.
    pub fn validate(times: Timestamps, elapsed: u64, may_be_instant: bool) -> Self {
        let longest = elapsed + elapsed / 8 + SECOND;
        let between = |from: u64, to: u64| to.checked_sub(from).filter(|length| from != 0 && *length <= longest);
        let duration = between(times.start, times.end).filter(|length| *length > 0 || may_be_instant);
        // A coarse clock may show no wait; one that shows no duration either is not running.
        let wait = between(times.queued, times.start).filter(|length| *length > 0 || duration.is_some());
        Self { wait, duration }
    }
}

#[cfg(test)]
mod tests {
    use super::{Intervals, SECOND, Timestamps};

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
            let times = Timestamps { queued, start, end };
            assert_eq!(Intervals::validate(times, SECOND, false), Intervals { wait, duration });
        }
    }

    #[test]
    fn long_kernels_and_instant_transfers_are_real() {
        let duration = |end, age| Intervals::validate(Timestamps { queued: 1, start: 2, end }, age, true).duration;
        assert_eq!(duration(2 + 500 * SECOND, 499 * SECOND), Some(500 * SECOND));
        assert_eq!(duration(2, 0), Some(0));
    }
}
