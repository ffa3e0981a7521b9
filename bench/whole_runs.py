# SPDX-License-Identifier: GPL-2.0
"""What a whole run costs: attaching, starting and memory. Each measure returns its figures."""
from __future__ import annotations

import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from . import load, tracefs, tracers
from .load import BenchError
from .rows import ROWS, crowd_probes

ATTACHED = 200
BATCH = 10000
BATCHES = 30
SETTLING_SECONDS = 3
ONE_PROBE = next(row for row in ROWS if row.name == "entry")


def firing(what: str) -> list[str]:
    script = Path("fire")
    script.write_text(f"echo {what} >{load.CONTROL}\n")
    return ["/bin/sh", str(script)]


def timed(command: list[str], pause: float = 0) -> tuple[float, float]:
    """Returns ms and peak MB of a second run; the first brings the program in from disk."""
    for seconds in 0, pause:
        time.sleep(seconds)
        start = time.monotonic()
        # A child of this process would inherit its peak; one of time(1) inherits next to none.
        done = subprocess.run(["time", "-f", "%M", "-o", "peak", *command], capture_output=True,
                              text=True, timeout=tracers.PATIENCE_SECONDS)
        took = time.monotonic() - start
        if done.returncode:
            raise BenchError(f"it exited with {done.returncode}: {done.stderr[-600:]}")
    return took * 1000, int(Path("peak").read_text()) / 1024


def tapline_attach() -> tuple[float, ...]:
    probes = "\n".join(crowd_probes(ATTACHED))
    took, _ = timed(tracers.tapline_command(probes, "--", *firing(f"crowd {ATTACHED}")))
    load.expect_recorded(tracers.tapline_recorded(), ATTACHED)
    return (took,)


def kernel_attach() -> tuple[float, ...]:
    with tracefs.instance() as directory:
        start = time.monotonic()
        with tracefs.dynamic_events(crowd_probes(ATTACHED)):
            with tracefs.enabled(directory / "events" / tracefs.GROUP):
                subprocess.run(firing(f"crowd {ATTACHED}"), check=True)
            recorded = tracefs.entries(directory)
        took = time.monotonic() - start
    load.expect_recorded(recorded, ATTACHED)
    return (took * 1000,)


def arm_and_disarm(probe: str) -> tuple[float, float, int]:
    """Returns the ms of each, and how many system calls of true(1) it recorded in between."""
    start = time.monotonic()
    with tracers.running(tracers.tapline_command(probe), "tapline: armed"):
        armed = time.monotonic()
        subprocess.run(["true"], check=True)
        stopping = time.monotonic()
    return ((armed - start) * 1000, (time.monotonic() - stopping) * 1000,
            tracers.OUTPUT.read_text().count('"comm":"true"'))


def tapline_arm_syscalls() -> tuple[float, ...]:
    """The first run brings the programs in from disk."""
    for _ in range(2):
        *raw, calls = arm_and_disarm("raw_syscalls:sys_enter")
    if not calls:
        raise BenchError("it recorded no system call")
    *each, recorded = arm_and_disarm("syscalls:sys_enter_*")
    load.expect_recorded(recorded, calls)
    return *each, *raw


def timed_start(command: list[str]) -> tuple[float, float, float]:
    """A run straight after another may wait for the kernel to free the hooks of that one."""
    at_once, _ = timed(command)
    alone, peak = timed(command, SETTLING_SECONDS)
    return alone, at_once, peak


def tapline_start() -> tuple[float, ...]:
    figures = timed_start(tracers.tapline_command(ONE_PROBE.probe, "--", *firing("fn 1")))
    load.expect_recorded(tracers.tapline_recorded(), 1)
    return figures


def bpftrace_start() -> tuple[float, ...]:
    figures = timed_start(["bpftrace", "-o", str(tracers.OUTPUT), "-e", ONE_PROBE.bpftrace,
                           "-c", " ".join(firing("fn 1"))])
    load.expect_recorded(tracers.bpftrace_recorded(), 1)
    return figures


def tapline_memory() -> tuple[float, ...]:
    """The first measure comes after a lap of the ring, whose pages count once they are read."""
    resident = []
    command = tracers.tapline_command(ONE_PROBE.probe, "-b", "1M")
    with tracers.running(command, "tapline: armed") as pid, tracers.OUTPUT.open("rb") as output:
        printed = 0
        for batch in range(1, BATCHES + 1):
            load.fire("fn", BATCH)
            deadline = time.monotonic() + 30
            while (printed := printed + output.read().count(b"\n")) < batch * BATCH:
                if time.monotonic() > deadline:
                    raise BenchError(f"it printed {printed} of {batch * BATCH} events")
                time.sleep(0.05)
            status = Path(f"/proc/{pid}/status").read_text()
            resident.append(int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024)
    load.expect_recorded(tracers.tapline_recorded(), BATCH * BATCHES)
    return resident[BATCHES // 5 - 1], resident[-1]


@dataclass(frozen=True)
class WholeRun:
    name: str
    title: str
    columns: tuple[str, ...]
    measures: dict[str, Callable[[], tuple[float, ...]]]


WHOLE_RUNS = (
    WholeRun("attach", f"Attach and detach {ATTACHED} function probes, start to exit", ("ms",),
             {"tapline": tapline_attach, "kernel": kernel_attach}),
    WholeRun("arm-syscalls", "ms from start to armed and from Ctrl-C to exit, for "
             "syscalls:sys_enter_* and for raw_syscalls:sys_enter",
             ("arm *", "disarm *", "arm raw", "dis. raw"), {"tapline": tapline_arm_syscalls}),
    WholeRun("start", "One probe, start to exit; tapline's peak includes 16 MB of rings a CPU",
             ("ms", "ms, rerun", "peak MB"),
             {"tapline": tapline_start, "tapline-bpf": tracers.on_ebpf(tapline_start),
              "bpftrace": bpftrace_start}),
    WholeRun("memory", f"Resident MB after {BATCH * BATCHES // 5:,} and {BATCH * BATCHES:,} events",
             ("short", "long"),
             {"tapline": tapline_memory, "tapline-bpf": tracers.on_ebpf(tapline_memory)}),
)
