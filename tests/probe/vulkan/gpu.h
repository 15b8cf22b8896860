/* What the Vulkan programs share: a device with one buffer, on which spin.comp works. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <vulkan/vulkan.h>

#include "spin.comp.h"

#define OK(call) \
    do { \
        VkResult result_ = (call); \
        if (result_) fprintf(stderr, "%s:%d: error %d\n", __FILE__, __LINE__, result_), exit(99); \
    } while (0)
#define TIMES(count) for (long turn = 0; turn < (count); turn++)
#define INFO(type, tag, ...) (&(type){.sType = VK_STRUCTURE_TYPE_##tag, __VA_ARGS__})
#define EXTENSION(gpu, name) ((PFN_##name)vkGetInstanceProcAddr((gpu)->instance, #name))
#define ONCE VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT
enum { MOST_GROUPS = 1 << 14, WORDS = MOST_GROUPS * 64 };

typedef struct {
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice device;
    VkQueue queue;
    VkCommandPool pool;
    VkBuffer buffer;
    VkDeviceMemory memory;
    uint32_t *data;
    VkDescriptorSetLayout set_layout;
    VkDescriptorPool sets;
    VkDescriptorSet set;
    VkPipelineLayout layout;
} Gpu;

static inline double seconds_on(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static inline VkCommandPool new_pool(Gpu *gpu, uint32_t family) {
    VkCommandPool pool;
    OK(vkCreateCommandPool(gpu->device, INFO(VkCommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = family,
                                             .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT), NULL, &pool));
    return pool;
}

/* The host's memory if `mapped`, and else the first that will do. */
static inline VkDeviceMemory allocate(Gpu *gpu, VkMemoryRequirements needs, int mapped) {
    VkPhysicalDeviceMemoryProperties all;
    VkDeviceMemory memory;
    uint32_t type = 0, wanted = mapped ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT : 0;
    vkGetPhysicalDeviceMemoryProperties(gpu->physical, &all);
    while (!(needs.memoryTypeBits >> type & 1) || (all.memoryTypes[type].propertyFlags & wanted) != wanted) type++;
    OK(vkAllocateMemory(gpu->device, INFO(VkMemoryAllocateInfo, MEMORY_ALLOCATE_INFO, .allocationSize = needs.size, .memoryTypeIndex = type), NULL, &memory));
    return memory;
}

static inline void open_device(Gpu *gpu, int presents) {
    VkQueueFamilyProperties families[3];
    VkDeviceQueueCreateInfo queues[3];
    uint32_t count = 3;
    const float *priorities = (float[]){1, 1};
    vkGetPhysicalDeviceQueueFamilyProperties(gpu->physical, &count, families);
    TIMES(count) queues[turn] = *INFO(VkDeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = turn,
                                      .queueCount = families[turn].queueCount > 1 ? 2 : 1, .pQueuePriorities = priorities);
    void *newer = INFO(VkPhysicalDeviceVulkan13Features, PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, .synchronization2 = 1, .dynamicRendering = 1);
    void *features = INFO(VkPhysicalDeviceVulkan12Features, PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .pNext = newer, .timelineSemaphore = 1);
    OK(vkCreateDevice(gpu->physical, INFO(VkDeviceCreateInfo, DEVICE_CREATE_INFO, .pNext = features, .queueCreateInfoCount = count,
        .pQueueCreateInfos = queues, .enabledExtensionCount = presents, .ppEnabledExtensionNames = (const char *[]){"VK_KHR_swapchain"}), NULL, &gpu->device));
    vkGetDeviceQueue(gpu->device, 0, 0, &gpu->queue);
    gpu->pool = new_pool(gpu, 0);
}

