/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes eBPF instructions. The same code is run through it twice: first with no buffer, which
 * counts the instructions and places the labels, and then with one.
 */
#ifndef TAPLINE_RUN_ASSEMBLER_H
#define TAPLINE_RUN_ASSEMBLER_H

#include "env.h"

/* A jump's distance has 16 bits. */
#define ASSEMBLER_MAX_INSNS 32767
#define ASSEMBLER_MAX_LABELS 1024

/* A call takes R1 to R5, destroys them, and returns R0. */
enum reg {
	R0,
	R1,
	R2,
	R3,
	R4,
	R5,
	R6,
	FP = BPF_REG_10
};

struct assembler {
	struct bpf_insn *insns;
	unsigned int count;
	unsigned int label_count;
	unsigned int stack_size; /* how far below FP it reaches */
	/* Goes up wherever a register's earlier value is no longer known. */
	unsigned int block;
	bool has_failed; /* it is too long, or a function is too far away to call */
	u16 labels[ASSEMBLER_MAX_LABELS];
};

/* Begins a pass. */
void asm_begin(struct assembler *as, struct bpf_insn *insns);

unsigned int asm_label(struct assembler *as);
void asm_bind(struct assembler *as, unsigned int label);

/* @op is BPF_ADD or the like. Each of these works on 64 bits. */
void asm_op(struct assembler *as, u8 op, enum reg to, enum reg from);
/* A constant of more than 32 bits destroys asm_spare(@to). */
void asm_op_constant(struct assembler *as, u8 op, enum reg to, u64 constant);
void asm_move(struct assembler *as, enum reg to, enum reg from);
void asm_set(struct assembler *as, enum reg to, u64 constant);
/* @to = @base + @offset */
void asm_address(struct assembler *as, enum reg to, enum reg base, int offset);
/* Keeps @count bits from bit @first up, and extends them. */
void asm_bits(struct assembler *as, enum reg reg, unsigned int first, unsigned int count,
	      bool is_signed);
void asm_swap_bytes(struct assembler *as, enum reg reg);

/* Of 1, 2, 4 or 8 bytes. */
void asm_load(struct assembler *as, size_t size, enum reg to, enum reg base, int offset);
void asm_store(struct assembler *as, size_t size, enum reg base, int offset, enum reg from);
/* A constant of more than 32 bits destroys asm_spare(@base). */
void asm_store_constant(struct assembler *as, size_t size, enum reg base, int offset, u64 constant);

#define asm_load_member(as, to, base, type, member) \
	asm_load(as, sizeof_field(type, member), to, base, offsetof(type, member))
#define asm_store_member(as, base, type, member, from) \
	asm_store(as, sizeof_field(type, member), base, offsetof(type, member), from)

/* @test is BPF_JEQ or the like. */
void asm_jump_if(struct assembler *as, u8 test, enum reg left, enum reg right, unsigned int label);
/* A constant of more than 32 bits destroys asm_spare(@left). */
void asm_jump_if_constant(struct assembler *as, u8 test, enum reg left, u64 right,
			  unsigned int label);
/* Looks only at the lower half of @left. */
void asm_jump_if_half(struct assembler *as, u8 test, enum reg left, u32 right, unsigned int label);
void asm_jump(struct assembler *as, unsigned int label);
void asm_call(struct assembler *as, const void *function);
void asm_return(struct assembler *as);

static inline enum reg asm_spare(enum reg reg)
{
	return reg == R0 ? R4 : R0;
}

#endif
