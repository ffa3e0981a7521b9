/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Which code each process has had mapped, and since when. A space lasts from a fork or an exec to the
 * next exec or the exit, and is kept after that, since its hits may be read much later.
 */
#ifndef TAPLINE_USER_SPACES_H
#define TAPLINE_USER_SPACES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NO_FILE UINT32_MAX
#define SPACE_BUCKETS 16384

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset; /* in the file */
	uint64_t time;
	uint32_t file; /* a number of the caller's; NO_FILE for code that the program has made */
};

struct space {
	uint32_t pid;
	uint32_t parent; /* 0 if unknown */
	uint64_t since;
	bool has_ended;
	struct mapping *mappings; /* oldest first; a later one hides what it overlaps */
	size_t count;
	struct space *older; /* in its bucket */
	struct space *next_ended;
};

/* Start with it zeroed, but for @limit. Changes must come in the order of their times. */
struct spaces {
	size_t limit; /* of spaces and mappings; past it, those that ended first are forgotten */
	size_t weight;
	struct space *first_ended;
	struct space *last_ended;
	struct space *buckets[SPACE_BUCKETS];
};

void spaces_release(struct spaces *spaces);

/* These three return 0 or -ENOMEM. The first starts an empty space, as an exec does. */
int spaces_begin(struct spaces *spaces, uint32_t pid, uint64_t time);
int spaces_fork(struct spaces *spaces, uint32_t pid, uint32_t parent, uint64_t time);
int spaces_map(struct spaces *spaces, uint32_t pid, const struct mapping *mapping);
void spaces_end(struct spaces *spaces, uint32_t pid);

/* NULL if there is none. */
struct space *spaces_latest(const struct spaces *spaces, uint32_t pid);

/* When some hits came. For one event, the two are equal. */
struct period {
	uint64_t from;
	uint64_t to;
};

/* That of the hits whose stack starts with this tapline_user_stack_head(), or NULL. */
const struct space *spaces_find(const struct spaces *spaces, uint64_t head, struct period period);

enum lookup_result {
	ADDRESS_MAPPED,
	ADDRESS_UNMAPPED,
	ADDRESS_DISPUTED, /* it had different code during the period */
};

enum lookup_result space_look_up(const struct space *space, uint64_t address, struct period period,
				 const struct mapping **found);

#endif
