# SPDX-License-Identifier: GPL-2.0
"""What make says of an LTTng that the bridge cannot be built against."""
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import guarded  # noqa: F401


def complaint(version, tracer=""):
    with tempfile.TemporaryDirectory() as source:
        if version:
            header = Path(source, "include/lttng/tracer.h")
            header.parent.mkdir(parents=True)
            header.write_text("".join(
                f"#define LTTNG_MODULES_{part}_VERSION {number}\n"
                for part, number in zip(("MAJOR", "MINOR", "PATCHLEVEL"), version.split("."))))
        done = subprocess.run(["mk/lttng-check", "symbols", source, tracer, "6.12.0"],
                              capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, ""), done
    return done.stderr


class Source(unittest.TestCase):
    def test_another_series_is_refused_by_name(self):
        for version in ("2.12.9", "2.17.0", "3.13.0"):
            self.assertRegex(complaint(version), rf"2\.13 to 2\.16, but .* is {version}")

    def test_a_directory_of_something_else_is_refused(self):
        self.assertIn("not the source of lttng-modules", complaint(None))

    def test_a_missing_tracer_is_explained(self):
        for version in ("2.13.9", "2.14.0", "2.15.2", "2.16.0"):
            self.assertIn("no lttng-tracer.ko for Linux 6.12.0", complaint(version))

    def test_a_tracer_from_another_source_is_refused(self):
        other = f"{os.environ['TAPLINE_TEST_MODULES']}/demo_a.ko"
        self.assertRegex(complaint("2.13.9", other), r"is lttng-modules 2\.13\.9, but .*demo_a")


class Search(unittest.TestCase):
    def plan(self, installed, sources=()):
        """What make would do where modinfo finds that version of LTTng."""
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (root / "include/generated").mkdir(parents=True)
        (root / "include/generated/utsrelease.h").write_text('#define UTS_RELEASE "6.12.0"\n')
        (root / "Makefile").touch()
        (root / "modinfo").write_text(f"#!/bin/sh\necho {installed}\n")
        (root / "modinfo").chmod(0o755)
        for version in sources:
            (root / f"lttng-modules-{version}").mkdir()
        environment = {"PATH": f"{root}:{os.environ['PATH']}", "LTTNG_SOURCES": str(root)}
        # Even a dry run would start Kbuild, unless its results count as old.
        old = [f"--old-file={root}/modules/{part}/built" for part in ("kmod", "kmod/lttng")]
        return subprocess.run(["make", "-n", *old, f"BUILD={root}", f"KDIR={root}", "kmod"],
                              env=environment, capture_output=True, text=True, check=True).stdout

    def test_a_build_without_the_bridge_says_why(self):
        self.assertIn("left out: lttng-modules is not installed for Linux 6.12.0", self.plan(""))
        self.assertRegex(self.plan("2.17.1", ["2.17.1"]), r"left out: .* to 2\.16, but .* 2\.17\.1")
        self.assertRegex(self.plan("2.16.0", ["2.13.9"]), r"left out: .* 2\.16\.0 has no source")

    def test_the_installed_version_is_found(self):
        plan = self.plan("2.16.0", ["2.13.9", "2.16.0"])
        self.assertNotIn("left out", plan)
        self.assertIn("kmod/lttng/out", plan)
