//! What changed about the CPUs that a program ran on.

use std::collections::{BTreeMap, BTreeSet};

use super::comparison::{Comparison, Shift, Suspect};
use super::side::Side;
use crate::explain::throttles::component_name;
use crate::explain::{Cause, Shape};
use crate::model::{SYSTEM, quota_component};
use crate::report::words;
use crate::timeline::{Core, Throttle};

/// The `component` of causes that belong to no one core.
pub const CPU: &str = "cpu";
/// A core with less of the program's CPU time than this was not in use.
const IN_USE: f64 = 0.02;

pub struct CpuEvidence {
    /// Causes that make the same work take more CPU time.
    pub slower: Vec<Suspect>,
    /// A cause that keeps threads from running, and the most seconds a frame that it can account for.
    pub starved: Option<(Suspect, f64)>,
    pub clocks_are_known: bool,
}

/// One core, on both sides.
struct Used<'a> {
    core: &'a Core<'a>,
    /// Its part in setting the program's pace.
    share: Shift,
    /// The work that it does in a second, against the fastest core at its highest clock.
    top_speed: f64,
    /// Its fall, if its clock fell with the change.
    clock: Option<Shift>,
}

impl Used<'_> {
    fn mean_share(&self) -> f64 {
        (self.share.before + self.share.after) / 2.0
    }

    fn lost_speed(&self) -> f64 {
        self.mean_share() * self.top_speed * self.clock.map_or(0.0, |clock| 1.0 - clock.factor())
    }
}

impl CpuEvidence {
    pub fn gather(comparison: &Comparison) -> Self {
        let cores = used_cores(comparison);
        let mut slower = lowered_clocks(comparison, &cores);
        slower.extend(migration(comparison, &cores));
        Self {
            slower,
            starved: quota(comparison).or_else(|| contention(comparison)),
            clocks_are_known: cores.iter().any(|used| used.core.frequency.is_some()),
        }
    }
}

fn used_cores<'a>(comparison: &'a Comparison) -> Vec<Used<'a>> {
    let cores = &comparison.join.cores;
    // Where its threads cannot be seen, the program is taken to be what keeps the cores busy.
    let shares = |side: &Side| -> BTreeMap<u32, f64> {
        let busy = |(&cpu, core): (&u32, &Core)| {
            (cpu, core.busy.and_then(|track| track.mean(&side.spans)).unwrap_or(0.0) + 1e-6)
        };
        let times =
            if side.threads.running() > 0.0 { side.threads.pace.clone() } else { cores.iter().map(busy).collect() };
        let all: f64 = times.values().sum();
        times.into_iter().map(|(cpu, time)| (cpu, time / all)).collect()
    };
    let (before, after) = (shares(&comparison.before), shares(&comparison.after));
    let fastest = cores.values().filter_map(|core| core.max_frequency).fold(0.0, f64::max);
    let used = |(cpu, core): (&u32, &'a Core<'a>)| {
        let share =
            Shift { before: before.get(cpu).copied().unwrap_or(0.0), after: after.get(cpu).copied().unwrap_or(0.0) };
        let top_speed =
            core.capacity.or(core.max_frequency.map(|max| max / fastest)).filter(|speed| *speed > 0.0).unwrap_or(1.0);
        let clock = core.frequency.and_then(|track| comparison.fall(track, 0.02)).filter(|clock| clock.after > 0.0);
        Used { core, share, top_speed, clock }
    };
    cores.iter().map(used).filter(|used| used.mean_share() > 0.0).collect()
}

/// Cores that were slowed for one reason.
struct Slowed<'a> {
    /// `None` if it was the governor.
    throttle: Option<&'a Throttle>,
    cores: Vec<&'a Used<'a>>,
}

