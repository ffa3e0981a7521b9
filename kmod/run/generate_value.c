// SPDX-License-Identifier: GPL-2.0
/* Code that reads values. It must give what value.c gives, or else fail. */
#include "run/generate.h"

/* Longer data is copied by a loop. */
#define AT_HAND_MAX 64

/* The plan's accumulator, as far as code has been generated. */
struct accumulator {
	enum reg home; /* the register that it is meant to end in */
	enum reg reg; /* it is this one plus @offset */
	u64 offset;
	u32 readable; /* how many bytes at @reg can always be read */
	bool has_length; /* at LENGTH_AT */
};

static const struct tapline_op *ops_of(const struct generator *g, const struct tapline_value *value)
{
	return &g->program->ops[value->first_op];
}

static bool is_constant_shift(const struct tapline_op *op)
{
	return op[-1].code == TAPLINE_OP_CONSTANT && op[-1].operand < 64;
}

static bool is_constant_divisor(const struct tapline_op *op)
{
	return op[-1].code == TAPLINE_OP_CONSTANT && op[-1].operand;
}

/* The eBPF operation that does all of a step with two operands, or -1. */
static int operation_of(const struct tapline_op *op)
{
	if (op->code == TAPLINE_OP_SHIFT_LEFT)
		return is_constant_shift(op) ? BPF_LSH : -1;
	if (op->code == TAPLINE_OP_SHIFT_RIGHT)
		return is_constant_shift(op) ? BPF_RSH : -1;
	if (op->code == TAPLINE_OP_SIGNED_SHIFT_RIGHT)
		return is_constant_shift(op) ? BPF_ARSH : -1;
	if (op->code == TAPLINE_OP_DIVIDE)
		return is_constant_divisor(op) ? BPF_DIV : -1;
	if (op->code == TAPLINE_OP_REMAINDER)
		return is_constant_divisor(op) ? BPF_MOD : -1;
	return op->code == TAPLINE_OP_PLUS     ? BPF_ADD :
	       op->code == TAPLINE_OP_MINUS    ? BPF_SUB :
	       op->code == TAPLINE_OP_MULTIPLY ? BPF_MUL :
	       op->code == TAPLINE_OP_AND      ? BPF_AND :
	       op->code == TAPLINE_OP_OR       ? BPF_OR :
	       op->code == TAPLINE_OP_XOR      ? BPF_XOR :
						 -1;
}

bool value_needs_no_level(const struct generator *g, const struct tapline_value *value)
{
	if (value->kind != TAPLINE_VALUE_WORD)
		return false;
	for (const struct tapline_op *op = ops_of(g, value);
	     op < ops_of(g, value) + value->op_count; op++)
		if (op->code != OP_FRAME && op->code != TAPLINE_OP_CONSTANT &&
		    op->code != TAPLINE_OP_ADD && op->code != TAPLINE_OP_BITS &&
		    op->code != TAPLINE_OP_SIGNED_BITS && op->code != TAPLINE_OP_SWAP_BYTES &&
		    operation_of(op) < 0)
			return false;
	return true;
}

/* What is known of the memory at a start op's address, before any code. */
static struct accumulator known_memory(const struct tapline_op *op)
{
	if (op->code == OP_FRAME_ADDRESS)
		return (struct accumulator){ .readable = op->index };
	if (op->code == TAPLINE_OP_CURRENT)
		return (struct accumulator){ .readable = TASK_READABLE_SIZE };
	if (op->code == TAPLINE_OP_COMM)
		return (struct accumulator){ .readable = TASK_READABLE_SIZE,
					     .offset = offsetof(struct task_struct, comm) };
	return (struct accumulator){};
}

static bool is_readable(const struct accumulator *acc, size_t size)
{
	return acc->offset < acc->readable && acc->offset + size <= acc->readable;
}

