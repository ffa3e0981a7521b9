# SPDX-License-Identifier: GPL-2.0
"""The guests' kernels, unpacked in the cache and never installed."""
from __future__ import annotations

import lzma
import re
import shutil
import struct
from dataclasses import dataclass
from pathlib import Path

from . import own_kernel, roots
from .catalog import KERNEL_MODULES, KERNELS, Kernel
from .debian import Archive
from .host import CACHE, CHECKOUT, LabError, cached, make_image, output_of, progress

# Raise it when a change here makes cached kernels out of date.
LAYOUT = 1
BOOT_MODULES = ("virtio_pci", "virtio_blk", "virtio_console", "erofs", "overlay", "9pnet_virtio",
                "9p")


@dataclass(frozen=True)
class UnpackedKernel:
    name: str
    arch: str
    directory: Path

    @property
    def release(self) -> str:
        return (self.directory / "release").read_text()

    @property
    def image(self) -> Path:
        return self.directory / "vmlinuz"

    @property
    def headers(self) -> Path:
        return self.directory / f"tree/usr/src/linux-headers-{self.release}"

    @property
    def installed(self) -> Path:
        """The files that a guest gets: usr/lib/modules and boot."""
        return self.directory / "installed"

    @property
    def modules(self) -> Path:
        return self.installed / "usr/lib/modules" / self.release


def newest_release(archive: Archive, kernel: Kernel) -> str:
    """Headers reach the archive before the signed image does, so look for both."""
    pattern = re.compile(rf"{re.escape(kernel.series)}\.\d+(-\d+|\+[\w.+]+)?-{kernel.flavour}")
    names = archive.names("linux-")
    releases = [name.removeprefix("linux-image-") for name in names]
    releases = [release for release in releases
                if pattern.fullmatch(release) and f"linux-headers-{release}" in names]
    if not releases:
        raise LabError(f"{kernel.suite} has no {kernel.series} kernel for {kernel.flavour}; "
                       "name a series that it has in lab/catalog.py")
    return max(releases, key=lambda release: [int(n) for n in re.findall(r"\d+", release)])


def unpack_packages(kernel: Kernel, tree: Path) -> str:
    """Returns its release."""
    archive = Archive(kernel.suite, kernel.arch)
    release = newest_release(archive, kernel)
    progress(f"fetching Linux {release}")
    packages = {f"linux-image-{release}", f"linux-headers-{release}"}
    needed = {other for package in packages for other in archive.direct_dependencies(package)}
    packages |= {other for other in needed if re.match(r"linux-(headers|binary|modules|base)-",
                                                       other)}
    archive.unpack(packages, tree)
    # Kbuild's programs run on the host, whatever the kernel is for.
    Archive(kernel.suite, "amd64").unpack([p for p in needed if p.startswith("linux-kbuild")], tree)
    return release


def relocate_headers(kernel: UnpackedKernel) -> None:
    tree = kernel.directory / "tree"
    makefile = kernel.headers / "Makefile"
    makefile.write_text(re.sub(r"(?<=[ =])/usr/src/", f"{tree}/usr/src/", makefile.read_text()))
    toolchain = KERNELS[kernel.name].toolchain
    if toolchain:
        variables = kernel.headers / ".kernelvariables"
        variables.write_text(variables.read_text().replace("override CROSS_", "CROSS_"))
        roots.wrap_programs(tree.glob("usr/lib/linux-kbuild-*/**/*"),
                            roots.fetch_toolchain(toolchain))


def install_modules(kernel: UnpackedKernel) -> None:
    """Moves the modules that guests get out of the unpacked packages, and drops the others."""
    tree = kernel.directory / "tree"
    source = tree / "usr/lib/modules" / kernel.release
    by_name = {path.name.split(".")[0].replace("-", "_"): path for path in source.rglob("*.ko*")}
    wanted = {path for glob in KERNEL_MODULES for path in source.glob(f"kernel/{glob}")
              if ".ko" in path.suffixes}
    pending = set(wanted)
    while pending:
        names = output_of("modinfo", "-F", "depends", *pending).replace("-", "_")
        pending = {by_name[name] for name in re.findall(r"\w+", names)} - wanted
        wanted |= pending
    for path in [*wanted, *source.glob("modules.*")]:
        target = kernel.modules / path.relative_to(source)
        target.parent.mkdir(parents=True, exist_ok=True)
        path.rename(target)
    shutil.rmtree(source / "kernel")
    (kernel.installed / "lib").symlink_to("usr/lib")
    output_of("depmod", "-b", kernel.installed, kernel.release)


