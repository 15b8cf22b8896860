//! Gives programs' devices the ids that the hardware has, and stands in for readings that no driver offers.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use accel_protocol::{DeviceKind, PciAddress};

use super::totals::EXPIRY;
use super::{History, Method, OVERFLOW};
use crate::model::units::{Celsius, Present, Ratio, Seconds};
use crate::model::{Readings, Sample, Time, quantities as q};

/// The source of what is known only through programs' calls. Its `driver` and `engine` are their API.
const OPENCL: &str = "opencl";
/// Programs name their own devices, so the number needs a bound.
const MAX_DEVICES: usize = 64;
/// Several of the probe's periods between readings, and of the pipeline's between samples.
const TEMPERATURE_HOLDS: Duration = Duration::from_secs(15);
const SAMPLE_HOLDS: Duration = Duration::from_secs(5);
/// In °C. A board with no sensor answers with something outside.
const PLAUSIBLE_TEMPERATURES: std::ops::Range<f64> = -60.0..200.0;
/// Only the latest commands can overlap a new one.
const MOST_BUSY_INTERVALS: usize = 128;
/// A long kernel is reported when it ends; its time is then paid out second by second, up to this much.
const MAX_BACKLOG_SECONDS: f64 = 60.0;

#[derive(Debug, Default)]
pub struct Devices {
    known: BTreeMap<Arc<str>, Device>,
    sampled_at: Option<Time>,
}

#[derive(Debug)]
struct Device {
    kind: DeviceKind,
    model: String,
    api: &'static str,
    has_run: bool,
    backlog: f64,
    temperature: Option<(Time, Celsius)>,
    used_at: Time,
}

impl Devices {
    /// `taken` tells the ids of the program's other devices.
    pub fn identify(
        &mut self,
        (name, kind, pci): (&str, DeviceKind, Option<PciAddress>),
        taken: impl Fn(&str) -> bool,
        history: &History,
        now: Time,
    ) -> Arc<str> {
        let model = Some(name.trim()).filter(|name| !name.is_empty()).unwrap_or(OPENCL);
        let id: Arc<str> = match pci {
            Some(address) => address.to_string().into(),
            None => match hardware_twin(model, kind, history) {
                Some(id) => id.into(),
                // Two boards of one model are two devices; two views of the CPU are one.
                None if kind == DeviceKind::Cpu || !taken(model) => model.into(),
                None => {
                    (2..).map(|number| format!("{model} #{number}")).find(|id| !taken(id)).unwrap_or_default().into()
                }
            },
        };
        if !self.known.contains_key(&id) && self.known.len() >= MAX_DEVICES {
            return OVERFLOW.into();
        }
        let new = || Device {
            kind,
            model: model.into(),
            api: OPENCL,
            has_run: false,
            backlog: 0.0,
            temperature: None,
            used_at: now,
        };
        self.known.entry(id.clone()).or_insert_with(new).used_at = now;
        id
    }

    /// Keeps a device from expiring.
    pub fn touch(&mut self, id: &str, now: Time) {
        if let Some(device) = self.known.get_mut(id) {
            device.used_at = now;
        }
    }

    /// A device's series keep their labels once it has run something.
    pub fn set_api(&mut self, id: &str, api: &'static str) {
        if let Some(device) = self.known.get_mut(id).filter(|device| !device.has_run) {
            device.api = api;
        }
    }

    pub fn add_busy(&mut self, id: &str, seconds: f64) {
        if let Some(device) = self.known.get_mut(id) {
            device.has_run = true;
            device.backlog = (device.backlog + seconds).min(MAX_BACKLOG_SECONDS);
        }
    }

    pub fn set_temperature(&mut self, id: &str, temperature: Celsius, now: Time) {
        if let Some(device) = self.known.get_mut(id).filter(|_| PLAUSIBLE_TEMPERATURES.contains(&temperature.0)) {
            device.temperature = Some((now, temperature));
        }
    }

