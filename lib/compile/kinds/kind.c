// SPDX-License-Identifier: LGPL-2.1-or-later
/* The table of kinds, and the rules for names that they share. */
#include "compile/kinds/kind.h"

#include <inttypes.h>

#include "lang/scanner.h"
#include "util/cleanup.h"
#include "util/text.h"

const struct kind *kind_of(const struct syntax *syntax)
{
	/* The second of a row is for a function's exit. */
	static const struct kind *const kinds[][2] = {
		[PROBE_FUNCTION] = { &entry_kind, &exit_kind },
		[PROBE_TRACEPOINT] = { &tracepoint_kind },
		[PROBE_KPROBE] = { &kprobe_kind, &kretprobe_kind },
		[PROBE_LINE] = { &line_kind },
		[PROBE_EVENT] = { &event_kind },
		[PROBE_WHOLE_EVENT] = { &whole_event_kind },
		[PROBE_SYSTEM_CALL] = { &system_call_kind, &system_call_kind },
		[PROBE_WAKEUP] = { &wait_kind },
		[PROBE_OFF_CPU] = { &wait_kind },
		[PROBE_UPROBE] = { &uprobe_kind, &uretprobe_kind },
		[PROBE_USDT] = { &usdt_kind },
		[PROBE_PROFILE] = { &profile_kind },
		[PROBE_MARKER] = { &marker_kind },
	};

	_Static_assert(ARRAY_SIZE(kinds) == PROBE_KIND_COUNT, "each kind needs a row");
	return kinds[syntax->kind][syntax->is_return];
}

static char *make_default_event(const struct syntax *syntax, const char *name)
{
	const struct kind *kind = kind_of(syntax);
	AUTO_FREE char *function = NULL;

	if (!kind->name_event)
		return text_format("%s%s", is_digit(name[0]) ? "_" : "", name);
	/* As in the kernel, a function's name includes its MOD: if that was typed. */
	function = text_format("%.*s%s%s", SPAN_TEXT(syntax->origin.text, syntax->scope),
			       syntax->scope.length ? "_" : "", name);
	return function ? kind->name_event(syntax, function) : NULL;
}

char *kind_name_probe(const struct syntax *syntax, const struct site *site)
{
	const struct kind *kind = kind_of(syntax);
	const char *text = syntax->origin.text;
	AUTO_FREE char *event = NULL;

	if (kind->name_probe)
		return kind->name_probe(site);
	event = syntax->event.length ? span_copy(text, syntax->event) :
				       make_default_event(syntax, site->name);
	if (!event)
		return NULL;
	for (char *at = event; *at; at++)
		if (!is_name_part(*at))
			*at = '_';
	/* The kernel cuts a long name at the same place. */
	if (syntax->group.length)
		return text_format("%.*s/%.*s", SPAN_TEXT(text, syntax->group), LIMIT_NAME, event);
	return text_format("%s/%.*s", kind->group, LIMIT_NAME, event);
}

/* The symbol of an inlined copy is its caller's, so then only the line or the event has the name. */
static const char *function_of(const struct syntax *syntax, const struct tapline_probe *probe,
			       int *length)
{
	const char *typed = syntax->origin.text + syntax->symbol.start;

	*length = (int)strcspn(probe->symbol, ".");
	if (syntax->kind != PROBE_FUNCTION || syntax->is_return)
		return probe->symbol;
	if (!syntax->is_glob) {
		*length = (int)(span_find(syntax->origin.text, syntax->symbol, ".@") -
				syntax->symbol.start);
		return typed;
	}
	if (strlen(probe->event) == LIMIT_NAME ||
	    strlen(probe->event) <= syntax->scope.length + strlen("___entry"))
		return probe->symbol;
	typed = probe->event + syntax->scope.length + 1;
	*length = (int)(strlen(typed) - strlen("__entry"));
	return typed;
}

int kind_title_probe(const struct syntax *syntax, const struct tapline_probe *probe, char **title)
{
	const char *module = probe->module, *symbol;
	const struct kind *kind = kind_of(syntax);
	AUTO_FREE char *function = NULL;
	AUTO_FREE char *event = NULL;
	bool shows_module;
	int length;

	if (!kind->name_event || syntax->event.length ||
	    (!syntax->scope.length && strlen(probe->event) != LIMIT_NAME))
		return 0;
	symbol = function_of(syntax, probe, &length);
	shows_module = syntax->scope.length && module &&
		       strncmp(symbol, module, strlen(module)) != 0;
	function = text_format("%s%s%.*s", shows_module ? module : "", shows_module ? ":" : "",
			       length, symbol);
	event = function ? kind->name_event(syntax, function) : NULL;
	*title = event ? text_format("%.*s%s", (int)(probe->event - probe->name), probe->name,
				     event) :
			 NULL;
	return *title ? 0 : -ENOMEM;
}

void kind_print_head(const struct tapline_probe *probe, FILE *stream)
{
	const struct kind *kind = kind_of(probe->syntax);

	if (kind->letter) {
		putc(kind->letter, stream);
		if (probe->syntax->max_active)
			fprintf(stream, "%" PRIu32, probe->syntax->max_active);
		fprintf(stream, ":%s ", probe->name);
	}
	if (kind->word)
		fprintf(stream, "%s:%s ", kind->word, probe->name);
	kind->print_target(probe, stream);
}

void kind_print_symbol(const struct tapline_probe *probe, FILE *stream)
{
	const struct syntax *syntax = probe->syntax;
	const char *text = syntax->origin.text;

	if (!syntax->symbol.length) {
		fprintf(stream, "0x%" PRIx64, syntax->offset);
		return;
	}
	/* Each match of a glob is listed under its own name. */
	if (syntax->is_glob && !probe->is_listed_as_typed) {
		if (syntax->scope.length || probe->module)
			fprintf(stream, "%s:", probe->module ?: "vmlinux");
		fputs(probe->site.is_at_point ? probe->site.name : probe->symbol, stream);
	} else {
		fprintf(stream, "%.*s%s%.*s", SPAN_TEXT(text, syntax->scope),
			syntax->scope.length ? ":" : "", SPAN_TEXT(text, syntax->symbol));
	}
	if (syntax->offset)
		fprintf(stream, "+%" PRIu64, syntax->offset);
}
