# SPDX-License-Identifier: GPL-2.0
"""Each way in adds a filter of its own, and does not count on the lab's."""
import errno
import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

import guarded

TESTS = Path(__file__).resolve().parent
# With no attributes it fails whatever happens. 298 is its number on x86-64, as the lab's host is.
PERF_EVENT_OPEN = """import ctypes
ctypes.CDLL(None, use_errno=True).syscall(298, None, 0, 0, 0, 0)
print(ctypes.get_errno())"""


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=120,
                          cwd=TESTS).stdout


def filters(status):
    return int(re.search(r"^Seccomp_filters:\s+(\d+)", status, re.M)[1])


class Guard(unittest.TestCase):
    def assert_adds_a_filter(self, *command):
        self.assertEqual(filters(output_of(*command)),
                         filters(Path("/proc/self/status").read_text()) + 1)

    def test_a_child_inherits_it(self):
        self.assertEqual(int(output_of(sys.executable, "-c", PERF_EVENT_OPEN)), errno.ECANCELED)

    def test_every_test_file_imports_it(self):
        self.assert_adds_a_filter(sys.executable, "-Bc",
                                  "import guarded; print(open('/proc/self/status').read())")
        self.assertEqual([path.name for path in TESTS.glob("test_*.py")
                          if not re.search(r"^import guarded\b", path.read_text(), re.M)], [])

    def test_the_lab_has_it_before_any_command(self):
        self.assert_adds_a_filter(sys.executable, "-Bc", f"""if True:
            import sys
            sys.path.append({str(TESTS.parents[1])!r})
            from lab import commands
            commands.modules = lambda *_: print(open('/proc/self/status').read()) or 0
            sys.argv[1:] = ['modules']
            commands.main()""")

    def test_the_wrapper_adds_it(self):
        self.assert_adds_a_filter(guarded.guard.built() / "guarded", "cat", "/proc/self/status")

    def test_programs_are_linked_with_it(self):
        programs = Path(os.environ["TAPLINE"]).parent / "tests/host/programs"
        self.assertRegex(output_of("nm", programs / "stat_page"), r"(?m) t guard$")
