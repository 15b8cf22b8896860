#!/usr/bin/env python3
"""Measures the CPU that the fdinfo collector takes on a host with many processes.

The processes and their descriptors are real. No GPU is needed: the card is a made-up sysfs, and in the second case
made-up clients stand beside links to the real processes, so the time that a driver takes to fill in an fdinfo is
not included. Fails if a case takes 1 % of a core or more.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack
from pathlib import Path

TARGET_PERCENT = 1.0
WARM_UP_SECONDS = 3
PATIENCE_SECONDS = 300
# Each opens just after the search has passed the last, which is the worst moment.
LATE_CLIENTS = 3
FIRST_MADE_UP_PROCESS = 5_000_000


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def make_card(sysfs: Path) -> None:
    write(sysfs / "devices/gpu/uevent", "DRIVER=i915\nPCI_SLOT_NAME=0000:00:02.0\n")
    write(sysfs / "class/drm/card0/dev", "226:0\n")
    (sysfs / "class/drm/card0/device").symlink_to(sysfs / "devices/gpu")


def make_client(procfs: Path, number: int) -> None:
    process = procfs / str(FIRST_MADE_UP_PROCESS + number)
    engines = "".join(f"drm-engine-{name}:\t1000 ns\n" for name in ("render", "copy", "video", "compute"))
    write(process / "comm", f"app{number}\n")
    write(process / "fdinfo/3", f"drm-driver:\ti915\ndrm-pdev:\t0000:00:02.0\ndrm-client-id:\t{number}\n{engines}")
    (process / "fd").mkdir(exist_ok=True)
    (process / "fd/3").symlink_to("/dev/dri/card0")


def start(stack: ExitStack, command: list[str], descriptors: list[int], stderr: int | None) -> subprocess.Popen[bytes]:
    process = subprocess.Popen(command, pass_fds=descriptors, stderr=stderr)
    stack.enter_context(process)
    stack.callback(process.kill)
    return process


def cpu_seconds(process: int) -> float:
    threads = Path(f"/proc/{process}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def count_clients(address: str) -> int:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{address}/metrics") as reply:
        scrape: str = reply.read().decode()
    if 'accel_collector_success{collector="fdinfo"} 1' not in scrape:
        sys.exit("the collector has failed")
    return sum("app_busy_seconds_total{" in line and '"render"' in line for line in scrape.splitlines())


def time_to_notice(address: str, procfs: Path, client: int) -> float:
    make_client(procfs, client)
    opened = time.monotonic()
    while count_clients(address) == client:
        if time.monotonic() - opened > PATIENCE_SECONDS:
            sys.exit("an old process that opened the GPU was not noticed")
        time.sleep(0.2)
    return time.monotonic() - opened


def measure(binary: str, sysfs: Path, procfs: Path, clients: int, seconds: float) -> float:
    """Prints one case's figures, and gives the percent of a core that it takes once started."""
    flags = ["--collector.disable-defaults", "--collector.fdinfo", "--web.listen-address=127.0.0.1:0"]
    os.environ["ACCEL_EXPORTER_ADDRESS"] = f"@accel-bench-{os.getpid()}"
    with ExitStack() as stack:
        command = [binary, *flags, f"--path.sysfs={sysfs}", f"--path.procfs={procfs}"]
        exporter = start(stack, command, [], subprocess.PIPE)
        assert exporter.stderr is not None
        announcement = next(line for line in exporter.stderr if b"listening on 127.0.0.1:" in line)
        address = announcement.decode().split("listening on ")[1].split()[0]
        time.sleep(WARM_UP_SECONDS)
        starting = cpu_seconds(exporter.pid)
        time.sleep(seconds)
        percent = (cpu_seconds(exporter.pid) - starting) / seconds * 100
        if (found := count_clients(address)) != clients:
            sys.exit(f"found {found} of {clients} clients")
        print(f"{clients} clients: {percent:.2f} % of a core, after {starting * 1e3:.0f} ms of CPU to start")
        if clients:
            delay = max(time_to_notice(address, procfs, clients + late) for late in range(LATE_CLIENTS))
            print(f"an old process that opens the GPU is noticed within {delay:.0f} s")
        return percent


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="target/release/accel-exporter")
    parser.add_argument("--processes", type=int, default=2000)
    parser.add_argument("--descriptors", type=int, default=20, help="in each process")
    parser.add_argument("--clients", type=int, default=30, help="in the second case")
    parser.add_argument("--seconds", type=float, default=30)
    options = parser.parse_args()

    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        make_card(root / "sys")
        for number in range(options.clients):
            make_client(root / "proc", number)
        descriptors = [os.open(os.devnull, os.O_RDONLY) for _ in range(options.descriptors - 3)]
        for _ in range(options.processes):
            sleeper = start(
                stack, ["sleep", str(options.seconds * 2 + PATIENCE_SECONDS * (LATE_CLIENTS + 1))], descriptors, None
            )
            (root / "proc" / str(sleeper.pid)).symlink_to(f"/proc/{sleeper.pid}")

        print(f"{options.processes} processes with {options.descriptors} descriptors each")
        for number in range(options.clients, options.clients + LATE_CLIENTS):
            (root / f"proc/{FIRST_MADE_UP_PROCESS + number}/fd").mkdir(parents=True)
        cases = [(Path("/proc"), 0), (root / "proc", options.clients)]
        worst = max(
            measure(options.binary, root / "sys", procfs, clients, options.seconds) for procfs, clients in cases
        )
    return int(worst >= TARGET_PERCENT)


if __name__ == "__main__":
    sys.exit(main())
