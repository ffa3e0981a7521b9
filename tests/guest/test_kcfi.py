# SPDX-License-Identifier: GPL-2.0
"""A kernel that was built by clang with LTO, and runs with kCFI."""
import checked_calls

GUESTS = ("6.12-clang",)


class KCFI(checked_calls.CheckedCalls):
    scheme = "kCFI"
