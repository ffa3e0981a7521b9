# SPDX-License-Identifier: GPL-2.0
"""Which engine a run gets, and what is said about it. Each test names the engine itself."""
import json
import os
import shutil
import tempfile
from unittest import mock

from demo import attached
from doctor import MODULE, DoctorTest, findings
from harness import is_loaded, load_module, run, slow, tapline, trace, unload_module

ENGINES = ("module",)
GUESTS = ("6.1", "6.12", "6.12-rt", "6.12-arm64", "7.3")

PROBE = "f vfs_read count if count == 4321"
READ = ["dd", "if=/dev/zero", "of=/dev/null", "bs=4321", "count=1", "status=none"]


class ChoiceTest(DoctorTest):
    def setUp(self):
        self.enterContext(mock.patch.dict(os.environ))
        del os.environ["TAPLINE_ENGINE"]
        unload_module("tapline")

    def uninstall_module(self):
        shutil.move(MODULE, "/tmp/tapline.ko")
        self.addCleanup(shutil.move, "/tmp/tapline.ko", MODULE)

    def assert_runs_on(self, engine, *options):
        """Returns what it said."""
        result = trace(*options, PROBE, command=READ)
        self.assertEqual((result.summary["engine"], result.values("count")), (engine, [4321]))
        return result.stderr

    def checked_engine(self, *options):
        return json.loads(tapline("check", "--format", "json", *options, PROBE).stdout)["engine"]


class Auto(ChoiceTest):
    def test_it_takes_the_module_in_silence(self):
        self.assertEqual(self.checked_engine(), "module")
        self.assertFalse(is_loaded("tapline"))
        self.assertEqual(self.assert_runs_on("module"), "")

    def test_without_the_module_it_takes_ebpf_and_says_why(self):
        self.uninstall_module()
        self.assertRegex(self.assert_runs_on("bpf"),
                         r"\Atapline: using eBPF \(.*tapline.ko.*\)\n\Z")
        self.assertEqual(self.checked_engine(), "bpf")
        found = findings(status=0)
        self.assert_finds(found, "module", "note", "neither loaded nor installed")
        self.assert_finds(found, "engine", "ok", "will use eBPF")

    def test_if_neither_works_both_causes_are_given(self):
        nobody = ("setpriv", "--reuid=65534")
        said = run([*nobody, "tapline", "trace", "t sched_switch", "--", "true"], status=1).stderr
        self.assertRegex(said, r"(?s)neither.*Module: .*CAP_SYS_ADMIN.*eBPF: .*CAP_BPF")
        found = findings(nobody, status=1)
        self.assert_finds(found, "privilege", "error", "CAP_SYS_ADMIN")
        self.assert_finds(found, "ebpf", "error", "CAP_BPF")

    @slow
    def test_what_needs_the_module_says_that_ebpf_will_not_do(self):
        self.uninstall_module()
        for command, status in ((("add", PROBE), 1), (("bench", PROBE, "--", "true"), 1),
                                (("trace", "--wait", PROBE, "--", "true"), 2)):
            self.assertRegex(tapline(*command, status=status).stderr,
                             "(?s)nor installed.*only the module can")


class Named(ChoiceTest):
    def test_the_option_outranks_the_variable(self):
        os.environ["TAPLINE_ENGINE"] = "bpf"
        self.assertEqual(self.assert_runs_on("bpf"), "")
        self.assertFalse(is_loaded("tapline"))
        self.assert_runs_on("module", "--engine", "module")

    @slow
    def test_a_named_engine_never_falls_back(self):
        self.uninstall_module()
        said = tapline("trace", "--engine", "module", PROBE, "--", "true", status=1).stderr
        self.assertNotIn("eBPF", said)
        os.environ["TAPLINE_ENGINE"] = "module"
        self.assert_finds(findings(status=1), "engine", "error", "only the other engine works")

    @slow
    def test_what_only_the_module_can_do_is_refused_on_ebpf(self):
        os.environ["TAPLINE_ENGINE"] = "bpf"
        for command in (("add", PROBE), ("add", "--lttng", PROBE), ("compat", "--", "true"),
                        ("bench", PROBE, "--", "true"), ("check", "--wait", PROBE),
                        ("trace", "--wait", PROBE, "--", "true"),
                        ("stat", "--wait", PROBE, "--", "true")):
            with self.subTest(command):
                self.assertIn("only the module can", tapline(*command, status=2).stderr)
        self.assertFalse(is_loaded("tapline"))

    @slow
    def test_a_recording_knows_its_engine(self):
        for engine in "bpf", "module":
            directory = self.enterContext(tempfile.TemporaryDirectory())
            tapline("record", "--engine", engine, "-o", directory, PROBE, "--", *READ)
            summary = tapline("report", "--format", "json", directory).stdout.splitlines()[-1]
            self.assertEqual(json.loads(summary)["summary"]["engine"], engine)

    @slow
    def test_status_lists_the_probes_of_both(self):
        load_module("tapline")
        tracers = {engine: self.start("--engine", engine, PROBE) for engine in ("module", "bpf")}
        run(READ)
        self.assertEqual([(row["engine"], row["pid"], row["recorded"]) for row in attached()],
                         [(engine, tracer.pid, 1) for engine, tracer in tracers.items()])
        self.assertIn(f"-{tracers['bpf'].pid}, on eBPF: {PROBE}", tapline("status").stdout)
