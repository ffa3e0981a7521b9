// SPDX-License-Identifier: GPL-2.0
#include "run/value.h"

#include "run/walk.h"

static_assert(HIT_SCRATCH_SIZE - TAPLINE_RECORD_MAX >= KSYM_SYMBOL_LEN);
static_assert(HIT_SCRATCH_SIZE - TAPLINE_RECORD_MAX >=
	      (TAPLINE_MAX_FRAMES + UNWIND_SPARE_ENTRIES) * sizeof(unsigned long));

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

/* Dividing the least number by -1 would trap. */
static s64 divide_signed(s64 left, s64 right)
{
	return right == -1 ? (s64) - (u64)left : left / right;
}

bool value_combine(enum tapline_opcode code, u64 *left, u64 right)
{
	switch (code) {
	case TAPLINE_OP_PLUS:
		*left += right;
		return true;
	case TAPLINE_OP_MINUS:
		*left -= right;
		return true;
	case TAPLINE_OP_MULTIPLY:
		*left *= right;
		return true;
	case TAPLINE_OP_DIVIDE:
		*left /= right ?: 1;
		return right;
	case TAPLINE_OP_SIGNED_DIVIDE:
		*left = divide_signed(*left, right ?: 1);
		return right;
	case TAPLINE_OP_REMAINDER:
		*left %= right ?: 1;
		return right;
	case TAPLINE_OP_SIGNED_REMAINDER:
		*left -= right * divide_signed(*left, right ?: 1);
		return right;
	case TAPLINE_OP_SHIFT_LEFT:
		*left <<= right % 64;
		return right < 64;
	case TAPLINE_OP_SHIFT_RIGHT:
		*left >>= right % 64;
		return right < 64;
	case TAPLINE_OP_SIGNED_SHIFT_RIGHT:
		*left = (s64)*left >> right % 64;
		return right < 64;
	case TAPLINE_OP_AND:
		*left &= right;
		return true;
	case TAPLINE_OP_OR:
		*left |= right;
		return true;
	case TAPLINE_OP_XOR:
		*left ^= right;
		return true;
	case TAPLINE_OP_BOUND:
		return (s64)right >= 0;
	case TAPLINE_OPS_THAT_START:
	case TAPLINE_OPS_WITH_ONE_OPERAND:
		break;
	}
	return false;
}

static __always_inline bool give(u64 *word, u64 value)
{
	*word = value;
	return true;
}

bool value_of_task(const struct scope *scope, enum tapline_task_value which, u64 *word)
{
	const struct task_struct *parent;

	switch (which) {
	case TAPLINE_TASK_UID:
		return give(word, compat_current_uid());
	case TAPLINE_TASK_GID:
		return give(word, compat_current_gid());
	case TAPLINE_TASK_PPID:
		parent = compat_current_parent();
		return parent && give(word, scope_pid_of(scope, parent));
	case TAPLINE_TASK_CGROUP:
		*word = compat_current_cgroup_id();
		return *word;
	case TAPLINE_TASK_CONTEXT:
		/* On PREEMPT_RT, only the task knows that it is running a softirq. */
		return give(word, interrupt_context_level() ?: !!in_serving_softirq());
	}
	return false;
}

static __always_inline bool start_value(const struct hit *hit, const struct tapline_op *op,
					u64 *word)
{
	const struct program *program = hit->program;

	if (likely(op->code == OP_FRAME))
		return give(word, hit->frame[op->index]);
	if (op->code == OP_FRAME_ADDRESS)
		return give(word, (unsigned long)hit->frame);
	switch ((enum tapline_opcode)op->code) {
	case TAPLINE_OP_ARG:
	case TAPLINE_OP_RETVAL:
	case TAPLINE_OP_REGISTER:
	case TAPLINE_OP_STACK:
	case TAPLINE_OP_CALLER:
	case TAPLINE_OP_DURATION:
	case TAPLINE_OP_EVENT:
		return program->frame_ops->fetch(hit, op, word);
	case TAPLINE_OP_CONSTANT:
		return give(word, op->operand);
	case TAPLINE_OP_PLACE:
		return give(word, program->addresses[op->index]);
	case TAPLINE_OP_DATA:
		return give(word, (unsigned long)program_string(program, op->operand));
	case TAPLINE_OP_CURRENT:
		return give(word, (unsigned long)current);
	case TAPLINE_OP_COMM:
		return give(word, (unsigned long)current->comm);
	case TAPLINE_OP_PID:
		return give(word, scope_pid(program->scope));
	case TAPLINE_OP_TID:
		return give(word, scope_tid(program->scope));
	case TAPLINE_OP_TASK:
		return value_of_task(program->scope, op->index, word);
	case TAPLINE_OP_CPU:
		return give(word, raw_smp_processor_id());
	case TAPLINE_OP_TIME:
		return give(word, ktime_get_mono_fast_ns());
	case TAPLINE_OPS_WITH_ONE_OPERAND:
	case TAPLINE_OPS_WITH_TWO_OPERANDS:
		break;
	}
	return false;
}

