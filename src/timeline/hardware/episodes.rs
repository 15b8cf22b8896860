//! When one component was held back for one reason.

use std::time::Duration;

use crate::model::{Owner, Span, ThrottleReason, Time, within};
use crate::timeline::thinning::bound;

#[derive(Clone, Debug)]
pub struct Throttle {
    pub component: Box<str>,
    pub reason: ThrottleReason,
    /// Of a quota.
    pub owner: Owner,
    /// In order. Each edge lies midway between the samples on either side of it.
    pub episodes: Vec<Span>,
    /// The last sample: its time, its state, and until when it holds.
    last: Option<(Time, bool, Time)>,
    counted_at: Option<Time>,
}

impl Throttle {
    pub(super) fn new(component: &str, reason: ThrottleReason, owner: Owner) -> Self {
        Self { component: component.into(), reason, owner, episodes: Vec::new(), last: None, counted_at: None }
    }

    /// One pod's quota says nothing of the same app in another.
    pub fn may_concern(&self, owner: &Owner) -> bool {
        self.reason != ThrottleReason::Quota || self.owner == *owner
    }

    pub(super) fn set(&mut self, at: Time, throttled: bool, valid_for: Duration) {
        if self.last.is_some_and(|(seen, ..)| at < seen) {
            return;
        }
        let previous = self.last.filter(|&(_, _, valid_until)| at <= valid_until);
        let half_step = previous.map_or(Duration::ZERO, |(seen, ..)| at.since(seen) / 2);
        let was_throttled = previous.is_some_and(|(_, state, _)| state);
        match self.episodes.last_mut() {
            // A running episode is taken to last until the next sample.
            Some(episode) if was_throttled => {
                episode.end = episode.start.max(if throttled { at + half_step * 2 } else { at - half_step });
            }
            _ if throttled => self.append(Span::new(at - half_step, at + half_step * 2)),
            _ => {}
        }
        self.last = Some((at, throttled, at + valid_for));
    }

    /// A driver's own count of throttled time shows episodes too short for any sample to land in.
    pub(super) fn count(&mut self, at: Time, seconds: f64) {
        let Some(since) = self.counted_at.replace(at) else { return };
        let length = Duration::try_from_secs_f64(seconds).unwrap_or_default().min(at.since(since));
        if !length.is_zero() && self.episodes.last().is_none_or(|episode| episode.end <= since) {
            self.append(Span::new(at - length, at));
        }
    }

    fn append(&mut self, episode: Span) {
        match self.episodes.last_mut() {
            Some(last) if last.end >= episode.start => last.end = last.end.max(episode.end),
            _ => self.episodes.push(episode),
        }
    }

    pub fn seconds_within(&self, span: Span) -> f64 {
        within(&self.episodes, span).map(|(episode, _)| episode.overlap(span)).sum()
    }

    /// The share of `spans` during which it was in force.
    pub fn share_of(&self, spans: &[Span]) -> f64 {
        let whole: f64 = spans.iter().map(|span| span.seconds()).sum();
        if whole > 0.0 { spans.iter().map(|&span| self.seconds_within(span)).sum::<f64>() / whole } else { 0.0 }
    }

    /// Whether anything since `horizon` is left.
    pub(super) fn bound(&mut self, horizon: Time, most: usize) -> bool {
        bound(&mut self.episodes, horizon, most);
        self.last.map(|(seen, ..)| seen).max(self.counted_at) >= Some(horizon)
    }
}

#[cfg(test)]
mod tests {
    use super::{Duration, Owner, Span, Throttle, ThrottleReason, Time};

    fn at(milliseconds: u64) -> Time {
        Time(milliseconds * 1_000_000)
    }

    #[test]
    fn an_episode_is_as_long_as_its_samples() {
        let mut throttle = Throttle::new("policy0", ThrottleReason::Cap, Owner::default());
        (0..10).for_each(|step| throttle.set(at(step * 100), (3..6).contains(&step), Duration::from_millis(300)));
        assert_eq!(throttle.episodes, [Span::new(at(250), at(550))]);
    }

    #[test]
    fn counted_time_adds_only_what_the_samples_missed() {
        let mut throttle = Throttle::new("gpu", ThrottleReason::Power, Owner::default());
        throttle.count(at(0), 0.0);
        (0..=10).for_each(|step| throttle.set(at(step * 100), step == 5, Duration::from_millis(300)));
        throttle.count(at(1000), 0.1);
        throttle.count(at(2000), 0.02);
        assert_eq!(throttle.episodes, [Span::new(at(450), at(550)), Span::new(at(1980), at(2000))]);
    }
}
