// SPDX-License-Identifier: GPL-2.0
#include <linux/mm_types.h>
#include <linux/uprobes.h>

const int probe = UPROBE_FILTER_MMAP;
