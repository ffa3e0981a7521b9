# SPDX-License-Identifier: GPL-2.0
"""Builds a kernel from Debian's source, and lays it out as Debian's packages would."""
from __future__ import annotations

import os
import shutil
from pathlib import Path

from .catalog import Kernel
from .debian import Archive
from .host import CHECKOUT, LabError, output_of, progress


def options_of(kernel: Kernel) -> list[str]:
    files = [CHECKOUT / f"lab/configs/{name}.config" for name in kernel.configs]
    return [line for file in files for line in file.read_text().splitlines()
            if line.startswith("CONFIG_")]


def unpack_source(kernel: Kernel, directory: Path, *members: str) -> None:
    """All of it, or just those members."""
    package = f"linux-source-{kernel.series}"
    progress(f"fetching {package} of {kernel.suite}")
    unpacked = directory / "package"
    Archive(kernel.suite, "amd64").unpack([package], unpacked)
    output_of("tar", "-xf", unpacked / f"usr/src/{package}.tar.xz", "-C", directory,
              "--strip-components=1", "--no-same-owner", *(f"{package}/{m}" for m in members))
    shutil.rmtree(unpacked)


def make(kernel: Kernel, source: Path, *arguments: str) -> str:
    # Kbuild would take up the variables that an outer make has exported.
    return output_of("env", "-i", f"PATH={os.environ['PATH']}", "KBUILD_BUILD_USER=lab",
                     "KBUILD_BUILD_HOST=tapline", "make", "-s", kernel.compiler,
                     f"-j{len(os.sched_getaffinity(0))}", *arguments, cwd=source)


def configure(kernel: Kernel, source: Path) -> None:
    (source / "wanted.config").write_text("\n".join([*options_of(kernel), ""]))
    make(kernel, source, "KCONFIG_ALLCONFIG=wanted.config", "allnoconfig")
    chosen = (source / ".config").read_text().splitlines()
    if dropped := [option for option in options_of(kernel) if option not in chosen]:
        raise LabError(f"Kconfig dropped {', '.join(dropped)}; add what they depend on to "
                       "lab/configs/")


def install(kernel: Kernel, source: Path, release: str, tree: Path) -> None:
    boot, headers = tree / "boot", tree / f"usr/src/linux-headers-{release}"
    boot.mkdir(parents=True)
    shutil.copy(source / "arch/x86/boot/bzImage", boot / f"vmlinuz-{release}")
    shutil.copy(source / ".config", boot / f"config-{release}")
    make(kernel, source, f"INSTALL_MOD_PATH={tree}/usr", "DEPMOD=true", "modules_install")
    make(kernel, source, "run-command",
         f"KBUILD_RUN_COMMAND=scripts/package/install-extmod-build {headers}")
    shutil.copy(source / ".config", headers)
    # The BTF of modules refers to its own, and its DWARF turns a report into source lines.
    shutil.copy(source / "vmlinux", headers)


def build(kernel: Kernel, tree: Path) -> str:
    """Returns its release."""
    source = tree.parent / "source"
    source.mkdir()
    unpack_source(kernel, source)
    configure(kernel, source)
    release = make(kernel, source, "kernelrelease").strip()
    progress(f"building Linux {release}, which is done once and takes a while")
    make(kernel, source, "bzImage", "modules")
    install(kernel, source, release, tree)
    shutil.rmtree(source)
    return release
