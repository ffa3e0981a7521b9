// SPDX-License-Identifier: LGPL-2.1-or-later
/* usdt: a program's static probe. Its note says where each argument is, and gives it no name. */
#include "compile/kinds/uprobe.h"
#include "util/cleanup.h"

static int find(struct tapline_target *target, const struct syntax *syntax,
		const struct lookup *lookup, struct sites *sites, struct tapline_error **error)
{
	AUTO_FREE char *path = span_copy(syntax->origin.text, syntax->path);
	const struct user_lookup wanted = { path, lookup->module, .name = lookup->name };

	return path ? target_find_usdt(target, &wanted, sites, error) : error_no_memory(error);
}

static void print_target(const struct tapline_probe *probe, FILE *stream)
{
	const struct user_site *site = probe->site.user;

	fprintf(stream, "%s:%s:%s", site->file->path,
		uprobe_can_print(site->note.provider) ? site->note.provider : "*",
		uprobe_can_print(site->note.name) ? site->note.name : "*");
}

static size_t list_arguments(const struct compiler *c,
			     struct usdt_argument arguments[USDT_MAX_ARGUMENTS])
{
	return usdt_parse_arguments(c->site->user->file, c->site->user->note.arguments, arguments);
}

static void add_term(struct datum *datum, struct tapline_op start, uint8_t scale)
{
	bool is_first = !datum->op_count;

	datum_step(datum, start);
	if (scale > 1) {
		datum_step(datum, (struct tapline_op){ TAPLINE_OP_CONSTANT, .operand = scale });
		datum_step(datum, (struct tapline_op){ .code = TAPLINE_OP_MULTIPLY });
	}
	if (!is_first)
		datum_step(datum, (struct tapline_op){ .code = TAPLINE_OP_PLUS });
}

static void evaluate_operand(const struct compiler *c, const struct usdt_argument *argument,
			     struct datum *datum)
{
	struct datum_shape shape =
		shape_integer(argument->is_signed ? FIELD_SIGNED : FIELD_UNSIGNED, argument->size);
	uint64_t offset = argument->offset - (argument->is_in_file ? c->site->user->address : 0);
	const struct tapline_op constant = { TAPLINE_OP_CONSTANT, .operand = offset };

	datum_start(datum, constant, shape_word());
	datum->op_count = 0;
	if (argument->is_in_file)
		add_term(datum, (struct tapline_op){ .code = TAPLINE_OP_PLACE }, 1);
	if (argument->base != NO_REGISTER)
		add_term(datum, (struct tapline_op){ TAPLINE_OP_REGISTER, .index = argument->base },
			 1);
	if (argument->index != NO_REGISTER)
		add_term(datum,
			 (struct tapline_op){ TAPLINE_OP_REGISTER, .index = argument->index },
			 argument->scale);
	if (!datum->op_count) {
		datum_step(datum, constant);
		offset = 0;
	}
	if (argument->is_in_memory) {
		datum_point(datum, offset, shape);
		datum_load(datum);
		return;
	}
	if (offset)
		datum_step(datum, (struct tapline_op){ TAPLINE_OP_ADD, .operand = offset });
	if (argument->base_shift)
		datum_take_bits(datum, argument->base_shift, 8, false);
	datum_convert(datum, shape);
}

static int evaluate_nth(struct compiler *c, uint64_t number, struct text_span span,
			struct datum *datum)
{
	struct usdt_argument arguments[USDT_MAX_ARGUMENTS];
	size_t count = list_arguments(c, arguments);

	if (!number)
		return FAIL(c, BAD_ARGUMENT_NUMBER, span, count ? (int)count : 1);
	if (number > count)
		return FAIL(c, TOO_FEW_ARGUMENTS, span, c->site->symbol, count,
			    count == 1 ? "" : "s");
	if (arguments[number - 1].trouble)
		return FAIL(c, UNREADABLE, span, TEXT(c, span), arguments[number - 1].trouble);
	evaluate_operand(c, &arguments[number - 1], datum);
	return 0;
}

static int add_all(struct compiler *c)
{
	struct usdt_argument arguments[USDT_MAX_ARGUMENTS];
	size_t count = list_arguments(c, arguments);
	int err = 0;

	for (size_t i = 0; !err && i < count; i++) {
		struct value value;
		char label[32];

		snprintf(label, sizeof(label), "$arg%zu", i + 1);
		if (arguments[i].trouble) {
			err = compiler_warn(c, "%s of %s is left out: %s", label, c->site->symbol,
					    arguments[i].trouble);
			continue;
		}
		evaluate_operand(c, &arguments[i], &value.datum);
		err = add_implicit_field(c, label, &value);
	}
	return err;
}

static int add_default_fields(struct compiler *c)
{
	return c->syntax->fetch_count || c->syntax->is_only_counted ? 0 : add_all(c);
}

static int refuse_call(struct compiler *c, struct text_span span)
{
	return FAIL(c, NOT_IN_WAIT, span, TEXT(c, span), "a static probe", "$arg1 and so on");
}

const struct kind usdt_kind = {
	.source = TAPLINE_SOURCE_UPROBE,
	.find = find,
	.word = USDT_WORD,
	.group = "usdt",
	.print_target = print_target,
	.names = &argument_names,
	.refuse_name = refuse_argument,
	.refuse_call = refuse_call,
	.evaluate_nth = evaluate_nth,
	.add_all_arguments = add_all,
	.has_registers = true,
	.begin_plan = uprobe_begin_plan,
	.add_fields = add_default_fields,
	.end_plan = uprobe_end_plan,
};
