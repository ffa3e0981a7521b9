# SPDX-License-Identifier: GPL-2.0
"""Waits, spans and long calls in Trace Event JSON. A viewer drops slices of a thread that cross."""
import itertools
import json
import unittest
from decimal import Decimal

import guarded  # noqa: F401
from explained_recording import SENSOR, Machine, record_inversion
from recording_writer import START
from test_report import ReportTest, tapline


class Slices(ReportTest):
    def items(self, machine, phases):
        done = tapline("report", "--format", "trace-event", machine.recording.close())
        return [item for item in json.loads(done.stdout, parse_float=Decimal)["traceEvents"]
                if item["ph"] in phases]

    def slices(self, machine):
        """A name, a start and an end in us for each, once it is sure that none cross."""
        items = self.items(machine, "X")
        for a, b in itertools.permutations(items, 2):
            if a["tid"] == b["tid"] and a["ts"] < b["ts"] < a["ts"] + a["dur"]:
                self.assertLessEqual(b["ts"] + b["dur"], a["ts"] + a["dur"], (a, b))
        return [(item["name"], item["ts"] - START // 1000, item["ts"] + item["dur"] - START // 1000)
                for item in items]

    def test_a_wakeup_that_is_recorded_just_after_its_offcpu_lies_inside_it(self):
        self.assertEqual(self.slices(record_inversion(self.path))[-4:], [
            ("offcpu", 12000, 18300), ("wakeup", 18000, 18300), ("sensor_transfer", 19000, 19900),
            ("sensor_sample", 10000, 20000)])

    def test_a_wakeup_that_is_recorded_first_lies_inside_too(self):
        machine = Machine(self.path, SENSOR)
        machine.call(90, 100, 0, "wakeup")
        machine.call(20, 101, 0, "offcpu")
        self.assertEqual(self.slices(machine), [("wakeup", 90, 100), ("offcpu", 20, 101)])

    def test_a_call_that_seems_to_start_within_the_first_of_many_callees_is_widened(self):
        machine = Machine(self.path, SENSOR)
        for start in range(10, 3000, 10):
            machine.call(start, start + 5, 0, "sensor_transfer")
        machine.call(11, 3000, 0, "sensor_sample", 0)
        self.assertEqual(self.slices(machine)[-1], ("sensor_sample", 10, 3000))

    def test_spans_that_overlap_are_asynchronous_and_widen_no_call(self):
        machine = Machine(self.path, SENSOR)
        machine.call(10, 30, 0, "request")
        machine.call(20, 40, 0, "request")
        machine.call(25, 50, 0, "sensor_transfer")
        items = self.items(machine, "be")
        self.assertEqual([(item["ph"], item["id"], item["ts"] - START // 1000) for item in items],
                         [("b", "0", 10), ("e", "0", 30), ("b", "1", 20), ("e", "1", 40)])
        self.assertEqual({(item["name"], item["cat"], item["tid"]) for item in items},
                         {("request", "span", 171)})
        self.assertEqual(items[0]["args"],
                         {"duration": 20000, "cpu": 0, "event": "spans/request", "fields": {}})
        self.assertEqual(self.slices(machine), [("sensor_transfer", 25, 50)])


if __name__ == "__main__":
    unittest.main()
