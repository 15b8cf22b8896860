/* With LINGER set, the program ends only at SIGTERM, so that its cgroup can be read however late. */
#include <signal.h>
#include <stdlib.h>

static sigset_t awaited;

__attribute__((constructor)) static void hold_sigterm(void) {
    sigemptyset(&awaited), sigaddset(&awaited, SIGTERM);
    if (getenv("LINGER")) sigprocmask(SIG_BLOCK, &awaited, NULL);
}

static void linger(void) {
    int received;
    if (getenv("LINGER")) sigwait(&awaited, &received);
}
