# SPDX-License-Identifier: GPL-2.0
"""Root file systems: a tree to compile against, and an image of it to boot."""
from __future__ import annotations

import os
import shlex
import shutil
from pathlib import Path
from typing import Iterable

from .catalog import ROOTS
from .debian import Archive
from .host import cached, make_image, output_of, progress

# Raise it when a change here makes cached roots out of date.
LAYOUT = 1


def unpack(name: str, tree: Path) -> None:
    root = ROOTS[name]
    archive = Archive(root.suite, root.arch)
    packages = archive.with_dependencies(root.packages)
    progress(f"fetching {len(packages)} packages of {root.suite} for the root '{name}'")
    archive.unpack(packages, tree)


def foreign_command(tree: Path) -> list[str]:
    """What to put before one of the tree's programs to run it with the tree's own libraries."""
    libraries = tree / "usr/lib/x86_64-linux-gnu"
    return [str(libraries / "ld-linux-x86-64.so.2"), "--library-path", str(libraries)]


def wrap_programs(programs: Iterable[Path], tree: Path) -> None:
    """Replaces programs with scripts that run them on the tree's libraries, as a chroot would."""
    loader = shlex.join(foreign_command(tree))
    for program in list(programs):
        if program.is_symlink() or not program.is_file():
            continue
        with program.open("rb") as file:
            head = file.read(4096)
        if head.startswith(b"\x7fELF") and b"/lib64/ld-linux" in head:
            real = program.rename(f"{program}.real")
            program.write_text(f'#!/bin/sh\nexec {loader} --argv0 {shlex.quote(str(program))} '
                               f'{shlex.quote(str(real))} "$@"\n')
            program.chmod(0o755)


def compile_python(tree: Path, arch: str) -> None:
    """Under emulation, compiling the standard library would add many seconds to every boot."""
    interpreter = (tree / "usr/bin/python3").resolve()
    if arch == "amd64":
        python = [*foreign_command(tree), str(interpreter)]
    else:
        # Bytecode is the same on every architecture, and the two roots share a suite.
        native = fetch("amd64") / "tree"
        python = [*foreign_command(native), str(native / "usr/bin" / interpreter.name)]
    output_of(*python, "-I", "-m", "compileall", "-qf", "--invalidation-mode=unchecked-hash",
              "-s", tree, "-p", "/", tree / "usr/lib" / interpreter.name)


def configure(tree: Path) -> None:
    """Does the little that guests need of the maintainer scripts."""
    for name in ("passwd", "group"):
        shutil.copy(tree / f"usr/share/base-passwd/{name}.master", tree / "etc" / name)
    (tree / "etc/hosts").write_text("127.0.0.1 localhost\n")
    (tree / "usr/bin/awk").symlink_to("mawk")
    for applet in ("ip", "less", "ping", "vi", "which", "hexdump", "killall", "time", "hostname"):
        if not os.path.lexists(tree / "usr/bin" / applet):
            (tree / "usr/bin" / applet).symlink_to("busybox")


def fetch(name: str) -> Path:
    """Returns a directory that holds tree/ and root.img."""
    def fill(directory: Path) -> None:
        tree = directory / "tree"
        unpack(name, tree)
        configure(tree)
        compile_python(tree, ROOTS[name].arch)
        make_image(tree, directory / "root.img")

    return cached(f"roots/{name}", (LAYOUT, ROOTS[name]), fill)


def fetch_toolchain(name: str) -> Path:
    """Returns a tree whose programs, such as a compiler, run on the host."""
    def fill(directory: Path) -> None:
        tree = directory / "tree"
        unpack(name, tree)
        wrap_programs([*tree.glob("usr/bin/*"), *tree.glob("usr/libexec/gcc/*/*/*")], tree)

    return cached(f"roots/{name}", (LAYOUT, ROOTS[name]), fill) / "tree"


def fetch_busybox(arch: str) -> Path:
    """Returns a static busybox, for the initramfs."""
    def fill(directory: Path) -> None:
        Archive("bookworm", arch).unpack(["busybox-static"], directory / "tree")

    return cached(f"roots/busybox-{arch}", LAYOUT, fill) / "tree/usr/bin/busybox"
