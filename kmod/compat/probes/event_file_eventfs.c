// SPDX-License-Identifier: GPL-2.0
#include <linux/trace_events.h>

size_t probe = offsetof(struct trace_event_file, ei);
