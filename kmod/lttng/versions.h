/* SPDX-License-Identifier: GPL-2.0 */
/* All that differs between releases of lttng-modules. Only this file includes LTTng's headers. */
#ifndef TAPLINE_LTTNG_VERSIONS_H
#define TAPLINE_LTTNG_VERSIONS_H

#include <lttng/events.h>
#include <lttng/tracer.h>

/* The series that the bridge is written for. The build's scripts read these too. */
#define OLDEST_LTTNG 13
#define NEWEST_LTTNG 16

#define DOTTED(major, minor, patch) __stringify(major) "." __stringify(minor) "." __stringify(patch)
#define BUILT_FOR                                                        \
	DOTTED(LTTNG_MODULES_MAJOR_VERSION, LTTNG_MODULES_MINOR_VERSION, \
	       LTTNG_MODULES_PATCHLEVEL_VERSION)                         \
	LTTNG_MODULES_EXTRAVERSION

static_assert(LTTNG_MODULES_MAJOR_VERSION == 2 && LTTNG_MODULES_MINOR_VERSION >= OLDEST_LTTNG &&
		      LTTNG_MODULES_MINOR_VERSION <= NEWEST_LTTNG,
	      "tapline_lttng.ko is not written for lttng-modules " BUILT_FOR);

/* Since 2.14 an event's user can be a counter, which lttng-tools calls a map. */
#if LTTNG_MODULES_MINOR_VERSION >= 14
static inline struct lttng_kernel_event_counter *counter_of(struct lttng_kernel_event_common *user)
{
	return container_of(user, struct lttng_kernel_event_counter, parent);
}

/* NULL for any other kind of user. */
static inline const struct lttng_kernel_channel_common *counter_channel(
	struct lttng_kernel_event_common *user)
{
	return user->type == LTTNG_KERNEL_EVENT_TYPE_COUNTER ? &counter_of(user)->chan->parent :
							       NULL;
}

static inline bool counter_reads_fields(struct lttng_kernel_event_common *user)
{
	return READ_ONCE(counter_of(user)->use_args);
}

/* @values is NULL if it does not read them. */
static inline int counter_hit(struct lttng_kernel_probe_ctx *context, const char *values)
{
	struct lttng_kernel_event_counter *counter = counter_of(context->event);
	struct lttng_kernel_event_counter_ctx hit = { .args_available = !!values };

	return counter->chan->ops->counter_hit(counter, values, context, &hit);
}
#else
#define counter_channel(user) NULL
#define counter_reads_fields(user) false
#define counter_hit(context, values) ((void)(values), -EOPNOTSUPP)
#endif

#endif
