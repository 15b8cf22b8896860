/* Reaches the driver as the CUDA runtime does: it opens it by name, and asks it for each function.
 * Usage: runtime LIBRARY FLAGS [LIBRARY_PATH_FOR_CHILDREN] */
#include "../linger.h"
#include "cuda.h"

#include <dlfcn.h>

static GetProcAddress *get;
static uint64_t flags;

static void *find(const char *name, int version) {
    void *found = NULL;
    get(name, &found, version, flags, NULL);
    return found;
}
#define CALL(name, export, ...) printf(#name ": %d\n", ((__typeof__(export) *)find(#name, 13000))(__VA_ARGS__))

static void sum_with(const char *label, __typeof__(cuFutureSum) *function) {
    double sum = 0;
    if (function) function(&sum, 1000.0, 1, 2, 4, 8, 16, 32, 64, 128);
    printf("%s: %.0f\n", label, sum);
}

int main(int argc, char **argv) {
    if (argc > 3) setenv("LD_LIBRARY_PATH", argv[3], 1);
    void *driver = dlopen(argv[1], RTLD_NOW);
    if (!driver) return puts("no driver"), 35;
    get = dlsym(driver, "cuGetProcAddress_v2");
    if (!(get = find("cuGetProcAddress", 13000))) return puts("no function"), 35;
    flags = atoi(argv[2]);
    Context context;
    Function kernel;
    CALL(cuInit, cuInit, 0);
    CALL(cuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRetain, &context, 0);
    CALL(cuCtxSetCurrent, cuCtxSetCurrent, context);
    CALL(cuLibraryGetKernel, cuLibraryGetKernel, &kernel, NULL, "_Z4spinPfi");
    for (int i = 0; i < 9; i++) CALL(cuLaunchKernel, cuLaunchKernel, kernel, 4, 1, 1, 2, 1, 1, 2000, NULL, NULL, NULL);
    CALL(cuStreamSynchronize, cuStreamSynchronize, NULL);
    sum_with("by dlsym", dlsym(driver, "cuFutureSum"));
    sum_with("by name", find("cuFutureSum", 13000));
    sum_with("by an old name", find("cuLaunchKernel", 99000));
    printf("has names: %d\n", dlsym(driver, "cuFuncGetName") != NULL);
    printf("has a hooked function that the driver lacks: %d\n", dlsym(driver, "cuLaunchGrid") != NULL);
    linger();
    return dlclose(driver);
}
