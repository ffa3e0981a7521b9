// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The rings' memory, and the reader's side of their protocol.
 *
 * The verifier lets a program write only within one element of a map, and cannot see that a record
 * ends within its packet. So the rings are cut into chunks, each with spare room at its end, and
 * the reader maps the chunks side by side without that.
 */
#include <sys/mman.h>

#include "engine/bpf/connection.h"
#include "util/cleanup.h"
#include "util/units.h"

#define CHUNK_MAX (MAP_ELEMENT_MAX / 2)
#define CHUNK_MIN (256 * KIB)
#define SPARE_SIZE (2UL * TAPLINE_PACKET_SIZE)
#define NESTED_SHARE 4
#define NESTED_RING_MIN (256 * KIB)

static int map_chunks(struct ebpf_rings *rings)
{
	void *view = mmap(NULL, rings->view_size, PROT_NONE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (view == MAP_FAILED)
		return -errno;
	rings->view = view;
	for (uint64_t i = 0; i < rings->chunks.count; i++)
		if (mmap(rings->view + i * rings->chunk_size, rings->chunk_size, PROT_READ,
			 MAP_SHARED | MAP_FIXED, rings->chunks.fd,
			 (off_t)(i * rings->chunks.element_size)) == MAP_FAILED)
			return -errno;
	return madvise(view, rings->view_size, MADV_DONTFORK) ? -errno : 0;
}

static bool gets_rings(const struct ebpf *self, unsigned int cpu, uint32_t flags)
{
	return flags & TAPLINE_RINGS_EVERYWHERE ? cpus_has(&self->present, cpu) :
						  ebpf_traces_cpu(self, cpu);
}

/* The kernel skips a hit that interrupts its own program, so few hits get past the first lane. */
static uint64_t size_at(unsigned int level, uint64_t size)
{
	if (!level || size <= NESTED_RING_MIN)
		return size;
	return size / NESTED_SHARE > NESTED_RING_MIN ? size / NESTED_SHARE : NESTED_RING_MIN;
}

/* Returns the size of them all. */
static uint64_t lay_out_rings(struct ebpf *self, uint64_t size, uint32_t flags)
{
	uint64_t next = 0;

	for (size_t i = 0; i < self->lanes.count; i++) {
		struct lane *lane = map_element(&self->lanes, i);

		lane->ring_at = next;
		lane->ring_size = gets_rings(self, lane->cpu, flags) ? size_at(lane->level, size) :
								       0;
		next += lane->ring_size;
	}
	return next;
}

int ebpf_make_rings(struct engine *engine, uint64_t ring_size, uint32_t flags)
{
	struct ebpf *self = ebpf_of(engine);
	uint64_t page_size = sysconf(_SC_PAGESIZE);
	uint64_t spare = page_size > SPARE_SIZE ? page_size : SPARE_SIZE;
	struct ebpf_rings rings = { .chunk_size = ring_size < CHUNK_MAX ? CHUNK_MIN : CHUNK_MAX,
				    .overwrite = flags & TAPLINE_RINGS_OVERWRITE };
	uint64_t count;
	int result;

	if (self->rings.view)
		return -EBUSY;
	count = (lay_out_rings(self, ring_size, flags) + rings.chunk_size - 1) / rings.chunk_size;
	rings.view_size = count * rings.chunk_size;
	if (!memory_has_room(rings.view_size))
		return -E2BIG;
	result = map_create(&rings.chunks, "tapline_rings", rings.chunk_size + spare, count) ?:
			 map_chunks(&rings);
	if (result)
		ebpf_destroy_rings(&rings);
	else
		self->rings = rings;
	return result;
}

void ebpf_destroy_rings(struct ebpf_rings *rings)
{
	if (rings->view)
		munmap(rings->view, rings->view_size);
	map_destroy(&rings->chunks);
}

int ebpf_map_rings(struct engine *engine, unsigned int cpu, struct engine_rings *rings)
{
	const struct ebpf *self = ebpf_of(engine);

	for (unsigned int level = 0; level < TAPLINE_LEVELS; level++) {
		const struct lane *lane = lane_of(self, cpu, level);

		rings->states[level] = &lane->state;
		rings->data[level] = self->rings.view + lane->ring_at;
		rings->sizes[level] = lane->ring_size;
	}
	return rings->sizes[0] ? 0 : -ENXIO;
}

int ebpf_release(struct engine *engine, uint32_t cpu, uint32_t level, uint64_t sequence)
{
	/* Orders the reader's loads before the next lap's stores. See emit_check_room(). */
	__atomic_store_n(&lane_of(ebpf_of(engine), cpu, level)->released, sequence,
			 __ATOMIC_RELEASE);
	return 0;
}

int ebpf_hold(struct engine *engine, enum tapline_hold_step step)
{
	struct shared *shared = shared_of(ebpf_of(engine));

	if (!ebpf_of(engine)->rings.overwrite)
		return -EINVAL;
	switch (step) {
	case TAPLINE_HOLD_ASK:
		__atomic_store_n(&shared->hold_is_asked, true, __ATOMIC_SEQ_CST);
		return 0;
	case TAPLINE_HOLD_BEGIN:
		if (!__atomic_load_n(&shared->hold_is_asked, __ATOMIC_ACQUIRE))
			return -EAGAIN;
		__atomic_store_n(&shared->hold_is_reading, true, __ATOMIC_SEQ_CST);
		__atomic_store_n(&shared->hold_is_asked, false, __ATOMIC_SEQ_CST);
		/* Orders the hold before the reader's look at the rings. See emit_check_room(). */
		__atomic_thread_fence(__ATOMIC_SEQ_CST);
		return 0;
	case TAPLINE_HOLD_END:
		/* Orders the reader's loads before the stores that overwrite what it read. */
		__atomic_store_n(&shared->hold_is_reading, false, __ATOMIC_RELEASE);
		return 0;
	}
	return -EINVAL;
}
