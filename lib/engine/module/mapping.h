/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Asks the module for rings and maps them. */
#ifndef TAPLINE_ENGINE_MODULE_MAPPING_H
#define TAPLINE_ENGINE_MODULE_MAPPING_H

#include "abi/ioctl.h"
#include "session/merge.h"

/* Start with it zeroed. */
struct mapping {
	struct tapline_rings layout;
	void **areas;
	size_t count;
};

struct mapping_request {
	int fd;
	unsigned int cpu_count; /* one past the highest possible CPU */
	unsigned int traced_cpus;
	uint64_t ring_size; /* at most TAPLINE_RING_MAX; 0 for the default */
	uint32_t flags; /* for TAPLINE_IOC_RINGS */
};

/* Adds each ring to @merge. */
int mapping_create(struct mapping *mapping, const struct mapping_request *request,
		   struct merge *merge, struct tapline_error **error);
void mapping_destroy(struct mapping *mapping);

#endif
