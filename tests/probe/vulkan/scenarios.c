/* Ways to use Vulkan, on any driver unless one says otherwise. It runs the scenario that its first argument names. */
#include "../linger.h"
#include "gpu.h"
#include "triangle.frag.h"
#include "triangle.vert.h"

#define PRIMARY VK_COMMAND_BUFFER_LEVEL_PRIMARY
enum { ROUNDS = 30 };

static Gpu own, *gpu = &own;
static VkPipeline first, second;
static VkCommandBuffer buffer;

static VkResult submit_and_wait(VkQueue queue, uint32_t count, const VkCommandBuffer *buffers) {
    VkResult result = vkQueueSubmit(queue, 1, INFO(VkSubmitInfo, SUBMIT_INFO, .commandBufferCount = count, .pCommandBuffers = buffers), NULL);
    return result ? result : vkQueueWaitIdle(queue);
}

static VkResult run_once(Gpu *on, VkQueue queue, VkCommandBuffer into, VkPipeline pipeline) {
    begin(on, into, ONCE), dispatch(on, into, pipeline, 100, 4), barrier(into);
    OK(vkEndCommandBuffer(into));
    return submit_and_wait(queue, 1, &into);
}

static void once(void) {
    TIMES(ROUNDS) {
        begin(gpu, buffer, ONCE);
        dispatch(gpu, buffer, first, 100, 4), barrier(buffer), dispatch(gpu, buffer, second, 300, 4), barrier(buffer);
        OK(vkEndCommandBuffer(buffer));
        OK(submit_and_wait(gpu->queue, 1, &buffer));
    }
}

/* For the validation layer to find. */
static void racing(void) {
    begin(gpu, buffer, ONCE), dispatch(gpu, buffer, first, 1, 1), vkCmdFillBuffer(buffer, gpu->buffer, 0, 4, 0);
    OK(vkEndCommandBuffer(buffer));
    OK(submit_and_wait(gpu->queue, 1, &buffer));
}

/* Only on the scripted driver: the two race, and a real one would take their results for the indirect dispatch's size. */
static void side_by_side(void) {
    TIMES(ROUNDS) {
        begin(gpu, buffer, ONCE), dispatch(gpu, buffer, first, 100, 4), dispatch(gpu, buffer, second, 300, 4), barrier(buffer);
        vkCmdDispatchIndirect(buffer, gpu->buffer, 0), barrier(buffer), vkCmdDispatchBase(buffer, 5, 0, 0, 20, 1, 1);
        OK(vkEndCommandBuffer(buffer));
        OK(submit_and_wait(gpu->queue, 1, &buffer));
    }
}

/* Recorded once, and submitted as two batches with several in flight. The host lets the first begin only at the end. */
static void reused(void) {
    VkCommandBuffer inner = new_buffer(gpu, gpu->pool, VK_COMMAND_BUFFER_LEVEL_SECONDARY);
    VkSemaphore timeline = new_semaphore(gpu, VK_SEMAPHORE_TYPE_TIMELINE);
    begin(gpu, inner, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT), dispatch(gpu, inner, second, 300, 4), barrier(inner);
    OK(vkEndCommandBuffer(inner));
    begin(gpu, buffer, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT), dispatch(gpu, buffer, first, 100, 4), barrier(buffer);
    vkCmdExecuteCommands(buffer, 2, (VkCommandBuffer[]){inner, inner});
    OK(vkEndCommandBuffer(buffer));
    uint64_t value = 1;
    for (; value <= ROUNDS; value++) {
        VkSemaphoreSubmitInfo before = *INFO(VkSemaphoreSubmitInfo, SEMAPHORE_SUBMIT_INFO, .semaphore = timeline, .value = value,
                                             .stageMask = VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT), after = before;
        VkSubmitInfo2 batch = *INFO(VkSubmitInfo2, SUBMIT_INFO_2, .commandBufferInfoCount = 1), batches[2];
        batch.pCommandBufferInfos = INFO(VkCommandBufferSubmitInfo, COMMAND_BUFFER_SUBMIT_INFO, .commandBuffer = buffer);
        batches[0] = batches[1] = batch, after.value++;
        batches[0].waitSemaphoreInfoCount = 1, batches[0].pWaitSemaphoreInfos = &before;
        batches[1].signalSemaphoreInfoCount = 1, batches[1].pSignalSemaphoreInfos = &after;
        OK(vkQueueSubmit2(gpu->queue, 2, batches, NULL));
        OK(vkGetSemaphoreCounterValue(gpu->device, timeline, &(uint64_t){0}));
    }
    OK(vkSignalSemaphore(gpu->device, INFO(VkSemaphoreSignalInfo, SEMAPHORE_SIGNAL_INFO, .semaphore = timeline, .value = 1)));
    OK(vkWaitSemaphores(gpu->device, INFO(VkSemaphoreWaitInfo, SEMAPHORE_WAIT_INFO, .semaphoreCount = 1, .pSemaphores = &timeline, .pValues = &value), UINT64_MAX));
    OK(vkQueueWaitIdle(gpu->queue));
    vkDestroySemaphore(gpu->device, timeline, NULL);
    vkFreeCommandBuffers(gpu->device, gpu->pool, 1, &inner);
}

