// SPDX-License-Identifier: LGPL-2.1-or-later
/* f: the entry or the exit of a function that ftrace can hook. */
#include "compile/compiler.h"
#include "kernel/find/source.h"
#include "util/text.h"

static int find(struct tapline_target *target, const struct syntax *syntax,
		const struct lookup *lookup, struct sites *sites, struct tapline_error **error)
{
	if (lookup->inlined && !syntax->is_return)
		return target_find_every_copy(target, lookup, sites, error);
	return target_find_functions(target, lookup, sites, error);
}

static char *name_event(const struct syntax *syntax, const char *function)
{
	return text_format("%s__%s", function, syntax->is_return ? "exit" : "entry");
}

static void print_exit(const struct tapline_probe *probe, FILE *stream)
{
	kind_print_symbol(probe, stream);
	fputs("%return", stream);
}

const struct kind entry_kind = {
	.source = TAPLINE_SOURCE_ENTRY,
	.find = find,
	.letter = 'f',
	.group = "fprobes",
	.name_event = name_event,
	.print_target = kind_print_symbol,
	.names = &argument_names,
	.refuse_name = refuse_argument,
	.most_arguments = TAPLINE_MAX_ARG_WORDS,
};

const struct kind exit_kind = {
	.source = TAPLINE_SOURCE_EXIT,
	.find = find,
	.letter = 'f',
	.group = "fprobes",
	.name_event = name_event,
	.print_target = print_exit,
	.names = &argument_names,
	.refuse_name = refuse_argument,
	.most_arguments = TAPLINE_MAX_ARG_WORDS,
};
