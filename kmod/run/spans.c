// SPDX-License-Identifier: GPL-2.0
#include "run/spans.h"

#include "run/clock.h"

/* Any other tag is odd: the hash of an open span's match. */
#define TAG_FREE 0
#define TAG_OWNED 2

#define NO_SLOT (~0U)

u64 spans_lay_out(struct spans *spans, u32 count, u32 match_words, u32 carried_words)
{
	spans->slot_count = tapline_slots_for(count);
	spans->match_words = match_words;
	spans->carried_words = carried_words;
	return sizeof(u64) * spans->slot_count * (1ULL + match_words + carried_words);
}

static u64 *slot_match(const struct spans *spans, u32 slot)
{
	return spans->tags + spans->slot_count +
	       (size_t)slot * (spans->match_words + spans->carried_words);
}

static u64 *slot_carried(const struct spans *spans, u32 slot)
{
	return slot_match(spans, slot) + spans->match_words;
}

static u64 tag_of(const struct spans *spans, const u64 *match)
{
	return hash_again(hash_words(match, spans->match_words)) | 1;
}

static u32 first_slot(const struct spans *spans, u64 tag)
{
	return (tag >> 32) & (spans->slot_count - TAPLINE_SPAN_SET);
}

/* The acquire pairs with give_up(), so that a new owner sees all that the last one wrote. */
static bool take(const struct spans *spans, u32 slot, u64 tag)
{
	return READ_ONCE(spans->tags[slot]) == tag &&
	       cmpxchg_acquire(&spans->tags[slot], tag, TAG_OWNED) == tag;
}

static void give_up(const struct spans *spans, u32 slot, u64 tag)
{
	/* Pairs with take(). */
	smp_store_release(&spans->tags[slot], tag);
}

/* Most starts find nothing, so this is worth unrolling. */
static __always_inline bool set_has(const u64 *tags, u64 tag)
{
#pragma GCC unroll 16
	for (unsigned int i = 0; i < TAPLINE_SPAN_SET; i++)
		if (READ_ONCE(tags[i]) == tag)
			return true;
	return false;
}

static __always_inline u32 take_open(const struct spans *spans, u64 tag, const u64 *match)
{
	u32 first = first_slot(spans, tag);

	if (!set_has(spans->tags + first, tag))
		return NO_SLOT;
	for (u32 slot = first; slot < first + TAPLINE_SPAN_SET; slot++) {
		if (!take(spans, slot, tag))
			continue;
		if (words_are_equal(slot_match(spans, slot), match, spans->match_words))
			return slot;
		give_up(spans, slot, tag);
	}
	return NO_SLOT;
}

static u32 take_free(const struct spans *spans, u32 first)
{
	for (u32 slot = first; slot < first + TAPLINE_SPAN_SET; slot++)
		if (take(spans, slot, TAG_FREE))
			return slot;
	return NO_SLOT;
}

/* Starts whose ends never come would otherwise fill the table for good. */
static u32 take_oldest(const struct spans *spans, u32 first)
{
	u64 oldest_stamp = ~0ULL, oldest_tag = 0;
	u32 oldest = NO_SLOT;

	for (u32 slot = first; slot < first + TAPLINE_SPAN_SET; slot++) {
		u64 tag = READ_ONCE(spans->tags[slot]);
		u64 stamp = READ_ONCE(slot_carried(spans, slot)[CARRIED_STAMP]);

		if (tag & 1 && stamp < oldest_stamp) {
			oldest = slot;
			oldest_tag = tag;
			oldest_stamp = stamp;
		}
	}
	return oldest != NO_SLOT && take(spans, oldest, oldest_tag) ? oldest : NO_SLOT;
}

enum span_start spans_start(const struct spans *spans, const u64 *match, const u64 *carried)
{
	enum span_start outcome = SPAN_RESTARTED;
	u64 tag = tag_of(spans, match);
	u32 slot = take_open(spans, tag, match);

	if (slot == NO_SLOT) {
		outcome = SPAN_NEW;
		slot = take_free(spans, first_slot(spans, tag));
	}
	if (unlikely(slot == NO_SLOT)) {
		outcome = SPAN_DISPLACED;
		slot = take_oldest(spans, first_slot(spans, tag));
		/* Another hit was quicker, so the start that is dropped is this one. */
		if (slot == NO_SLOT)
			return outcome;
	}
	words_copy(slot_match(spans, slot), match, spans->match_words);
	words_copy(slot_carried(spans, slot) + CARRIED_MARKS, carried + CARRIED_MARKS,
		   spans->carried_words - CARRIED_MARKS);
	WRITE_ONCE(slot_carried(spans, slot)[CARRIED_STAMP], clock_now());
	give_up(spans, slot, tag);
	return outcome;
}

bool spans_end(const struct spans *spans, const u64 *match, u64 *carried)
{
	u32 slot = take_open(spans, tag_of(spans, match), match);

	if (slot == NO_SLOT)
		return false;
	words_copy(carried, slot_carried(spans, slot), spans->carried_words);
	give_up(spans, slot, TAG_FREE);
	return true;
}

const u64 *spans_peek(const struct spans *spans, u32 slot)
{
	return spans->tags[slot] & 1 ? slot_carried(spans, slot) : NULL;
}
