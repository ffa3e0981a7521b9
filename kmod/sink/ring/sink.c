// SPDX-License-Identifier: GPL-2.0
/* Records into the session's rings. Context: see tap_handler. */
#include "run/clock.h"
#include "run/value.h"
#include "sink/ring/rings.h"
#include "sink/sink.h"

static __always_inline struct lane *lane_at(const struct program *program, unsigned int level)
{
	/* Through an integer, since a per-CPU pointer can be in an address space of its own. */
	struct lanes __percpu *lanes = (struct lanes __percpu *)(unsigned long)program->sink_data;
	struct lane *lane = &raw_cpu_ptr(lanes)->level[level];

	/* The compiler would otherwise work the address out again for each member. */
	OPTIMIZER_HIDE_VAR(lane);
	return lane;
}

static __always_inline u64 name_word(const char *name, unsigned int index)
{
	u64 word;

	__builtin_memcpy(&word, name + index * sizeof(word), sizeof(word));
	return word;
}

/* A task can be renamed at any time, and exec can give it its leader's id and start time. */
static __always_inline bool is_unchanged(const struct lane *lane, const struct task_struct *task)
{
	return likely(lane->task_start == task->start_time) &&
	       likely(name_word(lane->ring.task.comm, 0) == name_word(task->comm, 0)) &&
	       likely(name_word(lane->ring.task.comm, 1) == name_word(task->comm, 1));
}

static __always_inline void remember_task(struct lane *lane, const struct scope *scope,
					  bool by_counter)
{
	const struct task_struct *task = current;
	bool is_own = scope->own_task && task->signal == scope->own_task->signal;

	lane->task = task;
	lane->task_start = task->start_time;
	lane->fast_task = by_counter && !is_own ? task : NULL;
	lane->ring.task.pid = scope_pid(scope);
	lane->ring.task.tid = scope_tid(scope);
	__builtin_memcpy(lane->ring.task.comm, task->comm, sizeof(lane->ring.task.comm));
}

/* Room for a record of this hit, with its time set, or NULL if it is lost. */
static __always_inline struct tapline_record *begin_record(const struct program *program,
							   struct lane *lane, size_t size,
							   bool by_counter)
{
	struct tapline_record *record;
	bool new_task;
	u64 now;

	ring_mark_busy(&lane->ring);
	now = by_counter ? arch_counter() : ktime_get_mono_fast_ns();
	new_task = lane->task != current || !is_unchanged(lane, current);
	if (new_task)
		remember_task(lane, program->scope, by_counter);
	record = ring_reserve(&lane->ring, size, new_task, now);
	if (likely(record))
		record->time = now;
	else
		program_count(program, lost[TAPLINE_LOSS_RING_FULL]);
	return record;
}

static __always_inline void end_record(const struct program *program, struct lane *lane,
				       struct tapline_record *record, size_t size)
{
	ring_publish(&lane->ring, (unsigned long)record + size);
	program_count(program, recorded);
}

static void ring_write(const struct hit *hit, struct tapline_record *draft)
{
	struct lane *lane = lane_at(hit->program, hit->level);
	size_t size = draft->header.size;
	struct tapline_record *record = begin_record(hit->program, lane, size, clock_is_counter);

	if (!record)
		return;
	record->header = draft->header;
	for (size_t i = 0; i < (size - sizeof(*record)) / sizeof(u64); i++)
		record->field[i] = draft->field[i];
	end_record(hit->program, lane, record, size);
}

static int ring_open(struct program *program, const void *config)
{
	const struct rings *rings = config;

	program->sink_data = (void *)(unsigned long)rings->lanes;
	return 0;
}

const struct sink ring_sink = {
	.name = "ring",
	.open = ring_open,
	.write = ring_write,
};

/* Records a hit like any other, then stops the rings from overwriting what led up to it. */
static void trigger_write(const struct hit *hit, struct tapline_record *record)
{
	ring_write(hit, record);
	rings_ask_for_hold(lane_at(hit->program, hit->level)->rings);
}

const struct sink trigger_sink = {
	.name = "trigger",
	.open = ring_open,
	.write = trigger_write,
};
