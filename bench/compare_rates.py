#!/usr/bin/env python3
"""Measure how often `compare` passes an unchanged program, and fails one whose kernel does 20 % more.

It runs bench/probe/launch.c on the first GPU, or else any device. No run is in two pairs of one kind.
Exits 1 if either rate is below 19 in 20.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
TRIAL_SPINS = 100_000
KERNEL_MICROSECONDS = 2000
SLOWER = 1.2
TARGET = 0.95


def output(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    if done.returncode > 1 or not done.stdout:
        sys.exit(done.stderr)
    return done.stdout


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exporter", type=Path, default=HERE.parent / "target/release/accel-exporter")
    parser.add_argument("--program", type=Path, help="launch.c, already built [default: build it with cc]")
    parser.add_argument("--pairs", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=2.0, help="of each run; a pair takes three")
    parser.add_argument("--keep", type=Path, help="a folder for the recordings")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = flags.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        program = flags.program or Path(scratch) / "launch"
        if not flags.program:
            subprocess.run(["cc", "-O2", HERE / "probe/launch.c", "-o", program, "-lOpenCL"], check=True)
        # The kernel is sized once, so that every run has the same work.
        each, _, device = output(program, "plain", 200, 1, TRIAL_SPINS).strip().split(" ", 2)
        spins = TRIAL_SPINS * KERNEL_MICROSECONDS / float(each)
        launches = round(flags.seconds * 1e6 / KERNEL_MICROSECONDS)

        def record(name: str, factor: float) -> Path:
            path = folder / f"{name}.rec"
            command = [program, "plain", launches, 1, round(spins * factor)]
            output(flags.exporter, "run", "--frame-kernel", "relax", "--record", path, "--", *command)
            return path

        passed = named = 0
        for pair in range(flags.pairs):
            before = record(f"{pair}-before", 1)
            same, slower = (
                json.loads(output(flags.exporter, "compare", before, record(f"{pair}-{name}", factor), "--json=-"))
                for name, factor in [("same", 1), ("slower", SLOWER)]
            )
            passed += not same["regression"]
            named += any(kernel["name"] == "relax" and kernel["regression"] for kernel in slower["kernels"])
    print(f"{device}, runs of {flags.seconds:g} s")
    print(f"unchanged: {passed} of {flags.pairs} pass")
    print(f"kernel 20 % slower: {named} of {flags.pairs} fail and name it")
    return int(min(passed, named) < TARGET * flags.pairs)


if __name__ == "__main__":
    sys.exit(main())
