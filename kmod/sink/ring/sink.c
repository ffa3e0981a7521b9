// SPDX-License-Identifier: GPL-2.0
/* Records into the session's rings. Context: see tap_handler. */
#include "run/clock.h"
#include "run/value.h"
#include "sink/ring/gate.h"
#include "sink/ring/rings.h"
#include "sink/sink.h"

/* eBPF passes five arguments. */
#define REGISTER_FIELDS 4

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

/* Two at a time. There is always one more to read, and a packet ends with one to spare. */
static __always_inline void copy_words(u64 *to, const u64 *from, size_t size)
{
	for (size_t at = 0; at < size; at += 2 * sizeof(u64)) {
		*(u64 *)((char *)to + at) = *(const u64 *)((const char *)from + at);
		*((u64 *)((char *)to + at) + 1) = *((const u64 *)((const char *)from + at) + 1);
	}
}

static __always_inline void remember_task(struct lane *lane, const struct scope *scope,
					  const struct task_struct *task)
{
	bool is_own = scope->own_task && task->signal == scope->own_task->signal;

	lane->task = task;
	lane->task_start = task->start_time;
	lane->wanted_task = clock_is_counter && !is_own ? task : NULL;
	if (unlikely(scope->owners) && !scope_covers_current(scope->owners))
		lane->wanted_task = NULL;
	lane->ring.task.pid = scope_pid(scope);
	lane->ring.task.tid = scope_tid(scope);
	__builtin_memcpy(lane->ring.task.comm, task->comm, sizeof(lane->ring.task.comm));
}

/* In any case at all. It counts the hit. */
static noinline void append(const struct program *program, struct lane *lane,
			    struct tapline_record_header header, const u64 *words)
{
	struct tapline_record *record;
	bool new_task;
	u64 now;

	/* The CPU was added after the rings were made. Such a lane never has room, so it gets here. */
	if (unlikely(!lane->ring.state)) {
		program_count(program, lost[TAPLINE_LOSS_MISSED]);
		return;
	}
	ring_mark_busy(&lane->ring);
	now = clock_now();
	new_task = lane->task != current || !is_unchanged(lane, current);
	if (new_task)
		remember_task(lane, program->scope, current);
	record = ring_reserve(&lane->ring, header.size, new_task, now);
	if (unlikely(!record)) {
		program_count(program, lost[TAPLINE_LOSS_RING_FULL]);
		return;
	}
	record->header = header;
	record->time = now;
	copy_words(record->field, words, header.size - sizeof(*record));
	ring_publish(&lane->ring, (unsigned long)record + header.size);
	program_count(program, recorded);
}

static void ring_write(const struct hit *hit, struct tapline_record *record)
{
	append(hit->program, lane_at(hit->program, hit->level), record->header, record->field);
}

void rings_append(struct rings *rings, const struct hit *hit, const struct tapline_record *record)
{
	append(hit->program, &raw_cpu_ptr(rings->lanes)->level[hit->level], record->header,
	       record->field);
}

/* ---- What generated code calls. Each function ends the hit. ---- */

/* Times and publishes a record that was put in the open packet, from @cursor on. */
static __always_inline void publish(const struct program *program, struct lane *lane,
				    unsigned long cursor, struct tapline_record *record,
				    size_t size)
{
	u64 *head = &lane->ring.state->head;
	u64 end = ring_begin_in_place(&lane->ring, head, cursor, (unsigned long)record + size);

	arch_store_counter(&record->time);
	ring_store_head(head, end);
	program_count_outermost(program, recorded);
}

/* Adds a record at @record, in the open packet. */
static __always_inline void commit_at(const struct program *program, struct lane *lane,
				      unsigned long cursor, struct tapline_record *record,
				      const u64 *words, size_t size)
{
	u64 header = program->header.id | (u64)size << 32;

	__builtin_memcpy(&record->header, &header, sizeof(header));
	copy_words(record->field, words, size - sizeof(*record));
	publish(program, lane, cursor, record, size);
	hit_leave_outermost();
}

/* For a new packet, or a clock that takes a call to read. */
static noinline void commit_by_appending(const struct program *program, const u64 *words,
					 size_t size)
{
	if (unlikely(!clock_is_counter))
		hit_allow_calls();
	append(program, lane_at(program, 0),
	       (struct tapline_record_header){ program->header.id, size, 0 }, words);
	hit_leave_outermost();
}

static noinline void commit_with_task(const struct program *program, const u64 *words, size_t size,
				      struct lane *lane)
{
	struct tapline_task_record *task = (struct tapline_task_record *)lane->ring.cursor;

	remember_task(lane, program->scope, current);
	*task = lane->ring.task;
	commit_at(program, lane, (unsigned long)task, (struct tapline_record *)(task + 1), words,
		  size);
}

/* The task is another than at the last hit, or else the packet is nearly full. */
static __always_inline void commit_after_change(const struct program *program, const u64 *words,
						size_t size, struct lane *lane)
{
	if (likely(clock_is_counter && ring_has_room(&lane->ring, sizeof(lane->ring.task) + size)))
		commit_with_task(program, words, size, lane);
	else
		commit_by_appending(program, words, size);
}

