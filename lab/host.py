# SPDX-License-Identifier: GPL-2.0
"""Running programs on the host, and the cache that the lab keeps there."""
from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import Callable, Iterator

CHECKOUT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("TAPLINE_CACHE") or
             Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tapline").resolve()


class LabError(Exception):
    """A failure whose message is all that the user needs."""


def progress(message: str) -> None:
    print(f"lab: {message}", file=sys.stderr, flush=True)


def output_of(*command: str | Path, cwd: Path | None = None) -> str:
    """Runs a command quietly; what it printed is shown only if it fails."""
    try:
        done = subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True,
                              text=True, errors="replace", env={**os.environ, "LC_ALL": "C"})
    except FileNotFoundError:
        raise LabError(f"{command[0]} is not installed; run 'make deps'") from None
    if done.returncode:
        raise LabError(f"{command[0]} failed with status {done.returncode}:\n"
                       f"{done.stdout[-2000:]}{done.stderr[-4000:]}")
    return done.stdout


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:10]


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps other lab commands away from path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            progress(f"waiting for another command that is using {path}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name: str, recipe: object, fill: Callable[[Path], None]) -> Path:
    """Returns a cache directory, which fill() populates once for each distinct recipe.

    The marker is written last, so what an interrupted run left is thrown away. So is a directory
    that has been moved, since headers and toolchains hold their own paths.
    """
    directory = CACHE / f"{name}-{digest(recipe)}"
    marker = directory / "complete"

    def complete() -> bool:
        return marker.exists() and marker.read_text() == str(directory)

    if not complete():
        with locked(directory):
            if not complete():
                shutil.rmtree(directory, ignore_errors=True)
                directory.mkdir()
                fill(directory)
                marker.write_text(str(directory))
    return directory


def make_image(tree: Path, image: Path) -> None:
    """Packs a tree as an uncompressed file system, the cheapest kind to read under emulation."""
    output_of("mkfs.erofs", "--all-root", "--quiet", "-x-1", image, tree)
