/* A scripted libcuda.so.1 with two GPUs. Streams run on the host's clock, and waits spin. It reuses handles at once,
 * and prints what would have harmed a program on a real driver.
 *
 * -DOLD leaves out what drivers before CUDA 12.3 lack, and -DNEWER adds what no release has yet. */
#include "cuda.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

enum { MOST = 64, QUEUE_NANOSECONDS = 20000000, LOAD_MICROS = 30000 };

struct graph { int is_live, is_spoilt, mode; size_t nodes; int64_t lasts; };
struct stream { Context context; int64_t busy_until; Graph capture; int feeds_graphics; };
struct context { int is_live, device, references, error; long life; struct stream legacy; };
struct event { Context context; long life; int64_t at; Graph capture; };
struct function { int is_kernel; char *name; };

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct context contexts[MOST]; /* The first two are the primary ones. */
static struct stream streams[MOST];
static struct graph graphs[MOST];
static struct function functions[4096];
static long function_count, live_events, capture_queries, global_captures, owner;
static __thread Context current, pushed;
static __thread struct stream own_stream;
static __thread int capture_mode;

static void unlock(int *unused) { pthread_mutex_unlock(&lock); }
#define LOCKED __attribute__((cleanup(unlock))) int locked = pthread_mutex_lock(&lock)
#define IN_THIS_PROCESS if (owner != getpid()) return NOT_INITIALIZED
#define ENTER IN_THIS_PROCESS; LOCKED
#define STREAM(handle, per_thread) \
    ENTER; \
    Stream stream = resolve(handle, per_thread); \
    if (!stream) return INVALID_CONTEXT; \
    if (stream->context->error) return stream->context->error
#define EVENT(event) \
    if (owner != getpid()) return harm("an event of the parent's was used"); \
    LOCKED; \
    if (!event->context->is_live || event->life != event->context->life) return harm("a dead event was used")

static int harm(const char *what) { return printf("HARM: %s\n", what), INVALID_HANDLE; }

static Stream resolve(Stream handle, int per_thread) {
    if ((uintptr_t)handle > 2) return handle;
    if (!current || !current->is_live) return NULL;
    Stream stream = (uintptr_t)handle == 2 || (!handle && per_thread) ? &own_stream : &current->legacy;
    return stream->context = current, stream;
}

static int64_t run(Stream stream, int64_t lasts) {
    if (stream->capture) return stream->capture->nodes++, stream->capture->lasts += lasts, 0;
    int64_t now = nanoseconds();
    return stream->busy_until = (stream->busy_until > now ? stream->busy_until : now) + lasts;
}

static int spin_until(int64_t time) {
    pthread_mutex_unlock(&lock);
    while (nanoseconds() < time) {}
    return pthread_mutex_lock(&lock);
}

/* Such a call spoils every capture in the global mode. */
static int is_unsafe(void) {
    if (!global_captures || capture_mode == RELAXED) return 0;
    for (int i = 0; i < MOST; i++) graphs[i].is_spoilt |= graphs[i].mode == GLOBAL;
    return 1;
}

int cuInit(unsigned flags) { return owner = owner ? owner : getpid(), owner == getpid() ? 0 : NOT_INITIALIZED; }
long fake_live_events(void) { return live_events; }
long fake_capture_queries(void) { return capture_queries; }

static int physical(int device) { return getenv("CUDA_VISIBLE_DEVICES") ? getenv("CUDA_VISIBLE_DEVICES")[2 * device] - '0' : device; }
int cuDeviceGetCount(int *count) { return *count = getenv("CUDA_VISIBLE_DEVICES") ? (strlen(getenv("CUDA_VISIBLE_DEVICES")) + 1) / 2 : 2, 0; }
int cuDeviceGetName(char *name, int size, int device) { return snprintf(name, size, "Scripted GPU"), 0; }
int cuDeviceGetPCIBusId(char *id, int size, int device) { return snprintf(id, size, "0000:%02X:00.0", getenv("FAKE_JETSON") ? 0 : 0x3a + physical(device)), 0; }

