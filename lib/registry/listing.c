// SPDX-License-Identifier: LGPL-2.1-or-later
/* Reading the registry, and deleting from it. */
#include <tapline/registry.h>

#include "engine/module/module.h"
#include "registry/pattern.h"
#include "util/cleanup.h"

struct entry {
	struct tapline_next_definition head;
	char *line;
};

struct listing {
	struct engine *engine; /* NULL if the module is not loaded */
	struct entry *entries;
	size_t count;
};

static void listing_release(struct listing *listing)
{
	for (size_t i = 0; i < listing->count; i++)
		free(listing->entries[i].line);
	free(listing->entries);
	engine_close(&listing->engine);
}

static int listing_read(struct listing *listing, struct tapline_error **error)
{
	AUTO_FREE char *line = calloc(1, TAPLINE_LINE_SIZE);
	struct tapline_next_definition next = { .line = (uintptr_t)line };
	int err;

	if (!line)
		return error_no_memory(error);
	if (!tapline_module_is_loaded())
		return 0;
	err = module_open_to_manage(&listing->engine, error);
	if (err)
		return err;
	while (!(err = module_next_definition(listing->engine, &next))) {
		struct entry *entry = APPEND(listing->entries, listing->count);

		if (entry)
			*entry = (struct entry){ next, strdup(line) };
		if (!entry || !entry->line)
			return error_no_memory(error);
	}
	return err == -ENOENT ? 0 : module_engine.explain(error, err, "list events");
}

int tapline_registry_list(tapline_registry_fn callback, void *context, struct tapline_error **error)
{
	AUTO(listing_release) struct listing listing = { 0 };
	int result = listing_read(&listing, error);

	for (size_t i = 0; !result && i < listing.count; i++) {
		const struct entry *entry = &listing.entries[i];
		struct tapline_registry_entry shown = {
			.name = entry->head.name,
			.line = entry->line,
			.lttng = entry->head.backend == TAPLINE_BACKEND_LTTNG,
			.consumers = entry->head.consumers,
		};

		/* If the compiler cloned a function, its line has several probes. Show it once. */
		if (!i || strcmp(entry->line, entry[-1].line) != 0)
			result = callback(&shown, context);
	}
	return result;
}

static bool entry_matches(const struct entry *entry, const char *pattern)
{
	return pattern_matches(pattern, entry->head.name, entry->line);
}

static int check_pattern(const struct listing *listing, const char *pattern,
			 struct tapline_error **error)
{
	if (!pattern_is_valid(pattern))
		return error_usage(error, -EINVAL,
				   "\"%s\" names no event; write EVENT, GROUP/EVENT or GROUP/",
				   pattern);
	for (size_t i = 0; i < listing->count; i++)
		if (entry_matches(&listing->entries[i], pattern))
			return 0;
	error_usage(error, -ENOENT, "none of tapline's events matches \"%s\"", pattern);
	error_add_line(error, "'tapline events' lists them.");
	return -ENOENT;
}

/* Moves those to delete to the front, and returns how many they are. With no patterns, all are. */
static size_t choose(struct listing *listing, const char *const *patterns)
{
	size_t count = 0;

	for (size_t i = 0; i < listing->count; i++) {
		struct entry entry = listing->entries[i];
		bool chosen = !patterns;

		for (size_t n = 0; !chosen && patterns[n]; n++)
			chosen = entry_matches(&entry, patterns[n]);
		if (!chosen)
			continue;
		listing->entries[i] = listing->entries[count];
		listing->entries[count++] = entry;
	}
	return count;
}

#define DELETE_TRIES 100

/* -EAGAIN, with no error, if someone else deleted one of them first. */
static int delete_first(const struct listing *listing, size_t count, struct tapline_error **error)
{
	AUTO_FREE uint64_t *serials = calloc(count, sizeof(*serials));
	struct tapline_undefine request = { .serials = (uintptr_t)serials, .count = count };
	const struct tapline_objection *objection = &request.objection;
	int err;

	if (!serials)
		return error_no_memory(error);
	for (size_t i = 0; i < count; i++)
		serials[i] = listing->entries[i].head.serial;
	err = module_undefine(listing->engine, &request);
	if (!err || err == -ENOENT)
		return err ? -EAGAIN : 0;
	if (!objection->reason[0] || objection->index >= count)
		return module_engine.explain(error, err, "delete events");
	return error_system(error, err, "cannot delete %s: %s",
			    listing->entries[objection->index].head.name, objection->reason);
}

static int try_deleting(const char *const *patterns, struct tapline_error **error)
{
	AUTO(listing_release) struct listing listing = { 0 };
	int err = listing_read(&listing, error);
	size_t count;

	for (size_t i = 0; !err && patterns && patterns[i]; i++)
		err = check_pattern(&listing, patterns[i], error);
	count = err ? 0 : choose(&listing, patterns);
	return count ? delete_first(&listing, count, error) : err;
}

static int delete_matching(const char *const *patterns, struct tapline_error **error)
{
	for (int tries = 0; tries < DELETE_TRIES; tries++) {
		int err = try_deleting(patterns, error);

		if (err != -EAGAIN)
			return err;
	}
	return error_system(error, -EAGAIN,
			    "cannot delete events: someone else keeps adding and deleting them");
}

int tapline_registry_delete(const char *const *patterns, struct tapline_error **error)
{
	return patterns ? delete_matching(patterns, error) : 0;
}

int tapline_registry_delete_all(struct tapline_error **error)
{
	return delete_matching(NULL, error);
}
