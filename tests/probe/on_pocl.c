/* Scenarios for a real driver behind a real loader. */
#include "scenario.h"

#include <CL/cl_ext.h>
#include <errno.h>
#include <pthread.h>

#define NO_EVENTS 0, NULL, NULL

static cl_mem new_buffer(size_t size) { return clCreateBuffer(context, 0, size, NULL, NULL); }

static cl_uint event_info(cl_event event, cl_event_info name) {
    cl_uint value;
    OK(clGetEventInfo(event, name, sizeof value, &value, NULL));
    return value;
}

static void simple(void) { launch_and_wait("first", 10); }

/* Each size is a different power of two, so that the totals show any command that is missed. */
static void transfers(void) {
    static char host[1 << 16];
    size_t zero[3] = {0}, pitch;
    cl_mem a = new_buffer(sizeof host), b = new_buffer(sizeof host);
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_mem image = clCreateImage2D(context, 0, &format, 64, 64, 0, NULL, NULL);
    cl_mem other = clCreateImage2D(context, 0, &format, 64, 64, 0, NULL, NULL);
    char *shared = clSVMAlloc(context, 0, 4096, 0);
#define BOX(width, height) (size_t[]){width, height, 1}

    OK(clEnqueueFillBuffer(queue, a, "x", 1, 0, 1024, NO_EVENTS));
    OK(clEnqueueFillImage(queue, image, (cl_uint[]){1, 2, 3, 4}, zero, BOX(32, 16), NO_EVENTS));
    OK(clEnqueueSVMMemFill(queue, shared, "y", 1, 4096, NO_EVENTS));
    OK(clEnqueueWriteBuffer(queue, b, CL_FALSE, 0, 1, host, NO_EVENTS));
    OK(clEnqueueWriteBufferRect(queue, b, CL_TRUE, zero, zero, BOX(2, 2), 0, 0, 0, 0, host, NO_EVENTS));
    OK(clEnqueueWriteImage(queue, other, CL_TRUE, zero, BOX(2, 2), 0, 0, host, NO_EVENTS));
    OK(clEnqueueCopyBuffer(queue, a, b, 0, 0, 1, NO_EVENTS));
    OK(clEnqueueCopyBufferRect(queue, a, b, zero, zero, BOX(2, 1), 0, 0, 0, 0, NO_EVENTS));
    OK(clEnqueueCopyImage(queue, image, other, zero, zero, BOX(1, 1), NO_EVENTS));
    OK(clEnqueueCopyImageToBuffer(queue, image, b, zero, BOX(2, 1), 16, NO_EVENTS));
    OK(clEnqueueCopyBufferToImage(queue, a, other, 0, zero, BOX(2, 2), NO_EVENTS));
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, host, shared, 32, NO_EVENTS));
    SHOW(host[31]);
    OK(clEnqueueReadBuffer(queue, b, CL_TRUE, 0, 8, host, NO_EVENTS));
    SHOW(host[1]);
    OK(clEnqueueReadBufferRect(queue, a, CL_TRUE, zero, zero, BOX(8, 4), 0, 0, 0, 0, host, NO_EVENTS));
    OK(clEnqueueReadImage(queue, image, CL_TRUE, zero, BOX(8, 4), 0, 0, host, NO_EVENTS));
    SHOW(host[2]);

    char *mapped = clEnqueueMapBuffer(queue, a, CL_TRUE, CL_MAP_READ, 0, 64, NO_EVENTS, NULL);
    SHOW(mapped[63]);
    OK(clEnqueueUnmapMemObject(queue, a, mapped, NO_EVENTS));
    mapped = clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_READ, zero, BOX(8, 8), &pitch, NULL, NO_EVENTS, NULL);
    OK(clEnqueueUnmapMemObject(queue, image, mapped, NO_EVENTS));
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, shared, 512, NO_EVENTS));
    OK(clEnqueueSVMUnmap(queue, shared, NO_EVENTS));
    OK(clEnqueueMigrateMemObjects(queue, 2, (cl_mem[]){a, b}, 0, NO_EVENTS));
    OK(clEnqueueSVMMigrateMem(queue, 1, (const void *[]){shared}, (size_t[]){128}, 0, NO_EVENTS));
    OK(clFinish(queue));
}

static void do_nothing(void *arguments) {}

static void kernels(void) {
    TIMES(10) launch_and_wait(turn % 2 ? "first" : "second", 1);
    cl_kernel all[3], add = new_kernel("add");
    cl_mem sum = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4, &(cl_int){0}, NULL);
    OK(clSetKernelArg(add, 0, sizeof sum, &sum));
    OK(clReleaseKernel(new_kernel("first")));
    OK(clEnqueueTask(queue, clCloneKernel(add, NULL), NO_EVENTS));
    OK(clCreateKernelsInProgram(program, 3, all, NULL));
    TIMES(3) clSetKernelArg(all[turn], 0, sizeof sum, &sum), clEnqueueTask(queue, all[turn], NO_EVENTS);
    OK(clEnqueueNativeKernel(queue, do_nothing, NULL, 0, 0, NULL, NULL, NO_EVENTS));
    cl_int result;
    OK(clEnqueueReadBuffer(queue, sum, CL_TRUE, 0, sizeof result, &result, NO_EVENTS));
    SHOW(result);
}

