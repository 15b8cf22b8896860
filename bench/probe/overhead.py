#!/usr/bin/env python3
"""Measure what the probe adds to an OpenCL launch, on the first GPU or else any device, and compare with the targets.

Each figure is the median over rounds of short runs, with the probe and without, in a random order. A real exporter
receives the records. Exits 1 if a launch goes uncounted, or a target is missed.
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
from dataclasses import dataclass, field, replace
from pathlib import Path

HERE = Path(__file__).resolve().parent
WARM_UP_LAUNCHES = 100
BUDGETS = ("1000", "all")
# The most that timing every launch may add to a program that does so itself, in per cent.
ALL_TARGET = 3.0
MEMORY_TARGET = 4.0
HEADER = "| Pattern | Way | Over | Of µs a launch | Added | Target |\n|---|---|---|---|---|---|"


@dataclass(frozen=True)
class Pattern:
    launches: int
    batch: int
    spins: int
    # The most that the default budget may add, in per cent, and to which of launch.c's modes.
    target: float
    baseline: str = "plain"

    def words(self) -> list[str]:
        return [str(number) for number in (self.launches, self.batch, self.spins)]


PATTERNS = [
    Pattern(50000, 100, 1, 1.0),
    # Where every launch is waited for, the driver charges for a profiling queue even if no event is asked of it.
    Pattern(20000, 1, 1, 1.0, "profiling"),
    Pattern(3000, 10, 40000, 0.5),
    Pattern(500, 1, 400000, 0.5),
]


@dataclass
class Variant:
    """A way to start the program: `command` lacks only the pattern."""

    command: list[str]
    microseconds: list[float] = field(default_factory=list)
    megabytes: list[float] = field(default_factory=list)
    device: str = ""

    def run(self, pattern: Pattern) -> None:
        done = subprocess.run([*self.command, *pattern.words()], capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(done.stderr)
        each, peak, self.device = done.stdout.strip().split(" ", 2)
        self.microseconds.append(float(each))
        self.megabytes.append(int(peak) * 1024 / 1e6)


class Comparison:
    """One pattern, in launch.c's modes and under the probe at each budget that has a prefix."""

    def __init__(self, pattern: Pattern, launch: Path, prefixes: dict[str, list[str]]) -> None:
        self.pattern, self.name = pattern, " ".join(pattern.words())
        # A way, the way that it is compared with, and its target.
        self.targets: dict[tuple[str, str], float | None] = {}
        if "1000" in prefixes:
            self.targets |= {("1000", "plain"): None} | {("1000", pattern.baseline): pattern.target}
        if "all" in prefixes:
            self.targets |= {("events", "plain"): None, ("all", "events"): ALL_TARGET}
        self.variants = {
            way: Variant([*prefixes[way], str(launch), "plain"] if way in prefixes else [str(launch), way])
            for ways in self.targets
            for way in ways
        }

    def run_round(self) -> None:
        for variant in random.sample(list(self.variants.values()), len(self.variants)):
            variant.run(self.pattern)

    def report(self) -> list[str]:
        """Prints its rows, each with a bootstrapped 90 % interval, and returns what was missed."""
        missed = []
        for (way, baseline), target in self.targets.items():
            ours, base = self.variants[way], self.variants[baseline]
            each = [100 * (a / b - 1) for a, b in zip(ours.microseconds, base.microseconds, strict=True)]
            resampled = [statistics.median(random.choices(each, k=len(each))) for _ in range(2000)]
            (low, *_, high), excess = statistics.quantiles(resampled, n=20), statistics.median(each)
            megabytes = statistics.median(ours.megabytes) - statistics.median(base.megabytes)
            name = f"The probe, budget {way}" if way in BUDGETS else "An event for every launch"
            added = f"{excess:+.2f} % ({low:+.2f} to {high:+.2f}), {megabytes:+.1f} MB"
            cells = [f"`{self.name}`", name, f"`{baseline}`", f"{statistics.median(base.microseconds):.2f}", added]
            print("|", " | ".join([*cells, f"{target:g} %, {MEMORY_TARGET:g} MB" if target else ""]), "|", flush=True)
            if target and (excess > target or megabytes > MEMORY_TARGET):
                missed.append(f"{self.name} at budget {way}")
        return missed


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


def uncounted(url: str, budget: str, comparisons: list[Comparison]) -> list[str]:
    """Prints the count of launches, and returns what was missed."""
    probed = [(each.variants[budget], each.pattern.launches + WARM_UP_LAUNCHES) for each in comparisons]
    launched = sum(len(variant.microseconds) * launches for variant, launches in probed)
    time.sleep(1)
    total = counted(url, f"budget-{budget}")
    print(f"\nAt budget {budget}, {total} of {launched} launches were counted on {probed[0][0].device}")
    return [] if total == launched else [f"the launch count at budget {budget}"]


def measure(binary: Path, launch: Path, options: argparse.Namespace, folder: Path) -> list[str]:
    """Prints the table, and returns what was missed."""
    address, missed, comparisons = f"@accel-overhead-{os.getpid()}", [], []
    with serving(binary, address, folder / "log") as url:
        prefixes = {budget: probe_prefix(binary, address, budget, options.run) for budget in options.budget or BUDGETS}
        print(HEADER)
        for pattern in PATTERNS:
            launches = max(1, round(pattern.launches * options.scale / pattern.batch)) * pattern.batch
            comparisons.append(Comparison(replace(pattern, launches=launches), launch, prefixes))
            # Runs of long kernels hardly differ.
            for _ in range(options.pairs if pattern.spins == 1 else options.pairs // 8 + 2):
                comparisons[-1].run_round()
            missed += comparisons[-1].report()
        for budget in prefixes:
            missed += uncounted(url, budget, comparisons)
    return missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, help="the exporter (default: build it)")
    parser.add_argument("--launch", type=Path, help="launch.c, compiled (default: compile it)")
    parser.add_argument("--pairs", type=int, default=32, help="rounds of runs of each short-kernel pattern")
    parser.add_argument("--budget", choices=BUDGETS, action="append", help="only this budget")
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
