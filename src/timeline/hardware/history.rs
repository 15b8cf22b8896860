//! The hardware's past, as far as explaining frames needs it.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::layout::Layout;
use crate::model::{
    AppId, Definition, Key, Kind, Owner, Quantity, Reading, Sample, ThrottleReason, Time, quantities as q,
    quota_component,
};
use crate::timeline::thinning::SHORT;
use crate::timeline::{Throttle, Track};

/// The source of simulated readings. What is made from them says that it is simulated.
pub const SIMULATION: &str = "simulation";
/// Several times what a machine of 1,024 CPUs has.
const MAX_SIGNALS: usize = 20_000;
/// More than there are drivers; a recording may name any number of sources.
const MAX_LAYOUTS: usize = 64;
/// Throttles change far less often than readings do.
const STEPS_FOR_AN_EPISODE: usize = 4;

static KEPT: &[&Definition] = &[
    &q::CPU_FREQUENCY.definition,
    &q::CPU_BUSY.definition,
    &q::CPU_FREQUENCY_LIMIT.definition,
    &q::CPU_FREQUENCY_MAX.definition,
    &q::CPU_INFO.definition,
    &q::CPU_PACKAGE.definition,
    &q::CPU_CAPACITY.definition,
    &q::CPU_GOVERNOR.definition,
    &q::CPU_ENERGY.definition,
    &q::CPU_POWER_LIMIT.definition,
    &q::SENSOR_COMPONENT.definition,
    &q::TEMPERATURE.definition,
    &q::TEMPERATURE_HEADROOM.definition,
    &q::DEVICE_INFO.definition,
    &q::DEVICE_UTILIZATION.definition,
    &q::DEVICE_BUSY.definition,
    &q::DEVICE_ACTIVITY.definition,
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
    tracks: Vec<(Key, Track)>,
    throttles: Vec<Throttle>,
    track_indices: HashMap<Key, u32>,
    throttle_indices: BTreeMap<(Box<str>, ThrottleReason, Owner), u32>,
    /// Whether each source's last sample succeeded.
    sources: BTreeMap<Arc<str>, bool>,
    layouts: BTreeMap<Arc<str>, Layout<Place>>,
    first: Option<Time>,
    newest: Time,
}

#[derive(Clone, Copy, Debug)]
enum Place {
    Track(Kind, u32),
    Throttle(Kind, u32),
    Nowhere,
}

impl History {
    pub fn apply(&mut self, sample: &Sample) {
        self.first.get_or_insert(sample.at);
        self.newest = self.newest.max(sample.at);
        let mut layout = self.layouts.remove(&sample.source).unwrap_or_default();
        let Sample { at, valid_for, .. } = *sample;
        for (position, &Reading { ref key, value }) in sample.readings.as_slice().iter().enumerate() {
            match layout.place(position, key, || self.place(key).unwrap_or(Place::Nowhere)) {
                Place::Track(Kind::Level, index) => self.tracks[index as usize].1.set(at, value, valid_for),
                Place::Track(Kind::Increase, index) => self.tracks[index as usize].1.add(at, value),
                Place::Throttle(Kind::Level, index) => self.throttles[index as usize].set(at, value > 0.0, valid_for),
                Place::Throttle(Kind::Increase, index) => self.throttles[index as usize].count(at, value),
                Place::Nowhere => {}
            }
        }
        if self.sources.len() < MAX_SIGNALS {
            self.sources.insert(sample.source.clone(), sample.success);
        }
        if self.layouts.len() < MAX_LAYOUTS && !sample.is_stale_marker() {
            self.layouts.insert(sample.source.clone(), layout);
        }
    }

    fn place(&mut self, key: &Key) -> Option<Place> {
        let definition = key.definition();
        if let Some([component, reason]) = key.labels_as(&q::THROTTLED).or_else(|| key.labels_as(&q::THROTTLED_TIME)) {
            let name = (Box::from(component), ThrottleReason::from_name(reason)?, key.owner().clone());
            if !self.throttle_indices.contains_key(&name) && self.throttles.len() < MAX_SIGNALS {
                self.throttle_indices.insert(name.clone(), self.throttles.len() as u32);
                self.throttles.push(Throttle::new(component, name.1, name.2.clone()));
            }
            return Some(Place::Throttle(definition.kind, *self.throttle_indices.get(&name)?));
        }
        let is_kept = KEPT.iter().any(|kept| std::ptr::eq(*kept, definition));
        if is_kept && !self.track_indices.contains_key(key) && self.tracks.len() < MAX_SIGNALS {
            self.track_indices.insert(key.clone(), self.tracks.len() as u32);
            self.tracks.push((key.clone(), Track::default()));
        }
        Some(Place::Track(definition.kind, *self.track_indices.get(key)?))
    }

