# SPDX-License-Identifier: GPL-2.0
"""QEMU's command line, and whether KVM can be trusted."""
from __future__ import annotations

import os
import subprocess
from pathlib import Path

from . import kernels, roots
from .host import cached, progress
from .kernels import UnpackedKernel

KVM = ["-accel", "kvm", "-cpu", "host"]
KVM_TRIAL_SECONDS = 10
INSTRUCTION_CLOCK = ["-accel", "tcg", "-icount", "shift=0,sleep=off"]
INSTRUCTION_CLOCK_ARGUMENTS = "clocksource=tsc mitigations=off"

MACHINES = {
    "amd64": ["qemu-system-x86_64", "-machine", "q35,sata=off,smbus=off"],
    "arm64": ["qemu-system-aarch64", "-machine", "virt,gic-version=3"],
}
# Without rdrand a guest spends seconds gathering entropy. The architected pointer authentication
# cipher, and SVE, are very slow to emulate.
EMULATED_CPUS = {"amd64": "qemu64,+rdrand,+rdtscp,+smep,+smap",
                 "arm64": "max,pauth-impdef=on,sve=off"}
CONSOLES = {"amd64": "ttyS0", "arm64": "ttyAMA0"}


def escaped(path: Path) -> str:
    return str(path).replace(",", ",,")


def base_command(kernel: UnpackedKernel, arguments: str) -> list[str]:
    tree = roots.fetch_toolchain("qemu")
    program, *machine = MACHINES[kernel.arch]
    # setpriv ends QEMU with the lab, however that dies. With panic=-1 a panic ends it too.
    return ["setpriv", "--pdeathsig", "KILL", str(tree / "usr/bin" / program), *machine,
            "-L", str(tree / "usr/share/qemu"), "-L", str(tree / "usr/share/seabios"),
            "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot",
            "-kernel", str(kernel.image),
            "-append", f"console={CONSOLES[kernel.arch]} panic=-1 {arguments}"]


def kvm_works(kernel: UnpackedKernel) -> bool:
    """/dev/kvm may open and still be unable to run a kernel, as under some hypervisors."""
    if not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return False

    def try_boot(directory: Path) -> None:
        progress("trying KVM")
        command = base_command(kernel, "quiet") + KVM + ["-m", "512", "-smp", "2",
                                                         "-serial", "stdio"]
        try:
            log = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True,
                                 timeout=KVM_TRIAL_SECONDS).stdout
        except subprocess.TimeoutExpired:
            log = b""
        # With no disk, this is as far as a healthy kernel gets.
        if b"Unable to mount root fs" in log:
            (directory / "works").touch()
        else:
            progress("KVM cannot run a kernel here; guests will be emulated")

    host_boot = Path("/proc/sys/kernel/random/boot_id").read_text()
    return (cached("kvm/trial", host_boot, try_boot) / "works").exists()


def accelerator(kernel: UnpackedKernel, count_instructions: bool) -> list[str]:
    cpu = ["-cpu", EMULATED_CPUS[kernel.arch]]
    if count_instructions:
        return INSTRUCTION_CLOCK + cpu
    if kernel.arch == "amd64" and os.environ.get("TAPLINE_KVM") != "0" and kvm_works(kernel):
        return KVM
    return ["-accel", "tcg,thread=multi", *cpu]


def devices(kernel: UnpackedKernel, disks: list[Path], shares: dict[str, Path], console: Path,
            interactive: bool) -> list[str]:
    options = ["-initrd", str(kernels.initramfs(kernel)),
               "-chardev", f"file,id=console,path={escaped(console)}", "-serial", "chardev:console",
               "-device", "virtio-serial-pci,max_ports=2"]
    if interactive:
        options += ["-chardev", "stdio,id=output,signal=off",
                    "-device", "virtconsole,chardev=output"]
    else:
        options += ["-chardev", "file,id=output,path=/dev/stdout",
                    "-device", "virtserialport,nr=1,chardev=output"]
    for index, disk in enumerate(disks):
        options += ["-drive", f"file={escaped(disk)},format=raw,if=none,readonly=on,id=disk{index}",
                    "-device", f"virtio-blk-pci,drive=disk{index},num-queues=1"]
    for tag, path in shares.items():
        options += ["-virtfs", f"local,path={escaped(path)},mount_tag={tag},security_model=none,"
                    f"multidevs=remap{'' if tag == 'out' else ',readonly=on'}"]
    return options
