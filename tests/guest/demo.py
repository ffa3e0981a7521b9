# SPDX-License-Identifier: GPL-2.0
"""Drives the fixtures of tests/modules, and checks many probes in one run of tapline."""
import collections
import functools
import json
import os
import re

from harness import ARCH, ENGINE, TestCase, is_loaded, load_module, tapline, trace, write

X86 = ARCH == "x86_64"
CONTEXTS = ("task", "softirq", "irq", "nmi") if X86 else ("task", "softirq", "irq")
FIRE_ALL = "echo all >/proc/demo_values"


def fire(module, command):
    write(f"/proc/{module}", command)


def read(path):
    with open(path) as file:
        return file.read()


def fired():
    """How many hits demo_hits has had in each context."""
    return [int(n) for n in read("/sys/module/demo_hits/parameters/fired").split(",")]


def module_path(name):
    return f"/lib/modules/{os.uname().release}/extra/{name}.ko"


def module_image(name):
    with open(module_path(name), "rb") as file:
        return file.read()


def without_sections(image, *prefixes):
    """Renames them, which hides them from the kernel and from tapline alike."""
    for prefix in prefixes:
        image = image.replace(prefix.encode(), b".x" + prefix.encode()[2:])
    return image


def rebuilt_demo_a():
    return module_image("demo_z").replace(b"demo_z", b"demo_a")


def attached():
    """The rows of 'tapline status'."""
    return [json.loads(line) for line in tapline("status", "--format", "json").stdout.splitlines()]


def kernel_hooks():
    """The functions that ftrace or kprobes hook, on anyone's behalf."""
    functions = read("/sys/kernel/tracing/enabled_functions").splitlines()
    kprobes = read("/sys/kernel/debug/kprobes/list").splitlines()
    hooks = ([line.split()[0] for line in functions if line[:1].strip()] +
             [line.split()[2] for line in kprobes])
    # These come with the others, and count only if they stay behind.
    companions = ("tapline_never_called", "tapline_kprobe_canary")
    return sorted(name for name in hooks if not name.startswith(companions)) or hooks


@functools.cache
def symbol_table():
    return read("/proc/kallsyms")


def addresses_of(name):
    """In the kernel proper."""
    return [int(symbol_table()[match.start() - 18:match.start() - 2], 16)
            for match in re.finditer(f" {name}\n", symbol_table())]


@functools.cache
def traceable():
    """How many functions of each name ftrace can hook in the kernel proper."""
    return collections.Counter(read("/sys/kernel/tracing/available_filter_functions").splitlines())


def traceable_functions(pattern, count):
    """Kernel functions whose names are theirs alone, and which take a kprobe too."""
    forbidden = set(read("/sys/kernel/debug/kprobes/blacklist").split())
    unique = [name for name in filter(re.compile(pattern).fullmatch, traceable())
              if traceable()[name] == 1 and name not in forbidden]
    assert len(unique) >= count, f"only {len(unique)} functions match {pattern}"
    return unique[:count]


class on_cpu:
    """Keeps this process on one CPU for a while."""

    def __init__(self, cpu):
        self.cpu = cpu

    def __enter__(self):
        self.before = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {self.cpu})

    def __exit__(self, *exception):
        os.sched_setaffinity(0, self.before)


class Like:
    """Equals any string that the pattern matches whole."""

    def __init__(self, pattern):
        self.pattern = pattern

    def __eq__(self, other):
        return isinstance(other, str) and re.fullmatch(self.pattern, other) is not None

    def __repr__(self):
        return f"Like({self.pattern!r})"


KERNEL_POINTER = Like(r"0xff[0-9a-f]{14}")


def inside(function):
    """An address in that function, as a stack or the type symbol shows it."""
    return Like(re.escape(function) + r"\+0x[0-9a-f]+(/0x[0-9a-f]+)?( \[\w+\])?")


def with_name(probe, name):
    kind, rest = probe.split(" ", 1)
    return f"{kind}:{name} {rest}"


class ProbeTest(TestCase):
    def assert_values(self, cases, *options, command=FIRE_ALL, status=0):
        """Each case maps a probe to the values of its one hit, or to a list of those."""
        probes = [with_name(probe, f"case{i}") for i, probe in enumerate(cases)]
        result = trace(*options, *probes, command=command, status=status)
        for i, (probe, expected) in enumerate(cases.items()):
            with self.subTest(probe):
                hits = [tuple(fields.values()) for fields in result.fields(f"case{i}")]
                self.assertEqual(hits, expected if isinstance(expected, list) else [expected])
        self.assertEqual(result.summary["lost"], 0)
        return result

    def assert_refused(self, probe, *patterns, options=(), subcommand="check"):
        """Returns the message, in which each pattern must be found."""
        with self.subTest(probe):
            command = ["--", "true"] if subcommand == "trace" else []
            # check asks the module only if it is there, which must not depend on earlier tests.
            if ENGINE == "module" and not is_loaded("tapline"):
                load_module("tapline")
            done = tapline(subcommand, *options, probe, *command, status=2)
            self.assertEqual(done.stdout, "")
            for pattern in patterns:
                self.assertRegex(done.stderr, pattern)
            return done.stderr

    def assert_right_or_refused(self, probe, expected, reason, command=FIRE_ALL):
        with self.subTest(probe):
            done = tapline("trace", "--format", "json", probe, "--", "sh", "-c", command,
                           status=None)
            if done.returncode == 2:
                self.assertRegex(done.stderr, reason)
                return
            self.assertEqual(done.returncode, 0, done.stderr)
            lines = [json.loads(line) for line in done.stdout.splitlines()]
            self.assertEqual([tuple(line["fields"].values()) for line in lines if "fields" in line],
                             [expected])

    def assert_nothing_attached(self):
        self.assertEqual(attached(), [])
        self.assertEqual(kernel_hooks(), [])

    def install(self, name, image):
        """Replaces a module's installed file until the test ends."""
        def put(content):
            with open(module_path(name), "wb") as file:
                file.write(content)

        self.addCleanup(put, module_image(name))
        put(image)

    def scratch(self, name, content=None):
        """A path that is removed when the test ends."""
        path = f"/tmp/{name}"
        self.addCleanup(lambda: os.path.lexists(path) and os.unlink(path))
        if content is not None:
            with open(path, "wb") as file:
                file.write(content if isinstance(content, bytes) else content.encode())
        return path
