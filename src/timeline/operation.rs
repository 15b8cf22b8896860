//! One operation's running totals.

use std::sync::Arc;

use accel_protocol::OperationKind;
use parking_lot::Mutex;

use super::histogram::COMMAND_BOUNDS;
use super::{Histogram, Nesting};
use crate::model::Time;

/// The label value of whatever is past a limit.
pub const OVERFLOW: &str = "(other)";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OperationName {
    pub device: Arc<str>,
    pub kind: OperationKind,
}

impl OperationName {
    /// The kernel's name, or the direction of transfer.
    pub fn label(&self) -> &str {
        match &self.kind {
            OperationKind::Kernel(name) => name,
            OperationKind::Transfer(direction) => direction.name(),
        }
    }

    /// Its name past a limit.
    pub(super) fn overflowed(&self) -> Self {
        let kind = if self.is_kernel() { OperationKind::Kernel(OVERFLOW.into()) } else { self.kind.clone() };
        Self { device: OVERFLOW.into(), kind }
    }

    pub fn is_kernel(&self) -> bool {
        matches!(self.kind, OperationKind::Kernel(_))
    }
}

/// One app's use of one kernel, or one direction of transfer, on one device.
#[derive(Debug)]
pub struct OperationTotals {
    pub name: OperationName,
    pub stats: Mutex<Stats>,
    /// The series that a scrape shows for it, unless that is this.
    counted_in: Mutex<Option<Arc<Self>>>,
}

#[derive(Clone, Debug)]
pub struct Stats {
    pub launches: u64,
    pub timed: u64,
    /// Work items or bytes.
    pub work: u64,
    pub duration: Histogram,
    pub wait: Histogram,
    pub method: Method,
    /// Time on the device, of which the past counts ever less.
    pub(super) recent_seconds: f64,
    pub(super) used_at: Time,
}

/// How an operation is timed.
#[derive(Clone, Copy, Debug)]
pub struct Method {
    pub api: &'static str,
    /// The seconds by which a timing may read too long.
    pub error: f64,
}

impl Method {
    pub const APIS: [&str; 3] = ["opencl", "cuda", "vulkan"];
    /// A probe tells of any other.
    pub const OPENCL: Self = Self { api: "opencl", error: 0.0 };

    pub fn nesting_of(self, name: &OperationName) -> Nesting {
        match self.api {
            "vulkan" if name.label() == accel_protocol::SUBMISSION => Nesting::Submission,
            "vulkan" => Nesting::Inside,
            _ => Nesting::Alone,
        }
    }

    pub fn new(api: &str, error: f64) -> Option<Self> {
        Self::APIS.into_iter().find(|known| *known == api).map(|api| Self { api, error })
    }
}

impl OperationTotals {
    pub(super) fn new(name: OperationName, now: Time) -> Arc<Self> {
        Arc::new(Self { name, stats: Stats::new(now).into(), counted_in: Mutex::default() })
    }

    pub(super) fn update(&self, change: impl Fn(&mut Stats)) {
        change(&mut self.stats.lock());
        self.counted_in.lock().iter().for_each(|series| change(&mut series.stats.lock()));
    }

    pub(super) fn counted_in(&self) -> Option<Arc<Self>> {
        self.counted_in.lock().clone()
    }

    pub(super) fn count_in(&self, series: Arc<Self>) {
        *self.counted_in.lock() = Some(series);
    }
}

impl Stats {
    pub(super) fn new(now: Time) -> Self {
        let [duration, wait] = [(); 2].map(|()| Histogram::new(COMMAND_BOUNDS));
        let (method, recent_seconds) = (Method::OPENCL, 0.0);
        Self { launches: 0, timed: 0, work: 0, duration, wait, method, recent_seconds, used_at: now }
    }

    /// Adds what a scrape shows of `other`.
    pub fn absorb(&mut self, other: &Self) {
        self.launches = self.launches.saturating_add(other.launches);
        self.timed = self.timed.saturating_add(other.timed);
        self.work = self.work.saturating_add(other.work);
        self.duration.absorb(&other.duration);
        self.wait.absorb(&other.wait);
    }
}
