//! Finds a program's slowdowns: detects each change, attributes it, and keeps it if it is significant.

use std::ops::Range;

use super::attribute::{Comparison, Side, attribute};
use super::detect::points::{self, Blocks, Point, Statistic};
use super::detect::rises::{Rise, rises};
use super::detect::{onset, spikes};
use super::significance::{self, Candidate};
use super::{Measure, Shape, Slowdown};
use crate::model::within;
use crate::timeline::{Frame, FrameSource, Join, Operation, Pace, Program, Usage};

/// The costliest ones; attributing each takes time.
const MOST_RISES_EXAMINED: usize = 100;
/// This many of the costliest kernels are analysed by their own times, and coarsely if they have frames too.
const KERNELS_ANALYSED: usize = 8;
const BLOCKS_WITHIN_FRAMES: usize = 512;
/// In intervals. The rest of a longer frame is a freeze, which says nothing of the rate.
pub const LONGEST_MISS: f64 = 3.0;

/// Those of frames, and then of single kernels, in order of onset. More `blocks` find shorter slowdowns in a long run,
/// and take longer.
pub fn find(join: &Join, program: &Program, blocks: usize) -> Vec<Slowdown> {
    let mut found = of_frames(join, program, blocks);
    // An inferred pattern may be that of one stage of the program, which says nothing of the other stages' kernels.
    let is_unframed = |operation: &Operation| {
        let is_inside = |usage: &&Usage| within(program.frames(), usage.span).next().is_some();
        program.frame_source().is_none_or(FrameSource::is_inferred)
            && operation.usage.iter().filter(is_inside).count() * 2 < operation.usage.len()
    };
    // A kernel can grow behind host work, or within the noise of a long frame.
    let frames_held = found.iter().all(|slowdown| slowdown.shape == Shape::Spikes);
    let kernels = program.operations().iter().enumerate().filter(|(_, each)| each.name().is_kernel());
    let mut kernels: Vec<_> = kernels
        .map(|(index, each)| (each.usage.iter().map(|usage| usage.running).sum::<f32>(), index, is_unframed(each)))
        .filter(|&(_, _, is_unframed)| is_unframed || frames_held)
        .collect();
    kernels.sort_by(|a, b| b.0.total_cmp(&a.0));
    for &(_, index, is_unframed) in kernels.iter().take(KERNELS_ANALYSED) {
        let kernel = &program.operations()[index];
        let search = Search { join, program, operation: Some(index), points: points::of_launches(&kernel.usage) };
        let own = search.all(if is_unframed { blocks } else { blocks.min(BLOCKS_WITHIN_FRAMES) }).into_iter();
        found.extend(own.filter(|slowdown| is_unframed || significance::within_frames(program, kernel, slowdown)));
    }
    found
}

pub fn of_frames(join: &Join, program: &Program, blocks: usize) -> Vec<Slowdown> {
    let points = points::of_frames(program.frames());
    if points.is_empty() { Vec::new() } else { Search { join, program, operation: None, points }.all(blocks) }
}

struct Search<'a> {
    join: &'a Join<'a>,
    program: &'a Program,
    /// The kernel whose launches the points are, if they are not frames.
    operation: Option<usize>,
    points: Vec<Point>,
}

