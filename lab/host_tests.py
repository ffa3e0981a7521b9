# SPDX-License-Identifier: GPL-2.0
"""Runs tests/host: cmocka programs, and unittest files that drive the CLI."""
from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from . import kernels, roots
from .build import Builder
from .host import CHECKOUT, LabError
from .tally import Tally

TESTS = CHECKOUT / "tests/host"
SECONDS_PER_FILE = 600


def select(names: list[str]) -> tuple[list[str], list[str]]:
    """Returns the cmocka programs and the unittest names that the user's names stand for."""
    names = names or sorted({path.stem for path in TESTS.glob("test_*")
                             if path.suffix in (".c", ".py")})
    programs = [name for name in names if (TESTS / f"{name}.c").exists()]
    scripts = [name for name in names if (TESTS / f"{name.split('.')[0]}.py").exists()]
    for name in set(names) - {*programs, *scripts}:
        raise LabError(f"tests/host has no {name}")
    return programs, scripts


def execute(command: list[str], environment: dict[str, str]) -> tuple[int, str]:
    done = subprocess.run(["timeout", "--foreground", "-k5", str(SECONDS_PER_FILE), *command],
                          cwd=CHECKOUT, env=environment, stdin=subprocess.DEVNULL, text=True,
                          errors="replace", stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return done.returncode, done.stdout


def count(name: str, status: int, output: str, passed: int, failed: list[str],
          tally: Tally) -> None:
    if not failed and (status or not passed):
        failed = [f"exit status {status}" if status else "no test ran"]
    if failed:
        print(output)
    print(f"{'FAIL' if failed else 'ok  '} {name} ({passed} passed)", flush=True)
    tally.add(passed, [f"host: {name}: {case}" for case in failed])


def run_program(program: Path, environment: dict[str, str], tally: Tally) -> None:
    status, output = execute([str(program)], environment)
    failed = set(re.findall(r"^\[ +(?:FAILED|SKIPPED) +\] (\w+)$", output, re.MULTILINE))
    count(program.name, status, output, output.count("[       OK ]"), sorted(failed), tally)


def run_script(name: str, environment: dict[str, str], tally: Tally) -> None:
    status, output = execute([sys.executable, "-B", "-m", "unittest", name], environment)
    failed = sorted(set(re.findall(r"^(?:FAIL|ERROR): (\w+)", output, re.MULTILINE)))
    ran = re.search(r"^Ran (\d+) tests?", output, re.MULTILINE)
    skipped = re.search(r"^(?:OK|FAILED) \(.*skipped=(\d+)", output, re.MULTILINE)
    passed = int(ran[1]) - len(failed) - (int(skipped[1]) if skipped else 0) if ran else 0
    if skipped:
        failed.append(f"{skipped[1]} skipped")
    count(name, status, output, max(passed, 0), failed, tally)


def run(builder: Builder, names: list[str], tally: Tally) -> None:
    programs, scripts = select(names)
    kernel = kernels.fetch("6.12")
    sanitized = builder.directory / "sanitized"
    targets = [sanitized / "tests/host" / name for name in programs]
    if scripts:
        targets.append(sanitized / "tapline")
        targets += [sanitized / "tests/host/programs" / path.stem
                    for path in TESTS.glob("programs/*.c")]
    for target in targets if builder.partial else []:
        # Yesterday's binary must not stand in for one that no longer builds.
        (CHECKOUT / target).unlink(missing_ok=True)
    variables = [f"BUILD={sanitized}", "SANITIZE=1", "CFLAGS=-O1 -g"]
    if targets:
        builder.make([*variables, *map(str, targets)])
    installed = sanitized / "installed"
    if any(name.startswith("test_install") for name in scripts):
        shutil.rmtree(CHECKOUT / installed, ignore_errors=True)
        builder.make([*variables, f"DESTDIR={installed}", "PREFIX=/usr", "install-user"])
    environment = {
        **os.environ,
        "PYTHONPATH": str(TESTS),
        # By default a sanitizer's report ends in status 1, which a test may expect of the CLI.
        "ASAN_OPTIONS": "exitcode=99",
        "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1",
        "TAPLINE": str(CHECKOUT / sanitized / "tapline"),
        "TAPLINE_TEST_PREFIX": str(CHECKOUT / installed / "usr"),
        "TAPLINE_TEST_KDIR": str(kernel.headers),
        "TAPLINE_TEST_BTF": str(kernels.vmlinux(kernel).with_name("btf")),
        "TAPLINE_TEST_PROMTOOL": str(roots.fetch_toolchain("promtool") / "usr/bin/promtool"),
        "TAPLINE_TEST_MODULES": str(builder.collect_modules(kernel, ["install-fixtures"])),
    }
    for name in programs:
        run_program(CHECKOUT / sanitized / "tests/host" / name, environment, tally)
    for name in scripts:
        run_script(name, environment, tally)
