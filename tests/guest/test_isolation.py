# SPDX-License-Identifier: GPL-2.0
"""Tracing leaves an isolated CPU in peace."""
import json
import os
import signal
import subprocess
import tempfile
import time

from demo import ProbeTest, fire, fired, read
from harness import ENGINE, module_only, run, smoke, tapline, trace, wait_until, write
from recordings import Recorder

# The last two stop periodic work, which on a slow machine would fall into every window.
BOOT_ARGS = ("nohz_full=1 isolcpus=domain,managed_irq,1 rcu_nocbs=1 irqaffinity=0 tsc=reliable "
             "sysctl.vm.stat_interval=3600 transparent_hugepage=never")
# On the debug kernel, RCU interrupts such a busy CPU twice a second even without tapline.
GUESTS = ("6.1", "6.12", "6.12-rt", "7.3")

# A measure lasts at least this long, and for this many hits and steps of the reader.
SECONDS = 1.5
HITS = 2000
READS = 10
# How many times as long the second measure is, if there is one.
SECOND_MEASURE = 4
SETTLING_SECONDS = 3


def interrupts():
    """What other CPUs, or its own deferred work, have sent CPU 1."""
    rows = [line.split() for line in read("/proc/interrupts").splitlines()]
    return sum(int(row[2]) for row in rows if row[0] in ("IWI:", "RES:", "CAL:"))


def callbacks():
    return json.loads(read("/proc/demo_client_seen"))


