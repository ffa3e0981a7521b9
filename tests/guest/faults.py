# SPDX-License-Identifier: GPL-2.0
"""Makes allocations fail on the debug kernel: only those under a module's code, in chosen tasks.

To the functions that fail the Nth, a copy to or from user memory counts as an allocation too.
"""
import contextlib
import itertools

from demo import addresses_of, read, symbol_table
from harness import write

SLAB, PAGES, COPIES = KINDS = [f"/sys/kernel/debug/fail{kind}"
                               for kind in ("slab", "_page_alloc", "_usercopy")]
MODULE_AREA = (0xffffffffc0000000, 0xffffffffff000000)
BUDGET = 10**9


def configure(kinds, settings):
    for kind in kinds:
        for name, value in settings.items():
            write(f"{kind}/{name}", value)


def prepare(percent=0):
    """With a percent, that many fail in the tasks of at_random()."""
    configure(KINDS, {"task-filter": "Y", "verbose": 0, "times": BUDGET,
                      "require-start": MODULE_AREA[0], "require-end": MODULE_AREA[1]})
    configure([PAGES], {"min-order": 0, "ignore-gfp-highmem": "N"})
    configure([SLAB, PAGES], {"ignore-gfp-wait": "N", "probability": percent})


def spare_kprobe_removal():
    """The kernel itself warns if it cannot allocate there."""
    start, = addresses_of("disarm_kprobe_ftrace")
    end = min(address for line in symbol_table().splitlines()
              if (address := int(line[:16], 16)) > start)
    configure(KINDS, {"reject-start": start, "reject-end": end})


def count():
    """How many have been made to fail."""
    return sum(BUDGET - int(read(f"{kind}/times")) for kind in KINDS)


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


def each_allocation():
    """Yields 1, 2 and so on, until the loop's body has had no Nth allocation to fail."""
    for n in itertools.count(1):
        before = count()
        yield n
        if count() == before:
            assert n > 1, "no allocation was made to fail"
            return
