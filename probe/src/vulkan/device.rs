//! What the probe keeps of a logical device.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::sync::Arc;

use accel_protocol::SUBMISSION;
use ash::vk;

use super::chain::{self, find};
use super::dispatch::ByDispatchKey;
use super::functions::{self, Hooked};
use super::instance::{self, Instance};
use super::kernels::Kernels;
use super::timing::{Driver, Family};
use crate::core::lock::Lock;
use crate::core::operations::{self, Operation, Subject};
use crate::core::panic::catch_panic;
use crate::core::{lifecycle, pending, thrift};

/// With these, a command of ours could be out of place: in a pass of counters, in a render pass that dispatches, or on
/// a device that has no events.
const UNTIMED_WITH: [&CStr; 3] = [c"VK_KHR_performance_query", c"VK_QCOM_tile_shading", c"VK_KHR_portability_subset"];

static SUBMISSIONS: Subject = Subject::Fixed(SUBMISSION);

pub static DEVICES: ByDispatchKey<Device> = ByDispatchKey::new();

pub struct Device {
    pub handle: vk::Device,
    pub lookup: vk::PFN_vkGetDeviceProcAddr,
    pub next: Hooked,
    pub kernels: Kernels,
    /// `None` for a device that is not reported.
    pub submissions: Option<&'static Operation>,
    /// By index; `None` for those that cannot be timed.
    families: Vec<Option<Arc<Family>>>,
    /// Each one's family.
    queues: Lock<BTreeMap<vk::Queue, u32>>,
}

impl Device {
    /// It has just been made, from `info`.
    pub unsafe fn new(
        handle: vk::Device,
        (instance, physical): (&Instance, vk::PhysicalDevice),
        lookup: vk::PFN_vkGetDeviceProcAddr,
        info: &vk::DeviceCreateInfo,
    ) -> Self {
        // SAFETY: the handles and `info` are the program's.
        unsafe {
            // Debugging is an instance's extension, which some layers offer only there.
            let of_instance =
                |name: &CStr| name.to_str().ok()?.contains("DebugUtils").then(|| instance.function(name))?;
            let (own, next) = functions::load(&|name| of_instance(name).or_else(|| lookup(handle, name.as_ptr())));
            let described = catch_panic(|| instance.describe(physical)).flatten();
            let id = described.as_ref().and_then(|described| described.id);
            let families = catch_panic(|| {
                let (described, set_loader_data) = (described?, chain::data_callback(info.p_next)?);
                let driver = Arc::new(Driver::new(handle, own.filter(|_| can_be_timed(info))?, set_loader_data));
                Some((0..).zip(&described.families).map(|each| Family::new(&driver, &described, each)).collect())
            });
            let submissions = catch_panic(|| {
                thrift::turn_on();
                lifecycle::start();
                operations::find_or_add(SUBMISSIONS, id?)
            });
            let (families, submissions) = (families.flatten().unwrap_or_default(), submissions.flatten());
            let (kernels, queues) = (Kernels::new(id), Lock::new(BTreeMap::new()));
            Self { handle, lookup, next, kernels, submissions, families, queues }
        }
    }

    pub fn family(&self, index: u32) -> Option<&Arc<Family>> {
        self.families.get(index as usize)?.as_ref()
    }

    pub fn add_queue(&self, queue: vk::Queue, family: u32) {
        self.queues.with(|queues| queues.insert(queue, family));
    }

    pub fn family_of(&self, queue: vk::Queue) -> Option<&Arc<Family>> {
        self.family(self.queues.with(|queues| queues.get(&queue).copied())?)
    }

    pub fn note(&self, result: vk::Result) -> vk::Result {
        if result == vk::Result::ERROR_DEVICE_LOST {
            self.families.iter().flatten().for_each(|family| family.driver.note_lost());
        }
        result
    }

    pub fn queues(&self) -> Vec<vk::Queue> {
        self.queues.with(|queues| queues.keys().copied().collect())
    }

    /// Reads the last timings, and destroys the probe's objects. The device is about to be destroyed.
    pub unsafe fn close(&self) {
        self.queues().into_iter().for_each(|queue| pending::abandon(vk::Handle::as_raw(queue)));
        // SAFETY: the device is still alive.
        self.families.iter().flatten().for_each(|family| unsafe { family.close() });
    }
}

/// On a group of GPUs, each would write the timestamps.
unsafe fn can_be_timed(info: &vk::DeviceCreateInfo) -> bool {
    // SAFETY: the device was made from these.
    unsafe {
        let mut extensions = instance::names(info.pp_enabled_extension_names, info.enabled_extension_count);
        find::<vk::DeviceGroupDeviceCreateInfo>(info.p_next).is_none_or(|group| group.physical_device_count <= 1)
            && !extensions.any(|name| UNTIMED_WITH.contains(&name))
    }
}
