//! Single frames, or short bursts of them, that take far longer than their neighbours.

use std::ops::Range;

use super::series::Point;
use super::statistics::{deviation, median, quantile};

const NEIGHBOURHOOD: usize = 41;
const FEWEST: usize = 6;
/// Enough to measure them by; more would only take time.
const MOST_COMPARED: usize = 400;

pub struct Spikes {
    /// Each burst, as indexes of points.
    pub bursts: Vec<Range<usize>>,
    /// The time that they added in all.
    pub excess_seconds: f64,
    /// Whether they come every so many frames or seconds.
    pub periodic: bool,
}

pub fn find(points: &[Point]) -> Option<Spikes> {
    let (mut bursts, mut excess_seconds) = (Vec::<Range<usize>>::new(), 0.0);
    let mut usual = 0.0;
    for (start, group) in (0..).step_by(NEIGHBOURHOOD).zip(points.chunks(NEIGHBOURHOOD)) {
        let durations: Vec<f64> = group.iter().map(|point| point.seconds).collect();
        // The neighbourhood on the slower side, or a step's first frames would pass for a spike.
        let ahead: Vec<f64> =
            points[start + group.len()..].iter().take(NEIGHBOURHOOD).map(|point| point.seconds).collect();
        usual = median(&durations).max(median(&ahead));
        let threshold = usual + (0.5 * usual).max(6.0 * deviation(&durations)).max(0.000_5);
        // Warm-up is not a spike.
        for (index, point) in (start..).zip(group).filter(|(index, point)| *index >= 5 && point.seconds > threshold) {
            excess_seconds += (point.seconds - usual) * point.count;
            match bursts.last_mut() {
                Some(burst) if burst.end == index => burst.end += 1,
                _ => bursts.push(index..index + 1),
            }
        }
    }
    if bursts.len() < FEWEST {
        return None;
    }
    let numbers: Vec<f64> = bursts.iter().map(|burst| points[burst.start].number as f64).collect();
    let times: Vec<f64> =
        bursts.iter().map(|burst| points[burst.start].span.start.seconds_since(points[0].span.start)).collect();
    let periodic = is_periodic(&numbers, 0.5) || is_periodic(&times, usual);
    Some(Spikes { bursts, excess_seconds, periodic })
}

impl Spikes {
    /// A sample of the bursts, and of the ordinary frames before each.
    pub fn sides(&self) -> (Vec<Range<usize>>, Vec<Range<usize>>) {
        let ends = std::iter::once(0).chain(self.bursts.iter().map(|burst| burst.end));
        let pairs = ends
            .zip(&self.bursts)
            .map(|(end, burst)| (end.max(burst.start.saturating_sub(20))..burst.start, burst.clone()));
        pairs.step_by(self.bursts.len().div_ceil(MOST_COMPARED)).unzip()
    }
}

/// Whether most events are followed by another one period later, far more often than chance would have it.
fn is_periodic(events: &[f64], resolution: f64) -> bool {
    let gaps = || events.windows(2).map(|pair| pair[1] - pair[0]);
    let (first, last) = (events[0], events[events.len() - 1]);
    // Stray spikes split some periods in two, so the period may be among the longer gaps.
    [0.5, 0.8].into_iter().any(|share| {
        let period = quantile(gaps(), share);
        let tolerance = resolution.max(0.03 * period);
        let eligible: Vec<f64> =
            events.iter().map(|event| event + period).filter(|&next| next <= last + tolerance).collect();
        let followed = |&&next: &&f64| {
            events
                .get(events.partition_point(|&event| event < next - tolerance))
                .is_some_and(|&event| event <= next + tolerance)
        };
        let hits = eligible.iter().filter(followed).count() as f64;
        let chance = (2.0 * tolerance * events.len() as f64 / (last - first)).min(1.0);
        hits >= (FEWEST - 1) as f64 && hits >= eligible.len() as f64 * (chance + 0.6 * (1.0 - chance)) && chance < 0.5
    })
}
