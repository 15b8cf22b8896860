//! The two sides of a change.

use std::time::Duration;

use super::side::{OperationUse, Side};
use crate::explain::{Evidence, Shape, Shift};
use crate::model::{Span, Time, quantities as q};
use crate::timeline::{Join, Nesting, Operation, Program, Throttle, Track};

/// How much more of the time a throttle must hold after a change than just before it, to have begun with it.
const BEGAN_MARGIN: f64 = 0.3;
/// Of the time after a change. A throttle that comes and goes still costs time.
const LEAST_SHARE_THROTTLED: f64 = 0.25;
/// Of a reading's whole fall, what must come near the onset; the rest may follow as the part heats up.
const LEAST_SHARE_OF_FALL: f64 = 1.0 / 3.0;
/// Seconds and frames. Sensors lag, and the onset may be a few frames out.
const ONSET_SLACK: (f64, f64) = (0.15, 2.0);
/// Seconds and frames: several samples and several frames, and longer after, while a governor settles.
const JUST_BEFORE: (f64, f64) = (1.0, 5.0);
const JUST_AFTER: (f64, f64) = (1.5, 8.0);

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

impl<'a> Comparison<'a> {
    pub fn new(
        join: &'a Join<'a>,
        program: &'a Program,
        (before, mut after): (Side, Side),
        shape: Shape,
        onset: Time,
    ) -> Self {
        // A long frame is the likelier to hold the end of a batch, which is no more work.
        for (before, after) in before.operations.iter().zip(&mut after.operations) {
            let rise = after.launches - before.launches;
            if before.launches > 0.0 && (0.0..before.doubt + after.doubt).contains(&rise) {
                (after.launches, after.work) = (before.launches, after.work * before.launches / after.launches);
            }
        }
        let (just_before, just_after) = match shape {
            Shape::Step => {
                let lasting = |(seconds, frames): (f64, f64), side: &Side| {
                    Duration::try_from_secs_f64(seconds + frames * side.interval).unwrap_or_default()
                };
                let slack = lasting(ONSET_SLACK, &before);
                let settled = after.spans.first().map_or(onset, |span| span.start);
                let end =
                    (settled + lasting(JUST_AFTER, &after)).min(after.spans.last().map_or(onset, |span| span.end));
                (
                    vec![Span::new(onset - slack - lasting(JUST_BEFORE, &before), onset - slack)],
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

    /// By the component's own sensor.
    pub fn temperature(&self, component: &str) -> Option<Evidence> {
        let (_, track) = self.join.history.tracks(&q::TEMPERATURE).into_iter().find(|([id, _], _)| *id == component)?;
        Some(Evidence::Temperature { celsius: self.mean(track)? })
    }

    /// The mean on both sides, if the value fell by more than `least` (a share), and did so with the change.
    pub fn fall(&self, track: &Track, least: f64) -> Option<Shift> {
        let whole = self.mean(track)?;
        // Before the run, an idle clock says nothing.
        let first = self.before.spans.first()?.start;
        let near: Vec<Span> = self.just_before.iter().map(|span| Span::new(span.start.max(first), span.end)).collect();
        let fell_here = track.mean(&near).unwrap_or(whole.before) - track.mean(&self.just_after).unwrap_or(whole.after);
        (whole.factor() < 1.0 - least && fell_here >= -whole.rise() * LEAST_SHARE_OF_FALL).then_some(whole)
    }

    pub fn holds_after(&self, throttle: &Throttle) -> bool {
        throttle.share_of(&self.after.spans) >= LEAST_SHARE_THROTTLED
    }

    pub fn began(&self, throttle: &Throttle) -> bool {
        self.holds_after(throttle)
            && throttle.share_of(&self.just_after) - throttle.share_of(&self.just_before) >= BEGAN_MARGIN
    }

    /// Of the throttles on the components that `covers` accepts and that hold after the change, the likeliest cause.
    pub fn throttle_on(&self, covers: impl Fn(&str) -> bool) -> Option<&'a Throttle> {
        let throttles = self.join.history.throttles().filter(|throttle| throttle.may_concern(&self.program.owner));
        let holding = throttles.filter(|throttle| covers(&throttle.component) && self.holds_after(throttle));
        holding.min_by_key(|throttle| (!self.began(throttle), throttle.reason))
    }

    /// When the throttle began, in seconds from the origin, if it did so with a single change.
    pub fn start_of(&self, throttle: &Throttle) -> Option<f64> {
        let from = self.just_before.last().map_or(self.origin, |span| span.end);
        let first = throttle.episodes.iter().find(|episode| episode.start >= from)?;
        (self.began(throttle) && self.just_after.len() == 1).then(|| first.start.seconds_since(self.origin))
    }

    /// Each of the program's operations, with its use before and after.
    pub fn operations(&self) -> impl Iterator<Item = (&Operation, &OperationUse, &OperationUse)> {
        let sides = self.before.operations.iter().zip(&self.after.operations);
        self.program.operations().iter().zip(sides).map(|(operation, (before, after))| (operation, before, after))
    }

    /// The use, before and after, of the kernels that share a device with `kernel`.
    pub fn other_kernels(&self, kernel: &Operation) -> impl Iterator<Item = (&OperationUse, &OperationUse)> {
        let is_other = |other: &Operation| {
            let (name, own) = (other.name(), kernel.name());
            name.is_kernel() && name.device == own.device && name != own && other.nesting != Nesting::Submission
        };
        self.operations().filter(move |(other, ..)| is_other(other)).map(|(_, before, after)| (before, after))
    }

    pub fn commands(&self) -> Shift {
        self.of(|side| side.operations.iter().map(|used| used.launches).sum())
    }
}
