// SPDX-License-Identifier: LGPL-2.1-or-later
#include "user/spaces.h"

#include "abi/plan.h"
#include "util/cleanup.h"

static void destroy(struct space *space)
{
	free(space->mappings);
	free(space);
}

void spaces_release(struct spaces *spaces)
{
	for (size_t i = 0; i < SPACE_BUCKETS; i++) {
		for (struct space *space = TAKE(spaces->buckets[i]), *older; space; space = older) {
			older = space->older;
			destroy(space);
		}
	}
	spaces->first_ended = spaces->last_ended = NULL;
	spaces->weight = 0;
}

struct space *spaces_latest(const struct spaces *spaces, uint32_t pid)
{
	struct space *space = spaces->buckets[pid % SPACE_BUCKETS];

	while (space && space->pid != pid)
		space = space->older;
	return space;
}

static void forget_oldest(struct spaces *spaces)
{
	while (spaces->weight > spaces->limit && spaces->first_ended) {
		struct space *space = spaces->first_ended;
		struct space **link = &spaces->buckets[space->pid % SPACE_BUCKETS];

		while (*link != space)
			link = &(*link)->older;
		*link = space->older;
		spaces->first_ended = space->next_ended;
		spaces->weight -= 1 + space->count;
		destroy(space);
	}
}

void spaces_end(struct spaces *spaces, uint32_t pid)
{
	struct space *space = spaces_latest(spaces, pid);

	if (!space || space->has_ended)
		return;
	space->has_ended = true;
	*(spaces->first_ended ? &spaces->last_ended->next_ended : &spaces->first_ended) = space;
	spaces->last_ended = space;
}

int spaces_begin(struct spaces *spaces, uint32_t pid, uint64_t time)
{
	const struct space *before = spaces_latest(spaces, pid);
	struct space **bucket = &spaces->buckets[pid % SPACE_BUCKETS];
	uint32_t parent = before ? before->parent : 0;
	struct space *space = malloc(sizeof(*space));

	if (!space)
		return -ENOMEM;
	spaces_end(spaces, pid);
	forget_oldest(spaces);
	*space = (struct space){ pid, parent, time, .older = *bucket };
	*bucket = space;
	spaces->weight++;
	return 0;
}

static int append(struct spaces *spaces, struct space *space, const struct mapping *mapping)
{
	struct mapping *slot = APPEND(space->mappings, space->count);

	if (!slot)
		return -ENOMEM;
	*slot = *mapping;
	spaces->weight++;
	return 0;
}

int spaces_fork(struct spaces *spaces, uint32_t pid, uint32_t parent, uint64_t time)
{
	int result = spaces_begin(spaces, pid, time);
	const struct space *model = spaces_latest(spaces, parent);
	struct space *space = spaces_latest(spaces, pid);

	if (result || model == space)
		return result;
	space->parent = parent;
	for (size_t i = 0; !result && model && i < model->count; i++) {
		struct mapping inherited = model->mappings[i];

		inherited.time = 0;
		result = append(spaces, space, &inherited);
	}
	return result;
}

static bool have_same_code(const struct mapping *a, const struct mapping *b)
{
	return a->file == b->file &&
	       (a->file == NO_FILE || a->start - a->offset == b->start - b->offset);
}

/* A compiler at run time, or a loop of dlopen(), maps the same place over and over. */
static bool is_news(const struct space *space, const struct mapping *mapping)
{
	for (size_t i = space->count; i--;) {
		const struct mapping *known = &space->mappings[i];

		if (known->start < mapping->end && mapping->start < known->end)
			return !have_same_code(known, mapping) || known->start > mapping->start ||
			       known->end < mapping->end;
	}
	return true;
}

int spaces_map(struct spaces *spaces, uint32_t pid, const struct mapping *mapping)
{
	int result = spaces_latest(spaces, pid) ? 0 : spaces_begin(spaces, pid, 0);
	struct space *space = spaces_latest(spaces, pid);

	return result || !is_news(space, mapping) ? result : append(spaces, space, mapping);
}

/* Whether the last page of one of its mappings is the one in which that program's code ends. */
static bool runs_program(const struct space *space, uint64_t head)
{
	uint32_t page = getpagesize() >> TAPLINE_HEAD_PAGE_SHIFT;

	for (size_t i = 0; i < space->count; i++) {
		uint32_t last = tapline_user_stack_head(0, space->mappings[i].end);

		if (last - (uint32_t)head < page)
			return true;
	}
	return false;
}

/*
 * The kernel first maps all of a position-independent program as it does its first segment, and
 * tells nobody when it shortens that. On arm64, the first segment is the code.
 */
static bool may_run_program(const struct space *space, uint64_t head)
{
	for (size_t i = 0; i < space->count; i++) {
		const struct mapping *mapping = &space->mappings[i];
		uint32_t last = tapline_user_stack_head(0, mapping->end);

		if (!mapping->offset && last - (uint32_t)head < (mapping->end - mapping->start) >>
						TAPLINE_HEAD_PAGE_SHIFT)
			return true;
	}
	return false;
}

const struct space *spaces_find(const struct spaces *spaces, uint64_t head, struct period period)
{
	uint32_t pid = head >> 32 & INT32_MAX;
	const struct space *likely = NULL;
	size_t likely_count = 0;
	bool is_in_period = true;

	for (const struct space *space = spaces_latest(spaces, pid); space; space = space->older) {
		if (space->pid != pid || space->since > period.to)
			continue;
		if (runs_program(space, head))
			return space;
		if (is_in_period && may_run_program(space, head)) {
			likely = space;
			likely_count++;
		}
		is_in_period &= space->since > period.from;
	}
	return likely_count == 1 ? likely : NULL;
}

enum lookup_result space_look_up(const struct space *space, uint64_t address, struct period period,
				 const struct mapping **found)
{
	*found = NULL;
	for (size_t i = space->count; i--;) {
		const struct mapping *mapping = &space->mappings[i];

		if (address < mapping->start || address >= mapping->end ||
		    mapping->time > period.to)
			continue;
		if (*found && !have_same_code(*found, mapping))
			return ADDRESS_DISPUTED;
		*found = mapping;
		if (mapping->time <= period.from)
			break;
	}
	return *found ? ADDRESS_MAPPED : ADDRESS_UNMAPPED;
}
