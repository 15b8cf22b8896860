//! What it means to be held back.

use super::quantities::THROTTLED;
use super::{Readings, Signal};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ThrottleReason {
    Thermal,
    Power,
    Voltage,
    Quota,
    /// The limit was lowered and nothing says why.
    Cap,
}

impl ThrottleReason {
    pub const ALL: [Self; 5] = [Self::Thermal, Self::Power, Self::Voltage, Self::Quota, Self::Cap];

    pub fn name(self) -> &'static str {
        match self {
            Self::Thermal => "thermal",
            Self::Power => "power",
            Self::Voltage => "voltage",
            Self::Quota => "quota",
            Self::Cap => "cap",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|reason| reason.name() == name)
    }
}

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
