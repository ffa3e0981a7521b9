// SPDX-License-Identifier: LGPL-2.1-or-later
/* The passes that make one probe for one site. */
#include <stdarg.h>

#include "abi/record.h"
#include "compile/compiler.h"
#include "compile/describe.h"
#include "lang/scanner.h"
#include "util/cleanup.h"
#include "util/text.h"

/* The plan's copy of the text is only for listing, and must leave room for its other strings. */
#define PLAN_TEXT_MAX 16384

const char *compiler_scope(const struct compiler *c)
{
	return c->site ? c->site->place.module : c->event->place.module;
}

const char *compiler_subject(const struct compiler *c)
{
	return c->site ? c->site->name : c->event->name;
}

/* Takes @text over. A value that is named twice earns its warning once. */
static int add_warning(struct compiler *c, const char *kind, char *text)
{
	struct tapline_probe *probe = c->probe;
	size_t count = probe->warning_count;
	const char **slot;

	if (text && probe_has_warning(probe, text)) {
		free(text);
		return 0;
	}
	slot = APPEND(probe->warning_kinds, count);
	if (!slot) {
		free(text);
		return compiler_no_memory(c);
	}
	*slot = kind;
	if (strings_adopt(&probe->warnings, &probe->warning_count, text))
		return compiler_no_memory(c);
	return 0;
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

static int pass_on_warnings(struct compiler *c)
{
	const struct site *site = c->site;
	int err = 0;

	if (site && site->warning)
		err = add_warning(c, site->warning_kind, strdup(site->warning));
	if (!err && site && site->inlining)
		err = compiler_warn(c, "%s", site->inlining);
	c->probe->may_be_inlined = site && site->may_be_inlined;
	return err;
}

int compiler_check_size(struct compiler *c, struct span span)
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
	char *text = span_copy(syntax->text, syntax->span);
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
	const struct prototype *prototype = c->site ? c->site->prototype : NULL;
	const char *system = c->site ? NULL : c->event->system;
	const struct syntax *syntax = &c->line->syntax;
	struct tapline_probe *probe = c->probe;

	probe->name = syntax_event_name(syntax, system, compiler_subject(c));
	probe->text = copy_statement(syntax);
	if (!probe->name || !probe->text ||
	    !copy_optional(&probe->origin.text, c->line->origin.text) ||
	    !copy_optional(&probe->origin.file, c->line->origin.file) ||
	    !copy_optional(&probe->symbol, c->site ? c->site->symbol : c->event->name) ||
	    !copy_optional(&probe->system, system) ||
	    !copy_optional(&probe->module, compiler_scope(c)) ||
	    !copy_optional(&probe->prototype, prototype ? prototype->text : NULL))
		return compiler_no_memory(c);
	probe->event = strchr(probe->name, '/') + 1;
	probe->origin.line = c->line->origin.line;
	probe->signature = prototype;
	probe->target_span = syntax->target;
	probe->offset = c->site ? c->site->offset : 0;
	probe->is_waiting = c->site && c->site->place.is_absent;
	probe->arch = target_arch(c->target);
	return probe_make_title(probe, syntax) ? compiler_no_memory(c) : 0;
}

static enum tapline_source source_of(const struct syntax *syntax)
{
	if (syntax->is_return)
		return TAPLINE_SOURCE_EXIT;
	switch (syntax->kind) {
	case PROBE_FUNCTION:
		return TAPLINE_SOURCE_ENTRY;
	case PROBE_TRACEPOINT:
		return TAPLINE_SOURCE_TRACEPOINT;
	case PROBE_KPROBE:
		return TAPLINE_SOURCE_KPROBE;
	default:
		return TAPLINE_SOURCE_EVENT;
	}
}

static bool is_scheduler(const struct compiler *c)
{
	const char *name = compiler_subject(c);

	if (!c->site)
		return !strcmp(c->event->system, "sched");
	return c->line->syntax.kind == PROBE_TRACEPOINT &&
	       (!strncmp(name, "sched_", strlen("sched_")) ||
		!strncmp(name, "pelt_", strlen("pelt_")));
}

static int describe_hook(struct compiler *c)
{
	const struct prototype *prototype = c->site && !c->site->offset ? c->site->prototype : NULL;
	struct builder *builder = &c->builder;
	struct tapline_plan *header = &builder->header;

	header->source = source_of(&c->line->syntax);
	header->max_active = c->line->syntax.max_active;
	header->name = builder_add_string(builder, c->probe->name, strlen(c->probe->name));
	header->text = builder_add_string(builder, c->probe->text,
					  strnlen(c->probe->text, PLAN_TEXT_MAX));
	header->flags = (c->options->wait ? TAPLINE_PLAN_WAIT : 0) |
			(is_scheduler(c) ? TAPLINE_PLAN_SCHEDULER : 0);
	c->probe->wants_kretprobe = c->options->kretprobe && header->source == TAPLINE_SOURCE_EXIT;
	if (prototype && prototype->words_known && prototype->word_count <= TAPLINE_MAX_ARG_WORDS) {
		header->arg_words = prototype->word_count;
		header->flags |= TAPLINE_PLAN_PROTOTYPE;
	}
	builder_add_place(builder, c->site ? &c->site->place : &c->event->place);
	if (!c->site)
		header->event_id = c->event->id;
	if (!c->site && c->event->is_system_call)
		header->flags |= TAPLINE_PLAN_SYSTEM_CALL;
	if (!c->site && c->event->is_synthetic)
		header->flags |= TAPLINE_PLAN_SYNTHETIC;
	return pass_on_warnings(c);
}

/* The only way to an event's filled-in record holds a reference to its module. */
static int check_pinning(struct compiler *c)
{
	const struct event *event = c->event;

	if (!event || !event->place.module[0])
		return 0;
	if (c->options->wait)
		return FAIL(c, WAIT_FOR_EVENT, c->line->syntax.target, event->system, event->name,
			    event->place.module, event->name);
	return compiler_warn(
		c,
		"module %s cannot be unloaded while its events are probed; t probes do not pin it",
		event->place.module);
}

static int pack(struct compiler *c)
{
	struct tapline_probe *probe = c->probe;
	int err = compiler_check_size(c, c->line->syntax.span);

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

int compile_probe(struct compiler *c)
{
	static int (*const passes[])(struct compiler * c) = {
		name_probe, describe_hook, check_pinning, compile_fields, compile_filter, pack,
	};
	int err = 0;

	c->source = c->line;
	c->builder = (struct builder){ 0 };
	c->probe = calloc(1, sizeof(*c->probe));
	if (!c->probe)
		return compiler_no_memory(c);
	for (size_t i = 0; !err && i < ARRAY_SIZE(passes); i++)
		err = passes[i](c);
	builder_release(&c->builder);
	if (err)
		probe_destroy(TAKE(c->probe));
	return err;
}
