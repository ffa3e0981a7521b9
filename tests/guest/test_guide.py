# SPDX-License-Identifier: GPL-2.0
"""The commands of docs/guides/outlier.md find what it says that they find."""
import json
import re

from demo import read
from harness import TestCase, run, slow, time_limit, unload_module

# The host can stall a guest, which the guide's trigger rightly takes for a late sample.
ATTEMPTS = 8


def blocks_of(page, name):
    return re.findall(f'(?s)<script type="text/plain" class="{name}">(.*?)</script>', page)


class Guide(TestCase):
    def until(self, is_found, *commands):
        for attempt in range(ATTEMPTS):
            if attempt:
                self.note_retry(f"{commands[0]} did not find the slow path")
            if is_found([run(command).stdout for command in commands]):
                return
        self.fail(f"{ATTEMPTS} runs of {commands} did not find the slow path")

    def has_late_interval(self, outputs):
        page = read("/out/stat.html")
        *intervals, total = ([json.loads(line) for line in block.splitlines()][1]
                             for block in blocks_of(page, "interval") + blocks_of(page, "total"))
        self.assertEqual(sum(row["count"] for row in intervals), total["count"])
        about = json.loads(blocks_of(page, "about")[0])
        self.assertEqual(about["counters"][0]["recorded"], total["count"])
        return any((row["hist"]["duration"]["max"] or 0) > 50e6 for row in intervals)

    def has_culprit(self, outputs):
        calls = [item for item in json.loads(read("/out/hunt.json"))["traceEvents"]
                 if item["ph"] == "X"]
        late = next(call for call in calls if call["args"]["event"] == "fprobes/late")
        self.assertGreater(late["args"]["duration"], 50e6)
        self.assertRegex(outputs[1], r"^sensor_sample took .* number=\d+")
        self.assertIn(" late: number=", read("/out/hunt.html"))
        return "woke it from run_calibration" in outputs[1] and any(
            call["name"] == "sensor_calibrate" and call["args"]["cpu"] != late["args"]["cpu"] and
            late["ts"] < call["ts"] + call["dur"] < late["ts"] + late["dur"] for call in calls)

    @slow
    @time_limit(600)
    def test_the_hunt(self):
        self.addCleanup(unload_module, "sensor")
        guide = read("/src/docs/guides/outlier.md")
        ask, tree, measure, draw, *hunt = re.findall(r"(?s)```sh\n(.*?)```", guide)
        self.until(lambda outputs: re.search(
            r"ms  blocked  in .*sensor_sample, until kworker.* from run_calibration",
            outputs[0]), ask)
        self.assertEqual(re.findall(r"sensor_\w+", run(tree).stdout),
                         ["sensor_calibrate", *["sensor_transfer", "sensor_settle"] * 4])
        self.until(lambda outputs: re.search(r"max (\d{2,}(\.\d)?ms|[\d.]+s)", outputs[0]), measure)
        self.until(self.has_late_interval, draw)
        self.until(self.has_culprit, *hunt)
