// SPDX-License-Identifier: LGPL-2.1-or-later
/* The values that are more than a word: text, bytes, lists and socket addresses. */
#include "engine/bpf/emit/emitter.h"

/* These change no value. They show the verifier a bound. */
#define SIZE_MASK (TAPLINE_PACKET_SIZE - 1)
#define TEXT_MASK TAPLINE_MAX_STRING

/* A function's name, an offset and a size, and a module's name. */
#define SYMBOL_FORMAT "%pS"

void emit_destination(struct emitter *e, enum reg to)
{
	struct assembler *as = &e->as;

	ins_sum(as, to, LANE, e->destination.offset);
	if (!e->destination.is_at_end)
		return;
	ins_load(as, R5, LANE, IN_LANE(size));
	ins_op_k(as, BPF_AND, R5, SIZE_MASK & -WORD);
	ins_op(as, BPF_ADD, to, R5);
}

/* Points @to as far into the destination as that variable of the lane says. */
static void emit_destination_past(struct emitter *e, enum reg to, int variable, uint64_t mask)
{
	emit_destination(e, to);
	ins_load(&e->as, R5, LANE, variable);
	ins_op_k(&e->as, BPF_AND, R5, mask);
	ins_op(&e->as, BPF_ADD, to, R5);
}

static void emit_padding(struct emitter *e)
{
	struct assembler *as = &e->as;

	emit_destination_past(e, R0, IN_LANE(length), SIZE_MASK & -WORD);
	ins_load(as, R1, LANE, IN_LANE(length));
	ins_op_k(as, BPF_AND, R1, WORD - 1);
	ins_op_k(as, BPF_LSH, R1, 3);
	ins_set(as, R2, 1);
	ins_op(as, BPF_LSH, R2, R1);
	ins_op_k(as, BPF_SUB, R2, 1);
	ins_load(as, R1, R0, 0);
	ins_op(as, BPF_AND, R1, R2);
	ins_store(as, R0, 0, R1);
}

/* Makes R0 the lane's length, or as much of it as the room takes. */
static void emit_cut(struct emitter *e)
{
	struct assembler *as = &e->as;
	unsigned int fits = ins_label(as);

	ins_load(as, R1, LANE, IN_LANE(room));
	ins_jump_if(as, BPF_JLE, R0, R1, fits);
	ins_move(as, R0, R1);
	ins_store_k(as, LANE, IN_LANE(flags), TAPLINE_REF_CUT);
	ins_bind(as, fits);
	ins_store(as, LANE, IN_LANE(length), R0);
}

static void emit_limit_room(struct emitter *e, uint64_t most)
{
	ins_load(&e->as, R1, LANE, IN_LANE(room));
	ins_set(&e->as, R2, most);
	emit_least(e, R1, R2);
	ins_store(&e->as, LANE, IN_LANE(room), R1);
}

void emit_fitted_copy(struct emitter *e, enum address_space space, unsigned int fault)
{
	struct assembler *as = &e->as;
	unsigned int done = ins_label(as);

	ins_load(as, R0, LANE, IN_LANE(length));
	emit_cut(e);
	ins_jump_if_k(as, BPF_JEQ, R0, 0, done);
	emit_check_address(e, space, fault);
	emit_destination(e, R1);
	ins_load(as, R2, LANE, IN_LANE(length));
	ins_op_k(as, BPF_AND, R2, SIZE_MASK);
	emit_copy(e, space, false, fault);
	ins_bind(as, done);
}

void emit_copy_from_lane(struct emitter *e, int buffer, unsigned int fault)
{
	struct assembler *as = &e->as;

	ins_op(as, BPF_SUB, R0, R1);
	ins_store(as, LANE, IN_LANE(length), R0);
	ins_sum(as, R9, LANE, buffer);
	ins_forget_type(as, R9);
	ins_op(as, BPF_ADD, R9, R1);
	emit_fitted_copy(e, SPACE_KERNEL, fault);
}

