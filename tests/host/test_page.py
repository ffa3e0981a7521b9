# SPDX-License-Identifier: GPL-2.0
"""--format html, in Chromium. With TAPLINE_SCREENSHOTS=DIR, each test leaves a picture there."""
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from browser import Browser
from recording_writer import Recording, exit_probe, tracepoint
from test_report import STORED, tapline

HOSTILE = ("</script><script>window.hacked=1</script><img src=x onerror='window.hacked=1'>"
           "<!--<script>&amp;${1}`")
PROBES = [exit_probe("outer"), exit_probe("inner"), tracepoint("tick"),
          exit_probe("late", trigger=True)]
OUTER, INNER, TICK, TRIGGER = range(4)
BLUE, ORANGE, GREEN, RED = [0, 114, 178], [230, 159, 0], [0, 158, 115], [209, 21, 7]
GUTTER = 96


class PageTest(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.path, self.page = self.scratch / "recording", self.scratch / "page.html"

    def tearDown(self):
        if directory := os.environ.get("TAPLINE_SCREENSHOTS"):
            browser.screenshot(f"{directory}/{self.id().rpartition('.')[2]}.png")
        self.assertIsNone(browser.evaluate("window.hacked"))
        self.assertEqual(browser.seen("Runtime.exceptionThrown"), [])
        self.assertEqual([log for log in browser.seen("Log.entryAdded")
                          if log["entry"]["level"] == "error"], [])
        self.assertEqual([request["request"]["url"]
                          for request in browser.seen("Network.requestWillBeSent")],
                         [self.page.as_uri()])

    def show(self, recording, *arguments, status=0):
        tapline("report", recording, "--format", "html", "-o", self.page, *arguments, status=status)
        browser.open(self.page)

    def marks(self, figure=1):
        selector = f"figure:nth-child({figure})"
        return dict(zip(browser.texts(f"{selector} dt"), browser.texts(f"{selector} dd")))

    def painted(self, selector, colour=None):
        """The box of a canvas's pixels of that colour, or else of any strong one, and how many."""
        test = (f"[0, 1, 2].every(n => Math.abs(data[at + n] - {colour}[n]) < 4)" if colour else
                "data[at + 2] - data[at] > 30")
        return browser.evaluate(f"""{{
            const canvas = document.querySelector("{selector} canvas");
            const {{data, width}} = canvas.getContext("2d").getImageData(0, 0, canvas.width,
                                                                         canvas.height);
            const box = {{left: width, right: 0, top: null, pixels: 0, width}};
            for (let at = 0; at < data.length; at += 4)
                if (data[at + 3] > 200 && {test}) {{
                    if (!box.pixels++)
                        [box.first, box.top] = [at / 4 % width, Math.floor(at / 4 / width)];
                    box.left = Math.min(box.left, at / 4 % width);
                    box.right = Math.max(box.right, at / 4 % width);
                }}
            return box;
        }}""")

    def click_hottest(self):
        cell = self.painted("#heat")
        browser.click("#heat canvas", cell["first"] + 2, cell["top"] + 2)


def setUpModule():
    global browser
    browser = Browser()
    unittest.addModuleCleanup(browser.close)


class Recordings(PageTest):
    def record_hunt(self):
        """1,000 calls of 1 to 1,000 us, one each 2 ms. The longest has a call inside it."""
        recording = Recording(self.path, PROBES)
        recording.notice(10**8, b"snapshot 1 starts", b"start", 1)
        for n in range(1000):
            end, duration = (n + 1) * 2 * 10**6, (n * 7 % 1000 + 1) * 1000
            if duration == 10**6:
                recording.event(end - 300000, TICK, b"meanwhile", cpu=3)
                recording.event(end - 250000, INNER, 500000)
            recording.event(end, OUTER, duration)
            if duration == 10**6:
                recording.event(end + 1, TRIGGER, duration)
        recording.gap(1900 * 10**6, 1234, cpu=3)
        recording.notice(2001 * 10**6, b"snapshot 1 ends", b"end", 1)
        return recording.close()

    def test_figures_are_exact_and_losses_stand_out(self):
        self.show(self.record_hunt())
        self.assertEqual(browser.texts("h1"), ["tapline: 1,003 events over 2 s"])
        self.assertEqual(self.marks(), {"min": "1 µs", "p50": "500 µs", "p99": "990 µs",
                                        "p99.9": "999 µs", "max": "1 ms"})
        self.assertEqual([row[2] for row in browser.rows("#worst")],
                         ["1 ms", *(f"{n} µs" for n in range(999, 990, -1))])
        self.assertIn("lost 1,234 hits", browser.texts(".warning")[0])
        self.assertEqual(browser.rows("#losses")[0], ["6.900000000", "3", "1,234", "ring_full"])
        self.assertEqual(browser.texts("#timeline .legend span")[-3:],
                         ["losses", "trigger", "partly overwritten"])
        loss = self.painted("#timeline", RED)
        self.assertAlmostEqual((loss["first"] - GUTTER) / (loss["width"] - GUTTER), 0.94,
                               delta=0.01)
        self.assertGreater(self.painted("figure", BLUE)["pixels"], 1000)

    def test_the_worst_case_opens_with_what_happened_meanwhile(self):
        self.show(self.record_hunt())
        browser.click("#worst tbody tr")
        self.assertEqual(browser.rows("#events"), [
            ["6.715700000", "CPU 3", "", 'task-100 tick: text="meanwhile"'],
            ["6.715750000", "CPU 0", "500 µs", "task-100 inner__exit:"],
            ["6.716000000", "CPU 0", "1 ms", "task-100 outer__exit:"],
            ["6.716000001", "CPU 0", "1 ms", "[trigger] task-100 late__exit:"]])
        outer, inner, tick = (self.painted("#timeline", c) for c in (BLUE, ORANGE, GREEN))
        self.assertLess(outer["top"], inner["top"])
        self.assertLess(inner["top"], tick["top"])
        for x, share in ((inner["left"], 0.25), (inner["right"], 0.75), (tick["left"], 0.7)):
            self.assertAlmostEqual((x - outer["left"]) / (outer["right"] - outer["left"]), share,
                                   delta=0.01)
        browser.click("#timeline canvas", inner["left"] + 30, inner["top"] + 5)
        self.assertEqual(browser.texts("pre"),
                         ["6.715750000  CPU 0  500 µs  task-100 inner__exit:"])

    def test_the_timeline_zooms_and_pans(self):
        self.show(self.record_hunt())
        box = browser.box("#timeline canvas")
        browser.mouse("mouseWheel", box["x"] + 600, box["y"] + 30, deltaX=0, deltaY=-1400)
        while browser.texts(".range") == ["2.04 s in view"]:
            pass
        self.assertEqual(browser.texts(".range"), ["15.9 ms in view"])
        before = [row[0] for row in browser.rows("#events")]
        self.assertIn(len(before), (7, 8))
        browser.click("#timeline canvas", 700, 30, drag=-(box["width"] - GUTTER) / 2)
        self.assertIn(browser.rows("#events")[0][0], before[3:6])
        browser.click("#timeline button:last-child")
        self.assertEqual(browser.texts(".range"), ["2.04 s in view"])

    def test_traced_text_stays_text(self):
        recording = Recording(self.path, [exit_probe(HOSTILE), tracepoint("tick", HOSTILE)],
                              facts=[("hostname", HOSTILE)])
        recording.event(1000, 0, 900, comm=b"</script><b>")
        recording.event(2000, 1, HOSTILE.encode() + b'"\\\n\x1b\xff' + "\u202e\u2028é".encode())
        recording.notice(3000, HOSTILE.encode())
        self.show(recording.close())
        self.assertEqual([row[3] for row in browser.rows("#events")], [
            f"</script><b>-100 {HOSTILE}__exit:",
            f'task-100 tick: {HOSTILE}="{HOSTILE}' + r'\"\\\n\x1b\xff\u202e\u2028é"', HOSTILE])
        self.assertEqual(browser.rows("#machine"), [["hostname", HOSTILE]])
        self.assertEqual(browser.texts("option"), [f"{HOSTILE}__exit"])
        self.assertEqual(browser.texts("img, b"), [])

    def test_a_real_recording_shows_every_line_of_its_text(self):
        self.show(STORED / "version-1")
        shown = [f"{time} [00{where[-1]}] {text.removeprefix('[trigger] ')}"
                 for time, where, _, text in browser.rows("#events") if " sh-" in f" {text}"]
        self.assertEqual(shown, [line for line in (STORED / "version-1.txt").read_text().split("\n")
                                 if "] sh-" in line])

    def test_damage_and_emptiness_are_said(self):
        self.record_hunt()
        os.truncate(self.path / "cpu0-0", 5000)
        self.show(self.path, status=1)
        self.assertIn("is damaged", browser.texts(".warning")[0])
        self.page.write_text(self.page.read_text().rpartition('<script type="text/plain"')[0])
        browser.open(self.page)
        self.assertEqual(browser.texts(".warning"), ["This page was not written to its end."])
        self.show(Recording(self.scratch / "empty", PROBES).close(finished=False))
        self.assertEqual(browser.texts("h1"), ["tapline: 0 events over 0 ns"])
        self.assertIn("not finished", browser.texts(".warning")[0])

    def test_one_outlier_in_a_million_events_is_a_click_away(self):
        recording = Recording(self.path, PROBES)
        for n in range(1000000):
            if n % 4 == 3:
                recording.event(n * 5000, TICK, b"text", cpu=n % 7)
            else:
                recording.event(n * 5000, OUTER, 90000 if n == 654321 else 700 + n * n % 997,
                                cpu=n % 7)
        self.show(recording.close())
        self.assertEqual(browser.texts("h1"), ["tapline: 1,000,000 events over 5 s"])
        self.assertLess(browser.evaluate("document.querySelectorAll('main *').length"), 1000)
        # Drawing takes a number of steps that depends on the screen, and not on the events.
        browser.evaluate("""{
            const pen = CanvasRenderingContext2D.prototype, fill = pen.fillRect;
            window.fills = 0;
            pen.fillRect = function (...box) { window.fills++; fill.apply(this, box); };
        }""")
        browser.click("#timeline button:last-child")
        self.assertIn(browser.evaluate("window.fills"), range(5000, 25000))
        self.click_hottest()
        self.assertEqual(browser.texts("pre"), ["8.271605000  CPU 3  90 µs  task-100 outer__exit:"])
        self.assertIn(len(browser.rows("#events")), (29, 30, 31))


class Statistics(PageTest):
    def show_stat(self, intervals):
        program = Path(os.environ["TAPLINE"]).parent / "tests/host/programs/stat_page"
        with self.page.open("w") as page:
            subprocess.run([program, str(intervals), HOSTILE + "\u202e"], stdout=page, check=True)
        browser.open(self.page)

    def test_intervals_make_a_heat_map(self):
        self.show_stat(20)
        key = f"s={HOSTILE}\\u202e n=18446744073709551615"
        self.assertEqual(browser.rows("#rows"), [
            [f"{HOSTILE}\\u202e", "18446744073709551615", "2,001", "-5193000", "2.5 ms", "-1000"],
            ["(fault)", "1", "20", "-1000", "50 ns", "-50"]])
        self.assertEqual(browser.texts("figcaption")[0], f"duration of {key}: 2,001 values")
        self.assertEqual(self.marks(3)["min"], "-2,500,000")
        self.assertGreater(self.painted("figure:nth-child(3)", BLUE)["pixels"], 500)
        self.assertEqual(browser.rows("#worst")[0][:2], ["5.400000000", "2.5 ms"])
        self.assertEqual(browser.rows("#losses"), [["5.400000000", "", "12", "missed"]])
        self.assertGreater(self.painted("#timeline", BLUE)["pixels"], 10000)
        self.click_hottest()
        self.assertIn(f"5.400000000  2.5 ms  {key}: 101 hits", browser.texts("pre")[0])

    def test_without_intervals_there_is_no_time_to_show(self):
        self.show_stat(0)
        self.assertEqual(browser.texts("#timeline, #heat"), [])
        self.assertEqual([row[1] for row in browser.rows("#worst")], ["1.69 µs", "50 ns"])
        self.assertEqual(self.marks(2),
                         dict.fromkeys(("min", "p50", "p99", "p99.9", "max"), "50 ns"))


if __name__ == "__main__":
    unittest.main()
