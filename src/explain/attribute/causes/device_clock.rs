//! A throttle or the governor lowered a device's clock.

use crate::explain::attribute::Comparison;
use crate::explain::attribute::suspect::Suspect;
use crate::explain::{Cause, ClockFall, Evidence, Shift, hardware};
use crate::model::{SYSTEM, quantities as q};

/// Boost clocks dither by less.
const LEAST_FALL: f64 = 0.015;
/// With no throttle to vouch for it, a fall must be more than a governor's single step.
const LEAST_UNTHROTTLED_FACTOR: f64 = 1.05;
/// Kernels run on the core clock, so another is named only if it fell further by this much.
const CORE_CLOCK_LEAD: f64 = 0.05;
/// A throttle that began this soon in the run leaves no reading of the clock before it.
const SHORTEST_SEEN_SECONDS: f64 = 0.5;
/// Governors lower the clock below about this load.
const IDLE_LOAD: f64 = 0.7;

pub fn find(comparison: &Comparison, device: &str, load: Option<Shift>) -> Option<Suspect> {
    let history = comparison.join.history;
    let clocks: Vec<_> =
        history.tracks(&q::DEVICE_FREQUENCY).into_iter().filter(|([id, _], _)| *id == device).collect();
    let falls = clocks.iter().filter_map(|&([_, clock], track)| {
        Some(ClockFall { hertz: comparison.fall(track, LEAST_FALL)?, clock: (clock != "core").then(|| clock.into()) })
    });
    let rank = |fall: &ClockFall| fall.hertz.factor() - if fall.clock.is_none() { CORE_CLOCK_LEAD } else { 0.0 };
    let fall = falls.filter(|fall| fall.hertz.after > 0.0).min_by(|a, b| rank(a).total_cmp(&rank(b)));
    let factor = fall.as_ref().map_or(f64::INFINITY, |fall| 1.0 / fall.hertz.factor());
    let Some(throttle) = comparison.throttle_on(|component| component == device || component == SYSTEM) else {
        let fall = fall.filter(|_| factor >= LEAST_UNTHROTTLED_FACTOR)?;
        return Some(unthrottled(comparison, device, fall, load).at_most(factor));
    };
    let clock = |quantity| history.track(quantity, [device, "core"])?.mean(&comparison.after.spans);
    let at_its_highest = clock(&q::DEVICE_FREQUENCY)
        .zip(clock(&q::DEVICE_FREQUENCY_MAX))
        .is_some_and(|(now, max)| hardware::is_at_its_highest(now, max));
    let before_is_unseen = comparison.before.elapsed() < SHORTEST_SEEN_SECONDS && !at_its_highest;
    let clock_is_unknown = clocks.is_empty() || before_is_unseen || &*throttle.component == SYSTEM;
    if fall.is_none() && !(comparison.began(throttle) && clock_is_unknown) {
        return None;
    }
    let suspect = Suspect::throttle(comparison, throttle, hardware::component(comparison.join, device), fall);
    Some(if before_is_unseen { suspect } else { suspect.at_most(factor) })
}

fn unthrottled(comparison: &Comparison, device: &str, fall: ClockFall, load: Option<Shift>) -> Suspect {
    if let Some(load) = load.filter(|load| load.after < IDLE_LOAD) {
        let (component, idle_share) = (hardware::component(comparison.join, device), Some(1.0 - load.after));
        return Suspect::new(Cause::Governor, device, Evidence::Governor { component, fall, idle_share });
    }
    let limits_are_known = hardware::limits_are_known(comparison.join.history, device);
    let heat = comparison.temperature(device).filter(|_| !limits_are_known);
    Suspect::unthrottled(comparison, device, fall, limits_are_known).and(heat)
}
