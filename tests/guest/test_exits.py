# SPDX-License-Identifier: GPL-2.0
"""The trampoline that catches returns, and the kretprobe that stands in for it."""
import errno
import fnmatch
import json
import re
import struct

import test_device as device
from demo import X86, addresses_of, attached, fire, kernel_hooks, read, traceable
from harness import (ENGINE, TestCase, counting_misses, load_module, module_only, not_on, only_if,
                     run, slow, smoke, tapline, trace, unload_module, wait_until, write)

TRACING = "/sys/kernel/tracing"
JUMP = "echo jump >/proc/demo_exits"
JUMPERS = ("demo_leap", "demo_hop", "demo_land")


def routes():
    return {row["event"].split("/")[1]: (row["route"], row["route_reason"]) for row in attached()}


def foretold(*arguments):
    lines = map(json.loads, tapline("check", "--format", "json", *arguments).stdout.splitlines())
    return {row["event"].split("/")[1]: (row["route"], row["route_reason"]) for row in lines}


def ops_on(function):
    return int(re.search(rf"^{function} .*?\((\d+)\)", read(f"{TRACING}/enabled_functions"),
                         re.MULTILINE)[1])


def calls_in_flight():
    return int(read("/sys/module/tapline/parameters/calls_in_flight"))


def wait_until_unpinned():
    wait_until(lambda: read("/sys/module/tapline/refcnt") == "0\n", "tapline to be unused")


def function_of(symbol):
    return symbol.split("+")[0]


class ExitsTest(TestCase):
    modules = ("demo_exits", "demo_hits")


class Wrapping(ExitsTest):
    @smoke
    @counting_misses
    def test_functions_behave_as_before(self):
        tracer = self.start("f:swap demo_swap%return a h i", "f:reverse demo_reverse%return a k",
                            "f:dive demo_dive%return depth $retval",
                            "f:nap demo_nap%return $duration if duration > 20ms",
                            "f:hit demo_hit%return context sequence $retval")
        if ENGINE == "module":
            self.assertEqual(set(routes().values()), {("trampoline", None)})
        for command in "check", "dive 40":
            fire("demo_exits", command)
        for command in "reset", "nap 30", "softirq 40", "irq 40", *["nmi 40"] * X86:
            fire("demo_hits", command)
        result = tracer.stop()
        self.assertEqual(result.summary["lost"], 0)
        self.assertEqual(result.fields("swap"), [{"a": 1, "h": 8, "i": 9}])
        self.assertEqual(result.fields("reverse"), [{"a": 1, "k": 11}])
        self.assertEqual(result.fields("dive"), [{"depth": n, "$retval": n + 1} for n in range(41)])
        self.assertEqual([29e6 < ns < 60e9 for ns in result.values("$duration", "nap")], [True])
        self.assertEqual(result.fields("hit"),
                         [{"context": context, "sequence": n, "$retval": n + 1}
                          for context in range(1, 3 + X86) for n in range(40)])

    @module_only("its trampoline")
    def test_recursion_that_would_overflow_the_stack_is_counted(self):
        result = trace("f demo_dive%return depth $retval",
                       command="echo dive 200 >/proc/demo_exits")
        lost = result.summary["lost"]
        self.assertTrue(0 < lost < 160, lost)
        self.assertEqual(result.fields(), [{"depth": n, "$retval": n + 1}
                                           for n in range(lost, 201)])

    @module_only("its parameter clock")
    def test_the_clock_source_can_be_wrapped(self):
        wait_until_unpinned()
        unload_module("tapline")
        load_module("tapline", "clock=monotonic")
        self.addCleanup(write, "/sys/module/tapline/parameters/clock", "auto")
        probes = ["f:nap demo_nap%return $duration"]
        if X86:
            source = "/sys/devices/system/clocksource/clocksource0/current_clocksource"
            self.addCleanup(write, source, read(source))
            write(source, "hpet")
            probes.append("f read_hpet%return if $retval == 1 && $cpu == 99")
        result = trace(*probes, command="echo nap 30 >/proc/demo_hits")
        self.assertEqual([29e6 < ns < 60e9 for ns in result.values("$duration", "nap")], [True])
        self.assertEqual(result.summary["filtered"] > 0, X86)

    @not_on("6.12-arm64", "6.12-debug")  # The latter's stacks have no guard pages.
    @module_only("its device")
    def test_a_prototype_that_leads_off_the_stack_is_harmless(self):
        load_module("tapline")
        session = device.Session()
        self.addCleanup(session.close)
        session.create_rings()
        source, has_prototype, words = 2, 8, 32
        # It is the first function on the interrupt stack.
        address, = addresses_of("__sysvec_apic_timer_interrupt")
        session.add(device.plan_header(source, has_prototype, words) +
                    struct.pack("IIQII32x", 0, 0, address, 0, 0) + b"\0")
        session.arm()
        wait_until(lambda: attached()[0]["losses"]["missed"], "a call to be left alone")

    @slow
    @module_only("its trampoline")
    def test_a_thousand_busy_functions_can_be_wrapped(self):
        globs = ("vfs_*", "do_sys*", "tcp_*", "hrtimer_*", "tick_*", "irq_e*", "*_task_fair",
                 "rcu_core*", "kmem_cache_*", "*spin_*lock*", "handle_*irq*", "*cpuidle*")
        present = [glob for glob in globs if fnmatch.filter(traceable(), glob)]
        result = trace(*[f"f {glob}%return if $cpu == 99" for glob in present],
                       command="ls -R /src/kmod >/dev/null; ! echo >/dev/tcp/127.0.0.1/9")
        self.assertGreater(len(result.summary["probes"]), 500)
        self.assertGreater(result.summary["filtered"], 1000)
        self.assertEqual(kernel_hooks(), [])
        wait_until_unpinned()


