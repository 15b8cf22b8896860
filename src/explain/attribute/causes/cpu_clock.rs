//! A throttle, the firmware or the governor lowered the clocks of the program's cores.

use std::collections::{BTreeMap, BTreeSet};

use super::cores::UsedCore;
use super::firmware;
use crate::explain::attribute::Comparison;
use crate::explain::attribute::suspect::{CPU, Suspect};
use crate::explain::{ClockFall, hardware};
use crate::model::SYSTEM;
use crate::timeline::Throttle;

/// A thread that only woke up on a core has less of the program's CPU time than this.
const IN_USE: f64 = 0.02;
/// Cores with less of it in all cannot have set the pace.
const LEAST_SHARE_SLOWED: f64 = 0.05;
/// A governor moves a clock by a step or two all the time.
const GOVERNOR_FALL_TO: f64 = 0.92;
/// With more, each core has a policy of its own, and a line for each would say nothing more.
const MOST_CLUSTERS: usize = 4;

/// Cores that were slowed for one reason.
struct Slowed<'a> {
    /// `None` if none was seen.
    throttle: Option<&'a Throttle>,
    cores: Vec<&'a UsedCore<'a>>,
}

/// A suspect for each throttle on the cores in use, and one for clocks that fell with no throttle.
pub fn find(comparison: &Comparison, cores: &[UsedCore]) -> Vec<Suspect> {
    let mut groups = BTreeMap::new();
    let many_policies = cores.iter().map(|used| used.core.policy).collect::<BTreeSet<_>>().len() > MOST_CLUSTERS;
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
                clock.factor() < GOVERNOR_FALL_TO
                    && used.share.before.min(used.share.after) >= IN_USE.min(0.5 / cores.len() as f64)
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
    let matters = |group: &&Slowed| group.cores.iter().map(|used| used.mean_share()).sum::<f64>() >= LEAST_SHARE_SLOWED;
    let sized = |group: &Slowed| {
        let factor = (speed / (speed - lost_in_all)).powf(lost(group) / lost_in_all);
        Some(suspect(comparison, group)?.at_most(if lost(group) > 0.0 { factor } else { f64::INFINITY }))
    };
    groups.values().filter(matters).filter_map(sized).collect()
}

fn suspect(comparison: &Comparison, group: &Slowed) -> Option<Suspect> {
    let main = group.cores.iter().max_by(|a, b| a.lost_speed().total_cmp(&b.lost_speed()))?;
    let policy = if main.core.policy.is_empty() { CPU } else { main.core.policy };
    let fall = main.clock.map(|hertz| ClockFall { hertz, clock: None });
    let Some(throttle) = group.throttle else {
        let fall = fall?;
        let below_the_kernel = firmware::find(comparison, main, policy, &fall);
        return below_the_kernel
            .or_else(|| Some(Suspect::unthrottled(comparison, policy, fall, main.core.limit.is_some())));
    };
    let id = if fall.is_some() && policy != CPU { policy } else { &throttle.component };
    Some(Suspect::throttle(comparison, throttle, hardware::component(comparison.join, id), fall))
}
