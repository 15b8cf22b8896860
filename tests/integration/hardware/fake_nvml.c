// A stand-in for libnvidia-ml.so.1. Its state is the files in the folder $FAKE_NVML; those in its subfolder N are GPU N's own.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OK = 0, INVALID = 2, NOT_SUPPORTED = 3, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7, TIMEOUT = 10, GPU_IS_LOST = 15 };
enum { GPUS = 4, MIG_INDICES = 7 };

// `instance` is 0 for a whole GPU.
typedef struct { unsigned gpu, instance; } Device;
static Device devices[GPUS][16];

static FILE *state(Device *device, const char *name, const char *mode) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%u/%s", getenv("FAKE_NVML"), device ? device->gpu : GPUS, name);
    if (access(path, F_OK)) snprintf(path, sizeof path, "%s/%s", getenv("FAKE_NVML"), name);
    return fopen(path, mode);
}

// The file's word at `position`. A missing file is a call that the GPU does not support.
static int word(Device *device, const char *name, unsigned position, uint64_t *value) {
    FILE *file = state(device, name, "r");
    if (!file) return NOT_SUPPORTED;
    unsigned long long number = 0;
    int fields = 1;
    for (unsigned i = 0; i <= position && fields == 1; i++) fields = fscanf(file, "%llu", &number);
    fclose(file);
    *value = fields == 1 ? number : 0;
    return fields == 1 ? OK : NOT_SUPPORTED;
}

static unsigned number(Device *device, const char *name) {
    uint64_t value = 0;
    word(device, name, 0, &value);
    return (unsigned)value;
}

// Every reading fails with the code in `error`.
static int get(Device *device, const char *name, unsigned position, uint64_t *value) {
    int error = (int)number(device, "error");
    return error ? error : word(device, name, position, value);
}

static int get32(Device *device, const char *name, unsigned position, unsigned *value) {
    uint64_t wide = 0;
    int status = get(device, name, position, &wide);
    *value = (unsigned)wide;
    return status;
}

static int log_call(const char *log, const char *name) {
    FILE *file = state(NULL, log, "a");
    if (file) {
        fprintf(file, "%s\n", name);
        fclose(file);
    }
    return OK;
}

static int handle(unsigned gpu, unsigned instance, Device **device) {
    *device = &devices[gpu][instance];
    **device = (Device){gpu, instance};
    return OK;
}

int nvmlInit_v2(void) { return number(NULL, "init_error") ? (int)number(NULL, "init_error") : log_call("calls", "init"); }
int nvmlShutdown(void) { return log_call("calls", "shutdown"); }
int nvmlSystemGetDriverVersion(char *version, unsigned size) { return snprintf(version, size, "580.178.04"), OK; }
int nvmlDeviceGetCount_v2(unsigned *count) { return *count = number(NULL, "gpus"), (int)number(NULL, "count_error"); }

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Device **device) {
    handle(index, 0, device);
    while (number(*device, "hang")) usleep(10000);
    return number(*device, "lost") ? GPU_IS_LOST : (int)number(*device, "open_error");
}

struct pci { char legacy[16]; unsigned domain, bus, device, id, subsystem; char bus_id[32]; };
int nvmlDeviceGetPciInfo_v3(Device *device, struct pci *pci) {
    return sprintf(pci->bus_id, "00000000:%02X:00.0", (0x3b + device->gpu) & 0xff), OK;
}

int nvmlDeviceGetName(Device *device, char *name, unsigned size) {
    const char *model = number(device, "geforce") ? "NVIDIA GeForce RTX 2080" : "Fake H100";
    return snprintf(name, size, "%s%s", model, device->instance ? " MIG 1g.10gb" : ""), OK;
}

