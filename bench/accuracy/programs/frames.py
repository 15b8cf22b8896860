"""The frame loop of the Python programs: PROGRAM VARIANT FPS SECONDS CHANGE AT SIZE, as loop.c has them."""

import math
import statistics
import sys
import time
from collections.abc import Callable

VARIANT = sys.argv[1]
FPS, SECONDS = float(sys.argv[2]), float(sys.argv[3])
CHANGE, AT, SIZE = sys.argv[4], float(sys.argv[5]), float(sys.argv[6])


def compute(turns: float) -> None:
    sum(turn * turn for turn in range(int(turns)))


def run(frame: Callable[[float], None]) -> None:
    """`frame` is told how many times its usual size its input is."""
    began = time.monotonic()
    compute(1e5)
    turns_a_second = 1e5 / (time.monotonic() - began)
    usual: list[float] = []
    origin, count = math.inf, 0
    # A change may take the rest of the time to compile for.
    while time.monotonic() - origin < SECONDS or (CHANGE == "batch" and count < len(usual) + 100):
        if FPS and usual:
            time.sleep(-(time.monotonic() - origin) % (1 / FPS))
        began = time.monotonic()
        change = CHANGE if began - origin >= AT else "none"
        extra = (SIZE - 1) * statistics.median(usual[-20:] or [0])
        if change == "cpu":
            compute(extra * turns_a_second)
        elif change == "sleep":
            time.sleep(SIZE / FPS if FPS else extra)
        frame(SIZE if change in ("range", "batch") else 1)
        ended = time.monotonic()
        origin, count = min(origin, ended), count + 1
        if change == "none":
            usual.append(ended - began)
        print(f"{ended:.6f} {ended - began:.6f}", flush=True)
