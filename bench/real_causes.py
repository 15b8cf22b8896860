#!/usr/bin/env python3
"""Measures how often `run` names a real cause that is brought on midway through the camera example, on PoCL.

Other work on the machine is a real cause too, so the rates are those of a quiet machine only if it is quiet.
The quota needs the right to make a control group.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

FRAMES = 260
ONSET = 120
ON_TIME = range(ONSET - 5, ONSET + 6)
# For a cause that is brought on from outside, once the program has said that it is at the onset.
SOON_AFTER = range(ONSET - 5, ONSET + 61)
# On one CPU, a hog competes the same on a machine of any size.
ON_ONE_CPU = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]


class Unavailable(Exception):
    pass


def start_hog(stack: ExitStack) -> None:
    hog = stack.enter_context(subprocess.Popen([*ON_ONE_CPU, "sh", "-c", "ulimit -t 120; while :; do :; done"]))
    stack.callback(hog.kill)


def start_hogs(stack: ExitStack, _program: str) -> None:
    for _ in range(3):
        start_hog(stack)


def confine(stack: ExitStack, program: str) -> None:
    """To a fifth of a CPU."""
    root, file, limit = Path("/sys/fs/cgroup/cpu"), "cpu.cfs_quota_us", "20000"
    if not (root / "cgroup.procs").exists():
        root, file, limit = root.parent, "cpu.max", "20000 100000"
    group = root / f"accel-bench-{os.getpid()}"
    try:
        group.mkdir()
        stack.callback(group.rmdir)
        (group / file).write_text(limit)
        (group / "cgroup.procs").write_text(program)
    except OSError as error:
        raise Unavailable(f"no control group: {error.strerror}") from error


@dataclass
class Case:
    name: str
    cause: str | None
    flags: tuple[str, ...] = ()
    midway: Callable[[ExitStack, str], None] | None = None
    busy_neighbour: bool = False


CASES = [
    Case("hogs", "cpu_contention", midway=start_hogs),
    Case("quota", "quota", midway=confine),
    Case("larger-range", "more_work", ("--grow=3",)),
    Case("more-passes", "host_work", ("--extra-passes=14",)),
    Case("disk-writes", "host_blocked", ("--sync-to=log", "--sync-writes=60")),
    Case("busy-neighbour", None, busy_neighbour=True),
]


def largest_cause(case: Case, build: Path, recording: Path | None) -> tuple[str | None, int | None]:
    """Runs the case once, and gives the cause that the report puts first, with its first frame."""
    with ExitStack() as stack:
        # Beside the build, since the temporary folder may have no disk to wait for.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=build)))
        if case.busy_neighbour:
            start_hog(stack)
        command = [str(build / "accel-exporter"), "run", "--json=report.json", "--exporter-address=none.sock"]
        command += [f"--record={recording}"] if recording else []
        command += ["--", *ON_ONE_CPU, "sh", "-c", 'echo $$; exec "$@"', "sh", str(build / "examples/camera_pipeline")]
        command += ["--width=256", "--height=192", "--threads=2", f"--frames={FRAMES}", f"--change-at={ONSET}"]
        environment = os.environ | {"POCL_MAX_PTHREAD_COUNT": "1"}
        pipe = subprocess.PIPE
        with subprocess.Popen([*command, *case.flags], cwd=folder, env=environment, stdout=pipe, stderr=pipe) as run:
            assert run.stdout
            program = run.stdout.readline().decode()
            if run.stdout.readline().decode() == f"frame {ONSET}\n" and case.midway:
                case.midway(stack, program)
            _, errors = run.communicate()
        if run.returncode:
            sys.exit(f"{case.name} failed:\n{errors.decode()}")
        slowdowns = json.loads((folder / "report.json").read_text())["slowdowns"]
    return (slowdowns[0]["causes"][0]["cause"], slowdowns[0]["first_frame"]) if slowdowns else (None, None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("target/release"), help="holds the exporter and examples/")
    parser.add_argument("--runs", type=int, default=10, help="for each case")
    parser.add_argument("--case", action="append", choices=[case.name for case in CASES], help="only this; repeatable")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where to keep a recording of each run")
    flags = parser.parse_args()
    if flags.keep:
        flags.keep.mkdir(parents=True, exist_ok=True)

    print("| Case | Should name | Right, and on time | Named instead |\n|---|---|---|---|")
    for case in (case for case in CASES if not flags.case or case.name in flags.case):
        misses = []
        try:
            for number in range(flags.runs):
                recording = flags.keep and flags.keep.resolve() / f"{case.name}-{number}.rec"
                cause, frame = largest_cause(case, flags.build.resolve(), recording)
                if cause != case.cause or (cause and frame not in (SOON_AFTER if case.midway else ON_TIME)):
                    misses.append(f"{cause} at frame {frame}" if cause else "nothing")
            rate = f"{flags.runs - len(misses)} of {flags.runs}"
        except Unavailable as why:
            rate = f"skipped: {why}"
        print(f"| {case.name} | {case.cause or 'nothing'} | {rate} | {', '.join(misses)} |", flush=True)
    print(f"\nLoad average over the last minute: {os.getloadavg()[0]:.1f}, on {os.cpu_count()} CPUs.")


if __name__ == "__main__":
    main()
