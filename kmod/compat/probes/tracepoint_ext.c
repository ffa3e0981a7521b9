// SPDX-License-Identifier: GPL-2.0
#include <linux/tracepoint.h>

const int probe = sizeof(((struct tracepoint *)0)->ext);
