#!/usr/bin/env python3
"""Explains each run that record.py made, and scores the report against what the program measured of itself."""

import argparse
import json
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

from cases import ANSWERS

SLOWDOWN = 1.2
COUNT_TOLERANCE = 0.02
# In frames: how far from a planted recompile its hitch may be.
ONSET_TOLERANCE = 3


def verdict(truth: dict[str, Any], named: str | None) -> str:
    # The time between requests is their sender's business.
    measures = ["work"] if truth["on_request"] else ["work", "interval"]
    slowed = any(truth["after"][measure] >= SLOWDOWN * truth["before"][measure] for measure in measures)
    if truth["change"] not in ANSWERS:
        return "not steady" if slowed else "false alarm" if named else "quiet"
    if not slowed:
        return "too small"
    if named in ANSWERS[truth["change"]]:
        return "right"
    return {None: "missed", "unexplained": "unexplained"}.get(named, "wrong")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--exporter", type=Path, default=Path("target/release/accel-exporter"))
    parser.add_argument("--tuning", action="store_true", help="score the programs that are not held out")
    flags = parser.parse_args()
    counts = Counter[str]()
    for file in sorted(flags.folder.glob("*.json")):
        truth = json.loads(file.read_text())
        if truth["held_out"] == flags.tuning:
            continue
        command = [flags.exporter, "explain", file.with_suffix(".rec"), "--json=-"]
        report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        named = report["slowdowns"][0]["causes"][0]["cause"] if report["slowdowns"] else None
        outcome, found = verdict(truth, named), report["frames"]["count"]
        if truth["change"] == "recompile":
            hitched = any(abs(hitch["frame"] - truth["onset"]) <= ONSET_TOLERANCE for hitch in report["hitches"])
            outcome = "wrong" if named else "right" if hitched else "missed"
        counted = abs(found - truth["frames"]) <= COUNT_TOLERANCE * truth["frames"]
        counts.update([outcome, "runs", "counted" if counted else "miscounted"])
        if outcome not in ("right", "quiet") or not counted:
            growth = truth["after"]["work"] / truth["before"]["work"]
            print(f"{file.stem}: {outcome} ({named}); work × {growth:.2f}; {found} of {truth['frames']} frames")
    planted = sum(counts[outcome] for outcome in ("right", "wrong", "missed", "unexplained"))
    print(f"""
| Of {counts["runs"]} runs | |
|---|---|
| Largest cause right | {counts["right"]} of {planted} |
| A wrong cause; `unexplained`; no slowdown found | {counts["wrong"]}; {counts["unexplained"]}; {counts["missed"]} |
| Steady runs that report a slowdown | {counts["false alarm"]} of {counts["false alarm"] + counts["quiet"]} |
| Frames counted within 2 % | {counts["counted"]} of {counts["runs"]} |
| Left out: planted, but under 20 %; steady, but slowed by 20 % | {counts["too small"]}; {counts["not steady"]} |""")


if __name__ == "__main__":
    main()
