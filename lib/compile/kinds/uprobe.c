// SPDX-License-Identifier: LGPL-2.1-or-later
/* p and r with a path: an instruction of a program or library, or the exit of its function. */
#include "compile/kinds/uprobe.h"

#include <inttypes.h>

#include "lang/scanner.h"
#include "util/cleanup.h"
#include "util/text.h"

static int find(struct tapline_target *target, const struct syntax *syntax,
		const struct lookup *lookup, struct sites *sites, struct tapline_error **error)
{
	AUTO_FREE char *path = span_copy(syntax->origin.text, syntax->path);
	const struct user_lookup wanted = {
		path, NULL, lookup->name, syntax->offset, syntax->semaphore, syntax->is_return
	};

	return path ? target_find_uprobes(target, &wanted, sites, error) : error_no_memory(error);
}

/* By its offset, it is named as the kernel would, after the start of its file's name. */
static char *name_event(const struct syntax *syntax, const char *function)
{
	const char *path = syntax->origin.text + syntax->path.start;
	const char *file = (const char *)memrchr(path, '/', syntax->path.length) + 1;

	if (!syntax->symbol.length)
		return text_format("%c_%.*s_0x%" PRIx64, kind_of(syntax)->letter,
				   (int)strcspn(file, ".-_:"), file, syntax->offset);
	if (syntax->offset)
		return text_format("p_%s_%" PRIu64, function, syntax->offset);
	return text_format("%s%s__%s", is_digit(function[0]) ? "_" : "", function,
			   syntax->is_return ? "exit" : "entry");
}

bool uprobe_can_print(const char *name)
{
	for (const char *at = name; *at; at++)
		if (!is_name_part(*at) && *at != '.')
			return false;
	return is_name_start(*name);
}

static void print_target(const struct tapline_probe *probe, FILE *stream)
{
	const struct site *site = &probe->site;

	fprintf(stream, "%s:", site->user->file->path);
	if (!probe->syntax->symbol.length || !uprobe_can_print(site->symbol))
		fprintf(stream, "0x%" PRIx64, site->place.offset);
	else if (site->offset)
		fprintf(stream, "%s+%" PRIu64, site->symbol, site->offset);
	else
		fputs(site->symbol, stream);
	if (site->user->semaphore)
		fprintf(stream, "(0x%" PRIx64 ")", site->user->semaphore);
}

int uprobe_begin_plan(struct compiler *c)
{
	const struct user_site *site = c->site->user;
	const struct user_file *file = site->file;

	if (c->syntax->max_active_span.length)
		return FAIL(c, MAX_ACTIVE_IN_PROGRAM, c->syntax->max_active_span);
	c->builder.header.user = (struct tapline_user_file){
		.inode = file->identity.inode,
		.size = file->identity.size,
		.mtime = file->identity.mtime,
		.path = builder_add_string(&c->builder, file->path, strlen(file->path)),
		.semaphore = site->semaphore,
		.is_function_start = site->is_function_start,
	};
	return 0;
}

static bool may_lead_to_kernel(const struct tapline_op *op)
{
	return op->code == TAPLINE_OP_CURRENT || op->code == TAPLINE_OP_COMM ||
	       op->code == TAPLINE_OP_DATA || op->code == TAPLINE_OP_THIS_CPU ||
	       (op->code == TAPLINE_OP_PLACE && op->index);
}

/* The program chooses its pointers, and one that leads into the kernel is a bad one. */
static void keep_to_user_memory(struct builder *builder, struct tapline_value *value)
{
	struct tapline_op *ops = value->op_count ? builder->ops + value->first_op : NULL;

	for (size_t i = 0; i < value->op_count; i++)
		if (may_lead_to_kernel(&ops[i]))
			return;
	for (size_t i = 0; i < value->op_count; i++)
		if (ops[i].code == TAPLINE_OP_LOAD)
			ops[i].code = TAPLINE_OP_LOAD_USER;
	if (value->kind == TAPLINE_VALUE_STRING || value->kind == TAPLINE_VALUE_BYTES ||
	    value->kind == TAPLINE_VALUE_STRINGS)
		value->flags |= TAPLINE_VALUE_USER;
}

int uprobe_end_plan(struct compiler *c)
{
	unsigned int registers = abi_register_words(target_arch(c->target));
	struct builder *builder = &c->builder;

	for (size_t i = 0; c->syntax->is_return && i < builder->op_count; i++)
		if (builder->ops[i].code == TAPLINE_OP_ARG && builder->ops[i].index >= registers)
			return FAIL(c, STACK_ARGUMENT_AT_RETURN, c->syntax->target, registers);
	for (size_t i = 0; i < builder->test_count; i++) {
		keep_to_user_memory(builder, &builder->tests[i].left);
		keep_to_user_memory(builder, &builder->tests[i].right);
	}
	for (size_t i = 0; i < builder->field_count; i++)
		keep_to_user_memory(builder, &builder->fields[i]);
	return 0;
}

const struct kind uprobe_kind = {
	.source = TAPLINE_SOURCE_UPROBE,
	.find = find,
	.letter = 'p',
	.group = "uprobes",
	.name_event = name_event,
	.print_target = print_target,
	.names = &argument_names,
	.refuse_name = refuse_argument,
	.most_arguments = TAPLINE_MAX_ARG_WORDS,
	.has_registers = true,
	.begin_plan = uprobe_begin_plan,
	.end_plan = uprobe_end_plan,
};

const struct kind uretprobe_kind = {
	.source = TAPLINE_SOURCE_URETPROBE,
	.find = find,
	.letter = 'r',
	.group = "uprobes",
	.name_event = name_event,
	.print_target = print_target,
	.names = &argument_names,
	.refuse_name = refuse_argument,
	.most_arguments = TAPLINE_MAX_ARG_WORDS,
	.has_registers = true,
	.begin_plan = uprobe_begin_plan,
	.end_plan = uprobe_end_plan,
};
