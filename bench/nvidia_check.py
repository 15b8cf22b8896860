#!/usr/bin/env python3
"""On a machine with one NVIDIA GPU, compare the scrape with nvidia-smi, idle and under a program, and measure NVML's cost.

    nvidia_check.py --binary target/release/accel-exporter -- PROGRAM...

PROGRAM should load the GPU steadily for 10 seconds or more. It runs under the probe. No setting of the card is changed.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

ADDRESS = "127.0.0.1:21947"
# nvidia-smi's field, the factor to base units, and the series that should agree with it.
FIELDS = [
    ("utilization.gpu", 0.01, ("accel_device_utilization_ratio", 'engine="core"')),
    ("clocks.sm", 1e6, ("accel_device_frequency_hertz", 'clock="core"')),
    ("clocks.max.sm", 1e6, ("accel_device_frequency_max_hertz", 'clock="core"')),
    ("clocks.mem", 1e6, ("accel_device_frequency_hertz", 'clock="memory"')),
    ("power.draw", 1, ("accel_device_power_watts",)),
    ("enforced.power.limit", 1, ("accel_device_power_limit_watts",)),
    ("memory.used", 2**20, ("accel_device_memory_used_bytes",)),
    ("memory.total", 2**20, ("accel_device_memory_bytes",)),
    ("temperature.gpu", 1, ("accel_temperature_celsius", "nvidia/")),
]
THROTTLED = ("clocks_event_reasons_counters.sw_power_cap", 1e-6, ("accel_throttled_seconds_total", 'reason="power"'))


def scrape() -> list[str]:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://{ADDRESS}/metrics", timeout=10) as response:
        return [line for line in response.read().decode().splitlines() if not line.startswith("#")]


def read_both() -> list[tuple[float, float]]:
    """Each field from the exporter and from nvidia-smi."""
    fields = [*FIELDS, THROTTLED]
    query = ["nvidia-smi", "--query-gpu=" + ",".join(name for name, _, _ in fields), "--format=csv,noheader,nounits"]
    answers = subprocess.run(query, capture_output=True, text=True, check=True, timeout=20).stdout.split(",")
    lines = scrape()
    pairs = []
    for (_, factor, marks), answer in zip(fields, answers, strict=True):
        matching = [line for line in lines if all(mark in line for mark in marks)]
        pairs.append((float(matching[0].split()[-1]) if matching else float("nan"), float(answer) * factor))
    return pairs


def nvml_milliseconds(pid: int) -> float:
    threads = [task for task in Path(f"/proc/{pid}/task").iterdir() if (task / "comm").read_text() == "nvml\n"]
    ticks = sum(int(field) for task in threads for field in (task / "stat").read_text().split()[13:15])
    return ticks * 1e3 / os.sysconf("SC_CLK_TCK")


def compare(title: str, pid: int, seconds: float) -> None:
    began, cpu_before, rounds = time.monotonic(), nvml_milliseconds(pid), []
    while time.monotonic() < began + seconds:
        rounds.append(read_both())
        time.sleep(1)
    cost = (nvml_milliseconds(pid) - cpu_before) / (time.monotonic() - began)
    print(f"\n| {title}: median of {len(rounds)} | accel-exporter | nvidia-smi |\n|---|---|---|")
    for index, (name, _, _) in enumerate(FIELDS):
        ours, theirs = (statistics.median(pairs[index][side] for pairs in rounds) for side in (0, 1))
        print(f"| {name} | {ours:.6g} | {theirs:.6g} |")
    ours, theirs = (rounds[-1][-1][side] - rounds[0][-1][side] for side in (0, 1))
    print(
        f"| seconds added under the power cap | {ours:.3f} | {theirs:.3f} |\n\nNVML's thread: {cost:.1f} ms of CPU a second"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", required=True)
    parser.add_argument("--seconds", type=float, default=8, help="the length of each comparison")
    parser.add_argument("program", nargs="+")
    arguments = parser.parse_args()
    with subprocess.Popen([arguments.binary, f"--web.listen-address={ADDRESS}"]) as exporter:
        try:
            time.sleep(3)
            compare("Idle", exporter.pid, arguments.seconds)
            lines = subprocess.run([arguments.binary, "env"], capture_output=True, text=True, check=True).stdout
            probe = {name: value for name, _, value in (line.partition("=") for line in lines.splitlines())}
            with subprocess.Popen(arguments.program, env={**os.environ, **probe}, stdout=subprocess.DEVNULL) as program:
                time.sleep(4)
                compare("Loaded", exporter.pid, arguments.seconds)
                shown = (
                    "accel_device_info",
                    "accel_device_app",
                    "accel_kernel_launches",
                    "accel_throttle",
                    "accel_coll",
                )
                print("", *(line for line in scrape() if line.startswith(shown)), sep="\n")
            return program.returncode
        finally:
            exporter.terminate()


if __name__ == "__main__":
    sys.exit(main())
