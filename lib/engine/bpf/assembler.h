/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Writes an eBPF program. It moves what is rarely run out of the way, and drops what cannot be
 * reached, which the verifier would refuse.
 */
#ifndef TAPLINE_ENGINE_BPF_ASSEMBLER_H
#define TAPLINE_ENGINE_BPF_ASSEMBLER_H

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A call takes R1 to R5, destroys them, and returns R0. A constant of over 32 bits destroys R5. */
enum reg {
	R0,
	R1,
	R2,
	R3,
	R4,
	R5,
	R6,
	R7,
	R8,
	R9,
	FP,
};

#define ASSEMBLER_SECTIONS 8
/* The code of the two instructions that load a constant of 64 bits. BPF_IMM is 0. */
#define WIDE_LOAD (BPF_LD | BPF_DW)
/* Stands for the map of the program's constants, until the loader has made it. */
#define CONSTANTS_FD (-1)

struct section {
	struct line *lines;
	size_t count;
};

/* All zeros is an empty program. */
struct assembler {
	struct section sections[ASSEMBLER_SECTIONS];
	unsigned int depth;
	unsigned int label_count;
	int error; /* the first, as a negative errno */

	/* Once it is finished. */
	struct bpf_insn *insns;
	size_t insn_count;
	uint64_t *constants;
	size_t constant_words;
};

/* -EFBIG if a jump or an offset is too long, or the error that was noted. */
int assembler_finish(struct assembler *as);
void assembler_release(struct assembler *as);

void ins_fail(struct assembler *as, int error);

/* Never 0. */
unsigned int ins_label(struct assembler *as);
void ins_bind(struct assembler *as, unsigned int label);
/* What lies between these two is out of line. It begins at @label, and must end with a jump. */
void ins_begin_rare(struct assembler *as, unsigned int label);
void ins_end_rare(struct assembler *as);

/* @op is BPF_ADD or the like, on 64 bits. */
void ins_op(struct assembler *as, uint8_t op, enum reg to, enum reg from);
void ins_op_k(struct assembler *as, uint8_t op, enum reg to, uint64_t constant);
void ins_move(struct assembler *as, enum reg to, enum reg from);
void ins_set(struct assembler *as, enum reg to, uint64_t constant);
/* @to = @from + @offset */
void ins_sum(struct assembler *as, enum reg to, enum reg from, int64_t offset);
/* Keeps @count bits from bit @first up, and extends them. */
void ins_bits(struct assembler *as, enum reg reg, unsigned int first, unsigned int count,
	      bool is_signed);
void ins_swap_bytes(struct assembler *as, enum reg reg, unsigned int size);
/* Has the verifier take a pointer for a number. It costs nothing at run time. */
void ins_forget_type(struct assembler *as, enum reg reg);

/* Of 1, 2, 4 or 8 bytes. */
void ins_load_sized(struct assembler *as, size_t size, enum reg to, enum reg base, int64_t offset);
void ins_store_sized(struct assembler *as, size_t size, enum reg base, int64_t offset,
		     enum reg from);
/* Of a word. */
void ins_load(struct assembler *as, enum reg to, enum reg base, int64_t offset);
void ins_store(struct assembler *as, enum reg base, int64_t offset, enum reg from);
void ins_store_k(struct assembler *as, enum reg base, int64_t offset, uint64_t constant);
/* @op is BPF_ADD, BPF_XCHG or the like. */
void ins_atomic(struct assembler *as, int op, enum reg base, int64_t offset, enum reg from);

/* @test is BPF_JEQ or the like. */
void ins_jump_if(struct assembler *as, uint8_t test, enum reg left, enum reg right,
		 unsigned int label);
void ins_jump_if_k(struct assembler *as, uint8_t test, enum reg left, uint64_t right,
		   unsigned int label);
void ins_jump(struct assembler *as, unsigned int label);
void ins_call(struct assembler *as, enum bpf_func_id helper);
void ins_call_kfunc(struct assembler *as, uint32_t btf_id);
void ins_return(struct assembler *as, int result);

void ins_map(struct assembler *as, enum reg to, int fd);
/* The address of a byte of a map that has one element. */
void ins_map_value(struct assembler *as, enum reg to, int fd, uint32_t offset);
/* The address of a variable that the kernel's BTF has. */
void ins_variable(struct assembler *as, enum reg to, uint32_t btf_id);
/* The address of a copy of those bytes, which the program cannot change. */
void ins_constant(struct assembler *as, enum reg to, const void *bytes, size_t size);

#endif
