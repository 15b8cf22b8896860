#!/usr/bin/env python3
"""On a machine with one NVIDIA GPU, compare the scrape with nvidia-smi, idle and under load, and measure NVML's cost.

    nvidia_check.py --binary target/release/accel-exporter [-- PROGRAM...]

The load is cuda/known_load.cu, built with nvcc, or PROGRAM, which should load the GPU steadily for 4 seconds longer than
--seconds. It runs under the probe. Under root, a second exporter runs as nobody. No setting of the card is changed, and
a step that fails stops no other.
"""

import argparse
import contextlib
import math
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
import urllib.request
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

NOBODY = 65534
# Seconds of a load before its comparison, and after.
SETTLING, MARGIN = 1, 0.7
CORRECTABLE, UNCORRECTABLE = 'kind="correctable"', 'kind="uncorrectable"'
# nvidia-smi's field, the factor to base units, and the series that should agree with it.
FIELDS = [
    ("utilization.gpu", 0.01, ("accel_device_utilization_ratio", 'engine="core"')),
    ("utilization.encoder", 0.01, ("accel_device_utilization_ratio", 'engine="encoder"')),
    ("clocks.sm", 1e6, ("accel_device_frequency_hertz", 'clock="core"')),
    ("clocks.max.sm", 1e6, ("accel_device_frequency_max_hertz", 'clock="core"')),
    ("clocks.mem", 1e6, ("accel_device_frequency_hertz", 'clock="memory"')),
    ("power.draw", 1, ("accel_device_power_watts",)),
    ("enforced.power.limit", 1, ("accel_device_power_limit_watts",)),
    ("memory.used", 2**20, ("accel_device_memory_used_bytes",)),
    ("memory.total", 2**20, ("accel_device_memory_bytes",)),
    ("temperature.gpu", 1, ("accel_temperature_celsius", 'name="GPU"')),
    ("clocks_event_reasons_counters.sw_power_cap", 1e-6, ("accel_throttled_seconds_total", 'reason="power"')),
]
HEALTH = [
    ("temperature.memory", 1, ("accel_temperature_celsius", 'name="GPU memory"')),
    ("ecc.errors.corrected.volatile.total", 1, ("accel_device_ecc_errors_total", CORRECTABLE)),
    ("ecc.errors.uncorrected.volatile.total", 1, ("accel_device_ecc_errors_total", UNCORRECTABLE)),
    ("pcie.link.width.current", 1, ("accel_device_pcie_width{",)),
    ("pcie.link.width.max", 1, ("accel_device_pcie_width_max",)),
    ("pcie.link.gen.gpucurrent", 1, ("accel_device_pcie_generation{",)),
    ("pcie.link.gen.max", 1, ("accel_device_pcie_generation_max",)),
]
# By GPM's ids, which head the columns of `nvidia-smi dmon` in this order.
UNITS = {1: "graphics", 2: "sm", 3: "occupancy", 5: "tensor", 10: "dram", 11: "fp64", 12: "fp32", 13: "fp16"}
LINKS = {20: ("pcie", "transmit"), 21: ("pcie", "receive"), 60: ("nvlink", "receive"), 61: ("nvlink", "transmit")}
RAW = ("Replay", "Recovery Action", "Remap", "Correctable Error", "Uncorrectable Error", "Pending", "Driver Version")


@contextlib.contextmanager
def step(title: str) -> Iterator[None]:
    print(f"\n== {title}")
    try:
        yield
    except (OSError, ValueError, LookupError, subprocess.SubprocessError):
        traceback.print_exc(limit=-2, file=sys.stdout)


def run(*command: str, seconds: float = 5) -> str:
    """What it has printed by then."""
    limited = ["timeout", "--verbose", "--signal=KILL", str(seconds), *command]
    return subprocess.run(limited, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False).stdout


def number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def value(lines: Sequence[str], *marks: str) -> float:
    return next((number(line.split()[-1]) for line in lines if all(mark in line for mark in marks)), math.nan)


