//! Compiling shaders and pipelines, and naming them.

use ash::vk::{self, AllocationCallbacks as Allocator, Handle, PipelineCache as Cache};

use super::define::hooks;
use crate::core::host;
use crate::core::panic::catch_panic;
use crate::vulkan::chain::array;
use crate::vulkan::kernels::{hash, object};

hooks! {
    fn vkCreateShaderModule(
        handle: vk::Device, info: *const vk::ShaderModuleCreateInfo, allocator: *const Allocator,
        made: *mut vk::ShaderModule,
    ) -> vk::Result = |device, next| {
        compile(|| next(handle, info, allocator, made), || device.kernels.add_module(*made, &*info))
    };
    fn vkCreateComputePipelines(
        handle: vk::Device, cache: Cache, count: u32, infos: *const vk::ComputePipelineCreateInfo,
        allocator: *const Allocator, made: *mut vk::Pipeline,
    ) -> vk::Result = |device, next| {
        let result = compile(|| next(handle, cache, count, infos, allocator, made), || ());
        // Some may have been made though others failed.
        let all = array(made, count).iter().zip(array(infos, count)).filter(|(made, _)| !made.is_null());
        catch_panic(|| all.for_each(|(pipeline, info)| device.kernels.add_pipeline(*pipeline, &info.stage)));
        result
    };
    fn vkCreateGraphicsPipelines(
        handle: vk::Device, cache: Cache, count: u32, infos: *const vk::GraphicsPipelineCreateInfo,
        allocator: *const Allocator, made: *mut vk::Pipeline,
    ) -> vk::Result = |_device, next| compile(|| next(handle, cache, count, infos, allocator, made), || ());
    fn vkCreateRayTracingPipelinesKHR(
        handle: vk::Device, deferred: vk::DeferredOperationKHR, cache: Cache, count: u32,
        infos: *const vk::RayTracingPipelineCreateInfoKHR, allocator: *const Allocator, made: *mut vk::Pipeline,
    ) -> vk::Result = |_device, next| compile(|| next(handle, deferred, cache, count, infos, allocator, made), || ());
    fn vkCreateShadersEXT(
        handle: vk::Device, count: u32, infos: *const vk::ShaderCreateInfoEXT, allocator: *const Allocator,
        made: *mut vk::ShaderEXT,
    ) -> vk::Result = |device, next| compile(|| next(handle, count, infos, allocator, made), || {
        let all = array(made, count).iter().zip(array(infos, count));
        for (shader, info) in all.filter(|(_, info)| info.stage == vk::ShaderStageFlags::COMPUTE) {
            let code = hash(array(info.p_code.cast(), info.code_size));
            // A binary needs neither an entry point nor constants.
            let source = Some(info).filter(|info| info.code_type == vk::ShaderCodeTypeEXT::SPIRV).copied();
            let source = source.unwrap_or_default();
            device.kernels.add(object(*shader), code, source.p_name, source.p_specialization_info);
        }
    });

    fn vkDestroyShaderModule(handle: vk::Device, module: vk::ShaderModule, allocator: *const Allocator) =
        |device, next| {
            catch_panic(|| device.kernels.remove_module(module));
            next(handle, module, allocator)
        };
    fn vkDestroyPipeline(handle: vk::Device, pipeline: vk::Pipeline, allocator: *const Allocator) = |device, next| {
        catch_panic(|| device.kernels.remove(object(pipeline)));
        next(handle, pipeline, allocator)
    };
    fn vkDestroyShaderEXT(handle: vk::Device, shader: vk::ShaderEXT, allocator: *const Allocator) = |device, next| {
        catch_panic(|| device.kernels.remove(object(shader)));
        next(handle, shader, allocator)
    };

    fn vkSetDebugUtilsObjectNameEXT(handle: vk::Device, info: *const vk::DebugUtilsObjectNameInfoEXT) -> vk::Result =
        |device, next| {
            catch_panic(|| {
                let info = info.as_ref()?;
                let name = info.object_name_as_c_str().filter(|name| !name.is_empty())?.to_string_lossy();
                device.kernels.rename((info.object_type, info.object_handle), &name);
                Some(())
            });
            next(handle, info)
        };
}

fn compile(call: impl FnOnce() -> vk::Result, on_success: impl FnOnce()) -> vk::Result {
    let compilation = host::begin_compile();
    let result = call();
    catch_panic(|| {
        compilation.end();
        (result == vk::Result::SUCCESS).then(on_success)
    });
    result
}
