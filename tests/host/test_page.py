# SPDX-License-Identifier: GPL-2.0
"""--format html, in Chromium. With TAPLINE_SCREENSHOTS=DIR, each test leaves a picture there."""
import itertools
import json
import math
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

import guarded  # noqa: F401
from browser import Browser
from explained_recording import SENSOR, Machine, record_inversion
from recording_writer import RESULT, STACK, Recording, exit_probe, tracepoint
from test_report import STORED, tapline

HOSTILE = ("</script><script>window.hacked=1</script><img src=x onerror='window.hacked=1'>"
           "<!--<script>&amp;${1}`")
PROBES = [exit_probe("outer"), exit_probe("inner"), tracepoint("tick"),
          exit_probe("outer", trigger=True)]
OUTER, INNER, TICK, TRIGGER = range(4)
BLUE, ORANGE, GREEN, RED = [0, 114, 178], [230, 159, 0], [0, 158, 115], [209, 21, 7]
GUTTER = 130
LIST = "#events .list"


class PageTest(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.path, self.page = self.scratch / "recording", self.scratch / "page.html"
        browser.resize(1400, 900)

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

    def chosen(self, selector="#events"):
        return browser.texts(f"{selector} [aria-selected=true] td")

    def in_view(self):
        return [row for row, name in zip(browser.rows("#events"), browser.evaluate(
            "[...document.querySelectorAll('#events tbody tr')].map(row => row.className)"))
            if "outside" not in name]

    def details(self):
        return browser.texts("#details .line, #details dd")

    def assert_in_window(self, selector):
        """Without scrolling to it, and with nothing over it."""
        self.assertTrue(browser.evaluate(f"""{{
            const node = document.querySelector({json.dumps(selector)});
            const {{left, top, right, bottom}} = node.getBoundingClientRect();
            return [[left + 2, top + 2], [right - 2, bottom - 2]].every(
                corner => node.contains(document.elementFromPoint(...corner)));
        }}"""), selector)

    def written(self, selector):
        """Where each text is on a canvas, once a resize has made the page draw it again."""
        browser.evaluate(f"""{{
            const pen = document.querySelector("{selector} canvas").getContext("2d");
            const written = window.written = {{}};
            pen.fillText = function (text, x, y) {{
                const at = pen.getTransform().transformPoint({{x, y}});
                written[text] = [at.x, at.y];
                CanvasRenderingContext2D.prototype.fillText.call(pen, text, x, y);
            }};
            dispatchEvent(new Event("resize"));
        }}""")
        return browser.evaluate("window.written")

    def choose_option(self, name, text):
        """By typing its start, as a user of the keyboard does."""
        browser.evaluate(f"document.querySelector('[name={name}]').focus()")
        browser.press(*text)

    def count(self):
        return browser.texts("#events .count")[0]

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
        self.assertEqual([row[0] for row in browser.rows("#worst")],
                         ["1 ms", *(f"{n} µs" for n in range(999, 990, -1))])
        self.assertIn("lost 1,234 hits", browser.texts(".warning")[0])
        self.assertEqual(browser.rows("#losses")[0], ["6.900000000", "3", "1,234", "ring_full"])
        self.assertEqual(browser.texts("#tasks .legend span")[-3:],
                         ["losses", "trigger", "partly overwritten"])
        loss = self.painted("#cpus", RED)
        self.assertAlmostEqual((loss["first"] - GUTTER) / (loss["width"] - GUTTER), 0.94,
                               delta=0.01)
        self.assertGreater(self.painted("figure", BLUE)["pixels"], 1000)

    def test_the_worst_case_opens_with_what_happened_meanwhile(self):
        self.show(self.record_hunt())
        browser.click("#worst tbody tr")
        self.assertEqual(self.in_view(), [
            ["6.715700000", "3", "", 'task-100 tick: text="meanwhile"'],
            ["6.715750000", "0", "500 µs", "task-100 inner__exit:"],
            ["6.716000000", "0", "1 ms", "task-100 outer__exit:"],
            ["6.716000001", "0", "1 ms", "[trigger] task-100 outer__exit:"]])
        self.assertEqual(self.chosen()[0], "6.716000000")
        outer, inner, tick = (self.painted("#tasks", c) for c in (BLUE, ORANGE, GREEN))
        self.assertLess(outer["top"], inner["top"])
        self.assertLess(inner["top"], tick["top"])
        for x, share in ((inner["left"], 0.25), (inner["right"], 0.75), (tick["left"], 0.7)):
            self.assertAlmostEqual((x - outer["left"]) / (outer["right"] - outer["left"]), share,
                                   delta=0.01)
        browser.click("#tasks canvas", inner["left"] + 30, inner["top"] + 5)
        self.assertEqual(self.details(),
                         ["task-100 inner__exit:", "6.715250000", "6.715750000", "500 µs", "0"])
        self.assertEqual(self.chosen()[0], "6.715750000")

    def test_the_timeline_zooms_and_pans_and_the_list_follows(self):
        self.show(self.record_hunt())
        browser.wheel("#tasks canvas", -1400, x=600, y=10)
        self.assertEqual(browser.texts(".range"), ["15.9 ms in view"])
        before = [row[0] for row in self.in_view()]
        self.assertIn(len(before), (7, 8))
        width = browser.box("#tasks canvas")["width"] - GUTTER
        browser.click("#tasks canvas", 700, 10, drag=(-width / 2, 0))
        self.assertIn(self.in_view()[0][0], before[3:6])
        browser.click("#timeline .controls button:last-child")
        self.assertEqual(browser.texts(".range"), ["2.04 s in view"])
        browser.tab_to("#tasks canvas")
        browser.press("+", "+", "+")
        self.assertEqual(browser.texts(".range"), ["255 ms in view"])
        browser.press("-")
        self.assertEqual(browser.texts(".range"), ["510 ms in view"])
        browser.press("ArrowRight", "ArrowRight")
        self.assertAlmostEqual(float(self.in_view()[0][0]), 5.95, delta=0.005)
        browser.press("0")
        self.assertEqual(browser.texts(".range"), ["2.04 s in view"])

    def test_a_call_is_never_drawn_under_another_tasks_sleeping_call(self):
        recording = Recording(self.path, PROBES)
        recording.event(6000, INNER, 3000, tid=200, comm=b"other")
        recording.event(9000, OUTER, 8000, comm=b"sleeper")
        for cpu in 0, 1:
            recording.event(9500, TICK, b"", cpu=cpu, tid=0, comm=b"swapper/%d" % cpu)
        self.show(recording.close())
        places = self.written("#tasks")
        self.assertEqual(places["outer 8 µs"][1], places["sleeper-100"][1])
        self.assertEqual(places["inner 3 µs"][1], places["other-200"][1])
        self.assertEqual([text for text, (x, _) in places.items() if x == 0],
                         ["swapper/0-0", "swapper/1-0", "sleeper-100", "other-200"])
        self.assertIn("record --explain", browser.texts("#cpus .caption")[0])

    def test_a_call_deep_in_a_tall_lane_is_brought_into_sight(self):
        recording = Recording(self.path, PROBES)
        for level in range(22):
            recording.event(5000 + level, INNER, 900 + 2 * level)
        self.show(recording.close())
        browser.click(f"{LIST} tbody tr")
        places, height = self.written("#tasks"), browser.box("#tasks canvas")["height"]
        self.assertLess(places["inner 942 ns"][1], 0)
        for text in "inner 900 ns", "task-100":
            self.assertTrue(0 < places[text][1] < height, text)

    def test_the_details_open_inside_any_window(self):
        recording = Recording(self.path, [exit_probe("deep", STACK)])
        frames = [f"caller_{n}" for n in range(60)]
        for n in range(1, 100):
            recording.event(n * 1000, 0, (n, recording.stack(*frames)))
        recording.close()
        for size in (1400, 900), (1024, 600), (700, 800):
            browser.resize(*size)
            browser.events = []
            self.show(self.path)
            browser.click(f"{LIST} tbody tr:nth-child(2)")
            self.assert_in_window("#details .body")
            self.assert_in_window("#details .line")
            self.assertEqual(browser.texts("#details .stack")[0].split("\n"),
                             [f"{frame}+0x10" for frame in frames])
            self.assertEqual(browser.evaluate("document.documentElement.scrollWidth > innerWidth"),
                             False)
            browser.press("Escape")
            self.assertEqual(self.details(), [])
        browser.click(f"{LIST} tbody tr")
        self.assertEqual(self.chosen(), ["5.000001000", "0", "1 ns", "task-100 deep__exit:"])

    def test_traced_text_stays_text(self):
        recording = Recording(self.path, [exit_probe(HOSTILE), tracepoint("tick", HOSTILE)],
                              facts=[("hostname", HOSTILE)])
        recording.event(1000, 0, 900, comm=b"</script><b>")
        recording.event(2000, 1, HOSTILE.encode() + b'"\\\n\x1b\xff' + "\u202e\u2028é".encode(),
                        comm=b"</script><b>")
        recording.notice(3000, HOSTILE.encode())
        self.show(recording.close())
        self.assertEqual([row[3] for row in browser.rows("#events")], [
            f"</script><b>-100 {HOSTILE}__exit:",
            f'</script><b>-100 tick: {HOSTILE}="{HOSTILE}' + r'\"\\\n\x1b\xff\u202e\u2028é"',
            HOSTILE])
        self.assertEqual(browser.rows("#machine"), [["hostname", HOSTILE]])
        self.assertEqual(browser.texts("#heat option"), [f"{HOSTILE}__exit"])
        self.assertEqual(browser.texts("[name=task] option")[1:], ["</script><b>-100"])
        browser.press("/", *"${1}` <!--<SCRIPT> \\x1b")
        browser.click(f"{LIST} tbody tr")
        self.assertEqual(self.count(), "1 matching event")
        self.assertIn(HOSTILE, self.details()[0])
        self.assertEqual(browser.texts("img, :not(.caption) > b"), [])

    def test_a_real_recording_shows_every_line_of_its_text(self):
        self.show(STORED / "version-1")
        browser.tab_to(LIST)
        rows = []
        browser.press("ArrowDown")
        while (row := self.chosen()) not in rows[-1:]:
            rows.append(row)
            browser.press("ArrowDown")
        shown = [f"{time} [00{cpu}] {text.removeprefix('[trigger] ')}"
                 for time, cpu, _, text in rows if " sh-" in f" {text}"]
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


class Evidence(PageTest):
    CAUSES = ["6 ms blocked until kworker/1:1-40 woke it", "2.1 ms running",
              "1.3 ms irq 65 (eth0)", "300 µs waiting for CPU 0, which was idle",
              "200 µs softirq NET_RX", "100 µs nmi perf_event_nmi_handler"]

    def show_worst(self, machine, *arguments):
        self.show(machine.recording.close(), *arguments)
        browser.click("#worst tbody tr")

    def test_the_worst_call_is_explained(self):
        self.show_worst(record_inversion(self.path))
        self.assertEqual(browser.texts(".parts .cause"), self.CAUSES)
        self.assertEqual(browser.texts(".parts .warning, .parts .link p"), [
            "Priority inversion: make-512 kept kworker/1:1-40 waiting for 4.5 ms.",
            "Meanwhile kworker/1:1-40: 4.5 ms waiting for CPU 1, behind make-512"])
        stacks = browser.texts(".parts [open] pre")
        self.assertEqual([stack.split("+0x10\n")[:2] for stack in stacks],
                         [["mutex_lock", "sensor_sample"], ["mutex_unlock", "run_calibration"]])
        self.assert_in_window(".parts")

    def test_each_cpu_has_a_strip_of_what_ran(self):
        self.show_worst(record_inversion(self.path))
        places = self.written("#cpus")
        for label, cpu, facts in (("make-512", 1, ["5.012500000", "5.017000000", "4.5 ms"]),
                                  ("irq 65 (eth0)", 0, ["5.010200000", "5.011500000", "1.3 ms"])):
            [(x, y)] = [place for text, place in places.items() if text.startswith(label[:6])]
            self.assertEqual(y, places[f"CPU {cpu}"][1])
            browser.click("#cpus canvas", x, y)
            self.assertEqual(self.details(), [label, *facts, str(cpu)])

    def test_waits_nest_but_interrupts_and_spans_are_no_callees(self):
        machine = record_inversion(self.path)
        machine.switch(21000, 0, SENSOR)
        machine.call(11000, 21100, 0, "request")
        machine.call(12000, 21200, 0, "request")
        self.show(machine.recording.close())
        browser.tab_to("#tasks canvas")
        browser.press("+", "ArrowRight", "ArrowRight")
        depths = {text: y for text, (_, y) in self.written("#tasks").items()}
        top = depths["sensor-171"]
        self.assertEqual([(depths[text] - top) / 17 for text in (
            "request 9.2 ms", "request 10.1 ms", "sensor_sample 10 ms", "offcpu 6.3 ms")],
            [0, 1, 2, 3])
        self.assertEqual([text for text in depths if text.startswith("eth")], [])
        self.assertIn("eth", [text[:3] for text in self.written("#cpus")])
        browser.press("/", *"wakeup:")
        browser.click(f"{LIST} tbody tr")
        browser.click("#details button")
        browser.click("[type=reset]")
        self.assertEqual(self.written("#tasks")["wakeup 300 µs"][1] - top, 4 * 17)

    def test_evidence_is_listed_only_on_request(self):
        machine = record_inversion(self.path)
        self.show(machine.recording.close())
        self.assertEqual(self.count(), "24 events")
        self.assertNotIn("switch", browser.texts("#tasks .legend span"))
        browser.tab_to("[name=evidence]")
        browser.press(" ")
        self.assertEqual(self.count(), f"{sum(machine.recording.recorded)} events")
        self.assertIn("switch", browser.texts("#tasks .legend span"))

    def test_a_selection_keeps_the_evidence_that_explains_it(self):
        self.show_worst(record_inversion(self.path), "-C", "0", "-e", "sensor_sample*",
                        "--from", "+0.019")
        self.assertEqual(self.count(), "1 event")
        self.assertEqual(browser.texts(".parts .cause"), self.CAUSES)
        self.assertEqual([text for text in self.written("#cpus") if "CPU" in text], ["CPU 0"])

    def test_a_loss_is_unknown_time(self):
        machine = Machine(self.path, SENSOR)
        machine.interrupt(10, 20, 0)
        machine.recording.gap(400000, 5, cpu=0)
        machine.interrupt(900, 910, 0)
        machine.call(100, 1000, 0, "sensor_transfer")
        self.show_worst(machine)
        self.assertEqual(browser.texts(".parts .cause"),
                         ["500 µs unknown", "390 µs running", "10 µs irq 65 (eth0)"])
        self.assertIn("unknown", self.written("#cpus"))

    def test_a_flight_recorder_knows_nothing_of_the_time_before_its_snapshot(self):
        machine = record_inversion(self.path)
        machine.recording.notice(11600000, b"snapshot 1 starts", b"start", 1)
        machine.recording.notice(21000000, b"snapshot 1 ends", b"end", 1)
        self.show_worst(machine)
        self.assertEqual(browser.texts(".parts .cause")[:3],
                         [self.CAUSES[0], "1.8 ms running", "1.6 ms unknown"])

    def test_each_probes_longest_are_explained_and_the_rest_say_why_not(self):
        machine = Machine(self.path, SENSOR)
        for irq in range(20):
            machine.event(100 + 10 * irq, 0, "irq_entry", irq, b"device")
            machine.event(101 + 10 * irq, 0, "irq_exit")
        machine.call(100, 400, 0, "sensor_sample", 0)
        for n in range(3000):
            machine.call(1000 * n + 1000, 1000 * n + 1401 + n * 7 % 3000 / 1000, 0, "offcpu")
        self.show(machine.recording.close())
        browser.tab_to(LIST)
        browser.press("Home")
        self.assertEqual(browser.texts(".parts .cause")[15:],
                         ["1 µs irq 14 (device)", "5 µs in shorter parts"])
        # The 1,000th longest and the next.
        for n, expected in (2000, ["403 µs running"]), (2857, []):
            self.assertEqual(n * 7 % 3000, 1999 + len(expected))
            browser.click("#events input")
            browser.evaluate("document.activeElement.select()")
            browser.press(*f"{5.001 + n / 1000:.3f}", "Enter")
            self.assertEqual(browser.texts(".parts .cause"), expected)
        self.assertIn("only the 1,000 longest of each probe", browser.texts("#details .caption")[0])

    def test_traced_names_stay_text(self):
        hog = (512, "</script>\u202e".encode(), 120)
        self.show_worst(record_inversion(self.path, hog, b"<img src=x onerror=hacked=1>\xff"))
        self.assertIn(r"behind </script>\u202e-512", browser.texts(".parts .link p")[0])
        self.assertIn(r"(<img src=x onerror=hacked=1>\xff)", browser.texts(".parts .cause")[2])
        self.assertIn(r"</script>\u202e-512", self.written("#cpus"))


class Crowds(PageTest):
    """24 probes, 300 tasks and 64 CPUs, with stacks and losses. Probe P takes about P + 1 us."""

    EVENTS = 55000

    @classmethod
    def setUpClass(cls):
        path = Path(cls.enterClassContext(tempfile.TemporaryDirectory())) / "recording"
        recording = Recording(path, [exit_probe(f"call_{chr(97 + n)}", RESULT, STACK)
                                     for n in range(24)])
        for n in range(cls.EVENTS):
            duration = 7000000 - n if n % 5003 == 4000 else (n % 24 + 1) * 1000 + n * n % 499
            stack = recording.stack("needle" if n == 19400 else "hay", "do_syscall_64")
            result = -2 if n % 1000 == 7 else n
            recording.event(10**7 + n * 50000, n % 24, (duration, result, stack),
                            cpu=n % 64, tid=1000 + n % 300, comm=b"worker")
            if n % 100 == 99:
                recording.gap(10**7 + n * 50000 + 1, n, cpu=63)
        cls.written_page = path.with_name("page.html")
        tapline("report", recording.close(), "--format", "html", "-o", cls.written_page)

    def setUp(self):
        super().setUp()
        self.page = self.written_page
        browser.open(self.page)

    def results(self):
        return [int(re.search(r"retval=(-?\d+)", row[3])[1]) for row in browser.rows("#events")]

    def test_a_search_finds_a_frame_of_a_stack_and_clearing_it_keeps_the_choice(self):
        browser.press("/", *"NEEDLE syscall")
        self.assertEqual((self.count(), self.results()), ("1 matching event", [19400]))
        browser.tab_to(LIST)
        browser.press("ArrowDown")
        self.assertEqual(browser.texts("#details .stack"), ["needle+0x10\ndo_syscall_64+0x10"])
        browser.click("[type=reset]")
        self.assertEqual(self.count(), "55,000 events")
        self.assertEqual(self.chosen()[3], "worker-1200 call_i__exit: $retval=19400")
        browser.press("/", *"no such thing")
        self.assertEqual((self.count(), self.results()), ("0 matching events", []))
        self.assertEqual(browser.texts("#worst .caption"), ["No matching event has a duration."])

    def test_filters_combine(self):
        browser.click("[name=failures]")
        self.assertEqual(self.count(), "55 matching events")
        self.assertEqual(set(self.results()), {-2})
        browser.click("[name=failures]")
        wanted = range(self.EVENTS)
        for name, text, modulus, rest in (
                ("probe", "call_c", 24, 2), ("task", "worker-1002", 300, 2),
                ("CPU", "CPU 10", 64, 10)):
            self.choose_option(name, text)
            wanted = [n for n in wanted if n % modulus == rest]
            self.assertEqual(self.count(), f"{len(wanted):,} matching events")
            self.assertEqual(self.results(), wanted[:11])
        self.assertEqual([text for pane in ("#tasks", "#cpus") for text in self.written(pane)],
                         ["worker-1002", "CPU 10"])
        self.assertEqual(browser.texts("#worst .caption"),
                         ["The longest of 12 durations from call_c__exit, as filtered."])

    def test_choosing_a_row_keeps_the_lists_place_and_the_focus(self):
        browser.wheel(LIST, 20 * 4321)
        before = browser.rows("#events")
        self.assertIn("$retval=4279", before[0][3])
        browser.click(f"{LIST} tbody tr:nth-child(4)")
        for key, row in (None, 3), ("ArrowDown", 4), ("Enter", 4), ("ArrowUp", 3):
            browser.press(*filter(None, [key]))
            self.assertEqual((browser.rows("#events"), self.chosen()), (before, before[row]))
            self.assertEqual(self.details()[0], before[row][3])
            self.assertTrue(browser.has_focus(LIST))
        browser.press("PageDown")
        self.assertIn("$retval=4293", self.chosen()[3])

    def test_the_worst_cases_cover_all_probes_and_bring_their_lanes_into_sight(self):
        self.assertEqual(browser.texts("#worst .caption"),
                         ["The longest of 55,000 durations from all 24 probes."])
        slow = range(4000, self.EVENTS, 5003)[:10]
        self.assertEqual([row[1] for row in browser.rows("#worst")],
                         [f"call_{chr(97 + n % 24)} in worker-{1000 + n % 300}" for n in slow])
        browser.tab_to("#worst .list")
        for n in slow[:4]:
            browser.press("ArrowDown")
            self.assertTrue(self.chosen()[3].endswith(f"$retval={n}"))
            self.assert_in_window("#events [aria-selected=true]")
            for pane, label in ("#tasks", f"worker-{1000 + n % 300}"), ("#cpus", f"CPU {n % 64}"):
                self.assertIn(round(self.written(pane)[label][1]),
                              range(5, round(browser.box(f"{pane} canvas")["height"])))
        self.assertRegex(browser.texts("#tasks .caption")[0], r"Not drawn: \d+ lanes")

    def test_the_last_cpu_and_its_last_loss_can_be_reached(self):
        self.assertNotIn("CPU 63", self.written("#cpus"))
        self.assertGreater(self.painted(".ruler", RED)["pixels"], 1000)
        browser.click("#cpus button")
        self.assertIn("CPU 40", self.written("#cpus"))
        browser.click("#cpus button")
        browser.wheel("#cpus canvas", 5000, x=20)
        # The browser takes a few frames to scroll there.
        self.assertTrue(any("CPU 63" in self.written("#cpus") for _ in range(100)))
        self.assertGreater(self.painted("#cpus", RED)["pixels"], 1000)
        browser.tab_to("#losses .list")
        browser.press("End")
        self.assertEqual(self.details(), ["lost 54,999 (ring_full)", "7.759950001", "63"])
        self.assert_in_window("#details .line")

    def test_every_probe_has_a_colour_of_its_own(self):
        styles = browser.evaluate(
            "[...document.querySelectorAll('#tasks .swatch')].map(i => i.style.background)")
        colours = [[int(part) for part in re.findall(r"\d+", style)] for style in styles]
        self.assertEqual(len(colours), 25)
        self.assertGreater(min(math.dist(*pair) for pair in itertools.combinations(colours, 2)), 40)

    def test_histograms_share_their_axes(self):
        """So twice the duration is the same distance to the right, whichever two are compared."""
        names = [caption.split("__")[0] for caption in browser.texts("figcaption")]
        figures = [names.index(f"call_{letter}") + 1 for letter in "abdhp"]
        edges = [self.painted(f"figure:nth-child({n})", BLUE)["left"] for n in figures]
        steps = [b - a for a, b in itertools.pairwise(edges)]
        self.assertGreater(min(steps), 15)
        self.assertLess(max(steps) - min(steps), 3)
        browser.box("figure:nth-child(8)")


class Flames(PageTest):
    def widths(self):
        """Each frame's share of the graph, in percent."""
        return browser.evaluate("""[...document.querySelectorAll("#flames button")].map(bar =>
            [bar.textContent, Math.round(100 * bar.offsetWidth /
                                         document.querySelector("#flames").offsetWidth)])""")

    def test_frames_are_as_wide_as_their_share_and_follow_a_click_and_the_filter(self):
        recording = Recording(self.path, [exit_probe("sampled", STACK)])
        stacks = [("copy", "read", "entry")] * 2 + [("read", "entry"), (HOSTILE, "entry")]
        for n, frames in enumerate(stacks * 5):
            recording.event(1000 * n + 1000, 0, (1, recording.stack(*frames)), tid=100 + n % 2)
        recording.close()
        self.show(self.path)
        self.assertEqual(self.widths(), [["all", 100], ["task", 100], ["entry", 100], [HOSTILE, 25],
                                         ["read", 75], ["copy", 50]])
        browser.click("#flames [title^=read]")
        self.assertEqual(self.widths()[-2:], [["read", 100], ["copy", 67]])
        self.assertTrue(browser.has_focus("#flames [title='read: 15 events, 75.0%']"))
        browser.press("/", *"copy")
        self.assertEqual(self.widths()[-3:], [["entry", 100], ["read", 100], ["copy", 100]])


class Million(PageTest):
    def test_any_event_is_a_few_keys_or_a_click_away(self):
        recording = Recording(self.path, PROBES)
        for n in range(1000000):
            if n % 4 == 3:
                recording.event(n * 5000, TICK, b"%d" % n, cpu=n % 64, tid=100 + n % 7)
            else:
                recording.event(n * 5000, OUTER, 90000 if n == 654321 else 700 + n * n % 997,
                                cpu=n % 64, tid=100 + n % 7)
        self.show(recording.close())
        self.assertEqual(browser.texts("h1"), ["tapline: 1,000,000 events over 5 s"])
        self.assertLess(browser.evaluate("document.querySelectorAll('main *').length"), 1000)
        # Drawing takes a number of steps that depends on the screen, and not on the events.
        browser.evaluate("""{
            const pen = CanvasRenderingContext2D.prototype, fill = pen.fillRect;
            window.fills = 0;
            pen.fillRect = function (...box) { window.fills++; fill.apply(this, box); };
        }""")
        browser.click("#timeline .controls button:last-child")
        self.assertIn(browser.evaluate("window.fills"), range(5000, 30000))

        self.click_hottest()
        self.assertEqual(self.chosen(), ["8.271605000", "49", "90 µs", "task-103 outer__exit:"])
        browser.wheel(LIST, 60)
        self.assertEqual(browser.rows("#events")[2][0], "8.271605000")
        # This is all that the page sees of a drag of the scroll bar.
        browser.evaluate(f"{{ const list = document.querySelector('{LIST}');"
                         "list.scrollTop = (list.scrollHeight - list.clientHeight) / 2; }")
        self.assertAlmostEqual(float(browser.rows("#events")[0][0]), 7.5, delta=0.3)

        browser.tab_to(LIST)
        for key, time in (("End", "9.999995000"), ("ArrowUp", "9.999990000"),
                          ("Home", "5.000000000")):
            browser.press(key)
            self.assertEqual(self.chosen()[0], time)
        browser.click("#events input")
        browser.press(*"8.888885", "Enter", "ArrowDown")
        self.assertEqual(self.chosen()[0], "8.888890000")
        browser.press("/", *'"987651"')
        self.assertEqual(browser.rows("#events"),
                         [["9.938255000", "3", "", 'task-100 tick: text="987651"']])
        browser.click(f"{LIST} tbody tr")
        browser.click("[type=reset]")
        self.assertEqual((self.count(), self.chosen()[0]), ("1,000,000 events", "9.938255000"))


class Statistics(PageTest):
    def show_stat(self, intervals, key=HOSTILE + "\u202e"):
        program = Path(os.environ["TAPLINE"]).parent / "tests/host/programs/stat_page"
        with self.page.open("w") as page:
            subprocess.run([program, str(intervals), key], stdout=page, check=True)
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
        self.assertEqual(browser.rows("#worst")[0][0], "2.5 ms")
        self.assertEqual(browser.rows("#losses"), [["5.400000000", "", "12", "missed"]])
        self.assertGreater(self.painted("#rates", BLUE)["pixels"], 10000)
        self.click_hottest()
        self.assertIn(f"{key}: 101 hits", self.details()[0])
        self.assertEqual(self.details()[1:], ["5.300000000", "5.400000000", "2.5 ms"])

    def test_the_keys_make_a_flame_graph(self):
        self.show_stat(0, "stack")
        frames = [hex(0x1002 + n) for n in reversed(range(10))]
        self.assertEqual(browser.texts("#flames button"), [
            "all", "(fault)", "1", *frames, "stack", "18446744073709551615", *frames])

    def test_without_intervals_there_is_no_time_to_show(self):
        self.show_stat(0)
        self.assertEqual(browser.texts(":is(#timeline, #heat, #flames):not([hidden])"), [])
        self.assertEqual([row[0] for row in browser.rows("#worst")], ["1.69 µs", "50 ns"])
        self.assertEqual(self.marks(2),
                         dict.fromkeys(("min", "p50", "p99", "p99.9", "max"), "50 ns"))


if __name__ == "__main__":
    unittest.main()
