# SPDX-License-Identifier: GPL-2.0
"""The options that choose tasks, events and rows, and say how times are shown."""
import ctypes
import os
import signal
import subprocess
import tempfile
import time
from datetime import datetime

from cgroups import TOP, make_cgroups, move_to
from demo import read
from harness import TestCase, run, tapline, trace, wait_until
from recordings import RecordingTest

# Nothing else seeks in this descriptor, which is not open.
MARKS = "syscall lseek offset if fd == 901"
MARKER = """
import ctypes, sys
for word in sys.stdin:
    ctypes.CDLL(None).lseek(901, int(word), 0)
"""
ENDLESS = ["python3", "-c",
           "import ctypes\nfor n in range(10**9): ctypes.CDLL(None).lseek(901, n, 0)"]


def mark(*numbers):
    for number in numbers:
        ctypes.CDLL(None).lseek(901, number, 0)


class Processes(TestCase):
    def test_each_is_traced_until_the_last_has_exited(self):
        first, second, other = [
            self.enterContext(subprocess.Popen(["python3", "-c", MARKER], stdin=subprocess.PIPE))
            for _ in range(3)]
        tracer = self.start("-p", first.pid, "-p", second.pid, MARKS)
        second.communicate(b"2\n")
        tracer.wait_for_output('"offset":2')
        other.communicate(b"3\n")
        mark(4)
        first.communicate(b"1\n")
        result = tracer.wait()
        self.assertEqual([(event["pid"], event["fields"]["offset"]) for event in result.events],
                         [(second.pid, 2), (first.pid, 1)])

    def test_a_child_is_not_traced(self):
        tracer = self.start("-p", os.getpid(), "-p", 1, MARKS)
        run(["python3", "-c", MARKER], input="5\n")
        mark(6)
        self.assertEqual(tracer.stop().values("offset"), [6])


class Cgroups(RecordingTest):
    def test_a_task_is_traced_while_it_is_in_the_cgroup_or_below(self):
        make_cgroups(self, "/box", "/box/inner", "/beside")
        whole = self.start("--cgroup", f"{TOP}/box", MARKS)
        inner = self.start("--cgroup", "box/inner", MARKS.replace("lseek", "lseek%return"))
        counted = self.start("--cgroup", "/box", MARKS, "--sum", "offset", subcommand="stat")
        recorded = self.start_recording("--cgroup", "/box", "-p", str(os.getpid()), MARKS)
        for number, path in enumerate(("/", "/box", "/box/inner", "/beside", "/box", "/")):
            move_to(path)
            mark(number)
        self.assertEqual(whole.stop().values("offset"), [1, 2, 4])
        self.assertEqual(inner.stop().values("offset"), [2])
        self.assertEqual(counted.stop().rows[0]["sum"], {"offset": 7})
        recorded.stop()
        self.assertEqual(self.report().values("offset"), [1, 2, 4])

    def test_what_is_no_cgroup_of_version_2_is_refused(self):
        make_cgroups(self)
        old = self.enterContext(tempfile.TemporaryDirectory())
        run(["mount", "-t", "cgroup", "-o", "none,name=old", "none", old])
        self.addCleanup(run, ["umount", old])
        for path, message in ((old, "version 1"), ("/nope", f"{TOP}/nope is no directory"),
                              (f"{TOP}/nope", f": {TOP}/nope is no directory"),
                              ("..", "no cgroup"), ("cgroup.procs", "no cgroup")):
            self.assertIn(message, tapline("trace", "--cgroup", path, MARKS, status=2).stderr)


class Counts(RecordingTest):
    def mark_on_each_cpu_unread(self, tracer):
        """tapline finds all 40 at once, spread over the rings."""
        cpus = sorted(os.sched_getaffinity(0))
        self.addCleanup(os.sched_setaffinity, 0, cpus)
        tracer.send_signal(signal.SIGSTOP)
        wait_until(lambda: "(stopped)" in read(f"/proc/{tracer.pid}/status"))
        for number in range(40):
            os.sched_setaffinity(0, [cpus[number % len(cpus)]])
            mark(number)
        tracer.send_signal(signal.SIGCONT)
        return tracer.wait()

    def test_trace_shows_the_first_and_accounts_for_the_rest(self):
        result = self.mark_on_each_cpu_unread(self.start("-n", 7, MARKS))
        self.assertEqual(result.values("offset"), list(range(7)))
        self.assertEqual((result.summary["surplus"], result.summary["lost"]), (33, 0))

    def test_record_stores_the_first_and_accounts_for_the_rest(self):
        live = self.mark_on_each_cpu_unread(self.start_recording("-n", "7", MARKS))
        stored = self.report()
        self.assertEqual(stored.values("offset"), list(range(7)))
        self.assertEqual(stored.summary, live.summary)
        self.assertIn("33 of the filtered hits came", tapline("report", self.directory).stderr)

    def test_the_count_ends_a_command(self):
        result = trace("-n", 3000, MARKS, command=ENDLESS)
        self.assertEqual(result.values("offset"), list(range(3000)))
        tapline("record", "-o", self.directory, "-n", 3000, MARKS, "--", *ENDLESS)
        self.assertEqual(self.report().values("offset"), list(range(3000)))


class Times(RecordingTest):
    def test_wall_and_relative_times_lie_within_the_run(self):
        def first_word(*arguments):
            return tapline(*arguments).stdout.split()[0]

        probe = ("-F", "syscall exit_group")
        began = time.time()
        wall = first_word("trace", "--time", "wall", *probe, "--", "true")
        relative = first_word("trace", "--time", "relative", *probe, "--", "sleep", "0.1")
        self.record(*probe, command="true")
        reported = first_word("report", "--time", "wall", self.directory)
        ended = time.time()
        wall, reported = (datetime.fromisoformat(text).timestamp() for text in (wall, reported))
        self.assertTrue(began < wall < reported < ended, (began, wall, reported, ended))
        self.assertTrue(0.1 < float(relative) < ended - began, relative)

    def test_a_duration_with_a_unit_ends_the_run(self):
        began = time.monotonic()
        trace("-d", "0.005m", MARKS)
        self.assertGreater(time.monotonic() - began, 0.3)


class Rows(TestCase):
    def test_the_top_rows_by_a_statistic(self):
        tracer = self.start("syscall lseek if fd == 901", "--by", "whence", "--mean", "offset",
                            "--sort", "mean", "--top", 2, subcommand="stat")
        for whence, offsets in enumerate(((1, 1, 1), (10, 15), (-4,), (40,))):
            for offset in offsets:
                ctypes.CDLL(None).lseek(901, ctypes.c_long(offset), whence)
        result = tracer.stop()
        self.assertEqual([(row["key"]["whence"], row["mean"]["offset"]) for row in result.rows],
                         [(3, 40), (1, 12.5)])
        self.assertIn({"left_out": {"rows": 2, "count": 4}}, result.lines)
