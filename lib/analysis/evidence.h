/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the events of lib/compile/evidence.c's probes say. They may come from a damaged recording. */
#ifndef TAPLINE_ANALYSIS_EVIDENCE_H
#define TAPLINE_ANALYSIS_EVIDENCE_H

#include "session/event.h"

#define ACTIVITY_NAME_MAX 48

enum state {
	STATE_UNKNOWN,
	STATE_RUNNING,
	STATE_WAITING, /* for a CPU */
	STATE_BLOCKED,
	STATE_IRQ,
	STATE_SOFTIRQ,
	STATE_NMI,
};

/* An interrupt of some sort. There is one of these for each, so their addresses can be compared. */
struct activity {
	uint64_t handler; /* of an NMI: its address */
	enum state state;
	int32_t irq; /* or -1 */
	char name[ACTIVITY_NAME_MAX]; /* traced text; it may be empty */
};

/* Likewise, there is one for each. */
struct stack {
	size_t size; /* in bytes */
	uint64_t frames[];
};

enum fact_kind {
	FACT_NONE,
	FACT_SWITCH,
	FACT_WAKING,
	FACT_NEW_TASK,
	FACT_MIGRATION,
	FACT_ENTRY,
	FACT_EXIT,
	FACT_NMI,
	FACT_BLOCKING_STACK,
	FACT_WAKING_STACK,
};

/* Each member is set only for the kinds that it suits. */
struct evidence_fact {
	enum fact_kind kind;
	uint32_t tid; /* the next task, or the one that is woken or moved */
	int priority; /* of the event's task, as the kernel has it: the lower, the more urgent */
	int next_priority;
	int cpu;
	bool is_runnable;
	bool is_dead;
	enum state state; /* of the interrupt that ends */
	const struct activity *activity; /* that begins or wakes; NULL where a task wakes */
	uint64_t duration;
	const struct stack *stack; /* NULL if it was unreadable */
};

/* Start with it zeroed. It owns the activities and the stacks. */
struct evidence {
	struct known_probe *probes; /* by record id */
	size_t probe_count;
	void *index; /* for tsearch() */
	struct stack **interned; /* an activity is kept as the frames of one */
	size_t interned_count;
};

/* Returns 0 or -ENOMEM. An event that is no evidence, or is malformed, gives FACT_NONE. */
int evidence_read(struct evidence *evidence, const struct tapline_event *event,
		  struct evidence_fact *fact);
void evidence_release(struct evidence *evidence);

/* "running", "irq" and so on. */
const char *state_name(enum state state);

#endif
