# SPDX-License-Identifier: GPL-2.0
"""Cgroups that last as long as a test."""
import os

from harness import run, write

TOP = "/sys/fs/cgroup"


def make_cgroups(test, *paths):
    if not os.path.exists(f"{TOP}/cgroup.procs"):
        run(["mount", "-t", "cgroup2", "none", TOP])
        test.addCleanup(run, ["umount", TOP])
    for path in paths:
        os.mkdir(TOP + path)
        test.addCleanup(os.rmdir, TOP + path)
    test.addCleanup(move_to, "/")


def move_to(path):
    """Moves this process."""
    write(f"{TOP}{path}/cgroup.procs", 0)
