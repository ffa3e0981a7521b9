# SPDX-License-Identifier: GPL-2.0
"""tapline check where BTF is not enough: clang's functions, arrays' dimensions and inlining."""
import json
import os
import subprocess
import tempfile
import unittest

import guarded  # noqa: F401

FIXTURES = os.path.abspath("tests/host/test_types_fixtures")
CHANGED = os.path.abspath("tests/modules/demo_clang/changed.c")

# Each NAME has DWARF, NAME.both has BTF too, and NAME.btf has only that.
BUILD = f"""
echo 'const char n[] __attribute__((section(".modinfo"))) = "name=changed";' >name.c
for level in 2 3; do
    clang -O$level -g -pg -mfentry -r -nostdlib -Wl,--build-id -o clang$level {CHANGED} name.c
done
gcc -O2 -g -r -nostdlib -Wl,--build-id -o module {FIXTURES}/kernel.c
gcc -O2 -g -static -nostdlib -Wl,--build-id,-e,look -o vmlinux {FIXTURES}/kernel.c
clang -O3 -g -static -nostdlib -Wl,--build-id,-e,demo_call_changed -o clang_vmlinux {CHANGED}
for name in clang2 clang3 module vmlinux clang_vmlinux; do
    cp $name $name.both
    pahole -J $name.both
    objcopy --strip-debug $name.both $name.btf
done
"""


def setUpModule():
    scratch = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(scratch.cleanup)
    subprocess.run(["sh", "-ec", BUILD], cwd=scratch.name, check=True)
    Case.directory = scratch.name


class Case(unittest.TestCase):
    directory = ""

    def check(self, file, *lines, status=0):
        types = [file] if "vmlinux" in file else [os.environ["TAPLINE_TEST_BTF"], "--module", file]
        done = subprocess.run([os.environ["TAPLINE"], "check", "--format", "json", "--btf", *types,
                               *lines], cwd=self.directory, capture_output=True, text=True,
                              timeout=120)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def probes(self, file, *lines):
        return [json.loads(line) for line in self.check(file, *lines).stdout.splitlines()]

    def refusal(self, file, line):
        return self.check(file, line, status=2).stderr


def column(probe, key):
    return [field[key] for field in probe["fields"]]


class Clang(Case):
    def test_dwarf_says_where_arguments_moved(self):
        for file in "clang2", "clang2.both", "clang_vmlinux.both":
            probe, = self.probes(file, "f demo_dropped b c $arg2")
            self.assertEqual((column(probe, "location"), probe["warnings"]),
                             (["rdi", "rsi", "rdi"], []))
            self.assertIn("clang", self.refusal(file, "f demo_dropped unused"))

    def test_without_dwarf_names_are_refused_and_numbers_warn(self):
        for file in "clang2.btf", "clang_vmlinux.btf":
            self.assertIn("only DWARF can tell", self.refusal(file, "f demo_dropped b"))
        self.assertIn("only DWARF can tell", self.refusal("clang2.btf", "f demo_dropped $arg*"))
        self.assertIn("$arg2 of demo_dropped is read where the calling convention puts it",
                      self.check("clang2.btf", "f demo_dropped $arg2").stderr)

    def test_an_exit_takes_the_trampoline_only_if_the_stack_words_are_proved(self):
        lines = [f"f demo_{name}%return" for name in ("promoted", "kept", "dropped", "external")]
        for file, kretprobes in (("clang2", 0), ("clang3", 1), ("clang3.both", 1),
                                 ("clang_vmlinux.both", 1), ("clang3.btf", 2)):
            routes = [probe["route"] for probe in self.probes(file, *lines)]
            self.assertEqual(routes[:2], (["kretprobe"] * kretprobes + ["trampoline"] * 2)[:2],
                             file)
            self.assertEqual(routes[3], "trampoline")

    def test_a_promoted_pointer_is_refused_and_its_neighbours_are_not(self):
        self.assertIn("cannot read two", self.refusal("clang3", "f demo_promoted two->first"))
        promoted, kept = self.probes("clang3", "f demo_promoted a e", "f demo_kept $arg*")
        self.assertEqual(column(promoted, "location"), ["rdi", "r8"])
        self.assertEqual(column(kept, "location"),
                         ["rdi", "rsi", "rdx", "rcx", "r8", "r9", "stack+0"])

    def test_a_dropped_result_is_refused_or_doubted(self):
        for file in "clang2", "clang2.btf":
            done = subprocess.run(
                [os.environ["TAPLINE"], "check", "--btf", os.environ["TAPLINE_TEST_BTF"],
                 "--module", file, "f demo_resultless $retval"], cwd=self.directory,
                capture_output=True, text=True, timeout=120)
            self.assertRegex(done.stderr, r"demo_resultless may be wrong|cannot read \$retval")

    def test_an_external_function_keeps_the_convention(self):
        probe, = self.probes("clang3.btf", "f demo_external used $retval")
        self.assertEqual((column(probe, "location"), probe["warnings"]), (["rsi", "rax"], []))
        self.assertIn("does not use it", self.check("clang3", "f demo_external unused").stderr)


