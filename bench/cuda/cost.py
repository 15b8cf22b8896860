#!/usr/bin/env python3
"""Measure what the probe costs CUDA programs, beside torch.profiler, and whether the two agree. Exits 1 on a miss.

Processes differ by more than the probe costs, so each figure is from pairs of short windows in one process, with the
hooks off in one and on in the other. That takes an exporter built with ACCEL_EXPORTER_PROBE_FEATURES=switch, as well
as nvcc, PyTorch and torchvision.
"""

import argparse
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
# With the share of --seconds that each needs for a narrow interval.
LOOPS = {"decode": 3.0, "graph": 0.3, "train": 2.0}
# Launches between waits, a kernel's microseconds, and how they are launched.
PATTERNS = [("100", "0", "stream"), ("1", "0", "stream"), ("10", "90", "stream"), ("100", "0", "graph")]
MOST_PER_CENT, MOST_SECONDS_A_LAUNCH, MOST_MEGABYTES = 1.0, 0.2e-6, 8.0
LONG_KERNEL_SECONDS, MOST_DISAGREEMENT = 100e-6, 0.1

HEADER = "| What | Plain | The probe | `torch.profiler` |\n|---|---|---|---|"

# The cells, and whether the target was met.
Row = tuple[list[str], bool]


def excess(pairs: Sequence[Sequence[float]]) -> tuple[float, float, str]:
    """The plain time, the median excess in per cent, and that with its bootstrapped 95 % interval."""
    each = [100 * (probed / plain - 1) for plain, probed in pairs]
    low, *_, high = statistics.quantiles(
        [statistics.median(random.choices(each, k=len(each))) for _ in range(2000)], n=40
    )
    middle = statistics.median(each)
    return statistics.median(plain for plain, _ in pairs), middle, f"{middle:+.2f} % ({low:+.2f} to {high:+.2f})"


def stem(name: str) -> str:
    """What a kernel's name begins with, however it was shortened."""
    plain = name.removeprefix("void ").replace("(anonymous namespace)::", "")
    return re.split(r"[<(~]", plain)[0].rsplit("::", 1)[-1][:90]


@dataclass
class Bench:
    exporter: Path
    loops: Path
    seconds: float
    folder: Path

    def probed(self, *command: object) -> str:
        line = [self.exporter, "run", "--json", self.folder / "report.json", "--", *command]
        return output_of(line)

    def torch(self, mode: str, loop: str, seconds: float) -> Any:
        self.probed(sys.executable, HERE / "windows.py", mode, self.loops, loop, seconds, self.folder / "result.json")
        return json.loads((self.folder / "result.json").read_text())

    def cost(self) -> Iterator[Row]:
        for loop, share in LOOPS.items():
            result = self.torch("cost", loop, self.seconds * share)
            (plain, ours, text), (*_, theirs) = excess(result["probe"]), excess(result["profiler"])
            yield [f"`{loop}`", f"{plain * 1e3:.3f} ms a step", text, theirs], ours <= MOST_PER_CENT

    def launches(self) -> Iterator[Row]:
        program = self.folder / "launch"
        output_of(["nvcc", "-O2", "-arch=native", HERE / "launch.cu", "-o", program, "-ldl"])
        for pattern in PATTERNS:
            *pairs, (early, late) = numbers(self.probed(program, *pattern, self.seconds / 2))
            plain, ours, text = excess(pairs)
            added, is_tiny = plain * ours / 100, pattern[1:] == ("0", "stream")
            met = added <= MOST_SECONDS_A_LAUNCH if is_tiny else ours <= MOST_PER_CENT
            yield (
                [f"`{' '.join(pattern)}`", f"{plain * 1e6:.3f} µs a launch", f"{text}, {added * 1e6:+.3f} µs", ""],
                met,
            )
            if pattern == PATTERNS[0]:
                megabytes = (late - numbers(output_of([program, *pattern, 1]))[-1][1]) * 1024 / 1e6
                text = f"{megabytes:+.1f} MB, of which {late - early:.0f} kB came late"
                yield ["Memory", "", text, ""], megabytes <= MOST_MEGABYTES

    def agreement(self) -> Iterator[Row]:
        for loop in LOOPS:
            theirs = self.torch("agreement", loop, 0.3 if loop == "graph" else 2)
            ours = json.loads((self.folder / "report.json").read_text())["kernels"]
            launches = sum(kernel["launches"] for kernel in ours)
            yield [f"Launches of `{loop}`", "", str(launches), str(theirs["calls"])], launches == theirs["calls"]
            for name, times in theirs["kernels"].items():
                same = [each for each in ours if (stem(each["name"]), each["launches"]) == (stem(name), len(times))]
                if len(same) == 1 and same[0]["timed"] and (median := statistics.median(times)) >= LONG_KERNEL_SECONDS:
                    error = same[0]["p50_seconds"] / median - 1
                    text = f"{100 * error:+.1f} %, from {same[0]['timed']} of {len(times)}"
                    cells = [f"Median of `{same[0]['name'][:70]}`", "", text, f"{median * 1e6:.1f} µs"]
                    yield cells, abs(error) <= MOST_DISAGREEMENT


def output_of(command: Sequence[object]) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def numbers(text: str) -> list[list[float]]:
    return [[float(word) for word in line.split()] for line in text.splitlines()]


def main() -> None:
    parts = {"launches": Bench.launches, "cost": Bench.cost, "agreement": Bench.agreement}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exporter", type=Path)
    parser.add_argument("--loops", type=Path, default=HERE / "loops.py", help="a file with the functions of loops.py")
    parser.add_argument("--seconds", type=float, default=20, help="how long a typical figure is measured for")
    parser.add_argument("--only", choices=parts, action="append")
    arguments, missed = parser.parse_args(), False
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.exporter.resolve(), arguments.loops, arguments.seconds, Path(folder))
        print(HEADER)
        for part in arguments.only or parts:
            for (name, *cells), met in parts[part](bench):
                print("|", " | ".join([name if met else f"{name}: MISSED", *cells]), "|", flush=True)
                missed |= not met
    sys.exit(missed)


if __name__ == "__main__":
    main()
