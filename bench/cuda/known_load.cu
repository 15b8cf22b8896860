// Two loads whose figures are known, to check a GPU's activity and traffic readings against.
// Usage: known_load SECONDS. It prints a line as each load begins, and one with its figures as it ends.
#include <mma.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

#define OK(call) if (cudaError_t error = (call)) return std::fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorName(error)), 1

__global__ void copy_memory(const uint4 *from, uint4 *to) {
    size_t index = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    to[index] = from[index];
}

__global__ void multiply(float *out, int rounds) {
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, col_major> b;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(a, __float2half(0.01f));
    fill_fragment(b, __float2half(0.01f));
    fill_fragment(sum, 0.0f);
    for (int round = 0; round < rounds; round++) mma_sync(sum, a, b, sum);
    store_matrix_sync(out, sum, 16, mem_row_major);
}

static double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

int main(int count, char **arguments) {
    const double seconds = count > 1 ? std::atof(arguments[1]) : 4;
    const size_t bytes = size_t{1} << 30, upload = size_t{32} << 20;
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    int sms, kilohertz, bits;
    uint4 *from, *to;
    void *pinned;
    cudaStream_t kernels, copies;
    OK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
    OK(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrMemoryClockRate, 0));
    OK(cudaDeviceGetAttribute(&bits, cudaDevAttrGlobalMemoryBusWidth, 0));
    OK(cudaMalloc(&from, bytes));
    OK(cudaMalloc(&to, bytes));
    OK(cudaMallocHost(&pinned, upload));
    OK(cudaStreamCreate(&kernels));
    OK(cudaStreamCreate(&copies));

    std::printf("Copying within the GPU's memory\n");
    double start = now(), turns = 0;
    for (; now() - start < seconds; turns++) {
        copy_memory<<<(unsigned)(bytes / sizeof(uint4) / 256), 256, 0, kernels>>>(from, to);
        OK(cudaGetLastError());
        OK(cudaStreamSynchronize(kernels));
    }
    double rate = 2 * turns * bytes / (now() - start);
    std::printf("dram %.3f (%.4g B/s), sm near 1, tensor 0\n", rate / (2e3 * kilohertz * bits / 8), rate);

    std::printf("Tensor cores on a quarter of the SMs, beside uploads\n");
    for (start = now(), turns = 0; now() - start < seconds; turns++) {
        multiply<<<sms / 4, 512, 0, kernels>>>((float *)to, 200000);
        OK(cudaGetLastError());
        OK(cudaMemcpyAsync(from, pinned, upload, cudaMemcpyHostToDevice, copies));
        OK(cudaDeviceSynchronize());
    }
    std::printf("sm near %.3f, tensor above 0, pcie receive %.4g B/s and headers\n", (double)(sms / 4) / sms, turns * upload / (now() - start));
    return 0;
}
