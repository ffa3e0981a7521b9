// SPDX-License-Identifier: LGPL-2.1-or-later
#include "user/sideband.h"

#include <dirent.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "util/cleanup.h"
#include "util/file.h"
#include "util/order.h"
#include "util/units.h"

#define RING_SIZE (256 * KIB)

/* Every record ends with its time. */
struct perf_record {
	struct perf_event_header header;
	uint32_t pid;
	union {
		struct __attribute__((packed)) {
			uint32_t tid;
			uint64_t start, size, offset;
			uint32_t major, minor;
			uint64_t inode, generation;
			uint32_t protection, flags;
		} map; /* its path follows */
		struct {
			uint32_t parent, tid;
		} task;
	};
};

struct side_record {
	uint64_t time;
	size_t order;
	struct perf_record *record;
};

static size_t mapping_size(void)
{
	return getpagesize() + RING_SIZE;
}

/* Nobody waits on the ring, so the kernel is to raise as few wake-ups as it can. */
static int open_ring(struct sideband *sideband, int cpu)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.watermark = 1,
		.wakeup_watermark = RING_SIZE,
	};
	AUTO_CLOSE int fd = (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1,
					 PERF_FLAG_FD_CLOEXEC);
	struct perf_event_mmap_page **slot;
	void *ring;

	/* The CPU is offline. */
	if (fd < 0)
		return errno == ENODEV ? 0 : -errno;
	ring = mmap(NULL, mapping_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring == MAP_FAILED)
		return -errno;
	slot = APPEND(sideband->rings, sideband->ring_count);
	if (!slot) {
		munmap(ring, mapping_size());
		return -ENOMEM;
	}
	*slot = ring;
	return 0;
}

struct process_reading {
	struct sideband *sideband;
	uint32_t pid;
	uint64_t time;
	bool has_begun;
};

/* "start-end rwxp offset major:minor inode path" */
static int read_maps_line(char *line, size_t length, void *context)
{
	struct process_reading *reading = context;
	struct sighting sighting = { reading->pid, .mapping.time = reading->time };
	struct mapping *mapping = &sighting.mapping;
	unsigned int major, minor;
	int path_at = (int)length;
	char modes[5];

	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
		   &mapping->start, &mapping->end, modes, &mapping->offset, &major, &minor,
		   &sighting.inode, &path_at) != 7 ||
	    !strchr(modes, 'x'))
		return 0;
	if (!reading->has_begun &&
	    spaces_begin(reading->sideband->spaces, reading->pid, reading->time))
		return -ENOMEM;
	reading->has_begun = true;
	sighting.device = makedev(major, minor);
	sighting.path = line + path_at;
	return mapped_files_note(reading->sideband->files, reading->sideband->spaces, &sighting);
}

int sideband_read_process(struct sideband *sideband, uint32_t pid, uint64_t time)
{
	struct process_reading reading = { sideband, pid, time, false };
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/maps", pid);
	return read_lines(path, read_maps_line, &reading) == -ENOMEM ? -ENOMEM : 0;
}

static int read_processes(struct sideband *sideband, uint64_t time)
{
	DIR *directory = opendir("/proc");
	const struct dirent *entry;
	int result = 0;

	if (!directory)
		return -errno;
	while (!result && (entry = readdir(directory))) {
		uint32_t pid = strtoul(entry->d_name, NULL, 10);

		if (pid)
			result = sideband_read_process(sideband, pid, time);
	}
	closedir(directory);
	return result;
}

/* The rings come first, so that nothing falls between the two. */
int sideband_open(struct sideband *sideband)
{
	long cpus = sysconf(_SC_NPROCESSORS_CONF);
	int result = 0;

	for (int cpu = 0; !result && cpu < cpus; cpu++)
		result = open_ring(sideband, cpu);
	return result ?: read_processes(sideband, sideband->latest);
}

void sideband_close(struct sideband *sideband)
{
	while (sideband->ring_count)
		munmap(sideband->rings[--sideband->ring_count], mapping_size());
	while (sideband->waiting_count)
		free(sideband->waiting[--sideband->waiting_count].record);
	free(TAKE(sideband->rings));
	free(TAKE(sideband->waiting));
}

