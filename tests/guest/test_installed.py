# SPDX-License-Identifier: GPL-2.0
"""What is installed beside the command: bash completion, and the library's example."""
import os
import pty
import signal
import subprocess

from harness import TestCase, only_on, run, time_limit

COMPLETION = "/usr/share/bash-completion/completions/tapline"


def complete(*lines):
    """Types each line and a tab into a real bash, and returns what each has become."""
    controller, terminal = pty.openpty()
    with subprocess.Popen(["setsid", "-c", "bash", "--norc", "-i"], stdin=terminal, stdout=terminal,
                          stderr=terminal, env={**os.environ, "TERM": "dumb"}) as shell:
        os.close(terminal)
        setup = f"""HISTFILE=; . {COMPLETION}; : >/tmp/completed
            keep() {{ printf '%s\\n' "$READLINE_LINE" >>/tmp/completed; READLINE_LINE=; }}
            bind -x '"~":keep'; echo rea''dy\n"""
        os.write(controller, setup.encode())
        shown = b""
        while b"ready" not in shown:
            shown += os.read(controller, 4096)
        os.write(controller, "".join(f"{line}\t~" for line in lines).encode() + b"exit\n")
        try:
            while os.read(controller, 4096):
                pass
        except OSError:
            # How a terminal says that its last user has gone.
            shell.wait()
    os.close(controller)
    with open("/tmp/completed") as file:
        return [line.rstrip() for line in file]


@only_on("6.12")
@time_limit(300)
class Completion(TestCase):
    modules = ("demo_a",)

    def test_commands_options_and_names(self):
        expected = {
            "tapline doc": "tapline doctor",
            "tapline trace --stri": "tapline trace --strict",
            "tapline stat --format=openm": "tapline stat --format=openmetrics",
            "tapline trace -f /proc/kallsy": "tapline trace -f /proc/kallsyms",
            "tapline trace 'f demo_teardo": "tapline trace 'f demo_teardown'",
            "tapline stat --until \"t:a/b demo_a:demo_a_p":
                "tapline stat --until \"t:a/b demo_a:demo_a_polled\"",
            "tapline check sched:sched_swit": "tapline check sched:sched_switch",
            "tapline add 'e sched.sched_swit": "tapline add 'e sched.sched_switch'",
        }
        self.assertEqual(complete(*expected), list(expected.values()))


class ExampleClient(TestCase):
    def test_it_prints_a_failed_open(self):
        with subprocess.Popen("failed_opens", stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                              text=True) as client:
            self.addCleanup(client.kill)
            self.assertIn("tracing", client.stderr.readline())
            pid = run("echo $$; : </no/such/file", status=1).stdout.strip()
            client.send_signal(signal.SIGINT)
            self.assertIn(f"{pid} /no/such/file: No such file or directory\n", client.stdout.read())
        self.assertEqual(client.returncode, 0)
