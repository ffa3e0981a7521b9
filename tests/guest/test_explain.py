# SPDX-License-Identifier: GPL-2.0
"""'tapline explain' finds causes that were planted."""
import json
import os
import shutil
import signal

from demo import inside, on_cpu
from harness import ARCH, run, smoke, tapline, trace, wait_until
from late import MS, LateTest, late
from recordings import Recorder

CALL = "f demo_late_call%return ms"


class ExplainTest(LateTest):
    def explanations(self, lines):
        found = [line["explain"] for line in lines if "explain" in line]
        for explanation in found:
            times = [part["ns"] for part in explanation["parts"]]
            self.assertEqual(sum(times), explanation["duration"])
            self.assertEqual(times, sorted(times, reverse=True))
        return found

    def explain(self, *arguments):
        return self.start(*arguments, subcommand="explain")

    def assert_part(self, explanation, least_ms, **expected):
        """A stalled guest makes parts longer, and can take time from a sleep or a softirq."""
        parts = [part for part in explanation["parts"] if expected.items() <= part.items()]
        self.assertGreaterEqual(sum(part["ns"] for part in parts), 0.95 * least_ms * MS,
                                f"{expected} in {json.dumps(explanation, indent=1)}")
        return parts[0]

    def assert_all_known(self, *explanations):
        for explanation in explanations:
            self.assertNotIn("unknown", [part["state"] for part in explanation["parts"]],
                             explanation)


class Causes(ExplainTest):
    @smoke
    def test_each_kind(self):
        self.allow_kernel_log("NMI handler .* took too long")
        commands = ["spin 40", "nap 41", "irq 42", "softirq 43", "preempt 44"]
        commands += ["nmi 45"] * (ARCH == "x86_64")
        tracer = self.explain(CALL)
        with on_cpu(0):
            for command in commands:
                late(command)
        spin, nap, irq, softirq, preempt, *nmi = found = self.explanations(tracer.stop().lines)
        self.assertEqual([e["fields"] for e in found],
                         [{"ms": 40 + i} for i in range(len(commands))])
        self.assertEqual({(e["event"], e["tid"]) for e in found},
                         {("fprobes/demo_late_call__exit", os.getpid())})
        self.assert_all_known(*found)
        self.assert_part(spin, 20, state="running")
        blocked = self.assert_part(nap, 20, state="blocked")
        self.assertIn(inside("demo_late_call"), blocked["stack"])
        self.assertIn(inside("hrtimer_wakeup"), blocked["by_stack"])
        self.assertIn((blocked["by_state"], blocked["by"]),
                      [("irq", "local_timer"), ("irq", "arch_timer"), ("softirq", "HRTIMER")])
        self.assert_part(irq, 42, state="irq", by="irq_work" if ARCH == "x86_64" else "IPI")
        self.assert_part(softirq, 21, state="softirq", by="TASKLET")
        hog = self.assert_part(preempt, 22, state="waiting", by="demo_hog", cpu=0)
        self.assertEqual(hog["by_tid"], int(run("pgrep demo_hog").stdout))
        for explanation in nmi:
            self.assert_part(explanation, 45, state="nmi", by="spin_in_nmi")

    @smoke
    def test_a_chain_of_wakers_and_a_priority_inversion(self):
        tracer = self.explain(CALL)
        holder = self.spawn("holder", lambda: late("hold_for_hog 10"))
        self.await_holders(1)
        relay = self.spawn("relay", lambda: late("relay"), cpu=1)
        self.await_holders(2)
        urgent = self.spawn("urgent", lambda: late("take_second"), cpu=1, priority=50)
        with on_cpu(1):
            wait_until(lambda: "demo_take" in run(f"cat /proc/{urgent}/stack").stdout)
            late("hog 400")
            self.join(holder, relay, urgent)
        explanation, = self.explanations(tracer.stop().lines)
        blocked = self.assert_part(explanation, 400, state="blocked", by="relay", by_tid=relay)
        self.assertIn(inside("demo_take"), blocked["stack"])
        self.assertIn(inside("demo_release"), blocked["by_stack"])
        self.assertEqual([(link["tid"], link["comm"]) for link in blocked["chain"]],
                         [(relay, "relay"), (holder, "holder")])
        self.assertEqual((blocked["chain"][0]["state"], blocked["chain"][0]["by"]),
                         ("blocked", "holder"))
        inversion = blocked["inversion"]
        self.assertEqual((inversion["tid"], inversion["state"], inversion["by"]),
                         (holder, "waiting", "demo_hog"))

    def test_text_names_the_cause(self):
        text = tapline("explain", "-F", f"{CALL} if duration > 20ms", "--", "taskset", "-c", "0",
                       "sh", "-c", "for c in 'nap 30' 'preempt 31'; do echo $c >/proc/demo_late; "
                       "done").stdout
        self.assertRegex(text, r"(?m)^demo_late_call took [\d.]+m?s in sh-\d+, until [\d.]+ ms=30$")
        self.assertRegex(text, r"(?m)^ +[\d.]+m?s  blocked  in usleep_range_state < .*"
                               r"demo_late_call, until (irq .*_timer\)?|softirq HRTIMER) woke it "
                               r"from hrtimer_wakeup")
        self.assertRegex(text, r"(?m)^ +[\d.]+m?s  waiting  for CPU 0, behind demo_hog-\d+$")
        self.assertRegex(text, r"(?m)^ +[\d.]+[mun]?s  running$")

    def test_a_call_within_an_interrupt_is_running(self):
        tracer = self.explain("f spin_in_irq%return")
        late("irq 30")
        explanation, = self.explanations(tracer.stop().lines)
        self.assertEqual([part["state"] for part in explanation["parts"]], ["running"])


