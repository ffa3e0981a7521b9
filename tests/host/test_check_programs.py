# SPDX-License-Identifier: GPL-2.0
"""tapline check on programs, as gcc and clang build them, and on files that only claim to be."""
import json
import os
import random
import subprocess
import tempfile
import unittest
from pathlib import Path

import guarded  # noqa: F401

PROBED = os.path.abspath("tests/guest/programs/probed.c")
LIBRARY = r"""
struct file;
struct handle { struct file *file; };
static int twice(int x) { return 2 * x; }
static void *choose(void) { return twice; }
int chosen(int) __attribute__((ifunc("choose")));
int use(struct handle *handle) { return !handle->file; }
int old(int a) { return a + 1; }
int new(long b) { return b + 2; }
__asm__(".symver old,versioned@V1\n.symver new,versioned@@V2");
"""
BUILD = f"""
gcc -O2 -g -o gcc2 {PROBED} & clang -O2 -g -o clang2 {PROBED} & gcc -O0 -g -no-pie -o gcc0 {PROBED}
wait
objcopy --only-keep-debug gcc2 split.debug
strip -o split gcc2
strip -o stripped gcc2
strip -g -o plain gcc2
objcopy --only-keep-debug gcc0 stale.debug
cp stripped stale
objcopy --redefine-sym "nap=$(printf 'evil\\033[2J;\\n"x')" plain hostile
objcopy --add-section .go.buildinfo=library.c plain gopher
echo 'struct file {{ char pad[24]; short own; }} one;' >other.c
echo 'V1 {{}}; V2 {{}};' >versions
gcc -O2 -g -shared -fpic -Wl,--version-script=versions -o library.so library.c other.c
printf '.globl bare\\n.type bare,@function\\nbare: ret\\n.size bare,.-bare\\n' >bare.s
gcc -g -shared -nostdlib -o bare.so bare.s
gcc -c -o object.o other.c
"""
E_CLASS, E_MACHINE, EM_AARCH64 = 4, 18, 183


