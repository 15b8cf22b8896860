//! The thermal throttle counters of Intel processors, which act below cpufreq and so lower no limit.

use std::collections::BTreeMap;

use super::topology::{cpu_folder, read_list};
use crate::hardware::{Attribute, Counter, Driver, Host, Node, Source, Sources, sources};
use crate::model::quantities::{CPU_CORE_THROTTLES, THROTTLE_EVENTS, THROTTLED, THROTTLED_TIME};
use crate::model::units::{Count, Seconds};
use crate::model::{Readings, Signal, ThrottleReason, Time};

pub static DRIVER: Driver = Driver::new("x86_throttle", "Thermal throttle counters of Intel processors", discover);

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
        }
    }

    /// The new episodes, and the milliseconds of those that have just ended.
    fn read(&mut self) -> (Option<u64>, Option<u64>) {
        let episodes = self.count.increase(self.count_file.number());
        self.time_can_grow |= episodes > Some(0);
        if self.time_can_grow || self.last_milliseconds.is_none() {
            self.last_milliseconds = self.time.increase(self.time_file.number());
        }
        (episodes, self.last_milliseconds)
    }
}

struct Package {
    own: Counters,
    cores: BTreeMap<u32, (Counters, Signal<Count>)>,
    throttled: Signal<bool>,
    events: Signal<Count>,
    time: Signal<Seconds>,
}

impl Package {
    fn new(id: u32, folder: &Node) -> Self {
        let labels = [&*format!("package{id}"), ThrottleReason::Thermal.name()];
        let (throttled, events, time) = (THROTTLED.of(labels), THROTTLE_EVENTS.of(labels), THROTTLED_TIME.of(labels));
        Self { own: Counters::new(folder, "package"), cores: BTreeMap::new(), throttled, events, time }
    }
}

impl Source for Package {
    fn sample(&mut self, _: Time, out: &mut Readings) -> anyhow::Result<()> {
        // One hot spell shows in the package and in its cores, so the greatest counts and not the sum.
        let (mut episodes, mut milliseconds) = self.own.read();
        for (counters, signal) in self.cores.values_mut() {
            let (core_episodes, core_milliseconds) = counters.read();
            out.put(signal, core_episodes.map(|episodes| Count(episodes as f64)));
            (episodes, milliseconds) = (episodes.max(core_episodes), milliseconds.max(core_milliseconds));
        }
        out.put(&self.events, episodes.map(|episodes| Count(episodes as f64)));
        out.put(&self.time, milliseconds.map(|milliseconds| Seconds(milliseconds as f64 / 1e3)));
        out.put(&self.throttled, episodes.max(milliseconds).map(|grown| grown > 0));
        Ok(())
    }
}
