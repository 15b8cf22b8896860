//! The two sides of a change, and the ledger in which its time is given to causes.

use std::time::Duration;

use super::side::Side;
use crate::explain::throttles::{circumstances, held_back};
use crate::explain::{Cause, Finding, Shape};
use crate::model::{Span, Time};
use crate::report::words;
use crate::timeline::{Join, Program, Throttle, Track};

/// How much more of the time a throttle must hold after a change than just before it, to have begun with it.
const BEGAN_MARGIN: f64 = 0.3;

pub struct Comparison<'a> {
    pub join: &'a Join<'a>,
    pub program: &'a Program,
    pub shape: Shape,
    pub before: Side,
    pub after: Side,
    /// Evidence must change between these: a change long before the onset did not cause it.
    just_before: Vec<Span>,
    just_after: Vec<Span>,
    /// The start of the run, which times in the evidence count from.
    pub origin: Time,
}

/// A value on both sides.
#[derive(Clone, Copy, Debug)]
pub struct Shift {
    pub before: f64,
    pub after: f64,
}

impl Shift {
    pub fn rise(self) -> f64 {
        self.after - self.before
    }

    /// Infinite for something new.
    pub fn factor(self) -> f64 {
        if self.after == self.before { 1.0 } else { self.after / self.before }
    }

    /// `from 3.05 GHz to 1.30 GHz`
    pub fn told(self, unit: fn(f64) -> String) -> String {
        format!("from {} to {}", unit(self.before), unit(self.after))
    }
}

impl<'a> Comparison<'a> {
    pub fn new(
        join: &'a Join<'a>,
        program: &'a Program,
        (before, after): (Side, Side),
        shape: Shape,
        onset: Time,
    ) -> Self {
        let (just_before, just_after) = match shape {
            Shape::Step => {
                let lasting = |seconds: f64| Duration::try_from_secs_f64(seconds).unwrap_or_default();
                // Sensors lag, and the onset may be a few frames out.
                let slack = lasting(0.15 + 2.0 * before.seconds);
                let settled = after.spans.first().map_or(onset, |span| span.start);
                let end = (settled + lasting(1.5 + 8.0 * after.seconds))
                    .min(after.spans.last().map_or(onset, |span| span.end));
                (
                    vec![Span::new(onset - slack - lasting(1.0 + 5.0 * before.seconds), onset - slack)],
                    vec![Span::new(settled, end)],
                )
            }
            Shape::Drift | Shape::Spikes => (before.spans.clone(), after.spans.clone()),
        };
        let origin = program.span().map_or(onset, |span| span.start);
        Self { join, program, shape, before, after, just_before, just_after, origin }
    }

    pub fn of(&self, value: impl Fn(&Side) -> f64) -> Shift {
        Shift { before: value(&self.before), after: value(&self.after) }
    }

    pub fn mean(&self, track: &Track) -> Option<Shift> {
        Some(Shift { before: track.mean(&self.before.spans)?, after: track.mean(&self.after.spans)? })
    }

    /// The mean on both sides, if the value fell by more than `least` (a share), and did so with the change.
    pub fn fall(&self, track: &Track, least: f64) -> Option<Shift> {
        let whole = self.mean(track)?;
        // Before the run, an idle clock says nothing.
        let first = self.before.spans.first()?.start;
        let near: Vec<Span> = self.just_before.iter().map(|span| Span::new(span.start.max(first), span.end)).collect();
        let fell_here = track.mean(&near).unwrap_or(whole.before) - track.mean(&self.just_after).unwrap_or(whole.after);
        (whole.factor() < 1.0 - least && fell_here >= -whole.rise() / 3.0).then_some(whole)
    }

    pub fn holds_after(&self, throttle: &Throttle) -> bool {
        throttle.share_of(&self.after.spans) >= 0.25
    }

    pub fn began(&self, throttle: &Throttle) -> bool {
        self.holds_after(throttle)
            && throttle.share_of(&self.just_after) - throttle.share_of(&self.just_before) >= BEGAN_MARGIN
    }

    /// Of the throttles on the components that `covers` accepts and that hold after the change, the likeliest cause.
    pub fn throttle_on(&self, covers: impl Fn(&str) -> bool) -> Option<&'a Throttle> {
        let holding =
            self.join.history.throttles().filter(|throttle| covers(&throttle.component) && self.holds_after(throttle));
        holding.min_by_key(|throttle| (!self.began(throttle), throttle.reason))
    }

    /// `name` is what it held back, and `fall` says how far, if that is known.
    pub fn blame(&self, throttle: &Throttle, name: &str, fall: &str) -> Suspect {
        let from = self.just_before.last().map_or(self.origin, |span| span.end);
        let began_once = self.began(throttle) && self.just_after.len() == 1;
        let first = throttle.episodes.iter().find(|episode| episode.start >= from).filter(|_| began_once);
        let when = first.map(|episode| format!(" at {}", words::moment(episode.start.seconds_since(self.origin))));
        let fact = format!(
            "{} was {}{fall}{}.",
            words::capitalized(name),
            held_back(throttle.reason),
            when.unwrap_or_default()
        );
        let mut suspect = Suspect::new(Cause::Throttle(throttle.reason), &throttle.component, fact);
        suspect.evidence.extend(circumstances(self.join, throttle, &self.after.spans));
        suspect
    }
}

