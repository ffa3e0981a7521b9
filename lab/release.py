# SPDX-License-Identifier: GPL-2.0
"""Runs tests/release: tapline as a user installs it."""
from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from . import guard, kernels, lttng
from .build import HOST_VARIABLES, Builder
from .catalog import ROOTS
from .debian import Archive, mirror
from .host import CHECKOUT, LabError, make_image, progress
from .jobs import Job
from .machine import Guest, GuestFailure
from .tally import Tally

# Debian 12's own kernel, and the quickest to build for under emulation.
GUEST = Guest("6.1", timeout=3 * 3600, root="dkms", bare=True)


def run_script(command: list[str | Path], scratch: Path) -> int:
    environment = {name: value for name, value in os.environ.items()
                   if name not in (*HOST_VARIABLES, "BUILD")}
    return subprocess.call(command, cwd=scratch, env=environment, stdin=subprocess.DEVNULL)


def install_from_source(builder: Builder, scratch: Path) -> int:
    kernel = kernels.fetch(GUEST.kernel)
    built = lttng.fetch(kernel)
    return run_script([CHECKOUT / "tests/release/source.sh", kernel.headers, built.source,
                       built.modules / "lttng-tracer.ko"], scratch)


def install_packages(builder: Builder, scratch: Path) -> int:
    builder.make([f"BUILD={builder.directory}", "deb"], lock="deb")
    for package in (CHECKOUT / builder.directory).glob("deb/*.deb"):
        shutil.copy(package, scratch)
    root = ROOTS["dkms"]
    archive = Archive(root.suite, root.arch)
    (scratch / "status").write_text(archive.dpkg_status(archive.with_dependencies(root.packages)))
    kernel = kernels.fetch(GUEST.kernel)
    tree = kernel.directory / "tree"
    make_image(tree, scratch / "headers.img")
    return GUEST.run(builder, f"tests/release/packages.sh {shlex.quote(str(tree))}", scratch)


def unpack_rpms(builder: Builder, scratch: Path) -> int:
    builder.make([f"BUILD={builder.directory}", "rpm"], lock="deb")
    for package in (CHECKOUT / builder.directory).glob("rpm/*.rpm"):
        shutil.copy(package, scratch)
    return run_script([CHECKOUT / "tests/release/rpm.sh", kernels.fetch(GUEST.kernel).headers],
                      scratch)


def follow_readme_on_debian_13(builder: Builder, scratch: Path) -> int:
    script = CHECKOUT / "tests/release/debian13.sh"
    return guard.run_as_root(["unshare", "--mount", "--pid", "--fork", script,
                              mirror("Debian", "TAPLINE_MIRROR")],
                             partial(run_script, scratch=scratch))


def copy_static_binary(builder: Builder, scratch: Path) -> int:
    builder.make([f"BUILD={builder.directory}", "static"], lock="deb")
    shutil.copy(CHECKOUT / builder.directory / "static/tapline", scratch)
    return max(Guest(kernel, timeout=900).run(builder, "tests/release/static.sh", scratch)
               for kernel in ("5.10", "6.12"))


TESTS = {"source": install_from_source, "packages": install_packages, "rpm": unpack_rpms,
         "debian13": follow_readme_on_debian_13, "static": copy_static_binary}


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
        raise LabError(f"the release tests are {', '.join(TESTS)}, not {name}")
    return [partial(run, name) for name in names or TESTS]
