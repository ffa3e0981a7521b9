// SPDX-License-Identifier: LGPL-2.1-or-later
#include "engine/module/mapping.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "engine/module/device.h"
#include "util/cleanup.h"
#include "util/units.h"

#define DEFAULT_RING_MAX (4 * MIB)
#define DEFAULT_RING_MIN (256 * KIB)
#define DEFAULT_TOTAL (256 * MIB)

static uint64_t total_size(const struct mapping_request *request, uint64_t ring_size)
{
	return ring_size * TAPLINE_LEVELS * request->traced_cpus;
}

static uint64_t first_choice(const struct mapping_request *request)
{
	uint64_t size = request->ring_size ? TAPLINE_RING_MIN : DEFAULT_RING_MIN;

	while (request->ring_size ?
		       size < request->ring_size :
		       size < DEFAULT_RING_MAX && total_size(request, 2 * size) <= DEFAULT_TOTAL)
		size *= 2;
	return size;
}

static int allocate(struct mapping *mapping, const struct mapping_request *request,
		    struct tapline_error **error)
{
	uint64_t size = first_choice(request);
	int result;

	for (;; size /= 2) {
		mapping->layout = (struct tapline_rings){ .ring_size = size,
							  .flags = request->flags };
		result = device_call(request->fd, TAPLINE_IOC_RINGS, &mapping->layout);
		if (result != -E2BIG && result != -ENOMEM)
			return result ? device_explain(error, result, "make the rings") : 0;
		if (request->ring_size || size == TAPLINE_RING_MIN)
			break;
	}
	(request->ring_size && result == -E2BIG ? error_usage : error_system)(
		error, result,
		"too little memory is free for %d rings of %" PRIu64
		"K on each of %u CPUs (%" PRIu64 "M in all)",
		TAPLINE_LEVELS, size / KIB, request->traced_cpus, total_size(request, size) / MIB);
	error_add_line(error, "Choose smaller rings with -b, or fewer CPUs with -C.");
	return result;
}

static int add_rings(const struct tapline_rings *layout, const void *area, unsigned int cpu,
		     struct merge *merge)
{
	for (unsigned int level = 0; level < TAPLINE_LEVELS; level++) {
		struct ring_reader ring = {
			.state = (const struct tapline_ring_state *)area + level,
			.data = (const char *)area + layout->data_offset +
				level * layout->ring_size,
			.size = layout->ring_size,
			.cpu = cpu,
			.level = level,
		};

		if (merge_add(merge, &ring))
			return -ENOMEM;
	}
	return 0;
}

static int map_cpu(struct mapping *mapping, int fd, unsigned int cpu, struct merge *merge)
{
	size_t size = mapping->layout.map_size;
	void *area = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, (off_t)(cpu * size));
	void **slot;

	if (area == MAP_FAILED)
		return errno == ENXIO ? 0 : -errno;
	slot = APPEND(mapping->areas, mapping->count);
	if (!slot) {
		munmap(area, size);
		return -ENOMEM;
	}
	*slot = area;
	/* A child with the mapping could read every event, and would keep the probes attached. */
	if (madvise(area, size, MADV_DONTFORK))
		return -errno;
	return add_rings(&mapping->layout, area, cpu, merge);
}

int mapping_create(struct mapping *mapping, const struct mapping_request *request,
		   struct merge *merge, struct tapline_error **error)
{
	int result = allocate(mapping, request, error);

	for (unsigned int cpu = 0; !result && cpu < request->cpu_count; cpu++) {
		result = map_cpu(mapping, request->fd, cpu, merge);
		if (result)
			device_explain(error, result, "map the rings");
	}
	return result;
}

void mapping_destroy(struct mapping *mapping)
{
	for (size_t i = 0; i < mapping->count; i++)
		munmap(mapping->areas[i], mapping->layout.map_size);
	free(mapping->areas);
	*mapping = (struct mapping){ 0 };
}