bool value_is_at_hand(const struct generator *g, const struct tapline_value *value)
{
	const struct tapline_op *ops = ops_of(g, value);
	struct accumulator acc;

	if ((value->kind != TAPLINE_VALUE_STRING && value->kind != TAPLINE_VALUE_BYTES) ||
	    value->flags & TAPLINE_VALUE_USER || !value->length || value->length > AT_HAND_MAX)
		return false;
	acc = known_memory(ops);
	for (unsigned int i = 1; i < value->op_count; i++) {
		if (ops[i].code != TAPLINE_OP_ADD)
			return false;
		acc.offset += ops[i].operand;
	}
	return is_readable(&acc, round_up((size_t)value->length, sizeof(u64)));
}

static struct address frame_address(struct generator *g)
{
	if (g->takes_registers)
		return (struct address){ FP, REGISTER_FRAME_AT };
	if (!g->has_level)
		return (struct address){ R2, 0 };
	if (g->frame_block != g->as.block)
		asm_load_member(&g->as, R5, WORKSPACE, struct workspace, hit.frame);
	g->frame_block = g->as.block;
	return (struct address){ R5, 0 };
}

static void set_plain(struct accumulator *acc, enum reg reg)
{
	acc->reg = reg;
	acc->offset = 0;
	acc->readable = 0;
}

/* Brings all of it into @to. */
static void settle(struct generator *g, struct accumulator *acc, enum reg to)
{
	asm_move(&g->as, to, acc->reg);
	asm_op_constant(&g->as, BPF_ADD, to, acc->offset);
	set_plain(acc, to);
}

/* The same into whichever register is cheapest and may be changed. Returns that. */
static enum reg settle_in_place(struct generator *g, struct accumulator *acc)
{
	settle(g, acc, g->has_level && acc->reg == R0 ? R0 : acc->home);
	return acc->reg;
}

static void call_for_value(struct generator *g, struct accumulator *acc, const void *function)
{
	asm_call(&g->as, function);
	set_plain(acc, R0);
}

static void read_task_number(struct generator *g, struct accumulator *acc, size_t offset,
			     const void *in_namespace)
{
	if (g->program->scope->namespace) {
		asm_move(&g->as, R1, WORKSPACE);
		call_for_value(g, acc, in_namespace);
		return;
	}
	asm_load_member(&g->as, acc->home, WORKSPACE, struct workspace, task);
	asm_load(&g->as, sizeof(u32), acc->home, acc->home, offset);
}

/* Of an op that lower() has left as it was. */
static void start_unlowered(struct generator *g, const struct tapline_op *op,
			    struct accumulator *acc)
{
	struct assembler *as = &g->as;
	enum reg home = acc->home;

	switch ((enum tapline_opcode)op->code) {
	case TAPLINE_OP_ARG:
	case TAPLINE_OP_RETVAL:
	case TAPLINE_OP_REGISTER:
	case TAPLINE_OP_STACK:
	case TAPLINE_OP_CALLER:
	case TAPLINE_OP_DURATION:
	case TAPLINE_OP_EVENT:
		asm_move(as, R1, WORKSPACE);
		asm_set(as, R2, op - g->program->ops);
		call_for_value(g, acc, quick_start_value);
		g->may_have_failed = true;
		return;
	case TAPLINE_OP_CONSTANT:
		asm_set(as, home, op->operand);
		return;
	case TAPLINE_OP_PLACE:
		asm_load_member(as, home, WORKSPACE, struct workspace, hit.program);
		asm_load_member(as, home, home, struct program, addresses);
		asm_load(as, sizeof(u64), home, home, op->index * sizeof(u64));
		return;
	case TAPLINE_OP_DATA:
		asm_load_member(as, home, WORKSPACE, struct workspace, hit.program);
		asm_load_member(as, home, home, struct program, data);
		acc->offset = op->operand;
		return;
	case TAPLINE_OP_CURRENT:
	case TAPLINE_OP_COMM:
		asm_load_member(as, home, WORKSPACE, struct workspace, task);
		return;
	case TAPLINE_OP_PID:
		read_task_number(g, acc, offsetof(struct task_struct, tgid), quick_pid);
		return;
	case TAPLINE_OP_TID:
		read_task_number(g, acc, offsetof(struct task_struct, pid), quick_tid);
		return;
	case TAPLINE_OP_TASK:
		asm_move(as, R1, WORKSPACE);
		asm_set(as, R2, op->index);
		call_for_value(g, acc, quick_task_value);
		g->may_have_failed = true;
		return;
	case TAPLINE_OP_CPU:
		call_for_value(g, acc, quick_cpu);
		return;
	case TAPLINE_OP_TIME:
		call_for_value(g, acc, quick_time);
		return;
	case TAPLINE_OPS_WITH_ONE_OPERAND:
	case TAPLINE_OPS_WITH_TWO_OPERANDS:
		break;
	}
	as->has_failed = true;
}

