# SPDX-License-Identifier: GPL-2.0
"""Puts Python under guard.c, so that nothing that it starts can trace this machine."""
from __future__ import annotations

import ctypes
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable

from .host import CHECKOUT, cached, output_of

SOURCES = [CHECKOUT / name for name in ("lab/guard.c", "lab/guarded.c", "abi/ioctl.h")]
# sudo does not work under an ordinary user's filter. This thread is older than the filter.
sudo_thread = ThreadPoolExecutor(1)


def built() -> Path:
    def fill(directory: Path) -> None:
        compiler: list[str | Path] = ["cc", "-O2", "-iquote", CHECKOUT, SOURCES[0]]
        output_of(*compiler, "-shared", "-fPIC", "-o", directory / "guard.so")
        output_of(*compiler, SOURCES[1], "-o", directory / "guarded")

    return cached("guard/guard", [path.read_text() for path in SOURCES], fill)


def install() -> None:
    """It covers this thread, and the threads and processes that start from it afterwards."""
    if os.getuid():
        sudo_thread.submit(os.getuid).result()
    ctypes.CDLL(str(built() / "guard.so"))


def run_as_root(command: list[str | Path], run: Callable[[list[str | Path]], int]) -> int:
    """Root gets a filter of its own before the command starts."""
    if not os.getuid():
        return run(command)
    return sudo_thread.submit(run, ["sudo", built() / "guarded", *command]).result()
