// SPDX-License-Identifier: GPL-2.0
#include <linux/ktime.h>

const int probe = sizeof(&ktime_get_snapshot_id);
