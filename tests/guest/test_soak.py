# SPDX-License-Identifier: GPL-2.0
"""Every source and sink at once, while CPUs, modules and other users come and go.

Witnesses stay attached for a round, and must account for every hit of it. APPEND can set
SOAK_MINUTES and SOAK_SEED.
"""
import collections
import contextlib
import os
import random
import threading
import time

import faults
from churn import ACTIVITIES
from demo import fire, fired
from harness import load_module, tapline, time_limit, unload_module
from harness.system import leaks
from lttng_tools import LttngTest, unload_bridge
from witnesses import WITNESSES

ENGINES = ("module",)
GUESTS = ("6.12-debug",)
SLOW = True
CPUS = 3
ROOT = "peers"
LTTNG = ("tests/modules/demo_lttng",)

MINUTES = int(os.environ.get("SOAK_MINUTES", 30))
SEED = int(os.environ.get("SOAK_SEED", 1))
ROUND_MINUTES = min(MINUTES, 30)
FAILING_PERCENT = 2


class Soak(LttngTest):
    modules = ("demo_hits",)

    def churn(self, seed):
        """Repeats each activity in a thread of its own, until the round ends or one fails."""
        def repeat(activity, choices):
            try:
                while not errors and time.monotonic() < end:
                    outcomes.append(activity(choices))
            except Exception as error:
                errors.append(error)

        end, errors, outcomes = time.monotonic() + 60 * ROUND_MINUTES, [], []
        threads = [threading.Thread(target=repeat, args=(activity, random.Random(f"{seed} {n}")),
                                    daemon=True) for n, activity in enumerate(ACTIVITIES)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        if errors:
            raise errors[0]
        self.tally.update(outcomes)

    def round(self, seed):
        fire("demo_hits", "reset")
        load_module("demo_client")
        with contextlib.ExitStack() as witnesses:
            for witness in WITNESSES:
                witnesses.enter_context(witness(self))
            self.churn(seed)
        self.tally["hits"] += sum(fired())
        tapline("del", "--all")
        self.assert_nothing_attached()
        unload_module("demo_client")
        unload_bridge()
        unload_module("tapline")

    @time_limit(60 * MINUTES)
    def test_nothing_is_lost_leaked_or_reported(self):
        self.allow_kernel_log(faults.BARE_STACK)
        faults.prepare(FAILING_PERCENT)
        self.addCleanup(faults.prepare)
        self.tally = collections.Counter()
        for number in range(-(-MINUTES // ROUND_MINUTES)):
            self.round(f"{SEED} {number}")
            self.assertEqual(leaks(), "")
            print(f"{faults.count()} allocations failed;", dict(sorted(self.tally.items())))
        self.assertGreater(faults.count(), 0)