/// A suspect for each throttle on the cores in use, and one for clocks that fell with no throttle.
fn lowered_clocks(comparison: &Comparison, cores: &[Used]) -> Vec<Suspect> {
    let mut groups = BTreeMap::new();
    // Where each core has a policy of its own, a line for each would say nothing more.
    let many_policies = cores.iter().map(|used| used.core.policy).collect::<BTreeSet<_>>().len() > 4;
    for used in cores {
        let throttle = comparison.throttle_on(|component| used.core.is_part_of(component));
        let slowed = match (throttle, used.clock) {
            (Some(_), Some(_)) => true,
            // Firmware can slow a core behind the kernel's back; else a clock that held says that it cost nothing.
            (Some(throttle), None) => {
                comparison.began(throttle) && (used.core.frequency.is_none() || &*throttle.component == SYSTEM)
            }
            // The clock of a core that the program left, or had not used, is not the program's concern.
            (None, Some(clock)) => {
                clock.factor() < 0.92 && used.share.before.min(used.share.after) >= IN_USE.min(0.5 / cores.len() as f64)
            }
            (None, None) => false,
        };
        if slowed {
            let key = throttle.map(|throttle| (throttle.reason, (!many_policies).then_some(&throttle.component)));
            groups.entry(key).or_insert(Slowed { throttle, cores: Vec::new() }).cores.push(used);
        }
    }
    let speed: f64 = cores.iter().map(|used| used.mean_share() * used.top_speed).sum();
    let lost = |group: &Slowed| group.cores.iter().map(|used| used.lost_speed()).sum::<f64>();
    let lost_in_all: f64 = groups.values().map(lost).sum();
    let matters = |group: &&Slowed| group.cores.iter().map(|used| used.mean_share()).sum::<f64>() >= 2.5 * IN_USE;
    let sized = |group: &Slowed| {
        let factor = (speed / (speed - lost_in_all)).powf(lost(group) / lost_in_all);
        Some(describe(comparison, group)?.at_most(if lost(group) > 0.0 { factor } else { f64::INFINITY }))
    };
    groups.values().filter(matters).filter_map(sized).collect()
}

fn describe(comparison: &Comparison, group: &Slowed) -> Option<Suspect> {
    let main = group.cores.iter().max_by(|a, b| a.lost_speed().total_cmp(&b.lost_speed()))?;
    let policy = if main.core.policy.is_empty() { CPU } else { main.core.policy };
    let fall = main.clock.map_or(String::new(), |clock| format!(" {}", clock.told(words::frequency)));
    let Some(throttle) = group.throttle else {
        let name = component_name(comparison.join, policy);
        return Some(Suspect::unthrottled_fall(policy, &name, &fall, main.core.limit.is_some()));
    };
    let name = component_name(
        comparison.join,
        if main.clock.is_some() && policy != CPU { policy } else { &throttle.component },
    );
    Some(comparison.blame(throttle, &name, &fall))
}

fn migration(comparison: &Comparison, cores: &[Used]) -> Option<Suspect> {
    if comparison.before.threads.running() == 0.0 || comparison.after.threads.running() == 0.0 {
        return None;
    }
    // Each core at the mean of its two clocks, so that a fall of a clock is not counted here too.
    let speed = |share: fn(&Shift) -> f64| -> f64 {
        cores
            .iter()
            .map(|used| {
                share(&used.share) * used.top_speed * used.clock.map_or(1.0, |clock| (1.0 + clock.factor()) / 2.0)
            })
            .sum()
    };
    let factor = speed(|share| share.before) / speed(|share| share.after);
    let mut kinds = BTreeMap::<(&str, u64), (Shift, &Core)>::new();
    for used in cores {
        let kind = kinds
            .entry((used.core.name, (used.top_speed * 20.0) as u64))
            .or_insert((Shift { before: 0.0, after: 0.0 }, used.core));
        kind.0 = Shift { before: kind.0.before + used.share.before, after: kind.0.after + used.share.after };
    }
    let (share, core) = kinds.into_values().max_by(|a, b| a.0.rise().total_cmp(&b.0.rise()))?;
    let kind = if core.name.is_empty() { "slower" } else { core.name };
    let of_cpu_time = comparison.of(|side| {
        let alike = |cpu: &u32| {
            comparison
                .join
                .cores
                .get(cpu)
                .is_some_and(|other| other.name == core.name && other.capacity == core.capacity)
        };
        side.threads.on_cpus.iter().filter(|(cpu, _)| alike(cpu)).map(|(_, time)| time).sum::<f64>()
            / side.threads.running()
    });
    let fact = format!(
        "Its threads moved to {kind} cores, whose share of its CPU time went {}.",
        of_cpu_time.told(words::percent)
    );
    let component = if core.policy.is_empty() { CPU } else { core.policy };
    (factor >= 1.05 && share.rise() >= 0.1).then(|| Suspect::new(Cause::Migration, component, fact).at_most(factor))
}

