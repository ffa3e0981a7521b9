// SPDX-License-Identifier: GPL-2.0
/* Records into the session's rings. Context: see tap_handler. */
#include "clock.h"
#include "plan/value.h"
#include "ring/rings.h"

/* As a field count: any number of simple values, not all of them words of the frame. */
#define SIMPLE_FIELDS (-1)
/* Likewise, but worth checking whether they are. */
#define ANY_FIELDS (-2)

static __always_inline struct lane *lane_at(const struct plan *plan, unsigned int level)
{
	/* Through an integer, since a per-CPU pointer can be in an address space of its own. */
	struct lanes __percpu *lanes = (struct lanes __percpu *)(unsigned long)plan->sink_data;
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
static __always_inline struct tapline_record *begin_record(const struct plan *plan,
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
		remember_task(lane, plan->scope, by_counter);
	record = ring_reserve(&lane->ring, size, new_task, now);
	if (likely(record))
		record->time = now;
	else
		plan_count(plan, lost[TAPLINE_LOSS_RING_FULL]);
	return record;
}

static __always_inline void end_record(const struct plan *plan, struct lane *lane,
				       struct tapline_record *record, size_t size)
{
	ring_publish(&lane->ring, (unsigned long)record + size);
	plan_count(plan, recorded);
}

static void ring_write(const struct hit *hit, struct tapline_record *draft)
{
	struct lane *lane = lane_at(hit->plan, hit->level);
	size_t size = draft->header.size;
	struct tapline_record *record = begin_record(hit->plan, lane, size, clock_is_counter);

	if (!record)
		return;
	record->header = draft->header;
	for (size_t i = 0; i < (size - sizeof(*record)) / sizeof(u64); i++)
		record->field[i] = draft->field[i];
	end_record(hit->plan, lane, record, size);
}

static __always_inline void put_fields(const struct plan *plan, struct tapline_record *record,
				       const u64 *frame, int count)
{
	record->header = plan->header;
	if (count == ANY_FIELDS && likely(plan->fields_are_frame_words)) {
		for (size_t i = plan->field_count; i--;)
			record->field[i] = frame[plan->field_words[i]];
		return;
	}
	if (count >= 0) {
#pragma GCC unroll 8
		for (int i = 0; i < count; i++)
			record->field[i] = frame[plan->field_words[i]];
		return;
	}
	for (unsigned int i = 0; i < plan->field_count; i++) {
		const struct tapline_op *op = &plan->ops[plan->fields[i].first_op];

		record->field[i] = simple_value(plan, op->code, op->index, frame);
	}
}

static __always_inline void record_simply(const struct plan *plan, unsigned int level,
					  const u64 *frame, int count, bool by_counter)
{
	struct lane *lane = lane_at(plan, level);
	struct tapline_record *record;

	if (!plan_wants_current(plan)) {
		plan_count(plan, filtered);
		return;
	}
	record = begin_record(plan, lane, plan->header.size, by_counter);
	if (!record)
		return;
	put_fields(plan, record, frame, count);
	end_record(plan, lane, record, plan->header.size);
}

/* A nested hit, or a clock that takes a call to read. */
static noinline void record_slowly(const struct plan *plan, const u64 *frame)
{
	int level = hit_enter(plan);

	if (level < 0)
		return;
	record_simply(plan, level, frame, SIMPLE_FIELDS, clock_is_counter);
	hit_leave(level);
}

/* A new task or a new packet, which is the worst that most hits meet. Has level 0, and leaves it. */
static noinline void record_after_change(const struct plan *plan, const u64 *frame)
{
	if (unlikely(!clock_is_counter)) {
		hit_leave_outermost();
		record_slowly(plan, frame);
		return;
	}
	record_simply(plan, 0, frame, ANY_FIELDS, true);
	hit_leave_outermost();
}

/* That the task is lane->fast_task says that the scope wants it, and that the clock is quick. */
static __always_inline void record_quickly(const struct plan *plan, const u64 *frame, int count)
{
	size_t size = count == SIMPLE_FIELDS ? plan->header.size :
					       sizeof(struct tapline_record) + count * sizeof(u64);
	struct lane *lane = lane_at(plan, 0);
	struct tapline_record *record;
	u64 *head, start;

	if (!hit_enter_outermost()) {
		record_slowly(plan, frame);
		return;
	}
	record = (struct tapline_record *)lane->ring.cursor;
	if (unlikely(!ring_has_room(&lane->ring, size)) || unlikely(lane->fast_task != current) ||
	    !is_unchanged(lane, current)) {
		record_after_change(plan, frame);
		return;
	}
	head = &lane->ring.state->head;
	start = ring_begin_in_place(&lane->ring, head, size);
	record->time = arch_counter();
	put_fields(plan, record, frame, count);
	ring_store_head(head, start + size);
	plan_count(plan, recorded);
	hit_leave_outermost();
}

#define DEFINE_RECORDER(name, count)                                                    \
	static void name(const struct tap *tap, const u64 *frame, unsigned long caller) \
	{                                                                               \
		record_quickly(plan_of(tap), frame, count);                             \
	}

DEFINE_RECORDER(record_0_words, 0)
DEFINE_RECORDER(record_1_word, 1)
DEFINE_RECORDER(record_2_words, 2)
DEFINE_RECORDER(record_3_words, 3)
DEFINE_RECORDER(record_4_words, 4)
DEFINE_RECORDER(record_5_words, 5)
DEFINE_RECORDER(record_6_words, 6)
DEFINE_RECORDER(record_7_words, 7)
DEFINE_RECORDER(record_8_words, 8)
DEFINE_RECORDER(record_simple_values, SIMPLE_FIELDS)

static tap_handler *ring_specialize(struct plan *plan)
{
	static tap_handler *const by_count[PLAN_INLINE_FIELDS + 1] = {
		record_0_words, record_1_word,	record_2_words, record_3_words, record_4_words,
		record_5_words, record_6_words, record_7_words, record_8_words,
	};

	if (plan->fields_are_frame_words)
		return by_count[plan->field_count];
	return plan->fields_are_simple ? record_simple_values : NULL;
}

static int ring_open(struct plan *plan, const void *config, size_t size)
{
	const struct rings *rings = config;

	plan->sink_data = (void *)(unsigned long)rings->lanes;
	return 0;
}

const struct sink ring_sink = {
	.name = "ring",
	.open = ring_open,
	.specialize = ring_specialize,
	.write = ring_write,
};
