# SPDX-License-Identifier: GPL-2.0
"""Events, tapline and traced modules go away under their users, with no crash and no misprint."""
import contextlib
import errno
import os
import re
import subprocess

import ftrace
from demo import Like, attached, fire, read, rebuilt_demo_a
from ftrace import TRACING, EventTest, append, define, disable, enable, event_file, values
from harness import (GUEST, SLOWDOWN, load_module, not_on, run, slow, tapline, time_limit,
                     trace, unload_module, wait_until, write)

ENGINES = ("module",)

POLL = "f:mine/poll demo_a:demo_poll n"
# More than the deletions that an event's id is kept for.
MANY = 260


class DeletionTest(EventTest):
    def setUp(self):
        self.load_module("demo_a")
        super().setUp()

    def record_and_delete(self):
        tapline("add", POLL)
        enable("mine")
        fire("demo_a", "poll 7")
        disable("mine")
        event_id = read(event_file("mine/poll", "id"))
        tapline("del", "mine/poll")
        return event_id


class InUse(DeletionTest):
    def test_each_use_is_given_as_the_reason(self):
        tapline("add", POLL, "f:mine/idle vfs_read")
        instance = self.instance("other")
        enable("mine/poll", instance=instance)
        self.assert_fails(["del", "--all"], 1, "mine/poll: it is enabled")
        os.rmdir(instance)

        append(event_file("mine/poll", "trigger"), "traceoff if n == 1234")
        self.assert_fails(["del", "mine/"], 1, "mine/poll: .*a trigger")
        append(event_file("mine/poll", "trigger"), "!traceoff")

        define("e:theirs/copy mine.poll $n")
        self.assert_fails(["del", "idle", "poll"], 1, "mine/poll: an event probe")
        define("-:theirs/copy")

        self.assertIn("in use", run("rmmod tapline", status=1).stderr)
        enable("mine/poll")
        fire("demo_a", "poll 3")
        self.assertEqual(values(), ["poll n=3"])
        self.assertTrue(os.path.exists(event_file("mine/idle", "format")))


class Locking(DeletionTest):
    @not_on("6.12-rt")
    def test_events_come_and_go_under_the_kernels_mutex(self):
        """Debian's kernels have no lockdep to assert it. A mutex starts with its owner."""
        functions = (("tracefs_create_dir", "tracefs_remove") if GUEST == "6.1" else
                     ("eventfs_create_dir", "eventfs_remove_dir"))
        result = trace("-F", *(f"f:{name} {name} owner=@event_mutex:u64"
                               for name in (*functions, "do_exit")),
                       command=["event_cycles", 1, POLL])
        self.assertEqual({(event["event"].split("/")[1], event["fields"]["owner"] != 0)
                          for event in result.events},
                         {(functions[0], True), (functions[1], True), ("do_exit", False)})


class Leftovers(DeletionTest):
    WRITES = {"enable": b"1", "filter": b"n == 1", "trigger": b"traceoff"}

    def open_files(self, *directories):
        files = []
        for directory in directories:
            for name in os.listdir(directory):
                if name in self.WRITES or os.stat(f"{directory}/{name}").st_mode & 0o400:
                    mode = os.O_RDWR if name in self.WRITES else os.O_RDONLY
                    files.append((name, os.open(f"{directory}/{name}", mode)))
                    self.addCleanup(os.close, files[-1][1])
        return files

    def assert_dead(self, files):
        for name, descriptor in files:
            with self.subTest(name):
                with contextlib.suppress(OSError):
                    self.assertNotIn(b"successor", os.pread(descriptor, 4096, 0))
                if name in ("format", "trigger"):
                    self.assertRaises(OSError, os.pread, descriptor, 4096, 0)
                if name in ("enable", "trigger"):
                    self.assertRaises(OSError, os.write, descriptor, self.WRITES[name])
                if name == "filter":
                    # Some kernels take a filter for a deleted event, and drop it.
                    with contextlib.suppress(OSError):
                        os.write(descriptor, self.WRITES[name])

    def test_open_files_outlive_the_event_and_tapline(self):
        instance = self.instance("other")
        tapline("add", POLL)
        files = self.open_files(f"{TRACING}/events/mine/poll", f"{instance}/events/mine/poll")
        anchor = os.open(event_file("tapline_internal/lock", "format"), os.O_RDONLY)
        self.addCleanup(os.close, anchor)
        tapline("add", "-:mine/poll", "f:mine/successor demo_a:demo_poll n")
        self.assert_dead(files)
        self.assertEqual(read(event_file("mine/successor", "enable")), "0\n")
        self.assertEqual(read(event_file("mine/successor", "filter")), "none\n")
        tapline("del", "--all")
        unload_module("tapline")
        self.assert_dead(files)
        try:
            self.assertIn(b"name: lock", os.pread(anchor, 4096, 0))
        except OSError as error:
            self.assertEqual(error.errno, errno.ENODEV)

    def test_entries_stay_readable_until_their_id_is_needed(self):
        unload_module("tapline")
        event_id = self.record_and_delete()
        define("p:theirs/next vfs_read text=+0($stack):string")
        self.assertNotEqual(read(event_file("theirs/next", "id")), event_id)
        self.assertEqual(values(), ["poll n=7"])

        others = [f"f:mine/other{i} vfs_read text=buf:string" for i in range(MANY)]
        tapline("add", *others, "-:mine/", *others[:5])
        self.assertIn(event_id, [read(event_file(f"mine/other{i}", "id")) for i in range(5)])
        self.assertEqual(values(), [])

    def test_entries_go_with_tapline(self):
        self.record_and_delete()
        unload_module("tapline")
        self.assertEqual(values(), [])

    @not_on("6.1")
    def test_the_fields_option_prints_live_and_deleted_events(self):
        self.set_option(f"{TRACING}/options/fields", 1)
        tapline("add", POLL)
        enable("mine")
        fire("demo_a", "poll 7")
        self.assertEqual(ftrace.lines(), [Like(r"poll: __probe_ip=.* n=0x7 \(7\)")])
        disable("mine")
        tapline("del", "--all")
        self.assertEqual(ftrace.lines(), ["poll:No fields found"])


