/* A light OpenCL program that checks its own results: steady FRAMES
 *
 * It launches one kernel and reads it back 20 times a second. Any failed call or wrong value ends it with status 1.
 * After the last frame, or on SIGTERM, it prints how many frames it made and the longest that one took.
 */
#define _POSIX_C_SOURCE 200809L
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ITEMS = 256, PAUSE_NANOSECONDS = 50 * 1000 * 1000 };

static volatile sig_atomic_t stopping;

static void stop(int signal_number) { stopping = signal_number; }

static void check(cl_int status, const char *what) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "steady: %s failed with %d\n", what, status);
        exit(1);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static cl_kernel build_kernel(cl_context context) {
    const char *source =
        "kernel void fill(global uint *out, uint frame) { out[get_global_id(0)] = frame + get_global_id(0); }";
    cl_int status;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "clCreateProgramWithSource");
    check(clBuildProgram(program, 0, NULL, "", NULL, NULL), "clBuildProgram");
    cl_kernel kernel = clCreateKernel(program, "fill", &status);
    check(status, "clCreateKernel");
    return kernel;
}

static void make_frame(cl_command_queue queue, cl_kernel kernel, cl_mem buffer, cl_uint frame) {
    const size_t items = ITEMS;
    cl_uint values[ITEMS];
    check(clSetKernelArg(kernel, 0, sizeof buffer, &buffer), "clSetKernelArg");
    check(clSetKernelArg(kernel, 1, sizeof frame, &frame), "clSetKernelArg");
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL), "clEnqueueNDRangeKernel");
    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL), "clEnqueueReadBuffer");
    for (cl_uint item = 0; item < ITEMS; item++) {
        check(values[item] == frame + item ? CL_SUCCESS : CL_INVALID_VALUE, "checking a result");
    }
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fputs("usage: steady FRAMES\n", stderr);
        return 2;
    }
    const unsigned long wanted = strtoul(argv[1], NULL, 10);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = stop}, NULL);

    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "clGetDeviceIDs");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "clCreateContext");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "clCreateCommandQueue");
    cl_mem buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY, ITEMS * sizeof(cl_uint), NULL, &status);
    check(status, "clCreateBuffer");
    cl_kernel kernel = build_kernel(context);

    double longest = 0;
    cl_uint frames = 0;
    for (; frames < wanted && !stopping; frames++) {
        const double start = now();
        make_frame(queue, kernel, buffer, frames);
        const double took = now() - start;
        /* The first frame includes the driver's compiling. */
        if (frames > 0 && took > longest) {
            longest = took;
        }
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);
    }
    printf("{\"frames\": %u, \"longest_frame_seconds\": %.6f}\n", frames, longest);
    return 0;
}
