/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR LGPL-2.1-or-later */
/* The rings that carry records from hits to a reader, a packet at a time. */
#ifndef TAPLINE_ABI_RING_H
#define TAPLINE_ABI_RING_H

#include <linux/types.h>

/* A hit that interrupts another is one level deeper. Each CPU has a ring for each level. */
#define TAPLINE_LEVELS 4
#define TAPLINE_PACKET_SIZE 8192
#define TAPLINE_RING_MIN (2 * TAPLINE_PACKET_SIZE)
#define TAPLINE_RING_MAX (1U << 30)

/* A packet stands alone: this header, a task record, then records in time order. */
struct tapline_packet {
	__u64 sequence; /* from 0; it sits at (sequence * TAPLINE_PACKET_SIZE) % ring_size */
	__u64 lost; /* by this ring, in all, before this packet */
	__u64 gap_time; /* when the latest run of those losses began */
	__u32 used; /* bytes, this header included; valid once the head has left the packet */
	__u16 cpu;
	__u16 level;
};

#define TAPLINE_HEAD_BUSY 1

struct tapline_ring_state {
	/*
	 * The end of the last whole record, as sequence * TAPLINE_PACKET_SIZE + offset. At offset
	 * 0, that packet is not open yet. TAPLINE_HEAD_BUSY is set from before a writer reads the
	 * clock until it has published, so an older record may yet appear. Load it with acquire.
	 */
	__u64 head;
	/*
	 * Losses so far, for a gap that no packet follows yet. Load @lost with acquire before
	 * @head: if the head is then at a packet's start, the losses all lie before that point.
	 */
	__u64 lost;
	__u64 gap_time;
	__u64 oldest; /* the first packet that a hold protects; see below */
	__u64 reserved[12]; /* keeps levels on cache lines of their own */
};

/*
 * Each traced CPU has one read-only mapping, of map_size bytes at offset cpu * map_size: an array
 * of TAPLINE_LEVELS ring states, then from data_offset that many rings of ring_size bytes.
 */

/*
 * Rings that overwrite their oldest packets, and the hold under which they can be read. From the
 * moment that a hold is asked for until it ends, a writer spares the unreleased packets from its
 * ring state's @oldest on, and counts a loss when it has no other.
 */

#define TAPLINE_RINGS_OVERWRITE 0x1 /* in struct tapline_rings */

enum tapline_hold_step {
	TAPLINE_HOLD_ASK, /* as a trigger does */
	/*
	 * EAGAIN unless one has been asked for since the last BEGIN. A writer that is busy now may
	 * move its @oldest once more.
	 */
	TAPLINE_HOLD_BEGIN,
	TAPLINE_HOLD_END, /* the hold stays if another has been asked for meanwhile */
};

/* ---- Which hits of a plan get to the rings. Those that do not count as filtered. ---- */

#define TAPLINE_RINGS_EVERYWHERE 0x2 /* in struct tapline_rings: on CPUs outside the scope too */

#define TAPLINE_RING_TRIGGER 0x1 /* each hit that is not filtered out asks for a hold */
#define TAPLINE_RING_WHILE_ARMED 0x2 /* only while all plans of the session are */
#define TAPLINE_RING_UNSCOPED 0x4 /* in any task and on any CPU, whatever the scope */
/*
 * A task is marked from a hit that enters until one that leaves, and these nest. A hit that enters
 * ignores the scope's CPUs and records nothing. If it finds no room for the mark, it counts as lost.
 */
#define TAPLINE_RING_ENTERS 0x8
#define TAPLINE_RING_LEAVES 0x10 /* whether or not its filter accepts the hit */
#define TAPLINE_RING_INSIDE 0x20 /* only in a marked task */
#define TAPLINE_RING_ABOUT_INSIDE 0x40 /* only if the tracepoint's first argument is one */
#define TAPLINE_RING_FLAGS 0x7f

/* The config of TAPLINE_SINK_RING. */
struct tapline_ring_config {
	__u32 flags;
};

#endif
