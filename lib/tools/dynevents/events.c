// SPDX-License-Identifier: LGPL-2.1-or-later
/* Who gets a line that is written to dynamic_events: tapline, the kernel, or one after the other. */
#include "tools/dynevents/events.h"

#include <tapline/registry.h>

#include "registry/pattern.h"
#include "tools/dynevents/kernel_file.h"
#include "tools/dynevents/validate.h"
#include "util/cleanup.h"
#include "util/text.h"

/* A target keeps all that it has looked up, so it is replaced after this many lines. */
#define TARGET_USES_MAX 4096

static void listing_clear(struct listing *listing)
{
	strings_free(listing->lines, listing->count);
	*listing = (struct listing){ 0 };
}

static int listing_append(struct listing *listing, const char *line)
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

/* Reads the registry and the kernel's file again. Lines that were there keep their order. */
static int listing_update(struct listing *listing, int handle)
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

void dynamic_events_release(struct dynamic_events *events)
{
	listing_clear(&events->listing);
	tapline_target_destroy(TAKE(events->target));
}

static void warn(const struct dynamic_events *events, const char *subject, const char *text)
{
	AUTO_FREE char *warning = NULL;

	if (!events->options->warn)
		return;
	warning = text_format("%s: %s", subject, text);
	events->options->warn(warning ?: text, events->options->context);
}

/* Neither list has times, so their order is noted whenever the other one is about to grow. */
static void note_adder(struct dynamic_events *events, bool is_kernel)
{
	if (events->kernel_added_last != is_kernel)
		listing_update(&events->listing, events->handle);
	events->kernel_added_last = is_kernel;
}

static int add_to_kernel(struct dynamic_events *events, const char *line)
{
	note_adder(events, true);
	return kernel_file_append(events->handle, line);
}

static int prepare_target(struct dynamic_events *events, struct tapline_error **error)
{
	if (events->target && ++events->target_uses < TARGET_USES_MAX)
		return 0;
	tapline_target_destroy(TAKE(events->target));
	events->target_uses = 0;
	return tapline_target_create(NULL, &events->target, error);
}

static int add_to_registry(struct dynamic_events *events, const char *line,
			   struct tapline_error **error)
{
	struct tapline_probes *probes = NULL;
	int err = prepare_target(events, error);

	if (!err && tapline_probes_create(events->target, NULL, &probes))
		err = error_no_memory(error);
	if (!err)
		err = validate_line(events->dialect, line, probes, error);
	if (!err) {
		note_adder(events, false);
		err = tapline_registry_add(probes, NULL, error);
		err = err ? validate_addition(events->dialect, line, err, error) : 0;
	}
	for (size_t i = 0; !err && i < probes->count; i++)
		for (size_t n = 0; n < probes->items[i]->warning_count; n++)
			warn(events, probes->items[i]->name, probes->items[i]->warnings[n]);
	tapline_probes_destroy(probes);
	return err;
}

static void log_refusal(struct dynamic_events *events, const char *line,
			const struct tapline_error *error)
{
	error_log_add_refusal(events->log, line, error);
	if (!tapline_error_is_usage(error))
		warn(events, line, tapline_error_message(error));
}

static int add_ours(struct dynamic_events *events, const char *line)
{
	struct tapline_error *error = NULL;
	int err = add_to_registry(events, line, &error);

	if (err)
		log_refusal(events, line, error);
	tapline_error_destroy(error);
	return err;
}

/* A kprobe is ours if the kernel cannot read its fields, or if it joins an event of ours. */
static int add_kprobe(struct dynamic_events *events, const char *line)
{
	const char *target = strchr(line, ' ') + 1, *target_end = strchrnul(target, ' ');
	struct tapline_error *error = NULL;
	AUTO_FREE char *entry = NULL;
	int code, column, err;

	error_log_update(events->log);
	code = add_to_kernel(events, line);
	if (!code || memchr(target, '/', target_end - target))
		return code;
	column = error_log_intercept(events->log, &entry);
	if (code != -EEXIST && column <= target_end - line) {
		error_log_add(events->log, TAKE(entry));
		return code;
	}
	err = add_to_registry(events, line, &error);
	/* If the event is the kernel's, then so is the better account of the clash. */
	if (err && code == -EEXIST &&
	    !strcmp(tapline_error_diagnostic(error) ?: "EVENT_EXISTS", "EVENT_EXISTS")) {
		error_log_add(events->log, TAKE(entry));
		err = code;
	} else if (err) {
		log_refusal(events, line, error);
	}
	tapline_error_destroy(error);
	return err;
}

