/* Linked with the driver. It runs the scenario that its first argument names. */
#include "cuda.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define OK(call) \
    do { \
        int status_ = (call); \
        if (status_) printf("%s:%d: error %d\n", __FILE__, __LINE__, status_), exit(99); \
    } while (0)
#define TIMES(count) for (long turn = 0; turn < (count); turn++)
#define SHOW(value) printf("%s: %ld\n", #value, (long)(value))

static Context primary;
static char **arguments;

static Function kernel(const char *symbol) {
    Function found;
    OK(cuModuleGetFunction(&found, NULL, symbol));
    return found;
}

static Stream new_stream(void) {
    Stream made;
    OK(cuStreamCreate(&made, 0));
    return made;
}

/* Over 4 blocks of 2 threads. */
static int launch(Function function, unsigned micros, Stream stream) {
    return cuLaunchKernel(function, 4, 1, 1, 2, 1, 1, micros, stream, NULL, NULL);
}

static void launch_and_wait(const char *symbol, Stream stream) {
    OK(launch(kernel(symbol), 100, stream));
    OK(cuStreamSynchronize(stream));
}

static void on_a_thread(void *(*work)(void *), void *argument) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, argument);
    pthread_join(thread, NULL);
}

static void commands(void) {
    char host[1];
    Stream stream = new_stream();
    OK(launch(kernel("plain"), 100, stream));
    OK(cuLaunchKernelEx(&(Config){{2, 3, 4}, {5, 1, 1}, 100, stream, NULL, 0}, kernel("extended"), NULL, NULL));
    OK(cuLaunchCooperativeKernel(kernel("cooperative"), 3, 1, 1, 1, 1, 7, 100, stream, NULL));
    OK(cuMemcpyHtoD_v2(ON_DEVICE, host, 1000));
    OK(cuMemcpyDtoHAsync_v2(host, ON_DEVICE, 2000, stream));
    OK(cuMemcpyAsync(host, ON_DEVICE, 30, stream));
    OK(cuMemcpyAsync(ON_DEVICE, ON_DEVICE, 4000, stream));
    OK(cuMemcpy2D_v2(&(Copy2D){{.type = 1}, {.type = 2}, 10, 7}));
    OK(cuMemsetD32Async(ON_DEVICE, 0, 500, stream));
    SHOW(launch(NULL, 100, stream));
    SHOW(cuLaunchKernelEx(NULL, kernel("refused"), NULL, NULL));
    SHOW(cuMemcpy2D_v2(NULL));
    OK(cuCtxSynchronize());
    OK(cuCtxSetCurrent(NULL));
    SHOW(launch(kernel("refused"), 100, NULL));
}

static void rarer_commands(void) {
    char host[1];
    void *on_host[] = {host, host}, *on_device[] = {ON_DEVICE, ON_DEVICE};
    size_t sizes[] = {100, 200};
    BatchedCopy3D solid = {{.kind = 1, .pointer = ON_DEVICE}, {.kind = 1, .pointer = host}, 10, 20, 30, 0, 0};
    Context second;
    Stream stream = new_stream();
    OK(cuLaunchGridAsync(kernel("grid"), 3, 5, stream));
    OK(cuMemcpy3DAsync_v2(&(Copy3D){{.type = 1}, {.type = 3}, 2, 3, 4}, stream));
    OK(cuMemcpyBatchAsync_v2(on_device, on_host, sizes, 2, NULL, NULL, 0, stream));
    OK(cuMemcpy3DBatchAsync_v2(2, (BatchedCopy3D[]){solid, solid}, 0, stream));
    OK(cuMemcpyWithAttributesAsync(ON_PEER, ON_DEVICE, 7, NULL, stream));
    OK(cuMemPrefetchBatchAsync(on_device, sizes, 2, NULL, NULL, 0, 0, stream));
    OK(cuDevicePrimaryCtxRetain(&second, 1));
    OK(cuCtxSetCurrent(second));
    OnOneDevice both[] = {{kernel("both"), {2, 1, 1}, {3, 1, 1}, 100, stream, NULL}, {kernel("both"), {4, 1, 1}, {1, 1, 1}, 100, new_stream(), NULL}};
    OK(cuLaunchCooperativeKernelMultiDevice(both, 2, 0));
}

