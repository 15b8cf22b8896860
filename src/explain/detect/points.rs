//! A run of durations: a program's frames, or one kernel's launches.

use std::ops::Range;

use crate::model::Span;
use crate::model::statistics::{median, weighted_mean};
use crate::timeline::{Frame, Usage};

#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub span: Span,
    /// The number of its first frame or launch, and how many it stands for.
    pub number: u64,
    pub count: f64,
    /// Of work: idleness is never a slowdown.
    pub seconds: f64,
}

pub fn of_frames(frames: &[Frame]) -> Vec<Point> {
    let point = |frame: &Frame| Point {
        span: frame.span,
        number: frame.number,
        count: frame.count.into(),
        seconds: frame.work(),
    };
    frames.iter().map(point).collect()
}

pub fn of_launches(usage: &[Usage]) -> Vec<Point> {
    let mut launched = 0.0;
    let point = |usage: &Usage| {
        let number = launched as u64;
        launched += f64::from(usage.launches);
        let seconds = f64::from(usage.running / usage.timed);
        (usage.timed > 0.0).then_some(Point {
            span: usage.span,
            number,
            count: usage.launches.max(1.0).into(),
            seconds,
        })
    };
    usage.iter().filter_map(point).collect()
}

pub fn span(points: &[Point]) -> Span {
    points
        .first()
        .zip(points.last())
        .map_or(Span::default(), |(first, last)| Span::new(first.span.start, last.span.end))
}

/// Fewer frames have no level to compare.
pub const FEWEST_FRAMES: f64 = 8.0;

pub fn count(points: &[Point], range: &Range<usize>) -> f64 {
    points.get(range.clone()).unwrap_or_default().iter().map(|point| point.count).sum()
}

pub fn mean(points: &[Point]) -> f64 {
    weighted_mean(points.iter().map(|point| (point.seconds, point.count))).unwrap_or(0.0)
}

pub fn logarithm(seconds: f64) -> f64 {
    seconds.max(SHORTEST_SECONDS).ln()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statistic {
    /// The usual frame: single frames, or medians of blocks when there are too many.
    Typical,
    /// Means over a few tenths of a second, in which a quota's stalls show though most frames escape them.
    Throughput,
}

/// Three periods of a quota, and three frames, so that a block's mean has both stalled frames and others.
const THROUGHPUT_BLOCK_SECONDS: f64 = 0.3;
const THROUGHPUT_BLOCK_FRAMES: usize = 3;
/// The clock's resolution.
const SHORTEST_SECONDS: f64 = 1e-9;

/// The series in blocks.
pub struct Blocks {
    pub statistic: Statistic,
    /// Logarithms.
    pub values: Vec<f64>,
    /// Where each block begins among the points, and where the last one ends.
    starts: Vec<usize>,
}

impl Blocks {
    pub fn new(points: &[Point], statistic: Statistic, most: usize) -> Self {
        let size = points.len().div_ceil(most).max(1);
        let mut starts = vec![0];
        for end in 1..=points.len() {
            let block = &points[starts[starts.len() - 1]..end];
            let long_enough = statistic == Statistic::Typical
                || (block.len() >= THROUGHPUT_BLOCK_FRAMES && span(block).seconds() >= THROUGHPUT_BLOCK_SECONDS);
            if block.len() >= size && long_enough {
                starts.push(end);
            }
        }
        // The few points that are left over join the last block.
        if let [_, .., last] = starts.as_mut_slice() {
            *last = points.len();
        }
        let value = |block: &[Point]| match statistic {
            Statistic::Typical => median(&block.iter().map(|point| point.seconds).collect::<Vec<_>>()),
            Statistic::Throughput => mean(block),
        };
        Self {
            statistic,
            values: starts.windows(2).map(|pair| logarithm(value(&points[pair[0]..pair[1]]))).collect(),
            starts,
        }
    }

    pub fn level(&self, blocks: &Range<usize>) -> f64 {
        median(&self.values[blocks.clone()])
    }

    pub fn points(&self, blocks: Range<usize>) -> Range<usize> {
        self.starts[blocks.start]..self.starts[blocks.end]
    }
}
