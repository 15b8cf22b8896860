#!/usr/bin/env python3
"""Fail if a manifest lists a dependency that its crate's source never names. It compiles nothing."""

import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parent.parent
# Listed only to hold back the version that another dependency uses.
PINS = {"cl3"}
SOURCES = {
    "dependencies": ["src", "targets"],
    "dev-dependencies": ["src", "tests", "bench", "benches", "examples"],
    "build-dependencies": ["build.rs"],
}


def source(crate: Path, places: list[str]) -> str:
    files = [file for place in places for file in [crate / place, *(crate / place).rglob("*.rs")] if file.is_file()]
    files += [file.parent / path for file in files for path in re.findall(r'#\[path = "(\.\..+)"\]', file.read_text())]
    return re.sub(r"^\s*//.*", "", "".join(file.read_text() for file in files), flags=re.MULTILINE)


def unused(path: Path) -> Iterator[str]:
    manifest: dict[str, Any] = tomllib.loads(path.read_text())
    for table in [manifest, *manifest.get("target", {}).values()]:
        for kind, places in SOURCES.items():
            code = source(path.parent, places)
            for name in table.get(kind, {}).keys() - PINS:
                # The library of rustls-webpki is webpki.
                crate = {"rustls-webpki": "webpki"}.get(name, name).replace("-", "_")
                if not re.search(rf"(?<![\w:]){crate}::|\buse {crate}\b", code):
                    yield f"{path.relative_to(PROJECT)}: {name} is in [{kind}] and is not used"


if __name__ == "__main__":
    members = tomllib.loads((PROJECT / "Cargo.toml").read_text())["workspace"]["members"]
    manifests = ["Cargo.toml", "fuzz/manifest.toml", *(f"{member}/Cargo.toml" for member in members)]
    sys.exit("\n".join(line for manifest in manifests for line in unused(PROJECT / manifest)) or None)
