/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The file that a finished recording gets last: the summary, and what the other files should be. */
#ifndef TAPLINE_RECORDING_COUNTERS_H
#define TAPLINE_RECORDING_COUNTERS_H

#include <tapline/tally.h>

#include "recording/table.h"

int counters_write(const struct tapline_tally *tally, const struct directory *directory,
		   struct tapline_error **error);

struct counters {
	struct tapline_tally *tally; /* the caller destroys it; NULL after a failure */
	bool has_hashes; /* the first release wrote none */
	bool symbols_differ;
};

/*
 * Notes each file that is not as it was written. Returns 0, -ENOENT if the recording was not
 * finished, -EBADMSG if this file is damaged, or another negative errno.
 */
int counters_read(const struct directory *directory, struct damage *damage,
		  struct counters *counters);

#endif
