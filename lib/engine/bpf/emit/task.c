// SPDX-License-Identifier: LGPL-2.1-or-later
/* What a program can tell of a task, and of the context that it runs in. */
#include "engine/bpf/emit/emitter.h"
#include "kernel/types/raw.h"

/* The bits of the preemption count. */
#define SERVING_SOFTIRQ 0x100
#define CONTEXT_COUNT_BITS 4
/* PIDTYPE_TGID */
#define PROCESS_PID_TYPE 1

void emit_task(struct emitter *e, bool keep)
{
	if (e->has_task)
		return;
	ins_call(&e->as, e->features->has_typed_task ? BPF_FUNC_get_current_task_btf :
						       BPF_FUNC_get_current_task);
	ins_move(&e->as, TASK, R0);
	e->has_task = keep;
}

/* Of memory at R3 that is always there. It keeps R9. */
static void emit_sure_read(struct assembler *as, size_t size)
{
	ins_sum(as, R1, FP, SLOT_READ);
	ins_set(as, R2, size);
	ins_call(as, BPF_FUNC_probe_read_kernel);
	ins_load_sized(as, size, R0, FP, SLOT_READ);
}

void emit_task_member(struct emitter *e, const char *path, size_t size, int64_t offset)
{
	struct assembler *as = &e->as;

	offset += member_at(e, "task_struct", path);
	if (e->features->has_typed_task) {
		ins_load_sized(as, size, R0, TASK, offset);
		if (size == WORD)
			ins_forget_type(as, R0);
		return;
	}
	ins_sum(as, R3, TASK, offset);
	emit_sure_read(as, size);
}

static void emit_member(struct emitter *e, const char *structure, const char *path, size_t size,
			unsigned int fault)
{
	emit_read(e, size, member_at(e, structure, path), SPACE_KERNEL, fault);
}

/* A task outside the namespace is 0, as it is to the kernel. */
static void emit_id_in_namespace(struct emitter *e, bool of_process)
{
	const struct ebpf_scope *scope = &e->engine->scope;
	struct assembler *as = &e->as;
	unsigned int outside = ins_label(as), done = ins_label(as);
	int64_t number = member_at(e, "pid", "numbers") +
			 scope->level * (int64_t)type_size(features_type(e->features, "upid",
									 BTF_KIND_STRUCT));

	if (of_process) {
		emit_member(e, "task_struct", "signal", WORD, outside);
		emit_read(e, WORD, member_at(e, "signal_struct", "pids") + PROCESS_PID_TYPE * WORD,
			  SPACE_KERNEL, outside);
	} else {
		emit_member(e, "task_struct", "thread_pid", WORD, outside);
	}
	ins_store(as, FP, SLOT_KEY, R0);
	emit_member(e, "pid", "level", sizeof(uint32_t), outside);
	ins_jump_if_k(as, BPF_JLT, R0, scope->level, outside);
	ins_load(as, R0, FP, SLOT_KEY);
	emit_read(e, WORD, number + member_at(e, "upid", "ns"), SPACE_KERNEL, outside);
	ins_jump_if_k(as, BPF_JNE, R0, scope->namespace, outside);
	ins_load(as, R0, FP, SLOT_KEY);
	emit_read(e, sizeof(uint32_t), number + member_at(e, "upid", "nr"), SPACE_KERNEL, outside);
	ins_jump(as, done);
	ins_bind(as, outside);
	ins_set(as, R0, 0);
	ins_bind(as, done);
}

void emit_id_of(struct emitter *e, bool of_process, unsigned int fault)
{
	if (e->engine->scope.namespace)
		emit_id_in_namespace(e, of_process);
	else
		emit_member(e, "task_struct", of_process ? "tgid" : "pid", sizeof(uint32_t), fault);
}

void emit_own_id(struct emitter *e, bool of_process)
{
	struct assembler *as = &e->as;

	if (e->engine->scope.namespace) {
		ins_call(as, BPF_FUNC_get_current_task);
		emit_id_in_namespace(e, of_process);
	} else if (e->features->has_typed_task) {
		emit_task(e, false);
		emit_task_member(e, of_process ? "tgid" : "pid", sizeof(uint32_t), 0);
	} else {
		ins_call(as, BPF_FUNC_get_current_pid_tgid);
		ins_bits(as, R0, of_process ? 32 : 0, 32, false);
	}
}

