# SPDX-License-Identifier: GPL-2.0
"""'tapline calls' draws what a call has called, and nothing else."""
import os
import signal
import time

from demo import on_cpu
from harness import not_on, smoke, tapline, trace
from late import LateTest, late

FAILING = "f demo_root%return if $retval < 0"
CALLEES = ("demo_step", "demo_s*", "demo_middle")


def trees(result):
    return [line["call"] for line in result.lines if "call" in line]


def outline(call):
    """As (function, result, callee...), with a * for the origin."""
    return (call["function"] + "*" * call.get("origin", False), call["fields"].get("$retval"),
            *map(outline, call["calls"]))


def failure(error):
    return (("demo_step", error), ("demo_middle", error, ("demo_silent", None),
                                   ("demo_step*", error), ("demo_step", 1)))


class Calls(LateTest):
    def calls(self, *arguments):
        return self.start(*arguments, subcommand="calls")

    def assert_nested(self, call):
        self.assertLessEqual(sum(callee["duration"] for callee in call["calls"]), call["duration"])
        for callee in call["calls"]:
            self.assertLessEqual(callee["time"], call["time"])
            self.assert_nested(callee)

    @smoke
    def test_the_tree_of_a_failure_has_no_interrupt_and_no_other_call(self):
        for options in ([], ["--kretprobe"]):
            tracer = self.calls(*options, FAILING, *CALLEES)
            for result in (0, -2, 0):
                late(f"root {result}")
            result = tracer.stop()
            tree, = trees(result)
            self.assertEqual(outline(tree), ("demo_root", -2, *failure(-2)))
            self.assertEqual((tree["tid"], tree["names"]), (os.getpid(), {"$retval": "ENOENT"}))
            self.assert_nested(tree)
            step, = (p for p in result.summary["probes"] if p["event"].endswith("demo_step__exit"))
            self.assertEqual((step["recorded"], step["filtered"]), (3 * 4, 3 * 2))

    @smoke
    def test_the_kernels_way_out_of_an_interrupt_is_no_callee(self):
        tracer = self.calls("f demo_late_call%return", "irq_e*_rcu", "idle_cpu", "*_softirqs",
                            "update_process_times")
        late("irq 30")
        self.assertEqual([outline(tree) for tree in trees(tracer.stop())], [("demo_late_call", 0)])

    def test_another_task_is_no_callee_of_one_that_sleeps(self):
        tracer = self.calls("f demo_late_call%return", "demo_step", "demo_take")
        holder = self.spawn("holder", lambda: (late("hold 200"), late("root 0")))
        self.await_holders(1)
        other = self.spawn("other", lambda: [late("root 0") for _ in range(50)])
        with on_cpu(0):
            late("take_first")
        self.join(holder, other)
        self.assertEqual([outline(tree) for tree in trees(tracer.stop())],
                         [("demo_late_call", 0, ("demo_take", None))])

    def test_a_task_that_dies_inside_the_root_leaves_no_mark(self):
        tracer = self.calls("f do_group_exit%return", "demo_step")
        for _ in range(60):
            self.join(self.spawn("brief", lambda: late("root 0")))
            time.sleep(0.03)
        step, = (p for p in tracer.stop().summary["probes"] if "demo_step" in p["event"])
        self.assertEqual((step["recorded"], step["filtered"]), (0, 60 * 6))

    def test_a_root_within_a_root_has_a_tree_too(self):
        tracer = self.calls(FAILING, "demo_root", *CALLEES)
        late("deep 1")
        inner = ("demo_root", -5, *failure(-5))
        self.assertEqual([outline(tree) for tree in trees(tracer.stop())],
                         [inner, ("demo_root", -5, inner)])

    def test_text_with_chosen_fields_and_a_count(self):
        text = tapline("calls", "-n", "1", "f demo_root%return depth if $retval < 0", "demo_s*",
                       "f demo_middle%return asked=result", "--", "sh", "-c",
                       "for n in 0 -2 -5; do echo root $n >/proc/demo_late; done").stdout
        time = r" +[\d.]+[num]?s"
        self.assertRegex("\n" + text, rf"""\A
demo_root        -2 \(ENOENT\){time} depth=0  in sh-\d+, until [\d.]+
  demo_step      -2 \(ENOENT\){time}
  demo_middle    -2 \(ENOENT\){time} asked=-2
    demo_silent  {time}
    demo_step    -2 \(ENOENT\){time}   <- the error starts here, called at demo_late.c:\d+
    demo_step    1{time}
\Z""")

    @not_on("5.10")  # It has inlined do_tcp_setsockopt().
    def test_a_real_system_call(self):
        command = ["python3", "-c", "import socket; socket.socket().setsockopt(6, 13, b'nope')"]
        for root in "f __sys_setsockopt%return", "syscall setsockopt%return":
            call, = trees(trace("-F", f"{root} if $retval < 0", "*setsockopt", "tcp_set_*",
                                command=command, status=1, subcommand="calls"))
            path = []
            while not call.get("origin"):
                call = call["calls"][-1]
                path.append(call["function"])
            self.assertEqual(path[-2:], ["do_tcp_setsockopt", "tcp_set_congestion_control"])
            self.assertEqual(call["fields"], {"$retval": -2})

    def test_a_tree_across_a_gap_says_that_it_may_lack_calls(self):
        tracer = self.calls("-b", "16K", "f demo_late_call%return", "demo_step")
        tracer.send_signal(signal.SIGSTOP)
        sleeper = self.spawn("sleeper", lambda: late("nap 3000"), cpu=1)
        with on_cpu(0):
            for _ in range(600):
                late("spin 0")
        tracer.send_signal(signal.SIGCONT)
        self.join(sleeper)
        result = tracer.stop()
        self.assertTrue(result.gaps)
        self.assertNotIn("incomplete", trees(result)[0])
        self.assertTrue(next(t for t in trees(result) if t["tid"] == sleeper)["incomplete"])

    def test_a_root_that_is_a_glob_says_what_it_left_out(self):
        done = tapline("calls", "-F", "f demo_late:demo_[rs]*%return depth", "demo_middle", "--",
                       "true")
        self.assertRegex(done.stderr, r"\d of the \d matches of .* are left out")

    def test_only_exits_are_taken(self):
        for arguments in (["f demo_root"], ["wakeup"], [FAILING, "f demo_step result"]):
            self.assertIn("a tree is made of exits", tapline("calls", *arguments, status=2).stderr)
        self.assertIn("did you mean", tapline("calls", FAILING, "demo_stpe", status=2).stderr)
        self.assert_nothing_attached()
