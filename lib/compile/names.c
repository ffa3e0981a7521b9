// SPDX-License-Identifier: LGPL-2.1-or-later
/* What NAME and $NAME stand for. */
#include "compile/compiler.h"
#include "util/cleanup.h"
#include "util/text.h"

/* The kernel's own bound: the words of a 16 KiB stack. */
#define LAST_STACK_WORD 2048

struct builtin {
	const char *name;
	enum tapline_opcode code;
	/* NULL for a name that the kernel's filters know it by, which is never suggested. */
	const char *meaning;
};

static const struct builtin builtins[] = {
	{ "$pid", TAPLINE_OP_PID, "the process's id" },
	{ "$tid", TAPLINE_OP_TID, "the thread's id" },
	{ "$cpu", TAPLINE_OP_CPU, "the CPU's number" },
	{ "$time", TAPLINE_OP_TIME, "CLOCK_MONOTONIC in ns" },
	{ "$comm", TAPLINE_OP_COMM, "the task's name" },
	{ "$current", TAPLINE_OP_CURRENT, "the task's struct task_struct *" },
	{ "$caller", TAPLINE_OP_CALLER, "the return address" },
	{ "$stack", TAPLINE_OP_STACK, "the stack pointer" },
	{ "$duration", TAPLINE_OP_DURATION, "the ns since the function's entry" },
	{ "$retval", TAPLINE_OP_RETVAL, "the function's result" },
	{ "$COMM", TAPLINE_OP_COMM, NULL },
	{ "$CPU", TAPLINE_OP_CPU, NULL },
	{ "$common_cpu", TAPLINE_OP_CPU, NULL },
	{ "$common_pid", TAPLINE_OP_TID, NULL },
	{ "$common_comm", TAPLINE_OP_COMM, NULL },
};

/* Other tracers' variables. Several are one letter away from one of ours that means another thing. */
static const struct {
	const char *name;
	const char *spelling;
} foreign_variables[] = {
	{ "uid", "$current->cred->uid" },
	{ "euid", "$current->cred->euid" },
	{ "gid", "$current->cred->gid" },
	{ "egid", "$current->cred->egid" },
	{ "ppid", "$current->real_parent->tgid" },
	{ "cgroup", "$current->cgroups->dfl_cgrp->kn->id" },
	{ "tgid", "$pid" },
	{ "nsecs", "$time" },
	{ "curtask", "$current" },
	{ "execname", "$comm" },
	{ "return", "$retval" },
	{ "kstack", "the option --stack" },
	{ "arg0", "$arg1, since arguments count from 1" },
	{ "args", "$arg*" },
	{ "params", "$arg*" },
};

static const struct builtin *find_builtin(const struct compiler *c, struct span name)
{
	for (size_t i = 0; i < ARRAY_SIZE(builtins); i++)
		if (compiler_text_is(c, name, builtins[i].name + 1))
			return &builtins[i];
	return NULL;
}

/* A bare "stack" could be taken for --stack, so that one keeps its $. */
static const struct builtin *find_loose_builtin(const struct compiler *c, struct span name)
{
	const struct builtin *builtin = c->names_are_loose ? find_builtin(c, name) : NULL;

	return builtin && builtin->code != TAPLINE_OP_STACK ? builtin : NULL;
}

static const struct event_field *find_event_field(const struct compiler *c, struct span name)
{
	for (size_t i = 0; c->event && i < c->event->field_count; i++)
		if (compiler_text_is(c, name, c->event->fields[i].name))
			return &c->event->fields[i];
	return NULL;
}

const struct fetch *find_recorded(const struct compiler *c, const struct expr *expr)
{
	const struct syntax *syntax = &c->line->syntax;
	const char *wanted = c->source->origin.text + expr->span.start;

	/* As in the kernel, an event's filter is about that event's own fields. */
	if (!c->names_are_loose || (expr->kind == EXPR_NAME && find_event_field(c, expr->name)))
		return NULL;
	for (size_t i = 0; i < syntax->fetch_count; i++) {
		const struct fetch *fetch = &syntax->fetches[i];
		struct span label = fetch->name.length ? fetch->name : fetch->expr->span;

		if (label.length == expr->span.length &&
		    !memcmp(syntax->text + label.start, wanted, label.length))
			return fetch;
	}
	return NULL;
}

bool name_is_value(const struct compiler *c, const struct expr *expr)
{
	return find_recorded(c, expr) || find_argument(c, expr->name) ||
	       find_event_field(c, expr->name) || find_loose_builtin(c, expr->name);
}

void suggest_values(const struct compiler *c, struct suggestion *suggestion)
{
	const struct prototype *prototype = c->site ? c->site->prototype : NULL;
	const struct syntax *syntax = &c->line->syntax;

	for (size_t i = 0; prototype && i < prototype->argument_count; i++)
		suggest_offer(suggestion, prototype->arguments[i].name);
	for (size_t i = 0; c->event && i < c->event->field_count; i++)
		suggest_offer(suggestion, c->event->fields[i].name);
	for (size_t i = 0; c->names_are_loose && i < syntax->fetch_count; i++)
		if (syntax->fetches[i].name.length)
			suggest_offer_part(suggestion, syntax->text + syntax->fetches[i].name.start,
					   syntax->fetches[i].name.length);
	for (size_t i = 0; c->names_are_loose && i < ARRAY_SIZE(builtins); i++)
		if (builtins[i].meaning)
			suggest_offer(suggestion, builtins[i].name + 1);
}

