// SPDX-License-Identifier: LGPL-2.1-or-later
#include "engine/bpf/assembler.h"

#include "util/cleanup.h"

/* An instruction, or the place of a label. */
struct line {
	struct bpf_insn insn;
	unsigned int label; /* that it jumps to, or that it is; or 0 */
	bool is_label;
	bool is_reached;
	size_t index; /* in the finished program */
};

void ins_fail(struct assembler *as, int error)
{
	if (!as->error)
		as->error = error;
}

static void add_line(struct assembler *as, struct line line)
{
	struct section *section = &as->sections[as->depth];
	struct line *slot = as->error ? NULL : APPEND(section->lines, section->count);

	if (slot)
		*slot = line;
	else
		ins_fail(as, -ENOMEM);
}

static struct bpf_insn insn_of(uint8_t code, enum reg to, unsigned int from, int16_t offset,
			       int32_t constant)
{
	return (struct bpf_insn){ code, to, from, offset, constant };
}

static void add(struct assembler *as, uint8_t code, enum reg to, unsigned int from, int64_t offset,
		int32_t constant)
{
	if (offset != (int16_t)offset)
		ins_fail(as, -EFBIG);
	add_line(as, (struct line){ .insn = insn_of(code, to, from, (int16_t)offset, constant) });
}

static bool fits_immediate(uint64_t constant)
{
	return (int64_t)constant == (int32_t)constant;
}

unsigned int ins_label(struct assembler *as)
{
	return ++as->label_count;
}

void ins_bind(struct assembler *as, unsigned int label)
{
	add_line(as, (struct line){ .label = label, .is_label = true });
}

void ins_begin_rare(struct assembler *as, unsigned int label)
{
	if (as->depth + 1 == ASSEMBLER_SECTIONS)
		ins_fail(as, -EFBIG);
	as->depth += !as->error;
	ins_bind(as, label);
}

void ins_end_rare(struct assembler *as)
{
	as->depth -= !as->error;
}

void ins_op(struct assembler *as, uint8_t op, enum reg to, enum reg from)
{
	add(as, BPF_ALU64 | op | BPF_X, to, from, 0, 0);
}

void ins_move(struct assembler *as, enum reg to, enum reg from)
{
	if (to != from)
		ins_op(as, BPF_MOV, to, from);
}

static void set_wide(struct assembler *as, enum reg to, unsigned int kind, uint32_t low,
		     uint32_t high)
{
	add(as, WIDE_LOAD, to, kind, 0, (int32_t)low);
	add(as, 0, R0, 0, 0, (int32_t)high);
}

void ins_set(struct assembler *as, enum reg to, uint64_t constant)
{
	if (fits_immediate(constant))
		add(as, BPF_ALU64 | BPF_MOV | BPF_K, to, 0, 0, (int32_t)constant);
	else
		set_wide(as, to, 0, constant, constant >> 32);
}

void ins_op_k(struct assembler *as, uint8_t op, enum reg to, uint64_t constant)
{
	if (op == BPF_AND ? constant == UINT64_MAX : !constant && op != BPF_MUL && op != BPF_NEG)
		return;
	if (fits_immediate(constant)) {
		add(as, BPF_ALU64 | op | BPF_K, to, 0, 0, (int32_t)constant);
	} else if (op == BPF_AND && constant <= UINT32_MAX) {
		add(as, BPF_ALU | op | BPF_K, to, 0, 0, (int32_t)constant);
	} else {
		ins_set(as, R5, constant);
		ins_op(as, op, to, R5);
	}
}

void ins_sum(struct assembler *as, enum reg to, enum reg from, int64_t offset)
{
	ins_move(as, to, from);
	ins_op_k(as, BPF_ADD, to, offset);
}

void ins_bits(struct assembler *as, enum reg reg, unsigned int first, unsigned int count,
	      bool is_signed)
{
	if (!first && !is_signed && count <= 32) {
		ins_op_k(as, BPF_AND, reg, (1ULL << count) - 1);
		return;
	}
	ins_op_k(as, BPF_LSH, reg, 64 - first - count);
	ins_op_k(as, is_signed ? BPF_ARSH : BPF_RSH, reg, 64 - count);
}

