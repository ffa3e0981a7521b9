// SPDX-License-Identifier: LGPL-2.1-or-later
#include "session/line_namer.h"

#include <search.h>

#include "kernel/find/source.h"
#include "util/cleanup.h"

struct line_entry {
	struct line_key key;
	struct source_frames frames;
};

static int compare_keys(const void *left, const void *right)
{
	const struct line_key *a = left, *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	if (a->since != b->since)
		return a->since < b->since ? -1 : 1;
	return a->may_be_probe - b->may_be_probe;
}

struct source_frames *line_table_find(const struct line_table *table, struct line_key key)
{
	struct line_entry **found = tfind(&key, &table->tree, compare_keys);

	return found ? &(*found)->frames : NULL;
}

struct source_frames *line_table_add(struct line_table *table, struct line_key key)
{
	struct line_entry *entry = calloc(1, sizeof(*entry));

	if (!entry)
		return NULL;
	entry->key = key;
	if (tsearch(entry, &table->tree, compare_keys))
		return &entry->frames;
	free(entry);
	return NULL;
}

void line_table_release(struct line_table *table)
{
	tdestroy(TAKE(table->tree), free);
}

struct line_namer {
	struct tapline_target *target;
	bool (*find)(void *context, uint64_t address, struct symbol_match *match);
	struct line_table known;
	struct site *kprobes; /* of the run */
	size_t kprobe_count;
};

static const struct site *kprobe_at(const struct line_namer *lines, uint64_t address,
				    const struct symbol_match *match)
{
	for (size_t i = 0; i < lines->kprobe_count; i++) {
		const struct place *place = &lines->kprobes[i].place;

		if (strcmp(place->module, match->module ?: "") != 0)
			continue;
		if (match->module ?
			    place->offset == match->offset && !strcmp(place->symbol, match->name) :
			    place->offset == address)
			return &lines->kprobes[i];
	}
	return NULL;
}

/* A return address follows its call, and may be the start of the next line. */
static struct source_frames look_up(const struct line_namer *lines, struct line_key key,
				    const struct symbol_match *match)
{
	const struct site *site = key.may_be_probe ? kprobe_at(lines, key.address, match) : NULL;

	if (site && site->is_at_point)
		return target_frames_of_site(lines->target, site);
	return target_frames_at(lines->target, key.address, match, !site && match->offset);
}

static struct source_frames locate(void *context, uint64_t address, bool may_be_probe)
{
	struct live_namer *live = context;
	struct source_frames *frames;
	struct symbol_match match;
	struct line_key key;

	if (!live->lines->find(live, address, &match))
		return (struct source_frames){};
	key = (struct line_key){ address, live->named_since, may_be_probe };
	frames = line_table_find(&live->lines->known, key);
	if (frames)
		return *frames;
	frames = line_table_add(&live->lines->known, key);
	if (!frames)
		return (struct source_frames){};
	*frames = look_up(live->lines, key, &match);
	return *frames;
}

int live_namer_add_lines(struct live_namer *live, struct tapline_target *target,
			 const struct tapline_probe *probe, struct namer *namer)
{
	struct site *slot;

	if (!probe->shows_lines && !probe->caller_at)
		return 0;
	live->lines = live->lines ?: calloc(1, sizeof(*live->lines));
	if (!live->lines)
		return -ENOMEM;
	live->lines->target = target;
	live->lines->find = namer->find;
	namer->locate = locate;
	namer->shows_lines |= probe->shows_lines;
	if (probe->plan->source != TAPLINE_SOURCE_KPROBE)
		return 0;
	slot = APPEND(live->lines->kprobes, live->lines->kprobe_count);
	if (!slot)
		return -ENOMEM;
	*slot = probe->site;
	return 0;
}

void line_namer_destroy(struct line_namer *lines)
{
	if (!lines)
		return;
	line_table_release(&lines->known);
	free(lines->kprobes);
	free(lines);
}
