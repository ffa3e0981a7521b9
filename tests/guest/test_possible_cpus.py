# SPDX-License-Identifier: GPL-2.0
"""A machine with room for 256 CPUs pays only for those that it has."""
import re

from demo import ProbeTest, fire, on_cpu, read
from harness import load_module, unload_module, write

ENGINES = ("module",)
BOOT_ARGS = "possible_cpus=256"
GUESTS = ("6.1",)  # Later kernels allow no more than the firmware lists.
SLOW = True

ONLINE = "/sys/devices/system/cpu/cpu1/online"


def free_megabytes():
    return int(re.search(r"MemFree: *(\d+)", read("/proc/meminfo"))[1]) / 1024


class PossibleCpus(ProbeTest):
    modules = ("demo_exits",)

    def test_memory_and_defaults_follow_the_cpus_that_are_there(self):
        self.assertEqual(read("/sys/devices/system/cpu/possible"), "0-255\n")
        tracer = self.start("f demo_land")
        sizes = [(int(end, 16) - int(start, 16)) >> 20 for start, end in re.findall(
            r"^(\w+)-(\w+) .*/dev/tapline$", read(f"/proc/{tracer.pid}/maps"), re.MULTILINE)]
        self.assertEqual(sum(sizes), 2 * 4 * 4)
        tracer.stop()
        before = free_megabytes()
        tracer = self.start("f demo_land%return", "--by", "comm", "--hist", "duration",
                            subcommand="stat")
        self.assertLess(before - free_megabytes(), 64)
        self.assertRegex(tracer.stderr, r"tables take 1?\dM of kernel memory")

    def test_a_cpu_that_is_added_later_is_traced_or_counted(self):
        unload_module("tapline")
        write(ONLINE, 0)
        fire("demo_exits", "present 0")
        load_module("tapline")
        rings = self.start("f demo_dive $comm")
        tables = self.start("f demo_dive", "--by", "cpu", subcommand="stat")
        fire("demo_exits", "present 1")
        write(ONLINE, 1)
        for cpu, depth in (0, 2), (1, 4):
            with on_cpu(cpu):
                fire("demo_exits", f"dive {depth}")
        result = rings.stop()
        self.assertEqual((len(result.events), result.summary["probes"][0]["losses"]["missed"]),
                         (3, 5))
        self.assertEqual({row["key"]["cpu"]: row["count"] for row in tables.stop().rows},
                         {0: 3, 1: 5})
