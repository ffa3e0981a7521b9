# SPDX-License-Identifier: GPL-2.0
"""Events in stock LTTng: by 'add --lttng', and from modules built with <tapline/lttng.h>."""
import ctypes
import glob
import os
import re
import shutil
import socket

from demo import ProbeTest, attached, fire, fired, module_image, module_path, on_cpu, read
from harness import (is_loaded, load_module, not_on, only_on, run, slow, tapline, time_limit,
                     unload_module, wait_until)
from lttng_tools import Listener, LttngTest, add, listed, lttng, read_trace, start_daemon

ENGINES = ("module",)
GUESTS = ("6.1", "6.12", "6.12-debug", "7.3")
LTTNG = ("examples/driver", "tests/modules/demo_lttng")

WITHOUT_LTTNG = "/usr/share/tapline/without-lttng"
POOL_SIZE = 1024
IO_URING_SETUP = 425

GAUGES = ["gauge_arrays", "gauge_integers", "gauge_odd", "gauge_tick", "gauge_unprefixed"]
INTEGERS = ("gauge_integers { tiny = -4, byte = 254, half = -200, whole = -200000, "
            "positive = 4294967294, wide = -20000000000, flag = 1, pointer = 0xFFFFFFFFFFFFFFFE }")
FULL_ARRAYS = (r'gauge_arrays { full = "four", fixed = [ 3, -3, 9 ], name = "sensor \"1\"", '
               r'_readings_length = 3, readings = [ 0, -1, -2 ], relative = "sensor \"1\"", '
               r'pair = [ 1, 2, 3 ], _mask_length = 1, mask = [ 32769 ], last = 103 }')
EMPTY_ARRAYS = ('gauge_arrays { full = "four", fixed = [ 0, 0, 9 ], name = "", '
                '_readings_length = 0, readings = [ ], relative = "", '
                'pair = [ 1, 2, 3 ], _mask_length = 1, mask = [ 32769 ], last = 100 }')
ALL = [INTEGERS, FULL_ARRAYS, EMPTY_ARRAYS, "gauge_unprefixed { n = 5 }", "gauge_odd { n = 7 }"]


def ticks(*numbers):
    return [f"gauge_tick {{ n = {n} }}" for n in numbers]


def counters(event):
    return next(row for row in attached() if row["event"] == event)


class Loading(ProbeTest):
    def test_another_version_of_lttng_is_refused_by_name(self):
        image = module_image("lttng-tracer")
        version = re.search(rb"\0version=([\d.]+)", image).group(1).decode()
        other = version.replace("2.1", "2.9", 1)
        self.install("lttng-tracer", image.replace(f"\0version={version}".encode(),
                                                   f"\0version={other}".encode()))
        self.addCleanup(unload_module, "lttng_tracer")
        complaint = f"built for lttng-modules {version}, but {other} is loaded"
        self.allow_kernel_log(complaint)
        self.assertIn(complaint, add("t kfree ptr", status=1))
        self.assertIn(complaint, run("dmesg").stdout)
        self.assertFalse(is_loaded("tapline_lttng"))

    def test_with_its_variable_off_a_driver_needs_nothing(self):
        self.assertEqual(run("modinfo -F depends widget").stdout, "tapline_lttng\n")
        plain = f"{WITHOUT_LTTNG}/widget.ko"
        self.assertEqual(run(["modinfo", "-F", "depends", plain]).stdout, "\n")
        run(["insmod", plain])
        self.addCleanup(unload_module, "widget")
        self.assertEqual(glob.glob("/sys/module/*/holders/widget"), [])


