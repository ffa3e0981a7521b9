/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR LGPL-2.1-or-later */
/*
 * Rings that overwrite their oldest packets, and the hold under which they can be read. From the
 * moment that a hold is asked for until it ends, a writer spares the unreleased packets from its
 * ring state's @oldest on, and counts a loss when it has no other.
 */
#ifndef TAPLINE_UAPI_HOLD_H
#define TAPLINE_UAPI_HOLD_H

#include <tapline/uapi.h>

#define TAPLINE_RINGS_OVERWRITE 0x1 /* in struct tapline_rings */

#define TAPLINE_RING_TRIGGER 0x1 /* each hit that is not filtered out asks for a hold */

/* The optional config of TAPLINE_SINK_RING, for rings that overwrite. */
struct tapline_ring_config {
	__u32 flags;
};

enum tapline_hold_step {
	TAPLINE_HOLD_ASK, /* as a trigger does */
	/*
	 * EAGAIN unless one has been asked for since the last BEGIN. A writer that is busy now may
	 * move its @oldest once more.
	 */
	TAPLINE_HOLD_BEGIN,
	TAPLINE_HOLD_END, /* the hold stays if another has been asked for meanwhile */
};

#define TAPLINE_IOC_HOLD _IOW(TAPLINE_IOCTL, 48, __u32)

#endif
