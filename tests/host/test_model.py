# SPDX-License-Identifier: GPL-2.0
"""spin searches every state of the models in tests/model, as they are and with each mistake."""
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

import guarded  # noqa: F401


def search(model, *definitions):
    with tempfile.TemporaryDirectory() as directory:
        for command in (["spin", *definitions, "-a", model.resolve()],
                        ["cc", "-w", "-DSAFETY", "-DNOREDUCE", "-o", "pan", "pan.c"],
                        ["./pan", "-n", "-w20"]):
            done = subprocess.run(command, cwd=directory, capture_output=True, text=True)
            assert done.returncode == 0, done
        return done.stdout


class Models(unittest.TestCase):
    def check(self, name):
        model = Path(f"tests/model/{name}.pml")
        report = search(model)
        self.assertIn("errors: 0\n", report)
        self.assertNotRegex(report, "too small|not completed")
        mistakes = set(re.findall(r"\bBREAK_[A-Z_]+", model.read_text()))
        self.assertGreater(len(mistakes), 3)
        for mistake in sorted(mistakes):
            with self.subTest(mistake):
                self.assertIn("pan:1: assertion violated", search(model, f"-D{mistake}"))

    def test_nested_hits_get_a_ring_each_and_are_merged_in_order(self):
        self.check("nesting")

    def test_records_and_gaps_are_published_whole_and_in_place(self):
        self.check("publishing")


if __name__ == "__main__":
    unittest.main()
