/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The registry's backend for ftrace and perf. An entry in their buffers is laid out as the kernel's
 * own probe events' are, with a tail that the format file does not declare:
 *
 *   common fields | location | fields | [SYSTEM.EVENT] | strings | [fault words] | stamp
 *
 * SYSTEM.EVENT is the location of an `e` probe, which has no field for it.
 */
#ifndef TAPLINE_SINK_REGISTRY_TRACEFS_TRACEFS_H
#define TAPLINE_SINK_REGISTRY_TRACEFS_TRACEFS_H

#include <linux/trace_events.h>

#include "sink/registry/registry.h"

/* A stamp is a u32: the epoch in which the entry was written, above this bit. */
#define STAMP_FAULTS 0x1 /* TAPLINE_FAULT_WORDS words come before it */
#define FAULT_TEXT "(fault)"

struct column {
	struct tapline_slot slot;
	unsigned int offset;
	char type[sizeof("__data_loc char[][65535]")];
};

/* All that it takes to print an event's entries, which may outlast the event. */
struct layout {
	struct rcu_head rcu;
	char name[TAPLINE_NAME_SIZE];
	enum tapline_source source;
	u32 epoch; /* older entries with its id are another event's */
	unsigned int fixed_size; /* up to the strings */
	bool has_strings; /* or arrays whose length varies */
	bool has_only_words; /* integers, each with room for a whole word before the entry ends */
	char *print_fmt; /* in the same allocation */
	unsigned int count;
	struct column columns[];
};

/* What tracefs knows an event by. It keeps its id for as long as tapline.ko is loaded. */
struct descriptor {
	struct trace_event_call call;
	struct trace_event_class class;
	struct tracepoint tracepoint; /* only a name: eBPF attaches to nothing else */
	/* Holds the id. The kernel takes any printer for a part of a call, so it has one too. */
	struct trace_event_call printer;
	char group[TAPLINE_NAME_SIZE];
	char name[TAPLINE_NAME_SIZE];
	struct layout __rcu *layout;

	/* Under event_mutex. */
	struct registry_event *event;
	struct list_head outlets;
	bool has_entries; /* a buffer may hold some */

	struct list_head node; /* among the retired */
};

/* One ftrace instance's file, or perf. */
struct outlet {
	struct registry_consumer consumer;
	const struct layout *layout;
	struct trace_event_file *file;
	struct trace_event_call *call;
	struct list_head node;
};

/* ---- backend.c ---- */

int tracefs_init(void);
void tracefs_exit(void);

/* ---- pool.c; under the registry's change lock ---- */

/* -ENOSPC if there is no id left. */
struct descriptor *descriptor_take(void);
void descriptor_retire(struct descriptor *descriptor);
void descriptors_destroy(void);

/* ---- event_mutex.c ---- */

#define ANCHOR_GROUP "tapline_internal"

void event_mutex_init(void);
void event_mutex_exit(void);
/* Returns what @function does, or -EOPNOTSUPP if the mutex is out of reach. */
int event_mutex_run(int (*function)(void *argument), void *argument);
/* From under the mutex: has tapline_registry_settle() run before this task is back in user space. */
int event_mutex_settle_later(void);

/* ---- epoch.c ---- */

/* It goes up for each new event, and whenever a module gives up memory. */
extern atomic_t tracefs_epoch;

int epoch_init(void);
void epoch_exit(void);
/* Under RCU. Whether a module has given the address up since that epoch. */
bool epoch_lost_address(u32 epoch, unsigned long address);

/* ---- layout.c ---- */

/* -EDOM, with the reason, if tracefs cannot hold such an event. Free it with kvfree(). */
struct layout *layout_create(const struct registry_event *event,
			     struct tapline_objection *objection);
int layout_define_fields(const struct layout *layout, struct trace_event_call *call);

static __always_inline bool column_is_dynamic(const struct column *column)
{
	return column->slot.type == TAPLINE_SLOT_STRING ||
	       column->slot.count == TAPLINE_SLOT_DYNAMIC;
}

/* ---- print.c ---- */

extern struct trace_event_functions stored_entry_printers, fresh_entry_printers;

/* ---- write.c ---- */

/* Gives a new outlet its consumer's calls, by whether it has a file. */
void outlet_prepare(struct outlet *outlet);

#endif
