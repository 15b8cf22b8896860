//! The latest state of the hardware, and the totals since the start.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use foldhash::fast::RandomState;

use super::layout::Layout;
use crate::model::quantities::{THROTTLE_EVENTS, THROTTLED, THROTTLED_TIME};
use crate::model::{Definition, Key, Kind, Reading, Sample, Time};

/// How long the total of an absent counter is kept, in case it comes back.
const MEMORY: Duration = Duration::from_secs(600);
/// Looking for such counters walks every series.
const FORGET_PERIOD: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Current {
    sources: Vec<SourceState>,
    series: Vec<Series>,
    by_key: HashMap<Key, usize, RandomState>,
    by_quantity: HashMap<&'static str, Vec<usize>, RandomState>,
    forget_due: Time,
}

pub struct SourceState {
    pub name: Arc<str>,
    pub at: Time,
    pub took: Duration,
    valid_for: Duration,
    success: bool,
    gone: bool,
    round: u64,
    layout: Layout<u32>,
}

impl SourceState {
    pub fn is_healthy(&self, now: Time) -> bool {
        self.success && self.is_fresh(now)
    }

    fn is_fresh(&self, now: Time) -> bool {
        now.since(self.at) <= self.valid_for
    }
}

struct Series {
    key: Key,
    /// The level, or the total.
    value: f64,
    /// The source that reports it, and that source's last sample to have it.
    owner: usize,
    round: u64,
    at: Time,
    role: Role,
}

enum Role {
    Level,
    Total,
    Throttle(Box<ThrottleTotals>),
    /// A total that the driver keeps of a throttle.
    ThrottleTotal,
}

