//! One signal's past, as steps.

use std::time::Duration;

use crate::model::{Span, Time};
use crate::timeline::thinning::{PARTS, SHORT};

/// An increase that took longer than this says nothing about when it happened.
const LONGEST_INCREASE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Default)]
pub struct Track {
    /// Only changes are kept. NaN is a gap.
    steps: Vec<(Time, f32)>,
    /// The value of the last step, at hand for the common case that it has not changed.
    last: Option<f32>,
    seen: Option<Time>,
    valid_until: Time,
}

impl Track {
    pub(super) fn set(&mut self, at: Time, value: f64, valid_for: Duration) {
        let from = match self.seen {
            Some(seen) if at < seen => return,
            // The change came at some moment between the two samples.
            Some(seen) if at <= self.valid_until => seen + at.since(seen) / 2,
            _ => self.resume(at),
        };
        self.push(from, value);
        (self.seen, self.valid_until) = (Some(at), at + valid_for);
    }

    /// Keeps an increase as its rate per second.
    pub(super) fn add(&mut self, at: Time, increase: f64) {
        match self.seen {
            Some(seen) if at <= seen => return,
            Some(seen) if at.since(seen) <= LONGEST_INCREASE => self.push(seen, increase / at.seconds_since(seen)),
            _ => drop(self.resume(at)),
        }
        (self.seen, self.valid_until) = (Some(at), at);
    }

    fn resume(&mut self, at: Time) -> Time {
        if !self.steps.is_empty() {
            self.steps.push((self.valid_until.min(at), f32::NAN));
            self.last = None;
        }
        at
    }

    fn push(&mut self, from: Time, value: f64) {
        if self.last.replace(value as f32) != Some(value as f32) {
            // Most signals never change, and a vector would start with room for four steps.
            self.steps.reserve_exact(usize::from(self.steps.is_empty()));
            self.steps.push((from, value as f32));
        }
    }

    /// The stretches of `span` that have a value, in order.
    pub fn steps(&self, span: Span) -> impl Iterator<Item = (Span, f64)> {
        let first = self.steps.partition_point(|&(start, _)| start <= span.start).saturating_sub(1);
        (first..self.steps.len()).take_while(move |&index| self.steps[index].0 < span.end).filter_map(move |index| {
            let (start, value) = self.steps[index];
            let end = self.steps.get(index + 1).map_or(self.valid_until, |next| next.0);
            let part = Span::new(start.max(span.start), end.min(span.end));
            (part.end > part.start && value.is_finite()).then_some((part, f64::from(value)))
        })
    }

    /// Weighted by time, over the parts of `spans` that have a value.
    pub fn mean(&self, spans: &[Span]) -> Option<f64> {
        let steps = spans.iter().flat_map(|&span| self.steps(span));
        let (sum, time) =
            steps.fold((0.0, 0.0), |(sum, time), (part, value)| (sum + value * part.seconds(), time + part.seconds()));
        (time > 0.0).then(|| sum / time)
    }

    pub fn min(&self, spans: &[Span]) -> Option<f64> {
        spans.iter().flat_map(|&span| self.steps(span)).map(|(_, value)| value).reduce(f64::min)
    }

    pub fn max(&self, spans: &[Span]) -> Option<f64> {
        spans.iter().flat_map(|&span| self.steps(span)).map(|(_, value)| value).reduce(f64::max)
    }

    pub fn latest(&self) -> Option<f64> {
        self.steps.last().map(|&(_, value)| f64::from(value)).filter(|value| value.is_finite())
    }

    pub(super) fn valid_until(&self) -> Time {
        self.valid_until
    }

    pub(super) fn len(&self) -> usize {
        self.steps.len()
    }

    /// Drops what ended before `horizon`, and averages the older steps if more than `most` remain.
    pub(super) fn bound(&mut self, horizon: Time, most: usize) {
        let expired = self.steps.partition_point(|&(start, _)| start < horizon).saturating_sub(1);
        self.steps.drain(..expired);
        if self.steps.len() <= most.max(SHORT) {
            return;
        }
        let newest = self.steps.len() - (most / PARTS).max(1);
        let (start, end) = (self.steps[0].0, self.steps[newest].0);
        let slots = (most as u32 / 2).max(1);
        let edge = |slot: u32| if slot == slots { end } else { start + end.since(start) / slots * slot };
        let average = |slot| self.mean(&[Span::new(edge(slot), edge(slot + 1))]).unwrap_or(f64::NAN) as f32;
        let averaged = (0..slots).map(|slot| (edge(slot), average(slot)));
        self.steps = averaged.chain(self.steps[newest..].iter().copied()).collect();
    }
}

#[cfg(test)]
mod tests {
    use super::{Duration, Span, Time, Track};

    fn at(milliseconds: u64) -> Time {
        Time(milliseconds * 1_000_000)
    }

    #[test]
    fn a_gap_is_neither_zero_nor_the_old_value() {
        let mut track = Track::default();
        for (time, value) in [(0, 2.0), (100, 2.0), (200, 4.0), (5000, 8.0)] {
            track.set(at(time), value, Duration::from_millis(100));
        }
        assert_eq!(track.mean(&[Span::new(at(0), at(300))]), Some(3.0));
        assert_eq!(track.mean(&[Span::new(at(400), at(4000))]), None);
        assert_eq!(track.mean(&[Span::new(at(4000), at(9000))]), Some(8.0));
    }

    #[test]
    fn thinning_keeps_the_mean_rate() {
        let mut track = Track::default();
        (0..=1000).for_each(|step| track.add(at(step * 100), (step % 5) as f64));
        track.bound(Time(0), 64);
        assert!(track.len() <= 64);
        assert!((track.mean(&[Span::new(at(0), at(100_000))]).unwrap() - 20.0).abs() < 1e-3);
    }
}
