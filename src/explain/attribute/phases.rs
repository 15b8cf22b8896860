//! Gives each part's measured increase to the cause whose evidence began with it.

use std::collections::BTreeMap;

use super::comparison::{Comparison, Ledger, Shift, Suspect};
use super::cpu::{CPU, CpuEvidence};
use super::device::DeviceEvidence;
use super::host;
use super::side::{OperationUse, Parts};
use crate::explain::summary::unreadable;
use crate::explain::{Cause, Finding};
use crate::model::{SYSTEM, ThrottleReason, quantities as q};
use crate::report::words;
use crate::timeline::Operation;

const QUEUEING: &str = "Queueing";
const WHOLE_FRAME: &str = "Frame";

/// Largest first; they add up to the difference between the two sides, which must be positive.
pub fn attribute(comparison: &Comparison) -> Vec<Finding> {
    let program = comparison.program;
    let described = comparison.join.history.tracks(&q::DEVICE_INFO);
    let ids: Vec<&str> = match program.operations() {
        [] => described.iter().map(|([id, ..], _)| *id).collect(),
        operations => operations.iter().filter(|each| !each.on_cpu).map(|each| &*each.series.name.device).collect(),
    };
    let mut devices = BTreeMap::new();
    for id in ids {
        devices.entry(id).or_insert_with(|| DeviceEvidence::gather(comparison, id));
    }
    let mut case = Case { comparison, cpu: CpuEvidence::gather(comparison), devices, ledger: Ledger::default() };
    match comparison.before.parts.zip(comparison.after.parts) {
        Some((before, after)) => {
            let part = |value: fn(&Parts) -> f64| Shift { before: value(&before), after: value(&after) };
            host::attribute(comparison, &case.cpu, part(|parts| parts.host), part(|parts| parts.cpu), &mut case.ledger);
            case.commands(true, part(|parts| parts.kernels).rise());
            case.commands(false, part(|parts| parts.transfers).rise());
            case.queueing(part(|parts| parts.queueing));
        }
        None => case.logged_frame(),
    }
    case.ledger.close(comparison.of(|side| side.seconds).rise())
}

struct Case<'a> {
    comparison: &'a Comparison<'a>,
    cpu: CpuEvidence,
    devices: BTreeMap<&'a str, DeviceEvidence>,
    ledger: Ledger,
}

