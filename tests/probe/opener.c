/* A program that is not linked with OpenCL: `opener plug-in|library|layer FILE...`. */
#include "opencl.h"

#include <CL/cl_icd.h>
#include <accel_frame.h>
#include <dlfcn.h>

static void *open_or_exit(const char *file) {
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!library) fprintf(stderr, "%s\n", dlerror()), exit(99);
    return library;
}

static cl_icd_dispatch functions_of(void *library) {
    cl_icd_dispatch cl = {0};
#define FIND(name) cl.name = dlsym(library, #name)
    FIND(clGetPlatformIDs), FIND(clGetDeviceIDs), FIND(clGetDeviceInfo), FIND(clCreateContext), FIND(clFinish);
    FIND(clCreateCommandQueue), FIND(clGetCommandQueueInfo), FIND(clCreateProgramWithSource), FIND(clBuildProgram);
    FIND(clCreateKernel), FIND(clGetKernelInfo), FIND(clEnqueueTask), FIND(clGetEventInfo), FIND(clRetainEvent);
    FIND(clGetEventProfilingInfo), FIND(clReleaseEvent);
    return cl;
}

static void launch_ten(const cl_icd_dispatch *cl) {
    const char *source = "kernel void first() {}";
    cl_platform_id platform;
    cl_device_id device;
    cl_int status = cl->clGetPlatformIDs(1, &platform, NULL);
    if (status) printf("no platform: %d\n", status), exit(3);
    cl->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = cl->clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = cl->clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = cl->clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    cl->clBuildProgram(program, 1, &device, "", NULL, NULL);
    cl_kernel kernel = cl->clCreateKernel(program, "first", NULL);
    for (int turn = 0; turn < 10; turn++) accel_frame_mark(), status |= cl->clEnqueueTask(queue, kernel, 0, NULL, NULL);
    printf("status %d\n", status | cl->clFinish(queue));
}

/* As loaders since Khronos's v2026.05.29 do, which know only the later entry point. */
static void act_as_loader(const cl_icd_dispatch *driver) {
    const char *path = getenv("OPENCL_LAYERS");
    if (!path) return launch_ten(driver);
    void *layer = open_or_exit(path);
    cl_int (*info)(cl_uint, size_t, void *, size_t *) = dlsym(layer, "clGetLayerInfo");
    cl_int (*init)(cl_uint, const void *, cl_uint *, const cl_icd_dispatch **, const void *) =
        dlsym(layer, "clInitLayerWithProperties");
    cl_int (*deinit)(void) = dlsym(layer, "clDeinitLayer");
    const cl_icd_dispatch *table;
    cl_uint version, count, slots = sizeof *driver / sizeof(void *);
    if (info(0x4240, sizeof version, &version, NULL) || version != 100 || info(0, 0, NULL, NULL) != CL_INVALID_VALUE ||
        init(slots, driver, &count, &table, NULL) || count > slots)
        exit(97);
    launch_ten(table);
    deinit();
    dlclose(layer);
}

int main(int count, char **arguments) {
    for (int index = 2; index < count; index++) {
        void *library = open_or_exit(arguments[index]);
        if (strcmp(arguments[1], "plug-in") == 0) {
            ((int (*)(void))dlsym(library, "plug_in_main"))();
            continue;
        }
        cl_icd_dispatch cl = functions_of(library);
        if (strcmp(arguments[1], "layer") == 0) act_as_loader(&cl);
        else launch_ten(&cl);
        dlclose(library);
    }
    return 0;
}
