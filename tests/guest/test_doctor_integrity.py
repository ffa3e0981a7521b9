# SPDX-License-Identifier: GPL-2.0
"""The lockdown that Secure Boot brings."""
from doctor import DoctorTest, findings, mount_securityfs

ENGINES = ("module",)
BOOT_ARGS = "lockdown=integrity"
GUESTS = ("6.12",)


class IntegrityLockdown(DoctorTest):
    def test_only_the_signature_is_in_the_way(self):
        self.assert_diagnosis("signature", "lockdown.*unsigned.*make sign")
        mount_securityfs()
        self.assert_finds(findings(), "lockdown", "ok", "integrity")
