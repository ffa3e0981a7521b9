# SPDX-License-Identifier: GPL-2.0
"""Drives the real lttng-sessiond, and reads its traces with babeltrace2."""
import itertools
import re
import shutil
import subprocess

from demo import ProbeTest
from harness import is_loaded, run, tapline, unload_module, wait_until

# What is left of a line of babeltrace2 after its time, host and CPU.
EVENT = re.compile(r"\[[\d:.]+\] \S+ (\S+): \{ cpu_id = \d+ \}, (.*)")
NUMBERS = itertools.count()


def lttng(*arguments):
    return run(["lttng", "--no-sessiond", *arguments]).stdout


def listed(prefix):
    """The names in 'lttng list -k' that start so, sorted."""
    return sorted(re.findall(rf"^ +({prefix}\S*) \(loglevel", lttng("list", "-k"), re.MULTILINE))


def add(*probes, status=0):
    """Returns what tapline said."""
    return tapline("add", "--lttng", *probes, status=status).stderr


def read_trace(directory):
    """Returns 'NAME { FIELDS }' for each event, with no indexes in arrays."""
    lines = run(["babeltrace2", "--no-delta", directory]).stdout.splitlines()
    return [re.sub(r"\[\d+\] = ", "", " ".join(EVENT.fullmatch(line).groups())) for line in lines]


def holders_of(module):
    with open(f"/sys/module/{module}/refcnt") as file:
        return int(file.read())


def unload_bridge():
    """LTTng lets go of its events a little after their session has gone."""
    if is_loaded("tapline_lttng"):
        wait_until(lambda: not holders_of("tapline_lttng"), "LTTng to let go of the bridge")
        unload_module("tapline_lttng")


def start_daemon(add_cleanup, command, is_ready):
    daemon = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                              stderr=subprocess.DEVNULL)
    add_cleanup(daemon.wait)
    add_cleanup(daemon.terminate)
    wait_until(lambda: daemon.poll() is not None or is_ready(), command[0])
    assert daemon.poll() is None, f"{command[0]} exited with {daemon.returncode}"


class Session:
    def __init__(self, *options):
        self.name = f"session{next(NUMBERS)}"
        self.directory = f"/tmp/{self.name}"
        self.exists = True
        has_url = any(option.startswith("--set-url") for option in options)
        lttng("create", self.name, *options, *([] if has_url else ["--output", self.directory]))

    def __call__(self, command, *arguments):
        """One of the commands that take --session."""
        return lttng(command, "--kernel", "--session", self.name, *arguments)

    def start(self):
        lttng("start", self.name)

    def stop(self):
        """Returns all that lttng said."""
        done = run(["lttng", "--no-sessiond", "stop", self.name])
        return done.stdout + done.stderr

    def destroy(self):
        if self.exists:
            self.exists = False
            lttng("destroy", self.name)

    def finish(self):
        self.destroy()
        return read_trace(self.directory)


class LttngTest(ProbeTest):
    """Has a session daemon, and leaves no event or session behind."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.addClassCleanup(unload_bridge)
        start_daemon(cls.addClassCleanup, ["lttng-sessiond", "--kmod-probes=irq"],
                     lambda: not run("lttng --no-sessiond list", status=None).returncode)

    def setUp(self):
        self.sessions = []

    def tearDown(self):
        """Before the cleanups, since an event may pin a module that one of them unloads."""
        for session in self.sessions:
            session.destroy()
            shutil.rmtree(session.directory, ignore_errors=True)
        tapline("del", "--all")

    def session(self, *options):
        self.sessions.append(Session(*options))
        return self.sessions[-1]

    def record(self, *rule):
        """Starts a session with one rule."""
        session = self.session()
        session("enable-event", *rule)
        session.start()
        return session
