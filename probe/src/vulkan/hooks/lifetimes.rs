//! Making and destroying what the probe keeps track of. A handle is forgotten before the driver can give it out again.

use ash::vk::{self, AllocationCallbacks as Allocator};

use super::define::hooks;
use crate::core::panic::catch_panic;
use crate::vulkan::chain::array;
use crate::vulkan::device::DEVICES;
use crate::vulkan::{buffers, labels, swapchains};

hooks! {
    fn vkDestroyDevice(handle: vk::Device, allocator: *const Allocator) = |device, next| {
        catch_panic(|| {
            buffers::pools_of(device.handle).into_iter().for_each(|pool| buffers::remove_pool(pool));
            swapchains::remove(|(owner, _)| *owner == device.handle);
            labels::forget(&device.queues());
            device.close();
        });
        drop(DEVICES.remove(handle));
        next(handle, allocator)
    };

    fn vkGetDeviceQueue(handle: vk::Device, family: u32, index: u32, queue: *mut vk::Queue) = |device, next| {
        next(handle, family, index, queue);
        catch_panic(|| device.add_queue(*queue, family));
    };
    fn vkGetDeviceQueue2(handle: vk::Device, info: *const vk::DeviceQueueInfo2, queue: *mut vk::Queue) =
        |device, next| {
            next(handle, info, queue);
            catch_panic(|| device.add_queue(*queue, (*info).queue_family_index));
        };

    fn vkCreateCommandPool(
        handle: vk::Device, info: *const vk::CommandPoolCreateInfo, allocator: *const Allocator,
        pool: *mut vk::CommandPool,
    ) -> vk::Result = |device, next| {
        on_success(next(handle, info, allocator, pool), || buffers::add_pool((device.handle, *pool), &*info))
    };
    fn vkDestroyCommandPool(handle: vk::Device, pool: vk::CommandPool, allocator: *const Allocator) = |device, next| {
        catch_panic(|| buffers::remove_pool((device.handle, pool)));
        next(handle, pool, allocator)
    };
    fn vkAllocateCommandBuffers(
        handle: vk::Device, info: *const vk::CommandBufferAllocateInfo, made: *mut vk::CommandBuffer,
    ) -> vk::Result = |device, next| {
        let add = || buffers::add(device.handle, &*info, array(made, (*info).command_buffer_count));
        on_success(next(handle, info, made), add)
    };
    fn vkFreeCommandBuffers(handle: vk::Device, pool: vk::CommandPool, count: u32, freed: *const vk::CommandBuffer) =
        |device, next| {
            catch_panic(|| buffers::remove((device.handle, pool), array(freed, count)));
            next(handle, pool, count, freed)
        };

    fn vkCreateSwapchainKHR(
        handle: vk::Device, info: *const vk::SwapchainCreateInfoKHR, allocator: *const Allocator,
        made: *mut vk::SwapchainKHR,
    ) -> vk::Result = |device, next| {
        // A program may have the new handle written over the old one in `info`.
        let given = *info;
        on_success(next(handle, info, allocator, made), || swapchains::add((device.handle, *made), &given))
    };
    fn vkDestroySwapchainKHR(handle: vk::Device, swapchain: vk::SwapchainKHR, allocator: *const Allocator) =
        |device, next| {
            catch_panic(|| swapchains::remove(|own| *own == (device.handle, swapchain)));
            next(handle, swapchain, allocator)
        };
}

fn on_success(result: vk::Result, note: impl FnOnce()) -> vk::Result {
    if result == vk::Result::SUCCESS {
        catch_panic(note);
    }
    result
}
