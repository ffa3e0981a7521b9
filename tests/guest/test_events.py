# SPDX-License-Identifier: GPL-2.0
"""add, del and events, and what ftrace can do with the events."""
import json
import os
import re

import ftrace
from demo import CONTEXTS, X86, Like, attached, fire, fired, kernel_hooks, read
from ftrace import TRACING, EventTest, define, disable, enable, event_file, listing, values
from harness import GUEST, is_loaded, not_on, smoke, tapline, unload_module, write
from perf import Sampler

ENGINES = ("module",)

OFFSET = r"\+0x[0-9a-f]+/0x[0-9a-f]+ \[demo_\w+\]"


class Kinds(EventTest):
    modules = ("demo_values",)

    @smoke
    def test_each_kind_of_probe_is_an_event_that_is_idle_until_enabled(self):
        tapline("add", "f demo_fail error", "f demo_inner%return depth $retval",
                "t demo_item_tp item->id name=item->name:string", "p demo_middle depth",
                "r demo_middle $retval", "e demo_values.demo_integers n=$whole:s32")
        self.assertEqual(listing(), [
            "f:fprobes/demo_fail__entry demo_fail error=error",
            "f:fprobes/demo_inner__exit demo_inner%return depth=depth arg2=$retval",
            "t:tracepoints/demo_item_tp demo_item_tp arg1=item->id name=item->name:string",
            "p:kprobes/p_demo_middle_0 demo_middle depth=depth",
            "r:kprobes/r_demo_middle_0 demo_middle arg1=$retval",
            "e:eprobes/demo_integers demo_values.demo_integers n=$whole:s32",
        ])
        self.assertEqual(kernel_hooks(), [])
        fire("demo_values", "all")

        groups = ("fprobes", "tracepoints", "kprobes", "eprobes")
        enable(*groups)
        fire("demo_values", "all")
        disable(*groups)
        fire("demo_values", "all")
        stub = "__traceiter" if GUEST == "6.1" else "__probestub"
        self.assertEqual(ftrace.lines(), [
            Like(rf"demo_fail__entry: \(demo_fail{OFFSET}\) error=2"),
            Like(rf'demo_item_tp: \({stub}_demo_item_tp{OFFSET}\) arg1=-1 name="first"'),
            Like(rf"p_demo_middle_0: \(demo_middle{OFFSET}\) depth=1"),
            Like(rf"demo_inner__exit: \(demo_middle{OFFSET} <- demo_inner\) depth=2 arg2=2"),
            Like(rf"r_demo_middle_0: \(demo_outer{OFFSET} <- demo_middle\) arg1=3"),
            "demo_integers: (demo_values.demo_integers) n=-200000",
        ])
        self.assertEqual(kernel_hooks(), [])
        self.assertEqual([(row["state"], row["hits"], row["recorded"]) for row in attached()],
                         [("idle", 1, 1)] * 6)

    def test_values_that_the_kernel_gets_wrong_or_lacks(self):
        cases = {
            "f demo_narrow a b c d e f": "a=-2 b=200 c=-300 d=60000 e=-70000 f=4000000000",
            "f demo_take_pair pair after": "arg1=21 arg2=-22 after=23",
            "f demo_seven%return g": "g=7",
            "t demo_twelve_tp j l:string": 'j=-10 l="twelfth"',
            "f demo_inspect n=item->negative b=item->big": "n=-2 b=-5000000000",
            "f demo_inspect a=null->id b=item->id c=null->label:string d=null->samples":
                "a=(fault) b=-1 c=(fault) d=(fault)",
            "f demo_inspect t=item->tags:string[3]": 't={"red",(fault),""}',
            "f demo_inspect me=$pid if item->id == -1": f"me={os.getpid()}",
            'e demo_values.demo_arrays r=$readings n=$name:string if last == 103':
                'r={5,-6,7} n="sensor"',
        }
        tapline("add", *(probe.replace(" ", f":mine/case{i} ", 1) for i, probe in enumerate(cases)),
                "f:mine/never demo_fail error if error != 2")
        enable("mine")
        fire("demo_values", "all")
        self.assertCountEqual(values(),
                              [f"case{i} {text}" for i, text in enumerate(cases.values())])

        def describe():
            return listing(), [re.sub(r"ID: \d+", "", read(event_file(f"mine/case{i}", "format")))
                               for i in range(len(cases))]

        with self.subTest("the listing makes the same events again"):
            disable("mine")
            before = describe()
            tapline("del", "mine/")
            tapline("add", "-f", self.scratch("saved", "\n".join(before[0])))
            self.assertEqual(describe(), before)

    def test_an_exit_names_the_real_caller_after_a_tail_call(self):
        self.load_module("demo_exits")
        tapline("add", "f:mine/leap demo_leap%return", "f:mine/hop demo_hop%return")
        enable("mine")
        fire("demo_exits", "jump")
        self.assertEqual(ftrace.lines(), [Like(rf"hop: \(demo_origin{OFFSET} <- demo_hop\)"),
                                          Like(rf"leap: \(demo_origin{OFFSET} <- demo_leap\)")])

    def test_probes_join_an_event_and_leave_it_one_by_one(self):
        tapline("add", "f:mine/depth demo_outer depth", "e:mine/record demo_values.demo_integers",
                "e:mine/record demo_values.demo_pointer")
        enable("mine")
        tapline("add", "f:mine/depth demo_inner depth")
        fire("demo_values", "all")
        self.assertEqual(ftrace.lines(), [
            Like(rf"depth: \(demo_outer{OFFSET}\) depth=0"),
            Like(rf"depth: \(demo_inner{OFFSET}\) depth=2"),
            "record: (demo_values.demo_integers)", "record: (demo_values.demo_pointer)"])
        rows = list(map(json.loads, tapline("events", "--format", "json").stdout.splitlines()))
        self.assertEqual(rows[0], {"event": "mine/depth", "backend": "tracefs", "consumers": 1,
                                   "probe": "f:mine/depth demo_outer depth=depth"})
        disable("mine")
        tapline("add", "-:mine/depth demo_outer", "-:record", "f:mine/record demo_fail error")
        self.assertEqual(listing(), ["f:mine/depth demo_inner depth=depth",
                                     "f:mine/record demo_fail error=error"])


