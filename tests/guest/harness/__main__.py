# SPDX-License-Identifier: GPL-2.0
"""Usage: python3 -m harness smoke|normal|all TEST...

Runs tests and reports each to the host as it goes, so that a crash can be placed.
"""
import os
import signal
import sys
import time
import traceback
import unittest

from . import system
from .case import mark_of

DEFAULT_SECONDS = 120
# How long past a test's limit the host waits, for cleanups, before it gives the guest up.
GRACE_SECONDS = 60


def allow(seconds):
    seconds *= system.SLOWDOWN
    system.write("/out/.watchdog", seconds + GRACE_SECONDS)
    signal.alarm(seconds)


def gist(problem):
    """One line for the end of the run, which may be all that a CI service keeps of its log."""
    return " ".join(problem.rpartition('  File "')[2].split())[:400]


class Reporter(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.log = system.KernelLog()
        self.results = open("/out/results", "a", buffering=1)
        self.problems = []
        self.started = None

    def out_of_time(self, number, frame):
        # Noted and armed again, since the test, or a subTest(), may catch the exception.
        self.problems.append("It passed its time limit.")
        signal.alarm(GRACE_SECONDS // 6)
        raise AssertionError("out of time")

    def begin(self, name, seconds):
        print("started", name, file=self.results)
        allow(seconds)
        self.started = time.monotonic()

    def conclude(self, name, allowed_log=(), counts=True):
        # Until the next test, this limit covers the class and module fixtures.
        allow(DEFAULT_SECONDS)
        if system.ENGINE == "bpf" and system.is_loaded("tapline"):
            self.problems.append("It left tapline.ko loaded. If it needs that, say @module_only.")
            system.run(["rmmod", "tapline"], status=None)
        complaints = self.log.complaints(allowed_log)
        if complaints:
            self.problems.append("The kernel logged:\n" + "\n".join(complaints[:60]))
        if self.problems or counts:
            took = f" ({time.monotonic() - self.started:.1f} s)" if self.started else ""
            print(f"failed {name}: {gist(self.problems[0])}" if self.problems else f"passed {name}",
                  file=self.results)
            print(f"{'FAIL' if self.problems else 'ok  '} {name}{took}", *self.problems, sep="\n")
        self.problems, self.started = [], None

    def startTest(self, test):
        self.begin(test.id(), mark_of(test, "lab_seconds", DEFAULT_SECONDS))

    def stopTest(self, test):
        for reason in getattr(test, "retries", ()):
            print("retried", f"{test.id()}:", *reason.split(), file=self.results)
        self.conclude(test.id(), getattr(test, "allowed_kernel_log", ()))

    def problem(self, test, text):
        self.problems.append(text)
        if self.started is None:
            # A fixture of a class or a module, for which no stopTest() follows.
            self.conclude(test.id())

    def addError(self, test, error):
        self.problem(test, self._exc_info_to_string(error, test))

    addFailure = addError

    def addSubTest(self, test, subtest, error):
        if error:
            self.problem(test, f"{subtest}\n{self._exc_info_to_string(error, test)}")

    def addSkip(self, test, reason):
        self.problem(test, f"Skipped ({reason}). Say where it applies with @only_on or @not_on.")

    def addExpectedFailure(self, test, error):
        self.problem(test, "An expected failure is still a failure.")

    def addUnexpectedSuccess(self, test):
        self.problem(test, "Marked as an expected failure, but it passed.")


def flatten(suite):
    for test in suite:
        yield from flatten(test) if isinstance(test, unittest.TestSuite) else [test]


def in_scope(test, scope):
    if type(test).__module__ == "unittest.loader":
        # It stands for a file that could not be imported.
        return True
    if mark_of(test, "lab_absent"):
        return False
    if scope == "smoke" and not mark_of(test, "lab_smoke"):
        return False
    return scope == "all" or not mark_of(test, "lab_slow")


def unload_our_modules(reporter):
    """Leaks and stale hooks show when a module goes, so no verdict is given before that."""
    name = "unloading the modules"
    reporter.begin(name, DEFAULT_SECONDS)
    try:
        with open("/proc/modules") as modules:
            # Newest first, so users go before what they use. Out-of-tree ones are tainted O.
            ours = [line.split()[0] for line in modules if "O" in line.partition("(")[2]]
        for module in ours:
            if module not in system.pinned_modules:
                system.unload_module(module)
        if system.IS_DEBUG:
            leaks = system.leaks()
            assert not leaks, f"kmemleak reports:\n{leaks[:20000]}"
            assert not system.lockdep_gave_up(), "lockdep has switched itself off"
    except AssertionError:
        reporter.problems.append(traceback.format_exc())
    reporter.conclude(name, counts=False)


def main(scope, *names):
    reporter = Reporter()
    signal.signal(signal.SIGALRM, reporter.out_of_time)
    allow(DEFAULT_SECONDS)
    tests = flatten(unittest.defaultTestLoader.loadTestsFromNames(names))
    suite = unittest.TestSuite(test for test in tests if in_scope(test, scope))
    os.chdir("/tmp")
    suite.run(reporter)
    unload_our_modules(reporter)
    print("finished", file=reporter.results)


if __name__ == "__main__":
    main(*sys.argv[1:])