void evaluate_event_field(struct compiler *c, const struct event_field *field, struct datum *datum)
{
	struct shape shape = shape_of_event_field(field);

	if (c->event->is_system_call && (field->is_common || field->kind != EVENT_FIELD_SCALAR))
		c->builder.header.flags |= TAPLINE_PLAN_WHOLE_RECORD;
	datum_start(datum, (struct tapline_op){ .code = TAPLINE_OP_EVENT }, shape_word());
	if (shape.kind == SHAPE_POINTER)
		shape.inner = target_event_field_type(c->target, c->event, field);
	if (field->kind == EVENT_FIELD_SCALAR || field->kind == EVENT_FIELD_ARRAY) {
		datum_point(datum, field->offset, shape);
		return;
	}
	datum_step(datum, (struct tapline_op){ .code = TAPLINE_OP_DYNAMIC,
					       .index = field->kind == EVENT_FIELD_REL_LOC,
					       .operand = field->offset });
	datum_point(datum, 0, shape);
}

static int evaluate_current(struct compiler *c, struct datum *datum)
{
	struct type task = { 0 };

	/* Without its type, it is still an address. */
	if (target_find_struct(c->target, NULL, "task_struct", &task, NULL) == -ENOMEM)
		return compiler_no_memory(c);
	datum_start(datum, (struct tapline_op){ .code = TAPLINE_OP_CURRENT }, shape_pointer(task));
	return 0;
}

static int evaluate_stack(struct compiler *c, struct span span, struct datum *datum)
{
	if (c->event)
		return FAIL(c, NOT_IN_EVENT, span, TEXT(c, span));
	datum_start(datum, (struct tapline_op){ .code = TAPLINE_OP_STACK }, shape_word());
	return 0;
}

static int evaluate_builtin(struct compiler *c, const struct builtin *builtin, struct span span,
			    struct datum *datum)
{
	struct tapline_op op = { .code = builtin->code };

	if ((op.code == TAPLINE_OP_RETVAL || op.code == TAPLINE_OP_DURATION) &&
	    !c->line->syntax.is_return)
		return FAIL(c, NOT_AT_EXIT, span, TEXT(c, span));
	switch (op.code) {
	case TAPLINE_OP_RETVAL:
		return evaluate_result(c, span, datum);
	case TAPLINE_OP_CURRENT:
		return evaluate_current(c, datum);
	case TAPLINE_OP_STACK:
		return evaluate_stack(c, span, datum);
	case TAPLINE_OP_CALLER:
		datum_start(datum, op, shape_integer(FIELD_SYMBOL, 8));
		return require_entry(c, span);
	case TAPLINE_OP_COMM:
		datum_start(datum, op, shape_word());
		datum_point(datum, 0, shape_text(16, "char[16]"));
		datum->is_only_text = true;
		return 0;
	case TAPLINE_OP_TIME:
	case TAPLINE_OP_DURATION:
		datum_start(datum, op, shape_integer(FIELD_UNSIGNED, 8));
		return 0;
	default:
		datum_start(datum, op, shape_integer(FIELD_SIGNED, 4));
		datum->is_zero_extended = datum->is_sign_extended = true;
		return 0;
	}
}

/* The system of the tracepoint's event if that has such a field; otherwise NULL. */
static const char *system_with_field(struct compiler *c, const char *name)
{
	char record[LIMIT_SYMBOL + 32], dynamic[LIMIT_SYMBOL + 32];
	struct events events = { 0 };
	const char *system = NULL;
	struct member member;
	struct type type;

	if (c->line->syntax.kind != PROBE_TRACEPOINT)
		return NULL;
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
	if (!target_find_struct(c->target, compiler_scope(c), record, &type, NULL) &&
	    (type_find_member(type, name, &member) || type_find_member(type, dynamic, &member)))
		return "SYSTEM";
	return NULL;
}

static void list_event_fields(struct compiler *c)
{
	AUTO_FREE char *list = NULL;
	struct text text;
	FILE *stream = text_open(&text);

	if (!stream)
		return;
	for (size_t i = 0; i < c->event->field_count; i++)
		if (!c->event->fields[i].is_common)
			fprintf(stream, " %s", c->event->fields[i].name);
	list = text_close(&text);
	if (list && *list)
		error_add_line(compiler_error(c), "Its fields:%s", list);
}

/* NULL unless another tracer has such a variable. */
static const char *respell_variable(const struct compiler *c, struct span name)
{
	for (size_t i = 0; i < ARRAY_SIZE(foreign_variables); i++)
		if (compiler_text_is(c, name, foreign_variables[i].name))
			return foreign_variables[i].spelling;
	return NULL;
}