static int open_context(Context *made, Context context, int device) {
    if (!context->is_live) *context = (struct context){1, device, .life = context->life + 1};
    return context->references++, *made = context, 0;
}
int cuDevicePrimaryCtxRetain(Context *made, int device) { ENTER; return open_context(made, &contexts[device], device); }
static void (*after_closing)(void);
void fake_after_closing(void (*work)(void)) { after_closing = work; }
static int closed(void) {
    void (*work)(void) = after_closing;
    if (work) after_closing = NULL, pthread_mutex_unlock(&lock), work(), pthread_mutex_lock(&lock);
    return 0;
}
int cuDevicePrimaryCtxRelease_v2(int device) { ENTER; return contexts[device].is_live = --contexts[device].references > 0, closed(); }
int cuDevicePrimaryCtxReset_v2(int device) { ENTER; return contexts[device].is_live = 0; }
int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active) { ENTER; return *active = contexts[device].is_live, 0; }
int cuCtxCreate_v2(Context *made, unsigned flags, int device) {
    ENTER;
    for (current = contexts + 2; current->is_live;) current++;
    return open_context(made, current, device);
}
int cuCtxDestroy_v2(Context context) { ENTER; return context->is_live = 0, closed(); }
int cuCtxSetCurrent(Context context) { return current = context, 0; }
int cuCtxGetCurrent(Context *context) { IN_THIS_PROCESS; return *context = current, 0; }
int cuCtxPushCurrent_v2(Context context) { return pushed = current, current = context, 0; }
int cuCtxPopCurrent_v2(Context *context) { return *context = current, current = pushed, 0; }
int cuCtxGetDevice(int *device) { ENTER; return current && current->is_live ? (*device = current->device, 0) : INVALID_CONTEXT; }

int cuModuleLoadData(void **module, const void *image) { return *module = functions, usleep(LOAD_MICROS); }
int cuModuleUnload(void *module) { ENTER; return function_count = 0; }
static int get_function(Function *found, int is_kernel, const char *name) {
    ENTER;
    return *(*found = &functions[function_count++]) = (struct function){is_kernel, strdup(name)}, 0;
}
int cuModuleGetFunction(Function *found, void *module, const char *name) { return get_function(found, 0, name); }
int cuLibraryGetKernel(Function *found, void *library, const char *name) { return get_function(found, 1, name); }
#ifndef OLD
int cuFuncGetName(const char **name, Function f) { return f->is_kernel ? INVALID_HANDLE : (*name = f->name, 0); }
int cuKernelGetName(const char **name, Function f) { return f->is_kernel ? (*name = f->name, 0) : INVALID_HANDLE; }
#endif

int cuStreamCreate(Stream *made, unsigned flags) {
    ENTER;
    for (*made = streams; (*made)->context;) ++*made;
    return **made = (struct stream){.context = current}, 0;
}
int cuStreamDestroy_v2(Stream stream) { ENTER; return stream->context = NULL, 0; }
int cuStreamGetCtx(Stream handle, Context *context) { STREAM(handle, 0); return *context = stream->context, 0; }
int cuStreamQuery(Stream handle) { STREAM(handle, 0); return nanoseconds() < stream->busy_until ? NOT_READY : 0; }
static int synchronize(Stream handle, int per_thread) { STREAM(handle, per_thread); return spin_until(stream->busy_until); }
int cuStreamSynchronize(Stream handle) { return synchronize(handle, 0); }
int cuStreamSynchronize_ptsz(Stream handle) { return synchronize(handle, 1); }
int cuCtxSynchronize(void) {
    for (int i = 0; i < MOST; i++) if (streams[i].context == current) synchronize(&streams[i], 0);
    return synchronize(NULL, 0);
}
int cuMemFreeHost(void *pinned) { return cuCtxSynchronize(); }