class Exporter:
    def __init__(self, binary: str, port: int, user: int | None) -> None:
        self.name, self.address = "ours" if user is None else "as nobody", f"127.0.0.1:{port}"
        self.environment = {**os.environ, "ACCEL_EXPORTER_ADDRESS": f"@accel-check-{port}"}
        command = [binary, f"--web.listen-address={self.address}"]
        groups: list[int] | None = None if user is None else []
        self.process = subprocess.Popen(command, env=self.environment, user=user, group=user, extra_groups=groups)
        self.folder = Path(f"/proc/{self.process.pid}")

    def get(self, path: str) -> str:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"http://{self.address}{path}", timeout=2) as response:
                return str(response.read().decode())
        except OSError as error:
            return f"# {error}"

    def scrape(self) -> list[str]:
        return [line for line in self.get("/metrics").splitlines() if not line.startswith("#")]

    def nvml_milliseconds(self) -> float:
        stats = [(task / "stat").read_text() for task in self.folder.glob("task/*")]
        ticks = sum(int(field) for stat in stats if "(nvml" in stat for field in stat.split()[13:15])
        return ticks * 1e3 / os.sysconf("SC_CLK_TCK")

    def open_devices(self) -> list[str]:
        return sorted(target for link in self.folder.glob("fd/*") if "nvidia" in (target := os.path.realpath(link)))


def query(names: Sequence[str]) -> list[float]:
    answer = run("nvidia-smi", "-i", "0", "--query-gpu=" + ",".join(names), "--format=csv,noheader,nounits")
    if answer.count(",") + 1 != len(names):
        print("nvidia-smi:", answer.strip())
        return [math.nan] * len(names)
    return [number(text) for text in answer.split(",")]


def row(name: str, values: Sequence[float]) -> None:
    print(f"| {name} |", " | ".join(f"{each:.5g}" for each in values), "|")


def compare(exporters: Sequence[Exporter], seconds: float, with_gpm: bool = True) -> None:
    """Medians of readings taken in pairs, and what the counters gained between the first and the last."""
    ids = ",".join(map(str, [*UNITS, *LINKS]))
    # Its first two rows can be blank.
    dmon = ["nvidia-smi", "dmon", "-i", "0", "-s", "t", "--gpm-metrics", ids, "-c", str(round(seconds + SETTLING))]
    with ThreadPoolExecutor() as pool:
        monitored = pool.submit(run, *dmon, seconds=seconds + SETTLING + MARGIN) if with_gpm else None
        time.sleep(SETTLING)
        began, cpu_before = time.monotonic(), exporters[0].nvml_milliseconds()
        theirs, ours = [], []
        times: list[float] = []
        while len(times) < 2 or time.monotonic() < began + seconds:
            time.sleep(0.25 if times else 0)
            theirs.append(query([name for name, _, _ in FIELDS]))
            ours.append([exporter.scrape() for exporter in exporters])
            times.append(time.monotonic())
        cost = (exporters[0].nvml_milliseconds() - cpu_before) / (time.monotonic() - began)

    def readings(*marks: str) -> list[list[float]]:
        return [[value(lines, *marks) for lines in scrapes] for scrapes in zip(*ours, strict=True)]

    print(f"| Of {len(times)} readings |", " | ".join(exporter.name for exporter in exporters), "| nvidia-smi |")
    for index, (name, factor, marks) in enumerate(FIELDS):
        sides = [*readings(*marks), [answers[index] * factor for answers in theirs]]
        row(name, [side[-1] - side[0] if "_total" in marks[0] else statistics.median(side) for side in sides])
    print(f"NVML's threads: {cost:.1f} ms of CPU a second")
    if monitored:
        for unit in UNITS.values():
            row(unit, [statistics.median(side) for side in readings("accel_device_activity_ratio", f'"{unit}"')])
        for link, direction in LINKS.values():
            # It grows twice a second, so the time is taken from one step to another.
            rates = []
            for side in readings("accel_device_link_bytes_total", f'"{link}"', f'"{direction}"'):
                steps = [(times[i], side[i]) for i in range(1, len(side)) if side[i] != side[i - 1]]
                rates.append((steps[-1][1] - steps[0][1]) / (steps[-1][0] - steps[0][0]) if len(steps) > 1 else 0)
            row(f"{link} {direction}, B/s", rates)
        print(*(" ".join(line.split()) for line in monitored.result().splitlines()), sep="\n")


