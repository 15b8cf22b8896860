//! Units of measure, and the one clock that everything is placed on.

use std::ops::{Add, Sub};
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A moment, in nanoseconds on `CLOCK_MONOTONIC`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Time(pub u64);

impl Time {
    pub fn now() -> Self {
        let now = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
        Self(now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64)
    }

    /// Zero if `earlier` is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }

    pub fn seconds_since(self, earlier: Self) -> f64 {
        self.0.saturating_sub(earlier.0) as f64 / 1e9
    }
}

fn nanoseconds(duration: Duration) -> u64 {
    u64::try_from(duration.as_nanos()).unwrap_or(u64::MAX)
}

impl Add<Duration> for Time {
    type Output = Self;
    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(nanoseconds(duration)))
    }
}

impl Sub<Duration> for Time {
    type Output = Self;
    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(nanoseconds(duration)))
    }
}

/// A value that can be reported as a number in its base unit.
pub trait Unit: Copy {
    fn number(self) -> f64;
}

macro_rules! units {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
        pub struct $name(pub f64);

        impl Unit for $name {
            fn number(self) -> f64 {
                self.0
            }
        }
    )*};
}

units! {
    Hertz,
    Celsius,
    Watts,
    Joules,
    Bytes,
    Seconds,
    /// From 0 to 1, never percent.
    Ratio,
    /// A plain number: cycles, events, a state's index.
    Count,
}

impl Unit for bool {
    fn number(self) -> f64 {
        f64::from(self)
    }
}

/// The value of a fact whose content is all in its labels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Present;

impl Unit for Present {
    fn number(self) -> f64 {
        1.0
    }
}
