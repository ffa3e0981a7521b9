// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The stack of the task's own program. The kernel's helper does not say why its walk ended, and what
 * it makes of uprobes differs between releases. So this walks the frames as the module does.
 */
#include "engine/bpf/source/source.h"

#define PF_KTHREAD 0x200000
#define SMALLEST_PAGE 4096
#define X86_64_USER_CS 0x33
#define X86_64_STACK_SIZE 16384
#define ARM64_MODE_MASK 0xf
#define ARM64_MODE_32_BIT 0x10
#define USER_ADDRESS_BITS 56
/* How many diverted returns can lie between two frames: those of tail calls, and of leaves. */
#define MOST_SKIPPED 6

/* The lane's variables, as they are used here. */
#define REGISTERS IN_LANE(path)
#define FRAME_POINTER IN_LANE(dentry)
#define FLOOR IN_LANE(mount) /* the next frame cannot be below it */
#define SLOT IN_LANE(root) /* of the return address at hand */
#define DIVERTED IN_LANE(parent) /* the next struct return_instance, or 0 */
#define RECORD (IN_LANE(frames) + (LANE_FRAMES - 2) * WORD) /* a frame pointer and an address */

static bool has_uprobes(const struct emitter *e)
{
	return features_member(e->features, "task_struct", "utask") >= 0;
}

static void emit_saved(struct emitter *e, enum reg to, const char *x86_64_name,
		       const char *arm64_name)
{
	int word = abi_find_register(e->features->arch, is_x86_64(e) ? x86_64_name : arm64_name);

	ins_load(&e->as, to, LANE, REGISTERS + (int64_t)word * WORD);
}

static void emit_save_registers(struct emitter *e, unsigned int fault)
{
	int words = 1 + abi_find_register(e->features->arch, is_x86_64(e) ? "ss" : "pstate");
	struct assembler *as = &e->as;

	if (e->features->version >= LINUX(5, 15) && e->features->has_typed_task) {
		ins_move(as, R1, TASK);
		ins_call(as, BPF_FUNC_task_pt_regs);
		ins_forget_type(as, R0);
	} else if (is_x86_64(e)) {
		emit_task_member(e, "stack", WORD, 0);
		ins_op_k(as, BPF_ADD, R0, X86_64_STACK_SIZE - words * WORD);
	} else {
		ins_fail(as, -ENODATA);
	}
	ins_move(as, R9, R0);
	ins_sum(as, R1, LANE, REGISTERS);
	ins_set(as, R2, (uint64_t)words * WORD);
	emit_copy(e, SPACE_KERNEL, false, fault);
}

static void emit_check_code(struct emitter *e, unsigned int other)
{
	ins_jump_if_k(&e->as, BPF_JLT, R0, SMALLEST_PAGE, other);
	ins_jump_if_k(&e->as, BPF_JGE, R0, 1ULL << USER_ADDRESS_BITS, other);
}

/* On arm64, the top of a return address may be its signature. */
static void emit_plain_address(struct emitter *e)
{
	if (!is_x86_64(e))
		ins_bits(&e->as, R0, 0, ARM64_ADDRESS_BITS, false);
}

static void emit_first_diverted(struct emitter *e)
{
	struct assembler *as = &e->as;
	unsigned int none = ins_label(as);

	ins_store_k(as, LANE, DIVERTED, 0);
	if (!has_uprobes(e))
		return;
	emit_task_member(e, "utask", WORD, 0);
	ins_jump_if_k(as, BPF_JEQ, R0, 0, none);
	emit_read(e, WORD, member_at(e, "uprobe_task", "return_instances"), SPACE_KERNEL, none);
	ins_store(as, LANE, DIVERTED, R0);
	ins_bind(as, none);
}

static void emit_diverted_member(struct emitter *e, const char *name, unsigned int none)
{
	ins_load(&e->as, R0, LANE, DIVERTED);
	ins_jump_if_k(&e->as, BPF_JEQ, R0, 0, none);
	emit_read(e, WORD, member_at(e, "return_instance", name), SPACE_KERNEL, none);
}

