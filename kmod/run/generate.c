// SPDX-License-Identifier: GPL-2.0
/* The start and the ends of the generated code, and the choice of how it is called. */
#include "run/generate.h"

#include "run/native.h"

void generate_enter(struct generator *g)
{
	struct assembler *as = &g->as;

	if (g->has_level)
		return;
	if (g->takes_registers) {
		asm_address(as, R2, FP, REGISTER_FRAME_AT);
		asm_set(as, R3, 0);
	}
	asm_call(as, quick_enter);
	asm_jump_if_constant(as, BPF_JEQ, R0, 0, g->done);
	asm_move(as, WORKSPACE, R0);
	g->has_level = true;
}

void generate_check(struct generator *g)
{
	if (!g->may_have_failed)
		return;
	asm_load_member(&g->as, R0, WORKSPACE, struct workspace, has_failed);
	asm_jump_if_constant(&g->as, BPF_JNE, R0, 0, g->rerun);
	g->may_have_failed = false;
}

void generate_call(struct generator *g, const void *function)
{
	asm_move(&g->as, R1, WORKSPACE);
	asm_call(&g->as, function);
}

/* A handler ends the hit by itself. Other code tells quick_run() to. */
static void conclude(struct generator *g, const void *function, enum quick_verdict verdict)
{
	if (g->is_handler)
		generate_call(g, function);
	else
		asm_set(&g->as, R0, verdict);
	asm_return(&g->as);
}

static void save_register_words(struct generator *g)
{
	const struct program *program = g->program;
	unsigned int used = 0;

	for (unsigned int i = 0; i < program->spec->op_count; i++)
		if (program->ops[i].code == OP_FRAME)
			used |= BIT(program->ops[i].index);
	for (int word = 1; word <= TAP_REGISTER_WORDS; word++)
		if (used & BIT(word))
			asm_store(&g->as, sizeof(u64), FP, REGISTER_FRAME_AT + 8 * word, R1 + word);
}

/* One pass of the assembler. */
static bool generate(struct generator *g, sink_generator *sink, struct bpf_insn *insns)
{
	struct assembler *as = &g->as;
	struct rejection without_level = {}, with_level = {};
	bool filter_may_fail;

	asm_begin(as, insns);
	g->is_handler = sink;
	g->has_level = !sink;
	g->may_have_failed = false;
	g->frame_block = g->saved_count = g->available = 0;
	g->rerun = asm_label(as);
	g->done = asm_label(as);
	without_level.label = asm_label(as);
	with_level.label = asm_label(as);

	if (!sink)
		asm_move(as, WORKSPACE, R1);
	else if (g->takes_registers)
		save_register_words(g);
	generate_filter(g, &without_level, &with_level);
	filter_may_fail = g->may_have_failed;
	if (!sink) {
		generate_record(g, false);
		asm_set(as, R0, QUICK_RECORD_READY);
	} else if (!sink(g)) {
		return false;
	}
	asm_bind(as, g->done);
	asm_return(as);

	if (without_level.is_used) {
		asm_bind(as, without_level.label);
		asm_call(as, quick_count_filtered);
		asm_return(as);
	}
	if (with_level.is_used) {
		asm_bind(as, with_level.label);
		g->may_have_failed = filter_may_fail;
		generate_check(g);
		conclude(g, quick_reject, QUICK_REJECTED);
	}
	if (g->has_level) {
		asm_bind(as, g->rerun);
		conclude(g, quick_rerun, QUICK_FAILED);
	}
	return !as->has_failed;
}

/* Neither the frame_ops nor the general runner may look for what is not in the registers. */
static bool registers_suffice(const struct program *program)
{
	if (!program->frame_ops->has_register_words)
		return false;
	for (unsigned int i = 0; i < program->spec->op_count; i++) {
		const struct tapline_op *op = &program->ops[i];

		if (op->code == OP_FRAME ?
			    !op->index || op->index > TAP_REGISTER_WORDS :
			    op->code <= TAPLINE_OP_EVENT || op->code == OP_FRAME_ADDRESS)
			return false;
	}
	for (unsigned int i = 0; i < program->field_count; i++)
		if (program->fields[i].kind == TAPLINE_VALUE_STACK)
			return false;
	return true;
}

static int assemble(struct generator *g, sink_generator *sink, struct native_code **code)
{
	struct bpf_insn *insns = kvcalloc(g->as.count, sizeof(*insns), GFP_KERNEL);
	int error;

	if (!insns)
		return -ENOMEM;
	generate(g, sink, insns);
	error = native_get(insns, g->as.count, g->as.stack_size, code);
	kvfree(insns);
	return error;
}

static void set_handler(struct program *program, const struct generator *g)
{
	void *entry = program->native->entry;

	if (!g->is_handler)
		program->tap = (struct tap){ .fire = quick_run };
	else if (g->takes_registers)
		program->tap = (struct tap){ .fire_registers = entry };
	else
		program->tap = (struct tap){ .fire = entry };
}

int program_compile(struct program *program, sink_generator *sink, bool allow_registers)
{
	struct generator *g = kvcalloc(1, sizeof(*g), GFP_KERNEL);
	int error = 0;

	if (!g)
		return -ENOMEM;
	g->program = program;
	g->takes_registers = allow_registers && registers_suffice(program);
	/* Where the kernel checks the types of calls, eBPF cannot pass for a tap_handler. */
	if (KERNEL_CHECKS_CALL_TYPES || !sink || !generate(g, sink, NULL)) {
		sink = NULL;
		g->takes_registers = false;
	}
	if (sink || generate(g, NULL, NULL))
		error = assemble(g, sink, &program->native);
	if (program->native)
		set_handler(program, g);
	kvfree(g);
	return error;
}
