// SPDX-License-Identifier: GPL-2.0
/* A gate turns hits away before their plan runs, by the flags of abi/ring.h. */
#include "sink/ring/gate.h"

#include "sink/ring/rings.h"
#include "sink/sink.h"

struct gate {
	struct tap inner;
	const bool *is_open;
	struct marks *marks;
	u32 flags;
	const struct scope *owners_scope;
	struct scope scope;
};

/* Context: see tap_handler. @word1 is a tracepoint's first argument. */
static __always_inline bool admits(const struct tap *tap, u32 flags, u64 word1)
{
	const struct gate *gate = program_of(tap)->gate;
	bool is_wanted = true;

	/* The entry of tapline's own call left no mark. */
	if (flags & TAPLINE_RING_LEAVES && hit_is_own_call())
		is_wanted = false;
	else if (flags & TAPLINE_RING_LEAVES)
		is_wanted = marks_leave(gate->marks) || !(flags & TAPLINE_RING_INSIDE);
	else if (flags & TAPLINE_RING_INSIDE)
		is_wanted = marks_find(gate->marks, (unsigned long)current);
	else if (flags & TAPLINE_RING_ABOUT_INSIDE)
		is_wanted = marks_find(gate->marks, word1);
	if (likely(is_wanted && READ_ONCE(*gate->is_open)))
		return true;
	program_count(program_of(tap), filtered);
	return false;
}

#define DEFINE_GATE(name, flags)                                                                 \
	static void name##_fire(const struct tap *tap, const u64 *frame, unsigned long caller)   \
	{                                                                                        \
		if (admits(tap, flags, (flags)&TAPLINE_RING_ABOUT_INSIDE ? frame[1] : 0))        \
			program_of(tap)->gate->inner.fire(tap, frame, caller);                   \
	}                                                                                        \
	static void name##_fire_registers(const struct tap *tap, u64 one, u64 two, u64 three,    \
					  u64 four)                                              \
	{                                                                                        \
		if (admits(tap, flags, one))                                                     \
			program_of(tap)->gate->inner.fire_registers(tap, one, two, three, four); \
	}                                                                                        \
	static const struct tap name = { name##_fire, name##_fire_registers }

DEFINE_GATE(any_task, 0);
DEFINE_GATE(inside, TAPLINE_RING_INSIDE);
DEFINE_GATE(about_inside, TAPLINE_RING_ABOUT_INSIDE);
DEFINE_GATE(leaving, TAPLINE_RING_LEAVES);
DEFINE_GATE(leaving_inside, TAPLINE_RING_LEAVES | TAPLINE_RING_INSIDE);

static const struct tap *tap_for(u32 flags)
{
	if (flags & TAPLINE_RING_LEAVES)
		return flags & TAPLINE_RING_INSIDE ? &leaving_inside : &leaving;
	if (flags & TAPLINE_RING_INSIDE)
		return &inside;
	return flags & TAPLINE_RING_ABOUT_INSIDE ? &about_inside : &any_task;
}

int gate_create(struct program *program, struct rings *rings, u32 flags)
{
	static const bool always = true;
	struct gate *gate;

	if (!(flags & ~TAPLINE_RING_TRIGGER))
		return 0;
	if (flags & TAPLINE_RING_ABOUT_INSIDE && program->spec->source != TAPLINE_SOURCE_TRACEPOINT)
		return -EINVAL;
	gate = kvcalloc(1, sizeof(*gate), GFP_KERNEL);
	if (!gate)
		return -ENOMEM;
	gate->is_open = flags & TAPLINE_RING_WHILE_ARMED ? &rings->is_armed : &always;
	gate->marks = rings->marks;
	gate->flags = flags;
	gate->owners_scope = program->scope;
	if (flags & TAPLINE_RING_UNSCOPED) {
		program_open_scope(program, &gate->scope);
		program->own_process = NULL;
	} else if (flags & TAPLINE_RING_ENTERS) {
		/* The call may end on one of the scope's CPUs. */
		gate->scope = *program->scope;
		gate->scope.cpus = NULL;
		program->scope = &gate->scope;
	}
	program->gate = gate;
	return 0;
}

void gate_install(struct program *program)
{
	const struct tap *tap;

	if (!program->gate)
		return;
	tap = tap_for(program->gate->flags);
	program->gate->inner = program->tap;
	program->tap = program->tap.fire ? (struct tap){ .fire = tap->fire } :
					   (struct tap){ .fire_registers = tap->fire_registers };
}

void gate_destroy(struct program *program)
{
	if (program->gate)
		program->scope = program->gate->owners_scope;
	kvfree(program->gate);
}

static void mark_write(const struct hit *hit, struct tapline_record *record)
{
	if (marks_enter(hit->program->gate->marks))
		program_count(hit->program, filtered);
	else
		program_count(hit->program, lost[TAPLINE_LOSS_SPANS_FULL]);
}

const struct sink mark_sink = {
	.name = "mark",
	.open = ring_open,
	.close = gate_destroy,
	.write = mark_write,
	.compiled = gate_install,
};
