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
from dataclasses import dataclass, field
from pathlib import Path

from synthetic_host import Shape, write_host

PROJECT = Path(__file__).resolve().parent.parent
NODE_COLLECTORS = ["--collector.disable-defaults", "--collector.cpu", "--collector.cpufreq", "--collector.thermal_zone"]
# Each host, with the most that it may cost as a share of node_exporter: scrape time back to back, CPU, memory.
HOSTS = [(Shape(8, 3, 8), (0.1, 1.0, 0.5)), (Shape(256, 256, 64), (0.1, 0.33, 0.5))]
BURST = 200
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
    paced: list[float] = field(default_factory=list)
    burst: list[float] = field(default_factory=list)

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


def measure(commands: list[list[str]], shape: Shape, seconds: int) -> list[list[float]]:
    """For each command: series, scrape p50 back to back and at one a second, CPU, peak memory."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        write_host(Path(folder), shape)
        exporters = [stack.enter_context(running(command, Path(folder))) for command in commands]
        for exporter in exporters:
            exporter.scrape()
            clocks = [line for line in exporter.series() if "cpu_frequency_hertz{" in line]
            if len(clocks) != shape.cpus:
                sys.exit(f"process {exporter.pid} shows {len(clocks)} of {shape.cpus} CPU clocks")

        began, cpu_before = time.monotonic(), [exporter.cpu_milliseconds() for exporter in exporters]
        for turn in range(seconds * len(exporters)):
            exporter = exporters[turn % len(exporters)]
            exporter.paced.append(exporter.scrape())
            time.sleep(max(0, began + (turn + 1) / len(exporters) - time.monotonic()))
        elapsed = time.monotonic() - began
        cpu = [(each.cpu_milliseconds() - before) / elapsed for each, before in zip(exporters, cpu_before, strict=True)]

        for _ in range(10):
            for exporter in exporters:
                exporter.burst += [exporter.scrape() for _ in range(BURST // 10)]
        return [
            [len(each.series()), *map(statistics.median, (each.burst, each.paced)), used, each.peak_megabytes()]
            for each, used in zip(exporters, cpu, strict=True)
        ]


def report(shape: Shape, ours: list[float], theirs: list[float], targets: tuple[float, float, float]) -> bool:
    names = ["Scrape p50, back to back (ms)", "Scrape p50, one a second (ms)", "CPU (ms/s)", "Peak memory (MB)"]
    print(f"\n| {shape.cpus} CPUs, {shape.zones} zones | accel-exporter | node_exporter | Ratio | Target |")
    print(f"|---|---|---|---|---|\n| Series | {ours[0]} | {theirs[0]} | | |")
    met = True
    for name, own, other, target in zip(names, ours[1:], theirs[1:], (targets[0], None, *targets[1:]), strict=True):
        missed = target is not None and own / other > target
        met &= not missed
        verdict = f"{target or ''}{' MISSED' * missed}"
        print(f"| {name} | {own:.2f} | {other:.2f} | {own / other:.3f} | {verdict} |", flush=True)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, help="the exporter; by default a release build is made")
    parser.add_argument("--seconds", type=int, default=30, help="how long each host is scraped once a second")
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
        ours, theirs = measure(
            [[str(binary), "--no-collector.nvml"], [peer, *NODE_COLLECTORS]], shape, arguments.seconds
        )
        met &= report(shape, ours, theirs, targets)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
