//! The very frame at which a change came.

use std::ops::Range;
use std::time::Duration;

use super::changes::best_cut;
use super::points::{self, Blocks, FEWEST_FRAMES, Point, Statistic, logarithm};
use super::rises::Rise;
use crate::explain::Shape;
use crate::model::{Span, Time};

/// A quota's episodes with a shorter gap are one stretch, and a stretch counts from this length.
const LONGEST_QUOTA_GAP_SECONDS: f64 = 1.0;
const SHORTEST_QUOTA_SECONDS: f64 = 0.5;
/// The count of stalls is read every 100 ms, so the first may have come this much earlier or later.
const FIRST_STALL_EARLIER: Duration = Duration::from_millis(100);
const FIRST_STALL_LATER: Duration = Duration::from_millis(150);
/// The last stalled frame has ended this long after the count stops.
const LAST_STALL_LATER: Duration = Duration::from_millis(300);
/// Against the usual frame; noise seldom adds as much.
const STALLED_FACTOR: f64 = 1.3;
/// However short the stretch under a quota, this many frames before it give a steady mean.
const BASELINE_FRAMES: usize = 100;

/// The point within the blocks around a step's onset that best divides its two levels.
pub fn of_rise(points: &[Point], blocks: &Blocks, rise: &Rise) -> usize {
    let around = blocks.points(rise.onset - 1..rise.onset + 1);
    if rise.shape == Shape::Drift || around.len() == 2 {
        return blocks.points(rise.onset..rise.onset).start;
    }
    let durations: Vec<f64> = points[around.clone()].iter().map(|point| point.seconds).collect();
    let (low, high) = (blocks.level(&rise.before), blocks.level(&rise.after));
    let middle = (low.exp() + high.exp()) / 2.0;
    let cut = match blocks.statistic {
        Statistic::Typical => {
            best_cut(&durations, |seconds| (logarithm(seconds) - low).abs() - (logarithm(seconds) - high).abs())
        }
        Statistic::Throughput => best_cut(&durations, |seconds| seconds - middle),
    };
    (around.start + cut).clamp(around.start + 1, around.end - 1)
}

/// The points before and during a quota's longest stretch.
///
/// A quota stalls only the frames that meet the end of its allowance, so its own count says best when it began.
pub fn of_quota(points: &[Point], episodes: &[Span]) -> Option<(Range<usize>, Range<usize>)> {
    let mut episodes = episodes.to_vec();
    episodes.dedup_by(|next, kept| {
        (next.start.seconds_since(kept.end) < LONGEST_QUOTA_GAP_SECONDS).then(|| kept.end = next.end).is_some()
    });
    let longest = episodes.into_iter().max_by_key(|episode| episode.end.since(episode.start))?;
    let index = |time: Time| points.partition_point(|point| point.span.end <= time);
    let (start, end) = (index(longest.start), index(longest.end + LAST_STALL_LATER));
    let before = start.saturating_sub((end - start).max(BASELINE_FRAMES))..start;
    let fewest = points::count(points, &before).min(points::count(points, &(start..end)));
    if fewest < FEWEST_FRAMES || longest.seconds() < SHORTEST_QUOTA_SECONDS {
        return None;
    }
    let usual = points::mean(&points[before.clone()]);
    let mut near = index(longest.start - FIRST_STALL_EARLIER).max(before.start + 1)
        ..index(longest.start + FIRST_STALL_LATER).min(end);
    let onset = near.find(|&index| points[index].seconds > STALLED_FACTOR * usual).unwrap_or(start);
    Some((before.start..onset, onset..end))
}
