/*
 * Prints a TI Jacinto board's load for `accel-exporter --ti.feed`, on any SDK, under QNX or Linux.
 *
 *   qcc -Vgcc_ntoaarch64le -Wall -Wextra -O2 -o ti_feeder ti_feeder.c \
 *       -L"$LIBS" -ltivision_apps -Wl,--allow-shlib-undefined
 *
 * $LIBS is the SDK's vision_apps/out/<SOC>/A72/QNX/release. Usage: ti_feeder [MILLISECONDS [REPORTS]]
 */
#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Declared here so that no SDK header is needed. None of them takes a structure, whose layout would vary. */
int32_t appCommonInit(void);
int32_t appCommonDeInit(void);
void appPerfStatsResetAll(void);
int32_t appPerfStatsPrintAll(void);

/* The firmware's arithmetic underflows over a window of a few milliseconds. */
enum { SHORTEST_MS = 100, LONGEST_MS = 3600000, DEFAULT_MS = 1000 };

static volatile sig_atomic_t stopping;

static void stop(int signal_number) {
    (void)signal_number;
    stopping = 1;
}

static int parse(const char *text, long lowest, long highest, long *value) {
    char *end;
    errno = 0;
    *value = strtol(text, &end, 10);
    return errno == 0 && end != text && *end == '\0' && *value >= lowest && *value <= highest;
}

static void wait_for(long milliseconds) {
    struct timespec left = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    while (!stopping && nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
}

int main(int argc, char **argv) {
    long interval = DEFAULT_MS;
    long reports = -1;
    if (argc > 3 || (argc > 1 && !parse(argv[1], SHORTEST_MS, LONGEST_MS, &interval)) ||
        (argc > 2 && !parse(argv[2], 1, INT32_MAX, &reports))) {
        fprintf(stderr, "usage: %s [MILLISECONDS (%d to %d) [REPORTS]]\n", argv[0], SHORTEST_MS, LONGEST_MS);
        return 2;
    }

    /* A dropped ssh connection must end in appCommonDeInit too, or it leaves IPC endpoints behind. */
    struct sigaction action = {0};
    action.sa_handler = stop;
    sigemptyset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGHUP, &action, NULL);
    sigaction(SIGPIPE, &action, NULL);

    if (appCommonInit() != 0) {
        fprintf(stderr, "%s: appCommonInit failed: run as root, after the remote cores and TI's IPC have started\n",
                argv[0]);
        return 1;
    }
    /* Without this, the first report would be the average since boot. Each report then resets by itself. */
    appPerfStatsResetAll();
    while (reports != 0) {
        wait_for(interval);
        if (stopping) {
            break;
        }
        appPerfStatsPrintAll();
        if (fflush(stdout) != 0) {
            break;
        }
        if (reports > 0) {
            reports--;
        }
    }
    appCommonDeInit();
    return 0;
}