class Callers(ExitsTest):
    def assert_called_from_origin(self, result, count):
        self.assertEqual(len(result.events), count)
        for event in result.events:
            stack = [function_of(entry) for entry in event["stack"]]
            self.assertEqual(function_of(event["fields"]["$caller"]), "demo_origin", event)
            self.assertEqual([name for name in stack if name not in JUMPERS][:2],
                             ["demo_origin", "run_jump"], event)
            self.assertIn("vfs_write", stack)
            self.assertNotIn("tapline", str(event["stack"]))

    @smoke
    @not_on("5.10")  # It cannot unwind past a kretprobe.
    @only_if(X86 or ENGINE == "module")  # On arm64, eBPF cannot unwind past a kretprobe.
    def test_tail_calls_and_other_hooks_see_the_true_caller(self):
        result = trace("--stack", *[f"f {name}%return $retval $caller:symbol" for name in JUMPERS],
                       *[f"{kind} {name} $caller:symbol" for name in JUMPERS for kind in "fp"],
                       command=JUMP)
        self.assert_called_from_origin(result, 9)
        self.assertEqual([fields["$retval"] for fields in result.fields()[6:]], [1111] * 3)

    @not_on("5.10")  # It cannot unwind past a kretprobe.
    def test_a_kretprobe_can_share_the_function(self):
        register = "%ax" if X86 else "%x0"
        result = trace("--stack", "f:wrapped demo_hop%return value=$retval $caller:symbol",
                       f"r:same demo_hop value={register}:s64 $caller:symbol",
                       f"r:next demo_land value={register}:s64 $caller:symbol", command=JUMP)
        self.assertEqual(result.values("value"), [1111] * 3)
        self.assert_called_from_origin(result, 3)

    @not_on("5.10")  # It cannot unwind past a kretprobe.
    def test_an_entry_sees_past_a_kretprobe_to_its_caller(self):
        result = trace("--kretprobe", "p demo_hop $caller:symbol", "f demo_hop $caller:symbol",
                       "r demo_hop $caller:symbol", "f demo_land $caller:symbol", command=JUMP)
        self.assertEqual(list(map(function_of, result.values("$caller"))), ["demo_origin"] * 4)

    @smoke
    @module_only("a caller that the graph tracer has hidden")
    def test_the_graph_tracer_can_share_the_function(self):
        run(f"echo demo_origin {' '.join(JUMPERS)} >{TRACING}/set_ftrace_filter")
        self.addCleanup(write, f"{TRACING}/set_ftrace_filter", "\n")
        write(f"{TRACING}/current_tracer", "function_graph")
        self.addCleanup(write, f"{TRACING}/current_tracer", "nop")
        result = trace("--stack", *[f"f {name}%return $retval $caller:symbol" for name in JUMPERS],
                       command=JUMP)
        self.assertEqual(result.values("$retval"), [1111] * 3)
        self.assert_called_from_origin(result, 3)
        graph = [line.partition("|")[2].split()[0].rstrip("();")
                 for line in read(f"{TRACING}/trace").splitlines() if line[0] != "#"]
        self.assertEqual(graph, ["demo_origin", *JUMPERS, "}", "}", "}"])