/* Leaves the record's return address in R0, or what the kernel's trampoline there stands for. */
static void emit_true_address(struct emitter *e)
{
	struct assembler *as = &e->as;
	unsigned int suspect = ins_label(as), found = ins_label(as), take = ins_label(as);
	unsigned int keep = ins_label(as), done = ins_label(as);
	struct loop loop;

	ins_load(as, R0, LANE, RECORD + WORD);
	if (has_uprobes(e)) {
		ins_jump_if_k(as, BPF_JSET, R0, SMALLEST_PAGE - 1, done);
		ins_jump(as, suspect);
		ins_begin_rare(as, suspect);
		loop = emit_loop(e, SLOT_LOOP);
		emit_diverted_member(e, "stack", keep);
		ins_load(as, R1, LANE, SLOT);
		ins_jump_if(as, BPF_JGE, R0, R1, found);
		emit_diverted_member(e, "next", keep);
		ins_store(as, LANE, DIVERTED, R0);
		emit_repeat(e, loop, MOST_SKIPPED);
		ins_jump(as, keep);
		ins_bind(as, found);
		if (is_x86_64(e)) {
			ins_jump_if(as, BPF_JNE, R0, R1, keep);
		} else {
			ins_load(as, R2, LANE, RECORD);
			ins_jump_if(as, BPF_JLE, R2, R1, take);
			ins_jump_if(as, BPF_JGT, R0, R2, keep);
		}
		ins_bind(as, take);
		emit_diverted_member(e, "orig_ret_vaddr", keep);
		ins_store(as, LANE, RECORD + WORD, R0);
		ins_bind(as, keep);
		ins_load(as, R0, LANE, RECORD + WORD);
		ins_jump(as, done);
		ins_end_rare(as);
	}
	ins_bind(as, done);
	emit_plain_address(e);
}

/* At a function's first instruction, whose registers are the context. */
static void emit_caller_on_entry(struct emitter *e, unsigned int fault)
{
	struct assembler *as = &e->as;

	emit_register(e, "bp", "x29");
	ins_store(as, LANE, RECORD, R0);
	emit_register(e, "sp", "sp");
	ins_store(as, LANE, SLOT, R0);
	if (is_x86_64(e))
		emit_read(e, WORD, 0, SPACE_USER, fault);
	else
		emit_register(e, NULL, "lr");
	ins_store(as, LANE, RECORD + WORD, R0);
	emit_true_address(e);
}

void emit_user_caller(struct emitter *e, unsigned int fault)
{
	emit_task(e, false);
	emit_first_diverted(e);
	emit_caller_on_entry(e, fault);
}

static void emit_head(struct emitter *e, unsigned int empty)
{
	struct assembler *as = &e->as;

	emit_task_member(e, "flags", sizeof(uint32_t), 0);
	ins_jump_if_k(as, BPF_JSET, R0, PF_KTHREAD, empty);
	emit_task_member(e, "mm", WORD, 0);
	ins_jump_if_k(as, BPF_JEQ, R0, 0, empty);
	emit_read(e, WORD, member_at(e, "mm_struct", "end_code"), SPACE_KERNEL, empty);
	ins_op_k(as, BPF_SUB, R0, 1);
	ins_bits(as, R0, TAPLINE_HEAD_PAGE_SHIFT, 32, false);
	ins_store(as, LANE, IN_LANE(frames), R0);
	emit_own_id(e, true);
	ins_op_k(as, BPF_LSH, R0, 32);
	ins_op_k(as, BPF_OR, R0, tapline_user_stack_head(0, 1));
	ins_load(as, R1, LANE, IN_LANE(frames));
	ins_op(as, BPF_OR, R0, R1);
	ins_store(as, LANE, IN_LANE(frames), R0);
}

/* Adds R0 to the frames. */
static void emit_add_frame(struct emitter *e)
{
	struct assembler *as = &e->as;

	ins_load(as, R1, LANE, IN_LANE(end));
	ins_sum(as, R2, R1, WORD);
	ins_store(as, LANE, IN_LANE(end), R2);
	ins_op_k(as, BPF_AND, R1, (uint64_t)(LANE_FRAMES - 1) * WORD);
	ins_op(as, BPF_ADD, R1, LANE);
	ins_store(as, R1, IN_LANE(frames), R0);
}

