// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Many system calls at once. Each event takes the kernel a grace period to unhook, so a glob's calls
 * share one program on sys_enter and one on sys_exit, which pass a hit on by the call's number. A
 * call that several plans want has a place in as many tables, which run in the plans' order.
 */
#include <bpf/bpf.h>

#include "engine/bpf/source/source.h"
#include "util/text.h"

#define CALLS_MIN 16
/* TIF_32BIT */
#define ARM64_32_BIT_TASK (1U << 22)

static void emit_question(struct emitter *e)
{
	struct assembler *as = &e->as;

	ins_map_value(as, TASK, e->engine->shared.fd, offsetof(struct shared, question));
	ins_load(as, R0, TASK, 0);
	ins_store_k(as, TASK, 0, UINT64_MAX);
	emit_read(e, sizeof(uint32_t), member_at(e, "syscall_metadata", "syscall_nr"), SPACE_KERNEL,
		  e->ignored);
	ins_store(as, TASK, 0, R0);
}

/* Only the kernel's own memory has it. Returns SYSTEM_CALL_LIMIT or more if it cannot be had. */
static uint64_t number_of(struct ebpf *self, const char *call)
{
	AUTO_FREE char *symbol = text_format("__syscall_meta__%s", call);
	uint64_t *question = &shared_of(self)->question;

	*question = symbol ? features_address(&self->features, symbol) : 0;
	self->questions.emit = emit_question;
	if (!*question ||
	    (self->questions.program < 0 && emit_and_load(self, NULL, &self->questions)) ||
	    hook_run(&self->questions))
		return UINT64_MAX;
	return __atomic_load_n(question, __ATOMIC_RELAXED);
}

static void emit_call_number(struct emitter *e, bool is_exit, unsigned int fault)
{
	ins_load(&e->as, R0, CONTEXT, is_exit ? 0 : WORD);
	if (is_exit)
		emit_read(e, sizeof(uint32_t),
			  member_at(e, "pt_regs", is_x86_64(e) ? "orig_ax" : "syscallno"),
			  SPACE_KERNEL, fault);
}

static void emit_dispatch(struct emitter *e)
{
	struct assembler *as = &e->as;

	/* Their numbers mean other calls. */
	emit_task(e, true);
	emit_task_member(e, is_x86_64(e) ? "thread_info.status" : "thread_info.flags",
			 sizeof(uint32_t), 0);
	ins_jump_if_k(as, BPF_JSET, R0, is_x86_64(e) ? X86_IN_32_BIT_CALL : ARM64_32_BIT_TASK,
		      e->ignored);
	emit_call_number(e, !strcmp(e->hook->name, "sys_exit"), e->ignored);
	ins_move(as, R1, CONTEXT);
	ins_map(as, R2, e->hook->table->programs.fd);
	ins_move(as, R3, R0);
	ins_call(as, BPF_FUNC_tail_call);
}

static int open_table(struct ebpf *self, struct call_table *table, bool is_exit)
{
	int result;

	if (table->programs.count)
		return 0;
	table->hook = hook_of(HOOK_TRACEPOINT, emit_dispatch);
	table->hook.name = is_exit ? "sys_exit" : "sys_enter";
	table->hook.table = table;
	result = map_create_special(&table->programs, BPF_MAP_TYPE_PROG_ARRAY, "tapline_calls",
				    SYSTEM_CALL_LIMIT, 0);
	return result ?: emit_and_load(self, NULL, &table->hook) ?: hook_attach(&table->hook);
}

bool find_call_tables(struct ebpf *self, const struct ebpf_plan *plan, const char *call,
		      uint32_t *number, struct call_table *tables[2])
{
	uint64_t found;

	/* Only here does a program get a stack. */
	if (self->system_call_count < CALLS_MIN && !plan_has_stack(plan->spec))
		return false;
	found = number_of(self, call);
	if (found >= SYSTEM_CALL_LIMIT)
		return false;
	*number = found;
	for (size_t side = 0; side < 2; side++) {
		struct call_table *table = self->call_tables[side];

		while (table < self->call_tables[side] + CALL_TABLES && table->is_taken[found])
			table++;
		if (table == self->call_tables[side] + CALL_TABLES)
			return false;
		tables[side] = table;
	}
	return true;
}

int ebpf_attach_to_table(struct ebpf *self, const struct ebpf_plan *plan, struct hook *hook)
{
	struct call_table *table = hook->table;
	int result = open_table(self, table, table >= self->call_tables[1]) ?:
			     bpf_map_update_elem(table->programs.fd, &hook->id, &hook->program, 0);

	if (!result && !table->first)
		table->first = plan;
	table->is_taken[hook->id] = !result;
	return result;
}

void ebpf_close_call_tables(struct ebpf *self)
{
	for (size_t side = 0; side < 2; side++) {
		for (struct call_table *table = self->call_tables[side];
		     table < self->call_tables[side] + CALL_TABLES; table++) {
			if (table->programs.count)
				hook_close(&table->hook);
			map_destroy(&table->programs);
			memset(table->is_taken, false, sizeof(table->is_taken));
			table->first = NULL;
		}
	}
}