/* *@pushed is just past the operands that are waiting. */
static __always_inline bool take_step(const struct tapline_op *op, struct operand *operand,
				      u64 **pushed)
{
	u64 word = operand->word;

	switch ((enum tapline_opcode)op->code) {
	case TAPLINE_OP_ADD:
		return give(&operand->word, word + op->operand);
	case TAPLINE_OP_LOAD:
	case TAPLINE_OP_LOAD_USER:
		return memory_read_word(&operand->word, word + op->operand, op->size,
					op->code == TAPLINE_OP_LOAD_USER);
	case TAPLINE_OP_BITS:
		return give(&operand->word, word << (64 - op->index - op->size) >> (64 - op->size));
	case TAPLINE_OP_SIGNED_BITS:
		return give(&operand->word,
			    (s64)(word << (64 - op->index - op->size)) >> (64 - op->size));
	case TAPLINE_OP_SWAP_BYTES:
		return give(&operand->word, __builtin_bswap64(word) >> (64 - 8 * op->size));
	case TAPLINE_OP_THIS_CPU:
		return give(&operand->word,
			    word + raw_cpu_read(hit_state.workspace)->per_cpu_offset);
	case TAPLINE_OP_DYNAMIC:
		return follow_dynamic(op, operand);
	case TAPLINE_OPS_WITH_TWO_OPERANDS:
		*operand = (struct operand){ *--*pushed, -1 };
		if (op->code == TAPLINE_OP_BOUND)
			operand->length = min_t(u64, word, TAPLINE_RECORD_MAX);
		return value_combine(op->code, &operand->word, word);
	case TAPLINE_OPS_THAT_START:
		break;
	}
	return false;
}

bool value_run_ops(const struct hit *hit, const struct tapline_value *value, struct operand *result)
{
	const struct tapline_op *op = &hit->program->ops[value->first_op];
	const struct tapline_op *end = op + value->op_count;
	u64 operands[TAPLINE_MAX_OPERANDS], *pushed = operands;

	for (result->word = 0; op < end; op++) {
		if (op_is_start(op)) {
			*pushed++ = result->word;
			result->length = -1;
			if (!start_value(hit, op, &result->word))
				return false;
		} else if (!take_step(op, result, &pushed)) {
			return false;
		}
	}
	return true;
}

void value_read_walk(const struct hit *hit, const struct tapline_value *value,
		     const struct operand *operand, char *to, size_t longest,
		     struct tapline_ref *ref)
{
	struct walk walk = walk_read(hit->program, value, operand->word, operand->length, to,
				     longest);

	while (walk.unreadable_elements--)
		program_count(hit->program, faults);
	ref->size = walk.size;
	ref->flags = walk.flags;
	memory_pad((u64 *)to, walk.size);
}

void value_read_text(const struct hit *hit, const struct tapline_value *value,
		     const struct operand *operand, char *text, size_t room,
		     struct tapline_ref *ref)
{
	size_t longest = min_t(size_t, room - 1, TAPLINE_MAX_STRING);
	size_t most = longest + 1;
	long length;

	if (value->flags & TAPLINE_VALUE_WALKS) {
		value_read_walk(hit, value, operand, text, longest, ref);
		return;
	}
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
	memory_pad((u64 *)text, length);
}

void value_read_stack(const struct hit *hit, unsigned long *entries, unsigned int most, bool user,
		      struct tapline_ref *ref)
{
	bool cut = false;
	int count = user ? user_stack_save(hit, entries, most, &cut) :
			   hit->program->frame_ops->unwind(hit, entries, most, &cut);

	ref->size = count < 0 ? 0 : count * sizeof(*entries);
	ref->flags = count < 0 ? TAPLINE_REF_FAULT : cut ? TAPLINE_REF_CUT : 0;
}