def install_boot_files(kernel: UnpackedKernel) -> None:
    tree = kernel.directory / "tree"

    def find(name: str) -> Path:
        places = (f"boot/{name}-{kernel.release}", f"usr/lib/modules/{kernel.release}/{name}")
        return next(tree / place for place in places if (tree / place).exists())

    shutil.copy(find("vmlinuz"), kernel.image)
    (kernel.installed / "boot").mkdir(parents=True)
    shutil.copy(find("config"), kernel.installed / f"boot/config-{kernel.release}")


def fetch(name: str) -> UnpackedKernel:
    if not re.fullmatch(r"[\w./+@-]+", str(CACHE)):
        raise LabError(f"Kbuild cannot use headers in '{CACHE}'; set TAPLINE_CACHE to a path "
                       "without spaces or punctuation")

    wanted = KERNELS[name]

    def fill(directory: Path) -> None:
        provide = own_kernel.build if wanted.configs else unpack_packages
        (directory / "release").write_text(provide(wanted, directory / "tree"))
        kernel = UnpackedKernel(name, wanted.arch, directory)
        relocate_headers(kernel)
        install_boot_files(kernel)
        install_modules(kernel)
        make_image(kernel.installed, directory / "modules.img")

    recipe = (LAYOUT, wanted, own_kernel.options_of(wanted), KERNEL_MODULES)
    return UnpackedKernel(name, wanted.arch, cached(f"kernels/{name}", recipe, fill))


def initramfs(kernel: UnpackedKernel) -> Path:
    init = CHECKOUT / "lab/guest/initramfs.sh"

    def fill(directory: Path) -> None:
        tree = directory / "tree"
        (tree / "modules").mkdir(parents=True)
        shutil.copy(roots.fetch_busybox(kernel.arch), tree)
        shutil.copy(init, tree / "init")
        (tree / "init").chmod(0o755)
        steps = output_of("modprobe", "-C", "/dev/null", "-d", kernel.installed, "-S",
                          kernel.release, "--show-depends", "-a", *BOOT_MODULES)
        paths = dict.fromkeys(re.findall(r"^insmod (.*?) *$", steps, re.MULTILINE))
        for index, path in enumerate(map(Path, paths)):
            data = path.read_bytes()
            (tree / f"modules/{index:02}-{path.name.removesuffix('.xz')}").write_bytes(
                lzma.decompress(data) if path.suffix == ".xz" else data)
        output_of("sh", "-c", "find . | cpio -o -H newc -R 0:0 >../initramfs", cwd=tree)

    recipe = (kernel.directory, kernel.release, BOOT_MODULES, init.read_text())
    return cached(f"kernels/{kernel.name}-initramfs", recipe, fill) / "initramfs"


def vmlinux(kernel: UnpackedKernel) -> Path:
    """Returns the ELF file inside an x86 image. The kernel's raw BTF is beside it, as btf."""
    def fill(directory: Path) -> None:
        # The offsets are those of the x86 boot protocol. The payload's last word is its size.
        image = kernel.image.read_bytes()
        offset, length = struct.unpack_from("<II", image, 0x248)
        start = (image[0x1f1] + 1) * 512 + offset
        payload = directory / "payload"
        payload.write_bytes(image[start:start + length - 4])
        tool = "xz" if image[start:].startswith(b"\xfd7zXZ") else "zstd"
        output_of("sh", "-c", f"{tool} -dc <payload >vmlinux", cwd=directory)
        payload.unlink()
        output_of("objcopy", "-O", "binary", "--only-section=.BTF", "vmlinux", "btf", cwd=directory)

    recipe = (kernel.directory, kernel.release)
    return cached(f"kernels/{kernel.name}-vmlinux", recipe, fill) / "vmlinux"


def types(kernel: UnpackedKernel) -> Path:
    """Returns a directory with the vmlinux and the vmlinux.btf of a kernel that the lab built."""
    def fill(directory: Path) -> None:
        shutil.copy(kernel.headers / "vmlinux", directory)
        output_of("pahole", "-j", "--btf_encode_detached=vmlinux.btf", "vmlinux", cwd=directory)

    return cached(f"kernels/{kernel.name}-types", (kernel.directory, kernel.release), fill)
