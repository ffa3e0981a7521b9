// SPDX-License-Identifier: GPL-2.0
#include "run/value.h"

static_assert(HIT_SCRATCH_SIZE - TAPLINE_RECORD_MAX >= KSYM_SYMBOL_LEN);
static_assert(HIT_SCRATCH_SIZE - TAPLINE_RECORD_MAX >=
	      (TAPLINE_MAX_FRAMES + UNWIND_SPARE_ENTRIES) * sizeof(unsigned long));

static __always_inline bool start_value(const struct hit *hit, const struct tapline_op *op,
					u64 *word)
{
	if (likely(op_is_simple(op->code))) {
		*word = simple_value(hit->program, op->code, op->index, hit->frame);
		return true;
	}
	switch (op->code) {
	case OP_FRAME_ADDRESS:
		*word = (unsigned long)hit->frame;
		return true;
	case TAPLINE_OP_CONSTANT:
		*word = op->operand;
		return true;
	case TAPLINE_OP_PLACE:
		*word = hit->program->addresses[op->index];
		return true;
	case TAPLINE_OP_DATA:
		*word = (unsigned long)program_string(hit->program, op->operand);
		return true;
	case TAPLINE_OP_COMM:
		*word = (unsigned long)current->comm;
		return true;
	case TAPLINE_OP_TIME:
		*word = ktime_get_mono_fast_ns();
		return true;
	default:
		return hit->program->frame_ops->fetch(hit, op, word);
	}
}

/* The low half of the word is an offset, from the record or from the word's own end. */
static bool follow_dynamic(const struct tapline_op *op, struct operand *operand)
{
	u64 address = operand->word + op->operand;
	u32 location;

	if (!memory_read(&location, address, sizeof(location), false))
		return false;
	operand->word = (op->index ? address + sizeof(location) : operand->word) + (u16)location;
	operand->length = location >> 16;
	return true;
}

static __always_inline bool take_step(const struct tapline_op *op, struct operand *operand)
{
	u64 word = operand->word;

	if (likely(op->code == TAPLINE_OP_LOAD || op->code == TAPLINE_OP_LOAD_USER))
		return memory_read_word(&operand->word, word + op->operand, op->size,
					op->code == TAPLINE_OP_LOAD_USER);
	switch (op->code) {
	case TAPLINE_OP_ADD:
		operand->word = word + op->operand;
		return true;
	case TAPLINE_OP_BITS:
		operand->word = word << (64 - op->index - op->size) >> (64 - op->size);
		return true;
	case TAPLINE_OP_SIGNED_BITS:
		operand->word = (s64)(word << (64 - op->index - op->size)) >> (64 - op->size);
		return true;
	case TAPLINE_OP_THIS_CPU:
		operand->word = (unsigned long)raw_cpu_ptr((char __percpu __force *)word);
		return true;
	default:
		return follow_dynamic(op, operand);
	}
}

bool value_run_ops(const struct hit *hit, const struct tapline_value *value, struct operand *result)
{
	const struct tapline_op *op = &hit->program->ops[value->first_op];
	const struct tapline_op *end = op + value->op_count;

	result->length = -1;
	if (!start_value(hit, op, &result->word))
		return false;
	while (++op < end)
		if (!take_step(op, result))
			return false;
	return true;
}

void value_read_text(const struct tapline_value *value, const struct operand *operand, char *text,
		     size_t room, struct tapline_ref *ref)
{
	size_t longest = min_t(size_t, room - 1, TAPLINE_MAX_STRING);
	size_t most = longest + 1;
	u64 *last_word;
	long length;

	if (operand->length >= 0)
		most = min_t(size_t, most, operand->length);
	else if (value->length)
		most = min_t(size_t, most, value->length);

	if (value->kind == TAPLINE_VALUE_SYMBOL)
		length = sprint_symbol(text, operand->word);
	else
		length = memory_read_text(text, operand->word, most,
					  value->flags & TAPLINE_VALUE_USER);
	ref->flags = 0;
	if (unlikely(length < 0)) {
		length = 0;
		ref->flags = TAPLINE_REF_FAULT;
	} else if (unlikely((size_t)length > longest)) {
		length = longest;
		ref->flags = TAPLINE_REF_CUT;
	}
	ref->size = length;
	last_word = (u64 *)text + length / sizeof(u64);
	*last_word &= (1ULL << 8 * (length % sizeof(u64))) - 1;
}

void value_read_stack(const struct hit *hit, unsigned long *entries, unsigned int most,
		      struct tapline_ref *ref)
{
	bool cut = false;
	int count = hit->program->frame_ops->unwind(hit, entries, most, &cut);

	ref->size = count < 0 ? 0 : count * sizeof(*entries);
	ref->flags = count < 0 ? TAPLINE_REF_FAULT : cut ? TAPLINE_REF_CUT : 0;
}