/* The text is at R9. If it @is_bounded, it ends after the lane's end of bytes at the latest. */
static void emit_text(struct emitter *e, enum address_space space, bool is_bounded,
		      unsigned int fault)
{
	struct assembler *as = &e->as;
	unsigned int whole = ins_label(as), done = ins_label(as);

	emit_limit_room(e, TAPLINE_MAX_STRING);
	emit_check_address(e, space, is_bounded ? whole : fault);
	/* One character more than fits shows that it is cut, and the helper adds a NUL. */
	ins_load(as, R2, LANE, IN_LANE(room));
	ins_op_k(as, BPF_ADD, R2, 1);
	if (is_bounded) {
		ins_load(as, R1, LANE, IN_LANE(end));
		emit_least(e, R2, R1);
	}
	ins_op_k(as, BPF_ADD, R2, 1);
	ins_op_k(as, BPF_AND, R2, SIZE_MASK);
	emit_destination(e, R1);
	emit_copy(e, space, true, is_bounded ? whole : fault);
	ins_op_k(as, BPF_SUB, R0, 1);
	emit_cut(e);
	ins_bind(as, done);

	/* The helper looks at a byte past the bound, which may not be there. */
	ins_begin_rare(as, whole);
	ins_load(as, R0, LANE, IN_LANE(end));
	ins_store(as, LANE, IN_LANE(length), R0);
	emit_fitted_copy(e, space, fault);
	ins_jump(as, done);
	ins_end_rare(as);
}

void emit_string(struct emitter *e, enum address_space space, unsigned int fault)
{
	ins_move(&e->as, R9, R0);
	ins_store_k(&e->as, LANE, IN_LANE(flags), 0);
	emit_text(e, space, false, fault);
	emit_padding(e);
}

static void emit_symbol(struct emitter *e, unsigned int fault)
{
	struct assembler *as = &e->as;

	if (e->features->version < LINUX(5, 13))
		ins_fail(as, -EPROTONOSUPPORT);
	ins_sum(as, R1, LANE, IN_LANE(path));
	ins_set(as, R2, TAPLINE_MAX_STRING);
	ins_constant(as, R3, SYMBOL_FORMAT, sizeof(SYMBOL_FORMAT));
	ins_sum(as, R4, LANE, IN_LANE(address));
	ins_set(as, R5, WORD);
	ins_call(as, BPF_FUNC_snprintf);
	ins_jump_if_k(as, BPF_JSLE, R0, 0, fault);
	ins_op_k(as, BPF_SUB, R0, 1);
	ins_store(as, LANE, IN_LANE(length), R0);
	ins_sum(as, R9, LANE, IN_LANE(path));
	emit_fitted_copy(e, SPACE_KERNEL, fault);
}

/* ---- Lists ---- */

/* Sets the lane's step to the size of the pointers at its address. */
static void emit_pointer_size(struct emitter *e)
{
	struct assembler *as = &e->as;
	unsigned int narrow = ins_label(as), done = ins_label(as);

	ins_store_k(as, LANE, IN_LANE(step), WORD);
	ins_load(as, R0, LANE, IN_LANE(address));
	emit_side_of(e, R0);
	ins_jump_if_k(as, BPF_JSLT, R1, 0, done);
	if (is_x86_64(e)) {
		emit_task(e, false);
		emit_task_member(e, "thread_info.status", sizeof(uint32_t), 0);
		ins_jump_if_k(as, BPF_JSET, R0, X86_IN_32_BIT_CALL, narrow);
	}
	emit_task(e, false);
	emit_task_member(e, "mm", WORD, 0);
	emit_read(e, WORD, member_at(e, "mm_struct", "task_size"), SPACE_KERNEL, done);
	ins_jump_if_k(as, BPF_JGT, R0, 1ULL << 32, done);
	ins_bind(as, narrow);
	ins_store_k(as, LANE, IN_LANE(step), sizeof(uint32_t));
	ins_bind(as, done);
}

static void emit_put_byte(struct emitter *e, int variable, int byte)
{
	emit_destination_past(e, R1, variable, TEXT_MASK);
	ins_set(&e->as, R2, byte);
	ins_store_sized(&e->as, 1, R1, 0, R2);
}

static void emit_append_byte(struct emitter *e, int byte)
{
	emit_put_byte(e, IN_LANE(length), byte);
	emit_increment(e, (struct spot){ LANE, IN_LANE(length) });
}

