// SPDX-License-Identifier: GPL-2.0
/* The yardstick's events as a probe module of LTTng's own kind, to measure the bridge against. */
#include <linux/module.h>
#include <lttng/tracer.h>

#include "yardstick_trace.h"

#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE by_hand
#define LTTNG_PACKAGE_BUILD
#define CREATE_TRACE_POINTS
#include "by_hand.h"

MODULE_DESCRIPTION("A hand-written LTTng probe for the yardstick");
MODULE_LICENSE("GPL");
