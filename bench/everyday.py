# SPDX-License-Identifier: GPL-2.0
"""Runs a job's load under each tracer, checks what the tracer saw, and compares their costs."""
from __future__ import annotations

import json
import os
import re
import signal
import subprocess
from collections import Counter
from statistics import geometric_mean
from typing import Callable, Sequence

from . import load, tracefs, tracers
from .jobs import Job
from .load import BenchError
from .tracers import OUTPUT, Work

WARM_UP, ROUNDS = 200, 4000
# How far other tasks may raise a count that cannot leave them out.
OTHERS_SHARE = 0.05
# The timer's phase decides whether the first and last samples fall within the load.
SAMPLES_SLACK = 0.02
ATTEMPTS = 3

# What the load says of itself, such as its pid.
Facts = dict[str, int]
# Hits, by the thread and the values as the tracer prints them. A row of statistics has no thread.
Seen = Counter[tuple[str, str]]


def filled(text: str, facts: Facts) -> str:
    return re.sub(r"<(\w+)>", lambda word: str(facts[word[1]]), text)


def tapline(job: Job, facts: Facts, work: Work) -> Seen:
    subcommand, *arguments = (filled(word, facts) for word in job.tapline)
    with tracers.running(["tapline", subcommand, "--format", "json", "-o", str(OUTPUT), *arguments],
                         "tapline: armed"):
        work()
    text = OUTPUT.read_text()
    *lines, last = text.splitlines()
    summary = json.loads(last)["summary"]
    if summary["lost"]:
        raise BenchError(f"it lost {summary['lost']} hits")
    if job.accepts == "odd" and summary["filtered"] < WARM_UP + ROUNDS:
        raise BenchError(f"it filtered {summary['filtered']} hits of {WARM_UP + ROUNDS}")
    for event, counter in job.counted:
        count = sum(probe[counter] for probe in summary["probes"] if probe["event"] == event)
        if count < (WARM_UP + ROUNDS) * job.hits_per_round:
            raise BenchError(f"{event} has only {count} hits as {counter}")
    if job.aggregates:
        return Counter({("", json.dumps(row["key"])): row["count"]
                        for row in map(json.loads, lines) if "key" in row})
    return Counter(re.findall(r'"tid":(\d+),.*?"fields":(.*)', text))


def bpftrace(job: Job, facts: Facts, work: Work) -> Seen:
    tracers.run_bpftrace(filled(job.bpftrace, facts), work, BPFTRACE_MAX_STRLEN="64")
    text = OUTPUT.read_text()
    if not job.aggregates:
        # A stack follows its event, on indented lines.
        return Counter(re.findall(r"^\d+ (\d+) (.*(?:\n[ \t].*)*)", text, re.MULTILINE))
    seen: Seen = Counter()
    for key, value in re.findall(r"^@(\[[^]]*\])?:(.*(?:\n[\[(].*)*)", text, re.MULTILINE):
        buckets = re.findall(r"(\d+) \|", value)
        seen["", key] += sum(map(int, buckets or [value])) // job.weight
    return seen


def ftrace(job: Job, facts: Facts, work: Work) -> Seen:
    with tracefs.instance() as directory:
        with tracefs.enabled(directory / "events" / job.ftrace):
            work()
        return Counter(re.findall(r"-(\d+) +\[\d+\] \S+ +[\d.]+: (.*)",
                                  (directory / "trace").read_text()))


TRACERS: dict[str, Callable[[Job, Facts, Work], Seen]] = {
    "tapline": tapline, "tapline-bpf": tracers.on_ebpf(tapline), "bpftrace": bpftrace,
    "ftrace": ftrace}
# Each engine is set against the cheapest of its peers.
PEERS = {"tapline": ("bpftrace", "ftrace"), "tapline-bpf": ("bpftrace",)}
RATIO_HEADINGS = {"tapline": "ratio", "tapline-bpf": "bpf ratio"}
COLUMN = 12


def samples_in(job: Job, times: Facts) -> float:
    return times["traced_ns"] * job.hz / 1e9


