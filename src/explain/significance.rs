//! Tells a slowdown from warm-up and from a busy machine's noise.

use std::ops::Range;

use super::attribute::Threads;
use super::detect::points::{self, Blocks, FEWEST_FRAMES, Point};
use super::detect::rises::Rise;
use super::detect::spikes::Spikes;
use super::{Cause, Evidence, Finding, Slowdown};
use crate::model::ThrottleReason;
use crate::model::statistics::{deviation, jitter, median};
use crate::timeline::{Operation, Pace, Program};

/// Shares of a frame. With a cause's own evidence, the least that is worth a user's time.
pub const SMALLEST_WITH_EVIDENCE: f64 = 0.03;
/// Clocks fall and quotas bite at no cost often enough that these need more.
const SMALLEST_WITH_WEAK_EVIDENCE: f64 = 0.05;
/// Of the interval. A smaller rise takes too little of a paced frame's slack to matter.
const SMALLEST_SHARE_OF_PACE: f64 = 0.02;
/// Work that grows by a little can miss ticks, and then intervals that grow by this bear it out.
const MISSED_TICKS: f64 = 1.15;
/// A rise is this many standard errors high, and this many times the wander of the level before it.
const DEVIATIONS: f64 = 4.0;
/// A median's standard error, against a mean's.
const MEDIAN_ERROR: f64 = 1.25;
/// The wander is that of the medians of this many stretches, each of this many blocks or more.
const WANDER_STRETCHES: usize = 16;
const SHORTEST_STRETCH: usize = 5;
/// No wander excuses a rise of this share.
const ALWAYS_SIGNIFICANT: f64 = 0.55;
/// What is over within either is not lasting, unless it is this share of the run.
const LONGEST_BURST_FRAMES: f64 = 24.0;
const LONGEST_BURST_SECONDS: f64 = 0.5;
const LONGEST_BURST_SHARE: f64 = 0.125;
/// The first of this many parts of a run may be warm-up.
const WARM_UP_PARTS: usize = 10;
/// Of the way up to the new level: an earlier block that got this far was as slow.
const AS_SLOW: f64 = 2.0 / 3.0;

/// What a rise needs when only its timings bear it out: a size, and at most a share of earlier blocks that were as slow.
const UNPROVEN: (f64, f64) = (0.10, 0.3);
/// Neighbours on a shared machine come and go all the time, so what looks like them needs more.
const LIKE_NEIGHBOURS: (f64, f64) = (0.20, 0.15);
/// How long such a rise must last, as a share of the run within limits in seconds. What ends may be a neighbour.
const ONGOING_FOR: (f64, f64, f64) = (0.25, 0.3, 10.0);
const ENDED_AFTER: (f64, f64, f64) = (0.4, 3.0, 10.0);
/// The same for a rise to this many times the usual, which a neighbour on the other half of a core cannot cause.
const GLARING: f64 = 2.0;
const GLARING_ENDED_AFTER: (f64, f64, f64) = (0.2, 2.0, 4.0);
/// The same for the level before it, which may be a lucky start.
const BASELINE_FOR: (f64, f64, f64) = (0.04, 0.0, 5.0);
const GLARING_BASELINE_FOR: (f64, f64, f64) = (0.04, 0.0, 1.0);
/// However short the run, other programs must have stayed away, and then stayed, for this long.
const CONTENTION_SECONDS: (f64, f64) = (1.0, 2.0);

/// How far a kernel must slow to be told of while frames hold. On the CPU, losing one of two cores doubles it.
const HIDDEN_KERNEL_FACTOR: (f64, f64) = (1.5, 2.25);
/// A launch's timing moves by less when its queue fills or empties.
const HIDDEN_KERNEL_SECONDS: f64 = 30e-6;

/// Of the run's time. Spikes that cost less are not worth a user's.
const LEAST_COST_OF_SPIKES: f64 = 0.005;
/// Spikes with no period and no evidence must be this many, cost this share, and be this many times the usual frame.
const GLARING_SPIKES: (usize, f64, f64) = (10, 0.15, 4.0);

/// The share of the points that a high level must last for.
pub fn burst_share(all: &[Point]) -> f64 {
    let by_frames = LONGEST_BURST_FRAMES / points::count(all, &(0..all.len()));
    by_frames.max(LONGEST_BURST_SECONDS / points::span(all).seconds()).min(LONGEST_BURST_SHARE)
}

pub struct Candidate<'a> {
    pub points: &'a [Point],
    pub blocks: &'a Blocks,
    pub rise: &'a Rise,
    /// The block from which the level before it counts as usual.
    pub since: usize,
    /// In points.
    pub slow: Range<usize>,
}

