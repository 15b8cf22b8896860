//! One GPU's load, clocks, heat, power and memory. Calls cost from microseconds to milliseconds, so each is made as
//! often as it is worth.

use std::time::Duration;

use nvml_wrapper::Device;
use nvml_wrapper::enum_wrappers::device::{Clock as Domain, TemperatureSensor, TemperatureThreshold};
use nvml_wrapper::error::NvmlError;

use super::apps::Apps;
use super::cached::Cached;
use super::identity::Identity;
use super::throttle::{Effort, NvmlThrottles};
use crate::hardware::{Clock, ClockState, Engine, Host, Sensor, Stopwatch, Trip, TripKind};
use crate::model::quantities::{DEVICE_ENERGY, DEVICE_MEMORY, DEVICE_MEMORY_USED, DEVICE_POWER, DEVICE_POWER_LIMIT};
use crate::model::units::{Bytes, Celsius, Hertz, Joules, Ratio, Watts};
use crate::model::{Readings, Signal, Time};

pub const SLOW_PERIOD: Duration = Duration::from_secs(1);

pub struct NvmlGpu {
    pub identity: Identity,
    core: Engine,
    memory_traffic: Engine,
    codecs: [(Engine, Option<Ratio>); 2],
    clocks: [(Domain, Clock, Option<Hertz>); 2],
    sensor: Sensor,
    power: Signal<Watts>,
    energy: Signal<Joules>,
    stopwatch: Stopwatch,
    slowdowns: NvmlThrottles,
    apps: Apps,
    slow: Cached,
    power_limit: Option<Watts>,
}

fn hertz(megahertz: Result<u32, NvmlError>) -> Option<Hertz> {
    megahertz.ok().map(|megahertz| Hertz(f64::from(megahertz) * 1e6))
}

fn watts(milliwatts: Result<u32, NvmlError>) -> Option<Watts> {
    milliwatts.ok().map(|milliwatts| Watts(f64::from(milliwatts) / 1e3))
}

fn share(percent: u32) -> Ratio {
    Ratio(f64::from(percent) / 100.0)
}

pub fn put_memory(device: &Device, id: &str, out: &mut Readings) {
    if let Ok(memory) = device.memory_info() {
        out.put(&DEVICE_MEMORY_USED.of([id]), Bytes(memory.used as f64));
        out.put(&DEVICE_MEMORY.of([id]), Bytes(memory.total as f64));
    }
}

impl NvmlGpu {
    pub fn new(device: &Device, id: String, host: &Host) -> Self {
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
            core: Engine::new(&id, "core"),
            memory_traffic: Engine::new(&id, "memory"),
            codecs: ["encoder", "decoder"].map(|engine| (Engine::new(&id, engine), None)),
            clocks: [clock(Domain::SM, "core"), clock(Domain::Memory, "memory")],
            sensor,
            power: DEVICE_POWER.of([&id]),
            energy: DEVICE_ENERGY.of([&id]),
            stopwatch: Stopwatch::default(),
            slowdowns: NvmlThrottles::new(&id),
            apps: Apps::new(&id, host),
            slow: Cached::default(),
            power_limit: None,
            identity: Identity::read(device, id),
        }
    }

    pub fn put_asleep(&mut self, out: &mut Readings, now: Time) {
        self.core.put_utilization(out, now, Some(Ratio(0.0)));
        self.slowdowns.put_asleep(out);
        self.stopwatch.lap(now);
    }

    /// Says whether the GPU has work. It fails if the GPU is lost, or answers nothing.
    pub fn put(&mut self, device: &Device, out: &mut Readings, now: Time) -> Result<bool, NvmlError> {
        let rates = device.utilization_rates();
        let degrees = device.temperature(TemperatureSensor::Gpu).ok();
        let clocks = self.clocks.each_ref().map(|&(domain, _, max)| ClockState {
            now: hertz(device.clock_info(domain)),
            limit: None,
            max,
        });
        // The driver's own energy counter takes 3 ms to read.
        let power = watts(device.power_usage()).filter(|power| power.0 < 1e4);
        let answers = degrees.is_some() || power.is_some() || clocks.iter().any(|clock| clock.now.is_some());
        let rates = match rates {
            Err(error @ (NvmlError::GpuLost | NvmlError::ResetRequired)) => return Err(error),
            // A guest's share of a GPU can lack all of these, and be well.
            Err(NvmlError::NotSupported) => None,
            Err(error) if !answers => return Err(error),
            rates => rates.ok(),
        };

        let (elapsed, load) = (self.stopwatch.lap(now), rates.as_ref().map(|rates| share(rates.gpu)));
        self.core.put_utilization(out, now, load);
        self.memory_traffic.put_utilization(out, now, rates.map(|rates| share(rates.memory)));
        self.clocks.iter().zip(clocks).for_each(|((_, clock, _), state)| clock.put(out, state));
        self.sensor.put(out, degrees.and_then(|degrees| Celsius::sensed(degrees.into())));
        out.put(&self.power, power);
        out.put(&self.energy, power.map(|power| Joules(power.0 * elapsed)));

        let is_slow_turn = self.slow.put(out, now, SLOW_PERIOD, |out| {
            put_memory(device, &self.identity.id, out);
            self.power_limit = watts(device.enforced_power_limit());
            out.put(&DEVICE_POWER_LIMIT.of([&self.identity.id]), self.power_limit);
            self.codecs[0].1 = device.encoder_utilization().ok().map(|encoder| share(encoder.utilization));
            self.codecs[1].1 = device.decoder_utilization().ok().map(|decoder| share(decoder.utilization));
            self.apps.refresh(device);
        });
        self.codecs.iter_mut().for_each(|(engine, load)| engine.put_utilization(out, now, *load));
        self.apps.put(out, elapsed);
        let effort = Effort { load, power, power_limit: self.power_limit, clocks };
        self.slowdowns.put(device, out, &effort, elapsed, is_slow_turn);
        Ok(load.is_some_and(|load| load.0 > 0.0))
    }
}