/* The registry's events that are to go. */
struct removal {
	const char *pattern; /* NULL for all */
	struct listing names;
	bool is_busy;
};

static int note_match(const struct tapline_registry_entry *entry, void *context)
{
	struct removal *removal = context;

	if (entry->lttng ||
	    (removal->pattern && !pattern_matches(removal->pattern, entry->name, entry->line)))
		return 0;
	removal->is_busy |= entry->consumers;
	return listing_append(&removal->names, entry->name);
}

static void removal_release(struct removal *removal)
{
	listing_clear(&removal->names);
}

/* @rest is what a probe's listing must go on with, after its name. */
static int remove_matches(struct removal *removal, const char *rest)
{
	struct listing *names = &removal->names;

	if (!names->count)
		return 0;
	for (size_t i = 0; i < names->count; i++) {
		char *pattern = text_format("%s%s", names->lines[i], rest);

		if (!pattern)
			return -ENOMEM;
		free(names->lines[i]);
		names->lines[i] = pattern;
	}
	if (!APPEND(names->lines, names->count))
		return -ENOMEM;
	return tapline_registry_delete((const char *const *)names->lines, NULL);
}

/* The kernel has no globs, and no other separator than the slash. */
static bool is_plain_name(const char *word)
{
	return strcspn(word, " *?[\\.:") == strcspn(word, " ");
}

/* The kernel goes first, since it may have an event probe on one of ours. */
static int remove_events(struct dynamic_events *events, const char *line)
{
	AUTO(removal_release) struct removal removal = { 0 };
	int code = kernel_file_append(events->handle, line), err;
	const char *name = strchr(line, ':');

	if ((code && code != -ENOENT) || !name || !is_plain_name(name + 1))
		return code;
	removal.pattern = name + 1;
	err = tapline_registry_list(note_match, &removal, NULL);
	if (!err && !removal.names.count)
		return code;
	return err ?: remove_matches(&removal, strchrnul(name, ' '));
}

int dynamic_events_clear(struct dynamic_events *events)
{
	AUTO(removal_release) struct removal removal = { 0 };
	int err = tapline_registry_list(note_match, &removal, NULL);

	if (!err)
		err = removal.is_busy ? -EBUSY : kernel_file_truncate(events->handle);
	if (!err)
		err = remove_matches(&removal, "");
	if (!err)
		listing_clear(&events->listing);
	return err;
}

/* The kernel's columns count in its words, with one space between each. */
static char *tidy_blanks(const char *line)
{
	char *tidy = calloc(strlen(line) + 1, 1);
	size_t length = 0;

	for (const char *at = line; tidy && *at; at++)
		if (!is_blank(*at))
			tidy[length++] = *at;
		else if (length && at[1] && !is_blank(at[1]))
			tidy[length++] = ' ';
	return tidy;
}

static int run_line(struct dynamic_events *events, const char *raw, const char *line)
{
	if (!line[0])
		return 0;
	if (strchr("-!", raw[0])) {
		int err = remove_events(events, line);

		/* Otherwise an event that is added again would be listed in its old place. */
		listing_update(&events->listing, events->handle);
		return err;
	}
	if (strchr(line, ' ') && strchr("ft", line[0]))
		return add_ours(events, line);
	if (strchr(line, ' ') && strchr("pr", line[0]))
		return add_kprobe(events, line);
	return add_to_kernel(events, raw);
}

int dynamic_events_run(struct dynamic_events *events, const char *raw)
{
	char *line = tidy_blanks(raw);
	int err = line ? run_line(events, raw, line) : -ENOMEM;

	free(line);
	return err;
}

int dynamic_events_write(struct dynamic_events *events, FILE *stream)
{
	int err = listing_update(&events->listing, events->handle);

	for (size_t i = 0; !err && i < events->listing.count; i++)
		fprintf(stream, "%s\n", events->listing.lines[i]);
	return err;
}