    /// An increase's track holds its rate per second.
    pub fn track<U, const N: usize>(&self, quantity: &'static Quantity<U, N>, labels: [&str; N]) -> Option<&Track> {
        Some(&self.tracks[*self.track_indices.get(quantity.of(labels).key())? as usize].1)
    }

    /// Every signal of `quantity`, ordered by its labels.
    pub fn tracks<U, const N: usize>(&self, quantity: &Quantity<U, N>) -> Vec<([&str; N], &Track)> {
        let mut found: Vec<_> =
            self.tracks.iter().filter_map(|(key, track)| Some((key.labels_as(quantity)?, track))).collect();
        found.sort_by_key(|&(labels, _)| labels);
        found
    }

    /// Each app's share of each engine, with the engine's device.
    pub fn app_shares(&self) -> Vec<(AppId, &str, &Track)> {
        let shares = self.tracks.iter().filter_map(|(key, track)| {
            let [app, device, _] = key.labels_as(&q::DEVICE_APP_BUSY)?;
            Some((AppId::new(app, key.owner()), device, track))
        });
        shares.collect()
    }

    /// Those that have been in force at all, ordered by component and reason.
    pub fn throttles(&self) -> impl Iterator<Item = &Throttle> {
        self.throttle_indices
            .values()
            .map(|index| &self.throttles[*index as usize])
            .filter(|throttle| !throttle.episodes.is_empty())
    }

    pub fn quota_of(&self, AppId { name, owner }: &AppId) -> Option<&Throttle> {
        let name = (quota_component(name).into(), ThrottleReason::Quota, owner.clone());
        Some(&self.throttles[*self.throttle_indices.get(&name)? as usize])
    }

    /// Whether a throttle of `component` would have been seen.
    pub fn watches_throttles_of(&self, component: &str) -> bool {
        self.throttles.iter().any(|throttle| &*throttle.component == component)
    }

    pub fn failing_sources(&self) -> impl Iterator<Item = &str> {
        self.sources.iter().filter(|(_, success)| !**success).map(|(source, _)| &**source)
    }

    pub fn is_simulated(&self) -> bool {
        self.sources.contains_key(SIMULATION)
    }

    /// Whether `time` came while samples did.
    pub fn covers(&self, time: Time) -> bool {
        self.first.is_some_and(|first| (first..=self.newest).contains(&time))
    }

    /// The time of the latest sample.
    pub fn newest(&self) -> Time {
        self.newest
    }

    /// Forgets what is older than `horizon`, and coarsens the rest to about `steps` in all.
    pub fn bound(&mut self, horizon: Time, steps: usize) {
        let before = (self.tracks.len(), self.throttles.len());
        self.tracks.retain(|(_, track)| track.valid_until() >= horizon);
        let changing = self.tracks.iter().filter(|(_, track)| track.len() > SHORT).count();
        let most = steps / changing.max(1);
        self.tracks.iter_mut().for_each(|(_, track)| track.bound(horizon, most));
        let flickering = self.throttles.iter().filter(|throttle| throttle.episodes.len() > SHORT).count();
        let most = (steps / STEPS_FOR_AN_EPISODE / flickering.max(1)).max(SHORT);
        self.throttles.retain_mut(|throttle| throttle.bound(horizon, most));
        if before != (self.tracks.len(), self.throttles.len()) {
            self.layouts.clear();
            self.track_indices = self.tracks.iter().map(|(key, _)| key.clone()).zip(0..).collect();
            let names = self
                .throttles
                .iter()
                .map(|throttle| (throttle.component.clone(), throttle.reason, throttle.owner.clone()));
            self.throttle_indices = names.zip(0..).collect();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{History, Sample, Time, q};

    #[test]
    fn throttles_that_fired_once_leave_a_flickering_one_its_episodes() {
        let mut history = History::default();
        for step in 0..1000 {
            let mut sample = Sample::stale_marker("driver".into(), Time(step * 100_000_000));
            sample.valid_for = std::time::Duration::from_millis(300);
            sample.readings.put(&q::THROTTLED.of(["GPU", "power"]), step % 5 == 0);
            sample.readings.put(&q::THROTTLED.of([&format!("cpu{step}"), "power"]), true);
            history.apply(&sample);
        }
        history.bound(Time(0), 10_000);
        assert_eq!(history.throttles().map(|throttle| throttle.episodes.len()).max(), Some(200));
    }
}
