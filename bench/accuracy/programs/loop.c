/* A frame loop in the shapes that OpenCL programs have, with a change brought on midway.
 *
 *   loop STRUCTURE WAIT PACE KERNEL_MS HOST_MS SECONDS CHANGE AT SIZE
 *
 * STRUCTURE  serial, double (two frames in flight), queues (the same on two queues), pool (three workers),
 *            stages (loader, submitter and consumer threads), parked and builder (serial, beside a thread that only waits,
 *            or only builds programs)
 * WAIT       finish, callback, poll (with sleeps), spin
 * PACE       0 for flat out, frames a second, or minus the mean rate of requests that come at random
 * CHANGE     none, range, launches, iterations, cpu, sleep, build, lull: at AT seconds, to SIZE times the frame's work
 */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define CHECK(call) check(call, __LINE__)
#define IS(word, text) (strcmp(word, text) == 0)
enum { SLOTS = 3, FEWEST_FRAMES = 8, BYTES = 1 << 16, MOST_GROWTH = 8 };

static const char *SOURCE = "#define SPIN(name) kernel void name(global float *data, int turns) {"
                            "  size_t i = get_global_id(0); float x = data[i];"
                            "  for (int turn = 0; turn < turns; turn++) x = x * 0.999f + 0.5f;"
                            "  data[i] = x; }\n"
                            "SPIN(calibrate) SPIN(convert) SPIN(filter) SPIN(pack)\n";

typedef struct {
    cl_command_queue queue;
    cl_kernel convert, filter, pack;
    cl_mem buffer;
    cl_event done;
    sem_t called;
    double began;
    int is_past_the_end;
    char input[BYTES], output[BYTES];
} Slot;

static const char *structure, *wait_by, *change;
static double pace, kernel_seconds, host_seconds, seconds, change_at, size, origin, turns_a_second;
static cl_context context;
static cl_device_id device;
static size_t items;
static int turns;
static Slot slots[SLOTS];
static sem_t vacant, loaded, submitted;

static void check(cl_int status, int line) {
    if (status != CL_SUCCESS) exit(fprintf(stderr, "OpenCL error %d at line %d\n", status, line) > 0);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static void sleep_until(double time) {
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){(time_t)time, (long)(fmod(time, 1) * 1e9)}, NULL);
}

static int changed(const char *kind) { return IS(change, kind) && now() - origin >= change_at; }

/* A count of turns, and not a time, so that a busy machine makes it take longer. */
static void compute(double count) {
    volatile double sum = 0;
    for (long turn = 0; turn < (long)count; turn++) sum = sum * 0.5 + 1;
}

static cl_program build(const char *options) {
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    CHECK(clBuildProgram(program, 1, &device, options, NULL, NULL));
    return program;
}

static void build_anew(void) {
    char options[64];
    snprintf(options, sizeof options, "-DVARIANT=%.0f", now() * 1e6);
    CHECK(clReleaseProgram(build(options)));
}

static void launch(Slot *slot, cl_kernel kernel, size_t range, int count) {
    CHECK(clSetKernelArg(kernel, 0, sizeof slot->buffer, &slot->buffer));
    CHECK(clSetKernelArg(kernel, 1, sizeof count, &count));
    CHECK(clEnqueueNDRangeKernel(slot->queue, kernel, 1, NULL, &range, &(size_t){64}, 0, NULL, NULL));
}

/* Waits for the next tick or request, and does the host's part. False once the time is up. */
static int load(Slot *slot) {
    static double due;
    static _Atomic int frames;
    if (pace > 0) sleep_until(origin + ceil((now() - origin) * pace) / pace);
    if (pace < 0) sleep_until(due = fmax(due, origin) + log(1 - drand48()) / pace * (changed("lull") ? size : 1));
    slot->began = now();
    double extra = (size - 1) * (kernel_seconds + host_seconds);
    compute((host_seconds * (0.9 + 0.2 * drand48()) + changed("cpu") * extra) * turns_a_second);
    if (changed("sleep")) sleep_until(now() + (pace > 0 ? size / pace : extra));
    slot->is_past_the_end = frames++ >= FEWEST_FRAMES && slot->began - origin >= seconds;
    return !slot->is_past_the_end;
}

static void CL_CALLBACK post(cl_event event, cl_int status, void *semaphore) {
    (void)event, (void)status;
    sem_post(semaphore);
}

static void submit(Slot *slot) {
    if (changed("build")) build_anew();
    double growth = fmin(1 + (size - 1) * (kernel_seconds + host_seconds) / kernel_seconds, MOST_GROWTH);
    size_t range = changed("range") ? (size_t)(items * growth) / 64 * 64 : items;
    CHECK(clEnqueueWriteBuffer(slot->queue, slot->buffer, CL_FALSE, 0, BYTES, slot->input, 0, NULL, NULL));
    launch(slot, slot->convert, items, turns / 8);
    for (int left = changed("launches") ? (int)ceil(growth) : 1; left > 0; left--)
        launch(slot, slot->filter, range, (int)(turns * 0.75 * (changed("iterations") ? growth : 1)));
    launch(slot, slot->pack, items, turns / 8);
    CHECK(clEnqueueReadBuffer(slot->queue, slot->buffer, CL_FALSE, 0, BYTES, slot->output, 0, NULL, &slot->done));
    if (IS(wait_by, "callback")) CHECK(clSetEventCallback(slot->done, CL_COMPLETE, post, &slot->called));
    CHECK(clFlush(slot->queue));
}

