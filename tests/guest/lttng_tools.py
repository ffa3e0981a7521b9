# SPDX-License-Identifier: GPL-2.0
"""Drives the real lttng-sessiond, and reads its traces with babeltrace2."""
import ctypes
import glob
import itertools
import re
import shutil
import subprocess
from xml.etree import ElementTree

from demo import ProbeTest
from harness import is_loaded, run, tapline, unload_module, wait_until

# What is left of a line of babeltrace2 after its time, host and CPU.
EVENT = re.compile(r"\[[\d:.]+\] \S+ (\S+): \{ cpu_id = \d+ \}, (.*)")
NUMBERS = itertools.count()


def lttng(*arguments):
    return run(["lttng", "--no-sessiond", *arguments]).stdout


def listing(what, element):
    """The texts of an element in 'lttng list'. Only the XML is the same in every version."""
    root = ElementTree.fromstring(lttng("--mi=xml", "list", what))
    return [found.text for found in root.iterfind(f".//{{*}}{element.replace('/', '/{*}')}")]


def listed(prefix):
    """The names of the kernel's events that start so, sorted."""
    return sorted(name for name in listing("-k", "event/name") if name.startswith(prefix))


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

    def is_active(self):
        return listing(self.name, "session/enabled") == ["true"]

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


class Listener:
    """Takes the notifications of the one trigger that there is. Only liblttng-ctl can."""
    SIGNED, STRING = 1, 5

    def call(self, name, *arguments, returns=ctypes.c_void_p):
        function = getattr(self.library, f"lttng_{name}")
        function.restype = returns
        result = function(*arguments)
        return ctypes.c_void_p(result) if returns is ctypes.c_void_p else result

    def fetch(self, name, *arguments, gives=ctypes.c_void_p):
        """For a call whose last argument is its output."""
        output = gives()
        status = self.call(name, *arguments, ctypes.byref(output), returns=ctypes.c_int)
        assert status == (10 if name == "list_triggers" else 0), (name, status)
        return output

    def __enter__(self):
        self.library = ctypes.CDLL(glob.glob("/usr/lib/*/liblttng-ctl.so.*")[0])
        endpoint = ctypes.c_void_p.in_dll(self.library,
                                          "lttng_session_daemon_notification_endpoint")
        self.channel = self.call("notification_channel_create", endpoint)
        trigger = self.call("triggers_get_at_index", self.fetch("list_triggers"), 0)
        assert not self.call("notification_channel_subscribe", self.channel,
                             self.call("trigger_get_const_condition", trigger),
                             returns=ctypes.c_int)
        return self

    def __exit__(self, *exception):
        self.call("notification_channel_destroy", self.channel, returns=None)

    def value_of(self, field):
        kind = self.call("event_field_value_get_type", field, returns=ctypes.c_int)
        if kind == self.STRING:
            return self.fetch("event_field_value_string_get_value", field,
                              gives=ctypes.c_char_p).value.decode()
        name = "signed" if kind == self.SIGNED else "unsigned"
        return self.fetch(f"event_field_value_{name}_int_get_value", field,
                          gives=ctypes.c_int64).value

    def next_captures(self):
        notification = self.fetch("notification_channel_get_next_notification", self.channel)
        values = self.fetch("evaluation_event_rule_matches_get_captured_values",
                            self.call("notification_get_evaluation", notification))
        count = self.fetch("event_field_value_array_get_length", values, gives=ctypes.c_uint)
        return [self.value_of(self.fetch("event_field_value_array_get_element_at_index", values, i))
                for i in range(count.value)]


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
