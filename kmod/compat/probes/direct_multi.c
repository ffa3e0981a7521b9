// SPDX-License-Identifier: GPL-2.0
#include <linux/ftrace.h>

const int probe = sizeof(&register_ftrace_direct_multi);
