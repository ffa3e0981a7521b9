// SPDX-License-Identifier: LGPL-2.1-or-later
/* The course of a hit: its source, gate, scope and filter, then a lane, and its sink. */
#include "engine/bpf/source/source.h"

#define MOST_MARKS UINT8_MAX

static void emit_cpu(struct emitter *e, enum reg to)
{
	ins_load(&e->as, to, FP, SLOT_CPU);
	/* For the verifier. */
	ins_op_k(&e->as, BPF_AND, to, e->engine->cpu_slots - 1);
}

void emit_plan_word(struct emitter *e, size_t offset)
{
	struct assembler *as = &e->as;

	emit_cpu(e, R1);
	ins_op_k(as, BPF_LSH, R1, COUNTERS_BITS);
	ins_map_value(as, R2, e->plan->page.fd, offsetof(struct plan_page, cpus) + offset);
	ins_op(as, BPF_ADD, R2, R1);
}

static void emit_add_one(struct emitter *e, size_t offset, bool is_atomic)
{
	struct assembler *as = &e->as;

	emit_plan_word(e, offset);
	if (!is_atomic) {
		emit_increment(e, (struct spot){ R2, 0 });
		return;
	}
	ins_set(as, R1, 1);
	ins_atomic(as, BPF_ADD, R2, 0, R1);
}

static bool can_nest(const struct emitter *e)
{
	return hook_can_nest(e->hook->kind, e->features->version);
}

/* Only a plan's main program has these counters, and the kernel runs one of it on a CPU at a time. */
void emit_count_at(struct emitter *e, size_t offset)
{
	emit_add_one(e, offset, can_nest(e));
}

void emit_loss(struct emitter *e, enum tapline_loss cause)
{
	emit_add_one(e, offsetof(struct tapline_plan_counters, lost) + (size_t)cause * WORD, true);
}

/* ---- Scopes ---- */

static bool has_cpu_scope(const struct emitter *e)
{
	/* A call that is marked here may end on one of the scope's CPUs. */
	if (e->plan->sink == TAPLINE_SINK_RING && e->plan->ring_flags & TAPLINE_RING_ENTERS)
		return false;
	return cpus_count(&e->engine->scope.cpus);
}

static bool has_scope(const struct emitter *e)
{
	const struct ebpf_scope *scope = &e->engine->scope;

	return !(e->plan->ring_flags & TAPLINE_RING_UNSCOPED) &&
	       (has_cpu_scope(e) || scope->family.count || scope->cgroup.count);
}

/* A span of one task is wholly inside a scope of processes, or wholly outside. */
bool defers_scope(const struct emitter *e)
{
	const struct tapline_stat_spec *stat = &e->plan->stat.spec;
	bool has_match = e->plan->span.spec.match_count;

	for (uint32_t i = 0; i < stat->column_count; i++)
		has_match |= stat->columns[i].role == TAPLINE_COLUMN_MATCH;
	return (e->plan->sink == TAPLINE_SINK_SPAN || stat->spans) && has_scope(e) &&
	       (has_match || has_cpu_scope(e) || e->engine->scope.cgroup.count);
}

static void emit_cpu_scope(struct emitter *e, unsigned int outside)
{
	struct assembler *as = &e->as;
	uint8_t wanted[CPUS_MAX];

	for (unsigned int cpu = 0; cpu < e->engine->cpu_slots; cpu++)
		wanted[cpu] = cpus_has(&e->engine->scope.cpus, cpu);
	ins_constant(as, R0, wanted, e->engine->cpu_slots);
	emit_cpu(e, R1);
	ins_op(as, BPF_ADD, R0, R1);
	ins_load_sized(as, 1, R0, R0, 0);
	ins_jump_if_k(as, BPF_JEQ, R0, 0, outside);
}

void emit_process_scope(struct emitter *e, unsigned int outside)
{
	const struct ebpf_scope *scope = &e->engine->scope;
	struct assembler *as = &e->as;

	if (scope->family.count) {
		emit_own_id(e, true);
		emit_task_byte(e, &scope->family, outside);
		ins_load_sized(as, 1, R0, R0, 0);
		ins_jump_if_k(as, BPF_JEQ, R0, 0, outside);
	}
	if (scope->cgroup.count) {
		ins_map(as, R1, scope->cgroup.fd);
		ins_set(as, R2, 0);
		ins_call(as, BPF_FUNC_current_task_under_cgroup);
		ins_jump_if_k(as, BPF_JNE, R0, 1, outside);
	}
}

