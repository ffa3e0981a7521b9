// SPDX-License-Identifier: LGPL-2.1-or-later
/* Opening a recording, and choosing what to read of it. */
#include "recording/recording.h"

#include <fnmatch.h>

#include "recording/counters.h"
#include "recording/metadata.h"
#include "util/cleanup.h"
#include "util/suggest.h"

#define GLOB_MAX 1024

/* Notes a file that failed as damage, since events can be read without it. Only -ENOMEM is fatal. */
static int tolerate(struct tapline_recording *recording, const char *name, int result)
{
	if (result == -EBADMSG)
		damage_note(&recording->damage, "%s: is damaged", name);
	else if (result && result != -ENOENT && result != -ENOMEM)
		damage_note(&recording->damage, "%s: cannot be read: %s", name, strerror(-result));
	return result == -ENOMEM ? result : 0;
}

static int read_symbols(struct tapline_recording *recording, const struct counters *counters)
{
	int result = symbol_index_read(&recording->symbols, &recording->directory, counters->tally);

	if (result || !counters->symbols_differ)
		return result;
	/* Its lines are valid but its hash is not, so it may be another recording's. Use none of it. */
	symbol_index_release(&recording->symbols);
	recording->symbols = (struct symbol_index){ 0 };
	return -EBADMSG;
}

static int read_extras(struct tapline_recording *recording)
{
	struct counters counters;
	int result = counters_read(&recording->directory, &recording->damage, &counters);

	recording->tally = counters.tally;
	if (tolerate(recording, COUNTERS_FILE, result))
		return result;
	if (counters.tally && !counters.has_hashes &&
	    tolerate(recording, METADATA_FILE, metadata_check(&recording->directory)))
		return -ENOMEM;
	return tolerate(recording, SYMBOLS_FILE, read_symbols(recording, &counters));
}

int tapline_recording_open(const char *path, struct tapline_recording **recording,
			   struct tapline_error **error)
{
	struct tapline_recording *self = calloc(1, sizeof(*self));
	int result;

	*recording = NULL;
	if (!self)
		return error_no_memory(error);
	self->directory.fd = -1;
	self->selection.to = UINT64_MAX;
	result = directory_open(&self->directory, path, error);
	if (!result)
		result = manifest_read(&self->manifest, &self->directory, error);
	if (!result && read_extras(self))
		result = error_no_memory(error);
	if (result)
		tapline_recording_close(self);
	else
		*recording = self;
	return result;
}

void tapline_recording_close(struct tapline_recording *recording)
{
	if (!recording)
		return;
	free(recording->selection.probes);
	tapline_tally_destroy(recording->tally);
	symbol_index_release(&recording->symbols);
	manifest_release(&recording->manifest);
	directory_close(&recording->directory);
	free(recording);
}

const char *tapline_recording_fact(const struct tapline_recording *recording, size_t index,
				   const char **value)
{
	if (index >= recording->manifest.fact_count)
		return NULL;
	*value = recording->manifest.facts[index].value;
	return recording->manifest.facts[index].key;
}

uint64_t tapline_recording_start(const struct tapline_recording *recording)
{
	return recording->manifest.start;
}

uint64_t tapline_recording_wall_start(const struct tapline_recording *recording)
{
	return recording->manifest.wall_start;
}

uint64_t tapline_recording_ring_size(const struct tapline_recording *recording)
{
	return recording->manifest.ring_size;
}

const struct tapline_probe *tapline_recording_probe(const struct tapline_recording *recording,
						    size_t index)
{
	const struct manifest *manifest = &recording->manifest;

	return index < manifest->probe_count ? manifest->probes[index].probe : NULL;
}

const struct tapline_tally *tapline_recording_tally(const struct tapline_recording *recording)
{
	return recording->tally;
}

bool recording_has_snapshots(const struct tapline_recording *recording)
{
	char name[STREAM_NAME_MAX];

	stream_name((struct stream_id){ .kind = STREAM_SNAPSHOTS }, name);
	return !faccessat(recording->directory.fd, name, F_OK, 0);
}

static int count_event(void *count, const struct tapline_event *event __attribute__((unused)))
{
	++*(uint64_t *)count;
	return 0;
}

uint64_t recording_count_events(struct tapline_recording *recording)
{
	uint64_t *count = &recording->selection.event_count;
	struct tapline_handlers handlers = { sizeof(handlers), count, count_event, NULL, NULL };

	if (!*count)
		tapline_recording_read(recording, &handlers, NULL);
	return *count;
}

static int select_probes(const struct manifest *manifest, const char *typed, bool *selected,
			 struct tapline_error **error)
{
	char glob[GLOB_MAX];
	struct suggestion suggestion;
	bool has_matched = false;
	char *colon;

	if ((size_t)snprintf(glob, sizeof(glob), "%s", typed) >= sizeof(glob))
		return error_usage(error, -E2BIG, "a glob takes at most %d bytes", GLOB_MAX - 1);
	/* SYSTEM:EVENT, as it was typed for the recording. */
	colon = strpbrk(glob, "[:");
	if (colon && *colon == ':')
		*colon = '/';
	suggest_init(&suggestion, glob);
	for (size_t id = 0; id < manifest->probe_count; id++) {
		const struct tapline_probe *probe = manifest->probes[id].probe;
		const char *name = strchr(glob, '/') ? probe->name : probe->event;

		suggest_offer(&suggestion, name);
		if (!fnmatch(glob, name, 0) || !fnmatch(typed, probe_title(probe), 0))
			has_matched = selected[id] = true;
	}
	if (has_matched)
		return 0;
	error_usage(error, -ENOENT, "the recording has no event \"%s\"%s", typed,
		    suggest_phrase(&suggestion));
	error_add_line(error, "'tapline report --info' lists its events.");
	return -ENOENT;
}

int tapline_recording_select(struct tapline_recording *recording,
			     const struct tapline_selection *selection,
			     struct tapline_error **error)
{
	struct selection chosen = { 0 };
	struct tapline_selection ours;
	int result = 0;

	if (copy_options(&ours, sizeof(ours), selection))
		return error_usage(error, -E2BIG, "this libtapline is too old for this selection");
	chosen.from = ours.from;
	chosen.to = ours.to ? ours.to : UINT64_MAX;
	chosen.has_cpus = ours.cpus;
	chosen.keeps_evidence = ours.evidence;
	if (chosen.from > chosen.to)
		return error_usage(error, -EINVAL, "the selected time ends before it starts");
	if (ours.cpus && !cpus_add_list(&chosen.cpus, ours.cpus))
		return error_usage(error, -EINVAL, "\"%s\" is not a list of CPUs, such as 0,2-5",
				   ours.cpus);
	if (ours.events && *ours.events) {
		chosen.probes = calloc(recording->manifest.probe_count + 1, sizeof(*chosen.probes));
		if (!chosen.probes)
			return error_no_memory(error);
	}
	for (const char *const *glob = ours.events; !result && glob && *glob; glob++)
		result = select_probes(&recording->manifest, *glob, chosen.probes, error);
	free(result ? chosen.probes : recording->selection.probes);
	if (!result)
		recording->selection = chosen;
	return result;
}

bool tapline_recording_owns(const struct tapline_recording *recording, const char *path)
{
	return directory_owns(&recording->directory, path);
}