static void start(struct generator *g, const struct tapline_op *op, struct accumulator *acc)
{
	enum reg home = acc->home;

	*acc = known_memory(op);
	acc->reg = acc->home = home;
	if (op->code == OP_FRAME_ADDRESS) {
		acc->reg = frame_address(g).base;
	} else if (op->code == OP_FRAME) {
		struct address frame = frame_address(g);

		asm_load(&g->as, sizeof(u64), home, frame.base, frame.offset + 8 * op->index);
	} else {
		start_unlowered(g, op, acc);
	}
}

static void load(struct generator *g, struct accumulator *acc, size_t size, bool user)
{
	static const void *const loaders[] = {
		[1] = quick_load_1, [2] = quick_load_2, [4] = quick_load_4, [8] = quick_load_8
	};

	if (!user && is_readable(acc, size)) {
		asm_load(&g->as, size, acc->home, acc->reg, (int)acc->offset);
		set_plain(acc, acc->home);
		return;
	}
	settle(g, acc, R1);
	if (user)
		asm_set(&g->as, R2, size);
	call_for_value(g, acc, user ? (const void *)quick_load_user : loaders[size]);
	g->may_have_failed = true;
}

static void follow_dynamic(struct generator *g, const struct tapline_op *op,
			   struct accumulator *acc, unsigned int depth)
{
	struct assembler *as = &g->as;
	u64 offset = acc->offset + (op->index ? op->operand + sizeof(u32) : 0);
	enum reg reg, spare;

	asm_store(as, sizeof(u64), FP, OPERAND_AT(depth), acc->reg);
	acc->offset += op->operand;
	load(g, acc, sizeof(u32), false);
	reg = acc->reg;
	spare = asm_spare(reg);
	asm_move(as, spare, reg);
	asm_op_constant(as, BPF_RSH, spare, 16);
	asm_store(as, sizeof(u64), FP, LENGTH_AT, spare);
	asm_bits(as, reg, 0, 16, false);
	asm_load(as, sizeof(u64), spare, FP, OPERAND_AT(depth));
	asm_op(as, BPF_ADD, reg, spare);
	acc->offset = offset;
	acc->has_length = true;
}

/* The left operand is at OPERAND_AT(@depth). */
static void combine(struct generator *g, const struct tapline_op *op, struct accumulator *acc,
		    unsigned int depth)
{
	struct assembler *as = &g->as;
	int operation = operation_of(op);

	acc->has_length = op->code == TAPLINE_OP_BOUND;
	if (acc->has_length) {
		enum reg length = settle_in_place(g, acc);

		asm_jump_if_constant(as, BPF_JSLT, length, 0, g->rerun);
		asm_store(as, sizeof(u64), FP, LENGTH_AT, length);
		asm_load(as, sizeof(u64), acc->home, FP, OPERAND_AT(depth));
		set_plain(acc, acc->home);
		return;
	}
	if (operation < 0) {
		settle(g, acc, R2);
		asm_load(as, sizeof(u64), R1, FP, OPERAND_AT(depth));
		asm_set(as, R3, op->code);
		call_for_value(g, acc, quick_combine);
		g->may_have_failed = true;
		return;
	}
	asm_move(as, asm_spare(acc->home), settle_in_place(g, acc));
	asm_load(as, sizeof(u64), acc->home, FP, OPERAND_AT(depth));
	asm_op(as, operation, acc->home, asm_spare(acc->home));
	set_plain(acc, acc->home);
}

