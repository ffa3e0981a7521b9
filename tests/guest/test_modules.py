# SPDX-License-Identifier: GPL-2.0
"""Probes find modules, their types, and follow them as they come and go."""
import gzip
import json
import lzma
import os
import re
import signal
import subprocess

from demo import (ProbeTest, attached, fire, kernel_hooks, module_image, read, rebuilt_demo_a,
                  without_sections)
from harness import (SLOWDOWN, load_module, module_only, run, slow, smoke, tapline, time_limit,
                     trace, unload_module, wait_until)

FOLLOWERS = ("f:f demo_a:demo_poll n", "t:t demo_a:demo_a_polled n", "p:p demo_a:demo_poll n",
             "r:r demo_a:demo_poll n", "f:x demo_a:demo_poll%return n")
NAMES = "ftprx"


class ModuleTest(ProbeTest):
    def setUp(self):
        self.addCleanup(unload_module, "demo_a")


class Names(ModuleTest):
    def test_namesakes_keep_their_own_types(self):
        self.load_module("demo_a")
        self.load_module("demo_b")
        self.assert_values({
            "f demo_a:demo_poll n": (5,),
            "f demo_b:demo_poll n who:string": (2**40, "b"),
            "p demo_b:demo_poll n": (2**40,),
            "r demo_a:demo_poll $retval": (6,),
            "t demo_a_polled n": (5,),
        }, command=f"echo poll 5 >/proc/demo_a; echo poll {2**40} >/proc/demo_b")
        self.assert_refused("f demo_poll n", "demo_a:demo_poll", "demo_b:demo_poll")

    @module_only("--wait")
    def test_a_module_that_is_not_loaded_points_to_wait(self):
        self.assert_refused("f demo_a:demo_poll n", "--wait", subcommand="trace")
        self.assert_refused("f demo_aa:demo_poll", "demo_aa", options=["--wait"])


class Types(ModuleTest):
    POLL = "echo poll 9 >/proc/demo_plain"
    BY_NAME = {"f demo_plain_poll n state->level": (9, -7), "t demo_plain_tp state->level": (-7,)}

    def load_plain(self, *hidden):
        self.install("demo_plain", without_sections(module_image("demo_plain"), *hidden))
        self.load_module("demo_plain")
        run("! test -e /sys/kernel/btf/demo_plain")

    @smoke
    def test_names_come_from_dwarf_without_btf(self):
        self.load_plain(".BTF")
        self.assert_values(self.BY_NAME, command=self.POLL)

    def test_without_types_numbers_work_and_a_file_brings_names(self):
        whole = self.scratch("demo_plain.ko", module_image("demo_plain"))
        self.load_plain(".BTF", ".debug_")
        self.assert_values({
            "f demo_plain_poll $arg1:s64 +8($arg2):s32": (9, -7),
            "f demo_plain_poll%return $arg1:s64 $retval:s64": (9, 13),
            "t demo_plain_tp $arg1:s64": (9,),
        }, command=self.POLL)
        self.assert_refused("f demo_plain_poll n", "--module", r"\$arg")
        self.assert_values(self.BY_NAME, "--module", whole, command=self.POLL)

    def test_compressed_files_give_names(self):
        image = module_image("demo_plain")
        files = [self.scratch("demo_plain.ko.xz", lzma.compress(image, preset=0)),
                 self.scratch("demo_plain.ko.gz", gzip.compress(image, 1)),
                 self.scratch("demo_plain.ko.zst", subprocess.check_output(["zstd"], input=image))]
        self.load_plain(".BTF", ".debug_")
        for path in files:
            with self.subTest(path):
                self.assert_values(self.BY_NAME, "--module", path, command=self.POLL)

    @smoke
    @module_only("--wait")
    def test_a_module_of_the_distribution_is_awaited(self):
        """After 6.1, Debian compresses them."""
        self.addCleanup(unload_module, "dummy")
        self.assert_values({"f dummy:dummy_dev_init dev->name:string": ("dummy0",)}, "--wait",
                           command=["modprobe", "dummy", "numdummies=1"])

    def test_a_file_of_another_build_lends_no_types(self):
        self.install("demo_a", without_sections(module_image("demo_a"), ".BTF"))
        load_module("demo_a")
        self.install("demo_a", rebuilt_demo_a())
        self.assert_refused("f demo_a:demo_poll n", "build", subcommand="trace")


