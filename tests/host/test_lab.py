# SPDX-License-Identifier: GPL-2.0
"""What the lab makes of a guest that has died."""
import contextlib
import io
import tempfile
import unittest
from pathlib import Path

import guarded  # noqa: F401
from lab.guest_tests import run_boot
from lab.machine import GuestFailure
from lab.tally import Tally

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
STALE = """\
[   92.280000] Oops: int3: 0000 [#1] PREEMPT_RT SMP NOPTI
[   92.280001] RIP: 0010:sched_balance_rq+0xaf1/0xee0
[   92.280002] Code: 85 d2 0f 85 5a 02 00 00 0f <1f> 44 00 00 83 7c 24 34 02
"""
PRESENT = STALE.replace("0f <1f>", "cc <1f>")


class Brief(unittest.TestCase):
    def test_a_crash_has_the_first_complaint_and_its_place(self):
        self.assertEqual(GuestFailure("crashed", BOOT + WARNING).brief.split("\n    "), [
            "the guest crashed", "WARNING: CPU: 1 PID: 7 at demo.c:3 demo_fail+0x1/0x20 [demo]",
            "RIP: 0010:demo_fail+0x1/0x20 [demo]", "vfs_write+0x3/0x40"])

    def test_a_silent_hang_has_no_complaint(self):
        self.assertEqual(GuestFailure("hung", BOOT).brief, "the guest hung")


class ScriptedGuest:
    """Each boot leaves its results, and then dies with its log if it has one."""
    name = "scripted"

    def __init__(self, boots):
        self.boots = list(boots)

    def run(self, builder, command, out, on_retry):
        results, log = self.boots.pop(0)
        with (out / "results").open("a") as file:
            file.write(results)
        if log:
            raise GuestFailure("crashed", BOOT + log)
        return 0


class Attempts(unittest.TestCase):
    CUT_SHORT = "passed a\nstarted b\n"
    WHOLE = ("passed a\npassed b\nfinished\n", None)

    def judge(self, *boots):
        guest, tally = ScriptedGuest(boots), Tally()
        with tempfile.TemporaryDirectory() as out, contextlib.redirect_stderr(io.StringIO()):
            run_boot(None, guest, [], "all", Path(out), tally)
        with contextlib.redirect_stdout(io.StringIO()) as verdict:
            tally.report()
        self.verdict = verdict.getvalue().splitlines()
        return len(boots) - len(guest.boots), tally.passed, len(tally.failures)

    def test_a_stale_breakpoint_earns_another_boot(self):
        for log in STALE, STALE.replace("Oops: ", ""):
            self.assertEqual(self.judge((self.CUT_SHORT, log), self.WHOLE), (2, 2, 0))

    def test_each_retry_is_in_the_verdict(self):
        self.judge(self.WHOLE)
        self.assertEqual(self.verdict, ["2 passed, 0 failed"])
        self.judge((self.CUT_SHORT, STALE), ("retried a: too slow\npassed a\nfinished\n", None))
        self.assertEqual(self.verdict, [
            "RETRIED scripted: the guest crashed on a breakpoint that QEMU had failed to take away",
            "RETRIED scripted: a: too slow", "1 passed, 0 failed, 2 retried"])

    def test_but_not_for_ever(self):
        self.assertEqual(self.judge(*[(self.CUT_SHORT, STALE)] * 3, self.WHOLE), (3, 1, 1))

    def test_any_other_crash_stands(self):
        for log in PRESENT, WARNING, WARNING + STALE:
            self.assertEqual(self.judge((self.CUT_SHORT, log), self.WHOLE), (1, 1, 1))

    def test_a_failure_before_the_crash_stands(self):
        self.assertEqual(self.judge(("failed a\nstarted b\n", STALE), self.WHOLE), (1, 0, 2))
