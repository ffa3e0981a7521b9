# SPDX-License-Identifier: GPL-2.0
"""Runs tests/release: tapline as a user installs it."""
from __future__ import annotations

import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from . import kernels, lttng
from .build import HOST_VARIABLES, Builder
from .host import CHECKOUT, LabError, progress
from .jobs import Job
from .machine import Guest, GuestFailure
from .tally import Tally

# Debian 12's own kernel, and the quickest to build for under emulation.
GUEST = Guest("6.1", timeout=3 * 3600)


def install_from_source(builder: Builder, scratch: Path) -> int:
    environment = {name: value for name, value in os.environ.items()
                   if name not in (*HOST_VARIABLES, "BUILD")}
    kernel = kernels.fetch(GUEST.kernel)
    built = lttng.fetch(kernel)
    command = [CHECKOUT / "tests/release/source.sh", kernel.headers, built.source,
               built.modules / "lttng-tracer.ko"]
    return subprocess.call(command, cwd=scratch, env=environment, stdin=subprocess.DEVNULL)


TESTS = {"source": install_from_source}


def jobs(builder: Builder, names: list[str], tally: Tally) -> list[Job]:
    def run(name: str) -> None:
        with tempfile.TemporaryDirectory(prefix="tapline-release.") as scratch:
            try:
                status = TESTS[name](builder, Path(scratch))
            except GuestFailure as failure:
                progress(str(failure))
                status = 1
        tally.add(not status, [f"release: {name}"] if status else [])

    for name in set(names) - set(TESTS):
        raise LabError(f"the release tests are {' and '.join(TESTS)}, not {name}")
    return [partial(run, name) for name in names or TESTS]
