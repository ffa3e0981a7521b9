# SPDX-License-Identifier: GPL-2.0
"""tapline report: stored recordings, selections, Trace Event JSON, and damage."""
import json
import os
import shutil
import subprocess
import tempfile
import unittest
from decimal import Decimal
from pathlib import Path

import guarded  # noqa: F401
from recording_writer import START, Recording, exit_probe, tracepoint, write_table

# Recordings that releases have written. Every later one must print them the same: never remake one.
STORED = Path("tests/host/stored")
PROBES = [exit_probe("outer"), exit_probe("inner"), tracepoint("tick")]
OUTER, INNER, TICK = range(3)


def tapline(*arguments, status=0, **options):
    options.setdefault("stdout", subprocess.PIPE)
    done = subprocess.run([os.environ["TAPLINE"], *map(str, arguments)], stderr=subprocess.PIPE,
                          text=True, timeout=300, **options)
    assert done.returncode == status, f"status {done.returncode}, not {status}:\n{done.stderr}"
    return done


class ReportTest(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.path = self.scratch / "recording"

    def lines(self, *arguments, status=0):
        done = tapline("report", "--format", "json", self.path, *arguments, status=status)
        self.stderr = done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def times(self, *arguments, status=0):
        return [line["time"] - START for line in self.lines(*arguments, status=status)
                if "time" in line]


class Stored(ReportTest):
    def test_every_version_still_opens(self):
        for name in "version-1", "version-1-hashes", "version-2", "version-3":
            for form, suffix in (("json", "json"), ("text", "txt")):
                self.assertEqual(tapline("report", "--format", form, STORED / name).stdout,
                                 (STORED / f"{name}.{suffix}").read_text())

    def test_a_later_version_is_refused(self):
        Recording(self.path, PROBES, version=4).close()
        self.assertEqual(self.lines(status=1), [])
        self.assertIn("version 4 of the format", self.stderr)

    def test_lines_and_cells_that_a_later_release_adds_are_passed_over(self):
        (probe, field), novelty = tracepoint("tick"), ("novelty", 1, 2)
        recording = Recording(self.path, [[(*probe, "more"), (*field, "shiny"), novelty]])
        recording.event(1, 0, b"a")
        recording.close()
        self.assertEqual(self.lines()[0]["fields"], {"text": "a"})


class Structs(ReportTest):
    def write(self, *layout):
        """Its one event has six bytes, after their count."""
        shutil.rmtree(self.path, ignore_errors=True)
        recording = Recording(self.path, [[
            tracepoint("tick")[0], ("field", "*p", "struct p", "struct", 1, "array"), *layout
        ]], version=2)
        recording.event(1, 0, int.from_bytes(b"\6\0\xfe\xffhi\x0c\0", "little"))
        recording.close()

    def test_a_layout_is_read_as_the_format_describes_it(self):
        self.write(("struct", 6), ("member", "a", "signed", 1, 0, 2, 0, 2, 0, 0, 1),
                   ("member", "in", "struct", 1, 2, 4, 0, 1, 0, 0, 0),
                   ("member", 'b"', "string", 2, 0, 1, 2, 1, 0, 0, 0),
                   ("member", "c", "enum", 2, 2, 1, 0, 4, 2, 3, 0), ("enumerator", "THREE", 3))
        self.assertEqual(self.lines()[0]["fields"],
                         {"*p": {"a": -2, "in": {'b"': ["h", "i"], "c": "THREE"}}})

    def test_a_member_that_cannot_be_read_is_damage(self):
        for cells in [("signed", 1, 5, 2, 0, 2, 0, 0, 1), ("signed", 1, 0, 2, 4, 2, 0, 0, 1),
                      ("signed", 1, 0, 3, 0, 3, 0, 0, 1), ("signed", 1, 0, 1, 0, 4, 7, 9, 1),
                      ("signed", 0, 0, 2, 0, 2, 0, 0, 1), ("signed", 2, 0, 2, 0, 2, 0, 0, 1),
                      ("stack", 1, 0, 2, 0, 2, 0, 0, 0), ("struct", 1, 0, 0, 9, 1, 0, 0, 0)]:
            with self.subTest(cells):
                self.write(("struct", 6), ("member", "a", *cells))
                self.assertEqual(self.lines(status=1), [])
                self.assertIn("manifest is damaged", self.stderr)

    def test_a_value_of_another_size_is_unreadable(self):
        self.write(("struct", 600), ("member", "a", "signed", 1, 598, 2, 0, 2, 0, 0, 1))
        self.assertEqual(self.lines()[0]["fields"], {"*p": None})


class Times(ReportTest):
    def test_each_style_applies_to_events_and_gaps(self):
        """The recording began at the epoch, and the zone is two hours ahead of UTC."""
        recording = Recording(self.path, PROBES)
        recording.event(250, TICK, b"a")
        recording.gap(61 * 10**9, 3)
        recording.close()
        for style, times in (
                ("monotonic", ["5.000000250", "66.000000000"]),
                ("relative", ["0.000000250", "61.000000000"]),
                ("wall", ["1970-01-01T02:00:00.000000250", "1970-01-01T02:01:01.000000000"])):
            text = tapline("report", "--time", style, self.path,
                           env={**os.environ, "TZ": "EET-2"}).stdout
            self.assertEqual([line.split()[0] for line in text.splitlines()], times)

    def test_only_text_has_a_style(self):
        for form in "json", "trace-event", "html":
            done = tapline("report", "--time", "wall", "--format", form, self.path, status=2)
            self.assertIn("--time is for text", done.stderr)


class Names(ReportTest):
    def test_an_address_has_the_name_of_what_was_there_at_the_time(self):
        """Three modules have it in turn, and the second goes unseen."""
        page = 0xffffffffc0001000
        recording = Recording(self.path, [[tracepoint("tick")[0],
                                           ("field", "at", "symbol", "symbol", 8)]])
        for time in 10, 30, 50:
            recording.event(time, 0, page + 4)
        # Beyond the first one's memory, which the size of its symbol overstates.
        recording.event(60, 0, page + 4096)
        write_table(self.path / "tapline/symbols", [
            ("symbol", page, 8192, START, "first", "a", 0),
            ("vacated", page, 4096, START + 20), ("vacated", page, 4096, START + 40),
            ("symbol", page, 16, START + 40, "third", "c", START + 40)])
        recording.close(finished=False)
        self.assertEqual([line["fields"]["at"] for line in self.lines()],
                         ["first+0x4 [a]", hex(page + 4), "third+0x4 [c]", hex(page + 4096)])


class Selecting(ReportTest):
    def setUp(self):
        super().setUp()
        recording = Recording(self.path, PROBES)
        for time in range(1000):
            if time == 600:
                recording.gap(600, 7, cpu=0)
            elif time % 2 or not 600 < time < 700:
                recording.event(time, TICK if time % 10 else INNER, b"x" if time % 10 else 1,
                                cpu=time % 2)
        recording.close()

    def test_by_time(self):
        self.assertEqual(self.times("--from", "5.000000300", "--to", "+0.000000303"),
                         [300, 301, 302, 303])
        self.assertEqual(self.times("--from", "+0", "--to", "5"), [0])
        self.assertEqual(self.times("--from", "+0.000000998"), [998, 999])
        self.assertEqual(self.times("--from", "+1"), [])

    def test_zero_may_have_any_number_of_digits(self):
        for zero in ("+0.0", "+0.000000000", "+00", "+.0"):
            self.assertEqual(self.times("--from", zero, "--to", zero), [0])
        for other in ("+", "+.", "+0.0.0"):
            self.lines("--from", other, status=2)

    def test_a_gap_that_reaches_into_the_selection_is_shown(self):
        self.assertEqual(self.times("--from", "+0.000000650", "--to", "+0.000000652"), [600, 651])
        self.assertEqual(self.times("--from", "+0.000000701", "--to", "+0.000000702"), [701, 702])

    def test_by_cpu_and_event(self):
        self.assertEqual(self.times("-C", "1,5-6"), list(range(1, 1000, 2)))
        exits = [time for time in range(0, 1000, 10) if not 600 < time < 700]
        for glob in ("inner__exit", "fprobes/*", "fprobes:in*"):
            self.assertEqual(self.times("-e", glob), exits)
        self.assertEqual(self.times("-e", "tick", "-e", "*exit"), self.times())
        self.assertEqual(self.lines("-e", "outer*")[-1]["summary"]["lost"], 7)

    def test_mistakes_are_explained_and_leave_the_output_alone(self):
        output = self.scratch / "output"
        for arguments, message in (
                (["-e", "tik"], 'did you mean "tick"'), (["-C", "1-"], "not a list of CPUs"),
                (["--from", "2", "--to", "1"], "ends before it starts"), (["--to", "0"], "above 0"),
                (["--from", "-1"], "--from needs"), (["--format", "folded"], "trace-event"),
                (["--info", "--format", "trace-event"], "only as text"), (["b"], "one directory")):
            done = tapline("report", self.path, "-o", output, *arguments, status=2)
            self.assertIn(message, done.stderr)
        self.assertFalse(output.exists())

    def test_the_output_may_be_beside_the_recordings_files_but_never_one_of_them(self):
        (self.scratch / "soft").symlink_to(self.path / "tapline/counters")
        (self.scratch / "hard").hardlink_to(self.path / "cpu1-0")
        expected = self.lines()
        for name in "cpu0-0", "tapline/manifest", "notices", "metadata", "../soft", "../hard":
            done = tapline("report", self.path, "-o", self.path / name, status=2)
            self.assertIn("a part of the recording", done.stderr)
        for _ in range(2):
            tapline("report", self.path, "-o", self.path / "report.txt")
        self.assertEqual(self.lines(), expected)

    def test_a_full_disk_is_a_failure(self):
        for form in ("text", "trace-event", "html"):
            done = tapline("report", self.path, "--format", form, "-o", "/dev/full", status=1)
            self.assertIn("No space left", done.stderr)

    def test_a_page_refuses_more_events_than_a_browser_can_hold(self):
        recording = Recording(self.scratch / "large", PROBES)
        for _ in range(100):
            recording.event(0, TICK, b"")
        stream = recording.stream("cpu0-0")
        events, size = stream.events, stream.size
        for _ in range(20001):
            stream.events, stream.size = events, size
            stream.close_packet()
        earlier = self.scratch / "earlier.html"
        earlier.write_text("precious")
        done = tapline("report", "--format", "html", "-o", earlier, recording.close(), status=2)
        self.assertEqual(earlier.read_text(), "precious")
        self.assertRegex(done.stderr, r"(?s)these are 2000100.*--from")

    def test_record_checks_its_own_options(self):
        for arguments, message in (([], "needs -o DIR"), (["-o", "-"], "a directory's name"),
                                   (["-o", "x", "--snapshots", "0"], '"all"'),
                                   (["-o", "x", "--snapshots", "all"], "no probe given")):
            self.assertIn(message, tapline("record", *arguments, status=2).stderr)


class TraceEvent(ReportTest):
    def items(self, status=0):
        done = tapline("report", "--format", "trace-event", self.path, status=status)
        return json.loads(done.stdout, parse_float=Decimal)["traceEvents"]

    def test_exits_are_slices_that_nest_on_their_thread(self):
        recording = Recording(self.path, PROBES)
        recording.event(2000, INNER, 500)
        recording.event(2500, TICK, b'"\n\xff', comm=b"re\\named")
        # Its time was read late, so it seems to start after the call that it made.
        recording.event(3001, OUTER, 1400, comm=b"re\\named")
        for cpu in (0, 1):
            recording.event(9000 + cpu, OUTER, 1000, cpu=cpu, tid=0, comm=b"swapper/%d" % cpu)
        recording.gap(9500, 3, cpu=1)
        recording.gap(9600, 4)
        recording.close()
        items = self.items()
        self.assertEqual([(item["name"], item["ts"] * 1000 - START, item["dur"] * 1000,
                           item["args"]["duration"], item["tid"])
                          for item in items if item["ph"] == "X"],
                         [("inner", 1500, 500, 500, 100), ("outer", 1500, 1501, 1400, 100),
                          ("outer", 8000, 1000, 1000, 2**22),
                          ("outer", 8001, 1000, 1000, 2**22 + 1)])
        self.assertEqual([item["args"]["name"] for item in items if item["name"] == "thread_name"],
                         ["task", "re\\named", "swapper/0", "swapper/1"])
        self.assertEqual([item["args"] for item in items if item["ph"] == "i"],
                         [{"cpu": 0, "event": "tracepoints/tick", "fields": {"text": '"\n\\xff'}},
                          {"lost": 3, "cpu": 1, "cause": "ring_full"},
                          {"lost": 4, "cause": "missed"}])

    def test_it_has_every_value_of_a_stored_recording_even_after_damage(self):
        shutil.copytree(STORED / "version-1", self.path)
        keys = ("event", "cpu", "fields", "stack", "cut")
        expected = [[line.get(key) for key in keys] for line in self.lines() if "fields" in line]
        (self.path / "notices").unlink()
        self.assertEqual([[item["args"].get(key) for key in keys] for item in self.items(status=1)
                          if "fields" in item["args"]], expected)


class Damage(ReportTest):
    def record(self, path, finished=True, **options):
        recording = Recording(path, PROBES, **options)
        for time in range(1000):
            recording.event(time, TICK, b"x", cpu=time % 2)
        recording.close(finished)

    def test_a_stream_that_is_cut_short_keeps_its_whole_packets(self):
        self.record(self.path)
        os.truncate(self.path / "cpu1-0", 7000)
        times = self.times(status=1)
        self.assertEqual(times, [time for time in range(1000) if time % 2 == 0 or time < 4 * 131])
        self.assertRegex(self.stderr, r"(?s)is damaged.*cpu1-0: has 7000 bytes.*to 6999 are left")

    def test_a_stream_that_is_missing_foreign_or_no_file_is_named(self):
        self.record(self.path)
        self.record(self.scratch / "other", facts=[("hostname", "other")])
        stream = self.path / "cpu1-0"
        for replace in (lambda: shutil.copy(self.scratch / "other/cpu1-0", stream),
                        lambda: shutil.copy(self.path / "cpu0-0", stream),
                        lambda: os.mkfifo(stream), lambda: None):
            stream.unlink()
            replace()
            self.assertEqual(self.times(status=1), list(range(0, 1000, 2)))
            self.assertIn("cpu1-0: ", self.stderr)

    def test_an_unfinished_recording_has_a_warning_in_place_of_a_summary(self):
        self.record(self.path, finished=False)
        self.assertEqual(len(self.lines()), 1000)
        self.assertIn("was not finished", self.stderr)
        self.lines("--strict", status=3)

    def test_damaged_tables_are_never_believed(self):
        shutil.copytree(STORED / "version-1", self.path)
        count = len(self.times())
        for name, events in (("symbols", count), ("counters", count), ("manifest", 0)):
            table = self.path / "tapline" / name
            table.write_bytes(table.read_bytes().replace(b"demo", b"Demo"))
            self.assertEqual(len(self.times(status=1)), events)
            self.assertRegex(self.stderr, f"tapline/{name}:? is damaged")

    def assert_each_file_is_named(self, stored, damage, but=()):
        shutil.copytree(STORED / stored, self.path, dirs_exist_ok=True)
        for file in filter(Path.is_file, self.path.rglob("*")):
            name, whole = str(file.relative_to(self.path)), file.read_bytes()
            if name in but:
                continue
            with self.subTest(name):
                if damage:
                    file.write_bytes(damage(whole))
                else:
                    file.unlink()
                self.assertIn(name, tapline("report", self.path, status=1).stderr)
            file.write_bytes(whole)

    def test_any_file_that_is_zeroed_emptied_cut_or_added_to_is_named(self):
        for damage in (lambda whole: bytes(len(whole)), lambda whole: b"",
                       lambda whole: whole[:-1], lambda whole: whole + b"x"):
            self.assert_each_file_is_named("version-1", damage)

    def test_with_hashes_so_is_any_that_is_changed_or_missing(self):
        self.assert_each_file_is_named("version-1-hashes",
                                       lambda whole: whole[:40] + b"\x7f" + whole[41:])
        self.assert_each_file_is_named("version-1-hashes", None, but=["tapline/counters"])

    def test_another_recordings_symbols_name_nothing(self):
        shutil.copytree(STORED / "version-1-hashes", self.path)
        symbols = self.path / "tapline/symbols"
        write_table(symbols, [line.replace("demo", "Demo").split("\t")[:-1]
                              for line in symbols.read_text().splitlines()])
        self.assertNotIn("Demo", str(self.lines(status=1)))
        self.assertIn("tapline/symbols: is damaged", self.stderr)

    def test_another_recordings_cgroups_name_nothing(self):
        probe = [*tracepoint("tick")[:1], ("field", "$cgroup", "u64", "unsigned", 8),
                 ("meaning", "cgroup")]
        recording = Recording(self.path, [probe])
        recording.event(1, 0, 7)
        recording.close()
        write_table(self.path / "tapline/symbols", [("cgroup", 7, "/box")])
        self.assertIn("/box", str(self.lines()))
        counters = self.path / "tapline/counters"
        lines = [line.split("\t")[:-1] for line in counters.read_text().splitlines()]
        write_table(counters, [*lines[:-1], ("hash", "tapline/symbols", 1), lines[-1]])
        self.assertNotIn("/box", str(self.lines(status=1)))

    def test_the_last_symbol_of_an_unfinished_recording_may_be_cut_short(self):
        shutil.copytree(STORED / "version-1", self.path)
        (self.path / "tapline/counters").unlink()
        symbols = self.path / "tapline/symbols"
        symbols.write_bytes(symbols.read_bytes()[:-5])
        self.lines()
        self.assertIn("was not finished", self.stderr)

    def test_what_is_no_recording_is_told_apart(self):
        (self.scratch / "ctf").mkdir()
        (self.scratch / "ctf/metadata").write_text("/* CTF 1.8 */\n")
        for path, message in (("nothing", "No such file"), (".", "not a tapline recording"),
                              ("ctf", "babeltrace2 may read it"),
                              ("ctf/metadata", "not a directory")):
            self.assertIn(message, tapline("report", self.scratch / path, status=1).stderr)


if __name__ == "__main__":
    unittest.main()
