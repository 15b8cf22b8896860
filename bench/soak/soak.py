#!/usr/bin/env python3
"""Runs the exporter for a long time beside real OpenCL programs, and fails if it leaks or harms one.

Programs start, end and are killed, sensors vanish and return, and the exporter is killed or stopped and started
again. It needs a C compiler and an OpenCL driver; PoCL will do.
"""

import argparse
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from cast import Exporter, Host, Program, resources

LAUNCHES = "accel_kernel_launches_total"
# One long life to show a leak in, between two kinds of restart. The keys are shares of the whole run.
RESTARTS = {0.04: signal.SIGKILL, 0.96: signal.SIGTERM}
OUTAGE_SECONDS = 5
PROGRAM_EVERY_SECONDS = 6
SENSOR_EVERY_SECONDS = 15
REPORT_EVERY_SECONDS = 60
MEMORY_GROWTH_BYTES = 1e6
DESCRIPTOR_GROWTH = 4


@dataclass
class Soak:
    exporter: Exporter
    host: Host
    steady: Path
    environment: dict[str, str]
    chance: random.Random = field(default_factory=lambda: random.Random(1))
    visitors: list[Program] = field(default_factory=list)
    started: int = 0
    killed: int = 0
    counters: dict[str, float] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)

    def start_program(self, app: str, frames: int) -> Program:
        return Program(self.steady, app, frames, self.environment)

    def churn_programs(self) -> None:
        for program in [program for program in self.visitors if program.process.poll() is not None]:
            self.visitors.remove(program)
            self.faults += program.finish()
        if self.visitors and self.chance.random() < 0.4:
            self.visitors.pop(self.chance.randrange(len(self.visitors))).kill()
            self.killed += 1
        # Half come back under a name used before; the rest leave names behind that must expire.
        app = f"regular-{self.started % 8}" if self.started % 2 else f"visitor-{self.started}"
        self.visitors.append(self.start_program(app, self.chance.randrange(100, 600)))
        self.started += 1

    def check_scrape(self, settled: bool) -> dict[str, float]:
        scrape = self.exporter.scrape()
        counters = {series: value for series, value in scrape.items() if series.split("{")[0].endswith("_total")}
        fallen = [series for series, value in counters.items() if value < self.counters.get(series, 0)]
        self.faults += [f"{series} went backwards" for series in fallen]
        self.counters = counters
        sensors = sum(series.startswith("accel_temperature_celsius{") for series in scrape)
        if settled and sensors != self.host.present():
            self.faults.append(f"{time.strftime('%X')}: {sensors} sensors of {self.host.present()} were served")
        return scrape

    def restart(self, how: signal.Signals) -> None:
        status = self.exporter.stop(how)
        if status != (0 if how == signal.SIGTERM else -how):
            self.faults.append(f"the exporter ended with {status} on {how.name}")
        time.sleep(OUTAGE_SECONDS)
        self.exporter.start()
        self.counters = {}

    def run(self, seconds: int) -> None:
        resident = self.start_program("resident", sys.maxsize)
        try:
            samples = self.tick_for(seconds, resident)
            before = self.launches_of_resident()
            time.sleep(2)
            if self.launches_of_resident() <= before:
                self.faults.append("the resident program did not report to the restarted exporter")
        finally:
            for program in [resident, *self.visitors]:
                program.process.terminate()
                self.faults += program.finish()
        print(f"{self.started} programs started, {self.killed} killed; {self.host.changes} sensor changes")
        print(f"the resident program: {resident.summary}")
        self.judge(samples)

    def launches_of_resident(self) -> float:
        scrape = self.exporter.scrape()
        return sum(value for series, value in scrape.items() if series.startswith(LAUNCHES + '{app="resident"'))

    def tick_for(self, seconds: int, resident: Program) -> list[tuple[float, ...]]:
        """Gives a sample for each second of the exporter's long life."""
        restarts = {round(share * seconds): how for share, how in RESTARTS.items()}
        samples: list[tuple[float, ...]] = []
        start = time.monotonic()
        for second in range(seconds):
            time.sleep(max(0.2, start + second - time.monotonic()))
            if second in restarts:
                self.restart(restarts[second])
            if second % PROGRAM_EVERY_SECONDS == 0:
                self.churn_programs()
            scrape = self.check_scrape(settled=self.host.is_settled())
            if second % SENSOR_EVERY_SECONDS == 0:
                self.host.change(self.chance)
            if second % REPORT_EVERY_SECONDS == REPORT_EVERY_SECONDS - 1:
                self.exporter.get("/report")
            if min(restarts) <= second < max(restarts):
                own = resources(self.exporter.process.pid)
                samples.append((*own, *resources(resident.process.pid), len(scrape)))
        return samples

    def judge(self, samples: list[tuple[float, ...]]) -> None:
        """Prints medians for each sixth of the long life, and compares the last with the fourth."""
        size = len(samples) // 6
        parts = [samples[index * size : (index + 1) * size] for index in range(6)]
        medians = [[statistics.median(column) for column in zip(*part)] for part in parts]
        print("| Up to minute |", " | ".join(f"{(index + 1) * size / 60:.0f}" for index in range(6)), "|")
        print("|---" * 7 + "|")
        rows = [
            ("Exporter memory, MB", 1e6, MEMORY_GROWTH_BYTES),
            ("Exporter descriptors", 1, DESCRIPTOR_GROWTH),
            ("Resident program's memory, MB", 1e6, MEMORY_GROWTH_BYTES),
            ("Resident program's descriptors", 1, 0),
            ("Series", 1, float("inf")),
        ]
        for (title, unit, allowed), values in zip(rows, zip(*medians)):
            print(f"| {title} |", " | ".join(f"{round(value / unit, 1):g}" for value in values), "|")
            if values[5] - values[3] > allowed:
                self.faults.append(f"{title} grew")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--exporter", type=Path, default=Path("target/release/accel-exporter"))
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        steady = folder / "steady"
        source = Path(__file__).with_name("steady.c")
        subprocess.run(["cc", "-O2", "-Wall", "-Wextra", "-Werror", source, "-o", steady, "-lOpenCL"], check=True)
        host = Host(folder / "sys")
        exporter = Exporter(flags.exporter, host.root, folder / "exporter.log")
        soak = Soak(exporter, host, steady, os.environ | exporter.probe_environment())
        try:
            soak.run(round(flags.minutes * 60))
        finally:
            exporter.stop(signal.SIGTERM)
        soak.faults += [line for line in exporter.log.read_text().splitlines() if "panicked" in line]
    for fault in dict.fromkeys(soak.faults):
        print("FAULT:", fault)
    return 1 if soak.faults else 0


if __name__ == "__main__":
    sys.exit(main())
