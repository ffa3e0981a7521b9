# SPDX-License-Identifier: GPL-2.0
"""Downloads and unpacks packages of any suite and architecture, without privileges."""
from __future__ import annotations

import getpass
import os
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Iterable

from .host import CACHE, locked, output_of, progress

DEFAULT_MIRROR = "http://deb.debian.org"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
LISTS_LIFETIME_SECONDS = 3600


def mirror(label: str, variable: str) -> str:
    """Finds where this machine's apt gets the archive with that label, if it does."""
    if os.environ.get(variable):
        return os.environ[variable]
    found = output_of("apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian",
                      f"Label: {label}").split()
    return next((uri for uri in found if not uri.startswith("cdrom:")),
                f"{DEFAULT_MIRROR}/{label.lower()}")


def source_lines(suite: str) -> str:
    sources = [(mirror("Debian", "TAPLINE_MIRROR"), suite)]
    if not suite.endswith("-backports"):
        # Not only for fixes: bookworm's 6.12 is nowhere else.
        sources.append((mirror("Debian-Security", "TAPLINE_SECURITY_MIRROR"), f"{suite}-security"))
    return "".join(f"deb [signed-by={KEYRING}] {uri} {name} main\n" for uri, name in sources)


class Archive:
    """One suite for one architecture, seen through an apt state in which nothing is installed."""

    def __init__(self, suite: str, arch: str) -> None:
        self.state = CACHE / "apt" / f"{suite}-{arch}"
        self.config = self.state / "apt.conf"
        with locked(self.state):
            stamp = self.state / "updated"
            if not stamp.exists() or time.time() - stamp.stat().st_mtime > LISTS_LIFETIME_SECONDS:
                progress(f"reading the package lists of {suite} for {arch}")
                self._configure(suite, arch)
                self._apt("apt-get", "update", "--error-on=any")
                stamp.touch()

    def _configure(self, suite: str, arch: str) -> None:
        for directory in ("lists/partial", "cache", "empty"):
            (self.state / directory).mkdir(parents=True, exist_ok=True)
        (self.state / "status").touch()
        (self.state / "sources.list").write_text(source_lines(suite))
        self.config.write_text(f"""
            #clear APT::Architectures;
            #clear APT::Update::Pre-Invoke;
            #clear APT::Update::Post-Invoke;
            #clear APT::Update::Post-Invoke-Success;
            APT::Architecture "{arch}";
            APT::Architectures {{ "{arch}"; }};
            APT::Default-Release "";
            APT::Install-Recommends "false";
            APT::Sandbox::User "{getpass.getuser()}";
            Acquire::Languages "none";
            Acquire::Retries "3";
            Debug::NoLocking "true";
            Dir::Cache "{self.state}/cache";
            Dir::Cache::pkgcache "pkgcache.bin";
            Dir::Etc::preferences "{self.state}/status";
            Dir::Etc::preferencesparts "{self.state}/empty";
            Dir::Etc::sourcelist "{self.state}/sources.list";
            Dir::Etc::sourceparts "{self.state}/empty";
            Dir::State "{self.state}";
            Dir::State::lists "{self.state}/lists";
            Dir::State::status "{self.state}/status";
        """)

    def _apt(self, program: str, *arguments: str, cwd: Path | None = None) -> str:
        return output_of(program, "-c", self.config, *arguments, cwd=cwd)

    def names(self, prefix: str) -> set[str]:
        with locked(self.state):
            return set(self._apt("apt-cache", "pkgnames", prefix).split())

    def direct_dependencies(self, package: str) -> list[str]:
        with locked(self.state):
            lines = self._apt("apt-cache", "depends", "--important", package).splitlines()
        return [line.split()[-1] for line in lines if line.startswith("  Depends:")]

    def with_dependencies(self, packages: Iterable[str]) -> list[str]:
        with locked(self.state):
            plan = self._apt("apt-get", "install", "--simulate", *packages)
        return [line.split()[1] for line in plan.splitlines() if line.startswith("Inst ")]

    def dpkg_status(self, packages: Iterable[str]) -> str:
        """dpkg's database as it would be with those packages installed."""
        with locked(self.state):
            records = self._apt("apt-cache", "show", "--no-all-versions", *packages)
        kept = ("Package", "Version", "Architecture", "Multi-Arch", "Provides", "Maintainer", "")
        lines = [line for line in records.splitlines() if line.partition(":")[0] in kept]
        return "".join(f"{line}\nStatus: install ok installed\nDescription: -\n"
                       if line.startswith("Package:") else f"{line}\n" for line in lines)

    def unpack(self, packages: Iterable[str], tree: Path) -> None:
        """Unpacks into tree, with /usr merged. No maintainer script runs."""
        for name in ("bin", "sbin", "lib", "lib64"):
            (tree / "usr" / name).mkdir(parents=True, exist_ok=True)
            if not (tree / name).is_symlink():
                (tree / name).symlink_to(f"usr/{name}")
        downloads = Path(tempfile.mkdtemp(dir=tree.parent))
        with locked(self.state):
            self._apt("apt-get", "download", *packages, cwd=downloads)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            tarballs = pool.map(decompress, sorted(downloads.glob("*.deb")))
            for tarball in tarballs:
                output_of("tar", "-xf", tarball, "-C", tree, "--keep-directory-symlink",
                          "--no-same-owner", "--exclude=./usr/share/doc",
                          "--exclude=./usr/share/man", "--exclude=./usr/share/locale")
                tarball.unlink()
        shutil.rmtree(downloads)
        confine_symlinks(tree)


def decompress(package: Path) -> Path:
    tarball = package.with_suffix(".tar")
    output_of("sh", "-c", 'dpkg-deb --fsys-tarfile "$1" >"$2"', "sh", package, tarball)
    return tarball


def confine_symlinks(tree: Path) -> None:
    """Makes absolute links relative, so that on the host too they stay inside the tree."""
    for link in map(Path, output_of("find", tree, "-lname", "/*").splitlines()):
        target = os.path.relpath(f"{tree}{os.readlink(link)}", link.parent)
        link.unlink()
        link.symlink_to(target)
