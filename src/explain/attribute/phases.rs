//! Gives each phase's measured growth to the causes whose evidence began with it.

use std::collections::BTreeMap;

use super::causes::{CpuSuspects, DeviceSuspects, communication, compilation, kernel_work, more_work};
use super::comparison::Comparison;
use super::side::{OperationUse, Phases};
use super::suspect::{CPU, Findings, Suspect, reach};
use super::{activity, busy_times, host};
use crate::explain::{Cause, Evidence, Finding, Part, Shift, hardware};
use crate::model::{SYSTEM, ThrottleReason, quantities as q};
use crate::timeline::Operation;

/// Work on the other half of a core slows a kernel by up to this, with no wait for a CPU to show for it.
const SHARED_CORE_FACTOR: f64 = 1.9;
/// Against the kernels' growth. A program that blocks for less has some other way to wait.
const NEVER_WAITS: f64 = 0.1;
/// Where no wait was timed, the operation whose launches grew most is taken to wait longest.
const LEAST_WAIT_SECONDS: f64 = 1e-9;
/// Against the growth of queueing. Less building than this cannot be what launches wait for.
const FINISHED_AT_LAUNCH: f64 = 0.1;
/// In a frame log, a device with this load is taken to set the pace, and else the CPU.
const SATURATED: f64 = 0.85;

/// Largest first; they add up to the difference between the two sides, which must be positive.
pub fn attribute(comparison: &Comparison) -> Vec<Finding> {
    let ids = match comparison.program.operations() {
        [] => comparison.join.history.tracks(&q::DEVICE_INFO).iter().map(|([id, ..], _)| *id).collect(),
        _ => hardware::devices(comparison.program),
    };
    let devices = ids.into_iter().map(|id| (id, DeviceSuspects::find(comparison, id))).collect();
    let mut state =
        Attribution { comparison, cpu: CpuSuspects::find(comparison), devices, findings: Findings::default() };
    match comparison.before.phases.zip(comparison.after.phases) {
        Some((before, after)) => {
            let after = with_waits_corrected(comparison, &before, after);
            let shift = |value: fn(&Phases) -> f64| Shift { before: value(&before), after: value(&after) };
            host::attribute(comparison, &state.cpu, shift(|of| of.host), shift(|of| of.cpu), &mut state.findings);
            state.commands(Part::Kernels { device_kind: None }, shift(|of| of.kernels).rise());
            state.commands(Part::Transfers, shift(|of| of.transfers).rise());
            let (compiling, queueing) = (shift(|of| of.compiling), shift(|of| of.queueing));
            match compilation::find(compiling) {
                // Drivers finish a build at the program's first launch, which then waits in the queue.
                Some(suspect) if compiling.rise() >= FINISHED_AT_LAUNCH * queueing.rise() => {
                    state.findings.charge(&suspect, &Part::Compilation, compiling.rise() + queueing.rise().max(0.0));
                }
                suspect => {
                    suspect.inspect(|suspect| state.findings.charge(suspect, &Part::Compilation, compiling.rise()));
                    state.queueing(queueing);
                }
            }
        }
        None => {
            busy_times::attribute(comparison, &state.cpu, &mut state.findings).unwrap_or_else(|| state.logged_frame())
        }
    }
    let mut findings = state.findings.merge(comparison.of(|side| side.seconds).rise());
    activity::add_evidence(comparison, &mut findings);
    findings
}

/// Outside the device's calls, a wait is inferred frame by frame. Both sides together show where that went wrong.
fn with_waits_corrected(comparison: &Comparison, before: &Phases, mut after: Phases) -> Phases {
    let kernels = comparison.operations().filter(|(operation, ..)| operation.name().is_kernel());
    let grown = kernels.map(|(_, before, after)| after.seconds() - before.seconds()).sum::<f64>().max(0.0);
    let unaccounted = grown - (after.kernels - before.kernels);
    let inferred = |phases: &Phases| phases.kernels + phases.transfers + phases.queueing - phases.waiting;
    let moved = if unaccounted < 0.0 {
        // The host is held up elsewhere, and the device merely runs meanwhile.
        unaccounted.max(-(inferred(&after) - inferred(before)).max(0.0))
    } else if after.waiting < NEVER_WAITS * grown {
        // It polls without sleeping, which looks like work.
        unaccounted.min((after.host - before.host).max(0.0))
    } else {
        0.0
    };
    (after.kernels, after.host) = (after.kernels + moved, after.host - moved);
    after.cpu = (after.cpu - moved.max(0.0)).max(before.cpu.min(after.cpu));
    after
}

