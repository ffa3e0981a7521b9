// SPDX-License-Identifier: GPL-2.0
/*
 * In place of the kernel's JIT, a translation of the module's eBPF to x86-64. It keeps the kernel's
 * choice of registers and its frame, and gives one instruction for each of eBPF's, so its branches
 * and calls are the kernel's. Its encodings are always the long ones.
 */
#include "run/native.h"

#include <err.h>
#include <sys/mman.h>

#define TEXT_SIZE (1 << 20)
#define INSN_SIZE_MAX 16

enum {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
	R8
};

static const u8 registers[MAX_BPF_REG] = { RAX, RDI, RSI, RDX, RCX, R8, RBX, [BPF_REG_10] = RBP };

/* In the program itself, so that calls reach. */
static u8 text[TEXT_SIZE] __attribute__((aligned(PAGE_SIZE)));
static u8 *at = text;

static void put(u64 bytes, size_t size)
{
	memcpy(at, &bytes, size);
	at += size;
}

static void put_opcode(bool is_wide, unsigned int opcode, unsigned int reg, unsigned int other)
{
	put(0x40 | is_wide << 3 | reg >> 3 << 2 | other >> 3, 1);
	if (opcode > 0xff)
		put(opcode >> 8, 1);
	put(opcode, 1);
}

static void on_register(bool is_wide, unsigned int opcode, unsigned int reg, unsigned int other)
{
	put_opcode(is_wide, opcode, reg, other);
	put(0xc0 | (reg & 7) << 3 | (other & 7), 1);
}

static void on_memory(bool is_wide, unsigned int opcode, unsigned int reg, unsigned int base,
		      int offset)
{
	put_opcode(is_wide, opcode, reg, base);
	put(0x80 | (reg & 7) << 3 | (base & 7), 1);
	put(offset, 4);
}

static void put_distance(const u8 *to)
{
	put(to - (at + 4), 4);
}

/* @kind is x86's number for add, or, and, sub, xor or cmp. */
static void arithmetic(const struct bpf_insn *insn, bool is_wide, unsigned int kind)
{
	if (BPF_SRC(insn->code) == BPF_X) {
		on_register(is_wide, kind << 3 | 1, registers[insn->src_reg],
			    registers[insn->dst_reg]);
		return;
	}
	on_register(is_wide, 0x81, kind, registers[insn->dst_reg]);
	put(insn->imm, 4);
}

static void calculate(const struct bpf_insn *insn)
{
	static const u8 kinds[256] = {
		[BPF_ADD] = 0, [BPF_OR] = 1,  [BPF_AND] = 4, [BPF_SUB] = 5,
		[BPF_XOR] = 6, [BPF_LSH] = 4, [BPF_RSH] = 5, [BPF_ARSH] = 7
	};
	unsigned int op = BPF_OP(insn->code), to = registers[insn->dst_reg];
	unsigned int from = registers[insn->src_reg];
	bool by_register = BPF_SRC(insn->code) == BPF_X;

	if (op == BPF_END) {
		put_opcode(true, 0x0fc8 + (to & 7), 0, to);
	} else if (op == BPF_MOV && by_register) {
		on_register(true, 0x89, from, to);
	} else if (op == BPF_MUL && by_register) {
		on_register(true, 0x0faf, to, from);
	} else if (op == BPF_MOV || op == BPF_MUL) {
		on_register(true, op == BPF_MOV ? 0xc7 : 0x69, op == BPF_MOV ? 0 : to, to);
		put(insn->imm, 4);
	} else if (op == BPF_LSH || op == BPF_RSH || op == BPF_ARSH) {
		assert(!by_register);
		on_register(true, 0xc1, kinds[op], to);
		put(insn->imm, 1);
	} else {
		arithmetic(insn, BPF_CLASS(insn->code) == BPF_ALU64, kinds[op]);
	}
}

