//! How bad a report is. All that lists programs, or picks one, goes by it.

use std::cmp::Ordering;

use super::sentences;
use crate::explain::{Report, Subject};
use crate::model::Time;

/// Best first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Health {
    Unknown,
    Steady,
    Uneven,
    Slower,
}

impl Health {
    pub fn of(report: &Report) -> Self {
        let throttled_throughout = report.throttles.iter().any(|throttle| throttle.throughout);
        if !report.slowdowns.is_empty() || report.old_slowdown().is_some() {
            Self::Slower
        } else if throttled_throughout || !report.hitches.is_empty() || sentences::wandering(report).is_some() {
            Self::Uneven
        } else if report.frames.count > 0 || !report.kernels.is_empty() {
            Self::Steady
        } else {
            Self::Unknown
        }
    }
}

/// The fields count in their order.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Severity {
    is_slow_now: bool,
    pub health: Health,
    is_running: bool,
    /// Of a slow frame, what its slowdown added.
    share: f64,
    ended: Option<Time>,
    work_seconds: Option<f64>,
}

impl Severity {
    /// `report` is what `subject` explains to.
    pub fn of(report: &Report, subject: &Subject) -> Self {
        let ended = subject.program.as_ref().and_then(|program| program.ended);
        let is_slow_now = ended.is_none() && report.slowed_by().is_some();
        let counted = report.slowdowns.iter().filter(|slowdown| slowdown.ongoing || !is_slow_now);
        let shares = counted.map(|slowdown| slowdown.added_seconds() / slowdown.after_seconds);
        let old_share = report.old_slowdown().map(|old| old.work.rise() / old.work.after);
        Self {
            is_slow_now,
            health: Health::of(report),
            is_running: ended.is_none(),
            share: shares.chain(old_share).fold(0.0, f64::max),
            ended,
            work_seconds: report.frames.work_seconds,
        }
    }

    pub fn worst_first(&self, other: &Self) -> Ordering {
        other.partial_cmp(self).unwrap_or(Ordering::Equal)
    }
}
