//! Why the time outside OpenCL calls grew.

use super::comparison::{Comparison, Ledger, Shift, Suspect};
use super::cpu::{CPU, CpuEvidence};
use crate::explain::Cause;
use crate::report::words;

const WORK: &str = "CPU work";
const BLOCKED: &str = "Host, not running";

/// `host` is wall time, and `cpu` all threads' CPU time within it.
pub fn attribute(comparison: &Comparison, evidence: &CpuEvidence, host: Shift, cpu: Shift, ledger: &mut Ledger) {
    if host.rise() <= 0.0 {
        return;
    }
    let extra_cpu = if cpu.factor() >= 1.04 { cpu.rise() } else { 0.0 };
    let threads_at_once = (cpu.before / host.before).max(1.0);
    let starved = evidence
        .starved
        .as_ref()
        .map_or(0.0, |(_, most)| (host.rise() - extra_cpu / threads_at_once).clamp(0.0, *most));
    // More CPU time lengthens a frame by as much at most, if one thread does all of it.
    let mut working = extra_cpu.min(host.rise() - starved);
    let mut blocked = host.rise() - starved - working;
    if blocked < working / 4.0 {
        (working, blocked) = (working + blocked, 0.0);
    }
    if let Some((suspect, _)) = &evidence.starved {
        ledger.charge(suspect, BLOCKED, starved);
    }
    let fact = format!(
        "Time outside OpenCL went {} a frame while CPU time went {}, so the program was asleep, in I/O or on a lock.",
        host.told(words::duration),
        cpu.told(words::duration)
    );
    ledger.charge(&Suspect::new(Cause::HostBlocked, CPU, fact), BLOCKED, blocked);

    let mut suspects = evidence.slower.clone();
    suspects.extend(larger_frames(comparison, cpu));
    let left = ledger.share(&suspects, WORK, working, cpu.factor());
    match &evidence.starved {
        // Sharing a core's caches costs some CPU time too.
        Some((suspect, _)) if cpu.factor() < 1.3 && starved > left => ledger.charge(suspect, WORK, left),
        _ => {
            let hardware = match (evidence.clocks_are_known, evidence.slower.is_empty()) {
                (true, true) => "on cores that were no slower",
                (true, false) => "more than slower cores explain",
                (false, _) => "though the CPU's clocks could not be read to rule out slower cores",
            };
            let fact = format!("CPU time outside OpenCL went {} a frame, {hardware}.", cpu.told(words::duration));
            ledger.charge(&Suspect::new(Cause::HostWork, CPU, fact), WORK, left);
        }
    }
}

/// When all that a frame gives the device grows, the host's share of it is taken to have grown too.
fn larger_frames(comparison: &Comparison, cpu: Shift) -> Option<Suspect> {
    let pairs = comparison.before.operations.iter().zip(&comparison.after.operations);
    let recurring: Vec<_> = pairs.filter(|(before, after)| before.work > 0.0 && after.work > 0.0).collect();
    let by_size = recurring.iter().map(|(before, after)| after.work / before.work).reduce(f64::min)?;
    let by_launches = comparison.of(|side| side.operations.iter().map(|operation| operation.launches).sum());
    // A launch costs the host some microseconds.
    let by_launches = 1.0 + (by_launches.rise() * 20e-6 / cpu.before).min(by_launches.factor() - 1.0);
    let factor = by_size.max(by_launches);
    let fact = format!("CPU time went {} a frame along with the work given to the device.", cpu.told(words::duration));
    (factor >= 1.05).then(|| Suspect::new(Cause::MoreWork, CPU, fact).at_most(factor))
}