/* Buffers that are recorded and never submitted, and then freed with their pool. */
static void unsubmitted(void) {
    OK(run_once(gpu, gpu->queue, buffer, first));
    TIMES(1000) {
        VkCommandPool pool = new_pool(gpu, 0);
        VkCommandBuffer wasted = new_buffer(gpu, pool, PRIMARY);
        begin(gpu, wasted, ONCE), dispatch(gpu, wasted, second, 1, 1), begin(gpu, buffer, ONCE), dispatch(gpu, buffer, second, 1, 1);
        OK(vkEndCommandBuffer(buffer));
        vkDestroyCommandPool(gpu->device, pool, NULL);
    }
    OK(run_once(gpu, gpu->queue, buffer, first));
}

/* Drivers give a destroyed pipeline's handle to the next. */
static void names(void) {
    TIMES(4) {
        VkPipeline unnamed = new_pipeline(gpu, NULL, turn < 3 ? 7 : 8);
        OK(run_once(gpu, gpu->queue, buffer, unnamed));
        vkDestroyPipeline(gpu->device, unnamed, NULL);
    }
    OK(run_once(gpu, gpu->queue, buffer, first));
    set_name(gpu, first, "renamed \xff");
    OK(run_once(gpu, gpu->queue, buffer, first));
}

static void labels(void) {
    TIMES(ROUNDS) {
        EXTENSION(gpu, vkQueueBeginDebugUtilsLabelEXT)(gpu->queue, INFO(VkDebugUtilsLabelEXT, DEBUG_UTILS_LABEL_EXT, .pLabelName = "step"));
        TIMES(2) {
            begin(gpu, buffer, ONCE);
            TIMES(2) EXTENSION(gpu, vkCmdBeginDebugUtilsLabelEXT)(buffer, INFO(VkDebugUtilsLabelEXT, DEBUG_UTILS_LABEL_EXT, .pLabelName = "pass"));
            dispatch(gpu, buffer, first, 1000, 4), barrier(buffer);
            TIMES(2) EXTENSION(gpu, vkCmdEndDebugUtilsLabelEXT)(buffer);
            OK(vkEndCommandBuffer(buffer));
            OK(submit_and_wait(gpu->queue, 1, &buffer));
        }
        EXTENSION(gpu, vkQueueEndDebugUtilsLabelEXT)(gpu->queue);
    }
}

/* Each on a queue of its own: two of the first family, one with no timestamps, and one of another GPU. */
static void *on_a_queue(void *number) {
    const char *names[] = {"queue 0", "queue 1", "no timestamps", "other gpu"};
    long index = (long)number;
    Gpu other = index == 3 ? open_gpu(1, 0) : *gpu;
    VkQueue queue;
    vkGetDeviceQueue2(other.device, INFO(VkDeviceQueueInfo2, DEVICE_QUEUE_INFO_2, .queueFamilyIndex = index == 2, .queueIndex = index == 1), &queue);
    VkCommandPool pool = new_pool(&other, index == 2);
    VkCommandBuffer into = new_buffer(&other, pool, PRIMARY);
    VkPipeline pipeline = new_pipeline(&other, names[index], 0);
    TIMES(10 * ROUNDS) OK(run_once(&other, queue, into, pipeline));
    vkDestroyPipeline(other.device, pipeline, NULL), vkDestroyCommandPool(other.device, pool, NULL);
    if (index == 3) close_gpu(&other);
    return NULL;
}

/* Only on the scripted driver, as the next two are. */
static void queues(void) {
    pthread_t threads[4];
    TIMES(4) pthread_create(&threads[turn], NULL, on_a_queue, (void *)turn);
    TIMES(4) pthread_join(threads[turn], NULL);
}

