#!/usr/bin/env python3
"""Measure scrape time, CPU and peak memory beside node_exporter, in one run, and compare with the targets.

Both exporters read the same synthetic host, under a limit of 1,024 open files. Exits 1 if a target is missed.
"""

import argparse
import gzip
import re
import resource
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from synthetic_host import Shape, write_host

PROJECT = Path(__file__).resolve().parent.parent
NODE_COLLECTORS = ["--collector.disable-defaults", "--collector.cpu", "--collector.cpufreq", "--collector.thermal_zone"]
SCRAPE, CPU, MEMORY = "A lone scrape, p50 (ms)", "CPU at a scrape a second (ms/s)", "Peak memory (MB)"
# Each host, with the most that it may cost as a share of node_exporter.
HOSTS = [
    (Shape(8, 3, 8), {SCRAPE: 0.1, CPU: 0.5, MEMORY: 0.45}),
    (Shape(256, 256, 64), {SCRAPE: 0.02, CPU: 0.2, MEMORY: 0.45}),
]
USUAL_PAUSE = 15
REQUEST = b"GET /metrics HTTP/1.1\r\nHost: localhost\r\nAccept-Encoding: gzip\r\n\r\n"


def whole_body(response: bytes) -> bytes | None:
    """None while more is to come."""
    head, blank, rest = response.partition(b"\r\n\r\n")
    if not blank:
        return None
    if not head.startswith(b"HTTP/1.1 200"):
        raise ConnectionError(head.decode(errors="replace"))
    if length := re.search(rb"content-length: (\d+)", head, re.IGNORECASE):
        return rest if len(rest) >= int(length[1]) else None
    if not rest.endswith(b"\r\n0\r\n\r\n"):
        return None
    body = b""
    while rest:
        size, _, rest = rest.partition(b"\r\n")
        body, rest = body + rest[: int(size, 16)], rest[int(size, 16) + 2 :]
    return body


@dataclass
class Exporter:
    pid: int
    connection: socket.socket
    body: bytes = b""

    def scrape(self) -> float:
        """Milliseconds from sending the request to having the last byte."""
        # A bare socket, since an HTTP library's own parsing takes as long as a small scrape.
        began = time.perf_counter()
        self.connection.sendall(REQUEST)
        received = b""
        while True:
            piece = self.connection.recv(1 << 16)
            took = time.perf_counter() - began
            received += piece
            if not piece:
                raise ConnectionError(f"process {self.pid} closed the connection")
            if (body := whole_body(received)) is not None:
                self.body = body
                return took * 1e3

    def cpu_milliseconds(self) -> float:
        # What clock_getcpuclockid gives: exact, where /proc/PID/stat counts in ticks of 10 ms.
        return time.clock_gettime(~self.pid << 3 | 2) * 1e3

    def wakeups(self) -> int:
        statuses = [(task / "status").read_text() for task in Path(f"/proc/{self.pid}/task").iterdir()]
        return sum(int(status.split("\nvoluntary_ctxt_switches:")[1].split()[0]) for status in statuses)

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6

    def series(self) -> list[str]:
        return [line for line in gzip.decompress(self.body).decode().splitlines() if not line.startswith("#")]


@contextmanager
def running(command: list[str], root: Path) -> Iterator[Exporter]:
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    flags = [f"--web.listen-address=127.0.0.1:{port}", f"--path.sysfs={root}/sys", f"--path.procfs={root}/proc"]
    environment = {"ACCEL_EXPORTER_ADDRESS": f"@accel-bench-{port}"}
    with subprocess.Popen([*command, *flags, "--log.level=error"], env=environment) as process:
        try:
            time.sleep(2)
            with socket.create_connection(("127.0.0.1", port), timeout=30) as connection:
                yield Exporter(process.pid, connection)
        finally:
            process.terminate()


@dataclass
class Cost:
    scrape_milliseconds: float
    cpu_milliseconds_a_second: float
    wakeups_a_second: float


