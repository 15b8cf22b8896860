//! Turns what a pair of events measured into a command's timestamps.
//!
//! Events tell only the time between them, and span more than their command: on an idle stream the first one fires
//! while the launch is still on its way, and each takes the device a moment.

use std::collections::BTreeMap;

use crate::core::interval::Timestamps;
use crate::os::clock::{MICROSECOND, MILLISECOND};

/// The two clocks are taken to part by at most one in this many.
const DRIFT: u64 = 10_000;
/// What events can resolve.
const SHORTEST: u64 = MICROSECOND / 2;
/// What a pair of events adds on a busy stream, and the reading below which it may be nearly all.
const EVENT_COST: u64 = 3 * MICROSECOND;
const MOSTLY_ERROR: u64 = 15 * MICROSECOND;
/// How far a stream's sampled total may lag behind its clock or run ahead of it, since samples come by chance.
const SLACK: u64 = 100 * MILLISECOND;
const MOST_STREAMS: usize = 256;

#[derive(Clone, Copy, Default)]
pub struct Reading {
    /// On the device's clock.
    pub first_event: u64,
    pub second_event: u64,
    /// On the host's: the first event was recorded, and the command cannot have begun before.
    pub recorded_at: u64,
    pub submitted_at: u64,
    /// On the host's: the second event was last seen not to have fired, or else was recorded; and was seen to have.
    pub under_way_at: u64,
    pub done_at: u64,
    pub queue: u64,
    pub weight: u32,
}

#[derive(Default)]
pub struct DeviceClock {
    /// The device's clock less the host's, and when that was last estimated.
    offset: Option<(i64, u64)>,
    /// By queue: where its clock would be if the sampled commands had run back to back; and if only the short ones had.
    accounted: BTreeMap<u64, [u64; 2]>,
}

impl DeviceClock {
    pub fn timestamps(&mut self, reading: Reading) -> Timestamps {
        self.estimate_offset(reading);
        let end = reading.second_event.max(reading.first_event + SHORTEST);
        let start = self.on_device(reading.submitted_at).clamp(reading.first_event, end - SHORTEST);
        let start = start + self.excess(reading, start, end);
        Timestamps { queued: self.on_device(reading.recorded_at), start, end }
    }

    pub fn on_device(&self, host: u64) -> u64 {
        host.saturating_add_signed(self.offset.map_or(0, |(offset, _)| offset))
    }

    /// No event fires before it is recorded, or after it is seen to have. Those on an idle stream come closest.
    fn estimate_offset(&mut self, reading: Reading) {
        let Reading { first_event, second_event, recorded_at, under_way_at, done_at, .. } = reading;
        let ahead = |device: u64, host: u64| device.wrapping_sub(host).cast_signed();
        let drifted = self.offset.map_or(i64::MAX, |(offset, at)| offset + (done_at.saturating_sub(at) / DRIFT) as i64);
        let most = ahead(first_event, recorded_at).min(ahead(second_event, under_way_at));
        self.offset = Some((drifted.max(ahead(second_event, done_at)).min(most), done_at));
    }

    /// A stream runs one command at a time, so what its weighted samples have beyond its clock is the events' error.
    fn excess(&mut self, Reading { queue, weight, .. }: Reading, start: u64, end: u64) -> u64 {
        if self.accounted.len() > MOST_STREAMS {
            self.accounted.clear();
        }
        let (duration, weight) = (end - start, u64::from(weight.max(1)));
        let [all, short] = self.accounted.entry(queue).or_insert([start; 2]);
        [*all, *short] = [*all, *short].map(|total| total.clamp(start.saturating_sub(SLACK), start + SLACK));
        let add = |total: u64, duration: u64| total.saturating_add(weight.saturating_mul(duration));
        let beyond = |total: u64| add(total, duration).saturating_sub(end).div_ceil(weight);
        // Long commands overshoot by chance too, which must not cost any command more than its events could have added.
        let of_short = if duration < MOSTLY_ERROR { beyond(*short) } else { 0 };
        let excess = beyond(*all).min(EVENT_COST).max(of_short).min(duration - SHORTEST);
        *all = add(*all, duration - excess);
        *short = add(*short, if duration < MOSTLY_ERROR { duration - excess } else { 0 });
        excess
    }
}

#[cfg(test)]
mod tests {
    use super::{DeviceClock, MICROSECOND, MILLISECOND, Reading};

    const AHEAD: u64 = 7_000 * MILLISECOND;

    /// Recorded at `at`, by a launch that takes 5 µs. Gives the wait and the duration, in µs.
    fn read(clock: &mut DeviceClock, at: u64, waits: u64, spans: u64, weight: u32) -> (u64, u64) {
        let (first, second) = (at + waits * MICROSECOND, at + (waits + spans) * MICROSECOND);
        let times = clock.timestamps(Reading {
            first_event: first + AHEAD,
            second_event: second + AHEAD,
            recorded_at: at,
            submitted_at: at + 5 * MICROSECOND,
            under_way_at: second - MICROSECOND,
            done_at: second + MICROSECOND,
            queue: 1,
            weight,
        });
        let rounded = |time: u64| (time + MICROSECOND / 2) / MICROSECOND;
        (rounded(times.start - times.queued), rounded(times.end - times.start))
    }

    #[test]
    fn the_launch_is_taken_off_only_on_an_idle_stream() {
        let mut clock = DeviceClock::default();
        assert_eq!(read(&mut clock, MILLISECOND, 0, 105, 1), (5, 100));
        assert_eq!(read(&mut clock, 2 * MILLISECOND, 300, 100, 1), (300, 100));
    }

    #[test]
    fn a_queue_that_never_empties_keeps_its_length() {
        let mut clock = DeviceClock::default();
        let last = (1..10_000).map(|turn| read(&mut clock, turn * 1000 * MILLISECOND, 50_000, 100, 1)).last();
        assert_eq!(last, Some((49_999, 100)));
    }

    #[test]
    fn samples_add_up_to_no_more_than_the_time_that_passed() {
        // A launch every 2 µs, one in a thousand timed, and each reads 9 µs.
        let mut clock = DeviceClock::default();
        let total: u64 = (1..=1000).map(|turn| read(&mut clock, turn * 2 * MILLISECOND, 0, 14, 1000).1 * 1000).sum();
        assert!((1_900_000..=2_000_000).contains(&total), "{total}");
    }

    #[test]
    fn a_long_sample_that_overshoots_does_not_erase_a_short_one() {
        let mut clock = DeviceClock::default();
        assert_eq!(read(&mut clock, MILLISECOND, 0, 905, 20).1, 897);
        assert_eq!(read(&mut clock, 2 * MILLISECOND, 20, 8, 20).1, 5);
    }
}
