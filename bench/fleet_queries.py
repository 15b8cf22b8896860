"""Times every query of the Fleet dashboard in a real Prometheus that holds an hour of recorded series for many hosts."""

import argparse
import json
import random
import socket
import statistics
import subprocess
import tempfile
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Iterator
from pathlib import Path

DASHBOARD = Path(__file__).resolve().parent.parent / "grafana/dashboards/accel-fleet.json"
RANGE_SECONDS, STEP_SECONDS, REPEATS = 3600, 15, 5
REASONS = [f',reason="{reason}"' for reason in ("thermal", "power", "voltage", "quota", "cap")]
# Each recorded series: its further label sets, and the highest value that it takes.
SERIES = {
    "instance:accel_throttled:ratio_rate5m": ([""], 1),
    "instance_reason:accel_throttled:ratio_rate5m": (REASONS, 1),
    "instance:accel_device_busy:max_ratio_rate5m": ([""], 1),
    "instance:accel_temperature_headroom_celsius:min": ([""], 40),
    "instance:accel_throttle_slowdown_seconds:max": ([""], 0.1),
    "instance:accel_sources_failing:count": ([""], 1),
}
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def history(hosts: int, end: int) -> Iterator[str]:
    noise = random.Random(1)
    for name, (label_sets, highest) in SERIES.items():
        for host in range(hosts):
            for labels in label_sets:
                series = f'{name}{{job="fleet",instance="host{host}"{labels}}}'
                for at in range(end - RANGE_SECONDS, end + 1, STEP_SECONDS):
                    yield f"{series} {noise.random() * highest:.3f} {at}\n"
    yield "# EOF\n"


def wait_until_ready(base: str) -> None:
    for _ in range(600):
        try:
            OPENER.open(f"{base}/-/ready").close()
            return
        except urllib.error.URLError:
            time.sleep(0.1)
    raise SystemExit("Prometheus did not start")


def timed(base: str, expr: str, instant: bool, end: int) -> tuple[float, int]:
    """The query's seconds, and how many series it returns."""
    for variable, value in {"$job": ".+", "$instance": ".+", "$__range": f"{RANGE_SECONDS}s"}.items():
        expr = expr.replace(variable, value)
    span = {"time": end} if instant else {"start": end - RANGE_SECONDS, "end": end, "step": STEP_SECONDS}
    url = f"{base}/api/v1/{'query' if instant else 'query_range'}?{urllib.parse.urlencode({'query': expr, **span})}"
    began = time.perf_counter()
    with OPENER.open(url) as reply:
        series = len(json.load(reply)["data"]["result"])
    return time.perf_counter() - began, series


def report(base: str, end: int) -> None:
    total = 0.0
    for panel in json.loads(DASHBOARD.read_text(encoding="utf-8"))["panels"]:
        for target in panel.get("targets", []):
            runs = [timed(base, target["expr"], target["instant"], end) for _ in range(REPEATS)]
            seconds = statistics.median(seconds for seconds, _ in runs)
            total += seconds
            print(f"{seconds * 1000:6.0f} ms {runs[0][1]:3} series  {panel['title']} ({target['refId']})")
    print(f"{total * 1000:6.0f} ms in all, one after another")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=1000)
    hosts = parser.parse_args().hosts
    end = int(time.time())
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/history", "w", encoding="utf-8") as file:
            file.writelines(history(hosts, end))
        Path(folder, "prometheus.yml").touch()
        backfill = ["promtool", "tsdb", "create-blocks-from", "--quiet", "openmetrics", "history", "data"]
        subprocess.run(backfill, cwd=folder, check=True)
        flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
        with subprocess.Popen(["prometheus", "--log.level=error", *flags], cwd=folder) as prometheus:
            try:
                wait_until_ready(f"http://{address}")
                report(f"http://{address}", end)
            finally:
                prometheus.terminate()


if __name__ == "__main__":
    main()