class Isolation(ProbeTest):
    modules = ("demo_hits", "demo_client") if ENGINE == "module" else ("demo_hits",)

    def setUp(self):
        for setting in "nohz_full", "isolated":
            self.assertEqual(read(f"/sys/devices/system/cpu/{setting}"), "1\n", setting)
        write("/proc/demo_hits", "reset")

    def spawn(self, *command):
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def count_interrupts(self, reads, length):
        """Every one counts. It returns as soon as there are any."""
        before, start, done = interrupts(), fired()[0], reads()
        end = time.monotonic() + length * SECONDS

        def is_over():
            has_read = reads() >= done + length * READS
            return interrupts() > before or (
                has_read and fired()[0] >= start + length * HITS and time.monotonic() >= end)

        wait_until(is_over, "the busy CPU and the reader", seconds=100)
        return interrupts() - before

    def assert_quiet_while_busy(self, reads):
        """The kernel may send one for reasons of its own. Whatever tapline sends comes again."""
        start = fired()[0]
        busy = self.spawn("taskset", "-c", "1", "busy_hits")
        try:
            # Moving it to that CPU takes interrupts.
            wait_until(lambda: fired()[0] > start, "the busy CPU")
            count = self.count_interrupts(reads, 1)
            if count:
                self.note_retry(f"CPU 1 got {count} interrupts")
                # They come in bursts, as when the kernel patches its text for a hook that has gone.
                time.sleep(SECONDS)
                self.assertEqual(self.count_interrupts(reads, SECOND_MEASURE), 0,
                                 "interrupts on CPU 1")
        finally:
            busy.kill()
            busy.wait()

    @smoke
    def test_a_busy_cpu_gets_no_interrupt(self):
        tracer = self.start("-b", "64K", "t demo_tick sequence name:string", "f demo_hit sequence",
                            prefix=("taskset", "-c", "0,1"))
        self.assertEqual(os.sched_getaffinity(tracer.pid), {0}, "the reader must keep off")
        self.assert_quiet_while_busy(reads=lambda: os.path.getsize(tracer.output) // 32768)
        # The output grows with the time that the windows took, so only its end is parsed.
        tracer.send_signal(signal.SIGINT)
        self.assertEqual(tracer.process.wait(), 0)
        summary = json.loads(run(["tail", "-n", "1", tracer.output]).stdout)["summary"]
        self.assertEqual(summary["hits"], 2 * fired()[0])

    @smoke
    def test_reading_statistics_sends_no_interrupt(self):
        tracer = self.start("f demo_hit", "--until", "t demo_tick", "--by", "cpu,name:string",
                            "--hist", "duration", "-i", "0.01", subcommand="stat",
                            prefix=("taskset", "-c", "0,1"))
        self.assertEqual(os.sched_getaffinity(tracer.pid), {0}, "the reader must keep off")
        self.assert_quiet_while_busy(reads=lambda: read(tracer.output).count('"cpu":1'))
        self.assertEqual(sum(row["count"] for row in tracer.stop().rows), fired()[0])

    @smoke
    def test_explaining_sends_no_interrupt(self):
        tracer = self.start("f demo_hit%return if !(sequence & 63)", subcommand="explain",
                            prefix=("taskset", "-c", "0,1"))
        if ENGINE == "bpf":
            # Its two programs on one function leave a trampoline for RCU Tasks Trace to free.
            time.sleep(SETTLING_SECONDS)
        self.assert_quiet_while_busy(reads=lambda: read(tracer.output).count('"cpu":1'))
        calls = [line["explain"] for line in tracer.stop().lines if "explain" in line]
        self.assertEqual(len(calls), (fired()[0] + 63) // 64)
        self.assertNotIn("unknown", {part["state"] for call in calls for part in call["parts"]})

    def assert_quiet_callbacks(self, hook, *counters):
        with self.subTest(hook):
            write("/proc/demo_hits", "reset")
            fire("demo_client", hook)
            self.addCleanup(fire, "demo_client", "unhook")
            self.assert_quiet_while_busy(reads=lambda: callbacks()["entries"])
            for counter in counters:
                self.assertEqual(callbacks()[counter], fired()[0])

    @smoke
    @module_only("the kernel API")
    def test_a_modules_callbacks_send_no_interrupt(self):
        write("/sys/module/demo_client/parameters/words", 4)
        self.assert_quiet_callbacks("typed_tracepoint", "entries")
        self.assert_quiet_callbacks("both_exactly demo_hit", "entries", "exits")

    @module_only("the kernel API")
    def test_callbacks_from_a_kretprobe_or_an_event_send_no_interrupt(self):
        self.assert_quiet_callbacks("both demo_hit", "entries", "exits")
        tapline("add", "t:ticks demo_tick sequence name=name:string letters=+0(name):u8[3]")
        self.addCleanup(tapline, "del", "ticks")
        self.assert_quiet_callbacks("subscribe ticks", "entries")

    def test_a_flight_recorder_and_its_snapshots_send_no_interrupt(self):
        directory = self.enterContext(tempfile.TemporaryDirectory())
        with Recorder(directory, "-b", "64K", "t demo_tick sequence", "--snapshots", "all",
                      "--snapshot-on", "t:trigger demo_tick if !(sequence & 63)") as recorder:
            self.assert_quiet_while_busy(reads=lambda: recorder.stderr.count("saved"))
            self.assertEqual(recorder.stop().summary["hits"], 2 * fired()[0])

    def test_a_reader_that_disturbs_the_cpu_once_a_second_fails_that_measure(self):
        steps = [time.monotonic()]

        def step():
            if time.monotonic() > steps[-1] + 1:
                # The kernel answers this by running a worker on every CPU.
                write("/proc/sys/vm/stat_refresh", 1)
                steps.append(time.monotonic())
            return READS * len(steps)

        with self.assertRaisesRegex(AssertionError, "interrupts on CPU 1"):
            self.assert_quiet_while_busy(reads=step)
        # That one was provoked, and does not belong in the verdict.
        self.retries = ()

    def test_a_profile_samples_it_only_when_it_is_named(self):
        for cpus, sampled in ((), {0}), (("-C", "0-1"), {0, 1}):
            rows = trace("profile 199", "--by", "cpu", "-d", 0.5, *cpus, subcommand="stat").rows
            self.assertEqual({row["key"]["cpu"] for row in rows}, sampled)