@module_only("its trampoline")
class Lifetimes(ExitsTest):
    @smoke
    def test_sleepers_need_no_slots_and_pin_tapline_until_they_return(self):
        self.addCleanup(fire, "demo_hits", "wake")
        result = trace("f1 demo_sleep%return id $retval", command="""
            echo park 300 >/proc/demo_hits; echo wake >/proc/demo_hits
            echo park 3 >/proc/demo_hits""")
        self.assertEqual(result.values("$retval"), [2 * n + 1 for n in reversed(range(300))])
        self.assertEqual((result.summary["lost"], kernel_hooks(), calls_in_flight()), (0, [], 3))
        stack = run("cat /proc/$(pgrep -n demo_sleeper)/stack").stdout
        self.assertRegex(stack, r"(?s)demo_sleep\+.*tapline_trampoline.* kthread\+")
        self.assertIn("in use", run("rmmod tapline", status=1).stderr)
        for report in tapline("status").stderr, tapline("doctor", status=None).stdout:
            self.assertIn("until 3 traced calls have returned", report)
            self.assertEqual(set(re.findall(r"demo_sleeper\S*-(\d+)", report)),
                             set(run("pgrep demo_sleeper").stdout.split()))
        fire("demo_hits", "wake")
        wait_until_unpinned()
        unload_module("tapline")

    def test_kernel_threads_that_sleep_for_ever_do_not_pin_tapline(self):
        online = "/sys/devices/system/cpu/cpu1/online"
        self.addCleanup(write, online, 1)
        probes = [f"f:{name} {name}%return" for name in
                  ("schedule", "schedule_timeout", "__kthread_parkme", "worker_thread")]
        self.assertEqual(set(foretold(*probes).values()),
                         {("kretprobe", "kernel threads may sleep in the function for ever")})
        result = trace(*probes, subcommand="stat",
                       command=f"echo 0 >{online}; echo 1 >{online}; echo 0 >{online}")
        self.assertGreater(result.summary["recorded"], 0)
        self.assertEqual((result.summary["lost"], calls_in_flight()), (0, 0))
        wait_until_unpinned()

    @smoke
    def test_calls_that_a_task_makes_as_it_exits_are_counted_out_once(self):
        # tapline takes a stack there, and with two probes the tracepoint calls its iterator.
        names = {"__traceiter_sched_process_exit", "stack_trace_save", "arch_stack_walk"}
        result = trace("t sched_process_exit",
                       *[f"f {name}%return" for name in names & set(traceable())],
                       command="/bin/true; /bin/true")
        self.assertTrue(result.named("__traceiter_sched_process_exit__exit"))
        wait_until_unpinned()

    @smoke
    def test_tasks_that_exit_inside_do_not_pin_tapline(self):
        result = trace("f do_group_exit%return", "f do_exit%return", "f:in do_exit",
                       command="/bin/true; /bin/true; exit 0")
        self.assertGreaterEqual(len(result.named("in")), 3)
        self.assertEqual(result.named("in"), result.events)
        wait_until_unpinned()

    def test_no_call_is_missed_while_other_probes_come_and_go(self):
        self.addCleanup(fire, "demo_exits", "stop")
        steady = "f demo_steady%return if n < 0"
        first = self.start(steady, "f demo_claimed%return", "f demo_nap%return")
        second = self.start(steady)
        fire("demo_exits", "start")
        unload_module("demo_hits")
        load_module("demo_hits")
        fire("demo_hits", "nap 1")
        self.assertEqual(len(first.stop().events), 1)
        self.assertEqual(kernel_hooks(), ["demo_steady"])
        fire("demo_exits", "claim")
        fire("demo_exits", "release")
        fire("demo_exits", "stop")
        summary = second.stop().summary
        self.assertEqual((summary["filtered"], summary["lost"]),
                         (int(read("/sys/module/demo_exits/parameters/calls")), 0))


