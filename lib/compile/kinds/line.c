// SPDX-License-Identifier: LGPL-2.1-or-later
/* p FILE:LINE: a line of source, with the variables that are in scope there. */
#include "compile/locals.h"
#include "kernel/find/source.h"
#include "lang/scanner.h"
#include "util/cleanup.h"
#include "util/text.h"

static int find(struct tapline_target *target, const struct syntax *syntax,
		const struct lookup *lookup, struct sites *sites, struct tapline_error **error)
{
	return target_find_line(target, lookup, syntax->line, syntax->takes_every_start, sites,
				error);
}

/* The copies of a line lie in many functions, and must all get one name. */
static char *name_event(const struct syntax *syntax, const char *function __attribute__((unused)))
{
	const char *path = syntax->origin.text + syntax->symbol.start;
	const char *slash = memrchr(path, '/', syntax->symbol.length);
	const char *file = slash ? slash + 1 : path;
	int length = (int)(path + syntax->symbol.length - file), most = LIMIT_NAME - 16;
	char *name = text_format("p_%.*s_%u", length < most ? length : most, file, syntax->line);

	for (char *at = name; at && *at; at++)
		if (!is_name_part(*at))
			*at = '_';
	return name;
}

static void print_target(const struct tapline_probe *probe, FILE *stream)
{
	fprintf(stream, "%.*s", SPAN_TEXT(probe->syntax->origin.text, probe->syntax->target));
}

static bool has_local(const struct compiler *c, struct text_span name)
{
	char text[LIMIT_SYMBOL + 1];

	snprintf(text, sizeof(text), "%.*s", TEXT(c, name));
	return site_has_local(c->site, text);
}

static int evaluate_named_local(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	AUTO_FREE char *name = span_copy(compiler_text(c), expr->name);

	return name ? evaluate_local(c, name, expr->span, datum) : compiler_no_memory(c);
}

static void suggest_locals(const struct compiler *c, struct suggestion *suggestion)
{
	site_suggest_local(c->site, suggestion);
}

static const struct site_names local_names = {
	.has = has_local,
	.evaluate = evaluate_named_local,
	.suggest = suggest_locals,
};

static int refuse_name(struct compiler *c, const struct unknown_name *name)
{
	const char *locals;
	int err;

	if (name->expr->kind == EXPR_VARIABLE)
		return refuse_argument(c, name);
	err = FAIL_NEAR(c, NO_SUCH_LOCAL, name->expr->span, name->near, c->site->name, name->text);
	explain_foreign_name(c, name);
	locals = compiler_error(c) ? target_list_locals(c->target, c->site) : "";
	if (*locals)
		error_add_line(compiler_error(c), "This line has %s.", locals);
	if (!name->near)
		error_add_line(compiler_error(c), "For a variable of another file, write @%s.",
			       name->text);
	return err;
}

const struct kind line_kind = {
	.source = TAPLINE_SOURCE_KPROBE,
	.find = find,
	.letter = 'p',
	.group = "kprobes",
	.name_event = name_event,
	.print_target = print_target,
	.names = &local_names,
	.refuse_name = refuse_name,
	.most_arguments = TAPLINE_MAX_ARG_WORDS,
	.has_registers = true,
};
