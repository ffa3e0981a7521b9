# SPDX-License-Identifier: GPL-2.0
"""What a hit costs when it goes into statistics. The first hit of each key is in the figures."""
from __future__ import annotations

import json
import re
from dataclasses import dataclass
from functools import partial
from typing import Callable

from . import load, tracers
from .rows import HITS
from .tracers import OUTPUT, Work
from .whole_runs import WholeRun


@dataclass(frozen=True)
class Job:
    name: str
    title: str
    load: str
    arguments: tuple[str, ...]
    bpftrace: str
    # Finds counts in bpftrace's output, which add up to 'counted'. Without it, any map will do.
    counts: str = ""
    keys: int = 1
    hits: int = HITS
    counted: int = HITS


def tapline(job: Job, work: Work) -> None:
    with tracers.running(["tapline", "stat", "--format", "json", "-o", str(OUTPUT), "--strict",
                          *job.arguments], "tapline: armed"):
        work()
    rows = [row for row in map(json.loads, OUTPUT.read_text().splitlines()) if "key" in row]
    load.expect_recorded(sum(row["count"] for row in rows), job.counted)
    keys = {tuple(row["key"].values()) for row in rows}
    if len(keys) != job.keys:
        raise load.BenchError(f"it has {len(keys)} keys, not {job.keys}")


def bpftrace(job: Job, work: Work) -> None:
    tracers.run_bpftrace(job.bpftrace, work, BPFTRACE_MAX_MAP_KEYS=str(max(job.keys, 4096)))
    text = OUTPUT.read_text()
    if job.counts:
        load.expect_recorded(sum(map(int, re.findall(job.counts, text))), job.counted)
    elif "@[" not in text:
        raise load.BenchError("its map is empty")


def cost_per_hit(job: Job, tracer: Callable[[Job, Work], None]) -> tuple[float, ...]:
    fire = partial(load.fire, job.load, job.hits, keys=job.keys)
    untraced = fire()
    traced: list[load.Cost] = []
    tracer(job, lambda: traced.append(fire()))
    added = traced[0].added_to(untraced)
    return added.mean, added.p99, added.worst


def count_by(keys: int, intervals: bool = False) -> Job:
    hits = max(HITS, 10 * keys)
    return Job("count-intervals" if intervals else f"count-{keys}",
               f"A count by an integer, with {keys:,} keys and {hits:,} hits" +
               (", read every second" if intervals else ""),
               "tp", ("t yard_irq", "--by", "vector", "--keys", str(max(keys, 4096)),
                      *(("-i", "1") if intervals else ())),
               "rawtracepoint:yard_irq { @[(uint32)arg0] = count(); }", r"\]: (\d+)",
               keys, hits, hits)


JOBS = (
    Job("last", "The last time by thread, with 1 hit in 4 passing the filter", "tp",
        ("t yard_irq if irq == 65", "--by", "tid", "--last", "time"),
        "rawtracepoint:yard_irq /(uint32)arg1 == 65/ { @[tid] = nsecs; }", counted=HITS // 4),
    *map(count_by, (10, 1000, 100000)),
    count_by(10, intervals=True),
    Job("histogram", "A histogram of an argument, by task name", "tp",
        ("t yard_irq", "--by", "comm", "--hist", "irq"),
        "rawtracepoint:yard_irq { @[comm] = hist((uint32)arg1); }", r"(\d+) \|"),
    Job("latency", "A latency histogram of a function, by task name", "fn",
        ("f yard_call%return", "--by", "comm", "--hist", "duration"),
        "fentry:yardstick:yard_call { @start[tid] = nsecs; } "
        "fexit:yardstick:yard_call /@start[tid]/ "
        "{ @[comm] = hist(nsecs - @start[tid]); delete(@start, tid); }", r"(\d+) \|"),
    Job("span", "A histogram of spans, from each hit of a tracepoint to the next", "tp",
        ("t yard_irq", "--until", "t yard_irq", "--hist", "duration"),
        "rawtracepoint:yard_irq { $start = @start[tid]; if ($start) { @ = hist(nsecs - $start); } "
        "@start[tid] = nsecs; }", r"(\d+) \|", counted=HITS - 1),
)

AGGREGATES = tuple(
    WholeRun(job.name, job.title, ("mean", "p99", "worst"),
             {"tapline": partial(cost_per_hit, job, tapline),
              "bpftrace": partial(cost_per_hit, job, bpftrace)})
    for job in JOBS)
