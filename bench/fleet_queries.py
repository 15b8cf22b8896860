"""Measures every rule, and every query of the Fleet dashboard, in a real Prometheus that holds a simulated fleet.

Each host runs one pod of a job of eight hosts. Every tenth host has a hot, slow GPU, which the rules must find, and
the pods of every tenth job replaced others half an hour ago.
"""

import argparse
import json
import os
import random
import re
import socket
import struct
import subprocess
import tempfile
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parent.parent
SCRAPE_SECONDS, RATE_SECONDS, RANGE_SECONDS, REDEPLOY_SECONDS, REPEATS = 15, 300, 3600, 1800, 3
HOSTS_IN_A_JOB, FRAME_BUCKETS = 8, 30
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
NOISE = random.Random(1)

Labels = dict[str, str]
# Samples are (seconds before the end, value), the oldest first.
Series = tuple[Labels, Sequence[tuple[int, float]]]


@dataclass(frozen=True)
class Rule:
    name: str
    expr: str
    labels: Labels
    seconds: int
    recorded: bool


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number: int, body: bytes) -> bytes:
    return bytes([number << 3 | 2]) + varint(len(body)) + body


@dataclass(frozen=True)
class Prometheus:
    base: str
    pid: int
    end: int

    def api(self, path: str, **parameters: object) -> Any:
        with OPENER.open(f"{self.base}/api/v1/{path}?{urllib.parse.urlencode(parameters)}") as reply:
            return json.load(reply)["data"]

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def write(self, series: Iterable[Series]) -> None:
        """By remote write: protobuf, in a Snappy block of one literal."""
        times = {ago: b"\x10" + varint((self.end - ago) * 1000) for ago in range(0, 7 * 3600, SCRAPE_SECONDS)}
        sample = struct.Struct(f"<BBBd{len(times[0])}s")

        def encoded(labels: Labels, samples: Sequence[tuple[int, float]]) -> bytes:
            pairs = (field(1, field(1, key.encode()) + field(2, labels[key].encode())) for key in sorted(labels))
            points = [sample.pack(0x12, sample.size - 2, 0x09, value, times[ago]) for ago, value in samples]
            return field(1, b"".join([*pairs, *points]))

        rest = iter(series)
        while body := b"".join(encoded(*each) for each in islice(rest, 1000)):
            block = varint(len(body)) + b"\xfc" + struct.pack("<I", len(body) - 1) + body
            headers = {"Content-Type": "application/x-protobuf", "Content-Encoding": "snappy"}
            OPENER.open(urllib.request.Request(f"{self.base}/api/v1/write", block, headers)).close()


@contextmanager
def running(program: str, configuration: object) -> Iterator[Prometheus]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    flags = [f"--web.listen-address={address}", "--web.enable-remote-write-receiver", "--log.level=error"]
    # Debian's default is the service's own folder.
    flags += ["--storage.tsdb.path=data"]
    # Long blocks let hours of history be written in any order of series.
    flags += ["--storage.tsdb.min-block-duration=1d", "--storage.tsdb.max-block-duration=1d"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "prometheus.yml").write_text(json.dumps(configuration))
        with subprocess.Popen([program, "--config.file=prometheus.yml", *flags], cwd=folder) as process:
            try:
                wait_until_ready(f"http://{address}")
                yield Prometheus(f"http://{address}", process.pid, int(time.time()))
            finally:
                process.kill()


def wait_until_ready(base: str) -> None:
    for _ in range(600):
        try:
            OPENER.open(f"{base}/-/ready").close()
            return
        except urllib.error.URLError:
            time.sleep(0.1)
    raise SystemExit("Prometheus did not start")


def read_rules(program: str) -> list[Rule]:
    """In an order in which each finds what it reads."""
    files = [str(PROJECT / f"prometheus/rules/{name}.yml") for name in ("thresholds", "recording", "alerts")]
    with running(program, {"global": {"evaluation_interval": f"{SCRAPE_SECONDS}s"}, "rule_files": files}) as server:
        groups = sorted(server.api("rules")["groups"], key=lambda group: (files.index(group["file"]), group["name"]))
    return [
        Rule(rule["name"], rule["query"], rule.get("labels", {}), group["interval"], rule["type"] == "recording")
        for group in groups
        for rule in group["rules"]
    ]


