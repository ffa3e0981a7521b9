# SPDX-License-Identifier: GPL-2.0
"""A kernel that was built by clang with LTO, and runs with FineIBT."""
import checked_calls

GUESTS = ("6.12-clang",)
BOOT_ARGS = "cfi=fineibt"


class FineIBT(checked_calls.CheckedCalls):
    scheme = "FineIBT"
