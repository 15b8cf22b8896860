//! The sensor columns of a saved MangoHud log as hardware samples.

use std::time::Duration;

use super::mangohud::MangoHudSensors;
use crate::hardware::Engine;
use crate::model::quantities::{DEVICE_FREQUENCY, DEVICE_INFO, DEVICE_MEMORY_USED, DEVICE_POWER, TEMPERATURE};
use crate::model::units::Present;
use crate::model::{Readings, Sample, Time};

const DEVICE: &str = "gpu";
const SOURCE: &str = "mangohud";
/// MangoHud reads its sensors twice a second, and repeats the values in every row.
const PERIOD: Duration = Duration::from_millis(100);
/// Covers a long `log_interval`, or a stall.
const VALID_FOR: Duration = Duration::from_secs(10);

pub struct SensorSamples {
    engine: Engine,
    last: Option<Time>,
}

impl Default for SensorSamples {
    fn default() -> Self {
        Self { engine: Engine::new(DEVICE, "core"), last: None }
    }
}

impl SensorSamples {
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
        Some(Sample { source: SOURCE.into(), at, took: Duration::ZERO, valid_for: VALID_FOR, success: true, readings })
    }
}
