# SPDX-License-Identifier: GPL-2.0
"""Measures tapline beside other tracers. See docs/lab.md."""
