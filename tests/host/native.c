// SPDX-License-Identifier: GPL-2.0
/*
 * In place of the kernel's JIT, an interpreter of the eBPF that the module generates. It aborts on
 * what the verifier would refuse: a register or a word of the stack that holds nothing, or a jump
 * out of the code. The sanitizers see its other loads and stores.
 */
#include "run/native.h"

#include "run/hit.h"

#define STACK_SIZE 512
#define JUNK 0xdeadbeefdeadbeefULL
#define CALL_DESTROYS 0x3e

struct interpreted_code {
	struct native_code code;
	unsigned int count;
	unsigned int stack_size;
	struct bpf_insn insns[];
};

struct processor {
	u64 regs[MAX_BPF_REG];
	unsigned int set_regs;
	u64 set_stack_words;
	u64 stack[STACK_SIZE / sizeof(u64)];
};

static u64 get(const struct processor *cpu, unsigned int reg)
{
	assert(cpu->set_regs & BIT(reg));
	return cpu->regs[reg];
}

static void put(struct processor *cpu, unsigned int reg, u64 value)
{
	assert(reg < BPF_REG_10);
	cpu->regs[reg] = value;
	cpu->set_regs |= BIT(reg);
}

static u64 source_of(const struct processor *cpu, const struct bpf_insn *insn)
{
	return BPF_SRC(insn->code) == BPF_X ? get(cpu, insn->src_reg) : (u64)(s64)insn->imm;
}

static u64 calculate(const struct processor *cpu, const struct bpf_insn *insn)
{
	unsigned int op = BPF_OP(insn->code);
	u64 left = op == BPF_MOV ? 0 : get(cpu, insn->dst_reg);
	u64 right = op == BPF_END ? 0 : source_of(cpu, insn);

	switch (op) {
	case BPF_MOV:
		return right;
	case BPF_ADD:
		return left + right;
	case BPF_SUB:
		return left - right;
	case BPF_MUL:
		return left * right;
	case BPF_DIV:
		return left / right;
	case BPF_MOD:
		return left % right;
	case BPF_AND:
		return BPF_CLASS(insn->code) == BPF_ALU ? (u32)(left & right) : left & right;
	case BPF_OR:
		return left | right;
	case BPF_XOR:
		return left ^ right;
	case BPF_LSH:
		return left << right;
	case BPF_RSH:
		return left >> right;
	case BPF_ARSH:
		return (s64)left >> right;
	case BPF_END:
		return __builtin_bswap64(left);
	default:
		abort();
	}
}

static bool jumps(const struct processor *cpu, const struct bpf_insn *insn)
{
	u64 mask = BPF_CLASS(insn->code) == BPF_JMP32 ? ~0U : ~0ULL, left, right;

	if (BPF_OP(insn->code) == BPF_JA)
		return true;
	left = get(cpu, insn->dst_reg) & mask;
	right = source_of(cpu, insn) & mask;
	switch (BPF_OP(insn->code)) {
	case BPF_JEQ:
		return left == right;
	case BPF_JNE:
		return left != right;
	case BPF_JGT:
		return left > right;
	case BPF_JGE:
		return left >= right;
	case BPF_JLT:
		return left < right;
	case BPF_JLE:
		return left <= right;
	case BPF_JSLT:
		return (s64)left < (s64)right;
	case BPF_JSGE:
		return (s64)left >= (s64)right;
	default:
		abort();
	}
}

static void access_memory(struct processor *cpu, const struct bpf_insn *insn,
			  unsigned int stack_size)
{
	static const size_t sizes[] = { [BPF_B] = 1, [BPF_H] = 2, [BPF_W] = 4, [BPF_DW] = 8 };
	bool is_load = BPF_CLASS(insn->code) == BPF_LDX;
	unsigned int base = is_load ? insn->src_reg : insn->dst_reg;
	void *address = (void *)(uintptr_t)(get(cpu, base) + insn->off);
	u64 word = 0;

	if (base == BPF_REG_10) {
		assert(insn->off < 0 && -insn->off <= (int)stack_size && !(insn->off % 8));
		assert(!is_load || cpu->set_stack_words & BIT(-insn->off / 8 - 1));
		cpu->set_stack_words |= BIT(-insn->off / 8 - 1);
	}
	if (is_load) {
		memcpy(&word, address, sizes[BPF_SIZE(insn->code)]);
		put(cpu, insn->dst_reg, word);
		return;
	}
	word = BPF_CLASS(insn->code) == BPF_STX ? get(cpu, insn->src_reg) : (u64)(s64)insn->imm;
	memcpy(address, &word, sizes[BPF_SIZE(insn->code)]);
}

static void call(struct processor *cpu, const struct bpf_insn *insn)
{
	u64 (*function)(u64, u64, u64, u64, u64) = (void *)((uintptr_t)__bpf_call_base + insn->imm);

	put(cpu, 0, function(cpu->regs[1], cpu->regs[2], cpu->regs[3], cpu->regs[4], cpu->regs[5]));
	cpu->set_regs &= ~CALL_DESTROYS;
	for (unsigned int reg = 1; reg <= 5; reg++)
		cpu->regs[reg] = JUNK;
}

static const struct interpreted_code *code_for(const void *argument)
{
	const struct program *program = argument == hit_state.workspace ?
						hit_state.workspace->hit.program :
						program_of(argument);

	return container_of(program->native, struct interpreted_code, code);
}

static u64 interpret(const void *argument, u64 r2, u64 r3, u64 r4, u64 r5)
{
	const struct interpreted_code *code = code_for(argument);
	struct processor cpu = { { JUNK, (uintptr_t)argument, r2, r3, r4, r5 },
				 .set_regs = CALL_DESTROYS | BIT(BPF_REG_10) };

	cpu.regs[BPF_REG_10] = (uintptr_t)cpu.stack + sizeof(cpu.stack);
	for (unsigned int at = 0;; at++) {
		const struct bpf_insn *insn = &code->insns[at];
		unsigned int class = BPF_CLASS(insn->code);

		assert(at < code->count);
		shim_interrupt();
		if (insn->code == (BPF_JMP | BPF_EXIT))
			return get(&cpu, 0);
		if (insn->code == (BPF_JMP | BPF_CALL))
			call(&cpu, insn);
		else if (class == BPF_JMP || class == BPF_JMP32)
			at += jumps(&cpu, insn) ? insn->off : 0;
		else if (class == BPF_ALU || class == BPF_ALU64)
			put(&cpu, insn->dst_reg, calculate(&cpu, insn));
		else if (class == BPF_LD)
			put(&cpu, insn->dst_reg, (u32)insn->imm | (u64)code->insns[++at].imm << 32);
		else
			access_memory(&cpu, insn, code->stack_size);
	}
}

int native_get(const struct bpf_insn *insns, unsigned int count, unsigned int stack_size,
	       struct native_code **code)
{
	struct interpreted_code *copy = malloc(sizeof(*copy) + count * sizeof(*insns));

	assert(stack_size <= STACK_SIZE);
	if (!copy)
		return -ENOMEM;
	*copy = (struct interpreted_code){ { (void *)interpret }, count, stack_size };
	memcpy(copy->insns, insns, count * sizeof(*insns));
	*code = &copy->code;
	return 0;
}

void native_put(struct native_code *code)
{
	free(container_of(code, struct interpreted_code, code));
}
