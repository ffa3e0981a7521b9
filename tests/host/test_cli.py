# SPDX-License-Identifier: GPL-2.0
"""Help and usage errors. No line here has a probe, so none can get as far as the kernel."""
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

import guarded  # noqa: F401


def tapline(*arguments, **options):
    options.setdefault("stdout", subprocess.PIPE)
    return subprocess.run([os.environ["TAPLINE"], *arguments], stderr=subprocess.PIPE, text=True,
                          timeout=60, **options)


def commands():
    return re.findall(r"^  (\w+) +[A-Z]", tapline("--help").stdout, re.M)


class Help(unittest.TestCase):
    def test_every_command_has_help_with_examples(self):
        self.assertLessEqual({"trace", "status"}, set(commands()))
        for command in commands():
            with self.subTest(command):
                done = tapline(command, "--help")
                self.assertEqual((done.returncode, done.stderr), (0, ""))
                self.assertRegex(done.stdout, rf"(?s)^Usage: tapline {command}\b.*Examples:\n  ")
                self.assertLessEqual(max(map(len, done.stdout.splitlines())), 100)
                self.assertEqual(tapline("help", command).stdout, done.stdout)

    def test_the_manual_has_every_option_of_trace(self):
        with open("docs/reference/commands.md", encoding="utf-8") as file:
            manual = file.read()
        options = re.findall(r"^  (?:-\w, | {4})(--[\w-]+)", tapline("trace", "-h").stdout, re.M)
        self.assertGreater(len(options), 10)
        self.assertEqual([option for option in options if f"`{option}" not in manual], [])

    def test_version(self):
        self.assertRegex(tapline("--version").stdout, r"\Atapline \d+\.\d+\.\d+\n\Z")

    def test_help_that_cannot_be_written_is_a_failure(self):
        for arguments in (["--help"], ["trace", "--help"]):
            with open("/dev/full", "w") as full:
                done = tapline(*arguments, stdout=full)
            self.assertEqual(done.returncode, 1)
            self.assertIn("No space left", done.stderr)


class Usage(unittest.TestCase):
    def assert_refused(self, arguments, message):
        with self.subTest(arguments):
            done = tapline(*arguments)
            self.assertEqual((done.returncode, done.stdout), (2, ""))
            self.assertIn(message, done.stderr)

    def test_commands(self):
        self.assert_refused([], "Usage:")
        self.assert_refused(["trcae"], 'no command "trcae"')
        self.assert_refused(["\x1b[2J"], '"\\x1b[2J"')
        self.assert_refused(["status", "extra"], '"extra"')

    def test_options(self):
        for arguments, message in (
                ([], "no probe given"),
                (["--nope"], 'no option "--nope"'),
                (["-x"], 'no option "-x"'),
                (["--btf", "file"], 'no option "--btf"'),
                (["-d"], "-d needs a value"),
                (["--strict=yes"], "--strict takes no value"),
                (["--format", "xml"], "text, json"),
                (["-o", ""], "-o needs"),
                (["-d", "1", "--duration", "2"], "only once"),
                (["-p", "1", "--pid", "2147483646", "-p", "1"], "no process 2147483646"),
                (["--time", "utc"], "monotonic, wall or relative"),
                (["--time", "wall", "--format", "json"], "--time is for text"),
                (["--"], "a command must follow"),
                (["-F"], "-F follows a command"),
                (["-F", "-p", "1", "--", "true"], "only one of them"),
                (["-p", "2147483647"], "no process 2147483647")):
            self.assert_refused(["trace", *arguments], message)

    def test_bad_numbers(self):
        for option, values in (
                ("-d", ["", "0", "0.0", "-1", ".", "1e3", "nan", "1.2.3", "9" * 30, " 1"]),
                ("-d", ["5x", "ms", "0ms", "1 s", "1m30s", "0.1ns", "1.2.3s", "596524h"]),
                ("-n", ["", "0", "-1", "1.5", "9" * 30]),
                ("-b", ["", "0", "0K", "K", "-1", "1.5M", "8MB", "8T", "9" * 30, f"{2**34}G"]),
                ("-p", ["", "0", "-1", "1x", "0x10", "1,2", f"{2**32 + 1}"])):
            for value in values:
                self.assert_refused(["trace", option, value], f"tapline: {option} ")

    def test_good_numbers_get_as_far_as_the_missing_probe(self):
        for arguments in (["-d", ".5"], ["-d10"], ["--duration=1.25"], ["-b", "64k"], ["-b", "1"],
                          ["-d", "500ms"], ["-d", "1.5m"], ["-n", "1"], ["--time", "relative"],
                          ["-b", "1G"], ["-p", str(os.getpid())], ["--", "true", "--nope"]):
            self.assert_refused(["trace", *arguments], "no probe given")


class Output(unittest.TestCase):
    CONTENT = "# an earlier file\n"

    def setUp(self):
        scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.file, self.link = scratch / "file", scratch / "link"
        self.file.write_text(self.CONTENT)
        self.link.symlink_to(self.file)

    def assert_kept(self, command, arguments, message, status=2, **options):
        with self.subTest([command, *arguments]):
            done = tapline(command, "-o", self.link, *arguments, **options)
            self.assertEqual(done.returncode, status, done.stderr)
            self.assertIn(message, done.stderr)
            self.assertEqual(self.file.read_text(), self.CONTENT)

    def test_no_command_overwrites_its_own_input(self):
        for command in "trace", "stat", "bench", "check", "gen":
            self.assert_kept(command, ["-f", self.file], "is an input")
        for command in "list", "check", "gen":
            for option in "--btf", "--module":
                self.assert_kept(command, [option, self.file], "is an input")
        with self.file.open() as stdin:
            self.assert_kept("gen", ["-f", "-"], "is an input", stdin=stdin)
        self.file.chmod(0o755)
        self.assert_kept("trace", ["--", self.file], "is an input")

    def test_a_command_that_cannot_be_run_is_refused_first(self):
        self.assert_kept("trace", ["--", "no-such-program"], "command not found", 127)
        self.assert_kept("trace", ["--", self.file], "Permission denied", 126)
        self.assert_kept("trace", ["--", "file"], "Permission denied", 126,
                         env={**os.environ, "PATH": f"/nowhere:{self.file.parent}"})

    def test_a_list_replaces_the_file_only_if_it_finds_something(self):
        btf = ["--btf", os.environ["TAPLINE_TEST_BTF"]]
        self.assert_kept("list", [*btf, "no_such_function"], "no_such_function")
        self.file.write_text(self.CONTENT * 100)
        self.assertEqual(tapline("list", "-o", self.link, *btf, "vfs_read").returncode, 0)
        self.assertRegex(self.file.read_text(), r"\Af vfs_read .*\n\Z")


if __name__ == "__main__":
    unittest.main()