@module_only("its trampoline")
class Sharing(ExitsTest):
    ENTRY, EXIT = "f demo_steady if n < 0", "f demo_steady%return if n < 0"

    @smoke
    def test_an_entry_shares_the_hook_of_its_exit(self):
        tracer = self.start("f:in demo_reverse a f k", "f:out demo_reverse%return a k",
                            "f:down demo_dive depth", "f:up demo_dive%return")
        self.assertEqual([ops_on(name) for name in ("demo_reverse", "demo_dive")], [1, 1])
        for command in "check", "dive 200":
            fire("demo_exits", command)
        result = tracer.stop()
        self.assertEqual(result.fields()[:2], [{"a": 1, "f": 6, "k": 11}, {"a": 1, "k": 11}])
        # The deepest calls are left unwrapped, and their entries are seen all the same.
        self.assertEqual(result.values("depth", "down"), list(reversed(range(201))))
        self.assertGreater(result.summary["lost"], 0)
        self.assertEqual(len(result.named("up")) + result.summary["lost"], 201)

    def test_a_shared_hook_sees_each_call_once_while_another_run_goes(self):
        other = self.start(self.EXIT, "f demo_claimed%return")
        self.assertEqual(self.calls_during([self.start(self.ENTRY, self.EXIT)], other.stop), [2])

    @slow
    def test_other_runs_see_each_call_once_while_a_shared_hook_comes_and_goes(self):
        steady = [self.start(self.ENTRY), self.start(self.EXIT)]
        self.assertEqual(self.calls_during(steady, lambda: trace(self.ENTRY, self.EXIT,
                                                                 command="true")), [1, 1])

    def calls_during(self, tracers, disturb):
        """For each tracer, its hits over the calls that were made."""
        counter = "/sys/module/demo_exits/parameters/calls"
        self.addCleanup(fire, "demo_exits", "stop")
        fire("demo_exits", "start")
        disturb()
        fire("demo_exits", "stop")
        summaries = [tracer.stop().summary for tracer in tracers]
        self.assertEqual({summary["lost"] for summary in summaries}, {0})
        return [summary["filtered"] / int(read(counter)) for summary in summaries]


