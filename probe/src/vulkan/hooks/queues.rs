//! Submitting, and a queue's labels.

use ash::vk::{self, Fence, Queue};

use super::define::hooks;
use crate::core::panic::catch_panic;
use crate::vulkan::labels::{Label, Place};
use crate::vulkan::submission::submit;

hooks! {
    fn vkQueueSubmit(queue: Queue, count: u32, batches: *const vk::SubmitInfo, fence: Fence) -> vk::Result =
        |device, next| submit(device, queue, (batches, count), |batches| next(queue, count, batches, fence));
    fn vkQueueSubmit2(queue: Queue, count: u32, batches: *const vk::SubmitInfo2, fence: Fence) -> vk::Result =
        |device, next| submit(device, queue, (batches, count), |batches| next(queue, count, batches, fence));
    fn vkQueueSubmit2KHR(queue: Queue, count: u32, batches: *const vk::SubmitInfo2, fence: Fence) -> vk::Result =
        |device, next| submit(device, queue, (batches, count), |batches| next(queue, count, batches, fence));

    fn vkQueueBeginDebugUtilsLabelEXT(queue: Queue, info: *const vk::DebugUtilsLabelEXT) = |_device, next| {
        catch_panic(|| Label::begin(info).map(|label| label.apply(queue, Place::Queue)));
        next(queue, info)
    };
    fn vkQueueEndDebugUtilsLabelEXT(queue: Queue) = |_device, next| {
        catch_panic(|| Label::end().map(|label| label.apply(queue, Place::Queue)));
        next(queue)
    };
}
