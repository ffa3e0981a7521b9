# SPDX-License-Identifier: GPL-2.0
"""Makes allocations fail on the debug kernel: those under a module's code, in chosen tasks."""
import contextlib
import itertools

from demo import read
from harness import write

SLAB, PAGES, COPIES = (f"/sys/kernel/debug/fail{kind}"
                       for kind in ("slab", "_page_alloc", "_usercopy"))
MODULE_AREA = (0xffffffffc0000000, 0xffffffffff000000)
BUDGET = 10**9
# The kernel shows one when vmalloc() fails. A report of a fault has a headline as well.
BARE_STACK = "^Call Trace:$"


def configure(kinds, settings):
    for kind in kinds:
        for name, value in settings.items():
            write(f"{kind}/{name}", value)


def prepare(percent=0):
    """With a percent, that many fail in the tasks of at_random()."""
    configure([SLAB, PAGES], {"task-filter": "Y", "verbose": 0, "times": BUDGET,
                              "require-start": MODULE_AREA[0], "require-end": MODULE_AREA[1],
                              "ignore-gfp-wait": "N", "probability": percent})
    configure([PAGES], {"min-order": 0, "ignore-gfp-highmem": "N"})
    # Or these would count towards the Nth.
    configure([COPIES], {"require-start": 1, "stacktrace-depth": 0})


def count():
    """How many have been made to fail."""
    return sum(BUDGET - int(read(f"{kind}/times")) for kind in (SLAB, PAGES))


def at_random():
    """A prefix for a command."""
    return ["dash", "-c", 'echo 1 >/proc/self/make-it-fail && exec "$@"', "dash"]


def nth_in_command(n):
    """A prefix for a command."""
    return ["dash", "-c", f'echo {n} >/proc/self/fail-nth && exec "$@"', "dash"]


@contextlib.contextmanager
def nth_in_this_thread(n):
    write("/proc/thread-self/fail-nth", n)
    try:
        yield
    finally:
        write("/proc/thread-self/fail-nth", 0)


def each_allocation(least=1):
    """Yields 1, 2 and so on, until the loop's body has had no Nth allocation to fail."""
    for n in itertools.count(1):
        before = count()
        yield n
        if count() == before:
            assert n > least, "no allocation was made to fail"
            return