static void untimable(void) {
    VkQueue transfers;
    VkCommandPool pool = new_pool(gpu, 2);
    VkCommandBuffer copies = new_buffer(gpu, pool, PRIMARY);
    vkGetDeviceQueue(gpu->device, 2, 0, &transfers);
    begin(gpu, copies, 0), begin(gpu, buffer, 0);
    OK(vkEndCommandBuffer(copies) | vkEndCommandBuffer(buffer));
    OK(submit_and_wait(transfers, 1, &copies));
    OK(submit_and_wait(gpu->queue, 0, NULL));
    void *chains[] = {INFO(VkDeviceGroupSubmitInfo, DEVICE_GROUP_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBufferDeviceMasks = &(uint32_t){1}),
                      INFO(VkProtectedSubmitInfo, PROTECTED_SUBMIT_INFO, .protectedSubmit = 1)};
    TIMES(2) OK(vkQueueSubmit(gpu->queue, 1, INFO(VkSubmitInfo, SUBMIT_INFO, .pNext = chains[turn], .commandBufferCount = 1, .pCommandBuffers = &buffer), NULL));
    OK(vkDeviceWaitIdle(gpu->device));
    vkDestroyCommandPool(gpu->device, pool, NULL);
}

static void failing(void) {
    TIMES(ROUNDS) printf("%d ", run_once(gpu, gpu->queue, buffer, first));
}

/* The loader unloads its layers with each instance. */
static void again(void) {
    TIMES(70) {
        vkDestroyPipeline(gpu->device, first, NULL), vkDestroyPipeline(gpu->device, second, NULL), close_gpu(gpu);
        own = open_gpu(0, 0), first = new_pipeline(gpu, "first", 1), second = NULL;
        OK(run_once(gpu, gpu->queue, new_buffer(gpu, gpu->pool, PRIMARY), first));
    }
}

static VkPipeline new_graphics_pipeline(VkFormat format, VkRect2D area) {
    VkPipeline pipeline;
    VkPipelineShaderStageCreateInfo stages[] = {new_stage(gpu, VK_SHADER_STAGE_VERTEX_BIT, triangle_vert, sizeof triangle_vert),
                                                new_stage(gpu, VK_SHADER_STAGE_FRAGMENT_BIT, triangle_frag, sizeof triangle_frag)};
    OK(vkCreateGraphicsPipelines(gpu->device, NULL, 1, INFO(VkGraphicsPipelineCreateInfo, GRAPHICS_PIPELINE_CREATE_INFO, .stageCount = 2, .pStages = stages, .layout = gpu->layout,
        .pNext = INFO(VkPipelineRenderingCreateInfo, PIPELINE_RENDERING_CREATE_INFO, .colorAttachmentCount = 1, .pColorAttachmentFormats = &format),
        .pVertexInputState = INFO(VkPipelineVertexInputStateCreateInfo, PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO),
        .pInputAssemblyState = INFO(VkPipelineInputAssemblyStateCreateInfo, PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO, .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST),
        .pViewportState = INFO(VkPipelineViewportStateCreateInfo, PIPELINE_VIEWPORT_STATE_CREATE_INFO, .viewportCount = 1, .scissorCount = 1, .pScissors = &area,
                               .pViewports = &(VkViewport){0, 0, area.extent.width, area.extent.height, 0, 1}),
        .pRasterizationState = INFO(VkPipelineRasterizationStateCreateInfo, PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1),
        .pMultisampleState = INFO(VkPipelineMultisampleStateCreateInfo, PIPELINE_MULTISAMPLE_STATE_CREATE_INFO, .rasterizationSamples = 1),
        .pColorBlendState = INFO(VkPipelineColorBlendStateCreateInfo, PIPELINE_COLOR_BLEND_STATE_CREATE_INFO, .attachmentCount = 1,
                                 .pAttachments = &(VkPipelineColorBlendAttachmentState){.colorWriteMask = 15})), NULL, &pipeline));
    TIMES(2) vkDestroyShaderModule(gpu->device, stages[turn].module, NULL);
    return pipeline;
}