class Refusals(EventTest):
    def test_a_clash_says_what_differs_and_adds_nothing(self):
        tapline("add", "f:mine/io vfs_read count")
        define("p:mine/theirs vfs_read")
        for probe, reason in {
            "f:mine/io vfs_read count": "this very probe",
            "f:mine/io vfs_write pos": r"other fields\n.*\n {22}\^\^\^\n",
            "p:mine/io vfs_write count": "another kind",
            "f:mine/theirs vfs_read": "mine/theirs: .* not tapline's",
            "sched:sched_switch": r"'e sched\.sched_switch",
            "f:mine/enable vfs_read": "keeps that name",
            "f vfs_read common_pid=count": "common_pid",
        }.items():
            with self.subTest(probe):
                self.assert_fails(["add", "f:mine/first vfs_write", probe], 2, reason)
        self.assertEqual(listing(), ["f:mine/io vfs_read count=count"])
        self.assertCountEqual(os.listdir(f"{TRACING}/events/mine"),
                              ["enable", "filter", "io", "theirs"])
        with self.assertRaises(FileExistsError):
            define("p:mine/io vfs_write")

    @not_on("6.1", "6.12-arm64")
    def test_the_kernels_fprobe_events_and_ours_share_a_group_and_a_function(self):
        self.load_module("demo_a")
        define("f demo_poll n")
        self.assert_fails(["add", "f demo_poll n"], 2, "fprobes/demo_poll__entry: .* not tapline's")
        tapline("add", "f:ours demo_poll n", "f:left demo_poll%return $retval")
        define("f:returned demo_poll%return $retval")
        enable("fprobes")
        fire("demo_a", "poll 5")
        disable("fprobes")
        self.assertCountEqual(values(), ["demo_poll__entry n=5", "ours n=5", "left arg1=6",
                                         "returned arg1=6"])
        write(f"{TRACING}/dynamic_events", "\n")
        self.assertEqual(len(listing()), 2)

    def test_deleting_what_is_not_there_deletes_nothing(self):
        tapline("add", "f:mine/io vfs_read count")
        self.assert_fails(["del", "mine/io", "mine/oi"], 2, '"mine/oi"')
        self.assertTrue(os.path.exists(event_file("mine/io", "format")))

    def test_looking_does_not_load_the_module(self):
        unload_module("tapline")
        self.assertEqual(listing(), [])
        tapline("del", "--all")
        self.assertFalse(is_loaded("tapline"))


