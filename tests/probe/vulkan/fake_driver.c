/* A scripted Vulkan driver, behind the real loader. It runs nothing, but works out when each command would end.
 * It prints any harm, and with each device how often it was given work, a barrier or a wait.
 *
 * Two GPUs have these queue families: 0 with two queues and 36-bit timestamps, which wrap just after the first;
 * 1 with no timestamps; and 2 for transfers. A dispatch lasts a microsecond for each group, and a pipeline takes 1 ms.
 *
 * FAKE_HZ            the display's rate; without it there is no vsync, as under Xvfb
 * FAKE_ACQUIRES_SOON acquiring returns at once, and the wait is the semaphore's
 * FAKE_INSTANT       nothing takes any time
 * FAKE_LOST_AT       the submission at which the device is lost
 * FAKE_FULL_UNTIL    until this submission, a batch of several command buffers finds no memory
 * FAKE_NO_QUERIES    query pools cannot be made
 */
#define _GNU_SOURCE
#define VK_NO_PROTOTYPES
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <vulkan/vk_icd.h>

#define TIMES(count) for (uint32_t turn = 0; turn < (count); turn++)
#define NEVER UINT64_MAX
#define NANOSECONDS_A_TICK 4

/* Also a fence, a semaphore or an event, which is signalled `at`. */
typedef struct { uint64_t at; } Object;
typedef struct { uint64_t first_reset_at, reset_at, written_at, value, earlier; int has_earlier; } Query;
typedef struct { enum { WORK, BARRIER, RESET, STAMP, SET } kind; uint64_t amount; void *on; } Command;
typedef struct Buffer { VK_LOADER_DATA loader; Command *commands; uint32_t count, room, family; struct Buffer *next; } Buffer;
typedef struct { uint32_t family; Buffer *buffers; } Pool;
typedef struct { VK_LOADER_DATA loader; uint64_t busy_until; uint32_t family; struct Device *device; } Queue;
typedef struct Device { VK_LOADER_DATA loader; Queue queues[3][2]; _Atomic long objects, waits; long submits, barriers, lost; uint64_t first_stamp; } Device;
typedef struct { uint32_t images, next, is_fifo; uint64_t free_at[4], shown_at; } Swapchain;
typedef struct { VK_LOADER_DATA loader; uint32_t bus; } Physical;
typedef struct { VK_LOADER_DATA loader; Physical gpus[2]; } Instance;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long hertz, acquires_soon, is_instant, lost_at, full_until, no_queries;
static uint64_t skipped_to;

static void harm(const char *what) { printf("HARM: %s\n", what); }
static uint64_t later(uint64_t a, uint64_t b) { return a > b ? a : b; }
static long setting(const char *name) { return getenv(name) ? atol(getenv(name)) : 0; }

static uint64_t read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

static uint64_t now(void) { return is_instant ? skipped_to += 100 : read_clock(CLOCK_MONOTONIC); }

static VkResult wait_until(Device *device, uint64_t time) {
    device->waits++;
    if (is_instant) skipped_to = later(skipped_to, time);
    else if (!device->lost) clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){time / 1000000000, time % 1000000000}, NULL);
    return device->lost ? VK_ERROR_DEVICE_LOST : VK_SUCCESS;
}

static VkResult list(uint32_t *count, void *into, const void *items, uint32_t all, size_t size) {
    if (!into || *count > all) *count = all;
    if (into) memcpy(into, items, *count * size);
    return *count < all ? VK_INCOMPLETE : VK_SUCCESS;
}
#define LIST(type, ...) list(count, into, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}) / sizeof(type), sizeof(type))

static VkResult nothing(void) { return VK_SUCCESS; }

static VkResult CreateInstance(const void *info, const void *allocator, Instance **made) {
    hertz = setting("FAKE_HZ"), acquires_soon = setting("FAKE_ACQUIRES_SOON"), is_instant = setting("FAKE_INSTANT");
    lost_at = setting("FAKE_LOST_AT"), full_until = setting("FAKE_FULL_UNTIL"), no_queries = setting("FAKE_NO_QUERIES");
    *made = malloc(sizeof **made);
    **made = (Instance){{ICD_LOADER_MAGIC}, {{{ICD_LOADER_MAGIC}, 0x3a}, {{ICD_LOADER_MAGIC}, 0x5b}}};
    return VK_SUCCESS;
}

