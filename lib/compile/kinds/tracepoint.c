// SPDX-License-Identifier: LGPL-2.1-or-later
/* t: a bare tracepoint, with the arguments that it passes to its callbacks. */
#include "compile/compiler.h"
#include "kernel/find/functions.h"
#include "util/cleanup.h"

static int find(struct tapline_target *target, const struct syntax *syntax __attribute__((unused)),
		const struct lookup *lookup, struct sites *sites, struct tapline_error **error)
{
	int err = target_find_tracepoints(target, lookup, sites, error);

	if (err == -ENODEV && lookup->module && kernel_has_tracepoint(target, lookup->name))
		error_add_line(
			error,
			"What comes before the colon in t is a module. For the kernel's tracepoint, write 't %s'; for its event, '%s:%s'.",
			lookup->name, lookup->module, lookup->name);
	return err;
}

/* The system of the tracepoint's event if that has such a field; otherwise NULL. */
static const char *system_with_field(struct compiler *c, const char *name)
{
	char record[LIMIT_SYMBOL + 32], dynamic[LIMIT_SYMBOL + 32];
	struct events events = { 0 };
	const char *system = NULL;
	struct member member;
	struct type type;

	if (!target_find_events(c->target, NULL, c->site->name, &events, NULL)) {
		for (size_t i = 0; i < events.items->field_count; i++)
			if (!strcmp(events.items->fields[i].name, name))
				system = events.items->system;
		free(events.items);
		return system;
	}
	/* Without tracefs, the record's type still tells, if the event has a class of its own. */
	snprintf(record, sizeof(record), "trace_event_raw_%s", c->site->name);
	snprintf(dynamic, sizeof(dynamic), "__data_loc_%s", name);
	if (!target_find_struct(c->target, c->site->place.module, record, &type, NULL) &&
	    (type_find_member(type, name, &member) || type_find_member(type, dynamic, &member)))
		return "SYSTEM";
	return NULL;
}

static int refuse_name(struct compiler *c, const struct unknown_name *name)
{
	const char *system = NULL;

	/* The search is slow, and a glob asks for no message about most of its matches. */
	if (compiler_error(c) && !find_argument(c, name->expr->name))
		system = system_with_field(c, name->text);
	if (!system)
		return refuse_argument(c, name);
	return show_prototype(c, FAIL(c, FIELD_OF_EVENT, name->expr->span, name->text, system,
				      c->site->name, name->text));
}

static int begin_plan(struct compiler *c)
{
	const char *name = c->site->name;

	if (!strncmp(name, "sched_", strlen("sched_")) || !strncmp(name, "pelt_", strlen("pelt_")))
		c->builder.header.flags |= TAPLINE_PLAN_SCHEDULER;
	return 0;
}

const struct kind tracepoint_kind = {
	.source = TAPLINE_SOURCE_TRACEPOINT,
	.find = find,
	.letter = 't',
	.group = "tracepoints",
	.print_target = kind_print_symbol,
	.names = &argument_names,
	.refuse_name = refuse_name,
	.first_argument_word = 1, /* after the callback's private data */
	.most_arguments = 12,
	.begin_plan = begin_plan,
};
