# SPDX-License-Identifier: GPL-2.0
"""Random probes are attached through both engines at once, and give the same records and rows."""
import os
import random

from demo import ProbeTest, fire
from harness import not_on, slow, time_limit

# It needs the module as well as eBPF.
ENGINES = ("module",)

NUMBERS = ("id", "point.x", "point.y", "word", "low", "high", "negative", "flag", "wide", "big",
           "samples[1]", "samples[3]", "next->id", "next->next->id", "next->word")
TEXTS = ("name", "full", "after", "label:string", "next->name", "next->label:string",
         "tags[0]:string", "tags[1]:string", "tags[2]:string", "next->next->name")
OTHERS = ("samples", "point", "colour", "callback:symbol", "callback:symstr", "tags:string[3]",
          "next", "next->samples", "word:be32")
WORDS = ("first", "second", "one", "two", "full", "not", "red", "")
OPERATORS = "+ - * / % << >> & | ^".split()
# Each has a way to the same item.
TARGETS = (("f demo_inspect", "item"), ("f demo_inspect%return", "item"),
           ("p demo_inspect", "item"), ("t demo_item_tp", "item"),
           ("e demo_values.demo_pointer", "(demo_item)second"))


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.item = None

    def member(self, members):
        return f"{self.item}->{self.random.choice(members)}"

    def number(self, depth=3):
        if not depth or self.random.random() < 0.3:
            return self.member(NUMBERS)
        right = self.random.choice([self.number(depth - 1), str(self.random.randint(1, 31))])
        return f"({self.number(depth - 1)} {self.random.choice(OPERATORS)} {right})"

    def field(self):
        length = f"({self.member(NUMBERS)} % 9)"
        return self.random.choice([
            self.number(), self.number(), self.member(TEXTS), self.member(TEXTS),
            self.member(OTHERS), f"text({self.item}->label,{length})",
            f"bytes(&{self.item}->id,{length})",
            self.random.choice(["$comm", "$pid", "$tid", "$ppid", "$uid", "$cgroup", "$context"])])

    def glob(self):
        return "".join(self.random.choice([c, c, c, "?", "*", f"[{c}x]", f"[!{c}]", "[a-m]", ""])
                       for c in self.random.choice(WORDS)) or "*"

    def test(self, depth=2):
        if depth and self.random.random() < 0.5:
            joint = self.random.choice(["&&", "||", "||", "|| !"])
            return f"({self.test(depth - 1)} {joint}({self.test(depth - 1)}))"
        comparison = self.random.choice(["==", "!=", "<", ">=", "&"])
        return self.random.choice([
            f"{self.number(2)} {comparison} {self.number(1)}", f"{self.number(2)} > 0",
            f'{self.member(TEXTS)} {self.random.choice(["==", "!="])} '
            f'"{self.random.choice(WORDS)}"',
            f'{self.member(("name", "full", "next->name", "next->next->name"))} ~ "{self.glob()}"'])

    def probe(self, name):
        target, self.item = self.random.choice(TARGETS)
        fields = " ".join(f"v{i}={self.field()}" for i in range(self.random.randint(1, 8)))
        condition = f" if {self.test()}" if self.random.random() < 0.6 else ""
        return f"{target[0]}:{name}{target[1:]} {fields}{condition}"

    def stat(self):
        target, self.item = self.random.choice(TARGETS)
        keys = [self.number(1), self.member(TEXTS), self.member(TEXTS), "comm"]
        return [target, "--by", ",".join(dict.fromkeys(self.random.sample(keys, 3))),
                "--hist", self.number(), "--sum", self.number(), "--last", self.member(TEXTS)]


# With lockdep, Linux 6.12 warns of its own code as eBPF lets go of a module's tracepoint.
@not_on("6.12-debug")
class Agreement(ProbeTest):
    modules = ("tapline", "demo_values")

    def run_both(self, *arguments, **options):
        # With --kretprobe, the module leaves a function's trampoline to eBPF.
        tracers = [self.start("-p", os.getpid(), *more, *arguments, **options,
                              prefix=("env", f"TAPLINE_ENGINE={engine}"))
                   for engine, more in (("module", ["--kretprobe"]), ("bpf", []))]
        for _ in range(3):
            fire("demo_values", "all")
        return [tracer.stop() for tracer in tracers]

    def compare_records(self, seed, count):
        generator = Generator(seed)
        probes = [generator.probe(f"p{i}") for i in range(count)]
        module, bpf = self.run_both(*probes)
        counts = [{row["event"].split("/")[1]: (row["hits"], row["recorded"], row["faults"])
                   for row in result.summary["probes"]} for result in (module, bpf)]
        for i, probe in enumerate(probes):
            with self.subTest(probe, seed=seed):
                self.assertEqual(bpf.fields(f"p{i}"), module.fields(f"p{i}"))
                self.assertEqual(counts[1][f"p{i}"], counts[0][f"p{i}"])
        self.assertGreater(module.summary["recorded"], count)
        self.assertGreater(module.summary["filtered"], 0)
        self.assertGreater(module.summary["faults"], 0)

    def compare_rows(self, seed):
        arguments = Generator(seed).stat()
        module, bpf = self.run_both(*arguments, subcommand="stat")
        rows = [[{key: value for key, value in row.items() if key not in ("from", "to")}
                 for row in result.rows] for result in (module, bpf)]
        self.assertTrue(rows[0])
        self.assertEqual(rows[1], rows[0], arguments)

    def test_records_agree(self):
        self.compare_records(seed=1, count=20)

    def test_rows_agree(self):
        self.compare_rows(seed=1)

    @slow
    @time_limit(1800)
    def test_they_agree_for_many_seeds(self):
        for seed in range(2, 12):
            self.compare_records(seed, count=30)
            self.compare_rows(seed)
            self.doCleanups()
