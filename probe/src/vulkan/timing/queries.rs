//! A pool of timestamp queries in pairs, and the commands that write them. The device is alive in every call here.

use std::ptr::null;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use ash::vk;

use super::driver::{Driver, made};
use super::mapped::Mapped;

pub const PAIRS: u32 = 1024;
const STAGE: vk::PipelineStageFlags = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
const VALUE_BYTES: u64 = size_of::<u64>() as u64;

pub struct Queries {
    pool: vk::QueryPool,
    /// For the command buffers that go around a batch.
    commands: vk::CommandPool,
    /// No query may be read before its first reset has run. This is set after all of theirs.
    were_reset: vk::Event,
    are_ready: AtomicBool,
    mapped: Option<Mapped>,
}

impl Queries {
    pub unsafe fn new(driver: &Driver, family: u32, cpu_memory: Option<u32>) -> Option<Self> {
        let Driver { device, call, .. } = driver;
        let pool = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2 * PAIRS);
        let commands = vk::CommandPoolCreateInfo::default().queue_family_index(family);
        // SAFETY: each answer has a place, and destroying a null handle does nothing.
        unsafe {
            let pool = made(|made| (call.vkCreateQueryPool)(*device, &pool, null(), made));
            let commands = made(|made| (call.vkCreateCommandPool)(*device, &commands, null(), made));
            let event = made(|made| (call.vkCreateEvent)(*device, &Default::default(), null(), made));
            let queries = Self {
                pool: pool.unwrap_or_default(),
                commands: commands.unwrap_or_default(),
                were_reset: event.unwrap_or_default(),
                are_ready: AtomicBool::new(false),
                mapped: cpu_memory.and_then(|types| Mapped::new(driver, 2 * PAIRS as usize, types)),
            };
            if pool.and(commands).and(event).is_none() || queries.mapped.is_some() != cpu_memory.is_some() {
                queries.destroy(driver);
                return None;
            }
            Some(queries)
        }
    }

    /// A command buffer with what `record` puts in it. Only one thread at a time may call this.
    pub unsafe fn buffer(&self, driver: &Driver, record: impl FnOnce(vk::CommandBuffer)) -> Option<vk::CommandBuffer> {
        let Driver { device, call, .. } = driver;
        let one = vk::CommandBufferAllocateInfo::default().command_pool(self.commands).command_buffer_count(1);
        // A timestamp can be read a moment before its buffer has stopped being pending.
        let usage = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE);
        // SAFETY: the buffer is the probe's, and goes with its pool.
        unsafe {
            let buffer = made(|buffer| (call.vkAllocateCommandBuffers)(*device, &one, buffer))?;
            (driver.set_loader_data)(*device, buffer).result().ok()?;
            (call.vkBeginCommandBuffer)(buffer, &usage).result().ok()?;
            record(buffer);
            (call.vkEndCommandBuffer)(buffer).result_with_success(buffer).ok()
        }
    }

    /// This and the next two record into a buffer of the pool's family, outside any render pass.
    pub unsafe fn reset_all(&self, Driver { call, .. }: &Driver, buffer: vk::CommandBuffer) {
        // SAFETY: the caller vouches for the buffer.
        unsafe {
            (call.vkCmdResetQueryPool)(buffer, self.pool, 0, 2 * PAIRS);
            (call.vkCmdSetEvent)(buffer, self.were_reset, STAGE);
        }
    }

    pub unsafe fn write_start(&self, Driver { call, .. }: &Driver, buffer: vk::CommandBuffer, pair: u32) {
        // SAFETY: as above.
        unsafe {
            (call.vkCmdResetQueryPool)(buffer, self.pool, 2 * pair, 2);
            (call.vkCmdWriteTimestamp)(buffer, STAGE, self.pool, 2 * pair);
        }
    }

    pub unsafe fn write_end(&self, Driver { call, .. }: &Driver, buffer: vk::CommandBuffer, pair: u32) {
        // SAFETY: as above.
        unsafe {
            (call.vkCmdWriteTimestamp)(buffer, STAGE, self.pool, 2 * pair + 1);
            if let Some(Mapped { buffer: into, .. }) = self.mapped {
                let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
                let offset = 2 * u64::from(pair) * VALUE_BYTES;
                (call.vkCmdCopyQueryPoolResults)(buffer, self.pool, 2 * pair, 2, into, offset, VALUE_BYTES, flags);
            }
        }
    }

    pub unsafe fn are_ready(&self, Driver { device, call, .. }: &Driver) -> bool {
        // SAFETY: the event is the probe's.
        let is_set = || unsafe { (call.vkGetEventStatus)(*device, self.were_reset) } == vk::Result::EVENT_SET;
        self.are_ready.load(Relaxed) || is_set().then(|| self.are_ready.store(true, Relaxed)).is_some()
    }

    /// It never waits. Until a pair's latest reset has run, these are the values of its use before.
    pub unsafe fn read(&self, driver: &Driver, pair: u32) -> Result<[u64; 2], vk::Result> {
        let mut values = [0; 2];
        // SAFETY: the pair is in the pool, and `values` has room for it.
        unsafe {
            if let Some(mapped) = &self.mapped {
                return Ok([0, 1].map(|side| mapped.values()[2 * pair as usize + side].load(Acquire)));
            }
            if !self.are_ready(driver) {
                return Err(vk::Result::NOT_READY);
            }
            let (size, place, flags) = (size_of_val(&values), values.as_mut_ptr(), vk::QueryResultFlags::TYPE_64);
            let read = driver.call.vkGetQueryPoolResults;
            read(driver.device, self.pool, 2 * pair, 2, size, place.cast(), VALUE_BYTES, flags).result()?;
        }
        Ok(values)
    }

    /// No submitted command uses them any more.
    pub unsafe fn destroy(&self, driver: &Driver) {
        let Driver { device, call, .. } = driver;
        // SAFETY: they are the probe's.
        unsafe {
            (call.vkDestroyCommandPool)(*device, self.commands, null());
            (call.vkDestroyQueryPool)(*device, self.pool, null());
            (call.vkDestroyEvent)(*device, self.were_reset, null());
            self.mapped.iter().for_each(|mapped| mapped.destroy(driver));
        }
    }
}
