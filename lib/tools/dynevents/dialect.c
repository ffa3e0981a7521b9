// SPDX-License-Identifier: LGPL-2.1-or-later
#include "tools/dynevents/dialect.h"

#include <limits.h>
#include <tapline/compat.h>

#include "util/cleanup.h"

static const struct dialect dialects[] = {
	{ .name = "6.12",
	  .longest_field = 63,
	  .deepest_nesting = UINT_MAX,
	  .has_max_active = true },
	{ .name = "7.3",
	  .longest_field = 255,
	  .deepest_nesting = 8,
	  .has_casts = true,
	  .hides_errno = true },
};

const char *tapline_compat_dialect(size_t index)
{
	return index < ARRAY_SIZE(dialects) ? dialects[index].name : NULL;
}

const struct dialect *dialect_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(dialects); i++)
		if (!name || !strcmp(name, dialects[i].name))
			return &dialects[i];
	return NULL;
}

/* Programs search the README for these very strings, to learn what the kernel takes. */
#define MORE "\t           "
#define FUNCTION_PROBE MORE "f[:[<group>/][<event>]] <func-name>[%return] [<args>]\n"
#define TRACEPOINT_PROBE MORE "t[:[<group>/][<event>]] <tracepoint> [<args>]\n"
#define EVENT_PROBE_START MORE "e[:"
#define FIELDS_START "\t fetcharg:"
#define FIELDS_END "<type>\\[<array-size>\\]\n"
#define MEMBERS "->field[->field|.field...]"
#define CAST "[(structname[,field])]"

static void write_fields(const struct dialect *dialect, FILE *stream)
{
	bool casts = dialect->has_casts;
	const char *const pieces[] = {
		FIELDS_START " (%<register>|$<efield>), @<address>, @<symbol>[+|-<offset>],\n",
		MORE "$stack<index>, $stack, $retval, $comm, $arg<N>,",
		casts ? " $current\n" MORE CAST : "\n" MORE,
		"<argname>[" MEMBERS "],\n",
		casts ? MORE CAST "(fetcharg)" MEMBERS ",\n" : "",
		MORE "+|-[u]<offset>(<fetcharg>), \\imm-value, \\\"imm-string\"\n",
		casts ? MORE "this_cpu_read(<fetcharg>), this_cpu_ptr(<fetcharg>)\n" : "",
		"\t     kernel return probes support: $retval, $arg<N>, $comm\n",
		"\t     type: s8/16/32/64, u8/16/32/64, x8/16/32/64, char, string, symbol,\n",
		MORE "b<bit-width>@<bit-offset>/<container-size>, ustring,\n",
		MORE "symstr, %pd/%pD, " FIELDS_END,
	};

	for (size_t i = 0; i < ARRAY_SIZE(pieces); i++)
		fputs(pieces[i], stream);
}

/* Writes all that comes before @mark, or everything, and returns the rest. */
static const char *write_up_to(const char *text, const char *mark, FILE *stream)
{
	const char *rest = strstr(text, mark) ?: text + strlen(text);

	fwrite(text, 1, rest - text, stream);
	return rest;
}

void dialect_write_readme(const struct dialect *dialect, const char *readme, FILE *stream)
{
	const char *end;

	if (!strstr(readme, FUNCTION_PROBE)) {
		readme = write_up_to(readme, EVENT_PROBE_START, stream);
		fputs(FUNCTION_PROBE TRACEPOINT_PROBE, stream);
	}
	readme = write_up_to(readme, FIELDS_START, stream);
	write_fields(dialect, stream);
	end = strstr(readme, FIELDS_END);
	fputs(end ? end + strlen(FIELDS_END) : readme, stream);
}