def compare_health(exporters: Sequence[Exporter]) -> None:
    scrapes = [exporter.scrape() for exporter in exporters]
    for (name, factor, marks), answer in zip(HEALTH, query([name for name, _, _ in HEALTH]), strict=True):
        row(name, [*(value(lines, *marks) for lines in scrapes), answer * factor])
    shown = ("nvidia_info", "_up", "reset", "xid", "remapped", "replays", "collector_success", "collector_duration")
    lines = [line for line in scrapes[-1] if any(mark in line.partition("{")[0] for mark in shown)]
    print(*(line for line in lines if any(mark in line for mark in ("device=", "nvml"))), sep="\n")
    lines = run("nvidia-smi", "-q", "-i", "0").splitlines()
    print("nvidia-smi -q:", "; ".join(" ".join(line.split()) for line in lines if any(mark in line for mark in RAW)))


def under_known_load(exporters: Sequence[Exporter], program: Sequence[str], seconds: float) -> None:
    length = SETTLING + seconds + MARGIN
    command = ["timeout", "--verbose", str(2 * length + 4), *program, str(length)]
    with subprocess.Popen(command, env=exporters[0].environment, stdout=subprocess.PIPE, text=True) as load:
        assert load.stdout
        while title := load.stdout.readline().strip():
            with step(title):
                compare(exporters, seconds)
                report = " ".join(exporters[0].get("/report.txt").split())
                print("The report:", report[max(0, report.find("The SMs")) :][:300])
            print("Expected:", load.stdout.readline().strip())


def release(exporters: Sequence[Exporter]) -> None:
    for exporter in exporters:
        print(exporter.name, "has open", exporter.open_devices())
        exporter.process.send_signal(signal.SIGUSR1)
    time.sleep(1)
    for exporter in exporters:
        lines = exporter.scrape()
        power, success = value(lines, "accel_device_power_watts"), value(lines, "accel_collector_success", "nvml")
        print(exporter.name, "then has open", exporter.open_devices(), f"with power {power} and success {success}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", required=True)
    parser.add_argument("--seconds", type=float, default=3, help="the length of each comparison")
    parser.add_argument("program", nargs="*")
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    began = time.monotonic()
    with contextlib.ExitStack() as stack:
        # A copy, since the build folder may be closed to nobody.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        binary = shutil.copyfile(arguments.binary, folder / "accel-exporter")
        binary.chmod(0o755)
        exporters = []
        with step("Starting"):
            for port, user in zip([21947, 21948], [None, NOBODY] if os.geteuid() == 0 else [None], strict=False):
                exporters.append(Exporter(str(binary), port, user))
                stack.callback(exporters[-1].process.kill)
        pool = stack.enter_context(ThreadPoolExecutor())
        source, program = Path(__file__).parent / "cuda/known_load.cu", folder / "known_load"
        nvcc = [shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc", "-arch=native", "-o", str(program), str(source)]
        built = None if arguments.program else pool.submit(run, *nvcc, seconds=12)
        examined = pool.submit(run, str(binary), "doctor", "--collector.disable-defaults", "--collector.nvml")

        with step("Idle"):
            while math.isnan(value(exporters[0].scrape(), "accel_device_up")) and time.monotonic() < began + 3:
                time.sleep(0.1)
            compare(exporters, arguments.seconds if arguments.program else 0, with_gpm=bool(arguments.program))
        with step("Health"):
            compare_health(exporters)
        with step("Under load"):
            probed = [str(binary), "exec", "--"]
            if built:
                print(built.result(), end="")
                under_known_load(exporters, [*probed, str(program)], arguments.seconds)
            else:
                command = [*probed, *arguments.program]
                with subprocess.Popen(command, env=exporters[0].environment, stdout=subprocess.DEVNULL):
                    time.sleep(4 - SETTLING)
                    compare(exporters, arguments.seconds)
        with step("doctor"):
            report = examined.result()
            paragraph = re.search(r"^nvml .*(\n .*)*", report, re.MULTILINE)
            print(paragraph[0] if paragraph else report)
        with step("Memory"):
            for exporter in exporters:
                status = (exporter.folder / "status").read_text().splitlines()
                print(
                    exporter.name,
                    *(" ".join(line.split()) for line in status if line.startswith(("VmH", "VmR", "Rss"))),
                )
        with step("SIGUSR1"):
            release(exporters)
    print(f"Took {time.monotonic() - began:.1f} s")


if __name__ == "__main__":
    main()
