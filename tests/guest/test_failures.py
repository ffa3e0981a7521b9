# SPDX-License-Identifier: GPL-2.0
"""Each allocation fails in turn. A request then works or says why not, and a removal works."""
import errno
import json
import os
import shutil

import faults
import ftrace
from demo import attached, fire, kernel_hooks, read
from harness import (Trace, is_loaded, load_module, run, tapline, time_limit, unload_module, write)
from harness.tracer import scratch_file, take

ENGINES = ("module",)
GUESTS = ("6.12-debug",)
SLOW = True

THREE_HITS = "echo task 3 >/proc/demo_hits"
NO_MEMORY = r"(?i)memory"


def succeeds(n, action, *arguments):
    """With its Nth allocation failing."""
    try:
        with faults.nth_in_this_thread(n):
            action(*arguments)
    except OSError as error:
        if error.errno != errno.ENOMEM:
            raise
        return False
    return True


@time_limit(600)
class FailureTest(ftrace.EventTest):
    modules = ("demo_hits", "tapline")

    def setUp(self):
        super().setUp()
        self.allow_kernel_log(faults.BARE_STACK)
        faults.prepare()

    def run_failing(self, n, *command):
        """Returns None if it gave up, and for the right reason."""
        done = run([*faults.nth_in_command(n), *command], status=None)
        if not done.returncode:
            return done
        self.assertEqual(done.returncode, 1, f"allocation {n}: {done.stderr}")
        self.assertRegex(done.stderr, NO_MEMORY, f"allocation {n}")
        return None


class Sessions(FailureTest):
    def sweep(self, subcommand, *arguments, work=THREE_HITS):
        for n in faults.each_allocation():
            output = scratch_file()
            if self.run_failing(n, "tapline", subcommand, "--format=json", "-o", output,
                                *arguments, "--", "dash", "-c", work):
                summary = Trace(take(output), subcommand=subcommand).summary
                self.assertEqual({probe["recorded"] for probe in summary["probes"]}, {3},
                                 f"allocation {n}")
            self.assertEqual((read("/sys/module/tapline/refcnt"), kernel_hooks()), ("0\n", []),
                             f"allocation {n}")

    def test_trace(self):
        self.sweep("trace", "-b16K", "-F", "-C0-1", "demo_hits:demo_tick if sequence >= 0")

    def test_stat(self):
        self.sweep("stat", "--keys=16", "t demo_tick", "--by=context", "--hist=sequence")

    def test_a_program(self):
        path = shutil.copy(shutil.which("probed"), "/tmp/probed")
        self.addCleanup(os.unlink, path)
        self.sweep("trace", "-b16K", "--ustack", f"p {path}:serve", f"r {path}:serve size",
                   work=f"{path} serve")
        # It would be busy if a failed run had kept its hold on the file.
        os.close(os.open(path, os.O_WRONLY))

    def test_markers(self):
        self.sweep("trace", "-b16K", "marker",
                   work=f"for n in 1 2 3; do echo $n >{ftrace.TRACING}/trace_marker; done")

    def test_an_exit_that_stays_is_not_disturbed_by_one_that_goes(self):
        tapline("add", "f:stays/x demo_hit%return")
        for n in faults.each_allocation():
            leaver = self.start("-b16K", "f demo_hit%return", "f demo_nap%return")
            ftrace.enable("stays/x")
            write(f"/proc/{leaver.pid}/fail-nth", n)
            leaver.kill()
            fire("demo_hits", "task 3")
            self.assertEqual([(row["route"], row["recorded"], row["lost"]) for row in attached()],
                             [("trampoline", 3 * n, 0)], f"allocation {n}")
            self.assertEqual(kernel_hooks(), ["demo_hit"])
            ftrace.disable("stays/x")


