//! The cores that a program ran on.

use std::collections::BTreeMap;

use crate::explain::Shift;
use crate::explain::attribute::{Comparison, Side};
use crate::timeline::Core;

/// A mean of sampled clocks wanders by less.
const LEAST_CLOCK_FALL: f64 = 0.02;
/// Gives cores equal shares when none has a load to go by.
const LEAST_LOAD: f64 = 1e-6;

/// One core, on both sides.
pub struct UsedCore<'a> {
    pub core: &'a Core<'a>,
    /// Its part in setting the program's pace.
    pub share: Shift,
    /// The work that it does in a second, against the fastest core at its highest clock.
    pub top_speed: f64,
    /// Its fall, if its clock fell with the change.
    pub clock: Option<Shift>,
}

impl UsedCore<'_> {
    pub fn mean_share(&self) -> f64 {
        (self.share.before + self.share.after) / 2.0
    }

    pub fn lost_speed(&self) -> f64 {
        self.mean_share() * self.top_speed * self.clock.map_or(0.0, |clock| 1.0 - clock.factor())
    }
}

pub fn used<'a>(comparison: &'a Comparison) -> Vec<UsedCore<'a>> {
    let cores = &comparison.join.cores;
    // Where its threads cannot be seen, the program is taken to be what keeps the cores busy.
    let shares = |side: &Side| -> BTreeMap<u32, f64> {
        let busy = |(&cpu, core): (&u32, &Core)| {
            (cpu, core.busy.and_then(|track| track.mean(&side.spans)).unwrap_or(0.0) + LEAST_LOAD)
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
        let clock =
            core.frequency.and_then(|track| comparison.fall(track, LEAST_CLOCK_FALL)).filter(|clock| clock.after > 0.0);
        UsedCore { core, share, top_speed, clock }
    };
    cores.iter().map(used).filter(|used| used.mean_share() > 0.0).collect()
}
