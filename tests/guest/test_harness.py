# SPDX-License-Identifier: GPL-2.0
"""The guest is what the other tests take it for, and the harness's own checks can fail."""
import json
import os
import socket

from harness import GUEST, TestCase, Trace, is_loaded, only_on, run, smoke, write
from harness.system import KernelLog, leaks


@smoke
class Guest(TestCase):
    def test_the_kernel_is_the_one_asked_for(self):
        series, _, flavour = GUEST.partition("-")
        self.assertTrue(os.uname().release.startswith(series + "."))
        self.assertIn(flavour, os.uname().release)

    def test_loopback_is_up(self):
        with socket.create_server(("127.0.0.1", 0)) as server:
            with socket.create_connection(server.getsockname()) as client:
                self.assertEqual(client.getpeername(), server.getsockname())

    def test_our_modules_and_the_kernels_are_installed(self):
        for module in ("demo_a", "dummy"):
            self.load_module(module)
            self.assertTrue(is_loaded(module))

    def test_our_modules_have_btf_where_the_headers_allow(self):
        self.load_module("demo_a")
        self.assertEqual(os.path.exists("/sys/kernel/btf/demo_a"), GUEST not in ("5.10", "6.1"))


class Checks(TestCase):
    @staticmethod
    def summary(**counts):
        return json.dumps({"summary": {"filtered": 0, "recorded": 0, "lost": 0, "probes": [],
                                       **counts}})

    def test_an_unaccounted_hit_fails(self):
        self.assertEqual(Trace(self.summary(hits=1, lost=1)).events, [])
        with self.assertRaisesRegex(AssertionError, "hits are not"):
            Trace(self.summary(hits=2, lost=1))

    def test_a_recorded_event_that_was_not_printed_fails(self):
        with self.assertRaisesRegex(AssertionError, "0 events were printed"):
            Trace(self.summary(hits=1, recorded=1))

    def test_an_unexpected_status_fails(self):
        with self.assertRaisesRegex(AssertionError, "exited with 3"):
            run("exit 3")

    def test_an_error_in_the_kernel_log_is_noticed(self):
        self.allow_kernel_log("planted")
        log = KernelLog()
        write("/dev/kmsg", "<6>planted chatter\n")
        write("/dev/kmsg", "<3>planted error\n")
        self.assertEqual(log.complaints(), ["planted error"])

    @only_on("6.12-debug")
    def test_a_leak_is_noticed(self):
        self.assertEqual(leaks(), "")
        self.load_module("demo_hits")
        write("/proc/demo_hits", "leak 16")
        self.assertIn("run_leak", leaks())
