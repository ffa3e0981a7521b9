/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a recording says of itself: where it was made, and what its events look like. */
#ifndef TAPLINE_RECORDING_MANIFEST_H
#define TAPLINE_RECORDING_MANIFEST_H

#include "recording/table.h"
#include "util/arena.h"

#define NO_FIELD SIZE_MAX

struct fact {
	const char *key;
	const char *value;
};

struct listed_probe {
	const struct tapline_probe *probe;
	bool is_trigger;
	/*
	 * An exit stores its duration even if the probe did not ask for it. That implied field is not to
	 * be printed, so a manifest that is read moves it to probe->fields[probe->field_count], just past
	 * the others. This is its place among an event's stored fields, or NO_FIELD.
	 */
	size_t implied_at;
};

/* Start with it zeroed. */
struct manifest {
	struct arena strings;
	struct fact *facts;
	size_t fact_count;
	uint64_t start; /* CLOCK_MONOTONIC */
	uint64_t wall_start; /* CLOCK_REALTIME at that moment */
	uint64_t ring_size;
	struct listed_probe *probes; /* by id */
	size_t probe_count;
	bool owns_probes;
	uint32_t seed; /* of the packets' checksums; known once it has been written or read */
};

void manifest_release(struct manifest *manifest);

/* Adds the facts that tell which machine and kernel this is. Returns 0 or -ENOMEM. */
int manifest_describe_machine(struct manifest *manifest);

/* The earliest that can hold these probes, so that as many releases as possible can read it. */
int manifest_version(const struct manifest *manifest);
int manifest_write(struct manifest *manifest, const struct directory *directory,
		   struct tapline_error **error);
int manifest_read(struct manifest *manifest, const struct directory *directory,
		  struct tapline_error **error);

#endif
