//! A device's functions, as the next layer or the driver has them.

use std::ffi::CStr;

use ash::vk;

/// The field's name with a NUL, for a look-up.
macro_rules! name {
    ($name:ident) => {
        const {
            match std::ffi::CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()) {
                Ok(name) => name,
                Err(_) => panic!("a name has no NUL"),
            }
        }
    };
}
pub(super) use name;

macro_rules! functions {
    (own { $($own:ident: $own_type:ident,)* } hooked { $($hooked:ident: $hooked_type:ident,)* }) => {
        /// Those of Vulkan 1.0 that the probe calls for itself.
        #[allow(non_snake_case)]
        #[derive(Clone, Copy)]
        pub struct Own {
            $(pub $own: vk::$own_type,)*
        }

        /// Those that the probe stands in front of. One that the device lacks gets no hook.
        #[allow(non_snake_case)]
        pub struct Hooked {
            $(pub $hooked: Option<vk::$hooked_type>,)*
        }

        /// `look_up` gives the function of a name. Without all of its own, the probe times nothing.
        pub unsafe fn load(look_up: &dyn Fn(&CStr) -> vk::PFN_vkVoidFunction) -> (Option<Own>, Hooked) {
            use std::mem::transmute;
            // SAFETY: each type is that of the function of this name.
            unsafe {
                let own = || Some(Own {
                    $($own: transmute::<vk::PFN_vkVoidFunction, Option<vk::$own_type>>(look_up(name!($own)))?,)*
                });
                (own(), Hooked {
                    $($hooked: transmute::<vk::PFN_vkVoidFunction, Option<vk::$hooked_type>>(look_up(name!($hooked))),)*
                })
            }
        }
    };
}

functions! {
    own {
        vkAllocateCommandBuffers: PFN_vkAllocateCommandBuffers,
        vkAllocateMemory: PFN_vkAllocateMemory,
        vkBeginCommandBuffer: PFN_vkBeginCommandBuffer,
        vkBindBufferMemory: PFN_vkBindBufferMemory,
        vkCmdCopyQueryPoolResults: PFN_vkCmdCopyQueryPoolResults,
        vkCmdResetQueryPool: PFN_vkCmdResetQueryPool,
        vkCmdSetEvent: PFN_vkCmdSetEvent,
        vkCmdWriteTimestamp: PFN_vkCmdWriteTimestamp,
        vkCreateBuffer: PFN_vkCreateBuffer,
        vkCreateCommandPool: PFN_vkCreateCommandPool,
        vkCreateEvent: PFN_vkCreateEvent,
        vkCreateQueryPool: PFN_vkCreateQueryPool,
        vkDestroyBuffer: PFN_vkDestroyBuffer,
        vkDestroyCommandPool: PFN_vkDestroyCommandPool,
        vkDestroyEvent: PFN_vkDestroyEvent,
        vkDestroyQueryPool: PFN_vkDestroyQueryPool,
        vkEndCommandBuffer: PFN_vkEndCommandBuffer,
        vkFreeMemory: PFN_vkFreeMemory,
        vkGetBufferMemoryRequirements: PFN_vkGetBufferMemoryRequirements,
        vkGetEventStatus: PFN_vkGetEventStatus,
        vkGetQueryPoolResults: PFN_vkGetQueryPoolResults,
        vkMapMemory: PFN_vkMapMemory,
    }
    hooked {
        vkAcquireNextImage2KHR: PFN_vkAcquireNextImage2KHR,
        vkAcquireNextImageKHR: PFN_vkAcquireNextImageKHR,
        vkAllocateCommandBuffers: PFN_vkAllocateCommandBuffers,
        vkBeginCommandBuffer: PFN_vkBeginCommandBuffer,
        vkCmdBeginDebugUtilsLabelEXT: PFN_vkCmdBeginDebugUtilsLabelEXT,
        vkCmdBindPipeline: PFN_vkCmdBindPipeline,
        vkCmdBindShadersEXT: PFN_vkCmdBindShadersEXT,
        vkCmdDispatch: PFN_vkCmdDispatch,
        vkCmdDispatchBase: PFN_vkCmdDispatchBase,
        vkCmdDispatchBaseKHR: PFN_vkCmdDispatchBase,
        vkCmdDispatchIndirect: PFN_vkCmdDispatchIndirect,
        vkCmdEndDebugUtilsLabelEXT: PFN_vkCmdEndDebugUtilsLabelEXT,
        vkCmdExecuteCommands: PFN_vkCmdExecuteCommands,
        vkCmdPipelineBarrier: PFN_vkCmdPipelineBarrier,
        vkCmdPipelineBarrier2: PFN_vkCmdPipelineBarrier2,
        vkCmdPipelineBarrier2KHR: PFN_vkCmdPipelineBarrier2,
        vkCreateCommandPool: PFN_vkCreateCommandPool,
        vkCreateComputePipelines: PFN_vkCreateComputePipelines,
        vkCreateGraphicsPipelines: PFN_vkCreateGraphicsPipelines,
        vkCreateRayTracingPipelinesKHR: PFN_vkCreateRayTracingPipelinesKHR,
        vkCreateShaderModule: PFN_vkCreateShaderModule,
        vkCreateShadersEXT: PFN_vkCreateShadersEXT,
        vkCreateSwapchainKHR: PFN_vkCreateSwapchainKHR,
        vkDestroyCommandPool: PFN_vkDestroyCommandPool,
        vkDestroyDevice: PFN_vkDestroyDevice,
        vkDestroyPipeline: PFN_vkDestroyPipeline,
        vkDestroyShaderEXT: PFN_vkDestroyShaderEXT,
        vkDestroyShaderModule: PFN_vkDestroyShaderModule,
        vkDestroySwapchainKHR: PFN_vkDestroySwapchainKHR,
        vkDeviceWaitIdle: PFN_vkDeviceWaitIdle,
        vkFreeCommandBuffers: PFN_vkFreeCommandBuffers,
        vkGetDeviceQueue: PFN_vkGetDeviceQueue,
        vkGetDeviceQueue2: PFN_vkGetDeviceQueue2,
        vkGetFenceStatus: PFN_vkGetFenceStatus,
        vkGetQueryPoolResults: PFN_vkGetQueryPoolResults,
        vkGetSemaphoreCounterValue: PFN_vkGetSemaphoreCounterValue,
        vkGetSemaphoreCounterValueKHR: PFN_vkGetSemaphoreCounterValue,
        vkQueueBeginDebugUtilsLabelEXT: PFN_vkQueueBeginDebugUtilsLabelEXT,
        vkQueueEndDebugUtilsLabelEXT: PFN_vkQueueEndDebugUtilsLabelEXT,
        vkQueuePresentKHR: PFN_vkQueuePresentKHR,
        vkQueueSubmit: PFN_vkQueueSubmit,
        vkQueueSubmit2: PFN_vkQueueSubmit2,
        vkQueueSubmit2KHR: PFN_vkQueueSubmit2,
        vkQueueWaitIdle: PFN_vkQueueWaitIdle,
        vkSetDebugUtilsObjectNameEXT: PFN_vkSetDebugUtilsObjectNameEXT,
        vkWaitForFences: PFN_vkWaitForFences,
        vkWaitForPresentKHR: PFN_vkWaitForPresentKHR,
        vkWaitSemaphores: PFN_vkWaitSemaphores,
        vkWaitSemaphoresKHR: PFN_vkWaitSemaphores,
    }
}
