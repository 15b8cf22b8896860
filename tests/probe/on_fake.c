/* Scenarios for fake_driver.c. */
#include "scenario.h"

#include <accel_frame.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

long fake_live_events(void), fake_most_events(void);
void fake_call_back(void (*function)(void));

/* Counts this thread's allocations, the probe's among them. */
static __thread long allocations;
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *malloc(size_t size) { return allocations++, __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return allocations++, __libc_calloc(count, size); }
void *realloc(void *old, size_t size) { return allocations++, __libc_realloc(old, size); }

static void lasting(cl_kernel kernel, cl_ulong nanoseconds) {
    OK(clSetKernelArg(kernel, 0, sizeof nanoseconds, &nanoseconds));
}

static double seconds(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static void burn(double cpu_seconds) {
    for (double end = seconds(CLOCK_THREAD_CPUTIME_ID) + cpu_seconds; seconds(CLOCK_THREAD_CPUTIME_ID) < end;) {}
}

static void simple(void) {
    launch_and_wait("first", 10);
    SHOW(launch(queue, NULL, NULL, NULL));
    SHOW(flags_of(queue));
    SHOW(fake_live_events());
}

static void two_devices(void) {
    cl_command_queue profiled = new_queue(devices[1], CL_QUEUE_PROFILING_ENABLE);
    TIMES(3) OK(launch(profiled, new_kernel("first"), NULL, NULL));
    launch_and_wait("first", 5);
}

static void bad_timestamps(void) {
    const char *scripts[] = {"reversed", "zero", "absurd", "unqueued", "untouched", "failing", "good"};
    TIMES(7) launch_and_wait(scripts[turn], 1);
    SHOW(fake_live_events());
}

/* As Rodinia's hotspot: tasks joined by a channel, on two queues of which only one is waited for. */
static void channels(void) {
    cl_command_queue second = new_queue(devices[0], 0);
    cl_kernel read = new_kernel("read"), write = new_kernel("write");
    TIMES(20) {
        OK(clEnqueueTask(queue, read, 0, NULL, NULL));
        usleep(3000);
        OK(clEnqueueTask(second, write, 0, NULL, NULL));
        OK(clFinish(second));
    }
}

static void launch_from_callback(void) { OK(launch(queue, new_kernel("second"), NULL, NULL)); }
static void arm_again(void) { fake_call_back(launch_from_callback); }

static void callbacks(void) {
    fake_call_back(launch_from_callback);
    launch_and_wait("first", 1);
    /* The second callback runs inside the probe's own status query, or else inside the last wait. */
    fake_call_back(arm_again);
    launch_and_wait("first", 1);
    OK(clFinish(queue));
}

static void stuck_out_of_order(void) {
    queue = new_queue(devices[0], CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event last;
    TIMES(2) OK(launch(queue, new_kernel("stuck"), NULL, NULL));
    TIMES(5) OK(launch(queue, new_kernel("first"), NULL, turn == 4 ? &last : NULL));
    OK(clWaitForEvents(1, &last) | clReleaseEvent(last));
    OK(clReleaseCommandQueue(queue));
    SHOW(fake_live_events());
}

static void never_finishing(void) {
    launch_and_wait("stuck", 10000);
    SHOW(fake_most_events());
}

static void special_queues(void) {
    OK(launch(new_queue(devices[0], RECORDABLE), new_kernel("recorded"), NULL, NULL));
    cl_command_queue (*create)(cl_context, cl_device_id, const cl_ulong *, cl_int *) =
        clGetExtensionFunctionAddress("clCreateCommandQueueWithPropertiesKHR");
    cl_int (*copy)(cl_command_queue, cl_bool, void *, const void *, size_t, cl_uint, const cl_event *, cl_event *) =
        clGetExtensionFunctionAddress("clEnqueueMemcpyINTEL");
    queue = create(context, devices[0], NULL, NULL);
    OK(copy(queue, CL_FALSE, NULL, NULL, 4096, 0, NULL, NULL));
    TIMES(3) {
        cl_ulong before;
        cl_event event;
        OK(clSetCommandQueueProperty(queue, CL_QUEUE_PROFILING_ENABLE, turn == 1, &before));
        OK(launch(queue, new_kernel("first"), NULL, &event));
        OK(clFinish(queue));
        printf("%ld then %ld, profiling %d\n", (long)before, (long)flags_of(queue), profiling_status(event));
    }
}

static void forks(void) {
    cl_kernel kernel = new_kernel("first");
    TIMES(4) OK(launch(queue, kernel, NULL, NULL));
    TIMES(3) {
        int status;
        if (fork() == 0) {
            if (turn > 0) launch_and_wait("second", 5);
            exit(turn);
        }
        wait(&status);
        SHOW(WEXITSTATUS(status));
    }
    OK(clFinish(queue));
}

static void *launch_for_ever(void *kernel) {
    for (;;) launch(queue, kernel, NULL, NULL), clFinish(queue), clReleaseKernel(new_kernel("third"));
    return NULL;
}

/* Run with a budget of 0: the fake's events are not safe to share between threads. */
static void forks_while_busy(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, launch_for_ever, new_kernel("first"));
    TIMES(40) {
        if (fork() == 0) alarm(60), launch_and_wait("second", 1), exit(0);
        int status;
        wait(&status);
        OK(status);
    }
}

static void exits_with_work_in_flight(void) {
    launch_and_wait("first", 2);
    OK(launch(queue, new_kernel("first"), NULL, NULL));
    exit(7);
}

/* As a daemon does. The files then get the numbers that the probe's descriptors had too. */
static void closes_descriptors(void) {
    launch_and_wait("first", 1);
    getchar();
    for (int descriptor = 3; descriptor < 1024; descriptor++) close(descriptor);
    FILE *files[4];
    TIMES(4) files[turn] = fdopen(fcntl(fileno(tmpfile()), F_DUPFD, 1008), "w");
    TIMES(30) launch_and_wait("second", 1), usleep(10000);
    TIMES(4) {
        struct stat status;
        printf("open %d, ", fstat(fileno(files[turn]), &status) == 0);
        SHOW(status.st_size);
    }
}

/* A signal that every thread of the program blocks must not end it by way of the probe's thread. */
static void waits_for_a_signal(void) {
    sigset_t set;
    int number;
    sigemptyset(&set), sigaddset(&set, SIGUSR1), sigprocmask(SIG_BLOCK, &set, NULL);
    launch_and_wait("first", 1);
    kill(getpid(), SIGUSR1);
    usleep(100000);
    sigwait(&set, &number);
    SHOW(number);
}

/* For each number on standard input, that many launches. */
static void on_request(void) {
    for (long count; scanf("%ld", &count) == 1; SHOW(count))
        TIMES(count) launch_and_wait("first", 1);
}

/* Frames of 2 ms of CPU work and a wait in which the driver spins for 3 ms. */
static double stretch(void) { return atof(getenv("STRETCH")); }
static void spin_in_wait(void) { burn(0.003 * stretch()); }
static void frames(void) {
    TIMES(20) {
        accel_frame_mark();
        burn(0.002 * stretch());
        fake_call_back(spin_in_wait);
        launch_and_wait("first", 1);
    }
}

/* Until it is killed: frames that keep a third of a CPU busy. */
static void for_ever(void) {
    for (;;) accel_frame_mark(), burn(0.004), launch_and_wait("first", 1), usleep(8000);
}

/* Twelve seconds of a short kernel with 1 % slow outliers, a long one, and one launched 50 times a second. */
static void mix(void) {
    cl_kernel common = new_kernel("common"), rare = new_kernel("rare"), slow = new_kernel("long");
    lasting(slow, 5000000);
    TIMES(1200) {
        if (turn % 2 == 0) OK(launch(queue, rare, NULL, NULL));
        for (int index = 0; index < 200; index++) {
            lasting(common, index % 100 == 37 ? 800000 : 7000);
            OK(launch(queue, common, NULL, NULL));
        }
        for (int index = 0; index < (turn < 20 ? 1 : 8); index++) OK(launch(queue, slow, NULL, NULL));
        OK(clFinish(queue));
        usleep(10000);
    }
}

static void allocates(void) {
    cl_kernel kernel = new_kernel("first");
    OK(launch(queue, kernel, NULL, NULL));
    long before = allocations;
    TIMES(300000) OK(launch(queue, kernel, NULL, NULL) | clFinish(queue));
    SHOW(allocations - before);
}

/* Fills every table and buffer that the probe has. */
static void hoards(void) {
    char name[300], line[200];
    TIMES(3000) snprintf(name, sizeof name, "%0290ld", turn), launch_and_wait(name, 40), usleep(100);
    TIMES(2000) OK(clReleaseCommandQueue(new_queue(devices[0], 0)));
    launch_and_wait("stuck", 10000);
    for (FILE *status = fopen("/proc/self/status", "r"); fgets(line, sizeof line, status);)
        if (strncmp(line, "VmHWM:", 6) == 0) printf("peak KiB: %ld\n", atol(line + 6));
}

int main(int count, char **arguments) {
    return run_scenario(arguments[1], (struct scenario[]){
        SCENARIO(simple), SCENARIO(two_devices), SCENARIO(bad_timestamps), SCENARIO(channels), SCENARIO(callbacks),
        SCENARIO(stuck_out_of_order), SCENARIO(never_finishing), SCENARIO(special_queues), SCENARIO(forks),
        SCENARIO(forks_while_busy), SCENARIO(exits_with_work_in_flight), SCENARIO(closes_descriptors),
        SCENARIO(waits_for_a_signal), SCENARIO(on_request), SCENARIO(frames), SCENARIO(mix), SCENARIO(allocates),
        SCENARIO(hoards), SCENARIO(for_ever), {0}});
}
