// SPDX-License-Identifier: GPL-2.0
#include <linux/mm_types.h>
#include <linux/uprobes.h>

const int probe = sizeof(((struct uprobe_consumer *)0)->id);
