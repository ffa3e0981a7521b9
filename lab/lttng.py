# SPDX-License-Identifier: GPL-2.0
"""Debian's lttng-modules, built for a guest's kernel and kept in the cache."""
from __future__ import annotations

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from .build import kbuild_variables
from .catalog import LTTNG_MODULES, LTTNG_OLD_MODULES, LTTNG_ROOTS, LTTNG_SUITES
from .debian import Archive
from .host import LabError, cached, output_of, progress
from .kernels import UnpackedKernel

# Raise it when a change here makes cached builds out of date.
LAYOUT = 1
# LTTng's tables of system calls take as long to compile as all the rest, so build it as for an
# architecture that cannot trace them.
NO_SYSTEM_CALLS = "CONFIG_HAVE_SYSCALL_TRACEPOINTS"
# 2.16.0 sets its tables up even so.
LAB_HEADER = f"""#undef {NO_SYSTEM_CALLS}
int lttng_syscall_tables_init(void);
__attribute__((weak)) int lttng_syscall_tables_init(void) {{ return 0; }}
"""


@dataclass(frozen=True)
class BuiltLttng:
    directory: Path

    @property
    def source(self) -> Path:
        """As the package has it, with nothing built in it."""
        return next(self.directory.glob("tree/usr/src/lttng-modules-*"))

    @property
    def modules(self) -> Path:
        return self.directory / "modules"

    @property
    def variables(self) -> list[str]:
        """With these, make builds tapline_lttng.ko."""
        return [f"LTTNG_DIR={self.source}", f"LTTNG_TRACER={self.modules}/lttng-tracer.ko"]


def build(lttng: BuiltLttng, kernel: UnpackedKernel) -> None:
    work = lttng.directory / "work"
    shutil.copytree(lttng.source, work)
    (work / "lab.h").write_text(LAB_HEADER)
    modules = [*LTTNG_MODULES, *(module for module in LTTNG_OLD_MODULES
                                 if (work / f"src/{module}.c").exists())]
    output_of("env", "MAKEFLAGS=", "make", "-s", f"-j{len(os.sched_getaffinity(0))}",
              "-C", kernel.headers, f"M={work}/src", "CONFIG_LTTNG=m", f"{NO_SYSTEM_CALLS}=",
              "CONFIG_DEBUG_INFO_BTF_MODULES=", f"KCFLAGS=-g0 -include {work}/lab.h",
              *kbuild_variables(kernel), *(f"{module}.ko" for module in modules))
    lttng.modules.mkdir()
    for module in modules:
        shutil.copy(work / f"src/{module}.ko", lttng.modules)
    shutil.rmtree(work)


def suite_for(name: str) -> str:
    if name not in LTTNG_SUITES:
        raise LabError(f"the lab has LTTng for {', '.join(LTTNG_SUITES)}, but not for {name}")
    return LTTNG_SUITES[name]


def root_for(name: str) -> str:
    return LTTNG_ROOTS[suite_for(name)]


def fetch(kernel: UnpackedKernel) -> BuiltLttng:
    suite = suite_for(kernel.name)

    def fill(directory: Path) -> None:
        lttng = BuiltLttng(directory)
        Archive(suite, "amd64").unpack(["lttng-modules-dkms"], directory / "tree")
        progress(f"building {lttng.source.name} for Linux {kernel.release}, which is done once")
        build(lttng, kernel)

    recipe = (LAYOUT, kernel.directory, kernel.release, suite, LTTNG_MODULES)
    return BuiltLttng(cached(f"kernels/{kernel.name}-lttng", recipe, fill))


def stage(kernel: UnpackedKernel, tree: Path, fixtures: tuple[str, ...]) -> list[str]:
    """Puts LTTng's modules in a guest's tree, and returns what make needs to add ours."""
    lttng = fetch(kernel)
    shutil.copytree(lttng.modules, tree / f"usr/lib/modules/{kernel.release}/extra",
                    dirs_exist_ok=True)
    return [*lttng.variables, f"LTTNG_FIXTURES={' '.join(fixtures)}", "install-lttng-fixtures"]
