// SPDX-License-Identifier: GPL-2.0
#include "sink/stat/stats.h"

static bool size_is_valid(const struct tapline_column *column)
{
	u32 size = column->size;

	switch ((enum tapline_value_kind)column->kind) {
	case TAPLINE_VALUE_WORD:
		return size == 1 || size == 2 || size == 4 || size == 8;
	case TAPLINE_VALUE_STRING:
	case TAPLINE_VALUE_BYTES:
	case TAPLINE_VALUE_STACK:
		return size && size <= TAPLINE_STAT_MAX_ROOM && !(size % sizeof(u64));
	case TAPLINE_VALUE_STRINGS:
	case TAPLINE_VALUE_SYMBOL:
		break;
	}
	return false;
}

static bool column_is_valid(const struct tapline_column *column, bool has_spans)
{
	bool is_word = column->kind == TAPLINE_VALUE_WORD;
	bool is_plain_word = is_word && column->size == sizeof(u64) &&
			     !(column->flags & TAPLINE_COLUMN_SIGNED);

	if (column->role >= TAPLINE_COLUMN_ROLE_COUNT || !size_is_valid(column) ||
	    column->flags & ~(TAPLINE_COLUMN_SIGNED | TAPLINE_COLUMN_STAMP))
		return false;
	if (column->role >= TAPLINE_COLUMN_MEASURE && !is_word)
		return false;
	if (column->flags & TAPLINE_COLUMN_STAMP &&
	    (column->role != TAPLINE_COLUMN_LAST || !is_plain_word))
		return false;
	if (column->role == TAPLINE_COLUMN_MATCH)
		return has_spans && column->source == TAPLINE_FROM_HIT;
	switch ((enum tapline_column_source)column->source) {
	case TAPLINE_FROM_HIT:
		return true;
	case TAPLINE_FROM_START:
		return has_spans;
	case TAPLINE_FROM_DURATION:
		return has_spans && is_plain_word;
	case TAPLINE_FROM_TAG:
		return column->role == TAPLINE_COLUMN_KEY && is_plain_word;
	}
	return false;
}

static bool needs_hit(const struct tapline_column *column)
{
	return column->role != TAPLINE_COLUMN_MATCH &&
	       (column->source == TAPLINE_FROM_HIT || column->source == TAPLINE_FROM_TAG);
}

bool stat_spec_is_valid(const struct tapline_stat_spec *spec)
{
	bool is_open = spec->flags == TAPLINE_STAT_OPEN && spec->spans;

	if ((spec->flags & ~TAPLINE_STAT_INTERVALS && !is_open) || !spec->keys ||
	    spec->keys > TAPLINE_STAT_MAX_KEYS || spec->spans > TAPLINE_MAX_SPANS ||
	    spec->column_count > TAPLINE_STAT_MAX_COLUMNS)
		return false;
	for (u32 i = 0; i < spec->column_count; i++)
		if (!column_is_valid(&spec->columns[i], spec->spans) ||
		    (is_open && needs_hit(&spec->columns[i])))
			return false;
	return true;
}

static bool field_fits(const struct tapline_value *field, const struct tapline_column *column)
{
	unsigned int kind = field->kind == TAPLINE_VALUE_SYMBOL ? TAPLINE_VALUE_STRING :
								  field->kind;

	if (kind != column->kind)
		return false;
	/* Two sides may match on integers of different types, but a type bounds a histogram. */
	if (kind != TAPLINE_VALUE_WORD || column->role == TAPLINE_COLUMN_MATCH)
		return true;
	return field->length == column->size &&
	       !(field->flags & TAPLINE_VALUE_SIGNED) == !(column->flags & TAPLINE_COLUMN_SIGNED);
}

/* Its spec has been checked. */
bool stat_config_fits(const struct tapline_stat_config *config, const struct program *program)
{
	if (config->starts_spans > (config->spec.spans ? 1U : 0U))
		return false;
	for (u32 i = 0; i < config->spec.column_count; i++) {
		const struct tapline_column *column = &config->spec.columns[i];

		if (column_is_supplied(column, config->starts_spans) &&
		    (config->fields[i] >= program->field_count ||
		     !field_fits(&program->fields[config->fields[i]], column)))
			return false;
	}
	return true;
}
