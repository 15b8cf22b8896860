//! What one run's frames and kernels cost.

use std::collections::BTreeMap;

use super::level::{Level, stretches, trimmed};
use crate::model::{Span, Timed, within};
use crate::timeline::{Frame, Operation, Program, Usage};

/// For a frame; or for a launch, where frames are not compared.
#[derive(Clone, Copy)]
pub struct KernelCost {
    pub level: Level,
    pub launches: f64,
}

pub fn frame_level(program: &Program, value: fn(&Frame) -> f64) -> Option<Level> {
    Level::of(&Vec::from_iter(stretches(program.frames()).map(|frames| mean(frames, value))))
}

/// Those that [`frame_level`] is the mean of.
pub fn usual_stretches(program: &Program, value: fn(&Frame) -> f64) -> Vec<&[Frame]> {
    trimmed(stretches(program.frames()).collect(), |frames| mean(frames, value))
}

fn mean(frames: &[Frame], value: fn(&Frame) -> f64) -> f64 {
    Frame::mean(frames, |frame| Some(value(frame))).unwrap_or(0.0)
}

/// By name, since a device's address differs from machine to machine.
fn kernels(program: &Program) -> BTreeMap<&str, Vec<&Operation>> {
    let mut named = BTreeMap::<_, Vec<_>>::new();
    for operation in program.operations().iter().filter(|operation| operation.name().is_kernel()) {
        named.entry(operation.name().label()).or_default().push(operation);
    }
    named
}

fn launch_seconds<'a>(usage: impl IntoIterator<Item = &'a Usage>) -> Option<f64> {
    let add = |(running, timed), usage: &Usage| (running + f64::from(usage.running), timed + f64::from(usage.timed));
    let (running, timed) = usage.into_iter().fold((0.0, 0.0), add);
    (timed > 0.0).then(|| running / timed)
}

pub fn untimed_kernels(program: &Program) -> impl Iterator<Item = &str> {
    let is_untimed = |operations: &[&Operation]| {
        let usage = || operations.iter().flat_map(|each| &each.usage);
        usage().next().is_some() && launch_seconds(usage()).is_none()
    };
    kernels(program).into_iter().filter_map(move |(name, operations)| is_untimed(&operations).then_some(name))
}

/// Kernels that ran only outside frames are left out.
pub fn kernels_in_a_frame(program: &Program) -> BTreeMap<&str, KernelCost> {
    let span_and_count = |frames: &[Frame]| {
        let count = frames.iter().map(|frame| f64::from(frame.count)).sum::<f64>();
        (Span::new(frames[0].span().start, frames[frames.len() - 1].span().end), count.max(1.0))
    };
    let parts: Vec<(Span, f64)> = stretches(program.frames()).map(span_and_count).collect();
    let cost = |operations: &[&Operation]| {
        let (mut seconds, mut launches) = (vec![0.0; parts.len()], vec![0.0; parts.len()]);
        for operation in operations {
            let overall = launch_seconds(&operation.usage).unwrap_or(0.0);
            for (index, &(span, frames)) in parts.iter().enumerate() {
                let used = || within(&operation.usage, span);
                let each = used().map(|(usage, share)| f64::from(usage.launches) * share).sum::<f64>() / frames;
                launches[index] += each;
                seconds[index] += each * launch_seconds(used().map(|(usage, _)| usage)).unwrap_or(overall);
            }
        }
        let cost = KernelCost { level: Level::of(&seconds)?, launches: Level::of(&launches)?.seconds };
        launches.iter().any(|&count| count > 0.0).then_some(cost)
    };
    kernels(program).into_iter().filter_map(|(name, operations)| Some((name, cost(&operations)?))).collect()
}

/// `launches` are those of the whole run.
pub fn kernels_by_launch(program: &Program) -> BTreeMap<&str, KernelCost> {
    let cost = |operations: &[&Operation]| {
        let all = || operations.iter().flat_map(|operation| &operation.usage);
        let timed: Vec<&Usage> = all().filter(|usage| usage.timed > 0.0).collect();
        let seconds: Vec<f64> = stretches(&timed).filter_map(|part| launch_seconds(part.iter().copied())).collect();
        Some(KernelCost { level: Level::of(&seconds)?, launches: all().map(|usage| f64::from(usage.launches)).sum() })
    };
    kernels(program).into_iter().filter_map(|(name, operations)| Some((name, cost(&operations)?))).collect()
}
