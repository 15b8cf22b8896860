/* The time that one kernel launch takes, as its program sees it.
 *
 *     launch plain|profiling|events LAUNCHES BATCH SPINS
 *
 * It waits after every BATCH launches, and SPINS sets the kernel's length. With `profiling` the queue has
 * that turned on, and no more. With `events` the program times each launch itself, which is the least
 * that any tool doing so must ask of the driver.
 * Prints microseconds a launch, its peak memory in KiB, and the device's name. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

enum { WARM_UP_LAUNCHES = 100, WORK_ITEMS = 64, MAX_BATCH = 1000, MAX_PLATFORMS = 8 };

static const char *source = "kernel void relax(global float *values, int steps) {\n"
                            "    float value = values[get_global_id(0)];\n"
                            "    while (steps-- > 0) value = fma(value, 0.75f, 1.0f);\n"
                            "    values[get_global_id(0)] = value;\n"
                            "}\n";

static void require(cl_int status, const char *step) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s failed with OpenCL error %d\n", step, status);
        exit(1);
    }
}

static cl_device_id best_device(void) {
    const cl_device_type preferences[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL};
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    cl_device_id device = NULL;
    require(clGetPlatformIDs(MAX_PLATFORMS, platforms, &count), "finding a platform");
    for (size_t wish = 0; wish < 2; wish++)
        for (cl_uint index = 0; index < count && index < MAX_PLATFORMS; index++)
            if (clGetDeviceIDs(platforms[index], preferences[wish], 1, &device, NULL) == CL_SUCCESS) return device;
    require(CL_DEVICE_NOT_FOUND, "finding a device");
    return NULL;
}

static cl_kernel make_kernel(cl_context context, cl_int steps) {
    cl_int status;
    float zeros[WORK_ITEMS] = {0};
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    require(status ? status : clBuildProgram(program, 0, NULL, "", NULL, NULL), "building");
    cl_kernel kernel = clCreateKernel(program, "relax", &status);
    require(status, "making the kernel");
    cl_mem values = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, &status);
    require(status ? status : clSetKernelArg(kernel, 0, sizeof values, &values), "making the buffer");
    require(clSetKernelArg(kernel, 1, sizeof steps, &steps), "setting the length");
    return kernel;
}

static void run_batch(cl_command_queue queue, cl_kernel kernel, int launches, cl_event *events) {
    const size_t range = WORK_ITEMS;
    for (int index = 0; index < launches; index++)
        require(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &range, &range, 0, NULL, events ? events + index : NULL),
                "launching");
    require(clFinish(queue), "waiting");
    for (int index = 0; events && index < launches; index++) {
        cl_ulong stamp;
        for (cl_uint name = CL_PROFILING_COMMAND_QUEUED; name <= CL_PROFILING_COMMAND_END; name++)
            require(clGetEventProfilingInfo(events[index], name, sizeof stamp, &stamp, NULL), "reading an event");
        clReleaseEvent(events[index]);
    }
}

static double microseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

int main(int count, char **arguments) {
    int batch = count == 5 ? atoi(arguments[3]) : 0;
    if (batch < 1 || batch > MAX_BATCH || atoi(arguments[2]) < batch) {
        fputs("usage: launch plain|profiling|events LAUNCHES BATCH SPINS\n", stderr);
        return 2;
    }
    static cl_event room[MAX_BATCH];
    cl_event *events = strcmp(arguments[1], "events") == 0 ? room : NULL;
    int batches = atoi(arguments[2]) / batch;

    cl_int status;
    cl_device_id device = best_device();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    require(status, "making a context");
    cl_command_queue_properties properties = strcmp(arguments[1], "plain") == 0 ? 0 : CL_QUEUE_PROFILING_ENABLE;
    cl_command_queue queue = clCreateCommandQueue(context, device, properties, &status);
    require(status, "making a queue");
    cl_kernel kernel = make_kernel(context, atoi(arguments[4]));
    run_batch(queue, kernel, WARM_UP_LAUNCHES, NULL);

    double start = microseconds();
    for (int done = 0; done < batches; done++) run_batch(queue, kernel, batch, events);
    double each = (microseconds() - start) / batches / batch;

    char name[256] = "";
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
    printf("%.4f %ld %s\n", each, usage.ru_maxrss, name);
    return 0;
}
