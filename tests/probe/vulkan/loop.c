/* A frame loop, for tests and benchmarks, with a change brought on midway. Its arguments are NAME=VALUE:
 *
 * frames, seconds   it ends after either
 * dispatches, groups, turns   a frame's `filter` dispatches, after one of `convert` that is an eighth of one;
 *                   with gpu_ms, the turns are chosen to take that long
 * host_ms, pace     CPU time in a frame; frames a second, by a timer
 * in_flight, reuse  frames submitted before the first is awaited; 1 records each command buffer once
 * images, fifo      of a swapchain on a headless surface, if there is to be one; 0 for no vsync
 * recreate, tools   frames between new swapchains; frames between presents to a second one
 * change            range, launches, iterations, cpu, sleep or build: to `size` times the frame's work, from frame `at` or
 *                   `at_seconds` on. hitch and background compile once, for `size` frames' time, the latter on another thread
 * log               1 prints each frame's end and work, in place of the totals
 */
#include "gpu.h"

#include <math.h>

enum { MOST_IN_FLIGHT = 3 };
static char **words;
static Gpu own, *gpu = &own;

static const char *word(const char *name) {
    for (char **each = words; *each; each++)
        if (strncmp(*each, name, strlen(name)) == 0 && (*each)[strlen(name)] == '=') return *each + strlen(name) + 1;
    return NULL;
}

static double option(const char *name, double otherwise) { return word(name) ? atof(word(name)) : otherwise; }
static double now(void) { return seconds_on(CLOCK_MONOTONIC); }

static void sleep_until(double time) {
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){(time_t)time, (long)(fmod(time, 1) * 1e9)}, NULL);
}

