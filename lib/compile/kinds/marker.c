// SPDX-License-Identifier: LGPL-2.1-or-later
/* marker: what programs write to trace_marker. */
#include "compile/compiler.h"
#include "util/cleanup.h"

static int find(struct tapline_target *target __attribute__((unused)),
		const struct syntax *syntax __attribute__((unused)),
		const struct lookup *lookup __attribute__((unused)), struct sites *sites,
		struct tapline_error **error)
{
	struct site *site = APPEND(sites->items, sites->count);

	if (!site)
		return error_no_memory(error);
	*site = (struct site){ "marker", "trace_marker", .place = { "", "", .offset = 0 } };
	return 0;
}

static void print_target(const struct tapline_probe *probe __attribute__((unused)), FILE *stream)
{
	fputs("marker", stream);
}

static bool has_field(const struct compiler *c, struct text_span name)
{
	return compiler_text_is(c, name, "text");
}

static void load_member(size_t offset, struct datum *datum)
{
	datum_start(datum, (struct tapline_op){ .code = TAPLINE_OP_EVENT }, shape_word());
	datum_point(datum, offset, shape_integer(FIELD_UNSIGNED, 8));
	datum_load(datum);
}

static int evaluate_text(struct compiler *c, struct text_span span, struct datum *datum)
{
	struct datum length;

	load_member(offsetof(struct tapline_marker_record, length), &length);
	load_member(offsetof(struct tapline_marker_record, text), datum);
	datum_point(datum, 0, shape_text(0, "char[]"));
	return bound_datum(c, span, &length, datum);
}

static int evaluate_field(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	return evaluate_text(c, expr->span, datum);
}

static void suggest_fields(const struct compiler *c __attribute__((unused)),
			   struct suggestion *suggestion)
{
	suggest_offer(suggestion, "text");
}

static const struct site_names field_names = {
	.has = has_field,
	.evaluate = evaluate_field,
	.suggest = suggest_fields,
};

static int refuse_call(struct compiler *c, struct text_span span)
{
	return FAIL(c, NOT_IN_WAIT, span, TEXT(c, span), "marker", "text");
}

static int add_default_fields(struct compiler *c)
{
	struct value value;

	if (c->syntax->fetch_count || c->syntax->is_only_counted)
		return 0;
	return evaluate_text(c, c->syntax->target, &value.datum) ?:
		       add_implicit_field(c, "text", &value);
}

const struct kind marker_kind = {
	.source = TAPLINE_SOURCE_MARKER,
	.find = find,
	.group = "markers",
	.print_target = print_target,
	.names = &field_names,
	.refuse_name = refuse_argument,
	.refuse_call = refuse_call,
	.add_fields = add_default_fields,
};
