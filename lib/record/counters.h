/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The file that finishes a recording: the run's counters, and how large its other files are. */
#ifndef TAPLINE_RECORD_COUNTERS_H
#define TAPLINE_RECORD_COUNTERS_H

#include <tapline/tally.h>

#include "record/table.h"

int counters_write(const struct tapline_tally *tally, const struct directory *directory,
		   struct tapline_error **error);

/* Called for a file that is not as it was written. @size is -1 if it is missing. */
typedef void counters_mismatch(void *context, const char *name, int64_t size, uint64_t written);

/* -ENOENT if the recording was not finished, and -EBADMSG if the file is damaged. */
int counters_read(const struct directory *directory, counters_mismatch *mismatch, void *context,
		  struct tapline_tally **tally);

#endif