static void compute(double seconds) {
    if (seconds <= 0) return;
    for (double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds; seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (volatile int turn = 0; turn < 10000; turn++) {}
}

static void *compile(void *seconds) {
    // Drivers keep what they have compiled, also from one run to the next.
    for (double end = now() + *(double *)seconds; now() < end;)
        vkDestroyPipeline(gpu->device, new_pipeline(gpu, NULL, (uint32_t)fmod(now() * 1e6, 4e9)), NULL);
    return NULL;
}

static VkSwapchainKHR new_swapchain(VkSurfaceKHR surface, VkSwapchainKHR old) {
    VkSwapchainKHR made;
    VkPresentModeKHR mode = option("fifo", 1) ? VK_PRESENT_MODE_FIFO_KHR : VK_PRESENT_MODE_IMMEDIATE_KHR;
    OK(vkCreateSwapchainKHR(gpu->device, INFO(VkSwapchainCreateInfoKHR, SWAPCHAIN_CREATE_INFO_KHR, .surface = surface,
                                              .minImageCount = option("images", 0), .presentMode = mode, .oldSwapchain = old), NULL, &made));
    return made;
}

static void present(VkSwapchainKHR swapchain, uint32_t image, const VkSemaphore *after) {
    OK(vkQueuePresentKHR(gpu->queue, INFO(VkPresentInfoKHR, PRESENT_INFO_KHR, .waitSemaphoreCount = after != NULL, .pWaitSemaphores = after,
                                          .swapchainCount = 1, .pSwapchains = &swapchain, .pImageIndices = &image)));
}

static void record(VkCommandBuffer buffer, int flags, VkPipeline convert, VkPipeline filter, int dispatches, int groups, int turns) {
    begin(gpu, buffer, flags), dispatch(gpu, buffer, convert, (groups + 7) / 8, turns), barrier(buffer);
    TIMES(dispatches) dispatch(gpu, buffer, filter, groups, turns), barrier(buffer);
    OK(vkEndCommandBuffer(buffer));
}

static int calibrate(VkCommandBuffer buffer, int dispatches, int groups, double seconds) {
    VkPipeline pipeline = new_pipeline(gpu, "calibrate", 0);
    int turns = 100;
    TIMES(5) {
        double began = now();
        record(buffer, ONCE, pipeline, pipeline, dispatches, groups, turns);
        OK(vkQueueSubmit(gpu->queue, 1, INFO(VkSubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &buffer), NULL));
        OK(vkQueueWaitIdle(gpu->queue));
        // These are frames too, to whoever counts submissions.
        if (option("log", 0)) printf("%.6f %.6f\n", now(), now() - began);
        if (turn > 0) turns = (int)fmax(1, turns * seconds / (now() - began));
    }
    vkDestroyPipeline(gpu->device, pipeline, NULL);
    return turns;
}

int main(int count, char **arguments) {
    words = arguments + (count > 0);
    long frames = option("frames", 1e15), at = option("at", 1e15), recreate = option("recreate", 0), tools = option("tools", 0), frame = 0;
    int dispatches = option("dispatches", 1), groups = option("groups", 64), turns = option("turns", 1), in_flight = option("in_flight", 1);
    int presents = option("images", 0) > 0, reuses = option("reuse", 0), logs = option("log", 0);
    double seconds = option("seconds", 1e9), at_seconds = option("at_seconds", 1e9), pace = option("pace", 0), size = option("size", 2);
    double host = option("host_ms", 0) / 1e3, device = option("gpu_ms", groups * dispatches / 1e3) / 1e3;
    double extra = (size - 1) * (host + device), stall = size * (host + device), began[MOST_IN_FLIGHT];
    const char *planted = word("change") ? word("change") : "none";
    setvbuf(stdout, NULL, _IOLBF, 0);

    own = open_gpu(0, presents);
    VkPipeline convert = new_pipeline(gpu, "convert", 1), filter = new_pipeline(gpu, "filter", 2);
    VkCommandBuffer buffers[MOST_IN_FLIGHT];
    VkFence fences[MOST_IN_FLIGHT];
    VkSemaphore acquired = new_semaphore(gpu, 0), drawn = new_semaphore(gpu, 0);
    TIMES(in_flight) buffers[turn] = new_buffer(gpu, gpu->pool, 0), fences[turn] = new_fence(gpu, 0);
    if (word("gpu_ms")) turns = calibrate(buffers[0], dispatches, groups, device);
    VkSurfaceKHR surface = NULL;
    if (presents) OK(EXTENSION(gpu, vkCreateHeadlessSurfaceEXT)(gpu->instance, INFO(VkHeadlessSurfaceCreateInfoEXT, HEADLESS_SURFACE_CREATE_INFO_EXT), NULL, &surface));
    VkSwapchainKHR swapchain = presents ? new_swapchain(surface, NULL) : NULL, second = tools ? new_swapchain(surface, NULL) : NULL, retired = NULL;
    pthread_t compiler;

    double origin = now(), cpu = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    for (long awaited = 0, is_over = 0; !is_over; frame++) {
        if (pace > 0) sleep_until(origin + ceil((now() - origin) * pace) / pace);
        uint32_t slot = frame % in_flight, image;
        if (recreate && frame % recreate == recreate - 1) {
            vkDestroySwapchainKHR(gpu->device, retired, NULL);
            retired = swapchain, swapchain = new_swapchain(surface, retired);
        }
        if (presents) OK(vkAcquireNextImageKHR(gpu->device, swapchain, UINT64_MAX, acquired, NULL, &image));
        began[slot] = now();
        if (frame < at && began[slot] - origin >= at_seconds) at = frame;
#define CHANGED(kind) (frame >= at && strcmp(planted, kind) == 0)
#define GROWN(amount, kind) (CHANGED(kind) ? (int)ceil((amount) * (1 + extra / device)) : (amount))
        compute(host * (0.9 + 0.2 * drand48()) + CHANGED("cpu") * extra);
        if (CHANGED("sleep")) sleep_until(now() + (pace > 0 ? size / pace : extra));
        if (CHANGED("build")) compile(&extra);
        if (CHANGED("hitch") && frame == at) compile(&stall);
        if (CHANGED("background") && frame == at) pthread_create(&compiler, NULL, compile, &stall);
        if (!reuses || frame < in_flight || (frame >= at && frame < at + in_flight))
            record(buffers[slot], reuses ? 0 : ONCE, convert, filter, GROWN(dispatches, "launches"), GROWN(groups, "range"), GROWN(turns, "iterations"));
        OK(vkQueueSubmit(gpu->queue, 1, INFO(VkSubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &buffers[slot],
            .waitSemaphoreCount = presents, .pWaitSemaphores = &acquired, .pWaitDstStageMask = &(VkPipelineStageFlags){VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT},
            .signalSemaphoreCount = presents, .pSignalSemaphores = &drawn), fences[slot]));
        if (presents) present(swapchain, image, &drawn);
        if (tools && frame % tools == tools - 1) {
            OK(vkAcquireNextImageKHR(gpu->device, second, UINT64_MAX, acquired, NULL, &image));
            present(second, image, &acquired);
        }
        is_over = frame + 1 >= frames || began[slot] - origin >= seconds;
        for (; awaited <= frame - (is_over ? 0 : in_flight - 1); awaited++) {
            OK(vkWaitForFences(gpu->device, 1, &fences[awaited % in_flight], 1, UINT64_MAX));
            OK(vkResetFences(gpu->device, 1, &fences[awaited % in_flight]));
            if (logs) printf("%.6f %.6f\n", now(), now() - began[awaited % in_flight]);
        }
    }
    double wall = now() - origin;
    cpu = seconds_on(CLOCK_PROCESS_CPUTIME_ID) - cpu;

    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(gpu->physical, &properties);
    if (!logs) printf("frames: %ld\nnanoseconds: %.0f\ncpu: %.0f\nchecksum: %u\ndevice: %s\n", frame, wall / frame * 1e9, cpu / frame * 1e9, checksum(gpu), properties.deviceName);
    if (frame > at && strcmp(planted, "background") == 0) pthread_join(compiler, NULL);
    TIMES(in_flight) vkDestroyFence(gpu->device, fences[turn], NULL);
    TIMES(presents * 3) vkDestroySwapchainKHR(gpu->device, ((VkSwapchainKHR[]){swapchain, second, retired})[turn], NULL);
    if (presents) vkDestroySurfaceKHR(gpu->instance, surface, NULL);
    vkDestroySemaphore(gpu->device, acquired, NULL), vkDestroySemaphore(gpu->device, drawn, NULL);
    vkDestroyPipeline(gpu->device, convert, NULL), vkDestroyPipeline(gpu->device, filter, NULL), close_gpu(gpu);
}