    /// What programs have shown of their devices since the last call.
    pub fn sample(&mut self, history: &History, now: Time) -> Sample {
        if self.known.is_empty() {
            self.sampled_at = None;
            return Sample::stale_marker(OPENCL.into(), now);
        }
        self.known.retain(|_, device| now.since(device.used_at) < EXPIRY);
        let elapsed = self.sampled_at.replace(now).map_or(0.0, |earlier| now.seconds_since(earlier));
        let described = history.tracks(&q::DEVICE_INFO);
        let loads = [history.tracks(&q::DEVICE_UTILIZATION), history.tracks(&q::DEVICE_BUSY)].concat();
        let mut readings = Readings::default();
        for (id, device) in &mut self.known {
            if !described.iter().any(|([own, _, driver, _], _)| **own == **id && !Method::APIS.contains(driver)) {
                readings.put(&q::DEVICE_INFO.of([id, device.kind.name(), device.api, &device.model]), Present);
            }
            let busy = device.backlog.min(elapsed);
            device.backlog -= busy;
            if !loads.iter().any(|([own, engine], _)| **own == **id && !Method::APIS.contains(engine)) {
                readings.put(&q::DEVICE_BUSY.of([id, device.api]), Seconds(busy));
                readings.put(&q::DEVICE_UTILIZATION.of([id, device.api]), Ratio(busy / elapsed));
            }
            if let Some((_, temperature)) = device.temperature.filter(|(at, _)| now.since(*at) < TEMPERATURE_HOLDS) {
                readings.put(&q::TEMPERATURE.of([&format!("{OPENCL}/{id}"), &device.model]), temperature);
            }
        }
        let valid_for = if self.known.is_empty() { Duration::ZERO } else { SAMPLE_HOLDS };
        Sample { source: OPENCL.into(), at: now, took: Duration::ZERO, valid_for, success: true, readings }
    }
}

/// With no PCI address to go by: the only device of that model, or the only one of its kind on a board.
fn hardware_twin<'a>(model: &str, kind: DeviceKind, history: &'a History) -> Option<&'a str> {
    let described = history.tracks(&q::DEVICE_INFO).into_iter().map(|(labels, _)| labels);
    let peers: Vec<_> = described
        .filter(|[_, own_kind, driver, _]| *own_kind == kind.name() && !Method::APIS.contains(driver))
        .collect();
    let same_model: Vec<_> =
        peers.iter().filter(|[.., own]| !own.is_empty() && (model.contains(own) || own.contains(model))).collect();
    match (peers.as_slice(), same_model.as_slice()) {
        (_, [[id, ..]]) => Some(id),
        ([[id, ..]], _) if kind == DeviceKind::Fpga || (kind != DeviceKind::Cpu && id.matches(':').count() < 2) => {
            Some(id)
        }
        _ => None,
    }
}

/// The latest stretches in which a device ran one program's commands, on the device's own clock.
#[derive(Clone, Debug, Default)]
pub struct BusyIntervals(Vec<(u64, u64)>);

impl BusyIntervals {
    /// Adds a command, and gives the nanoseconds of it that no other command covered.
    pub fn add(&mut self, start: u64, duration: u64) -> u64 {
        let end = start.saturating_add(duration);
        let first = self.0.partition_point(|interval| interval.1 < start);
        let touching = first..first + self.0[first..].partition_point(|interval| interval.0 <= end);
        let touched = &self.0[touching.clone()];
        let covered: u64 = touched.iter().map(|&(from, to)| to.min(end) - from.max(start)).sum();
        let union =
            touched.iter().fold((start, end), |union, interval| (union.0.min(interval.0), union.1.max(interval.1)));
        self.0.splice(touching, [union]);
        if self.0.len() >= MOST_BUSY_INTERVALS {
            self.0.drain(..MOST_BUSY_INTERVALS / 2);
        }
        end - start - covered
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_boards_only_gpu_is_the_programs_but_its_only_cpu_may_be_another_machines() {
        let (mut readings, mut history) = (Readings::default(), History::default());
        readings.put(&q::DEVICE_INFO.of(["mpu1_0", "cpu", "ti", ""]), Present);
        readings.put(&q::DEVICE_INFO.of(["fb000000.gpu", "gpu", "mali", ""]), Present);
        history.apply(&Sample { readings, valid_for: SAMPLE_HOLDS, ..Sample::stale_marker("board".into(), Time(1)) });
        let twins = [DeviceKind::Gpu, DeviceKind::Cpu].map(|kind| hardware_twin("Some model", kind, &history));
        assert_eq!(twins, [Some("fb000000.gpu"), None]);
    }

    #[test]
    fn overlapping_commands_count_once_in_any_order() {
        for seed in 0..100 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut intervals, mut busy, mut total) = (BusyIntervals::default(), [false; 1100], 0);
            for _ in 0..60 {
                let (start, duration) = (random.usize(..1000), random.usize(..50));
                busy[start..start + duration].fill(true);
                total += intervals.add(start as u64, duration as u64);
            }
            assert_eq!(total as usize, busy.iter().filter(|busy| **busy).count(), "seed {seed}");
        }
    }
}
