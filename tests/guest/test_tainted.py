# SPDX-License-Identifier: GPL-2.0
"""A proprietary module. Its taint turns lock debugging off for good, so it has its own boot."""
from demo import ProbeTest
from harness import tapline

BOOT_ARGS = "tapline_lab_boot=tainted"


class Proprietary(ProbeTest):
    def test_hidden_tracepoints_are_explained_and_functions_work(self):
        self.load_module("demo_closed")
        self.assert_refused("t demo_closed_tp n", "licen[cs]e|taint", r"\bf\b", subcommand="trace")
        self.assertRegex(tapline("doctor").stdout, "warning +taint +module demo_closed .* P,")
        self.assert_values({"f demo_closed_poll%return n $retval": (1, 6)},
                           command="echo poll 1 >/proc/demo_closed")
