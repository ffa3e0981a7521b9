// SPDX-License-Identifier: LGPL-2.1-or-later
#include "stat/measure.h"

#include "util/cleanup.h"

#define BUCKETS_PER_POWER (1 << TAPLINE_BUCKET_BITS)

const struct percentile percentiles[PERCENTILE_COUNT] = {
	{ "50", 500 },
	{ "99", 990 },
	{ "99.9", 999 },
};

static int decode_buckets(const struct tapline_measure *raw, const struct tapline_column *column,
			  struct measure *measure)
{
	int32_t per_sign = (int32_t)tapline_bucket_count(column);
	int32_t position = column->flags & TAPLINE_COLUMN_SIGNED ? 1 - per_sign : 0;

	for (; position < per_sign; position++) {
		uint64_t count = raw->buckets[position < 0 ? per_sign - position : position];
		struct bucket *bucket;

		if (!count)
			continue;
		bucket = APPEND(measure->buckets, measure->bucket_count);
		if (!bucket)
			return -ENOMEM;
		*bucket = (struct bucket){ position, count };
	}
	return 0;
}

int measure_decode(const struct tapline_measure *raw, const struct tapline_column *column,
		   uint64_t hits, struct measure *measure)
{
	number bias = column->flags & TAPLINE_COLUMN_SIGNED ? TAPLINE_SIGN_BIAS : 0;
	uint64_t count = hits - raw->unreadable;
	unsigned __int128 sum = (unsigned __int128)raw->sum_high << 64 | raw->sum_low;

	*measure = (struct measure){
		.count = count,
		.unreadable = raw->unreadable,
		.sum = (number)(sum - (unsigned __int128)bias * count),
		.min = (number)~raw->not_least - bias,
		.max = (number)raw->most - bias,
	};
	return column->role == TAPLINE_COLUMN_HISTOGRAM ? decode_buckets(raw, column, measure) : 0;
}

static int add_buckets(struct measure *total, const struct measure *more)
{
	struct bucket *merged = calloc(total->bucket_count + more->bucket_count, sizeof(*merged));
	size_t ours = 0, theirs = 0, count = 0;

	if (!merged)
		return -ENOMEM;
	while (ours < total->bucket_count || theirs < more->bucket_count) {
		bool is_ours = theirs == more->bucket_count ||
			       (ours < total->bucket_count &&
				total->buckets[ours].position < more->buckets[theirs].position);
		struct bucket next = is_ours ? total->buckets[ours++] : more->buckets[theirs++];

		if (count && merged[count - 1].position == next.position)
			merged[count - 1].count += next.count;
		else
			merged[count++] = next;
	}
	free(total->buckets);
	total->buckets = merged;
	total->bucket_count = count;
	return 0;
}

int measure_add(struct measure *total, const struct measure *more)
{
	total->unreadable += more->unreadable;
	if (!more->count)
		return 0;
	if (!total->count || more->min < total->min)
		total->min = more->min;
	if (!total->count || more->max > total->max)
		total->max = more->max;
	total->count += more->count;
	total->sum += more->sum;
	return more->bucket_count ? add_buckets(total, more) : 0;
}

void measure_release(struct measure *measure)
{
	free(measure->buckets);
}

struct range bucket_range(int32_t position)
{
	int index = abs(position);
	int shift = index < BUCKETS_PER_POWER ? 0 : index / BUCKETS_PER_POWER - 1;
	number low = (number)(index - shift * BUCKETS_PER_POWER) << shift;
	number high = low + ((number)1 << shift) - 1;

	return position < 0 ? (struct range){ -high, -low } : (struct range){ low, high };
}

number measure_percentile(const struct measure *measure, unsigned int per_mille)
{
	number rank = ((number)measure->count * per_mille + 999) / 1000, seen = 0;

	for (size_t i = 0; rank < measure->count && i < measure->bucket_count; i++) {
		struct range range = bucket_range(measure->buckets[i].position);

		seen += measure->buckets[i].count;
		if (seen < rank)
			continue;
		if (rank <= 1)
			return measure->min;
		range.low = range.low > measure->min ? range.low : measure->min;
		range.high = range.high < measure->max ? range.high : measure->max;
		return (range.low + range.high) / 2;
	}
	return measure->max;
}