void ins_swap_bytes(struct assembler *as, enum reg reg, unsigned int size)
{
	add(as, BPF_ALU | BPF_END | BPF_TO_BE, reg, 0, 0, 8 * (int)size);
}

/* Both architectures are little-endian already. */
void ins_forget_type(struct assembler *as, enum reg reg)
{
	add(as, BPF_ALU | BPF_END | BPF_TO_LE, reg, 0, 0, 64);
}

static uint8_t memory_mode(size_t size)
{
	return BPF_MEM | (size == 1 ? BPF_B : size == 2 ? BPF_H : size == 4 ? BPF_W : BPF_DW);
}

void ins_load_sized(struct assembler *as, size_t size, enum reg to, enum reg base, int64_t offset)
{
	add(as, BPF_LDX | memory_mode(size), to, base, offset, 0);
}

void ins_store_sized(struct assembler *as, size_t size, enum reg base, int64_t offset,
		     enum reg from)
{
	add(as, BPF_STX | memory_mode(size), base, from, offset, 0);
}

void ins_load(struct assembler *as, enum reg to, enum reg base, int64_t offset)
{
	ins_load_sized(as, sizeof(uint64_t), to, base, offset);
}

void ins_store(struct assembler *as, enum reg base, int64_t offset, enum reg from)
{
	ins_store_sized(as, sizeof(uint64_t), base, offset, from);
}

void ins_store_k(struct assembler *as, enum reg base, int64_t offset, uint64_t constant)
{
	if (fits_immediate(constant)) {
		add(as, BPF_ST | BPF_MEM | BPF_DW, base, 0, offset, (int32_t)constant);
		return;
	}
	ins_set(as, R5, constant);
	ins_store(as, base, offset, R5);
}

void ins_atomic(struct assembler *as, int op, enum reg base, int64_t offset, enum reg from)
{
	add(as, BPF_STX | BPF_ATOMIC | BPF_DW, base, from, offset, op);
}

static void add_jump(struct assembler *as, uint8_t code, enum reg left, enum reg right,
		     int32_t constant, unsigned int label)
{
	add_line(as, (struct line){ .insn = insn_of(BPF_JMP | code, left, right, 0, constant),
				    .label = label });
}

void ins_jump_if(struct assembler *as, uint8_t test, enum reg left, enum reg right,
		 unsigned int label)
{
	add_jump(as, test | BPF_X, left, right, 0, label);
}

void ins_jump_if_k(struct assembler *as, uint8_t test, enum reg left, uint64_t right,
		   unsigned int label)
{
	if (fits_immediate(right)) {
		add_jump(as, test | BPF_K, left, R0, (int32_t)right, label);
		return;
	}
	ins_set(as, R5, right);
	ins_jump_if(as, test, left, R5, label);
}

void ins_jump(struct assembler *as, unsigned int label)
{
	add_jump(as, BPF_JA, R0, R0, 0, label);
}

void ins_call(struct assembler *as, enum bpf_func_id helper)
{
	add(as, BPF_JMP | BPF_CALL, R0, 0, 0, helper);
}

void ins_call_kfunc(struct assembler *as, uint32_t btf_id)
{
	add(as, BPF_JMP | BPF_CALL, R0, BPF_PSEUDO_KFUNC_CALL, 0, (int32_t)btf_id);
}

void ins_return(struct assembler *as, int result)
{
	ins_set(as, R0, result);
	add(as, BPF_JMP | BPF_EXIT, R0, 0, 0, 0);
}

void ins_map(struct assembler *as, enum reg to, int fd)
{
	set_wide(as, to, BPF_PSEUDO_MAP_FD, fd, 0);
}

void ins_map_value(struct assembler *as, enum reg to, int fd, uint32_t offset)
{
	set_wide(as, to, BPF_PSEUDO_MAP_VALUE, fd, offset);
}

