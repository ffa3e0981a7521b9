# SPDX-License-Identifier: GPL-2.0
"""Spans as events, spans that never end, and the waits that are built in."""
import json
import os
import shutil
import signal
import subprocess
import time

from cgroups import TOP, make_cgroups
from demo import inside, on_cpu, read
from harness import ENGINE, run, smoke, tapline, trace, wait_until, write
from late import MS, LateTest, late
from recordings import Recorder

OPEN, CLOSE = "f demo_open id name:string", "f demo_close id name:string"


def without_duration(result):
    return [{label: value for label, value in fields.items() if label != "$duration"}
            for fields in result.fields()]


def play(*commands):
    for command in commands:
        late(command)


class Events(LateTest):
    def test_a_glob_at_either_end_warns_as_it_does_alone(self):
        def warnings(*arguments):
            lines = tapline("trace", "-F", *arguments, "--", "true").stderr.splitlines()
            return [line for line in lines if "left out" in line]

        glob = "f demo_late:demo_[rs]*%return depth"
        for options in [], ["--all-warnings"]:
            alone = warnings(*options, glob)
            self.assertTrue(alone)
            self.assertEqual(warnings(*options, glob, "--until", CLOSE), alone)
            self.assertEqual(warnings(*options, OPEN, "--until", glob), alone)

    @smoke
    def test_a_span_has_the_fields_of_both_ends(self):
        tracer = self.start("--stack", OPEN, "--until", CLOSE, "--match", "id")
        play("close 9 stray", "open 1 first", "open 2 second", "nap 30", "open 3")
        self.join(self.spawn("closer", lambda: play("close 2 two", "close 3 three", "close 1"),
                             cpu=1))
        play("close 1 again")
        result = tracer.stop()
        self.assertEqual(without_duration(result), [
            {"id": 2, "name": " second", "id@end": 2, "name@end": " two"},
            {"id": 3, "name": None, "id@end": 3, "name@end": " three"},
            {"id": 1, "name": " first", "id@end": 1, "name@end": None}])
        second, third, first = result.values("$duration")
        self.assertGreater(second, 30 * MS)
        self.assertGreater(first, third + 30 * MS)
        for event in result.events:
            self.assertEqual((event["event"], event["comm"], event["stack"][0]),
                             ("spans/demo_open__entry__demo_close__entry", "closer",
                              inside("demo_open")))
        self.assertEqual((result.summary["hits"], result.summary["lost"]), (8, 0))

    def test_pairs_by_task_by_text_and_by_duration(self):
        tracer = self.start("f:mine/held demo_open id",
                            "--until", "f demo_close if duration > 25ms")
        play("open 1", "open 2", "nap 30")
        self.join(self.spawn("other", lambda: play("close 2")))
        play("close 0")
        result = tracer.stop()
        self.assertEqual([(e["event"], e["fields"]["id"], e["tid"]) for e in result.events],
                         [("mine/held", 2, os.getpid())])
        tracer = self.start("f demo_open id", "--until", "f demo_close id if duration < 1s",
                            "--match", "name:string")
        play("open 1 slow", "nap 1100", "open 2 quick", "open 3", f"open 4 {'x' * 300}",
             "close 5 quicker", "close 6 quick", "close 7 slow", "close 8", f"close 9 {'x' * 300}")
        self.assertEqual(without_duration(tracer.stop()), [{"id": 2, "id@end": 6}])

    def test_long_text_is_marked_as_cut(self):
        tracer = self.start(OPEN, "--until", CLOSE)
        play(f"open 1 {'a' * 1000}", f"close 1 {'b' * 4000}")
        event, = tracer.stop().events
        self.assertEqual(event["cut"], ["name", "name@end"])
        self.assertRegex(event["fields"]["name"], "^ a{255,300}$")
        self.assertRegex(event["fields"]["name@end"], "^ b{2900,3072}$")

    def test_long_text_leaves_room_for_the_match_and_the_stack(self):
        tracer = self.start("--stack", OPEN, "--until", CLOSE, "--match", "$comm")
        play(f"open 1 {'a' * 1000}", f"close 1 {'b' * 4000}")
        self.join(self.spawn("a-name-of-15-ch", lambda: play(f"open 2 {'a' * 1000}",
                                                             f"close 2 {'b' * 4000}")))
        result = tracer.stop()
        self.assertEqual(result.values("id"), [1, 2])
        self.assertIn(inside("ksys_write"), result.events[1]["stack"])

    def test_starts_past_the_room_are_counted_as_lost(self):
        tracer = self.start("f demo_open id", "--until", "f demo_close", "--match", "id",
                            "--spans", "1")
        play(*(f"{verb} {n}" for verb in ("open", "close") for n in range(200)))
        result = tracer.stop()
        self.assertEqual((len(result.events), result.summary["lost"]), (64, 136))

    def test_a_scope_never_pairs_a_start_with_a_later_end(self):
        tracer = self.start("-p", os.getpid(), "f demo_open id", "--until", "f demo_close id",
                            "--match", "id")
        play("open 1", "open 2")
        self.join(self.spawn("outsider", lambda: play("close 1", "open 3")))
        play("close 1", "close 2", "close 3")
        self.assertEqual(tracer.stop().values("id"), [2])

    def test_a_span_is_recorded_and_triggers_a_snapshot(self):
        self.addCleanup(shutil.rmtree, "/tmp/spans", ignore_errors=True)
        with Recorder("/tmp/spans", "f demo_step result", "--snapshot-on", OPEN, "--until",
                      "f demo_close if duration > 1s") as recorder:
            play("open 1 quick", "close 1", "open 2 slow", "root 0", "nap 1100", "close 2")
            recorder.process.wait()
        lines = tapline("report", "/tmp/spans", "--format", "json").stdout.splitlines()
        *steps, span = (line for line in map(json.loads, lines) if "fields" in line)
        self.assertEqual((len(steps), span["fields"]["id"], span["fields"]["name"]),
                         (6, 2, " slow"))
        self.assertRegex(span["names"]["$duration"], r"^\d\.\d\ds$")

    def test_bad_spans_are_refused(self):
        for arguments, message in (
                ([OPEN, "--match", "id"], "add --until"),
                ([OPEN, "--until", CLOSE, "--match", "id=name:string"], "Give them one type"),
                (["f demo_open x=+0(name):string[2]", "--until", CLOSE], "array of strings"),
                (["f vfs_*", "--until", CLOSE], "more than 16 pairs"),
                ([OPEN, "--until", "f demo_close if duration == 5"], "can only be bounded")):
            self.assertIn(message, tapline("trace", *arguments, status=2).stderr)
        self.assert_nothing_attached()