void emit_scope(struct emitter *e, unsigned int outside)
{
	if (has_cpu_scope(e))
		emit_cpu_scope(e, outside);
	emit_process_scope(e, outside);
}

/* An interrupt that lands on the owner's process is none of its doing. */
static void emit_own_check(struct emitter *e, unsigned int own)
{
	struct assembler *as = &e->as;
	unsigned int suspect = ins_label(as), done = ins_label(as);

	if (!e->engine->scope.leaves_own_out || e->plan->spec->flags & TAPLINE_PLAN_SCHEDULER ||
	    e->plan->ring_flags & TAPLINE_RING_UNSCOPED)
		return;
	emit_own_id(e, true);
	ins_jump_if_k(as, BPF_JEQ, R0, e->engine->scope.own_pid, suspect);
	ins_bind(as, done);
	ins_begin_rare(as, suspect);
	emit_context(e, own);
	ins_jump_if_k(as, BPF_JEQ, R0, TAPLINE_CONTEXT_TASK, own);
	ins_jump(as, done);
	ins_end_rare(as);
}

/* ---- Marks. Only a task changes its own, and an interrupt undoes what it does to it. ---- */

/* Points R0 at the current task's mark, and loads that into R1. */
static void emit_own_mark(struct emitter *e, unsigned int missing)
{
	struct assembler *as = &e->as;
	unsigned int has_id = ins_label(as);

	emit_task(e, false);
	emit_task_member(e, "pid", sizeof(uint32_t), 0);
	ins_jump_if_k(as, BPF_JNE, R0, 0, has_id);
	emit_cpu(e, R0);
	ins_op_k(as, BPF_ADD, R0, TASK_ID_LIMIT);
	ins_bind(as, has_id);
	emit_task_byte(e, &e->engine->marks, missing);
	ins_load_sized(as, 1, R1, R0, 0);
}

void emit_enter_mark(struct emitter *e, unsigned int full)
{
	emit_own_mark(e, full);
	ins_jump_if_k(&e->as, BPF_JEQ, R1, MOST_MARKS, full);
	ins_op_k(&e->as, BPF_ADD, R1, 1);
	ins_store_sized(&e->as, 1, R0, 0, R1);
}

void emit_leave_mark(struct emitter *e, unsigned int unmarked)
{
	emit_own_mark(e, unmarked);
	ins_jump_if_k(&e->as, BPF_JEQ, R1, 0, unmarked);
	ins_op_k(&e->as, BPF_SUB, R1, 1);
	ins_store_sized(&e->as, 1, R0, 0, R1);
}

void emit_inside_check(struct emitter *e, unsigned int outside)
{
	if ((e->plan->ring_flags & (TAPLINE_RING_INSIDE | TAPLINE_RING_LEAVES)) !=
	    TAPLINE_RING_INSIDE)
		return;
	emit_own_mark(e, outside);
	ins_jump_if_k(&e->as, BPF_JEQ, R1, 0, outside);
}

static void emit_gate(struct emitter *e, unsigned int rejected)
{
	uint32_t flags = e->plan->sink == TAPLINE_SINK_RING ? e->plan->ring_flags : 0;
	struct assembler *as = &e->as;
	unsigned int done = ins_label(as);

	if (flags & TAPLINE_RING_LEAVES) {
		emit_leave_mark(e, flags & TAPLINE_RING_INSIDE ? rejected : done);
	} else if (flags & TAPLINE_RING_ABOUT_INSIDE) {
		ins_load(as, R0, CONTEXT, 0);
		emit_read(e, sizeof(uint32_t), member_at(e, "task_struct", "pid"), SPACE_KERNEL,
			  rejected);
		emit_task_byte(e, &e->engine->marks, rejected);
		ins_load_sized(as, 1, R1, R0, 0);
		ins_jump_if_k(as, BPF_JEQ, R1, 0, rejected);
	}
	ins_bind(as, done);
}

/* ---- The whole ---- */

