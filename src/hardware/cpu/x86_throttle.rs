//! The thermal throttle counters of Intel processors, which act below cpufreq and so lower no limit.
//!
//! The kernel counts an episode when it begins and adds its time when it ends. It adds none for one that is shorter than
//! a tick, or that begins over 10 °C below Tjmax, as all do under a large TCC offset. So an episode without its time may
//! be running or long over, and the package's temperature tells which.

use std::collections::BTreeMap;
use std::time::Duration;

use super::topology::{cpu_folder, read_list};
use crate::hardware::thermal::PackageSensor;
use crate::hardware::{Attribute, Counter, Driver, Host, Node, Source, Sources, Stopwatch, sources};
use crate::model::quantities::{CPU_CORE_THROTTLES, THROTTLE_EVENTS, THROTTLED, THROTTLED_TIME};
use crate::model::units::{Celsius, Count, Seconds};
use crate::model::{Readings, Signal, ThrottleReason, Time};

pub static DRIVER: Driver = Driver::new("x86_throttle", "Thermal throttle counters of Intel processors", discover);

/// With more headroom, an episode is over.
const COOLED: Celsius = Celsius(5.0);
/// The same for one that may not have begun: just after another's end, or before our first sample.
const AT_THE_TRIP: Celsius = Celsius(1.0);
/// Without a sensor, nothing else would end an episode that gets no time.
const LONGEST_WITHOUT_SENSOR: Duration = Duration::from_secs(60);
/// Episodes a second. So many without time mean a processor that is held at a trip which we cannot read.
const INCESSANT: f64 = 50.0;

/// Every thread shows the counters of its core and its package, so only the first of each is read.
fn discover(host: &Host) -> Sources {
    let (mut packages, mut misses) = (BTreeMap::new(), 0);
    for cpu in read_list(&host.sys("devices/system/cpu"), "online").unwrap_or_default() {
        let folder = cpu_folder(host, cpu);
        let counters = folder.join("thermal_throttle");
        if !counters.exists() {
            // A machine has the counters or it has not; a large one need not be asked about each CPU.
            misses += 1;
            if packages.is_empty() && misses == 8 {
                break;
            }
            continue;
        }
        let id = folder.number::<u32>("topology/physical_package_id").unwrap_or(0);
        let package = packages.entry(id).or_insert_with(|| Package::new(id, &counters));
        let core = folder.number("topology/core_id").unwrap_or(cpu);
        package.cores.entry(core).or_insert_with(|| {
            (Counters::new(&counters, "core"), CPU_CORE_THROTTLES.of([&format!("package{id}"), &core.to_string()]))
        });
    }
    sources(packages.into_values())
}

struct Counters {
    count_file: Attribute,
    count: Counter,
    time_file: Attribute,
    time: Counter,
    /// Time grows only after the count has, so a core that never throttles costs one read.
    time_can_grow: bool,
    last_milliseconds: Option<u64>,
    /// An episode has begun, and no time has come since.
    is_open: bool,
}

impl Counters {
    fn new(folder: &Node, scope: &str) -> Self {
        Self {
            count_file: folder.open(format!("{scope}_throttle_count")),
            count: Counter::default(),
            time_file: folder.open(format!("{scope}_throttle_total_time_ms")),
            time: Counter::default(),
            time_can_grow: scope == "package",
            last_milliseconds: None,
            is_open: false,
        }
    }

    /// The new episodes, and the milliseconds of those that have just ended.
    fn read(&mut self) -> (Option<u64>, Option<u64>) {
        let episodes = self.count.increase(self.count_file.number());
        self.time_can_grow |= episodes > Some(0);
        if self.time_can_grow || self.last_milliseconds.is_none() {
            self.last_milliseconds = self.time.increase(self.time_file.number());
        }
        self.is_open = (self.is_open || episodes > Some(0)) && self.last_milliseconds == Some(0);
        (episodes, self.last_milliseconds)
    }
}

struct Package {
    own: Counters,
    cores: BTreeMap<u32, (Counters, Signal<Count>)>,
    sensor: Option<PackageSensor>,
    stopwatch: Stopwatch,
    last_begun: Time,
    /// The last episode may have begun after the time that came with it, or before our first sample.
    may_be_open: bool,
    /// Seconds put for the running episode, which the kernel has yet to add.
    advanced: f64,
    throttled: Signal<bool>,
    events: Signal<Count>,
    time: Signal<Seconds>,
}

impl Package {
    fn new(id: u32, folder: &Node) -> Self {
        let labels = [&*format!("package{id}"), ThrottleReason::Thermal.name()];
        let mut own = Counters::new(folder, "package");
        Self {
            may_be_open: own.count_file.flag() == Some(true),
            own,
            cores: BTreeMap::new(),
            sensor: PackageSensor::find(folder.host(), id),
            stopwatch: Stopwatch::default(),
            last_begun: Time(0),
            advanced: 0.0,
            throttled: THROTTLED.of(labels),
            events: THROTTLE_EVENTS.of(labels),
            time: THROTTLED_TIME.of(labels),
        }
    }

    /// Whether an episode is running. The sensor is read only while one may be.
    fn is_in_episode(&mut self, now: Time) -> bool {
        let is_open = self.own.is_open || self.cores.values().any(|(core, _)| core.is_open);
        if !is_open && !self.may_be_open {
            return false;
        }
        let is_running = match self.sensor.as_mut().and_then(PackageSensor::headroom) {
            Some(headroom) => headroom <= if is_open { COOLED } else { AT_THE_TRIP },
            None => is_open && now.since(self.last_begun) < LONGEST_WITHOUT_SENSOR,
        };
        if !is_running {
            (self.own.is_open, self.may_be_open) = (false, false);
            self.cores.values_mut().for_each(|(core, _)| core.is_open = false);
        }
        is_running
    }
}

impl Source for Package {
    fn sample(&mut self, now: Time, out: &mut Readings) -> anyhow::Result<()> {
        // One hot spell shows in the package and in its cores, so the greatest counts and not the sum.
        let (mut episodes, mut milliseconds) = self.own.read();
        let package_cooled = milliseconds > Some(0);
        for (counters, signal) in self.cores.values_mut() {
            let (core_episodes, core_milliseconds) = counters.read();
            counters.is_open &= !package_cooled;
            out.put(signal, core_episodes.map(|episodes| Count(episodes as f64)));
            (episodes, milliseconds) = (episodes.max(core_episodes), milliseconds.max(core_milliseconds));
        }
        let (begun, timed) = (episodes.unwrap_or(0) as f64, milliseconds.unwrap_or(0) as f64 / 1e3);
        if begun > 0.0 {
            self.last_begun = now;
        }
        if timed > 0.0 {
            self.may_be_open = begun > 0.0;
        }
        let elapsed = self.stopwatch.lap(now);
        let is_running = self.is_in_episode(now);
        let was_running = self.advanced > 0.0;
        let guessed = if timed == 0.0 && (is_running || begun > INCESSANT * elapsed) { elapsed } else { 0.0 };
        let seconds = guessed + (timed - self.advanced).max(0.0);
        self.advanced = if is_running { (self.advanced - timed).max(0.0) + guessed } else { 0.0 };

        out.put(&self.events, episodes.map(|_| Count(begun)));
        out.put(&self.time, milliseconds.map(|_| Seconds(seconds)));
        let is_throttled = is_running || begun > 0.0 || (timed > 0.0 && !was_running);
        out.put(&self.throttled, episodes.or(milliseconds).map(|_| is_throttled));
        Ok(())
    }
}
