// SPDX-License-Identifier: LGPL-2.1-or-later
/* A value's ops. The accumulator is R0, and the operands that wait are on the stack. */
#include "engine/bpf/source/source.h"

#define TASK_NAME_SIZE 16
/* Longer arrays are mostly empty, and are better read up to their NUL. */
#define SURE_ARRAY_MAX 64

void emit_number(struct emitter *e, struct operand *operand)
{
	if (!operand->is_spot)
		return;
	ins_move(&e->as, R0, operand->spot.base);
	ins_forget_type(&e->as, R0);
	ins_op_k(&e->as, BPF_ADD, R0, operand->spot.offset);
	operand->is_spot = false;
}

/* Whether all @size bytes there can be read with plain loads. */
static bool operand_covers(const struct operand *operand, int64_t offset, size_t size)
{
	uint64_t at = (uint64_t)operand->spot.offset + offset - operand->first;

	return operand->is_spot && at < (uint64_t)(operand->end - operand->first) &&
	       size <= operand->end - operand->first - at;
}

/* The verifier wants each load from a stack or a context to be aligned. */
size_t operand_step(const struct operand *operand, int64_t offset, size_t size)
{
	size_t step = WORD;

	while (step > size ||
	       (operand->spot.base != TASK && (operand->spot.offset + offset) % step))
		step /= 2;
	return step;
}

static void emit_task_name(struct emitter *e, struct operand *operand)
{
	int64_t offset = member_at(e, "task_struct", "comm");

	emit_task(e, false);
	*operand = operand_at((struct spot){ TASK, offset }, TASK_NAME_SIZE);
	if (!e->features->has_typed_task)
		emit_number(e, operand);
}

static void emit_place(struct emitter *e, unsigned int index)
{
	if (!e->plan->addresses[index])
		ins_fail(&e->as, -EADDRNOTAVAIL);
	ins_set(&e->as, R0, e->plan->addresses[index]);
}

static void emit_data(struct emitter *e, const char *text)
{
	ins_constant(&e->as, R0, text, strlen(text) + 1);
	ins_forget_type(&e->as, R0);
}

static void emit_start(struct emitter *e, const struct tapline_op *op, struct operand *operand,
		       unsigned int fault)
{
	struct assembler *as = &e->as;

	*operand = (struct operand){ 0 };
	switch ((enum tapline_opcode)op->code) {
	case TAPLINE_OP_ARG:
	case TAPLINE_OP_RETVAL:
	case TAPLINE_OP_REGISTER:
	case TAPLINE_OP_STACK:
	case TAPLINE_OP_CALLER:
	case TAPLINE_OP_DURATION:
	case TAPLINE_OP_EVENT:
		e->plan->source->fetch(e, op, operand, fault);
		break;
	case TAPLINE_OP_CONSTANT:
		ins_set(as, R0, op->operand);
		break;
	case TAPLINE_OP_PLACE:
		/* Where a program's code lies differs from one process to the next. */
		if (e->plan->probe->site.user && !op->index)
			e->plan->source->fetch(e, op, operand, fault);
		else
			emit_place(e, op->index);
		break;
	case TAPLINE_OP_DATA:
		emit_data(e, tapline_plan_data(e->plan->spec) + op->operand);
		break;
	case TAPLINE_OP_CURRENT:
		ins_call(as, BPF_FUNC_get_current_task);
		break;
	case TAPLINE_OP_COMM:
		emit_task_name(e, operand);
		break;
	case TAPLINE_OP_PID:
	case TAPLINE_OP_TID:
		emit_own_id(e, op->code == TAPLINE_OP_PID);
		break;
	case TAPLINE_OP_TASK:
		emit_task_value(e, op->index, fault);
		break;
	case TAPLINE_OP_CPU:
		ins_load(as, R0, FP, SLOT_CPU);
		break;
	case TAPLINE_OP_TIME:
		ins_call(as, BPF_FUNC_ktime_get_ns);
		break;
	case TAPLINE_OPS_WITH_ONE_OPERAND:
	case TAPLINE_OPS_WITH_TWO_OPERANDS:
		ins_fail(as, -EINVAL);
	}
}

/* Leaves what it read in R0. */
static void emit_load(struct emitter *e, struct operand operand, int64_t offset, size_t size,
		      enum address_space space, unsigned int fault)
{
	const struct ebpf_source *source = e->plan->source;

