# SPDX-License-Identifier: GPL-2.0
"""Runs the parts of a test run side by side. A guest's tests keep about one core busy."""
from __future__ import annotations

import os
import threading
from collections import deque
from typing import Callable, Iterable

from .host import LabError

Job = Callable[[], None]
# Each guest may take 2 GB.
MOST_AT_ONCE = 4


def run_all(jobs: Iterable[Job]) -> None:
    """Starts no further job once one has raised, and raises that in the end."""
    waiting = deque(jobs)
    errors: list[Exception] = []

    def work() -> None:
        while not errors:
            try:
                job = waiting.popleft()
            except IndexError:
                return
            try:
                job()
            except Exception as error:
                errors.append(error)

    # As daemons they end on Ctrl-C, and their guests with them.
    workers = [threading.Thread(target=work, daemon=True) for _ in range(worker_count())]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    if errors:
        raise errors[0]


def worker_count() -> int:
    wanted = os.environ.get("TAPLINE_JOBS")
    if wanted is None:
        return min(len(os.sched_getaffinity(0)), MOST_AT_ONCE)
    if not wanted.isdigit() or not int(wanted):
        raise LabError(f"TAPLINE_JOBS is '{wanted}'; it should be a count, such as 1")
    return int(wanted)
