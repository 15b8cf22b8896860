//! The sensor columns of a saved log as hardware samples.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::hardware::Engine;
use crate::model::quantities::{
    CPU_FREQUENCY, CPU_INFO, DEVICE_FREQUENCY, DEVICE_INFO, DEVICE_MEMORY_USED, DEVICE_POWER, TEMPERATURE, THROTTLED,
};
use crate::model::units::{Bytes, Celsius, Hertz, Present, Ratio, Watts};
use crate::model::{FrameLog, Readings, Sample, ThrottleReason, Time};

pub const DEVICE: &str = "gpu";
pub const CPU: &str = "cpu";
/// Desktop and laptop processors begin to throttle from here, and boost clocks wander by less than this.
const HOT: Celsius = Celsius(95.0);
const LOWERED: f64 = 0.9;
/// The tools read their sensors a few times a second, and repeat the values in every row.
pub const PERIOD: Duration = Duration::from_millis(100);
/// Covers a long `log_interval`, or a stall.
const VALID_FOR: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sensors {
    pub gpu_load: Option<Ratio>,
    pub gpu_clock: Option<Hertz>,
    pub gpu_memory_clock: Option<Hertz>,
    pub gpu_power: Option<Watts>,
    pub gpu_power_limit: Option<Watts>,
    pub gpu_memory_used: Option<Bytes>,
    pub gpu_temperature: Option<Celsius>,
    pub gpu_throttle: Option<ThrottleReason>,
    pub cpu_temperature: Option<Celsius>,
    pub cpu_clock: Option<Hertz>,
}

pub struct SensorSamples {
    log: FrameLog,
    engine: Engine,
    last: Option<Time>,
    highest_cpu_clock: f64,
    saw_heat: bool,
    gpu_throttles: BTreeSet<ThrottleReason>,
}

impl SensorSamples {
    pub fn new(log: FrameLog) -> Self {
        let (last, highest_cpu_clock, saw_heat, gpu_throttles) = Default::default();
        Self { log, engine: Engine::new(DEVICE, "core"), last, highest_cpu_clock, saw_heat, gpu_throttles }
    }

    pub fn caveat(&self) -> Option<String> {
        self.saw_heat.then(|| {
            format!("The log has no throttle flags for the CPU: it is taken to be slowed for heat where its clock is down at {} °C or more.", HOT.0)
        })
    }

    /// `None` if the last sample says enough.
    pub fn sample(&mut self, at: Time, gpu: Option<&str>, sensors: &Sensors) -> Option<Sample> {
        if self.last.is_some_and(|last| at.since(last) < PERIOD) {
            return None;
        }
        self.last = Some(at);
        let mut readings = Readings::default();
        readings.put(&DEVICE_INFO.of([DEVICE, "gpu", self.log.name(), gpu.unwrap_or("GPU")]), Present);
        self.engine.put_utilization(&mut readings, at, sensors.gpu_load);
        readings.put(&DEVICE_FREQUENCY.of([DEVICE, "core"]), sensors.gpu_clock);
        readings.put(&DEVICE_FREQUENCY.of([DEVICE, "memory"]), sensors.gpu_memory_clock);
        readings.put(&DEVICE_POWER.of([DEVICE]), sensors.gpu_power);
        readings.put(&DEVICE_MEMORY_USED.of([DEVICE]), sensors.gpu_memory_used);
        readings.put(&TEMPERATURE.of([DEVICE, "GPU"]), sensors.gpu_temperature);
        readings.put(&TEMPERATURE.of(["cpu", "CPU"]), sensors.cpu_temperature);
        // Only once seen: a log cannot vouch that there is no throttle.
        self.gpu_throttles.extend(sensors.gpu_throttle);
        for reason in &self.gpu_throttles {
            readings.put(&THROTTLED.of([DEVICE, reason.name()]), sensors.gpu_throttle == Some(*reason));
        }
        if let Some(clock) = sensors.cpu_clock {
            self.highest_cpu_clock = self.highest_cpu_clock.max(clock.0);
            let is_hot = sensors.cpu_temperature >= Some(HOT) && clock.0 < LOWERED * self.highest_cpu_clock;
            self.saw_heat |= is_hot;
            readings.put(&CPU_INFO.of(["0", CPU, ""]), Present);
            readings.put(&CPU_FREQUENCY.of(["0"]), clock);
            readings.put(&THROTTLED.of([CPU, ThrottleReason::Thermal.name()]), is_hot);
        }
        Some(Sample {
            source: self.log.name().into(),
            at,
            took: Duration::ZERO,
            valid_for: VALID_FOR,
            success: true,
            readings,
        })
    }
}