	/* Its record is the context or the frame. */
	if (operand.is_spot && operand.spot.base != TASK && source->stand_in &&
	    source->stand_in(e,
			     (int64_t)((uint64_t)operand.spot.offset + offset -
				       (operand.spot.base == FP ? SLOT_FRAME : 0)),
			     size, fault))
		return;
	if (space != SPACE_USER && operand_covers(&operand, offset, size) &&
	    operand_step(&operand, offset, size) == size) {
		ins_load_sized(&e->as, size, R0, operand.spot.base, operand.spot.offset + offset);
		return;
	}
	emit_number(e, &operand);
	emit_read(e, size, offset, space, fault);
}

/* The low half of the word is an offset, from the record or from the word's own end. */
static void emit_dynamic(struct emitter *e, const struct tapline_op *op, struct operand *operand,
			 int spare_slot, unsigned int fault)
{
	struct assembler *as = &e->as;

	/* The kernel gives a program only the arguments of a system call, and no copy of memory. */
	if (e->plan->spec->flags & TAPLINE_PLAN_SYSTEM_CALL)
		ins_jump(as, fault);
	if (!operand->is_spot)
		ins_store(as, FP, spare_slot, R0);
	emit_load(e, *operand, (int64_t)op->operand, sizeof(uint32_t), SPACE_ANY, fault);
	ins_move(as, R2, R0);
	ins_op_k(as, BPF_RSH, R0, 16);
	ins_store(as, FP, SLOT_BOUND, R0);
	ins_bits(as, R2, 0, 16, false);
	if (!operand->is_spot)
		ins_load(as, R0, FP, spare_slot);
	emit_number(e, operand);
	ins_op(as, BPF_ADD, R0, R2);
	ins_op_k(as, BPF_ADD, R0, op->index ? op->operand + sizeof(uint32_t) : 0);
	operand->has_bound = true;
}

/* Leaves all ones in @sign if it was negative. */
static void emit_magnitude(struct assembler *as, enum reg reg, enum reg sign)
{
	ins_move(as, sign, reg);
	ins_op_k(as, BPF_ARSH, sign, 63);
	ins_op(as, BPF_XOR, reg, sign);
	ins_op(as, BPF_SUB, reg, sign);
}

/* Only Linux 6.6 and later have an instruction for it. */
static void emit_signed_division(struct assembler *as, uint8_t op)
{
	emit_magnitude(as, R0, R2);
	emit_magnitude(as, R1, R3);
	if (op == BPF_DIV)
		ins_op(as, BPF_XOR, R2, R3);
	ins_op(as, op, R0, R1);
	ins_op(as, BPF_XOR, R0, R2);
	ins_op(as, BPF_SUB, R0, R2);
}

/* The left operand is in R0, and the right one in R1. */
static void emit_combination(struct emitter *e, unsigned int code, unsigned int fault)
{
	static const uint8_t ops[TAPLINE_OP_COUNT] = {
		[TAPLINE_OP_PLUS] = BPF_ADD,
		[TAPLINE_OP_MINUS] = BPF_SUB,
		[TAPLINE_OP_MULTIPLY] = BPF_MUL,
		[TAPLINE_OP_DIVIDE] = BPF_DIV,
		[TAPLINE_OP_SIGNED_DIVIDE] = BPF_DIV,
		[TAPLINE_OP_REMAINDER] = BPF_MOD,
		[TAPLINE_OP_SIGNED_REMAINDER] = BPF_MOD,
		[TAPLINE_OP_SHIFT_LEFT] = BPF_LSH,
		[TAPLINE_OP_SHIFT_RIGHT] = BPF_RSH,
		[TAPLINE_OP_SIGNED_SHIFT_RIGHT] = BPF_ARSH,
		[TAPLINE_OP_AND] = BPF_AND,
		[TAPLINE_OP_OR] = BPF_OR,
		[TAPLINE_OP_XOR] = BPF_XOR,
	};
	struct assembler *as = &e->as;
	uint8_t op = ops[code];

	if (code == TAPLINE_OP_BOUND) {
		ins_jump_if_k(as, BPF_JSLT, R1, 0, fault);
		ins_set(as, R2, TAPLINE_RECORD_MAX);
		emit_least(e, R1, R2);
		ins_store(as, FP, SLOT_BOUND, R1);
		return;
	}
	if (op == BPF_DIV || op == BPF_MOD)
		ins_jump_if_k(as, BPF_JEQ, R1, 0, fault);
	if (op == BPF_LSH || op == BPF_RSH || op == BPF_ARSH)
		ins_jump_if_k(as, BPF_JGE, R1, 64, fault);
	if (code == TAPLINE_OP_SIGNED_DIVIDE || code == TAPLINE_OP_SIGNED_REMAINDER)
		emit_signed_division(as, op);
	else
		ins_op(as, op, R0, R1);
}

