# SPDX-License-Identifier: GPL-2.0
"""Lines, locals and inlined functions, in code whose values are known."""
import json
import os
import re
import shutil
import tempfile

from demo import module_image, module_path, on_cpu, read, without_sections
from harness import (ENGINE, TestCase, load_module, module_only, not_on, run, slow, smoke, tapline,
                     trace, unload_module)

SEED = 3


def line(tag, file="known.c"):
    rows = read(f"/src/tests/modules/demo_lines/{file}").split("\n")
    return next(n for n, row in enumerate(rows, 1) if f"/* [{tag}] */" in row)


def at(tag, file="known.c"):
    return f"{file}:{line(tag, file)}"


def short(text):
    """Without offsets, modules and directories."""
    return re.sub(r"\+0x\w+| \[\w+\]|(?<= )\S*/", "", text)


class Known:
    """The tests that hold whichever compiler has built the module."""

    @property
    def command(self):
        return f"echo run {SEED} >/proc/{self.modules[0]}"

    def trace(self, *arguments, **options):
        return trace(*arguments, command=self.command, **options)

    @smoke
    @not_on("6.12-debug")  # gcc says nothing of the variables that KASAN moves.
    def test_values_wherever_the_compiler_put_them(self):
        expected = {
            ("registers", "seed mode negative text:string constant derived sum=derived+negative"):
                [[3, "KNOWN_BUSY", -3, "seven", -42, 15, 12]],
            ("stack", "pair name numbers escaped numbers[pair.third-2] back=*&escaped"):
                [[4, -2, 3, "stack", [10, 20, 3], 7, 20, 7]],
            ("pieces", "split if split.second == -3"): [[13, -3, 12]],
            ("view 3", "step"): [[6]],
            ("loop", "shadow"): [[100], [101], [102]],
            ("scopes", "shadow calls known_static known_global.second"): [[33, 70, 515, -62]],
            ("inlined", "value $arg2"): [[43, 1], [44, 2], [45, 3]],
        }
        result = self.trace(*(f"p {at(tag)} {fields}" for tag, fields in expected))
        for (tag, _), values in expected.items():
            self.assertEqual([list(fields.values())
                              for fields in result.fields(f"p_known_c_{line(tag)}")], values, tag)
        self.assertEqual(result.summary["faults"], 0)

    @slow
    def test_each_call_of_an_inlined_function_is_one_event(self):
        result = self.trace("--inlined", "f known_inlined $arg* $caller", "f known_both value",
                            "f known_split wanted", "f known_copied last")
        self.assertEqual([(f["value"], f["tag"], short(f["$caller"]))
                          for f in result.fields("known_inlined__entry")],
                         [(43, 1, "known_callers"), (44, 2, "known_callers"),
                          (45, 3, "known_callers")])
        # The whole one is notrace, which the kernel keeps eBPF out of.
        self.assertEqual(result.values("value", "known_both__entry"),
                         [53, 54] if ENGINE == "module" else [53])
        self.assertEqual(result.values("wanted", "known_split__entry"), [0, 1, 2])
        self.assertEqual(result.values("last", "known_copied__entry"), [63])


