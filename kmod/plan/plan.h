/* SPDX-License-Identifier: GPL-2.0 */
/* A checked plan in the form that hits run it in, and what it asks of its source and its sink. */
#ifndef TAPLINE_PLAN_PLAN_H
#define TAPLINE_PLAN_PLAN_H

#include "env.h"

struct call_entry;
struct hit;
struct owner;
struct plan;
struct scope;
struct site;
struct source;
struct tap;

/*
 * Context: any, with preemption off. @frame is the words that the source has at hand, in a layout
 * of its own. @caller is the hook's return address, or 0.
 */
typedef void tap_handler(const struct tap *tap, const u64 *frame, unsigned long caller);

/* What a site calls. */
struct tap {
	tap_handler *fire;
};

/* Start ops that only plan_lower() makes. */
enum {
	OP_FRAME = TAPLINE_OP_COUNT, /* word @index of the frame */
};

/* How to read a source's frames. */
struct frame_ops {
	/* Turns a start op into OP_FRAME, if it is that simple. */
	void (*lower)(const struct plan *plan, struct tapline_op *op);
	/* Reads what lower() left of ARG, RETVAL, REGISTER, STACK, CALLER, DURATION and EVENT. */
	bool (*fetch)(const struct hit *hit, const struct tapline_op *op, u64 *value);
	/*
	 * Returns where the traced code's part of this stack trace starts, or -1 if it is not
	 * there. May change the entries up to that one.
	 */
	int (*stack_start)(const struct hit *hit, unsigned long *entries, unsigned int count);
};

/* Where records go. Whatever takes a hit counts it, once, with plan_count(). */
struct sink {
	const char *name;
	/* Process context, no lock held. Checks @config, and sets plan->sink_data. */
	int (*open)(struct plan *plan, const void *config, size_t size);
	/* Optional. No hit is running any more. */
	void (*close)(struct plan *plan);
	/*
	 * Optional. A handler that does the work of plan_run() and write() for this shape of
	 * plan, scope and nesting included, or NULL. The filter has accepted what reaches it.
	 */
	tap_handler *(*specialize)(struct plan *plan);
	/* Context: any, inside hit_enter(). The record is in scratch memory, with no time yet. */
	void (*write)(const struct hit *hit, struct tapline_record *record);
};

/* A TAPLINE_TEST_RANGE on a value that takes no call to read. */
struct range_test {
	u64 low;
	u64 mask;
	u64 span;
	const struct range_test *inside; /* the next test, RANGE_ACCEPT or RANGE_REJECT */
	const struct range_test *outside;
	u16 index;
	u8 code;
};

#define RANGE_REJECT ((const struct range_test *)0)
#define RANGE_ACCEPT ((const struct range_test *)1)

#define PLAN_INLINE_FIELDS 8

struct plan {
	/* Read by every hit. */
	struct tap tap; /* the filter or, if there is none, the same as deliver */
	tap_handler *deliver;
	struct tapline_plan_counters __percpu *counters;
	void *sink_data;
	struct tapline_record_header header; /* of a record that has only words */
	u16 field_words[PLAN_INLINE_FIELDS]; /* the frame words, if fields_are_frame_words */
	struct range_test first_range;

	/* Read by some. */
	const struct scope *scope;
	const struct signal_struct *own_process; /* whose calls count as filtered, or NULL */
	struct range_test *ranges; /* the tests, if they are all ranges */
	struct tapline_op *ops; /* lowered */
	const struct tapline_test *tests; /* those that plan_run() must run, or NULL */
	const struct tapline_value *fields;
	unsigned int field_count;
	unsigned int spare_room; /* of a record, for its strings, arrays and stack to share */
	bool fields_are_simple; /* each is one op that simple_value() reads */
	bool fields_are_frame_words;
	const char *data;
	u64 *addresses; /* of its places; they change only while it is detached */
	const struct frame_ops *frame_ops;
	const struct sink *sink;
	struct rings *rings_to_hold; /* if it is a trigger */
	struct plan_timer *timer; /* if its hits are timed */
	/*
	 * Optional, for an exit; set it before arming. Context: see tap_handler. Runs as a call
	 * begins, and may fill in the FRAME_DATA words (source/exit/frame.h) for the call's hit.
	 */
	void (*call_entered)(const struct plan *plan, const struct call_entry *entry);
	struct site *site; /* valid in a hit, and while it is armed */
	struct list_head site_node;

	/* Under the control lock. */
	struct tapline_plan *spec;
	const struct source *source;
	void *source_data;
	struct owner *owner;
	struct list_head owner_node;
	struct list_head node;
	u64 serial;
	enum tapline_plan_state state;
	int error;
	bool is_paused; /* for its source to use */
	/* No one has chosen among symbols of one name, so place 0 must have only one. */
	bool by_name;
	/* Place 0's module is the one that has its name, which is @chosen_module once known. */
	bool in_any_module;
	char chosen_module[64];
	bool in_batch; /* among those whose state is being changed */
	u64 missed; /* by sites that it has left */
	u64 missed_before; /* by its site, before it came */
};

static __always_inline const struct plan *plan_of(const struct tap *tap)
{
	return container_of(tap, struct plan, tap);
}

/* Context: any. */
#define plan_count(plan, counter) this_cpu_inc((plan)->counters->counter)

static inline const char *plan_string(const struct plan *plan, u32 offset)
{
	return plan->data + offset;
}

/* Fills in all that hits read, from spec, header.id, frame_ops and scope. */
int plan_lower(struct plan *plan);
/* Once the sink is open. */
void plan_choose_handlers(struct plan *plan);
void plan_free_lowered(struct plan *plan);

/* The handler of any plan at all. */
tap_handler plan_run;
/* The handler for a filter of plan->ranges. */
tap_handler *filter_handler(const struct plan *plan);

#endif
