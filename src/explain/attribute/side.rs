//! What was measured on one side of a change.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::explain::detect::points::{self, Point};
use crate::model::statistics::{deviation, median, weighted_mean};
use crate::model::{Span, within};
use crate::timeline::{Frame, Nesting, Operation, Phase, Program};

/// Outliers that hold less of the time than this are noise; above it they are what the frames are like.
const NOISE_SHARE: f64 = 0.12;
/// An outlier lies this many deviations, and this share of the usual frame, above the usual frame.
const OUTLIER_DEVIATIONS: f64 = 5.0;
const OUTLIER_SHARE: f64 = 0.2;
/// A pause or two is noise however long it was, if each has this many frames to be one of.
const MOST_PAUSES: usize = 2;
const FRAMES_FOR_A_PAUSE: usize = 5;
/// Where outliers are what frames are like, only those this far beyond the largest of them are pauses.
const PAUSE_FACTOR: f64 = 3.0;

/// Times and amounts are for one frame.
#[derive(Clone, Debug, Default)]
pub struct Side {
    pub spans: Vec<Span>,
    /// Of work, and from start to start.
    pub seconds: f64,
    pub interval: f64,
    pub phases: Option<Phases>,
    /// In the order of the program's operations.
    pub operations: Vec<OperationUse>,
    pub threads: Threads,
}

/// The first five add up to the frame's work.
#[derive(Clone, Copy, Debug, Default)]
pub struct Phases {
    pub host: f64,
    pub kernels: f64,
    pub transfers: f64,
    pub queueing: f64,
    pub compiling: f64,
    /// All threads' CPU time within `host`.
    pub cpu: f64,
    /// Blocked in the device's calls.
    pub waiting: f64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct OperationUse {
    pub launches: f64,
    pub work: f64,
    /// How far `launches` may be out, since a batch of them counts in the frame that it ends in.
    pub doubt: f64,
    /// For one launch.
    pub running: Option<f64>,
    pub queued: Option<f64>,
    /// Of the time, how much it ran for.
    pub share: f64,
}

impl OperationUse {
    pub fn seconds(&self) -> f64 {
        self.launches * self.running.unwrap_or(0.0)
    }
}

/// Seconds for each second that passed.
#[derive(Clone, Debug, Default)]
pub struct Threads {
    pub process_cpu: f64,
    pub run_queue: f64,
    pub on_cpus: BTreeMap<u32, f64>,
    /// The square of each core's load, since the busier a thread is, the likelier it is to set the frame's pace.
    pub pace: BTreeMap<u32, f64>,
    /// Names and CPU time, by id.
    pub busiest: BTreeMap<u32, (Arc<str>, f64)>,
}

impl Threads {
    pub fn during(program: &Program, spans: &[Span]) -> Self {
        let (mut sum, mut elapsed) = (Self::default(), 0.0);
        for (usage, share) in spans.iter().flat_map(|&span| within(&program.threads, span)) {
            elapsed += usage.at.seconds_since(usage.since) * share;
            sum.process_cpu += usage.process_cpu.as_secs_f64() * share;
            sum.run_queue += usage.run_queue.as_secs_f64() * share;
            for thread in &usage.busiest {
                sum.busiest.entry(thread.id).or_insert_with(|| (thread.name.clone(), 0.0)).1 +=
                    thread.cpu.as_secs_f64() * share;
            }
            for (cpu, time) in &usage.on_cpus {
                *sum.on_cpus.entry(*cpu).or_default() += time.as_secs_f64() * share;
                *sum.pace.entry(*cpu).or_default() +=
                    time.as_secs_f64().powi(2) / usage.at.seconds_since(usage.since) * share;
            }
        }
        if elapsed > 0.0 {
            sum.on_cpus
                .values_mut()
                .chain(sum.busiest.values_mut().map(|(_, cpu)| cpu))
                .chain([&mut sum.process_cpu, &mut sum.run_queue])
                .for_each(|value| *value /= elapsed);
        }
        sum
    }

    /// The CPU time of the threads that were seen.
    pub fn running(&self) -> f64 {
        self.on_cpus.values().sum()
    }

    /// Time ready to run with no CPU, for each second of running.
    pub fn queue_ratio(&self) -> f64 {
        if self.running() > 0.0 { self.run_queue / self.running() } else { 0.0 }
    }
}

impl Side {
    /// `points` are the program's frames.
    pub fn of_frames(program: &Program, points: &[Point], ranges: &[Range<usize>]) -> Self {
        let ranges = without_noise(points, ranges);
        let frames = || ranges.iter().flat_map(|range| &program.frames()[range.clone()]);
        let mean = |value: &dyn Fn(&Frame) -> Option<f64>| Frame::mean(frames(), value);
        let phase = |phase| mean(&|frame| frame.phase(phase));
        let phases = || {
            let cpu = mean(&|frame| Some(frame.spent?.cpu.into()))?;
            Some(Phases {
                host: phase(Phase::HostWork)? + phase(Phase::HostBlocked)?,
                kernels: phase(Phase::Kernels)?,
                transfers: phase(Phase::Transfers)?,
                queueing: phase(Phase::Queueing)?,
                compiling: phase(Phase::Compilation)?,
                waiting: mean(&|frame| Some(frame.spent?.waiting.into()))?,
                cpu,
            })
        };
        let interval = mean(&|frame| Some(frame.duration())).unwrap_or(0.0);
        let mut side = Self { phases: phases(), interval, ..Self::measure(program, points, &ranges) };
        side.take_kernels_out_of_submissions(program.operations());
        side
    }

