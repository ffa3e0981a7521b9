// SPDX-License-Identifier: LGPL-2.1-or-later
/* The probes for trees of calls: the roots mark their task, and callees count only in such a task. */
#include "compile/callees.h"

#include <search.h>
#include <tapline/analysis.h>

#include "compile/probes.h"
#include "kernel/find/user_sites.h"
#include "util/cleanup.h"
#include "util/text.h"

#define ROOT_FLAGS (TAPLINE_RING_WHILE_ARMED | TAPLINE_RING_LEAVES | TAPLINE_RING_INSIDE)
#define CALLEE_FLAGS (TAPLINE_RING_UNSCOPED | TAPLINE_RING_INSIDE)

static const char *const interrupt_ends[] = { "irq_exit_rcu", "raw_irqentry_exit_cond_resched",
					      "preempt_schedule_irq" };

bool probe_ends_interrupt(const struct tapline_probe *probe)
{
	for (size_t i = 0; i < ARRAY_SIZE(interrupt_ends); i++)
		if (!strcmp(probe->site.name, interrupt_ends[i]))
			return true;
	return false;
}

static int refuse_entry(const struct syntax *syntax, struct tapline_error **error)
{
	error_usage(error, -EINVAL, "a tree is made of exits, such as 'f vfs_read%%return'");
	error_point(error, &syntax->origin, syntax->target);
	return -EINVAL;
}

static int add_root(struct tapline_probes *all, const struct tapline_probe *model,
		    struct tapline_error **error)
{
	AUTO(syntax_drop) struct syntax *syntax = probe_fork_syntax(model);
	int err;

	if (!syntax)
		return error_no_memory(error);
	if (model->span || model->ring_flags)
		return error_usage(error, -EBUSY,
				   "the list has spans, evidence or callees already");
	if (!syntax->is_return)
		return refuse_entry(syntax, error);
	syntax->is_in_tree = true;
	err = probes_add_like(all, model, syntax, error);
	if (!err)
		all->items[all->count - 1]->ring_flags = ROOT_FLAGS;
	return err;
}

static bool is_whole_probe(const char *function)
{
	return strpbrk(function, " \t");
}

static int add_callees(struct tapline_probes *all, const char *function,
		       struct tapline_error **error)
{
	AUTO_FREE char *line = is_whole_probe(function) ?
				       strdup(function) :
				       text_format("%c %s%s", strchr(function, '/') ? 'p' : 'f',
						   function,
						   strchr(function, '%') ? "" : "%return");
	struct report report = { .origin = &(struct origin){ .text = line }, .error = error };
	AUTO(syntax_drop) struct syntax *syntax = NULL;
	int err;

	if (!line)
		return error_no_memory(error);
	err = syntax_parse_probe(&report, &syntax);
	if (err)
		return err;
	if (!syntax->is_return)
		return refuse_entry(syntax, error);
	syntax->is_in_tree = true;
	return probes_add_tree(all, syntax, error);
}

/* A kernel may lack any of them, or refuse to hook it. */
static int add_interrupt_ends(struct tapline_probes *all)
{
	size_t first = all->count;

	for (size_t i = 0; i < ARRAY_SIZE(interrupt_ends); i++)
		if (add_callees(all, interrupt_ends[i], NULL) == -ENOMEM)
			return -ENOMEM;
	for (size_t i = first; i < all->count; i++) {
		all->items[i]->from_glob = true;
		all->items[i]->site.may_be_inlined = false;
		probe_drop_warnings(all->items[i]);
	}
	return 0;
}

static int compare_sites(const void *left, const void *right)
{
	const struct site *a = &((const struct tapline_probe *)left)->site;
	const struct site *b = &((const struct tapline_probe *)right)->site;

	if (a->place.offset != b->place.offset)
		return a->place.offset < b->place.offset ? -1 : 1;
	if (a->user && b->user && a->user->file != b->user->file)
		return a->user->file < b->user->file ? -1 : 1;
	if (a->place.ordinal != b->place.ordinal)
		return a->place.ordinal < b->place.ordinal ? -1 : 1;
	return strcmp(a->symbol, b->symbol) ?: strcmp(a->place.module, b->place.module);
}

/* Two globs may match one function. Its first probe is kept, and gets the others' warnings. */
static int drop_repeats(struct tapline_probes *all, size_t first)
{
	size_t kept = first;
	void *seen = NULL;
	int err = 0;

	for (size_t i = first; i < all->count; i++) {
		struct tapline_probe *probe = all->items[i];
		struct tapline_probe **earlier = tsearch(probe, &seen, compare_sites);

		if (earlier && *earlier != probe) {
			err |= probe_inherit_warnings(*earlier, probe);
			probe_destroy(probe);
			continue;
		}
		err |= !earlier;
		probe->ring_flags = CALLEE_FLAGS;
		probe->is_evidence = true;
		all->items[kept++] = probe;
	}
	all->count = kept;
	while (kept > first)
		tdelete(all->items[--kept], &seen, compare_sites);
	return err ? -ENOMEM : 0;
}

int tapline_probes_add_callees(struct tapline_probes *probes, const char *const *functions,
			       struct tapline_error **error)
{
	AUTO(probes_release) struct tapline_probes all = probes_beside(probes);
	size_t first_callee;
	int err = 0;

	all.options.stack = probes->options.stack;
	all.options.ustack = probes->options.ustack;
	for (size_t i = 0; !err && i < probes->count; i++)
		err = add_root(&all, probes->items[i], error);
	all.options.stack = all.options.ustack = false;
	for (size_t i = 0; !err && i < probes->count; i++)
		err = probes_add_entry(&all, probes->items[i], error);
	first_callee = all.count;
	/* Whole probes come first, so that their fields win over a glob. */
	for (int wants_whole = 1; wants_whole >= 0; wants_whole--)
		for (const char *const *function = functions; !err && function && *function;
		     function++)
			if (is_whole_probe(*function) == wants_whole)
				err = add_callees(&all, *function, error);
	if (!err && all.count > first_callee &&
	    (add_interrupt_ends(&all) || drop_repeats(&all, first_callee)))
		return error_no_memory(error);
	return err ?: probes_replace(probes, 0, &all, error);
}
