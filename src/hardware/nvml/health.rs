//! Memory errors, the PCIe link, and whether the driver wants the GPU reset.

use std::time::Duration;

use nvml_wrapper::Device;
use nvml_wrapper::enum_wrappers::device::{EccCounter, MemoryError};
use nvml_wrapper::enums::device::SampleValue;
use nvml_wrapper::structs::device::FieldId;
use nvml_wrapper::sys_exports::field_id::{NVML_FI_DEV_GET_GPU_RECOVERY_ACTION, NVML_FI_DEV_MEMORY_TEMP};

use super::cached::Cached;
use super::ffi;
use crate::hardware::Sensor;
use crate::model::units::{Celsius, Count};
use crate::model::{Readings, Time, quantities as q};

const PERIOD: Duration = Duration::from_secs(5);
/// Of `nvmlDeviceGpuRecoveryAction_t`.
const GPU_RESET: u64 = 1;
const DRAIN_AND_RESET: u64 = 4;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Reset {
    #[default]
    NotNeeded,
    /// Once the programs on the GPU have ended, which can take days.
    AfterDraining,
    Now,
}

#[derive(Default)]
pub struct Health {
    cached: Cached,
    pub reset: Reset,
}

impl Health {
    pub fn put(&mut self, device: &Device, id: &str, out: &mut Readings, now: Time) {
        self.cached.put(out, now, PERIOD, |out| {
            self.reset = match field(device, NVML_FI_DEV_GET_GPU_RECOVERY_ACTION) {
                Some(DRAIN_AND_RESET) if device.running_compute_processes_count().is_ok_and(|count| count > 0) => {
                    Reset::AfterDraining
                }
                Some(GPU_RESET | DRAIN_AND_RESET) => Reset::Now,
                _ => Reset::NotNeeded,
            };
            put_memory_health(device, id, out);
            for (quantity, value) in [
                (&q::DEVICE_PCIE_REPLAYS, device.pcie_replay_counter()),
                (&q::DEVICE_PCIE_WIDTH, device.current_pcie_link_width()),
                (&q::DEVICE_PCIE_WIDTH_MAX, device.max_pcie_link_width()),
                (&q::DEVICE_PCIE_GENERATION, device.current_pcie_link_gen()),
                (&q::DEVICE_PCIE_GENERATION_MAX, device.max_pcie_link_gen()),
            ] {
                out.put(&quantity.of([id]), value.ok().map(|value| Count(value.into())));
            }
        });
    }
}

fn put_memory_health(device: &Device, id: &str, out: &mut Readings) {
    for (error, kind) in [(MemoryError::Corrected, "correctable"), (MemoryError::Uncorrected, "uncorrectable")] {
        let errors = device.total_ecc_errors(error, EccCounter::Volatile).ok();
        out.put(&q::DEVICE_ECC_ERRORS.of([id, kind]), errors.map(|errors| Count(errors as f64)));
    }
    let kinds = ["correctable", "uncorrectable", "pending", "failure"];
    for (rows, kind) in ffi::remapped_rows(device).into_iter().flatten().zip(kinds) {
        out.put(&q::DEVICE_REMAPPED_ROWS.of([id, kind]), Count(rows.into()));
    }
    // Cards without the sensor answer 0.
    let degrees = field(device, NVML_FI_DEV_MEMORY_TEMP).filter(|degrees| *degrees > 0);
    let sensor = Sensor::new(&format!("nvidia/{id}/memory"), "GPU memory", [id]);
    sensor.put(out, degrees.and_then(|degrees| Celsius::sensed(degrees as f64)));
}

fn field(device: &Device, id: u32) -> Option<u64> {
    match device.field_values_for(&[FieldId(id)]).ok()?.pop()?.ok()?.value.ok()? {
        SampleValue::U32(value) => Some(value.into()),
        SampleValue::U64(value) => Some(value),
        SampleValue::I64(value) => value.try_into().ok(),
        SampleValue::F64(_) => None,
    }
}
