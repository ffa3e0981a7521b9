// SPDX-License-Identifier: GPL-2.0
#include <trace/events/sched.h>

const int probe = sizeof(__traceiter_sched_process_exit(NULL, NULL, true));
