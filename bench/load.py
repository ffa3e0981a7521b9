# SPDX-License-Identifier: GPL-2.0
"""The yardstick module, which makes hits and times them."""
from __future__ import annotations

import subprocess
from pathlib import Path
from typing import NamedTuple

CONTROL = Path("/proc/yardstick")


class BenchError(Exception):
    """A measurement that cannot be trusted, or could not be made."""


# What fails one measurement, and leaves the others to go on.
FAILURES = (BenchError, OSError, subprocess.SubprocessError)


class Cost(NamedTuple):
    """Of one hit, in ns; where the clock counts instructions, those are the same thing."""

    mean: float
    p50: float
    p99: float
    worst: float

    def added_to(self, untraced: Cost) -> Cost:
        return Cost(self.mean - untraced.mean, *(value - untraced.p50 for value in self[1:]))


def numbers(text: str) -> dict[str, int]:
    return {name: int(value) for name, value in (word.split("=") for word in text.split())}


def figures() -> dict[str, int]:
    return numbers(CONTROL.read_text())


def fire(load: str, hits: int, base: int = 64, keys: int = 0) -> Cost:
    CONTROL.write_text(f"{load} {hits} {base} {keys}")
    run = figures()
    cycles = (run["total"] / run["hits"], run["p50"], run["p99"], run["worst"])
    return Cost(*(value * run["run_ns"] / run["run_cycles"] for value in cycles))


def stream(hits: int, rate: int) -> float:
    """Returns the hits a second that it reached. A rate of 0 is no limit."""
    CONTROL.write_text(f"stream {hits} {rate}")
    return hits * 1e9 / figures()["run_ns"]


def expect_recorded(recorded: int, expected: int) -> None:
    if recorded != expected:
        raise BenchError(f"it recorded {recorded} hits, not {expected}")
