/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Hears from perf of each fork, exec, exit and mapping of code, and from /proc of those before. */
#ifndef TAPLINE_USER_SIDEBAND_H
#define TAPLINE_USER_SIDEBAND_H

#include "user/mapped_files.h"

struct perf_event_mmap_page;
struct side_record;

struct sideband {
	struct mapped_files *files;
	struct spaces *spaces;
	struct perf_event_mmap_page **rings; /* one for each CPU */
	size_t ring_count;
	struct side_record *waiting;
	size_t waiting_count;
	uint64_t latest; /* of their times */
	bool has_lost;
};

/* Start with all but @files and @spaces zeroed. Close it after a failure too. */
int sideband_open(struct sideband *sideband);
void sideband_close(struct sideband *sideband);
/* Notes all that happened before the call. Returns 0 or -ENOMEM. */
int sideband_catch_up(struct sideband *sideband);
/* Begins a space at @time with what that process has mapped now, if it is there. */
int sideband_read_process(struct sideband *sideband, uint32_t pid, uint64_t time);

#endif
