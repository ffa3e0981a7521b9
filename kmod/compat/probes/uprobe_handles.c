// SPDX-License-Identifier: GPL-2.0
#include <linux/mm_types.h>
#include <linux/uprobes.h>

const int probe = sizeof(&uprobe_unregister_sync);
