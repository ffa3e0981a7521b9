/* SPDX-License-Identifier: GPL-2.0 */
/* A checked plan in the form that hits run it in. It has all that a hit reads, and no more. */
#ifndef TAPLINE_RUN_PROGRAM_H
#define TAPLINE_RUN_PROGRAM_H

#include "abi/record.h"
#include "abi/status.h"
#include "run/frame.h"

struct gate;
struct native_code;
struct plan_timer;
struct scope;
struct site;

struct program_counters {
	struct tapline_plan_counters any_level;
	/* No hit can interrupt another that is at level 0, so these need no atomic operation. */
	u64 outermost_recorded;
	u64 outermost_filtered;
};

/*
 * Context: any, with a hit level. Takes a record in that level's scratch memory, and counts the hit
 * once. Its words are extended to 64 bits, and it has no time yet.
 */
typedef void record_writer(const struct hit *hit, struct tapline_record *record);

struct program {
	/* Read by most hits. */
	struct tap tap;
	struct program_counters __percpu *counters;
	void *sink_data;
	struct tapline_record_header header; /* of a record that has only words */
	const struct signal_struct *own_process; /* whose calls count as filtered, or NULL */
	const struct scope *scope;
	struct native_code *native; /* NULL if every hit takes the general runner */
	record_writer *write;
	struct gate *gate; /* if its hits pass one first */

	/* Read by some. */
	const struct tapline_plan *spec;
	struct tapline_op *ops; /* lowered */
	const struct tapline_test *tests;
	const struct tapline_value *fields;
	const char *data;
	unsigned int field_count;
	unsigned int spare_room; /* of a record, for its strings, arrays and stack to share */
	u64 *addresses; /* of its places; they change only while it is detached */
	const struct frame_ops *frame_ops;
	struct plan_timer *timer; /* if its hits are timed */
	/*
	 * Optional, for an exit; set it before arming. Context: see tap_handler. Runs as a call
	 * begins. If it returns false, it has counted the call, and the exit is no hit.
	 */
	bool (*call_entered)(const struct program *program, const struct call_entry *entry);
	struct site *site; /* valid in a hit, and while it is armed */
	struct list_head site_node;
};

static __always_inline const struct program *program_of(const struct tap *tap)
{
	return container_of(tap, struct program, tap);
}

/* Context: any. */
#define program_count(program, counter) this_cpu_inc((program)->counters->any_level.counter)
/* Context: a hit that has level 0. */
#define program_count_outermost(program, counter) \
	raw_cpu_inc((program)->counters->outermost_##counter)

static inline const char *program_string(const struct program *program, u32 offset)
{
	return program->data + offset;
}

/* Given header.id, frame_ops, scope and write, makes it ready for the general runner. */
int program_init(struct program *program, const struct tapline_plan *spec);
/* Also after program_init() has failed. */
void program_free(struct program *program);
void program_add_counters(const struct program *program, struct tapline_plan_counters *total);

/* The general runner: the handler of any program at all. */
tap_handler program_run;

#endif