def check(job: Job, facts: Facts, times: Facts, seen: Seen) -> None:
    """Raises unless the tracer saw each hit of the load once, and with the right values."""
    threads = ("", str(facts["pid"]), str(facts["partner"]))
    words = [re.compile(rf"(?<![^\W_]){re.escape(word)}\b")
             for word in filled(job.shows, facts).split()]
    loads = [(values, hits) for (thread, values), hits in seen.items() if thread in threads]
    right = sum(hits for values, hits in loads if all(word.search(values) for word in words))
    expected = 1 if job.accepts == "odd" else (WARM_UP + ROUNDS) * job.hits_per_round
    if job.hz:
        expected = round(samples_in(job, times) * (WARM_UP + ROUNDS) / ROUNDS * (1 - SAMPLES_SLACK))
    if not ((job.counts_others or job.hz) and expected <= right <= expected * (1 + OTHERS_SHARE)):
        load.expect_recorded(right, expected)
    if job.accepts and (wrong := sum(hits for _, hits in loads) - right):
        raise BenchError(f"its filter accepted {wrong} hits that it should have rejected")


def run_load(job: Job, tracer: str) -> Facts:
    """Returns the load's times. See programs/everyday.c for its side of this."""
    command = ["everyday", job.load, str(WARM_UP), str(ROUNDS), *(["odd"] if job.accepts else [])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        def wait_for_stop() -> None:
            if not os.WIFSTOPPED(os.waitpid(child.pid, os.WUNTRACED)[1]):
                raise BenchError("the load ended early")

        def work() -> None:
            child.send_signal(signal.SIGCONT)
            wait_for_stop()

        try:
            assert child.stdout
            wait_for_stop()
            facts = load.numbers(child.stdout.readline())
            seen = TRACERS[tracer](job, facts, work)
            child.send_signal(signal.SIGCONT)
            times = load.numbers(child.stdout.read())
        finally:
            child.kill()
    if not times["preemptions"] and not job.counted:
        check(job, facts, times, seen)
    return times


def cost_per_round(job: Job, tracer: str) -> float:
    """A run in which the kernel's throttling of real-time tasks let another task in is void."""
    for _ in range(ATTEMPTS):
        times = run_load(job, tracer)
        if not times["preemptions"]:
            return (times["traced_ns"] - times["untraced_ns"]) / (samples_in(job, times) or ROUNDS)
    raise BenchError(f"the load was preempted in each of {ATTEMPTS} runs")


def tracers_for(job: Job) -> list[str]:
    return [name for name in TRACERS if name != "ftrace" or job.ftrace]


def print_row(start: str, cells: Sequence[str]) -> None:
    print((f"  {start:24}" + "".join(f"{cell:>{COLUMN}}" for cell in cells)).rstrip())


def print_summary(ratios: dict[str, dict[str, float]], job_count: int, first_column: int) -> None:
    """For each engine that has a ratio for every job."""
    for column, of_job in enumerate(ratios.values(), first_column):
        if len(of_job) == job_count:
            worst = max(of_job, key=of_job.__getitem__)
            print_row("Geometric mean", [""] * column + [f"{geometric_mean(of_job.values()):.2f}"])
            print_row(f"Worst: {worst}", [""] * column + [f"{of_job[worst]:.2f}"])


def print_comparison(title: str, jobs: Sequence[Job], chosen: Sequence[str],
                     usable: Sequence[str]) -> int:
    """Measures the chosen jobs with the usable tracers. Returns how many measures failed."""
    columns = [name for name in TRACERS if name in usable]
    wanted = [job for job in jobs if job.name in chosen]
    if not columns or not wanted:
        return 0
    # Only of the jobs that all of an engine's peers have done.
    ratios: dict[str, dict[str, float]] = {engine: {} for engine in PEERS if engine in columns}
    print(f"\n{title}: added to one round of {ROUNDS:,}, or by one sample; tapline's ratio is to "
          "the best peer, and on eBPF to bpftrace")
    print_row(f"{'':18}load", [*columns, *(RATIO_HEADINGS[engine] for engine in ratios)])
    failures = 0
    for job in wanted:
        costs, errors = {}, []
        for tracer in (name for name in tracers_for(job) if name in columns):
            try:
                costs[tracer] = cost_per_round(job, tracer)
            except load.FAILURES as error:
                errors.append(f"    {tracer} FAILED: {error}")
        cells = [f"{costs[name]:,.0f}" if name in costs else "" for name in columns]
        for engine in ratios:
            peers = set(PEERS[engine]) & set(tracers_for(job))
            best = min((costs[peer] for peer in peers & set(costs)), default=0)
            # In ns, noise can make a small cost negative.
            has_ratio = min(best, costs.get(engine, 0)) > 0
            cells.append(f"{costs[engine] / best:.2f}" if has_ratio else "")
            if has_ratio and peers <= set(costs):
                ratios[engine][job.name] = costs[engine] / best
        print_row(f"{job.name:18}{job.load}", cells)
        for text in errors:
            print(text)
        failures += len(errors)
    print_summary(ratios, len(jobs), len(columns))
    return failures
