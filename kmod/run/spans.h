/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The spans that have started and not ended, for all CPUs. A hit owns a slot for as long as it
 * takes to copy it, and nobody waits for an owner. Context: any, with preemption off.
 */
#ifndef TAPLINE_RUN_SPANS_H
#define TAPLINE_RUN_SPANS_H

#include "abi/rows.h"
#include "run/words.h"

#define CARRIED_STAMP 0
#define CARRIED_MARKS 1

/*
 * A member that tells a task from an earlier one at the same address. The canary is drawn at random
 * when a task is made, and stays. A thread that calls execve() takes its leader's id and start time.
 */
#ifdef CONFIG_STACKPROTECTOR
#define TASK_BIRTHMARK stack_canary
#else
#define TASK_BIRTHMARK start_time
#endif

struct spans {
	u64 *tags; /* one for each slot; then each slot's match and what it carries */
	u32 slot_count;
	u32 match_words;
	u32 carried_words;
};

enum span_start {
	SPAN_NEW,
	SPAN_RESTARTED,
	SPAN_DISPLACED, /* its set was full, so the oldest start there was dropped */
};

/* Sets all but the tags, and returns how many bytes of zeros they must point to. */
u64 spans_lay_out(struct spans *spans, u32 count, u32 match_words, u32 carried_words);

#define TASK_MATCH_WORDS 2

/* Each CPU has an idle task of its own. An address may be that of an earlier task. */
static __always_inline void spans_match_current(u64 match[TASK_MATCH_WORDS])
{
	match[0] = (unsigned long)current;
	match[1] = current->TASK_BIRTHMARK;
}

/* Stamps the span as its last step, so that little of the hit's own cost falls inside it. */
enum span_start spans_start(const struct spans *spans, const u64 *match, const u64 *carried);
/* False if no such span is open. */
bool spans_end(const struct spans *spans, const u64 *match, u64 *carried);
/* What the span in that slot carries, or NULL if the slot is free. No hit may be running. */
const u64 *spans_peek(const struct spans *spans, u32 slot);

#endif
