//! What changed about a device that a program used.

use super::comparison::{Comparison, Shift, Suspect};
use super::side::Side;
use crate::explain::Cause;
use crate::explain::throttles::{component_name, is_at_its_highest};
use crate::model::{SYSTEM, Span, quantities as q};
use crate::report::words;
use crate::timeline::{History, OPENCL};

pub struct DeviceEvidence {
    /// A throttle or a governor.
    pub slower: Option<Suspect>,
    pub contention: Option<Suspect>,
    /// By the device's own counters.
    pub load: Option<Shift>,
}

impl DeviceEvidence {
    pub fn gather(comparison: &Comparison, device: &str) -> Self {
        let history = comparison.join.history;
        let load = load(history, device, &comparison.before.spans).zip(load(history, device, &comparison.after.spans));
        let load = load.map(|(before, after)| Shift { before, after });
        Self { slower: lowered_clock(comparison, device, load), contention: contention(comparison, device, load), load }
    }
}

/// Its busiest engine's.
pub fn load(history: &History, device: &str, spans: &[Span]) -> Option<f64> {
    let tracks = [history.tracks(&q::DEVICE_BUSY), history.tracks(&q::DEVICE_UTILIZATION)].concat();
    let own = tracks.into_iter().filter(|([id, engine], _)| *id == device && ![OPENCL, "memory"].contains(engine));
    own.filter_map(|(_, track)| track.mean(spans)).reduce(f64::max).map(|load| load.min(1.0))
}

pub fn limits_are_known(history: &History, device: &str) -> bool {
    history.watches_throttles_of(device)
        || history.tracks(&q::DEVICE_FREQUENCY_LIMIT).iter().any(|([id, _], _)| *id == device)
}

fn lowered_clock(comparison: &Comparison, device: &str, load: Option<Shift>) -> Option<Suspect> {
    let name = component_name(comparison.join, device);
    let clocks: Vec<_> =
        comparison.join.history.tracks(&q::DEVICE_FREQUENCY).into_iter().filter(|([id, _], _)| *id == device).collect();
    let falls = clocks.iter().filter_map(|([_, clock], track)| Some((*clock, comparison.fall(track, 0.015)?)));
    let rank = |(clock, fall): &(&str, Shift)| fall.factor() - if *clock == "core" { 0.05 } else { 0.0 };
    let fall = falls.filter(|(_, fall)| fall.after > 0.0).min_by(|a, b| rank(a).total_cmp(&rank(b)));
    let told = fall.map_or(String::new(), |(clock, fall)| {
        let which = if clock == "core" { String::new() } else { format!(" ({clock} clock)") };
        format!(" {}{which}", fall.told(words::frequency))
    });
    let factor = fall.map_or(f64::INFINITY, |(_, fall)| 1.0 / fall.factor());
    let Some(throttle) = comparison.throttle_on(|component| component == device || component == SYSTEM) else {
        let has_fallen = fall.is_some() && factor >= 1.05;
        return has_fallen.then(|| without_a_throttle(comparison, device, &told, load).at_most(factor));
    };
    // A throttle that began within a sample or two of the run leaves no reading of the clock before it.
    let clock = |quantity| comparison.join.history.track(quantity, [device, "core"])?.mean(&comparison.after.spans);
    let at_its_highest = clock(&q::DEVICE_FREQUENCY)
        .zip(clock(&q::DEVICE_FREQUENCY_MAX))
        .is_some_and(|(now, max)| is_at_its_highest(now, max));
    let before_is_unseen =
        comparison.before.spans.iter().map(|span| span.seconds()).sum::<f64>() < 0.5 && !at_its_highest;
    let clock_is_unknown = clocks.is_empty() || before_is_unseen || &*throttle.component == SYSTEM;
    if fall.is_none() && !(comparison.began(throttle) && clock_is_unknown) {
        return None;
    }
    let suspect = comparison.blame(throttle, &name, &told);
    Some(if before_is_unseen { suspect } else { suspect.at_most(factor) })
}

fn without_a_throttle(comparison: &Comparison, device: &str, told: &str, load: Option<Shift>) -> Suspect {
    let (history, name) = (comparison.join.history, component_name(comparison.join, device));
    if let Some(load) = load.filter(|load| load.after < 0.7) {
        let fact = format!(
            "The governor lowered {name}{told}, as it is idle {} of the time.",
            words::percent(1.0 - load.after)
        );
        return Suspect::new(Cause::Governor, device, fact);
    }
    let limits_are_known = limits_are_known(history, device);
    let mut suspect = Suspect::unthrottled_fall(device, &name, told, limits_are_known);
    let sensor = history.tracks(&q::TEMPERATURE).into_iter().find(|([sensor, _], _)| *sensor == device);
    let heat = sensor.filter(|_| !limits_are_known).and_then(|(_, track)| comparison.mean(track));
    suspect
        .evidence
        .extend(heat.map(|heat| format!("Its temperature went {}.", heat.told(|degrees| format!("{degrees:.0} °C")))));
    suspect
}

fn contention(comparison: &Comparison, device: &str, load: Option<Shift>) -> Option<Suspect> {
    let name = component_name(comparison.join, device);
    let own_app = &*comparison.program.app.name;
    // The kernel cuts a process's name to 15 bytes.
    let is_own = |app: &str| app == own_app || (app.len() == 15 && own_app.starts_with(app));
    let by_app = comparison.join.history.tracks(&q::DEVICE_APP_BUSY);
    let others = by_app.iter().filter(|([app, id, _], _)| *id == device && !is_own(app)).map(|([app, ..], track)| {
        let mean = |side: &Side| track.mean(&side.spans).map_or(0.0, |mean| mean * covered(track, side));
        (app, comparison.of(mean))
    });
    // An app that was there all along may be this program under another name, unless its own is listed too.
    let own_is_listed = by_app.iter().any(|([app, ..], _)| is_own(app));
    let rivals = others.filter(|(_, share)| share.rise() >= 0.07 && (own_is_listed || share.before < 0.02));
    if let Some((app, share)) = rivals.max_by(|a, b| a.1.rise().total_cmp(&b.1.rise())) {
        return Some(Suspect::new(
            Cause::DeviceContention,
            device,
            format!("{app}'s use of {name} went {}.", share.told(words::percent)),
        ));
    }
    let own = comparison.of(|side| {
        let on_it = comparison
            .program
            .operations()
            .iter()
            .zip(&side.operations)
            .filter(|(operation, _)| *operation.series.name.device == *device);
        on_it.map(|(_, used)| used.seconds()).sum::<f64>() / side.seconds
    });
    let load =
        load.filter(|load| own.before > 0.0 && load.rise() - own.rise() >= 0.07 && load.after - own.after >= 0.08)?;
    let fact = format!(
        "The load on {name} went {}, while this program's share went {}.",
        load.told(words::percent),
        own.told(words::percent)
    );
    Some(Suspect::new(Cause::DeviceContention, device, fact))
}

/// The share of a side during which a track has values: an app that is not listed uses nothing.
fn covered(track: &crate::timeline::Track, side: &Side) -> f64 {
    let with_values: f64 = side.spans.iter().flat_map(|&span| track.steps(span)).map(|(part, _)| part.seconds()).sum();
    with_values / side.spans.iter().map(|span| span.seconds()).sum::<f64>()
}
