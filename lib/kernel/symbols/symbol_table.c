// SPDX-License-Identifier: LGPL-2.1-or-later
#include "kernel/symbols/symbol_table.h"

#include "util/cleanup.h"
#include "util/hash.h"

/* A word at a time, since every start hashes some 250,000 names. */
static uint32_t hash_stem(const char *name)
{
	size_t length = stem_length(name);
	uint64_t hash = 0, word = 0;

	if (length < sizeof(word)) {
		memcpy(&word, name, length);
		return word * HASH_MULTIPLIER >> 40;
	}
	for (size_t at = 0; at + sizeof(word) < length; at += sizeof(word)) {
		memcpy(&word, name + at, sizeof(word));
		hash = (hash ^ hash >> 32 ^ word) * HASH_MULTIPLIER;
	}
	memcpy(&word, name + length - sizeof(word), sizeof(word));
	return (hash ^ hash >> 32 ^ word ^ word >> 32) * HASH_MULTIPLIER >> 40;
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

void symbol_table_release(struct symbol_table *table)
{
	name_index_release(&table->index);
	free(table->items);
	*table = (struct symbol_table){};
}

static const char *name_at(const void *items, uint32_t position)
{
	return ((const struct symbol *)items)[position].name;
}

int symbol_table_index(struct symbol_table *table)
{
	return name_index_build(&table->index, table->items, table->count, name_at);
}

const struct symbol *symbol_next_kin(const struct symbol_table *table, const char *name,
				     const struct symbol *after)
{
	size_t length = stem_length(name);
	uint32_t at = after ? table->index.next[after - table->items] :
			      name_index_first(&table->index, name);

	for (; at != NAME_INDEX_END; at = table->index.next[at]) {
		const char *other = table->items[at].name;

		if (!strncmp(other, name, length) && (!other[length] || other[length] == '.'))
			return &table->items[at];
	}
	return NULL;
}

const struct symbol *symbol_find(const struct symbol_table *table, const char *name,
				 uint32_t ordinal)
{
	const struct symbol *kin = NULL;

	while ((kin = symbol_next_kin(table, name, kin)))
		if (!strcmp(kin->name, name) && !ordinal--)
			break;
	return kin;
}

uint32_t symbol_ordinal(const struct symbol_table *table, const struct symbol *symbol)
{
	const struct symbol *kin = NULL;
	uint32_t ordinal = 0;

	while ((kin = symbol_next_kin(table, symbol->name, kin)) && kin != symbol)
		ordinal += !strcmp(kin->name, symbol->name);
	return ordinal;
}

size_t stem_length(const char *name)
{
	return strchrnul(name, '.') - name;
}

const char *after_prefix(const char *name, const char *prefix)
{
	while (*prefix)
		if (*name++ != *prefix++)
			return NULL;
	return name;
}

bool symbol_is_filler(const char *name)
{
	return !name[0] || name[0] == '$' || name[0] == '.' || after_prefix(name, "__pfx_") ||
	       after_prefix(name, "__cfi_");
}