@module_only("its trampoline")
class Routes(ExitsTest):
    RIVALS = [f"f:{name} demo_{name}%return $retval"
              for name in ("claimed", "unclaimed", "patched")]

    def setUp(self):
        self.addCleanup(fire, "demo_exits", "release")

    def test_functions_that_others_hold_fall_back_alone(self):
        fire("demo_exits", "claim")
        fire("demo_exits", "patch")
        expected = foretold(*self.RIVALS)
        self.assertEqual(expected["unclaimed"], ("trampoline", None))
        for name in "claimed", "patched":
            self.assertRegex(" ".join(expected[name]), "^kretprobe .*eBPF.*live patch")
        tracer = self.start(*self.RIVALS)
        self.assertEqual(routes(), expected)
        fire("demo_exits", "rivals")
        self.assertEqual(tracer.stop().values("$retval"), [11, 22, 33])

    def test_an_entry_gets_its_own_hook_when_its_exit_falls_back(self):
        fire("demo_exits", "claim")
        result = trace("f:in demo_claimed", "f:also demo_unclaimed", *self.RIVALS[:2],
                       command="echo rivals >/proc/demo_exits")
        self.assertEqual([event["event"].split("/")[1] for event in result.events],
                         ["in", "claimed", "also", "unclaimed"])
        self.assertEqual(result.summary["lost"], 0)

    def test_an_entry_whose_exit_fell_back_hides_no_other_runs_entry(self):
        fire("demo_exits", "claim")
        tracers = [self.start("f:in demo_claimed", *exits) for exits in ([], self.RIVALS[:1])]
        fire("demo_exits", "rivals")
        self.assertEqual(len(tracers[0].stop().named("in")), 1)
        fire("demo_exits", "rivals")
        self.assertEqual(len(tracers[1].stop().named("in")), 2)

    def test_others_are_refused_unless_the_slot_is_left_free(self):
        tracer = self.start(*self.RIVALS)
        for command in "claim", "patch":
            with self.assertRaises(OSError) as refusal:
                fire("demo_exits", command)
            self.assertEqual(refusal.exception.errno, errno.EBUSY)
        tracer.stop()
        tracer = self.start("--kretprobe", *self.RIVALS)
        self.assertIn("by kretprobe, because --kretprobe", tapline("status").stdout)
        for command in "claim", "patch", "rivals":
            fire("demo_exits", command)
        self.assertEqual(tracer.stop().values("$retval"), [11, 22, 33])

    def test_check_foretells_each_reason_that_status_gives(self):
        probes = ("f:variadic seq_printf%return", "f:stuck do_task_dead%return",
                  f"r:registers demo_land {'%ax' if X86 else '%x0'}", "r:plain demo_land $retval")
        expected = foretold(*probes)
        self.assertEqual(expected["plain"], ("trampoline", None))
        for name, word in ("variadic",) * 2, ("stuck", "never return"), ("registers",) * 2:
            self.assertRegex(" ".join(expected[name]), f"^kretprobe .*{word}")
        self.start(*probes)
        self.assertEqual(routes(), expected)

    def test_a_kretprobe_counts_exactly_the_calls_that_find_no_slot(self):
        result = trace("--kretprobe", "f1 demo_dive%return if depth < 0", command="""
            for cpu in 0 1; do
                taskset -c $cpu bash -c 'for i in {1..300}; do
                    echo dive 199; done >/proc/demo_exits' &
            done; wait""")
        self.assertEqual(result.summary["hits"], 2 * 300 * 200)
        self.assertGreaterEqual(result.summary["lost"], 2 * 300 * 199)

    @slow
    @not_on("7.3")  # It cannot be switched off there.
    def test_ftrace_being_switched_off_is_never_silent(self):
        switch = "/proc/sys/kernel/ftrace_enabled"
        self.addCleanup(write, switch, 1)
        probes = ["f demo_land%return", "f demo_land"] + ["p demo_land"] * X86
        for probe in probes:
            tracer = self.start(probe)
            self.assertRaises(OSError, write, switch, 0)
            tracer.stop()
        write(switch, 0)
        for probe in probes:
            self.assertIn("kernel.ftrace_enabled=1",
                          tapline("trace", probe, "--", "true", status=1).stderr)
        write(switch, 1)
        # When its last user goes, ftrace checks that the refusals left no flag behind.
        result = trace("f demo_land%return $retval", command=JUMP)
        self.assertEqual(result.values("$retval"), [1111])
