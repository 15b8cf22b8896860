#!/usr/bin/env python3
"""Runs the exporter for a long time beside real OpenCL and Vulkan programs, and fails if it leaks or harms one.

Programs start, slow down, end and are killed, sensors vanish and return, incidents are kept, a page stays open, and the
exporter is killed or stopped and started again. It needs a C compiler, glslangValidator, Chromium, and drivers for both
APIs; PoCL and lavapipe will do.
"""

import argparse
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from cast import INCIDENT_BYTES, Exporter, Host, Program, open_page, resources

PROJECT = Path(__file__).resolve().parents[2]
APIS = ["OpenCL", "Vulkan"]
LAUNCHES = "accel_kernel_launches_total"
# One long life to show a leak in, between two kinds of restart. The keys are shares of the whole run.
RESTARTS = {0.04: signal.SIGKILL, 0.96: signal.SIGTERM}
OUTAGE_SECONDS = 5
PROGRAM_EVERY_SECONDS = 6
SENSOR_EVERY_SECONDS = 15
REPORT_EVERY_SECONDS = 60
MEMORY_GROWTH_BYTES = 1e6
DESCRIPTOR_GROWTH = 4
THREAD_GROWTH = 1


@dataclass
class Soak:
    exporter: Exporter
    host: Host
    programs: Path
    environment: dict[str, str]
    chance: random.Random = field(default_factory=lambda: random.Random(1))
    visitors: list[Program] = field(default_factory=list)
    started: int = 0
    killed: int = 0
    counters: dict[str, float] = field(default_factory=dict)
    incidents: set[str] = field(default_factory=set)
    faults: list[str] = field(default_factory=list)

    def start_program(self, api: str, app: str, frames: int) -> Program:
        if api == "OpenCL":
            return Program([str(self.programs / "steady"), str(frames)], 1, app, self.environment)
        slows = [f"frames={frames}", "pace=30", "groups=8", "host_ms=1", "change=cpu", f"at={frames // 2}", "size=4"]
        return Program([str(self.programs / "loop"), *slows], 5, app, self.environment)

    def reap_visitors(self) -> None:
        for program in [program for program in self.visitors if program.process.poll() is not None]:
            self.visitors.remove(program)
            self.faults += program.finish()

    def churn_programs(self) -> None:
        self.reap_visitors()
        if self.visitors and self.chance.random() < 0.4:
            self.visitors.pop(self.chance.randrange(len(self.visitors))).kill()
            self.killed += 1
        # Half come back under a name used before; the rest leave names behind that must expire.
        app = f"regular-{self.started % 8}" if self.started % 2 else f"visitor-{self.started}"
        self.visitors.append(self.start_program(APIS[self.started // 2 % 2], app, self.chance.randrange(100, 600)))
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
        residents = [self.start_program(api, f"resident-{api}", 10**12) for api in APIS]
        try:
            samples = self.tick_for(seconds, residents)
            before = [self.launches_of(resident) for resident in residents]
            time.sleep(2)
            for resident, launches in zip(residents, before, strict=True):
                if self.launches_of(resident) <= launches:
                    self.faults.append(f"{resident.app} did not report to the restarted exporter")
            residents[0].process.terminate()
            self.faults += residents[0].finish()
            self.reap_visitors()
        finally:
            for program in [*residents, *self.visitors]:
                if program.process.poll() is None:
                    program.kill()
        print(f"{self.started} programs started, {self.killed} killed; {self.host.changes} sensor changes")
        print(f"{len(self.incidents)} incidents; {residents[0].app}: {residents[0].summary}")
        if not self.incidents:
            self.faults.append("no incident was kept")
        self.judge(samples)

    def launches_of(self, program: Program) -> float:
        scrape = self.exporter.scrape()
        return sum(value for series, value in scrape.items() if series.startswith(f'{LAUNCHES}{{app="{program.app}"'))

    def tick_for(self, seconds: int, residents: list[Program]) -> list[tuple[float, ...]]:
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
            has_page = self.exporter.has_a_client()
            scrape = self.check_scrape(settled=self.host.is_settled())
            if second % SENSOR_EVERY_SECONDS == 0:
                self.host.change(self.chance)
            if second % REPORT_EVERY_SECONDS == REPORT_EVERY_SECONDS - 1:
                self.exporter.get("/report")
            if min(restarts) <= second < max(restarts):
                sizes = self.exporter.incident_sizes()
                self.incidents.update(name for name in sizes if name.endswith(".rec"))
                own = (*resources(self.exporter.process.pid), sum(sizes.values()), len(scrape), has_page)
                samples.append((*own, *(figure for each in residents for figure in resources(each.process.pid))))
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
            ("Exporter threads", 1, THREAD_GROWTH),
            ("Incidents on disk, MB", 1e6, INCIDENT_BYTES / 10),
            ("Series", 1, float("inf")),
            ("Pages open", 1, 0),
        ]
        for api in APIS:
            rows.append((f"The staying {api} program's memory, MB", 1e6, MEMORY_GROWTH_BYTES))
            rows += [(f"Its {what}", 1, 0) for what in ("descriptors", "threads")]
        for (title, unit, allowed), values in zip(rows, zip(*medians), strict=True):
            print(f"| {title} |", " | ".join(f"{round(value / unit, 2):g}" for value in values), "|")
            if values[5] - values[3] > allowed:
                self.faults.append(f"{title} grew")
            if not values[5]:
                self.faults.append(f"{title}: none at the end")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--exporter", type=Path, default=Path("target/release/accel-exporter"))
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        steady = folder / "steady"
        source = Path(__file__).with_name("steady.c")
        subprocess.run(["cc", "-O2", "-Wall", "-Wextra", "-Werror", source, "-o", steady, "-lOpenCL"], check=True)
        subprocess.run([PROJECT / "tests/probe/vulkan/build.sh", "loop"], cwd=folder, check=True)
        host = Host(folder / "sys")
        exporter = Exporter(flags.exporter, host.root, folder)
        environment = {"XDG_RUNTIME_DIR": name} | exporter.probe_environment()
        soak = Soak(exporter, host, folder, environment)
        browser = open_page(f"http://{exporter.address}/report", folder / "profile")
        try:
            soak.run(round(flags.minutes * 60))
        finally:
            browser.terminate()
            browser.wait()
            exporter.stop(signal.SIGTERM)
        soak.faults += [line for line in exporter.log.read_text().splitlines() if "panicked" in line]
    for fault in dict.fromkeys(soak.faults):
        print("FAULT:", fault)
    return 1 if soak.faults else 0


if __name__ == "__main__":
    sys.exit(main())
