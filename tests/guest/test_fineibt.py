# SPDX-License-Identifier: GPL-2.0
"""A kernel that was built by clang with LTO, and runs with FineIBT."""
import checked_calls
from harness import smoke

GUESTS = ("6.12-clang",)
BOOT_ARGS = "cfi=fineibt"


@smoke
class FineIBT(checked_calls.CheckedCalls):
    scheme = "FineIBT"
