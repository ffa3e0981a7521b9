# SPDX-License-Identifier: GPL-2.0
"""A kernel that is locked down from boot. test_doctor has one that tapline.ko got into first."""
from doctor import TRACE, DoctorTest

ENGINES = ("module",)
BOOT_ARGS = "lockdown=confidentiality"
GUESTS = ("6.12",)


class ConfidentialityLockdown(DoctorTest):
    def test_it_is_named_ahead_of_the_signature(self):
        self.assert_diagnosis("lockdown", "confidentiality.*lockdown=integrity",
                              [TRACE, ("trace", "sched:sched_switch", "--", "true")])
