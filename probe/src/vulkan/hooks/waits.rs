//! The calls in which a program waits for the device or the display.

use ash::vk::{self, Device as Handle, SwapchainKHR as Swapchain};

use super::define::hooks;
use crate::core::host;
use crate::core::panic::catch_panic;
use crate::core::pending::{self, Awaited};
use crate::os::clock;
use crate::vulkan::chain::{array, find};
use crate::vulkan::device::Device;
use crate::vulkan::{labels, swapchains};

const FOR_EVER: u64 = u64::MAX;

hooks! {
    fn vkWaitForFences(handle: Handle, count: u32, fences: *const vk::Fence, all: u32, timeout: u64) -> vk::Result =
        |device, next| wait(device, timeout, || next(handle, count, fences, all, timeout));
    fn vkWaitSemaphores(handle: Handle, info: *const vk::SemaphoreWaitInfo, timeout: u64) -> vk::Result =
        |device, next| wait(device, timeout, || next(handle, info, timeout));
    fn vkWaitSemaphoresKHR(handle: Handle, info: *const vk::SemaphoreWaitInfo, timeout: u64) -> vk::Result =
        |device, next| wait(device, timeout, || next(handle, info, timeout));
    fn vkQueueWaitIdle(queue: vk::Queue) -> vk::Result = |device, next| wait(device, FOR_EVER, || next(queue));
    fn vkDeviceWaitIdle(handle: Handle) -> vk::Result = |device, next| wait(device, FOR_EVER, || next(handle));
    fn vkWaitForPresentKHR(handle: Handle, swapchain: Swapchain, id: u64, timeout: u64) -> vk::Result =
        |device, next| wait(device, timeout, || next(handle, swapchain, id, timeout));
    fn vkGetQueryPoolResults(
        handle: Handle, pool: vk::QueryPool, first: u32, count: u32, size: usize, data: *mut std::ffi::c_void,
        stride: u64, flags: vk::QueryResultFlags,
    ) -> vk::Result = |device, next| {
        let call = || next(handle, pool, first, count, size, data, stride, flags);
        if flags.contains(vk::QueryResultFlags::WAIT) { wait(device, FOR_EVER, call) } else { device.note(call()) }
    };

    fn vkGetFenceStatus(handle: Handle, fence: vk::Fence) -> vk::Result =
        |device, next| wait(device, 0, || next(handle, fence));
    fn vkGetSemaphoreCounterValue(handle: Handle, semaphore: vk::Semaphore, value: *mut u64) -> vk::Result =
        |device, next| read_counter(device, next(handle, semaphore, value));
    fn vkGetSemaphoreCounterValueKHR(handle: Handle, semaphore: vk::Semaphore, value: *mut u64) -> vk::Result =
        |device, next| read_counter(device, next(handle, semaphore, value));

    fn vkAcquireNextImageKHR(
        handle: Handle, swapchain: Swapchain, timeout: u64, semaphore: vk::Semaphore, fence: vk::Fence, index: *mut u32,
    ) -> vk::Result = |device, next| {
        acquire(device, swapchain, timeout, || next(handle, swapchain, timeout, semaphore, fence, index))
    };
    fn vkAcquireNextImage2KHR(handle: Handle, info: *const vk::AcquireNextImageInfoKHR, index: *mut u32) -> vk::Result =
        |device, next| acquire(device, (*info).swapchain, (*info).timeout, || next(handle, info, index));
    fn vkQueuePresentKHR(queue: vk::Queue, info: *const vk::PresentInfoKHR) -> vk::Result = |device, next| {
        let (result, now) = block(device, || next(queue, info));
        if matches!(result, vk::Result::SUCCESS | vk::Result::SUBOPTIMAL_KHR) {
            catch_panic(|| note_present(device, &*info, now));
        }
        result
    };
}

/// Also gives the time at which it ended.
fn block(device: &Device, call: impl FnOnce() -> vk::Result) -> (vk::Result, u64) {
    let wait = host::begin_wait();
    let result = device.note(call());
    let now = wait.end();
    collect(now);
    (result, now)
}

fn wait(device: &Device, timeout: u64, call: impl FnOnce() -> vk::Result) -> vk::Result {
    if timeout != 0 {
        return block(device, call).0;
    }
    let result = device.note(call());
    match result {
        vk::Result::NOT_READY | vk::Result::TIMEOUT => host::note_unfinished_poll(),
        _ => collect(clock::monotonic()),
    }
    result
}

/// Only the program knows which value it waits for, so each may be a poll in vain, or the last.
fn read_counter(device: &Device, result: vk::Result) -> vk::Result {
    pending::collect_after(Awaited::Events(&|_| false), clock::monotonic());
    host::note_unfinished_poll();
    device.note(result)
}

fn collect(now: u64) {
    pending::collect_after(Awaited::Everything, now);
    catch_panic(labels::note_wait);
}

fn acquire(device: &Device, swapchain: Swapchain, timeout: u64, call: impl FnOnce() -> vk::Result) -> vk::Result {
    catch_panic(|| swapchains::note_acquire((device.handle, swapchain)));
    wait(device, timeout, call)
}

unsafe fn note_present(device: &Device, info: &vk::PresentInfoKHR, at: u64) {
    // SAFETY: the driver has accepted it.
    let (presented, modes) = unsafe {
        let modes = find::<vk::SwapchainPresentModeInfoEXT>(info.p_next);
        let modes = modes.map(|modes| array(modes.p_present_modes, modes.swapchain_count));
        (array(info.p_swapchains, info.swapchain_count), modes.unwrap_or_default())
    };
    let each = |(index, swapchain): (usize, &Swapchain)| ((device.handle, *swapchain), modes.get(index).copied());
    swapchains::note_present(at, presented.iter().enumerate().map(each));
}
