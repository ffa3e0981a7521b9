# SPDX-License-Identifier: GPL-2.0
"""What guests get from Debian's kernel sources: the ftrace selftests and their sample module."""
from __future__ import annotations

import shutil
from pathlib import Path

from .build import kbuild_variables
from .catalog import KERNELS
from .host import cached, output_of
from .kernels import UnpackedKernel
from .own_kernel import unpack_source

SELFTESTS = "tools/testing/selftests/ftrace"
SAMPLE = "samples/trace_events"
SAMPLE_MODULE = "trace-events-sample.ko"


def fetch(name: str) -> Path:
    """Returns a tree with just those two directories of a guest kernel's source."""
    kernel = KERNELS[name]
    return cached(f"sources/{kernel.series}", (kernel.suite, SELFTESTS, SAMPLE),
                  lambda directory: unpack_source(kernel, directory, SAMPLE, SELFTESTS))


def sample_module(kernel: UnpackedKernel) -> Path:
    def fill(directory: Path) -> None:
        shutil.copytree(fetch(kernel.name) / SAMPLE, directory, dirs_exist_ok=True)
        output_of("env", "MAKEFLAGS=", "make", "-C", kernel.headers, f"M={directory}",
                  "CONFIG_SAMPLE_TRACE_EVENTS=m", *kbuild_variables(kernel), "modules")

    recipe = (kernel.directory, kernel.release)
    return cached(f"sources/{kernel.name}-sample", recipe, fill) / SAMPLE_MODULE


def stage_selftests(name: str, kernel: UnpackedKernel, tree: Path) -> None:
    """Gives a guest that runs kernel the selftests of the kernel called name."""
    shutil.copytree(fetch(name) / SELFTESTS, tree / "usr/share/ftrace-selftests")
    modules = tree / f"usr/lib/modules/{kernel.release}/extra"
    modules.mkdir(parents=True, exist_ok=True)
    shutil.copy(sample_module(kernel), modules)
