# SPDX-License-Identifier: GPL-2.0
"""The bash completion's words that need no kernel. tests/guest types the others into a shell."""
import os
import subprocess
import unittest

import guarded  # noqa: F401

RECORDING = "tests/host/stored/version-1"
SCRIPT = """. packaging/completion.bash
compopt() { echo "<$2>"; }
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE=$*
COMP_POINT=${#COMP_LINE}
_tapline "$1" "${COMP_WORDS[-1]}"
printf '%s\\n' "${COMPREPLY[@]}"
"""


def offers(line):
    """What a tab at the end of the line offers. <NAME> stands for readline's own completion."""
    return subprocess.run(["bash", "-c", SCRIPT, "bash", os.environ["TAPLINE"], *line.split(" ")],
                          stdout=subprocess.PIPE, text=True, timeout=60, check=True).stdout.split()


class Completion(unittest.TestCase):
    def test_compat(self):
        self.assertEqual(offers("compat --dialect "), ["6.12", "7.3"])
        self.assertEqual(offers("compat --dialect 7.3 "), ["--"])
        self.assertEqual(offers("compat -- "), ["<default>"])

    def test_record(self):
        self.assertEqual(offers("record -o "), ["<dirnames>"])
        self.assertEqual(offers("record --snapshots a"), ["all"])
        self.assertEqual(offers("record --snap"), ["--snapshot-on", "--snapshots"])
        self.assertEqual(offers("record --format "), ["text", "json"])

    def test_choices(self):
        self.assertEqual(offers("trace --time "), ["monotonic", "wall", "relative"])
        self.assertEqual(offers("check --engine "), ["auto", "module", "bpf"])
        self.assertEqual(offers("list --kind s"), ["syscall"])

    def test_report(self):
        self.assertEqual(offers("report "), ["<dirnames>"])
        self.assertEqual(offers("report -- "), ["<dirnames>"])
        self.assertEqual(offers("report -o "), ["<default>"])
        self.assertEqual(offers("report --format t"), ["text", "trace-event"])

    def test_report_offers_the_events_of_its_recording(self):
        events = offers(f"report {RECORDING} -e ")
        self.assertLessEqual({"tracepoints/numbers", "numbers"}, set(events))
        self.assertEqual(offers("report -e "), [])


if __name__ == "__main__":
    unittest.main()