class Lifetimes(ModuleTest):
    @smoke
    @module_only("--wait")
    def test_calls_during_init_and_exit_are_recorded(self):
        self.assert_values({
            "f demo_setup%return $retval": [(7,), (-1,), (8,)],
            "f demo_a:demo_early n": [(7,), (-1,), (8,)],
            "p demo_a:demo_early n": [(7,), (-1,), (8,)],
            "t demo_a:demo_a_polled n @cookie:s32": [(7, 7), (8, 8)],
            "f demo_a:demo_teardown n": [(7,)],
        }, "--wait", command="""modprobe demo_a cookie=7; rmmod demo_a
                                modprobe demo_a cookie=-1; modprobe demo_a cookie=8""")

    def reload_under_load(self, times):
        load_module("demo_a")
        tracer = self.start(*(f"{probe} if n >= 0" for probe in FOLLOWERS))
        self.assertEqual(read("/sys/module/demo_a/refcnt"), "0\n")
        load = subprocess.Popen(["dash", "-c", "while :; do echo poll -1 >/proc/demo_a; done"],
                                stderr=subprocess.DEVNULL)
        try:
            run(f"""set -e; for i in $(seq {times}); do
                        rmmod demo_a; insmod /lib/modules/*/extra/demo_a.ko cookie=$i; done""")
        finally:
            load.kill()
            load.wait()
        unload_module("demo_a")
        self.assertEqual(kernel_hooks(), [])
        result = tracer.stop()
        for name in NAMES:
            self.assertEqual(result.values("n", name), list(range(1, times + 1)), name)
        self.assertGreater(result.summary["filtered"], 0)
        self.assertEqual(len(result.notices), 2 * times + 1, result.notices[:4])

    @module_only("following modules")
    def test_probes_follow_reloads_without_pinning(self):
        self.reload_under_load(5)

    @slow
    @time_limit(1800)
    @module_only("following modules")
    def test_probes_follow_200_reloads(self):
        self.reload_under_load(200 // SLOWDOWN)

    @module_only("following modules")
    def test_another_build_never_runs_a_stale_plan(self):
        load_module("demo_a")
        tracer = self.start(*FOLLOWERS)
        unload_module("demo_a")
        run(["insmod", self.scratch("demo_a.ko", rebuilt_demo_a())])
        fire("demo_a", "poll 1")
        self.assertEqual([row["state"] for row in attached()], ["stale"] * len(FOLLOWERS))
        unload_module("demo_a")
        load_module("demo_a", "cookie=2")
        result = tracer.stop()
        self.assertEqual(result.fields(), [{"n": 2}] * len(FOLLOWERS))
        self.assertEqual(result.summary["hits"], len(FOLLOWERS))
        self.assertRegex(str(result.notices), "stale|another build")

    def test_an_event_pins_its_module_and_says_so(self):
        self.assert_refused("demo_a:demo_a_polled", "--wait", options=["--wait"])
        load_module("demo_a")
        done = tapline("check", "demo_a:demo_a_polled")
        self.assertRegex(done.stdout + done.stderr, "pin|unload")
        tracer = self.start("demo_a:demo_a_polled")
        run(["rmmod", "demo_a"], status=1)
        fire("demo_a", "poll 21")
        self.assertEqual(tracer.stop().fields(), [{"twice": 42}])
        run(["rmmod", "demo_a"])

    @module_only("--wait")
    def test_a_module_that_goes_while_it_is_looked_up_is_waited_for(self):
        self.load_module("demo_a")
        log = self.scratch("strace", "")
        pause = ["strace", "-Do", log, "-P", "/proc/kallsyms", "-einject=openat:signal=STOP"]
        check = self.start("--wait", "f demo_a:demo_poll n", subcommand="check", prefix=pause,
                           wait=False)
        wait_until(lambda: "stopped by SIGSTOP" in read(log), "tapline to open kallsyms")
        unload_module("demo_a")
        # Reading on under strace would take minutes.
        strace, = re.findall(r"TracerPid:\t([1-9]\d*)", read(f"/proc/{check.pid}/status"))
        os.kill(int(strace), signal.SIGKILL)
        check.send_signal(signal.SIGCONT)
        self.assertEqual(check.process.wait(), 0, check.stderr)
        self.assertTrue(json.loads(read(check.output))["waiting"])

    @module_only("--wait")
    def test_a_module_that_never_comes_leaves_nothing(self):
        self.assertEqual(trace("--wait", *FOLLOWERS, command=["true"]).summary["hits"], 0)
        load_module("demo_a")
        self.assert_nothing_attached()