static void DestroyInstance(Instance *instance) { free(instance); }
static VkResult EnumerateInstanceVersion(uint32_t *version) { return *version = VK_API_VERSION_1_3, VK_SUCCESS; }
static VkResult EnumeratePhysicalDevices(Instance *instance, uint32_t *count, void *into) { return LIST(Physical *, instance->gpus, instance->gpus + 1); }
static void GetPhysicalDeviceMemoryProperties(Physical *gpu, VkPhysicalDeviceMemoryProperties *memory) { *memory = (VkPhysicalDeviceMemoryProperties){1, {{7, 0}}, 1, {{1 << 30, 1}}}; }
static void GetPhysicalDeviceQueueFamilyProperties(Physical *gpu, uint32_t *count, void *into) { LIST(VkQueueFamilyProperties, {7, 2, 36, {1, 1, 1}}, {6, 1, 0, {1, 1, 1}}, {4, 1, 64, {1, 1, 1}}); }
static VkResult EnumerateInstanceExtensionProperties(const char *layer, uint32_t *count, void *into) { return LIST(VkExtensionProperties, {"VK_KHR_surface", 25}, {"VK_EXT_headless_surface", 1}); }
static VkResult EnumerateDeviceExtensionProperties(Physical *gpu, const char *layer, uint32_t *count, void *into) { return LIST(VkExtensionProperties, {"VK_KHR_swapchain", 70}, {"VK_EXT_pci_bus_info", 2}); }

static void GetPhysicalDeviceProperties(Physical *gpu, VkPhysicalDeviceProperties *properties) {
    *properties = (VkPhysicalDeviceProperties){.apiVersion = VK_API_VERSION_1_3, .deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
                                               .deviceName = "Scripted GPU", .limits.timestampPeriod = NANOSECONDS_A_TICK};
}

static void GetPhysicalDeviceProperties2(Physical *gpu, VkPhysicalDeviceProperties2 *properties) {
    GetPhysicalDeviceProperties(gpu, &properties->properties);
    for (VkPhysicalDevicePCIBusInfoPropertiesEXT *bus = properties->pNext; bus; bus = bus->pNext)
        if (bus->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT) bus->pciDomain = bus->pciDevice = bus->pciFunction = 0, bus->pciBus = gpu->bus;
}

static VkResult CreateDevice(Physical *gpu, const void *info, const void *allocator, Device **made) {
    set_loader_magic_value(*made = calloc(1, sizeof **made));
    TIMES(6) (*made)->queues[turn / 2][turn % 2] = (Queue){{ICD_LOADER_MAGIC}, 0, turn / 2, *made};
    return VK_SUCCESS;
}

static void DestroyDevice(Device *device) {
    if (device->objects) harm("objects outlive their device");
    fprintf(stderr, "submits: %ld, barriers: %ld, waits: %ld\n", device->submits, device->barriers, device->waits), free(device);
}

static void GetDeviceQueue(Device *device, uint32_t family, uint32_t index, Queue **queue) { *queue = &device->queues[family][index]; }
static void GetDeviceQueue2(Device *device, const VkDeviceQueueInfo2 *info, Queue **queue) { GetDeviceQueue(device, info->queueFamilyIndex, info->queueIndex, queue); }

static void *new_object(Device *device, size_t size) { device->objects++; return calloc(1, size); }
static void destroy(Device *device, void *object) { device->objects -= object != NULL; free(object); }
static VkResult create(Device *device, const void *info, const void *allocator, Object **made) { return *made = new_object(device, sizeof **made), VK_SUCCESS; }
static VkResult create_unsignalled(Device *device, const void *info, const void *allocator, Object **made) { return create(device, info, allocator, made), (*made)->at = NEVER, VK_SUCCESS; }
static VkResult AllocateMemory(Device *device, const VkMemoryAllocateInfo *info, const void *allocator, void **made) { return *made = new_object(device, info->allocationSize), VK_SUCCESS; }
static VkResult MapMemory(Device *device, void *memory, uint64_t offset, uint64_t size, uint32_t flags, void **at) { return *at = memory, VK_SUCCESS; }
static void GetBufferMemoryRequirements(Device *device, void *buffer, VkMemoryRequirements *needs) { *needs = (VkMemoryRequirements){4 << 20, 64, 1}; }

static VkResult CreateComputePipelines(Device *device, void *cache, uint32_t count, const void *infos, const void *allocator, Object **made) {
    for (uint64_t end = read_clock(CLOCK_THREAD_CPUTIME_ID) + 1000000; read_clock(CLOCK_THREAD_CPUTIME_ID) < end;) {}
    return create(device, infos, allocator, made);
}

