/* What the test programs share. Each runs the scenario that its first argument names. */
#include "opencl.h"

#include <unistd.h>

#define OK(call) \
    do { \
        cl_int status_ = (call); \
        if (status_) fprintf(stderr, "%s:%d: error %d\n", __FILE__, __LINE__, status_), exit(99); \
    } while (0)
#define TIMES(count) for (long turn = 0; turn < (count); turn++)
#define SHOW(value) printf("%s: %ld\n", #value, (long)(value))

static cl_platform_id platform;
static cl_device_id devices[2];
static cl_context context;
static cl_program program;
static cl_command_queue queue;

static inline cl_command_queue new_queue(cl_device_id device, cl_command_queue_properties flags) {
    cl_int error;
    cl_command_queue made = clCreateCommandQueue(context, device, flags, &error);
    OK(error);
    return made;
}

static inline cl_kernel new_kernel(const char *name) {
    cl_int error;
    cl_kernel kernel = clCreateKernel(program, name, &error);
    OK(error);
    return kernel;
}

/* Over 4 by 2 work items. */
static inline cl_int launch(cl_command_queue on, cl_kernel kernel, const cl_event *after, cl_event *event) {
    return clEnqueueNDRangeKernel(on, kernel, 2, NULL, (size_t[]){4, 2}, NULL, after != NULL, after, event);
}

static inline void launch_and_wait(const char *name, long count) {
    cl_kernel kernel = new_kernel(name);
    TIMES(count) OK(launch(queue, kernel, NULL, NULL));
    OK(clFinish(queue));
    OK(clReleaseKernel(kernel));
}

static inline cl_ulong flags_of(cl_command_queue of) {
    cl_ulong flags;
    OK(clGetCommandQueueInfo(of, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
    return flags;
}

static inline cl_int profiling_status(cl_event event) {
    cl_ulong end;
    return clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
}

struct scenario { const char *name; void (*run)(void); };
#define SCENARIO(function) {#function, function}

static inline int run_scenario(const char *name, const struct scenario *scenarios) {
    const char *source = "kernel void first() {} kernel void second() {} kernel void add(global int *a) { a[0] += 2; }";
    cl_int error;
    setvbuf(stdout, NULL, _IOLBF, 0);
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, devices, NULL));
    context = clCreateContext(NULL, 1, devices, NULL, NULL, &error);
    OK(error);
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 1, devices, "", NULL, NULL));
    queue = new_queue(devices[0], 0);
    for (; scenarios->name; scenarios++)
        if (name && strcmp(scenarios->name, name) == 0) return scenarios->run(), 0;
    return 98;
}