static void future(void) {
#ifdef NEWER
    double sum;
    OK(cuFutureSum(&sum, 1000.0, 1, 2, 4, 8, 16, 32, 64, 128));
    SHOW(sum);
    Stream stream = new_stream();
    Graph graph;
    size_t nodes;
    OK(launch(kernel("before"), 100, new_stream()));
    OK(cuStreamBeginFutureCapture(stream));
    OK(launch(kernel("captured"), 100, stream));
    OK(cuCtxSynchronize());
    OK(cuStreamEndCapture(stream, &graph));
    OK(cuGraphGetNodes(graph, NULL, &nodes));
    SHOW(nodes);
#endif
}

static void *beside_a_capture(void *stream) {
    OK(cuCtxSetCurrent(primary));
    launch_and_wait("beside", stream);
    return NULL;
}

static void captures(void) {
    Stream stream = new_stream(), joined = new_stream(), other = new_stream();
    for (int mode = GLOBAL; mode <= RELAXED; mode++) {
        Graph graph;
        Event fork;
        size_t nodes;
        OK(cuEventCreate(&fork, 0));
        OK(launch(kernel("before"), 100, other));
        OK(cuStreamBeginCapture_v2(stream, mode));
        OK(launch(kernel("captured"), 1000, stream));
        OK(cuEventRecord(fork, stream));
        OK(cuStreamWaitEvent(joined, fork, 0));
        OK(launch(kernel("captured"), 1000 + 2000 * mode, joined));
        OK(cuMemsetD32Async(ON_DEVICE, 0, 1, joined));
        on_a_thread(beside_a_capture, other);
        OK(cuStreamEndCapture(stream, &graph));
        OK(cuGraphGetNodes(graph, NULL, &nodes));
        SHOW(nodes);
        TIMES(5) OK(cuGraphLaunch(graph, stream));
        OK(cuCtxSynchronize());
        OK(cuGraphExecDestroy(graph));
    }
    int mode = GLOBAL;
    OK(cuThreadExchangeStreamCaptureMode(&mode));
    SHOW(mode);
}

static void later_captures(void) {
#ifndef OLD
    Stream stream = new_stream();
    Graph graph;
    OK(cuStreamBeginRecaptureToGraph(stream, GLOBAL, NULL, NULL, NULL));
    OK(launch(kernel("captured"), 100, stream));
    OK(cuStreamEndCapture(stream, &graph));
    OK(cuStreamBeginCaptureToCig(stream, NULL));
    OK(launch(kernel("drawn"), 100, stream));
    OK(cuStreamEndCaptureToCig(stream));
    launch_and_wait("afterwards", stream);
#endif
}

static void short_lived_graphs(void) {
    Stream stream = new_stream();
    TIMES(500) {
        Graph graph;
        OK(cuStreamBeginCapture_v2(stream, GLOBAL));
        OK(cuStreamEndCapture(stream, &graph));
        OK(cuGraphLaunch(graph, stream));
        OK(cuGraphExecDestroy(graph));
    }
}

static void two_gpus(void) {
    Context second;
    Stream on_first = new_stream();
    launch_and_wait("first", on_first);
    OK(cuDevicePrimaryCtxRetain(&second, 1));
    OK(cuCtxSetCurrent(second));
    launch_and_wait("second", NULL);
    TIMES(4) OK(launch(kernel("first"), 100, on_first));
    OK(cuStreamSynchronize(on_first));
    OK(cuStreamDestroy_v2(on_first));
    launch_and_wait("second", new_stream());
}