fn quota(comparison: &Comparison) -> Option<(Suspect, f64)> {
    let component = quota_component(&comparison.program.app.name);
    let throttle = comparison.throttle_on(|own| own == component)?;
    let cpu = comparison.of(|side| side.threads.process_cpu);
    // A quota that held all along explains a slowdown only if it got tighter.
    if !comparison.began(throttle) && cpu.factor() > 0.85 {
        return None;
    }
    let mut suspect = comparison.blame(throttle, "the program", "");
    let used = format!("The CPUs that it used went {}.", cpu.told(|cores| format!("{cores:.2}")));
    suspect.evidence.extend((cpu.before > 0.0).then_some(used));
    Some((suspect, f64::INFINITY))
}

fn contention(comparison: &Comparison) -> Option<(Suspect, f64)> {
    let cores = &comparison.join.cores;
    let busy = comparison.of(|side| cores.values().filter_map(|core| core.busy?.mean(&side.spans)).sum());
    let own = comparison.of(|side| side.threads.process_cpu);
    let others = Shift { before: (busy.before - own.before).max(0.0), after: (busy.after - own.after).max(0.0) };
    let others_fact = (others.rise() >= 0.15 && own.before > 0.0).then(|| {
        format!("Other programs' load went {} of the {} CPUs.", others.told(|load| format!("{load:.1}")), cores.len())
    });
    let ratio = comparison.of(|side| side.threads.queue_ratio());
    if ratio.after == 0.0 {
        // The kernel keeps no scheduler statistics, so only a machine that others filled up is evidence.
        let filled_up = others.rise() >= 0.5 && busy.after >= 0.9 * cores.len() as f64;
        return Some((Suspect::new(Cause::CpuContention, CPU, others_fact.filter(|_| filled_up)?), f64::INFINITY));
    }
    // Threads too short-lived to be seen are taken to wait as the others do.
    let waited = comparison
        .of(|side| side.threads.queue_ratio() * side.threads.running().max(side.threads.process_cpu) * side.seconds);
    let waits_for_itself = comparison.of(|side| side.threads.process_cpu * side.seconds).factor() > 1.25
        && busy.after > 0.0
        && others_fact.is_none();
    // Threads are sampled too seldom to give one spike's CPU time, which would pass for extra work.
    let is_unclear = waits_for_itself && comparison.shape == Shape::Spikes;
    if ratio.rise() < 0.1 || waited.rise() <= 0.0 || is_unclear {
        return None;
    }
    let fact = format!(
        "The time that its threads were ready but had no CPU went {} a frame, summed over them.",
        waited.told(words::duration)
    );
    let mut operations = comparison.before.operations.iter().zip(&comparison.after.operations);
    let cause = match waits_for_itself {
        false => Cause::CpuContention,
        true if operations.any(|(before, after)| after.work > 1.1 * before.work) => Cause::MoreWork,
        true => Cause::HostWork,
    };
    let mut suspect = Suspect::new(cause, CPU, fact);
    let own_doing = || "Other programs' load did not grow: it waits behind its own extra work.".to_owned();
    suspect.evidence.extend(others_fact.or(waits_for_itself.then(own_doing)));
    Some((suspect, 1.5 * waited.rise()))
}