class Leaks(LateTest):
    def leaks(self, *options, end="f demo_close"):
        return self.start("f demo_open", "--until", end, "--match", "id", "--open", *options,
                          subcommand="stat")

    @smoke
    def test_what_never_ended_is_counted_by_its_start(self):
        tracer = self.leaks("--by", "name:string,stack", "--sum", "id", "--hist", "duration",
                            "--last", "newest=id")
        play("open 1 a", "open 2 a", "open 4 b", "open 8 a", "open 16 c", "close 2", "close 16",
             "nap 20")
        rows = tracer.stop().rows
        self.assertEqual([(row["key"]["name"], row["count"], row["sum"]["id"],
                           row["last"]["newest"]) for row in rows],
                         [(" a", 2, 9, 8), (" b", 1, 4, 4)])
        self.assertEqual(rows[0]["key"]["stack"][0], inside("demo_open"))
        self.assertGreater(rows[0]["hist"]["duration"]["min"], 20 * MS)

    def test_a_bound_leaves_the_young_ones_out(self):
        tracer = self.leaks("--by", "id", end="f demo_close if duration > 3s")
        play("open 1", "open 2", "nap 3000", "close 2", "open 3")
        self.assertEqual([row["key"] for row in tracer.stop().rows], [{"id": 1}])

    def test_what_needs_an_end_is_refused(self):
        span = ["f demo_open", "--until", "f demo_step", "--open"]
        for arguments, message in (([*span, "--by", "result"], "demo_open has no argument"),
                                   ([*span, "--by", "cpu@end"], "drop the @end"),
                                   ([*span, "-i", "1"], "cannot have -i"),
                                   (["f demo_open", "--open"], "add --until")):
            self.assertIn(message, tapline("stat", *arguments, status=2).stderr)


