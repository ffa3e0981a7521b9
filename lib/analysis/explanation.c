// SPDX-License-Identifier: LGPL-2.1-or-later
#include "analysis/explanation.h"

#include "util/cleanup.h"
#include "util/order.h"

/* The kernel's priorities below this are those of real-time and deadline tasks. */
#define FIRST_NORMAL_PRIORITY 100
/* A wait of less than one in this many of the time that a task was blocked is not worth naming. */
#define INVERSION_SHARE 10

/* The parts of one task's time, as they are gathered. */
struct account {
	const struct timeline *timeline;
	uint32_t tid;
	unsigned int own_depth; /* the call is in this many interrupts, which are then no part */
	struct part *parts;
	size_t count;
	bool has_failed;
};

static void account_release(struct account *account)
{
	free(account->parts);
}

static bool have_one_cause(const struct part *a, const struct part *b)
{
	return a->state == b->state && a->cpu == b->cpu && a->activity == b->activity &&
	       a->has_task == b->has_task && a->task.tid == b->task.tid && a->stack == b->stack &&
	       a->waking_stack == b->waking_stack;
}

static void add(struct account *account, struct part stretch, uint64_t from, uint64_t to)
{
	struct part *part = NULL;

	if (from >= to)
		return;
	for (size_t i = 0; !part && i < account->count; i++)
		if (have_one_cause(&account->parts[i], &stretch))
			part = &account->parts[i];
	part = part ?: APPEND(account->parts, account->count);
	account->has_failed |= !part;
	if (!part)
		return;
	stretch.from = from;
	stretch.to = to;
	stretch.ns = part->ns + (to - from);
	stretch.times += part->times;
	if (to - from > part->to - part->from)
		*part = stretch;
	part->ns = stretch.ns;
	part->times = stretch.times;
}

static const struct part unknown = { STATE_UNKNOWN, .cpu = NO_CPU };

/* @slice is NULL where the CPU's history does not reach. */
static struct part part_on_cpu(const struct account *account, const struct period *period,
			       const struct cpu_slice *slice)
{
	struct part part = { period->state, .cpu = NO_CPU };
	bool is_known = slice && slice->state != STATE_UNKNOWN;

	if (period->state == STATE_RUNNING && (!is_known || slice->task.tid != account->tid))
		return unknown;
	if (is_known && slice->depth > account->own_depth)
		return (struct part){ slice->state, .times = slice->is_entry, .cpu = NO_CPU,
				      .activity = slice->activity };
	if (period->state == STATE_WAITING) {
		part.cpu = period->cpu;
		part.has_task = is_known && !timeline_may_hide_interrupt(account->timeline,
									 period->cpu, slice->start);
	}
	if (part.has_task)
		part.task = slice->task;
	return part;
}