static int launch(Function f, unsigned micros, Stream handle, int per_thread) {
    STREAM(handle, per_thread);
    if (!f) return INVALID_HANDLE;
    if (!strcmp(f->name, "faulty")) return stream->context->error = ILLEGAL_ADDRESS, 0;
    if (getenv("FAKE_SHORT_QUEUE")) spin_until(stream->busy_until - QUEUE_NANOSECONDS);
    int64_t end = run(stream, micros * 1000LL);
    return getenv("CUDA_LAUNCH_BLOCKING") ? spin_until(end) : 0;
}
int cuLaunchKernel(SHAPE, Stream handle, void **parameters, void **extra) { return launch(f, micros, handle, 0); }
int cuLaunchKernel_ptsz(SHAPE, Stream handle, void **parameters, void **extra) { return launch(f, micros, handle, 1); }
int cuLaunchKernelEx(const Config *c, Function f, void **parameters, void **extra) { return c ? launch(f, c->shared, c->stream, 0) : INVALID_VALUE; }
int cuLaunchGridAsync(Function f, int width, int height, Stream handle) { return launch(f, 100, handle, 0); }
int cuLaunchCooperativeKernelMultiDevice(OnOneDevice *list, unsigned count, unsigned flags) {
    for (; count; count--, list++) launch(list->function, list->shared, list->stream, 0);
    return 0;
}
/* Through its own export, which must not be counted again. */
int cuLaunchCooperativeKernel(SHAPE, Stream handle, void **parameters) { return cuLaunchKernel(f, gx, gy, gz, bx, by, bz, micros, handle, parameters, NULL); }

/* A byte takes a nanosecond. */
static int transfer(Stream handle, size_t bytes, int blocks) {
    STREAM(handle, 0);
    int64_t end = run(stream, bytes);
    return blocks ? spin_until(end) : 0;
}
int cuMemcpyHtoD_v2(void *to, const void *from, size_t bytes) { return transfer(NULL, bytes, 1); }
int cuMemcpyDtoHAsync_v2(void *to, void *from, size_t bytes, Stream handle) { return transfer(handle, bytes, 1); }
int cuMemcpyAsync(void *to, void *from, size_t bytes, Stream handle) { return transfer(handle, bytes, 0); }
int cuMemcpy2D_v2(const Copy2D *copy) { return copy ? transfer(NULL, copy->width * copy->height, 1) : INVALID_VALUE; }
int cuMemcpyDtoDAsync_v2(void *to, void *from, size_t bytes, Stream handle) { return transfer(handle, bytes, 0); }
int cuMemcpyWithAttributesAsync(void *to, void *from, size_t bytes, void *attributes, Stream handle) { return transfer(handle, bytes, 0); }
int cuMemcpy3DAsync_v2(const Copy3D *copy, Stream handle) { return transfer(handle, copy->width, 0); }
int cuMemcpyBatchAsync_v2(void **to, void **from, size_t *sizes, size_t count, void *attributes, size_t *indices, size_t kinds, Stream handle) {
    return transfer(handle, *sizes, 0);
}
int cuMemcpy3DBatchAsync_v2(size_t count, BatchedCopy3D *copies, uint64_t flags, Stream handle) { return transfer(handle, copies->width, 0); }
int cuMemPrefetchBatchAsync(void **at, size_t *sizes, size_t count, void *places, size_t *indices, size_t kinds, uint64_t flags, Stream handle) {
    return transfer(handle, *sizes, 0);
}
int cuMemsetD32Async(void *to, unsigned value, size_t count, Stream handle) { return transfer(handle, 4 * count, 0); }
/* Attribute 9 is the device's ordinal, and the other is the type of memory. */
int cuPointerGetAttribute(int *value, int attribute, void *pointer) {
    return pointer == ON_DEVICE || pointer == ON_PEER ? (*value = attribute == 9 ? pointer == ON_PEER : 2, 0) : INVALID_VALUE;
}