static void command_buffer(void) {
#define EXTENSION(name) ((name##_fn)clGetExtensionFunctionAddressForPlatform(platform, #name))
    cl_int error;
    cl_command_buffer_khr buffer = EXTENSION(clCreateCommandBufferKHR)(1, &queue, NULL, &error);
    OK(error);
    OK(EXTENSION(clCommandNDRangeKernelKHR)(buffer, NULL, NULL, new_kernel("first"), 1, NULL, (size_t[]){1}, NULL, 0,
                                            NULL, NULL, NULL));
    OK(EXTENSION(clFinalizeCommandBufferKHR)(buffer));
    OK(EXTENSION(clEnqueueCommandBufferKHR)(0, NULL, buffer, NO_EVENTS));
    OK(clFinish(queue));
}

static void *launch_many(void *on) {
    cl_kernel kernel = new_kernel("first");
    TIMES(5000) OK(launch(on, kernel, NULL, NULL) | (turn % 100 == 99 ? clFinish(on) : 0));
    return NULL;
}

/* Two threads share a queue, one has an out-of-order one, and one a queue on part of the device. */
static void threads(void) {
    cl_device_id part = devices[0];
    clCreateSubDevices(devices[0], (cl_device_partition_property[]){CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0}, 1, &part, NULL);
    cl_command_queue on_part = clCreateCommandQueue(clCreateContext(NULL, 1, &part, NULL, NULL, NULL), part, 0, NULL);
    cl_command_queue queues[] = {queue, queue, new_queue(devices[0], CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)};
    pthread_t running[3];
    OK(on_part == NULL);
    TIMES(3) pthread_create(&running[turn], NULL, launch_many, queues[turn]);
    TIMES(3) pthread_join(running[turn], NULL);
}

static void *launch_once(void *unused) {
    launch_and_wait("first", 1);
    return unused;
}

/* The clocks of threads that have ended cannot be read. */
static void passing_threads(void) {
    long kept = 0;
    TIMES(40) {
        pthread_t thread;
        pthread_create(&thread, NULL, launch_once, NULL), pthread_join(thread, NULL);
        errno = 0, clFinish(queue), kept += errno == 0;
    }
    SHOW(kept);
}

static void show_queue(cl_command_queue of) {
    cl_ulong list[8];
    size_t size;
    cl_event event;
    OK(clGetCommandQueueInfo(of, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size));
    printf("flags %ld, list", (long)flags_of(of));
    TIMES((long)(size / sizeof *list)) printf(" %lx", (long)list[turn]);
    OK(launch(of, new_kernel("first"), NULL, &event) | clFinish(of));
    printf(", profiling %d", profiling_status(event));
    OK(clRetainCommandQueue(of) | clReleaseCommandQueue(of) | clReleaseCommandQueue(of));
    printf(" and after the queue's release %d\n", profiling_status(event));
    OK(clReleaseEvent(event));
}

static void queue_properties(void) {
    show_queue(queue);
    show_queue(new_queue(devices[0], CL_QUEUE_PROFILING_ENABLE));
    show_queue(clCreateCommandQueueWithProperties(context, devices[0], NULL, NULL));
    TIMES(4) show_queue(clCreateCommandQueueWithProperties(context, devices[0], (cl_ulong[]){CL_QUEUE_PROPERTIES, turn, 0}, NULL));
}

static void errors(void) {
    cl_int error;
    cl_event event = (cl_event)5;
    SHOW(launch(queue, new_kernel("add"), NULL, &event));
    SHOW(launch(NULL, new_kernel("first"), NULL, &event));
    SHOW(clEnqueueNDRangeKernel(queue, new_kernel("first"), 99, NULL, NULL, NULL, NO_EVENTS));
    SHOW(clEnqueueReadBuffer(queue, new_buffer(4), CL_TRUE, 0, 8, &error, 0, NULL, &event));
    SHOW(clEnqueueMapBuffer(queue, new_buffer(4), CL_TRUE, CL_MAP_READ, 0, 8, 0, NULL, &event, &error));
    SHOW(error);
    SHOW(event);
    SHOW(clCreateCommandQueue(context, devices[0], 1 << 20, &error));
    SHOW(error);
    SHOW(clCreateKernel(program, "absent", &error));
    SHOW(error);
    SHOW(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, 1, &error, NULL));
    SHOW(clFinish(NULL));
    SHOW(clWaitForEvents(1, NULL));
    SHOW(profiling_status(NULL));
}

static void user_events(void) {
    cl_command_queue held = new_queue(devices[0], 0), doomed = new_queue(devices[0], 0);
    cl_event gate = clCreateUserEvent(context, NULL), bad = clCreateUserEvent(context, NULL), event, failed;
    OK(launch(held, new_kernel("second"), &gate, &event));
    OK(launch(doomed, new_kernel("second"), &bad, &failed));
    SHOW(event_info(event, CL_EVENT_REFERENCE_COUNT));
    SHOW(profiling_status(gate));
    launch_and_wait("first", 3);
    OK(clSetUserEventStatus(gate, CL_COMPLETE) | clSetUserEventStatus(bad, -1) | clWaitForEvents(1, &event));
    SHOW((cl_int)event_info(failed, CL_EVENT_COMMAND_EXECUTION_STATUS) < 0);
}

static void polls(void) {
    TIMES(5) {
        cl_event event;
        OK(launch(queue, new_kernel("first"), NULL, &event) | clFlush(queue));
        while (event_info(event, CL_EVENT_COMMAND_EXECUTION_STATUS) != CL_COMPLETE) usleep(100);
        OK(clReleaseEvent(event));
    }
}

int main(int count, char **arguments) {
    return run_scenario(arguments[1], (struct scenario[]){
        SCENARIO(simple), SCENARIO(transfers), SCENARIO(kernels), SCENARIO(command_buffer), SCENARIO(threads),
        SCENARIO(queue_properties), SCENARIO(errors), SCENARIO(user_events), SCENARIO(polls), SCENARIO(passing_threads), {0}});
}
