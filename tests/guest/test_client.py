# SPDX-License-Identifier: GPL-2.0
"""<tapline/kernel.h>, as another module uses it."""
import errno
import json
import os
import re
import subprocess
import time

from demo import CONTEXTS, ProbeTest, attached, fire, fired, module_path, read, traceable
from harness import (SLOWDOWN, load_module, not_on, run, slow, smoke, tapline, time_limit,
                     unload_module, wait_until, write)

ENGINES = ("module",)


def seen():
    return json.loads(read("/proc/demo_client_seen"))


class ClientTest(ProbeTest):
    modules = ("demo_hits", "demo_values", "demo_client")

    def hook(self, command, words=1):
        write("/sys/module/demo_client/parameters/words", words)
        fire("demo_client", command)
        self.addCleanup(fire, "demo_client", "unhook")

    def assert_seen(self, args=(), **expected):
        now = seen()
        self.assertEqual(now["args"][:len(args)], list(args))
        self.assertEqual({key: now[key] for key in expected}, expected)

    def assert_errors(self, cases):
        for command, code in cases.items():
            with self.subTest(command), self.assertRaises(OSError) as caught:
                self.hook(command)
            self.assertEqual(errno.errorcode[caught.exception.errno], errno.errorcode[code],
                             command)
        self.assert_nothing_attached()


class Tracepoints(ClientTest):
    @smoke
    def test_a_typed_callback_gets_every_hit_in_every_context(self):
        self.hook("typed_tracepoint")
        for index, context in enumerate(CONTEXTS):
            fire("demo_hits", f"{context} 10")
            self.assert_seen([index, ord(context[0])], entries=10 * (index + 1))
        [row] = attached()
        self.assertEqual((row["owner_kind"], row["owner"], row["state"], row["route"]),
                         ("module", "demo_client", "armed", "uncounted"))

    @smoke
    def test_unexported_and_bare_tracepoints_are_found(self):
        for name in "sched_process_exec", "pelt_se_tp":
            self.hook(f"tracepoint {name}")
            wait_until(lambda: run("/bin/true") and seen()["entries"])

    @smoke
    def test_a_hook_waits_for_a_module_and_follows_it(self):
        self.hook("await_tracepoint demo_a_polled")
        for loads in 1, 2, 3:
            load_module("demo_a", f"cookie={loads}")
            unload_module("demo_a")
            self.assert_seen([loads], entries=loads)

    def test_bad_names_are_errors(self):
        self.assert_errors({"tracepoint sched_swich": errno.ENOENT,
                            "tracepoint demo_a_polled": errno.ENOENT,
                            "tracepoint demo_a:demo_a_polled": errno.ENODEV,
                            "tracepoint demo_hits:sched_switch": errno.ENOENT,
                            "tracepoint demo_hits:": errno.EINVAL,
                            "tracepoint " + "x" * 600: errno.EINVAL})


class Functions(ClientTest):
    @smoke
    def test_entry_and_exit_have_arguments_result_and_caller(self):
        for command, entries, exits in ("entry", 1, 0), ("exit", 0, 1), ("both", 1, 1):
            self.hook(f"{command} demo_seven", words=7)
            fire("demo_values", "all")
            self.assert_seen(range(1, 8), entries=entries, exits=exits, retval=exits, mispaired=0,
                             caller="demo_fire_calls [demo_values]")

    @smoke
    def test_typed_wrappers_narrow_their_values(self):
        self.hook("typed_entry")
        fire("demo_values", "all")
        self.assert_seen([-2, 200, -300, 60000, -70000, 4000000000, 0], entries=1)
        self.hook("typed_both")
        fire("demo_values", "all")
        self.assert_seen([2, 20], entries=1, exits=1, retval=-2)

    @smoke
    def test_each_call_keeps_data_of_its_own(self):
        for command in "both", "both_exactly":
            self.hook(f"{command} demo_recurse")
            fire("demo_hits", "recurse 20")
            self.assert_seen([20], entries=21, exits=21, mispaired=0, missed=0)

    def test_exit_has_the_duration(self):
        self.hook("exit demo_nap")
        before = time.monotonic_ns()
        fire("demo_hits", "nap 30")
        self.assertTrue(29e6 < seen()["duration"] < 1.01 * (time.monotonic_ns() - before))

    def test_calls_that_began_before_the_hook_or_outlast_it_reach_no_exit_callback(self):
        tracer = self.start("f demo_sleep%return")
        self.hook("both_exactly demo_sleep")
        fire("demo_hits", "park 5")
        self.hook("both_exactly demo_sleep")
        fire("demo_hits", "park 3")
        fire("demo_hits", "wake")
        self.assert_seen(entries=3, exits=3, mispaired=0)
        self.assertEqual(len(tracer.stop().events), 8)

    def test_a_callback_may_call_the_kernel_function_that_it_is_on(self):
        self.hook("entry kfree")
        run("ls /")
        self.assertGreater(seen()["entries"], 0)
        self.assertGreater(attached()[0]["filtered"], 0)
        self.assertGreater(attached()[0]["lost"], 0)

    def test_a_hook_waits_for_a_call_during_init(self):
        self.hook("await_exit demo_setup", words=0)
        self.load_module("demo_a", "cookie=7")
        self.assert_seen(exits=1, retval=7)

    def test_a_name_that_is_not_one_function_is_an_error(self):
        self.load_module("demo_a")
        self.load_module("demo_b")
        shared = next(name for name, count in traceable().items()
                      if count > 1 and re.fullmatch(r"[a-z]\w+", name))
        self.assert_errors({"entry vfs_raed": errno.ENOENT, f"entry {shared}": errno.ENOTUNIQ,
                            "entry demo_poll": errno.ENOTUNIQ, "entry vfs_*": errno.EINVAL,
                            "exit demo_untraceable": errno.ENXIO})
        self.hook("entry demo_b:demo_poll")
        fire("demo_a", "poll 1")
        fire("demo_b", "poll 2")
        self.assert_seen(entries=1)


