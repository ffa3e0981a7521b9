// SPDX-License-Identifier: LGPL-2.1-or-later
/* The probe that marks a task as another probe's call or wait begins. */
#include "compile/probes.h"
#include "kernel/find/system_calls.h"
#include "util/cleanup.h"
#include "util/text.h"

/* A task that is dead will not come back to lose its mark. */
#define LEAVING_CPU "t:explain/leave sched_switch if !(prev->__state & 0x80)"

int probes_add_about_state(struct tapline_probes *probes, const char *line,
			   struct tapline_error **error)
{
	const char *state = strstr(line, "->__state");
	AUTO_FREE char *older = NULL;
	struct member member;
	struct type task;

	if (!state || target_find_struct(probes->target, NULL, "task_struct", &task, NULL) ||
	    type_find_member(task, "__state", &member))
		return tapline_probes_add(probes, line, error);
	older = text_format("%.*s->%s", (int)(state - line), line, state + strlen("->__"));
	return older ? tapline_probes_add(probes, older, error) : error_no_memory(error);
}

static int add_call_entry(struct tapline_probes *probes, const struct tapline_probe *model,
			  struct tapline_error **error)
{
	AUTO(syntax_drop) struct syntax *syntax = syntax_fork(model->syntax);
	struct sites sites = { 0 };
	int err;

	if (!syntax)
		return error_no_memory(error);
	syntax->is_return = syntax->is_in_tree = false;
	syntax->is_only_counted = true;
	syntax->fetch_count = syntax->max_active = 0;
	syntax->filter = NULL;
	if (syntax->kind != PROBE_SYSTEM_CALL)
		return probes_add_like(probes, model, syntax, error);
	/* A system call's entry is another event than its exit. */
	err = target_find_system_calls(probes->target, model->site.name, false, &sites, error);
	err = err ?: probes_add_tree_at(probes, syntax, &sites, error);
	free(sites.items);
	return err;
}

int probes_add_entry(struct tapline_probes *probes, const struct tapline_probe *model,
		     struct tapline_error **error)
{
	size_t first = probes->count;
	int err = model->syntax->kind == PROBE_OFF_CPU ?
			  probes_add_about_state(probes, LEAVING_CPU, error) :
			  add_call_entry(probes, model, error);

	for (size_t i = first; i < probes->count; i++) {
		probes->items[i]->ring_flags = TAPLINE_RING_WHILE_ARMED | TAPLINE_RING_ENTERS;
		probes->items[i]->is_evidence = true;
		probes->items[i]->site.may_be_inlined = false;
		probe_drop_warnings(probes->items[i]);
	}
	return err;
}
