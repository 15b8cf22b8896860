//! From a driver's running totals to increases, and between busy time and utilization.

use std::time::Duration;

use crate::model::quantities::{DEVICE_BUSY, DEVICE_UTILIZATION};
use crate::model::units::{Ratio, Seconds};
use crate::model::{Readings, Signal, Time};

/// Drivers update their totals in bursts, so a share over one sample would jump about.
const UTILIZATION_WINDOW: Duration = Duration::from_secs(1);
/// A gauge says nothing about a longer gap before it.
const LONGEST_GAP: Duration = Duration::from_secs(10);

/// A total that a driver keeps.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counter {
    last: Option<u64>,
    wraps_at: Option<u64>,
}

impl Counter {
    pub fn wrapping_at(modulus: u64) -> Self {
        Self { last: None, wraps_at: Some(modulus) }
    }

    /// The growth since the last total that could be read: 0 at first, and 0 when the total was reset.
    pub fn increase(&mut self, total: Option<u64>) -> Option<u64> {
        let total = total.filter(|total| *total != u64::MAX)?;
        let last = self.last.replace(total).unwrap_or(total);
        let wrapped = || {
            let modulus = self.wraps_at?;
            modulus.checked_sub(last - total).filter(|increase| *increase < modulus / 4)
        };
        Some(total.checked_sub(last).or_else(wrapped).unwrap_or(0))
    }
}

/// The time from one sample to the next, for turning a gauge into a counter.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stopwatch(Option<Time>);

impl Stopwatch {
    /// Zero at first, and after a long gap.
    pub fn lap(&mut self, now: Time) -> f64 {
        let elapsed = self.0.replace(now).map(|last| now.since(last));
        elapsed.filter(|elapsed| *elapsed <= LONGEST_GAP).unwrap_or_default().as_secs_f64()
    }
}

/// The busy time and the utilization of one engine, from whichever of the two its driver gives.
pub struct Engine {
    busy: Signal<Seconds>,
    utilization: Signal<Ratio>,
    stopwatch: Stopwatch,
    /// Its start, and the busy seconds since.
    window: Option<(Time, f64)>,
    last_window: Option<Ratio>,
}

impl Engine {
    /// A device's only or main engine is `core`.
    pub fn new(device: &str, engine: &str) -> Self {
        let (busy, utilization) = (DEVICE_BUSY.of([device, engine]), DEVICE_UTILIZATION.of([device, engine]));
        Self { busy, utilization, stopwatch: Stopwatch::default(), window: None, last_window: None }
    }

    /// From a gauge. A share outside 0 to 1 is absent.
    pub fn put_utilization(&mut self, out: &mut Readings, now: Time, share: Option<Ratio>) {
        let elapsed = self.stopwatch.lap(now);
        let share = share.filter(|share| (0.0..=1.0).contains(&share.0));
        out.put(&self.utilization, share);
        out.put(&self.busy, share.map(|share| Seconds(share.0 * elapsed)));
    }

    /// From the increase of a counter. Utilization is there from the second sample on.
    pub fn put_busy(&mut self, out: &mut Readings, now: Time, increase: Option<Seconds>) {
        let Some(increase) = increase else { return };
        let (start, busy) = self.window.get_or_insert((now, 0.0));
        let elapsed = now.since(*start);
        // More than the time that has passed, by more than any burst, is a counter that jumped.
        if increase.0 > (elapsed + LONGEST_GAP).as_secs_f64() {
            return;
        }
        *busy += increase.0;
        let share = (!elapsed.is_zero()).then(|| Ratio((*busy / elapsed.as_secs_f64()).min(1.0)));
        if elapsed >= UTILIZATION_WINDOW {
            (self.window, self.last_window) = (Some((now, 0.0)), share);
        }
        out.put(&self.utilization, self.last_window.or(share));
        out.put(&self.busy, increase);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::{prop_assert_eq, proptest};

    use super::Counter;

    #[test]
    fn a_reset_or_a_failed_read_adds_nothing() {
        let mut counter = Counter::wrapping_at(1 << 32);
        let increases = [Some(100), None, Some(130), Some(5), Some(7)].map(|total| counter.increase(total));
        assert_eq!(increases, [Some(0), None, Some(30), Some(0), Some(2)]);
    }

    proptest! {
        #[test]
        fn increases_survive_wrapping(start: u32, steps in proptest::collection::vec(0..1u32 << 29, 1..40)) {
            let (mut counter, mut total) = (Counter::wrapping_at(1 << 32), start);
            counter.increase(Some(total.into()));
            for step in steps {
                total = total.wrapping_add(step);
                prop_assert_eq!(counter.increase(Some(total.into())), Some(step.into()));
            }
        }
    }
}