/// A cause that the evidence supports, and how much slower it could make the part that it acts on.
#[derive(Clone, Debug)]
pub struct Suspect {
    pub cause: Cause,
    pub component: String,
    pub evidence: Vec<String>,
    /// A clock's ratio, for one. Infinite when the evidence gives no size.
    pub factor: f64,
    pub clock_fell: bool,
}

impl Suspect {
    pub fn new(cause: Cause, component: &str, evidence: String) -> Self {
        Self {
            cause,
            component: component.into(),
            evidence: vec![evidence],
            factor: f64::INFINITY,
            clock_fell: cause == Cause::Governor,
        }
    }

    /// A clock fell, as `told` says, and no throttle was seen. That means the governor only if one could have been.
    pub fn unthrottled_fall(component: &str, name: &str, told: &str, limits_are_known: bool) -> Self {
        if limits_are_known {
            return Self::new(
                Cause::Governor,
                component,
                format!("The governor lowered {name}{told}, with no limit in force."),
            );
        }
        let mut suspect = Self::new(Cause::Unexplained, component, format!("The clock of {name} fell{told}."));
        suspect
            .evidence
            .push("Could not read its clock limits, which would tell heat from a power limit or the governor.".into());
        Self { clock_fell: true, ..suspect }
    }

    pub fn at_most(self, factor: f64) -> Self {
        Self { factor, ..self }
    }
}

#[derive(Default)]
pub struct Ledger {
    findings: Vec<Finding>,
}

impl Ledger {
    pub fn charge(&mut self, suspect: &Suspect, part: &str, seconds: f64) {
        if seconds > 0.0 {
            let Suspect { cause, component, evidence, clock_fell, .. } = suspect.clone();
            self.findings.push(Finding {
                cause,
                component,
                part: part.into(),
                seconds,
                evidence,
                advice: cause.advice(),
                clock_fell,
            });
        }
    }

    /// Shares `seconds`, by which a part became `growth` times as long, among the suspects; gives what is left.
    ///
    /// The time is the measured time. Factors only divide it, and stop a small cause from taking a large slowdown.
    pub fn share(&mut self, suspects: &[Suspect], part: &str, seconds: f64, growth: f64) -> f64 {
        let needed = growth.clamp(1.000_1, 1e6).ln();
        let reach = |suspect: &Suspect| suspect.factor.max(1.0).ln().min(needed);
        let possible: f64 = suspects.iter().map(reach).sum();
        // Readings are coarse, so suspects that account for most of it take all of it.
        let whole = if possible >= 0.6 * needed { possible } else { needed };
        suspects.iter().for_each(|suspect| self.charge(suspect, part, seconds * reach(suspect) / whole));
        seconds * (1.0 - possible / whole)
    }

    /// One finding for each cause and component, largest first, scaled to add up to `total`.
    pub fn close(mut self, total: f64) -> Vec<Finding> {
        self.findings.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        let mut merged: Vec<Finding> = Vec::new();
        for finding in self.findings {
            let Some(same) =
                merged.iter_mut().find(|own| own.cause == finding.cause && own.component == finding.component)
            else {
                merged.push(finding);
                continue;
            };
            if finding.seconds >= same.seconds / 5.0 {
                if !same.part.contains(&finding.part) {
                    same.part = format!("{}, {}", same.part, finding.part);
                }
                let fresh: Vec<String> =
                    finding.evidence.into_iter().filter(|line| !same.evidence.contains(line)).collect();
                same.evidence.extend(fresh.into_iter().take(4usize.saturating_sub(same.evidence.len())));
            }
            same.seconds += finding.seconds;
        }
        // Parts that shrank, and crumbs of noise, are spread over the rest.
        let sum = |findings: &[Finding]| findings.iter().map(|finding| finding.seconds).sum::<f64>();
        merged.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        let crumb = (0.05 * sum(&merged)).min(merged.first().map_or(0.0, |largest| largest.seconds));
        merged.retain(|finding| finding.seconds >= crumb);
        let scale = total / sum(&merged);
        merged.iter_mut().for_each(|finding| finding.seconds *= scale);
        merged
    }
}
