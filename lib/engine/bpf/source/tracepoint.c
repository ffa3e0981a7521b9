// SPDX-License-Identifier: LGPL-2.1-or-later
/* t: a raw tracepoint, whose context is its arguments. */
#include "engine/bpf/source/source.h"
#include "util/text.h"

static size_t count_symbols(const struct symbol_table *table, const char *name)
{
	return table && symbol_find(table, name, 0);
}

/* The kernel takes the first of that name that it finds, in whichever module. */
static int check_name(const struct features *features, const char *name)
{
	AUTO_FREE char *iterator = text_format("__traceiter_%s", name);
	const struct objects *loaded = &features->target->loaded;
	size_t count;

	if (!iterator)
		return -ENOMEM;
	count = count_symbols(features_symbols(features, ""), iterator);
	for (size_t i = 0; i < loaded->count; i++)
		count += count_symbols(features_symbols(features, loaded->items[i]->name),
				       iterator);
	return count > 1 ? -ENOTUNIQ : 0;
}

static int choose(struct ebpf *self, struct ebpf_plan *plan)
{
	const char *name = tapline_plan_data(plan->spec) + tapline_plan_places(plan->spec)->symbol;

	plan->route = TAPLINE_ROUTE_TRACEPOINT;
	plan_add_hook(plan, HOOK_TRACEPOINT, emit_hit)->name = name;
	return plan->probe->module ? check_name(&self->features, name) : 0;
}

void tracepoint_unwind(struct emitter *e, unsigned int most, unsigned int fault)
{
	emit_frames(e, most, fault);
	emit_skip_tracing_frames(e, fault);
}

static void fetch(struct emitter *e, const struct tapline_op *op,
		  struct operand *operand __attribute__((unused)), unsigned int fault)
{
	if (op->code == TAPLINE_OP_ARG) {
		ins_load(&e->as, R0, CONTEXT, (int64_t)(op->index - 1) * WORD);
	} else if (op->code == TAPLINE_OP_CALLER) {
		tracepoint_unwind(e, 1, fault);
		emit_first_frame(e, fault);
	} else {
		ins_fail(&e->as, -ENOSTR);
	}
}

const struct ebpf_source ebpf_tracepoint_source = {
	.choose = choose,
	.fetch = fetch,
	.unwind = tracepoint_unwind,
};
