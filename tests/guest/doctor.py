# SPDX-License-Identifier: GPL-2.0
"""What the tests of doctor share."""
import json
import os

from harness import TestCase, run

RELEASE = os.uname().release
MODULE = f"/lib/modules/{RELEASE}/extra/tapline.ko"
PROBE = "t sched_process_exec"
TRACE = ("trace", PROBE, "--", "true")


def findings(prefix=(), status=None):
    done = run([*prefix, "tapline", "doctor", "--format", "json"], status)
    found = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == any(finding["severity"] == "error" for finding in found), done
    return found


def mount_securityfs():
    if not os.path.ismount("/sys/kernel/security"):
        run("mount -t securityfs securityfs /sys/kernel/security")


class DoctorTest(TestCase):
    def assert_finds(self, found, check, severity, pattern):
        """Returns the one such finding. The pattern is matched against its message and its fix."""
        matches = [f for f in found if (f["check"], f["severity"]) == (check, severity)]
        self.assertEqual(len(matches), 1, found)
        self.assertRegex(f"{matches[0]['message']} {matches[0]['fix']}", pattern)
        return matches[0]

    def assert_diagnosis(self, check, pattern, commands=(TRACE,), prefix=()):
        """doctor finds that error, and ordinary commands fail with the same words."""
        finding = self.assert_finds(findings(prefix), check, "error", pattern)
        for command in commands:
            done = run([*prefix, "tapline", *command], status=1)
            self.assertIn(finding["message"], done.stderr)
            self.assertIn(finding["fix"], done.stderr)