impl Role {
    fn of(key: &Key) -> Self {
        match key.definition().kind {
            Kind::Level if key.is(&THROTTLED) => Self::Throttle(Box::default()),
            Kind::Level => Self::Level,
            Kind::Increase if key.is(&THROTTLED_TIME) || key.is(&THROTTLE_EVENTS) => Self::ThrottleTotal,
            Kind::Increase => Self::Total,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ThrottleTotals {
    pub seconds: f64,
    pub episodes: f64,
    timed_by_driver: bool,
    counted_by_driver: bool,
}

impl Current {
    pub fn apply(&mut self, sample: &Sample) {
        let owner = self.source_index(&sample.source);
        let source = &mut self.sources[owner];
        // What happened in a longer gap is not known.
        let elapsed = if source.is_fresh(sample.at) { sample.at.seconds_since(source.at) } else { 0.0 };
        (source.at, source.took, source.valid_for) = (sample.at, sample.took, sample.valid_for);
        (source.success, source.gone) = (sample.success, sample.is_stale_marker());
        source.round += 1;

        let mut layout = std::mem::take(&mut source.layout);
        for (position, reading) in sample.readings.as_slice().iter().enumerate() {
            let index = layout.place(position, &reading.key, || self.series_index(&reading.key) as u32);
            self.take(index as usize, reading, owner, elapsed);
        }
        self.sources[owner].layout = layout;

        if sample.at >= self.forget_due {
            self.forget_due = sample.at + FORGET_PERIOD;
            self.forget(sample.at);
        }
    }

    /// The levels or totals of one quantity that are present, in the order in which they first came.
    pub fn values(&self, quantity: &Definition, now: Time) -> impl Iterator<Item = (&Key, f64)> {
        self.present(quantity.name, now).map(|series| (&series.key, series.value))
    }

    pub fn value(&self, key: &Key, now: Time) -> Option<f64> {
        let series = &self.series[*self.by_key.get(key)?];
        self.is_present(series, now).then_some(series.value)
    }

    /// Keyed by their `THROTTLED` signals.
    pub fn throttle_totals(&self, now: Time) -> impl Iterator<Item = (&Key, ThrottleTotals)> {
        let throttles = self.present(THROTTLED.definition.name, now);
        throttles.filter_map(|series| match &series.role {
            Role::Throttle(totals) => Some((&series.key, **totals)),
            _ => None,
        })
    }

    pub fn sources(&self) -> impl Iterator<Item = &SourceState> {
        self.sources.iter().filter(|source| !source.gone)
    }

    fn present(&self, quantity: &'static str, now: Time) -> impl Iterator<Item = &Series> {
        let indices = self.by_quantity.get(quantity).into_iter().flatten();
        indices.map(|index| &self.series[*index]).filter(move |series| self.is_present(series, now))
    }

    fn is_present(&self, series: &Series, now: Time) -> bool {
        self.sources.get(series.owner).is_some_and(|source| source.round == series.round && source.is_fresh(now))
    }

    fn take(&mut self, index: usize, reading: &Reading, owner: usize, elapsed: f64) {
        let SourceState { at, round, .. } = self.sources[owner];
        if self.series[index].owner != owner && self.is_present(&self.series[index], at) {
            return;
        }
        let series = &mut self.series[index];
        let repeated = (series.owner, series.round) == (owner, round);
        (series.owner, series.round, series.at) = (owner, round, at);
        match &mut series.role {
            Role::Total => series.value += reading.value.max(0.0),
            Role::ThrottleTotal => self.take_driver_total(reading),
            Role::Level if repeated => {}
            Role::Level => series.value = reading.value,
            Role::Throttle(_) if repeated && series.value > 0.0 => {}
            Role::Throttle(totals) => {
                // The last value outlives an absence, so one failed read does not split an episode.
                let (was_on, is_on) = (series.value > 0.0, reading.value > 0.0);
                totals.episodes += f64::from(is_on && !was_on && !totals.counted_by_driver);
                totals.seconds += if is_on && !totals.timed_by_driver { elapsed } else { 0.0 };
                series.value = reading.value;
            }
        }
    }

    fn take_driver_total(&mut self, Reading { key, value }: &Reading) {
        let Some(labels) = key.labels_as(&THROTTLED_TIME).or_else(|| key.labels_as(&THROTTLE_EVENTS)) else { return };
        let index = self.series_index(THROTTLED.of(labels).key());
        let Role::Throttle(totals) = &mut self.series[index].role else { return };
        if key.is(&THROTTLED_TIME) {
            (totals.seconds, totals.timed_by_driver) = (totals.seconds + value.max(0.0), true);
        } else {
            (totals.episodes, totals.counted_by_driver) = (totals.episodes + value.max(0.0), true);
        }
    }

    fn source_index(&mut self, name: &Arc<str>) -> usize {
        self.sources.iter().position(|source| source.name == *name).unwrap_or_else(|| {
            let (at, took, valid_for, success, gone, round, layout) = Default::default();
            self.sources.push(SourceState { name: name.clone(), at, took, valid_for, success, gone, round, layout });
            self.sources.len() - 1
        })
    }

    fn series_index(&mut self, key: &Key) -> usize {
        self.by_key.get(key).copied().unwrap_or_else(|| {
            self.insert(Series {
                key: key.clone(),
                value: 0.0,
                owner: usize::MAX,
                round: 0,
                at: Time(0),
                role: Role::of(key),
            })
        })
    }

    fn insert(&mut self, series: Series) -> usize {
        let index = self.series.len();
        self.by_key.insert(series.key.clone(), index);
        self.by_quantity.entry(series.key.definition().name).or_default().push(index);
        self.series.push(series);
        index
    }

    fn forget(&mut self, now: Time) {
        let is_old = |series: &Series| now.since(series.at) > MEMORY;
        let is_lost = |source: &SourceState| now.since(source.at) > MEMORY.max(source.valid_for);
        let is_forgotten = |series: &Series| is_old(series) && !self.is_present(series, now);
        if !self.series.iter().any(is_forgotten) && !self.sources.iter().any(|source| source.gone && is_lost(source)) {
            return;
        }
        let keep: Vec<bool> = self.series.iter().map(|series| !is_forgotten(series)).collect();
        let mut new_owners = Vec::new();
        let mut kept_sources = 0..;
        self.sources.retain(|source| {
            let stays = !(source.gone && is_lost(source));
            new_owners.push(if stays { kept_sources.next() } else { None });
            stays
        });
        self.sources.iter_mut().for_each(|source| source.layout = Layout::default());
        self.by_key.clear();
        self.by_quantity.clear();
        for (series, _) in std::mem::take(&mut self.series).into_iter().zip(keep).filter(|(_, keep)| *keep) {
            let owner = new_owners.get(series.owner).copied().flatten().unwrap_or(usize::MAX);
            self.insert(Series { owner, ..series });
        }
    }
}

#[cfg(test)]
#[path = "current_tests.rs"]
mod tests;