static inline Gpu open_gpu(uint32_t index, int presents) {
    Gpu gpu;
    VkPhysicalDevice all[2];
    VkMemoryRequirements needs;
    const char *extensions[] = {"VK_EXT_debug_utils", "VK_KHR_surface", "VK_EXT_headless_surface"};
    OK(vkCreateInstance(INFO(VkInstanceCreateInfo, INSTANCE_CREATE_INFO, .pApplicationInfo = INFO(VkApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3),
                             .enabledExtensionCount = presents ? 3 : 1, .ppEnabledExtensionNames = extensions), NULL, &gpu.instance));
    OK(vkEnumeratePhysicalDevices(gpu.instance, &(uint32_t){2}, all) < 0);
    gpu.physical = all[index];
    open_device(&gpu, presents);

    OK(vkCreateBuffer(gpu.device, INFO(VkBufferCreateInfo, BUFFER_CREATE_INFO, .size = 4 * WORDS,
                                       .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT), NULL, &gpu.buffer));
    vkGetBufferMemoryRequirements(gpu.device, gpu.buffer, &needs);
    OK(vkBindBufferMemory(gpu.device, gpu.buffer, gpu.memory = allocate(&gpu, needs, 1), 0));
    OK(vkMapMemory(gpu.device, gpu.memory, 0, VK_WHOLE_SIZE, 0, (void **)&gpu.data));
    TIMES(WORDS) gpu.data[turn] = turn;

    VkDescriptorType storage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    OK(vkCreateDescriptorSetLayout(gpu.device, INFO(VkDescriptorSetLayoutCreateInfo, DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 1,
        .pBindings = &(VkDescriptorSetLayoutBinding){0, storage, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL}), NULL, &gpu.set_layout));
    OK(vkCreateDescriptorPool(gpu.device, INFO(VkDescriptorPoolCreateInfo, DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1, .poolSizeCount = 1,
                                               .pPoolSizes = &(VkDescriptorPoolSize){storage, 1}), NULL, &gpu.sets));
    OK(vkAllocateDescriptorSets(gpu.device, INFO(VkDescriptorSetAllocateInfo, DESCRIPTOR_SET_ALLOCATE_INFO, .descriptorPool = gpu.sets,
                                                 .descriptorSetCount = 1, .pSetLayouts = &gpu.set_layout), &gpu.set));
    vkUpdateDescriptorSets(gpu.device, 1, INFO(VkWriteDescriptorSet, WRITE_DESCRIPTOR_SET, .dstSet = gpu.set, .descriptorCount = 1, .descriptorType = storage,
                                               .pBufferInfo = &(VkDescriptorBufferInfo){gpu.buffer, 0, VK_WHOLE_SIZE}), 0, NULL);
    OK(vkCreatePipelineLayout(gpu.device, INFO(VkPipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1, .pSetLayouts = &gpu.set_layout,
        .pushConstantRangeCount = 1, .pPushConstantRanges = &(VkPushConstantRange){VK_SHADER_STAGE_COMPUTE_BIT, 0, 4}), NULL, &gpu.layout));
    return gpu;
}

static inline uint32_t checksum(Gpu *gpu) {
    uint32_t sum = 0;
    TIMES(WORDS) sum = sum * 31 + gpu->data[turn];
    return sum;
}

static inline void close_gpu(Gpu *gpu) {
    vkDestroyPipelineLayout(gpu->device, gpu->layout, NULL);
    vkDestroyDescriptorPool(gpu->device, gpu->sets, NULL);
    vkDestroyDescriptorSetLayout(gpu->device, gpu->set_layout, NULL);
    vkDestroyBuffer(gpu->device, gpu->buffer, NULL);
    vkFreeMemory(gpu->device, gpu->memory, NULL);
    vkDestroyCommandPool(gpu->device, gpu->pool, NULL);
    vkDestroyDevice(gpu->device, NULL);
    vkDestroyInstance(gpu->instance, NULL);
}

