# SPDX-License-Identifier: GPL-2.0
"""tapline stat: tables, intervals, spans and formats."""
import collections
import os
import pty
import re
import subprocess
import termios
import threading
import time

from demo import CONTEXTS, ProbeTest, fire, fired, inside, on_cpu, read
from harness import ENGINE, module_only, not_on, run, slow, smoke, tapline, trace, wait_until, write

NUMBERS = "echo numbers 100 >/proc/demo_values"


def by_key(rows):
    return {tuple(row["key"].values()): row for row in rows}


def totals(rows):
    counts = collections.Counter()
    for row in rows:
        counts[tuple(row["key"].values())] += row["count"]
    return counts


def spans_of(result):
    return [line["spans"] for line in result.lines if "spans" in line][-1]


class StatTest(ProbeTest):
    modules = ("demo_hits", "demo_values")

    def setUp(self):
        write("/proc/demo_hits", "reset")

    def stat(self, *arguments, **options):
        return trace(*arguments, subcommand="stat", **options)

    def start_stat(self, *arguments):
        return self.start(*arguments, subcommand="stat")


class Tables(StatTest):
    def test_keys_and_statistics_keep_their_types(self):
        result = self.stat("f demo_number", "--by", "colour,parity:string,comm,caller", "--sum",
                           "n,u", "--min", "n", "--max", "n", "--last", "n,+0(\\8):u8", "--hist",
                           "n", "--stack", command=NUMBERS)
        self.assertRegex(result.stderr, r"tables take \d+[KM] of kernel memory")
        self.assertEqual([row["count"] for row in result.rows], [51, 50, 50, 50])
        row = result.rows[1]
        values = range(-100, 0, 2)
        stack = row["key"].pop("stack")
        self.assertEqual(stack[:2], [inside("demo_number"), row["key"]["caller"]])
        self.assertEqual(row["key"], {"colour": "DEMO_INFRARED", "parity": "even", "comm": "bash",
                                      "caller": inside("run_numbers")})
        self.assertEqual(row["sum"], {"n": sum(values), "u": sum(n % 2**32 for n in values)})
        self.assertEqual((row["min"], row["max"]), ({"n": -100}, {"n": -2}))
        self.assertEqual(row["last"], {"n": -2, "+0(\\8)": None})
        histogram = row["hist"]["n"]
        self.assertEqual((histogram["min"], histogram["p50"], histogram["max"]), (-100, -52, -2))
        for low, high, count in histogram["buckets"]:
            self.assertEqual(count, sum(low <= n <= high for n in values))

    def test_signed_bitfields_are_negative_keys(self):
        result = self.stat("f demo_number if n == -1", "--by", "n,n8=n:s8,n32=n:u32",
                           command=NUMBERS)
        self.assertEqual(totals(result.rows), {(-1, -1, 2**32 - 1): 1})
        result = self.stat("t demo_pointer", "--by", "item->negative,item->name",
                           command="echo all >/proc/demo_values")
        self.assertEqual([row["key"]["item->negative"] for row in result.rows], [-2])

    def test_the_last_time_by_process_is_the_latest_of_all_cpus(self):
        tracer = self.start_stat("t demo_tick if context == 0", "--by", "pid", "--last", "sequence",
                                 "--last", "time", "--last", "cpu")
        for cpu in (0, 1, 0):
            with on_cpu(cpu):
                before = time.monotonic_ns()
                fire("demo_hits", "task 5")
                after = time.monotonic_ns()
        fire("demo_hits", "irq 3")
        result = tracer.stop()
        self.assertEqual(totals(result.rows), {(os.getpid(),): 15})
        last = result.rows[0]["last"]
        self.assertEqual((last["sequence"], last["cpu"]), (14, 0))
        self.assertTrue(before <= last["time"] <= after, (before, last, after))
        self.assertEqual(result.summary["filtered"], 3)

    @smoke
    def test_nested_hits_on_one_row_add_up_over_intervals(self):
        quick = self.start_stat("t demo_tick", "--hist", "sequence", "-i", "0.05")
        slower = self.start_stat("t demo_tick", "--by", "name:string", "--sum", "sequence",
                                 "--last", "sequence,check,context", "-i", "0.05")
        fire("demo_hits", "nested 200")
        result = quick.stop()
        # The kernel skips an eBPF program that interrupts itself.
        counted = sum(fired()) - (result.summary["lost"] if ENGINE == "bpf" else 0)
        rows = result.rows
        self.assertEqual(sum(row["count"] for row in rows), counted)
        self.assertEqual(sum(bucket[2] for row in rows
                             for bucket in row["hist"]["sequence"]["buckets"]), counted)
        self.assertEqual([row["to"] for row in rows[:-1]], [row["from"] for row in rows[1:]])
        rows = slower.stop().rows
        for name, count in zip(CONTEXTS[:1] if ENGINE == "bpf" else CONTEXTS, fired()):
            own = [row for row in rows if row["key"]["name"] == name]
            self.assertEqual(sum(row["sum"]["sequence"] for row in own), sum(range(count)))
            self.assertEqual(own[-1]["last"]["sequence"], count - 1)
        for last in (row["last"] for row in rows):
            self.assertEqual(last["check"], last["sequence"] * 1000003 + last["context"])

    def test_intervals_and_overflow_equal_the_hits(self):
        tracer = self.start_stat("f demo_number", "--by", "n", "--keys", "4096", "-i", "0.01",
                                 "--strict")
        with on_cpu(1):
            # The reader cannot keep the table from filling while it is stopped.
            run(["kill", "-STOP", tracer.pid])
            wait_until(lambda: read(f"/proc/{tracer.pid}/stat").split()[2] == "T")
            fire("demo_values", "numbers 5000")
            run(["kill", "-CONT", tracer.pid])
            for _ in range(2):
                fire("demo_values", "numbers 5000")
        result = tracer.stop(status=3)
        overflow = sum(gap["lost"] for gap in result.gaps if gap["cause"] == "table_full")
        self.assertGreaterEqual(overflow, 10001 - 4096)
        self.assertEqual(sum(totals(result.rows).values()) + overflow, 3 * 10001)
        self.assertEqual(result.summary["lost"], overflow)
        self.assertLessEqual(max(totals(result.rows).values()), 3)
        self.assertIn("raise --keys", result.stderr)

    def test_no_interval_has_part_of_a_hit(self):
        tracer = self.start_stat("t demo_tick", "--by", "cpu", "--sum", "sequence", "--hist",
                                 "context", "-i", "0.001")
        busy = subprocess.Popen(["taskset", "-c", "1", "sh", "-c",
                                 "echo task 1000000000 >/proc/demo_hits"])
        self.addCleanup(busy.wait)
        self.addCleanup(busy.kill)
        wait_until(lambda: read(tracer.output).count("\n") >= 100, "100 intervals with hits")
        busy.kill()
        busy.wait()
        seen = 0
        for row in tracer.stop().rows:
            count = row["count"]
            self.assertEqual(row["sum"]["sequence"], count * seen + count * (count - 1) // 2)
            self.assertEqual(row["hist"]["context"]["buckets"], [[0, 0, count]])
            seen += count
        self.assertEqual(seen, fired()[0])

    def test_an_events_fields_and_a_probes_own_names_are_keys(self):
        result = self.stat("demo_hits:demo_tick if sequence > 1", "t demo_tick context=context",
                           "-b", "8M", "--by", "context", "--max", "sequence",
                           command="echo task 4 >/proc/demo_hits; echo irq 3 >/proc/demo_hits")
        self.assertEqual({key: (row["count"], row["max"]["sequence"])
                          for key, row in by_key(result.rows).items()},
                         {("demo_hits/demo_tick", 0): (2, 3), ("demo_hits/demo_tick", 2): (1, 2),
                          ("tracepoints/demo_tick", 0): (4, 3),
                          ("tracepoints/demo_tick", 2): (3, 2)})
        self.assertIn("no ring", result.stderr)

    @slow
    def test_tasks_are_numbered_as_in_taplines_namespace(self):
        done = run(["unshare", "--pid", "--fork", "--mount-proc", "tapline", "stat", "t demo_tick",
                    "--by", "pid", "--", "sh", "-c", "echo task 3 >/proc/demo_hits; echo $$"])
        pid, table = done.stdout.split("\n", 1)
        self.assertEqual(table.split(), ["pid", "count", pid, "3"])

    def test_several_events_are_told_apart(self):
        result = self.stat("f demo_hit", "t demo_tick", "-C", "1", "--by", "cpu",
                           command="for c in 0 1; do taskset -c $c sh -c "
                                   "'echo task 7 >/proc/demo_hits'; done")
        self.assertEqual(totals(result.rows), {("fprobes/demo_hit__entry", 1): 7,
                                               ("tracepoints/demo_tick", 1): 7})

    @slow
    def test_a_cpu_that_comes_and_goes_is_counted(self):
        online = "/sys/devices/system/cpu/cpu1/online"
        self.addCleanup(write, online, 1)
        write(online, 0)
        tracer = self.start_stat("t demo_tick", "--by", "cpu", "-i", "0.1")
        write(online, 1)
        run("taskset -c 1 sh -c 'echo task 9 >/proc/demo_hits'")
        write(online, 0)
        self.assertEqual(totals(tracer.stop().rows), {(1,): 9})

    def test_absurd_tables_are_refused_before_they_are_made(self):
        done = tapline("stat", "f demo_hit", "--by", "sequence", "--hist", "check", "--keys",
                       "200000", "--", "true", status=2)
        self.assertRegex(done.stderr, r"(?s)tables take \d+M.*would take \d+M.*Lower --keys")
        self.assert_nothing_attached()


class Durations(StatTest):
    def test_a_functions_latency_by_name(self):
        result = self.stat("f demo_nap%return", "--hist", "duration", "--by", "comm",
                           command="for ms in 20 20 20; do echo nap $ms >/proc/demo_hits; done")
        histogram = by_key(result.rows)["bash",]["hist"]["duration"]
        self.assertEqual(sum(bucket[2] for bucket in histogram["buckets"]), 3)
        self.assertTrue(19e6 < histogram["min"] <= histogram["p50"] <= histogram["max"] < 20e9)

    @not_on("5.10")  # It shows no wchan.
    def test_the_latency_of_reads_by_name_has_each_call_and_the_one_that_slept(self):
        source, sink = os.pipe()
        self.addCleanup(os.close, source)
        self.addCleanup(os.close, sink)

        def read_100_bytes():
            write("/proc/thread-self/comm", "reader")
            for _ in range(100):
                os.read(source, 1)
            write("/proc/thread-self/comm", "done")

        tracer = self.start_stat("f vfs_read%return", "--hist", "duration", "--by", "comm")
        os.write(sink, bytes(99))
        before = time.monotonic_ns()
        reader = threading.Thread(target=read_100_bytes, daemon=True)
        reader.start()
        wait_until(lambda: "pipe_read" in read(f"/proc/self/task/{reader.native_id}/wchan"))
        time.sleep(0.05)
        os.write(sink, bytes(1))
        reader.join()
        elapsed = time.monotonic_ns() - before
        row = by_key(tracer.stop().rows)["reader",]
        histogram = row["hist"]["duration"]
        self.assertEqual((row["count"], sum(n for _, _, n in histogram["buckets"])), (100, 100))
        self.assertTrue(0 < histogram["p50"] < 49e6 < histogram["max"] < 1.01 * elapsed, histogram)

    def test_a_span_takes_values_from_both_sides(self):
        tracer = self.start_stat("f demo_nap", "--until", "f demo_hit if duration > 15ms", "--by",
                                 "milliseconds,cpu,cpu@end,sequence", "--min", "duration")
        fire("demo_hits", "task 1")
        with on_cpu(0):
            fire("demo_hits", "nap 1")
            before = time.monotonic_ns()
            fire("demo_hits", "nap 20")
        run("echo task 1 >/proc/demo_hits")
        with on_cpu(1):
            fire("demo_hits", "task 1")
        elapsed = time.monotonic_ns() - before
        fire("demo_hits", "nap 1")
        result = tracer.stop()
        self.assertEqual([row["key"] for row in result.rows],
                         [{"milliseconds": 20, "cpu": 0, "cpu@end": 1, "sequence": 2}])
        self.assertTrue(19e6 < result.rows[0]["min"]["duration"] < 1.01 * elapsed)
        self.assertEqual(spans_of(result), {"started": 3, "paired": 1, "restarted": 1, "open": 1,
                                            "displaced": 0, "unpaired": 2, "unmatchable": 0})

    @smoke
    def test_wakeups_pair_with_switches_in_other_tasks(self):
        result = self.stat("t sched_waking", "--until", "t sched_switch", "--match",
                           "p->pid=next->pid", "--by", "p->comm", "--hist", "duration",
                           command="for i in 1 2 3; do sleep 0.01; done")
        self.assertGreaterEqual(totals(result.rows)["sleep",], 1)
        self.assertEqual(sum(totals(result.rows).values()), spans_of(result)["paired"])

    def assert_only_whole_spans_count(self, scope, inside, outside):
        """Those two fire a command: a start is "nap 0", and an end is "task 1"."""
        tracer = self.start_stat(*scope, "f demo_nap", "--until", "f demo_hit", "--match",
                                 "milliseconds=context", "--by", "sequence")
        # An end outside the scope closes a span, and so does a start there.
        for command in "task 1", "nap 0":
            inside("nap 0")
            outside(command)
            inside("task 1")
        inside("nap 0")
        inside("task 1")
        outside("task 1")
        result = tracer.stop()
        self.assertEqual(totals(result.rows), {(3,): 1})
        self.assertEqual(spans_of(result), {"started": 3, "paired": 2, "restarted": 1, "open": 0,
                                            "displaced": 0, "unpaired": 2, "unmatchable": 0})
        self.assertIn(f"warning: {scope[0]} ", result.stderr)

    def test_a_start_never_takes_a_later_end_because_of_the_tasks_picked(self):
        self.assert_only_whole_spans_count(["-p", os.getpid()],
                                           lambda command: fire("demo_hits", command),
                                           lambda command: run(f"echo {command} >/proc/demo_hits"))

    def test_nor_because_of_the_cpus_picked(self):
        def fire_on(cpu, command):
            with on_cpu(cpu):
                fire("demo_hits", command)

        self.assert_only_whole_spans_count(["-C", "0"], lambda command: fire_on(0, command),
                                           lambda command: fire_on(1, command))

    def test_interrupt_handlers_are_timed_by_irq(self):
        result = self.stat("t irq_handler_entry", "--until", "t irq_handler_exit", "--by", "irq",
                           "--by", "action->name:string", "--hist", "duration",
                           command="echo x >/dev/console; sleep 0.1")
        self.assertGreater(len(result.rows), 0)
        self.assertEqual(sum(totals(result.rows).values()), spans_of(result)["paired"])

    def test_a_span_outlasts_the_execve_of_a_second_thread(self):
        script = ("import os, threading\n"
                  "threading.Thread(target=os.execv, args=('/bin/true', ['true'])).start()")
        spans = spans_of(self.stat("-F", "syscalls:sys_enter_execve if pid != tid", "--until",
                                   "syscalls:sys_exit_execve", command=["python3", "-c", script]))
        self.assertEqual((spans["started"], spans["paired"], spans["open"]), (1, 1, 0))

    @module_only("it misses no nested hit")
    def test_spans_nest_in_every_context(self):
        tracer = self.start_stat("f demo_hit", "--until", "t demo_tick", "--match", "check", "--by",
                                 "context,context@end", "--sum", "sequence")
        fire("demo_hits", "nested 100")
        result = tracer.stop()
        self.assertEqual(totals(result.rows), {(n, n): c for n, c in enumerate(fired()) if c})
        self.assertEqual(spans_of(result)["open"], 0)

    @slow
    def test_two_cpus_share_the_spans(self):
        tracer = self.start_stat("f demo_hit", "--until", "t demo_tick", "--match", "context",
                                 "-i", "0.05")
        run("for c in 0 1; do taskset -c $c sh -c 'echo task 200000 >/proc/demo_hits' & done; wait")
        spans = sum((collections.Counter(line["spans"]) for line in tracer.stop().lines
                     if "spans" in line), collections.Counter())
        self.assertEqual((spans["started"], spans["paired"] + spans["unpaired"]), (400000, 400000))
        self.assertEqual(spans["displaced"], 0)
        self.assertIn(spans["started"] - spans["paired"] - spans["restarted"], range(16))


class Formats(StatTest):
    def test_metrics_replace_their_file_and_keep_counting(self):
        path = self.scratch("demo.prom", "old")
        os.chmod(path, 0o640)
        before = open(path)
        self.addCleanup(before.close)
        tracer = subprocess.Popen(["tapline", "stat", "f demo_hit", "--by", "context", "-i", "0.05",
                                   "--format", "openmetrics", "-o", path],
                                  stderr=subprocess.DEVNULL)
        self.addCleanup(tracer.wait)
        self.addCleanup(tracer.kill)
        wait_until(lambda: read(path) != "old")

        def shows(count):
            text = read(path)
            self.assertTrue(text.endswith("\n# EOF\n"), text)
            return f'_total{{event="fprobes/demo_hit__entry",context="0"}} {count}\n' in text

        for count in (5, 10):
            fire("demo_hits", "task 5")
            wait_until(lambda: shows(count))
        tracer.terminate()
        self.assertEqual(tracer.wait(), 0)
        self.assertEqual((before.read(), os.stat(path).st_mode & 0o777), ("old", 0o640))
        self.assertEqual([name for name in os.listdir("/tmp") if "demo.prom" in name],
                         ["demo.prom"])

    def test_folded_stacks_end_with_the_probed_function(self):
        done = tapline("stat", "f demo_number", "--by", "comm,stack", "--sum", "square", "--format",
                       "folded", "--", "sh", "-c", NUMBERS)
        total = sum(n * n for n in range(-100, 101))
        self.assertRegex(done.stdout, rf"\Ash;.*;vfs_write;.*;run_numbers \[demo_values\];"
                                      rf"demo_number \[demo_values\] {total}\n\Z")

    @slow
    def test_a_terminal_is_refreshed_and_ends_with_the_whole_run(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        termios.tcsetwinsize(theirs, (10, 80))
        tracer = subprocess.Popen(["tapline", "stat", "f demo_number", "--by", "n", "-i", "0.1",
                                   "--", "sh", "-c", f"{NUMBERS}; read line"],
                                  stdin=subprocess.PIPE, stdout=theirs, stderr=theirs,
                                  env={**os.environ, "TERM": "vt100"})
        os.close(theirs)
        text = ""
        while "more lines" not in text:
            text += os.read(ours, 4096).decode()
        tracer.stdin.close()
        while not re.search(r"201 hits", text):
            text += os.read(ours, 4096).decode()
        tracer.wait()
        *screens, whole = re.split(r"\x1b\[2J|The whole run:", text)[1:]
        self.assertLessEqual(max(screen.count("\n") for screen in screens), 10)
        self.assertEqual(len(re.findall(r"^-?\d+ +1\r$", whole, re.M)), 201)
