# SPDX-License-Identifier: GPL-2.0
"""Drives tests/modules/demo_late."""
import os

from demo import ProbeTest, read
from harness import wait_until, write

MS = 1_000_000


def late(command):
    write("/proc/demo_late", command)


class LateTest(ProbeTest):
    modules = ("tapline", "demo_late")

    def spawn(self, name, action, cpu=0, priority=0):
        """Runs it in a child with that name, and returns the child's id."""
        child = os.fork()
        if child:
            return child
        try:
            write("/proc/self/comm", name)
            if priority:
                os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(priority))
            os.sched_setaffinity(0, {cpu})
            action()
            os._exit(0)
        finally:
            os._exit(1)

    def join(self, *children):
        for child in children:
            self.assertEqual(os.waitpid(child, 0)[1], 0)

    def await_holders(self, count):
        wait_until(lambda: int(read("/sys/module/demo_late/parameters/holders")) >= count)
