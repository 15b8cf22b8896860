//! The program's threads moved to slower cores.

use std::collections::BTreeMap;

use super::cores::UsedCore;
use crate::explain::attribute::Comparison;
use crate::explain::attribute::suspect::{CPU, Suspect};
use crate::explain::{Cause, Evidence, Shift};
use crate::timeline::Core;

/// Cores whose top speeds fall in the same one of this many bands are of a kind.
const SPEED_BANDS: f64 = 20.0;
/// A thread is seen on one core a sample, so smaller changes of speed and of share come by chance.
const LEAST_FACTOR: f64 = 1.05;
const LEAST_SHARE_MOVED: f64 = 0.1;

pub fn find(comparison: &Comparison, cores: &[UsedCore]) -> Option<Suspect> {
    if comparison.before.threads.running() == 0.0 || comparison.after.threads.running() == 0.0 {
        return None;
    }
    let (mut speed, mut kinds) = (Shift::default(), BTreeMap::<_, (Shift, &Core)>::new());
    for used in cores {
        // Each core at the mean of its two clocks, so that a fall of a clock is not counted here too.
        let clock = used.clock.map_or(1.0, |clock| (1.0 + clock.factor()) / 2.0);
        speed.before += used.share.before * used.top_speed * clock;
        speed.after += used.share.after * used.top_speed * clock;
        let kind = (used.core.name, (used.top_speed * SPEED_BANDS) as u64);
        let (share, _) = kinds.entry(kind).or_insert((Shift::default(), used.core));
        share.before += used.share.before;
        share.after += used.share.after;
    }
    let factor = speed.before / speed.after;
    let (moved, core) = kinds.into_values().max_by(|a, b| a.0.rise().total_cmp(&b.0.rise()))?;
    let is_alike = |other: &Core| other.name == core.name && other.capacity == core.capacity;
    let share = comparison.of(|side| {
        let alike = side.threads.on_cpus.iter().filter(|(cpu, _)| comparison.join.cores.get(cpu).is_some_and(is_alike));
        alike.map(|(_, time)| time).sum::<f64>() / side.threads.running()
    });
    let evidence = Evidence::Migration { to_core: (!core.name.is_empty()).then(|| core.name.into()), share };
    let component = if core.policy.is_empty() { CPU } else { core.policy };
    (factor >= LEAST_FACTOR && moved.rise() >= LEAST_SHARE_MOVED)
        .then(|| Suspect::new(Cause::Migration, component, evidence).at_most(factor))
}
