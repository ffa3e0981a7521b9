# SPDX-License-Identifier: GPL-2.0
"""What 'make lint' says of includes."""
import subprocess
import tempfile
import unittest
from pathlib import Path

import guarded  # noqa: F401

LINTER = Path("mk/layers.py").resolve()
HEADERS = ("abi/ioctl.h", "lib/util/text.h", "lib/session/reader.h", "lib/tools/doctor/doctor.h")


class Layers(unittest.TestCase):
    def lint(self, source, header):
        top = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name in (*HEADERS, source):
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_text(f'#include "{header}"\n' if name == source else "")
        return subprocess.run([LINTER], cwd=top, capture_output=True, text=True)

    def test_an_include_may_point_down_or_stay_in_its_folder(self):
        for source, header in (("lib/session/a.c", "util/text.h"),
                               ("lib/session/a.c", "session/reader.h"),
                               ("lib/engine/module/a.c", "abi/ioctl.h")):
            done = self.lint(source, header)
            self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_any_other_fails_and_is_named(self):
        for source, header in (("lib/util/a.c", "session/reader.h"),
                               ("lib/util/a.h", "../session/reader.h"),
                               ("lib/format/a.c", "tools/doctor/doctor.h"),
                               ("lib/tools/gen/a.c", "tools/doctor/doctor.h"),
                               ("lib/session/a.c", "abi/ioctl.h"),
                               ("lib/new/a.c", "util/text.h"),
                               ("abi/a.h", "util/text.h"),
                               ("cli/a.c", "util/text.h")):
            done = self.lint(source, header)
            self.assertEqual(done.returncode, 1, source)
            self.assertTrue(done.stderr.startswith(f"{source}:"), done.stderr)
