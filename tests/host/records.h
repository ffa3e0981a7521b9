/* SPDX-License-Identifier: GPL-2.0 */
/* Builds records by hand, as abi/record.h describes them. */
#ifndef TAPLINE_TESTS_RECORDS_H
#define TAPLINE_TESTS_RECORDS_H

#include "session/event.h"

struct draft_record {
	union {
		struct tapline_record record;
		uint64_t words[TAPLINE_RECORD_MAX / 8];
	};
	uint64_t faults[TAPLINE_FAULT_WORDS];
};

static inline void draft_start(struct draft_record *draft, uint32_t id, size_t field_count)
{
	memset(draft, 0, sizeof(*draft));
	draft->record.header.id = id;
	draft->record.header.size = sizeof(draft->record) + 8 * field_count;
}

/* Returns a ref to the bytes, as a word. */
static inline uint64_t draft_append(struct draft_record *draft, const void *bytes, size_t size,
				    uint32_t flags)
{
	struct tapline_ref ref = { draft->record.header.size, size, flags };
	uint64_t word;

	memcpy((char *)draft->words + ref.offset, bytes, size);
	draft->record.header.size += (size + 8) / 8 * 8;
	memcpy(&word, &ref, sizeof(word));
	return word;
}

static inline void draft_set(struct draft_record *draft, size_t field, uint64_t word)
{
	draft->words[2 + field] = word;
}

static inline void draft_fault(struct draft_record *draft, size_t field)
{
	draft->record.header.flags = TAPLINE_RECORD_FAULTS;
	draft->faults[field / 64] |= 1ULL << field % 64;
}

static inline const struct tapline_record *draft_finish(struct draft_record *draft)
{
	if (draft->record.header.flags) {
		memcpy((char *)draft->words + draft->record.header.size, draft->faults,
		       sizeof(draft->faults));
		draft->record.header.size += sizeof(draft->faults);
	}
	return &draft->record;
}

/* A seeded generator whose numbers are the same everywhere. */
static inline uint64_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005U + 1442695040888963407U;
	return (*state ^ *state >> 29) * 0x9e3779b97f4a7c15U ^ *state >> 32;
}

#endif