static VkResult CreateCommandPool(Device *device, const VkCommandPoolCreateInfo *info, const void *allocator, Pool **made) {
    return *made = new_object(device, sizeof **made), (*made)->family = info->queueFamilyIndex, VK_SUCCESS;
}

static void DestroyCommandPool(Device *device, Pool *pool) {
    for (Buffer *buffer = pool ? pool->buffers : NULL, *next; buffer; buffer = next) next = buffer->next, free(buffer->commands), free(buffer);
    destroy(device, pool);
}

static VkResult AllocateCommandBuffers(Device *device, const VkCommandBufferAllocateInfo *info, Buffer **made) {
    Pool *pool = (Pool *)info->commandPool;
    TIMES(info->commandBufferCount) {
        *(made[turn] = malloc(sizeof **made)) = (Buffer){.loader = {ICD_LOADER_MAGIC}, .family = pool->family, .next = pool->buffers};
        pool->buffers = made[turn];
    }
    return VK_SUCCESS;
}

static void add(Buffer *buffer, Command command) {
    if (buffer->count == buffer->room) buffer->commands = realloc(buffer->commands, (buffer->room = 2 * buffer->room + 4) * sizeof command);
    buffer->commands[buffer->count++] = command;
}

static VkResult BeginCommandBuffer(Buffer *buffer) { return buffer->count = 0, VK_SUCCESS; }
static void CmdDispatch(Buffer *buffer, uint32_t x) { add(buffer, (Command){WORK, x * (is_instant ? 10 : 1000), NULL}); }
static void CmdDispatchBase(Buffer *buffer, uint32_t a, uint32_t b, uint32_t c, uint32_t x) { CmdDispatch(buffer, x); }
static void CmdDispatchIndirect(Buffer *buffer) { CmdDispatch(buffer, 20); }
static void CmdPipelineBarrier(Buffer *buffer) { add(buffer, (Command){BARRIER, 0, NULL}); }
static void CmdSetEvent(Buffer *buffer, Object *event) { add(buffer, (Command){SET, 0, event}); }
static void CmdResetQueryPool(Buffer *buffer, Query *pool, uint32_t first, uint32_t count) { add(buffer, (Command){RESET, count, pool + first}); }
static void CmdWriteTimestamp(Buffer *buffer, VkPipelineStageFlagBits stage, Query *pool, uint32_t query) { add(buffer, (Command){STAMP, stage, pool + query}); }
static void CmdCopyQueryPoolResults(Buffer *buffer) { harm("a copy of results holds up a GPU"); }

static void CmdExecuteCommands(Buffer *buffer, uint32_t count, Buffer **inner) {
    for (uint32_t index = 0; index < count; index++) TIMES(inner[index]->count) add(buffer, inner[index]->commands[turn]);
}

static VkResult CreateQueryPool(Device *device, const VkQueryPoolCreateInfo *info, const void *allocator, Query **made) {
    if (no_queries) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    *made = new_object(device, info->queryCount * sizeof **made);
    TIMES(info->queryCount) (*made)[turn] = (Query){NEVER, NEVER, NEVER, 0, 0, 0};
    return VK_SUCCESS;
}

static void reset(Query *query, uint64_t at, uint64_t submitted_at) {
    if (query->written_at != NEVER && query->written_at > submitted_at) harm("a query in flight is used again");
    *query = (Query){query->first_reset_at == NEVER ? at : query->first_reset_at, at, NEVER, 0, query->value, query->written_at != NEVER};
}

static void stamp(Queue *queue, Query *query, uint64_t at) {
    if (query->reset_at == NEVER || query->written_at != NEVER) harm("a query is written without a reset");
    if (!queue->device->first_stamp) queue->device->first_stamp = at;
    query->written_at = at, query->value = ((at - queue->device->first_stamp) / NANOSECONDS_A_TICK - 10) & ((1ull << 36) - 1);
}

/* At the top of the pipe, a timestamp is taken before a semaphore's wait has ended. */
static void run(Queue *queue, Buffer *buffer, uint64_t submitted_at) {
    if (valid_loader_magic_value(buffer)) harm("a command buffer has no dispatch key");
    if (buffer->family != queue->family) harm("a command buffer is of another family");
    for (Command *command = buffer->commands; command < buffer->commands + buffer->count; command++) {
        if (command->kind >= RESET && queue->family != 0) harm("a command that the queue lacks");
        if (command->kind == WORK) queue->busy_until += command->amount;
        if (command->kind == BARRIER) queue->device->barriers++;
        if (command->kind == SET) ((Object *)command->on)->at = queue->busy_until;
        if (command->kind == RESET) TIMES(command->amount) reset((Query *)command->on + turn, queue->busy_until, submitted_at);
        if (command->kind == STAMP) stamp(queue, command->on, command->amount == VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT ? submitted_at : queue->busy_until);
    }
}