static void copy_out(const struct perf_event_mmap_page *ring, uint64_t from, void *to, size_t size)
{
	const char *data = (const char *)ring + getpagesize();
	size_t start = from % RING_SIZE,
	       first = size < RING_SIZE - start ? size : RING_SIZE - start;

	memcpy(to, data + start, first);
	memcpy((char *)to + first, data, size - first);
}

static int take_record(struct sideband *sideband, const struct perf_event_mmap_page *ring,
		       uint64_t at, size_t size)
{
	/* The zeros after it end its path, and stand for whatever a short record lacks. */
	struct perf_record *record = calloc(1, size + sizeof(*record));
	struct side_record *slot = record ? APPEND(sideband->waiting, sideband->waiting_count) :
					    NULL;

	if (!slot) {
		free(record);
		return -ENOMEM;
	}
	copy_out(ring, at, record, size);
	copy_out(ring, at + size - sizeof(slot->time), &slot->time, sizeof(slot->time));
	slot->order = sideband->waiting_count;
	slot->record = record;
	if (slot->time > sideband->latest)
		sideband->latest = slot->time;
	return 0;
}

static int empty_ring(struct sideband *sideband, struct perf_event_mmap_page *ring)
{
	uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE), at = ring->data_tail;
	struct perf_event_header header;
	int result = 0;

	if (at == head)
		return 0;
	for (; !result && at < head; at += header.size) {
		copy_out(ring, at, &header, sizeof(header));
		if (header.size < sizeof(header))
			break;
		result = take_record(sideband, ring, at, header.size);
	}
	__atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
	return result;
}

static int empty_rings(struct sideband *sideband)
{
	int result = 0;

	for (size_t i = 0; !result && i < sideband->ring_count; i++)
		result = empty_ring(sideband, sideband->rings[i]);
	return result;
}

static int note_mapping(struct sideband *sideband, const struct perf_record *record, uint64_t time)
{
	const struct sighting sighting = {
		.pid = record->pid,
		.mapping = { record->map.start, record->map.start + record->map.size,
			     record->map.offset, time, NO_FILE },
		.device = makedev(record->map.major, record->map.minor),
		.inode = record->map.inode,
		.path = (const char *)(&record->map + 1),
	};

	return mapped_files_note(sideband->files, sideband->spaces, &sighting);
}

/* A process outside our PID namespace has the number 0. */
static int note_record(struct sideband *sideband, const struct perf_record *record, uint64_t time)
{
	uint32_t type = record->header.type;

	sideband->has_lost |= type == PERF_RECORD_LOST;
	if (!record->pid)
		return 0;
	if (type == PERF_RECORD_MMAP2)
		return note_mapping(sideband, record, time);
	if (type == PERF_RECORD_COMM && record->header.misc & PERF_RECORD_MISC_COMM_EXEC)
		return spaces_begin(sideband->spaces, record->pid, time);
	if (type == PERF_RECORD_FORK && record->pid != record->task.parent)
		return spaces_fork(sideband->spaces, record->pid, record->task.parent, time);
	if (type == PERF_RECORD_EXIT && record->pid == record->task.tid)
		spaces_end(sideband->spaces, record->pid);
	return 0;
}

static int compare_records(const void *left, const void *right)
{
	const struct side_record *a = left, *b = right;

	return ORDER(a->time, b->time) ?: ORDER(a->order, b->order);
}

/*
 * While one CPU's ring is read, a record may come into one that has been read already, and lead to
 * another in the next: a fork, and the child's exec. A second pass finds all that led to the first's.
 */
int sideband_catch_up(struct sideband *sideband)
{
	int result = empty_rings(sideband);
	uint64_t horizon = sideband->latest;
	size_t kept = 0;

	if (result || !sideband->waiting_count)
		return result;
	result = empty_rings(sideband);
	qsort(sideband->waiting, sideband->waiting_count, sizeof(*sideband->waiting),
	      compare_records);
	for (size_t i = 0; i < sideband->waiting_count; i++) {
		struct side_record side = sideband->waiting[i];

		if (side.time > horizon) {
			side.order = kept;
			sideband->waiting[kept++] = side;
			continue;
		}
		result = note_record(sideband, side.record, side.time) ?: result;
		free(side.record);
	}
	sideband->waiting_count = kept;
	if (sideband->has_lost && read_processes(sideband, horizon) == -ENOMEM)
		result = -ENOMEM;
	sideband->has_lost = false;
	return result;
}
