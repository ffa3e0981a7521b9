/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A source chooses the hooks for one kind of plan, and knows where its hits have their values. */
#ifndef TAPLINE_ENGINE_BPF_SOURCE_SOURCE_H
#define TAPLINE_ENGINE_BPF_SOURCE_SOURCE_H

#include "engine/bpf/emit/emitter.h"
#include "kernel/find/events.h"

struct ebpf_source {
	/*
	 * Gives the plan its route and its hooks, of which one has emit_hit(). If those are a
	 * trampoline's and the kernel refuses them, it is called again with a kprobe_reason.
	 */
	int (*choose)(struct ebpf *self, struct ebpf_plan *plan);
	/* Optional. It comes first, and goes to e->ignored if this is no hit. */
	void (*begin)(struct emitter *e);
	/* For ARG, RETVAL, REGISTER, STACK, CALLER, DURATION and EVENT. @operand is a number so far. */
	void (*fetch)(struct emitter *e, const struct tapline_op *op, struct operand *operand,
		      unsigned int fault);
	/* Optional. If the context lacks that part of a record, it reads it otherwise and is true. */
	bool (*stand_in)(struct emitter *e, int64_t offset, size_t size, unsigned int fault);
	/* Optional. It goes to @empty if the hit did not come from the kernel's code. */
	void (*skip_stack)(struct emitter *e, unsigned int empty);
	/* As emit_frames(), with the start at the traced code. NULL if its stacks are all empty. */
	void (*unwind)(struct emitter *e, unsigned int most, unsigned int fault);
};

extern const struct ebpf_source ebpf_tracepoint_source, ebpf_entry_source, ebpf_exit_source,
	ebpf_kprobe_source, ebpf_event_source, ebpf_system_call_source, ebpf_wait_source;
extern const struct ebpf_source ebpf_uprobe_source, ebpf_uretprobe_source, ebpf_profile_source,
	ebpf_marker_source;

/* ---- source.c ---- */

#define FRAME(word) ((struct spot){ FP, SLOT_FRAME + (int64_t)(word)*WORD })
#define CALL_MATCH ((struct spot){ FP, SLOT_MATCH })

/* NULL if this engine has none for that kind of plan. */
const struct ebpf_source *source_of(const struct tapline_plan *spec);
struct hook *plan_add_hook(struct ebpf_plan *plan, enum hook_kind kind,
			   void (*emit)(struct emitter *e));
/* Whether a test or a field has such an op. */
bool plan_has_op(const struct tapline_plan *spec, enum tapline_opcode code);
/* One of the kernel. */
bool plan_has_stack(const struct tapline_plan *spec);

/* Gives the plan a table for the calls that are in flight, each of which carries that many words. */
int plan_need_calls(struct ebpf *self, struct ebpf_plan *plan, size_t words);
/* Makes CALL_MATCH of R0, which must tell the call from the plan's others. */
void emit_call_match(struct emitter *e);
/* Counts a loss if there is no room. */
void emit_call_start(struct emitter *e, struct spot carried, size_t words);

/* ---- kprobe.c ---- */

/* Adds a hook at place 0. */
int plan_add_kprobe(struct ebpf *self, struct ebpf_plan *plan, enum hook_kind kind,
		    void (*emit)(struct emitter *e));
/* These read the registers of a kprobe's context. */
void emit_register(struct emitter *e, const char *x86_64_name, const char *arm64_name);
void emit_argument(struct emitter *e, unsigned int word, unsigned int fault);
void emit_return_address(struct emitter *e, unsigned int fault);

/* ---- syscall_table.c ---- */

/* False unless the plan is better off in a table, and there is room for its entry and its exit. */
bool find_call_tables(struct ebpf *self, const struct ebpf_plan *plan, const char *call,
		      uint32_t *number, struct call_table *tables[2]);

/* ---- trampoline.c ---- */

/* Why the plan cannot have one, as far as that can be told without trying. */
enum kprobe_reason trampoline_obstacle(const struct tapline_probe *probe);
/* Adds a hook, or else returns false: the plan is in a batch, or now has a kprobe_reason. */
bool plan_add_trampoline(struct ebpf *self, struct ebpf_plan *plan, enum hook_kind kind,
			 void (*emit)(struct emitter *e));
/* An argument or, past those, the result. */
void emit_trampoline_word(struct emitter *e, unsigned int word, unsigned int fault);

/* ---- tracepoint.c and event.c ---- */

void tracepoint_unwind(struct emitter *e, unsigned int most, unsigned int fault);
void event_fetch(struct emitter *e, const struct tapline_op *op, struct operand *operand,
		 unsigned int fault);
bool event_stand_in(struct emitter *e, int64_t offset, size_t size, unsigned int fault);

#endif