/* Leaves the next of the pointers in R9. */
static void emit_next_pointer(struct emitter *e, enum address_space space, unsigned int fault)
{
	struct assembler *as = &e->as;

	ins_load(as, R9, LANE, IN_LANE(address));
	ins_store_k(as, LANE, IN_LANE(parent), 0);
	ins_sum(as, R1, LANE, IN_LANE(parent));
	ins_load(as, R2, LANE, IN_LANE(step));
	ins_move(as, R0, R9);
	ins_op(as, BPF_ADD, R0, R2);
	ins_store(as, LANE, IN_LANE(address), R0);
	ins_op_k(as, BPF_AND, R2, WORD | sizeof(uint32_t));
	emit_copy(e, space, false, fault);
	ins_load(as, R9, LANE, IN_LANE(parent));
}

/* Adds the text at R9, for which the lane's end says how much room is left. */
static void emit_element(struct emitter *e, enum address_space space, bool is_joined)
{
	struct assembler *as = &e->as;
	unsigned int unreadable = ins_label(as), fits = ins_label(as), done = ins_label(as);

	emit_destination_past(e, R1, IN_LANE(length), TEXT_MASK);
	ins_load(as, R2, LANE, IN_LANE(end));
	ins_op_k(as, BPF_AND, R2, TEXT_MASK);
	ins_op_k(as, BPF_ADD, R2, 2);
	emit_copy(e, space, true, unreadable);
	ins_op_k(as, BPF_SUB, R0, 1);
	ins_load(as, R1, LANE, IN_LANE(end));
	ins_jump_if(as, BPF_JLE, R0, R1, fits);
	ins_move(as, R0, R1);
	ins_store_k(as, LANE, IN_LANE(flags), TAPLINE_REF_CUT);
	ins_bind(as, fits);
	ins_load(as, R1, LANE, IN_LANE(length));
	ins_op(as, BPF_ADD, R0, R1);
	ins_store(as, LANE, IN_LANE(length), R0);
	ins_bind(as, done);

	ins_begin_rare(as, unreadable);
	emit_count(e, faults);
	if (is_joined)
		ins_store_k(as, LANE, IN_LANE(flags), TAPLINE_REF_CUT);
	else
		emit_put_byte(e, IN_LANE(start), TAPLINE_ELEMENT_FAULT);
	ins_jump(as, done);
	ins_end_rare(as);
}

static void emit_list(struct emitter *e, enum address_space space, bool is_joined,
		      unsigned int fault)
{
	struct assembler *as = &e->as;
	unsigned int no_pointer = ins_label(as), cut = ins_label(as), first = ins_label(as);
	unsigned int done = ins_label(as);
	struct loop loop;

	emit_limit_room(e, TAPLINE_MAX_STRING);
	emit_pointer_size(e);
	ins_load(as, R9, LANE, IN_LANE(address));
	emit_check_address(e, space, fault);
	ins_store_k(as, LANE, IN_LANE(length), 0);
	loop = emit_loop(e, SLOT_LOOP);
	emit_next_pointer(e, space, no_pointer);
	ins_jump_if_k(as, BPF_JEQ, R9, 0, done);
	ins_load(as, R3, FP, SLOT_LOOP);
	ins_jump_if_k(as, BPF_JEQ, R3, TAPLINE_MAX_LIST, cut);
	ins_load(as, R0, LANE, IN_LANE(room));
	ins_load(as, R1, LANE, IN_LANE(length));
	ins_store(as, LANE, IN_LANE(start), R1);
	ins_op(as, BPF_SUB, R0, R1);
	if (is_joined)
		ins_jump_if_k(as, BPF_JEQ, R3, 0, first);
	ins_op_k(as, BPF_SUB, R0, is_joined ? 1 : 2);
	ins_jump_if_k(as, BPF_JSLT, R0, 0, cut);
	emit_append_byte(e, is_joined ? ' ' : TAPLINE_ELEMENT_TEXT);
	ins_bind(as, first);
	ins_store(as, LANE, IN_LANE(end), R0);
	emit_element(e, space, is_joined);
	if (!is_joined)
		emit_append_byte(e, '\0');
	ins_load(as, R0, LANE, IN_LANE(flags));
	ins_jump_if_k(as, BPF_JNE, R0, 0, done);
	emit_repeat(e, loop, TAPLINE_MAX_LIST + 1);

	ins_bind(as, no_pointer);
	ins_load(as, R0, FP, SLOT_LOOP);
	ins_jump_if_k(as, BPF_JEQ, R0, 0, fault);
	ins_bind(as, cut);
	ins_store_k(as, LANE, IN_LANE(flags), TAPLINE_REF_CUT);
	ins_bind(as, done);
}