/* @top is the slot of the latest operand that is waiting, if any is. */
static void emit_step(struct emitter *e, const struct tapline_op *op, struct operand *operand,
		      int top, unsigned int fault)
{
	struct assembler *as = &e->as;

	switch ((enum tapline_opcode)op->code) {
	case TAPLINE_OP_ADD:
		if (operand->is_spot)
			operand->spot.offset =
				(int64_t)((uint64_t)operand->spot.offset + op->operand);
		else
			ins_op_k(as, BPF_ADD, R0, op->operand);
		break;
	case TAPLINE_OP_LOAD:
	case TAPLINE_OP_LOAD_USER:
		emit_load(e, *operand, (int64_t)op->operand, op->size,
			  op->code == TAPLINE_OP_LOAD ? SPACE_ANY : SPACE_USER, fault);
		operand->is_spot = false;
		break;
	case TAPLINE_OP_BITS:
	case TAPLINE_OP_SIGNED_BITS:
		emit_number(e, operand);
		ins_bits(as, R0, op->index, op->size, op->code == TAPLINE_OP_SIGNED_BITS);
		break;
	case TAPLINE_OP_SWAP_BYTES:
		emit_number(e, operand);
		ins_swap_bytes(as, R0, op->size);
		break;
	case TAPLINE_OP_THIS_CPU:
		emit_number(e, operand);
		ins_move(as, R9, R0);
		emit_per_cpu_offset(e);
		ins_op(as, BPF_ADD, R0, R9);
		break;
	case TAPLINE_OP_DYNAMIC:
		emit_dynamic(e, op, operand, SLOT_KEY, fault);
		break;
	case TAPLINE_OPS_WITH_TWO_OPERANDS:
		emit_number(e, operand);
		ins_move(as, R1, R0);
		ins_load(as, R0, FP, top);
		emit_combination(e, op->code, fault);
		operand->has_bound = op->code == TAPLINE_OP_BOUND;
		break;
	case TAPLINE_OPS_THAT_START:
		ins_fail(as, -EINVAL);
	}
}

struct operand emit_ops(struct emitter *e, const struct tapline_value *value, unsigned int fault)
{
	const struct tapline_op *ops = tapline_plan_ops(e->plan->spec) + value->first_op;
	struct operand operand = { 0 };
	int top = SLOT_OPERANDS - WORD;

	for (size_t i = 0; i < value->op_count; i++) {
		if (ops[i].code >= TAPLINE_OP_FIRST_STEP) {
			emit_step(e, &ops[i], &operand, top, fault);
			top -= tapline_op_has_two_operands(ops[i].code) ? WORD : 0;
			continue;
		}
		if (i) {
			emit_number(e, &operand);
			top += WORD;
			ins_store(&e->as, FP, top, R0);
		}
		emit_start(e, &ops[i], &operand, fault);
	}
	return operand;
}

void emit_word(struct emitter *e, const struct tapline_value *value, unsigned int fault)
{
	struct operand operand = emit_ops(e, value, fault);

	emit_number(e, &operand);
	ins_bits(&e->as, R0, 0, 8 * value->length, value->flags & TAPLINE_VALUE_SIGNED);
}

bool is_sure_array(const struct emitter *e, const struct tapline_value *value)
{
	struct emitter trial = *e;
	struct operand operand;

	if ((value->kind != TAPLINE_VALUE_STRING && value->kind != TAPLINE_VALUE_BYTES) ||
	    value->flags & ~TAPLINE_VALUE_SIGNED || !value->length ||
	    value->length > SURE_ARRAY_MAX)
		return false;
	/* Once it has failed, an assembler keeps nothing. */
	trial.as = (struct assembler){ .error = -ECANCELED };
	operand = emit_ops(&trial, value, 0);
	for (size_t i = 1; i < value->op_count; i++)
		if (tapline_plan_ops(e->plan->spec)[value->first_op + i].code != TAPLINE_OP_ADD)
			return false;
	return operand_covers(&operand, 0, value->length);
}

bool needs_lane(const struct emitter *e, const struct tapline_value *value)
{
	const struct tapline_op *ops = tapline_plan_ops(e->plan->spec) + value->first_op;

	/* A tracepoint's caller takes a stack trace to find. */
	for (size_t i = 0; i < value->op_count; i++)
		if (ops[i].code == TAPLINE_OP_CALLER && e->hook->kind == HOOK_TRACEPOINT)
			return true;
	return false;
}
