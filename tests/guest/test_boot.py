# SPDX-License-Identifier: GPL-2.0
"""The probes of /etc/tapline, as systemd and an initramfs start them."""
import os
import shutil
import subprocess
from pathlib import Path

import ftrace
from demo import fire
from harness import is_loaded, run, tapline, unload_module, wait_until

ENGINES = ("module",)
GUESTS = ("6.12",)
ROOT = "systemd"
SLOW = True

BOOT = "/usr/share/tapline/tapline-boot"
INSTANCE = f"{ftrace.TRACING}/instances/tapline"


class Boot(ftrace.EventTest):
    def configure(self, **files):
        os.makedirs("/etc/tapline")
        self.addCleanup(shutil.rmtree, "/etc/tapline")
        self.addCleanup(run, [BOOT, "stop"])
        for name, text in files.items():
            Path(f"/etc/tapline/{name}.probes").write_text(text)

    def test_systemd_starts_probes_that_wait_for_a_driver_and_stops_only_those(self):
        self.configure(driver="# Its first calls.\nf:boot/early demo_a:demo_poll n\n")
        tapline("add", "f:mine/read vfs_read")
        # In a PID namespace it can be process 1.
        systemd = subprocess.Popen(
            ["unshare", "--pid", "--mount-proc", "--kill-child", "env", "container=lab",
             "/usr/lib/systemd/systemd", "--unit=tapline.service", "--log-target=null"],
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.addCleanup(systemd.wait)
        self.addCleanup(systemd.kill)
        children = Path(f"/proc/{systemd.pid}/task/{systemd.pid}/children")
        systemctl = ["nsenter", "-m", "-p", "-t", wait_until(children.read_text).strip(),
                     "systemctl"]
        wait_until(lambda: not run([*systemctl, "is-active", "tapline"], status=None).returncode,
                   "the unit to start")
        self.load_module("demo_a", "cookie=7")
        self.assertEqual(ftrace.values(INSTANCE), ["early n=7"])
        run([*systemctl, "stop", "tapline"])
        self.assertEqual(ftrace.listing(), ["f:mine/read vfs_read"])
        self.assertFalse(os.path.exists(INSTANCE))

    def test_a_bad_file_is_named_and_the_others_start(self):
        self.configure(bad="f vfs_read cuont\n", good="t:boot/exec sched_process_exec\n")
        self.assertIn("/etc/tapline/bad.probes:1", run([BOOT, "start"], status=1).stderr)
        self.assertEqual(ftrace.listing(), ["t:boot/exec sched_process_exec"])

    def test_an_initramfs_has_all_that_it_takes_and_systemd_carries_on(self):
        self.configure(driver="f:boot/write vfs_write count if count == 7\n")
        self.addCleanup(shutil.rmtree, "/tmp/initramfs")
        unload_module("tapline")
        run("""
            set -e
            export DESTDIR=/tmp/initramfs version=$(uname -r) verbose=n
            export MODULESDIR=/lib/modules/$version __MODULES_TO_ADD=/tmp/initramfs/modules
            mkdir -p $DESTDIR/{usr/{bin,lib,lib64},proc,sys,dev,run}
            ln -s usr/bin usr/lib usr/lib64 $DESTDIR
            /usr/share/tapline/initramfs-hook
            . /usr/share/initramfs-tools/hook-functions
            apply_add_modules
            depmod -b $DESTDIR 2>/dev/null
            cp /lab/busybox $DESTDIR/bin
            chroot $DESTDIR /bin/busybox --install -s /bin
            unshare -m sh -ec 'for d in proc sys dev run; do mount --rbind /$d $DESTDIR/$d; done
                               chroot $DESTDIR /scripts/init-top/tapline ""'""")
        self.assertTrue(is_loaded("tapline"))
        run([BOOT, "start"])
        self.assertEqual(len(ftrace.listing()), 1)
        self.load_module("demo_a")
        ftrace.write(f"{INSTANCE}/trace", "\n")
        fire("demo_a", "poll 21")
        self.assertEqual(ftrace.values(INSTANCE), ["write count=7"])
