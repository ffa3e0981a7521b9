# SPDX-License-Identifier: GPL-2.0
"""Four ways into LTTng. Each records a row's hits, and returns how many are in the trace."""
from __future__ import annotations

import atexit
import functools
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Callable, Iterator

from .load import BenchError
from .rows import Row

Work = Callable[[], None]
SESSION = "tapline_bench"
TRACE = Path("lttng-trace")
PLAIN_YARDSTICK = "/usr/share/tapline/without-lttng/yardstick.ko"
PATIENCE_SECONDS = 600


def output_of(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise BenchError(f"{command[0]} exited with {done.returncode}: {done.stderr[-600:]}")
    return done.stdout


def lttng(*arguments: str) -> None:
    output_of("lttng", "--no-sessiond", *arguments)


def daemon_answers() -> bool:
    return not subprocess.run(["lttng", "--no-sessiond", "list"], capture_output=True).returncode


@functools.cache
def start_daemon() -> None:
    if daemon_answers():
        return
    daemon = subprocess.Popen(["lttng-sessiond", "--quiet", "--kmod-probes=irq"])
    atexit.register(daemon.wait)
    atexit.register(daemon.terminate)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not daemon_answers():
        if daemon.poll() is not None or time.monotonic() > deadline:
            raise BenchError("lttng-sessiond did not start")
        time.sleep(0.1)


def record(event: str, work: Work, condition: str = "") -> int:
    """With the thread's id, as the other tracers record it."""
    start_daemon()
    shutil.rmtree(TRACE, ignore_errors=True)
    lttng("create", SESSION, "--output", str(TRACE.resolve()))
    try:
        lttng("enable-event", "-k", event, *(["--filter", condition] if condition else []))
        lttng("add-context", "-k", "-t", "tid")
        lttng("start")
        work()
    finally:
        lttng("destroy", SESSION)
    return output_of("babeltrace2", str(TRACE)).count(f" {event}: ")


@contextmanager
def added(probe: str, event: str) -> Iterator[None]:
    output_of("tapline", "add", "--lttng", probe)
    try:
        yield
    finally:
        output_of("tapline", "del", event)


def by_hand(row: Row, work: Work) -> int:
    output_of("modprobe", "yardstick_by_hand")
    return record(f"hand_{row.event}", work, row.condition)


def same_step(row: Row, work: Work) -> int:
    return record(f"yardstick_{row.event}", work, row.condition)


def no_rebuild(row: Row, work: Work) -> int:
    output_of("rmmod", "yardstick")
    output_of("insmod", PLAIN_YARDSTICK)
    try:
        with added(f"yardstick:{row.event}", f"yardstick/{row.event}"):
            return record(f"yardstick_{row.event}", work, row.condition)
    finally:
        output_of("rmmod", "yardstick")
        output_of("modprobe", "yardstick")


def probe(row: Row, work: Work) -> int:
    """The filter is tapline's here, and LTTng's in the others."""
    kind, _, rest = row.probe.partition(" ")
    with added(f"{kind}:{SESSION}/probe {rest}", f"{SESSION}/probe"):
        return record(f"{SESSION}_probe", work)
