//! One kernel takes longer for the same launches and range, on a device that is no slower.

use crate::explain::attribute::Comparison;
use crate::explain::attribute::suspect::Suspect;
use crate::explain::{Cause, Evidence, Shift};
use crate::timeline::Operation;

/// Another kernel held steady if it grew by less than this share of what this one did. A slower device slows all alike.
const STEADY_SHARE: f64 = 0.5;

pub fn find(comparison: &Comparison, kernel: &Operation, seconds: Shift, clock_held: bool) -> Option<Suspect> {
    let name = kernel.name();
    let others = comparison.other_kernels(kernel);
    let least_growth = others.filter_map(|(before, after)| Some(after.running? / before.running?)).reduce(f64::min);
    let others_held = least_growth.map(|factor| factor - 1.0 < STEADY_SHARE * (seconds.factor() - 1.0));
    let held = if others_held.is_some() { Evidence::OtherKernelsHeld } else { Evidence::ClockHeld };
    let slower = Evidence::SameWorkSlower { operation: name.kind.clone(), seconds };
    (name.is_kernel() && others_held.unwrap_or(clock_held))
        .then(|| Suspect::new(Cause::KernelWork, &name.device, slower).and([held]))
}
