// SPDX-License-Identifier: LGPL-2.1-or-later
#include "tools/dynevents/listing.h"

#include <tapline/registry.h>

#include "tools/dynevents/kernel_file.h"
#include "util/cleanup.h"
#include "util/text.h"

void listing_clear(struct listing *listing)
{
	strings_free(listing->lines, listing->count);
	*listing = (struct listing){ 0 };
}

int listing_append(struct listing *listing, const char *line)
{
	return strings_adopt(&listing->lines, &listing->count, strdup(line));
}

static int append_entry(const struct tapline_registry_entry *entry, void *listing)
{
	return entry->lttng ? 0 : listing_append(listing, entry->line);
}

static int read_both(struct listing *listing, int handle)
{
	AUTO_FREE char *text = NULL;
	int err = tapline_registry_list(append_entry, listing, NULL) ?:
			  kernel_file_read(handle, &text);
	char *rest = text, *line;

	while (!err && (line = strsep(&rest, "\n")) && *line)
		err = listing_append(listing, line);
	return err;
}

int listing_update(struct listing *listing, int handle)
{
	struct listing now = { 0 };
	int err = read_both(&now, handle);
	size_t placed = 0;

	for (size_t i = 0; !err && i < listing->count; i++) {
		size_t at = placed;
		char *line;

		while (at < now.count && strcmp(now.lines[at], listing->lines[i]) != 0)
			at++;
		if (at == now.count)
			continue;
		line = now.lines[at];
		memmove(&now.lines[placed + 1], &now.lines[placed], (at - placed) * sizeof(line));
		now.lines[placed++] = line;
	}
	listing_clear(err ? &now : listing);
	if (!err)
		*listing = now;
	return err;
}
