# SPDX-License-Identifier: GPL-2.0
"""Sorts the files of tests/guest into boots, and judges what each boot reports."""
from __future__ import annotations

import ast
import shlex
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Callable

from .build import Builder
from .catalog import ENGINES, KERNELS
from .host import CHECKOUT, LabError, progress
from .jobs import Job
from .machine import Guest, GuestFailure
from .tally import Tally

TESTS = CHECKOUT / "tests/guest"
CHECKING_ARGUMENTS = "slub_debug=FZP"
# Only a crash that is QEMU's own fault earns another.
ATTEMPTS = 3
SETTINGS = ("BOOT_ARGS", "CPUS", "ENGINES", "GUESTS", "LTTNG", "ROOT", "SELFTESTS", "SLOW",
            "VMLINUX")


def read_declarations(path: Path) -> tuple[dict[str, Any], bool]:
    """Returns a file's settings and whether it has smoke tests. It never runs on the host."""
    if not path.exists():
        raise LabError(f"tests/guest has no {path.name}")
    tree = ast.parse(path.read_text(), path.name)
    settings = {target.id: ast.literal_eval(node.value)
                for node in tree.body if isinstance(node, ast.Assign)
                for target in node.targets
                if isinstance(target, ast.Name) and target.id in SETTINGS}
    decorators = [ast.unparse(decorator) for node in ast.walk(tree)
                  for decorator in getattr(node, "decorator_list", [])]
    return settings, any(name.split(".")[-1] == "smoke" for name in decorators)


def plan_boots(guest: Guest, names: list[str], scope: str) -> dict[Guest, list[str]]:
    boots: dict[Guest, list[str]] = {}
    # That kernel has KASAN instead.
    checks = "" if "debug" in KERNELS[guest.kernel].configs else CHECKING_ARGUMENTS
    for name in names or sorted(path.stem for path in TESTS.glob("test_*.py")):
        settings, has_smoke = read_declarations(TESTS / f"{name.split('.')[0]}.py")
        usual = [guest.kernel] if KERNELS[guest.kernel].takes_any_test or names else []
        if guest.kernel not in settings.get("GUESTS", usual):
            continue
        if guest.engine not in settings.get("ENGINES", ENGINES):
            continue
        if (scope == "smoke" and not has_smoke) or (scope != "all" and settings.get("SLOW")):
            continue
        arguments = f"{checks} {settings.get('BOOT_ARGS', '')} {guest.append}"
        boot = replace(guest, append=arguments, cpus=settings.get("CPUS", guest.cpus),
                       root=settings.get("ROOT", guest.root), selftests=settings.get("SELFTESTS"),
                       lttng=settings.get("LTTNG", guest.lttng),
                       vmlinux=settings.get("VMLINUX", False))
        boots.setdefault(boot, []).append(name)
    return boots


def read_outcomes(results: Path) -> list[tuple[str, str]]:
    lines = results.read_text().splitlines() if results.exists() else []
    return [line.partition(" ")[::2] for line in lines]


def run_harness(builder: Builder, guest: Guest, command: str, out: Path,
                on_retry: Callable[[str], None]) -> str:
    """Returns what kept the harness from ending well, if anything."""
    for attempts_left in reversed(range(ATTEMPTS)):
        (out / "results").unlink(missing_ok=True)
        try:
            status = guest.run(builder, command, out, on_retry)
            break
        except GuestFailure as failure:
            progress(str(failure))
            has_failed = any(word == "failed" for word, _ in read_outcomes(out / "results"))
            if has_failed or not failure.is_emulators_fault or not attempts_left:
                return failure.brief
            on_retry(failure.brief.splitlines()[0])
    return f"the harness exited with {status}" if status else ""


def run_boot(builder: Builder, guest: Guest, names: list[str], scope: str, out: Path,
             tally: Tally) -> None:
    def note_retry(what: str) -> None:
        tally.add_retry(f"{guest.name}: {what}")

    command = f"cd tests/guest && exec python3 -BuS -m harness {scope} {shlex.join(names)}"
    mishap = run_harness(builder, guest, command, out, note_retry)
    outcomes = read_outcomes(out / "results")
    for word, what in outcomes:
        if word == "retried":
            note_retry(what)
    tally.add(sum(word == "passed" for word, _ in outcomes),
              [f"{guest.name}: {name}" for word, name in outcomes if word == "failed"])
    if mishap or outcomes[-1:] != [("finished", "")]:
        during = f" during {outcomes[-1][1]}" if outcomes and outcomes[-1][0] == "started" else ""
        tally.add(0, [f"{guest.name}: no verdict{during}: {mishap or 'the run ended'}"])


def jobs(builder: Builder, guest: Guest, names: list[str], scope: str, tally: Tally,
         out: Path | None = None) -> list[Job]:
    """One for each boot. scope is smoke, normal or all."""
    def run(boot: Guest, selected: list[str]) -> None:
        with tempfile.TemporaryDirectory(prefix="tapline-results.") as scratch:
            run_boot(builder, boot, selected, scope, out or Path(scratch), tally)

    return [partial(run, boot, selected)
            for boot, selected in plan_boots(guest, names, scope).items()]