class TracedModule(DeletionTest):
    def test_an_enabled_event_follows_its_module(self):
        tapline("add", POLL, "t:mine/polled demo_a:demo_a_polled n",
                "f:mine/left demo_a:demo_poll%return n")
        instance = self.instance("other")
        enable("mine", instance=instance)
        fire("demo_a", "poll 1")
        unload_module("demo_a")
        # It is likely to get the same addresses.
        self.load_module("demo_b")
        load_module("demo_a", "cookie=2")
        self.assertEqual(values(instance), [f"{event} n={n}" for n in (1, 2)
                                            for event in ("poll", "polled", "left")])
        lines = ftrace.lines(instance)
        for line in lines[:3]:
            self.assertRegex(line, r"\(0x[0-9a-f]+( <- 0x[0-9a-f]+)?\)")
        self.assertRegex(lines[3], r"\(demo_poll\+.*\[demo_a\]\)")

    def test_an_event_waits_for_its_module_and_shuns_another_build(self):
        unload_module("demo_a")
        tapline("add", "--wait", POLL)
        enable("mine")
        load_module("demo_a", "cookie=5")
        self.assertEqual(values(), ["poll n=5"])
        unload_module("demo_a")
        self.install("demo_a", rebuilt_demo_a())
        load_module("demo_a", "cookie=6")
        self.assertEqual(values(), ["poll n=5"])
        self.assertEqual([row["state"] for row in attached()], ["stale"])
        disable("mine")
        with self.assertRaises(OSError) as caught:
            enable("mine/poll")
        self.assertEqual(caught.exception.errno, errno.ESTALE)


def kernel_memory():
    """In kB: objects in use, and not the pages that hold them."""
    write("/proc/sys/vm/drop_caches", 2)
    caches = [line.split() for line in read("/proc/slabinfo").splitlines()[2:]]
    other = re.findall(r"(?:VmallocUsed|Percpu): +(\d+)", read("/proc/meminfo"))
    return sum(int(cache[1]) * int(cache[3]) for cache in caches) // 1024 + sum(map(int, other))


@slow
class Endurance(DeletionTest):
    @not_on("6.12-debug")  # KASAN holds on to what is freed.
    @time_limit(3000)
    def test_ten_thousand_cycles_take_no_more_memory_or_ids(self):
        def cycle(count):
            run(["event_cycles", count, "f:mine/cycle vfs_read count text=buf:string if count > 1"])
            tapline("add", POLL)
            event_id = int(read(event_file("mine/poll", "id")))
            tapline("del", "--all")
            return event_id

        first_id = cycle(2 * MANY)
        before = kernel_memory()
        self.assertLess(cycle(10000), first_id + MANY)
        # The smallest object, with its red zones, would come to several times this.
        wait_until(lambda: kernel_memory() - before < 200, "the memory to come back")
        print(f"     {before} kB before, {kernel_memory()} kB after")

    @time_limit(900)
    def test_deletion_races_with_every_use(self):
        event = f"{TRACING}/events/mine/poll"
        loops = [
            "echo poll 1 >/proc/demo_a",
            f"echo 1 >{event}/enable; echo 0 >{event}/enable",
            f"cat {event}/format {TRACING}/trace",
            f"mkdir {TRACING}/instances/race; rmdir {TRACING}/instances/race",
        ]
        stop = self.scratch("stop")
        racers = [subprocess.Popen(["dash", "-c", f"while ! test -e {stop}; do {loop}; done"],
                                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
                  for loop in loops]
        try:
            for _ in range(5):
                done = run(["event_cycles", 100 // SLOWDOWN, POLL], status=None)
                self.assertRegex(done.stderr, "^$|cannot delete mine/poll")
                wait_until(lambda: not tapline("del", "--all", status=None).returncode)
        finally:
            write(stop, "")
            for racer in racers:
                racer.wait()
        # Whether the race left any entry is chance.
        self.record_and_delete()
        self.assertEqual(set(values()) - {"poll n=1"}, {"poll n=7"})
