# SPDX-License-Identifier: GPL-2.0
"""A kernel that was built by clang with LTO, and runs with kCFI."""
import checked_calls
from harness import smoke

GUESTS = ("6.12-clang",)


@smoke
class KCFI(checked_calls.CheckedCalls):
    scheme = "kCFI"
