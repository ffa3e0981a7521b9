// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Hooking a function takes the kernel a grace period or two, so a glob's matches are hooked all at
 * once, through fprobe. That allows one program for them all, which passes each hit on to its
 * plan's by a tail call. A hit costs more that way, so a few functions get hooks of their own.
 */
#include <bpf/bpf.h>

#include "compile/callees.h"
#include "engine/bpf/source/source.h"
#include "util/order.h"

#define BATCH_MIN 16
/* A run with that many probes has a list for a glob. */
#define LONG_LIST 128

struct candidate {
	uint64_t address;
	struct ebpf_plan *plan;
};

static bool is_candidate(const struct ebpf_plan *plan, enum tapline_source source)
{
	enum kprobe_reason obstacle;

	/* A batch is hooked last, and so cannot keep the order of a span's end and start. */
	if (plan->spec->source != source || !plan->addresses[0] ||
	    plan->sink == TAPLINE_SINK_SPAN || plan->stat.spec.spans)
		return false;
	/* These run in the interrupts that land on a batch's hits, where a batch would miss them. */
	if (probe_ends_interrupt(plan->probe))
		return false;
	obstacle = trampoline_obstacle(plan->probe);
	return !obstacle || obstacle == KPROBE_REASON_PROTOTYPE;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return ORDER(a->address, b->address) ?: ORDER(a->plan, b->plan);
}

/* The kernel tells a batch's hits apart by their function, so it can have each only once. */
static int choose_batch(struct ebpf *self, enum tapline_source source, struct batch *batch)
{
	AUTO_FREE struct candidate *candidates = calloc(self->plan_count, sizeof(*candidates));
	size_t count = 0;

	if (!candidates)
		return -ENOMEM;
	for (struct ebpf_plan *plan = self->plans; plan < self->plans + self->plan_count; plan++)
		if ((plan->probe->from_glob || self->plan_count >= LONG_LIST) &&
		    is_candidate(plan, source))
			candidates[count++] = (struct candidate){ plan->addresses[0], plan };
	qsort(candidates, count, sizeof(*candidates), compare_candidates);
	for (size_t i = 0; count >= BATCH_MIN && i < count; i++)
		if (!i || candidates[i].address != candidates[i - 1].address)
			candidates[i].plan->batch = batch;
	return 0;
}

int ebpf_choose_batches(struct ebpf *self)
{
	int result = 0;

	for (size_t i = 0; i < self->plan_count; i++)
		self->plans[i].batch = NULL;
	if (self->plan_count < BATCH_MIN || self->cannot_batch || !self->features.has_fprobe)
		return 0;
	if (self->features.session_cookie)
		result = choose_batch(self, TAPLINE_SOURCE_EXIT, &self->exits);
	return result ?: choose_batch(self, TAPLINE_SOURCE_ENTRY, &self->entries);
}

/* A function's cookie is the index of its program for the entry, and that for the return follows. */
static void emit_dispatch(struct emitter *e)
{
	bool has_returns = e->hook->sharing == HOOK_SHARED_BOTH_ENDS;
	const struct batch *batch = has_returns ? &e->engine->exits : &e->engine->entries;
	struct assembler *as = &e->as;

	ins_call(as, BPF_FUNC_get_attach_cookie);
	ins_move(as, R9, R0);
	if (has_returns) {
		ins_move(as, R1, CONTEXT);
		ins_call_kfunc(as, e->features->session_is_return);
		ins_op_k(as, BPF_AND, R0, 1);
		ins_op(as, BPF_ADD, R9, R0);
	}
	ins_move(as, R1, CONTEXT);
	ins_map(as, R2, batch->programs.fd);
	ins_move(as, R3, R9);
	ins_call(as, BPF_FUNC_tail_call);
}

static int add_programs(const struct batch *batch, struct ebpf_plan *plan, uint32_t cookie)
{
	int result = 0;

	for (struct hook *hook = plan->hooks; !result && hook < plan->hooks + plan->hook_count;
	     hook++) {
		hook->id = cookie + (hook->kind == HOOK_KRETPROBE);
		result = bpf_map_update_elem(batch->programs.fd, &hook->id, &hook->program, 0);
	}
	return result;
}

static int attach_batch(struct ebpf *self, struct batch *batch, enum hook_sharing sharing)
{
	AUTO_FREE uint64_t *addresses = calloc(self->plan_count, sizeof(*addresses));
	AUTO_FREE uint64_t *cookies = calloc(self->plan_count, sizeof(*cookies));
	size_t count = 0;
	int result = addresses && cookies ? 0 : -ENOMEM;

	for (struct ebpf_plan *plan = self->plans; !result && plan < self->plans + self->plan_count;
	     plan++) {
		if (plan->batch != batch || page_of(plan)->status.state == TAPLINE_STATE_FAILED)
			continue;
		if (!count) {
			batch->first = plan;
			result = map_create_special(&batch->programs, BPF_MAP_TYPE_PROG_ARRAY,
						    "tapline_batch", 2 * (self->plan_count + 1), 0);
		}
		/* A cookie of 0 is the kernel's answer for a function that it does not know. */
		addresses[count] = plan->addresses[0];
		cookies[count] = 2 * (count + 1);
		result = result ?: add_programs(batch, plan, cookies[count++]);
	}
	if (result || !count)
		return result;
	batch->hook = hook_of(HOOK_KPROBE, emit_dispatch);
	batch->hook.sharing = sharing;
	return emit_and_load(self, NULL, &batch->hook) ?:
		       hook_attach_to_many(&batch->hook, addresses, cookies, count);
}

int ebpf_attach_batches(struct ebpf *self)
{
	return attach_batch(self, &self->exits, HOOK_SHARED_BOTH_ENDS) ?:
		       attach_batch(self, &self->entries, HOOK_SHARED);
}

void ebpf_close_batches(struct ebpf *self)
{
	hook_close(&self->entries.hook);
	hook_close(&self->exits.hook);
	map_destroy(&self->entries.programs);
	map_destroy(&self->exits.programs);
}
