//! The program's control group used up its CPU quota.

use crate::explain::attribute::Comparison;
use crate::explain::attribute::suspect::Suspect;
use crate::explain::{Component, Evidence, Shape};
use crate::model::quota_component;

/// A quota that held all along explains a slowdown only if it got tighter, and so cut the CPUs used to this.
const TIGHTENED_TO: f64 = 0.85;

pub fn find(comparison: &Comparison) -> Option<(Suspect, f64)> {
    let component = quota_component(&comparison.program.app.name);
    let throttle = comparison.throttle_on(|own| own == component)?;
    let cpus = comparison.of(|side| side.threads.process_cpu);
    let suspect = Suspect::throttle(comparison, throttle, Component::Program, None);
    // A single long frame is one that met the end of the allowance.
    (comparison.began(throttle) || comparison.shape == Shape::Spikes || cpus.factor() <= TIGHTENED_TO)
        .then(|| (suspect.and((cpus.before > 0.0).then_some(Evidence::CpusUsed(cpus))), f64::INFINITY))
}
