/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef TAPLINE_UTIL_HASH_H
#define TAPLINE_UTIL_HASH_H

#include <stdint.h>

/* 2^64 over the golden ratio. Of a product with it, the upper bits are the good ones. */
#define HASH_MULTIPLIER 0x9e3779b97f4a7c15ULL

/* One step of FNV-1a, for telling whether a sequence has changed. */
static inline uint64_t hash_step(uint64_t hash, uint64_t value)
{
	return (hash ^ value) * 0x100000001b3;
}

#endif
