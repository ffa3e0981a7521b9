// SPDX-License-Identifier: LGPL-2.1-or-later
/* wakeup and offcpu: a task's wait for a CPU. The hit is in that task, once it runs. */
#include "compile/compiler.h"
#include "util/cleanup.h"

#define ARRIVAL_FUNCTION "finish_task_switch"
#define ARRIVAL_TRACEPOINT "sched_exit"

#define MEMBER(name)                                       \
#name, offsetof(struct tapline_wait_record, name), \
		sizeof(((struct tapline_wait_record *)NULL)->name)

static const struct wait_field {
	enum probe_kind kind;
	const char *name;
	size_t offset;
	size_t size;
	const char *text_type; /* NULL for a number */
} wait_fields[] = {
	{ PROBE_WAKEUP, MEMBER(waker), NULL },
	{ PROBE_WAKEUP, MEMBER(waker_comm), "char[16]" },
	{ PROBE_OFF_CPU, MEMBER(state), "char[4]" },
};

static const char *word_of(const struct syntax *syntax)
{
	return syntax->kind == PROBE_WAKEUP ? "wakeup" : "offcpu";
}

/* The function runs before any interrupt can, but a compiler may have inlined it. */
static int find_arrival(struct tapline_target *target, struct sites *sites)
{
	struct lookup lookup = { .module = "vmlinux", .name = ARRIVAL_FUNCTION };
	int err = target_find_functions(target, &lookup, sites, NULL);

	if (err == -ENOMEM || (!err && sites->count == 1 && !sites->items->inlining))
		return err;
	free(sites->items);
	*sites = (struct sites){ 0 };
	lookup.name = ARRIVAL_TRACEPOINT;
	return target_find_tracepoints(target, &lookup, sites, NULL);
}

static int find(struct tapline_target *target, const struct syntax *syntax,
		const struct lookup *lookup __attribute__((unused)), struct sites *sites,
		struct tapline_error **error)
{
	int err = find_arrival(target, sites);

	/* BTF has no word of a function that the compiler has renamed. */
	if (err && err != -ENOMEM && !target_is_live(target)) {
		struct site *site = APPEND(sites->items, sites->count);

		if (site)
			*site = (struct site){ .symbol = ARRIVAL_FUNCTION,
					       .place = { "", ARRIVAL_FUNCTION, .offset = 0 } };
		err = site ? 0 : -ENOMEM;
	}
	if (err == -ENOMEM)
		return error_no_memory(error);
	if (err) {
		error_usage(error, err,
			    "%s needs the function " ARRIVAL_FUNCTION
			    " or the tracepoint " ARRIVAL_TRACEPOINT
			    ", and this kernel has neither",
			    word_of(syntax));
		error_add_line(error, "Pair the scheduler's tracepoints yourself, with --until.");
		return err;
	}
	*sites->items = (struct site){ word_of(syntax), sites->items->symbol,
				       .place = sites->items->place };
	return 0;
}

static void print_target(const struct tapline_probe *probe, FILE *stream)
{
	fputs(word_of(probe->syntax), stream);
}

static const struct wait_field *find_field(const struct compiler *c, struct text_span name)
{
	for (size_t i = 0; i < ARRAY_SIZE(wait_fields); i++)
		if (wait_fields[i].kind == c->syntax->kind &&
		    compiler_text_is(c, name, wait_fields[i].name))
			return &wait_fields[i];
	return NULL;
}

static bool has_field(const struct compiler *c, struct text_span name)
{
	return find_field(c, name);
}

static void point_at(const struct wait_field *field, struct datum *datum)
{
	datum_start(datum, (struct tapline_op){ .code = TAPLINE_OP_EVENT }, shape_word());
	datum_point(datum, field->offset,
		    field->text_type ? shape_text(field->size, field->text_type) :
				       shape_integer(FIELD_SIGNED, field->size));
}

static int evaluate_field(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	point_at(find_field(c, expr->name), datum);
	return 0;
}

static void suggest_fields(const struct compiler *c, struct suggestion *suggestion)
{
	for (size_t i = 0; i < ARRAY_SIZE(wait_fields); i++)
		if (wait_fields[i].kind == c->syntax->kind)
			suggest_offer(suggestion, wait_fields[i].name);
}

static const struct site_names field_names = {
	.has = has_field,
	.evaluate = evaluate_field,
	.suggest = suggest_fields,
};

static int refuse_call(struct compiler *c, struct text_span span)
{
	return FAIL(c, NOT_IN_WAIT, span, TEXT(c, span), word_of(c->syntax),
		    c->syntax->kind == PROBE_WAKEUP ? "waker, waker_comm, $duration" :
						      "state, $duration");
}

static int begin_plan(struct compiler *c)
{
	if (c->syntax->kind == PROBE_OFF_CPU)
		c->builder.header.flags |= TAPLINE_PLAN_OFF_CPU;
	if (!strncmp(c->site->symbol, ARRIVAL_TRACEPOINT, strlen(ARRIVAL_TRACEPOINT)))
		c->builder.header.flags |= TAPLINE_PLAN_BY_TRACEPOINT;
	return 0;
}

static int add_default_fields(struct compiler *c)
{
	struct value value;
	int err = 0;

	if (c->syntax->fetch_count || c->syntax->is_only_counted)
		return 0;
	for (size_t i = 0; !err && i < ARRAY_SIZE(wait_fields); i++) {
		if (wait_fields[i].kind != c->syntax->kind)
			continue;
		point_at(&wait_fields[i], &value.datum);
		err = add_implicit_field(c, wait_fields[i].name, &value);
	}
	datum_start(&value.datum, (struct tapline_op){ .code = TAPLINE_OP_DURATION },
		    shape_integer(FIELD_UNSIGNED, 8));
	return err ?: add_implicit_field(c, "$duration", &value);
}

const struct kind wait_kind = {
	.source = TAPLINE_SOURCE_WAIT,
	.find = find,
	.group = "waits",
	.print_target = print_target,
	.names = &field_names,
	.refuse_name = refuse_argument,
	.refuse_call = refuse_call,
	.begin_plan = begin_plan,
	.add_fields = add_default_fields,
};
