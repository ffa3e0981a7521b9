# SPDX-License-Identifier: GPL-2.0
"""Each tracer attaches for a row, calls work(), detaches, and returns how many hits it kept."""
from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator, ParamSpec, TypeVar

from . import load, lttng, tracefs
from .load import BenchError
from .rows import Row

Work = Callable[[], None]
# Files in the current directory, which is a scratch one.
OUTPUT, LOG, PROBES = Path("output"), Path("log"), Path("probes")
PATIENCE_SECONDS = 600
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def use_engine(name: str) -> None:
    os.environ["TAPLINE_ENGINE"] = name


def on_ebpf(measure: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """The same measure of tapline, with the eBPF engine in place of the module."""
    def measure_on_ebpf(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        use_engine("bpf")
        try:
            return measure(*arguments, **options)
        finally:
            use_engine("module")
    return measure_on_ebpf


@contextmanager
def running(command: list[str], armed: str, stop_signal: int | None = signal.SIGINT,
            **environment: str) -> Iterator[int]:
    """Runs a tracer, from when it prints 'armed' to the end of the block. Yields its pid."""
    with LOG.open("w") as log, subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log,
                                                stderr=log, env=os.environ | environment) as child:
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while armed not in LOG.read_text():
                if child.poll() is not None or time.monotonic() > deadline:
                    raise BenchError(f"it did not start: {LOG.read_text()[-600:]}")
                time.sleep(0.02)
            yield child.pid
            if stop_signal:
                child.send_signal(stop_signal)
            child.communicate(timeout=PATIENCE_SECONDS)
            if child.returncode:
                raise BenchError(f"it exited with {child.returncode}: {LOG.read_text()[-600:]}")
        finally:
            child.kill()


def tapline_command(probes: str, *options: str) -> list[str]:
    PROBES.write_text(probes + "\n")
    return ["tapline", "trace", "--format", "json", "-o", str(OUTPUT), "-f", str(PROBES), *options]


def tapline_recorded() -> int:
    *events, last = OUTPUT.read_text().splitlines()
    summary = json.loads(last)["summary"]
    if summary["lost"] or summary["faults"]:
        raise BenchError(f"it lost {summary['lost']} hits and {summary['faults']} values")
    load.expect_recorded(sum('"fields"' in line for line in events), summary["recorded"])
    return int(summary["recorded"])


def bpftrace_recorded() -> int:
    return sum(line[:1].isdigit() for line in OUTPUT.read_text().splitlines())


def floor(row: Row, work: Work, prefix: str = "") -> int:
    load.CONTROL.write_text(f"floor {prefix}{row.floor}")
    try:
        work()
        return load.figures()["floor_recorded"]
    finally:
        load.CONTROL.write_text("floor off")


def hooked_floor(row: Row, work: Work) -> int:
    return floor(row, work, "hook-")


def tapline(row: Row, work: Work, *options: str) -> int:
    with running(tapline_command(row.probe, "-b", "8M", *options), "tapline: armed"):
        work()
    return tapline_recorded()


def tapline_kretprobe(row: Row, work: Work) -> int:
    return tapline(row, work, "--kretprobe")


def run_bpftrace(program: str, work: Work, **environment: str) -> None:
    """When interrupted, bpftrace abandons what is still in its ring. An exit() queues behind it,
    so we end the run by hitting a probe of our own: we give this task the name that it has."""
    program += f" rawtracepoint:task_rename /pid == {os.getpid()}/ {{ exit(); }}"
    own_name = Path("/proc/self/comm")
    with running(["bpftrace", "-o", str(OUTPUT), "-e", program],
                 "__BPFTRACE_NOTIFY_PROBES_ATTACHED", None, __BPFTRACE_NOTIFY_PROBES_ATTACHED="1",
                 BPFTRACE_PERF_RB_PAGES="2048", **environment):
        work()
        own_name.write_text(own_name.read_text().rstrip())


def bpftrace(row: Row, work: Work) -> int:
    run_bpftrace(row.bpftrace, work)
    return bpftrace_recorded()


def record_event(event: str, row: Row, work: Work) -> int:
    with tracefs.instance() as directory:
        with tracefs.enabled(directory / "events" / event, row.condition):
            work()
        return tracefs.entries(directory)


def static_event(row: Row, work: Work) -> int:
    return record_event(f"yardstick/{row.event}", row, work)


def dynamic_event(row: Row, work: Work) -> int:
    with tracefs.dynamic_events([row.unfiltered]):
        return record_event(f"{tracefs.GROUP}/probe0", row, work)


def tapline_event(row: Row, work: Work) -> int:
    kind, _, rest = row.unfiltered.partition(" ")
    event = f"{tracefs.GROUP}/probe0"
    subprocess.run(["tapline", "add", f"{kind}:{event} {rest}"], check=True)
    try:
        return record_event(event, row, work)
    finally:
        subprocess.run(["tapline", "del", event], check=True)


def kretprobe_event(row: Row, work: Work) -> int:
    with tracefs.dynamic_events([row.kretprobe]):
        return record_event(f"{tracefs.GROUP}/probe0", row, work)


def perf(row: Row, work: Work) -> int:
    """perf reads the TRACE_EVENT where there is one, and else the kernel's dynamic event."""
    event = f"yardstick:{row.event}" if row.event else f"{tracefs.GROUP}:probe0"
    command = ["perf", "record", "-aBN", "--no-bpf-event", "--synth=no", "-m", "8M", "-o",
               str(OUTPUT), "-e", event, *(["--filter", row.condition] if row.condition else []),
               "--", "sh", "-c", "echo perf is armed; exec cat"]
    with ExitStack() as stack:
        if not row.event:
            stack.enter_context(tracefs.dynamic_events([row.unfiltered]))
        with running(command, "perf is armed", stop_signal=None):
            work()
    samples = subprocess.run(["perf", "script", "-i", str(OUTPUT), "-F", "tid"], check=True,
                             capture_output=True)
    return len(samples.stdout.splitlines())


@dataclass(frozen=True)
class Tracer:
    name: str
    title: str
    record: Callable[[Row, Work], int]
    applies: Callable[[Row], object]
    program: str = ""
    module: str = ""

    def installed(self) -> bool:
        if self.module and subprocess.run(["modinfo", self.module], capture_output=True).returncode:
            return False
        return not self.program or bool(shutil.which(self.program))


def kernel_can_probe(row: Row) -> bool:
    return not row.alone and tracefs.has_fprobe_events()


TRACERS = (
    Tracer("floor", "floor", floor, lambda row: row.floor),
    Tracer("hook", "floor, hooked by tapline", hooked_floor,
           lambda row: row.floor in ("ring", "entry")),
    Tracer("tapline", "tapline", tapline, lambda row: True),
    Tracer("tapline-bpf", "tapline --engine bpf", on_ebpf(tapline), lambda row: row.bpftrace),
    Tracer("tapline-kretprobe", "tapline --kretprobe", tapline_kretprobe,
           lambda row: row.kretprobe),
    Tracer("tapline-add", "tapline add, into ftrace", tapline_event, lambda row: not row.alone),
    Tracer("bpftrace", "bpftrace", bpftrace, lambda row: row.bpftrace, "bpftrace"),
    Tracer("ftrace", "kernel, static event", static_event, lambda row: row.event),
    Tracer("kernel", "kernel, t or f event", dynamic_event, kernel_can_probe),
    Tracer("kretprobe", "kernel, r event", kretprobe_event, lambda row: row.kretprobe),
    Tracer("perf", "perf", perf, lambda row: row.event or kernel_can_probe(row), "perf"),
    Tracer("lttng", "LTTng, probe by hand", lttng.by_hand, lambda row: row.event, "lttng",
           "yardstick_by_hand"),
    Tracer("lttng-same-step", "LTTng, same build step", lttng.same_step, lambda row: row.event,
           "lttng", "yardstick_by_hand"),
    Tracer("lttng-probe", "add --lttng, t or f", lttng.probe, lambda row: not row.alone, "lttng",
           "tapline_lttng"),
    Tracer("lttng-event", "add --lttng, no rebuild", lttng.no_rebuild, lambda row: row.event,
           "lttng", "yardstick_by_hand"),
)
