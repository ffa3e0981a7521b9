// SPDX-License-Identifier: LGPL-2.1-or-later
/* e and SYSTEM:EVENT: a trace event, with the fields of its filled-in record. */
#include "compile/compiler.h"
#include "util/cleanup.h"
#include "util/text.h"

static int find(struct tapline_target *target, const struct syntax *syntax __attribute__((unused)),
		const struct lookup *lookup, struct sites *sites, struct tapline_error **error)
{
	int err = target_find_event_sites(target, lookup, sites, error);

	if (err && lookup->wait)
		error_add_line(
			error,
			"--wait cannot wait for an event, since probing one pins its module; use t");
	return err;
}

static char *name_as_event(const struct site *site)
{
	return text_format("%s/%s", site->event->system, site->name);
}

static void print_target(const struct tapline_probe *probe, FILE *stream)
{
	fprintf(stream, "%s%c%s", probe->site.event->system,
		probe->syntax->kind == PROBE_WHOLE_EVENT ? ':' : '.', probe->symbol);
}

static const struct event_field *find_event_field(const struct compiler *c, struct text_span name)
{
	for (size_t i = 0; i < c->site->event->field_count; i++)
		if (compiler_text_is(c, name, c->site->event->fields[i].name))
			return &c->site->event->fields[i];
	return NULL;
}

static void evaluate_event_field(struct compiler *c, const struct event_field *field,
				 struct datum *datum)
{
	struct datum_shape shape = shape_of_event_field(field);

	shape.declared_in = c->site->event->name;
	shape.declared_as = field->name;
	shape.event_field = field;
	if (c->site->event->is_system_call &&
	    (field->is_common || field->kind != EVENT_FIELD_SCALAR))
		c->builder.header.flags |= TAPLINE_PLAN_WHOLE_RECORD;
	datum_start(datum, (struct tapline_op){ .code = TAPLINE_OP_EVENT }, shape_word());
	if (shape.kind == SHAPE_POINTER)
		shape.inner = target_event_field_type(c->target, c->site->event, field);
	if (field->kind == EVENT_FIELD_SCALAR || field->kind == EVENT_FIELD_ARRAY) {
		datum_point(datum, field->offset, shape);
		return;
	}
	datum_step(datum, (struct tapline_op){ .code = TAPLINE_OP_DYNAMIC,
					       .index = field->kind == EVENT_FIELD_REL_LOC,
					       .operand = field->offset });
	datum_point(datum, 0, shape);
}

static bool has_field(const struct compiler *c, struct text_span name)
{
	return find_event_field(c, name);
}

static int evaluate_field(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	evaluate_event_field(c, find_event_field(c, expr->name), datum);
	return 0;
}

static void suggest_fields(const struct compiler *c, struct suggestion *suggestion)
{
	for (size_t i = 0; i < c->site->event->field_count; i++)
		suggest_offer(suggestion, c->site->event->fields[i].name);
}

static const struct site_names field_names = {
	.has = has_field,
	.evaluate = evaluate_field,
	.suggest = suggest_fields,
	.are_fields = true,
};

static void list_event_fields(struct compiler *c)
{
	AUTO_FREE char *list = NULL;
	struct text text;
	FILE *stream = text_open(&text);

	if (!stream)
		return;
	for (size_t i = 0; i < c->site->event->field_count; i++)
		if (!c->site->event->fields[i].is_common)
			fprintf(stream, " %s", c->site->event->fields[i].name);
	list = text_close(&text);
	if (list && *list)
		error_add_line(compiler_error(c), "Its fields:%s", list);
}

static int refuse_name(struct compiler *c, const struct unknown_name *name)
{
	int err = FAIL_NEAR(c, NO_SUCH_EVENT_FIELD, name->expr->span, name->near,
			    c->site->event->system, c->site->name, name->text);

	explain_foreign_name(c, name);
	list_event_fields(c);
	return err;
}

static int refuse_call(struct compiler *c, struct text_span span)
{
	return FAIL(c, NOT_IN_EVENT, span, TEXT(c, span));
}

static int begin_plan(struct compiler *c)
{
	struct tapline_plan *header = &c->builder.header;
	const struct event *event = c->site->event;
	const char *module = event->place.module;

	header->event_id = event->id;
	if (!strcmp(event->system, "sched"))
		header->flags |= TAPLINE_PLAN_SCHEDULER;
	if (event->is_system_call)
		header->flags |= TAPLINE_PLAN_SYSTEM_CALL;
	if (event->is_synthetic)
		header->flags |= TAPLINE_PLAN_SYNTHETIC;
	/* The record comes through perf, which holds a reference to the event's module. */
	if (!module[0])
		return 0;
	if (c->options->wait)
		return FAIL(c, WAIT_FOR_EVENT, c->syntax->target, event->system, event->name,
			    module, event->name);
	return compiler_warn(
		c,
		"module %s cannot be unloaded while its events are probed; t probes do not pin it",
		module);
}

static int add_event_field(struct compiler *c, const struct event_field *field)
{
	struct value value;

	if (field->kind == EVENT_FIELD_ARRAY && !field->size && !field->is_text)
		return compiler_warn(c, "%s.%s: field %s is left out, since it has no length",
				     c->site->event->system, c->site->name, field->name);
	evaluate_event_field(c, field, &value.datum);
	return add_implicit_field(c, field->name, &value);
}

static int add_all_fields(struct compiler *c)
{
	const struct event *event = c->site->event;
	int err = 0;

	for (size_t i = 0; !err && i < event->field_count; i++)
		if (!event->fields[i].is_common)
			err = add_event_field(c, &event->fields[i]);
	return err;
}

const struct kind event_kind = {
	.source = TAPLINE_SOURCE_EVENT,
	.find = find,
	.letter = 'e',
	.group = "eprobes",
	.print_target = print_target,
	.names = &field_names,
	.refuse_name = refuse_name,
	.refuse_call = refuse_call,
	.begin_plan = begin_plan,
};

const struct kind whole_event_kind = {
	.source = TAPLINE_SOURCE_EVENT,
	.find = find,
	.name_probe = name_as_event,
	.print_target = print_target,
	.names = &field_names,
	.refuse_name = refuse_name,
	.refuse_call = refuse_call,
	.begin_plan = begin_plan,
	.add_fields = add_all_fields,
};
