# SPDX-License-Identifier: GPL-2.0
"""doctor on a machine that is broken in one way at a time. Lockdown is for good, so comes last."""
import gzip
import os
import re
import shutil
from pathlib import Path

from doctor import MODULE, PROBE, RELEASE, TRACE, DoctorTest, findings, mount_securityfs
from harness import GUEST, is_loaded, load_module, run, tapline, unload_module, write

ENGINES = ("module",)
BOOT_ARGS = "tapline_lab_boot=doctor"
GUESTS = ("6.1", "6.12")
CONFIG = f"/boot/config-{RELEASE}"


class Faults(DoctorTest):
    def setUp(self):
        self.addCleanup(unload_module, "tapline")

    def replace(self, path, *changes):
        original = data = Path(path).read_bytes()
        for old, new in changes:
            self.assertIn(old.encode(), data)
            data = data.replace(old.encode(), new.encode())
        self.addCleanup(Path(path).write_bytes, original)
        Path(path).write_bytes(data)

    def move(self, source, target):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        shutil.move(source, target)
        self.addCleanup(shutil.move, target, source)

    def test_a_sound_machine_passes_and_nothing_is_loaded(self):
        found = findings(status=0)
        self.assertFalse(is_loaded("tapline"))
        self.assertEqual({f["check"] for f in found if f["severity"] != "ok"} - {"options"},
                         {"headers", "lttng"})
        self.assert_finds(found, "headers", "note", "apt install linux-headers")
        self.assert_finds(found, "lttng", "note", "add --lttng")
        self.assertRegex(tapline("doctor").stdout, r"(?m)^note +headers +the .*\n {20}Install")

    def test_privilege(self):
        self.assert_diagnosis("privilege", "CAP_SYS_MODULE",
                              prefix=("setpriv", "--bounding-set=-sys_module"))
        load_module("tapline")
        self.assert_diagnosis("privilege", "root.*sudo", [("status",)],
                              prefix=("setpriv", "--reuid=65534"))
        self.assert_diagnosis("privilege", "user namespace", [("status",)], ("unshare", "-r"))

    def test_a_module_that_is_missing_or_misplaced(self):
        self.move(MODULE, "/tmp/away/tapline.ko")
        self.assert_diagnosis("module", "neither loaded nor installed.*make install")
        self.assert_finds(findings(), "headers", "error", re.escape(RELEASE))
        self.assertIn("apt install linux-headers", tapline(*TRACE, status=1).stderr)
        self.move("/tmp/away/tapline.ko", "/lib/modules/5.0.0/extra/tapline.ko")
        self.assert_diagnosis("module", "installed for kernel 5.0.0.*dkms autoinstall")
        self.move("/lib/modules/5.0.0/extra/tapline.ko", MODULE.replace("extra", "updates"))
        self.assert_diagnosis("module", "depmod")

    def test_a_module_for_another_kernel(self):
        self.allow_kernel_log("version magic")
        self.replace(MODULE, (f"{RELEASE} SMP", f"5{RELEASE[1:]} UP "))
        self.assert_diagnosis("module", f"built for kernel 5{re.escape(RELEASE[1:])}.*KDIR")

    def test_a_module_of_another_version(self):
        version = tapline("--version").stdout.split()[1]
        other = re.sub(r"\d", "9", version)
        self.replace(MODULE, (f"\0version={version}\0", f"\0version={other}\0"))
        self.assert_finds(findings(), "module", "error", f"version {other}.*{version}")
        load_module("tapline")
        self.assert_diagnosis("module", f"loaded.*{other}.*{version}.*rmmod")
        # What the old module holds can still be cleared away.
        tapline("del", "--all")

    def test_kernel_options_and_kcfi(self):
        self.replace(CONFIG, ("CONFIG_KPROBES=y", "# CONFIG_KPROBES is not set"),
                     ("CONFIG_PERF_EVENTS=y", "CONFIG_CFI_CLANG=y"))
        found = findings()
        self.assert_finds(found, "options", "warning", "CONFIG_KPROBES: p probes")
        self.assert_finds(found, "options", "error", "CONFIG_PERF_EVENTS")
        # Tracepoints have had stubs since Linux 6.5.
        self.assert_finds(found, "cfi", "warning" if GUEST == "6.1" else "ok", "kCFI.*t probes")
        Path(CONFIG).write_bytes(gzip.compress(Path(CONFIG).read_bytes(), 1))
        self.assertEqual(findings(), found)
        self.move(CONFIG, "/tmp/away/config")
        self.assert_finds(findings(), "options", "note", "not checked")

    def test_no_btf_no_tracefs_and_hidden_addresses(self):
        restrict = Path("/proc/sys/kernel/kptr_restrict")
        self.addCleanup(write, restrict, restrict.read_text())
        write(restrict, 2)
        hide = 'mount -t tmpfs none /sys/kernel/btf && umount -a -t tracefs && exec "$@"'
        found = findings(("unshare", "-m", "sh", "-c", hide, "sh"))
        self.assert_finds(found, "btf", "warning", r"CONFIG_DEBUG_INFO_BTF.*--vmlinux.*\$arg1")
        self.assert_finds(found, "ebpf", "note", "needs the kernel's types")
        self.assert_finds(found, "tracefs", "note", "mount -t tracefs")
        self.assert_diagnosis("symbols", "kptr_restrict", [("trace", "f vfs_read", "--", "true")])


class LockdownWhileLoaded(DoctorTest):
    def test_integrity_allows_tracing_and_confidentiality_ends_it(self):
        mount_securityfs()
        self.load_module("demo_a")
        tracer = self.start("t demo_a_polled n")
        tapline("add", "t:locked/poll demo_a_polled n")
        switch = open("/sys/kernel/tracing/events/locked/poll/enable", "wb", buffering=0)
        write("/sys/kernel/security/lockdown", "integrity")
        self.assert_finds(findings(status=0), "signature", "note", "lockdown.*unsigned")
        run("echo poll 4321 >/proc/demo_a")
        tracer.wait_for_output('"n":4321')

        write("/sys/kernel/security/lockdown", "confidentiality")
        self.assertEqual(tracer.process.wait(), 1)
        self.assertIn("confidentiality lockdown", tracer.stderr)
        with switch, self.assertRaises(PermissionError):
            switch.write(b"1")
        run("umount /sys/kernel/security")
        self.assert_diagnosis("lockdown", "confidentiality",
                              [TRACE, ("stat", PROBE, "--", "true"), ("add", PROBE),
                               ("bench", PROBE, "--", "true")])
        self.assertNotIn("armed", tapline("status").stdout)
        tapline("del", "--all")
