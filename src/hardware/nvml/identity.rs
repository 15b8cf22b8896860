//! What a GPU or a MIG instance is called.

use nvml_wrapper::Device;
use nvml_wrapper::error::NvmlError;

use crate::model::quantities::{DEVICE_INFO, NVIDIA_INFO};
use crate::model::units::Present;
use crate::model::{Readings, Signal};

#[derive(Clone)]
pub struct Identity {
    pub id: String,
    pub model: String,
    info: Signal<Present>,
    driver_info: Option<Signal<Present>>,
}

impl Identity {
    /// Of a GPU that NVML has not described.
    pub fn unknown(id: &str) -> Self {
        let info = DEVICE_INFO.of([id, "gpu", "nvidia", ""]);
        Self { id: id.to_owned(), model: String::new(), info, driver_info: None }
    }

    pub fn read(device: &Device, id: String) -> Self {
        let model = device.name().unwrap_or_default();
        let version = device.nvml().sys_driver_version().unwrap_or_default();
        let driver_info = device.uuid().ok().map(|uuid| NVIDIA_INFO.of([&id, &uuid, &version]));
        Self { info: DEVICE_INFO.of([&id, "gpu", "nvidia", &model]), id, model, driver_info }
    }

    pub fn is_geforce(&self) -> bool {
        self.model.contains("GeForce") || self.model.contains("TITAN")
    }

    pub fn put(&self, out: &mut Readings) {
        [&self.info].into_iter().chain(&self.driver_info).for_each(|signal| out.put(signal, Present));
    }
}

/// NVML writes `00000000:3B:00.0`; sysfs and OpenCL have `0000:3b:00.0`.
pub fn pci_address(device: &Device) -> Result<String, NvmlError> {
    let bus_id = device.pci_info()?.bus_id.to_lowercase();
    let (domain, rest) = bus_id.split_once(':').ok_or(NvmlError::Unknown)?;
    Ok(format!("{:04x}:{rest}", u32::from_str_radix(domain, 16).map_err(|_| NvmlError::Unknown)?))
}
