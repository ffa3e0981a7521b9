// SPDX-License-Identifier: GPL-2.0
#include "run/assembler.h"

void asm_begin(struct assembler *as, struct bpf_insn *insns)
{
	as->insns = insns;
	as->count = 0;
	as->label_count = 0;
	as->stack_size = 0;
	as->block = 1;
	as->has_failed = false;
}

static bool fits_immediate(u64 constant)
{
	return (s64)constant == (s32)constant;
}

static void emit(struct assembler *as, u8 code, enum reg to, enum reg from, int offset,
		 s32 constant)
{
	as->has_failed |= as->count == ASSEMBLER_MAX_INSNS || offset != (s16)offset;
	if (as->has_failed)
		return;
	if (as->insns)
		as->insns[as->count] = (struct bpf_insn){
			.code = code, .dst_reg = to, .src_reg = from, .off = offset, .imm = constant
		};
	as->count++;
}

unsigned int asm_label(struct assembler *as)
{
	as->has_failed |= as->label_count == ASSEMBLER_MAX_LABELS;
	return as->has_failed ? 0 : as->label_count++;
}

void asm_bind(struct assembler *as, unsigned int label)
{
	as->labels[label] = as->count;
	as->block++;
}

void asm_op(struct assembler *as, u8 op, enum reg to, enum reg from)
{
	emit(as, BPF_ALU64 | op | BPF_X, to, from, 0, 0);
}

void asm_move(struct assembler *as, enum reg to, enum reg from)
{
	if (to != from)
		asm_op(as, BPF_MOV, to, from);
}

void asm_set(struct assembler *as, enum reg to, u64 constant)
{
	if (fits_immediate(constant)) {
		emit(as, BPF_ALU64 | BPF_MOV | BPF_K, to, R0, 0, (s32)constant);
		return;
	}
	emit(as, BPF_LD | BPF_DW | BPF_IMM, to, R0, 0, (s32)constant);
	emit(as, 0, R0, R0, 0, (s32)(constant >> 32));
}

void asm_op_constant(struct assembler *as, u8 op, enum reg to, u64 constant)
{
	if (op == BPF_AND ? constant == ~0ULL : !constant && op != BPF_MUL)
		return;
	if (op == BPF_AND && constant <= ~0U) {
		/* An operation on the lower half clears the upper. */
		emit(as, BPF_ALU | BPF_AND | BPF_K, to, R0, 0, (s32)constant);
	} else if (fits_immediate(constant)) {
		emit(as, BPF_ALU64 | op | BPF_K, to, R0, 0, (s32)constant);
	} else {
		asm_set(as, asm_spare(to), constant);
		asm_op(as, op, to, asm_spare(to));
	}
}

static void note_access(struct assembler *as, enum reg base, int offset)
{
	if (base == FP && -offset > (int)as->stack_size)
		as->stack_size = -offset;
}

void asm_address(struct assembler *as, enum reg to, enum reg base, int offset)
{
	asm_move(as, to, base);
	asm_op_constant(as, BPF_ADD, to, offset);
}

void asm_bits(struct assembler *as, enum reg reg, unsigned int first, unsigned int count,
	      bool is_signed)
{
	if (!first && !is_signed && count <= 32) {
		asm_op_constant(as, BPF_AND, reg, (1ULL << count) - 1);
		return;
	}
	asm_op_constant(as, BPF_LSH, reg, 64 - first - count);
	asm_op_constant(as, is_signed ? BPF_ARSH : BPF_RSH, reg, 64 - count);
}

void asm_swap_bytes(struct assembler *as, enum reg reg)
{
	emit(as, BPF_ALU | BPF_END | BPF_TO_BE, reg, R0, 0, 64);
}

static u8 memory_mode(size_t size)
{
	static const u8 sizes[] = { [1] = BPF_B, [2] = BPF_H, [4] = BPF_W, [8] = BPF_DW };

	return BPF_MEM | sizes[size];
}

void asm_load(struct assembler *as, size_t size, enum reg to, enum reg base, int offset)
{
	note_access(as, base, offset);
	emit(as, BPF_LDX | memory_mode(size), to, base, offset, 0);
}

void asm_store(struct assembler *as, size_t size, enum reg base, int offset, enum reg from)
{
	note_access(as, base, offset);
	emit(as, BPF_STX | memory_mode(size), base, from, offset, 0);
}

void asm_store_constant(struct assembler *as, size_t size, enum reg base, int offset, u64 constant)
{
	if (size == sizeof(u64) && !fits_immediate(constant)) {
		asm_set(as, asm_spare(base), constant);
		asm_store(as, size, base, offset, asm_spare(base));
		return;
	}
	note_access(as, base, offset);
	emit(as, BPF_ST | memory_mode(size), base, R0, offset, (s32)constant);
}

static int distance_to(const struct assembler *as, unsigned int label)
{
	return as->insns ? as->labels[label] - (int)as->count - 1 : 0;
}

void asm_jump_if(struct assembler *as, u8 test, enum reg left, enum reg right, unsigned int label)
{
	emit(as, BPF_JMP | test | BPF_X, left, right, distance_to(as, label), 0);
}

void asm_jump_if_constant(struct assembler *as, u8 test, enum reg left, u64 right,
			  unsigned int label)
{
	if (fits_immediate(right)) {
		emit(as, BPF_JMP | test | BPF_K, left, R0, distance_to(as, label), (s32)right);
		return;
	}
	asm_set(as, asm_spare(left), right);
	asm_jump_if(as, test, left, asm_spare(left), label);
}

void asm_jump_if_half(struct assembler *as, u8 test, enum reg left, u32 right, unsigned int label)
{
	emit(as, BPF_JMP32 | test | BPF_K, left, R0, distance_to(as, label), (s32)right);
}

void asm_jump(struct assembler *as, unsigned int label)
{
	emit(as, BPF_JMP | BPF_JA, R0, R0, distance_to(as, label), 0);
}

void asm_call(struct assembler *as, const void *function)
{
	u64 distance = IS_ENABLED(CONFIG_BPF_JIT) ?
			       (unsigned long)function - (unsigned long)__bpf_call_base :
			       0;

	as->has_failed |= !fits_immediate(distance);
	emit(as, BPF_JMP | BPF_CALL, R0, R0, 0, (s32)distance);
	as->block++;
}

void asm_return(struct assembler *as)
{
	emit(as, BPF_JMP | BPF_EXIT, R0, R0, 0, 0);
}