static void await(Slot *slot) {
    if (IS(wait_by, "finish")) CHECK(clWaitForEvents(1, &slot->done));
    if (IS(wait_by, "callback")) sem_wait(&slot->called);
    for (cl_int state = CL_QUEUED; IS(wait_by, "poll") || IS(wait_by, "spin");) {
        CHECK(clGetEventInfo(slot->done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
        if (state <= CL_COMPLETE) break;
        if (IS(wait_by, "poll")) sleep_until(now() + 0.0003);
    }
    CHECK(clReleaseEvent(slot->done));
    printf("%.6f %.6f\n", now(), now() - slot->began);
}

static void *serial(void *slot) {
    while (load(slot)) submit(slot), await(slot);
    return NULL;
}

static void overlapped(void) {
    int frame = 0;
    for (; load(&slots[frame % 2]); frame++) {
        submit(&slots[frame % 2]);
        if (frame > 0) await(&slots[(frame - 1) % 2]);
    }
    await(&slots[(frame - 1) % 2]);
}

static void *loader(void *name) {
    pthread_setname_np(pthread_self(), name);
    for (int frame = 0, more = 1; more; frame++) sem_wait(&vacant), more = load(&slots[frame % SLOTS]), sem_post(&loaded);
    return NULL;
}

static void *consumer(void *name) {
    pthread_setname_np(pthread_self(), name);
    for (int frame = 0; sem_wait(&submitted) == 0 && !slots[frame % SLOTS].is_past_the_end; frame++)
        await(&slots[frame % SLOTS]), sem_post(&vacant);
    return NULL;
}

static void stages(void) {
    pthread_t first, last;
    sem_init(&vacant, 0, SLOTS), sem_init(&loaded, 0, 0), sem_init(&submitted, 0, 0);
    pthread_create(&first, NULL, loader, "loader"), pthread_create(&last, NULL, consumer, "consumer");
    for (int frame = 0; sem_wait(&loaded) == 0 && !slots[frame % SLOTS].is_past_the_end; frame++)
        submit(&slots[frame % SLOTS]), sem_post(&submitted);
    sem_post(&submitted);
    pthread_join(first, NULL), pthread_join(last, NULL);
}

static void *park(void *event) {
    clWaitForEvents(1, (cl_event *)event);
    return NULL;
}

static void *builder(void *unused) {
    while (now() - origin < seconds) build_anew();
    return unused;
}

static void calibrate(cl_program program) {
    cl_kernel kernel = clCreateKernel(program, "calibrate", NULL);
    double fastest = INFINITY, began;
    for (int round = 0; round < 5; round++) {
        began = now(), launch(slots, kernel, items, turns = round ? turns : 100), CHECK(clFinish(slots->queue));
        if (round > 0) turns = (int)fmax(8, turns * kernel_seconds / (now() - began));
        began = now(), compute(1e6), fastest = fmin(fastest, now() - began);
    }
    turns_a_second = 1e6 / fastest;
}

static void set_up(void) {
    cl_platform_id platform;
    cl_uint units;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    CHECK(clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL));
    items = (size_t)(units < 4 ? 4 : units) * 4096;
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_program program = build("");
    int own_queues = IS(structure, "queues") || IS(structure, "pool");
    for (Slot *slot = slots; slot < slots + SLOTS; slot++) {
        slot->queue = own_queues || slot == slots ? clCreateCommandQueue(context, device, 0, NULL) : slots->queue;
        slot->buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, items * 4 * MOST_GROWTH, calloc(items, 4 * MOST_GROWTH), NULL);
        slot->convert = clCreateKernel(program, "convert", NULL);
        slot->filter = clCreateKernel(program, "filter", NULL);
        slot->pack = clCreateKernel(program, "pack", NULL);
        sem_init(&slot->called, 0, 0);
    }
    calibrate(program);
}

int main(int count, char **words) {
    if (count != 10) return fputs("usage: see the top of loop.c\n", stderr) >= 0;
    structure = words[1], wait_by = words[2], pace = atof(words[3]), change = words[7];
    kernel_seconds = atof(words[4]) / 1e3, host_seconds = atof(words[5]) / 1e3, seconds = atof(words[6]);
    change_at = atof(words[8]), size = atof(words[9]);
    setvbuf(stdout, NULL, _IOLBF, 0);
    srand48((long)(change_at * 1e6));
    set_up();
    cl_event end = clCreateUserEvent(context, NULL);
    pthread_t threads[SLOTS];
    int started = 0;
    origin = now();
    if (IS(structure, "parked")) pthread_create(&threads[started++], NULL, park, &end);
    if (IS(structure, "builder")) pthread_create(&threads[started++], NULL, builder, NULL);
    while (IS(structure, "pool") && started < SLOTS - 1) pthread_create(&threads[started], NULL, serial, &slots[started + 1]), started++;
    if (IS(structure, "double") || IS(structure, "queues")) overlapped();
    else if (IS(structure, "stages")) stages();
    else serial(slots);
    clSetUserEventStatus(end, CL_COMPLETE);
    while (started > 0) pthread_join(threads[--started], NULL);
}