class Gcc(Known, TestCase):
    modules = ("demo_lines",)

    @not_on("6.12-clang")
    def test_statements_that_share_an_instruction_have_their_own_values(self):
        result = self.trace(*(f"p {at(f'view {added}')} step" for added in (0, 1, 3)))
        self.assertEqual([result.values("step", f"p_known_c_{line(f'view {added}')}")
                          for added in (0, 1, 3)], [[3], [4], [6]])

    @slow
    @not_on("6.12-clang")
    def test_a_statement_that_gcc_has_copied_is_hit_on_either_path(self):
        result = self.trace("--inlined", f"p {at('threaded')} value", "f known_twice value")
        self.assertEqual(len(result.summary["probes"]), 4)
        for event in f"p_known_c_{line('threaded')}", "known_twice__entry":
            self.assertEqual(sorted(result.values("value", event)), [90, 91])

    @slow
    @not_on("6.12-clang")
    def test_a_copy_that_has_lost_an_argument_still_has_its_hit(self):
        result = self.trace("--inlined", "f known_forgets spare")
        self.assertEqual(result.values("spare"), [9, None])

    @not_on("6.12-clang")
    def test_a_copy_has_an_argument_that_became_an_address(self):
        result = self.trace("f known_copied%return fixed->second last $retval "
                            "@calls:s32 typed=(@calls)+1")
        self.assertEqual([list(fields.values()) for fields in result.fields()],
                         [[-62, 63, 126, 70, 71]])

    def test_a_per_cpu_variable_is_this_cpus(self):
        with on_cpu(1):
            result = self.trace(f"p demo_lines:{at('kernel', 'main.c')} argument->number "
                                "demo_per_cpu again=this_cpu_read(demo_per_cpu)")
        self.assertEqual([list(f.values()) for f in result.fields()], [[SEED, 801, 801]])

    @slow
    @not_on("6.12-clang")
    def test_a_variable_that_the_file_only_declares(self):
        fields, = self.trace(f"p demo_lines:{at('kernel', 'main.c')} jiffies @jiffies:u64").fields()
        self.assertAlmostEqual(fields["jiffies"], fields["@jiffies"], delta=1000)

    @slow
    def test_the_copies_count_as_one_event(self):
        result = self.trace("--inlined", "f known_inlined", "--sum", "value", subcommand="stat")
        self.assertEqual([(row["count"], *row["sum"].values()) for row in result.rows], [(3, 132)])

    @slow
    def test_a_span_runs_from_one_line_to_another(self):
        result = self.trace(f"p {at('registers')} derived", "--until", f"p {at('stack')} escaped")
        self.assertEqual([(f["derived"], f["escaped"]) for f in result.fields()], [(15, 7)])

    @slow
    @module_only("add")
    def test_an_added_event_has_every_copy(self):
        tapline("add", "--inlined", "f:lines/inlined known_inlined value",
                f"p:lines/line {at('pieces')} second=split.second")
        self.addCleanup(tapline, "del", "lines/inlined", "lines/line")
        enable = "/sys/kernel/tracing/events/lines/enable"
        text = run(f"cd /sys/kernel/tracing; echo >trace; echo 1 >{enable}; {self.command}; "
                   f"echo 0 >{enable}; cat trace").stdout
        self.assertEqual(re.findall(r"(?:value|second)=(-?\d+)", text), ["-3", "43", "44", "45"])

    def frames(self):
        return [f"known_callers at {at('outer')} > known_nested at {at('nested')} > "
                f"known_inlined at {at('inlined')}", f"known_run at {at('callers')}",
                f"demo_known at {at('kernel', 'main.c')}"]

    @slow
    def test_a_stack_and_a_caller_have_lines_and_inlined_calls(self):
        result = self.trace("--lines", "--stack", f"p {at('inlined')} if tag == 3",
                            f"f known_use $caller if value == {SEED + 40}")
        event, = result.named(f"p_known_c_{line('inlined')}")
        self.assertEqual([short(frame) for frame in event["stack"][:3]], self.frames())
        self.assertEqual([short(caller) for caller in result.values("$caller", "known_use__entry")],
                         [f"known_callers at {at('first call')} > "
                          f"known_inlined at {at('inlined')}"])

    def test_a_recording_keeps_the_lines(self):
        directory = self.enterContext(tempfile.TemporaryDirectory()) + "/recording"
        tapline("record", "-o", directory, "--lines", "--stack", f"p {at('inlined')} if tag == 3",
                "--", "sh", "-c", self.command)
        text = tapline("report", directory).stdout
        self.assertEqual([short(row).strip() for row in text.split("\n")[1:5]],
                         [f"known_inlined (inlined) at {at('inlined')}",
                          f"known_nested (inlined) at {at('nested')}",
                          f"known_callers at {at('outer')}", f"known_run at {at('callers')}"])

    @slow
    def test_stat_shows_lines_in_its_keys(self):
        text = tapline("stat", "--lines", "--format", "folded", "--by", "stack",
                       f"p {at('inlined')} if tag == 3", "--", "sh", "-c", self.command).stdout
        self.assertTrue(short(text).endswith(";".join(reversed(self.frames())) + " 1\n"), text)

    @slow
    def test_calls_gives_the_line_of_the_call_that_failed(self):
        def lines_of_calls(*options):
            tree, = (row["call"] for row in self.trace(*options, "f known_failing%return",
                                                       "known_step", subcommand="calls").lines
                     if "call" in row)
            return [(call.get("file", "").split("/")[-1], call.get("line"))
                    for call in tree["calls"]]

        self.assertEqual(lines_of_calls(), [("", None), ("known.c", line("fails"))])
        self.assertEqual(lines_of_calls("--lines"),
                         [("known.c", line("works")), ("known.c", line("fails"))])

    @slow
    @module_only("a notrace function")
    def test_every_line_that_is_listed_can_be_probed_with_its_variables(self):
        listed = [json.loads(row) for row in
                  tapline("list", "--format", "json", "demo_lines:known.c").stdout.splitlines()]
        result = self.trace(*(" ".join([row["probe"], *(v["name"] for v in row["variables"])])
                              for row in listed))
        seeds = [fields["seed"] for fields in result.fields() if "seed" in fields]
        self.assertGreater(len(seeds), 30)
        self.assertEqual(set(seeds), {SEED})


