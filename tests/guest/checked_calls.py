# SPDX-License-Identifier: GPL-2.0
"""What must hold where the kernel checks the types of calls. It panics at one of a wrong type."""
import errno

import ftrace
from demo import attached, fire, inside
from harness import load_module, run, tapline, trace, unload_module

POLL = "echo poll 21 >/proc/demo_a"


class CheckedCalls(ftrace.EventTest):
    modules = ("tapline", "demo_a")
    # How the kernel's log names its way of checking.
    scheme = None

    def test_the_kernel_checks_as_it_was_asked_to(self):
        self.assertIn(f"Using {self.scheme}", run("dmesg").stdout)

    def test_every_kind_of_probe_gets_its_values(self):
        self.assert_values({"t demo_a_polled n": (21,),
                            "e demo_a.demo_a_polled t=$twice:s32": (42,),
                            "f demo_poll n": (21,), "f demo_poll%return n $retval": (21, 22),
                            "p demo_poll n": (21,), "r demo_poll $retval": (22,)}, command=POLL)
        self.assert_nothing_attached()

    def test_a_tracepoint_has_its_caller_and_stack_alone_and_among_other_probes(self):
        for others in ([], ["demo_a/demo_a_polled"]):
            ftrace.enable(*others)
            event, = trace("--stack", "t demo_a_polled from=$caller:symbol", command=POLL).events
            self.assertEqual(event["fields"], {"from": inside("demo_poll")})
            self.assertEqual(event["stack"][0], inside("demo_poll"))
            self.assertIn(inside("vfs_write"), event["stack"])

    def test_a_probe_outlasts_another_on_its_tracepoint(self):
        first = self.start("t demo_a_polled n")
        self.assertEqual(trace("demo_a:demo_a_polled", command=POLL).values("twice"), [42])
        fire("demo_a", "poll 5")
        self.assertEqual(first.stop().values("n"), [21, 5])

    def test_a_probe_follows_its_module(self):
        tracer = self.start("t demo_a_polled n", "t sched_process_exec if pid == 1")
        unload_module("demo_a")
        load_module("demo_a", "cookie=7")
        self.assertEqual(tracer.stop().values("n"), [7])

    def test_the_kernels_own_t_event_never_sees_a_hit_twice(self):
        theirs = "t:theirs/polled demo_a_polled n=$arg1"
        tracer = self.start("t demo_a_polled n")
        with self.assertRaises(OSError) as refusal:
            ftrace.define(theirs)
        self.assertEqual(refusal.exception.errno, errno.EEXIST)
        tracer.stop()
        ftrace.define(theirs)
        self.assert_refused("t demo_a_polled n", "the kernel's own t events", "dynamic_events",
                            subcommand="trace")
        self.assertEqual(attached(), [])

    def test_statistics_and_added_events_count_each_hit(self):
        tapline("add", "t:mine/polled demo_a_polled n")
        ftrace.enable("mine/polled")
        rows = trace("t demo_a_polled", "--by", "n", command=f"{POLL}; {POLL}",
                     subcommand="stat").rows
        self.assertEqual([(row["key"], row["count"]) for row in rows], [({"n": 21}, 2)])
        self.assertEqual(ftrace.values(), ["polled n=21"] * 2)
