//! The program asked for more: more launches, larger ranges or more bytes.

use crate::explain::attribute::Comparison;
use crate::explain::attribute::side::OperationUse;
use crate::explain::attribute::suspect::{CPU, Suspect};
use crate::explain::{Cause, Evidence, Shift};
use crate::model::statistics::quantile;
use crate::timeline::Operation;

/// A kernel's time need not be in proportion to its range, so work that grew by this much takes what is left too.
pub const CLEAR_FACTOR: f64 = 1.2;
/// Launches counted in batches straddle frames, so a smaller growth comes by chance.
const LEAST_FACTOR: f64 = 1.04;
/// The same for all of a frame's operations together.
const LEAST_FACTOR_IN_ALL: f64 = 1.05;
/// Launches that grew this nearly as much as the work account for it.
const LAUNCHES_SHARE: f64 = 0.97;
/// Of its earlier launches. With fewer, an operation has stopped, or goes on under another name.
const GOES_ON: f64 = 0.5;
/// Of all kernels' time. Ranges that grew in less of it say nothing of the frame's input.
const LEAST_SHARE_GROWN: f64 = 0.1;
/// What a launch costs the host, at most.
const LAUNCH_SECONDS: f64 = 20e-6;

pub fn of_operation(of: &Operation, before: &OperationUse, after: &OperationUse) -> Option<Suspect> {
    let count = Shift { before: before.launches, after: after.launches };
    let work = Shift { before: before.work, after: after.work };
    let operation = of.name().kind.clone();
    let evidence = if before.launches == 0.0 {
        Evidence::NewOperation { operation, seconds: after.seconds() }
    } else if of.name().is_kernel() && count.factor() >= work.factor() * LAUNCHES_SHARE {
        Evidence::Launches { operation, count }
    } else {
        Evidence::Work { operation, items_or_bytes: work }
    };
    let factor = count.factor().max(work.factor());
    (factor >= LEAST_FACTOR).then(|| Suspect::new(Cause::MoreWork, &of.name().device, evidence).at_most(factor))
}

/// Some kernels loop over their input, so a larger batch lengthens them and leaves their ranges as they were.
pub fn with_the_others(comparison: &Comparison, of: &Operation, seconds: Shift) -> Option<Suspect> {
    let name = of.name();
    let others = || comparison.other_kernels(of).filter(|(before, _)| before.work > 0.0);
    let grown = || others().filter(|(before, after)| after.work >= CLEAR_FACTOR * before.work);
    let time = |(before, _): (&OperationUse, _)| before.seconds();
    let share = grown().map(time).sum::<f64>() / (seconds.before + others().map(time).sum::<f64>());
    let factor = quantile(grown().map(|(before, after)| after.work / before.work), 0.5);
    let slower = Evidence::SlowerWithOthersWork { operation: name.kind.clone(), seconds, factor };
    (name.is_kernel() && share >= LEAST_SHARE_GROWN && seconds.factor() <= factor * CLEAR_FACTOR)
        .then(|| Suspect::new(Cause::MoreWork, &name.device, slower))
}

pub fn in_queue(comparison: &Comparison, device: &str) -> Option<Suspect> {
    let count = comparison.commands();
    (count.factor() >= LEAST_FACTOR_IN_ALL)
        .then(|| Suspect::new(Cause::MoreWork, device, Evidence::Commands { count }).at_most(count.factor()))
}

/// When all that a frame gives the device grows, the host's share of it is taken to have grown too.
pub fn on_host(comparison: &Comparison, cpu_seconds: Shift) -> Option<Suspect> {
    let goes_on = |before: &OperationUse, after: &OperationUse| after.launches >= GOES_ON * before.launches;
    let recurring = comparison.operations().filter(|(_, before, after)| before.work > 0.0 && goes_on(before, after));
    let by_size = recurring.map(|(_, before, after)| after.work / before.work).reduce(f64::min)?;
    let commands = comparison.commands();
    let by_launches = 1.0 + (commands.rise() * LAUNCH_SECONDS / cpu_seconds.before).min(commands.factor() - 1.0);
    let factor = by_size.max(by_launches);
    let evidence = Evidence::HostWorkWithDeviceWork { cpu_seconds };
    (factor >= LEAST_FACTOR_IN_ALL).then(|| Suspect::new(Cause::MoreWork, CPU, evidence).at_most(factor))
}
