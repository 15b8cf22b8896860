//! Single frames long enough to be felt.

use std::ops::Range;

use super::attribute::{Comparison, Side, attribute};
use super::detect::points;
use super::detect::spikes::{LEAD_UP_FRAMES, LEAST_DEVIATIONS, NEIGHBOURHOOD, WARM_UP_FRAMES};
use super::{Hitch, Shape};
use crate::model::statistics::{deviation, median};
use crate::timeline::{Frame, FrameSource, Join, Pace, Program};

/// Against the usual frame. A frame that just missed its tick doubles, and is no hitch by itself.
const LEAST_FACTOR: f64 = 2.25;
/// A refresh at 60 Hz: nobody sees less.
const LEAST_EXCESS_SECONDS: f64 = 0.016;

pub struct LongFrame {
    pub index: usize,
    pub seconds: f64,
    pub usual: f64,
}

/// Among the frames with these indexes, in order.
pub fn find(program: &Program, among: Range<usize>) -> Vec<LongFrame> {
    let length = if program.pace() == Pace::OnDemand { Frame::work } else { Frame::duration };
    // With no launch after it, the last frame runs on into the program's tear-down.
    let is_cut_short = program.ended.is_some()
        && matches!(program.frame_source(), Some(FrameSource::Kernel { .. } | FrameSource::Transfer { .. }));
    let among = among.start..among.end.min(program.frames().len().saturating_sub(is_cut_short.into()));
    let first = among.start.saturating_sub(LEAD_UP_FRAMES);
    let lengths: Vec<f64> = program.frames().iter().take(among.end + NEIGHBOURHOOD).skip(first).map(length).collect();
    let mut found = Vec::new();
    for (index, &seconds) in
        lengths.iter().enumerate().take(among.end.saturating_sub(first)).skip(among.start.max(WARM_UP_FRAMES) - first)
    {
        // Most frames are ruled out by the shortest one nearby, which spares them the medians.
        let (before, after) = (
            &lengths[index.saturating_sub(LEAD_UP_FRAMES)..index],
            &lengths[index..lengths.len().min(index + NEIGHBOURHOOD)],
        );
        let is_long = |usual: f64| seconds >= (LEAST_FACTOR * usual).max(usual + LEAST_EXCESS_SECONDS);
        if !before.iter().any(|&earlier| is_long(earlier)) {
            continue;
        }
        // The slower side counts, or a step's frames would pass for hitches.
        let usual = median(before).max(if after.len() > WARM_UP_FRAMES { median(after) } else { 0.0 });
        if is_long(usual) && seconds > usual + LEAST_DEVIATIONS * deviation(before) {
            found.push(LongFrame { index: first + index, seconds, usual });
        }
    }
    found
}

pub fn explain(join: &Join, program: &Program, long: &[LongFrame]) -> Vec<Hitch> {
    let points = if long.is_empty() { Vec::new() } else { points::of_frames(program.frames()) };
    let side = |range: Range<usize>| Side::of_frames(program, &points, &[range]);
    let hitch = |&LongFrame { index, seconds, usual }: &LongFrame| {
        let (frame, sides) =
            (&points[index], (side(index.saturating_sub(LEAD_UP_FRAMES)..index), side(index..index + 1)));
        let comparison = Comparison::new(join, program, sides, Shape::Spikes, frame.span.start);
        let grew = comparison.of(|side| side.seconds).rise() > 0.0;
        Hitch {
            frame: frame.number,
            at_seconds: frame.span.start.seconds_since(comparison.origin),
            seconds,
            usual_seconds: usual,
            causes: if grew { attribute(&comparison) } else { Vec::new() },
        }
    };
    long.iter().map(hitch).collect()
}
