/* SPDX-License-Identifier: GPL-2.0 */
/*
 * LTTng attaches to an event only by the name of a tracepoint, so each of ours borrows one from a
 * pool. Nothing fires those: a producer packs each hit into a payload, and descriptor_write() hands
 * that to the sessions and triggers that LTTng has registered there.
 *
 * Locks are taken in this order:
 *
 *   the registry's change lock, or the kernel's lock on its list of modules with tracepoints
 *   the bridge's lock
 *   LTTng's lock on its sessions, or whatever a producer needs to start and stop
 */
#ifndef TAPLINE_LTTNG_BRIDGE_H
#define TAPLINE_LTTNG_BRIDGE_H

#undef pr_fmt
#define pr_fmt(format) KBUILD_MODNAME ": " format

#include "abi/lttng.h"
#include "run/memory.h"
#include "sink/registry/registry.h"

#define POOL_SIZE 1024
/* A plan's, and the one that names those which could not be read. */
#define MOST_FIELDS (TAPLINE_MAX_FIELDS + 1)

/* ---- pool.c ---- */

/* Under the bridge's lock. NULL if all are taken. */
struct tracepoint *pool_take(void);
void pool_return(struct tracepoint *tracepoint);

/* ---- descriptor.c; under the bridge's lock ---- */

/* An event as LTTng knows it. None of this changes. */
struct descriptor {
	struct tracepoint *tracepoint;
	const struct tapline_slot *slots;
	unsigned int slot_count;
	char name[TAPLINE_LTTNG_NAME_SIZE];
};

/* -EDOM if LTTng cannot take a field, and -ENOSPC if the pool is empty; @objection explains. */
struct descriptor *descriptor_create(const char *name, const struct tapline_slot *slots,
				     unsigned int count, struct tapline_objection *objection);
/* It must be hidden, not held, and out of every hit's reach. */
void descriptor_destroy(struct descriptor *descriptor);
/* Lists it in LTTng. Sessions and triggers whose rules match take it up at once. */
int descriptor_show(struct descriptor *descriptor);
void descriptor_hide(struct descriptor *descriptor);
/* A session that has had it holds it until destroyed, and a trigger until lttng-sessiond exits. */
bool descriptor_is_held(struct descriptor *descriptor);

/* ---- events.c; process context ---- */

/* Where an event's hits come from. It runs only while LTTng wants them. */
struct producer {
	int (*start)(struct producer *producer);
	/* Hits may go on until tracepoint_synchronize_unregister(). */
	void (*stop)(struct producer *producer);
	/* Set by bridge_publish(). */
	const struct descriptor *descriptor;
};

/* Fails as descriptor_create() does, or with -EDOM or -EBUSY if the name is taken. */
int bridge_publish(struct producer *producer, const char *group, const char *name,
		   const struct tapline_slot *slots, unsigned int count,
		   struct tapline_objection *objection);
/* Stops it. It may be freed after the next bridge_settle(). */
void bridge_withdraw(struct producer *producer);
/* Starts and stops producers as LTTng wants them, and frees what nobody holds. */
void bridge_settle(void);
/* The same before this task returns to user space. It takes no lock that LTTng could hold. */
void bridge_settle_later(void);
void bridge_exit(void);

/* ---- write.c. Context: any that RCU is watching, with preemption off. ---- */

#define ENTRY_SIZE 8192
#define PAYLOAD_SIZE (ENTRY_SIZE + 1024)

struct scratch {
	/* Fields back to back: text ends with a NUL, and a u32 count precedes a dynamic array. */
	char payload[PAYLOAD_SIZE];
	u64 overrun[MOST_FIELDS]; /* so that whole words need no check */
	u64 entry[ENTRY_SIZE / sizeof(u64)]; /* not last: its integers are read as whole words */
	u64 values[2 * MOST_FIELDS]; /* the payload as LTTng's filters read it */
};

struct scratch_stack {
	unsigned int depth;
	struct scratch *levels;
};

DECLARE_PER_CPU(struct scratch_stack, scratch_stack);

/* NULL if hits are nested too deep. scratch_leave() follows either way. */
static __always_inline struct scratch *scratch_enter(void)
{
	unsigned int level = raw_cpu_read(scratch_stack.depth);

	/* An interrupt in between does no harm: it leaves the depth as it found it. */
	raw_cpu_write(scratch_stack.depth, level + 1);
	barrier();
	return likely(level < TAPLINE_LEVELS) ? raw_cpu_read(scratch_stack.levels) + level : NULL;
}

static __always_inline void scratch_leave(void)
{
	barrier();
	raw_cpu_dec(scratch_stack.depth);
}

/* These return the payload's new end. Both architectures are little-endian, and store anywhere. */
static __always_inline char *pack_integer(char *end, u64 value, unsigned int size)
{
	__builtin_memcpy(end, &value, sizeof(value));
	return end + size;
}

static __always_inline bool has_room(const struct scratch *scratch, const char *end, size_t size)
{
	return end - scratch->payload + size <= PAYLOAD_SIZE;
}

/* NULL if there is no room. With no @data, the bytes are zeros. */
char *pack_array(struct scratch *scratch, char *end, const struct tapline_slot *slot,
		 const void *data, size_t size);

/* Up to a NUL, or else @most bytes, which it reads as whole words. NULL if there is no room. */
static __always_inline char *pack_text(struct scratch *scratch, char *end, const char *text,
				       size_t most)
{
	size_t length = most;

	if (unlikely(!has_room(scratch, end, most + 1)))
		return NULL;
	for (size_t at = 0; at < most; at += sizeof(u64)) {
		u64 word;

		__builtin_memcpy(&word, text + at, sizeof(word));
		__builtin_memcpy(end + at, &word, sizeof(word));
		if (nuls_in(word)) {
			length = min(most, at + __ffs(nuls_in(word)) / BITS_PER_BYTE);
			break;
		}
	}
	end[length] = '\0';
	return end + length + 1;
}

/* With no @end, the hit could not be packed, and sessions count it as discarded. */
enum registry_outcome descriptor_write(const struct descriptor *descriptor, struct scratch *scratch,
				       const char *end);

/* The same in fewer steps, for an event of up to MOST_WORDS integers and nothing else. */
#define MOST_WORDS 16
enum registry_outcome descriptor_write_words(const struct descriptor *descriptor, const u64 *words);

/* What LTTng registers on the pool's tracepoints. It tells its probes from others' and is not run. */
void user_mark(void);

int scratch_init(void);
void scratch_exit(void);

/* ---- The producers: backend.c for `tapline add --lttng`, drivers.c for <tapline/lttng.h> ---- */

int backend_init(void);
void backend_exit(void);
int drivers_init(void);
void drivers_exit(void);

#endif
