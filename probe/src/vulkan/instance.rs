//! An instance, and what it tells of a physical device.

use std::ffi::CStr;
use std::hash::{BuildHasher, BuildHasherDefault};
use std::ptr::{null, null_mut};

use accel_protocol::{DeviceKind, Message, PciAddress, Record};
use ash::vk;
use fnv::FnvHasher;

use super::chain::array;
use super::dispatch::ByDispatchKey;
use crate::core::{devices, notices};
use crate::os::clock::MICROSECOND;

/// A guess at how much too long a pair of timestamps reads.
const TIMESTAMPS_ERROR: u64 = 2 * MICROSECOND;
const VENDORS: [(u32, &str); 7] = [
    (0x1002, "AMD"),
    (0x1010, "Imagination"),
    (0x10de, "NVIDIA"),
    (0x13b5, "Arm"),
    (0x5143, "Qualcomm"),
    (0x8086, "Intel"),
    (0x1_0005, "Mesa"),
];

pub static INSTANCES: ByDispatchKey<Instance> = ByDispatchKey::new();

pub struct Instance {
    pub handle: vk::Instance,
    pub lookup: vk::PFN_vkGetInstanceProcAddr,
    pub destroy: Option<vk::PFN_vkDestroyInstance>,
    is_of_1_1: bool,
    has_properties_2: bool,
}

pub struct PhysicalDevice {
    /// `None` past the limit.
    pub id: Option<u8>,
    pub nanoseconds_a_tick: f32,
    pub families: Vec<vk::QueueFamilyProperties>,
    /// If the device is the CPU: the memory types that are mapped and coherent, as bits.
    pub cpu_memory: Option<u32>,
}

pub unsafe fn names<'a>(first: *const *const std::ffi::c_char, count: u32) -> impl Iterator<Item = &'a CStr> {
    // SAFETY: the caller vouches for them.
    unsafe { array(first, count).iter().map(|name| CStr::from_ptr(*name)) }
}

impl Instance {
    pub unsafe fn new(
        handle: vk::Instance,
        lookup: vk::PFN_vkGetInstanceProcAddr,
        info: &vk::InstanceCreateInfo,
    ) -> Self {
        // SAFETY: the instance was made from these.
        let (application, mut extensions) = unsafe {
            (info.p_application_info.as_ref(), names(info.pp_enabled_extension_names, info.enabled_extension_count))
        };
        let is_of_1_1 = application.is_some_and(|application| application.api_version >= vk::API_VERSION_1_1);
        let has_properties_2 = extensions.any(|name| name == vk::KHR_GET_PHYSICAL_DEVICE_PROPERTIES2_NAME);
        let instance = Self { handle, lookup, destroy: None, is_of_1_1, has_properties_2 };
        // SAFETY: the type is that of the name.
        Self { destroy: unsafe { instance.function(c"vkDestroyInstance") }, ..instance }
    }

    /// `F` is the type of the function of this name.
    pub unsafe fn function<F: Copy>(&self, name: &CStr) -> Option<F> {
        // SAFETY: the instance is alive, and the caller vouches for the type.
        unsafe { (self.lookup)(self.handle, name.as_ptr()).map(|function| std::mem::transmute_copy(&function)) }
    }

    pub unsafe fn describe(&self, device: vk::PhysicalDevice) -> Option<PhysicalDevice> {
        let (mut properties, mut memory, mut count) = (Default::default(), Default::default(), 0);
        // SAFETY: the types are those of the names, and each answer has a place.
        let (families, pci) = unsafe {
            self.function::<vk::PFN_vkGetPhysicalDeviceProperties>(c"vkGetPhysicalDeviceProperties")?(
                device,
                &mut properties,
            );
            self.function::<vk::PFN_vkGetPhysicalDeviceMemoryProperties>(c"vkGetPhysicalDeviceMemoryProperties")?(
                device,
                &mut memory,
            );
            let list: vk::PFN_vkGetPhysicalDeviceQueueFamilyProperties =
                self.function(c"vkGetPhysicalDeviceQueueFamilyProperties")?;
            list(device, &mut count, null_mut());
            let mut families = vec![Default::default(); count as usize];
            list(device, &mut count, families.as_mut_ptr());
            (families, self.pci_address(device, properties.api_version))
        };
        let is_the_cpu = properties.device_type == vk::PhysicalDeviceType::CPU;
        let wanted = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let mapped = (0..).zip(memory.memory_types).filter(|(_, kind)| kind.property_flags.contains(wanted));
        Some(PhysicalDevice {
            id: register(&properties, if is_the_cpu { DeviceKind::Cpu } else { DeviceKind::Gpu }, pci),
            nanoseconds_a_tick: properties.limits.timestamp_period,
            families,
            cpu_memory: is_the_cpu.then(|| mapped.map(|(index, _)| 1_u32 << index).sum()),
        })
    }

    unsafe fn pci_address(&self, device: vk::PhysicalDevice, version: u32) -> Option<PciAddress> {
        let name = match self {
            Self { has_properties_2: true, .. } => c"vkGetPhysicalDeviceProperties2KHR",
            Self { is_of_1_1: true, .. } if version >= vk::API_VERSION_1_1 => c"vkGetPhysicalDeviceProperties2",
            _ => return None,
        };
        let (mut bus, mut count) = (vk::PhysicalDevicePCIBusInfoPropertiesEXT::default(), 0);
        // SAFETY: as above. The structure is asked for only of a device that knows it.
        unsafe {
            let list: vk::PFN_vkEnumerateDeviceExtensionProperties =
                self.function(c"vkEnumerateDeviceExtensionProperties")?;
            list(device, null(), &mut count, null_mut()).result().ok()?;
            let mut offered = vec![vk::ExtensionProperties::default(); count as usize];
            list(device, null(), &mut count, offered.as_mut_ptr()).result().ok()?;
            offered.iter().find(|each| each.extension_name_as_c_str() == Ok(vk::EXT_PCI_BUS_INFO_NAME))?;
            let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut bus);
            self.function::<vk::PFN_vkGetPhysicalDeviceProperties2>(name)?(device, &mut properties);
        }
        let [bus_number, device, function] = [bus.pci_bus, bus.pci_device, bus.pci_function].map(|part| part as u8);
        Some(PciAddress { domain: bus.pci_domain, bus: bus_number, device, function })
    }
}

/// Not by its handle, which is new with each instance.
fn register(properties: &vk::PhysicalDeviceProperties, kind: DeviceKind, pci: Option<PciAddress>) -> Option<u8> {
    let name = properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned();
    let key = BuildHasherDefault::<FnvHasher>::new().hash_one((&name, pci.map(|address| address.to_string())));
    let vendor = VENDORS.iter().find(|(id, _)| *id == properties.vendor_id).map_or("", |(_, name)| name).into();
    devices::find(key).or_else(|| {
        let id = devices::register(key, |id| Record::Device { id, name, vendor, kind, pci })?;
        notices::give(Message::Api { device: id.into(), name: "vulkan".into(), timing_error: TIMESTAMPS_ERROR });
        Some(id)
    })
}