class Programs(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.directory = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        (cls.directory / "library.c").write_text(LIBRARY)
        subprocess.run(["sh", "-ec", BUILD], cwd=cls.directory, check=True)

    def check(self, *arguments, status=0):
        done = subprocess.run([os.environ["TAPLINE"], "check", "--btf",
                               os.environ["TAPLINE_TEST_BTF"], *arguments], cwd=self.directory,
                              capture_output=True, text=True, errors="replace", timeout=120)
        self.assertIn(done.returncode, (0, 2) if status is None else (status,), done.stderr)
        self.assertNotIn("\x1b", done.stdout + done.stderr)
        return done

    def probes(self, *lines):
        return [json.loads(line)
                for line in self.check("--format", "json", *lines).stdout.splitlines()]

    def locations(self, *lines):
        return [field["location"] for probe in self.probes(*lines) for field in probe["fields"]]

    def changed(self, name, model, changes):
        data = bytearray((self.directory / model).read_bytes())
        for at, byte in changes.items():
            data[at] = byte
        (self.directory / name).write_bytes(data)

    def test_assembly_has_numbered_arguments_though_its_dwarf_lists_none(self):
        self.assertEqual(self.locations("p ./bare.so:bare $arg2", "r ./bare.so:bare $retval"),
                         self.locations("p ./plain:serve $arg2", "r ./plain:serve $retval"))

    def test_arguments_are_where_the_convention_puts_them(self):
        lines = [line for name in ("gcc2", "clang2", "gcc0", "split") for line in (
            f"p ./{name}:serve size note:string request->parent->id", f"p ./{name}:ten j")]
        self.assertEqual(self.locations(*lines),
                         ["rsi", "+u0(rdx)", "+u0(+u16(rdi))", "stack+24"] * 4)

    def test_structs_are_the_programs_own_and_the_kernels_memory_stays_the_kernels(self):
        own, cast, current, kernels = self.locations(
            "p ./library.so:use handle->file->own (handle)$arg1->file $current->pid",
            "p ./plain:serve (iphdr)$arg1->ttl")
        self.assertEqual((own, cast, kernels), ("+u24(+u0(rdi))", "+u0(rdi)", "+u8(rdi)"))
        self.assertRegex(current, r"^\+\d+\(\$current\)$")

    def test_a_path_is_the_kernels_though_the_program_has_a_struct_file(self):
        fields = "$current->mm->exe_file:path $current->mm->exe_file:%pD"
        self.assertEqual(self.locations(f"p ./library.so:use {fields}"),
                         self.locations(f"p ./plain:serve {fields}"))

    def test_a_name_means_its_current_version(self):
        probe, = self.probes("p ./library.so:versioned $arg*")
        self.assertEqual([field["label"] for field in probe["fields"]], ["b"])

    def test_probes_get_their_names(self):
        probes = self.probes("p ./gcc2:serve", "r ./gcc2:serve", "p:a/b ./gcc2:nap%return",
                             "p ./gcc2:*most", "usdt ./gcc2:*", "profile 9", "marker")
        self.assertCountEqual([probe["event"] for probe in probes], [
            "uprobes/serve__entry", "uprobes/serve__exit", "a/b", "uprobes/innermost__entry",
            "uprobes/outermost__entry", "usdt/demo_step", "usdt/demo_done", "samples/profile",
            "markers/marker"])
        self.assertEqual(probes[0]["file"], f"{self.directory}/gcc2")

    def test_each_refusal_names_its_cause(self):
        self.changed("arm", "plain", {E_MACHINE: EM_AARCH64})
        self.changed("narrow", "plain", {E_CLASS: 1})
        (self.directory / "short").write_bytes((self.directory / "plain").read_bytes()[:5000])
        os.mkfifo(self.directory / "fifo")
        for line, words in {
            "p ./missing:f": "No such file", "p ./fifo:f": "not a regular file",
            "p ./library.c:f": "no ELF program", "p ./object.o:f": "no ELF program",
            "p ./short:main": "cut short", "p ./arm:main": "is for arm64",
            "p ./narrow:main": "./narrow", "p ./stripped:serve": "stripped",
            "p ./stale:serve": "stripped", "p ./plain:serve size": "has no DWARF",
            "p ./gcc2:srve": 'did you mean "serve"', "p ./gcc2:totals": "@totals",
            "p ./library.so:chosen": "IFUNC", "r ./gopher:serve": "Go",
            "p ./gopher:serve $arg1": "Go", "r ./gcc2:_start": "would crash",
            "r ./gcc2:serve+4": "start of a function", "p ./gcc2:serve+99999": "has only",
            "p ./gcc2:0x0": "no instruction", "p ./gcc0:0x401100": "That is an address",
            "p ./gcc2:serve(0x2)": "no semaphore", "p ./gcc2:serve(x)": "a semaphore is",
            "p ./gcc2:serve weight": "floating-point", "r ./gcc2:ten j": "registers",
            "p ./gcc2:serve @jiffies": "@vmlinux:jiffies", "r9 ./gcc2:serve": "MAXACTIVE",
            "p ./library.so:use handle->file:path": "path", "p ./gcc2": "PATH:SYMBOL",
            "f ./gcc2:serve": "write p PATH", "usdt ./gcc2:stp": 'did you mean "step"',
            "usdt ./library.so:*": "no static probes", "usdt ./gcc2:done $arg2": "1 argument",
            "usdt gcc2:done": "with a /", "profile": "samples per second",
            "profile 10001": "10000", "profile 9 $arg1": "not known in profile",
            "marker $caller": "not known in marker", "profile:hz:99": "'profile 99'",
            "uretprobe:/bin/sh:main": "'r /bin/sh:main'",
        }.items():
            with self.subTest(line):
                self.assertIn(words, self.check(line, status=2).stderr)

    def test_a_hostile_name_stays_text(self):
        probe, = self.probes("p ./hostile:evil*")
        self.assertEqual((probe["symbol"], probe["event"]),
                         ('evil\x1b[2J;\n"x', "uprobes/evil__2J___x__entry"))
        self.assertEqual(self.check("--plan", "p ./hostile:evil*").stdout.count("\n"), 3)
        self.check("p ./hostile:evil* name", status=2)

    def test_a_damaged_file_is_refused_or_read_but_never_crashes(self):
        chance, size = random.Random(1), (self.directory / "gcc2").stat().st_size
        for _ in range(int(os.environ.get("TAPLINE_ROUNDS", 12))):
            # The headers are at the two ends.
            places = [chance.choice((chance.randrange(16, 800), size - 1 - chance.randrange(2500),
                                     *(chance.randrange(size) for _ in range(6))))
                      for _ in range(30)]
            self.changed("damaged", "gcc2", {at: chance.choice((0, 255, chance.randrange(256)))
                                             for at in places})
            self.check("usdt ./damaged:*", "p ./damaged:* $arg*", status=None)
