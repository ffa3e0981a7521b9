// SPDX-License-Identifier: GPL-2.0
#include <linux/trace_events.h>

const struct trace_event_fields probe = { .needs_test = 1 };