def scraped(host: int, gpus: int, kernels: int) -> Iterator[Series]:
    """The last five minutes of the series that the rules read."""
    target = {"job": "fleet", "instance": f"host{host}"}
    pod = {"app": "train.py", "namespace": f"team{host // HOSTS_IN_A_JOB}", "pod": f"pod{host}", "container": "main"}
    times = range(RATE_SECONDS, -1, -SCRAPE_SECONDS)

    def gauge(name: str, value: float, **labels: str) -> Series:
        return {"__name__": name, **target, **labels}, [(ago, value) for ago in times]

    def counter(name: str, rate: float, **labels: str) -> Series:
        rate *= NOISE.uniform(0.98, 1.02)
        return {"__name__": name, **target, **labels}, [(ago, rate * (RANGE_SECONDS - ago)) for ago in times]

    yield gauge("up", 1)
    yield gauge("accel_exporter_build_info", 1)
    yield from (gauge("accel_collector_success", 1, collector=name) for name in ("cpu", "nvml", "thermal"))
    for cause in ("thermal", "power", "kernel_work", "communication"):
        yield gauge("accel_slowdown_seconds", NOISE.random() / 100, cause=cause, **pod)
    for throttle in ("none", "power"):
        yield counter("accel_frame_duration_seconds_sum", 0.5, throttle=throttle, **pod)
        yield counter("accel_frame_duration_seconds_count", 10, throttle=throttle, **pod)
        for le in [*(str(bucket / 500) for bucket in range(1, FRAME_BUCKETS)), "+Inf"]:
            yield counter(
                "accel_frame_duration_seconds_bucket", 10 * (float(le) > 0.05), le=le, throttle=throttle, **pod
            )
    for gpu in range(gpus):
        device, hot = f"0000:{gpu:02x}:00.0", gpu == 0 and host % 10 == 0
        yield gauge("accel_device_info", 1, device=device, model="H100")
        yield gauge("accel_device_up", 1, device=device)
        yield gauge("accel_device_reset_required", 0, device=device)
        yield from (gauge(f"accel_device_pcie_{name}", 16, device=device) for name in ("width", "width_max"))
        for kind in ("correctable", "uncorrectable"):
            yield counter("accel_device_ecc_errors_total", 0, device=device, kind=kind)
            yield gauge("accel_device_remapped_rows", 0, device=device, kind=kind)
        yield gauge("accel_device_frequency_hertz", 1.3e9 if hot else 1.98e9, device=device, clock="core")
        yield gauge("accel_temperature_headroom_celsius", NOISE.uniform(1, 40), sensor=device)
        yield counter("accel_device_busy_seconds_total", 0.9, device=device, engine="core")
        yield counter("accel_device_app_busy_seconds_total", 0.9, device=device, engine="core", **pod)
        for reason, share in {"thermal": 0.8 * hot, "power": 0.3, "cap": 0}.items():
            yield counter("accel_throttled_seconds_total", share, component=device, reason=reason)
        costs = {f"kernel{number}": (0.75 if hot else 0.5) / (kernels - 1) for number in range(kernels - 1)}
        for kernel, share in {**costs, "ncclDevKernel_AllReduce": 0.15 if hot else 0.4}.items():
            yield counter("accel_kernel_duration_seconds_sum", share, device=device, kernel=kernel, **pod)
            yield counter("accel_kernel_duration_seconds_count", 100, device=device, kernel=kernel, **pod)


def reach(name: str, queries: Sequence[str]) -> int:
    """How many seconds back these queries read a series."""
    selector = re.compile(rf"(?<![\w:]){name}(?![\w:])(?:{{[^}}]*}})?((?:\[\w+\])?(?: offset \w+)?)")
    spans = [re.findall(r"(\d+)([hms])", span) for query in queries for span in selector.findall(query)]
    return max((sum(int(n) * {"h": 3600, "m": 60, "s": 1}[unit] for n, unit in span) for span in spans), default=0)