def pace(exporters: list[Exporter], pause: int, scrapes: int) -> list[Cost]:
    """Scrapes each exporter every `pause` seconds, in turns that are evenly spread."""
    times: list[list[float]] = [[] for _ in exporters]
    began, before = time.monotonic(), [(each.cpu_milliseconds(), each.wakeups()) for each in exporters]
    for turn in range(scrapes * len(exporters)):
        time.sleep(max(0, began + pause * (turn + 0.5) / len(exporters) - time.monotonic()))
        times[turn % len(exporters)].append(exporters[turn % len(exporters)].scrape())
    seconds = pause * scrapes
    time.sleep(max(0, began + seconds - time.monotonic()))
    return [
        Cost(statistics.median(took), (each.cpu_milliseconds() - cpu) / seconds, (each.wakeups() - woken) / seconds)
        for each, took, (cpu, woken) in zip(exporters, times, before, strict=True)
    ]


def measure(ours: list[str], theirs: list[str], shape: Shape, seconds: int) -> dict[str, list[float]]:
    """Each row has our figure and the peer's."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        write_host(Path(folder), shape)

        def start(command: list[str]) -> Exporter:
            exporter = stack.enter_context(running(command, Path(folder)))
            exporter.scrape()
            clocks = [line for line in exporter.series() if "cpu_frequency_hertz{" in line]
            if len(clocks) != shape.cpus:
                sys.exit(f"process {exporter.pid} shows {len(clocks)} of {shape.cpus} CPU clocks")
            return exporter

        pair = [start(ours), start(theirs)]
        often = pace(pair, 1, seconds)
        busy = start([*ours, "--sample-interval=100ms"])
        *usual, sampling = pace([*pair, busy], USUAL_PAUSE, max(1, 2 * seconds // USUAL_PAUSE))
        return {
            "Series": [len(each.series()) for each in pair],
            SCRAPE: [cost.scrape_milliseconds for cost in often],
            CPU: [cost.cpu_milliseconds_a_second for cost in often],
            f"CPU at a scrape every {USUAL_PAUSE} s (ms/s)": [cost.cpu_milliseconds_a_second for cost in usual],
            "The same, sampling every 100 ms": [cost.cpu_milliseconds_a_second for cost in (sampling, usual[1])],
            f"Wake-ups at a scrape every {USUAL_PAUSE} s (1/s)": [cost.wakeups_a_second for cost in usual],
            "Wake-ups, sampling every 100 ms": [cost.wakeups_a_second for cost in (sampling, usual[1])],
            MEMORY: [each.peak_megabytes() for each in pair],
        }


def report(shape: Shape, rows: dict[str, list[float]], targets: dict[str, float]) -> bool:
    print(f"\n| {shape.cpus} CPUs, {shape.zones} zones | accel-exporter | node_exporter | Ratio | Target |")
    print("|---|---|---|---|---|")
    missed = {name for name, target in targets.items() if rows[name][0] / rows[name][1] > target}
    for name, (own, other) in rows.items():
        verdict = f"{targets.get(name, '')}{' MISSED' * (name in missed)}"
        print(f"| {name} | {own:.4g} | {other:.4g} | {own / other:.3g} | {verdict} |", flush=True)
    return not missed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, help="the exporter; by default a release build is made")
    parser.add_argument(
        "--seconds", type=int, default=30, help="how long each host is scraped once a second; twice as long at 15 s"
    )
    arguments = parser.parse_args()
    peer = shutil.which("prometheus-node-exporter") or shutil.which("node_exporter")
    if peer is None:
        parser.error("node_exporter is not on the path (Debian: apt install prometheus-node-exporter)")
    if arguments.binary is None:
        subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=PROJECT, check=True)
    binary = (arguments.binary or PROJECT / "target/release/accel-exporter").resolve()
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))

    met = True
    for shape, targets in HOSTS:
        rows = measure([str(binary), "--no-collector.nvml"], [peer, *NODE_COLLECTORS], shape, arguments.seconds)
        met &= report(shape, rows, targets)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
