//! The one clock that everything is placed on, and stretches of it.

use std::ops::{Add, Sub};
use std::time::{Duration, SystemTime};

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

pub fn thread_cpu_time() -> Duration {
    rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// One moment on both clocks, which places all others in the calendar.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct WallClock {
    pub at: Time,
    pub unix_nanoseconds: u64,
}

impl WallClock {
    pub fn now() -> Self {
        Self { at: Time::now(), unix_nanoseconds: SystemTime::UNIX_EPOCH.elapsed().map_or(0, nanoseconds) }
    }

    pub fn date_of(self, time: Time) -> SystemTime {
        let since_epoch = Time(self.unix_nanoseconds) + time.since(self.at) - self.at.since(time);
        SystemTime::UNIX_EPOCH + Duration::from_nanos(since_epoch.0)
    }
}

/// Saturates, after 584 years.
pub fn nanoseconds(duration: Duration) -> u64 {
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: Time,
    pub end: Time,
}

impl Span {
    pub fn new(start: Time, end: Time) -> Self {
        Self { start, end }
    }

    pub fn seconds(self) -> f64 {
        self.end.seconds_since(self.start)
    }

    /// In seconds.
    pub fn overlap(self, other: Self) -> f64 {
        self.end.min(other.end).seconds_since(self.start.max(other.start))
    }
}

/// Something that took a stretch of time, kept in order with others that do not overlap it.
pub trait Timed: Sized {
    fn span(&self) -> Span;

    /// Becomes the sum of itself and the one that follows it.
    fn absorb(&mut self, next: &Self);
}

impl Timed for Span {
    fn span(&self) -> Span {
        *self
    }

    fn absorb(&mut self, next: &Self) {
        self.end = next.end;
    }
}

/// The items that touch `span`, each with the share of it that lies inside.
pub fn within<T: Timed>(items: &[T], span: Span) -> impl Iterator<Item = (&T, f64)> {
    let first = items.partition_point(|item| item.span().end <= span.start);
    items[first..].iter().take_while(move |item| item.span().start < span.end).map(move |item| {
        let whole = item.span().seconds();
        (item, if whole > 0.0 { item.span().overlap(span) / whole } else { 1.0 })
    })
}
