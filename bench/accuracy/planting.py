"""The causes that are brought on from outside a program. Each lasts until its stack is closed."""

import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

TICKS = os.sysconf("SC_CLK_TCK")


def start(stack: ExitStack, command: list[str]) -> None:
    process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
    stack.callback(process.kill)


def hogs(stack: ExitStack) -> None:
    for _ in range(2 * len(os.sched_getaffinity(0))):
        start(stack, ["sh", "-c", "ulimit -t 60; while :; do :; done"])


def family(pid: int) -> list[int]:
    children = " ".join(file.read_text() for file in Path(f"/proc/{pid}/task").glob("*/children")).split()
    return [pid, *(descendant for child in children for descendant in family(int(child)))]


def cpu_seconds(pid: int) -> float:
    """Of a process and all that it has started."""
    fields = (Path(f"/proc/{each}/stat").read_text().rpartition(")")[2].split() for each in family(pid))
    return sum(int(ticks) for own in fields for ticks in own[11:15]) / TICKS


def quota(stack: ExitStack, pid: int, cpus: float) -> None:
    """It needs the right to make a control group."""
    root, file, limit = Path("/sys/fs/cgroup/cpu"), "cpu.cfs_quota_us", str(max(round(cpus * 100_000), 1000))
    if not (root / "cgroup.procs").exists():
        root, file, limit = root.parent, "cpu.max", f"{limit} 100000"
    group = root / f"accel-bench-{os.getpid()}"
    group.mkdir()
    stack.callback(group.rmdir)
    (group / file).write_text(limit)
    for each in family(pid):
        (group / "cgroup.procs").write_text(str(each))