impl Search<'_> {
    fn all(&self, blocks: usize) -> Vec<Slowdown> {
        if self.operation.is_some() {
            return self.lasting(Statistic::Typical, blocks);
        }
        // The same slowdown may be found in several ways; the earlier ways describe it better.
        let mut found: Vec<Slowdown> = Vec::new();
        let ways = [
            (Vec::from_iter(self.under_quota()), false),
            (self.lasting(Statistic::Typical, blocks), false),
            (Vec::from_iter(self.spikes()), false),
            (self.lasting(Statistic::Throughput, blocks), true),
        ];
        for (mut slowdowns, is_last_resort) in ways {
            slowdowns.retain(|new| {
                let shared = |known: &Slowdown| {
                    known.last_frame.min(new.last_frame).checked_sub(known.first_frame.max(new.first_frame))
                };
                let describes_it = |known: &Slowdown| match shared(known) {
                    // Spikes in a small part of a lasting slowdown do not stand for it.
                    Some(frames) if is_last_resort => {
                        known.shape != Shape::Spikes || frames >= (new.last_frame - new.first_frame) / 2
                    }
                    Some(_) => known.causes[0].cause == new.causes[0].cause,
                    None => false,
                };
                !found.iter().any(describes_it)
            });
            found.append(&mut slowdowns);
        }
        found.sort_by_key(|slowdown| slowdown.first_frame);
        found
    }

    fn under_quota(&self) -> Option<Slowdown> {
        let throttle = self.join.history.quota_of(&self.program.app_id())?;
        let (before, after) = onset::of_quota(&self.points, &throttle.episodes)?;
        self.explain(Shape::Step, &[before], std::slice::from_ref(&after), after.clone()).filter(significance::of_quota)
    }

    fn lasting(&self, statistic: Statistic, most_blocks: usize) -> Vec<Slowdown> {
        let blocks = Blocks::new(&self.points, statistic, most_blocks);
        let burst = significance::burst_share(&self.points);
        let mut rises = rises(&blocks.values, (burst * blocks.values.len() as f64) as usize);
        let cost =
            |rise: &Rise| (blocks.level(&rise.after) - blocks.level(&rise.before)) * (rise.end - rise.onset) as f64;
        rises.sort_by_cached_key(|rise| std::cmp::Reverse((cost(rise) * 1e3) as u64));
        rises.truncate(MOST_RISES_EXAMINED);
        rises.sort_by_key(|rise| rise.onset);
        let mut found = Vec::new();
        let mut last: Option<Rise> = None;
        for rise in rises {
            // What counts as usual starts afresh with each slowdown, and with its end.
            let since = last
                .as_ref()
                .map_or(0, |last| if last.end <= rise.onset { last.end } else { last.after.start })
                .min(rise.before.start);
            if let Some(slowdown) = self.of_rise(&blocks, &rise, since) {
                found.push(slowdown);
                last = Some(rise);
            }
        }
        found
    }

    fn of_rise(&self, blocks: &Blocks, rise: &Rise, since: usize) -> Option<Slowdown> {
        let onset = onset::of_rise(&self.points, blocks, rise);
        let (before, after) = (blocks.points(rise.before.clone()), blocks.points(rise.after.clone()));
        let (before, after) = match rise.shape {
            Shape::Step if rise.after.start == rise.onset => (before.start..onset, onset..after.end),
            Shape::Step => (before.start..onset, after),
            Shape::Drift | Shape::Spikes => (before, after),
        };
        let slow = onset..blocks.points(rise.onset..rise.end).end;
        let candidate = Candidate { points: &self.points, blocks, rise, since, slow: slow.clone() };
        let slowdown =
            candidate.is_measurable(&before).then(|| self.explain(rise.shape, &[before], &[after], slow))??;
        candidate.stands_out(&slowdown, self.program.pace()).then_some(slowdown)
    }

    fn spikes(&self) -> Option<Slowdown> {
        let spikes = spikes::find(&self.points)?;
        let (ordinary, slow) = spikes.sides();
        let slowdown = self.explain(Shape::Spikes, &ordinary, &slow, spikes.whole.clone())?;
        let frames = |range| points::count(&self.points, range);
        let slow_share = spikes.bursts.iter().map(frames).sum::<f64>() / frames(&spikes.whole);
        significance::of_spikes(self.program, &self.points, &spikes, &slowdown).then_some(Slowdown {
            occurrences: spikes.bursts.len(),
            ongoing: spikes.ongoing,
            slow_share,
            ..slowdown
        })
    }

    fn explain(
        &self,
        shape: Shape,
        before: &[Range<usize>],
        after: &[Range<usize>],
        slow: Range<usize>,
    ) -> Option<Slowdown> {
        let side = |ranges| match self.operation {
            Some(operation) => Side::of_launches(self.program, operation, &self.points, ranges),
            None => Side::of_frames(self.program, &self.points, ranges),
        };
        let (first, last) = (self.points.get(slow.start)?, self.points[slow.clone()].last()?);
        let mut comparison =
            Comparison::new(self.join, self.program, (side(before), side(after)), shape, first.span.start);
        // A kernel may have run before the first frame.
        comparison.origin = comparison.origin.min(self.points[0].span.start);
        let frame = comparison.of(|side| side.seconds);
        let causes = (frame.before > 0.0 && frame.factor() > 1.0 + significance::SMALLEST_WITH_EVIDENCE / 2.0)
            .then(|| attribute(&comparison))?;
        let interval = comparison.of(|side| side.interval);
        let frames = after.iter().filter(|_| self.operation.is_none());
        let frames = frames.flat_map(|range| &self.program.frames()[range.clone()]);
        let felt_interval = Frame::mean(frames, |frame| Some(frame.duration().min(LONGEST_MISS * interval.after)));
        (!causes.is_empty()).then(|| Slowdown {
            shape,
            first_frame: first.number,
            last_frame: last.number.saturating_add((last.count as u64).saturating_sub(1)),
            kernel: self.operation.map(|index| self.program.operations()[index].name().label().into()),
            at_seconds: first.span.start.seconds_since(comparison.origin),
            measure: match self.operation {
                Some(_) => Measure::Kernel,
                None if self.program.pace() == Pace::FlatOut => Measure::Interval,
                None => Measure::Work,
            },
            interval,
            felt_interval: felt_interval.unwrap_or(interval.after),
            slow_share: 1.0,
            before_seconds: frame.before,
            after_seconds: frame.after,
            ongoing: slow.end == self.points.len(),
            occurrences: 1,
            causes,
            at: first.span.start,
        })
    }
}
