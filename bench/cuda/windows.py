"""Runs one PyTorch loop under the probe, with its hooks switched off and on, and writes what it measured as JSON.

Usage: windows.py cost|agreement LOOPS_FILE LOOP SECONDS OUTPUT
"""

import ctypes
import json
import random
import runpy
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

torch: Any = import_module("torch")

Step = Callable[[], object]
# Too short for the machine to drift between two.
WINDOW_SECONDS = 0.03
PROFILED_WINDOWS = 20
PROBE = ctypes.CDLL("libaccel_probe.so")


def switch(on: bool) -> None:
    PROBE.accel_probe_cuda_switch(ctypes.c_bool(on), ctypes.c_uint64(time.monotonic_ns()))


def window(step: Step, steps: int) -> float:
    """Seconds a step."""
    start = time.perf_counter()
    for _ in range(steps):
        step()
    return (time.perf_counter() - start) / steps


def profiler() -> Any:
    return torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])


def cost(step: Step, steps: int, seconds: float) -> dict[str, object]:
    pairs, end = [], time.monotonic() + seconds
    while time.monotonic() < end:
        pair = {}
        for on in random.sample([False, True], 2):
            switch(on)
            pair[on] = window(step, steps)
        pairs.append([pair[False], pair[True]])
    # Last, since a process stays slower once it has been profiled. Starting and stopping are not counted.
    switch(False)
    plain = [window(step, steps) for _ in range(PROFILED_WINDOWS)]
    with profiler():
        step()
        profiled = [window(step, steps) for _ in range(PROFILED_WINDOWS)]
    return {"probe": pairs, "profiler": list(zip(plain, profiled, strict=True))}


def agreement(step: Step, steps: int) -> dict[str, object]:
    """The probe sees as many steps as the profiler does, and neither disturbs the other's times."""
    switch(True)
    window(step, steps)
    switch(False)
    with profiler() as profile:
        window(step, steps)
    calls, kernels = 0, defaultdict(list)
    for event in profile.profiler.kineto_results.events():
        if event.device_type() == torch.autograd.DeviceType.CUDA:
            kernels[event.name()].append(event.duration_ns() / 1e9)
        else:
            calls += event.name().startswith("cu") and "Launch" in event.name()
    return {"calls": calls, "kernels": kernels}


def main() -> None:
    mode, loops, name, seconds, output = sys.argv[1:]
    switch(False)
    step = runpy.run_path(loops)[name]()
    window(step, 20)
    usual = window(step, 20)
    if mode == "cost":
        result = cost(step, max(1, round(WINDOW_SECONDS / usual)), float(seconds))
    else:
        result = agreement(step, round(float(seconds) / usual))
    Path(output).write_text(json.dumps(result))


if __name__ == "__main__":
    main()
