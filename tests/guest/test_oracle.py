# SPDX-License-Identifier: GPL-2.0
"""Random probes give the same values through the kernel's dynamic_events and through tapline.

The kernel runs each probe twice, once on either side of tapline. A value on which those two differ
was changing at the time, and is the only kind that is not compared. A tracepoint takes only one
such probe.
"""
import collections
import os
import random
import re
import signal
import traceback

import oracle
from btf import ENUM, Btf
from demo import ProbeTest, traceable
from ftrace import TRACING, define
from harness import SLOWDOWN, slow, time_limit, write

GUESTS = ("6.12", "6.12-debug")


def kernel_hits():
    """Maps each event's name to its hits, as lists of printed values."""
    hits = collections.defaultdict(list)
    with open(f"{TRACING}/trace", errors="backslashreplace") as file:
        for name, values in re.findall(r"(?m): (\w+): \([^)]*\)(.*)$", file.read()):
            hits[name].append(re.split(r" v\d+=", values)[1:])
    return hits


def is_unmapped(pointer):
    """Below or far above the kernel's memory: NULL, a small number, poison or an error."""
    return not 0xffff800000000000 <= pointer < 2**64 - 4096


class Oracle(ProbeTest):
    @classmethod
    def setUpClass(cls):
        cls.btf = Btf()
        cls.functions = [name for name in oracle.FUNCTIONS
                         if traceable()[name] == 1 and cls.btf.prototype(name)]

    def stopped_worker(self):
        """Each SIGCONT makes it run the workload once."""
        worker = os.fork()
        if not worker:
            try:
                while True:
                    os.kill(os.getpid(), signal.SIGSTOP)
                    oracle.workload()
            finally:
                traceback.print_exc()
                os._exit(1)
        self.addCleanup(os.waitpid, worker, 0)
        self.addCleanup(os.kill, worker, signal.SIGKILL)
        self.wait_for_stop(worker)
        return worker

    def wait_for_stop(self, worker):
        self.assertTrue(os.WIFSTOPPED(os.waitpid(worker, os.WUNTRACED)[1]))

    def attach_in_kernel(self, side, probes):
        for i, probe in enumerate(probes):
            if side == "early" or probe.kind != "t":
                define(probe.line(f"{side}/{side}{i}", witnesses=True))
        self.addCleanup(write, f"{TRACING}/events/{side}/enable", 0)
        write(f"{TRACING}/events/{side}/enable", 1)

    def run_both(self, probes):
        worker = self.stopped_worker()
        for file in ("trace", "set_event_pid", "dynamic_events"):
            self.addCleanup(write, f"{TRACING}/{file}", "\n")
        write(f"{TRACING}/trace", "\n")
        write(f"{TRACING}/set_event_pid", worker)
        self.attach_in_kernel("early", probes)
        tracer = self.start("-p", worker, "--strict",
                            *(probe.line(f"ours{i}") for i, probe in enumerate(probes)))
        self.attach_in_kernel("late", probes)
        os.kill(worker, signal.SIGCONT)
        self.wait_for_stop(worker)
        return tracer.stop(), kernel_hits()

    def right_value(self, field, printed):
        """What the kernel printed, corrected by the rules that say where it is wrong."""
        if field.cast == "string":
            return None if printed == "(fault)" else printed[1:-1]
        value = int(printed, 0)
        if field.bits and self.btf.is_signed(field.type):
            # It does not extend a bitfield's sign.
            return value - (value >> field.bits - 1 << field.bits)
        if field.type.kind == ENUM and not field.cast:
            # It reads every enum as an s32, packed and unsigned ones too.
            return value % 2**(8 * field.type.size)
        if field.expression.startswith("$arg") and not field.cast:
            # It gives $argN no type, and prints the whole register.
            return int.from_bytes(value.to_bytes(8, "little")[:field.type.size], "little",
                                  signed=bool(self.btf.is_signed(field.type)))
        return value

    def our_value(self, field, value):
        if value is None or field.cast == "string":
            return value
        if field.type.kind == ENUM and not field.cast:
            return self.btf.enumerators(field.type).get(value, value) % 2**(8 * field.type.size)
        return int(value, 16) if isinstance(value, str) else value

    def compare_hit(self, probe, early, ours, late, tally):
        for i, field in enumerate(probe.fields):
            if ours[i] is None and any(is_unmapped(int(early[p], 0)) for p in field.through):
                # It prints whatever its buffer held for a number that it could not read.
                tally["unreadable"] += 1
            elif early[i] != late[i]:
                tally["changing"] += 1
            else:
                self.assertEqual(self.our_value(field, ours[i]), self.right_value(field, early[i]),
                                 f"v{i}={field.expression}: the kernel printed {early}")
                tally["equal"] += 1

    def compare(self, seed, count):
        generator = oracle.Generator(self.btf, random.Random(seed))
        names = generator.random.sample(self.functions + oracle.TRACEPOINTS, count)
        probes = [generator.probe(name) for name in names]
        result, kernel = self.run_both(probes)
        tally = collections.Counter()
        for i, probe in enumerate(probes):
            with self.subTest(probe.line("event"), seed=seed):
                ours = [list(fields.values()) for fields in result.fields(f"ours{i}")]
                early = kernel[f"early{i}"]
                late = early if probe.kind == "t" else kernel[f"late{i}"]
                self.assertEqual((len(early), len(late)), (len(ours),) * 2, "numbers of hits")
                tally["probes hit"] += bool(ours)
                for hit in zip(early, ours, late):
                    self.compare_hit(probe, *hit, tally)
        print(f"     seed {seed}: {dict(tally)}")
        self.assertGreaterEqual(tally["probes hit"], count * 0.8)
        self.assertGreater(tally["equal"], 20 * tally["changing"] + 10 * count)

    def test_values_agree_with_the_kernels(self):
        self.compare(seed=1, count=50)

    @slow
    @time_limit(1800)
    def test_values_agree_for_many_seeds(self):
        for seed in range(2, 2 + 20 // SLOWDOWN):
            self.compare(seed, count=50)
            self.doCleanups()
