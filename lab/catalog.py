# SPDX-License-Identifier: GPL-2.0
"""What the lab can boot: kernels, and root file systems to go with them."""
from __future__ import annotations

from dataclasses import dataclass, field

ENGINES = ("module", "bpf")


@dataclass(frozen=True)
class Root:
    """A tree of unpacked Debian packages, with everything that they depend on."""

    suite: str
    arch: str
    packages: tuple[str, ...]


@dataclass(frozen=True)
class Kernel:
    """The newest release of a series that the suite has."""

    suite: str
    series: str
    flavour: str
    arch: str = "amd64"
    # The root whose compiler builds its modules, where Debian 12's will not do.
    toolchain: str | None = None
    # Files in lab/configs/ with the options to build it with, where Debian has no such kernel.
    configs: tuple[str, ...] = ()
    # What chooses the compiler for such a kernel and its modules.
    compiler: str = "CC=gcc"
    # False if it runs only the test files that name it.
    takes_any_test: bool = True
    # Which of those "make test-all" runs. Many tests expect what gcc makes of the test modules.
    # The cache goes by a kernel's repr(), and this is no reason to build it again.
    widest_scope: str = field(default="all", repr=False)
    # Those that can trace on it. The first is the default.
    engines: tuple[str, ...] = field(default=ENGINES, repr=False)


# In every guest. tapline is built against the -dev packages here, not against the host's.
GUEST_PACKAGES = (
    "base-files", "base-passwd", "bash", "dash", "busybox", "coreutils", "diffutils", "findutils",
    "grep", "gzip", "sed", "mawk", "tar", "xz-utils", "zstd", "ncurses-base", "libc-bin",
    "util-linux", "mount", "procps", "kmod", "python3", "jq", "bpftool", "strace",
    "libc6-dev", "libbpf-dev", "libdw-dev", "libelf-dev", "libkmod-dev", "libtraceevent-dev",
    "libtracefs-dev", "libzstd-dev", "libfuse3-dev",
)

# Other tracers, which only the "peers" root has.
PEER_PACKAGES = ("bpftrace", "linux-perf", "trace-cmd", "lttng-tools", "babeltrace2", "time")

ROOTS = {
    "amd64": Root("bookworm", "amd64", GUEST_PACKAGES),
    "arm64": Root("bookworm", "arm64", GUEST_PACKAGES),
    "peers": Root("trixie", "amd64", GUEST_PACKAGES + PEER_PACKAGES),
    "testing": Root("forky", "amd64", GUEST_PACKAGES + ("lttng-tools", "babeltrace2", "time")),
    "dkms": Root("bookworm", "amd64", GUEST_PACKAGES + ("dkms", "dpkg", "openssl", "pkgconf")),
    "systemd": Root("trixie", "amd64", GUEST_PACKAGES + ("systemd", "initramfs-tools-core")),
    "realtime": Root("bookworm", "amd64", GUEST_PACKAGES + ("rt-tests",)),
    "promtool": Root("trixie", "amd64", ("promtool",)),
    # Under Debian 12's, a test that hooks a busy tracepoint dies of a stale breakpoint.
    "qemu": Root("trixie", "amd64", ("qemu-system-x86", "qemu-system-arm")),
    "gcc-14": Root("trixie", "amd64", ("gcc-14", "binutils", "pahole", "libssl3t64")),
}

KERNELS = {
    "5.10": Kernel("bullseye", "5.10", "amd64", engines=("bpf",)),
    "6.1": Kernel("bookworm", "6.1", "amd64"),
    "6.12": Kernel("bookworm", "6.12", "amd64"),
    "6.12-rt": Kernel("bookworm", "6.12", "rt-amd64"),
    "6.12-arm64": Kernel("bookworm-backports", "6.12", "arm64", arch="arm64"),
    "7.3": Kernel("trixie-backports", "7.3", "amd64", toolchain="gcc-14"),
    "6.12-debug": Kernel("bookworm", "6.12", "debug", configs=("base", "full", "debug")),
    "6.12-clang": Kernel("bookworm", "6.12", "clang", configs=("base", "full", "clang"),
                         compiler="LLVM=-19", widest_scope="smoke"),
    "6.12-bare": Kernel("bookworm", "6.12", "bare", configs=("base", "bare"),
                        takes_any_test=False, engines=("module",)),
}

# The kernel's own modules that a guest has, as globs below kernel/, and all that they need.
# Drivers for hardware that QEMU lacks would only slow depmod down.
KERNEL_MODULES = (
    "arch/**/*", "block/**/*", "crypto/**/*", "fs/**/*", "kernel/**/*", "lib/**/*", "net/**/*",
    "drivers/block/*", "drivers/block/*/*", "drivers/char/virtio_console*", "drivers/md/*",
    "drivers/net/*", "drivers/virtio/*",
)

# The guests that can have LTTng, and the suite whose lttng-modules builds for each.
LTTNG_SUITES = {"6.1": "bookworm", "6.12": "trixie", "6.12-debug": "trixie", "7.3": "forky"}
# The root whose lttng-tools goes with each suite's modules.
LTTNG_ROOTS = {"bookworm": "peers", "trixie": "peers", "forky": "testing"}

# What lttng-sessiond will not start without, and one of LTTng's own probes.
LTTNG_MODULES = (
    "lib/lttng-counter", "lib/lttng-lib-ring-buffer", "lttng-clock", "lttng-statedump",
    "lttng-tracer", "lttng-wrapper",
    *(f"lttng-counter-client-percpu-{bits}-modular" for bits in (32, 64)),
    *(f"lttng-ring-buffer-{client}" for client in (
        "client-discard", "client-overwrite", "client-mmap-discard", "client-mmap-overwrite",
        "metadata-client", "metadata-mmap-client", "event-notifier-client")),
    "probes/lttng-probe-irq",
)
# The same in 2.13. Later series have them in the tracer.
LTTNG_OLD_MODULES = tuple(f"probes/lttng-{name}" for name in ("kprobes", "kretprobes", "uprobes"))

GNU_TRIPLETS = {"amd64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu"}
