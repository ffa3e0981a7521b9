// SPDX-License-Identifier: GPL-2.0
/* The same program, at a fixed address. mk/user.mk has the flags. */
#include "probed.c" /* NOLINT(bugprone-suspicious-include) */
