# SPDX-License-Identifier: GPL-2.0
"""The base class of guest tests, and the decorators that say where and when a test runs."""
import unittest

from . import system, tracer

GUESTS = ("5.10", "6.1", "6.12", "6.12-rt", "6.12-arm64", "6.12-debug", "6.12-clang", "6.12-bare",
          "7.3")


def marker(name, value):
    def mark(target):
        setattr(target, name, value)
        return target
    return mark


def check_names(guests):
    assert set(guests) <= set(GUESTS), f"{guests} are not all among {GUESTS}"


def only_if(applies):
    return (lambda target: target) if applies else marker("lab_absent", True)


def only_on(*guests):
    check_names(guests)
    return only_if(system.GUEST in guests)


def not_on(*guests):
    check_names(guests)
    return only_on(*set(GUESTS) - set(guests))


def module_only(reason):
    assert isinstance(reason, str), "say what only the module has"
    return only_if(system.ENGINE == "module")


def bpf_only(reason):
    assert isinstance(reason, str), "say what only the eBPF engine has"
    return only_if(system.ENGINE == "bpf")


# Before Linux 6.7, eBPF is not told what kprobes miss, and there the fixtures get only kprobes.
counting_misses = only_if(system.ENGINE == "module" or system.GUEST not in ("5.10", "6.1"))


def time_limit(seconds):
    return marker("lab_seconds", seconds)


slow = marker("lab_slow", True)
smoke = marker("lab_smoke", True)


def mark_of(test, name, default=False):
    """A method's mark, or else its class's."""
    method = getattr(test, test.id().rpartition(".")[2], None)
    return getattr(method, name, getattr(test, name, default))


class TestCase(unittest.TestCase):
    maxDiff = 4000
    # Loaded before the class's first test and unloaded after its last. On eBPF, "tapline" is not.
    modules = ()
    allowed_kernel_log = ()
    retries = ()

    @classmethod
    def setUpClass(cls):
        for module in cls.modules:
            if module == "tapline" and system.ENGINE == "bpf":
                continue
            system.load_module(module)
            cls.addClassCleanup(system.unload_module, module)

    def load_module(self, module, *parameters):
        """Loads a module until the end of this test."""
        system.load_module(module, *parameters)
        self.addCleanup(system.unload_module, module)

    def start(self, *arguments, **options):
        """Starts tapline and waits until it is armed. It does not outlive this test."""
        background = tracer.Background(*arguments, **options)
        self.addCleanup(background.close)
        return background

    def note_retry(self, reason):
        """Call it before trying a step again. The run's verdict counts each such call."""
        self.retries = (*self.retries, reason)

    def allow_kernel_log(self, pattern):
        self.allowed_kernel_log = (*self.allowed_kernel_log, pattern)
