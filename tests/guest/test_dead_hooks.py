# SPDX-License-Identifier: GPL-2.0
"""Hooks that the kernel would accept and never call, and events that it does not hand over."""
import os
import time

import ftrace
from demo import X86, attached, fire, kernel_hooks, read
from doctor import DoctorTest, findings
from harness import bpf_only, module_only, not_on, only_on, run, smoke, tapline, trace, write

KPROBES = "/sys/kernel/debug/kprobes/enabled"
KRETPROBE = "r demo_hit %ax" if X86 else "r demo_hit %x0"
HIT = "echo task 1 >/proc/demo_hits"


@bpf_only("the module holds ftrace on, and counts a pause of kprobes as a loss")
class Switches(ftrace.EventTest):
    modules = ("demo_hits",)

    def assert_refused_and_noticed(self, switch, probe, refusal, notice):
        self.set_option(switch, 0)
        for command in "check", "trace":
            self.assertIn(refusal, tapline(command, probe, status=1).stderr)
        self.assertEqual(trace("t demo_tick", command=HIT).summary["recorded"], 1)
        write(switch, 1)
        tracer = self.start(probe)
        write(switch, 0)
        tracer.wait_for_output(notice)
        write(switch, 1)
        fire("demo_hits", "task 1")
        self.assertEqual(tracer.stop().summary["recorded"], 1)

    def test_kprobes(self):
        self.assert_refused_and_noticed(KPROBES, "p demo_hit", "kprobes are switched off",
                                        "kprobes have been switched off")

    @only_on("6.12", "6.12-rt")  # Older kernels keep it on for eBPF, and 7.3 always does.
    def test_ftrace(self):
        self.assert_refused_and_noticed("/proc/sys/kernel/ftrace_enabled", "f demo_hit",
                                        "ftrace is switched off", "has been set to 0")


@module_only("it watches the switches of kprobes and ftrace, and the tests use add")
class DeadHooks(ftrace.EventTest, DoctorTest):
    modules = ("demo_hits",)

    def refusal(self, probe, status):
        return tapline("trace", probe, "--", "true", status=status).stderr

    def test_kprobes_that_are_switched_off_are_refused(self):
        ftrace.define("p:theirs/hit demo_hit")
        self.set_option(KPROBES, 0)
        for probe in "p demo_hit", KRETPROBE, "theirs:hit":
            self.assertRegex(self.refusal(probe, 1), f"(?s)kprobes are switched off.*{KPROBES}")
        self.assert_finds(findings(), "kprobes", "warning", f"switched off.*{KPROBES}")
        self.assertEqual(kernel_hooks(), ["demo_hit+0x0"])

    def test_kprobes_that_go_off_for_a_while_count_as_missed(self):
        ftrace.define("p:theirs/hit demo_hit")
        tapline("add", "p:mine/hit demo_hit")
        ftrace.enable("mine/hit")
        self.set_option(KPROBES, 0)
        self.assertIn("kprobes are switched off", self.refusal("p demo_hit", 1))
        write(KPROBES, 1)
        tracer = self.start("p demo_hit", KRETPROBE, "theirs:hit", "f demo_hit")
        write(KPROBES, 0)
        fire("demo_hits", "task 1")
        time.sleep(0.5)
        write(KPROBES, 1)
        fire("demo_hits", "task 1")
        self.assertEqual([(probe["recorded"], probe["losses"]["missed"])
                          for probe in tracer.stop().summary["probes"]],
                         [(1, 1), (1, 1), (1, 1), (2, 0)])
        self.assertEqual(attached()[0]["lost"], 2)

    @not_on("6.12-arm64", "7.3")  # Kprobes do not use ftrace, or it cannot be switched off.
    def test_a_kprobe_event_keeps_ftrace_on(self):
        ftrace.define("p:theirs/hit demo_hit")
        tracer = self.start("theirs:hit")
        self.assertRaises(OSError, write, "/proc/sys/kernel/ftrace_enabled", 0)
        tracer.stop()

    def test_doctor_knows_when_ftrace_has_shut_itself_down(self):
        # A misc device without a driver gives ENODEV, as ftrace's files do then.
        functions = f"{ftrace.TRACING}/available_filter_functions"
        run(f"mknod /dev/no_driver c 10 254 && mount --bind /dev/no_driver {functions}")
        self.addCleanup(run, f"umount {functions} && rm /dev/no_driver")
        self.assert_finds(findings(), "ftrace", "warning", "shut itself down.*dmesg")

    @smoke
    def test_the_kernels_event_probe_is_refused(self):
        ftrace.define("e:mine/made syscalls.sys_enter_mkdirat m=$mode:u32")
        self.assertRegex(self.refusal("mine:made", 2), r"(?s)only to ftrace.*dynamic_events")

    def test_a_uprobe_event_works_unless_ftrace_has_it(self):
        with open("/bin/true", "rb") as file:
            entry = int.from_bytes(file.read(32)[24:], "little")
        ftrace.define(f"p:app/start /bin/true:{entry:#x}")
        self.assertEqual(len(trace("-F", "app:start", command=["/bin/true"]).events), 1)
        ftrace.enable("app/start")
        self.assertIn("in use by ftrace", self.refusal("app:start", 2))

    @smoke
    def test_a_synthetic_event_works_where_perf_gets_it(self):
        ftrace.define("s:made long n")
        self.trigger("demo_hits/demo_tick",
                     "hist:keys=common_pid:n=sequence:onmatch(demo_hits.demo_tick).made($n)")
        if " perf_event_raw_event_synth\n" in read("/proc/kallsyms"):
            result = trace("synthetic:made", "t demo_tick n=sequence", command=HIT)
            self.assertEqual(result.fields("made"), result.fields("demo_tick"))
            self.assertEqual(len(result.events), 2)
        else:
            self.assertRegex(self.refusal("synthetic:made", 2), "synthetic events only to ftrace")

    @not_on("6.12-arm64")
    def test_a_glob_leaves_out_the_event_that_perf_may_not_sample(self):
        done = tapline("trace", "irq_vectors:irq_work_*", "--", "true")
        self.assertRegex(done.stderr, r"skipped 1 of 2 .*irq_work_exit \(.* perf .*\)")
        self.assertRegex(self.refusal("irq_vectors:irq_work_exit", 2), r"(?s)perf.*'t NAME'")

    def test_the_entries_of_ftrace_itself_are_no_events(self):
        for probe in "ftrace:print", "e ftrace.bprint", "ftrace:*":
            said = tapline("check", probe, status=2).stderr
            self.assertIn("cannot be probed", said)
            self.assertNotIn("did you mean", said)

    def test_a_taint_that_the_kernel_allows_hides_nothing(self):
        self.load_module("demo_marked")
        self.assertIn("X", read("/sys/module/demo_marked/taint"))
        result = trace("t demo_marked_tp n=$arg1:s32", command="echo poll 7 >/proc/demo_marked")
        self.assertEqual(result.values("n"), [7])
        self.assert_finds(findings(), "taint", "ok", "no loaded module")

    def test_the_advice_after_cpu_hotplug_fits_the_route(self):
        online = "/sys/devices/system/cpu/cpu1/online"
        self.addCleanup(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        self.addCleanup(write, online, 1)
        done = tapline("trace", "sched:sched_switch if prev_pid < 0", "--",
                       "sh", "-c", f"echo 0 >{online}; echo 1 >{online}")
        self.assertRegex(done.stderr, r"lost \(missed\): .*CPU.*offline.*'t NAME'")
        self.assertNotIn("kretprobe", done.stderr)
