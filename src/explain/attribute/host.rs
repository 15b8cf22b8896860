//! Gives the growth of the time outside the device's calls to causes.

use super::causes::{CpuSuspects, more_work};
use super::comparison::Comparison;
use super::suspect::{CPU, Findings, Suspect};
use crate::explain::{Cause, CoreSpeed, Evidence, Part, Shape, Shift};
use crate::model::within;
use crate::timeline::{Frame, has_irregular_gaps};

/// CPU time wanders by less.
const LEAST_CPU_FACTOR: f64 = 1.04;
/// Against the extra work. Less blocked time than this is the error in measuring that work.
const LEAST_BLOCKED_SHARE: f64 = 0.25;
/// Sharing a core's caches costs up to this much CPU time.
const SHARED_CACHE_FACTOR: f64 = 1.3;
/// Of the time that more work would have added to a frame. If the whole process's CPU time grew by less, none was new.
const LEAST_SHARE_NEW: f64 = 0.25;
const GAPS_LOOKED_AT: usize = 256;

/// `host` is wall time, and `cpu` all threads' CPU time within it.
pub fn attribute(comparison: &Comparison, found: &CpuSuspects, host: Shift, cpu: Shift, findings: &mut Findings) {
    if host.rise() <= 0.0 {
        return;
    }
    let in_all = if_merely_uncovered(comparison, cpu);
    let extra_cpu = if cpu.factor() >= LEAST_CPU_FACTOR && in_all.is_none() { cpu.rise() } else { 0.0 };
    let threads_at_once = (cpu.before / host.before).max(1.0);
    let not_working = host.rise() - extra_cpu / threads_at_once;
    let starved = found.starved.as_ref().map_or(0.0, |(_, most)| not_working.clamp(0.0, *most));
    // More CPU time lengthens a frame by as much at most, if one thread does all of it.
    let mut working = extra_cpu.min(host.rise() - starved);
    let mut blocked = host.rise() - starved - working;
    if blocked < working * LEAST_BLOCKED_SHARE {
        (working, blocked) = (working + blocked, 0.0);
    }
    if let Some((suspect, _)) = &found.starved {
        findings.charge(suspect, &Part::HostBlocked, starved);
    }
    let slow = comparison.after.spans.iter().flat_map(|&span| within(comparison.program.frames(), span));
    let slow: Vec<Frame> = slow.map(|(frame, _)| *frame).take(GAPS_LOOKED_AT).collect();
    let doubt = (comparison.shape != Shape::Spikes && has_irregular_gaps(&slow)).then_some(Evidence::IrregularGaps);
    let evidence =
        Evidence::HostBlocked { host_seconds: host, cpu_seconds: in_all.unwrap_or(cpu), with_waits: in_all.is_some() };
    findings.charge(&Suspect::new(Cause::HostBlocked, CPU, evidence).and(doubt), &Part::HostBlocked, blocked);

    let suspects: Vec<_> = found.slower.iter().cloned().chain(more_work::on_host(comparison, cpu)).collect();
    let left = findings.share(&suspects, &Part::HostWork, working, cpu.factor());
    let cores = match (found.clocks_are_known, found.slower.is_empty()) {
        (true, true) => CoreSpeed::Same,
        (true, false) => CoreSpeed::Slower,
        (false, _) => CoreSpeed::Unread,
    };
    let suspect = match &found.starved {
        Some((suspect, _)) if cpu.factor() < SHARED_CACHE_FACTOR && starved > left => suspect,
        _ => &Suspect::new(Cause::HostWork, CPU, Evidence::HostWork { cpu_seconds: cpu, cores })
            .and(found.thread.clone()),
    };
    findings.charge(suspect, &Part::HostWork, left);
}

/// Work that one thread does while another waits for the device counts only once those waits get shorter.
/// Where that is all that happened, this gives the whole process's CPU time, which is sampled too seldom for spikes.
fn if_merely_uncovered(comparison: &Comparison, cpu: Shift) -> Option<Shift> {
    let in_all = comparison.of(|side| side.threads.process_cpu * side.interval);
    let is_sampled = comparison.shape != Shape::Spikes && in_all.before > 0.0 && in_all.after > 0.0;
    // Work may take the place of a driver's spin, and then adds only as much CPU time as it adds to the frame.
    let added = cpu.rise().min(comparison.of(|side| side.seconds).rise());
    (is_sampled && cpu.factor() >= LEAST_CPU_FACTOR && in_all.rise() < LEAST_SHARE_NEW * added).then_some(in_all)
}