/* Adds the instruction pointer, and goes to @done if the program has 32 bits. */
static void emit_innermost(struct emitter *e, unsigned int empty, unsigned int done)
{
	struct assembler *as = &e->as;

	emit_saved(e, R0, "ip", "pc");
	emit_check_code(e, empty);
	emit_add_frame(e);
	emit_saved(e, R0, "cs", "pstate");
	if (is_x86_64(e)) {
		ins_bits(as, R0, 0, 16, false);
		ins_jump_if_k(as, BPF_JNE, R0, X86_64_USER_CS, done);
	} else {
		ins_jump_if_k(as, BPF_JSET, R0, ARM64_MODE_MASK | ARM64_MODE_32_BIT, done);
	}
}

static void emit_follow_frames(struct emitter *e, unsigned int count, unsigned int stopped)
{
	struct assembler *as = &e->as;
	unsigned int has_address = ins_label(as);
	struct loop loop = emit_loop(e, SLOT_OUTER_LOOP);

	ins_load(as, R9, LANE, FRAME_POINTER);
	ins_load(as, R1, LANE, FLOOR);
	ins_jump_if(as, BPF_JLT, R9, R1, stopped);
	ins_jump_if_k(as, BPF_JSET, R9, WORD - 1, stopped);
	ins_sum(as, R1, R9, WORD);
	ins_store(as, LANE, SLOT, R1);
	ins_op_k(as, BPF_ADD, R1, WORD);
	ins_store(as, LANE, FLOOR, R1);
	ins_sum(as, R1, LANE, RECORD);
	ins_set(as, R2, 2ULL * WORD);
	emit_copy(e, SPACE_USER, false, stopped);
	emit_true_address(e);
	/* The outermost frame may have a record too, with nothing in it. */
	ins_jump_if_k(as, BPF_JNE, R0, 0, has_address);
	ins_load(as, R1, LANE, RECORD);
	ins_store(as, LANE, FRAME_POINTER, R1);
	ins_jump(as, stopped);
	ins_bind(as, has_address);
	emit_check_code(e, stopped);
	emit_add_frame(e);
	ins_load(as, R1, LANE, RECORD);
	ins_store(as, LANE, FRAME_POINTER, R1);
	emit_repeat(e, loop, count);
}

void emit_user_stack(struct emitter *e, unsigned int most, unsigned int fault)
{
	bool is_at_entry = e->hook->kind == HOOK_UPROBE && e->plan->spec->user.is_function_start;
	struct assembler *as = &e->as;
	unsigned int empty = ins_label(as), stopped = ins_label(as), walked = ins_label(as);

	ins_store_k(as, LANE, IN_LANE(flags), TAPLINE_REF_CUT);
	ins_store_k(as, LANE, IN_LANE(start), 0);
	ins_store_k(as, LANE, IN_LANE(end), WORD);
	emit_task(e, false);
	emit_head(e, empty);
	emit_save_registers(e, fault);
	emit_innermost(e, empty, walked);
	emit_first_diverted(e);
	if (is_at_entry) {
		emit_caller_on_entry(e, walked);
		emit_check_code(e, walked);
		emit_add_frame(e);
	}
	emit_saved(e, R0, "bp", "x29");
	ins_store(as, LANE, FRAME_POINTER, R0);
	emit_saved(e, R0, "sp", "sp");
	ins_store(as, LANE, FLOOR, R0);
	emit_follow_frames(e, most > 3 ? most - 2 - is_at_entry : 1, stopped);
	ins_bind(as, stopped);
	ins_load(as, R0, LANE, FRAME_POINTER);
	ins_jump_if_k(as, BPF_JNE, R0, 0, walked);
	ins_store_k(as, LANE, IN_LANE(flags), 0);
	ins_bind(as, walked);
	emit_keep_frames(e, most, empty, fault);
}
