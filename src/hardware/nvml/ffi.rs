//! The two calls that `nvml-wrapper` has bindings for, but no safe form of.
#![allow(unsafe_code)]

use nvml_wrapper::Device;
use nvml_wrapper::error::nvml_try;

/// For correctable and for uncorrectable errors; then whether one awaits a reset, and whether one has failed.
pub fn remapped_rows(device: &Device) -> Option<[u32; 4]> {
    let get = device.nvml().lib().nvmlDeviceGetRemappedRows.as_ref().ok()?;
    let mut rows = [0; 4];
    let [correctable, uncorrectable, pending, failure] = &mut rows;
    // SAFETY: the handle is of the library that it borrows, and each answer has a place.
    nvml_try(unsafe { get(device.handle(), correctable, uncorrectable, pending, failure) }).ok()?;
    Some(rows)
}

pub fn gpu_instance_id(mig_device: &Device) -> Option<u32> {
    let get = mig_device.nvml().lib().nvmlDeviceGetGpuInstanceId.as_ref().ok()?;
    let mut id = 0;
    // SAFETY: the handle is of the library that it borrows, and the answer has a place.
    nvml_try(unsafe { get(mig_device.handle(), &mut id) }).ok()?;
    Some(id)
}
