//! Single frames, or short bursts of them, that take far longer than their neighbours.

use std::ops::Range;

use super::points::Point;
use crate::model::statistics::{deviation, quantile};

/// Frames that give the usual time: enough for a median, and few enough to follow a drift.
pub const NEIGHBOURHOOD: usize = 41;
/// A spike exceeds the usual frame by this share, this many deviations, and more than a scheduler's wake-up.
const LEAST_SHARE: f64 = 0.5;
pub const LEAST_DEVIATIONS: f64 = 6.0;
const LEAST_SECONDS: f64 = 0.000_5;
/// First frames compile and fill caches.
pub const WARM_UP_FRAMES: usize = 5;
/// Fewer are accidents, and show no period.
const FEWEST: usize = 6;
/// How many frames before a burst it is compared with.
pub const LEAD_UP_FRAMES: usize = 20;
/// Stray spikes split some periods in two, so the period is looked for at these quantiles of the gaps.
const PERIOD_QUANTILES: [f64; 4] = [0.3, 0.5, 0.7, 0.85];
/// Of a period: how early or late a timer's work may come.
const PERIOD_TOLERANCE: f64 = 0.03;
const HALF_A_FRAME: f64 = 0.5;
/// Random spikes cluster, so they fall on a period this much more often than evenly spread ones would.
const CLUSTERING: f64 = 1.5;
/// The chance of finding a period in random spikes.
const FALSE_ALARM_RATE: f64 = 0.02;
/// Spikes are over once this many of their periods pass without one.
const PERIODS_TO_END: usize = 3;
/// Enough to measure them by; more would only take time.
const MOST_COMPARED: usize = 400;

pub struct Spikes {
    /// Each burst, as indexes of points.
    pub bursts: Vec<Range<usize>>,
    /// From the first to the last.
    pub whole: Range<usize>,
    pub ongoing: bool,
    /// The frames that lead up to each.
    ordinary: Vec<Range<usize>>,
    /// The time that they added in all.
    pub excess_seconds: f64,
    /// Whether they come every so many frames or seconds.
    pub periodic: bool,
}

pub fn find(points: &[Point]) -> Option<Spikes> {
    let (mut bursts, mut excesses) = (Vec::<Range<usize>>::new(), Vec::new());
    let level = |group: &[Point]| quantile(group.iter().map(|point| point.seconds), 0.5);
    let (levels, mut usual) = (points.chunks(NEIGHBOURHOOD).map(level).collect::<Vec<_>>(), 0.0);
    for (start, group) in (0..).step_by(NEIGHBOURHOOD).zip(points.chunks(NEIGHBOURHOOD)) {
        let durations: Vec<f64> = group.iter().map(|point| point.seconds).collect();
        // The neighbourhood on the slower side, or a slow stretch's first or last frames would pass for a spike.
        usual = levels[(start / NEIGHBOURHOOD).saturating_sub(1)..]
            .iter()
            .take(if start == 0 { 2 } else { 3 })
            .copied()
            .fold(0.0, f64::max);
        let threshold = usual + (LEAST_SHARE * usual).max(LEAST_DEVIATIONS * deviation(&durations)).max(LEAST_SECONDS);
        for (index, point) in
            (start..).zip(group).filter(|(index, point)| *index >= WARM_UP_FRAMES && point.seconds > threshold)
        {
            let excess = (point.seconds - usual) * point.count;
            match bursts.last_mut().zip(excesses.last_mut()) {
                Some((burst, sum)) if burst.end == index => (burst.end, *sum) = (index + 1, *sum + excess),
                _ => {
                    bursts.push(index..index + 1);
                    excesses.push(excess);
                }
            }
        }
    }
    if bursts.len() < FEWEST {
        return None;
    }
    let origin = points[0].span.start;
    let numbers: Vec<f64> = bursts.iter().map(|burst| points[burst.start].number as f64).collect();
    let times: Vec<f64> = bursts.iter().map(|burst| points[burst.start].span.start.seconds_since(origin)).collect();
    let in_rhythm = periodic(&numbers, HALF_A_FRAME).or_else(|| periodic(&times, usual));
    let kept = in_rhythm.clone().unwrap_or_else(|| (0..bursts.len()).collect());
    let excess_seconds = kept.iter().map(|&index| excesses[index]).sum();
    let ordinary = |index: usize| {
        let earlier_end = index.checked_sub(1).map_or(0, |earlier| bursts[earlier].end);
        earlier_end.max(bursts[index].start.saturating_sub(LEAD_UP_FRAMES))..bursts[index].start
    };
    let ordinary = kept.iter().map(|&index| ordinary(index)).collect();
    let bursts: Vec<_> = kept.iter().map(|&index| bursts[index].clone()).collect();
    let whole = bursts.first()?.start..bursts.last()?.end;
    let ongoing = points.len() - whole.end <= PERIODS_TO_END * (whole.len() / bursts.len());
    Some(Spikes { bursts, whole, ongoing, ordinary, excess_seconds, periodic: in_rhythm.is_some() })
}

impl Spikes {
    /// A sample of the bursts, and of the ordinary frames before each.
    pub fn sides(&self) -> (Vec<Range<usize>>, Vec<Range<usize>>) {
        let pairs = self.ordinary.iter().cloned().zip(self.bursts.iter().cloned());
        pairs.step_by(self.bursts.len().div_ceil(MOST_COMPARED)).unzip()
    }
}

/// The events that keep a rhythm, if one goes on for far longer than chance would have it.
fn periodic(events: &[f64], resolution: f64) -> Option<Vec<usize>> {
    let gaps = || events.windows(2).map(|pair| pair[1] - pair[0]);
    let rhythms = PERIOD_QUANTILES.into_iter().filter_map(|share| {
        let period = quantile(gaps(), share);
        let tolerance = resolution.max(PERIOD_TOLERANCE * period);
        let near = |time: f64| {
            let index = events.partition_point(|&event| event < time - tolerance);
            events.get(index).filter(|&&event| event <= time + tolerance).map(|_| index)
        };
        // For each event, the first of its chain; for each first, its chain's beats on time. A beat may be missed.
        let (mut firsts, mut beats) = (Vec::<usize>::new(), vec![0; events.len()]);
        for (index, event) in events.iter().enumerate() {
            let earlier = |periods: f64| near(event - periods * period).filter(|&earlier| earlier < index);
            let first = earlier(1.0).or_else(|| earlier(2.0)).map_or(index, |earlier| firsts[earlier]);
            beats[first] += usize::from(earlier(1.0).is_some());
            firsts.push(first);
        }
        let chance = 2.0 * tolerance * (events.len() - 1) as f64 / (events[events.len() - 1] - events[0]);
        let is_unlikely = |beats: usize| {
            beats + 1 >= FEWEST && (CLUSTERING * chance).powf(beats as f64) * (events.len() as f64) < FALSE_ALARM_RATE
        };
        Some((0..events.len()).filter(|&index| is_unlikely(beats[firsts[index]])).collect::<Vec<_>>())
            .filter(|kept| kept.len() >= FEWEST)
    });
    rhythms.max_by_key(Vec::len)
}