/* ---- Socket addresses. They are put together in the lane's path. ---- */

#define FAMILY_SIZE ((int)sizeof(uint16_t))
#define SOCKADDR_SIZE(member) ((int)sizeof(((union tapline_sockaddr *)NULL)->member))
#define SOCKADDR_MASK 0x7f

/* Reads R2 bytes of what follows the family. */
static void emit_after_family(struct emitter *e, enum address_space space, bool is_text,
			      unsigned int fault)
{
	ins_op_k(&e->as, BPF_AND, R2, SOCKADDR_MASK);
	ins_sum(&e->as, R1, LANE, IN_LANE(path) + FAMILY_SIZE);
	emit_copy(e, space, is_text, fault);
}

/* Leaves its length in R0. A path ends at its NUL, and an abstract name, which starts with one, at the bound. */
static void emit_unix_name(struct emitter *e, enum address_space space, bool has_bound,
			   unsigned int fault)
{
	struct assembler *as = &e->as;
	unsigned int whole = ins_label(as), done = ins_label(as);

	ins_load(as, R0, LANE, IN_LANE(end));
	ins_op_k(as, BPF_SUB, R0, FAMILY_SIZE);
	ins_set(as, R1, SOCKADDR_SIZE(local.name));
	emit_least(e, R0, R1);
	ins_store(as, LANE, IN_LANE(end), R0);
	ins_jump_if_k(as, BPF_JEQ, R0, 0, done);
	ins_sum(as, R2, R0, 1);
	emit_after_family(e, space, true, whole);
	ins_op_k(as, BPF_SUB, R0, 1);
	ins_jump_if_k(as, BPF_JNE, R0, 0, done);
	if (!has_bound) {
		ins_store_k(as, LANE, IN_LANE(flags), TAPLINE_REF_CUT);
		ins_set(as, R0, 1);
		ins_jump(as, done);
	}
	ins_bind(as, whole);
	ins_load(as, R2, LANE, IN_LANE(end));
	emit_after_family(e, space, false, fault);
	ins_load(as, R0, LANE, IN_LANE(end));
	ins_bind(as, done);
}

/* It reads no byte that the family lacks, since the address may end where its page does. */
static void emit_sockaddr(struct emitter *e, enum address_space space, bool has_bound,
			  unsigned int fault)
{
	struct assembler *as = &e->as;
	unsigned int local = ins_label(as), internet = ins_label(as), done = ins_label(as);

	if (!has_bound)
		ins_store_k(as, LANE, IN_LANE(end), sizeof(union tapline_sockaddr));
	ins_load(as, R0, LANE, IN_LANE(end));
	ins_jump_if_k(as, BPF_JLT, R0, FAMILY_SIZE, fault);
	emit_check_address(e, space, fault);
	ins_sum(as, R1, LANE, IN_LANE(path));
	ins_set(as, R2, FAMILY_SIZE);
	emit_copy(e, space, false, fault);
	ins_op_k(as, BPF_ADD, R9, FAMILY_SIZE);
	ins_load_sized(as, FAMILY_SIZE, R1, LANE, IN_LANE(path));
	ins_jump_if_k(as, BPF_JEQ, R1, TAPLINE_FAMILY_UNIX, local);
	ins_set(as, R0, SOCKADDR_SIZE(inet));
	ins_jump_if_k(as, BPF_JEQ, R1, TAPLINE_FAMILY_INET, internet);
	ins_set(as, R0, SOCKADDR_SIZE(inet6));
	ins_jump_if_k(as, BPF_JEQ, R1, TAPLINE_FAMILY_INET6, internet);
	ins_store_k(as, LANE, IN_LANE(length), FAMILY_SIZE);
	ins_jump(as, done);

	ins_bind(as, local);
	emit_unix_name(e, space, has_bound, fault);
	ins_op_k(as, BPF_ADD, R0, FAMILY_SIZE);
	ins_store(as, LANE, IN_LANE(length), R0);
	ins_jump(as, done);

	ins_bind(as, internet);
	ins_load(as, R1, LANE, IN_LANE(end));
	ins_jump_if(as, BPF_JLT, R1, R0, fault);
	ins_store(as, LANE, IN_LANE(length), R0);
	ins_sum(as, R2, R0, -FAMILY_SIZE);
	emit_after_family(e, space, false, fault);
	ins_load_sized(as, FAMILY_SIZE, R1, LANE, IN_LANE(path));
	ins_jump_if_k(as, BPF_JNE, R1, TAPLINE_FAMILY_INET6, done);
	ins_set(as, R1, 0);
	ins_store_sized(as, sizeof(uint32_t), LANE,
			IN_LANE(path) + offsetof(union tapline_sockaddr, inet6.flow), R1);

	ins_bind(as, done);
	ins_sum(as, R9, LANE, IN_LANE(path));
	emit_fitted_copy(e, SPACE_KERNEL, fault);
}

