# SPDX-License-Identifier: GPL-2.0
"""The kernel's own tracer, in an instance and an event group that are ours alone."""
from __future__ import annotations

import os
import re
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Iterator

TRACEFS = Path("/sys/kernel/tracing")
GROUP = "tapline_bench"


def has_fprobe_events() -> bool:
    return "f[:[<group>/]" in (TRACEFS / "README").read_text()


def append_dynamic_event(line: str) -> None:
    # Truncating this file would delete everyone's events.
    descriptor = os.open(TRACEFS / "dynamic_events", os.O_WRONLY | os.O_APPEND)
    try:
        os.write(descriptor, line.encode())
    finally:
        os.close(descriptor)


@contextmanager
def dynamic_events(probes: list[str]) -> Iterator[None]:
    """Defines GROUP/probe0 and so on. The probes have no filters."""
    with ExitStack() as undo:
        for index, probe in enumerate(probes):
            kind, _, rest = probe.partition(" ")
            append_dynamic_event(f"{kind}:{GROUP}/probe{index} {rest}")
            undo.callback(append_dynamic_event, f"-:{GROUP}/probe{index}")
        yield


@contextmanager
def instance() -> Iterator[Path]:
    directory = TRACEFS / "instances" / GROUP
    directory.mkdir()
    try:
        (directory / "buffer_size_kb").write_text("4096")
        yield directory
    finally:
        directory.rmdir()


@contextmanager
def enabled(events: Path, condition: str = "") -> Iterator[None]:
    if condition:
        (events / "filter").write_text(condition)
    (events / "enable").write_text("1")
    try:
        yield
    finally:
        (events / "enable").write_text("0")


def entries(directory: Path) -> int:
    return sum(int(count) for stats in directory.glob("per_cpu/*/stats")
               for count in re.findall(r"^entries: (\d+)", stats.read_text(), re.MULTILINE))
