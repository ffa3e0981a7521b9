// SPDX-License-Identifier: LGPL-2.1-or-later
#include "compile/digest.h"

#include "util/cleanup.h"
#include "util/text.h"

struct digest_entry {
	const char *kind;
	size_t rank; /* a filter may earn several of a kind, which are about different comparisons */
	const char *first;
	const char *latest;
	size_t others; /* that differed from the one before */
};

static struct digest_entry *find_entry(const struct digest *digest, const char *kind, size_t rank)
{
	for (size_t i = 0; i < digest->count; i++)
		if (digest->entries[i].kind == kind && digest->entries[i].rank == rank)
			return &digest->entries[i];
	return NULL;
}

int digest_add(struct digest *digest, const struct tapline_probe *probe)
{
	for (size_t i = 0; i < probe->warning_count; i++) {
		const char *kind = probe->warning_kinds[i], *text = probe->warnings[i];
		struct digest_entry *entry;
		size_t rank = 0;

		for (size_t earlier = 0; earlier < i; earlier++)
			rank += probe->warning_kinds[earlier] == kind;
		entry = find_entry(digest, kind, rank);
		if (entry) {
			entry->others += strcmp(entry->latest, text) != 0;
			entry->latest = text;
			continue;
		}
		entry = APPEND(digest->entries, digest->count);
		if (!entry)
			return -ENOMEM;
		*entry = (struct digest_entry){ kind, rank, text, text, 0 };
	}
	return 0;
}

int digest_write(const struct digest *digest, struct tapline_probe *probe)
{
	int err = 0;

	for (size_t i = 0; !err && i < digest->count; i++) {
		const struct digest_entry *entry = &digest->entries[i];

		err = strings_adopt(
			&probe->brief_warnings, &probe->brief_warning_count,
			entry->others ?
				text_format("%s (and %zu more like it, which --all-warnings shows)",
					    entry->first, entry->others) :
				strdup(entry->first));
	}
	return err;
}

void digest_release(struct digest *digest)
{
	free(digest->entries);
}
