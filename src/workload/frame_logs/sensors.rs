//! The sensor columns of a saved MangoHud log as hardware samples.

use std::time::Duration;

use super::mangohud::MangoHudSensors;
use crate::hardware::Engine;
use crate::model::quantities::{
    CPU_FREQUENCY, CPU_INFO, DEVICE_FREQUENCY, DEVICE_INFO, DEVICE_MEMORY_USED, DEVICE_POWER, TEMPERATURE, THROTTLED,
};
use crate::model::units::{Celsius, Present};
use crate::model::{Readings, Sample, ThrottleReason, Time};

const DEVICE: &str = "gpu";
const CPU: &str = "cpu";
/// Desktop and laptop processors begin to throttle from here, and boost clocks wander by less than this.
const HOT: Celsius = Celsius(95.0);
const LOWERED: f64 = 0.9;
const SOURCE: &str = "mangohud";
/// MangoHud reads its sensors twice a second, and repeats the values in every row.
const PERIOD: Duration = Duration::from_millis(100);
/// Covers a long `log_interval`, or a stall.
const VALID_FOR: Duration = Duration::from_secs(10);

pub struct SensorSamples {
    engine: Engine,
    last: Option<Time>,
    highest_cpu_clock: f64,
    saw_heat: bool,
}

impl Default for SensorSamples {
    fn default() -> Self {
        Self { engine: Engine::new(DEVICE, "core"), last: None, highest_cpu_clock: 0.0, saw_heat: false }
    }
}

impl SensorSamples {
    pub fn caveat(&self) -> Option<String> {
        self.saw_heat.then(|| {
            format!("The log has no throttle flags: the CPU is taken to be slowed for heat where its clock is down at {} °C or more.", HOT.0)
        })
    }

    /// `None` if the last sample says enough.
    pub fn sample(&mut self, at: Time, gpu: Option<&str>, sensors: &MangoHudSensors) -> Option<Sample> {
        if self.last.is_some_and(|last| at.since(last) < PERIOD) {
            return None;
        }
        self.last = Some(at);
        let mut readings = Readings::default();
        readings.put(&DEVICE_INFO.of([DEVICE, "gpu", SOURCE, gpu.unwrap_or("GPU")]), Present);
        self.engine.put_utilization(&mut readings, at, sensors.gpu_load);
        readings.put(&DEVICE_FREQUENCY.of([DEVICE, "core"]), sensors.gpu_clock);
        readings.put(&DEVICE_FREQUENCY.of([DEVICE, "memory"]), sensors.gpu_memory_clock);
        readings.put(&DEVICE_POWER.of([DEVICE]), sensors.gpu_power);
        readings.put(&DEVICE_MEMORY_USED.of([DEVICE]), sensors.gpu_memory_used);
        readings.put(&TEMPERATURE.of([DEVICE, "GPU"]), sensors.gpu_temperature);
        readings.put(&TEMPERATURE.of(["cpu", "CPU"]), sensors.cpu_temperature);
        if let Some(clock) = sensors.cpu_clock {
            self.highest_cpu_clock = self.highest_cpu_clock.max(clock.0);
            let is_hot = sensors.cpu_temperature >= Some(HOT) && clock.0 < LOWERED * self.highest_cpu_clock;
            self.saw_heat |= is_hot;
            readings.put(&CPU_INFO.of(["0", CPU, ""]), Present);
            readings.put(&CPU_FREQUENCY.of(["0"]), clock);
            readings.put(&THROTTLED.of([CPU, ThrottleReason::Thermal.name()]), is_hot);
        }
        Some(Sample { source: SOURCE.into(), at, took: Duration::ZERO, valid_for: VALID_FOR, success: true, readings })
    }
}
