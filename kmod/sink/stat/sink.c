// SPDX-License-Identifier: GPL-2.0
/* Adds any record to the statistics, or starts or ends a span with it. Context: see record_writer. */
#include "sink/stat/feed.h"

/* One hit on its way into a row. */
struct sample {
	const struct program *program;
	const struct feed *feed;
	const struct tapline_stat_spec *spec;
	const struct tapline_stat_layout *layout;
	const struct tapline_record *record;
	struct table *table;
	unsigned int level;
	/* In the level's scratch words. */
	u64 *key;
	u64 *match;
	u64 *carried;
};

/* Returns whether it was cut. The record has zeros up to the end of the last word. */
static bool put_ref(const struct tapline_record *record, const struct tapline_ref *ref,
		    const struct tapline_column *column, u64 *to)
{
	u32 size = min_t(u32, ref->size, column->size);
	u32 words = round_up(size, sizeof(u64)) / sizeof(u64);

	if (column->kind == TAPLINE_VALUE_BYTES)
		*to++ = size;
	words_copy(to, (const u64 *)((const char *)record + ref->offset), words);
	words_clear(to + words, column->size / sizeof(u64) - words);
	return ref->flags & TAPLINE_REF_CUT || size < ref->size;
}

/* This and the next write all of the column's words, and return its marks. */
static __always_inline u64 put_field(const struct sample *sample, unsigned int index, u64 *to)
{
	const struct tapline_column *column = &sample->spec->columns[index];
	unsigned int field = sample->feed->fields[index];
	const u64 *word = &sample->record->field[field];

	if (unlikely(tapline_record_has_fault(sample->record, field))) {
		words_clear(to, sample->layout->columns[index].words);
		return TAPLINE_MARK_FAULT(index);
	}
	if (column->kind == TAPLINE_VALUE_WORD) {
		*to = *word;
		return 0;
	}
	return put_ref(sample->record, (const struct tapline_ref *)word, column, to) ?
		       TAPLINE_MARK_CUT(index) :
		       0;
}

static u64 put_column(const struct sample *sample, unsigned int index, u64 *to)
{
	switch ((enum tapline_column_source)sample->spec->columns[index].source) {
	case TAPLINE_FROM_HIT:
		return put_field(sample, index, to);
	case TAPLINE_FROM_START:
		words_copy(to, sample->carried + sample->layout->columns[index].carried_at,
			   sample->layout->columns[index].words);
		return sample->carried[CARRIED_MARKS] &
		       (TAPLINE_MARK_FAULT(index) | TAPLINE_MARK_CUT(index));
	case TAPLINE_FROM_DURATION:
		*to = sample->carried[CARRIED_STAMP];
		return 0;
	case TAPLINE_FROM_TAG:
		*to = sample->feed->tag;
		return 0;
	}
	return 0;
}

static u64 put_columns(const struct sample *sample, enum tapline_column_role role, u64 *words)
{
	u64 marks = 0;

	for (unsigned int i = 0; i < sample->spec->column_count; i++)
		if (sample->spec->columns[i].role == role)
			marks |= put_column(sample, i, words + sample->layout->columns[i].at);
	return marks;
}

static void put_measures(const struct sample *sample, u64 *row)
{
	for (unsigned int i = 0; i < sample->spec->column_count; i++) {
		const struct tapline_column *column = &sample->spec->columns[i];
		struct gauge gauge;
		u64 value;

		if (column->role < TAPLINE_COLUMN_MEASURE)
			continue;
		gauge = gauge_of(column, sample->layout->columns[i].at);
		if (put_column(sample, i, &value))
			word_increment(&gauge_measure(&gauge, row)->unreadable);
		else
			gauge_add(&gauge, row, value);
	}
}

static void put_lasts(const struct sample *sample, u64 *block)
{
	u64 stamp = 0;

	block[TAPLINE_LAST_MARKS] = put_columns(sample, TAPLINE_COLUMN_LAST, block);
	for (unsigned int i = 0; i < sample->spec->column_count; i++)
		if (sample->spec->columns[i].flags & TAPLINE_COLUMN_STAMP)
			stamp = block[sample->layout->columns[i].at];
	block[TAPLINE_LAST_STAMP] = stamp ?: clock_now();
}

static void add_to_row(const struct sample *sample)
{
	const struct tapline_stat_layout *layout = sample->layout;
	u64 *row, *totals;

	sample->key[0] = put_columns(sample, TAPLINE_COLUMN_KEY, sample->key);
	row = table_claim(sample->table, sample->key, &sample->feed->stats->key, sample->level);
	totals = row;
	if (unlikely(sample->level) && row &&
	    row == READ_ONCE(raw_cpu_read(hit_state.workspace)->row))
		totals = table_row_for_nested(sample->table, sample->spec, layout, row,
					      sample->level);
	if (!totals) {
		count_overflow(sample->program, sample->table);
		return;
	}
	word_increment(&totals[TAPLINE_ROW_COUNT]);
	put_measures(sample, totals);
	if (layout->last_words)
		put_lasts(sample, row + layout->last_at + sample->level * layout->last_words);
	program_count(sample->program, recorded);
}

