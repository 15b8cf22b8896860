#!/usr/bin/env python3
"""Measure what the Vulkan layer costs: against a driver that does nothing, and in real programs on the first device.

Each figure is the median over rounds of runs in a random order, with its 90 % interval. `run` receives the records.
Exits 1 if a frame or a dispatch goes uncounted, a result differs, or a target is missed. vkcube needs a display.
"""

import argparse
import json
import os
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parent.parent.parent
IDLE_DRIVER = "env VK_DRIVER_FILES=./fake.json FAKE_INSTANT=1 NODEVICE_SELECT=1"
OVERLAYS = {
    "MangoHud": "env MANGOHUD=1",
    "Mesa's overlay, with GPU times": "env VK_INSTANCE_LAYERS=VK_LAYER_MESA_overlay"
    " VK_LAYER_MESA_OVERLAY_CONFIG=fps,frame_timing,gpu_timing",
}
FRAME_TARGET, DISPATCH_TARGET, PER_CENT_TARGET = 5.0, 0.1, 1.0
MANY_DISPATCHES = 1000
# They come at a million a second, and so must all fit in the probe's buffer.
FLAT_OUT_FRAMES = 3000
# Frames, and the size of each one's dispatches.
CPU_LOOPS = [(400, "turns=100")]
GPU_LOOPS = [(200, "groups=2048 turns=15000"), (5000, "groups=64 turns=300")]


class Bench:
    def __init__(self, exporter: Path, rounds: int) -> None:
        self.exporter, self.rounds, self.missed = exporter, rounds, list[str]()

    def run(self, line: str, probed: bool) -> tuple[str, Any]:
        """The program's output, and the report if it was probed."""
        flags = "run --collector.disable-defaults --exporter-address=./none.sock --json=report.json --"
        prefix = [str(self.exporter), *flags.split()] if probed else []
        done = subprocess.run([*prefix, *shlex.split(line)], capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(done.stderr)
        return done.stdout, json.loads(Path("report.json").read_text()) if probed else None

    def loop(self, prefix: str, frames: int, dispatches: int, options: str, measure: str) -> list[tuple[float, float]]:
        """Pairs of µs a frame, without the probe and with it."""
        line, checksums = f"{prefix} ./loop frames={frames} dispatches={dispatches} {options}", set[str]()

        def once(probed: bool) -> float:
            output, report = self.run(line, probed)
            printed = dict(row.split(": ", 1) for row in output.splitlines())
            checksums.add(printed["checksum"])
            if report:
                counts = {kernel["name"]: kernel["launches"] for kernel in report["kernels"]}
                if counts != {"(submission)": frames, "convert": frames, "filter": frames * dispatches}:
                    sys.exit(f"{line}: counted {counts}")
                if "images" in options and report["frames"]["count"] != frames:
                    sys.exit(f"{line}: counted {report['frames']['count']} frames")
            return float(printed[measure]) / 1e3

        plain, probed = self.in_rounds([lambda: once(False), lambda: once(True)])
        if len(checksums) > 1:
            sys.exit(f"{line}: the results differ")
        return list(zip(plain, probed, strict=True))

    def in_rounds(self, ways: list[Callable[[], float]]) -> list[list[float]]:
        results: list[list[float]] = [[] for _ in ways]
        for _ in range(self.rounds):
            for index in random.sample(range(len(ways)), len(ways)):
                results[index].append(ways[index]())
        return results

    def row(self, name: str, values: list[float], unit: str, target: float | None) -> float:
        resampled = [statistics.median(random.choices(values, k=len(values))) for _ in range(2000)]
        (low, *_, high), middle = statistics.quantiles(resampled, n=20), statistics.median(values)
        print(f"| {name} | {middle:+.3g} {unit} ({low:+.3g} to {high:+.3g}) |", flush=True)
        # A share of a real program's time is missed only beyond the noise.
        if target is not None and (low if unit == "%" else middle) > target:
            self.missed.append(name)
        return middle

    def idle_driver(self) -> None:
        def added(frames: int, dispatches: int, options: str = "") -> list[float]:
            pairs = self.loop(IDLE_DRIVER, frames, dispatches, f"images=3 in_flight=2 {options}", "cpu")
            return [probed - plain for plain, probed in pairs]

        self.row("CPU time for a frame, flat out", added(FLAT_OUT_FRAMES, 1), "µs", FRAME_TARGET)
        self.row("CPU time for a frame, at 60 a second", added(120, 1, "pace=60"), "µs", FRAME_TARGET)
        each = [frame / (MANY_DISPATCHES + 1) for frame in added(2000, MANY_DISPATCHES)]
        self.row("CPU time for a dispatch, with its bind and barrier", each, "µs", DISPATCH_TARGET)

    def compute(self, on_a_gpu: bool) -> None:
        for frames, options in GPU_LOOPS if on_a_gpu else CPU_LOOPS:
            pairs = self.loop("", frames, 8, options, "nanoseconds")
            name = f"A compute frame of {statistics.median(plain for plain, _ in pairs) / 1e3:.3g} ms"
            self.row(name, [100 * (probed / plain - 1) for plain, probed in pairs], "%", PER_CENT_TARGET)

    def vkcube(self, frames: int) -> None:
        if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            print("\nSKIPPED vkcube and the overlays: there is no display. On a CPU driver, xvfb-run gives one.")
            return

        def way(prefix: str, probed: bool) -> Callable[[], float]:
            def lasts(count: int) -> float:
                # Timed within `run`, whose report takes longer for more frames.
                script = f"TIMEFORMAT=%R; {{ time {prefix} vkcube --c {count} &>/dev/null; }} 2>&1"
                seconds, report = self.run(shlex.join(["bash", "-c", script]), probed)
                if report and report["frames"]["count"] != count:
                    sys.exit(f"vkcube: counted {report['frames']['count']} of {count} frames")
                return float(seconds)

            # Starting up is not a frame's cost.
            return lambda: (lasts(frames + 10) - lasts(10)) / frames

        plain, *others = self.in_rounds([way("", False), way("", True), *(way(o, False) for o in OVERLAYS.values())])
        ours, *theirs = ([100 * (a / b - 1) for a, b in zip(other, plain, strict=True)] for other in others)
        own = self.row(f"A frame of vkcube, of {statistics.median(plain) * 1e3:.3g} ms", ours, "%", PER_CENT_TARGET)
        for name, excesses in zip(OVERLAYS, theirs, strict=True):
            if self.row(f"The same under {name}", excesses, "%", None) <= own:
                self.missed.append(f"less than {name}")


def main() -> None:
    parts = ["idle-driver", "compute", "vkcube"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exporter", type=Path)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--gpu", action="store_true", help="size the compute frames for a discrete GPU")
    parser.add_argument("--frames", type=int, default=500, help="of vkcube")
    options = parser.parse_args()
    bench = Bench(options.exporter.resolve(), options.rounds)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        subprocess.run([PROJECT / "tests/probe/vulkan/build.sh", "loop", "fake_driver"], check=True)
        print("| | Added by the probe |\n|---|---|")
        runs: list[Callable[[], None]] = [
            bench.idle_driver,
            lambda: bench.compute(options.gpu),
            lambda: bench.vkcube(options.frames),
        ]
        for part, run in zip(parts, runs, strict=True):
            if part in (options.only or parts):
                run()
    if bench.missed:
        sys.exit("Missed: " + "; ".join(bench.missed))


if __name__ == "__main__":
    main()
