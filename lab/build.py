# SPDX-License-Identifier: GPL-2.0
"""Drives the Makefile with a guest's compiler, headers and libraries."""
from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from . import roots
from .catalog import GNU_TRIPLETS, KERNELS
from .host import CHECKOUT, LabError, digest, locked, output_of, progress
from .kernels import UnpackedKernel

# What an outer make, or the user's shell, meant for the host's own build.
HOST_VARIABLES = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "KDIR", "PREFIX", "DESTDIR", "ROOT")


@dataclass(frozen=True)
class Builder:
    # As make is given it: relative to the checkout, whose own path make may not be able to take.
    directory: Path
    partial: bool = False

    def make(self, arguments: list[str], environment: dict[str, str] | None = None,
             lock: str = "host") -> None:
        """Builds that name the same lock share files, and take turns."""
        inherited = {name: value for name, value in os.environ.items()
                     if name not in HOST_VARIABLES}
        command = ["make", "-s", f"-j{len(os.sched_getaffinity(0))}", "WERROR=1", *arguments]
        with locked(CHECKOUT / self.directory / lock):
            status = subprocess.call(command + ["-k"] * self.partial, cwd=CHECKOUT, stdout=2,
                                     stdin=subprocess.DEVNULL,
                                     env={**inherited, **(environment or {})})
        if status and not self.partial:
            raise LabError("the build failed")
        if status:
            progress("going on without what did not build")

    def module_directory(self, kernel: UnpackedKernel) -> Path:
        return self.directory / "guest" / kernel.release

    def make_for(self, kernel: UnpackedKernel, arguments: list[str],
                 kbuild_flags: str = "") -> None:
        root = roots.fetch(kernel.arch)
        sysroot, triplet = root / "tree", GNU_TRIPLETS[kernel.arch]
        environment = {
            "PKG_CONFIG_SYSROOT_DIR": str(sysroot),
            "PKG_CONFIG_LIBDIR": f"{sysroot}/usr/lib/{triplet}/pkgconfig:"
                                 f"{sysroot}/usr/share/pkgconfig",
        }
        kbuild_flags = " ".join([kbuild_flags, *kbuild_variables(kernel)])
        self.make([f"BUILD={self.directory}/guest/{kernel.arch}",
                   f"CC={triplet}-gcc-12 --sysroot={sysroot}", f"AR={triplet}-ar",
                   # The peers root has libfuse3 under another soname.
                   "FUSE_LIBS=-l:libfuse3.a",
                   f"MODULE_BUILD={self.module_directory(kernel)}", f"KDIR={kernel.headers}",
                   f"KBUILD_FLAGS={kbuild_flags}", "LTTNG_DIR=",
                   f"NO_KMOD={'' if takes_kmod(kernel) else 1}", *arguments], environment,
                  kernel.arch)

    def collect_modules(self, kernel: UnpackedKernel, targets: list[str]) -> Path:
        """Builds modules and returns one directory that holds them all."""
        directory = self.directory / "modules" / kernel.name
        self.make_for(kernel, [f"DESTDIR={directory}", "MODULEDIR=/", *targets])
        return CHECKOUT / directory

    def stage(self, kernel: UnpackedKernel, tree: Path, more: Sequence[str] = ()) -> None:
        """Installs into tree everything of ours that a guest gets. more is for make."""
        modules = f"usr/lib/modules/{kernel.release}"
        self.make_for(kernel, [f"DESTDIR={tree}", "PREFIX=/usr", f"MODULEDIR=/{modules}/extra",
                               "MANDIR=", "install-user", *module_targets(kernel),
                               "install-programs", *more])
        ours = sorted((tree / modules).glob("extra/*.ko"))
        shutil.copytree(self.module_index(kernel, ours), tree / modules, dirs_exist_ok=True)

    def module_index(self, kernel: UnpackedKernel, ours: list[Path]) -> Path:
        """Runs depmod, which takes seconds, only when what it would find has changed."""
        facts = [(module.name, re.findall(rb"(?:depends=|alias=|softdep=|__ksymtab_)[^\0]*",
                                          module.read_bytes())) for module in ours]
        index = CHECKOUT / self.module_directory(kernel) / f"index-{digest((kernel, facts))}"
        with locked(index):
            if not index.exists():
                with tempfile.TemporaryDirectory(dir=index.parent) as base:
                    run_depmod(kernel, ours, Path(base)).rename(index)
        return index


def takes_kmod(kernel: UnpackedKernel) -> bool:
    return "module" in KERNELS[kernel.name].engines


def module_targets(kernel: UnpackedKernel) -> list[str]:
    return ["install-kmod"] * takes_kmod(kernel) + ["install-fixtures"]


def kbuild_variables(kernel: UnpackedKernel) -> list[str]:
    """Those that choose the compiler for its modules."""
    toolchain, triplet = KERNELS[kernel.name].toolchain, GNU_TRIPLETS[kernel.arch]
    if toolchain:
        programs = roots.fetch_toolchain(toolchain) / "usr/bin"
        return [f"CROSS_COMPILE={programs}/{triplet}-", f"PAHOLE={programs}/pahole",
                f"CC={programs}/{triplet}-{toolchain}"]
    if KERNELS[kernel.name].configs:
        compiler = KERNELS[kernel.name].compiler
        name, _, suffix = compiler.partition("=")
        # Kbuild would inherit the CC that is meant for user space, which outranks LLVM.
        return [compiler, f"CC=clang{suffix}"] if name == "LLVM" else [compiler]
    if not takes_kmod(kernel):
        # Before 5.18 the kernel was written in C89, and the test modules are not.
        return ["CFLAGS_MODULE='-std=gnu11 -Wno-declaration-after-statement'"]
    return [] if kernel.arch == "amd64" else [f"CROSS_COMPILE={triplet}-"]


def run_depmod(kernel: UnpackedKernel, ours: list[Path], base: Path) -> Path:
    directory = base / "lib/modules" / kernel.release
    directory.mkdir(parents=True)
    inputs = ("kernel", "modules.order", "modules.builtin", "modules.builtin.modinfo")
    links = {directory / name: kernel.modules / name for name in inputs}
    if ours:
        links[directory / "extra"] = ours[0].parent
    for link, target in links.items():
        link.symlink_to(target)
    output_of("depmod", "-b", base, kernel.release)
    for link in links:
        link.unlink()
    return directory