/* A suggestion may differ by one letter and give other data, so it comes with its meaning. */
static int explain_suggestion(struct compiler *c, const char *near, int err)
{
	for (size_t i = 0; near && i < ARRAY_SIZE(builtins); i++)
		if (builtins[i].meaning && !strcmp(near + (*near == '$'), builtins[i].name + 1))
			error_add_line(compiler_error(c), "%s is %s.", builtins[i].name,
				       builtins[i].meaning);
	return err;
}

static int refuse_variable(struct compiler *c, const struct expr *expr)
{
	AUTO_FREE char *typed = span_copy(c->source->origin.text, expr->span);
	const struct argument *argument = find_argument(c, expr->name);
	struct suggestion suggestion;
	const char *near;

	if (!typed)
		return compiler_no_memory(c);
	suggest_init(&suggestion, typed);
	for (size_t i = 0; i < ARRAY_SIZE(builtins); i++)
		if (builtins[i].meaning)
			suggest_offer(&suggestion, builtins[i].name);
	suggest_offer(&suggestion, "$arg*");
	if (argument)
		return FAIL_NEAR(c, NO_SUCH_VARIABLE, expr->span, argument->name, typed);
	near = suggest_best(&suggestion);
	return explain_suggestion(c, near, FAIL_NEAR(c, NO_SUCH_VARIABLE, expr->span, near, typed));
}

static int refuse_name(struct compiler *c, const struct expr *expr)
{
	AUTO_FREE char *name = span_copy(c->source->origin.text, expr->name);
	const struct builtin *builtin = find_builtin(c, expr->name);
	struct suggestion suggestion;
	const char *system, *near, *spelling = respell_variable(c, expr->name);
	int err;

	if (!name)
		return compiler_no_memory(c);
	suggest_init(&suggestion, name);
	suggest_values(c, &suggestion);
	near = builtin ? builtin->name : spelling ? NULL : suggest_best(&suggestion);
	if (c->event) {
		err = FAIL_NEAR(c, NO_SUCH_EVENT_FIELD, expr->span, near, c->event->system,
				c->event->name, name);
		if (spelling)
			error_add_line(compiler_error(c), "For what other tracers call %s, use %s.",
				       name, spelling);
		list_event_fields(c);
		return err;
	}
	/* Nobody reads why a glob's later matches are refused, and there may be thousands. */
	system = compiler_error(c) && !find_argument(c, expr->name) ? system_with_field(c, name) :
								      NULL;
	if (system)
		return show_prototype(c, FAIL(c, FIELD_OF_EVENT, expr->span, name, system,
					      c->site->name, name));
	if (spelling && !find_argument(c, expr->name) && expr->kind == EXPR_VARIABLE)
		return FAIL(c, FOREIGN_VARIABLE, expr->span, TEXT(c, expr->span), spelling);
	if (expr->kind == EXPR_VARIABLE)
		return refuse_variable(c, expr);
	err = require_prototype(c, expr->span);
	if (err)
		return err;
	err = FAIL_NEAR(c, NO_SUCH_ARGUMENT, expr->span, near, compiler_subject(c), name);
	if (spelling)
		error_add_line(compiler_error(c), "For what other tracers call %s, use %s.", name,
			       spelling);
	return show_prototype(c, explain_suggestion(c, near, err));
}

int evaluate_name(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	const struct event_field *field = find_event_field(c, expr->name);
	const struct argument *argument = find_argument(c, expr->name);
	const struct builtin *builtin = find_loose_builtin(c, expr->name);
	const struct fetch *recorded = find_recorded(c, expr);

	if (recorded)
		return evaluate_recorded(c, recorded->expr, datum);
	if (argument)
		return evaluate_argument(c, argument, expr->span, datum);
	if (field) {
		evaluate_event_field(c, field, datum);
		return 0;
	}
	return builtin ? evaluate_builtin(c, builtin, expr->span, datum) : refuse_name(c, expr);
}

static int evaluate_stack_word(struct compiler *c, uint64_t number, struct span span,
			       struct datum *datum)
{
	int err = evaluate_stack(c, span, datum);

	if (err)
		return err;
	if (number > LAST_STACK_WORD)
		return FAIL(c, BAD_STACK_NUMBER, span, LAST_STACK_WORD);
	datum_point(datum, 8 * number, shape_word());
	return load_scalar(c, span, datum);
}

int evaluate_variable(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	const struct event_field *field = find_event_field(c, expr->name);
	const struct builtin *builtin = find_builtin(c, expr->name);
	uint64_t number;

	if (field) {
		evaluate_event_field(c, field, datum);
		return 0;
	}
	if (builtin)
		return evaluate_builtin(c, builtin, expr->span, datum);
	if (span_is_numbered(c->source->origin.text, expr->name, "arg", &number))
		return evaluate_nth_argument(c, number, expr->span, datum);
	if (span_is_numbered(c->source->origin.text, expr->name, "stack", &number))
		return evaluate_stack_word(c, number, expr->span, datum);
	return refuse_name(c, expr);
}