class Sessions(LttngTest):
    def load_plain_fixture(self):
        """Installed too, for where a module's types come from its file."""
        with open(f"{WITHOUT_LTTNG}/demo_lttng.ko", "rb") as file:
            self.install("demo_lttng", file.read())
        run(["insmod", module_path("demo_lttng")])
        self.addCleanup(unload_module, "demo_lttng")

    def assert_gauges_are_recorded(self):
        """Two sessions at once. The filter reads a field of each kind, and those after them."""
        self.assertEqual(listed("gauge"), GAUGES)
        whole = self.record("gauge_*")
        some = self.session()
        # Not &&: lttng-modules 2.13 leaks an object for each one that it validates.
        some("enable-event", "gauge_arrays", "--filter", '(full == "four") & (fixed[1] == -3) & '
             '(name == "sensor*") & (readings[2] == -2) & (last == 103)')
        some("enable-event", "gauge_integers,gauge_odd", "--filter", "(tiny < 0) & (byte == 254)")
        some.start()
        fire("demo_lttng", "all")
        self.assertEqual(some.finish(), [INTEGERS, FULL_ARRAYS])
        fire("demo_lttng", "ticks 1")
        self.assertEqual(whole.finish(), ALL + ticks(1))

    def test_a_modules_events_need_no_rebuild(self):
        self.load_plain_fixture()
        add("gauge:*")
        self.assertIn("in use", run("rmmod demo_lttng", status=1).stderr)
        self.assert_gauges_are_recorded()

    def test_a_filter_reads_integers_alike_for_one_session_and_for_two(self):
        self.load_plain_fixture()
        add("t:lone/bare demo_bare s=negated:s8 u=negated:u8 x=negated:x16 c=negated:char n")
        for others in (0, 1):
            sessions = [self.session() for _ in range(1 + others)]
            for session in sessions:
                session("enable-event", "lone_bare", "--filter",
                        "(s == -2) & (u == 254) & (x == 65534) & (c == 254)")
                session.start()
            fire("demo_lttng", "ticks 3")
            for session in sessions:
                self.assertEqual(session.finish(),
                                 ["lone_bare { s = -2, u = 254, x = 0xFFFE, c = 254, n = 2 }"])

    def test_a_module_built_for_it_needs_no_command(self):
        self.load_module("demo_lttng")
        self.assert_gauges_are_recorded()
        self.assertEqual(attached(), [])

    def test_any_probe_and_the_kernels_own_events_join_a_running_session(self):
        self.load_plain_fixture()
        session = self.session()
        session("enable-event", "vfs_read,demo_*,io_uring_create")
        session("track", "--pid", str(os.getpid()))
        session("add-context", "--type", "pid")
        session.start()
        add("f:vfs/read vfs_read count if count == 4321", "t:demo/bare demo_bare n negated",
            "f:demo/peek demo_peek%return bias level=reading->level unit=reading->unit:string "
            "result=$retval", "io_uring:*")
        self.assertIn("io_uring_submit", " ".join(listed("io_uring")))
        with open("/dev/zero", "rb", buffering=0) as zeros:
            zeros.read(4321)
        run("echo ticks 3 >/proc/demo_lttng")
        fire("demo_lttng", "ticks 1")
        fire("demo_lttng", "peek")
        ring = ctypes.CDLL(None).syscall(IO_URING_SETUP, 8, ctypes.create_string_buffer(120))
        os.close(ring)
        bare = counters("demo/bare")
        self.assertEqual((bare["recorded"], bare["filtered"], bare["lost"]), (1, 3, 0))

        context = f"{{ pid = {os.getpid()} }},"
        *events, creation = session.finish()
        self.assertEqual(events, [
            f"vfs_read {context} {{ count = 4321 }}",
            f"demo_bare {context} {{ n = 1, negated = -1 }}",
            f'demo_peek {context} {{ bias = -2, level = -40, unit = "mV", result = -42, '
            'unreadable = "" }',
            f'demo_peek {context} {{ bias = 3, level = 0, unit = "(fault)", result = -14, '
            'unreadable = "level unit" }'])
        self.assertRegex(creation, r"^io_uring_create .* sq_entries = 8, cq_entries = 16,")

    def test_paths_addresses_arithmetic_and_system_calls_arrive(self):
        mine = f"if pid == {os.getpid()}"
        add(f"f:kinds/write vfs_write file:path data=bytes(buf,2) twice=count*2 {mine} "
            "&& count == 4321",
            f"f:kinds/connect inet_dgram_connect to=$arg2:sockaddr {mine}",
            f"syscall:kinds/close close%return fd result=$retval {mine} && fd == 4321")
        session = self.record("kinds_*")
        with open("/dev/null", "wb", buffering=0) as null:
            null.write(b"\1" * 4321)
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.connect(("127.0.0.1", 9))
        ctypes.CDLL(None).close(4321)
        self.assertEqual(session.finish(), [
            'kinds_write { file = "/dev/null", data = [ 0x1, 0x1 ], twice = 8642, '
            'unreadable = "" }',
            'kinds_connect { to = "127.0.0.1:9" }', "kinds_close { fd = 4321, result = -9 }"])

    def test_a_driver_comes_and_goes_during_a_session(self):
        session = self.record("life_*,gauge_tick")
        self.addCleanup(unload_module, "demo_lttng")
        for count in (1, 2):
            load_module("demo_lttng")
            fire("demo_lttng", f"ticks {count}")
            unload_module("demo_lttng")
        self.assertEqual(listed("gauge"), [])
        self.assertIn("in use", run("rmmod tapline_lttng", status=1).stderr)
        self.assertIn("still knows it with other fields", add("t:gauge/tick kfree ptr", status=1))
        init, exit = 'life_stage { stage = "init" }', 'life_stage { stage = "exit" }'
        self.assertEqual(session.finish(), [init, *ticks(1), exit, init, *ticks(1, 2), exit])
        wait_until(lambda: not add("t:gauge/tick kfree ptr", status=None), "LTTng to let go")

    def test_an_event_is_deleted_only_while_no_session_records_it(self):
        self.load_plain_fixture()
        probe = "t:gauge/tick demo_bare n"
        add(probe)
        self.assertEqual(counters("gauge/tick")["state"], "idle")
        session = self.record("gauge_tick")
        self.assertIn("an LTTng session or trigger is using it",
                      tapline("del", "gauge/tick", status=1).stderr)
        for module in ("tapline_lttng", "tapline"):
            self.assertIn("in use", run(["rmmod", module], status=1).stderr)
        unload_module("demo_lttng")
        self.load_plain_fixture()
        fire("demo_lttng", "ticks 1")
        session.stop()
        self.assertEqual(counters("gauge/tick")["state"], "idle")
        tapline("del", "gauge/tick")
        session.start()
        fire("demo_lttng", "ticks 3")
        add(probe)
        fire("demo_lttng", "ticks 2")
        self.assertEqual(session.finish(), ticks(1, 1, 2))

    def test_a_trigger_takes_a_snapshot(self):
        self.load_plain_fixture()
        session = self.session("--snapshot")
        session("enable-event", "alarm_level")
        session.start()
        lttng("add-trigger", "--name", "alarm", "--condition", "event-rule-matches",
              "--type", "kernel:tracepoint", "--name", "alarm_raised", "--filter", "negated == -3",
              "--action", "snapshot-session", session.name,
              "--action", "stop-session", session.name)
        add("e:alarm/level gauge.gauge_tick n=$n:s32", "t:alarm/raised demo_bare n negated")
        fire("demo_lttng", "ticks 3")
        wait_until(lambda: not session.is_active(), "the trigger's actions")
        raised = counters("alarm/raised")
        lttng("remove-trigger", "alarm")
        self.assertEqual((raised["recorded"], raised["filtered"]), (1, 2))
        self.assertEqual(session.finish(), [f"alarm_level {{ n = {n} }}" for n in (1, 2, 3)])

    @not_on("6.12-debug")  # lttng-modules 2.13 never frees the bytecode of a capture.
    def test_a_trigger_captures_fields(self):
        self.load_module("demo_lttng")
        lttng("add-trigger", "--name", "full", "--condition", "event-rule-matches",
              "--type", "kernel:tracepoint", "--name", "gauge_arrays", "--filter", "last == 103",
              "--capture", "name", "--capture", "readings[2]", "--capture", "fixed[1]",
              "--capture", "last", "--action", "notify")
        self.addCleanup(lttng, "remove-trigger", "full")
        with Listener() as listener:
            fire("demo_lttng", "all")
            self.assertEqual(listener.next_captures(), ['sensor "1"', -2, -3, 103])

    @only_on("7.3")
    def test_a_map_counts_what_its_rule_and_tracker_accept(self):
        self.load_plain_fixture()
        add("t:counted/bare demo_bare n")
        session = self.session()
        lttng("add-map-channel", "--type=kernel", "--session", session.name, "counts")
        lttng("add-trigger", "--name", "count", "--condition", "event-rule-matches",
              "--type", "kernel:tracepoint", "--name", "counted_bare", "--filter", "n > 2",
              "--action", "incr-map-value", "--session", session.name, "--channel", "counts",
              "--type", "kernel", "--key", "{event_name}")
        session("track", "--pid", str(os.getpid()))
        session.start()
        fire("demo_lttng", "ticks 7")
        run("echo ticks 4 >/proc/demo_lttng")
        bare = counters("counted/bare")
        table = lttng("show-maps", "--session", session.name)
        lttng("remove-trigger", "count")
        self.assertEqual((bare["recorded"], bare["filtered"], bare["lost"]), (5, 6, 0))
        self.assertRegex(table, r"counted_bare\W+5\b")

    @only_on("7.3")
    def test_both_versions_of_ctf_have_the_same_events(self):
        self.load_module("demo_lttng")
        marks = {"ctf-1.8": b"/* CTF 1.8 */", "ctf-2": b'"preamble"'}
        sessions = {name: self.session("--trace-format", name) for name in marks}
        for session in sessions.values():
            session("enable-event", "gauge_*")
            session.start()
        fire("demo_lttng", "all")
        for name, session in sessions.items():
            self.assertEqual(session.finish(), ALL)
            with open(f"{session.directory}/kernel/metadata", "rb") as metadata:
                self.assertIn(marks[name], metadata.read())

    def test_text_of_any_length_is_whole_or_marked_as_cut(self):
        add(f"f:text/write vfs_write text=buf:ustring if pid == {os.getpid()} && count == 1")
        session = self.record("text_write")
        lengths = [*range(18), 4094, 4095, 4096, 5000]
        with open("/dev/null", "wb") as null:
            for length in lengths:
                ctypes.CDLL(None).write(null.fileno(), b"x" * length, 1)
        self.assertEqual(session.finish(), [
            f'text_write {{ text = "{"x" * min(n, 4095)}{"(cut)" * (n > 4095)}" }}'
            for n in lengths])

    def test_a_relay_daemon_gets_the_stream(self):
        self.load_module("widget")
        self.addCleanup(shutil.rmtree, "/tmp/relayed", ignore_errors=True)
        start_daemon(self.addCleanup,
                     ["lttng-relayd", "--output=/tmp/relayed",
                      "--control-port=tcp://127.0.0.1:5342", "--data-port=tcp://127.0.0.1:5343",
                      "--live-port=tcp://127.0.0.1:5344"],
                     lambda: all(f"0100007F:{port:04X}" in read("/proc/net/tcp")
                                 for port in (5342, 5343)))
        add("t:widget/job widget_done label=job->label:string")
        session = self.session("--set-url=net://127.0.0.1")
        session("enable-event", "widget_*")
        session.start()
        run("echo first >/dev/widget")
        session.destroy()
        self.assertEqual(glob.glob("/root/lttng-traces/*"), [])
        done, job = sorted(read_trace("/tmp/relayed"))
        self.assertRegex(done, r"^widget_done \{ id = 1, took_ns = \d+ \}$")
        self.assertEqual(job, 'widget_job { label = "first" }')

    def test_what_does_not_fit_is_counted_as_discarded(self):
        self.load_module("demo_lttng")
        add("f:demo/peek demo_peek level=bias:s32")
        add("f:demo/peek demo_peek level=reading->level")
        session = self.record("gauge_arrays,demo_peek")
        fire("demo_lttng", "readings 3000")
        fire("demo_lttng", "peek")
        self.assertEqual([row["lost"] for row in attached()], [0, 1])
        self.assertIn("2 events were discarded", session.stop())
        self.assertCountEqual(session.finish(),
                              [f"demo_peek {{ level = {n} }}" for n in (-2, -40, 3)])

    def test_what_lttng_cannot_take_is_refused(self):
        self.assertIn("LTTng has an event called irq_handler_entry already",
                      add("irq:irq_handler_entry", status=2))
        self.assertIn("another of tapline's events",
                      add("t:a_b/c kfree ptr", "t:a/b_c kfree ptr", status=2))
        self.assertIn("no arrays of strings", add("t kfree names=+0(ptr):string[2]", status=2))
        self.assertIn("another field has that name",
                      add("t kfree unreadable=+0(ptr):u8", status=2))
        self.assertEqual(tapline("events").stdout, "")
        self.assertRegex(add("irq:*"), "left out 5 of the matches, which LTTng has already")
        names = listed("irq_")
        self.assertEqual(names, sorted(set(names)))

    @slow
    @time_limit(600)
    def test_a_full_pool_is_a_clear_error(self):
        self.load_plain_fixture()
        with open("/tmp/probes", "w") as file:
            file.writelines(f"t:many/e{n} demo_bare n\n" for n in range(POOL_SIZE + 1))
        self.assertRegex(add("-f", "/tmp/probes", status=1),
                         rf"cannot add many/e\d+: all {POOL_SIZE} places for events in LTTng")
        self.assertEqual(listed("many"), [])
        add("t:many/e0 demo_bare n negated")

    @slow
    def test_nested_hits_are_whole_and_losses_add_up(self):
        self.load_module("demo_hits")
        add("t:hit/plain demo_tick context sequence check",
            "f:hit/named demo_hit context sequence check name=name:string")
        session = self.session()
        session("enable-channel", "--subbuf-size=4k", "--num-subbuf=4", "small")
        session("enable-event", "--channel=small", "hit_*")
        session.start()
        with on_cpu(0):
            fire("demo_hits", "nested 100")
            fire("demo_hits", "task 5000")
        rows = attached()
        self.assertEqual([row["recorded"] + row["lost"] for row in rows], [sum(fired())] * 2)
        lost = sum(row["lost"] for row in rows)
        self.assertIn(f" {lost} events were discarded" if lost else "stopped", session.stop())
        events = session.finish()
        self.assertEqual(len(set(events)), sum(row["recorded"] for row in rows))
        for event in events:
            context, sequence, check = map(int, re.findall(r"= (-?\d+)", event))
            self.assertEqual(check, sequence * 1000003 + context, event)

    @slow
    @time_limit(900)
    def test_reloading_under_load_is_safe(self):
        session = self.record("gauge_tick,life_stage")
        self.addCleanup(unload_module, "demo_lttng")
        run(f"""
            while :; do echo ticks 20 >/proc/demo_lttng; done 2>/dev/null & load=$!
            while :; do
                lttng enable-event -k -s {session.name} gauge_tick
                lttng disable-event -k -s {session.name} gauge_tick
            done >/dev/null 2>&1 & rules=$!
            trap 'kill $load $rules' EXIT
            for _ in $(seq 15); do modprobe demo_lttng && rmmod demo_lttng || exit; done""")
        stages = [event.split('"')[1] for event in session.finish() if "life_stage" in event]
        self.assertEqual(stages, ["init", "exit"] * 15)
