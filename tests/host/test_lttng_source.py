# SPDX-License-Identifier: GPL-2.0
"""What make says of an LTTNG_DIR that the bridge cannot be built against."""
import os
import subprocess
import tempfile
import unittest
from pathlib import Path


def complaint(version, tracer=""):
    with tempfile.TemporaryDirectory() as source:
        if version:
            header = Path(source, "include/lttng/tracer.h")
            header.parent.mkdir(parents=True)
            header.write_text("".join(
                f"#define LTTNG_MODULES_{part}_VERSION {number}\n"
                for part, number in zip(("MAJOR", "MINOR", "PATCHLEVEL"), version.split("."))))
        done = subprocess.run(["mk/lttng-symbols", source, tracer, "6.12.0"], capture_output=True,
                              text=True)
    assert (done.returncode, done.stdout) == (1, ""), done
    return done.stderr


class Source(unittest.TestCase):
    def test_another_series_is_refused_by_name(self):
        self.assertRegex(complaint("2.14.1"), r"for lttng-modules 2\.13, but .* is 2\.14\.1")

    def test_a_directory_of_something_else_is_refused(self):
        self.assertIn("not the source of lttng-modules", complaint(None))

    def test_a_missing_tracer_is_explained(self):
        self.assertIn("no lttng-tracer.ko for Linux 6.12.0", complaint("2.13.9"))

    def test_a_tracer_from_another_source_is_refused(self):
        other = f"{os.environ['TAPLINE_TEST_MODULES']}/demo_a.ko"
        self.assertRegex(complaint("2.13.9", other), r"is lttng-modules 2\.13\.9, but .*demo_a")
