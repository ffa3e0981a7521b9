# SPDX-License-Identifier: GPL-2.0
"""A recording holds what trace would have printed, whatever becomes of its writer."""
import json
import os
import pty
import re
import signal
import subprocess

from demo import FIRE_ALL, fire, inside, on_cpu, read
from harness import (counting_misses, load_module, module_only, run, tapline, unload_module,
                     wait_until)
from harness.tracer import Trace
from recordings import RICH_PROBES, RecordingTest

STOP_READER = "kill -STOP $PPID; until grep -q '^State:.T' /proc/$PPID/status; do :; done"


def without_times(lines):
    return [{key: value for key, value in line.items() if key != "time"} for line in lines]


class Values(RecordingTest):
    modules = ("demo_values",)

    def test_report_prints_the_json_of_trace_without_root(self):
        live = tapline("record", "-o", self.directory, "--stack", *RICH_PROBES, "--",
                       "tapline", "trace", "--format", "json", "--stack", *RICH_PROBES, "--",
                       "sh", "-c", FIRE_ALL)
        os.chmod(self.parent, 0o755)
        stored = tapline("report", "--format", "json", self.directory, user=65534, group=65534)
        live, stored = Trace(live.stdout), Trace(stored.stdout)
        self.assertEqual(len(live.events), 7)
        self.assertEqual(without_times(stored.lines), without_times(live.lines))
        self.assertIn(inside("vfs_write"), stored.events[0]["stack"])
        # The two tracers took turns at each hit, so their times must interleave.
        ours, theirs = ([event["time"] for event in result.named("demo_arrays")]
                        for result in (stored, live))
        self.assertLess(max(ours[0], theirs[0]), min(ours[1], theirs[1]))

    def test_report_prints_the_text_of_trace(self):
        probes = (*RICH_PROBES[:3], "t:long demo_item_tp a=@linux_banner:string")
        live = tapline("record", "-o", self.directory, *probes, "--",
                       "tapline", "trace", *probes, "--", "sh", "-c", FIRE_ALL)
        stored = tapline("report", self.directory)
        self.assertIn("(fault)", stored.stdout)
        self.assertEqual(*(re.sub(r"(?m)^[\d.]+ ", "", done.stdout) for done in (stored, live)))
        self.assertIn(stored.stderr, live.stderr)
        facts = json.loads(tapline("report", "--info", "--format", "json", self.directory).stdout)
        self.assertEqual(facts["kernel_release"], os.uname().release)
        self.assertEqual(facts["boot_id"], read("/proc/sys/kernel/random/boot_id").strip())
        self.assertRegex(facts["kernel_build_id"], "^[0-9a-f]{40}$")
        self.assertEqual(tuple(probe["probe"] for probe in facts["probes"]), probes)


