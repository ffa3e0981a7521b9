# SPDX-License-Identifier: GPL-2.0
"""One boot of a throw-away guest."""
from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Callable

from . import device_tree, kernels, lttng, qemu, roots, sources
from .build import Builder
from .catalog import KERNELS, ROOTS
from .console import died_of_stale_breakpoint, first_complaint
from .host import CHECKOUT, LabError, make_image, progress
from .kernels import UnpackedKernel

# tapline_lab is how programs that load modules know that they are in a guest. A busy host
# would fail the kernel's timer checks at random, and with them change its clock source.
KERNEL_ARGUMENTS = ("tapline_lab=1 hostname=guest loglevel=5 panic_on_warn=1 oops=panic "
                    "no_timer_check tsc=reliable cryptomgr.notests=1 printk.devkmsg=on")
CONSOLE_LINES_SHOWN = 100
# On a busy host, an emulated CPU now and then comes up with no working timer, and the boot stalls.
# QEMU 10.0 can also abort early in a boot, on an assertion in iotlb_to_section().
BOOT_SECONDS = 120
DEBUG_BOOT_SECONDS = 400
BOOT_ATTEMPTS = 3


class GuestFailure(LabError):
    """The guest crashed or hung, so the command has no status."""

    def __init__(self, problem: str, log: str) -> None:
        self.is_emulators_fault = died_of_stale_breakpoint(log)
        if self.is_emulators_fault:
            problem = "crashed on a breakpoint that QEMU had failed to take away"
        tail = "\n".join(log.splitlines()[-CONSOLE_LINES_SHOWN:])
        super().__init__(f"the guest {problem}; its console ends:\n{tail}")
        self.brief = "\n    ".join([f"the guest {problem}", *first_complaint(log)])


