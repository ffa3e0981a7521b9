// SPDX-License-Identifier: LGPL-2.1-or-later
/* The functions that ftrace can hook, and those that someone else has taken. */
#include <tracefs.h>

#include "kernel/find/functions.h"
#include "util/cleanup.h"
#include "util/clock_ns.h"
#include "util/file.h"

#define LABEL_MAX 640

struct traceable {
	struct symbol_table table; /* named as in the file: "name", or "name [module]" */
	struct arena names;
	uint64_t read_at;
	char last[LABEL_MAX]; /* while reading: the function that indented lines are about */
};

void traceable_destroy(struct traceable *traceable)
{
	if (!traceable)
		return;
	symbol_table_release(&traceable->table);
	arena_release(&traceable->names);
	free(traceable);
}

static int add_line(char *line, size_t length, void *context)
{
	struct traceable *traceable = context;
	struct symbol *symbol = APPEND(traceable->table.items, traceable->table.count);

	if (!symbol)
		return -ENOMEM;
	symbol->name = arena_copy_part(&traceable->names, line, length);
	return traceable->names.is_exhausted ? -ENOMEM : 0;
}

/*
 * A function's line is "name [module] (count) FLAGS", where the flag I is a live patch. Indented
 * lines follow, of which "direct-->symbol" names its trampoline.
 */
static int add_if_taken(char *line, size_t length __attribute__((unused)), void *context)
{
	struct traceable *taken = context;
	bool is_taken = !strncmp(line, "\tdirect", strlen("\tdirect")) &&
			!strstr(line, "[tapline]");
	const char *count;

	line[strcspn(line, "\t")] = '\0';
	count = strstr(line, " (");
	if (count) {
		snprintf(taken->last, sizeof(taken->last), "%.*s", (int)(count - line), line);
		is_taken = strstr(count, " I");
	}
	return is_taken ? add_line(taken->last, strlen(taken->last), taken) : 0;
}

/* Its table is empty if the list cannot be read, as for a user who is not root. */
static struct traceable *read_list(const char *file, line_fn add)
{
	struct traceable *traceable = calloc(1, sizeof(*traceable));
	char *path = traceable ? tracefs_get_tracing_file(file) : NULL;

	if (path && (read_lines(path, add, traceable) || symbol_table_index(&traceable->table)))
		symbol_table_release(&traceable->table);
	tracefs_put_tracing_file(path);
	if (traceable)
		traceable->read_at = clock_ns(CLOCK_MONOTONIC);
	return traceable;
}

static bool is_listed(const struct traceable *traceable, const struct object *object,
		      const struct symbol *symbol)
{
	char line[LABEL_MAX];

	if (object_is_kernel(object))
		return symbol_find(&traceable->table, symbol->name, 0);
	snprintf(line, sizeof(line), "%s [%s]", symbol->name, object->name);
	return symbol_find(&traceable->table, line, 0);
}

bool ftrace_lacks(struct tapline_target *target, const struct object *object,
		  const struct symbol_table *table, const struct symbol *symbol)
{
	const struct symbol *alias = table->items, *end = table->items + table->count;

	if (!object->is_loaded)
		return false;
	if (!target->traceable)
		target->traceable = read_list("available_filter_functions", add_line);
	if (!target->traceable || !target->traceable->table.count ||
	    is_listed(target->traceable, object, symbol))
		return false;
	/* The list has one name for each address. In the kernel's table, the others are adjacent. */
	if (object_is_kernel(object)) {
		for (alias = symbol; alias > table->items && symbol->address &&
				     alias[-1].address == symbol->address;)
			alias--;
		end = symbol;
	}
	for (; alias < end && symbol->address; alias++)
		if (alias->address == symbol->address &&
		    is_listed(target->traceable, object, alias))
			return false;
	return true;
}

bool target_function_is_taken(struct tapline_target *target, const char *module, const char *symbol)
{
	char label[LABEL_MAX];

	/* Each reading walks all of ftrace's functions, so the probes of a glob must share one. */
	if (!target->taken || clock_ns(CLOCK_MONOTONIC) - target->taken->read_at > NS_PER_SECOND) {
		traceable_destroy(target->taken);
		target->taken = read_list("enabled_functions", add_if_taken);
	}
	snprintf(label, sizeof(label), "%s [%s]", symbol, module ?: "");
	return target->taken && target->taken->table.count &&
	       symbol_find(&target->taken->table, module ? label : symbol, 0);
}
