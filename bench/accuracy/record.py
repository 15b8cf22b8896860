#!/usr/bin/env python3
"""Records the runs of the accuracy benchmark, each with what its program measured of itself. Runs that are there stay."""

import argparse
import json
import os
import re
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import planting
from cases import PROGRAMS_FOLDER, Case, cases

# Of all CPUs. Other work on the machine is a cause that nobody planted, so such a run is not kept.
MOST_FOREIGN_LOAD = 0.05
WARM_UP_SECONDS = 1.0
VULKAN_LOOP = "vulkan/loop"
RIVAL = "double finish 0 8 0 60 none 0 1"


def foreign_cpu_seconds() -> float:
    user, nice, system, _idle, _waiting, *others = map(int, Path("/proc/stat").read_text().split()[1:9])
    return (user + nice + system + sum(others)) / planting.TICKS - sum(os.times()[:4])


def measured(frames: list[tuple[float, float]], paced: bool) -> dict[str, float]:
    """The mean interval and work of frames, each given as its end and its work."""
    interval = (frames[-1][0] - frames[0][0]) / (len(frames) - 1)
    return {
        "interval": interval,
        "work": sum(work for _, work in frames[1:]) / (len(frames) - 1) if paced else interval,
    }


def record(case: Case, exporter: Path, loop: Path, recording: Path) -> dict[str, object]:
    at, size = case.draw()
    command = [str(exporter), "run", f"--record={recording}", f"--exporter-address={recording.parent}/none.sock", "--"]
    command += ["sh", "-c", 'echo $$; exec "$@"', "sh", *case.command(loop, recording.parent / VULKAN_LOOP)]
    environment = {"OPENCV_OPENCL_DEVICE": ":CPU:", "DEV": "CL", "OPENBLAS_NUM_THREADS": "1"}
    environment |= {"WGPU_BACKEND_TYPE": "Vulkan"} | os.environ
    frames: list[tuple[float, float]] = []
    with ExitStack() as planted, recording.with_suffix(".txt").open("w") as log:
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=log, text=True) as run:
            assert run.stdout
            pid, onset, used = int(run.stdout.readline()), 0, 0.0
            for line in run.stdout:
                end, work = map(float, line.split())
                frames.append((end, work))
                if len(frames) == 1:
                    used = planting.cpu_seconds(pid)
                if onset or end - frames[0][0] < at:
                    continue
                onset = len(frames) - 1
                if case.change == "hogs":
                    planting.hogs(planted)
                elif case.change == "quota":
                    planting.quota(planted, pid, (planting.cpu_seconds(pid) - used) / at / size)
                elif case.change == "rival":
                    planting.start(planted, [str(loop), *RIVAL.split()])
        if run.returncode:
            raise SystemExit(f"{case.name} failed; see {log.name}")
    warm = [frame for frame in frames[:onset] if frame[0] - frames[0][0] >= WARM_UP_SECONDS]
    # The first frames after a change may build kernels for it, which is no lasting slowdown.
    before, after = (measured(side, case.program.pace != 0) for side in (warm, frames[onset + 2 :]))
    facts: dict[str, object] = {"program": case.program.name, "held_out": case.program.held_out, "change": case.change}
    facts |= {"on_request": case.program.pace < 0}
    return facts | {"frames": len(frames), "onset": onset, "before": before, "after": after}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--exporter", type=Path, default=Path("target/release/accel-exporter"))
    parser.add_argument("--loop", type=Path, help="programs/loop.c, already built")
    parser.add_argument(
        "--gpu", action="store_true", help="the first OpenCL device is a GPU: run only the loops, and PyTorch"
    )
    parser.add_argument("--steady", type=int, default=9, help="runs of each program")
    parser.add_argument("--only", default="", metavar="REGEX", help="of the runs' names")
    parser.add_argument("--list", action="store_true", help="only name the runs that are still to be made")
    flags = parser.parse_args()
    folder, loop = flags.folder.resolve(), (flags.loop or flags.folder / "loop").resolve()
    folder.mkdir(parents=True, exist_ok=True)
    if not loop.exists():
        subprocess.run(["cc", "-O2", PROGRAMS_FOLDER / "loop.c", "-o", loop, "-lOpenCL", "-lm", "-pthread"], check=True)
    for case in (case for case in cases(flags.gpu, flags.steady) if re.search(flags.only, case.name)):
        truth = folder / f"{case.name}.json"
        if truth.exists():
            continue
        if flags.list:
            print(case.name)
            continue
        if case.program.uses_vulkan and not (folder / VULKAN_LOOP).exists():
            build = PROGRAMS_FOLDER.resolve().parents[2] / "tests/probe/vulkan/build.sh"
            (folder / VULKAN_LOOP).parent.mkdir(exist_ok=True)
            subprocess.run([build, "loop"], cwd=(folder / VULKAN_LOOP).parent, check=True)
        began, foreign = time.monotonic(), foreign_cpu_seconds()
        facts = record(case, flags.exporter.resolve(), loop, truth.with_suffix(".rec"))
        load = (foreign_cpu_seconds() - foreign) / (time.monotonic() - began)
        if load <= MOST_FOREIGN_LOAD * (os.cpu_count() or 1):
            truth.write_text(json.dumps(facts))
        print(case.name, "" if truth.exists() else f"is not kept: other programs used {load:.2f} CPUs", flush=True)


if __name__ == "__main__":
    main()
