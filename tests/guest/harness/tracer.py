# SPDX-License-Identifier: GPL-2.0
"""Runs tapline and reads its JSON."""
import itertools
import json
import os
import signal
import subprocess

from .system import as_argv, run, wait_until

serial_numbers = itertools.count()


def scratch_file():
    return f"/tmp/harness-{next(serial_numbers)}"


def read(path):
    with open(path, encoding="utf-8") as file:
        return file.read()


def take(path):
    try:
        return read(path)
    finally:
        os.unlink(path)


def tapline(*arguments, status=0, **options):
    """Runs tapline with exactly these arguments; the result has stdout and stderr."""
    return run(["tapline", *arguments], status, **options)


class Trace:
    """The JSON Lines of one run. Making one asserts that every hit is accounted for."""

    def __init__(self, text, stdout="", stderr="", status=0, subcommand="trace"):
        self.stdout, self.stderr, self.status = stdout, stderr, status
        self.lines = [json.loads(line) for line in text.split("\n") if line]
        assert self.lines and "summary" in self.lines[-1], f"no summary at the end:\n{stderr}"
        self.summary = self.lines[-1]["summary"]
        self.events = [line for line in self.lines if "event" in line and "fields" in line]
        self.gaps = [line for line in self.lines if "lost" in line]
        self.notices = [line for line in self.lines if "notice" in line]
        self.rows = [line for line in self.lines if "key" in line]
        for counts in (self.summary, *self.summary["probes"]):
            assert counts["hits"] == counts["filtered"] + counts["recorded"] + counts["lost"], \
                f"hits are not filtered + recorded + lost: {counts}"
        if subcommand == "trace":
            assert len(self.events) == self.summary["recorded"], \
                f"{len(self.events)} events were printed, but the summary is {self.summary}"

    def named(self, event):
        """The events called GROUP/EVENT, or EVENT in any group."""
        return [e for e in self.events if event in (e["event"], e["event"].split("/")[-1])]

    def fields(self, event=None):
        return [e["fields"] for e in (self.named(event) if event else self.events)]

    def values(self, field, event=None):
        return [fields[field] for fields in self.fields(event)]


def json_arguments(subcommand, output, arguments, command):
    words = [subcommand, "--format", "json", "-o", output, *map(str, arguments)]
    return words if command is None else [*words, "--", *as_argv(command)]


def trace(*arguments, command=None, status=0, subcommand="trace", **options):
    """Runs 'tapline trace ARGUMENTS -- COMMAND' to its end."""
    output = scratch_file()
    done = tapline(*json_arguments(subcommand, output, arguments, command), status=status,
                   **options)
    return Trace(take(output), done.stdout, done.stderr, done.returncode, subcommand)


class Background:
    """A tapline that is armed by the time this is made. Use TestCase.start(), or 'with'."""

    def __init__(self, *arguments, command=None, subcommand="trace", prefix=(), wait=True):
        self.subcommand = subcommand
        self.output, self._stdout, self._stderr = scratch_file(), scratch_file(), scratch_file()
        with open(self._stdout, "w") as stdout, open(self._stderr, "w") as stderr:
            self.process = subprocess.Popen(
                [*prefix, "tapline", *self.command_line(arguments, command)],
                stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, start_new_session=True)
        self.pid = self.process.pid
        try:
            if wait:
                self.wait_until_armed()
        except BaseException:
            self.close()
            raise

    def command_line(self, arguments, command):
        return json_arguments(self.subcommand, self.output, arguments, command)

    def wait_until_armed(self):
        wait_until(self._armed, "tapline to arm", seconds=600)

    def _armed(self):
        exited = self.process.poll() is not None
        if "\ntapline: armed" in "\n" + self.stderr:
            return True
        assert not exited, f"tapline exited with {self.process.returncode}:\n{self.stderr}"
        return False

    @property
    def stderr(self):
        return read(self._stderr)

    def wait_for_output(self, text):
        wait_until(lambda: text in read(self.output), f"{text!r} in tapline's output")

    def send_signal(self, number):
        self.process.send_signal(number)

    def wait(self, status=0):
        """Waits for tapline to end by itself, and returns its Trace."""
        actual = self.process.wait()
        assert status in (None, actual), f"tapline exited with {actual}:\n{self.stderr}"
        return Trace(read(self.output), read(self._stdout), self.stderr, actual, self.subcommand)

    def stop(self, status=0):
        """Ends tapline as Ctrl-C does, and returns its Trace."""
        self.send_signal(signal.SIGINT)
        self.send_signal(signal.SIGCONT)
        return self.wait(status)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        if self.process.poll() is None:
            os.killpg(self.pid, signal.SIGKILL)
            self.process.wait()
        for path in filter(os.path.exists, (self.output, self._stdout, self._stderr)):
            os.unlink(path)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()
