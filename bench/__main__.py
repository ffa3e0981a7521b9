# SPDX-License-Identifier: GPL-2.0
"""Runs the benchmarks and prints their figures. Start it with make bench or make bench-native."""
from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Callable, Iterable, Sequence

from . import everyday, load, tracefs
from .aggregates import AGGREGATES
from .analysis import ANALYSES
from .jobs import JOB_NAMES, JOB_SETS
from .rows import HITS, ROWS, Row
from .streams import STREAMS
from .tracers import TRACERS, Tracer, use_engine
from .whole_runs import WHOLE_RUNS

RUNS = AGGREGATES + ANALYSES + WHOLE_RUNS + STREAMS

IN_GUEST = """Instructions added to a hit, over {hits:,} hits on Linux {release}.
Instructions are not time: they leave out cache misses, atomics and the cost of reading the clock.
A millisecond below is a million instructions, or as long asleep, on one CPU."""
NATIVE = "Nanoseconds added to a hit, over {hits:,} hits on Linux {release}."


def cost_per_hit(row: Row, tracer: Tracer) -> tuple[float, ...]:
    untraced = load.fire(row.load, HITS)
    traced = []

    def work() -> None:
        traced.append(load.fire(row.load, HITS))
        if row.rejects:
            load.fire(row.load, 1, base=99)

    load.expect_recorded(tracer.record(row, work), 1 if row.rejects else HITS)
    added = traced[0].added_to(untraced)
    return added.mean, added.p99, added.worst


def print_table(heading: str, columns: Sequence[str], decimals: int,
                measures: Iterable[tuple[Tracer, Callable[[], tuple[float, ...]]]]) -> int:
    """Returns how many measures failed."""
    failures = 0
    figures = {}
    print(f"\n{heading}\n{'':26}" + "".join(f"{column:>10}" for column in columns))
    for tracer, measure in measures:
        try:
            figures[tracer.name] = measure()
            text = "".join(f"{value:10,.{decimals}f}" for value in figures[tracer.name])
        except load.FAILURES as error:
            text = f"FAILED: {error}"
            failures += 1
        print(f"  {tracer.title:24}{text}")
    pairs = list(zip(figures.get("tapline-bpf", ()), figures.get("bpftrace", ())))
    if pairs and all(a > 0 and b > 0 for a, b in pairs):
        print(f"  {'eBPF over bpftrace':24}" + "".join(f"{a / b:10.2f}" for a, b in pairs))
    return failures


def measure_all(rows: list[str], tracers: list[Tracer]) -> int:
    failures = 0
    for row in (row for row in ROWS if row.name in rows):
        failures += print_table(f"{row.name}: {row.title}", ("mean", "p99", "worst"), 0,
                                [(tracer, partial(cost_per_hit, row, tracer))
                                 for tracer in tracers if tracer.applies(row)])
    for title, jobs in JOB_SETS.items():
        failures += everyday.print_comparison(title, jobs, JOB_NAMES if title in rows else rows,
                                              [tracer.name for tracer in tracers])
    for run in (run for run in RUNS if run.name in rows):
        failures += print_table(f"{run.name}: {run.title}", run.columns, 1,
                                [(tracer, run.measures[tracer.name])
                                 for tracer in tracers if tracer.name in run.measures])
    return failures


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)

    def add_subset(option: str, names: list[str]) -> None:
        def subset(text: str) -> list[str]:
            chosen = text.replace(",", " ").split()
            if not chosen or not set(chosen) <= set(names):
                raise argparse.ArgumentTypeError(f"choose from {', '.join(names)}")
            return chosen
        parser.add_argument(option, type=subset, default=names, help=", ".join(names))

    add_subset("--rows", [*(row.name for row in ROWS), *JOB_SETS, *JOB_NAMES,
                          *(run.name for run in RUNS)])
    add_subset("--peers", [tracer.name for tracer in TRACERS])
    parser.add_argument("--native", nargs="+", type=Path, metavar="MODULE.ko",
                        help="load these into the running kernel, and measure time")
    options = parser.parse_args()
    if not options.native and "tapline_lab=1" not in Path("/proc/cmdline").read_text().split():
        parser.error("this is not a guest of the lab; run 'make bench'")
    return options


def usable_tracers(names: list[str]) -> list[Tracer]:
    usable = []
    for tracer in (tracer for tracer in TRACERS if tracer.name in names):
        if not tracer.installed():
            print(f"Left out, as it is not installed: {tracer.title}.")
        elif tracer.name == "kernel" and not tracefs.has_fprobe_events():
            print(f"Left out, as this kernel has none: {tracer.title}.")
        else:
            usable.append(tracer)
    return usable


def main() -> int:
    options = parse_arguments()
    use_engine("module")
    with ExitStack() as undo:
        for module in options.native or []:
            if subprocess.call(["insmod", module]):
                return 1
            undo.callback(subprocess.call, ["rmmod", module.stem])
        if not options.native:
            subprocess.run(["modprobe", "yardstick"], check=True)
        os.chdir(undo.enter_context(tempfile.TemporaryDirectory()))
        print((NATIVE if options.native else IN_GUEST).format(hits=HITS,
                                                              release=os.uname().release))
        failures = measure_all(options.rows, usable_tracers(options.peers))
    print(f"\n{failures} measurements failed." if failures else
          "\nEach tracer recorded exactly the hits that it should have.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
