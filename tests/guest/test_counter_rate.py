# SPDX-License-Identifier: GPL-2.0
"""On arm64, durations follow the rate that the kernel chose for the counter, and not CNTFRQ."""
import time

from demo import ProbeTest, fire
from harness import run

ENGINES = ("module",)
BOOT_ARGS = "COUNTER_HZ=2000000000"  # twice QEMU's
GUESTS = ("6.12-arm64",)
SLOW = True


class CounterRate(ProbeTest):
    modules = ("demo_hits",)

    def test_the_device_tree_overrides_the_register(self):
        self.assertIn("running at 2000.00MHz", run("dmesg").stdout)
        self.load_module("tapline", "clock=counter")
        tracer = self.start("f demo_nap%return $duration")
        start = time.monotonic_ns()
        fire("demo_hits", "nap 500")
        elapsed = time.monotonic_ns() - start
        duration, = tracer.stop().values("$duration")
        self.assertTrue(500e6 <= duration <= elapsed, f"{duration} ns of {elapsed}")