static void emit_preempt_count(struct emitter *e, unsigned int fault)
{
	struct assembler *as = &e->as;

	if (e->features->arch == ARCH_ARM64) {
		emit_task(e, false);
		emit_task_member(e, "thread_info.preempt_count", sizeof(uint32_t), 0);
	} else if (e->features->preempt_variable) {
		ins_variable(as, R1, e->features->preempt_variable);
		ins_call(as, BPF_FUNC_this_cpu_ptr);
		ins_load_sized(as, sizeof(uint32_t), R0, R0, e->features->preempt_offset);
	} else if (e->features->preempt_address) {
		emit_per_cpu_offset(e);
		ins_sum(as, R3, R0, (int64_t)e->features->preempt_address);
		emit_sure_read(as, sizeof(uint32_t));
	} else {
		ins_jump(as, fault);
	}
}

void emit_context(struct emitter *e, unsigned int fault)
{
	struct assembler *as = &e->as;
	unsigned int shift = e->features->hardirq_shift, done = ins_label(as);
	/* The bit above them says that a reschedule is due. */
	uint64_t nmi = 7ULL << (shift + CONTEXT_COUNT_BITS);

	emit_preempt_count(e, fault);
	ins_move(as, R1, R0);
	ins_set(as, R0, TAPLINE_CONTEXT_NMI);
	ins_jump_if_k(as, BPF_JSET, R1, nmi, done);
	ins_set(as, R0, TAPLINE_CONTEXT_IRQ);
	ins_jump_if_k(as, BPF_JSET, R1, ((1ULL << CONTEXT_COUNT_BITS) - 1) << shift, done);
	ins_move(as, R0, R1);
	/* On PREEMPT_RT, only the task knows that it is running a softirq. */
	if (features_member(e->features, "task_struct", "softirq_disable_cnt") >= 0) {
		emit_task(e, false);
		emit_task_member(e, "softirq_disable_cnt", sizeof(uint32_t), 0);
	}
	_Static_assert(TAPLINE_CONTEXT_SOFTIRQ == 1 && !TAPLINE_CONTEXT_TASK,
		       "a bit tells them apart");
	ins_bits(as, R0, __builtin_ctz(SERVING_SOFTIRQ), 1, false);
	ins_bind(as, done);
}

void emit_per_cpu_offset(struct emitter *e)
{
	struct assembler *as = &e->as;

	if (!e->features->per_cpu_variable) {
		if (!e->features->per_cpu_offsets)
			ins_fail(as, -EADDRNOTAVAIL);
		ins_call(as, BPF_FUNC_get_smp_processor_id);
		ins_op_k(as, BPF_MUL, R0, WORD);
		ins_sum(as, R3, R0, (int64_t)e->features->per_cpu_offsets);
		emit_sure_read(as, WORD);
		return;
	}
	ins_variable(as, R1, e->features->per_cpu_variable);
	ins_call(as, BPF_FUNC_this_cpu_ptr);
	ins_forget_type(as, R0);
	ins_variable(as, R1, e->features->per_cpu_variable);
	ins_forget_type(as, R1);
	ins_op(as, BPF_SUB, R0, R1);
}

void emit_task_value(struct emitter *e, enum tapline_task_value which, unsigned int fault)
{
	struct assembler *as = &e->as;

	switch (which) {
	case TAPLINE_TASK_UID:
	case TAPLINE_TASK_GID:
		/* The helper would give the ids that the task is acting with for the moment. */
		emit_task(e, false);
		emit_task_member(e, "real_cred", WORD, 0);
		emit_member(e, "cred", which == TAPLINE_TASK_UID ? "uid" : "gid", sizeof(uint32_t),
			    fault);
		break;
	case TAPLINE_TASK_PPID:
		/* Once a task has been reaped, its parent may go at any time. */
		emit_task(e, false);
		emit_task_member(e, "thread_pid", WORD, 0);
		ins_jump_if_k(as, BPF_JEQ, R0, 0, fault);
		emit_task_member(e, "real_parent", WORD, 0);
		emit_id_of(e, true, fault);
		break;
	case TAPLINE_TASK_CGROUP:
		ins_call(as, BPF_FUNC_get_current_cgroup_id);
		break;
	case TAPLINE_TASK_CONTEXT:
		emit_context(e, fault);
		break;
	}
}

void emit_task_byte(struct emitter *e, const struct map *map, unsigned int missing)
{
	struct assembler *as = &e->as;

	ins_move(as, R9, R0);
	ins_op_k(as, BPF_RSH, R0, TASK_BYTES_BITS);
	emit_lookup(e, map, R0, missing);
	ins_bits(as, R9, 0, TASK_BYTES_BITS, false);
	ins_op(as, BPF_ADD, R0, R9);
}
