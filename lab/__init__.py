# SPDX-License-Identifier: GPL-2.0
"""Fetches Debian kernels and boots throw-away guests on them. See docs/lab.md."""
