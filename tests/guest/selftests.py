# SPDX-License-Identifier: GPL-2.0
"""Runs the kernel's own ftrace selftests, unmodified, under tapline compat."""
import glob
import os
import re
import tempfile

from harness import TestCase, tapline

DIRECTORY = "/usr/share/ftrace-selftests"


class Selftests(TestCase):
    def assert_pass(self, dialect, names):
        """A test that says it is unsupported or unresolved has not passed."""
        paths = [f"{DIRECTORY}/test.d/dynevent/{name}.tc" for name in names.split()]
        with tempfile.TemporaryDirectory() as logs:
            done = tapline("compat", "--dialect", dialect, "--", f"{DIRECTORY}/ftracetest",
                           "--logdir", logs, *paths, status=None)
            report = done.stdout + done.stderr
            # Only those that did not pass leave a log.
            for path in glob.glob(f"{logs}/*.tc-log.*"):
                with open(path, errors="replace") as log:
                    report += f"\n{os.path.basename(path)}:\n{log.read()[-2000:]}"
        verdicts = re.findall(r"\t\[([A-Z]+)\]$", done.stdout, re.MULTILINE)
        self.assertEqual((verdicts, done.returncode), (["PASS"] * len(paths), 0), report)
