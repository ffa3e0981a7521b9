# SPDX-License-Identifier: GPL-2.0
"""A kernel that loads only signed modules."""
from doctor import DoctorTest
from harness import is_loaded

ENGINES = ("module",)
BOOT_ARGS = "module.sig_enforce=1"
GUESTS = ("6.12",)


class EnforcedSignatures(DoctorTest):
    def test_an_unsigned_module_is_explained(self):
        self.assert_diagnosis("signature", "sig_enforce.*unsigned.*make sign.*mokutil")
        self.assertFalse(is_loaded("tapline"))
