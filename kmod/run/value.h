/* SPDX-License-Identifier: GPL-2.0 */
/* Reading values. Context: any, inside hit_enter(). */
#ifndef TAPLINE_RUN_VALUE_H
#define TAPLINE_RUN_VALUE_H

#include "run/hit.h"
#include "run/memory.h"

/* A TAPLINE_VALUE_WORD, without the garbage above it. */
static __always_inline u64 value_narrow(const struct tapline_value *value, u64 word)
{
	unsigned int shift = 64 - 8 * value->length;

	word <<= shift;
	return value->flags & TAPLINE_VALUE_SIGNED ? (u64)((s64)word >> shift) : word >> shift;
}

/* What running a value's ops gives. */
struct operand {
	u64 word;
	int length; /* from TAPLINE_OP_DYNAMIC or TAPLINE_OP_BOUND; else -1 */
};

/* Does a step with two operands. False if it has no result. */
bool value_combine(enum tapline_opcode code, u64 *left, u64 right);

/* False if it cannot be told. */
bool value_of_task(const struct scope *scope, enum tapline_task_value which, u64 *word);

bool value_run_ops(const struct hit *hit, const struct tapline_value *value,
		   struct operand *result);

/* False if memory could not be read. An argument, or a member behind it, needs no call. */
static __always_inline bool value_evaluate(const struct hit *hit, const struct tapline_value *value,
					   struct operand *result)
{
	const struct tapline_op *op = &hit->program->ops[value->first_op];

	if (op->code == OP_FRAME) {
		result->length = -1;
		result->word = hit->frame[op->index];
		if (value->op_count == 1)
			return true;
		if (value->op_count == 2 && op[1].code == TAPLINE_OP_LOAD)
			return memory_read_word(&result->word, result->word + op[1].operand,
						op[1].size, false);
	}
	return value_run_ops(hit, value, result);
}

/*
 * Reads the text of a STRING or SYMBOL into @text, which has @room bytes (a multiple of 8, and not
 * 0) and lies in the scratch memory. Pads it with NULs to a multiple of 8, and sets @ref's size
 * and flags.
 */
void value_read_text(const struct hit *hit, const struct tapline_value *value,
		     const struct operand *operand, char *text, size_t room,
		     struct tapline_ref *ref);
/* The same for a value that is a walk, of up to @longest bytes. */
void value_read_walk(const struct hit *hit, const struct tapline_value *value,
		     const struct operand *operand, char *to, size_t longest,
		     struct tapline_ref *ref);

/* Traces the stack into @entries, which lies in the scratch memory, and trims it to @most. */
void value_read_stack(const struct hit *hit, unsigned long *entries, unsigned int most, bool user,
		      struct tapline_ref *ref);

/* source/user_stack.c. It is like a frame's unwind(), and serves every source. */
int user_stack_save(const struct hit *hit, unsigned long *entries, unsigned int most, bool *cut);

#endif