static inline void set_name(Gpu *gpu, VkPipeline pipeline, const char *name) {
    OK(EXTENSION(gpu, vkSetDebugUtilsObjectNameEXT)(gpu->device, INFO(VkDebugUtilsObjectNameInfoEXT, DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
        .objectType = VK_OBJECT_TYPE_PIPELINE, .objectHandle = (uint64_t)pipeline, .pObjectName = name)));
}

static inline VkPipelineShaderStageCreateInfo new_stage(Gpu *gpu, VkShaderStageFlagBits kind, const uint32_t *code, size_t size) {
    VkPipelineShaderStageCreateInfo stage = *INFO(VkPipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = kind, .pName = "main");
    OK(vkCreateShaderModule(gpu->device, INFO(VkShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO, .codeSize = size, .pCode = code), NULL, &stage.module));
    return stage;
}

/* `name` may be null. */
static inline VkPipeline new_pipeline(Gpu *gpu, const char *name, uint32_t variant) {
    VkPipeline pipeline;
    VkPipelineShaderStageCreateInfo stage = new_stage(gpu, VK_SHADER_STAGE_COMPUTE_BIT, spin_comp, sizeof spin_comp);
    stage.pSpecializationInfo = &(VkSpecializationInfo){1, &(VkSpecializationMapEntry){0, 0, 4}, 4, &variant};
    OK(vkCreateComputePipelines(gpu->device, NULL, 1, INFO(VkComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO, .stage = stage, .layout = gpu->layout), NULL, &pipeline));
    vkDestroyShaderModule(gpu->device, stage.module, NULL);
    if (name) set_name(gpu, pipeline, name);
    return pipeline;
}

static inline VkCommandBuffer new_buffer(Gpu *gpu, VkCommandPool pool, VkCommandBufferLevel level) {
    VkCommandBuffer buffer;
    OK(vkAllocateCommandBuffers(gpu->device, INFO(VkCommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool, .level = level, .commandBufferCount = 1), &buffer));
    return buffer;
}

static inline VkFence new_fence(Gpu *gpu, VkFenceCreateFlags flags) {
    VkFence fence;
    OK(vkCreateFence(gpu->device, INFO(VkFenceCreateInfo, FENCE_CREATE_INFO, .flags = flags), NULL, &fence));
    return fence;
}

static inline VkSemaphore new_semaphore(Gpu *gpu, VkSemaphoreType type) {
    VkSemaphore semaphore;
    void *kind = INFO(VkSemaphoreTypeCreateInfo, SEMAPHORE_TYPE_CREATE_INFO, .semaphoreType = type);
    OK(vkCreateSemaphore(gpu->device, INFO(VkSemaphoreCreateInfo, SEMAPHORE_CREATE_INFO, .pNext = kind), NULL, &semaphore));
    return semaphore;
}

static inline void begin(Gpu *gpu, VkCommandBuffer buffer, VkCommandBufferUsageFlags flags) {
    OK(vkBeginCommandBuffer(buffer, INFO(VkCommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO, .flags = flags,
                                         .pInheritanceInfo = INFO(VkCommandBufferInheritanceInfo, COMMAND_BUFFER_INHERITANCE_INFO))));
    vkCmdBindDescriptorSets(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, gpu->layout, 0, 1, &gpu->set, 0, NULL);
}

/* On the scripted driver it lasts a microsecond for each group. */
static inline void dispatch(Gpu *gpu, VkCommandBuffer buffer, VkPipeline pipeline, uint32_t groups, uint32_t turns) {
    vkCmdBindPipeline(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdPushConstants(buffer, gpu->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, 4, &turns);
    vkCmdDispatch(buffer, groups, 1, 1);
}

static inline void barrier(VkCommandBuffer buffer) {
    VkAccessFlags later = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_HOST_READ_BIT;
    vkCmdPipelineBarrier(buffer, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                         INFO(VkMemoryBarrier, MEMORY_BARRIER, .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT, .dstAccessMask = later), 0, NULL, 0, NULL);
}
