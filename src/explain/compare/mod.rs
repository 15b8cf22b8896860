//! What changed from one run to another, and whether that is a regression.

mod conditions;
mod costs;
mod level;

use std::collections::BTreeSet;

use serde::Serialize;

pub use self::conditions::HardwareDifference;
pub use self::level::{Change, Difference};
use super::{Bound, Report, Shift};
use crate::timeline::{Frame, History, Pace, Phase, Program};

/// Of a frame's work, or of all kernels' time without frames. A slower kernel that adds less is no regression.
const LEAST_EFFECT: f64 = 0.01;

#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub report: &'a Report,
    pub program: &'a Program,
    pub history: &'a History,
}

impl Run<'_> {
    /// Whether the other's waits for its next frame are left out of its work, and this one's cannot be.
    pub fn is_too_short_for(self, other: Run) -> bool {
        let waits = &other.report.frames;
        (1..Pace::FEWEST_FRAMES).contains(&self.report.frames.count)
            && has_phases(self.program)
            && has_phases(other.program)
            && (waits.pace_seconds.is_some() || waits.bound_by == Some(Bound::Demand))
    }
}

pub struct RunComparison<'a> {
    pub before: &'a Report,
    pub after: &'a Report,
    /// A share.
    pub threshold: f64,
    /// `None` unless both runs have frames. Kernels' seconds are then for a launch, and not for a frame.
    pub frames: Option<FrameChange>,
    /// Largest effect first.
    pub kernels: Vec<KernelChange>,
    /// Kernels that one of the runs launched and never timed. They are not among `kernels`.
    pub untimed: BTreeSet<&'a str>,
    pub hardware: Vec<HardwareDifference>,
}

pub struct FrameChange {
    /// Of the interval, unless there are `phases`: a log does not say what part of a frame was work.
    pub work: Difference,
    pub interval: Shift,
    /// Largest change first.
    pub phases: Vec<(Phase, Shift)>,
}

/// Serialized, it is part of the JSON contract.
#[derive(Serialize)]
pub struct KernelChange {
    pub name: String,
    #[serde(flatten)]
    pub time: Difference,
    /// In a frame, or else in the run.
    pub before_launches: Option<f64>,
    pub after_launches: Option<f64>,
    /// Whether it alone would fail the comparison.
    pub regression: bool,
    /// Seconds added to a frame, or else to the run.
    #[serde(skip)]
    pub effect: f64,
}

impl<'a> RunComparison<'a> {
    /// `None` if the runs have neither frames nor timed kernels to compare.
    pub fn of(before: Run<'a>, after: Run<'a>, threshold: f64) -> Option<Self> {
        let frames = frames(before.program, after.program, threshold);
        let untimed = costs::untimed_kernels(before.program).chain(costs::untimed_kernels(after.program)).collect();
        let kernels = kernels([before.program, after.program], &untimed, frames.as_ref(), threshold);
        let in_both = |kernel: &KernelChange| !matches!(kernel.time.change, Change::New | Change::Gone);
        (frames.is_some() || kernels.iter().any(in_both)).then(|| Self {
            before: before.report,
            after: after.report,
            threshold,
            frames,
            kernels,
            untimed,
            hardware: conditions::differences(before, after),
        })
    }

    pub fn is_regression(&self) -> bool {
        self.frames.as_ref().is_some_and(|frames| frames.work.change == Change::Slower)
            || self.kernels.iter().any(|kernel| kernel.regression)
    }
}

fn has_phases(program: &Program) -> bool {
    program.frames().iter().all(|frame| frame.spent.is_some())
}

fn frames(before: &Program, after: &Program, threshold: f64) -> Option<FrameChange> {
    let judged = if has_phases(before) && has_phases(after) { Frame::work } else { Frame::duration };
    let (old, new) = (costs::frame_level(before, judged)?, costs::frame_level(after, judged)?);
    let usual = [before, after].map(|program| costs::usual_stretches(program, judged));
    let shift = |value: &dyn Fn(&Frame) -> Option<f64>| {
        let [before, after] = usual.each_ref().map(|stretches| {
            let means = stretches.iter().map(|frames| Frame::mean(*frames, value));
            Some(means.sum::<Option<f64>>()? / stretches.len() as f64)
        });
        Some(Shift { before: before?, after: after? })
    };
    let phase = |phase| Some((phase, shift(&|frame| frame.phase(phase))?));
    let mut phases: Vec<_> = Phase::ALL.into_iter().filter_map(phase).collect();
    phases.sort_by(|a, b| b.1.rise().abs().total_cmp(&a.1.rise().abs()));
    let work = Difference::between(Some(old), Some(new), threshold);
    Some(FrameChange { work, interval: shift(&|frame| Some(frame.duration()))?, phases })
}

fn kernels(
    [before, after]: [&Program; 2],
    untimed: &BTreeSet<&str>,
    frames: Option<&FrameChange>,
    threshold: f64,
) -> Vec<KernelChange> {
    // A log knows of no kernels, which does not make the other run's new or gone.
    if frames.is_some_and(|frames| frames.phases.is_empty()) {
        return Vec::new();
    }
    let measure = if frames.is_some() { costs::kernels_in_a_frame } else { costs::kernels_by_launch };
    let (mut old, mut new) = (measure(before), measure(after));
    for name in untimed {
        old.remove(name);
        new.remove(name);
    }
    let change = |name: &str| {
        let (old, new) = (old.get(name), new.get(name));
        let time = Difference::between(old.map(|cost| cost.level), new.map(|cost| cost.level), threshold);
        let launches = old.or(new).filter(|_| frames.is_none()).map_or(1.0, |cost| cost.launches);
        KernelChange {
            name: name.into(),
            time,
            before_launches: old.map(|cost| cost.launches),
            after_launches: new.map(|cost| cost.launches),
            regression: false,
            effect: time.added_seconds() * launches,
        }
    };
    let names: BTreeSet<&str> = old.keys().chain(new.keys()).copied().collect();
    let mut kernels: Vec<KernelChange> = names.into_iter().map(change).collect();
    kernels.sort_by(|a, b| b.effect.abs().total_cmp(&a.effect.abs()));

    let all_kernels = || old.values().map(|cost| cost.level.seconds * cost.launches).sum();
    let least = LEAST_EFFECT * frames.and_then(|frames| frames.work.before_seconds).unwrap_or_else(all_kernels);
    // Work that moved into a kernel, from others or from the host, may well be a gain.
    let changed = kernels.iter().filter(|kernel| kernel.time.change != Change::Same);
    let is_a_loss = changed.map(|kernel| kernel.effect).sum::<f64>() >= least
        && frames.is_none_or(|frames| frames.work.change != Change::Faster)
        // What an untimed kernel saved shows only in the frame.
        && (untimed.is_empty() || frames.is_none_or(|frames| frames.work.added_seconds() >= least));
    for kernel in &mut kernels {
        kernel.regression = is_a_loss && kernel.time.change == Change::Slower && kernel.effect >= least;
    }
    kernels
}
