"""Writes grafana/dashboards/*.json from this folder; with --check, fails if they are not current."""

import argparse
import json
import sys
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

import fleet
import frames
import kernels
import throttling
from page import dashboard

OUTPUT = Path(__file__).resolve().parent.parent / "dashboards"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="compare and write nothing")
    check = parser.parse_args().check
    wanted = {
        OUTPUT / f"{page.uid}.json": json.dumps(dashboard(page), cls=JSONEncoder, indent=1, ensure_ascii=False) + "\n"
        for page in (throttling.PAGE, frames.PAGE, kernels.PAGE, fleet.PAGE)
    }
    if not check:
        for path, text in wanted.items():
            path.write_text(text, encoding="utf-8")
    found = {path: path.read_text(encoding="utf-8") for path in OUTPUT.glob("*.json")}
    stale = sorted(path.name for path in wanted.keys() | found.keys() if wanted.get(path) != found.get(path))
    if stale:
        sys.exit(f"{', '.join(stale)}: not what grafana/source builds; run python3 grafana/source/build.py")


if __name__ == "__main__":
    main()
