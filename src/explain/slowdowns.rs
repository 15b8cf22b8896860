//! Decides which rises and spikes are slowdowns, and which are warm-up or a busy machine's noise.

use std::ops::Range;
use std::time::Duration;

use super::attribute::comparison::Comparison;
use super::attribute::phases::attribute;
use super::attribute::side::{Side, Threads};
use super::detect::changes::best_cut;
use super::detect::points::{self, Blocks, Lens, Point, logarithm};
use super::detect::rises::{Rise, rises};
use super::detect::spikes;
use super::statistics::{deviation, jitter, median};
use super::{Cause, Finding, Shape, Slowdown};
use crate::model::{ThrottleReason, Time, quota_component};
use crate::timeline::{Join, Program};

/// With a cause's own evidence, and without.
const SMALLEST_WITH_EVIDENCE: f64 = 0.03;
const SMALLEST_WITHOUT: f64 = 0.10;
/// Neighbours on a shared machine come and go by this much all the time.
const SMALLEST_FOR_NEIGHBOURS: f64 = 0.20;
const FEWEST_FRAMES: f64 = 8.0;
/// What is over within either is not lasting, unless it is an eighth of the run.
const LONGEST_BURST_FRAMES: f64 = 24.0;
const LONGEST_BURST_SECONDS: f64 = 0.5;
const MOST_RISES_EXAMINED: usize = 100;
/// Without frames, this many of the costliest kernels are analysed.
const KERNELS_ANALYSED: usize = 8;

