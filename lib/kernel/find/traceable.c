// SPDX-License-Identifier: LGPL-2.1-or-later
/* The functions that ftrace can hook. */
#include <tracefs.h>

#include "kernel/find/tracefs.h"
#include "util/cleanup.h"
#include "util/file.h"

struct traceable {
	struct symbol_table table; /* named as in the file: "name", or "name [module]" */
	struct arena names;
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

/* Its table is empty if the list cannot be read, as for a user who is not root. */
static struct traceable *read_traceable(void)
{
	struct traceable *traceable = calloc(1, sizeof(*traceable));
	char *path = traceable ? tracefs_get_tracing_file("available_filter_functions") : NULL;

	if (path &&
	    (read_lines(path, add_line, traceable) || symbol_table_index(&traceable->table)))
		symbol_table_release(&traceable->table);
	tracefs_put_tracing_file(path);
	return traceable;
}

static bool is_listed(const struct traceable *traceable, const struct object *object,
		      const struct symbol *symbol)
{
	char line[640];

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
		target->traceable = read_traceable();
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
