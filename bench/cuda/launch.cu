// Launches one kernel in batches, with the probe's hooks switched off and on, and prints pairs of seconds a launch.
// Usage: launch BATCH KERNEL_MICROSECONDS stream|graph SECONDS
// With no probe, or one that has no switch, it only launches. Its last line is its peak memory in kB, early and late.
#include <dlfcn.h>
#include <sys/resource.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>

#define OK(call) if (cudaError_t error = (call)) return std::fprintf(stderr, "%s\n", cudaGetErrorName(error)), std::exit(1)

__global__ void delay(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {}
}

static double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

static long peak_memory() {
    rusage usage;
    return getrusage(RUSAGE_SELF, &usage), usage.ru_maxrss;
}

static void run(int batch, double microseconds, bool replays, double seconds) {
    int kilohertz;
    cudaStream_t stream;
    cudaGraphExec_t replay;
    OK(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, 0));
    OK(cudaStreamCreate(&stream));
    auto launch = [&] { for (int i = 0; i < batch; i++) delay<<<1, 32, 0, stream>>>(microseconds * kilohertz / 1e3); };
    if (replays) {
        cudaGraph_t graph;
        OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        launch();
        OK(cudaStreamEndCapture(stream, &graph));
        OK(cudaGraphInstantiate(&replay, graph));
    }
    void *found = dlsym(dlopen("libaccel_probe.so", RTLD_NOW | RTLD_NOLOAD), "accel_probe_cuda_switch");
    long early = 0;
    for (double begun = now(); now() < begun + seconds;) {
        double each[2];
        for (int side = 0, first = std::rand() % 2; side < 2; side++) {
            bool on = side == first;
            if (found) reinterpret_cast<void (*)(bool, unsigned long)>(found)(on, now() * 1e9);
            long launches = 0;
            double start = now();
            for (; now() < start + 0.03; launches += batch) {
                if (replays) { OK(cudaGraphLaunch(replay, stream)); } else launch();
                OK(cudaStreamSynchronize(stream));
            }
            each[on] = (now() - start) / launches;
        }
        std::printf("%g %g\n", each[false], each[true]);
        if (now() < begun + seconds / 4) early = peak_memory();
    }
    std::printf("%ld %ld\n", early, peak_memory());
}

int main(int argc, char **argv) {
    if (argc != 5) return 2;
    run(std::atoi(argv[1]), std::atof(argv[2]), std::string(argv[3]) == "graph", std::atof(argv[4]));
}