static void emit_try_lane(struct emitter *e, unsigned int level, unsigned int taken)
{
	ins_load(&e->as, R0, FP, SLOT_CPU);
	ins_op_k(&e->as, BPF_ADD, R0, (uint64_t)level * e->engine->engine.cpu_count);
	emit_lookup(e, &e->engine->lanes, R0, taken);
	ins_move(&e->as, LANE, R0);
	emit_try_lock(e, (struct spot){ LANE, IN_LANE(lock) }, taken);
}

static void emit_take_lane(struct emitter *e)
{
	struct assembler *as = &e->as;
	unsigned int next = ins_label(as), taken = ins_label(as);

	if (e->has_lane)
		return;
	e->has_lane = true;
	emit_try_lane(e, 0, next);
	ins_bind(as, taken);
	ins_begin_rare(as, next);
	for (unsigned int level = 1; level < TAPLINE_LEVELS; level++) {
		next = ins_label(as);
		emit_try_lane(e, level, next);
		ins_jump(as, taken);
		ins_bind(as, next);
	}
	emit_loss(e, TAPLINE_LOSS_NESTING);
	ins_jump(as, e->ignored);
	ins_end_rare(as);
}

void emit_opening(struct emitter *e)
{
	struct assembler *as = &e->as;

	ins_map_value(as, R1, e->engine->shared.fd, 0);
	ins_load(as, R1, R1, offsetof(struct shared, is_open));
	ins_jump_if_k(as, BPF_JEQ, R1, 0, e->ignored);
	ins_call(as, BPF_FUNC_get_smp_processor_id);
	ins_store(as, FP, SLOT_CPU, R0);
	if (!can_nest(e))
		return;
	/* Whatever it calls may be traced, and only the lanes bound that recursion. */
	emit_take_lane(e);
	e->holds_lane_to_end = true;
	e->ignored = ins_label(as);
}

static void emit_mark_sink(struct emitter *e)
{
	unsigned int full = ins_label(&e->as);

	emit_enter_mark(e, full);
	ins_jump(&e->as, e->filtered);
	ins_bind(&e->as, full);
	emit_loss(e, TAPLINE_LOSS_SPANS_FULL);
}

static void emit_sink(struct emitter *e)
{
	switch (e->plan->sink) {
	case TAPLINE_SINK_RING:
		(e->plan->ring_flags & TAPLINE_RING_ENTERS ? emit_mark_sink : emit_ring_sink)(e);
		break;
	case TAPLINE_SINK_STAT:
		emit_stat_sink(e);
		break;
	case TAPLINE_SINK_SPAN:
		emit_span_sink(e);
		break;
	case TAPLINE_SINK_COUNT:
		ins_fail(&e->as, -EINVAL);
	}
}

static unsigned int rejection(const struct emitter *e, unsigned int without_lane)
{
	return e->has_lane ? e->filtered : without_lane;
}

void emit_missed_call(struct emitter *e)
{
	struct assembler *as = &e->as;
	unsigned int outside = ins_label(as);

	if (has_scope(e))
		emit_scope(e, outside);
	emit_loss(e, TAPLINE_LOSS_MISSED);
	ins_jump(as, e->ignored);
	if (!has_scope(e))
		return;
	ins_bind(as, outside);
	emit_count(e, filtered);
	ins_jump(as, e->ignored);
}

void emit_hit(struct emitter *e)
{
	struct assembler *as = &e->as;
	unsigned int rejected = ins_label(as);

	e->filtered = ins_label(as);
	e->done = ins_label(as);
	emit_opening(e);
	emit_inside_check(e, rejected);
	if (e->plan->source->begin)
		e->plan->source->begin(e);
	emit_gate(e, rejection(e, rejected));
	if (has_scope(e) && !defers_scope(e))
		emit_scope(e, rejection(e, rejected));
	if (filter_needs_lane(e))
		emit_take_lane(e);
	emit_filter(e, rejection(e, rejected));
	emit_task(e, true);
	emit_own_check(e, rejection(e, rejected));
	emit_take_lane(e);
	emit_sink(e);
	ins_bind(as, e->done);
	if (!e->holds_lane_to_end)
		emit_unlock(e, (struct spot){ LANE, IN_LANE(lock) });

	ins_begin_rare(as, e->filtered);
	emit_count(e, filtered);
	ins_jump(as, e->done);
	ins_bind(as, rejected);
	emit_count(e, filtered);
	ins_jump(as, e->ignored);
	ins_end_rare(as);
}