/// In order of onset. More `blocks` find shorter slowdowns in a long run, and take longer.
pub fn find(join: &Join, program: &Program, blocks: usize) -> Vec<Slowdown> {
    if !program.frames().is_empty() {
        return Search { join, program, operation: None, points: points::of_frames(program.frames()) }.all(blocks);
    }
    let kernels = program.operations().iter().enumerate().filter(|(_, operation)| operation.series.name.is_kernel());
    let mut kernels: Vec<_> = kernels
        .map(|(index, operation)| (operation.usage.iter().map(|usage| usage.running).sum::<f32>(), index))
        .collect();
    kernels.sort_by(|a, b| b.0.total_cmp(&a.0));
    let search = |&(_, index): &(f32, usize)| {
        Search {
            join,
            program,
            operation: Some(index),
            points: points::of_launches(&program.operations()[index].usage),
        }
        .all(blocks)
    };
    kernels.iter().take(KERNELS_ANALYSED).flat_map(search).collect()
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
            return self.lasting(Lens::Typical, blocks);
        }
        // The same slowdown may be found in several ways; the earlier ways describe it better.
        let mut found: Vec<Slowdown> = Vec::new();
        let ways = [
            Vec::from_iter(self.under_quota()),
            self.lasting(Lens::Typical, blocks),
            Vec::from_iter(self.spikes()),
            self.lasting(Lens::Throughput, blocks),
        ];
        for (way, mut slowdowns) in ways.into_iter().enumerate() {
            slowdowns.retain(|new| {
                let overlaps =
                    |known: &&Slowdown| known.first_frame <= new.last_frame && new.first_frame <= known.last_frame;
                let is_last_resort = way == 3;
                !found
                    .iter()
                    .filter(overlaps)
                    .any(|known| is_last_resort || known.causes[0].cause == new.causes[0].cause)
            });
            found.append(&mut slowdowns);
        }
        found.sort_by_key(|slowdown| slowdown.first_frame);
        found
    }

    /// A quota stalls only the frames that meet the end of its allowance, so its own count says best when it began.
    fn under_quota(&self) -> Option<Slowdown> {
        let component = quota_component(&self.program.app.name);
        let throttle = self.join.history.throttles().find(|throttle| *throttle.component == *component)?;
        let mut episodes = throttle.episodes.clone();
        episodes
            .dedup_by(|next, kept| (next.start.seconds_since(kept.end) < 1.0).then(|| kept.end = next.end).is_some());
        let longest = episodes.into_iter().max_by_key(|episode| episode.end.since(episode.start))?;
        let index = |time: Time| self.points.partition_point(|point| point.span.end <= time);
        let (start, end) = (index(longest.start), index(longest.end + Duration::from_millis(300)));
        let before = start.saturating_sub((end - start).max(100))..start;
        if self.count(&before).min(self.count(&(start..end))) < FEWEST_FRAMES || longest.seconds() < 0.5 {
            return None;
        }
        // The count is read every 100 ms, so the first stall may have come a little earlier or later.
        let usual = points::mean(&self.points[before.clone()]);
        let near = index(longest.start - Duration::from_millis(100)).max(before.start + 1)
            ..index(longest.start + Duration::from_millis(150)).min(end);
        let onset = near.into_iter().find(|&index| self.points[index].seconds > 1.3 * usual).unwrap_or(start);
        let (before, after) = (before.start..onset, onset..end);
        let slowdown = self.explain(Shape::Step, &[before], std::slice::from_ref(&after), after.clone())?;
        let by_quota = slowdown.causes[0].cause == Cause::Throttle(ThrottleReason::Quota);
        (by_quota && slowdown.added_seconds() >= 0.05 * slowdown.before_seconds).then_some(slowdown)
    }

    fn lasting(&self, lens: Lens, most_blocks: usize) -> Vec<Slowdown> {
        let blocks = Blocks::new(&self.points, lens, most_blocks);
        let level = |range: &Range<usize>| median(&blocks.values[range.clone()]);
        let all = 0..self.points.len();
        let burst =
            (LONGEST_BURST_FRAMES / self.count(&all)).max(LONGEST_BURST_SECONDS / self.seconds(&all)).min(1.0 / 8.0);
        let mut rises = rises(&blocks.values, (burst * blocks.values.len() as f64) as usize);
        let cost = |rise: &Rise| (level(&rise.after) - level(&rise.before)) * (rise.end - rise.onset) as f64;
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
            if let Some(slowdown) = self.judge(&blocks, lens, &rise, since) {
                found.push(slowdown);
                last = Some(rise);
            }
        }
        found
    }

    fn judge(&self, blocks: &Blocks, lens: Lens, rise: &Rise, since: usize) -> Option<Slowdown> {
        let values = &blocks.values;
        let (low, high) = (median(&values[rise.before.clone()]), median(&values[rise.after.clone()]));
        let noise = jitter(&values[rise.before.start..rise.after.end]);
        let standard_error = 1.25 * noise * (1.0 / rise.before.len() as f64 + 1.0 / rise.after.len() as f64).sqrt();
        let onset = self.exact_onset(blocks, lens, rise, (low, high));
        let (before, after) = (blocks.points(rise.before.clone()), blocks.points(rise.after.clone()));
        let (before, after) = match rise.shape {
            Shape::Step if rise.after.start == rise.onset => (before.start..onset, onset..after.end),
            Shape::Step => (before.start..onset, after),
            Shape::Drift | Shape::Spikes => (before, after),
        };
        let slow = onset..blocks.points(rise.onset..rise.end).end;
        if high - low < SMALLEST_WITH_EVIDENCE.max(4.0 * standard_error)
            || self.count(&before).min(self.count(&slow)) < FEWEST_FRAMES
        {
            return None;
        }
        if slow.end < self.points.len() && self.seconds(&slow) < LONGEST_BURST_SECONDS {
            return None;
        }
        let slowdown = self.explain(rise.shape, &[before], &[after], slow.clone())?;
        if has_evidence(&slowdown.causes) {
            return (!slowdown.causes[0].clock_fell || high - low >= SMALLEST_WITHOUT / 2.0).then_some(slowdown);
        }
        let usual = &values[since..rise.before.end];
        let wander = deviation(&usual.chunks((usual.len() / 16).max(5)).map(median).collect::<Vec<_>>());
        let by_neighbours =
            !slowdown.ongoing || matches!(slowdown.causes[0].cause, Cause::CpuContention | Cause::Unexplained);
        let least = (if by_neighbours { SMALLEST_FOR_NEIGHBOURS } else { SMALLEST_WITHOUT } + 4.0 * wander).min(0.55);
        // The run's first tenth may be warm-up.
        let settled = &usual[if since == 0 { usual.len().min(values.len() / 10).min(usual.len() / 2) } else { 0 }..];
        let as_slow_before =
            settled.iter().filter(|&&value| value > (low + 2.0 * high) / 3.0).count() as f64 / settled.len() as f64;
        let (run, lasted) = (self.seconds(&(0..self.points.len())), self.seconds(&slow));
        let lasting = if slowdown.ongoing {
            lasted >= (0.25 * run).clamp(0.3, 10.0)
        } else {
            lasted >= (0.4 * run).clamp(3.0, 20.0)
        };
        let baseline_lasted = self.seconds(&blocks.points(since..rise.before.end)) >= (0.04 * run).min(5.0);
        (high - median(usual) >= least.ln_1p()
            && as_slow_before <= if by_neighbours { 0.15 } else { 0.3 }
            && lasting
            && baseline_lasted)
            .then_some(slowdown)
    }

    /// The point within the blocks around a step's onset that best divides its two levels.
    fn exact_onset(&self, blocks: &Blocks, lens: Lens, rise: &Rise, (low, high): (f64, f64)) -> usize {
        let around = blocks.points(rise.onset - 1..rise.onset + 1);
        if rise.shape == Shape::Drift || around.len() == 2 {
            return blocks.points(rise.onset..rise.onset).start;
        }
        let durations: Vec<f64> = self.points[around.clone()].iter().map(|point| point.seconds).collect();
        let middle = (low.exp() + high.exp()) / 2.0;
        let cut = match lens {
            Lens::Typical => {
                best_cut(&durations, |seconds| (logarithm(seconds) - low).abs() - (logarithm(seconds) - high).abs())
            }
            Lens::Throughput => best_cut(&durations, |seconds| seconds - middle),
        };
        (around.start + cut).clamp(around.start + 1, around.end - 1)
    }

    fn spikes(&self) -> Option<Slowdown> {
        let spikes = spikes::find(&self.points)?;
        let (ordinary, slow) = spikes.sides();
        let whole = spikes.bursts.first()?.start..spikes.bursts.last()?.end;
        let slowdown = self.explain(Shape::Spikes, &ordinary, &slow, whole.clone())?;
        let (span, run) = (points::span(&self.points[whole.clone()]), points::span(&self.points));
        let cost = spikes.excess_seconds / run.seconds();
        // Threads are sampled too seldom to show it spike by spike, but waits for a CPU may add up to all of them.
        let by_the_scheduler = Threads::during(self.program, &[span]).run_queue * span.seconds()
            > 0.5 * spikes.excess_seconds
            && slowdown.causes[0].cause != Cause::HostWork;
        let glaring =
            spikes.bursts.len() >= 10 && cost >= 0.15 && slowdown.after_seconds >= 4.0 * slowdown.before_seconds;
        let stands_out = has_evidence(&slowdown.causes) || ((spikes.periodic || glaring) && !by_the_scheduler);
        let period = whole.len() / spikes.bursts.len();
        let ongoing = self.points.len() - whole.end <= 3 * period;
        (stands_out && cost >= 0.005).then_some(Slowdown { occurrences: spikes.bursts.len(), ongoing, ..slowdown })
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
        let comparison = Comparison::new(self.join, self.program, (side(before), side(after)), shape, first.span.start);
        let frame = comparison.of(|side| side.seconds);
        let causes = (frame.before > 0.0 && frame.factor() > 1.0 + SMALLEST_WITH_EVIDENCE / 2.0)
            .then(|| attribute(&comparison))?;
        (!causes.is_empty()).then(|| Slowdown {
            shape,
            first_frame: first.number,
            last_frame: last.number.saturating_add((last.count as u64).saturating_sub(1)),
            kernel: self.operation.map(|index| self.program.operations()[index].series.name.label().into()),
            at_seconds: first.span.start.seconds_since(comparison.origin),
            before_seconds: frame.before,
            after_seconds: frame.after,
            ongoing: slow.end == self.points.len(),
            occurrences: 1,
            causes,
            at: first.span.start,
        })
    }

    fn count(&self, range: &Range<usize>) -> f64 {
        self.points.get(range.clone()).unwrap_or_default().iter().map(|point| point.count).sum()
    }

    fn seconds(&self, range: &Range<usize>) -> f64 {
        points::span(self.points.get(range.clone()).unwrap_or_default()).seconds()
    }
}

fn has_evidence(causes: &[Finding]) -> bool {
    let signed = |finding: &Finding| {
        if finding.clock_fell || finding.cause.has_its_own_evidence() { finding.seconds } else { -finding.seconds }
    };
    causes.iter().map(signed).sum::<f64>() > 0.0
}
