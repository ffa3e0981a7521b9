# SPDX-License-Identifier: GPL-2.0
"""The commands of lab/lab."""
from __future__ import annotations

import argparse
import os
import shlex
import shutil
import signal
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Callable

from bench.jobs import JOB_NAMES, JOB_SETS

from . import guard, guest_tests, host_tests, jobs, kernels, lttng, release
from .build import Builder, module_targets
from .catalog import ENGINES, KERNELS, LTTNG_SUITES
from .host import CHECKOUT, LabError, progress
from .machine import Guest
from .tally import Tally

DEFAULT_KERNEL = "6.12"
# What "make test" runs on a kernel with an engine. The longest starts first, so that the others
# fill the time beside it.
USUAL_RUNS = {
    (DEFAULT_KERNEL, "module"): "normal",
    **{(kernel, "module"): "smoke" for kernel in ("6.1", "6.12-rt", "6.12-arm64", "7.3")},
    **{(kernel, "bpf"): "smoke" for kernel in (DEFAULT_KERNEL, "5.10")},
}
HOUR = 3600
# Not a status that a command is likely to return, as with timeout(1).
LAB_FAILED = 125

Options = argparse.Namespace


def guest_from(options: Options, default_timeout: int) -> Guest:
    if options.engine not in (None, *KERNELS[options.kernel].engines):
        raise LabError(f"the guest {options.kernel} cannot run the {options.engine} engine")
    return Guest(options.kernel, options.timeout or default_timeout, options.append, options.cpus,
                 options.root, lttng=("examples/driver",) if options.lttng else (),
                 engine=options.engine)


def list_kernels(builder: Builder, options: Options) -> int:
    """print the names of the guests"""
    print(*KERNELS)
    return 0


def modules(builder: Builder, options: Options) -> int:
    """build every module for a guest, and print where they are"""
    kernel = kernels.fetch(options.kernel)
    print(builder.collect_modules(kernel, module_targets(kernel)))
    return 0


def lint_kmod(builder: Builder, options: Options) -> int:
    """build our modules with W=1 and sparse"""
    checker = CHECKOUT / "mk/sparse"
    kernel = kernels.fetch(options.kernel)
    bridge = lttng.fetch(kernel).variables if options.kernel in LTTNG_SUITES else []
    with tempfile.TemporaryDirectory() as scratch:
        # Kbuild cannot take every path that the checkout may have.
        flags = f"W=1 C=2 CHECK={shutil.copy(checker, scratch)}"
        Builder(builder.directory / "lint").make_for(kernel, ["kmod", *bridge], flags)
    return 0


def run(builder: Builder, options: Options) -> int:
    """run a bash command line, or a program with its arguments, in a guest"""
    if not any(options.words):
        raise LabError("no command was given; try: make run CMD='uname -a'")
    command = options.words[0] if len(options.words) == 1 else shlex.join(options.words)
    return guest_from(options, 300).run(builder, command, options.out)


def shell(builder: Builder, options: Options) -> int:
    """open a root shell in a guest"""
    script = None if sys.stdin.isatty() else sys.stdin.read()
    return guest_from(options, 8 * HOUR).run(builder, script, options.out)


def test_host(builder: Builder, options: Options) -> int:
    """run the named host tests, or all"""
    tally = Tally()
    host_tests.run(builder, options.words, tally)
    return tally.report()


def test_guest(builder: Builder, options: Options) -> int:
    """run the named guest tests, or all, on one kernel"""
    tally = Tally()
    scope = "smoke" if options.smoke else "all" if options.slow or options.words else "normal"
    guest = replace(guest_from(options, 6 * HOUR),
                    engine=options.engine or KERNELS[options.kernel].engines[0])
    for job in guest_tests.jobs(builder, guest, options.words, scope, tally, options.out):
        job()
    return tally.report()


def test_release(builder: Builder, options: Options) -> int:
    """install from a clone and a tarball, and the Debian packages in a guest"""
    tally = Tally()
    for job in release.jobs(builder, options.words, tally):
        job()
    return tally.report()


def every_run() -> dict[tuple[str, str], str]:
    """The kernels that the lab builds are there to try the module."""
    return {(name, engine): kernel.widest_scope for name, kernel in KERNELS.items()
            for engine in kernel.engines if engine == "module" or not kernel.configs}


