# SPDX-License-Identifier: GPL-2.0
"""The guest itself: its name, its commands, its modules and its log."""
import os
import re
import subprocess
import time

with open("/proc/cmdline") as cmdline:
    if "tapline_lab=1" not in cmdline.read().split():
        raise SystemExit("Guest tests load kernel modules: run them with 'make test-guest'.")

GUEST = os.environ["TAPLINE_GUEST"]
ENGINE = os.environ["TAPLINE_ENGINE"]
ARCH = os.uname().machine
IS_DEBUG = GUEST == "6.12-debug"
# Time limits are multiplied by this, and the longest loops divided.
SLOWDOWN = 5 if IS_DEBUG else 1
KMEMLEAK = "/sys/kernel/debug/kmemleak"
# Those that a test has left in use for good, which the end of the run does not unload.
pinned_modules = set()


def as_argv(command):
    return ["bash", "-c", command] if isinstance(command, str) else [str(w) for w in command]


def run(command, status=0, **options):
    """Runs a bash command line or an argument list, and checks its status unless that is None."""
    done = subprocess.run(as_argv(command), capture_output=True, text=True,
                          errors="surrogateescape", **options)
    if status is not None and done.returncode != status:
        raise AssertionError(f"{command!r} exited with {done.returncode}, not {status}:\n"
                             f"{done.stdout[-1000:]}{done.stderr[-3000:]}")
    return done


def write(path, value):
    """One write(), as files in /proc and /sys want."""
    with open(path, "wb", buffering=0) as file:
        file.write(str(value).encode())


def wait_until(condition, what="a condition", seconds=60):
    seconds *= SLOWDOWN
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {seconds} s for {what}")
        time.sleep(0.05)
    return result


def is_loaded(module):
    return os.path.exists(f"/sys/module/{module}/initstate")


def load_module(module, *parameters):
    run(["modprobe", module, *parameters])


def unload_module(module):
    if is_loaded(module):
        run(["rmmod", module])


def leaks():
    """What kmemleak has to report, which it then forgets."""
    # It overlooks what is under five seconds old, or has changed since the scan before.
    time.sleep(5)
    for _ in range(2):
        write(KMEMLEAK, "scan")
    with open(KMEMLEAK) as file:
        report = file.read()
    write(KMEMLEAK, "clear")
    return report


def lockdep_gave_up():
    """After its first report, or with its tables full. A proprietary module stops it too."""
    with open("/proc/lockdep_stats") as stats, open("/proc/sys/kernel/tainted") as taints:
        return not re.search(r"debug_locks: +1", stats.read()) and not int(taints.read()) & 1


def unwound_in_a_task_switch(texts):
    """An NMI can come after the stack is switched and before current is. Whoever asks for a stack
    then, the frame pointer unwinder warns, and its dump ends with the NMI's own stack."""
    dump = "".join(text for text in texts if re.match(r"\w{16}: \w{16} \(", text))
    return "(end_repeat_nmi+" in dump and not re.search(
        r"\((entry_SYSCALL|asm_|ret_from_fork|common_startup)", dump)


class KernelLog:
    """Reads on from where it last stopped."""

    ERROR_LEVEL = 3
    TROUBLE = re.compile(r"\bBUG\b|WARNING:|Oops|Call [Tt]race:|detected stall|blocked for more|"
                         r"Redzone|Poison overwritten|scheduling while atomic|refcount_t:")
    # A process was killed while it was reading from the root file system.
    HARMLESS = r"^erofs .*: -4$"

    def __init__(self):
        self.fd = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
        os.lseek(self.fd, 0, os.SEEK_END)

    def read(self):
        """Yields (level, text)."""
        while True:
            try:
                header, _, text = os.read(self.fd, 8192).decode().partition(";")
            except BlockingIOError:
                return
            except BrokenPipeError:
                yield 0, "the kernel log overflowed"
                continue
            yield int(header.split(",")[0]) % 8, text.split("\n")[0]

    def complaints(self, allowed=()):
        lines = list(self.read())
        if unwound_in_a_task_switch(text for _, text in lines):
            allowed = (*allowed, "^WARNING: kernel stack regs at .* has bad 'bp' value")
        return [text for level, text in lines
                if (level <= self.ERROR_LEVEL or self.TROUBLE.search(text))
                and not any(re.search(pattern, text) for pattern in (self.HARMLESS, *allowed))]
