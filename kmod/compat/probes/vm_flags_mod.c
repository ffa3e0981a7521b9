// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>

const int probe = sizeof(&vm_flags_mod);