impl<'a> Case<'a> {
    fn operations(&self) -> impl Iterator<Item = (&'a Operation, &'a OperationUse, &'a OperationUse)> + use<'a> {
        let sides = self.comparison.before.operations.iter().zip(&self.comparison.after.operations);
        self.comparison
            .program
            .operations()
            .iter()
            .zip(sides)
            .map(|(operation, (before, after))| (operation, before, after))
    }

    /// Shares the growth of the kernels' or the transfers' part among those that grew.
    fn commands(&mut self, kernels: bool, seconds: f64) {
        let plain_part = if kernels { "Kernels" } else { "Transfers" };
        let grown = self.operations().filter(|(operation, before, after)| {
            operation.series.name.is_kernel() == kernels && after.seconds() > before.seconds()
        });
        let grown: Vec<_> = grown.collect();
        let growth: f64 = grown.iter().map(|(_, before, after)| after.seconds() - before.seconds()).sum();
        if grown.is_empty() {
            // Device time that used to hide behind host work is now waited for.
            let fact = "The program now waits for device work that used to run beside its own.".into();
            return self.ledger.charge(&Suspect::new(Cause::Unexplained, SYSTEM, fact), plain_part, seconds);
        }
        for (operation, before, after) in grown.into_iter().filter(|_| seconds > 0.0) {
            let time = Shift { before: before.seconds(), after: after.seconds() };
            let device = &*operation.series.name.device;
            let kind =
                self.comparison.join.history.tracks(&q::DEVICE_INFO).into_iter().find(|([id, ..], _)| *id == device);
            let part = &match kind {
                Some(([_, kind @ ("gpu" | "npu" | "dsp" | "fpga"), ..], _)) if kernels => {
                    format!("{} kernels", kind.to_uppercase())
                }
                _ => plain_part.into(),
            };
            let more_work = more_work(operation, before, after);
            let mut suspects: Vec<Suspect> = more_work.iter().cloned().collect();
            let mut seconds = seconds * time.rise() / growth;
            let evidence = self.devices.get(device);
            if operation.on_cpu {
                suspects.extend(self.cpu.slower.iter().cloned());
                if let Some((suspect, most)) = &self.cpu.starved {
                    let sized = suspects.iter().map(|suspect| suspect.factor).product::<f64>().min(time.factor());
                    let starved = (seconds * (1.0 - (sized - 1.0) / (time.factor() - 1.0))).min(*most).max(0.0);
                    self.ledger.charge(suspect, part, starved);
                    seconds -= starved;
                }
            } else {
                suspects.extend(evidence.and_then(|evidence| evidence.slower.clone()));
            }
            let left = self.ledger.share(&suspects, part, seconds, time.factor());
            // A kernel's time need not be in proportion to its range.
            let fallback = evidence
                .and_then(|evidence| evidence.contention.clone())
                .or(more_work.filter(|suspect| suspect.factor >= 1.2));
            let fact =
                || format!("{} went {} a frame, for the same work.", subject(operation), time.told(words::duration));
            self.ledger.charge(&fallback.unwrap_or_else(|| self.unexplained(device, fact())), part, left);
        }
    }

    fn queueing(&mut self, queueing: Shift) {
        let waits = |used: &OperationUse| used.launches * (used.queued.unwrap_or(0.0) + 1e-9);
        let slowest = self.operations().max_by(|a, b| (waits(a.2) - waits(a.1)).total_cmp(&(waits(b.2) - waits(b.1))));
        let device = slowest.map_or(SYSTEM, |(operation, ..)| &operation.series.name.device);
        let evidence = self.devices.get(device);
        let mut left = queueing.rise();
        let quota = self
            .cpu
            .starved
            .as_ref()
            .is_some_and(|(suspect, _)| suspect.cause == Cause::Throttle(ThrottleReason::Quota));
        if let Some(suspect) = evidence.and_then(|evidence| evidence.contention.as_ref()).filter(|_| !quota) {
            return self.ledger.charge(suspect, QUEUEING, left);
        }
        // The driver's threads and the waiting one need a CPU too.
        if let Some((suspect, most)) = &self.cpu.starved {
            self.ledger.charge(suspect, QUEUEING, left.min(*most));
            left -= left.min(*most);
        }
        let launches = self.comparison.of(|side| side.operations.iter().map(|used| used.launches).sum());
        let fact = format!("Commands went {} a frame.", launches.told(words::count));
        let more =
            (launches.factor() >= 1.05).then(|| Suspect::new(Cause::MoreWork, device, fact).at_most(launches.factor()));
        let suspects: Vec<Suspect> = more
            .into_iter()
            .chain(evidence.and_then(|evidence| evidence.slower.clone()))
            .chain(self.cpu.slower.clone())
            .collect();
        let left = self.ledger.share(&suspects, QUEUEING, left, queueing.factor());
        let fact = format!("Waiting while none of its commands ran went {} a frame.", queueing.told(words::duration));
        self.ledger.charge(&self.unexplained(device, fact), QUEUEING, left);
    }

    /// With no parts to go by, a device that was all but saturated is taken to set the pace, and else the CPU.
    fn logged_frame(&mut self) {
        let frame = self.comparison.of(|side| side.seconds);
        let load = |evidence: &DeviceEvidence| evidence.load.map(|load| load.after);
        let busiest = self.devices.iter().max_by(|a, b| load(a.1).unwrap_or(0.0).total_cmp(&load(b.1).unwrap_or(0.0)));
        let mut left = frame.rise();
        let mut suspects = Vec::new();
        let mut component = CPU;
        if busiest.and_then(|(_, evidence)| load(evidence)).is_none_or(|load| load < 0.85) {
            suspects.extend(self.cpu.slower.clone());
            if let Some((suspect, most)) = &self.cpu.starved {
                self.ledger.charge(suspect, WHOLE_FRAME, left.min(*most));
                left -= left.min(*most);
            }
        }
        if let Some((id, evidence)) = busiest.filter(|(_, evidence)| load(evidence).is_none_or(|load| load >= 0.85)) {
            component = id;
            suspects.extend(evidence.slower.clone().into_iter().chain(evidence.contention.clone()));
        }
        let left = self.ledger.share(&suspects, WHOLE_FRAME, left, frame.factor());
        let loaded = busiest
            .and_then(|(_, evidence)| evidence.load)
            .map(|load| format!(" The device's load went {}.", load.told(words::percent)));
        let fact = format!("A frame log does not say which part of the frame grew.{}", loaded.unwrap_or_default());
        self.ledger.charge(&self.unexplained(component, fact), WHOLE_FRAME, left);
    }

    fn unexplained(&self, component: &str, fact: String) -> Suspect {
        let mut suspect = Suspect::new(Cause::Unexplained, component, fact);
        suspect.evidence.push(match unreadable(self.comparison.join, self.comparison.program).as_slice() {
            [] => "No clock, throttle or load changed with it; memory bandwidth and the data itself are not measured."
                .into(),
            missing => format!("Could not read {}.", words::alternatives(missing)),
        });
        suspect
    }
}

fn subject(operation: &Operation) -> String {
    let name = &operation.series.name;
    if name.is_kernel() { format!("The kernel {}", name.label()) } else { format!("Transfers ({})", name.label()) }
}

fn more_work(operation: &Operation, before: &OperationUse, after: &OperationUse) -> Option<Suspect> {
    let launches = Shift { before: before.launches, after: after.launches };
    let work = Shift { before: before.work, after: after.work };
    let subject = subject(operation);
    let fact = match operation.series.name.is_kernel() {
        _ if before.launches == 0.0 => {
            format!("{subject} had not run before, and adds {} a frame.", words::duration(after.seconds()))
        }
        true if launches.factor() >= work.factor() * 0.97 => {
            format!("{subject} went {} launches a frame.", launches.told(words::count))
        }
        true => format!("{subject} went {} work items a frame.", work.told(words::count)),
        false => format!("{subject} went {} a frame.", work.told(words::bytes)),
    };
    let factor = launches.factor().max(work.factor());
    (factor >= 1.04).then(|| Suspect::new(Cause::MoreWork, &operation.series.name.device, fact).at_most(factor))
}