class Waits(LateTest):
    def sleeper(self, action=lambda: None, **options):
        """Returns the id of a task that sleeps, and a call that wakes it to do @action."""
        reader, writer = os.pipe()
        for end in reader, writer:
            self.addCleanup(os.close, end)
        child = self.spawn("sleeper", lambda: (os.read(reader, 1), action()), **options)
        wait_until(lambda: "pipe_read" in read(f"/proc/{child}/stack"))
        return child, lambda: os.write(writer, b"x")

    @smoke
    def test_the_event_is_in_the_task_that_waited(self):
        child, wake = self.sleeper(lambda: late("nap 200"))
        tracer = self.start("-p", child, "--stack", "wakeup", "offcpu")
        with on_cpu(1):
            late("hog 300")
            wake()
            self.join(child)
        result = tracer.wait()
        self.assertEqual({(e["tid"], e["comm"]) for e in result.events}, {(child, "sleeper")})
        first, *later = result.fields("wakeup")
        self.assertEqual((first["waker"], first["waker_comm"]),
                         (os.getpid(), read("/proc/self/comm").strip()))
        self.assertGreater(first["$duration"], 50 * MS)
        self.assertIn((0, "(interrupt)"), [(f["waker"], f["waker_comm"]) for f in later])
        nap, = (e for e in result.named("offcpu") if inside("demo_late_call") in e["stack"] and
                e["fields"]["state"] == "D")
        # The timer is set before the task leaves its CPU, and the guest may stall in between.
        self.assertGreater(nap["fields"]["$duration"], 100 * MS)
        self.assertRegex(nap["stack"][0], r"^_*schedule\+")

    @smoke
    def test_preemption_is_time_off_the_cpu_but_no_wake_up(self):
        child, wake = self.sleeper(lambda: late("preempt 200"))
        tracer = self.start("-p", child, "wakeup if duration > 190ms",
                            "offcpu state if duration > 190ms")
        wake()
        self.join(child)
        self.assertEqual([(e["event"], e["fields"]) for e in tracer.wait().events],
                         [("waits/offcpu", {"state": "R"})])

    def test_a_task_that_is_woken_while_it_runs_has_no_wait(self):
        child, wake = self.sleeper(lambda: play("wake_self", "spin 300", "preempt 1", "wake_self",
                                                "spin 300", "nap 1"))
        tracer = self.start("-p", child, "wakeup", f"t sched_waking if p->pid == {child}")
        wake()
        self.join(child)
        result = tracer.wait()
        self.assertEqual(len(result.named("sched_waking")), 2)
        self.assertNotIn(child, result.values("waker", "wakeup"))
        self.assertIn(0, result.values("waker", "wakeup"))

    def test_new_tasks_and_moved_ones(self):
        result = trace("-F", "wakeup", command="/bin/true & wait")
        shell = result.events[0]["tid"]
        self.assertIn(shell, [e["fields"]["waker"] for e in result.events if e["tid"] != shell])
        child, wake = self.sleeper()
        tracer = self.start("-p", child, "wakeup")
        with on_cpu(1):
            late("hog 900")
            wake()
            time.sleep(0.1)
            os.sched_setaffinity(child, {1})
            self.join(child)
        moved = tracer.wait().events[0]
        self.assertEqual(moved["cpu"], 1)
        self.assertGreater(moved["fields"]["$duration"], 100 * MS)

    def test_a_cgroup_selects_the_waiter_and_statistics_agree_with_the_kernel(self):
        make_cgroups(self, "/box")
        child, wake = self.sleeper(lambda: ([late("nap 1") for _ in range(50)],
                                            os.kill(os.getpid(), signal.SIGSTOP)))
        write(f"{TOP}/box/cgroup.procs", child)
        before = self.switches(child)
        tracer = self.start("--cgroup", f"{TOP}/box", "offcpu", "--by", "tid", subcommand="stat")
        wake()
        os.waitpid(child, os.WUNTRACED)
        wait_until(lambda: "do_signal_stop" in read(f"/proc/{child}/stack"))
        rows = tracer.stop().rows
        # It has not come back from the last one.
        self.assertEqual([(row["key"], row["count"]) for row in rows],
                         [({"tid": child}, self.switches(child) - before - 1)])
        os.kill(child, signal.SIGCONT)
        self.join(child)

    def switches(self, task):
        return sum(int(line.split()[1]) for line in read(f"/proc/{task}/status").splitlines()
                   if "ctxt_switches" in line)

    def test_a_waker_is_numbered_in_the_tracers_namespace(self):
        done = subprocess.run(["unshare", "-pf", "--mount-proc", "tapline", "trace", "-F",
                               "--format", "json", "wakeup waker",
                               "--", "sh", "-c", "/bin/true & wait"],
                              capture_output=True, text=True, check=True)
        wakers = {line["fields"]["waker"] for line in map(json.loads, done.stdout.splitlines())
                  if "fields" in line}
        self.assertTrue({2} <= wakers <= {0, 1, 2, 3}, wakers)

    def test_what_a_wait_lacks_is_refused(self):
        self.assert_refused("wakeup state", "not known in wakeup, which has waker")
        self.assert_refused("offcpu $retval", "only known at a function's exit")
        self.assert_refused("offcpu $arg1", "not known in offcpu")
        self.assertIn("use trace, stat or record" if ENGINE == "module" else "only the module",
                      run("tapline add wakeup", None).stderr)
        self.assert_nothing_attached()