impl Candidate<'_> {
    /// Whether it is worth attributing.
    pub fn is_measurable(&self, before: &Range<usize>) -> bool {
        let Self { points, blocks, rise, slow, .. } = self;
        let noise = jitter(&blocks.values[rise.before.start..rise.after.end]);
        let error = MEDIAN_ERROR * noise * (1.0 / rise.before.len() as f64 + 1.0 / rise.after.len() as f64).sqrt();
        // A short run leaves no room to last for long.
        let room =
            if slow.end >= points.len() { LONGEST_BURST_SHARE * points::span(points).seconds() } else { f64::MAX };
        let shortest = LONGEST_BURST_SECONDS.min(room);
        blocks.level(&rise.after) - blocks.level(&rise.before) >= SMALLEST_WITH_EVIDENCE.max(DEVIATIONS * error)
            && points::count(points, before).min(points::count(points, slow)) >= FEWEST_FRAMES
            && self.seconds(slow.clone()) >= shortest
    }

    pub fn stands_out(&self, slowdown: &Slowdown, pace: Pace) -> bool {
        let &Self { blocks, rise, since, .. } = self;
        let (low, high) = (blocks.level(&rise.before), blocks.level(&rise.after));
        let Slowdown { interval, .. } = slowdown;
        let is_paced = pace.seconds().is_some();
        let misses_ticks = is_paced && interval.factor() >= MISSED_TICKS;
        if is_paced && !misses_ticks && slowdown.added_seconds() < SMALLEST_SHARE_OF_PACE * interval.before {
            return false;
        }
        let run = points::span(self.points).seconds();
        let lasts =
            |range, (share, least, most): (f64, f64, f64)| self.seconds(range) >= (share * run).clamp(least, most);
        // A program's first moments are its set-up, so it is no news that it then asks for more.
        if slowdown.causes[0].cause == Cause::MoreWork && !lasts(0..self.slow.start, GLARING_BASELINE_FOR) {
            return false;
        }
        if has_evidence(&slowdown.causes) {
            return !clock_fell(&slowdown.causes[0]) || high - low >= SMALLEST_WITH_WEAK_EVIDENCE;
        }
        let usual = &blocks.values[since..rise.before.end];
        let stretches = usual.chunks((usual.len() / WANDER_STRETCHES).max(SHORTEST_STRETCH));
        let wander = deviation(&stretches.map(median).collect::<Vec<_>>());
        let like_neighbours = !slowdown.ongoing
            || matches!(slowdown.causes[0].cause, Cause::CpuContention | Cause::KernelWork | Cause::Unexplained);
        let (smallest, most_as_slow) = if like_neighbours { LIKE_NEIGHBOURS } else { UNPROVEN };
        let warm_up = if since == 0 { (blocks.values.len() / WARM_UP_PARTS).min(usual.len() / 2) } else { 0 };
        let as_slow = usual[warm_up..].iter().filter(|&&value| value > low + AS_SLOW * (high - low)).count();
        let is_large = high - median(usual) >= (smallest + DEVIATIONS * wander).min(ALWAYS_SIGNIFICANT).ln_1p()
            && as_slow as f64 / (usual.len() - warm_up) as f64 <= most_as_slow;
        let is_glaring = high - median(usual) >= GLARING.ln();
        let length = match slowdown.ongoing {
            true => ONGOING_FOR,
            false if is_glaring => GLARING_ENDED_AFTER,
            false => ENDED_AFTER,
        };
        let (slow, baseline) = (self.slow.clone(), blocks.points(since..rise.before.end));
        let is_a_passing_neighbour = slowdown.causes[0].cause == Cause::CpuContention
            && (self.seconds(baseline.clone()) < CONTENTION_SECONDS.0
                || self.seconds(slow.clone()) < CONTENTION_SECONDS.1);
        (is_large || misses_ticks)
            && lasts(slow, length)
            && lasts(baseline, if is_glaring { GLARING_BASELINE_FOR } else { BASELINE_FOR })
            && !is_a_passing_neighbour
    }

    fn seconds(&self, range: Range<usize>) -> f64 {
        points::span(self.points.get(range).unwrap_or_default()).seconds()
    }
}

/// For a kernel's own slowdown, in frames that have none.
pub fn within_frames(program: &Program, kernel: &Operation, slowdown: &Slowdown) -> bool {
    let (on_a_device, on_the_cpu) = HIDDEN_KERNEL_FACTOR;
    let launches = kernel.usage.iter().map(|usage| f64::from(usage.launches)).sum::<f64>();
    let share = slowdown.added_seconds() * launches / program.span().map_or(f64::MAX, |span| span.seconds());
    slowdown.after_seconds >= slowdown.before_seconds * if kernel.is_on_the_cpu() { on_the_cpu } else { on_a_device }
        && slowdown.added_seconds() >= HIDDEN_KERNEL_SECONDS
        && share >= SMALLEST_WITH_WEAK_EVIDENCE
        && !matches!(slowdown.causes[0].cause, Cause::CpuContention | Cause::Unexplained)
}

pub fn of_quota(slowdown: &Slowdown) -> bool {
    slowdown.causes[0].cause == Cause::Throttle(ThrottleReason::Quota)
        && slowdown.added_seconds() >= SMALLEST_WITH_WEAK_EVIDENCE * slowdown.before_seconds
}

pub fn of_spikes(program: &Program, all: &[Point], spikes: &Spikes, slowdown: &Slowdown) -> bool {
    let span = points::span(&all[spikes.whole.clone()]);
    let cost = spikes.excess_seconds / points::span(all).seconds();
    // Threads are sampled too seldom to show it spike by spike, but waits for a CPU may add up to most of them.
    let by_the_scheduler = Threads::during(program, &[span]).run_queue * span.seconds() > spikes.excess_seconds / 2.0
        && slowdown.causes[0].cause != Cause::HostWork;
    let (many, costly, tall) = GLARING_SPIKES;
    let glaring =
        spikes.bursts.len() >= many && cost >= costly && slowdown.after_seconds >= tall * slowdown.before_seconds;
    cost >= LEAST_COST_OF_SPIKES
        && (has_evidence(&slowdown.causes) || ((spikes.periodic || glaring) && !by_the_scheduler))
}

/// With no throttle seen. That is evidence, even where it does not give the cause.
fn clock_fell(finding: &Finding) -> bool {
    matches!(finding.evidence.first(), Some(Evidence::Governor { .. } | Evidence::ClockFell { .. }))
}

fn has_evidence(causes: &[Finding]) -> bool {
    let signed = |finding: &Finding| {
        if clock_fell(finding) || finding.cause.has_its_own_evidence() { finding.seconds } else { -finding.seconds }
    };
    causes.iter().map(signed).sum::<f64>() > 0.0
}
