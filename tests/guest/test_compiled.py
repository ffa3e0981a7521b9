# SPDX-License-Identifier: GPL-2.0
"""Probes run as machine code where the kernel compiles eBPF, and give the same values where not."""
from demo import FIRE_ALL, ProbeTest, attached, read
from harness import run, smoke, tapline, write

ENGINES = ("module",)

SWITCH = "/sys/module/tapline/parameters/jit"
SYSCTLS = "/proc/sys/net/core"
PROBES = (
    "f demo_seven $arg* if a == 1 && (b == 9 || c == 3)",
    "t demo_narrow_tp low=a:u8 b:s16 if a == -2",
    "t demo_twelve_tp a k $comm $cpu:u8 if $comm ~ \"*as*\"",
    "f demo_number%return n parity:string $retval if parity == \"odd\" || n < square",
    "f demo_number n lost=+0(n):u32 parent=$current->real_parent->flags:b1@21/32",
)


class Compiled(ProbeTest):
    modules = ("tapline", "demo_values")

    def change(self, path, value):
        self.addCleanup(write, path, read(path))
        write(path, value)

    def values(self, compiled):
        tracer = self.start(*(probe.replace(" ", f":case{i} ", 1)
                              for i, probe in enumerate(PROBES)))
        self.assertEqual([row["compiled"] for row in attached()], [compiled] * len(PROBES))
        run(["taskset", "-c", "0", "bash", "-c", f"{FIRE_ALL}; echo numbers 3 >/proc/demo_values"])
        result = tracer.stop()
        self.assertTrue(all(result.fields(f"case{i}") for i in range(len(PROBES))))
        events = [(event["event"], event["fields"]) for event in result.events]
        return events, result.summary["faults"]

    @smoke
    def test_machine_code_agrees_with_the_general_runner(self):
        compiled = self.values(compiled=True)
        self.assertGreater(compiled[1], 0)
        with self.subTest("with its constants blinded"):
            self.change(f"{SYSCTLS}/bpf_jit_harden", 2)
            self.assertEqual(self.values(compiled=True), compiled)
        self.change(SWITCH, "N")
        self.assertEqual(self.values(compiled=False), compiled)

    def test_a_kernel_whose_jit_is_off_still_traces(self):
        self.change(f"{SYSCTLS}/bpf_jit_enable", 0)
        self.values(compiled=False)
        self.assertIn("sysctl net.core.bpf_jit_enable=1", tapline("doctor", status=None).stdout)
