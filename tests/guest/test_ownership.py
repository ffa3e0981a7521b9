# SPDX-License-Identifier: GPL-2.0
"""Probes belong to their process, and come and go without touching anyone else's."""
import os
import signal
import subprocess

from demo import ProbeTest, attached, fire, kernel_hooks, read, traceable_functions
from harness import module_only, not_on, run, slow, time_limit, trace, unload_module, wait_until

EVERY_SOURCE = ("t:t demo_tick sequence", "f:f demo_hit sequence", "p:p demo_hit sequence",
                "f:x demo_hit%return sequence", "e:e demo_hits.demo_tick sequence=$sequence")
QUIET_FUNCTIONS = r"(acpi|pci|xfrm|tcp|udp|inet|ethnl|devlink)_\w+"


class Ownership(ProbeTest):
    modules = ("demo_hits",)

    def setUp(self):
        fire("demo_hits", "reset")

    def assert_sequences(self, result, expected):
        self.assertEqual({name: result.values("sequence", name) for name in "tfpxe"},
                         {name: list(expected) for name in "tfpxe"})

    def quiet_probes(self, count):
        return self.scratch("probes", "".join(
            f"f {name}\n" for name in traceable_functions(QUIET_FUNCTIONS, count)))

    def test_processes_share_sites_and_a_kill_takes_only_its_own(self):
        first = self.start(*EVERY_SOURCE)
        hooks = kernel_hooks()
        fire("demo_hits", "task 2")
        odd = self.start(*(f"{probe} if sequence & 1" for probe in EVERY_SOURCE))
        victim = self.start(*EVERY_SOURCE, "f demo_nap")
        fire("demo_hits", "task 2")
        victim.kill()
        self.assertEqual(len(attached()), 2 * len(EVERY_SOURCE))
        self.assertEqual(set(kernel_hooks()), set(hooks))
        fire("demo_hits", "task 2")
        self.assert_sequences(first.stop(), range(6))
        fire("demo_hits", "task 2")
        self.assert_sequences(odd.stop(), [3, 5, 7])
        self.assert_nothing_attached()
        self.assertEqual(read("/sys/module/demo_hits/refcnt"), "0\n")

    @module_only("unloading it")
    def test_a_kill_under_load_frees_the_module_while_the_command_lives(self):
        tracer = self.start("-b", "16K", *EVERY_SOURCE, command=["busy_hits"], wait=False)
        self.addCleanup(run, f"kill -KILL -- -{tracer.pid}", status=None)
        wait_until(lambda: os.path.exists(tracer.output), "tapline's output")
        tracer.wait_for_output("sequence")
        run(["rmmod", "tapline"], status=1)
        tracer.kill()
        self.assert_nothing_attached()
        unload_module("tapline")

    @module_only("its device")
    def test_the_command_inherits_neither_the_device_nor_the_rings(self):
        result = trace("t demo_tick", command="""
            ls -l /proc/$PPID/fd >&2; cat /proc/$PPID/maps >&2
            ls /proc/$$/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status; cat /proc/$$/maps; true""")
        self.assertRegex(result.stderr, r"-> /dev/tapline\n")
        self.assertRegex(result.stderr, r" r--s .*/dev/tapline\n")
        self.assertNotIn("tapline", result.stdout)
        self.assertRegex(result.stdout, r"\A0\n1\n2\nSigBlk:\t0+\n")

    @module_only("its ioctl")
    def test_ctrl_c_while_attaching_leaves_only_the_others(self):
        other = self.start("f demo_hit sequence")
        probes = self.quiet_probes(500)
        # Kprobes are armed one by one, which leaves time to interrupt.
        slow_probes = self.scratch("kprobes", read(probes).replace("f ", "p "))
        for path, attaching in (
                (probes, lambda pid: "/dev/tapline" in read(f"/proc/{pid}/maps")),
                (slow_probes, lambda pid: read("/sys/kernel/debug/kprobes/list"))):
            tracer = self.start("-f", path, wait=False)
            wait_until(lambda: attaching(tracer.pid), "tapline to start attaching")
            tracer.send_signal(signal.SIGINT)
            self.assertEqual(tracer.process.wait(), 0, tracer.stderr)
            self.assertEqual(kernel_hooks(), ["demo_hit"])
            fire("demo_hits", "task 1")
        self.assertEqual(len(attached()), 1)
        self.assertEqual(other.stop().values("sequence"), [0, 1])

    def many_probes(self, count):
        tracer = self.start("-f", self.quiet_probes(count), "f:f demo_hit sequence")
        self.assertEqual(len(kernel_hooks()), count + 1)
        fire("demo_hits", "task 3")
        self.assertEqual(tracer.stop().values("sequence", "f"), [0, 1, 2])
        self.assert_nothing_attached()

    def test_200_functions_attach_and_detach(self):
        self.many_probes(200)

    @slow
    @time_limit(900)
    def test_2000_functions_attach_and_detach(self):
        self.many_probes(2000)

    def test_a_probe_that_cannot_be_hooked_undoes_the_rest(self):
        self.assert_refused("p demo_hit+1", "instruction", options=EVERY_SOURCE, subcommand="trace")
        self.assert_nothing_attached()

    @slow
    @time_limit(900)
    def test_sessions_come_and_go_under_load(self):
        steady = self.start("-b", "16K", *(f"{probe} if sequence < 0" for probe in EVERY_SOURCE))
        with subprocess.Popen(["busy_hits"]) as load:
            try:
                for _ in range(20):
                    trace("-b", "16K", *EVERY_SOURCE, command=["true"])
            finally:
                os.kill(load.pid, signal.SIGKILL)
        hits = int(read("/sys/module/demo_hits/parameters/fired").split(",")[0])
        self.assertEqual([probe["hits"] for probe in steady.stop().summary["probes"]],
                         [hits] * len(EVERY_SOURCE))


@not_on("6.12-arm64")  # Its kprobes do not go through ftrace, and may be too quick.
class SlowArming(ProbeTest):
    @slow
    @module_only("its lock")
    def test_others_take_turns_progress_is_shown_and_ctrl_c_stops_it(self):
        def states():
            return [row["state"] for row in attached()]

        # These are far more than can be armed in the time that the other commands take.
        tracer = self.start("p tcp_*", "p udp*", "p ip_*", "p inet*", subcommand="stat", wait=False)
        wait_until(lambda: "still arming" in tracer.stderr, "a word on its progress", seconds=90)
        self.assertRegex(tracer.stderr, r"still arming: [1-9]\d* of \d{3,} probes")
        self.load_module("demo_hits")
        self.assertEqual(set(states()) - {"failed"}, {"armed", "idle"})
        tracer.send_signal(signal.SIGINT)
        self.assertEqual(tracer.process.wait(), 0)
        self.assertNotIn("tapline: armed", tracer.stderr)
        self.assertEqual((states(), kernel_hooks()), ([], []))