struct Attribution<'a> {
    comparison: &'a Comparison<'a>,
    cpu: CpuSuspects,
    devices: BTreeMap<&'a str, DeviceSuspects>,
    findings: Findings,
}

impl Attribution<'_> {
    /// Shares the growth of the kernels' or the transfers' phase among those that grew.
    fn commands(&mut self, phase: Part, seconds: f64) {
        let kernels = phase != Part::Transfers;
        let operations = self.comparison.operations().filter(|(operation, ..)| operation.name().is_kernel() == kernels);
        let grown: Vec<_> = operations.filter(|(_, before, after)| after.seconds() > before.seconds()).collect();
        let growth: f64 = grown.iter().map(|(_, before, after)| after.seconds() - before.seconds()).sum();
        if grown.is_empty() {
            let suspect = Suspect::new(Cause::Unexplained, SYSTEM, Evidence::OverlapLost);
            return self.findings.charge(&suspect, &phase, seconds);
        }
        let described = self.comparison.join.history.tracks(&q::DEVICE_INFO);
        for (operation, before, after) in grown.into_iter().filter(|_| seconds > 0.0) {
            let time = Shift { before: before.seconds(), after: after.seconds() };
            let id = &*operation.name().device;
            let part = &match described.iter().find(|([own, ..], _)| *own == id) {
                Some(&([_, kind @ ("gpu" | "npu" | "dsp" | "fpga"), ..], _)) if kernels => {
                    Part::Kernels { device_kind: Some(kind.into()) }
                }
                _ => phase.clone(),
            };
            if let Some(suspect) = communication::find(operation, before, after) {
                self.findings.charge(&suspect, part, seconds * time.rise() / growth);
                continue;
            }
            let more_work = more_work::of_operation(operation, before, after);
            let mut suspects = Vec::from_iter(more_work.clone());
            let (mut seconds, mut factor) = (seconds * time.rise() / growth, time.factor());
            let device = self.devices.get(id);
            if operation.is_on_the_cpu() {
                suspects.extend(self.cpu.slower.iter().cloned());
                if let Some((suspect, _)) = &self.cpu.starved {
                    let sized = suspects.iter().map(|suspect| suspect.factor).product::<f64>().clamp(1.0, factor);
                    // Causes multiply, so they share by their logarithms.
                    let share = (1.0 - sized.ln() / factor.ln()).min(reach(suspect, factor));
                    let starved = (seconds * share).max(0.0);
                    factor = factor.powf(1.0 - starved / seconds);
                    self.findings.charge(suspect, part, starved);
                    seconds -= starved;
                }
            } else {
                suspects.extend(device.and_then(|device| device.slower.clone()));
            }
            let left = self.findings.share(&suspects, part, seconds, factor);
            let same_work = Evidence::SameWorkSlower { operation: operation.name().kind.clone(), seconds: time };
            let fallback = device
                .and_then(|device| device.contention.clone())
                .or(more_work.filter(|suspect| suspect.factor >= more_work::CLEAR_FACTOR))
                .or_else(|| self.crowded_out(operation))
                .or_else(|| more_work::with_the_others(self.comparison, operation, time))
                .or_else(|| kernel_work::find(self.comparison, operation, time, self.clock_held(operation)));
            self.findings.charge(&fallback.unwrap_or_else(|| self.unexplained(id, same_work)), part, left);
        }
    }

    fn queueing(&mut self, seconds: Shift) {
        let waits = |used: &OperationUse| used.launches * (used.queued.unwrap_or(0.0) + LEAST_WAIT_SECONDS);
        let rises = self.comparison.operations().map(|(each, before, after)| (each, waits(after) - waits(before)));
        let id = rises.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(SYSTEM, |(operation, _)| &operation.name().device);
        let device = self.devices.get(id);
        let quota = matches!(&self.cpu.starved, Some((by, _)) if by.cause == Cause::Throttle(ThrottleReason::Quota));
        if let Some(suspect) = device.and_then(|device| device.contention.as_ref()).filter(|_| !quota) {
            return self.findings.charge(suspect, &Part::Queueing, seconds.rise());
        }
        let slower = device.and_then(|device| device.slower.clone()).into_iter().chain(self.cpu.slower.clone());
        let suspects: Vec<_> = more_work::in_queue(self.comparison, id).into_iter().chain(slower).collect();
        // The driver's threads and the waiting one need a CPU too.
        let left = self.starved(&Part::Queueing, seconds.rise());
        let left = self.findings.share(&suspects, &Part::Queueing, left, seconds.factor());
        self.findings.charge(&self.unexplained(id, Evidence::Queueing { seconds }), &Part::Queueing, left);
    }

    fn logged_frame(&mut self) {
        let frame = self.comparison.of(|side| side.seconds);
        let load = |device: &DeviceSuspects| device.load.map_or(0.0, |load| load.after);
        let busiest = self.devices.iter().max_by(|a, b| load(a.1).total_cmp(&load(b.1)));
        let device_load = busiest.and_then(|(_, device)| device.load);
        let saturated = device_load.map(|load| load.after >= SATURATED);
        let mut suspects = if saturated == Some(true) { Vec::new() } else { self.cpu.slower.clone() };
        let mut component = CPU;
        if let Some((id, device)) = busiest.filter(|_| saturated != Some(false)) {
            component = id;
            suspects.extend(device.slower.clone().into_iter().chain(device.contention.clone()));
        }
        let left = if saturated == Some(true) { frame.rise() } else { self.starved(&Part::WholeFrame, frame.rise()) };
        let left = self.findings.share(&suspects, &Part::WholeFrame, left, frame.factor());
        let suspect = self.unexplained(component, Evidence::NoPhasesInLog { device_load });
        self.findings.charge(&suspect, &Part::WholeFrame, left);
    }

    /// A thread that works more, or another program, leaves less of the CPUs to kernels that run on them.
    fn crowded_out(&self, operation: &Operation) -> Option<Suspect> {
        let factor = self.comparison.of(|side| side.phases.map_or(0.0, |phases| phases.kernels)).factor();
        let others = self
            .cpu
            .starved
            .as_ref()
            .filter(|(by, _)| by.cause == Cause::CpuContention && factor / by.factor < SHARED_CORE_FACTOR);
        let thread = self.cpu.thread.clone().map(|thread| Suspect::new(Cause::HostWork, CPU, thread));
        thread.or_else(|| Some(others?.0.clone())).filter(|_| operation.is_on_the_cpu())
    }

    fn clock_held(&self, operation: &Operation) -> bool {
        if operation.is_on_the_cpu() {
            return self.cpu.clocks_are_known && self.cpu.slower.is_empty();
        }
        let id = &*operation.name().device;
        let has_clock = self.comparison.join.history.track(&q::DEVICE_FREQUENCY, [id, "core"]).is_some();
        has_clock && self.devices.get(id).is_some_and(|device| device.slower.is_none())
    }

    /// Charges what a lack of CPUs can account for, and gives what is left.
    fn starved(&mut self, part: &Part, seconds: f64) -> f64 {
        let Some((suspect, most)) = &self.cpu.starved else { return seconds };
        self.findings.charge(suspect, part, seconds.min(*most));
        seconds - seconds.min(*most)
    }

    fn unexplained(&self, component: &str, evidence: Evidence) -> Suspect {
        let missing = hardware::unreadable(self.comparison.join, self.comparison.program);
        Suspect::new(Cause::Unexplained, component, evidence).and([Evidence::Unread(missing)])
    }
}