class Writing(RecordingTest):
    modules = ("demo_hits",)

    def sequences_left(self):
        done = tapline("report", "--format", "json", self.directory)
        self.assertIn("was not finished", done.stderr)
        return [json.loads(line)["fields"]["sequence"] for line in done.stdout.splitlines()]

    def test_cpus_and_contexts_merge_in_order_and_a_gap_stays_where_it_fell(self):
        self.record("-b", "16K", "--strict", "t demo_tick context sequence", status=3, command=f"""
            {STOP_READER}
            for cpu in 0 1 0 1; do taskset -c $cpu sh -c 'echo task 3 >/proc/demo_hits'; done
            echo irq 5 >/proc/demo_hits
            taskset -c 1 sh -c 'echo task 5000 >/proc/demo_hits'
            kill -CONT $PPID""")
        result = self.report()
        kept = len(result.events) - 5
        self.assertEqual([tuple(fields.values()) for fields in result.fields()],
                         [*((0, n) for n in range(12)), *((2, n) for n in range(5)),
                          *((0, n) for n in range(12, kept))])
        self.assertEqual([event["cpu"] for event in result.events[:12:3]], [0, 1, 0, 1])
        self.assertEqual(without_times(result.lines[-2:-1]),
                         [{"lost": 5012 - kept, "cpu": 1, "cause": "ring_full"}])
        tapline("report", "--strict", "-o", "/dev/null", self.directory, status=3)

    def test_all_that_was_written_opens_after_kill_9(self):
        recorder = self.start_recording("t demo_tick sequence")
        with on_cpu(1):
            fire("demo_hits", "task 1000")
        wait_until(lambda: len(self.sequences_left()) == 1000, "the events to be written")
        again = self.record("--force", "t demo_tick", command="true", status=2)
        self.assertIn("another tapline is recording", again.stderr)
        recorder.kill()
        self.assertEqual(self.sequences_left(), list(range(1000)))
        self.assert_nothing_attached()

    def test_all_that_was_written_opens_after_a_full_disk(self):
        run(["mount", "-t", "tmpfs", "-o", "size=64K", "small", self.parent])
        self.addCleanup(run, ["umount", self.parent])
        done = self.record("t demo_tick sequence", status=1,
                           command="taskset -c 1 sh -c 'echo task 10000 >/proc/demo_hits'")
        self.assertIn("No space left on device", done.stderr)
        sequences = self.sequences_left()
        self.assertGreater(len(sequences), 1000)
        self.assertEqual(sequences, list(range(len(sequences))))

    def test_a_directory_is_replaced_only_if_asked_and_only_if_it_is_a_recording(self):
        def record(hits, *options, probe="t demo_tick sequence", status=0):
            return self.record(*options, probe, command=f"echo task {hits} >/proc/demo_hits",
                               status=status).stderr

        os.mkdir(self.directory)
        notes = f"{self.directory}/notes"
        run(["touch", notes])
        self.assertIn("not a recording", record(1, "--force", status=2))
        os.unlink(notes)
        self.assertIn("wrote 2 events", record(2))
        run(["touch", notes])
        self.assertIn("--force", record(1, status=2))
        record(1, "--force", probe="t demo_tick nothing", status=2)
        record(1, "--force", probe="p vfs_read+1", status=2)
        run(["touch", f"{self.directory}/tapline/notes"])
        self.assertEqual(self.report().values("sequence"), [0, 1])
        record(1, "--force")
        self.assertEqual(self.report().values("sequence"), [2])
        self.assertTrue(os.path.exists(notes))

    def test_a_terminal_shows_progress(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        process = subprocess.Popen(["tapline", "record", "-o", self.directory, "t demo_tick"],
                                   stderr=theirs, env={**os.environ, "TERM": "vt100"})
        self.addCleanup(process.wait)
        self.addCleanup(process.terminate)
        os.close(theirs)

        def read_until(pattern):
            shown = b""
            while not re.search(pattern, shown):
                shown += os.read(ours, 4096)

        read_until(rb"tapline: armed")
        fire("demo_hits", "task 77")
        read_until(rb"77 events \([\d.]+K\), 0 lost\r")


class Modules(RecordingTest):
    @module_only("following modules")
    def test_a_module_that_has_gone_keeps_its_names_and_leaves_a_notice(self):
        self.addCleanup(unload_module, "demo_hits")
        load_module("demo_hits")
        self.record("t demo_tick $caller:symbol",
                    command="echo task 1 >/proc/demo_hits; rmmod demo_hits")
        result = self.report()
        self.assertEqual(result.values("$caller"), [inside("demo_hit")])
        self.assertEqual([(line.get("module"), line.get("state")) for line in result.lines[:-1]],
                         [(None, None), ("demo_hits", "gone")])


class Snapshots(RecordingTest):
    modules = ("demo_hits",)

    def streams(self):
        return set(os.listdir(self.directory)) - {"metadata", "tapline"}

    def assert_latest(self, sequences, last):
        """A ring of 64K has room for 2,700 of these, and a snapshot has five eighths or more."""
        self.assertIn(len(sequences), range(1600, 2700))
        self.assertEqual(sequences, list(range(last + 1 - len(sequences), last + 1)))

    @counting_misses
    def test_a_trigger_saves_what_led_up_to_it_on_every_cpu(self):
        recorder = self.start_recording("-b", "64K", "t demo_tick sequence", "--snapshot-on",
                                        "f demo_nap%return milliseconds if duration > 20ms && "
                                        "milliseconds > 1")
        for cpu in (0, 1):
            with on_cpu(cpu):
                fire("demo_hits", "task 10000")
                fire("demo_hits", "nap 1")
        self.assertEqual(self.streams(), set())
        fire("demo_hits", "nap 30")
        live = recorder.wait()
        result = self.report(is_whole=False)
        self.assertEqual(result.summary, live.summary)
        self.assertEqual((live.summary["recorded"], live.summary["lost"]), (20001, 0))
        ticks = result.named("demo_tick")
        for cpu in (0, 1):
            self.assert_latest([e["fields"]["sequence"] for e in ticks if e["cpu"] == cpu],
                               10000 * cpu + 9999)
        self.assertEqual(result.events[-1]["fields"], {"milliseconds": 30})
        start, end = result.notices
        self.assertEqual([(notice["snapshot"], notice["state"]) for notice in (start, end)],
                         [(1, "start"), (1, "end")])
        self.assertEqual(start["time"], next(e["time"] for e in ticks if e["cpu"] == 1))
        *_, call = (item for item in json.loads(tapline(
            "report", "--format", "trace-event", self.directory).stdout)["traceEvents"]
            if item["ph"] == "X")
        self.assertEqual(call["name"], "demo_nap")
        self.assertGreater(call["dur"], 29000)

    def test_a_flood_after_the_trigger_is_lost_and_does_not_overwrite_it(self):
        self.record("-b", "64K", "t demo_tick sequence",
                    "--snapshot-on", "t:trigger demo_tick if sequence == 9999", command=f"""
            {STOP_READER}
            taskset -c 1 sh -c 'echo task 30000 >/proc/demo_hits'
            kill -CONT $PPID""")
        result = self.report(is_whole=False)
        sequences = result.values("sequence", "demo_tick")
        self.assert_latest([n for n in sequences if n <= 9999], 9999)
        self.assertGreater(sequences[-1], 10500)
        self.assertEqual([gap["lost"] for gap in result.gaps], [29999 - sequences[-1]])
        self.assertEqual(result.summary["lost"], 29999 - sequences[-1])

    def test_sigusr1_takes_snapshots_and_the_run_carries_on(self):
        recorder = self.start_recording("-b", "64K", "--snapshots", "all", "t demo_tick sequence")
        for number, hits in enumerate((5000, 5000, 10), 1):
            with on_cpu(1):
                fire("demo_hits", f"task {hits}")
            recorder.send_signal(signal.SIGUSR1)
            wait_until(lambda: f"saved snapshot {number}" in recorder.stderr, "a snapshot")
        fire("demo_hits", "task 10")
        recorder.stop()
        snapshots = [[]]
        for line in self.report(is_whole=False).lines:
            if "fields" in line:
                snapshots[-1].append(line["fields"]["sequence"])
            elif line.get("state") == "end":
                snapshots.append([])
        self.assert_latest(snapshots[0], 4999)
        self.assert_latest(snapshots[1], 9999)
        self.assertEqual(snapshots[2:], [list(range(10000, 10010)), []])

    def test_without_a_trigger_nothing_is_saved(self):
        done = self.record("t demo_tick", "--snapshot-on", "t demo_tick if sequence == 99",
                           command="echo task 10 >/proc/demo_hits")
        self.assertIn("no snapshot was taken", done.stderr)
        self.assertEqual(self.streams(), set())
        self.assertEqual(self.report(is_whole=False).summary["recorded"], 10)