int nvmlDeviceGetUUID(Device *device, char *uuid, unsigned size) { return snprintf(uuid, size, "GPU-%u-%u", device->gpu, device->instance), OK; }
int nvmlDeviceGetClockInfo(Device *device, int type, unsigned *mhz) { return get32(device, type == 2 ? "memory_mhz" : "mhz", 0, mhz); }
int nvmlDeviceGetMaxClockInfo(Device *device, int type, unsigned *mhz) { return *mhz = type == 2 ? 2619 : 1980, OK; }
int nvmlDeviceGetTemperature(Device *device, int sensor, unsigned *degrees) { return get32(device, "degrees", 0, degrees); }
int nvmlDeviceGetPowerUsage(Device *device, unsigned *milliwatts) { return get32(device, "milliwatts", 0, milliwatts); }
int nvmlDeviceGetEnforcedPowerLimit(Device *device, unsigned *milliwatts) { return *milliwatts = 700000, OK; }
int nvmlDeviceGetUtilizationRates(Device *device, unsigned *rates) { return rates[1] = 10, get32(device, "percent", 0, rates); }
int nvmlDeviceGetEncoderUtilization(Device *device, unsigned *percent, unsigned *period) { return get32(device, "codecs", 0, percent); }
int nvmlDeviceGetDecoderUtilization(Device *device, unsigned *percent, unsigned *period) { return get32(device, "codecs", 1, percent); }

int nvmlDeviceGetCurrentClocksThrottleReasons(Device *device, uint64_t *flags) {
    return log_call("polls", ""), get(device, "reasons", 0, flags);
}

int nvmlDeviceGetTemperatureThreshold(Device *device, int type, unsigned *degrees) {
    *degrees = type == 0 ? 92 : 87;
    return type <= 1 ? OK : NOT_SUPPORTED;
}

int nvmlDeviceGetViolationStatus(Device *device, int policy, uint64_t *times) {
    return get(device, policy == 0 ? "power_ns" : "thermal_ns", 0, &times[1]);
}

struct memory { unsigned version; uint64_t total, reserved, free, used; };
int nvmlDeviceGetMemoryInfo_v2(Device *device, struct memory *memory) {
    memory->total = (device->instance ? 10ull : 80ull) << 30;
    memory->used = 2ull << 30;
    return OK;
}

struct process { unsigned pid; uint64_t memory; unsigned instance, compute_instance; };
int nvmlDeviceGetComputeRunningProcesses_v3(Device *device, unsigned *count, struct process *processes) {
    unsigned room = *count, pid = number(device, "pid");
    *count = pid ? 2 : 0;
    if (room < *count) return INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < *count; i++) processes[i] = (struct process){pid + i, 1 << 30, -1u, -1u};
    return OK;
}

struct usage { unsigned pid; uint64_t time; unsigned sm, memory, encoder, decoder; };
int nvmlDeviceGetProcessUtilization(Device *device, struct usage *usages, unsigned *count, uint64_t since) {
    if (device->instance) return NOT_SUPPORTED;
    *count = 1;
    if (!usages) return INSUFFICIENT_SIZE;
    usages[0] = (struct usage){number(device, "pid"), since + 1, 50, 0, 0, 0};
    return OK;
}

// Health.

int nvmlDeviceGetTotalEccErrors(Device *device, int uncorrected, int aggregate, uint64_t *count) {
    return get(device, aggregate ? "ecc_aggregate" : "ecc", (unsigned)uncorrected, count);
}

int nvmlDeviceGetRemappedRows(Device *device, unsigned *correctable, unsigned *uncorrectable, unsigned *pending, unsigned *failure) {
    get32(device, "rows", 0, correctable), get32(device, "rows", 1, uncorrectable), get32(device, "rows", 2, pending);
    return get32(device, "rows", 3, failure);
}

int nvmlDeviceGetPcieReplayCounter(Device *device, unsigned *count) { return get32(device, "replays", 0, count); }
int nvmlDeviceGetCurrPcieLinkWidth(Device *device, unsigned *lanes) { return get32(device, "lanes", 0, lanes); }
int nvmlDeviceGetMaxPcieLinkWidth(Device *device, unsigned *lanes) { return get32(device, "lanes", 1, lanes); }
int nvmlDeviceGetCurrPcieLinkGeneration(Device *device, unsigned *generation) { return get32(device, "generation", 0, generation); }
int nvmlDeviceGetMaxPcieLinkGeneration(Device *device, unsigned *generation) { return get32(device, "generation", 1, generation); }

