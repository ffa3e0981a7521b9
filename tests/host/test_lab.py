# SPDX-License-Identifier: GPL-2.0
"""What the last lines of a test run say of a guest that has died."""
import unittest

from lab.machine import GuestFailure

BOOT = "[    0.036000] tsc: Unable to calibrate against PIT\n"
WARNING = """\
[   80.100000] ------------[ cut here ]------------
[   80.100001] WARNING: CPU: 1 PID: 7 at demo.c:3 demo_fail+0x1/0x20 [demo]
[   80.100002] Modules linked in: demo(OE)
[   80.100003] RIP: 0010:demo_fail+0x1/0x20 [demo]
[   80.100004] Call Trace:
[   80.100005]  ? demo_stale+0x2/0x30 [demo]
[   80.100006]  vfs_write+0x3/0x40
[   80.100007] Kernel panic - not syncing: kernel: panic_on_warn set ...
"""


class Brief(unittest.TestCase):
    def test_a_crash_has_the_first_complaint_and_its_place(self):
        self.assertEqual(GuestFailure("crashed", BOOT + WARNING).brief.split("\n    "), [
            "the guest crashed", "WARNING: CPU: 1 PID: 7 at demo.c:3 demo_fail+0x1/0x20 [demo]",
            "RIP: 0010:demo_fail+0x1/0x20 [demo]", "vfs_write+0x3/0x40"])

    def test_a_silent_hang_has_no_complaint(self):
        self.assertEqual(GuestFailure("hung", BOOT).brief, "the guest hung")
