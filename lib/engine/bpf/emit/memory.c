// SPDX-License-Identifier: LGPL-2.1-or-later
/* Reading memory that may not be there. */
#include "engine/bpf/emit/emitter.h"

/* On arm64 it chooses the page table, and the byte above it may be a tag. */
#define ARM64_SIDE_BIT 55

/* From a copy's length below x86-64's vsyscall page. */
#define NEAR_VSYSCALL 0xffffffffff5fe000ULL

/* The kernel takes a fault there for a user's. Only since Linux 6.9 does it keep programs away. */
static void emit_avoid_vsyscall(struct emitter *e, unsigned int fault)
{
	if (is_x86_64(e) && e->features->version < LINUX(6, 9))
		ins_jump_if_k(&e->as, BPF_JGE, R9, NEAR_VSYSCALL, fault);
}

void emit_side_of(struct emitter *e, enum reg address)
{
	ins_move(&e->as, R1, address);
	if (e->features->arch == ARCH_ARM64)
		ins_op_k(&e->as, BPF_LSH, R1, 63 - ARM64_SIDE_BIT);
}

/* A kernel thread runs on the page tables of whichever process came before it. */
void emit_check_address(struct emitter *e, enum address_space space, unsigned int fault)
{
	struct assembler *as = &e->as;
	unsigned int done = ins_label(as);

	if (space == SPACE_KERNEL)
		return;
	emit_side_of(e, R9);
	ins_jump_if_k(as, BPF_JSLT, R1, 0, space == SPACE_USER ? fault : done);
	emit_task(e, false);
	emit_task_member(e, "mm", WORD, 0);
	ins_jump_if_k(as, BPF_JEQ, R0, 0, fault);
	ins_bind(as, done);
}

void emit_copy(struct emitter *e, enum address_space space, bool is_text, unsigned int fault)
{
	struct assembler *as = &e->as;
	unsigned int user = ins_label(as), done = ins_label(as);

	ins_move(as, R3, R9);
	if (space == SPACE_USER)
		ins_jump(as, user);
	if (space == SPACE_ANY) {
		ins_move(as, R0, R1);
		emit_side_of(e, R9);
		ins_move(as, R4, R1);
		ins_move(as, R1, R0);
		ins_jump_if_k(as, BPF_JSGE, R4, 0, user);
	}
	emit_avoid_vsyscall(e, fault);
	ins_call(as, is_text ? BPF_FUNC_probe_read_kernel_str : BPF_FUNC_probe_read_kernel);
	ins_jump(as, done);
	ins_bind(as, user);
	ins_call(as, is_text ? BPF_FUNC_probe_read_user_str : BPF_FUNC_probe_read_user);
	/* Before Linux 6.15, it does not count the NUL of an empty string. */
	if (is_text) {
		ins_jump_if_k(as, BPF_JNE, R0, 0, done);
		ins_set(as, R0, 1);
	}
	ins_bind(as, done);
	ins_jump_if_k(as, BPF_JSLT, R0, 0, fault);
}

static void emit_read_by_helper(struct emitter *e, size_t size, enum address_space space,
				unsigned int fault)
{
	struct assembler *as = &e->as;

	emit_check_address(e, space, fault);
	ins_sum(as, R1, FP, SLOT_READ);
	ins_set(as, R2, size);
	emit_copy(e, space, false, fault);
	ins_load_sized(as, size, R0, FP, SLOT_READ);
}

/*
 * A plain load costs a quarter of what a helper does, but gives 0 for memory that is not there. So
 * a 0 is read again by the helper, which tells.
 */
void emit_read(struct emitter *e, size_t size, int64_t offset, enum address_space space,
	       unsigned int fault)
{
	struct assembler *as = &e->as;
	unsigned int again = ins_label(as), done = ins_label(as);

	ins_sum(as, R9, R0, offset);
	if (space == SPACE_USER || !e->features->cast) {
		emit_read_by_helper(e, size, space, fault);
		return;
	}
	emit_avoid_vsyscall(e, fault);
	/* Only x86-64's JIT keeps such a load away from user memory, where it could sleep. */
	if (e->features->arch != ARCH_X86_64) {
		emit_side_of(e, R9);
		ins_jump_if_k(as, BPF_JSGE, R1, 0, again);
	}
	ins_move(as, R1, R9);
	ins_set(as, R2, e->features->word_type);
	ins_call_kfunc(as, e->features->cast);
	ins_load_sized(as, size, R0, R0, 0);
	ins_jump_if_k(as, BPF_JEQ, R0, 0, again);
	ins_bind(as, done);

	ins_begin_rare(as, again);
	emit_read_by_helper(e, size, space, fault);
	ins_jump(as, done);
	ins_end_rare(as);
}
