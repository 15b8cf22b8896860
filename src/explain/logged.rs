//! What the sensor columns of a frame log can show, and what they cannot.

use super::comparison::{Comparison, Suspect};
use super::throttles::component_name;
use super::{Cause, words};
use crate::hardware::quantities as q;

/// A log has a device's clock but not its limits, so a fall cannot be put down to the governor: a throttle looks
/// the same. Any other suspect is passed on as it is.
pub fn without_limits(comparison: &Comparison, device: &str, suspect: Suspect) -> Suspect {
    let history = comparison.join.history;
    let limits = [history.tracks(&q::DEVICE_FREQUENCY_LIMIT), history.tracks(&q::THROTTLED)].concat();
    if suspect.cause != Cause::Governor || limits.iter().any(|([id, _], _)| *id == device) {
        return suspect;
    }
    let clocks = history.tracks(&q::DEVICE_FREQUENCY).into_iter().filter(|([id, _], _)| *id == device);
    let falls = clocks.filter_map(|([_, clock], track)| Some((clock, comparison.fall(track, 0.015)?)));
    let name = component_name(comparison.join, device);
    let mut evidence: Vec<_> = falls
        .map(|(clock, fall)| format!("The {clock} clock of {name} fell {}.", fall.told(words::frequency)))
        .collect();

    let sensor = history.tracks(&q::TEMPERATURE).into_iter().find(|([sensor, _], _)| *sensor == device);
    let heat = sensor.and_then(|(_, track)| comparison.mean(track));
    evidence
        .extend(heat.map(|heat| format!("Its temperature went {}.", heat.told(|degrees| format!("{degrees:.0} °C")))));
    evidence.push("Could not read its clock limits, which would tell heat from a power limit or the governor.".into());
    Suspect { cause: Cause::Unexplained, evidence, ..suspect }
}
