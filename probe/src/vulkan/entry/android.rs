//! Android has no manifests: its loader asks the library, by Vulkan's own names. They would displace the loader's in an
//! app that links the probe as `libOpenCL.so`, so only the layer's build has them.

use std::ffi::{CStr, c_char};

use ash::vk;

use super::layer;

const NAME: &CStr = c"VK_LAYER_ACCEL_probe";

#[unsafe(no_mangle)]
pub unsafe extern "system" fn vkEnumerateInstanceLayerProperties(
    count: *mut u32,
    layers: *mut vk::LayerProperties,
) -> vk::Result {
    let own = vk::LayerProperties::default().spec_version(vk::make_api_version(0, 1, 4, 0)).implementation_version(1);
    // SAFETY: `layers` is null, or has room for `count`.
    unsafe {
        match layers.is_null() {
            false if *count == 0 => return vk::Result::INCOMPLETE,
            false => layers.write(own.layer_name(NAME).unwrap_or(own)),
            true => {}
        }
        *count = 1;
    }
    vk::Result::SUCCESS
}

/// A layer that lists itself here too is put in devices' chains.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn vkEnumerateDeviceLayerProperties(
    _: vk::PhysicalDevice,
    count: *mut u32,
    layers: *mut vk::LayerProperties,
) -> vk::Result {
    // SAFETY: the caller's duties are the same.
    unsafe { vkEnumerateInstanceLayerProperties(count, layers) }
}

/// The layer adds none.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn vkEnumerateInstanceExtensionProperties(
    _: *const c_char,
    count: *mut u32,
    _: *mut vk::ExtensionProperties,
) -> vk::Result {
    // SAFETY: the count has a place.
    unsafe { *count = 0 };
    vk::Result::SUCCESS
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn VK_LAYER_ACCEL_probeGetInstanceProcAddr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the caller's duties are the same.
    unsafe { layer::instance_lookup(instance, name) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn VK_LAYER_ACCEL_probeGetDeviceProcAddr(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: as above.
    unsafe { layer::device_lookup(device, name) }
}
