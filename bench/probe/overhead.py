#!/usr/bin/env python3
"""Measure what the probe adds to a kernel launch, on the first GPU or else any device, and compare with the targets.

Each figure is the median over pairs of short runs, one with the probe and one without, in a random order. A real
exporter receives the records. Exits 1 if a launch goes uncounted, or a target is missed.
"""

import argparse
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
# Launches, launches between waits and the kernel's length, and whether runs differ enough to need many pairs.
PATTERNS = [((50000, 100, 1), True), ((20000, 1, 1), True), ((3000, 10, 40000), False), ((500, 1, 400000), False)]
WARM_UP_LAUNCHES = 100
# By budget: what the program does without the probe, and the most that the probe may add to that, in per cent.
TARGETS = {"1000": ("plain", 2.0), "all": ("events", 3.0)}
MEMORY_TARGET = 4.0


@dataclass
class Variant:
    """A way to start the program: `command` lacks only the pattern."""

    command: list[str]
    microseconds: list[float] = field(default_factory=list)
    megabytes: list[float] = field(default_factory=list)
    device: str = ""

    def run(self, pattern: tuple[int, int, int]) -> None:
        done = subprocess.run([*self.command, *map(str, pattern)], capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(done.stderr)
        each, peak, self.device = done.stdout.strip().split(" ", 2)
        self.microseconds.append(float(each))
        self.megabytes.append(int(peak) * 1024 / 1e6)


def compare(base: Variant, probed: Variant, pattern: tuple[int, int, int], pairs: int) -> tuple[float, str]:
    """Per cent more than `base`, and two cells: base's time, and the excess with its bootstrapped 90 % interval."""
    for _ in range(pairs):
        for variant in random.sample([base, probed], 2):
            variant.run(pattern)
    excesses = [100 * (ours / theirs - 1) for theirs, ours in zip(base.microseconds, probed.microseconds, strict=True)]
    resampled = [statistics.median(random.choices(excesses, k=pairs)) for _ in range(2000)]
    (low, *_, high), excess = statistics.quantiles(resampled, n=20), statistics.median(excesses)
    return excess, f"{statistics.median(base.microseconds):.2f} | {excess:+.1f} % ({low:+.1f} to {high:+.1f})"


@contextmanager
def serving(binary: Path, address: str, log: Path) -> Iterator[str]:
    """Gives the URL of an exporter that listens for probes at `address`."""
    command = [str(binary), "--web.listen-address=127.0.0.1:0", f"--probe.listen-address={address}"]
    command.append("--collector.disable-defaults")
    with log.open("w") as errors, subprocess.Popen(command, stderr=errors) as exporter:
        try:
            while not (found := re.search(r"listening on (127\.0\.0\.1:\d+)", log.read_text())):
                if exporter.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.1)
            yield f"http://{found[1]}/metrics"
        finally:
            exporter.terminate()


def probe_prefix(binary: Path, address: str, budget: str, through_run: bool) -> list[str]:
    flags = [f"--exporter-address={address}", f"--timed-per-second={budget}", f"--app=budget-{budget}"]
    if through_run:
        return [str(binary), "run", *flags, "--"]
    return ["env", *subprocess.check_output([str(binary), "env", *flags], text=True).splitlines()]


def counted(url: str, app: str) -> int:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=60) as response:
        text = response.read().decode()
    values = re.findall(rf'^accel_kernel_launches_total{{app="{app}".*}} (\S+)$', text, re.MULTILINE)
    return round(sum(map(float, values)))


def measure(binary: Path, launch: Path, options: argparse.Namespace, folder: Path) -> list[str]:
    """Prints the tables, and returns what was missed."""
    address, missed = f"@accel-overhead-{os.getpid()}", []
    with serving(binary, address, folder / "log") as url:
        for budget in options.budget or TARGETS:
            mode, target = TARGETS[budget]
            print(f"\n| Launches, batch, spins | `{mode}`, µs | Budget {budget} | Added MB |\n|---|---|---|---|")
            prefix, launched = probe_prefix(binary, address, budget, options.run), 0
            for (launches, batch, spins), is_noisy in PATTERNS:
                pattern = (max(1, round(launches * options.scale / batch)) * batch, batch, spins)
                pairs = options.pairs if is_noisy else options.pairs // 16 + 2
                base, probed = Variant([str(launch), mode]), Variant([*prefix, str(launch), "plain"])
                excess, cells = compare(base, probed, pattern, pairs)
                added = statistics.median(probed.megabytes) - statistics.median(base.megabytes)
                name = " ".join(map(str, pattern))
                print(f"| `{name}` | {cells} | {added:.1f} |", flush=True)
                launched += pairs * (pattern[0] + WARM_UP_LAUNCHES)
                if excess > target or added > MEMORY_TARGET:
                    missed.append(f"{name} at budget {budget}")
            time.sleep(1)
            total = counted(url, f"budget-{budget}")
            print(f"\n{total} of {launched} launches counted on {probed.device}")
            if total != launched:
                missed.append(f"the launch count at budget {budget}")
    return missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, help="the exporter (default: build it)")
    parser.add_argument("--launch", type=Path, help="launch.c, compiled (default: compile it)")
    parser.add_argument("--pairs", type=int, default=32, help="pairs of runs of each short-kernel pattern")
    parser.add_argument("--budget", choices=TARGETS, action="append", help="only this budget")
    parser.add_argument("--run", action="store_true", help="through `run`, which also samples the hardware")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the launches in a run")
    options = parser.parse_args()
    project = HERE.parent.parent
    if not options.binary:
        subprocess.run(["cargo", "build", "--release"], cwd=project, check=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not options.launch:
            flags = ["-O2", "-Wall", "-Wextra", "-Werror", "-lOpenCL"]
            subprocess.run(["cc", str(HERE / "launch.c"), *flags, "-o", str(folder / "launch")], check=True)
        binary = options.binary or project / "target/release/accel-exporter"
        launch = options.launch or folder / "launch"
        missed = measure(binary.resolve(), launch.resolve(), options, folder)
    if missed:
        sys.exit("Missed: " + "; ".join(missed))


if __name__ == "__main__":
    main()
