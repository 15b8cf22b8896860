/* Does what NVTX's headers do, and marks 30 steps with one way of naming a range. It needs no driver. */
#include "cuda.h"

#include <dlfcn.h>
#include <unistd.h>

typedef struct {
    uint16_t version, size;
    uint32_t category, color_kind, color, payload_kind, reserved;
    uint64_t payload;
    int kind;
    const void *message;
} Attributes;
_Static_assert(sizeof(Attributes) == 48, "as nvtxEventAttributes_t");
enum { CORE = 1, DOMAINS = 5, SLOTS = 16 };

static intptr_t (*functions[DOMAINS + 1][SLOTS])(const void *, const void *);
static void *places[DOMAINS + 1][SLOTS];

static int get_slots(int module, void ***slots, unsigned *count) {
    for (int i = 1; i < SLOTS; i++) places[module][i] = &functions[module][i];
    return *slots = places[module], *count = SLOTS, 1;
}

static const void *get_table(unsigned id) {
    static const struct { size_t size; void *get; } callbacks = {sizeof callbacks, get_slots};
    return id == 1 ? &callbacks : NULL;
}

static const void *call(int module, int slot, const void *first, const void *second) {
    return functions[module][slot] ? (const void *)functions[module][slot](first, second) : NULL;
}

int main(int argc, char **argv) {
    const char *library = getenv("NVTX_INJECTION64_PATH");
    int (*initialize)(void *) = library ? dlsym(dlopen(library, RTLD_LAZY), "InitializeInjectionNvtx2") : NULL;
    if (initialize && !initialize(get_table)) return 99;
    const void *domain = call(DOMAINS, 12, "training", NULL);
    call(CORE, 9, "epoch", NULL);
    for (int step = 0; step < 30; step++) {
        char name[32];
        snprintf(name, sizeof name, "step %d", step);
        if (!strcmp(argv[1], "pushed")) {
            call(CORE, 9, name, NULL);
            for (int part = 0; part < 2; part++) call(CORE, 9, "step/part", NULL), usleep(500), call(CORE, 11, NULL, NULL);
            call(CORE, 11, NULL, NULL);
        } else if (!strcmp(argv[1], "wide")) {
            const void *id = call(CORE, 6, L"step", NULL);
            usleep(1000), call(CORE, 7, id, NULL);
        } else {
            Attributes attributes = {3, sizeof attributes, .payload_kind = 1, .payload = step, .kind = 1, .message = name};
            if (!strcmp(argv[1], "registered")) attributes.kind = 3, attributes.message = call(DOMAINS, 10, domain, name);
            call(DOMAINS, 4, domain, &attributes);
            usleep(1000), call(DOMAINS, 5, domain, NULL);
        }
    }
    call(CORE, 11, NULL, NULL);
    return 0;
}
