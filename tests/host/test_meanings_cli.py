# SPDX-License-Identifier: GPL-2.0
"""Names for numbers, as check gives them to fields and filters, and as report shows them."""
import json
import unittest

import guarded  # noqa: F401
from recording_writer import Recording, write_table
from test_check import check
from test_report import ReportTest, tapline


class Check(unittest.TestCase):
    def describe(self, probe):
        done = check("--format", "json", "--plan", probe)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def test_types_and_well_known_names_give_meanings(self):
        for probe, expected in {
            "f vfs_read file->f_flags file->f_inode->i_mode file->f_inode->i_rdev file->f_op->read":
                ["flags", "mode", "device", "function"],
            "f vfs_read count $retval $duration $cgroup": [None, "error", "duration", "cgroup"],
            "t kmalloc gfp_flags $arg5": ["flags", "flags"],
            "f tcp_connect sk->__sk_common.skc_dport": ["big-endian"],
            "f do_send_sig_info sig": ["choice"],
            "f filp_open flags mode": ["flags", "mode"],
            "f vfs_statfs buf->f_flags": [None],
            "f vfs_mknod dev:u32 mode:x16 dev>>20 mode&7": [None] * 4,
            "f vfs_read%return $duration/1000 ($duration:u32)": [None] * 2,
        }.items():
            self.assertEqual([field.get("names") for field in self.describe(probe)["fields"]],
                             expected, probe)

    def test_filters_take_names(self):
        for probe, name, number in (
                ("t kmalloc if gfp_flags & {}", "__GFP_ZERO", "0x100"),
                ("f filp_open if flags & {}", "(O_CREAT|O_TRUNC)", "01100"),
                ("f vfs_read if count & {}", "O_DIRECTORY", "0200000"),
                ("f filp_open if (flags & {}) == 1", "O_ACCMODE", "3"),
                ("f vfs_mknod if (mode & S_IFMT) == {}", "S_IFCHR", "020000")):
            self.assertEqual(self.describe(probe.format(name))["plan"],
                             self.describe(probe.format(number))["plan"], name)

    def test_a_misspelt_name_gets_a_suggestion(self):
        for probe, name in (("t kmalloc if gfp_flags & __GFP_ZER", "__GFP_ZERO"),
                            ("f filp_open if flags & (O_CREATE|O_TRUNC)", "O_CREAT")):
            done = check(probe)
            self.assertEqual(done.returncode, 2)
            self.assertIn(f'did you mean "{name}"', done.stderr)


def part(kind, test=("if", 0, "==", 0), mask=0, text="", shift=0):
    return ("part", kind, *test, shift, mask, text)


STATE = [("meaning", "flags"),
         part("flags", ("if", 255, "!=", 0), 255, "|"), ("name", "S", 1), ("name", "D", 2),
         part("text", ("else", 255, "==", 0), text="R"),
         part("text", ("if", 256, "!=", 0), text="+")]


class Report(ReportTest):
    def record(self, meaning, values, field=("unsigned", 8), symbols=()):
        self.path = self.scratch / str(len(list(self.scratch.iterdir())))
        probe = [("probe", "tracepoints/tick", "t tick v", "tracepoint", "tick", "", ""),
                 ("field", "v", "long", *field), *meaning]
        recording = Recording(self.path, [probe], version=2)
        for time, value in enumerate(values):
            recording.event(time, 0, value)
        recording.close(finished=not symbols)
        if symbols:
            write_table(self.path / "tapline/symbols", symbols)

    def texts(self):
        return [line.split(" v=")[1] for line in tapline("report", self.path).stdout.splitlines()]

    def test_names_follow_numbers_in_every_format(self):
        self.record(STATE, [3, 256, 3, 4])
        self.assertEqual(self.texts(), ["3 (S|D)", "256 (R+)", "3 (S|D)", "4"])
        expected = [{"v": "S|D"}, {"v": "R+"}, {"v": "S|D"}, None]
        self.assertEqual([line.get("names") for line in self.lines() if "fields" in line], expected)
        items = json.loads(tapline("report", "--format", "trace-event", self.path).stdout)
        self.assertEqual([item["args"].get("names") for item in items["traceEvents"]
                          if "fields" in item["args"]], expected)
        self.assertIn("v=256 (R+)", tapline("report", "--format", "html", self.path).stdout)

    def test_a_name_stays_text(self):
        self.record([("meaning", "choice"), part("choice", mask=255),
                     ("name", '\x1b[2J"\n</script>', 1), ("name", "x" * 5000, 2)], [1, 2])
        self.assertEqual(self.texts(), [r'1 (\x1b[2J\"\n</script>)', "2"])
        self.assertEqual(self.lines()[0]["names"], {"v": '\x1b[2J"\n</script>'})
        self.assertNotIn(r"\n</script>", tapline("report", "--format", "html", self.path).stdout
                         .split('class="texts"')[1])

    def test_cgroups_are_named_by_the_recording_alone(self):
        self.record([("meaning", "cgroup")], [77, 1], symbols=[("cgroup", 77, "/a/b")])
        self.assertEqual(self.texts(), ["77 (/a/b)", "1"])

    def test_a_later_sort_of_name_is_left_out(self):
        for meaning in [("meaning", "novelty"), *STATE[1:]], [*STATE, part("novelty")]:
            self.record(meaning, [3])
            self.assertEqual(self.texts(), ["3"])

    def test_a_meaning_that_cannot_be_is_damage(self):
        for meaning, field in (([STATE[0], part("flags", shift=64)], ("unsigned", 8)),
                               ([STATE[0], ("name", "S", 1)], ("unsigned", 8)),
                               ([STATE[0], STATE[0]], ("unsigned", 8)),
                               (STATE, ("unsigned", 8, "array")),
                               ([("meaning", "symbol")], ("string", 0))):
            self.record(meaning, [1], field)
            self.assertIn("is damaged", tapline("report", self.path, status=1).stderr)
