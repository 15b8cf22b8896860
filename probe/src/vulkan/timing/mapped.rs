//! Memory into which a CPU device copies its timestamps. Asked for a query's result, lavapipe waits until it is idle.

use std::ptr::{null, null_mut};
use std::sync::atomic::AtomicU64;

use ash::vk;

use super::driver::{Driver, made};

pub struct Mapped {
    pub buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    address: usize,
    count: usize,
}

impl Mapped {
    /// `types` are the memory types that will do, as bits.
    pub unsafe fn new(driver: &Driver, count: usize, types: u32) -> Option<Self> {
        let Driver { device, call, .. } = driver;
        let size = (count * size_of::<u64>()) as u64;
        let info = vk::BufferCreateInfo::default().size(size).usage(vk::BufferUsageFlags::TRANSFER_DST);
        // SAFETY: the device is alive, and each answer has a place.
        unsafe {
            let buffer = made(|buffer| (call.vkCreateBuffer)(*device, &info, null(), buffer))?;
            let (mut needs, mut address) = (vk::MemoryRequirements::default(), null_mut());
            (call.vkGetBufferMemoryRequirements)(*device, buffer, &mut needs);
            let memory = std::num::NonZero::new(needs.memory_type_bits & types).and_then(|types| {
                let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size);
                let info = info.memory_type_index(types.trailing_zeros());
                made(|memory| (call.vkAllocateMemory)(*device, &info, null(), memory))
            });
            let is_mapped = memory.is_some_and(|memory| {
                (call.vkBindBufferMemory)(*device, buffer, memory, 0) == vk::Result::SUCCESS
                    && (call.vkMapMemory)(*device, memory, 0, size, Default::default(), &mut address)
                        == vk::Result::SUCCESS
            });
            let mapped = Self { buffer, memory: memory.unwrap_or_default(), address: address as usize, count };
            if !is_mapped {
                mapped.destroy(driver);
                return None;
            }
            address.cast::<u64>().write_bytes(0, count);
            Some(mapped)
        }
    }

    /// Only until it is destroyed.
    pub unsafe fn values(&self) -> &[AtomicU64] {
        // SAFETY: that much is mapped, and mappings are aligned to 64 bytes.
        unsafe { std::slice::from_raw_parts(self.address as *const AtomicU64, self.count) }
    }

    pub unsafe fn destroy(&self, Driver { device, call, .. }: &Driver) {
        // SAFETY: they are the probe's, and no command uses them any more.
        unsafe {
            (call.vkDestroyBuffer)(*device, self.buffer, null());
            (call.vkFreeMemory)(*device, self.memory, null());
        }
    }
}