/* @depth operands are waiting, besides the accumulator. */
static void step(struct generator *g, const struct tapline_op *op, struct accumulator *acc,
		 unsigned int depth)
{
	enum reg reg;

	switch ((enum tapline_opcode)op->code) {
	case TAPLINE_OP_ADD:
		acc->offset += op->operand;
		return;
	case TAPLINE_OP_LOAD:
	case TAPLINE_OP_LOAD_USER:
		acc->offset += op->operand;
		load(g, acc, op->size, op->code == TAPLINE_OP_LOAD_USER);
		return;
	case TAPLINE_OP_BITS:
	case TAPLINE_OP_SIGNED_BITS:
		asm_bits(&g->as, settle_in_place(g, acc), op->index, op->size,
			 op->code == TAPLINE_OP_SIGNED_BITS);
		return;
	case TAPLINE_OP_SWAP_BYTES:
		reg = settle_in_place(g, acc);
		asm_swap_bytes(&g->as, reg);
		asm_op_constant(&g->as, BPF_RSH, reg, 64 - 8 * op->size);
		return;
	case TAPLINE_OP_THIS_CPU:
		reg = settle_in_place(g, acc);
		asm_load_member(&g->as, asm_spare(reg), WORKSPACE, struct workspace,
				per_cpu_offset);
		asm_op(&g->as, BPF_ADD, reg, asm_spare(reg));
		return;
	case TAPLINE_OP_DYNAMIC:
		follow_dynamic(g, op, acc, depth);
		return;
	case TAPLINE_OPS_WITH_TWO_OPERANDS:
		combine(g, op, acc, depth - 1);
		return;
	case TAPLINE_OPS_THAT_START:
		break;
	}
	g->as.has_failed = true;
}

static bool begins_with(const struct generator *g, struct op_run whole, struct op_run part)
{
	const struct tapline_op *ops = g->program->ops;

	return part.count <= whole.count &&
	       !memcmp(&ops[whole.first], &ops[part.first], part.count * sizeof(*ops));
}

/* The compiler adds ops as it goes, so looking through them all finds every value. */
static bool is_used_again(const struct generator *g, struct op_run run)
{
	unsigned int op_count = g->program->spec->op_count;

	for (unsigned int i = 0; i < op_count; i++)
		if (i != run.first && begins_with(g, (struct op_run){ i, op_count - i }, run))
			return true;
	return false;
}

static void save_load(struct generator *g, struct op_run run, const struct accumulator *acc)
{
	unsigned int slot = 0;

	while (slot < g->saved_count &&
	       (g->saved[slot].count != run.count || !begins_with(g, g->saved[slot], run)))
		slot++;
	if (slot == SAVED_LOADS || acc->has_length || !is_used_again(g, run))
		return;
	if (slot == g->saved_count)
		g->saved[g->saved_count++] = run;
	asm_store(&g->as, sizeof(u64), FP, SAVED_LOAD_AT(slot), acc->reg);
	g->available |= BIT(slot);
}

/* Starts an operand, with as many of these ops as a saved load has done. Returns how many. */
static unsigned int start_operand(struct generator *g, struct op_run run, struct accumulator *acc)
{
	unsigned int done = 0, best = 0;

	for (unsigned int slot = 0; slot < g->saved_count; slot++) {
		if (g->available & BIT(slot) && g->saved[slot].count > done &&
		    begins_with(g, run, g->saved[slot])) {
			best = slot;
			done = g->saved[slot].count;
		}
	}
	if (!done) {
		start(g, &g->program->ops[run.first], acc);
		return 1;
	}
	*acc = (struct accumulator){ .home = acc->home, .reg = acc->home };
	asm_load(&g->as, sizeof(u64), acc->home, FP, SAVED_LOAD_AT(best));
	return done;
}