def recorded(server: Prometheus, rule: Rule, seconds: int) -> Iterator[Series]:
    """What the rule gives now, with noise around it for its past."""
    answer = server.api("query", query=rule.expr, time=server.end)
    vector = [{"metric": {}, "value": answer["result"]}] if answer["resultType"] == "scalar" else answer["result"]
    past = range(seconds, 0, -rule.seconds)
    for series in vector:
        labels, value = {**series["metric"], **rule.labels, "__name__": rule.name}, float(series["value"][1])
        samples = [*((ago, value * (0.99 + NOISE.random() / 50)) for ago in past), (0, value)]
        if seconds >= RANGE_SECONDS and "pod" in labels and labels["namespace"].endswith("0"):
            yield {**labels, "pod": f"old-{labels['pod']}"}, [each for each in samples if each[0] > REDEPLOY_SECONDS]
            samples = [each for each in samples if each[0] <= REDEPLOY_SECONDS]
        yield labels, samples


def panel_queries() -> Iterator[tuple[str, str, bool]]:
    dashboard = json.loads((PROJECT / "grafana/dashboards/accel-fleet.json").read_text(encoding="utf-8"))
    for panel in dashboard["panels"]:
        for target in panel.get("targets", []):
            expr = re.sub(r"\$[a-z]+", ".*", target["expr"].replace("$__range", f"{RANGE_SECONDS}s"))
            yield f"{panel['title']} ({target['refId']})", expr, target["instant"]


def measure(server: Prometheus, name: str, expr: str, instant: bool = True) -> tuple[float, int]:
    """Prints and returns the query's CPU seconds, with those of encoding its answer, and the samples that it read."""
    span = {"start": server.end - RANGE_SECONDS, "end": server.end, "step": SCRAPE_SECONDS}
    path, when = ("query", {"time": server.end}) if instant else ("query_range", span)
    before = server.cpu_seconds()
    for _ in range(REPEATS):
        answer = server.api(path, query=expr, stats="true", **when)
    seconds, samples = (server.cpu_seconds() - before) / REPEATS, answer["stats"]["samples"]["totalQueryableSamples"]
    print(f"{seconds * 1000:6.0f} ms of CPU {samples:10,} samples {len(answer['result']):6} series  {name}")
    return seconds, samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=1000)
    parser.add_argument("--gpus", type=int, default=4, help="on each host")
    parser.add_argument("--kernels", type=int, default=5, help="on each GPU, one of them a collective")
    parser.add_argument("--prometheus", default="prometheus", help="the program to run")
    options = parser.parse_args()
    rules, panels = read_rules(options.prometheus), list(panel_queries())
    queries = [rule.expr for rule in rules] + [expr for _, expr, _ in panels]
    # A graph reads all of its range.
    queries += [re.sub(r"}(?!\[)", "}[1h]", expr) for _, expr, instant in panels if not instant]
    with running(options.prometheus, {}) as server:
        server.write(each for host in range(options.hosts) for each in scraped(host, options.gpus, options.kernels))
        for rule in filter(lambda rule: rule.recorded, rules):
            server.write(recorded(server, rule, reach(rule.name, queries)))

        alert = next(rule.expr for rule in rules if rule.name == "AccelStraggler")
        found = [series["metric"] for series in server.api("query", query=alert, time=server.end)["result"]]
        planted = [(f"host{host}", "thermal") for host in range(0, options.hosts, 10)]
        if sorted((labels["instance"], labels["cause"]) for labels in found) != sorted(planted):
            raise SystemExit(f"{len(planted)} stragglers were planted, but the alert gives {found}")

        costs = [(60 / rule.seconds, *measure(server, rule.name, rule.expr)) for rule in rules]
        seconds, samples = sum(n * cpu for n, cpu, _ in costs), sum(n * read for n, _, read in costs)
        print(f"A minute of all rules: {seconds:.1f} s of CPU, {samples:,.0f} samples\n")
        cpu, read = zip(*(measure(server, *panel) for panel in panels), strict=True)
        print(f"The Fleet dashboard: {sum(cpu):.1f} s of CPU, {sum(read):,} samples")
        print(f"All {len(planted)} stragglers were found, and no others. Load average: {os.getloadavg()[1]:.1f}")


if __name__ == "__main__":
    main()
