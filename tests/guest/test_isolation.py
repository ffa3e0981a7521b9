# SPDX-License-Identifier: GPL-2.0
"""Tracing leaves an isolated CPU in peace."""
import itertools
import json
import os
import signal
import subprocess
import tempfile

from demo import ProbeTest, fire, fired, read
from harness import run, smoke, tapline, wait_until, write
from recordings import Recorder

# The last two stop periodic work, which on a slow machine would fall into every window.
BOOT_ARGS = ("nohz_full=1 isolcpus=domain,managed_irq,1 rcu_nocbs=1 irqaffinity=0 tsc=reliable "
             "sysctl.vm.stat_interval=3600 transparent_hugepage=never")
# On the debug kernel, RCU interrupts such a busy CPU twice a second even without tapline.
GUESTS = ("6.1", "6.12", "6.12-rt", "7.3")

# A window has at least this many hits, and steps of the reader.
HITS = 2000
READS = 10
WINDOWS = 12


def interrupts():
    """What other CPUs, or its own deferred work, have sent CPU 1."""
    rows = [line.split() for line in read("/proc/interrupts").splitlines()]
    return sum(int(row[2]) for row in rows if row[0] in ("IWI:", "RES:", "CAL:"))


def callbacks():
    return json.loads(read("/proc/demo_client_seen"))


class Isolation(ProbeTest):
    modules = ("demo_hits", "demo_client")

    def setUp(self):
        for setting in "nohz_full", "isolated":
            self.assertEqual(read(f"/sys/devices/system/cpu/{setting}"), "1\n", setting)
        write("/proc/demo_hits", "reset")

    def spawn(self, *command):
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def interrupts_while_busy(self, reads):
        """The fewest in a few windows: the kernel sends some for reasons of its own."""
        def window():
            before, start, done = interrupts(), fired()[0], reads()
            wait_until(lambda: fired()[0] >= start + HITS, "the busy CPU")
            wait_until(lambda: reads() >= done + READS, "the reader")
            return interrupts() - before

        busy = self.spawn("taskset", "-c", "1", "busy_hits")
        counts = [window()]
        while counts[-1] and len(counts) < WINDOWS:
            counts.append(window())
        busy.kill()
        busy.wait()
        return min(counts)

    @smoke
    def test_a_busy_cpu_gets_no_interrupt(self):
        tracer = self.start("-b", "64K", "t demo_tick sequence name:string", "f demo_hit sequence",
                            prefix=("taskset", "-c", "0,1"))
        self.assertEqual(os.sched_getaffinity(tracer.pid), {0}, "the reader must keep off")
        self.assertEqual(
            self.interrupts_while_busy(reads=lambda: os.path.getsize(tracer.output) // 32768), 0)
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
        self.assertEqual(
            self.interrupts_while_busy(reads=lambda: read(tracer.output).count('"cpu":1')), 0)
        self.assertEqual(sum(row["count"] for row in tracer.stop().rows), fired()[0])

    def assert_quiet_callbacks(self, hook, *counters):
        with self.subTest(hook):
            write("/proc/demo_hits", "reset")
            fire("demo_client", hook)
            self.addCleanup(fire, "demo_client", "unhook")
            self.assertEqual(self.interrupts_while_busy(reads=lambda: callbacks()["entries"]), 0)
            for counter in counters:
                self.assertEqual(callbacks()[counter], fired()[0])

    @smoke
    def test_a_modules_callbacks_send_no_interrupt(self):
        write("/sys/module/demo_client/parameters/words", 4)
        self.assert_quiet_callbacks("typed_tracepoint", "entries")
        self.assert_quiet_callbacks("both_exactly demo_hit", "entries", "exits")

    def test_callbacks_from_a_kretprobe_or_an_event_send_no_interrupt(self):
        self.assert_quiet_callbacks("both demo_hit", "entries", "exits")
        tapline("add", "t:ticks demo_tick sequence name=name:string letters=+0(name):u8[3]")
        self.addCleanup(tapline, "del", "ticks")
        self.assert_quiet_callbacks("subscribe ticks", "entries")

    def test_a_flight_recorder_and_its_snapshots_send_no_interrupt(self):
        directory = self.enterContext(tempfile.TemporaryDirectory())
        with Recorder(directory, "-b", "64K", "t demo_tick sequence", "--snapshots", "all",
                      "--snapshot-on", "t:trigger demo_tick if !(sequence & 63)") as recorder:
            self.assertEqual(
                self.interrupts_while_busy(reads=lambda: recorder.stderr.count("saved")), 0)
            self.assertEqual(recorder.stop().summary["hits"], 2 * fired()[0])

    def test_a_reader_that_disturbs_the_cpu_fails_that_measure(self):
        steps = itertools.count()

        def step():
            # The kernel answers this by running a worker on every CPU.
            write("/proc/sys/vm/stat_refresh", 1)
            return next(steps)

        self.assertGreater(self.interrupts_while_busy(reads=step), 0)
