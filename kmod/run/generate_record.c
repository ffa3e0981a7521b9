// SPDX-License-Identifier: GPL-2.0
/* Code that makes a record. Data of a fixed size comes first, at offsets that are known now. */
#include "run/generate.h"

/* The general runner keeps room for these, and its records are never larger than ours. */
#define RECORD_LIMIT (TAPLINE_RECORD_MAX - TAPLINE_FAULTS_SIZE)

static_assert(HIT_SCRATCH_SIZE >= RECORD_LIMIT + TAPLINE_MAX_STRING + 1 + 2 * sizeof(u64));

/* A sink may have taken some of the spare room away. */
static size_t record_limit(const struct program *program)
{
	return tapline_least_record_size(program->fields, program->field_count) +
	       program->spare_room - TAPLINE_FAULTS_SIZE;
}

static bool is_copied_whole(const struct generator *g, const struct tapline_value *field,
			    bool for_reader)
{
	return value_is_at_hand(g, field) && (for_reader || field->kind == TAPLINE_VALUE_BYTES);
}

static size_t fixed_size_of(const struct generator *g, const struct tapline_value *field,
			    bool for_reader)
{
	if (field->kind == TAPLINE_VALUE_STRINGS)
		return field->length * sizeof(struct tapline_ref);
	if (!is_copied_whole(g, field, for_reader))
		return 0;
	return round_up((size_t)field->length + (field->kind == TAPLINE_VALUE_STRING), sizeof(u64));
}

/* Here and below, @ref_at and @data_at are offsets in the record. */
static void put_fixed_ref(struct generator *g, size_t ref_at, size_t data_at, size_t size,
			  u32 flags)
{
	asm_store_constant(&g->as, sizeof(u32), WORKSPACE, SCRATCH_AT + ref_at,
			   data_at | size << 16);
	asm_store_constant(&g->as, sizeof(u32), WORKSPACE,
			   SCRATCH_AT + ref_at + offsetof(struct tapline_ref, flags), flags);
}

static void copy_whole(struct generator *g, const struct tapline_value *field, size_t ref_at,
		       size_t data_at)
{
	struct address from = generate_at_hand(g, field);
	bool is_text = field->kind == TAPLINE_VALUE_STRING;

	for (int at = 0; at < field->length; at += sizeof(u64)) {
		asm_load(&g->as, sizeof(u64), R0, from.base, from.offset + at);
		/* Statistics compare whole words. */
		if (!is_text && field->length - at < (int)sizeof(u64))
			asm_bits(&g->as, R0, 0, 8 * (field->length - at), false);
		asm_store(&g->as, sizeof(u64), WORKSPACE, SCRATCH_AT + data_at + at, R0);
	}
	if (is_text)
		asm_store_constant(&g->as, 1, WORKSPACE, SCRATCH_AT + data_at + field->length, 0);
	put_fixed_ref(g, ref_at, data_at, field->length, is_text ? TAPLINE_REF_PADDED : 0);
}

/* Adds what was just read to the record. Its size is in R0, and any flags are above that. */
static void keep_data(struct generator *g, size_t ref_at, enum tapline_value_kind kind)
{
	bool has_nul = kind != TAPLINE_VALUE_BYTES && kind != TAPLINE_VALUE_STACK;
	struct assembler *as = &g->as;

	asm_load_member(as, R1, WORKSPACE, struct workspace, record_size);
	asm_move(as, R2, R0);
	asm_op_constant(as, BPF_LSH, R2, 16);
	asm_op(as, BPF_OR, R2, R1);
	asm_store(as, sizeof(u64), WORKSPACE, SCRATCH_AT + ref_at, R2);
	asm_op_constant(as, BPF_ADD, R0, sizeof(u64) - 1 + has_nul);
	asm_op_constant(as, BPF_AND, R0, 0xffff & -sizeof(u64));
	asm_op(as, BPF_ADD, R0, R1);
	asm_store_member(as, WORKSPACE, struct workspace, record_size, R0);
	asm_jump_if_constant(as, BPF_JGT, R0, record_limit(g->program), g->rerun);
}

static void put_strings(struct generator *g, const struct tapline_value *field, size_t ref_at,
			size_t data_at)
{
	put_fixed_ref(g, ref_at, data_at, field->length * sizeof(struct tapline_ref), 0);
	generate_word(g, field, R0);
	asm_store(&g->as, sizeof(u64), FP, OPERAND_AT(0), R0);
	for (unsigned int i = 0; i < field->length; i++) {
		generate_element(g, field, i);
		keep_data(g, data_at + i * sizeof(struct tapline_ref), TAPLINE_VALUE_STRING);
	}
}

static void put_field(struct generator *g, const struct tapline_value *field, size_t ref_at,
		      size_t data_at, bool for_reader)
{
	if (field->kind == TAPLINE_VALUE_WORD) {
		enum reg reg = for_reader ? generate_any_word(g, field) :
					    generate_whole_word(g, field);

		asm_store(&g->as, sizeof(u64), WORKSPACE, SCRATCH_AT + ref_at, reg);
	} else if (field->kind == TAPLINE_VALUE_STRINGS) {
		put_strings(g, field, ref_at, data_at);
	} else if (is_copied_whole(g, field, for_reader)) {
		copy_whole(g, field, ref_at, data_at);
	} else {
		generate_data(g, field, RECORD_END,
			      field->kind == TAPLINE_VALUE_STACK ? 2 * QUICK_STACK_CUT :
								   TAPLINE_MAX_STRING);
		keep_data(g, ref_at, field->kind);
	}
}

void generate_record(struct generator *g, bool for_reader)
{
	const struct program *program = g->program;
	size_t data_at = program->header.size, fixed_end = data_at;

	for (unsigned int i = 0; i < program->field_count; i++)
		fixed_end += fixed_size_of(g, &program->fields[i], for_reader);
	g->as.has_failed |= fixed_end > record_limit(program);
	generate_enter(g);
	asm_store_constant(&g->as, sizeof(u32), WORKSPACE, offsetof(struct workspace, record_size),
			   fixed_end);
	for (unsigned int i = 0; i < program->field_count; i++) {
		put_field(g, &program->fields[i], sizeof(struct tapline_record) + i * sizeof(u64),
			  data_at, for_reader);
		data_at += fixed_size_of(g, &program->fields[i], for_reader);
	}
	generate_check(g);
}
