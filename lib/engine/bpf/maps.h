/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The memory that the library shares with its programs. Every map is an array, so a hit takes none
 * of the kernel's locks, and the library reads them without a system call.
 */
#ifndef TAPLINE_ENGINE_BPF_MAPS_H
#define TAPLINE_ENGINE_BPF_MAPS_H

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/rows.h"
#include "abi/status.h"

/* The most that an element can have on Linux 5.10. */
#define MAP_ELEMENT_MAX (4U << 20)

/* All zeros is none. */
struct map {
	int fd;
	uint32_t count;
	size_t element_size;
	char *memory; /* once it is mapped */
};

int map_create(struct map *map, const char *name, uint64_t element_size, uint64_t count);
/* Of cgroups, programs or, given the descriptor of a @model, maps. */
int map_create_special(struct map *map, enum bpf_map_type type, const char *name, uint32_t count,
		       int model);
int map_mmap(struct map *map);
/* Both in one. */
int map_create_mapped(struct map *map, const char *name, uint64_t element_size, uint64_t count);
void map_destroy(struct map *map);

static inline void *map_element(const struct map *map, uint64_t index)
{
	return map->memory + index * map->element_size;
}

/* False if that many bytes are over half of the memory that is available. */
bool memory_has_room(uint64_t size);

/* ---- What the maps hold ---- */

/* A session has one. */
struct shared {
	uint64_t is_open; /* while it is 0, every program returns at once */
	union {
		uint64_t hold;
		struct {
			uint32_t hold_is_asked;
			uint32_t hold_is_reading;
		};
	};
	/* What the engine's own programs have found, on a cache line of their own. */
	_Alignas(64) uint64_t now;
	uint64_t pid_namespace;
	uint64_t pid_level;
	uint64_t question; /* an address, and then what lies there */
	uint64_t has_32_bit_program;
};

/* A lane's part of the statistics, for one interval. */
struct lane_table {
	uint64_t first_slot;
	uint64_t first_row;
	uint64_t row_count;
	uint64_t events[TAPLINE_STAT_EVENT_COUNT];
};

#define LANE_FRAMES 128
/* The verifier adds up the largest offset and the largest size that it cannot rule out. */
#define LANE_SCRATCH_SIZE (2 * TAPLINE_PACKET_SIZE + TAPLINE_MAX_STRING + 1 + 64)

/*
 * All that one level of one CPU has. A program can be preempted, so a hit does not count on nesting
 * as in the module: it takes the first of its CPU's lanes that it can lock.
 */
struct lane {
	struct tapline_ring_state state;

	/* The library writes these. */
	_Alignas(64) uint64_t released;
	uint64_t ring_size; /* 0 if it has none */
	uint64_t ring_at; /* among the bytes of all rings */
	uint16_t cpu;
	uint16_t level;
	uint64_t turn; /* which of its tables is in use */
	uint64_t slot_mask;
	uint64_t key_limit;

	_Alignas(64) uint64_t lock;
	uint64_t position; /* the head, without its busy mark */
	uint64_t in_gap;
	uint64_t task_size; /* of the task record that must come next, or 0 */
	struct tapline_task_record task;
	struct lane_table tables[2];

	/*
	 * A hit's variables. The verifier does not follow what a map holds, so paths that differ only
	 * in these are one path to it.
	 */
	uint64_t address; /* of the text or the bytes that are being read */
	uint64_t room; /* for them */
	uint64_t length; /* that they have */
	uint64_t flags; /* of their ref */
	uint64_t start; /* of an element, a path, or the frames that are wanted */
	uint64_t end;
	uint64_t step;
	uint64_t dentry;
	uint64_t mount;
	uint64_t root;
	uint64_t parent;
	uint64_t renames;
	uint64_t refs;
	uint64_t frames[LANE_FRAMES];
	char path[TAPLINE_MAX_STRING + 1 + 8];
	uint64_t match[TAPLINE_SPAN_MAX_MATCHES * (1 + TAPLINE_SPAN_MATCH_ROOM / 8) + 1];
	/* A span's start carries these three as one. */
	uint64_t faults[TAPLINE_FAULT_WORDS];
	uint64_t size;
	uint64_t scratch[LANE_SCRATCH_SIZE / 8];
};

/* The open spans, or calls, whose match hashes to the same place. */
struct span_set {
	uint64_t tags[TAPLINE_SPAN_SET]; /* 0 for a free slot, or else an odd hash */
	uint64_t stamps[TAPLINE_SPAN_SET];
	uint64_t locks[TAPLINE_SPAN_SET];
};

struct span_maps {
	struct map sets;
	struct map slots; /* each has a match, and then what is carried */
	uint32_t match_words;
	uint32_t carried_words;
};

/* -E2BIG if they would take over half of the memory that is available. */
int span_maps_create(struct span_maps *spans, uint32_t count, uint32_t match_words,
		     uint32_t carried_words);
void span_maps_destroy(struct span_maps *spans);

/* A map with a byte for each task id has that many in an element. */
#define TASK_BYTES_BITS 12
#define TASK_ID_LIMIT (4U << 20)

#define COUNTERS_BITS 7

/* Each plan has a map of its own, which is also how "tapline status" finds it. */
#define PLAN_MAP_NAME "tapline_plan_1"

struct plan_page {
	struct tapline_plan_status status; /* its counters have only what the kernel missed */
	uint64_t pid_namespace; /* the inode of the owner's */
	uint32_t cpu_count;
	uint32_t name_size; /* the name and the text follow the counters, each with a NUL */
	struct {
		_Alignas(1 << COUNTERS_BITS) struct tapline_plan_counters counters;
		uint64_t is_running[2]; /* its program at an entry, and that at the exit */
	} cpus[];
};

/* Its status, with the counters of all CPUs added in. */
struct tapline_plan_status plan_page_status(const struct plan_page *page);

#endif
