"""The exporter, the programs and the made-up sensors of a soak."""

import os
import random
import re
import shutil
import signal
import subprocess
import time
import urllib.request
from pathlib import Path

PATIENCE_SECONDS = 60
ZONES = 8
# The exporter looks for new devices well within this.
SETTLE_SECONDS = 8


def resources(pid: int) -> tuple[int, int]:
    """Resident bytes and open descriptors."""
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE"), len(os.listdir(f"/proc/{pid}/fd"))


class Exporter:
    def __init__(self, binary: Path, sysfs: Path, log: Path) -> None:
        self.binary, self.sysfs, self.log = binary, sysfs, log
        self.environment = os.environ | {"ACCEL_EXPORTER_ADDRESS": f"@accel-soak-{os.getpid()}"}
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self.start()

    def start(self) -> None:
        command = [str(self.binary), "--web.listen-address=127.0.0.1:0", f"--path.sysfs={self.sysfs}"]
        with self.log.open("ab") as log:
            earlier = log.tell()
            self.process = subprocess.Popen(command, env=self.environment, stderr=log)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.5)
            if found := re.search(rb"listening on (127\S+)\n", self.log.read_bytes()[earlier:]):
                self.address = found[1].decode()
                return
        raise RuntimeError(f"the exporter did not start:\n{self.log.read_text()}")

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


class Program:
    def __init__(self, steady: Path, app: str, frames: int, environment: dict[str, str]) -> None:
        self.app, self.summary = app, ""
        self.process = subprocess.Popen(
            [steady, str(frames)],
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
        self.summary = output.strip()
        if self.process.returncode == 0 and not errors and len(output.splitlines()) == 1:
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