class Clients(EventTest):
    modules = ("demo_values",)

    def numbers(self, instance=TRACING):
        return [int(re.search(r" n=(-?\d+)", text)[1]) for text in values(instance)]

    def test_instances_have_their_own_filters(self):
        early = self.instance("early")
        tapline("add", "f:mine/number demo_number n parity:string", "f:mine/plain demo_number n")
        late = self.instance("late")
        write(event_file("mine/number", "filter", early), 'parity == "odd" && n < 2')
        write(event_file("mine/plain", "filter", late), "n < -1")
        enable("mine/number", instance=early)
        enable("mine/plain", instance=late)
        fire("demo_values", "numbers 3")
        enable("mine/plain")
        fire("demo_values", "numbers 2")
        self.assertEqual(self.numbers(early), [-3, -1, 1, -1, 1])
        self.assertEqual(self.numbers(late), [-3, -2, -2])
        os.rmdir(late)
        fire("demo_values", "numbers 0")
        self.assertEqual(self.numbers(), [-2, -1, 0, 1, 2, 0])

    @smoke
    def test_perf_samples_have_the_fields_and_the_probed_codes_call_chain(self):
        """Not every guest has a perf to run."""
        tapline("add", "f:mine/number demo_number n parity:string back=$caller",
                "f:mine/left demo_inner%return result=$retval",
                "t:mine/item demo_item_tp back=$caller")
        with Sampler("mine/number") as numbers, Sampler("mine/left") as exits, \
                Sampler("mine/item") as items:
            self.assert_fails(["del", "mine/left"], 1, "mine/left: a perf counter")
            fire("demo_values", "numbers 1")
            entries = numbers.samples()
            fire("demo_values", "all")
            (left,), (item,) = exits.samples(), items.samples()
        self.assertEqual([(entry["n"], entry["parity"]) for entry in entries],
                         [(-1, "odd"), (0, "even"), (1, "odd")])
        self.assertEqual(left["result"], 2)
        self.assertEqual(entries[0]["ip"], entries[0]["__probe_ip"])
        self.assertEqual(entries[0]["chain"][:2], [entries[0]["ip"], entries[0]["back"]])
        # arm64 puts the sample's own address first, and may call through the tracepoint's iterator.
        self.assertEqual(left["chain"][0 if X86 else 1], left["__probe_ret_ip"])
        self.assertIn(item["back"], item["chain"][:1 if X86 else 3])
        self.assertEqual(kernel_hooks(), [])

    def test_triggers_fire_on_our_events_and_act_on_them(self):
        tapline("add", "f:mine/number demo_number n", "f:mine/left demo_number%return n",
                "f:mine/inner demo_inner")
        self.trigger("mine/number", "enable_event:mine:left if n == 1")
        self.trigger("mine/left", "disable_event:mine:left if n == 3")
        fire("demo_values", "numbers 4")
        self.assertEqual(values(), ["left n=1", "left n=2"])

        ftrace.clear()
        self.trigger("mine/inner", "stacktrace")
        fire("demo_values", "all")
        self.assertRegex(read(f"{TRACING}/trace"), r"=> demo_middle.*\n => demo_outer")

    def test_hist_triggers_count_by_a_string(self):
        tapline("add", "f:mine/number demo_number square parity:string")
        self.trigger("mine/number", "hist:keys=parity:vals=square")
        fire("demo_values", "numbers 3")
        self.assertCountEqual(re.findall(r"parity: (\w+) *\} hitcount: +(\d+) +square: +(\d+)",
                                         read(event_file("mine/number", "hist"))),
                              [("even", "3", "8"), ("odd", "4", "20")])

    def test_a_pid_filter_and_the_kernels_event_probes_apply(self):
        tapline("add", "f:mine/number demo_number n")
        define("e:theirs/copy mine.number m=$n:s32")
        enable("theirs/copy")
        fire("demo_values", "numbers 1")
        self.assertEqual(ftrace.lines(), [f"copy: (mine.number) m={n}" for n in (-1, 0, 1)])
        disable("theirs/copy")

        ftrace.clear()
        self.addCleanup(write, f"{TRACING}/set_event_pid", "\n")
        write(f"{TRACING}/set_event_pid", 1)
        enable("mine/number")
        fire("demo_values", "numbers 2")
        self.assertEqual(values(), [])
        row, = attached()
        self.assertEqual((row["recorded"], row["filtered"], row["lost"]), (3, 5, 0))

    def test_tapline_traces_its_own_event(self):
        tapline("add", "f:mine/number demo_number n parity:string")
        self.assert_values({"e mine.number n parity": [(-1, "odd"), (0, "even"), (1, "odd")]},
                           command="echo numbers 1 >/proc/demo_values")
        self.assert_fails(["add", "e mine.number n"], 2, "another of tapline's events")

    def test_an_entry_that_the_buffer_refuses_is_counted(self):
        tapline("add", "f:mine/number demo_number n")
        enable("mine")
        self.set_option(f"{TRACING}/tracing_on", 0)
        fire("demo_values", "numbers 1")
        row, = attached()
        self.assertEqual((row["recorded"], row["losses"]["sink"]), (0, 3))


class Contexts(EventTest):
    modules = ("demo_hits",)

    def test_nested_hits_reach_the_buffer_whole(self):
        instance = self.instance("roomy")
        write(f"{instance}/buffer_size_kb", 8192)
        tapline("add", "f:mine/plain demo_hit context sequence",
                "t:mine/text demo_tick context sequence name:string")
        enable("mine", instance=instance)
        fire("demo_hits", "nested 5")
        disable("mine", instance=instance)
        hits = sum(fired())
        self.assertEqual([(row["recorded"], row["lost"]) for row in attached()], [(hits, 0)] * 2)
        expected = [line for context, name in enumerate(CONTEXTS) for n in range(fired()[context])
                    for line in (f"plain context={context} sequence={n}",
                                 f'text context={context} sequence={n} name="{name}"')]
        self.assertEqual(sorted(values(instance)), sorted(expected))
