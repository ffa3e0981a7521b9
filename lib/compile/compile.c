// SPDX-License-Identifier: LGPL-2.1-or-later
/* The passes that make one probe for one site. */
#include <stdarg.h>

#include "abi/record.h"
#include "compile/compiler.h"
#include "kernel/find/source.h"
#include "lang/scanner.h"
#include "util/cleanup.h"
#include "util/text.h"

/* The plan's copy of the text is only for listing, and must leave room for its other strings. */
#define PLAN_TEXT_MAX 16384

struct compiler compiler_init(struct tapline_target *target,
			      const struct tapline_probe_options *options, struct syntax *syntax,
			      struct tapline_error **error)
{
	return (struct compiler){ target, options, syntax, kind_of(syntax),
				  .report = { .origin = &syntax->origin, .error = error } };
}

static int add_warning(struct compiler *c, const char *kind, char *text)
{
	return probe_add_warning(c->probe, kind, text) ? compiler_no_memory(c) : 0;
}

int compiler_warn(struct compiler *c, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = text_format_list(format, arguments);
	va_end(arguments);
	return add_warning(c, format, text);
}

static int warn_of_missing_lines(struct compiler *c, const char *module)
{
	const char *lack = target_lacks_lines(c->target, module);

	return lack ? compiler_warn(c, "some addresses will have no lines, as %s", lack) : 0;
}

static int pass_on_warnings(struct compiler *c)
{
	const struct site *site = c->site;
	int err = 0;

	if (site->warning)
		err = add_warning(c, site->warning_kind, strdup(site->warning));
	if (!err && site->inlining)
		err = compiler_warn(c, "%s", site->inlining);
	if (!err && c->options->lines)
		err = warn_of_missing_lines(c, NULL) ?:
						       warn_of_missing_lines(c, site->place.module);
	return err;
}

int compiler_check_size(struct compiler *c, struct text_span span)
{
	int limit;
	const char *excess = builder_excess(&c->builder, &limit);

	if (c->builder.failed)
		return compiler_no_memory(c);
	if (excess)
		return FAIL(c, PLAN_TOO_BIG, span, limit, excess);
	if (tapline_least_record_size(c->builder.fields, c->builder.field_count) >
	    TAPLINE_RECORD_MAX)
		return FAIL(c, RECORD_TOO_BIG, span, TAPLINE_RECORD_MAX);
	return 0;
}

static char *copy_statement(const struct syntax *syntax)
{
	char *text = span_copy(syntax->origin.text, syntax->span);
	size_t length = 0;
	char quote = '\0';

	/* Outside quotes, any run of blanks is one space. */
	for (const char *at = text; at && *at; at++) {
		if (*at == quote)
			quote = '\0';
		else if (!quote && (*at == '"' || *at == '\''))
			quote = *at;
		if (quote || !is_blank(*at))
			text[length++] = *at;
		else if (!is_blank(at[1]))
			text[length++] = ' ';
	}
	if (text)
		text[length] = '\0';
	return text;
}

static bool copy_optional(char **copy, const char *text)
{
	*copy = text && text[0] ? strdup(text) : NULL;
	return *copy || !text || !text[0];
}

static int name_probe(struct compiler *c)
{
	const struct origin *origin = &c->syntax->origin;
	struct tapline_probe *probe = c->probe;
	const struct site *site = c->site;

	probe->syntax = syntax_hold(c->syntax);
	probe->target = c->target;
	probe->site = *site;
	probe->name = kind_name_probe(c->syntax, site);
	probe->text = copy_statement(c->syntax);
	if (!probe->name || !probe->text || !copy_optional(&probe->origin.text, origin->text) ||
	    !copy_optional(&probe->origin.file, origin->file) ||
	    !copy_optional(&probe->symbol, site->symbol) ||
	    !copy_optional(&probe->module, site->place.module))
		return compiler_no_memory(c);
	probe->event = strchr(probe->name, '/') + 1;
	probe->origin.line = origin->line;
	probe->target_span = c->syntax->target;
	probe->shows_lines = c->options->lines;
	probe->arch = target_arch(c->target);
	return probe_make_title(probe) ? compiler_no_memory(c) : 0;
}

static int begin_plan(struct compiler *c)
{
	const struct prototype *prototype = c->site->offset ? NULL : c->site->prototype;
	struct builder *builder = &c->builder;
	struct tapline_plan *header = &builder->header;

	header->source = c->site->is_at_point ? TAPLINE_SOURCE_KPROBE : c->kind->source;
	header->max_active = c->syntax->max_active;
	header->name = builder_add_string(builder, c->probe->name, strlen(c->probe->name));
	header->text = builder_add_string(builder, c->probe->text,
					  strnlen(c->probe->text, PLAN_TEXT_MAX));
	header->flags = c->options->wait ? TAPLINE_PLAN_WAIT : 0;
	c->probe->wants_kretprobe = c->options->kretprobe && header->source == TAPLINE_SOURCE_EXIT;
	if (prototype && prototype->words_known && prototype->word_count <= TAPLINE_MAX_ARG_WORDS) {
		header->arg_words = prototype->word_count;
		header->flags |= TAPLINE_PLAN_PROTOTYPE;
	}
	builder_add_place(builder, &c->site->place);
	return c->kind->begin_plan ? c->kind->begin_plan(c) : 0;
}

static int check_kprobe(struct compiler *c)
{
	enum kprobe_hazard hazard = c->builder.header.source == TAPLINE_SOURCE_KPROBE ?
					    site_kprobe_hazard(c->target, c->site) :
					    HAZARD_NONE;

	if (hazard == HAZARD_NONE)
		return 0;
	return FAIL(c, LAST_FUNCTION, c->syntax->target, c->site->symbol, c->site->place.module,
		    hazard == HAZARD_POSSIBLE ?
			    "name the module's file with --module, which tells whether it would" :
			    "probe a line elsewhere, or a function that it calls");
}

static int pack(struct compiler *c)
{
	struct tapline_probe *probe = c->probe;
	int err = compiler_check_size(c, c->syntax->span);

	if (!err && c->kind->end_plan)
		err = c->kind->end_plan(c);
	if (err)
		return err;
	probe->plan = builder_pack(&c->builder);
	if (!probe->plan)
		return compiler_no_memory(c);
	for (size_t i = 0; i < probe->field_count; i++) {
		probe->fields[i].location = describe_location(probe,
							      &tapline_plan_fields(probe->plan)[i]);
		if (!probe->fields[i].location)
			return compiler_no_memory(c);
	}
	return 0;
}

static int begin_probe(struct compiler *c)
{
	c->report.diagnostic = DIAG_NONE;
	c->addition = 0;
	c->builder = (struct builder){ 0 };
	c->probe = calloc(1, sizeof(*c->probe));
	return c->probe ? 0 : compiler_no_memory(c);
}

int compile_probe(struct compiler *c)
{
	static int (*const passes[])(struct compiler * c) = {
		begin_probe,	  name_probe,	  begin_plan,	  check_kprobe,
		pass_on_warnings, compile_fields, compile_filter, pack,
	};
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(passes); i++)
		err = passes[i](c);
	builder_release(&c->builder);
	if (err)
		probe_destroy(TAKE(c->probe));
	return err;
}

int compile_resolve(struct compiler *c, const struct addition *addition)
{
	int err = begin_probe(c) ?: compile_addition(c, addition);

	builder_release(&c->builder);
	probe_destroy(TAKE(c->probe));
	return err;
}
