// SPDX-License-Identifier: LGPL-2.1-or-later
/* p and r: any instruction, or the exit of any function, with the registers there. */
#include <inttypes.h>

#include "compile/compiler.h"
#include "util/text.h"

/* "perf probe" adds its probes here, and names a variable once for each inlined scope that has it. */
#define PERF_GROUP "probe"

static int find(struct tapline_target *target, const struct syntax *syntax,
		const struct lookup *lookup, struct sites *sites, struct tapline_error **error)
{
	if (!syntax->symbol.length)
		return target_find_kprobe_at(target, syntax->offset, sites, error);
	return target_find_kprobes(target, lookup, syntax->offset, sites, error);
}

static char *name_event(const struct syntax *syntax, const char *function)
{
	char letter = kind_of(syntax)->letter;

	if (!syntax->symbol.length)
		return text_format("%c_0x%016" PRIx64, letter, syntax->offset);
	return text_format("%c_%s_%" PRIu64, letter, function, syntax->offset);
}

const struct kind kprobe_kind = {
	.source = TAPLINE_SOURCE_KPROBE,
	.find = find,
	.letter = 'p',
	.group = "kprobes",
	.name_event = name_event,
	.print_target = kind_print_symbol,
	.names = &argument_names,
	.refuse_name = refuse_argument,
	.most_arguments = TAPLINE_MAX_ARG_WORDS,
	.has_registers = true,
	.group_with_repeats = PERF_GROUP,
};

const struct kind kretprobe_kind = {
	.source = TAPLINE_SOURCE_EXIT,
	.find = find,
	.letter = 'r',
	.group = "kprobes",
	.name_event = name_event,
	.print_target = kind_print_symbol,
	.names = &argument_names,
	.refuse_name = refuse_argument,
	.most_arguments = TAPLINE_MAX_ARG_WORDS,
	.has_registers = true,
	.group_with_repeats = PERF_GROUP,
};