static void *launch_on_own_stream(void *function) {
    OK(cuCtxSetCurrent(primary));
    TIMES(200) {
        OK(cuLaunchKernel_ptsz(function, 1, 1, 1, 1, 1, 1, 20, NULL, NULL, NULL));
        if (turn % 10 == 9) OK(cuStreamSynchronize_ptsz(NULL));
    }
    return NULL;
}

static void *come_and_go(void *function) {
    TIMES(200) {
        Context context;
        OK(cuCtxCreate_v2(&context, 0, 1));
        OK(launch(function, 30, NULL));
        OK(cuCtxDestroy_v2(context));
    }
    return NULL;
}

static void threads(void) {
    pthread_t all[5];
    TIMES(5) pthread_create(&all[turn], NULL, turn ? launch_on_own_stream : come_and_go, kernel(turn ? "shared" : "brief"));
    TIMES(5) pthread_join(all[turn], NULL);
}

static void lifetimes(void) {
    Context context;
    Function slow = kernel("slow");
    TIMES(2) {
        OK(cuCtxCreate_v2(&context, 0, turn));
        launch_and_wait(turn ? "second" : "first", NULL);
        OK(launch(slow, 1000000000, NULL));
        OK(cuCtxDestroy_v2(context));
    }
    OK(cuCtxSetCurrent(primary));
    OK(launch(kernel("kept"), 20000, NULL));
    OK(cuDevicePrimaryCtxRetain(&primary, 0));
    OK(cuDevicePrimaryCtxRelease_v2(0));
    OK(cuCtxSynchronize());
    TIMES(2) {
        OK(launch(slow, 1000000000, NULL));
        OK(turn ? cuDevicePrimaryCtxRelease_v2(0) : cuDevicePrimaryCtxReset_v2(0));
        OK(cuDevicePrimaryCtxRetain(&primary, 0));
        launch_and_wait("afterwards", NULL);
    }
}

static void *open_and_launch(void *symbol) {
    OK(strcmp(*arguments, "primary") ? cuCtxCreate_v2(&primary, 0, 1) : cuDevicePrimaryCtxRetain(&primary, 1));
    OK(cuCtxSetCurrent(primary));
    launch_and_wait(symbol, NULL);
    return NULL;
}

static void open_on_a_thread(void) { on_a_thread(open_and_launch, "meanwhile"); }

/* Another thread gets the handle of a context, of the kind that the argument names, before its end has returned. */
static void reborn(void) {
    open_and_launch("before");
    fake_after_closing(open_on_a_thread);
    OK(strcmp(*arguments, "primary") ? cuCtxDestroy_v2(primary) : cuDevicePrimaryCtxRelease_v2(1));
    launch_and_wait("afterwards", NULL);
}

static void sticky_error(void) {
    OK(launch(kernel("slow"), 1000000000, NULL));
    OK(launch(kernel("faulty"), 100, NULL));
    SHOW(cuCtxSynchronize());
    SHOW(launch(kernel("refused"), 100, NULL));
    OK(cuDevicePrimaryCtxReset_v2(0));
    OK(cuDevicePrimaryCtxRetain(&primary, 0));
    launch_and_wait("afterwards", NULL);
}

static void forked_loader(void) {
    Stream stream = new_stream();
    Function step = kernel("step");
    OK(launch(step, 20000, stream));
    if (fork() == 0) {
        SHOW(launch(step, 100, stream));
        SHOW(cuCtxSynchronize());
        exit(0);
    }
    wait(NULL);
    OK(cuStreamSynchronize(stream));
}

/* Each further argument is a symbol, in a module of its own. */
static void symbols(void) {
    for (char **symbol = arguments; *symbol; symbol++) {
        launch_and_wait(*symbol, NULL);
        OK(cuModuleUnload(NULL));
    }
}