static uint64_t earlier(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

/* Of the item that has @count before it. */
static uint64_t start_after(const struct history *history, size_t count)
{
	return history && count < history->count ? *(const uint64_t *)history_at(history, count) :
						   NEVER;
}

/* Of the first @count items; NULL if there are none. */
static const void *last_of(const struct history *history, size_t count)
{
	return history && count ? history_at(history, count - 1) : NULL;
}

static void add_time_on_cpu(struct account *account, const struct period *period, uint64_t from,
			    uint64_t to)
{
	const struct history *slices = timeline_of_cpu(account->timeline, period->cpu);

	for (size_t count = slices ? history_count_until(slices, from) : 0; from < to; count++) {
		uint64_t end = earlier(start_after(slices, count), to);

		add(account, part_on_cpu(account, period, last_of(slices, count)), from, end);
		from = end;
	}
}

static struct part blocked_part(const struct period *period, bool has_its_end)
{
	struct part part = { STATE_BLOCKED, .times = 1, .cpu = NO_CPU, .stack = period->stack,
			     .priority = period->priority };

	if (!has_its_end || !period->was_woken)
		return part;
	part.activity = period->waking_activity;
	part.waking_stack = period->waking_stack;
	part.has_task = !part.activity;
	if (part.has_task)
		part.task = period->waker;
	return part;
}

/* Off its CPU, a task can be woken, moved and run by any other, so any ring's losses matter. */
static void add_period(struct account *account, const struct period *period, uint64_t from,
		       uint64_t to)
{
	uint64_t known_until = to;

	if (!period || period->state == STATE_UNKNOWN)
		known_until = from;
	else if (period->state != STATE_RUNNING)
		known_until = earlier(to, blind_spots_next(timeline_blind_spots(account->timeline),
							   period->start));
	if (known_until > from && period->state == STATE_BLOCKED)
		add(account, blocked_part(period, known_until == to), from, known_until);
	else if (known_until > from)
		add_time_on_cpu(account, period, from, known_until);
	add(account, unknown, known_until > from ? known_until : from, to);
}

static int longest_first(const void *left, const void *right)
{
	const struct part *a = left, *b = right;

	if (a->ns != b->ns)
		return a->ns > b->ns ? -1 : 1;
	return ORDER(a->from, b->from);
}

static int finish(struct account *account)
{
	if (account->count)
		qsort(account->parts, account->count, sizeof(*account->parts), longest_first);
	return account->has_failed ? -ENOMEM : 0;
}

static int account_for(struct account *account, uint64_t from, uint64_t to)
{
	const struct history *periods = timeline_of_task(account->timeline, account->tid);

	for (size_t count = periods ? history_count_until(periods, from) : 0; from < to; count++) {
		uint64_t end = earlier(start_after(periods, count), to);

		add_period(account, last_of(periods, count), from, end);
		from = end;
	}
	return finish(account);
}

static bool is_ended_by_task(const struct part *part)
{
	return part->state == STATE_BLOCKED && part->has_task && part->task.tid;
}

static void seek_inversion(struct chain *chain, const struct part *head, uint32_t head_tid,
			   const struct account *waker, const struct who *task)
{
	if (head->priority >= FIRST_NORMAL_PRIORITY)
		return;
	for (size_t i = 0; !chain->has_inversion && i < waker->count; i++) {
		const struct part *part = &waker->parts[i];

		chain->has_inversion = part->state == STATE_WAITING && part->has_task &&
				       part->task.tid && part->task.tid != head_tid &&
				       part->task.priority != NO_PRIORITY &&
				       part->task.priority > head->priority &&
				       part->ns >= (head->to - head->from) / INVERSION_SHARE;
		if (chain->has_inversion)
			chain->inversion = (struct link){ *task, *part };
	}
}

static int follow_wakers(const struct account *account, const struct part *head,
			 struct chain *chain)
{
	const struct part *part = head;

	while (is_ended_by_task(part) && chain->count < MOST_LINKS) {
		AUTO(account_release)
		struct account waker = { account->timeline, .tid = part->task.tid };
		struct link *link = &chain->links[chain->count++];

		if (account_for(&waker, part->from, part->to) || !waker.count)
			return -ENOMEM;
		seek_inversion(chain, head, account->tid, &waker, &part->task);
		*link = (struct link){ part->task, waker.parts[0] };
		part = &link->part;
	}
	return 0;
}

int explanation_make(const struct timeline *timeline, const struct tapline_event *event,
		     struct explanation *explanation)
{
	struct account account = { timeline, .tid = event->task->tid };
	uint64_t duration, from;
	int err;

	*explanation = (struct explanation){ 0 };
	if (event->probe->is_evidence || !event_duration(event, &duration) ||
	    duration > event->time)
		return 0;
	from = event->time - duration;
	account.own_depth = timeline_depth_since(timeline, event->cpu, from);
	/* The idle task never leaves its CPU, and never blocks. */
	if (!account.tid)
		add_time_on_cpu(&account,
				&(struct period){ .state = STATE_RUNNING, .cpu = (int)event->cpu },
				from, event->time);
	err = account.tid ? account_for(&account, from, event->time) : finish(&account);
	explanation->duration = duration;
	explanation->parts = account.parts;
	explanation->part_count = account.count;
	for (size_t i = 0; !err && i < account.count && i < CHAINED_PARTS; i++)
		err = follow_wakers(&account, &account.parts[i], &explanation->chains[i]);
	return err ?: 1;
}

void explanation_release(struct explanation *explanation)
{
	free(explanation->parts);
}
