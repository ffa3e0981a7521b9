// SPDX-License-Identifier: LGPL-2.1-or-later
#include "engine/bpf/maps.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

#include "util/cleanup.h"
#include "util/file.h"
#include "util/units.h"

#define AVAILABLE_KEY "MemAvailable:"

_Static_assert(sizeof(struct lane) <= INT16_MAX, "an instruction's offset must reach all of it");

int map_create(struct map *map, const char *name, uint64_t element_size, uint64_t count)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE);
	int fd;

	element_size = (element_size + 7) & ~7ULL;
	if (element_size > INT32_MAX || count > UINT32_MAX)
		return -E2BIG;
	fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, name, sizeof(uint32_t), element_size, count,
			    &options);
	if (fd < 0)
		return fd;
	*map = (struct map){ fd, count, element_size, NULL };
	return 0;
}

int map_create_special(struct map *map, enum bpf_map_type type, const char *name, uint32_t count,
		       int model)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .inner_map_fd = model);
	int fd = bpf_map_create(type, name, sizeof(uint32_t), sizeof(int), count, &options);

	if (fd < 0)
		return fd;
	*map = (struct map){ .fd = fd, .count = count };
	return 0;
}

int map_mmap(struct map *map)
{
	size_t size = map->count * map->element_size;
	void *memory;

	if (map->memory)
		return 0;
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, map->fd, 0);
	if (memory == MAP_FAILED)
		return -errno;
	map->memory = memory;
	return madvise(memory, size, MADV_DONTFORK) ? -errno : 0;
}

int map_create_mapped(struct map *map, const char *name, uint64_t element_size, uint64_t count)
{
	int result = map_create(map, name, element_size, count) ?: map_mmap(map);

	if (result)
		map_destroy(map);
	return result;
}

void map_destroy(struct map *map)
{
	/* A signal handler that disarms may come in between. */
	uint32_t count = __atomic_exchange_n(&map->count, 0, __ATOMIC_RELAXED);

	if (map->memory)
		munmap(TAKE(map->memory), count * map->element_size);
	if (count)
		close(map->fd);
}

static int take_available(char *line, size_t length __attribute__((unused)), void *available)
{
	if (strncmp(line, AVAILABLE_KEY, strlen(AVAILABLE_KEY)) != 0)
		return 0;
	*(uint64_t *)available = strtoull(line + strlen(AVAILABLE_KEY), NULL, 10) * KIB;
	return 1;
}

bool memory_has_room(uint64_t size)
{
	uint64_t available = UINT64_MAX;

	read_lines("/proc/meminfo", take_available, &available);
	return size <= available / 2;
}

int span_maps_create(struct span_maps *spans, uint32_t count, uint32_t match_words,
		     uint32_t carried_words)
{
	uint64_t slots = tapline_slots_for(count), sets = slots / TAPLINE_SPAN_SET;
	uint64_t slot_size = (match_words + carried_words) * sizeof(uint64_t);
	int result;

	if (!memory_has_room(sets * sizeof(struct span_set) + slots * slot_size))
		return -E2BIG;
	spans->match_words = match_words;
	spans->carried_words = carried_words;
	result = map_create(&spans->sets, "tapline_sets", sizeof(struct span_set), sets) ?:
			 map_create(&spans->slots, "tapline_spans", slot_size, slots);
	if (result)
		span_maps_destroy(spans);
	return result;
}

void span_maps_destroy(struct span_maps *spans)
{
	map_destroy(&spans->sets);
	map_destroy(&spans->slots);
}

struct tapline_plan_status plan_page_status(const struct plan_page *page)
{
	struct tapline_plan_status status = page->status;

	for (uint32_t cpu = 0; cpu < page->cpu_count; cpu++) {
		const volatile struct tapline_plan_counters *counters = &page->cpus[cpu].counters;

		status.counters.filtered += counters->filtered;
		status.counters.recorded += counters->recorded;
		status.counters.faults += counters->faults;
		for (size_t cause = 0; cause < TAPLINE_LOSS_COUNT; cause++)
			status.counters.lost[cause] += counters->lost[cause];
	}
	return status;
}
