/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR LGPL-2.1-or-later */
/* What hits cost, in a session that was set up with TAPLINE_SETUP_TIMED. */
#ifndef TAPLINE_ABI_COST_H
#define TAPLINE_ABI_COST_H

#include <linux/types.h>

/* In ns, less the time that it takes to read the clock. */
struct tapline_timing {
	__u64 count;
	__u64 p50;
	__u64 p99;
	__u64 worst;
	__u64 counter_hz; /* of the clock that they were measured by */
};

/* A plan's own hits: its filter, its values and its sink. ENOENT if there is no such timed plan. */
struct tapline_time_plan {
	__u32 id;
	__u32 route; /* out: of its latest hit on some CPU */
	struct tapline_timing timing; /* out */
};

/*
 * Hooks a harmless function or tracepoint, and times what the hook alone adds to it. EOPNOTSUPP for
 * a route that this cannot be done with.
 */
struct tapline_time_hook {
	__u32 route;
	__u32 reserved;
	struct tapline_timing timing; /* out */
};

#endif
