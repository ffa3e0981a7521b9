// SPDX-License-Identifier: GPL-2.0
#include <trace/syscall.h>

const int probe = sizeof(((struct syscall_metadata *)0)->user_mask);
