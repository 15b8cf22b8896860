"""The exporter, the programs, the browser and the made-up sensors of a soak."""

import contextlib
import os
import random
import shutil
import signal
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

PATIENCE_SECONDS = 60
ZONES = 8
# The exporter looks for new devices well within this.
SETTLE_SECONDS = 8
# Small, so that old incidents have to go.
INCIDENT_BYTES = 1_000_000


def resources(pid: int) -> tuple[int, int, int]:
    """Resident bytes, open descriptors and threads."""
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE"), len(os.listdir(f"/proc/{pid}/fd")), len(os.listdir(f"/proc/{pid}/task"))


class Exporter:
    def __init__(self, binary: Path, sysfs: Path, folder: Path) -> None:
        self.binary, self.sysfs, self.log, self.incidents = binary, sysfs, folder / "exporter.log", folder / "incidents"
        self.environment = os.environ | {"ACCEL_EXPORTER_ADDRESS": f"@accel-soak-{os.getpid()}"}
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        # One port throughout, so that the open page finds the exporter again.
        with socket.create_server(("127.0.0.1", 0)) as placeholder:
            self.port = placeholder.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        self.start()

    def start(self) -> None:
        command = [str(self.binary), f"--web.listen-address={self.address}", f"--path.sysfs={self.sysfs}"]
        command += [f"--incidents.dir={self.incidents}", f"--incidents.max-bytes={INCIDENT_BYTES}"]
        with self.log.open("ab") as log:
            earlier = log.tell()
            self.process = subprocess.Popen(command, env=self.environment, stderr=log)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.5)
            if b"listening on 127" in self.log.read_bytes()[earlier:]:
                return
        raise RuntimeError(f"the exporter did not start:\n{self.log.read_text()}")

    def incident_sizes(self) -> dict[str, int]:
        sizes = {}
        for file in self.incidents.iterdir():
            with contextlib.suppress(FileNotFoundError):
                sizes[file.name] = file.stat().st_size
        return sizes

    def has_a_client(self) -> bool:
        """Our own requests close their connections, so between them this is the browser."""
        rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines())
        return any(row[1].endswith(f":{self.port:04X}") and row[3] == "01" for row in rows)

    def stop(self, how: signal.Signals) -> int:
        self.process.send_signal(how)
        return self.process.wait(PATIENCE_SECONDS)

    def probe_environment(self) -> dict[str, str]:
        lines = subprocess.check_output([self.binary, "env"], env=self.environment, text=True).splitlines()
        return self.environment | dict(line.split("=", 1) for line in lines)

    def get(self, path: str) -> str:
        with self.opener.open(f"http://{self.address}{path}", timeout=PATIENCE_SECONDS) as response:
            return str(response.read().decode())

    def scrape(self) -> dict[str, float]:
        pairs = (line.rsplit(" ", 1) for line in self.get("/metrics").splitlines() if not line.startswith("#"))
        return {series: float(value) for series, value in pairs}


def open_page(url: str, profile: Path) -> subprocess.Popen[bytes]:
    # Without a debugging port, a headless browser ends once the page has loaded.
    flags = ["--headless", "--remote-debugging-port=0", "--disable-gpu", "--no-proxy-server", "--no-first-run"]
    flags += ["--disable-background-networking", "--disable-component-update", f"--user-data-dir={profile}"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    return subprocess.Popen(["chromium", *flags, url], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


class Program:
    def __init__(self, command: list[str], lines: int, app: str, environment: dict[str, str]) -> None:
        """`lines` is how many it prints when all is well."""
        self.app, self.lines, self.summary = app, lines, ""
        self.process = subprocess.Popen(
            command,
            env=environment | {"ACCEL_EXPORTER_APP": app},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def kill(self) -> None:
        self.process.kill()
        self.process.communicate()

    def finish(self) -> list[str]:
        """Waits for its end, and gives any sign of harm: a failure, or output that is not its own."""
        output, errors = self.process.communicate(timeout=PATIENCE_SECONDS)
        self.summary = " ".join(output.split())
        if self.process.returncode == 0 and not errors and len(output.splitlines()) == self.lines:
            return []
        return [f"{self.app} ended with {self.process.returncode}: {output!r} {errors!r}"]


class Host:
    """A sysfs of thermal zones. A zone that returns has a new name, as a replugged device may."""

    def __init__(self, root: Path) -> None:
        self.root, self.changes, self.changed_at = root, 0, time.monotonic()
        self.zones = [root / f"class/thermal/thermal_zone{index}" for index in range(ZONES)]
        for zone in self.zones:
            self.add(zone)

    def add(self, zone: Path) -> None:
        staged = self.root / "staged"
        staged.mkdir(parents=True)
        files = {"type": f"sensor-{self.changes}", "temp": 45000, "trip_point_0_type": "passive"}
        for name, value in (files | {"trip_point_0_temp": 85000}).items():
            (staged / name).write_text(f"{value}\n")
        zone.parent.mkdir(parents=True, exist_ok=True)
        staged.rename(zone)

    def change(self, chance: random.Random) -> None:
        """Removes a zone, or brings back the missing one."""
        self.changes, self.changed_at = self.changes + 1, time.monotonic()
        missing = [zone for zone in self.zones if not zone.exists()]
        if missing:
            self.add(missing[0])
        else:
            shutil.rmtree(chance.choice(self.zones))

    def present(self) -> int:
        return sum(zone.exists() for zone in self.zones)

    def is_settled(self) -> bool:
        return time.monotonic() - self.changed_at > SETTLE_SECONDS