/* The hit has level 0, and its record is in the scratch memory. */
static void commit_record(struct workspace *workspace)
{
	const u64 *words = ((const struct tapline_record *)workspace->scratch[0])->field;
	const struct program *program = workspace->hit.program;
	struct lane *lane = lane_at(program, 0);
	unsigned long cursor = lane->ring.cursor;
	size_t size = workspace->record_size;

	if (likely(ring_has_room(&lane->ring, size)) &&
	    likely(lane->wanted_task == workspace->task) && is_unchanged(lane, workspace->task))
		commit_at(program, lane, cursor, (struct tapline_record *)cursor, words, size);
	else
		commit_after_change(program, words, size, lane);
}

static noinline void record_nested(const struct program *program, const u64 *words)
{
	int level = hit_enter(program);

	if (level < 0)
		return;
	if (program_wants_current(program))
		append(program, lane_at(program, level), program->header, words);
	else
		program_count(program, filtered);
	hit_leave(level);
}

/* For a hit that has no level, and that enter_unchanged() has turned away. */
static __always_inline void record_after_change(const struct program *program, const u64 *words)
{
	if (unlikely(raw_cpu_read(hit_state.depth))) {
		record_nested(program, words);
	} else if (!program_wants_current(program)) {
		program_count(program, filtered);
	} else {
		hit_take_outermost();
		commit_after_change(program, words, program->header.size, lane_at(program, 0));
	}
}

/* Takes level 0, and gives room for @size bytes, if all is as it was at the last hit. */
static __always_inline bool enter_unchanged(struct lane *lane, size_t size,
					    struct tapline_record **record)
{
	if (unlikely(raw_cpu_read(hit_state.depth)))
		return false;
	hit_take_outermost();
	*record = (struct tapline_record *)lane->ring.cursor;
	if (likely(ring_has_room(&lane->ring, size)) && likely(lane->wanted_task == current) &&
	    is_unchanged(lane, current))
		return true;
	hit_leave_without_calls();
	return false;
}

static __always_inline void publish_and_leave(const struct program *program, struct lane *lane,
					      struct tapline_record *record)
{
	record->header = program->header;
	publish(program, lane, (unsigned long)record, record, program->header.size);
	hit_leave_without_calls();
}

/* All of a hit whose fields took no level to read. */
static void record_words(const struct tap *tap, const u64 *words)
{
	const struct program *program = program_of(tap);
	struct lane *lane = lane_at(program, 0);
	struct tapline_record *record;

	if (!enter_unchanged(lane, program->header.size, &record)) {
		record_after_change(program, words);
		return;
	}
	copy_words(record->field, words, program->header.size - sizeof(*record));
	publish_and_leave(program, lane, record);
}

static noinline void record_registers_after_change(const struct program *program, u64 word0,
						   u64 word1, u64 word2, u64 word3)
{
	record_after_change(program, (const u64[]){ word0, word1, word2, word3 });
}

/* The same where they fit in registers. Any that are spare land past the record's end. */
static void record_registers(const struct tap *tap, u64 word0, u64 word1, u64 word2, u64 word3)
{
	const struct program *program = program_of(tap);
	struct lane *lane = lane_at(program, 0);
	struct tapline_record *record;

	if (!enter_unchanged(lane, sizeof(*record) + REGISTER_FIELDS * sizeof(u64), &record)) {
		record_registers_after_change(program, word0, word1, word2, word3);
		return;
	}
	record->field[0] = word0;
	record->field[1] = word1;
	record->field[2] = word2;
	record->field[3] = word3;
	publish_and_leave(program, lane, record);
}

/* ---- The code ---- */

static bool needs_no_level(const struct generator *g)
{
	for (unsigned int i = 0; i < g->program->field_count; i++)
		if (i == STACK_WORDS || !value_needs_no_level(g, &g->program->fields[i]))
			return false;
	/* With no level, a task that was wanted at the last hit is taken to be wanted still. */
	return !g->has_level && !g->program->scope->cgroup;
}

/* R2 has the frame until the first field takes its place, so that may read the frame only once. */
static bool fields_fit_registers(const struct program *program)
{
	for (unsigned int i = 1; program->field_count && i < program->fields->op_count; i++)
		if (program->ops[program->fields->first_op + i].code == OP_FRAME)
			return false;
	return program->field_count <= REGISTER_FIELDS;
}

static bool ring_generate(struct generator *g)
{
	const struct program *program = g->program;

	if (!needs_no_level(g)) {
		generate_record(g, true);
		generate_call(g, commit_record);
	} else if (!fields_fit_registers(program)) {
		for (unsigned int i = 0; i < program->field_count; i++)
			asm_store(&g->as, sizeof(u64), FP, STACK_WORD_AT(i),
				  generate_any_word(g, &program->fields[i]));
		asm_address(&g->as, R2, FP, STACK_WORD_AT(0));
		asm_call(&g->as, record_words);
	} else {
		for (unsigned int i = program->field_count; i--;)
			generate_word(g, &program->fields[i], R2 + i);
		asm_call(&g->as, record_registers);
	}
	return true;
}

int ring_open(struct program *program, const void *config)
{
	const struct ring_request *request = config;

	program->sink_data = (void *)(unsigned long)request->rings->lanes;
	return gate_create(program, request->rings, request->flags);
}

const struct sink ring_sink = {
	.name = "ring",
	.open = ring_open,
	.close = gate_destroy,
	.compiled = gate_install,
	.write = ring_write,
	.generate = ring_generate,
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
	.close = gate_destroy,
	.compiled = gate_install,
	.write = trigger_write,
};
