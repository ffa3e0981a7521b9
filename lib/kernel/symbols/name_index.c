// SPDX-License-Identifier: LGPL-2.1-or-later
#include "kernel/symbols/name_index.h"

#include "util/cleanup.h"

static uint32_t hash_stem(const char *name)
{
	uint32_t hash = 0;

	for (; *name && *name != '.'; name++)
		hash = hash * 33 + (unsigned char)*name;
	return hash ^ hash >> 15;
}

int name_index_build(struct name_index *index, const void *array, uint32_t count,
		     name_at_fn name_at)
{
	size_t buckets = 1;

	if (index->first)
		return 0;
	while (buckets < count / 4)
		buckets *= 2;
	index->first = reallocarray(NULL, buckets + count, sizeof(*index->first));
	if (!index->first)
		return -ENOMEM;
	index->next = index->first + buckets;
	index->mask = buckets - 1;
	memset(index->first, 0xff, buckets * sizeof(*index->first));
	for (uint32_t position = count; position--;) {
		const char *name = name_at(array, position);
		uint32_t *bucket;

		if (!name)
			continue;
		bucket = &index->first[hash_stem(name) & index->mask];
		index->next[position] = *bucket;
		*bucket = position;
	}
	return 0;
}

void name_index_release(struct name_index *index)
{
	free(index->first);
	*index = (struct name_index){};
}

uint32_t name_index_first(const struct name_index *index, const char *name)
{
	return index->first[hash_stem(name) & index->mask];
}
