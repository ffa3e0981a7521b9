# SPDX-License-Identifier: GPL-2.0
"""Drives tracefs as its users do, for the tests of events that tapline adds to it."""
import os
import re

from demo import ProbeTest, read
from harness import ENGINE, tapline, write

TRACING = "/sys/kernel/tracing"


def append(path, line):
    """Opening dynamic_events or a trigger file with O_TRUNC would empty it."""
    with open(os.open(path, os.O_WRONLY), "wb", buffering=0) as file:
        file.write(line.encode() + b"\n")


def define(line):
    """An event of the kernel's own."""
    append(f"{TRACING}/dynamic_events", line)


def event_file(event, name, instance=TRACING):
    return f"{instance}/events/{event}/{name}"


def enable(*events, instance=TRACING, on=1):
    for event in events:
        write(event_file(event, "enable", instance), on)


def disable(*events, instance=TRACING):
    enable(*events, instance=instance, on=0)


def flagged_lines(instance=TRACING):
    """Pairs of an entry's flags and all that follows its time."""
    return re.findall(r"(?m)^[^#].*? \[\d+\] (\S+) +[\d.]+: (.*)$", read(f"{instance}/trace"))


def lines(instance=TRACING):
    return [text for _, text in flagged_lines(instance)]


def values(instance=TRACING):
    """The lines without their locations."""
    return [re.sub(r": \([^)]*\)", "", text, count=1) for text in lines(instance)]


def clear():
    write(f"{TRACING}/trace", "\n")


def listing():
    return tapline("events").stdout.splitlines()


class EventTest(ProbeTest):
    """Each test ends with no event of tapline's or the kernel's, and an empty buffer."""

    def setUp(self):
        clear()
        if ENGINE == "module":
            self.addCleanup(tapline, "del", "--all")
        if os.path.exists(f"{TRACING}/dynamic_events"):
            self.addCleanup(write, f"{TRACING}/dynamic_events", "\n")
        self.addCleanup(write, f"{TRACING}/set_event", "\n")

    def instance(self, name):
        path = f"{TRACING}/instances/{name}"
        os.mkdir(path)
        self.addCleanup(lambda: os.path.exists(path) and os.rmdir(path))
        return path

    def trigger(self, event, text):
        """Until the test ends."""
        append(event_file(event, "trigger"), text)
        self.addCleanup(append, event_file(event, "trigger"), "!" + text)

    def set_option(self, path, value):
        self.addCleanup(write, path, read(path).split()[0])
        write(path, value)

    def assert_fails(self, arguments, status, *patterns):
        done = tapline(*arguments, status=status)
        self.assertEqual(done.stdout, "")
        for pattern in patterns:
            self.assertRegex(done.stderr, pattern)
