# SPDX-License-Identifier: GPL-2.0
"""babeltrace2 opens a recording as it is."""
import re

from demo import FIRE_ALL
from harness import run
from recordings import RICH_PROBES, RecordingTest

ROOT = "peers"
GUESTS = ("6.12", "6.12-debug")


class Babeltrace(RecordingTest):
    modules = ("demo_values", "demo_hits")

    def babeltrace(self):
        return run(["babeltrace2", "--clock-cycles", "--no-delta", self.directory])

    def test_fields_keep_their_types_and_stacks_their_names(self):
        self.record("--stack", *RICH_PROBES, command=FIRE_ALL)
        done = self.babeltrace()
        self.assertEqual(done.stderr, "")
        self.assertEqual(
            re.findall(r"(?m)^\[0*(\d+)\] \S+ (\S+): { cpu_id = (\d+) }, "
                       r'{ pid = (\d+), tid = (\d+), comm = "(.*?)" }', done.stdout),
            [tuple(str(event[key]) for key in ("time", "event", "cpu", "pid", "tid", "comm"))
             for event in self.report().events])
        for text in ("item_id = -1, item_word = 0xA1B2C3D4, item_negative = -2",
                     'item_big = -5000000000, item_colour = ( "DEMO_GREEN"',
                     "fixed_length = 3, fixed = [ [0] = 3, [1] = -3, [2] = 9 ]",
                     "length = 4, items = [ [0] = 1, [1] = -2, [2] = 3, [3] = -4 ]",
                     'item_next_next_id = { mark = ( "unreadable"',
                     'name = "sensor", readings_length = 3, readings = [ [0] = 5, [1] = -6,',
                     "error = 2, retval = -2, duration = ",
                     '( "demo_inspect [demo_values]" : container = 0xFFFF', '( "vfs_write"'):
            self.assertIn(text, done.stdout)

    def test_structs_lists_and_addresses_can_be_read(self):
        probe = "demo_item_tp *item ip=item->word:ip4 mac=+4(item):mac tags=strings(&item->tags[0])"
        self.record(f"t {probe}", f"t:marked {probe} *item->next->next", command=FIRE_ALL)
        done = self.babeltrace()
        self.assertEqual(done.stderr, "")
        for text in ('id = -1, name = "first"', "point = { x = 3, y = -4 }, word = 2712847316",
                     "negative = -2, flag = 1, wide = 703710", "big = -5000000000",
                     'colour = ( "DEMO_GREEN"', "bytes = [ [0] = 212, [1] = 195,",
                     "[ [0] = 0x66, [1] = 0x69,", '"red"'):
            self.assertEqual(done.stdout.count(text), 2, text)

    def test_losses_are_discarded_events_and_large_events_are_whole(self):
        banners = " ".join(f"b{n}=@linux_banner:string" for n in range(30))
        self.record("-b", "16K", "t demo_tick sequence if context == 0",
                    f"t:large demo_tick {banners} if context == 2", command="""
            kill -STOP $PPID; until grep -q '^State:.T' /proc/$PPID/status; do :; done
            taskset -c 0 sh -c 'echo irq 1 >/proc/demo_hits'
            taskset -c 1 sh -c 'echo task 3000 >/proc/demo_hits'
            kill -CONT $PPID""")
        done, result = self.babeltrace(), self.report()
        self.assertEqual(re.findall(r"discarded (\d+) events", done.stderr),
                         [str(result.summary["lost"])])
        self.assertEqual([int(n) for n in re.findall(r"sequence = (\d+)", done.stdout)],
                         result.values("sequence", "demo_tick"))
        self.assertEqual(done.stdout.count('"Linux version'), 30)

    def test_snapshots_open_with_their_bounds(self):
        self.record("-b", "16K", "--snapshots", "2", "t demo_tick sequence", command=f"""
            for n in 1 2; do
                taskset -c 1 sh -c 'echo task 3000 >/proc/demo_hits'
                kill -USR1 $PPID
                until grep -qs "snapshot $n ends" {self.directory}/snapshots; do sleep 0.1; done
            done""")
        done = self.babeltrace()
        self.assertEqual([int(n) for n in re.findall(r"sequence = (\d+)", done.stdout)],
                         self.report(is_whole=False).values("sequence"))
        self.assertEqual(re.findall(r'state = "(\w+)", probes = 0, snapshot = (\d)', done.stdout),
                         [("start", "1"), ("end", "1"), ("start", "2"), ("end", "2")])
        self.assertRegex(done.stderr, r"discarded \d+ packets")