class Arrays(Case):
    def test_an_index_gives_the_row_wherever_there_is_dwarf(self):
        for file in "module", "module.both", "vmlinux.both":
            probe, = self.probes(file, "f look table->grid[1] table->grid[2][3] table->names[1] "
                                       "table->next->inner.cells[1][2]")
            self.assertEqual(column(probe, "type"), ["int[4]", "int", "char[8]", "short"], file)
            self.assertEqual(column(probe, "location")[:3], ["+24(rdi)", "+52(rdi)", "+64(rdi)"])

    def test_btf_alone_gives_an_element_and_says_so_where_a_row_was_meant(self):
        probe, = self.probes("module.btf", "f look table->grid[1]")
        self.assertEqual((column(probe, "type"), column(probe, "location")),
                         (["int"], ["+12(rdi)"]))
        flat = "BTF gives an array one dimension"
        self.assertIn(flat, self.refusal("module.btf", "f look table->grid[1][2]"))
        self.assertIn(flat, self.refusal("module.btf", "f look table->names[1]:string"))
        self.assertIn(flat, self.check("module.btf", "f look table->grid[1]:s32[4]").stderr)
        self.assertNotIn(flat, self.refusal("module.btf", "f look table->prime[1][2]"))


class Variables(Case):
    def test_dwarf_gives_a_variable_its_members(self):
        for file in "module", "module.both", "vmlinux.both":
            probe, = self.probes(file, "f look @first_table.comm @first_table.grid[1]")
            self.assertEqual(column(probe, "type"), ["char[16]", "int[4]"])
        self.assertIn('did you mean "comm"', self.refusal("module", "f look @first_table.com"))

    def test_dwarf_types_a_variable_wherever_it_is_more_than_the_kernels_word(self):
        for file in "module.both", "vmlinux.both":
            probe, = self.probes(file, "f look @sink a=(@sink) @sink/2 &@first_table")
            self.assertEqual(column(probe, "type"),
                             ["x64", "volatile long", "s64", "struct table *"], file)

    def test_dwarf_stands_in_for_btf_in_a_module_that_has_none(self):
        probe, = self.probes("module", "f look @sink a=(@sink) @sink/2 &@first_table")
        self.assertEqual(column(probe, "type"),
                         ["volatile long", "volatile long", "s64", "struct table *"])

    def test_without_it_a_cast_gives_the_members(self):
        probe, = self.probes("module.btf", "f look (table)(&@first_table)->comm")
        self.assertEqual(column(probe, "type"), ["char[16]"])

    def test_without_it_the_symbol_is_not_blamed(self):
        message = self.refusal("module.btf", "f look @first_table.comm")
        self.assertIn("first_table is there, but its type is not known", message)
        self.assertNotIn("KALLSYMS", message)


class Inlining(Case):
    def test_dwarf_counts_the_places(self):
        for file in "module.both", "vmlinux.both":
            inlined, plain = self.probes(file, "f everywhere", "f look")
            self.assertRegex(inlined["warnings"][0],
                             r"^everywhere is also inlined in 3 places .*: in (once|twice), ")
            self.assertEqual(plain["warnings"], [])

    def test_the_kernels_dwarf_knows_a_function_with_no_code(self):
        self.assertIn("was inlined into every caller", self.refusal("vmlinux.both", "f vanished"))


class ByteOrder(Case):
    def warnings(self, *filters):
        return [" ".join(probe["warnings"])
                for probe in self.probes("module.btf", *(f"f look if {text}" for text in filters))]

    def test_a_host_number_brings_what_to_write(self):
        expected = {
            "table->port == 8080": "is big-endian, but 8080 is not; write htons(8080)",
            "table->port > 1024": "write table->port:be16",
            "table->port:be16 == htons(80)": "is in host order",
            "0x800 != table->port": "write htons(0x800)",
            "table->address & 0xff": "write htonl(0xff)",
            "(table->port & 0xff00) == 0": "write htons(0xff00)",
            "table->port < htons(1024)": "does not order it by its value",
            "table->port == port": 'the type of "port" is not',
        }
        for warning, part in zip(self.warnings(*expected), expected.values()):
            self.assertIn(part, warning)

    def test_what_is_right_brings_none(self):
        filters = ("table->port == htons(8080)", "table->port", "table->port > 0",
                   "table->port == 0xffff", "table->port:u16 == 0x901f", "port == 8080",
                   "table->port == table->next->port", "table->port:be16 > 1024")
        self.assertEqual(self.warnings(*filters), [""] * len(filters))

    def test_a_swap_of_another_size_is_refused(self):
        self.assertIn("has 32 bits", self.refusal("module", "f look if table->address == htons(1)"))
