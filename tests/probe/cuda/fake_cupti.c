/* A scripted libcupti. Each flush tells of one kernel that the program launched, and of two that a graph did.
 * With FAKE_CUPTI=taken another profiler has it, and with FAKE_CUPTI=silent one takes it over later.
 * With FAKE_CUPTI=busy the buffer always has an unfinished record. */
#include "cuda.h"

#include <unistd.h>

enum { RECORD_BYTES = 216, CONCURRENT_KERNEL = 10, MEMCPY = 1, AHEAD = 1234567890 };

static void (*lend)(char **, size_t *, size_t *), (*take_back)(void *, unsigned, char *, size_t, size_t);
static long owner;

static int is(const char *script) { return getenv("FAKE_CUPTI") && !strcmp(getenv("FAKE_CUPTI"), script); }

int cuptiActivityRegisterCallbacks(void *first, void *second) { return lend = first, take_back = second, owner = getpid(), 0; }
int cuptiActivityEnable(int kind) { return is("taken") ? 39 : kind != CONCURRENT_KERNEL; }
int cuptiGetTimestamp(int64_t *now) { return *now = nanoseconds() + AHEAD, 0; }

int cuptiActivityGetNextRecord(char *buffer, size_t filled, char **record) {
    *record = *record ? *record + RECORD_BYTES : buffer;
    return *record < buffer + filled ? 0 : 12;
}

#define FIELD(type, offset) *(type *)(record + offset)
static char *add(char *record, int kind, const char *name, int64_t lasts, int graph) {
    memset(record, 0, RECORD_BYTES);
    FIELD(int, 0) = kind, FIELD(const char *, 104) = name, FIELD(int, 156) = graph;
    FIELD(int64_t, 24) = nanoseconds() + AHEAD, FIELD(int64_t, 16) = FIELD(int64_t, 24) - lasts;
    for (int i = 0; i < 6; i++) FIELD(int, 52 + 4 * i) = i ? 1 : 5;
    return record + RECORD_BYTES;
}

int cuptiActivityFlushAll(int forced) {
    char *buffer, *end;
    size_t size, most;
    if (owner != getpid()) puts("HARM: a flush in a forked child never returns");
    if (is("silent") || (is("busy") && !forced)) return 0;
    lend(&buffer, &size, &most);
    end = add(buffer, CONCURRENT_KERNEL, "step", 1234, 0);
    end = add(end, MEMCPY, (char *)1, 1, 0);
    for (int i = 0; i < 2; i++) end = add(end, CONCURRENT_KERNEL, "_Z6insidev", 777, 3);
    return take_back(NULL, 0, buffer, size, end - buffer), 0;
}
