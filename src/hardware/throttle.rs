//! What it means to be held back.

use crate::model::quantities::THROTTLED;
use crate::model::{Readings, Signal, ThrottleReason};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThrottleState {
    Unknown,
    Unthrottled,
    Throttled(ThrottleReason),
}

impl ThrottleState {
    /// A device that sleeps is not held back, whatever its limit.
    pub fn unless_asleep(self, asleep: bool) -> Self {
        if asleep && self != Self::Unknown { Self::Unthrottled } else { self }
    }
}

/// The reasons for which one component can be throttled.
pub struct Throttles(Vec<(ThrottleReason, Signal<bool>)>);

impl Throttles {
    pub fn new(component: &str, reasons: &[ThrottleReason]) -> Self {
        Self(reasons.iter().map(|&reason| (reason, THROTTLED.of([component, reason.name()]))).collect())
    }

    pub fn put(&self, out: &mut Readings, throttle: ThrottleState) {
        self.put_each(out, |reason| {
            (throttle != ThrottleState::Unknown).then_some(throttle == ThrottleState::Throttled(reason))
        });
    }

    /// For a driver that has a flag for each reason.
    pub fn put_each(&self, out: &mut Readings, mut is_active: impl FnMut(ThrottleReason) -> Option<bool>) {
        for (reason, signal) in &self.0 {
            out.put(signal, is_active(*reason));
        }
    }
}