bool stat_describe_open_span(const struct stats *stats, u64 *carried, u64 *row)
{
	const struct sample sample = { .spec = &stats->spec,
				       .layout = &stats->layout,
				       .carried = carried };
	u64 stamp = carried[CARRIED_STAMP], age = clock_ns_between(stamp, stats->end_stamp);
	u64 *key = row + TAPLINE_ROW_KEY;

	carried[CARRIED_STAMP] = age;
	row[TAPLINE_ROW_COUNT] = 1;
	key[0] = put_columns(&sample, TAPLINE_COLUMN_KEY, key);
	put_measures(&sample, row);
	if (stats->layout.last_words) {
		u64 *block = row + stats->layout.last_at;

		block[TAPLINE_LAST_MARKS] = put_columns(&sample, TAPLINE_COLUMN_LAST, block);
		block[TAPLINE_LAST_STAMP] = stamp;
	}
	return age >= stats->spec.shortest && age <= stats->spec.longest;
}

/* False, with the hit counted, if there is no telling which span it belongs to. */
static bool put_match(const struct sample *sample)
{
	if (!sample->feed->has_match) {
		spans_match_current(sample->match);
		return true;
	}
	if (!put_columns(sample, TAPLINE_COLUMN_MATCH, sample->match))
		return true;
	if (!feed_is_out_of_scope(sample->feed))
		word_increment(&sample->table->events[TAPLINE_STAT_UNMATCHABLE]);
	program_count(sample->program, filtered);
	return false;
}

static void start_span(const struct sample *sample)
{
	u64 marks = 0;

	if (!feed_may_start_span(sample->program) || !put_match(sample))
		return;
	for (unsigned int i = 0; i < sample->spec->column_count; i++)
		if (sample->spec->columns[i].source == TAPLINE_FROM_START)
			marks |= put_field(sample, i,
					   sample->carried + sample->layout->columns[i].carried_at);
	sample->carried[CARRIED_MARKS] = marks;
	feed_start_span(sample->program, sample->table, sample->match, sample->carried);
}

/* False, with the hit counted, unless it ends one that is wanted. */
static bool end_wanted_span(const struct sample *sample)
{
	return put_match(sample) &&
	       feed_end_span(sample->program, sample->table, sample->match, sample->carried);
}

static __always_inline struct sample sample_of(const struct hit *hit,
					       const struct tapline_record *record)
{
	const struct feed *feed = hit->program->sink_data;
	const struct tapline_stat_layout *layout = &feed->stats->layout;
	struct table *table = feed_table(feed);
	u64 *scratch = table_words(table, table->scratch_at + hit->level * layout->scratch_words);

	return (struct sample){
		.program = hit->program,
		.feed = feed,
		.spec = &feed->stats->spec,
		.layout = layout,
		.record = record,
		.table = table,
		.level = hit->level,
		.key = scratch,
		.match = scratch + layout->key_words,
		.carried = scratch + layout->key_words + layout->match_words,
	};
}

static void stat_write(const struct hit *hit, struct tapline_record *record)
{
	struct sample sample = sample_of(hit, record);

	if (sample.feed->starts_spans)
		start_span(&sample);
	else if (!sample.spec->spans || end_wanted_span(&sample))
		add_to_row(&sample);
	feed_leave_table();
}

static int stat_open(struct program *program, const void *argument)
{
	const struct stat_request *request = argument;
	const struct tapline_stat_config *config = request->config;
	const struct tapline_stat_spec *spec = &request->stats->spec;
	struct feed *feed;

	if (memcmp(&config->spec, spec, sizeof(*spec)) || !stat_config_fits(config, program))
		return -EINVAL;
	feed = kvcalloc(1, sizeof(*feed), GFP_KERNEL);
	if (!feed)
		return -ENOMEM;
	feed->tables = request->stats->tables;
	feed->stats = request->stats;
	feed->tag = config->tag;
	feed->has_intervals = spec->flags & TAPLINE_STAT_INTERVALS;
	feed->starts_spans = config->starts_spans;
	memcpy(feed->fields, config->fields, sizeof(feed->fields));
	for (u32 i = 0; i < spec->column_count; i++)
		feed->has_match |= spec->columns[i].role == TAPLINE_COLUMN_MATCH;
	/* A span of one task is wholly inside a scope of processes, or wholly outside. */
	if (spec->spans && program->scope->narrowed &&
	    (feed->has_match || program->scope->cpus || program->scope->cgroup)) {
		feed->span_scope = program->scope;
		program_open_scope(program, &feed->open_scope);
	}
	program->sink_data = feed;
	return 0;
}

static void stat_close(struct program *program)
{
	const struct feed *feed = program->sink_data;

	program->scope = feed->span_scope ?: program->scope;
	kvfree(feed);
}

const struct sink stat_sink = {
	.name = "stat",
	.open = stat_open,
	.close = stat_close,
	.write = stat_write,
	.generate = stat_generate,
};
