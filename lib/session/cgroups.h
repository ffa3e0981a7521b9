/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The paths of cgroups, by id. The kernel never gives an id out twice, and a cgroup of version 2
 * cannot be renamed, so a path that has been seen once stays right.
 */
#ifndef TAPLINE_SESSION_CGROUPS_H
#define TAPLINE_SESSION_CGROUPS_H

#include <stdbool.h>
#include <stdint.h>

/* All zeros is an empty table. */
struct cgroup_paths {
	void *known; /* for tsearch() */
	bool is_live; /* an id that it lacks is sought in the running kernel */
};

/* Makes it live, and notes the cgroups that exist now, since they may be gone when they are sought. */
void cgroup_paths_watch(struct cgroup_paths *paths);
/* Returns 1 if the id is new, 0 if it is known and so stays as it was, or -ENOMEM. */
int cgroup_paths_add(struct cgroup_paths *paths, uint64_t id, const char *path);
/* NULL if the cgroup went before it was seen. The path lasts as long as the table. */
const char *cgroup_paths_find(struct cgroup_paths *paths, uint64_t id);
void cgroup_paths_release(struct cgroup_paths *paths);

#endif
