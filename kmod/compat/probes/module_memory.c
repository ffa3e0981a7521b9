// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

const int probe = sizeof(((struct module *)0)->mem[MOD_RODATA]);
