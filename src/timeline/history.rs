//! The hardware's past, as far as explaining frames needs it.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Throttle, Track};
use crate::hardware::quantities as q;
use crate::hardware::{Definition, Key, Kind, Quantity, Sample, ThrottleReason};
use crate::units::Time;

/// The source of simulated readings. What is made from them says that it is simulated.
pub const SIMULATION: &str = "simulation";
const MAX_SIGNALS: usize = 20_000;

static KEPT: [&Definition; 19] = [
    &q::CPU_FREQUENCY.definition,
    &q::CPU_BUSY.definition,
    &q::CPU_FREQUENCY_LIMIT.definition,
    &q::CPU_FREQUENCY_MAX.definition,
    &q::CPU_INFO.definition,
    &q::CPU_PACKAGE.definition,
    &q::CPU_CAPACITY.definition,
    &q::TEMPERATURE.definition,
    &q::TEMPERATURE_HEADROOM.definition,
    &q::DEVICE_INFO.definition,
    &q::DEVICE_UTILIZATION.definition,
    &q::DEVICE_BUSY.definition,
    &q::DEVICE_APP_BUSY.definition,
    &q::DEVICE_FREQUENCY.definition,
    &q::DEVICE_FREQUENCY_LIMIT.definition,
    &q::DEVICE_FREQUENCY_MAX.definition,
    &q::DEVICE_POWER.definition,
    &q::DEVICE_MEMORY_USED.definition,
    &q::DEVICE_MEMORY.definition,
];

#[derive(Clone, Debug, Default)]
pub struct History {
    tracks: HashMap<Key, Track>,
    throttles: BTreeMap<(Box<str>, ThrottleReason), Throttle>,
    /// Spares each throttle reading a comparison of names.
    throttle_names: HashMap<Key, (Box<str>, ThrottleReason)>,
    /// Whether each source's last sample succeeded.
    sources: BTreeMap<Arc<str>, bool>,
    newest: Time,
}

impl History {
    pub(super) fn apply(&mut self, sample: &Sample) {
        self.newest = self.newest.max(sample.at);
        if self.sources.len() < MAX_SIGNALS {
            self.sources.insert(sample.source.clone(), sample.success);
        }
        for reading in sample.readings.as_slice() {
            let (key, definition) = (&reading.key, reading.key.definition());
            if key.is(&q::THROTTLED) || key.is(&q::THROTTLED_TIME) {
                match (self.throttle(key), definition.kind) {
                    (Some(throttle), Kind::Level) => throttle.set(sample.at, reading.value > 0.0, sample.valid_for),
                    (Some(throttle), Kind::Increase) => throttle.count(sample.at, reading.value),
                    (None, _) => {}
                }
            } else if KEPT.iter().any(|kept| std::ptr::eq(*kept, definition)) {
                let update = |track: &mut Track| match definition.kind {
                    Kind::Level => track.set(sample.at, reading.value, sample.valid_for),
                    Kind::Increase => track.add(sample.at, reading.value),
                };
                if let Some(track) = self.tracks.get_mut(key) {
                    update(track);
                } else if self.tracks.len() < MAX_SIGNALS {
                    update(self.tracks.entry(key.clone()).or_default());
                }
            }
        }
    }

    fn throttle(&mut self, key: &Key) -> Option<&mut Throttle> {
        if !self.throttle_names.contains_key(key) && self.throttle_names.len() < MAX_SIGNALS {
            let [component, reason] = key.labels() else { return None };
            let name = (component.clone(), ThrottleReason::from_name(reason)?);
            self.throttles.entry(name.clone()).or_insert_with(|| Throttle::new(component, name.1));
            self.throttle_names.insert(key.clone(), name);
        }
        self.throttles.get_mut(self.throttle_names.get(key)?)
    }

    /// An increase's track holds its rate per second.
    pub fn track<U, const N: usize>(&self, quantity: &'static Quantity<U, N>, labels: [&str; N]) -> Option<&Track> {
        self.tracks.get(quantity.of(labels).key())
    }

    /// Every signal of `quantity`, ordered by its labels.
    pub fn tracks<U, const N: usize>(&self, quantity: &Quantity<U, N>) -> Vec<([&str; N], &Track)> {
        let mut found: Vec<_> =
            self.tracks.iter().filter_map(|(key, track)| Some((key.labels_as(quantity)?, track))).collect();
        found.sort_by_key(|&(labels, _)| labels);
        found
    }

    /// Those that have been in force at all, ordered by component and reason.
    pub fn throttles(&self) -> impl Iterator<Item = &Throttle> {
        self.throttles.values().filter(|throttle| !throttle.episodes.is_empty())
    }

    pub fn failing_sources(&self) -> impl Iterator<Item = &str> {
        self.sources.iter().filter(|(_, success)| !**success).map(|(source, _)| &**source)
    }

    pub fn is_simulated(&self) -> bool {
        self.sources.contains_key(SIMULATION)
    }

    /// The time of the latest sample.
    pub fn newest(&self) -> Time {
        self.newest
    }

    /// Forgets what is older than `horizon`, and coarsens the rest to about `steps` in all.
    pub(super) fn bound(&mut self, horizon: Time, steps: usize) {
        self.tracks.retain(|_, track| track.valid_until() >= horizon);
        let changing = self.tracks.values().filter(|track| track.len() > 16).count();
        let most = steps / changing.max(1);
        self.tracks.values_mut().for_each(|track| track.bound(horizon, most));
        let most = (steps / 4 / self.throttles().count().max(1)).max(16);
        self.throttles.retain(|_, throttle| throttle.bound(horizon, most));
        self.throttle_names.retain(|_, name| self.throttles.contains_key(name));
    }
}
