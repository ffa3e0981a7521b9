# SPDX-License-Identifier: GPL-2.0
"""--engine and TAPLINE_ENGINE, as far as they go without a kernel."""
import json
import os
import subprocess
import unittest

import guarded  # noqa: F401


def check(*options, variable=""):
    return subprocess.run([os.environ["TAPLINE"], "check", "--format", "json", "--btf",
                           os.environ["TAPLINE_TEST_BTF"], *options, "f vfs_read%return count"],
                          env={**os.environ, "TAPLINE_ENGINE": variable}, capture_output=True,
                          text=True, timeout=120)


class Choice(unittest.TestCase):
    def test_the_option_outranks_the_variable_and_no_engine_is_asked(self):
        for options, variable, engine in (((), "", "module"), ((), "bpf", "bpf"),
                                          (("--engine", "bpf"), "module", "bpf"),
                                          (("--engine", "auto"), "bpf", "module"),
                                          (("--engine", "module"), "nonsense", "module")):
            done = check(*options, variable=variable)
            self.assertEqual(json.loads(done.stdout)["engine"], engine, (options, variable))
            self.assertNotIn("was not asked", done.stderr)

    def test_an_unknown_engine_is_refused_with_its_origin(self):
        for done, words in ((check("--engine", "ebpf"), '"ebpf"; the choices are auto, module'),
                            (check("--engine", ""), 'no engine ""'),
                            (check(variable="kmod"), '"kmod", which TAPLINE_ENGINE names')):
            self.assertEqual((done.returncode, done.stdout), (2, ""))
            self.assertIn(words, done.stderr)
