// A stand-in for libnvidia-ml.so.1 with one GPU. Its state is the files in the folder $FAKE_NVML.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OK = 0, NOT_SUPPORTED = 3, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7, GPU_IS_LOST = 15 };

static FILE *state(const char *name, const char *mode) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("FAKE_NVML"), name);
    return fopen(path, mode);
}

// A missing file is a call that the GPU does not support.
static int get(const char *name, uint64_t *value) {
    FILE *file = state(name, "r");
    if (!file) return NOT_SUPPORTED;
    unsigned long long number = 0;
    int fields = fscanf(file, "%llu", &number);
    fclose(file);
    *value = number;
    return fields == 1 ? OK : NOT_SUPPORTED;
}

static int get32(const char *name, unsigned *value) {
    uint64_t wide = 0;
    int status = get(name, &wide);
    *value = (unsigned)wide;
    return status;
}

static unsigned number(const char *name) {
    unsigned value = 0;
    get32(name, &value);
    return value;
}

static int log_call(const char *name) {
    FILE *file = state("calls", "a");
    if (file) {
        fprintf(file, "%s\n", name);
        fclose(file);
    }
    return OK;
}

int nvmlInit_v2(void) { return number("init_error") ? (int)number("init_error") : log_call("init"); }
int nvmlShutdown(void) { return log_call("shutdown"); }
int nvmlDeviceGetCount_v2(unsigned *count) { return *count = 1, OK; }

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device) {
    static char gpu;
    while (number("hang")) usleep(10000);
    *device = &gpu;
    return index == 0 && !number("lost") ? OK : GPU_IS_LOST;
}

struct pci { char legacy[16]; unsigned domain, bus, device, id, subsystem; char bus_id[32]; };
int nvmlDeviceGetPciInfo_v3(void *device, struct pci *pci) { return strcpy(pci->bus_id, "00000000:3B:00.0"), OK; }
int nvmlDeviceGetName(void *device, char *name, unsigned size) { return snprintf(name, size, "Fake H100"), OK; }
int nvmlDeviceGetClockInfo(void *device, int type, unsigned *mhz) { return get32(type == 2 ? "memory_mhz" : "mhz", mhz); }
int nvmlDeviceGetMaxClockInfo(void *device, int type, unsigned *mhz) { return *mhz = type == 2 ? 2619 : 1980, OK; }
int nvmlDeviceGetTemperature(void *device, int sensor, unsigned *degrees) { return get32("degrees", degrees); }
int nvmlDeviceGetPowerUsage(void *device, unsigned *milliwatts) { return get32("milliwatts", milliwatts); }
int nvmlDeviceGetEnforcedPowerLimit(void *device, unsigned *milliwatts) { return *milliwatts = 700000, OK; }
int nvmlDeviceGetUtilizationRates(void *device, unsigned *rates) { return rates[1] = 10, get32("percent", rates); }
int nvmlDeviceGetCurrentClocksThrottleReasons(void *device, uint64_t *flags) { return get("reasons", flags); }

int nvmlDeviceGetTemperatureThreshold(void *device, int type, unsigned *degrees) {
    *degrees = type == 0 ? 92 : 87;
    return type <= 1 ? OK : NOT_SUPPORTED;
}

int nvmlDeviceGetViolationStatus(void *device, int policy, uint64_t *times) {
    return get(policy == 0 ? "power_ns" : "thermal_ns", &times[1]);
}

struct memory { unsigned version; uint64_t total, reserved, free, used; };
int nvmlDeviceGetMemoryInfo_v2(void *device, struct memory *memory) {
    memory->total = 80ull << 30;
    memory->used = 2ull << 30;
    return OK;
}

struct process { unsigned pid; uint64_t memory; unsigned instance, compute_instance; };
int nvmlDeviceGetComputeRunningProcesses_v3(void *device, unsigned *count, struct process *processes) {
    unsigned room = *count;
    *count = number("pid") ? 2 : 0;
    if (room < *count) return INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < *count; i++) processes[i] = (struct process){number("pid") + i, 1 << 30, -1u, -1u};
    return OK;
}

struct usage { unsigned pid; uint64_t time; unsigned sm, memory, encoder, decoder; };
int nvmlDeviceGetProcessUtilization(void *device, struct usage *usages, unsigned *count, uint64_t since) {
    *count = 1;
    if (!usages) return INSUFFICIENT_SIZE;
    usages[0] = (struct usage){number("pid"), since + 1, 50, 0, 0, 0};
    return OK;
}
