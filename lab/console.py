# SPDX-License-Identifier: GPL-2.0
"""Reads the console of a guest that has died."""
from __future__ import annotations

import re

TIMESTAMP = re.compile(r"^\[[ \d.]+\] ?")
HEADLINE = re.compile(r"\b(BUG|Oops|int3|WARNING|INFO|Kernel panic|Unable to handle|UBSAN)\b|"
                      r"general protection fault")
# The unwinder puts a question mark before a mere guess.
PLACE = re.compile(r"(RIP: \w+:|pc : | +)[\w.]+\+0x")
MOST_PLACES = 10
# An oops marks the byte after a breakpoint, since the CPU has moved on to it.
BREAKPOINT = re.compile(r"\bint3: 0000 \[#1\].*?\bCode: [0-9a-f ]*([0-9a-f]{2}) <", re.DOTALL)


def first_complaint(log: str) -> list[str]:
    """What the kernel first complained of, and where it was then."""
    lines = [TIMESTAMP.sub("", line) for line in log.splitlines()]
    for index, line in enumerate(lines):
        if HEADLINE.search(line):
            places = [later.strip() for later in lines[index + 1:] if PLACE.match(later)]
            return [line, *places[:MOST_PLACES]]
    return []


def died_of_stale_breakpoint(log: str) -> bool:
    """QEMU drops translated code before a store to it, and another vCPU may translate it again in
    between. If the store takes away a breakpoint, that vCPU then traps on one that is not there."""
    complaint = first_complaint(log)
    found = BREAKPOINT.search(log)
    return bool(complaint and "int3" in complaint[0] and found and found[1] != "cc")
