# SPDX-License-Identifier: GPL-2.0
"""A machine with Secure Boot's rules, which refuses tapline.ko, is traced all the same."""
import os
from unittest import mock

from doctor import DoctorTest, findings
from harness import GUEST, is_loaded, trace

ENGINES = ("bpf",)
BOOT_ARGS = "module.sig_enforce=1 lockdown=integrity"
SLOW = True

OPEN = ["sh", "-c", "! cat /no/such/file"]


class LockedDown(DoctorTest):
    def setUp(self):
        self.enterContext(mock.patch.dict(os.environ, TAPLINE_ENGINE="auto"))

    def test_each_kind_of_probe_gets_its_values(self):
        probes = {"f:f do_sys_openat2 path=filename:ustring": {},
                  "f:x do_sys_openat2%return path=filename:ustring $retval": {"$retval": -2},
                  "p:p do_sys_openat2 path=filename:ustring": {},
                  "syscall:s openat path=filename": {},
                  "e:e syscalls.sys_enter_openat path=$filename:ustring": {}}
        result = trace("-F", *(f'{probe} if path == "/no/such/file"' for probe in probes),
                       "t:t sched_process_exec bprm->filename:string", command=OPEN)
        self.assertEqual([result.fields(name) for name in "fxpse"],
                         [[{"path": "/no/such/file", **more}] for more in probes.values()])
        self.assertIn("/usr/bin/cat", result.values("bprm->filename", "t"))
        self.assertEqual(result.summary["engine"], "bpf")
        reason = "nor installed" if GUEST == "5.10" else "only signed modules"
        self.assertRegex(result.stderr, rf"(?m)^tapline: using eBPF .*{reason}")
        self.assertFalse(is_loaded("tapline"))

    def test_doctor_finds_no_error(self):
        found = findings(status=0)
        self.assert_finds(found, "signature", "note", "only signed modules")
        self.assert_finds(found, "engine", "ok", "will use eBPF")
