/* Programs that a library with a thread, locks and a socket could harm. Linked with fake_driver.c and -rdynamic. */
#include "scenario.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

long fake_property_changes(void);

/* A signal at each allocation lands inside the probe's locks without any luck. */
static __thread volatile int is_armed;
static volatile int is_child;
void *__libc_malloc(size_t);
void *malloc(size_t size) {
    if (is_armed) raise(SIGUSR1);
    return __libc_malloc(size);
}

static int status_of_child(void) {
    int status;
    wait(&status);
    return status;
}

static void fork_and_go_on(int number) {
    is_armed = 0;
    if (fork() == 0) is_child = 1;
    else if (status_of_child()) _exit(97);
    else is_armed = 1;
}

static void forks_in_a_handler(void) {
    signal(SIGUSR1, fork_and_go_on);
    is_armed = 1;
    queue = new_queue(devices[1], 0);
    launch_and_wait("first", 3);
    is_armed = 0;
    if (is_child) launch_and_wait("second", 1), _exit(0);
}

static int allocations_left;

static void exit_in_turn(int number) {
    if (allocations_left-- == 0) is_armed = 0, exit(0);
}

static void use_a_new_queue(void) {
    queue = new_queue(devices[1], 0);
    launch_and_wait("second", 2);
}

/* Each child is ended at another allocation, and its exit handler makes the very calls that were interrupted. */
static void exits_in_a_handler(void) {
    signal(SIGUSR1, exit_in_turn);
    fflush(stdout);
    for (int allocation = 0; allocation < 40; allocation++) {
        if (fork() == 0) {
            /* Whether a child gets to its end depends on how much is allocated, so only its status is compared. */
            dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO), dup2(STDOUT_FILENO, STDERR_FILENO);
            launch_and_wait("first", 1);
            atexit(use_a_new_queue);
            allocations_left = allocation, is_armed = 1;
            use_a_new_queue();
            _exit(0);
        }
        if (status_of_child()) _exit(97);
    }
}

static void say_farewell(void) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    SHOW(sigismember(&blocked, SIGTERM));
    launch_and_wait("second", 1);
}

static void *outlive(void *main_thread) {
    pthread_join((pthread_t)main_thread, NULL);
    launch_and_wait("first", 2);
    return NULL;
}

static void ends_with_pthread_exit(void) {
    pthread_t thread;
    atexit(say_farewell);
    launch_and_wait("first", 1);
    pthread_create(&thread, NULL, outlive, (void *)pthread_self());
    pthread_exit(NULL);
}

static void forbids_sockets(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_connect, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    if (getenv("CLOSE_ALL")) TIMES(1021) close(turn + 3);
    OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    OK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &(struct sock_fprog){5, rules}));
    launch_and_wait("first", 3);
    if (fork() == 0) launch_and_wait("second", 1), exit(0);
    SHOW(status_of_child());
}

/* A new descriptor has the lowest free number, which a program with one thread may count on getting itself. */
int socket(int domain, int type, int protocol) {
    if (getenv("WATCH_SOCKETS") && syscall(SYS_gettid) != getpid()) fputs("another thread took a descriptor\n", stderr);
    return syscall(SYS_socket, domain, type, protocol);
}

static void reopens_descriptors(void) {
    close(STDOUT_FILENO);
    launch_and_wait("first", 1);
    fprintf(stderr, "written: %zd\n", write(STDOUT_FILENO, "x", 1));
    TIMES(8) fprintf(stderr, "opened: %d\n", open("/dev/null", O_WRONLY));
}

/* Far over the budget. */
static void *hurry(void *kernel) {
    TIMES(25000) OK(launch(queue, kernel, NULL, NULL) | clFinish(queue));
    return NULL;
}

/* In turns, since the fake's events are not safe to share. */
static void shares_a_queue(void) {
    pthread_t thread;
    hurry(new_kernel("first"));
    pthread_create(&thread, NULL, hurry, new_kernel("first"));
    pthread_join(thread, NULL);
    SHOW(fake_property_changes());
}

int main(int count, char **arguments) {
    return run_scenario(arguments[1], (struct scenario[]){
        SCENARIO(forks_in_a_handler), SCENARIO(ends_with_pthread_exit), SCENARIO(forbids_sockets),
        SCENARIO(reopens_descriptors), SCENARIO(shares_a_queue), SCENARIO(exits_in_a_handler), {0}});
}
