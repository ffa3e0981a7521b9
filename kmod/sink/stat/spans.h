/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The spans that have started and not ended, for all CPUs. A hit owns a slot for as long as it
 * takes to copy it, and nobody waits for an owner. Context: any, with preemption off.
 */
#ifndef TAPLINE_SINK_STAT_SPANS_H
#define TAPLINE_SINK_STAT_SPANS_H

#include "sink/stat/table.h"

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

/* In layout->spans_size bytes of zeros. */
void spans_init(struct spans *spans, u64 *memory, const struct tapline_stat_layout *layout);

/* Stamps the span as its last step, so that little of the hit's own cost falls inside it. */
enum span_start spans_start(const struct spans *spans, const u64 *match, const u64 *carried);
/* False if no such span is open. */
bool spans_end(const struct spans *spans, const u64 *match, u64 *carried);

#endif