    /// What is left of a submission is its draws, its copies and its untimed kernels, so that no time is blamed twice.
    fn take_kernels_out_of_submissions(&mut self, operations: &[Operation]) {
        for (index, whole) in operations.iter().enumerate().filter(|(_, each)| each.nesting == Nesting::Submission) {
            let is_inside =
                |each: &Operation| each.nesting == Nesting::Inside && each.name().device == whole.name().device;
            let inside = operations.iter().zip(&self.operations).filter(|(each, _)| is_inside(each));
            let seconds: f64 = inside.map(|(_, used)| used.seconds()).sum();
            let own = &mut self.operations[index];
            let left = (1.0 - seconds / own.seconds()).max(0.0);
            (own.running, own.share) = (own.running.map(|running| running * left), own.share * left);
        }
    }

    /// `points` are the launches of one operation, each of which stands in for a frame.
    pub fn of_launches(program: &Program, operation: usize, points: &[Point], ranges: &[Range<usize>]) -> Self {
        let mut side = Self::measure(program, points, &without_noise(points, ranges));
        let own = std::mem::take(&mut side.operations[operation]);
        // The others keep their times, which say whether the whole device got slower.
        side.operations.iter_mut().for_each(|other| (other.launches, other.work) = (0.0, 0.0));
        side.operations[operation] =
            OperationUse { launches: 1.0, work: own.work / own.launches.max(f64::EPSILON), ..own };
        Self {
            phases: Some(Phases { kernels: side.seconds, waiting: side.seconds, ..Phases::default() }),
            interval: side.seconds,
            ..side
        }
    }

    /// The seconds that its frames took in all.
    pub fn elapsed(&self) -> f64 {
        self.spans.iter().map(|span| span.seconds()).sum()
    }

    fn measure(program: &Program, points: &[Point], ranges: &[Range<usize>]) -> Self {
        let all = || ranges.iter().flat_map(|range| &points[range.clone()]);
        let count = all().map(|point| point.count).sum::<f64>().max(1.0);
        let spans: Vec<Span> = ranges.iter().map(|range| points::span(&points[range.clone()])).collect();
        let elapsed = spans.iter().map(|span| span.seconds()).sum::<f64>().max(f64::MIN_POSITIVE);
        let operation_use = |operation: &Operation| {
            let (mut sums, mut batch) = ([0.0; 5], 1.0_f32);
            for (usage, share) in spans.iter().flat_map(|&span| within(&operation.usage, span)) {
                batch = batch.max(usage.batch);
                let values = [usage.launches, usage.work, usage.timed, usage.running, usage.queued];
                sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += f64::from(value) * share);
            }
            let [launches, work, timed, running, queued] = sums;
            let each = |sum: f64| (timed > 0.0).then(|| sum / timed);
            OperationUse {
                launches: launches / count,
                work: work / count,
                doubt: f64::from(batch - 1.0) * spans.len() as f64 / count,
                running: each(running),
                queued: each(queued),
                share: launches * each(running).unwrap_or(0.0) / elapsed,
            }
        };
        Self {
            seconds: weighted_mean(all().map(|point| (point.seconds, point.count))).unwrap_or(0.0),
            interval: 0.0,
            phases: None,
            operations: program.operations().iter().map(operation_use).collect(),
            threads: Threads::during(program, &spans),
            spans,
        }
    }
}

/// Leaves out whole frames, so that the parts of those that remain still add up.
pub fn without_noise(points: &[Point], ranges: &[Range<usize>]) -> Vec<Range<usize>> {
    let durations: Vec<f64> =
        ranges.iter().flat_map(|range| &points[range.clone()]).map(|point| point.seconds).collect();
    let usual = median(&durations);
    let limit = usual + (OUTLIER_DEVIATIONS * deviation(&durations)).max(OUTLIER_SHARE * usual);
    let mut excesses: Vec<f64> =
        durations.iter().filter(|&&seconds| seconds > limit).map(|seconds| seconds - usual).collect();
    excesses.sort_by(|a, b| b.total_cmp(a));
    let pauses = MOST_PAUSES.min(durations.len() / FRAMES_FOR_A_PAUSE);
    let rest: f64 = excesses.iter().skip(pauses).sum();
    let limit = match excesses.get(pauses) {
        Some(excess) if rest > NOISE_SHARE * usual * durations.len() as f64 => limit.max(usual + PAUSE_FACTOR * excess),
        _ => limit,
    };
    let mut kept = Vec::new();
    for range in ranges {
        let mut start = range.start;
        for stretch in points[range.clone()].split(|point| point.seconds > limit) {
            kept.extend((!stretch.is_empty()).then_some(start..start + stretch.len()));
            start += stretch.len() + 1;
        }
    }
    kept
}
