//! What it means to be held back.

use crate::model::quantities::THROTTLED;
use crate::model::{Readings, Signal, ThrottleReason};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Unknown,
    Free,
    HeldBack(ThrottleReason),
}

/// The reasons for which one component can be throttled.
pub struct Throttles(Vec<(ThrottleReason, Signal<bool>)>);

impl Throttles {
    pub fn new(component: &str, reasons: &[ThrottleReason]) -> Self {
        Self(reasons.iter().map(|&reason| (reason, THROTTLED.of([component, reason.name()]))).collect())
    }

    pub fn put(&self, out: &mut Readings, verdict: Verdict) {
        self.put_each(out, |reason| (verdict != Verdict::Unknown).then_some(verdict == Verdict::HeldBack(reason)));
    }

    /// For a driver that has a flag for each reason.
    pub fn put_each(&self, out: &mut Readings, mut is_active: impl FnMut(ThrottleReason) -> Option<bool>) {
        for (reason, signal) in &self.0 {
            out.put(signal, is_active(*reason));
        }
    }
}