struct field { unsigned id, scope; int64_t time, latency; int type, status; union { unsigned narrow; uint64_t wide; } value; };
int nvmlDeviceGetFieldValues(Device *device, int count, struct field *fields) {
    for (struct field *field = fields; field < fields + count; field++) {
        const char *name = field->id == 82 ? "memory_degrees" : field->id == 230 ? "recovery" : "none";
        field->type = 1;
        field->status = get32(device, name, 0, &field->value.narrow);
    }
    return OK;
}

// `xids` lists every error so far. A set is told of those that come after it was registered.
struct set { Device *device; unsigned next; };
struct event { Device *device; uint64_t type, data; unsigned instance, compute_instance; };
int nvmlEventSetCreate(struct set **set) { return *set = calloc(1, sizeof **set), OK; }
int nvmlEventSetFree(struct set *set) { return free(set), OK; }

int nvmlDeviceRegisterEvents(Device *device, uint64_t types, struct set *set) {
    uint64_t code;
    set->device = device;
    while (word(device, "xids", set->next, &code) == OK) set->next++;
    return types == 8 ? OK : NOT_SUPPORTED;
}

int nvmlEventSetWait_v2(struct set *set, struct event *event, unsigned milliseconds) {
    *event = (struct event){set->device, 8, 0, -1u, -1u};
    return word(set->device, "xids", set->next, &event->data) == OK ? (set->next++, OK) : TIMEOUT;
}

// GPM. The file `gpmID` has that metric's value; an instance adds its own id to it.

struct sample { Device *device; unsigned serial; };
struct metric { unsigned id; int status; double value; char *names[3]; };
struct metrics { unsigned version, count; struct sample *earlier, *later; struct metric metrics[]; };
int nvmlGpmSampleAlloc(struct sample **sample) { return *sample = calloc(1, sizeof **sample), OK; }
int nvmlGpmSampleFree(struct sample *sample) { return free(sample), OK; }
int nvmlGpmQueryDeviceSupport(Device *device, unsigned *support) { return support[1] = number(device, "gpm"), support[0] == 1 ? OK : INVALID; }

int nvmlGpmMigSampleGet(Device *gpu, unsigned instance, struct sample *sample) {
    static _Atomic unsigned serial;
    sample->serial = ++serial;
    handle(gpu->gpu, instance, &sample->device);
    return gpu->instance ? INVALID : (int)number(gpu, "gpm_error");
}

int nvmlGpmSampleGet(Device *gpu, struct sample *sample) { return nvmlGpmMigSampleGet(gpu, 0, sample); }

int nvmlGpmMetricsGet(struct metrics *request) {
    Device *device = request->later->device;
    if (request->version != 1 || request->earlier->serial >= request->later->serial || request->earlier->device != device) return INVALID;
    for (struct metric *metric = request->metrics; metric < request->metrics + request->count; metric++) {
        char name[32];
        uint64_t value = 0;
        snprintf(name, sizeof name, "gpm%u", metric->id);
        metric->status = get(device, name, 0, &value);
        metric->value = (double)(value + device->instance);
    }
    return OK;
}

// MIG. `mig` has the GPU instance at each index, and 0 for a gap.

int nvmlDeviceGetMaxMigDeviceCount(Device *gpu, unsigned *count) { return *count = MIG_INDICES, OK; }
int nvmlDeviceGetGpuInstanceId(Device *device, unsigned *id) { return *id = device->instance, *id ? OK : NOT_SUPPORTED; }

int nvmlDeviceGetMigMode(Device *gpu, unsigned *current, unsigned *pending) {
    unsigned first;
    return *current = *pending = get32(gpu, "mig", 0, &first) == OK, OK;
}

int nvmlDeviceGetMigDeviceHandleByIndex(Device *gpu, unsigned index, Device **device) {
    unsigned instance = 0;
    get32(gpu, "mig", index, &instance);
    return instance ? handle(gpu->gpu, instance, device) : NOT_FOUND;
}
