//! The loader's interface to a layer, version 2.

use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute;

use ash::vk::{self, AllocationCallbacks as Allocator, PFN_vkVoidFunction as Function};

use crate::core::panic::catch_panic;
use crate::core::{lifecycle, primary};
use crate::os::library::{file_of, own_file};
use crate::vulkan::device::{DEVICES, Device};
use crate::vulkan::instance::{INSTANCES, Instance};
use crate::vulkan::{chain, hooks};

const VERSION: u32 = 2;
const FAILED: vk::Result = vk::Result::ERROR_INITIALIZATION_FAILED;

/// `VkNegotiateLayerInterface`.
#[repr(C)]
pub struct Interface {
    kind: i32,
    next: *mut c_void,
    version: u32,
    instance_lookup: Option<vk::PFN_vkGetInstanceProcAddr>,
    device_lookup: Option<vk::PFN_vkGetDeviceProcAddr>,
    physical_device_lookup: Option<vk::PFN_vkGetInstanceProcAddr>,
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn accel_probe_vulkan_negotiate(interface: *mut Interface) -> vk::Result {
    type Negotiate = unsafe extern "system" fn(*mut Interface) -> vk::Result;
    let elsewhere = || primary::symbol(c"accel_probe_vulkan_negotiate").filter(|found| file_of(*found) != own_file());
    // SAFETY: it is this function in another copy, and the structure is the loader's.
    unsafe {
        if let Some(negotiate) = catch_panic(elsewhere).flatten() {
            return transmute::<usize, Negotiate>(negotiate)(interface);
        }
        let Some(interface) = interface.as_mut().filter(|interface| interface.version >= VERSION) else {
            return FAILED;
        };
        (interface.version, interface.physical_device_lookup) = (VERSION, None);
        interface.instance_lookup = Some(instance_lookup);
        interface.device_lookup = Some(device_lookup);
    }
    vk::Result::SUCCESS
}

pub unsafe extern "system" fn instance_lookup(instance: vk::Instance, name: *const c_char) -> Function {
    // SAFETY: the name is the caller's, and each function has the type that goes with its own.
    unsafe {
        let own = match name.as_ref().map(|name| CStr::from_ptr(name))?.to_bytes() {
            b"vkGetInstanceProcAddr" => instance_lookup as *const (),
            b"vkGetDeviceProcAddr" => device_lookup as *const (),
            b"vkCreateInstance" => create_instance as *const (),
            b"vkDestroyInstance" => destroy_instance as *const (),
            b"vkCreateDevice" => create_device as *const (),
            _ => return hooked(CStr::from_ptr(name), (INSTANCES.get(instance)?.lookup)(instance, name)),
        };
        transmute::<*const (), Function>(own)
    }
}

pub unsafe extern "system" fn device_lookup(device: vk::Device, name: *const c_char) -> Function {
    // SAFETY: as above.
    unsafe {
        match name.as_ref().map(|name| CStr::from_ptr(name))? {
            own if own == c"vkGetDeviceProcAddr" => transmute::<*const (), Function>(device_lookup as *const ()),
            other => hooked(other, (DEVICES.get(device)?.lookup)(device, name)),
        }
    }
}

/// A function that is absent beneath stays absent.
fn hooked(name: &CStr, next: Function) -> Function {
    let hook = next.and_then(|_| catch_panic(|| hooks::find(name))?);
    // SAFETY: it is the address of a function.
    hook.map_or(next, |hook| unsafe { transmute::<usize, Function>(hook) })
}

unsafe extern "system" fn create_instance(
    info: *const vk::InstanceCreateInfo,
    allocator: *const Allocator,
    made: *mut vk::Instance,
) -> vk::Result {
    catch_panic(lifecycle::handle_forks);
    // SAFETY: the arguments are the loader's, and the function has the type that goes with its name.
    unsafe {
        let link = chain::take_link((*info).p_next, vk::StructureType::LOADER_INSTANCE_CREATE_INFO);
        let Some(lookup) = link.map(|link| link.instance_lookup) else { return FAILED };
        let next = lookup(vk::Instance::null(), c"vkCreateInstance".as_ptr());
        let Some(next) = transmute::<Function, Option<vk::PFN_vkCreateInstance>>(next) else { return FAILED };
        let result = next(info, allocator, made);
        if result == vk::Result::SUCCESS {
            INSTANCES.insert(*made, Instance::new(*made, lookup, &*info));
        }
        result
    }
}

unsafe extern "system" fn destroy_instance(handle: vk::Instance, allocator: *const Allocator) {
    // SAFETY: as above.
    unsafe {
        let next = INSTANCES.remove(handle).and_then(|instance| instance.destroy);
        next.inspect(|next| next(handle, allocator));
    }
}

unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo,
    allocator: *const Allocator,
    made: *mut vk::Device,
) -> vk::Result {
    // SAFETY: as above.
    unsafe {
        let link = chain::take_link((*info).p_next, vk::StructureType::LOADER_DEVICE_CREATE_INFO);
        let Some((link, instance)) = link.zip(INSTANCES.get(physical)) else { return FAILED };
        let next = (link.instance_lookup)(instance.handle, c"vkCreateDevice".as_ptr());
        let next = transmute::<Function, Option<vk::PFN_vkCreateDevice>>(next);
        let Some((next, lookup)) = next.zip(link.device_lookup) else { return FAILED };
        let result = next(physical, info, allocator, made);
        if result == vk::Result::SUCCESS {
            DEVICES.insert(*made, Device::new(*made, (instance, physical), lookup, &*info));
        }
        result
    }
}