/* @depth of the OPERAND_AT() are in use. */
static struct accumulator run_ops(struct generator *g, const struct tapline_value *value,
				  enum reg home, unsigned int depth)
{
	unsigned int at = value->first_op, end = at + value->op_count, operand = at;
	struct accumulator acc = { .home = home };

	at += start_operand(g, (struct op_run){ at, end - at }, &acc);
	while (at < end) {
		const struct tapline_op *op = &g->program->ops[at];
		unsigned int block = g->as.block;

		if (!op_is_start(op) && !tapline_op_has_two_operands(op->code)) {
			step(g, op, &acc, depth);
			at++;
			if (op->code != TAPLINE_OP_DYNAMIC && g->as.block != block && operand < end)
				save_load(g, (struct op_run){ operand, at - operand }, &acc);
		} else if (!op_is_start(op)) {
			step(g, op, &acc, depth--);
			operand = end;
			at++;
		} else if (op->code == TAPLINE_OP_CONSTANT && operation_of(op + 1) >= 0) {
			asm_op_constant(&g->as, operation_of(op + 1), settle_in_place(g, &acc),
					op->operand);
			acc.has_length = false;
			operand = end;
			at += 2;
		} else {
			asm_store(&g->as, sizeof(u64), FP, OPERAND_AT(depth++),
				  settle_in_place(g, &acc));
			operand = at;
			at += start_operand(g, (struct op_run){ at, end - at }, &acc);
		}
	}
	return acc;
}

/* A load wants its address in R1, so with a level that is where values are worked out. */
static struct accumulator evaluate(struct generator *g, const struct tapline_value *value,
				   enum reg to, unsigned int depth)
{
	return run_ops(g, value, value_needs_no_level(g, value) ? to : R1, depth);
}

void generate_word(struct generator *g, const struct tapline_value *value, enum reg to)
{
	struct accumulator acc = evaluate(g, value, to, 0);

	settle(g, &acc, to);
}

enum reg generate_any_word(struct generator *g, const struct tapline_value *value)
{
	struct accumulator acc = evaluate(g, value, R0, 0);

	return settle_in_place(g, &acc);
}

enum reg generate_whole_word(struct generator *g, const struct tapline_value *value)
{
	const struct tapline_op *last = ops_of(g, value) + value->op_count - 1;
	bool is_signed = value->flags & TAPLINE_VALUE_SIGNED;
	enum reg reg = generate_any_word(g, value);

	if (is_signed || last->code != TAPLINE_OP_LOAD || last->size > value->length)
		asm_bits(&g->as, reg, 0, 8 * value->length, is_signed);
	return reg;
}

void generate_whole_frame_word(struct generator *g, const struct tapline_value *value, enum reg to)
{
	generate_word(g, value, to);
	asm_bits(&g->as, to, 0, 8 * value->length, value->flags & TAPLINE_VALUE_SIGNED);
}

void generate_pair(struct generator *g, const struct tapline_value *left,
		   const struct tapline_value *right)
{
	struct accumulator acc;

	generate_word(g, left, R0);
	asm_store(&g->as, sizeof(u64), FP, OPERAND_AT(0), R0);
	acc = evaluate(g, right, R4, 1);
	settle(g, &acc, R4);
	asm_load(&g->as, sizeof(u64), R0, FP, OPERAND_AT(0));
}

struct address generate_at_hand(struct generator *g, const struct tapline_value *value)
{
	struct accumulator acc = run_ops(g, value, R1, 0);

	return (struct address){ acc.reg, (int)acc.offset };
}