/* Spends half a second on the device, waiting in the way that the argument names. */
static void waits(void) {
    Function step = kernel("step");
    char host[1];
    TIMES(250) {
        OK(launch(step, 2000, NULL));
        if (!strcmp(*arguments, "call")) OK(cuStreamSynchronize(NULL));
        if (!strcmp(*arguments, "copy")) OK(cuMemcpyDtoHAsync_v2(host, ON_DEVICE, 1, NULL));
        if (!strcmp(*arguments, "free")) OK(cuMemFreeHost(host));
        /* As a loop that reads each gradient's norm does. Only the first has to wait. */
        if (!strcmp(*arguments, "copies") && turn % 5 == 4) TIMES(100) OK(cuMemcpyDtoHAsync_v2(host, ON_DEVICE, 1, NULL));
        if (!strcmp(*arguments, "poll")) while (cuStreamQuery(NULL) == NOT_READY) {}
    }
}

static void long_run(void) {
    TIMES(40) launch_and_wait("step", NULL), usleep(100000);
}

static void many_launches(void) {
    Function tiny = kernel("tiny");
    struct rusage early, late;
    TIMES(2000000) {
        OK(launch(tiny, 0, NULL));
        if (turn % 1000 == 0) OK(cuCtxSynchronize());
        if (turn == 500000) getrusage(RUSAGE_SELF, &early);
    }
    getrusage(RUSAGE_SELF, &late);
    printf("peak: %ld\ngrowth: %ld\nevents: %ld\n", late.ru_maxrss, late.ru_maxrss - early.ru_maxrss, fake_live_events());
    printf("capture queries: %ld\n", fake_capture_queries());
}

/* 120 steps of training on several GPUs. From the 60th, the kernel that the argument names lasts 30 ms longer,
 * or each step loads a module. */
static void training(void) {
    const char *names[] = {"forward", "backward", "_Z40ncclDevKernel_AllReduce_Sum_bf16_RING_LL24ncclDevKernelArgsStorageILm4096EE", "tiny"};
    Function all[4];
    TIMES(4) all[turn] = kernel(names[turn]);
    for (int step = 0; step < 120; step++) {
        void *module;
        if (step >= 60 && !strcmp(*arguments, "modules")) OK(cuModuleLoadData(&module, ""));
        TIMES(4) OK(launch(all[turn], (turn < 3 ? 2000 : 2) + (step >= 60 && strstr(names[turn], *arguments) ? 30000 : 0), NULL));
        OK(cuCtxSynchronize());
    }
}

/* 120 steps with a copy on one GPU and a copy to another. From the 60th, the one that the argument names grows. */
static void pipeline(void) {
    Function stage = kernel("stage");
    for (int step = 0; step < 120; step++) {
        OK(launch(stage, 2000, NULL));
        TIMES(2) {
            int grows = step >= 60 && !strcmp(*arguments, turn ? "peer" : "local");
            OK(cuMemcpyDtoDAsync_v2(turn ? ON_PEER : ON_DEVICE, ON_DEVICE, grows ? 31000000 : 1000000, NULL));
        }
        OK(cuCtxSynchronize());
    }
}

int main(int argc, char **argv) {
#define SCENARIO(function) {#function, function}
    const struct { const char *name; void (*run)(void); } scenarios[] = {
        SCENARIO(commands), SCENARIO(future), SCENARIO(captures), SCENARIO(short_lived_graphs), SCENARIO(two_gpus),
        SCENARIO(threads), SCENARIO(lifetimes), SCENARIO(sticky_error), SCENARIO(forked_loader), SCENARIO(symbols),
        SCENARIO(waits), SCENARIO(long_run), SCENARIO(many_launches), SCENARIO(training), SCENARIO(reborn),
        SCENARIO(later_captures), SCENARIO(rarer_commands), SCENARIO(pipeline),
    };
    setvbuf(stdout, NULL, _IOLBF, 0);
    arguments = argv + 2;
    int status = cuInit(0);
    if (status) return printf("cuInit: %d\n", status), 1;
    OK(cuDevicePrimaryCtxRetain(&primary, 0));
    OK(cuCtxSetCurrent(primary));
    TIMES((long)(sizeof scenarios / sizeof *scenarios)) if (!strcmp(scenarios[turn].name, argv[1])) return scenarios[turn].run(), 0;
    return 98;
}
