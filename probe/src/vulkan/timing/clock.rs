//! Puts a queue family's ticks on the host's clock.
//!
//! Reading both clocks together takes an extension that the program has not enabled. But no command starts before it is
//! submitted, or ends after it has been read, and those on an idle queue come close to the first of those bounds. A program
//! whose queue never idles waits for it, and so comes close to the second.

use crate::core::interval::Timestamps;
use crate::os::clock::{MICROSECOND, SECOND};

/// The two clocks are taken to part by at most one in this many.
const DRIFT: u64 = 10_000;
/// Commands that follow each other more closely were queued.
const SHORTEST_IDLE: u64 = 50 * MICROSECOND;
/// After this long with no idleness, the estimate moves to the later bound.
const LONG_BUSY: u64 = SECOND;

#[derive(Clone, Copy)]
struct Start {
    ticks: u64,
    on_host: u64,
    submitted_at: u64,
}

pub struct DeviceClock {
    bits: u32,
    nanoseconds_a_tick: f64,
    latest: Option<Start>,
    read_at: u64,
    busy_since: u64,
    busy_until: u64,
}

impl DeviceClock {
    pub fn new(bits: u32, nanoseconds_a_tick: f64) -> Option<Self> {
        ((1..=u64::BITS).contains(&bits) && nanoseconds_a_tick > 0.0).then_some(Self {
            bits,
            nanoseconds_a_tick,
            latest: None,
            read_at: 0,
            busy_since: 0,
            busy_until: 0,
        })
    }

    /// In nanoseconds, the shorter way round.
    fn between(&self, from: u64, to: u64) -> f64 {
        let unused = u64::BITS - self.bits;
        ((to.wrapping_sub(from) << unused).cast_signed() >> unused) as f64 * self.nanoseconds_a_tick
    }

    pub fn timestamps(&mut self, [first, second]: [u64; 2], submitted_at: u64, now: u64) -> Timestamps {
        let length = self.between(first, second).round() as i64;
        let turn = (1u128 << self.bits) as f64 * self.nanoseconds_a_tick;
        let expected = self.latest.map_or(0, |latest| {
            let ahead = self.between(latest.ticks, first);
            let passed = submitted_at.wrapping_sub(latest.submitted_at).cast_signed() as f64;
            let ahead = ahead + ((passed - ahead) / turn).round() * turn;
            latest.on_host.saturating_add_signed(ahead as i64)
        });
        if self.latest.is_none() || expected > self.busy_until.saturating_add(SHORTEST_IDLE) {
            self.busy_since = now;
        }
        let drift = now.saturating_sub(self.read_at) / DRIFT;
        let is_backed_up = now.saturating_sub(self.busy_since) > LONG_BUSY;
        let expected = if is_backed_up { expected.saturating_add(drift) } else { expected.saturating_sub(drift) };
        let start = expected.min(now.saturating_sub(length.max(0).cast_unsigned())).max(submitted_at);
        let end = start.saturating_add_signed(length);
        (self.latest, self.read_at) = (Some(Start { ticks: first, on_host: start, submitted_at }), now);
        self.busy_until = self.busy_until.max(end);
        Timestamps { queued: submitted_at, start, end }
    }
}

#[cfg(test)]
mod tests {
    use super::DeviceClock;
    use crate::os::clock::{MICROSECOND, MILLISECOND, SECOND};

    #[test]
    fn waits_and_durations_survive_any_width_period_and_number_of_wraps() {
        let mut random = fastrand::Rng::with_seed(5);
        for (bits, period) in [(36, 1.0), (36, 52.08), (48, 10.0), (64, 1.0)] {
            let (mut clock, offset) = (DeviceClock::new(bits, period).unwrap(), random.u64(..));
            let ticks = |at: u64| ((at as f64 / period) as u64).wrapping_add(offset) & (u64::MAX >> (64 - bits));
            let mut now = SECOND;
            for _ in 0..1000 {
                // After a pause the queue is idle, which sets the clock right.
                now += random.u64(..200 * SECOND);
                for wait in [0, random.u64(..5 * MILLISECOND)] {
                    let (start, length) = (now + wait, random.u64(MICROSECOND..5 * MILLISECOND));
                    let times = clock.timestamps([ticks(start), ticks(start + length)], now, start + length + 500);
                    assert!((times.end - times.start).abs_diff(length) < 200, "{bits} bits");
                    assert!((times.start - times.queued).abs_diff(wait) < 2 * MICROSECOND, "{bits} bits");
                    now = start + length + 500;
                }
            }
        }
    }

    #[test]
    fn waits_hold_on_a_queue_that_never_idles_whichever_clock_is_faster() {
        for rate in [0.999_95, 1.0, 1.000_05] {
            let mut clock = DeviceClock::new(64, 1.0).unwrap();
            let (ticks, length) = (|at: u64| (at as f64 * rate) as u64, 4 * MILLISECOND);
            for index in 0..50_000 {
                let (start, wait) = (SECOND + index * length, index.min(2) * length);
                let read_at = start + length + 30 * MICROSECOND;
                let times = clock.timestamps([ticks(start), ticks(start + length)], start - wait, read_at);
                assert!((times.start - times.queued).abs_diff(wait) < 200 * MICROSECOND, "{rate}: {index}");
            }
        }
    }

    #[test]
    fn reversed_ticks_give_a_reversed_interval() {
        let times = DeviceClock::new(36, 1.0).unwrap().timestamps([900, 400], SECOND, 2 * SECOND);
        assert_eq!(times.start - times.end, 500);
    }
}