def test(builder: Builder, options: Options) -> int:
    """run the host tests, and the guest tests on every kernel"""
    tally = Tally()
    parts: list[jobs.Job] = [lambda: host_tests.run(builder, [], tally)]
    for (kernel, engine), scope in (every_run() if options.all else USUAL_RUNS).items():
        guest = Guest(kernel, 6 * HOUR if options.all else HOUR, engine=engine)
        parts += guest_tests.jobs(builder, replace(guest, label=f"[{guest.name}] "), [], scope,
                                  tally)
    if options.all:
        # It is slow, and that guest's widest scope leaves out what is.
        clang = Guest("6.12-clang", HOUR, engine="module", label="[6.12-clang] ")
        parts += guest_tests.jobs(builder, clang, ["test_lines_kernel"], "all", tally)
        parts += release.jobs(builder, [], tally)
    jobs.run_all(parts)
    return tally.report()


def bench_needs_lttng(words: list[str]) -> bool:
    """Its first use builds it, so a guest gets it only if a row and a peer may want it."""
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--rows", default="all")
    parser.add_argument("--peers", default="lttng")
    chosen, _ = parser.parse_known_args(words)
    rows = set(chosen.rows.replace(",", " ").split())
    return "lttng" in chosen.peers and not rows <= {*JOB_SETS, *JOB_NAMES}


def bench(builder: Builder, options: Options) -> int:
    """run the benchmarks in a guest whose clock counts instructions"""
    # The other tracers are packaged in a root for x86-64 only.
    root = options.root or ("peers" if KERNELS[options.kernel].arch == "amd64" else None)
    guest = replace(guest_from(options, HOUR), cpus=1, root=root, count_instructions=True)
    has_lttng = options.kernel in LTTNG_SUITES and lttng.root_for(options.kernel) == root
    if has_lttng and bench_needs_lttng(options.words):
        guest = replace(guest, lttng=("bench/yardstick",))
    return guest.run(builder, f"exec python3 -Bu -m bench {shlex.join(options.words)}", options.out)


def parse_arguments() -> Options:
    parser = argparse.ArgumentParser(prog="lab/lab", description="See docs/lab.md.")
    parser.add_argument("--build", type=Path, default=os.environ.get("BUILD", "build"),
                        help="the build directory, from the top of the checkout")
    parser.add_argument("--partial", action="store_true", help="go on without what fails to build")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, handler: Callable[[Builder, Options], int], boots: bool = False,
            words: str | None = None) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=handler.__doc__)
        command.set_defaults(handler=handler)
        if boots or handler in (modules, lint_kmod):
            command.add_argument("-k", "--kernel", default=DEFAULT_KERNEL, choices=KERNELS)
        if boots:
            command.add_argument("--engine", choices=ENGINES, help="the guest's TAPLINE_ENGINE")
            command.add_argument("--append", default="", help="more kernel arguments")
            command.add_argument("--cpus", type=int, default=2)
            command.add_argument("--timeout", type=int, metavar="SECONDS")
            command.add_argument("--root", help="'peers' has other tracers")
            command.add_argument("--lttng", action="store_true",
                                 help="with LTTng, which is built the first time")
            command.add_argument("--out", type=Path, help="a directory to write to, as /out")
        if words:
            command.add_argument("words", nargs="*", metavar=words)
        return command

    add("kernels", list_kernels)
    add("modules", modules)
    add("lint-kmod", lint_kmod)
    add("run", run, boots=True, words="COMMAND")
    add("shell", shell, boots=True)
    add("test-host", test_host, words="TEST")
    guest = add("test-guest", test_guest, boots=True, words="TEST")
    guest.add_argument("--slow", action="store_true", help="include the slow tests")
    guest.add_argument("--smoke", action="store_true", help="run only the smoke tests")
    add("test-release", test_release, words="TEST")
    add("test", test).add_argument("--all", action="store_true", help="every test everywhere")
    add("bench", bench, boots=True, words="OPTION")
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    # Unprivileged users of a guest must be able to read what is unpacked and built here.
    os.umask(0o022)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        # "make help" lists the kernels, maybe before there is a compiler to build the guard with.
        if options.handler is not list_kernels:
            guard.install()
        return int(options.handler(Builder(options.build, options.partial), options))
    except LabError as error:
        progress(str(error))
        return LAB_FAILED
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
