// SPDX-License-Identifier: LGPL-2.1-or-later
/* profile: whatever each CPU is running, so many times a second. */
#include <inttypes.h>

#include "compile/compiler.h"
#include "util/cleanup.h"

static int find(struct tapline_target *target __attribute__((unused)), const struct syntax *syntax,
		const struct lookup *lookup __attribute__((unused)), struct sites *sites,
		struct tapline_error **error)
{
	struct site *site = APPEND(sites->items, sites->count);

	if (!site)
		return error_no_memory(error);
	*site = (struct site){ "profile", "profile",
			       .place = { "", "", .offset = syntax->offset } };
	return 0;
}

static void print_target(const struct tapline_probe *probe, FILE *stream)
{
	fprintf(stream, "profile %" PRIu64, probe->syntax->offset);
}

static bool has_field(const struct compiler *c, struct text_span name)
{
	return compiler_text_is(c, name, "ip") || compiler_text_is(c, name, "user");
}

static void start_at_ip(const struct compiler *c, struct datum *datum)
{
	enum arch arch = target_arch(c->target);
	int word = abi_find_register(arch, arch == ARCH_X86_64 ? "ip" : "pc");

	datum_start(datum, (struct tapline_op){ TAPLINE_OP_REGISTER, .index = word },
		    shape_integer(FIELD_SYMBOL, 8));
}

/* The kernel's code is in the upper half of memory. */
static int evaluate_field(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	start_at_ip(c, datum);
	if (compiler_text_is(c, expr->name, "ip"))
		return 0;
	datum_take_bits(datum, 63, 1, true);
	datum_step(datum, (struct tapline_op){ TAPLINE_OP_ADD, .operand = 1 });
	datum->shape = shape_integer(FIELD_UNSIGNED, 1);
	datum->width = 8;
	datum->is_zero_extended = true;
	return 0;
}

static void suggest_fields(const struct compiler *c __attribute__((unused)),
			   struct suggestion *suggestion)
{
	suggest_offer(suggestion, "ip");
	suggest_offer(suggestion, "user");
}

static const struct site_names field_names = {
	.has = has_field,
	.evaluate = evaluate_field,
	.suggest = suggest_fields,
};

static int refuse_call(struct compiler *c, struct text_span span)
{
	return FAIL(c, NOT_IN_WAIT, span, TEXT(c, span), "profile", "ip, user, the registers");
}

static int add_default_fields(struct compiler *c)
{
	struct value value;

	if (c->syntax->fetch_count || c->syntax->is_only_counted)
		return 0;
	start_at_ip(c, &value.datum);
	return add_implicit_field(c, "ip", &value);
}

const struct kind profile_kind = {
	.source = TAPLINE_SOURCE_PROFILE,
	.find = find,
	.group = "samples",
	.print_target = print_target,
	.names = &field_names,
	.refuse_name = refuse_argument,
	.refuse_call = refuse_call,
	.has_registers = true,
	.add_fields = add_default_fields,
};
