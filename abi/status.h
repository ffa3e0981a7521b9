/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR LGPL-2.1-or-later */
/* What becomes of a plan: its state, its route and its counters. */
#ifndef TAPLINE_ABI_STATUS_H
#define TAPLINE_ABI_STATUS_H

#include <linux/types.h>

/* X(NAME, the key in JSON) */
#define TAPLINE_LOSS_CAUSES(X)                                                      \
	X(RING_FULL, "ring_full") /* the only cause that packets count */           \
	X(NESTING, "nesting") /* deeper than TAPLINE_LEVELS */                      \
	X(MISSED, "missed") /* the kernel's hook did not call us, or had no slot */ \
	X(TABLE_FULL, "table_full")                                                 \
	X(SPANS_FULL, "spans_full")                                                 \
	X(SINK, "sink") /* another tracer's buffer or context would not take it */

enum tapline_loss {
#define TAPLINE_LOSS_NAME(name, key) TAPLINE_LOSS_##name,
	TAPLINE_LOSS_CAUSES(TAPLINE_LOSS_NAME)
#undef TAPLINE_LOSS_NAME
	TAPLINE_LOSS_COUNT
};

/* Each hit adds one to filtered, recorded or a loss. */
struct tapline_plan_counters {
	__u64 filtered;
	__u64 recorded;
	__u64 lost[TAPLINE_LOSS_COUNT];
	__u64 faults; /* values that could not be read, in fields and filters */
};

enum tapline_plan_state {
	TAPLINE_STATE_IDLE, /* its owner has not armed it, or has disarmed it */
	TAPLINE_STATE_PENDING, /* a module that it needs has not come yet */
	TAPLINE_STATE_ARMED,
	TAPLINE_STATE_GONE, /* the module, or its init code, has gone; a reload arms it again */
	TAPLINE_STATE_STALE, /* another build of the module is loaded */
	TAPLINE_STATE_FAILED, /* the module came, but could not be hooked */
};

enum tapline_route {
	TAPLINE_ROUTE_NONE,
	TAPLINE_ROUTE_TRACEPOINT,
	TAPLINE_ROUTE_FTRACE,
	TAPLINE_ROUTE_KPROBE,
	TAPLINE_ROUTE_KRETPROBE,
	TAPLINE_ROUTE_PERF,
	TAPLINE_ROUTE_TRAMPOLINE,
	TAPLINE_ROUTE_CALLBACK, /* a module's own, straight from the tracepoint: nothing is counted */
	TAPLINE_ROUTE_UPROBE,
	TAPLINE_ROUTE_TIMER,
};

enum tapline_owner_kind {
	TAPLINE_OWNER_PROCESS,
	TAPLINE_OWNER_REGISTRY,
	TAPLINE_OWNER_MODULE,
};

/* The session's plans in a module changed state. */
struct tapline_module_notice {
	__u64 monotonic;
	__u32 state; /* ARMED, GONE, STALE or FAILED */
	__s32 error; /* negative: for FAILED, or for GONE if they will not be armed again */
	__u32 id; /* the first of those plans */
	__u32 count; /* how many they are */
	__u32 skipped; /* notices before this one that found the queue full */
	__u32 init_only; /* GONE: the module stays, but has freed its init code */
	char module[64];
};

#define TAPLINE_CLOCK_UNSTABLE 0x1 /* the kernel has stopped trusting the counter */

/* One moment, in the clock of the records and in CLOCK_MONOTONIC. */
struct tapline_clock {
	__u64 time;
	__u64 monotonic;
	__u32 flags;
	__u32 notices; /* how many module notices are waiting */
};

struct tapline_plan_status {
	__u64 serial; /* unique among all plans, and rising */
	__u32 id;
	__u32 source;
	__u32 state;
	__s32 error;
	__u16 route; /* if it is not armed, the last that it had */
	__u16 fallback_reason; /* why an exit is on a kretprobe; see abi/exit.h */
	__u32 owner_kind;
	__u32 owner_pid; /* in the caller's namespace */
	__u32 site_plans; /* how many share its hook */
	__u32 is_compiled; /* to machine code; if not, the general runner takes every hit */
	__u32 reserved;
	struct tapline_plan_counters counters;
	char sink[16];
	char owner_name[64];
};

/*
 * The memory that modules have given up since tapline.ko was loaded, oldest first. The kernel hands
 * such addresses out again, so a symbol table names an address only between two of these.
 *
 * EAGAIN if there is none with that index yet. If it is no longer kept, @index comes back as the
 * latest of those that are not, with its time, and with a range that covers them all.
 */
struct tapline_vacancy {
	__u64 index; /* in and out; from 0 */
	__u64 start;
	__u64 size;
	__u64 monotonic; /* its code had run for the last time, and was not freed yet */
};

#endif