void ins_variable(struct assembler *as, enum reg to, uint32_t btf_id)
{
	set_wide(as, to, BPF_PSEUDO_BTF_ID, btf_id, 0);
}

void ins_constant(struct assembler *as, enum reg to, const void *bytes, size_t size)
{
	size_t first = as->constant_words;

	ins_map_value(as, to, CONSTANTS_FD, first * sizeof(uint64_t));
	for (size_t at = 0; !as->error && at < size; at += sizeof(uint64_t))
		if (!APPEND(as->constants, as->constant_words))
			ins_fail(as, -ENOMEM);
	if (!as->error)
		memcpy(as->constants + first, bytes, size);
}

/* ---- Finishing ---- */

static int join_sections(struct assembler *as)
{
	struct section *all = as->sections;

	for (struct section *section = all + 1; section < all + ASSEMBLER_SECTIONS; section++) {
		for (size_t i = 0; i < section->count; i++) {
			struct line *slot = APPEND(all->lines, all->count);

			if (!slot)
				return -ENOMEM;
			*slot = section->lines[i];
		}
	}
	return 0;
}

static bool falls_through(const struct line *line)
{
	return line->insn.code != (BPF_JMP | BPF_JA) && line->insn.code != (BPF_JMP | BPF_EXIT);
}

/* @places gives each label's line, and @pending has room for an entry for each line. */
static int mark_reached(struct section *all, const size_t *places, size_t *pending)
{
	size_t count = 1;

	for (pending[0] = 0; count;) {
		for (size_t at = pending[--count];; at++) {
			struct line *line = all->lines + at;

			if (at >= all->count)
				return -EINVAL;
			if (line->is_reached)
				break;
			line->is_reached = true;
			if (line->label && !line->is_label)
				pending[count++] = places[line->label];
			if (!falls_through(line))
				break;
		}
	}
	return 0;
}

static bool jumps_to_next(const struct section *all, const size_t *places, size_t at)
{
	const struct line *line = &all->lines[at];

	if (line->insn.code != (BPF_JMP | BPF_JA) || places[line->label] < at)
		return false;
	while (++at < places[line->label])
		if (all->lines[at].is_reached && !all->lines[at].is_label)
			return false;
	return true;
}

static int write_insns(struct assembler *as, const size_t *places)
{
	struct section *all = as->sections;

	for (size_t at = 0; at < all->count; at++) {
		struct line *line = &all->lines[at];

		line->is_reached &= !line->is_label && !jumps_to_next(all, places, at);
		line->index = as->insn_count;
		as->insn_count += line->is_reached;
	}
	for (const struct line *line = all->lines; line < all->lines + all->count; line++) {
		ptrdiff_t distance;

		if (!line->is_reached)
			continue;
		as->insns[line->index] = line->insn;
		if (!line->label)
			continue;
		distance = (ptrdiff_t)(all->lines[places[line->label]].index - line->index) - 1;
		if (distance != (int16_t)distance)
			return -EFBIG;
		as->insns[line->index].off = (int16_t)distance;
	}
	return 0;
}

int assembler_finish(struct assembler *as)
{
	struct section *all = as->sections;
	int result = as->error ?: join_sections(as);
	AUTO_FREE size_t *places = calloc(as->label_count + 1, sizeof(*places));
	AUTO_FREE size_t *pending = calloc(all->count + 1, sizeof(*pending));

	as->insns = calloc(all->count + 1, sizeof(*as->insns));
	if (result || !places || !pending || !as->insns)
		return result ?: -ENOMEM;
	/* A jump to a label that is not bound leads past the end. */
	for (size_t label = 0; label <= as->label_count; label++)
		places[label] = all->count;
	for (size_t at = 0; at < all->count; at++)
		if (all->lines[at].is_label)
			places[all->lines[at].label] = at;
	return mark_reached(all, places, pending) ?: write_insns(as, places);
}

void assembler_release(struct assembler *as)
{
	for (size_t i = 0; i < ASSEMBLER_SECTIONS; i++)
		free(as->sections[i].lines);
	free(as->insns);
	free(as->constants);
	*as = (struct assembler){ 0 };
}
