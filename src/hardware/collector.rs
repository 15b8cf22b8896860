//! One driver at work: its discovery, its sources, and when each is due.

use std::sync::Arc;
use std::time::Duration;

use super::host::{Machine, SampleRound};
use super::{Driver, HardwareSettings, Host, Sources};
use crate::model::{Readings, Sample, Time};

const CHECK_PERIOD: Duration = Duration::from_secs(2);
const IDLE_CHECK_PERIOD: Duration = Duration::from_secs(10);
/// How late a sample may be before the last one is stale. It covers the watchdog's wait for a blocked file.
const LATENESS: Duration = Duration::from_millis(1200);
const LONGEST_STRETCH: Duration = Duration::from_secs(2);

pub(super) struct Collector {
    driver: &'static Driver,
    pub host: Host,
    sources: Sources,
    sample: Sample,
    recent_costs: [Duration; 4],
    sample_due: Time,
    checked_at: Time,
    last_error: Option<String>,
}

impl Collector {
    pub fn discover(driver: &'static Driver, machine: &Arc<Machine>, now: Time) -> Self {
        SampleRound::begin(now);
        let host = Host::new(machine, driver.name);
        let sources = host.discover(driver.discover);
        tracing::debug!(collector = driver.name, sources = sources.len(), "discovered");
        let (took, valid_for, readings, recent_costs) = Default::default();
        let sample = Sample { source: driver.name.into(), at: now, took, valid_for, success: true, readings };
        Self { driver, host, sources, sample, recent_costs, sample_due: now, checked_at: now, last_error: None }
    }

    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    pub fn last_error(&self) -> Option<&str> {
        self.last_error.as_deref()
    }

    pub fn next_due(&self) -> Time {
        if self.is_empty() { self.check_due() } else { self.sample_due }
    }

    fn check_due(&self) -> Time {
        self.checked_at + if self.host.settings().is_idle() { IDLE_CHECK_PERIOD } else { CHECK_PERIOD }
    }

    /// Does what is due at `tick`, the time for which this turn was planned. `clock` stamps the samples.
    pub fn turn(&mut self, tick: Time, clock: &dyn Fn() -> Time, sink: &mut dyn FnMut(&Sample)) {
        if tick < self.next_due() {
            return;
        }
        if !self.is_empty() {
            self.read(clock);
            let period = self.period();
            self.sample_due = tick + period;
            // The last program may end before the next turn, which then comes an idle interval later.
            let longest_step = period.max(self.host.settings().idle_interval);
            self.sample.valid_for = period + longest_step + LATENESS + self.sample.took.min(LONGEST_STRETCH);
            sink(&self.sample);
        }
        if tick >= self.check_due() {
            self.checked_at = tick;
            if self.host.has_changed() {
                self.rediscover(tick, clock, sink);
            }
        }
    }

    fn rediscover(&mut self, tick: Time, clock: &dyn Fn() -> Time, sink: &mut dyn FnMut(&Sample)) {
        let (had_sources, sample_due) = (!self.is_empty(), self.sample_due);
        *self = Self::discover(self.driver, self.host.machine(), tick);
        if had_sources && self.is_empty() {
            sink(&Sample::stale_marker(self.sample.source.clone(), clock()));
        } else if had_sources {
            // The old sources were read a moment ago, so counters that start from here lose nothing.
            self.read(clock);
            self.sample_due = sample_due;
        }
    }

    fn read(&mut self, clock: &dyn Fn() -> Time) {
        let now = clock();
        SampleRound::begin(now);
        self.sample.readings.clear();
        let readings: &mut Readings = &mut self.sample.readings;
        let error = self.sources.iter_mut().filter_map(|source| source.sample(now, readings).err()).last();
        let error = error.map(|error| format!("{error:#}"));
        if let Some(error) = error.as_ref().filter(|_| self.last_error.is_none()) {
            tracing::warn!(collector = self.driver.name, "{error}");
        }
        let round = SampleRound::current();
        self.sample.success = error.is_none() && (round.answered > 0 || round.failed == 0);
        self.sample.at = now;
        self.sample.took = clock().since(now);
        self.last_error = error;
        self.recent_costs.rotate_left(1);
        self.recent_costs[0] = self.sample.took;
    }

    /// The least recent cost counts, since a busy machine makes any one sample look slow.
    fn period(&self) -> Duration {
        let cost = self.recent_costs.iter().min().copied().unwrap_or_default();
        let settings = self.host.settings();
        let own = self.driver.period.max(if settings.is_idle() { self.driver.idle_period } else { Duration::ZERO });
        let least = self.sources.iter().map(|source| source.period()).fold(own, Duration::max);
        settings.interval_now().max(least).max((cost * self.driver.duty).min(LONGEST_STRETCH))
    }
}

pub(super) fn enabled(settings: &HardwareSettings) -> impl Iterator<Item = &'static Driver> {
    super::DRIVERS.iter().copied().filter(|driver| driver.is_on(settings))
}

/// Runs the drivers on the caller's thread and clock, with no watchdog: the same files give the same samples.
pub struct Stepper(Vec<Collector>);

impl Stepper {
    pub fn new(settings: HardwareSettings, now: Time) -> Self {
        let machine = Machine::new(settings, false);
        Self(enabled(&machine.settings).map(|driver| Collector::discover(driver, &machine, now)).collect())
    }

    pub fn step(&mut self, now: Time, mut sink: impl FnMut(&Sample)) {
        self.0.iter_mut().for_each(|collector| collector.turn(now, &|| now, &mut sink));
    }
}