/* Not on the scripted driver. One render pass is suspended in one command buffer and resumed in the next. */
static void pixels(void) {
    VkFormat format = VK_FORMAT_R8G8B8A8_UNORM;
    VkRect2D area = {{0, 0}, {256, 256}};
    VkImageSubresourceRange all = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};
    VkImage image;
    VkImageView view;
    VkMemoryRequirements needs;
    OK(vkCreateImage(gpu->device, INFO(VkImageCreateInfo, IMAGE_CREATE_INFO, .imageType = VK_IMAGE_TYPE_2D, .format = format, .extent = {256, 256, 1}, .mipLevels = 1,
        .arrayLayers = 1, .samples = 1, .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT), NULL, &image));
    vkGetImageMemoryRequirements(gpu->device, image, &needs);
    VkDeviceMemory memory = allocate(gpu, needs, 0);
    OK(vkBindImageMemory(gpu->device, image, memory, 0));
    OK(vkCreateImageView(gpu->device, INFO(VkImageViewCreateInfo, IMAGE_VIEW_CREATE_INFO, .image = image, .viewType = VK_IMAGE_VIEW_TYPE_2D, .format = format, .subresourceRange = all), NULL, &view));
    VkPipeline pipeline = new_graphics_pipeline(format, area);
    VkCommandBuffer halves[] = {buffer, new_buffer(gpu, gpu->pool, PRIMARY)};
    VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    VkImageMemoryBarrier wait = *INFO(VkImageMemoryBarrier, IMAGE_MEMORY_BARRIER, .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT, .image = image, .subresourceRange = all,
                                      .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT, .newLayout = VK_IMAGE_LAYOUT_GENERAL);
    TIMES(2) {
        begin(gpu, halves[turn], 0);
        if (turn == 0) vkCmdPipelineBarrier(halves[0], stages, stages, 0, 0, NULL, 0, NULL, 1, &wait);
        vkCmdBeginRendering(halves[turn], INFO(VkRenderingInfo, RENDERING_INFO, .flags = turn ? VK_RENDERING_RESUMING_BIT : VK_RENDERING_SUSPENDING_BIT,
            .renderArea = area, .layerCount = 1, .colorAttachmentCount = 1, .pColorAttachments = INFO(VkRenderingAttachmentInfo, RENDERING_ATTACHMENT_INFO,
            .imageView = view, .imageLayout = VK_IMAGE_LAYOUT_GENERAL, .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR)));
        vkCmdBindPipeline(halves[turn], VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline), vkCmdDraw(halves[turn], 3, 1, 3 * turn, 0), vkCmdEndRendering(halves[turn]);
    }
    wait.oldLayout = VK_IMAGE_LAYOUT_GENERAL, vkCmdPipelineBarrier(halves[1], stages, stages, 0, 0, NULL, 0, NULL, 1, &wait);
    vkCmdCopyImageToBuffer(halves[1], image, VK_IMAGE_LAYOUT_GENERAL, gpu->buffer, 1,
                           &(VkBufferImageCopy){.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, .imageExtent = {256, 256, 1}});
    OK(vkEndCommandBuffer(halves[0]) | vkEndCommandBuffer(halves[1]));
    TIMES(ROUNDS) OK(submit_and_wait(gpu->queue, 2, halves));
    long drawn = 0;
    TIMES(256 * 256) drawn += gpu->data[turn] >> 24 == 255;
    printf("drawn: %ld\n", drawn);
    vkDestroyPipeline(gpu->device, pipeline, NULL), vkDestroyImageView(gpu->device, view, NULL);
    vkDestroyImage(gpu->device, image, NULL), vkFreeMemory(gpu->device, memory, NULL);
}

int main(int count, char **words) {
#define SCENARIO(function) {#function, function}
    struct { const char *name; void (*run)(void); } all[] = {
        SCENARIO(once), SCENARIO(racing), SCENARIO(side_by_side), SCENARIO(reused), SCENARIO(unsubmitted), SCENARIO(names), SCENARIO(labels),
        SCENARIO(queues), SCENARIO(untimable), SCENARIO(failing), SCENARIO(again), SCENARIO(pixels), {NULL, NULL}}, *scenario = all;
    while (scenario->name && (count < 2 || strcmp(scenario->name, words[1]))) scenario++;
    if (!scenario->name) return 98;
    own = open_gpu(0, 0), buffer = new_buffer(gpu, gpu->pool, PRIMARY);
    first = new_pipeline(gpu, "first", 1), second = new_pipeline(gpu, "second", 2);
    scenario->run();
    printf("checksum: %u\n", checksum(gpu));
    linger();
    vkDestroyPipeline(gpu->device, first, NULL), vkDestroyPipeline(gpu->device, second, NULL), close_gpu(gpu);
}