static VkResult admit(Device *device, uint32_t buffers) {
    if (device->submits < full_until && buffers > 1) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    if (device->lost && buffers > 1) harm("work is added to a lost device");
    return (device->lost |= ++device->submits == lost_at) ? VK_ERROR_DEVICE_LOST : VK_SUCCESS;
}

static VkResult QueueSubmit(Queue *queue, uint32_t count, const VkSubmitInfo *batches, Object *fence) {
    pthread_mutex_lock(&lock);
    uint64_t at = now();
    VkResult result = admit(queue->device, batches->commandBufferCount);
    for (const VkSubmitInfo *batch = batches; !result && batch < batches + count; batch++) {
        if (batch->pNext && batch->commandBufferCount > 1) harm("a protected or a group's batch is changed");
        queue->busy_until = later(queue->busy_until, at);
        TIMES(batch->waitSemaphoreCount) queue->busy_until = later(queue->busy_until, ((Object *)batch->pWaitSemaphores[turn])->at);
        TIMES(batch->commandBufferCount) run(queue, (Buffer *)batch->pCommandBuffers[turn], at);
        TIMES(batch->signalSemaphoreCount) ((Object *)batch->pSignalSemaphores[turn])->at = queue->busy_until;
    }
    if (fence) fence->at = queue->busy_until;
    return pthread_mutex_unlock(&lock), result;
}

/* Its semaphores are taken for timelines that hold nothing up. */
static VkResult QueueSubmit2(Queue *queue, uint32_t count, const VkSubmitInfo2 *batches, Object *fence) {
    pthread_mutex_lock(&lock);
    uint64_t at = now();
    VkResult result = admit(queue->device, batches->commandBufferInfoCount);
    for (const VkSubmitInfo2 *batch = batches; !result && batch < batches + count; batch++) {
        queue->busy_until = later(queue->busy_until, at);
        TIMES(batch->commandBufferInfoCount) run(queue, (Buffer *)batch->pCommandBufferInfos[turn].commandBuffer, at);
        TIMES(batch->signalSemaphoreInfoCount) ((Object *)batch->pSignalSemaphoreInfos[turn].semaphore)->at = queue->busy_until;
    }
    return pthread_mutex_unlock(&lock), result;
}

static VkResult GetQueryPoolResults(Device *device, Query *pool, uint32_t first, uint32_t count, size_t size, uint64_t *values, uint64_t stride, uint32_t flags) {
    if (flags & VK_QUERY_RESULT_WAIT_BIT) harm("a result is waited for");
    if (device->lost) return harm("a lost device is read"), VK_ERROR_DEVICE_LOST;
    pthread_mutex_lock(&lock);
    VkResult result = VK_SUCCESS;
    uint64_t at = now();
    for (Query *query = pool + first; query < pool + first + count; query++, values++) {
        if (at < query->first_reset_at) harm("a query is read before its first reset");
        if (at < query->reset_at && query->has_earlier) *values = query->earlier;
        else if (at >= query->written_at) *values = query->value;
        else result = VK_NOT_READY;
    }
    return pthread_mutex_unlock(&lock), result;
}

static VkResult GetEventStatus(Device *device, Object *event) { return now() >= event->at ? VK_EVENT_SET : VK_EVENT_RESET; }
static VkResult WaitForFences(Device *device, uint32_t count, Object **fences) { return wait_until(device, fences[0]->at); }
static VkResult WaitSemaphores(Device *device, const VkSemaphoreWaitInfo *info) { return wait_until(device, ((Object *)info->pSemaphores[0])->at); }
static VkResult QueueWaitIdle(Queue *queue) { return wait_until(queue->device, queue->busy_until); }
static VkResult DeviceWaitIdle(Device *device) { return QueueWaitIdle(device->queues[0]); }

static VkResult CreateSwapchainKHR(Device *device, const VkSwapchainCreateInfoKHR *info, const void *allocator, Swapchain **made) {
    *(*made = new_object(device, sizeof **made)) = (Swapchain){.images = info->minImageCount, .is_fifo = info->presentMode == VK_PRESENT_MODE_FIFO_KHR};
    return VK_SUCCESS;
}