/* ---- Any of them ---- */

static void emit_walk(struct emitter *e, const struct tapline_value *value, bool has_bound,
		      enum address_space space, unsigned int fault)
{
	bool is_text = value->kind == TAPLINE_VALUE_STRING;

	ins_store(&e->as, LANE, IN_LANE(address), R9);
	if (value->flags & TAPLINE_VALUE_LIST)
		emit_list(e, space, is_text, fault);
	else if (!(value->flags & TAPLINE_VALUE_SOCKADDR))
		emit_path(e, value->flags & TAPLINE_VALUE_DENTRY, fault);
	else if (is_text)
		ins_fail(&e->as, -EAFNOSUPPORT);
	else
		emit_sockaddr(e, space, has_bound, fault);
}

static void emit_pointed_at(struct emitter *e, const struct tapline_value *value,
			    unsigned int fault)
{
	enum address_space space = value->flags & TAPLINE_VALUE_USER ? SPACE_USER : SPACE_ANY;
	struct operand operand = emit_ops(e, value, fault);
	int size_at = value->kind == TAPLINE_VALUE_BYTES && !(value->flags & TAPLINE_VALUE_WALKS) ?
			      IN_LANE(length) :
			      IN_LANE(end);
	struct assembler *as = &e->as;

	emit_number(e, &operand);
	ins_move(as, R9, R0);
	ins_store_k(as, LANE, IN_LANE(flags), 0);
	if (operand.has_bound && !(value->kind == TAPLINE_VALUE_BYTES && value->length)) {
		ins_load(as, R0, FP, SLOT_BOUND);
		ins_store(as, LANE, size_at, R0);
	} else if (value->length) {
		ins_store_k(as, LANE, size_at, value->length);
	}
	if (value->flags & TAPLINE_VALUE_WALKS) {
		emit_walk(e, value, operand.has_bound, space, fault);
	} else if (value->kind == TAPLINE_VALUE_SYMBOL) {
		ins_store(as, LANE, IN_LANE(address), R9);
		emit_symbol(e, fault);
	} else if (value->kind == TAPLINE_VALUE_STRING) {
		emit_text(e, space, operand.has_bound || value->length, fault);
	} else {
		emit_fitted_copy(e, space, fault);
	}
}

void emit_contents(struct emitter *e, const struct tapline_value *value, unsigned int fault)
{
	if (value->kind == TAPLINE_VALUE_STACK && value->flags & TAPLINE_VALUE_USER)
		emit_user_stack(e, value->length, fault);
	else if (value->kind == TAPLINE_VALUE_STACK)
		emit_stack(e, value->length, fault);
	else
		emit_pointed_at(e, value, fault);
	emit_padding(e);
}

void emit_sure_array(struct emitter *e, const struct tapline_value *value, int offset)
{
	struct operand operand = emit_ops(e, value, 0);
	struct assembler *as = &e->as;

	if (value->length % WORD)
		ins_store_k(as, LANE, offset + (value->length & -WORD), 0);
	for (size_t at = 0, step; at < value->length; at += step) {
		step = operand_step(&operand, (int64_t)at, value->length - at);
		ins_load_sized(as, step, R0, operand.spot.base, operand.spot.offset + (int64_t)at);
		ins_store_sized(as, step, LANE, offset + (int64_t)at, R0);
	}
}
