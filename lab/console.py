# SPDX-License-Identifier: GPL-2.0
"""Reads the console of a guest that has died."""
from __future__ import annotations

import re

TIMESTAMP = re.compile(r"^\[[ \d.]+\] ?")
HEADLINE = re.compile(r"\b(BUG|Oops|WARNING|INFO|Kernel panic|Unable to handle|UBSAN)\b|"
                      r"general protection fault")
# The unwinder puts a question mark before a mere guess.
PLACE = re.compile(r"(RIP: \w+:|pc : | +)[\w.]+\+0x")
MOST_PLACES = 10


def first_complaint(log: str) -> list[str]:
    """What the kernel first complained of, and where it was then."""
    lines = [TIMESTAMP.sub("", line) for line in log.splitlines()]
    for index, line in enumerate(lines):
        if HEADLINE.search(line):
            places = [later.strip() for later in lines[index + 1:] if PLACE.match(later)]
            return [line, *places[:MOST_PLACES]]
    return []
