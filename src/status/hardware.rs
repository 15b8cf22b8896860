//! The hardware's part of a status.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{DeviceStatus, SensorStatus, Status, ThrottleStatus};
use crate::model::{Key, Quantity, Span, Time, quantities as q};
use crate::pipeline::Pipeline;
use crate::timeline::History;

/// Loads are means over this, since one sample's is mostly noise.
const LOAD_PERIOD: Duration = Duration::from_secs(1);

/// A copy, since a scrape needs the original's lock.
struct Latest(BTreeMap<&'static str, Vec<(Key, f64)>>);

/// By device or CPU; a device's is its busiest engine's.
type Loads = BTreeMap<String, f64>;

pub fn read(pipeline: &Pipeline) -> Status {
    let (simulated, (devices, cpus)) =
        pipeline.with_timeline(|timeline| (timeline.history().is_simulated(), loads(timeline.history())));
    let latest = pipeline.with_current(|current| {
        let values =
            |quantity| current.values(quantity, Time::now()).map(|(key, value)| (key.clone(), value)).collect();
        q::ALL.iter().map(|quantity| (quantity.name, values(quantity))).collect()
    });
    let latest = Latest(latest.unwrap_or_default());
    let sensor = |([_, name], celsius): ([&str; 2], _)| SensorStatus { name: name.into(), celsius };
    let mut sensors: Vec<_> = latest.all(&q::TEMPERATURE).map(sensor).collect();
    sensors.sort_by(|a, b| b.celsius.total_cmp(&a.celsius));
    let throttle =
        |[component, reason]: [&str; 2]| ThrottleStatus { component: component.into(), reason: reason.into() };
    Status {
        simulated,
        devices: latest.accelerators(&devices).chain(latest.cpus(&cpus)).collect(),
        sensors,
        throttles: latest.throttles().map(throttle).collect(),
        ..Status::default()
    }
}

fn loads(history: &History) -> (Loads, Loads) {
    let span = [Span::new(history.newest() - LOAD_PERIOD, history.newest())];
    let mut devices = Loads::new();
    for ([device, _], track) in
        history.tracks(&q::DEVICE_BUSY).into_iter().chain(history.tracks(&q::DEVICE_UTILIZATION))
    {
        if let Some(load) = track.mean(&span) {
            devices.entry(device.into()).and_modify(|busiest| *busiest = busiest.max(load)).or_insert(load);
        }
    }
    let cpus = history.tracks(&q::CPU_BUSY).into_iter();
    (devices, cpus.filter_map(|([cpu], track)| Some((cpu.into(), track.mean(&span)?))).collect())
}

impl Latest {
    fn all<U, const N: usize>(&self, quantity: &'static Quantity<U, N>) -> impl Iterator<Item = ([&str; N], f64)> {
        let values = self.0.get(quantity.definition.name).into_iter().flatten();
        values.filter_map(|(key, value)| Some((key.labels_as(quantity)?, *value)))
    }

    fn one<U, const N: usize>(&self, quantity: &'static Quantity<U, N>, labels: [&str; N]) -> Option<f64> {
        self.all(quantity).find(|(own, _)| *own == labels).map(|(_, value)| value)
    }

    fn throttles(&self) -> impl Iterator<Item = [&str; 2]> {
        self.all(&q::THROTTLED).filter(|(_, on)| *on > 0.0).map(|(labels, _)| labels)
    }

    /// With only the temperature and the throttles of these components.
    fn part(&self, components: &BTreeSet<&str>) -> DeviceStatus {
        let sensors = self.all(&q::SENSOR_COMPONENT).filter(|([_, component], _)| components.contains(component));
        let sensors: BTreeSet<&str> = sensors.map(|([sensor, _], _)| sensor).collect();
        let temperatures = self.all(&q::TEMPERATURE).filter(|([sensor, _], _)| sensors.contains(sensor));
        let throttles = self.throttles().filter(|[component, _]| components.contains(component));
        let reasons: BTreeSet<String> = throttles.map(|[_, reason]| reason.into()).collect();
        DeviceStatus {
            celsius: temperatures.map(|(_, celsius)| celsius).reduce(f64::max),
            throttles: reasons.into_iter().collect(),
            ..DeviceStatus::default()
        }
    }

    fn accelerators(&self, loads: &Loads) -> impl Iterator<Item = DeviceStatus> {
        // A driver and an API may both describe one.
        let mut seen = BTreeSet::new();
        let described = self.all(&q::DEVICE_INFO).filter(move |([id, ..], _)| seen.insert(*id));
        described.map(|([id, _, _, model], _)| DeviceStatus {
            id: id.into(),
            model: model.into(),
            asleep: self.one(&q::DEVICE_ASLEEP, [id]) == Some(1.0),
            busy_ratio: loads.get(id).copied(),
            hertz: self.one(&q::DEVICE_FREQUENCY, [id, "core"]),
            max_hertz: self.one(&q::DEVICE_FREQUENCY_MAX, [id, "core"]),
            watts: self.one(&q::DEVICE_POWER, [id]),
            memory_used_bytes: self.one(&q::DEVICE_MEMORY_USED, [id]),
            ..self.part(&[id].into())
        })
    }

    fn cpus(&self, loads: &Loads) -> Vec<DeviceStatus> {
        let mut kinds = BTreeMap::<&str, (BTreeSet<&str>, BTreeSet<&str>)>::new();
        for ([cpu, policy, core], _) in self.all(&q::CPU_INFO) {
            let (cpus, components) = kinds.entry(core).or_default();
            cpus.insert(cpu);
            components.insert(policy);
        }
        if kinds.is_empty() && !loads.is_empty() {
            kinds.insert("", (loads.keys().map(String::as_str).collect(), BTreeSet::new()));
        }
        let row = |(core, (cpus, mut components)): (&str, (BTreeSet<&str>, BTreeSet<_>))| {
            let packages = self.all(&q::CPU_PACKAGE).filter(|([cpu, _], _)| cpus.contains(cpu));
            components.extend(packages.map(|([_, package], _)| package));
            let clocks = |quantity| self.all(quantity).filter(|([cpu], _)| cpus.contains(cpu)).map(|(_, hertz)| hertz);
            DeviceStatus {
                id: if cpus.len() == 1 { "1 CPU".into() } else { format!("{} CPUs", cpus.len()) },
                model: core.into(),
                busy_ratio: mean(cpus.iter().filter_map(|cpu| loads.get(*cpu).copied())),
                hertz: mean(clocks(&q::CPU_FREQUENCY)),
                max_hertz: clocks(&q::CPU_FREQUENCY_MAX).reduce(f64::max),
                ..self.part(&components)
            }
        };
        kinds.into_iter().map(row).collect()
    }
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}
