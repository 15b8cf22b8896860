//! Turns a series' change points into rises: steps and drifts that may be slowdowns.

use std::ops::Range;

use super::changes::{self, SHORTEST_SEGMENT, Segment, segments};
use super::ramp;
use crate::explain::Shape;
use crate::model::statistics::{jitter, median};

/// On the way up, a level that holds for fewer blocks, or less than a thirtieth as long as the next, is part of one step.
const SHORTEST_PLATEAU: usize = 15;
const PLATEAU_RATIO: usize = 30;
/// A climb over fewer blocks is a step.
const SHORTEST_DRIFT: usize = 20;
/// The last stretch of a climb in small steps is no burst, unless it stands this far above the one before.
const LAST_BURST_HEIGHT: f64 = 0.1;
/// Of a step's height: levels this close belong to the same side of it.
const SAME_SIDE: f64 = 1.0 / 3.0;
/// Of a climb's height: a single jump this tall is the climb, and the rest is noise.
const MAIN_JUMP: f64 = 0.6;
/// Values further from their level than this many jitters, plus a little for smooth series, would bend the fit.
const OUTLIER_JITTERS: f64 = 3.0;
const OUTLIER_MARGIN: f64 = 0.02;
/// So many levels, with no jump above this share of the climb, are a drift whatever fits best.
const STAIRCASE_LEVELS: usize = 5;
const STAIRCASE_JUMP: f64 = 0.35;
/// What a parameter must save, in variances: twice Akaike's price, since the cuts were chosen to fit.
const PARAMETER_PRICE: f64 = 4.0;
/// Each side of a drift takes at least one of this many parts of its slope, for want of a level of its own.
const SLOPE_PARTS: usize = 8;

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
            if top + 1 == climb.end || !is_on_the_way(&segments[top], &segments[top + 1]) {
                rises.push(step(&segments, foot, top));
                foot = top;
            }
        }
    }
    rises
}

fn is_on_the_way(middle: &Segment, next: &Segment) -> bool {
    middle.range.len() < SHORTEST_PLATEAU.max(next.range.len() / PLATEAU_RATIO)
}

/// Gives each burst to its higher neighbour, whose overshoot it may be.
fn without_bursts(mut segments: Vec<Segment>, shortest: usize, values: &[f64]) -> Vec<Segment> {
    let level = |segments: &[Segment], index: usize| segments.get(index).map_or(f64::MIN, |segment| segment.level);
    let is_burst = |segments: &[Segment], index: usize| {
        let (own, higher) = (&segments[index], level(segments, index - 1).max(level(segments, index + 1)));
        own.range.len() < shortest
            && own.level > higher + if index + 1 == segments.len() { LAST_BURST_HEIGHT } else { 0.0 }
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
            && dip.range.len() < (shortest / 2).max(2 * SHORTEST_SEGMENT).min(left.range.len())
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
    let like_before =
        segments[..=foot].iter().rev().take_while(|segment| (segment.level - low).abs() <= height * SAME_SIDE);
    let still_high = || segments[top..].iter().take_while(|segment| segment.level >= low + height / 2.0);
    // A later, higher level is a rise of its own.
    let like_after = still_high().scan(high, |previous, segment| {
        (std::mem::replace(previous, segment.level) + height * SAME_SIDE >= segment.level).then_some(segment)
    });
    // A small rise just before a large one is noise, not its beginning.
    let main = segments[foot..=top].windows(2).find(|pair| pair[1].level - pair[0].level >= MAIN_JUMP * height);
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
    let height = last.level - first.level;
    let reach = OUTLIER_JITTERS * jitter(&values[range.clone()]) + OUTLIER_MARGIN;
    let levels = segments.iter().flat_map(|segment| segment.range.clone().map(|index| (values[index], segment.level)));
    let (clamped, levels): (Vec<f64>, Vec<f64>) =
        levels.map(|(value, level)| (value.clamp(level - reach, level + reach), level)).unzip();
    let error_of_steps: f64 = clamped.iter().zip(levels).map(|(value, level)| (value - level).powi(2)).sum();
    let ramp = ramp::fit(&clamped)?;
    let tallest = segments.windows(2).map(|pair| pair[1].level - pair[0].level).fold(0.0, f64::max);
    let is_a_staircase = segments.len() >= STAIRCASE_LEVELS && tallest < STAIRCASE_JUMP * height;
    // A step spends two parameters on following noise, and the ramp counts as two steps.
    let extra_parameters = 2.0 * (segments.len() - 1) as f64 - 2.0 * 2.0;
    let is_a_slope =
        ramp.squared_error < error_of_steps * (1.0 + PARAMETER_PRICE * extra_parameters / range.len() as f64);
    let sudden = |at: usize| {
        let (left, right) =
            (&values[at.saturating_sub(SHORTEST_SEGMENT)..at], &values[at..values.len().min(at + SHORTEST_SEGMENT)]);
        median(right) - median(left) >= (height / 2.0).max(reach)
    };
    let has_a_jump = segments
        .windows(2)
        .any(|pair| pair[1].level - pair[0].level >= MAIN_JUMP * height && sudden(pair[1].range.start));
    if ramp.top - ramp.foot < SHORTEST_DRIFT || has_a_jump || !(is_a_staircase || is_a_slope) {
        return None;
    }
    let side = SHORTEST_SEGMENT.max((ramp.top - ramp.foot) / SLOPE_PARTS);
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
