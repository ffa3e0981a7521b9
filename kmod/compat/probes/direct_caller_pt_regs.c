// SPDX-License-Identifier: GPL-2.0
#include <linux/ftrace.h>

static_assert(__same_type(arch_ftrace_set_direct_caller, void(struct pt_regs *, unsigned long)));
