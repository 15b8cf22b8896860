//! Turns a series' change points into rises: steps and drifts that may be slowdowns.

use std::ops::Range;

use super::changes::{self, Segment, segments};
use super::ramp;
use crate::explain::Shape;
use crate::explain::statistics::{jitter, median};

/// A level that holds for less than this on the way up is part of one step.
const SHORTEST_LANDING: usize = 15;
const SHORTEST_DRIFT: usize = 20;
const SHORTEST_SIDE: usize = 5;

/// All in blocks.
#[derive(Clone, Debug, PartialEq)]
pub struct Rise {
    pub shape: Shape,
    pub before: Range<usize>,
    pub onset: usize,
    /// The new level, as long as it held.
    pub after: Range<usize>,
    /// Where the series came more than half-way down again, or its end.
    pub end: usize,
}

/// In order of onset. A high level that holds for fewer than `shortest` blocks is a burst, not a rise.
pub fn rises(values: &[f64], shortest: usize) -> Vec<Rise> {
    if values.is_empty() {
        return Vec::new();
    }
    let segments = without_dips(without_bursts(segments(values), shortest, values), shortest, values);
    let mut rises = Vec::new();
    let mut first = 0;
    for climb in segments.chunk_by(|left, right| right.level > left.level) {
        let climb = first..first + climb.len();
        first = climb.end;
        if climb.len() < 2 {
            continue;
        }
        if let Some(drift) = drift(&segments, climb.clone(), values) {
            rises.push(drift);
            continue;
        }
        let mut foot = climb.start;
        for top in climb.start + 1..climb.end {
            if top + 1 == climb.end || !is_landing(&segments[top], &segments[top + 1]) {
                rises.push(step(&segments, foot, top));
                foot = top;
            }
        }
    }
    rises
}

fn is_landing(middle: &Segment, next: &Segment) -> bool {
    middle.range.len() < SHORTEST_LANDING.max(next.range.len() / 30)
}

/// Gives each burst to its higher neighbour, whose overshoot it may be.
fn without_bursts(mut segments: Vec<Segment>, shortest: usize, values: &[f64]) -> Vec<Segment> {
    let level = |segments: &[Segment], index: usize| segments.get(index).map_or(f64::MIN, |segment| segment.level);
    let is_burst = |segments: &[Segment], index: usize| {
        let (own, higher) = (&segments[index], level(segments, index - 1).max(level(segments, index + 1)));
        // The last stretch of a climb in small steps is no burst.
        own.range.len() < shortest && own.level > higher + if index + 1 == segments.len() { 0.1 } else { 0.0 }
    };
    while let Some(index) = (1..segments.len()).find(|&index| is_burst(&segments, index)) {
        let burst = segments.remove(index).range;
        if level(&segments, index) > level(&segments, index - 1) {
            segments[index].range.start = burst.start;
        } else {
            segments[index - 1].range.end = burst.end;
        }
    }
    changes::merge_alike(segments, values)
}

/// Joins two like levels across a short dip, so that the return from a lucky moment is no rise.
fn without_dips(segments: Vec<Segment>, shortest: usize, values: &[f64]) -> Vec<Segment> {
    let mut kept: Vec<Segment> = Vec::new();
    for segment in segments {
        if let [.., left, dip] = kept.as_slice()
            && dip.level < left.level.min(segment.level)
            && (left.level - segment.level).abs() < (segment.level - dip.level) / 2.0
            && dip.range.len() < (shortest / 2).max(2 * SHORTEST_SIDE).min(left.range.len())
        {
            let range = left.range.start..segment.range.end;
            kept.truncate(kept.len() - 2);
            kept.push(Segment::of(values, range));
        } else {
            kept.push(segment);
        }
    }
    kept
}

fn step(segments: &[Segment], foot: usize, top: usize) -> Rise {
    let (low, high) = (segments[foot].level, segments[top].level);
    let height = high - low;
    let like_before = segments[..=foot].iter().rev().take_while(|segment| (segment.level - low).abs() <= height / 3.0);
    let still_high = || segments[top..].iter().take_while(|segment| segment.level >= low + height / 2.0);
    // A later, higher level is a rise of its own.
    let like_after = still_high().scan(high, |previous, segment| {
        (std::mem::replace(previous, segment.level) + height / 3.0 >= segment.level).then_some(segment)
    });
    // A small rise just before a large one is noise, not its beginning.
    let main = segments[foot..=top].windows(2).find(|pair| pair[1].level - pair[0].level >= 0.6 * height);
    let (onset, settled) = (main.map_or(&segments[foot], |pair| &pair[0]).range.end, segments[top].range.start);
    Rise {
        shape: Shape::Step,
        before: like_before.last().map_or(0, |segment| segment.range.start)..onset,
        onset,
        after: settled..like_after.last().map_or(segments[top].range.end, |segment| segment.range.end),
        end: still_high().last().map_or(segments[top].range.end, |segment| segment.range.end),
    }
}

/// The climb as one drift, if it is many small steps or a slope fits it better than its steps do.
fn drift(all: &[Segment], climb: Range<usize>, values: &[f64]) -> Option<Rise> {
    let segments = &all[climb.clone()];
    let (first, last) = (segments.first()?, segments.last()?);
    let range = first.range.start..last.range.end;
    let reach = 3.0 * jitter(&values[range.clone()]) + 0.02;
    let levels = segments.iter().flat_map(|segment| segment.range.clone().map(|index| (values[index], segment.level)));
    let (tamed, levels): (Vec<f64>, Vec<f64>) =
        levels.map(|(value, level)| (value.clamp(level - reach, level + reach), level)).unzip();
    let error_of_steps: f64 = tamed.iter().zip(levels).map(|(value, level)| (value - level).powi(2)).sum();
    let ramp = ramp::fit(&tamed)?;
    let tallest = segments.windows(2).map(|pair| pair[1].level - pair[0].level).fold(0.0, f64::max);
    let is_a_staircase = segments.len() > 4 && tallest < 0.35 * (last.level - first.level);
    // Each step spends two parameters on following noise, and the ramp two in all.
    let parameters = 2.0 * segments.len() as f64 - 5.0;
    let is_a_slope = ramp.squared_error < error_of_steps * (1.0 + (4.0 * parameters - 4.0) / range.len() as f64);
    let sudden = |at: usize| {
        let (left, right) =
            (&values[at.saturating_sub(SHORTEST_SIDE)..at], &values[at..values.len().min(at + SHORTEST_SIDE)]);
        median(right) - median(left) >= (0.5 * (last.level - first.level)).max(reach)
    };
    let has_a_cliff = segments
        .windows(2)
        .any(|pair| pair[1].level - pair[0].level >= 0.6 * (last.level - first.level) && sudden(pair[1].range.start));
    if ramp.top - ramp.foot < SHORTEST_DRIFT || has_a_cliff || !(is_a_staircase || is_a_slope) {
        return None;
    }
    let side = SHORTEST_SIDE.max((ramp.top - ramp.foot) / 8);
    let onset = range.start + ramp.foot + 1;
    let whole = step(all, climb.start, climb.end - 1);
    Some(Rise {
        shape: Shape::Drift,
        before: range.start..onset.max(range.start + side),
        onset,
        after: (range.start + ramp.top).min(range.end - side)..range.end,
        end: whole.end,
    })
}