class Subscriptions(ClientTest):
    def add(self, *probes):
        tapline("add", *probes)
        self.addCleanup(tapline, "del", "--all")

    @smoke
    def test_a_subscriber_gets_filtered_fields_by_name(self):
        self.add("t:mine/ticks demo_tick letters=+0(name):u8[3] name=name:string sequence "
                 "if context == 1 && sequence < 7")
        self.hook("subscribe mine/ticks")
        for command in "reset", "task 10", "softirq 10":
            fire("demo_hits", command)
        self.assert_seen([6, len("softirq"), ord("f")], entries=7, missed=0)
        self.assertIn("demo_client subscribes", tapline("del", "mine/ticks", status=None).stderr)

    def test_unreadable_fields_are_not_values(self):
        self.add("t:faulty demo_tick sequence=+0(context):u64 name=+0(context):string "
                 "letters=+0(context):u8[3]")
        self.hook("subscribe faulty")
        fire("demo_hits", "task 1")
        self.assert_seen([-1, -1, -1], entries=1)

    def test_a_missing_event_or_field_is_an_error(self):
        self.add("t:short demo_tick sequence", "t:mistyped demo_tick sequence name letters=name")
        for event, code in (("none", errno.ENOENT), ("short", errno.ENOMSG),
                            ("mistyped", errno.ENOMSG)):
            with self.subTest(event), self.assertRaises(OSError) as caught:
                self.hook(f"subscribe {event}")
            self.assertEqual(caught.exception.errno, code)


class Lifetimes(ProbeTest):
    modules = ("demo_hits",)

    def reload_under_load(self, times):
        load_module("demo_client")
        unload_module("demo_client")
        load = subprocess.Popen(["sh", "-c", "while echo task 200 >/proc/demo_hits; do :; done"])
        self.addCleanup(load.wait)
        self.addCleanup(load.kill)
        for _ in range(times):
            run(["insmod", module_path("demo_client"), "load=demo_tick"])
            wait_until(lambda: seen()["entries"])
            run(["rmmod", "demo_client"])
        self.assertGreater(fired()[0], times)
        self.assert_nothing_attached()

    def test_no_callback_runs_after_unhooking(self):
        self.reload_under_load(15)

    @slow
    @time_limit(3000)
    def test_a_client_loads_and_unloads_1000_times_under_load(self):
        self.reload_under_load(1000 // SLOWDOWN)

    def test_a_forgotten_hook_goes_with_its_module(self):
        self.allow_kernel_log("demo_client is going without tapline_unhook")
        load_module("demo_client", "load=demo_tick")
        fire("demo_client", "forget")
        unload_module("demo_client")
        fire("demo_hits", "task 10")
        self.assert_nothing_attached()

    @not_on("6.12-arm64")
    def test_the_example_reports_the_last_time_of_one_irq_by_process(self):
        before = time.monotonic_ns()
        load_module("last_irq", "irq=4")
        for cpu in os.sched_getaffinity(0):
            run(["taskset", "-c", str(cpu), "sh", "-c", "echo >/dev/ttyS0"])
        unload_module("last_irq")
        times = re.findall(r"irq (\d+): process \d+ at (\d+) ns", run("dmesg").stdout)
        self.assertEqual({irq for irq, _ in times}, {"4"})
        self.assertTrue(all(before < int(ns) < time.monotonic_ns() for _, ns in times))