/* Calls one of the quick_read functions. It gets @to as its first argument. */
static void read_data(struct generator *g, const void *function, int to, size_t longest)
{
	struct assembler *as = &g->as;

	if (to == RECORD_END) {
		asm_load_member(as, R1, WORKSPACE, struct workspace, record_size);
		asm_op(as, BPF_ADD, R1, WORKSPACE);
		asm_op_constant(as, BPF_ADD, R1, SCRATCH_AT);
	} else {
		asm_address(as, R1, WORKSPACE, to);
	}
	asm_call(as, function);
	asm_jump_if_constant(as, BPF_JGT, R0, longest, g->rerun);
}

/* The address is in R2. One byte more than @longest is enough to tell that the text is too long. */
static void read_text(struct generator *g, const struct tapline_value *value, bool has_length,
		      int to, size_t longest)
{
	struct assembler *as = &g->as;
	size_t most = longest + 1;

	if (has_length) {
		unsigned int is_short = asm_label(as);

		asm_load(as, sizeof(u64), R3, FP, LENGTH_AT);
		asm_jump_if_constant(as, BPF_JLE, R3, most, is_short);
		asm_set(as, R3, most);
		asm_bind(as, is_short);
	} else {
		asm_set(as, R3, value->length ? min_t(size_t, value->length, most) : most);
	}
	read_data(g, value->flags & TAPLINE_VALUE_USER ? quick_read_user_text : quick_read_text, to,
		  longest);
}

static void read_bytes(struct generator *g, const struct tapline_value *value, int to,
		       size_t longest)
{
	if (value->length)
		asm_set(&g->as, R3, value->length);
	else
		asm_load(&g->as, sizeof(u64), R3, FP, LENGTH_AT);
	if (!value->length || value->length > longest)
		asm_jump_if_constant(&g->as, BPF_JGT, R3, longest, g->rerun);
	asm_set(&g->as, R4, !!(value->flags & TAPLINE_VALUE_USER));
	read_data(g, quick_read_bytes, to, longest);
}

void generate_data(struct generator *g, const struct tapline_value *value, int to, size_t longest)
{
	struct accumulator acc = {};

	if (value->op_count) {
		acc = run_ops(g, value, R1, 0);
		settle(g, &acc, R2);
	}
	if (value->flags & TAPLINE_VALUE_WALKS) {
		asm_set(&g->as, R3, value->kind);
		asm_set(&g->as, R4, value->flags);
		if (acc.has_length)
			asm_load(&g->as, sizeof(u64), R5, FP, LENGTH_AT);
		else
			asm_set(&g->as, R5, -1);
		read_data(g, quick_read_walk, to, longest);
		return;
	}
	switch ((enum tapline_value_kind)value->kind) {
	case TAPLINE_VALUE_STRING:
		read_text(g, value, acc.has_length, to, longest);
		return;
	case TAPLINE_VALUE_BYTES:
		read_bytes(g, value, to, longest);
		return;
	case TAPLINE_VALUE_SYMBOL:
		read_data(g, quick_read_symbol, to, longest);
		return;
	case TAPLINE_VALUE_STACK:
		asm_move(&g->as, R2, WORKSPACE);
		asm_set(&g->as, R3, value->length);
		asm_set(&g->as, R4, !!(value->flags & TAPLINE_VALUE_USER));
		read_data(g, quick_read_stack, to, longest);
		return;
	case TAPLINE_VALUE_WORD:
	case TAPLINE_VALUE_STRINGS:
		break;
	}
	g->as.has_failed = true;
}

void generate_element(struct generator *g, const struct tapline_value *value, unsigned int index)
{
	struct accumulator acc = { .home = R1, .reg = R1, .offset = index * sizeof(u64) };

	asm_load(&g->as, sizeof(u64), R1, FP, OPERAND_AT(0));
	load(g, &acc, sizeof(u64), false);
	settle(g, &acc, R2);
	read_text(g, &(struct tapline_value){ .flags = value->flags }, false, RECORD_END,
		  TAPLINE_MAX_STRING);
}
