# SPDX-License-Identifier: GPL-2.0
"""What the build says of missing libraries, and an install of places that nobody looks in."""
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import guarded  # noqa: F401

LIBRARIES = [line.split()[:2] for line in Path("mk/libraries").read_text().splitlines()
             if not line.startswith("#")]


class Scratch(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def call(self, *command, **variables):
        environment = {"PATH": f"{self.root}:{os.environ['PATH']}", **variables}
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    def program(self, name, body):
        (self.root / name).write_text(f"#!/bin/sh\n{body}\n")
        (self.root / name).chmod(0o755)


class Libraries(Scratch):
    def deps(self, release, *command, **versions):
        for name, version in {**dict(LIBRARIES), **versions}.items():
            (self.root / f"{name}.pc").unlink(missing_ok=True)
            if version:
                (self.root / f"{name}.pc").write_text(
                    f"Name: {name}\nDescription: -\nVersion: {version}\n")
        (self.root / "os-release").write_text(release)
        return self.call(*command or ("lab/deps", "build"), PKG_CONFIG_LIBDIR=self.root,
                         OS_RELEASE=self.root / "os-release")

    def test_the_least_versions_do_and_fuse_is_optional(self):
        done = self.deps("ID=fedora\n", fuse3=None)
        self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_what_is_missing_or_too_old_is_named_with_its_packages(self):
        for command in ((), ("make", "user", f"BUILD={self.root}")):
            done = self.deps("ID=arch\n", *command, libbpf="0.8.1", libtracefs=None)
            self.assertNotEqual(done.returncode, 0)
            for pattern in ("libbpf is version 0.8.1, but tapline needs 1.0", "libtracefs is miss",
                            "dnf .* elfutils-devel", "zypper .* libdw-devel", "pacman .* libbpf "):
                self.assertRegex(done.stderr, pattern)

    def test_the_whole_debian_family_installs_with_apt(self):
        self.program("apt-get", 'echo "apt-get $*" >&2')
        self.program("dpkg-query", "true")
        self.program("sudo", 'exec "$@"')
        for release in ('ID=debian\nVERSION_ID="13"\n', "ID=ubuntu\nID_LIKE=debian\n",
                        'ID=pop\nID_LIKE="ubuntu"\n'):
            self.assertRegex(self.deps(release).stderr, "apt-get .* install .* libbpf-dev")
        self.assertNotIn("apt-get", self.deps('ID=rocky\nID_LIKE="rhel fedora"\n').stderr)


class Paths(Scratch):
    def test_a_command_outside_the_path_of_sudo(self):
        self.program("sudo", "echo \"Value to override user's \\$PATH with: /sbin:/bin\"")
        self.assertIn("Write 'sudo /usr/local/bin/tapline'",
                      self.call("mk/check-paths", "command", "/usr/local/bin").stdout)
        self.assertEqual(self.call("mk/check-paths", "command", "/usr/bin").stdout, "")

    def test_a_library_that_the_loader_does_not_find(self):
        self.assertIn("/etc/ld.so.conf.d",
                      self.call("mk/check-paths", "library", self.root, "libz.so.1").stdout)
        usual = self.call("pkg-config", "--variable=libdir", "zlib").stdout.strip()
        self.assertEqual(self.call("mk/check-paths", "library", usual, "libz.so.1").stdout, "")
