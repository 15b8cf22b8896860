//! The program's threads waited for a CPU, behind other programs or behind its own extra work.

use crate::explain::attribute::Comparison;
use crate::explain::attribute::suspect::{CPU, Suspect};
use crate::explain::{Cause, Evidence, Shape, Shift};

/// In CPUs. Background load comes and goes by less.
const LEAST_RISE_OF_OTHERS: f64 = 0.15;
/// Without scheduler statistics, only this many more CPUs' load, on a machine this full, is evidence.
const FILLING_RISE: f64 = 0.5;
const FULL_SHARE: f64 = 0.9;
/// For each second of running. Wake-ups alone move it by less.
const LEAST_RISE_OF_WAITING: f64 = 0.1;
/// Sharing cores and caches raises a frame's CPU time by less; more is the program's own work.
const OWN_CPU_FACTOR: f64 = 1.25;
/// The CPUs that it uses wander by less.
const SHARE_KEPT: f64 = 0.95;
/// An operation's work must grow by this much to be what the extra CPU time is for.
const MORE_WORK_FACTOR: f64 = 1.1;
/// The sampled waits are a lower bound: they miss the threads that came and went.
const UNSEEN_WAITING_FACTOR: f64 = 1.5;

pub fn find(comparison: &Comparison) -> Option<(Suspect, f64)> {
    let cores = &comparison.join.cores;
    let busy = comparison.of(|side| cores.values().filter_map(|core| core.busy?.mean(&side.spans)).sum());
    let own = comparison.of(|side| side.threads.process_cpu);
    let cpus_used = Shift { before: (busy.before - own.before).max(0.0), after: (busy.after - own.after).max(0.0) };
    let others = (cpus_used.rise() >= LEAST_RISE_OF_OTHERS && own.before > 0.0)
        .then_some(Evidence::OthersOnCpus { cpus_used, cpus: cores.len() });
    let ratio = comparison.of(|side| side.threads.queue_ratio());
    if ratio.after == 0.0 {
        let filled_up = cpus_used.rise() >= FILLING_RISE && busy.after >= FULL_SHARE * cores.len() as f64;
        return Some((Suspect::new(Cause::CpuContention, CPU, others.filter(|_| filled_up)?), f64::INFINITY));
    }
    // Threads too short-lived to be seen are taken to wait as the others do.
    let waited = comparison
        .of(|side| side.threads.queue_ratio() * side.threads.running().max(side.threads.process_cpu) * side.interval);
    let own_work = comparison.of(|side| side.threads.process_cpu * side.interval);
    // On a machine that was full already, others' load cannot grow much; but its own work would not cost it its share.
    let waits_for_itself =
        own_work.factor() > OWN_CPU_FACTOR && own.factor() >= SHARE_KEPT && busy.after > 0.0 && others.is_none();
    // Threads are sampled too seldom to give one spike's CPU time, which would pass for extra work.
    let is_unclear = waits_for_itself && comparison.shape == Shape::Spikes;
    // Threads that wake together are often put on one CPU, and wait for each other.
    let is_alone = !waits_for_itself && busy.after > 0.0 && cpus_used.after < LEAST_RISE_OF_OTHERS;
    if ratio.rise() < LEAST_RISE_OF_WAITING || waited.rise() <= 0.0 || is_unclear || is_alone {
        return None;
    }
    // A pool's work goes to the threads that have a CPU, so it loses more than the others' waits show.
    let cpus_at_work = comparison.of(|side| side.threads.process_cpu * side.interval / side.seconds);
    let factor = ((1.0 + ratio.after) / (1.0 + ratio.before)).max(1.0 / cpus_at_work.factor());
    let cause = match comparison.operations().any(|(_, before, after)| after.work > MORE_WORK_FACTOR * before.work) {
        _ if !waits_for_itself => Cause::CpuContention,
        true => Cause::MoreWork,
        false => Cause::HostWork,
    };
    let suspect = Suspect::new(cause, CPU, Evidence::RunQueue { seconds: waited }).at_most(factor);
    let others = others.or(waits_for_itself.then_some(Evidence::NoOthersOnCpus));
    Some((suspect.and(others), UNSEEN_WAITING_FACTOR * waited.rise()))
}
