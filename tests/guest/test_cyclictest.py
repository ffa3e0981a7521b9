# SPDX-License-Identifier: GPL-2.0
"""wakeup measures what cyclictest does, without the timer's delay and the way back out."""
import subprocess

from demo import on_cpu
from harness import run, wait_until
from late import LateTest, late

GUESTS = ("6.12-rt",)
ROOT = "realtime"
SLOW = True

CYCLES = 1000
INTERVAL_US = 5000
HOG_MS = (60, 120, 180)


class Cyclictest(LateTest):
    def test_wake_ups_agree_with_its_latencies(self):
        run("chrt -f -p 90 $(pgrep demo_hog)")
        tracer = self.start("wakeup if comm == 'cyclictest' && pid != tid && waker == 0")
        with on_cpu(1):
            test = subprocess.Popen(["cyclictest", "-v", "-m", "-t1", "-a0", "-p80", f"-l{CYCLES}",
                                     f"-i{INTERVAL_US}", "--default-system"],
                                    stdout=subprocess.PIPE, text=True)
            for ms in HOG_MS:
                tracer.wait_for_output("waker")
                late(f"hog {ms}")
                late("nap 600")
            rows = [line.split(":") for line in test.communicate()[0].splitlines()]
            wait_until(lambda: test.poll() == 0)
        theirs = sorted((int(row[2]) for row in rows if len(row) == 3 and row[0].strip() == "0"),
                        reverse=True)
        ours = sorted((ns // 1000 for ns in tracer.stop().values("$duration")), reverse=True)
        print(f"{len(ours)} wake-ups in {len(theirs)} cycles; "
              f"worst {ours[:3]} and {theirs[:3]} us; "
              f"medians {ours[len(ours) // 2]} and {theirs[len(theirs) // 2]} us")
        self.assertEqual(len(theirs), CYCLES)
        # A cycle that is due before the thread sleeps has no wake-up.
        self.assertTrue(0.95 * CYCLES <= len(ours) <= CYCLES, len(ours))
        self.assertEqual([(a, b) for a, b in zip(ours, theirs) if a > b + 1], [])
        for wait, latency in zip(ours[:len(HOG_MS)], theirs):
            self.assertGreater(wait, 0.9 * latency)
