/* The little of CUDA's driver API that the scripted driver and its programs share. */
#define _GNU_SOURCE
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct context *Context;
typedef struct stream *Stream;
typedef struct event *Event;
typedef struct function *Function;
typedef struct graph *Graph;
typedef struct { unsigned grid[3], block[3], shared; Stream stream; void *attributes; unsigned count; } Config;
typedef struct { size_t x, y; int type; const void *host; void *device, *array; size_t pitch; } Side;
typedef struct { Side from, to; size_t width, height; } Copy2D;
typedef struct { size_t x, y, z, level; int type; const void *host; void *device, *array, *reserved; size_t pitch, height; } Side3D;
typedef struct { Side3D from, to; size_t width, height, depth; } Copy3D;
typedef struct { int kind; void *pointer; size_t row, layer; int location[2]; } Operand;
typedef struct { Operand from, to; size_t width, height, depth; int order, flags; } BatchedCopy3D;
typedef struct { Function function; unsigned grid[3], block[3], shared; Stream stream; void **parameters; } OnOneDevice;

enum { INVALID_VALUE = 1, NOT_INITIALIZED = 3, INVALID_CONTEXT = 201, INVALID_HANDLE = 400, NOT_FOUND = 500,
       NOT_READY = 600, ILLEGAL_ADDRESS = 700, CAPTURE_UNSUPPORTED = 900, CAPTURE_INVALIDATED = 901 };
enum { GLOBAL, THREAD_LOCAL, RELAXED };
enum { PER_THREAD_FLAG = 2 };

/* A kernel lasts as many microseconds as it asks for bytes of shared memory. */
#define SHAPE Function f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned micros
typedef int Launch(SHAPE, Stream, void **, void **);
typedef int GetProcAddress(const char *, void **, int, uint64_t, int *);

Launch cuLaunchKernel, cuLaunchKernel_ptsz;
GetProcAddress cuGetProcAddress_v2;
int cuLaunchCooperativeKernel(SHAPE, Stream, void **), cuLaunchKernelEx(const Config *, Function, void **, void **);
int cuLaunchGridAsync(Function, int, int, Stream), cuLaunchCooperativeKernelMultiDevice(OnOneDevice *, unsigned, unsigned);
int cuInit(unsigned), cuCtxCreate_v2(Context *, unsigned, int), cuCtxDestroy_v2(Context), cuCtxSetCurrent(Context);
int cuDevicePrimaryCtxRetain(Context *, int), cuDevicePrimaryCtxRelease_v2(int), cuDevicePrimaryCtxReset_v2(int);
int cuModuleLoadData(void **, const void *), cuModuleUnload(void *), cuModuleGetFunction(Function *, void *, const char *);
int cuLibraryGetKernel(Function *, void *, const char *);
int cuStreamCreate(Stream *, unsigned), cuStreamDestroy_v2(Stream), cuStreamQuery(Stream), cuCtxSynchronize(void);
int cuStreamSynchronize(Stream), cuStreamSynchronize_ptsz(Stream), cuStreamWaitEvent(Stream, Event, unsigned);
int cuEventCreate(Event *, unsigned), cuEventRecord(Event, Stream), cuEventSynchronize(Event);
int cuStreamBeginCapture_v2(Stream, int), cuStreamEndCapture(Stream, Graph *), cuThreadExchangeStreamCaptureMode(int *);
int cuStreamBeginRecaptureToGraph(Stream, int, Graph, void *, void *);
int cuStreamBeginCaptureToCig(Stream, void *), cuStreamEndCaptureToCig(Stream);
int cuGraphLaunch(Graph, Stream), cuGraphExecDestroy(Graph), cuGraphGetNodes(Graph, void *, size_t *);
int cuMemcpyHtoD_v2(void *, const void *, size_t), cuMemcpyDtoHAsync_v2(void *, void *, size_t, Stream);
int cuMemcpyAsync(void *, void *, size_t, Stream), cuMemcpy2D_v2(const Copy2D *);
int cuMemcpyDtoDAsync_v2(void *, void *, size_t, Stream), cuMemcpy3DAsync_v2(const Copy3D *, Stream);
int cuMemcpyWithAttributesAsync(void *, void *, size_t, void *, Stream);
int cuMemcpyBatchAsync_v2(void **, void **, size_t *, size_t, void *, size_t *, size_t, Stream);
int cuMemcpy3DBatchAsync_v2(size_t, BatchedCopy3D *, uint64_t, Stream);
int cuMemPrefetchBatchAsync(void **, size_t *, size_t, void *, size_t *, size_t, uint64_t, Stream);
int cuMemsetD32Async(void *, unsigned, size_t, Stream), cuMemFreeHost(void *);
/* No release has these. The first takes arguments in every kind of register, and on the stack. */
int cuFutureSum(double *, double, long, long, long, long, long, long, long, long), cuStreamBeginFutureCapture(Stream);
long fake_live_events(void), fake_capture_queries(void);
/* It runs once, when a context has been destroyed or released and that call is about to return. */
void fake_after_closing(void (*)(void));

#define ON_DEVICE ((void *)0x7000)
#define ON_PEER ((void *)0x8000)

static inline int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}
