# SPDX-License-Identifier: GPL-2.0
"""What explain and calls cost the tasks that they are not about, and what waits and spans cost."""
from __future__ import annotations

from functools import partial

from . import load, tracers
from .everyday import cost_per_round
from .jobs import Job
from .rows import crowd_probes
from .whole_runs import WholeRun, firing, timed

CROWD = 2000
# The loads never call it.
IDLE_ROOT = "f ksys_sync%return"


def quiet_job(load_name: str, command: tuple[str, ...], *counted: tuple[str, str]) -> Job:
    return Job("", load_name, command, "", "", 2 if load_name == "pipe" else 1, counted=counted)


def per_hit(*jobs: Job) -> tuple[float, ...]:
    return tuple(cost_per_round(job, "tapline") / job.hits_per_round for job in jobs)


EVIDENCE = ("explain/switch", "recorded"), ("explain/waking", "recorded")
WAKE_UPS = (
    quiet_job("pipe", ("explain", IDLE_ROOT), *EVIDENCE),
    quiet_job("pipe", ("trace", "wakeup if duration > 10s"), ("waits/wakeup", "filtered")),
    quiet_job("pipe", ("trace", "offcpu if duration > 10s"), ("waits/offcpu", "filtered")),
    quiet_job("pipe", ("explain", "wakeup if duration > 10s"), *EVIDENCE),
)
READ_EXIT = "fprobes/vfs_read__exit", "filtered"
CALLEES = (
    quiet_job("read", ("calls", IDLE_ROOT, "vfs_read"), READ_EXIT),
    quiet_job("read", ("trace", "f vfs_read%return if count == 1"), READ_EXIT),
    quiet_job("read", ("trace", "f vfs_read%return if duration > 10s"), READ_EXIT),
)


def arm_crowd() -> tuple[float, ...]:
    figures = []
    for suffix in " ", "%return ":
        probes = "\n".join(probe.replace(" index", f"{suffix}index")
                           for probe in crowd_probes(CROWD))
        figures.append(timed(tracers.tapline_command(probes, "--", *firing(f"crowd {CROWD}")))[0])
        load.expect_recorded(tracers.tapline_recorded(), CROWD)
    return tuple(figures)


ANALYSES = (
    WholeRun("wake-ups", "Added to a wake-up with its switch: by explain outside its calls, by "
             "wakeup and offcpu that reject it, and by explain wakeup",
             ("explain", "wakeup", "offcpu", "both"), {"tapline": partial(per_hit, *WAKE_UPS)}),
    WholeRun("callees", "Added to a function: as a callee outside its root, and as an exit that is "
             "rejected for an argument or for its duration",
             ("callee", "argument", "duration"), {"tapline": partial(per_hit, *CALLEES)}),
    WholeRun("arm-exits", f"ms from start to exit with {CROWD:,} probes", ("entries", "exits"),
             {"tapline": arm_crowd}),
)
