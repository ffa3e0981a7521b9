# SPDX-License-Identifier: GPL-2.0
"""Where eBPF can do less than the module, tapline says so."""
from demo import FIRE_ALL, ProbeTest, attached, fire, traceable_functions
from harness import GUEST, load_module, not_on, only_on, smoke, tapline, trace, unload_module

ENGINES = ("bpf",)


class Limits(ProbeTest):
    modules = ("demo_values",)

    def test_a_probe_that_is_too_large_gets_a_plain_message(self):
        fields = " ".join(f"v{i}=file:path" for i in range(100))
        done = tapline("trace", f"f vfs_read {fields}", "--", "true", status=2)
        self.assertIn("too much for the kernel's eBPF verifier", done.stderr)
        self.assertIn("Split it", done.stderr)
        self.assertNotRegex(done.stderr, r"\bR\d+=|processed \d+ insns")
        self.assertEqual(attached(), [])

    def test_what_it_cannot_read_is_refused_with_the_reason(self):
        for probe, reason in {
            "t kfree $stack": "cannot read the stack pointer at a tracepoint",
            f'f vfs_read if file:%pD ~ "*{"x" * 64}"': "at most 63 characters",
            "syscall rt_sigreturn%return": "cannot see that system call return",
        }.items():
            with self.subTest(probe):
                self.assertIn(reason, tapline("trace", probe, "--", "true", status=2).stderr)

    @smoke
    def test_a_run_says_if_the_kernel_hides_its_misses(self):
        notices = trace("p demo_fail", command=FIRE_ALL).notices
        self.assertEqual(["not counted as lost" in str(notice) for notice in notices],
                         [True] if GUEST in ("5.10", "6.1") else [])
        self.assertEqual(trace("t demo_item_tp", command=FIRE_ALL).notices, [])

    @smoke
    @not_on("6.12-arm64")  # It has memory of its own there.
    def test_the_vsyscall_page_is_unreadable(self):
        page = "(error*0+0xffffffffff600000)"
        result = trace(f"f demo_fail word=+0({page}):u64 text=+0({page}):string", command=FIRE_ALL)
        self.assertEqual(result.fields(), [{"word": None, "text": None}])

    def test_a_probe_ends_with_its_module(self):
        self.load_module("demo_hits")
        tracer = self.start("p demo_hit")
        fire("demo_hits", "task 3")
        unload_module("demo_hits")
        tracer.wait_for_output("module demo_hits was unloaded: 1 probe is not armed")
        load_module("demo_hits")
        fire("demo_hits", "task 4")
        self.assertEqual([row["state"] for row in attached()], ["gone"])
        self.assertEqual(len(tracer.stop().events), 3)

    @smoke
    @only_on("6.12", "7.3")
    def test_many_functions_share_one_hook_and_keep_their_own_values(self):
        globs = [f"f {name[:-1]}[{name[-1]}]%return"
                 for name in traceable_functions("acpi_ns_.*", 16)]
        tracer = self.start(*globs, "f demo_[imo]*%return depth $retval $duration")
        self.assertEqual({row["route"] for row in attached()}, {"ftrace"})
        fire("demo_values", "all")
        result = tracer.stop()
        hits = [result.fields(f"demo_{name}__exit") for name in ("inner", "middle", "outer")]
        self.assertEqual([(hit["depth"], hit["$retval"]) for hit, in hits],
                         [(2, 2), (1, 3), (0, 4)])
        durations = [hit["$duration"] for hit, in hits]
        self.assertEqual(durations, sorted(durations))
