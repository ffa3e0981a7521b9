/* SPDX-License-Identifier: GPL-2.0 */
/* Hashing, comparing and copying keys. The kernel's own functions for that can be traced. */
#ifndef TAPLINE_RUN_WORDS_H
#define TAPLINE_RUN_WORDS_H

#include "env.h"

/* 2^64 over the golden ratio: the top bits of its multiples spread neighbouring keys evenly. */
#define HASH_MULTIPLIER 0x9e3779b97f4a7c15ULL

/* Only its top bits are good, and some strides defeat those. stat/generate.c does the same. */
static __always_inline u64 hash_word(u64 hash, u64 word)
{
	return (__builtin_bswap64(hash) ^ word) * HASH_MULTIPLIER;
}

static __always_inline u64 hash_words(const u64 *words, unsigned int count)
{
	u64 hash = 0;

	for (unsigned int i = 0; i < count; i++)
		hash = hash_word(hash, words[i]);
	return hash;
}

/* Makes all of its upper half good, whatever the stride. */
static __always_inline u64 hash_again(u64 hash)
{
	return (hash ^ hash >> 32) * HASH_MULTIPLIER;
}

static __always_inline bool words_are_equal(const u64 *a, const u64 *b, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		if (a[i] != b[i])
			return false;
	return true;
}

static __always_inline void words_copy(u64 *to, const u64 *from, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		to[i] = from[i];
}

static __always_inline void words_clear(u64 *words, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		words[i] = 0;
}

#endif
