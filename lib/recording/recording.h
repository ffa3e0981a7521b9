/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A recording that has been opened for reading. */
#ifndef TAPLINE_RECORDING_RECORDING_H
#define TAPLINE_RECORDING_RECORDING_H

#include <tapline/recording.h>

#include "recording/manifest.h"
#include "recording/symbol_log.h"
#include "util/cpus.h"

struct selection {
	uint64_t from;
	uint64_t to; /* inclusive */
	bool has_cpus;
	struct cpus cpus;
	bool *probes; /* by id; NULL for all */
	bool keeps_evidence; /* all of it up to @to, with the gaps and notices */
	uint64_t event_count; /* 0 until they have been counted */
};

struct tapline_recording {
	struct directory directory;
	struct manifest manifest;
	struct symbol_index symbols;
	struct tapline_tally *tally;
	struct damage damage; /* found while opening; a read adds what is wrong in the streams */
	struct selection selection;
};

/* Whether a flight recorder made it, so that it is whole only within its snapshots. */
bool recording_has_snapshots(const struct tapline_recording *recording);
/* How many events are selected. The first call reads them all, and ignores any failure. */
uint64_t recording_count_events(struct tapline_recording *recording);

#endif
