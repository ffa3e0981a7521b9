// SPDX-License-Identifier: LGPL-2.1-or-later
#include "analysis/call_tree.h"

#include "compile/callees.h"
#include "util/cleanup.h"
#include "util/errno_names.h"
#include "util/units.h"

#define BLOCK_SIZE (64 * KIB)
#define BLOCKS 1024
#define THREAD_BUCKETS 65536

/* Calls nest only within one of these. */
struct thread {
	uint32_t tid;
	uint16_t cpu; /* for the idle task; else 0 */
	uint16_t context;
};

/* Followed by its record. It lies within one block. */
struct kept_call {
	uint64_t previous; /* the position of the one before it in its bucket, or 0 */
	uint64_t time;
	struct thread thread;
	const struct tapline_probe *probe;
};

struct call_log {
	struct blind_spots blind;
	uint64_t head; /* a position, which only rises; it starts past 0 */
	uint64_t forgotten_until; /* the time of the latest callee that has made way */
	uint64_t block_times[BLOCKS]; /* of the latest callee in each */
	uint64_t latest[THREAD_BUCKETS];
	char bytes[BLOCKS * BLOCK_SIZE];
};

struct call_log *call_log_create(void)
{
	struct call_log *log = calloc(1, sizeof(*log));

	if (log) {
		blind_spots_init(&log->blind);
		log->head = sizeof(uint64_t);
	}
	return log;
}

void call_log_destroy(struct call_log *log)
{
	if (log)
		blind_spots_release(&log->blind);
	free(log);
}

int call_log_gap(struct call_log *log, const struct tapline_gap *gap)
{
	return blind_spots_see_gap(&log->blind, gap);
}

/* In the clock of a live record's own time. */
static uint64_t start_of(const struct tapline_probe *probe, const struct tapline_record *record)
{
	return record->field[probe->place_in_tree_at - 1];
}

static struct thread thread_of(const struct tapline_event *event)
{
	return (struct thread){ event->task->tid, event->task->tid ? 0 : event->cpu,
				event->record->field[event->probe->place_in_tree_at] };
}

static size_t bucket_of(struct thread thread)
{
	return (4 * (thread.tid + thread.cpu) + thread.context) % THREAD_BUCKETS;
}

static struct kept_call *call_at(struct call_log *log, uint64_t position)
{
	if (!position || position / BLOCK_SIZE + BLOCKS <= log->head / BLOCK_SIZE)
		return NULL;
	return (struct kept_call *)(log->bytes + position % sizeof(log->bytes));
}

static void keep(struct call_log *log, const struct tapline_event *event)
{
	size_t size = sizeof(struct kept_call) + event->record->header.size;
	struct thread thread = thread_of(event);
	uint64_t *latest = &log->latest[bucket_of(thread)];
	struct kept_call *call;

	if (log->head % BLOCK_SIZE + size >= BLOCK_SIZE) {
		log->head += BLOCK_SIZE - log->head % BLOCK_SIZE;
		log->forgotten_until = log->block_times[log->head / BLOCK_SIZE % BLOCKS];
	}
	call = call_at(log, log->head);
	*call = (struct kept_call){ *latest, event->time, thread, event->probe };
	memcpy(call + 1, event->record, event->record->header.size);
	log->block_times[log->head / BLOCK_SIZE % BLOCKS] = event->time;
	*latest = log->head;
	log->head += size;
}

size_t probe_result_index(const struct tapline_probe *probe)
{
	return probe_find_field(probe, "$retval");
}

/* Negative, or 0 if the call has not failed. */
static int64_t error_of(const struct call *call)
{
	size_t index = probe_result_index(call->probe);
	int64_t result;

	if (index == call->probe->field_count || !call->probe->fields[index].is_errno ||
	    tapline_record_has_fault(call->record, index))
		return 0;
	result = (int64_t)field_narrow(&call->probe->fields[index], call->record->field[index]);
	return result < 0 && result >= -MAX_ERRNO ? result : 0;
}

/* Follows the last callee with the same error. An earlier one was dealt with, or tried again. */
static void mark_origin(struct call_tree *tree)
{
	int64_t error = error_of(tree->calls);
	size_t origin = NO_CALL;

	for (size_t source = error ? 0 : NO_CALL; source != NO_CALL;) {
		origin = source;
		source = NO_CALL;
		for (size_t i = tree->calls[origin].first_callee; i != NO_CALL;
		     i = tree->calls[i].next)
			if (error_of(&tree->calls[i]) == error)
				source = i;
	}
	if (origin != NO_CALL)
		tree->calls[origin].is_origin = true;
}

/* Callees come latest first, so a call's caller is the last one or one of its callers. */
static int add_callee(struct call_tree *tree, const struct kept_call *kept, size_t **callers,
		      size_t *depth)
{
	const struct tapline_record *record = (const struct tapline_record *)(kept + 1);
	struct call *call = APPEND(tree->calls, tree->count), *caller;
	size_t *slot;

	if (!call)
		return -ENOMEM;
	for (;; --*depth) {
		caller = &tree->calls[*depth ? (*callers)[*depth - 1] : 0];
		if (!*depth ||
		    start_of(kept->probe, record) >= start_of(caller->probe, caller->record))
			break;
	}
	*call = (struct call){ kept->probe, record,  kept->time,	  *depth + 1,
			       false,	    NO_CALL, caller->first_callee };
	caller->first_callee = tree->count - 1;
	slot = APPEND(*callers, *depth);
	if (slot)
		*slot = tree->count - 1;
	return slot ? 0 : -ENOMEM;
}

static int gather_callees(struct call_log *log, const struct tapline_event *root,
			  struct call_tree *tree)
{
	uint64_t root_start = start_of(root->probe, root->record), interrupt_start = NEVER;
	struct thread thread = thread_of(root);
	AUTO_FREE size_t *callers = NULL;
	size_t depth = 0;
	int err = 0;

	for (const struct kept_call *kept = call_at(log, log->latest[bucket_of(thread)]);
	     !err && kept; kept = call_at(log, kept->previous)) {
		const struct tapline_record *record = (const struct tapline_record *)(kept + 1);
		uint64_t start = start_of(kept->probe, record);

		if (record->time < root_start)
			break;
		if (memcmp(&kept->thread, &thread, sizeof(thread)) != 0 || start < root_start ||
		    start >= interrupt_start)
			continue;
		if (probe_ends_interrupt(kept->probe))
			interrupt_start = start;
		else
			err = add_callee(tree, kept, &callers, &depth);
	}
	return err;
}

int call_log_event(struct call_log *log, const struct tapline_event *event, struct call_tree *tree)
{
	uint64_t duration, from;
	int err;

	*tree = (struct call_tree){ 0 };
	if (event->cpu < CPUS_MAX)
		blind_spots_see_event(&log->blind, event);
	if (!event->probe->place_in_tree_at || !event_duration(event, &duration))
		return 0;
	if (event->probe->is_evidence) {
		keep(log, event);
		return 0;
	}
	if (!APPEND(tree->calls, tree->count))
		return -ENOMEM;
	*tree->calls = (struct call){ event->probe, event->record, event->time, 0,
				      false,	    NO_CALL,	   NO_CALL };
	err = gather_callees(log, event, tree);
	from = duration < event->time ? event->time - duration : 0;
	tree->is_incomplete = log->forgotten_until > from ||
			      blind_spots_next(&log->blind, from) <= event->time;
	if (!err && !tree->is_incomplete)
		mark_origin(tree);
	return err ?: 1;
}

void call_tree_release(struct call_tree *tree)
{
	free(tree->calls);
}
