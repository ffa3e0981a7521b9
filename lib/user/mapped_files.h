/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The files that processes have mapped, each found while it still can be, and given a number. */
#ifndef TAPLINE_USER_MAPPED_FILES_H
#define TAPLINE_USER_MAPPED_FILES_H

#include "user/file.h"
#include "user/spaces.h"

#define MAPPED_FILES_MAX (1U << 20)

/* Start with it zeroed. A file stays until the end. */
struct mapped_files {
	struct user_file **items;
	size_t count;
	size_t open_count;
	void *known; /* for tsearch() */
};

/* A mapping as the kernel tells of it. */
struct sighting {
	uint32_t pid;
	struct mapping mapping; /* but for its file */
	uint64_t device;
	uint64_t inode;
	const char *path; /* as that process sees it */
};

/* Notes it in @spaces. Returns 0 or -ENOMEM. */
int mapped_files_note(struct mapped_files *files, struct spaces *spaces,
		      const struct sighting *sighting);
void mapped_files_release(struct mapped_files *files);

#endif