@not_on("6.12-clang")
@module_only("kprobes on code that ftrace cannot hook")
class Clang(Known, TestCase):
    modules = ("demo_clang_lines",)


class Loading(TestCase):
    @slow
    @module_only("--wait")
    def test_init_code_is_hooked_at_the_next_load(self):
        probe = f"p demo_lines:{at('init', 'main.c')}"
        self.load_module("demo_lines")
        self.assertIn("init code", tapline("check", probe, status=2).stderr)
        unload_module("demo_lines")
        tracer = self.start("--wait", probe)
        load_module("demo_lines")
        self.assertEqual(len(tracer.stop().events), 1)

    def test_a_stripped_module_has_its_dwarf_found_by_build_id(self):
        installed, probe = module_path("demo_lines"), f"p demo_lines:{at('alive')} brief"
        stripped = without_sections(module_image("demo_lines"), ".debug")
        self.load_module("demo_lines")
        self.addCleanup(shutil.move, shutil.move(installed, "/tmp/whole.ko"), installed)
        with open(installed, "wb") as file:
            file.write(stripped)
        self.assertRegex(tapline("check", probe, status=2).stderr,
                         "(?s)needs DWARF, .* module demo_lines.*--module FILE.ko")
        with open("/sys/module/demo_lines/notes/.note.gnu.build-id", "rb") as file:
            build = file.read()[16:].hex()
        os.makedirs(f"/usr/lib/debug/.build-id/{build[:2]}")
        self.addCleanup(shutil.rmtree, "/usr/lib/debug/.build-id")
        shutil.copy("/tmp/whole.ko", f"/usr/lib/debug/.build-id/{build[:2]}/{build[2:]}.debug")
        self.assertEqual(trace(probe, command=f"echo run {SEED} >/proc/demo_lines").values("brief"),
                         [23])

    @slow
    def test_without_the_kernels_dwarf_the_package_is_named(self):
        for arguments in (["p fs/read_write.c:500"], ["--inlined", "f vfs_read"]):
            self.assertIn(f"apt install linux-image-{os.uname().release}-dbg",
                          tapline("check", *arguments, status=2).stderr)
