//! A clock, its limit and its maximum, and the rule for when they mean a throttle.

use super::ThrottleState;
use crate::model::quantities::{DEVICE_FREQUENCY, DEVICE_FREQUENCY_LIMIT, DEVICE_FREQUENCY_MAX};
use crate::model::units::{Hertz, Unit};
use crate::model::{Readings, Signal, ThrottleReason};

/// A measured clock wanders a little below the limit that holds it.
const AT_LIMIT: f64 = 0.97;
/// A clock further above a limit is not held by it: some firmware ignores the limit.
const ABOVE_LIMIT: f64 = 1.1;
/// Limits and maxima are rounded differently.
const LOWERED: f64 = 0.995;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ClockState {
    pub now: Option<Hertz>,
    /// The highest clock allowed now.
    pub limit: Option<Hertz>,
    /// The highest clock that the hardware has.
    pub max: Option<Hertz>,
}

impl ClockState {
    /// Without impossible values. A limit above the maximum is no limit, so it becomes the maximum.
    pub fn checked(self) -> Self {
        let ceiling = |hertz: &Hertz| hertz.0 > 0.0 && hertz.is_possible();
        let max = self.max.filter(ceiling);
        let limit = self.limit.filter(ceiling).map(|limit| max.filter(|max| *max < limit).unwrap_or(limit));
        Self { now: self.now.filter(|now| now.is_possible()), limit, max }
    }

    /// With the limit brought down to the step at which it really holds the clock.
    pub fn on_steps(self, steps: &[Hertz]) -> Self {
        let step = |limit: Hertz| steps.iter().map(|step| step.0).filter(|step| *step <= limit.0).reduce(f64::max);
        Self { limit: self.limit.map(|limit| step(limit).map_or(limit, Hertz)), ..self }
    }

    pub fn is_limited(self) -> Option<bool> {
        let Self { limit, max, .. } = self.checked();
        Some(limit?.0 < max?.0 * LOWERED)
    }

    pub fn is_at_limit(self) -> Option<bool> {
        let Self { now, limit, .. } = self.checked();
        Some((AT_LIMIT..=ABOVE_LIMIT).contains(&(now?.0 / limit?.0)))
    }

    /// The limit is below the maximum, and the clock sits at it.
    pub fn is_held_back(self) -> Option<bool> {
        Some(self.is_limited()? && self.is_at_limit()?)
    }

    /// `stated` is the reason that the driver or a cooling device gives for a limit. It counts unless the clock is
    /// seen away from that limit. A limit with no stated reason is a cap.
    pub fn throttle_state(self, stated: Option<ThrottleReason>) -> ThrottleState {
        match (self.is_held_back(), stated) {
            (Some(true), _) => ThrottleState::Throttled(stated.unwrap_or(ThrottleReason::Cap)),
            (Some(false), _) if self.is_limited() == Some(true) => ThrottleState::Unthrottled,
            (_, Some(reason)) => ThrottleState::Throttled(reason),
            (Some(false), None) => ThrottleState::Unthrottled,
            (None, None) => ThrottleState::Unknown,
        }
    }
}

pub fn highest(steps: &[Hertz]) -> Option<Hertz> {
    steps.iter().map(|step| step.0).reduce(f64::max).map(Hertz)
}

pub fn lowest(limits: impl IntoIterator<Item = Option<Hertz>>) -> Option<Hertz> {
    limits.into_iter().flatten().map(|limit| limit.0).filter(|limit| *limit > 0.0).reduce(f64::min).map(Hertz)
}

/// The three signals of one clock.
pub struct Clock {
    pub now: Signal<Hertz>,
    pub limit: Signal<Hertz>,
    pub max: Signal<Hertz>,
}

impl Clock {
    pub fn new(device: &str, clock: &str) -> Self {
        Self {
            now: DEVICE_FREQUENCY.of([device, clock]),
            limit: DEVICE_FREQUENCY_LIMIT.of([device, clock]),
            max: DEVICE_FREQUENCY_MAX.of([device, clock]),
        }
    }

    pub fn put(&self, out: &mut Readings, state: ClockState) {
        let state = state.checked();
        out.put(&self.now, state.now);
        out.put(&self.limit, state.limit);
        out.put(&self.max, state.max);
    }
}

#[cfg(test)]
mod tests {
    use super::ThrottleReason::{Cap, Thermal};
    use super::ThrottleState::{Throttled, Unknown, Unthrottled};
    use super::{ClockState, Hertz};

    fn megahertz(now: f64, limit: f64, max: f64) -> ClockState {
        ClockState { now: Some(Hertz(now * 1e6)), limit: Some(Hertz(limit * 1e6)), max: Some(Hertz(max * 1e6)) }
    }

    #[test]
    fn only_a_clock_at_a_lowered_limit_is_held_back() {
        assert_eq!(megahertz(400.0, 3000.0, 3000.0).throttle_state(None), Unthrottled);
        assert_eq!(megahertz(3000.0, 3000.0, 3000.0).throttle_state(None), Unthrottled);
        assert_eq!(megahertz(400.0, 1300.0, 3000.0).throttle_state(Some(Thermal)), Unthrottled);
        assert_eq!(megahertz(2000.0, 1300.0, 3000.0).throttle_state(None), Unthrottled);
        assert_eq!(megahertz(1290.0, 1300.0, 3000.0).throttle_state(None), Throttled(Cap));
        assert_eq!(megahertz(1300.0, 1300.0, 3000.0).throttle_state(Some(Thermal)), Throttled(Thermal));
    }

    #[test]
    fn an_unreadable_limit_is_unknown_unless_the_driver_speaks() {
        assert_eq!(megahertz(400.0, 0.0, 3000.0).throttle_state(None), Unknown);
        assert_eq!(ClockState::default().throttle_state(Some(Thermal)), Throttled(Thermal));
    }

    #[test]
    fn a_limit_between_steps_holds_at_the_step_below() {
        let steps = [Hertz(1000e6), Hertz(2000e6)];
        assert_eq!(megahertz(1000.0, 1500.0, 2000.0).on_steps(&steps).throttle_state(None), Throttled(Cap));
    }
}
