#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Fails on an include that points to a higher layer. Run it at the top of a source tree."""
from __future__ import annotations

import re
import sys
from pathlib import Path
from typing import Iterator

# The folders of lib/, lowest first. Those that share a line may not include each other.
LAYERS = (
    "util",
    "lang",
    "kernel/symbols",
    "kernel/types",
    "user",
    "kernel/find",
    "compile",
    "engine",
    "session",
    "registry",
    "stat",
    "analysis",
    "recording",
    "format",
    "tools/doctor tools/dynevents tools/gen",
)
HEIGHTS = {f"lib/{folder}": height
           for height, line in enumerate(LAYERS) for folder in line.split()}
MODULE_ENGINE = Path("lib/engine/module")
# The private headers that the CLI may use. cli/cli.h says why.
SHARED_WITH_CLI = (Path("lib/util/json.h"), Path("lib/util/macros.h"))


def layer_of(path: Path) -> str | None:
    return next((folder for folder in HEIGHTS if path.is_relative_to(folder)), None)


def includes_of(source: Path) -> Iterator[tuple[int, Path]]:
    for number, line in enumerate(source.read_text().splitlines(), 1):
        name = re.match(r'\s*#\s*include\s*["<](.*)[">]', line)
        for base in (source.parent, Path(source.parts[0]), Path(), Path("lib")):
            if name and (base / name[1]).is_file():
                yield number, (base / name[1]).resolve().relative_to(Path.cwd())
                break


def objection(source: Path, header: Path) -> str | None:
    if source.parts[0] == "cli" and header in SHARED_WITH_CLI:
        return None
    if source.parts[0] != "lib":
        return None if header.parts[0] == source.parts[0] else "is private to the library"
    if header == Path("abi/ioctl.h") and not source.is_relative_to(MODULE_ENGINE):
        return f"is for {MODULE_ENGINE} alone"
    own, other = layer_of(source), layer_of(header)
    if header.parts[0] == "abi" or own == other:
        return None
    if own and other and HEIGHTS[other] < HEIGHTS[own]:
        return None
    return f"is not in a layer below {own}"


def faults() -> Iterator[str]:
    tops = map(Path, ("abi", "cli", "lib"))
    for source in sorted(path for top in tops for path in top.rglob("*.[ch]")):
        if source.parts[0] == "lib" and not layer_of(source):
            yield f"{source}: its folder is in no layer; add it to mk/layers.py"
            continue
        for number, header in includes_of(source):
            if reason := objection(source, header):
                yield f"{source}:{number}: {header} {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or 0)