class Subjects(ExplainTest):
    @smoke
    def test_a_wake_up_waits_behind_a_more_urgent_task(self):
        reader, writer = os.pipe()
        for end in reader, writer:
            self.addCleanup(os.close, end)
        sleeper = self.spawn("sleeper", lambda: os.read(reader, 1))
        wait_until(lambda: "pipe_read" in run(f"cat /proc/{sleeper}/stack").stdout)
        tracer = self.explain("-p", sleeper, "wakeup")
        with on_cpu(1):
            late("hog 500")
            os.write(writer, b"x")
            self.join(sleeper)
        explanation = self.explanations(tracer.wait().lines)[0]
        self.assertEqual((explanation["tid"], explanation["fields"]["waker"]),
                         (sleeper, os.getpid()))
        self.assert_part(explanation, 100, state="waiting", by="demo_hog")
        self.assert_all_known(explanation)

    def test_a_system_call_a_span_and_time_off_the_cpu(self):
        command = "exec >/proc/demo_late; echo open 1; echo nap 120; echo close 1"
        for probes in (["syscall write%return if duration > 50ms"],
                       ["f demo_open id", "--until", "f demo_close"],
                       ["f demo_open id", "--until", "f demo_close", "--match", "id"],
                       ["offcpu if duration > 50ms && state == 'D'"]):
            with self.subTest(probes):
                lines = trace("-F", *probes, command=command, subcommand="explain").lines
                stacks = [part.get("stack", []) for explanation in self.explanations(lines)
                          for part in explanation["parts"]
                          if part["state"] == "blocked" and part["ns"] > 55 * MS]
                self.assertEqual(sum(inside("demo_late_call") in s for s in stacks), 1, lines)

    def test_other_cpus_are_watched_despite_a_choice_of_cpus(self):
        tracer = self.explain("-C", "1", "-n", "1", CALL)
        holder = self.spawn("holder", lambda: late("hold 300"))
        self.await_holders(1)
        with on_cpu(1):
            late("take_first")
        self.join(holder)
        explanation, = self.explanations(tracer.wait().lines)
        blocked = self.assert_part(explanation, 10, state="blocked", by="holder")
        self.assertIn(inside("demo_release"), blocked["by_stack"])

    def test_stacks_are_taken_only_inside_the_calls(self):
        summary = trace(CALL, command="sleep 0.1; sleep 0.1", subcommand="explain").summary
        counts = {probe["event"]: probe for probe in summary["probes"]}
        self.assertGreater(counts["explain/switch"]["recorded"], 3)
        for name in "explain/blocked_at", "explain/woken_from":
            self.assertEqual(counts[name]["recorded"], 0)
            self.assertGreater(counts[name]["filtered"], 1)

    def test_what_cannot_be_explained_is_refused(self):
        self.assertIn("no probe has a duration", tapline("explain", "f demo_step", status=2).stderr)
        self.assertIn("PID namespace",
                      run(["unshare", "-pf", "--mount-proc", "tapline", "explain", CALL], 2).stderr)
        self.assert_nothing_attached()


class Gaps(ExplainTest):
    def test_time_with_lost_events_is_unknown(self):
        tracer = self.explain("-b", "16K", CALL)
        tracer.send_signal(signal.SIGSTOP)
        sleeper = self.spawn("sleeper", lambda: late("nap 4000"), cpu=1)
        with on_cpu(0):
            run("dd if=/dev/zero bs=1 count=2000 status=none | dd bs=1 of=/dev/null; "
                "for i in $(seq 400); do echo irq 0 >/proc/demo_late; done")
        tracer.send_signal(signal.SIGCONT)
        self.join(sleeper)
        late("nap 20")
        result = tracer.stop()
        self.assertTrue(result.gaps)
        *_, across, after = (e for e in self.explanations(result.lines) if e["fields"]["ms"])
        self.assert_part(across, 1000, state="unknown")
        self.assertFalse([part for part in across["parts"] if "by_stack" in part])
        self.assert_all_known(after)


class Recordings(ExplainTest):
    def report(self, *options):
        return self.explanations(json.loads(line) for line in tapline(
            "report", "/tmp/late", "--explain", "--format", "json", *options).stdout.splitlines())

    def setUp(self):
        self.addCleanup(shutil.rmtree, "/tmp/late", ignore_errors=True)

    def test_a_recording_is_explained_whatever_is_selected(self):
        tapline("record", "-o", "/tmp/late", "--explain", CALL, "--", "taskset", "-c", "0", "sh",
                "-c", "echo nap 30 >/proc/demo_late; echo preempt 40 >/proc/demo_late")
        nap, preempt = self.report()
        self.assertIn(inside("demo_late_call"), self.assert_part(nap, 15, state="blocked")["stack"])
        self.assert_part(preempt, 20, state="waiting", by="demo_hog")
        self.assertEqual(self.report("-e", "demo_late*", "-C", "0", "--from",
                                     f"{preempt['time'] / 1e9 - 1e-6:.9f}"), [preempt])

    def test_a_flight_recorder_explains_its_trigger(self):
        with Recorder("/tmp/late", "--explain", "--snapshot-on",
                      f"{CALL} if ms == 50") as recorder:
            late("nap 5")
            late("nap 50")
            recorder.process.wait()
        explanation, = self.report()
        self.assert_part(explanation, 25, state="blocked")
        self.assert_all_known(explanation)

    def test_a_plain_recording_says_what_it_lacks(self):
        tapline("record", "-o", "/tmp/late", CALL, "--", "true")
        self.assertIn("record --explain", tapline("report", "/tmp/late", "--explain",
                                                  status=2).stderr)
