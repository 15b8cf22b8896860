//! Recording a command buffer.

use ash::vk::{self, CommandBuffer as Buffer};

use super::define::hooks;
use crate::core::launch;
use crate::core::panic::catch_panic;
use crate::vulkan::buffers;
use crate::vulkan::chain::array;
use crate::vulkan::device::Device;
use crate::vulkan::kernels::object;
use crate::vulkan::labels::Label;
use crate::vulkan::recording::{Dispatches, Recording, TimedDispatch};
use crate::vulkan::timing::Timer;

hooks! {
    fn vkBeginCommandBuffer(buffer: Buffer, info: *const vk::CommandBufferBeginInfo) -> vk::Result = |_device, next| {
        use vk::CommandBufferUsageFlags as Usage;
        let usage = info.as_ref().map(|info| info.flags & (Usage::ONE_TIME_SUBMIT | Usage::SIMULTANEOUS_USE));
        record(buffer, |recording| recording.begin(usage == Some(Usage::ONE_TIME_SUBMIT)));
        next(buffer, info)
    };

    fn vkCmdBindPipeline(buffer: Buffer, point: vk::PipelineBindPoint, pipeline: vk::Pipeline) = |device, next| {
        if point == vk::PipelineBindPoint::COMPUTE {
            record(buffer, |recording| recording.bound = device.kernels.operation(object(pipeline)));
        }
        next(buffer, point, pipeline)
    };
    fn vkCmdBindShadersEXT(buffer: Buffer, count: u32, stages: *const vk::ShaderStageFlags, all: *const vk::ShaderEXT) =
        |device, next| {
            let mut bound = array(stages, count).iter().zip(array(all, count));
            if let Some((_, shader)) = bound.find(|(stage, _)| **stage == vk::ShaderStageFlags::COMPUTE) {
                record(buffer, |recording| recording.bound = device.kernels.operation(object(*shader)));
            }
            next(buffer, count, stages, all)
        };

    fn vkCmdDispatch(buffer: Buffer, x: u32, y: u32, z: u32) =
        |device, next| dispatch(device, buffer, [x, y, z], || next(buffer, x, y, z));
    fn vkCmdDispatchBase(buffer: Buffer, a: u32, b: u32, c: u32, x: u32, y: u32, z: u32) =
        |device, next| dispatch(device, buffer, [x, y, z], || next(buffer, a, b, c, x, y, z));
    fn vkCmdDispatchBaseKHR(buffer: Buffer, a: u32, b: u32, c: u32, x: u32, y: u32, z: u32) =
        |device, next| dispatch(device, buffer, [x, y, z], || next(buffer, a, b, c, x, y, z));
    // Only the GPU learns its size.
    fn vkCmdDispatchIndirect(buffer: Buffer, sizes: vk::Buffer, offset: u64) =
        |device, next| dispatch(device, buffer, [1; 3], || next(buffer, sizes, offset));

    fn vkCmdPipelineBarrier(
        buffer: Buffer, from: vk::PipelineStageFlags, to: vk::PipelineStageFlags, flags: vk::DependencyFlags,
        a: u32, memory: *const vk::MemoryBarrier, b: u32, buffers: *const vk::BufferMemoryBarrier,
        c: u32, images: *const vk::ImageMemoryBarrier,
    ) = |_device, next| {
        record(buffer, Recording::barrier);
        next(buffer, from, to, flags, a, memory, b, buffers, c, images)
    };
    fn vkCmdPipelineBarrier2(buffer: Buffer, info: *const vk::DependencyInfo) = |_device, next| {
        record(buffer, Recording::barrier);
        next(buffer, info)
    };
    fn vkCmdPipelineBarrier2KHR(buffer: Buffer, info: *const vk::DependencyInfo) = |_device, next| {
        record(buffer, Recording::barrier);
        next(buffer, info)
    };

    fn vkCmdExecuteCommands(buffer: Buffer, count: u32, secondaries: *const Buffer) = |_device, next| {
        record(buffer, |recording| {
            let others = array(secondaries, count).iter().filter(|secondary| **secondary != buffer);
            others.filter_map(|secondary| buffers::recorded(*secondary)).for_each(|each| recording.execute(each));
        });
        next(buffer, count, secondaries)
    };

    fn vkCmdBeginDebugUtilsLabelEXT(buffer: Buffer, info: *const vk::DebugUtilsLabelEXT) = |_device, next| {
        catch_panic(|| Label::begin(info).map(|label| record(buffer, |recording| recording.add_label(label))));
        next(buffer, info)
    };
    fn vkCmdEndDebugUtilsLabelEXT(buffer: Buffer) = |_device, next| {
        catch_panic(|| Label::end().map(|label| record(buffer, |recording| recording.add_label(label))));
        next(buffer)
    };
}

#[inline(always)]
unsafe fn record(buffer: Buffer, change: impl FnOnce(&mut Recording)) {
    // SAFETY: the program is recording it.
    catch_panic(|| unsafe { buffers::exclusive(buffer) }.map(|state| change(&mut state.recording)));
}

#[inline(always)]
unsafe fn dispatch(device: &Device, buffer: Buffer, size: [u32; 3], call: impl FnOnce()) {
    let workgroups = size.into_iter().map(u64::from).fold(1, u64::saturating_mul);
    // SAFETY: the program is recording it.
    let timed = catch_panic(|| unsafe {
        let buffers::State { family, recording } = buffers::exclusive(buffer)?;
        let (operation, can_be_timed) = (recording.bound?, recording.can_time_the_next());
        recording.add(Dispatches { operation, count: 1, workgroups });
        let family = device.family(family.filter(|_| can_be_timed)?)?;
        let weight = launch::pick(operation)?;
        Some(TimedDispatch { timer: Timer::start(family, buffer)?, operation, weight, workgroups })
    });
    call();
    if let Some(Some(timed)) = timed {
        // SAFETY: as above.
        unsafe {
            timed.timer.stop(buffer);
            record(buffer, |recording| recording.add_timed(timed));
        }
    }
}
