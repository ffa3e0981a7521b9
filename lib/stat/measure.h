/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The sum, extremes and histogram of some integers. */
#ifndef TAPLINE_STAT_MEASURE_H
#define TAPLINE_STAT_MEASURE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/rows.h"

/* Holds any value, signed or not, and the sum of 2^63 of them. */
typedef __int128 number;

struct bucket {
	/* Rises with the values: the engine's index, or for negative values, minus that. */
	int32_t position;
	uint64_t count;
};

struct measure {
	uint64_t count; /* of values; with none, there are no extremes */
	uint64_t unreadable;
	number sum;
	number min;
	number max;
	struct bucket *buckets; /* those in use, by rising position */
	size_t bucket_count;
};

struct range {
	number low;
	number high; /* inclusive */
};

/* @hits is the row's count. Each returns 0 or -ENOMEM. */
int measure_decode(const struct tapline_measure *raw, const struct tapline_column *column,
		   uint64_t hits, struct measure *measure);
int measure_add(struct measure *total, const struct measure *more);
void measure_release(struct measure *measure);

struct range bucket_range(int32_t position);

struct percentile {
	const char *name; /* such as "99.9" */
	unsigned int per_mille;
};

#define PERCENTILE_COUNT 3
extern const struct percentile percentiles[PERCENTILE_COUNT];

/* The least value that so many of them do not exceed, to a bucket's accuracy. It needs a value. */
number measure_percentile(const struct measure *measure, unsigned int per_mille);

#endif
