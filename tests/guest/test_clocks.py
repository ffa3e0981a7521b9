# SPDX-License-Identifier: GPL-2.0
"""Times are CLOCK_MONOTONIC, whichever clock the module reads."""
import time

from demo import ProbeTest, fire, on_cpu
from harness import smoke, unload_module

ENGINES = ("module",)


class Clocks(ProbeTest):
    modules = ("demo_hits",)

    def assert_times_fall_between_readings(self, clock, tolerance):
        unload_module("tapline")
        self.load_module("tapline", f"clock={clock}")
        tracer = self.start("f demo_clock now $time", "f demo_nap", "f demo_nap%return $duration")
        ends = []
        for burst in range(6):
            with on_cpu(burst % 2):
                fire("demo_hits", "clock 20")
                ends.append(time.monotonic_ns())
                fire("demo_hits", "nap 50")
        result = tracer.stop()

        hits = result.named("demo_clock__entry")
        self.assertEqual(len(hits), 120)
        for i, hit in enumerate(hits):
            earliest = hit["fields"]["now"]
            latest = ends[i // 20] if i % 20 == 19 else hits[i + 1]["fields"]["now"]
            for stamp in (hit["time"], hit["fields"]["$time"]):
                self.assertTrue(earliest - tolerance <= stamp <= latest + tolerance,
                                f"hit {i} is {stamp - earliest} ns into {latest - earliest}")
        starts = [hit["fields"]["now"] for hit in hits[20::20]] + [time.monotonic_ns()]
        durations = result.values("$duration", "demo_nap__exit")
        self.assertEqual(len(durations), 6)
        for duration, before, after in zip(durations, ends, starts):
            self.assertTrue(50_000_000 - tolerance <= duration <= after - before + tolerance,
                            f"a nap of 50 ms took {duration} ns of {after - before}")

    def test_the_monotonic_clock_is_exact(self):
        self.assert_times_fall_between_readings("monotonic", 0)

    @smoke
    def test_the_cycle_counter_is_converted(self):
        self.assert_times_fall_between_readings("counter", 50_000)