class Events(FailureTest):
    def test_adding(self):
        for n in faults.each_allocation():
            if self.run_failing(n, "tapline", "add", "t:some/t demo_tick name:string"):
                self.assertTrue(os.path.exists(ftrace.event_file("some/t", "id")), n)
                tapline("del", "some/t")
            self.assertFalse(os.path.exists(f"{ftrace.TRACING}/events/some/t"), n)
            self.assertEqual(read("/sys/module/tapline/refcnt"), "0\n", f"allocation {n}")

    def test_deleting(self):
        for n in faults.each_allocation():
            tapline("add", "t:some/t demo_tick")
            self.run_failing(n, "tapline", "del", "some/t") or tapline("del", "some/t")
            self.assertEqual(read("/sys/module/tapline/refcnt"), "0\n", f"allocation {n}")

    def sweep(self, probe):
        """Beside another probe of its kind, since the last to go takes another path."""
        kind, target = probe.split(" ", 1)
        tapline("add", f"{kind}:some/event {target}", "f:other/f demo_nap", "p:other/p demo_clock")
        ftrace.enable("other")
        others, enabled = kernel_hooks(), 0
        for n in faults.each_allocation():
            if succeeds(n, ftrace.enable, "some/event"):
                enabled += 1
                fire("demo_hits", "task 3")
            ftrace.disable("some/event")
            self.assertEqual(kernel_hooks(), others, f"allocation {n} of enabling")
        for n in faults.each_allocation(least=0):
            ftrace.enable("some/event")
            self.assertTrue(succeeds(n, ftrace.disable, "some/event"))
            fire("demo_hits", "task 1")
            self.assertEqual(kernel_hooks(), others, f"allocation {n} of disabling")
        row, = (row for row in attached() if row["event"] == "some/event")
        self.assertEqual((row["hits"], row["recorded"]), (3 * enabled, len(ftrace.lines())))

    def test_enabling_a_tracepoint(self):
        ftrace.enable("demo_hits/demo_tick")
        write(ftrace.event_file("demo_hits/demo_tick", "filter"), "context < 0")
        self.addCleanup(write, ftrace.event_file("demo_hits/demo_tick", "filter"), 0)
        self.sweep("t demo_tick sequence")

    def test_enabling_an_entry(self):
        self.sweep("f demo_hit sequence")

    def test_enabling_an_exit(self):
        self.sweep("f demo_hit%return sequence")

    def test_enabling_a_kprobe(self):
        self.sweep("p demo_hit sequence")

    def test_enabling_a_kretprobe(self):
        self.sweep("r4 demo_hit %ax")

    def test_enabling_an_event_probe(self):
        self.sweep("e demo_hits.demo_tick $sequence")

    def test_an_event_probe_with_no_tracepoint_to_count_on_loses_nothing_in_silence(self):
        ftrace.define("p:theirs/getppid __do_sys_getppid")
        tapline("add", "e:some/event theirs.getppid")
        lost = 0
        for n in faults.each_allocation():
            ftrace.clear()
            if succeeds(n, ftrace.enable, "some/event"):
                os.getppid()
                ftrace.disable("some/event")
                if not ftrace.lines():
                    self.assertGreater(attached()[0]["lost"], lost, f"allocation {n}")
                    lost += 1
        self.assertGreater(lost, 0)


class Modules(FailureTest):
    def test_a_client_hooks_and_unhooks(self):
        self.load_module("demo_client")
        tapline("add", "t:some/t demo_tick sequence name=name:string letters=+0(name):u8[2]")
        for command in ("tracepoint demo_tick", "both demo_hit", "subscribe some/t"):
            for n in faults.each_allocation():
                if succeeds(n, fire, "demo_client", command):
                    fire("demo_hits", "task 3")
                    self.assertEqual(json.loads(read("/proc/demo_client_seen"))["entries"], 3)
                    succeeds(n, fire, "demo_client", "unhook") or fire("demo_client", "unhook")
                self.assertEqual(kernel_hooks(), [], f"{command}: allocation {n}")

    def test_a_probe_that_cannot_follow_its_module_says_so(self):
        self.addCleanup(unload_module, "demo_a")
        tracer = self.start("--wait", "f demo_a:demo_poll", "f demo_a:demo_poll%return",
                            "t demo_a:demo_a_polled")
        polls = 0
        for n in faults.each_allocation():
            run([*faults.nth_in_command(n), "modprobe", "demo_a"], status=None)
            polls += is_loaded("demo_a") or 0
            unload_module("demo_a")
        result = tracer.stop()
        failed = sum(notice["probes"] for notice in result.notices if notice["state"] == "failed")
        self.assertGreater(failed, 0)
        self.assertGreaterEqual(result.summary["recorded"] + failed, 3 * polls)

    def test_tapline_loads_whole_or_not_at_all(self):
        self.allow_kernel_log(r"^kobject: kobject_add_internal failed for tapline \(error: -12 ")
        self.addCleanup(load_module, "tapline")
        for n in faults.each_allocation():
            unload_module("tapline")
            done = run([*faults.nth_in_command(n), "modprobe", "tapline"], status=None)
            parts = ("/sys/module/tapline", "/dev/tapline", "/sys/class/misc/tapline",
                     f"{ftrace.TRACING}/events/tapline_internal")
            if done.returncode:
                self.assertRegex(done.stderr, NO_MEMORY, f"allocation {n}")
                self.assertEqual(list(filter(os.path.exists, parts)), [], f"allocation {n}")
                self.assertEqual(kernel_hooks(), [], f"allocation {n}")
                # A notifier that was left behind would be called now, in freed code.
                load_module("demo_b")
                unload_module("demo_b")
                load_module("tapline")
            tapline("add", "t:some/t demo_tick", "-:some/t")

    def test_tapline_unloads_whole(self):
        self.addCleanup(load_module, "tapline")
        for n in faults.each_allocation():
            load_module("tapline")
            run([*faults.nth_in_command(n), "rmmod", "tapline"])
            self.assertFalse(os.path.exists(f"{ftrace.TRACING}/events/tapline_internal"), n)