@dataclass(frozen=True)
class Guest:
    kernel: str
    timeout: int
    append: str = ""
    cpus: int = 2
    root: str | None = None
    count_instructions: bool = False
    # Put before each line of its output, to tell it from other guests'.
    label: str = ""
    # The kernel whose ftrace selftests it gets.
    selftests: str | None = None
    # Directories whose modules it gets with their events in LTTng. With any, it gets LTTng too, and
    # the root that has its tools.
    lttng: tuple[str, ...] = ()
    # It gets its kernel's DWARF, and BTF made from that, in /usr/share/kernel.
    vmlinux: bool = False
    # Nothing of ours is installed in it.
    bare: bool = False
    # Its TAPLINE_ENGINE. With none, tapline chooses as it does for a user.
    engine: str | None = None

    @property
    def name(self) -> str:
        return f"{self.kernel} bpf" if self.engine == "bpf" else self.kernel

    def run(self, builder: Builder, command: str | None, out: Path | None = None,
            on_retry: Callable[[str], None] = progress) -> int:
        """Runs a bash command, or an interactive shell for None. The guest sees out as /out."""
        kernel = kernels.fetch(self.kernel)
        root = lttng.root_for(self.kernel) if self.lttng else self.root or kernel.arch
        if root not in ROOTS or ROOTS[root].arch != kernel.arch:
            raise LabError(f"there is no root '{root}' for {kernel.arch}")
        with tempfile.TemporaryDirectory(prefix="tapline-guest.") as name:
            scratch = Path(name)
            out = (out or scratch / "out").resolve()
            out.mkdir(parents=True, exist_ok=True)
            for stale in (".status", ".booted"):
                (out / stale).unlink(missing_ok=True)
            disks = [roots.fetch(root) / "root.img", kernel.directory / "modules.img",
                     self._own_disk(builder, kernel, command, scratch)]
            return self._boot(kernel, disks, out, scratch / "console", command is None, on_retry)

    def _own_disk(self, builder: Builder, kernel: UnpackedKernel, command: str | None,
                  scratch: Path) -> Path:
        """A copy of what was built, so that the next build cannot disturb a running guest."""
        tree = scratch / "tree"
        (tree / "lab").mkdir(parents=True)
        if self.selftests:
            sources.stage_selftests(self.selftests, kernel, tree)
        if self.vmlinux:
            shutil.copytree(kernels.types(kernel), tree / "usr/share/kernel")
        if not self.bare:
            builder.stage(kernel, tree, lttng.stage(kernel, tree, self.lttng) if self.lttng else [])
        for script in ("init", "bashrc"):
            shutil.copy(CHECKOUT / f"lab/guest/{script}.sh", tree / "lab" / script)
        if command is not None:
            (tree / "lab/command").write_text(command + "\n", errors="surrogateescape")
        columns, rows = shutil.get_terminal_size()
        environment = {"TAPLINE_GUEST": self.kernel, "TERM": os.environ.get("TERM", "dumb"),
                       "LAB_ROWS": str(rows), "LAB_COLUMNS": str(columns)}
        if self.engine:
            environment["TAPLINE_ENGINE"] = self.engine
        (tree / "lab/environment").write_text("".join(
            f"export {name}={shlex.quote(value)}\n" for name, value in environment.items()))
        make_image(tree, scratch / "own.img")
        return scratch / "own.img"

    def _boot(self, kernel: UnpackedKernel, disks: list[Path], out: Path, console: Path,
              interactive: bool, on_retry: Callable[[str], None]) -> int:
        clock = qemu.INSTRUCTION_CLOCK_ARGUMENTS if self.count_instructions else ""
        command = [*qemu.base_command(kernel, f"{KERNEL_ARGUMENTS} {clock} {self.append}"),
                   *qemu.accelerator(kernel, self.count_instructions),
                   "-m", "2G", "-smp", str(self.cpus),
                   *qemu.devices(kernel, disks, {"src": CHECKOUT, "out": out}, console,
                                 interactive)]
        command += device_tree.options(command, self.append, console.with_name("guest.dtb"))
        seconds = DEBUG_BOOT_SECONDS if KERNELS[self.kernel].configs else BOOT_SECONDS
        for attempt in range(BOOT_ATTEMPTS):
            progress(f"booting Linux {kernel.release}" + " again" * bool(attempt))
            (out / ".watchdog").write_text(str(seconds))
            problem = supervise(command, interactive, self.timeout, out / ".watchdog", self.label)
            # Nothing of ours has run before that file appears, so trying again hides no fault.
            if problem not in ("hung", "could not be run") or (out / ".booted").exists():
                break
            if attempt + 1 < BOOT_ATTEMPTS:
                on_retry(f"the guest {problem} before it had booted")
        log = console.read_text(errors="replace") if console.exists() else ""
        (out / "console.log").write_text(log)
        status = out / ".status"
        if not problem and status.exists() and status.stat().st_size:
            return int(status.read_text())
        raise GuestFailure(problem or "crashed", log)


def relay(source: IO[bytes], label: str) -> None:
    """QEMU makes its output non-blocking, which would break whoever shares ours."""
    while data := source.readline() if label else os.read(source.fileno(), 65536):
        try:
            sys.stdout.buffer.write(label.encode() + data)
            sys.stdout.buffer.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def watchdog_expired(watchdog: Path) -> bool:
    """A guest may write there within how many seconds it will do so again."""
    try:
        return time.time() > watchdog.stat().st_mtime + int(watchdog.read_text())
    except (FileNotFoundError, ValueError):
        return False


def supervise(command: list[str], interactive: bool, timeout: int, watchdog: Path,
              label: str) -> str | None:
    """Runs QEMU to its end. Returns what went wrong, if anything."""
    sys.stdout.flush()
    process = subprocess.Popen(command, stdin=None if interactive else subprocess.DEVNULL,
                               stdout=None if interactive else subprocess.PIPE)
    copier = threading.Thread(target=relay, args=(process.stdout, label), daemon=True)
    if not interactive:
        copier.start()
    deadline = time.monotonic() + timeout
    try:
        while time.monotonic() < deadline:
            try:
                return "could not be run" if process.wait(1) else None
            except subprocess.TimeoutExpired:
                if watchdog_expired(watchdog):
                    return "hung"
        return f"was still running after {timeout} s"
    finally:
        # SIGTERM first, so that QEMU restores the terminal.
        process.terminate()
        try:
            process.wait(5)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
        if not interactive:
            copier.join()