static VkResult AcquireNextImageKHR(Device *device, Swapchain *swapchain, uint64_t timeout, Object *semaphore, Object *fence, uint32_t *image) {
    semaphore->at = swapchain->free_at[*image = swapchain->next++ % swapchain->images];
    return acquires_soon ? VK_SUCCESS : wait_until(device, semaphore->at);
}

/* Showing an image frees the one before it. */
static VkResult QueuePresentKHR(Queue *queue, const VkPresentInfoKHR *info) {
    Swapchain *swapchain = (Swapchain *)info->pSwapchains[0];
    uint64_t ready = later(later(now(), ((Object *)info->pWaitSemaphores[0])->at), swapchain->shown_at);
    uint64_t period = swapchain->is_fifo && hertz ? 1000000000 / hertz : 1;
    swapchain->shown_at = (ready / period + 1) * period;
    swapchain->free_at[(info->pImageIndices[0] + swapchain->images - 1) % swapchain->images] = swapchain->shown_at;
    return VK_SUCCESS;
}

static void *look_up(void *handle, const char *name) {
#define OWN(name) {#name, name}
#define OBJECT(name) {"Create" #name, create}, {"Destroy" #name, destroy}
#define NOTHING(name) {#name, nothing}
    static const struct { const char *name; void *function; } all[] = {
        OWN(CreateInstance), OWN(DestroyInstance), OWN(EnumerateInstanceVersion), OWN(EnumeratePhysicalDevices), OWN(GetPhysicalDeviceMemoryProperties),
        OWN(GetPhysicalDeviceQueueFamilyProperties), OWN(EnumerateInstanceExtensionProperties), OWN(EnumerateDeviceExtensionProperties),
        OWN(GetPhysicalDeviceProperties), OWN(GetPhysicalDeviceProperties2), OWN(CreateDevice), OWN(DestroyDevice), OWN(GetDeviceQueue), OWN(GetDeviceQueue2),
        OWN(AllocateMemory), OWN(MapMemory), OWN(GetBufferMemoryRequirements), OWN(CreateComputePipelines), OWN(CreateCommandPool), OWN(DestroyCommandPool),
        OWN(AllocateCommandBuffers), OWN(BeginCommandBuffer), OWN(CmdDispatch), OWN(CmdDispatchBase), OWN(CmdDispatchIndirect), OWN(CmdPipelineBarrier),
        OWN(CmdSetEvent), OWN(CmdResetQueryPool), OWN(CmdWriteTimestamp), OWN(CmdCopyQueryPoolResults), OWN(CmdExecuteCommands), OWN(CreateQueryPool),
        OWN(QueueSubmit), OWN(QueueSubmit2), OWN(GetQueryPoolResults), OWN(GetEventStatus), OWN(WaitForFences), OWN(WaitSemaphores), OWN(QueueWaitIdle),
        OWN(DeviceWaitIdle), OWN(CreateSwapchainKHR), OWN(AcquireNextImageKHR), OWN(QueuePresentKHR),
        OBJECT(Buffer), OBJECT(DescriptorPool), OBJECT(DescriptorSetLayout), OBJECT(Fence), OBJECT(PipelineLayout), OBJECT(Semaphore), OBJECT(ShaderModule),
        {"GetDeviceProcAddr", look_up}, {"CreateEvent", create_unsignalled}, {"DestroyEvent", destroy}, {"DestroyPipeline", destroy},
        {"DestroyQueryPool", destroy}, {"DestroySwapchainKHR", destroy}, {"FreeMemory", destroy},
        NOTHING(GetPhysicalDeviceFeatures), NOTHING(GetPhysicalDeviceFormatProperties), NOTHING(GetPhysicalDeviceImageFormatProperties),
        NOTHING(GetPhysicalDeviceSparseImageFormatProperties), NOTHING(AllocateDescriptorSets), NOTHING(BindBufferMemory), NOTHING(CmdBindDescriptorSets),
        NOTHING(CmdBindPipeline), NOTHING(CmdPushConstants), NOTHING(EndCommandBuffer), NOTHING(FreeCommandBuffers), NOTHING(GetSemaphoreCounterValue),
        NOTHING(ResetFences), NOTHING(SignalSemaphore), NOTHING(UpdateDescriptorSets),
    };
    TIMES(sizeof all / sizeof *all) if (strcmp(name + 2, all[turn].name) == 0) return all[turn].function;
    return NULL;
}

VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version) { return *version = 5, VK_SUCCESS; }
PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *name) { return look_up(instance, name); }
