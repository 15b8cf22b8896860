//! One GPU. Calls cost from microseconds to milliseconds, so each is made as often as it is worth.

use std::time::Duration;

use nvml_wrapper::enum_wrappers::device::{Clock as Domain, TemperatureSensor, TemperatureThreshold};
use nvml_wrapper::error::NvmlError;
use nvml_wrapper::{Device, Nvml};

use super::apps::Apps;
use super::throttle::NvmlThrottles;
use crate::hardware::{Clock, ClockState, Engine, Host, Sensor, Stopwatch, Trip, TripKind};
use crate::model::quantities::{
    DEVICE_ENERGY, DEVICE_INFO, DEVICE_MEMORY, DEVICE_MEMORY_USED, DEVICE_POWER, DEVICE_POWER_LIMIT,
};
use crate::model::units::{Bytes, Celsius, Hertz, Joules, Present, Ratio, Watts};
use crate::model::{Readings, Signal, Time};

const SLOW_PERIOD: Duration = Duration::from_millis(950);

pub struct NvmlGpu {
    pub id: String,
    pub info: Signal<Present>,
    index: u32,
    core: Engine,
    memory_traffic: Engine,
    clocks: [(Domain, Clock, Option<Hertz>); 2],
    sensor: Sensor,
    power: Signal<Watts>,
    energy: Signal<Joules>,
    stopwatch: Stopwatch,
    slowdowns: NvmlThrottles,
    apps: Apps,
    slow_due: Time,
    memory_used: (Signal<Bytes>, Option<Bytes>),
    memory: (Signal<Bytes>, Option<Bytes>),
    power_limit: (Signal<Watts>, Option<Watts>),
}

fn hertz(megahertz: Result<u32, NvmlError>) -> Option<Hertz> {
    megahertz.ok().map(|megahertz| Hertz(f64::from(megahertz) * 1e6))
}

fn watts(milliwatts: Result<u32, NvmlError>) -> Option<Watts> {
    milliwatts.ok().map(|milliwatts| Watts(f64::from(milliwatts) / 1e3))
}

/// NVML writes `00000000:3B:00.0`; sysfs and OpenCL have `0000:3b:00.0`.
fn address(device: &Device) -> Option<String> {
    let bus_id = device.pci_info().ok()?.bus_id.to_lowercase();
    let (domain, rest) = bus_id.split_once(':')?;
    Some(format!("{:04x}:{rest}", u32::from_str_radix(domain, 16).ok()?))
}

impl NvmlGpu {
    /// Takes the GPU out of `known` if it is there. One that NVML has lost stays, so that it shows as a failure.
    pub fn find(library: &Nvml, index: u32, known: &mut Vec<Self>, host: &Host) -> Option<Self> {
        let device = library.device_by_index(index).ok();
        let id = device.as_ref().and_then(address);
        match known.iter().position(|gpu| id.as_ref().map_or(gpu.index == index, |id| gpu.id == *id)) {
            Some(position) => Some(Self { index, ..known.swap_remove(position) }),
            None => Some(Self::new(&device?, index, id?, host)),
        }
    }

    fn new(device: &Device, index: u32, id: String, host: &Host) -> Self {
        let thresholds = [
            (TemperatureThreshold::GpuMax, TripKind::Passive),
            (TemperatureThreshold::Slowdown, TripKind::Passive),
            (TemperatureThreshold::Shutdown, TripKind::Critical),
        ];
        let trip = |(threshold, kind)| Trip::new(kind, device.temperature_threshold(threshold).ok()?.into());
        let mut sensor = Sensor::new(&format!("nvidia/{id}"), "GPU", [&id]);
        sensor.set_trips(&thresholds.into_iter().filter_map(trip).collect::<Vec<_>>());
        let clock = |domain, name| (domain, Clock::new(&id, name), hertz(device.max_clock_info(domain)));
        Self {
            info: DEVICE_INFO.of([&id, "gpu", "nvidia", &device.name().unwrap_or_default()]),
            index,
            core: Engine::new(&id, "core"),
            memory_traffic: Engine::new(&id, "memory"),
            clocks: [clock(Domain::SM, "core"), clock(Domain::Memory, "memory")],
            sensor,
            power: DEVICE_POWER.of([&id]),
            energy: DEVICE_ENERGY.of([&id]),
            stopwatch: Stopwatch::default(),
            slowdowns: NvmlThrottles::new(&id),
            apps: Apps::new(&id, host),
            slow_due: Time(0),
            memory_used: (DEVICE_MEMORY_USED.of([&id]), None),
            memory: (DEVICE_MEMORY.of([&id]), None),
            power_limit: (DEVICE_POWER_LIMIT.of([&id]), None),
            id,
        }
    }

    pub fn put_asleep(&mut self, out: &mut Readings, now: Time) {
        self.core.put_utilization(out, now, Some(Ratio(0.0)));
        self.slowdowns.put_asleep(out);
        self.stopwatch.lap(now);
    }

    /// Says whether the GPU has work.
    pub fn put(&mut self, library: &Nvml, out: &mut Readings, now: Time) -> Result<bool, NvmlError> {
        let device = library.device_by_index(self.index)?;
        let load = match device.utilization_rates() {
            Err(error @ (NvmlError::GpuLost | NvmlError::ResetRequired)) => return Err(error),
            load => load.ok(),
        };
        let share = |percent: u32| Ratio(f64::from(percent) / 100.0);
        self.core.put_utilization(out, now, load.as_ref().map(|load| share(load.gpu)));
        self.memory_traffic.put_utilization(out, now, load.as_ref().map(|load| share(load.memory)));
        for (domain, clock, max) in &self.clocks {
            clock.put(out, ClockState { now: hertz(device.clock_info(*domain)), limit: None, max: *max });
        }
        let degrees = device.temperature(TemperatureSensor::Gpu).ok();
        self.sensor.put(out, degrees.and_then(|degrees| Celsius::sensed(degrees.into())));

        // The driver's own energy counter takes 3 ms to read.
        let (elapsed, power) = (self.stopwatch.lap(now), watts(device.power_usage()).filter(|power| power.0 < 1e4));
        out.put(&self.power, power);
        out.put(&self.energy, power.map(|power| Joules(power.0 * elapsed)));

        let is_slow_turn = now >= self.slow_due;
        if is_slow_turn {
            self.slow_due = now + SLOW_PERIOD;
            let memory = device.memory_info().ok();
            self.memory_used.1 = memory.as_ref().map(|memory| Bytes(memory.used as f64));
            self.memory.1 = memory.map(|memory| Bytes(memory.total as f64));
            self.power_limit.1 = watts(device.enforced_power_limit());
            self.apps.refresh(&device);
        }
        out.put(&self.memory_used.0, self.memory_used.1);
        out.put(&self.memory.0, self.memory.1);
        out.put(&self.power_limit.0, self.power_limit.1);
        self.apps.put(out, elapsed);
        self.slowdowns.put(&device, out, elapsed, is_slow_turn);
        Ok(load.is_some_and(|load| load.gpu > 0))
    }
}
