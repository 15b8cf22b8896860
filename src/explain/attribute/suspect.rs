//! Causes that the evidence supports, and how measured time is shared among them.

use super::comparison::Comparison;
use crate::explain::{Cause, ClockFall, Component, Evidence, Finding, Part, hardware, throttles};
use crate::model::ThrottleReason;
use crate::timeline::Throttle;

/// The `component` of causes that belong to no one core.
pub const CPU: &str = "cpu";
/// Keeps the logarithm of a part's growth positive and finite.
const GROWTH_LIMITS: (f64, f64) = (1.000_1, 1e6);
/// Readings are coarse, so suspects that account for this much of a growth take all of it.
const MOST_OF_THE_GROWTH: f64 = 0.6;
/// A cause's smaller shares add their time to its finding, but would only clutter its evidence.
const LEAST_SHARE_SHOWN: f64 = 0.2;
const MOST_EVIDENCE: usize = 4;
/// Of the slowdown. A smaller finding is noise.
const LEAST_SHARE_KEPT: f64 = 0.05;

#[derive(Clone, Debug)]
pub struct Suspect {
    pub cause: Cause,
    pub component: String,
    pub evidence: Vec<Evidence>,
    /// How much slower it could make its part: a clock's ratio, for one. Infinite when the evidence gives no size.
    pub factor: f64,
}

impl Suspect {
    pub fn new(cause: Cause, component: &str, evidence: Evidence) -> Self {
        Self { cause, component: component.into(), evidence: vec![evidence], factor: f64::INFINITY }
    }

    pub fn throttle(comparison: &Comparison, throttle: &Throttle, of: Component, fall: Option<ClockFall>) -> Self {
        let (reason, at_seconds) = (throttle.reason, comparison.start_of(throttle));
        let throttled = Evidence::Throttled { component: of, reason, fall, at_seconds };
        let heat = || comparison.temperature(&throttle.component).filter(|_| reason == ThrottleReason::Thermal);
        let sensors = throttles::sensors(comparison.join, throttle, &comparison.after.spans).or_else(heat);
        Self::new(Cause::Throttle(reason), &throttle.component, throttled).and(sensors)
    }

    /// A clock fell, and no throttle was seen. That means the governor only if one could have been.
    pub fn unthrottled(comparison: &Comparison, id: &str, fall: ClockFall, limits_are_known: bool) -> Self {
        let component = hardware::component(comparison.join, id);
        if limits_are_known {
            return Self::new(Cause::Governor, id, Evidence::Governor { component, fall, idle_share: None });
        }
        Self::new(Cause::Unexplained, id, Evidence::ClockFell { component, fall }).and([Evidence::LimitsUnread])
    }

    pub fn and(mut self, evidence: impl IntoIterator<Item = Evidence>) -> Self {
        self.evidence.extend(evidence);
        self
    }

    pub fn at_most(self, factor: f64) -> Self {
        Self { factor, ..self }
    }
}

#[derive(Default)]
pub struct Findings(Vec<Finding>);

impl Findings {
    pub fn charge(&mut self, suspect: &Suspect, part: &Part, seconds: f64) {
        if seconds > 0.0 {
            let Suspect { cause, component, evidence, .. } = suspect.clone();
            self.0.push(Finding { cause, component, parts: vec![part.clone()], seconds, evidence });
        }
    }

    /// Shares `seconds`, by which a part became `growth` times as long, among the suspects; gives what is left.
    ///
    /// The time is the measured time. Factors only divide it, and stop a small cause from taking a large slowdown.
    pub fn share(&mut self, suspects: &[Suspect], part: &Part, seconds: f64, growth: f64) -> f64 {
        let needed = growth.clamp(GROWTH_LIMITS.0, GROWTH_LIMITS.1).ln();
        let reach = |suspect: &Suspect| suspect.factor.max(1.0).ln().min(needed);
        let possible: f64 = suspects.iter().map(reach).sum();
        let whole = if possible >= MOST_OF_THE_GROWTH * needed { possible } else { needed };
        suspects.iter().for_each(|suspect| self.charge(suspect, part, seconds * reach(suspect) / whole));
        seconds * (1.0 - possible / whole)
    }

    /// One finding for each cause and component, largest first, scaled to add up to `total`.
    pub fn merge(mut self, total: f64) -> Vec<Finding> {
        self.0.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        let mut merged: Vec<Finding> = Vec::new();
        for new in self.0 {
            let Some(same) = merged.iter_mut().find(|own| own.cause == new.cause && own.component == new.component)
            else {
                merged.push(new);
                continue;
            };
            if new.seconds >= same.seconds * LEAST_SHARE_SHOWN {
                add_missing(&mut same.parts, new.parts);
                add_missing(&mut same.evidence, new.evidence);
                same.evidence.truncate(MOST_EVIDENCE);
            }
            same.seconds += new.seconds;
        }
        // Parts that shrank, and noise, are spread over the rest.
        let sum = |findings: &[Finding]| findings.iter().map(|finding| finding.seconds).sum::<f64>();
        merged.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        let least = (LEAST_SHARE_KEPT * sum(&merged)).min(merged.first().map_or(0.0, |largest| largest.seconds));
        merged.retain(|finding| finding.seconds >= least);
        let scale = total / sum(&merged);
        merged.iter_mut().for_each(|finding| finding.seconds *= scale);
        merged
    }
}

/// The share of a part's `growth` that the suspect can account for, by itself.
pub fn reach(suspect: &Suspect, growth: f64) -> f64 {
    let share = suspect.factor.max(1.0).ln() / growth.clamp(GROWTH_LIMITS.0, GROWTH_LIMITS.1).ln();
    if share >= MOST_OF_THE_GROWTH { 1.0 } else { share }
}

fn add_missing<T: PartialEq>(items: &mut Vec<T>, mut more: Vec<T>) {
    more.retain(|item| !items.contains(item));
    items.append(&mut more);
}