int cuEventCreate(Event *made, unsigned flags) {
    STREAM(NULL, 0);
    return live_events++, *(*made = malloc(sizeof **made)) = (struct event){.context = current, current->life}, 0;
}
int cuEventDestroy_v2(Event event) { EVENT(event); return live_events--, event->life = -1, 0; }
static int record(Event event, Stream handle) {
    STREAM(handle, 0);
    if (stream->context != event->context) return harm("an event was recorded in another context");
    if (stream->feeds_graphics) return harm("an event went into a command buffer");
    return event->capture = stream->capture, event->at = run(stream, 0), 0;
}
int cuEventRecord(Event event, Stream handle) { EVENT(event); return record(event, handle); }
int cuEventQuery(Event event) {
    EVENT(event);
    return is_unsafe() ? CAPTURE_UNSUPPORTED : event->context->error ?: nanoseconds() < event->at ? NOT_READY : 0;
}
int cuEventElapsedTime(float *milliseconds, Event from, Event to) {
    return *milliseconds = (to->at - from->at) / 1e6, cuEventQuery(from) ?: cuEventQuery(to);
}
int cuEventSynchronize(Event event) { EVENT(event); return spin_until(event->at); }

static int begin_capture(Stream handle, int mode) {
    STREAM(handle, 0);
    for (stream->capture = graphs; stream->capture->is_live;) stream->capture++;
    return *stream->capture = (struct graph){1, .mode = mode}, global_captures += mode == GLOBAL, 0;
}
int cuStreamBeginCapture_v2(Stream handle, int mode) { return begin_capture(handle, mode); }
#ifndef OLD
int cuStreamBeginRecaptureToGraph(Stream handle, int mode, Graph graph, void *callback, void *data) { return begin_capture(handle, mode); }
int cuStreamBeginCaptureToCig(Stream stream, void *parameters) { return stream->feeds_graphics = 1, 0; }
int cuStreamEndCaptureToCig(Stream stream) { return stream->feeds_graphics = 0; }
#endif
int cuStreamWaitEvent(Stream handle, Event event, unsigned flags) { STREAM(handle, 0); return stream->capture = event->capture, 0; }
int cuStreamIsCapturing(Stream handle, int *status) { STREAM(handle, 0); return capture_queries++, *status = stream->capture != NULL, 0; }
int cuStreamEndCapture(Stream handle, Graph *made) {
    STREAM(handle, 0);
    *made = stream->capture;
    for (int i = 0; i < MOST; i++) if (streams[i].capture == *made) streams[i].capture = NULL;
    return global_captures -= (*made)->mode == GLOBAL, (*made)->is_spoilt ? CAPTURE_INVALIDATED : 0;
}
int cuThreadExchangeStreamCaptureMode(int *mode) {
    int before = capture_mode;
    return capture_mode = *mode, *mode = before, 0;
}
int cuGraphGetNodes(Graph graph, void *nodes, size_t *count) { return *count = graph->nodes, 0; }
int cuGraphLaunch(Graph graph, Stream handle) { STREAM(handle, 0); return run(stream, graph->lasts), 0; }
int cuGraphExecDestroy(Graph graph) { return graph->is_live = 0; }

#ifdef NEWER
int cuFutureSum(double *sum, double a, long b, long c, long d, long e, long f, long g, long h, long i) {
    return *sum = a + b + c + d + e + f + g + h + i, 0;
}
int cuStreamBeginFutureCapture(Stream handle) { return begin_capture(handle, GLOBAL); }
#endif

int cuGetProcAddress_v2(const char *name, void **found, int version, uint64_t flags, int *why) {
    Dl_info own;
    dladdr(&lock, &own);
    void *library = dlopen(own.dli_fname, RTLD_NOW | RTLD_NOLOAD);
    /* A later release may give an old name to a function of another shape. */
    if (version > 90000 && !strcmp(name, "cuLaunchKernel")) name = "cuFutureSum";
    const char *suffixes[] = {flags & PER_THREAD_FLAG ? "_ptsz" : "_v2", "_v2", ""};
    for (int i = 0; i < 3; i++) {
        char export[128];
        snprintf(export, sizeof export, "%s%s", name, suffixes[i]);
        if ((*found = dlsym(library, export))) return 0;
    }
    return NOT_FOUND;
}