static void access_memory(const struct bpf_insn *insn)
{
	static const size_t sizes[] = { [BPF_B] = 1, [BPF_H] = 2, [BPF_W] = 4, [BPF_DW] = 8 };
	unsigned int to = registers[insn->dst_reg], from = registers[insn->src_reg];
	size_t size = sizes[BPF_SIZE(insn->code)];

	if (BPF_CLASS(insn->code) == BPF_LDX) {
		on_memory(size == 8, size < 4 ? 0x0fb5 + size : 0x8b, to, from, insn->off);
		return;
	}
	if (size == 2)
		put(0x66, 1);
	if (BPF_CLASS(insn->code) == BPF_STX) {
		on_memory(size == 8, 0x88 + (size > 1), from, to, insn->off);
		return;
	}
	on_memory(size == 8, 0xc6 + (size > 1), 0, to, insn->off);
	put(insn->imm, min(size, 4));
}

static void jump(const struct bpf_insn *insn, const u8 *target, bool saves_rbx)
{
	static const u8 conditions[256] = {
		[BPF_JLT] = 0x2, [BPF_JGE] = 0x3, [BPF_JEQ] = 0x4,  [BPF_JNE] = 0x5,
		[BPF_JLE] = 0x6, [BPF_JGT] = 0x7, [BPF_JSLT] = 0xc, [BPF_JSGE] = 0xd
	};
	unsigned int op = BPF_OP(insn->code);

	if (op == BPF_EXIT) {
		/* pop %rbx; leave; ret */
		put(saves_rbx ? 0xc3c95b : 0xc3c9, 2 + saves_rbx);
	} else if (op == BPF_CALL) {
		put(0xe8, 1);
		put_distance((const u8 *)__bpf_call_base + insn->imm);
	} else if (op == BPF_JA) {
		put(0xe9, 1);
		put_distance(target);
	} else {
		arithmetic(insn, BPF_CLASS(insn->code) == BPF_JMP, 7);
		put(0x800f | conditions[op] << 8, 2);
		put_distance(target);
	}
}

/* Notes where each instruction starts, so a second pass gets its jumps right. */
static void translate(const struct bpf_insn *insns, unsigned int count, unsigned int stack_size,
		      u8 **starts)
{
	bool saves_rbx = false;

	for (unsigned int i = 0; i < count; i++)
		saves_rbx |= insns[i].dst_reg == BPF_REG_6;
	/* push %rbp; mov %rsp,%rbp; and room that leaves the stack aligned for user space's calls */
	put(0xe5894855, 4);
	on_register(true, 0x81, 5, RSP);
	put(round_up(stack_size, 16) + 8 * saves_rbx, 4);
	put(0x53, saves_rbx);
	for (unsigned int i = 0; i < count; i++) {
		const struct bpf_insn *insn = &insns[i];
		unsigned int class = BPF_CLASS(insn->code), to = registers[insn->dst_reg];

		starts[i] = at;
		if (class == BPF_ALU || class == BPF_ALU64) {
			calculate(insn);
		} else if (class == BPF_JMP || class == BPF_JMP32) {
			jump(insn, starts[i + 1 + insn->off] ?: at, saves_rbx);
		} else if (class == BPF_LD) {
			put_opcode(true, 0xb8 + (to & 7), 0, to);
			put((u32)insn->imm | (u64)insns[++i].imm << 32, 8);
		} else {
			access_memory(insn);
		}
	}
}

int native_get(const struct bpf_insn *insns, unsigned int count, unsigned int stack_size,
	       struct native_code **code)
{
	u8 **starts = calloc(count + 1, sizeof(*starts));
	u8 *entry = text + round_up((size_t)(at - text), 64);

	*code = malloc(sizeof(**code));
	if (!starts || !*code || entry + (size_t)(count + 1) * INSN_SIZE_MAX > text + TEXT_SIZE ||
	    mprotect(text, TEXT_SIZE, PROT_READ | PROT_WRITE))
		errx(EXIT_FAILURE, "there is no room for code");
	for (int pass = 0; pass < 2; pass++) {
		at = entry;
		translate(insns, count, stack_size, starts);
	}
	free(starts);
	if (mprotect(text, TEXT_SIZE, PROT_READ | PROT_EXEC))
		err(EXIT_FAILURE, "cannot make code executable");
	(*code)->entry = (void *)entry;
	return 0;
}

void native_put(struct native_code *code)
{
	free(code);
}
