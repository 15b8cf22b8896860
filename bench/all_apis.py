#!/usr/bin/env python3
"""Print what the probe costs OpenCL, CUDA and Vulkan programs, beside its peers, by running each API's benchmark.

What needs a GPU that is not there is skipped, and named. Exits 1 if a benchmark fails or misses a target.
"""

import argparse
import ctypes
import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
CL_DEVICE_TYPE_GPU, MOST_PLATFORMS = 4, 16


def has_opencl_gpu() -> bool:
    try:
        loader = ctypes.CDLL("libOpenCL.so.1")
    except OSError:
        return False
    platforms, kind = (ctypes.c_void_p * MOST_PLATFORMS)(), ctypes.c_uint64(CL_DEVICE_TYPE_GPU)
    loader.clGetPlatformIDs(MOST_PLATFORMS, platforms, None)
    count = ctypes.byref(ctypes.c_uint())
    return any(loader.clGetDeviceIDs(ctypes.c_void_p(each), kind, 0, None, count) == 0 for each in platforms if each)


def prints(text: str, *command: str) -> bool:
    if not shutil.which(command[0]):
        return False
    return text in subprocess.run(command, capture_output=True, text=True, check=False).stdout


def built(features: str = "") -> Path:
    target = HERE.parent / "target" / features
    environment = os.environ | {"ACCEL_EXPORTER_PROBE_FEATURES": features}
    subprocess.run(["cargo", "build", "--release", "--target-dir", target], cwd=HERE, env=environment, check=True)
    return target / "release/accel-exporter"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, help="the exporter (default: build it)")
    parser.add_argument("--switchable", type=Path, help="the one that bench/cuda/cost.py needs (default: build it)")
    parser.add_argument("--cpu", action="store_true", help="with no GPU, measure on OpenCL's and Vulkan's CPU drivers")
    options = parser.parse_args()
    binary, failed = options.binary or built(), []

    def run(api: str, script: str, *arguments: str | Path) -> None:
        print(f"\n## {api}\n", flush=True)
        if subprocess.run([sys.executable, HERE / script, *arguments], check=False).returncode:
            failed.append(api)

    if options.cpu or has_opencl_gpu():
        run("OpenCL", "probe/overhead.py", "--binary", binary)
    else:
        print("\nSKIPPED OpenCL: no platform has a GPU. --cpu measures on a CPU driver, whose noise hides the cost.")
    if prints("GPU 0", "nvidia-smi", "--list-gpus"):
        run("CUDA", "cuda/cost.py", options.switchable or built("switch"))
    else:
        print("\nSKIPPED CUDA: nvidia-smi lists no GPU.")
    if prints("DISCRETE_GPU", "vulkaninfo", "--summary"):
        run("Vulkan", "vulkan/layer_cost.py", binary, "--gpu")
    elif options.cpu or prints("_GPU", "vulkaninfo", "--summary"):
        run("Vulkan", "vulkan/layer_cost.py", binary)
    else:
        run("Vulkan", "vulkan/layer_cost.py", binary, "--only=idle-driver")
        print("\nSKIPPED Vulkan's real programs and peers: vulkaninfo lists no GPU. --cpu measures on a CPU driver.")
    if failed:
        sys.exit(f"Failed, or missed a target: {', '.join(failed)}")


if __name__ == "__main__":
    main()
