// SPDX-License-Identifier: LGPL-2.1-or-later
/* Makes the tables of statistics, and reads them without a word to the CPUs that fill them. */
#include "engine/bpf/connection.h"
#include "util/cleanup.h"

/* Only a hit that interrupts another gets past a CPU's first lane, so the others have fewer rows. */
#define NESTED_SHARE 8
#define NESTED_KEYS_MIN 64
#define WRITER_PAUSE_US 50

static uint32_t keys_of(const struct ebpf *self, const struct lane *lane)
{
	uint32_t keys = self->stats.spec.keys, share = keys / NESTED_SHARE;

	if (!ebpf_traces_cpu(self, lane->cpu))
		return 0;
	if (!lane->level || keys < NESTED_KEYS_MIN)
		return keys;
	return share > NESTED_KEYS_MIN ? share : NESTED_KEYS_MIN;
}

static size_t table_count(const struct ebpf_stats *stats)
{
	return stats->spec.flags & TAPLINE_STAT_INTERVALS ? 2 : 1;
}

static int create_tables(struct ebpf *self)
{
	struct ebpf_stats *stats = &self->stats;
	uint64_t row_size = stats->layout.row_words * sizeof(uint64_t), slots = 0, rows = 0;

	for (size_t i = 0; i < self->lanes.count; i++) {
		struct lane *lane = map_element(&self->lanes, i);

		lane->key_limit = keys_of(self, lane);
		lane->slot_mask = tapline_slots_for(lane->key_limit) - 1;
		for (size_t turn = 0; turn < table_count(stats); turn++) {
			lane->tables[turn] = (struct lane_table){ .first_slot = slots,
								  .first_row = rows };
			slots += lane->slot_mask + 1;
			rows += lane->key_limit;
		}
	}
	if (stats->layout.table_size > TAPLINE_STAT_MAX_TABLE ||
	    !memory_has_room(slots * sizeof(uint64_t) + rows * row_size))
		return -E2BIG;
	return map_create_mapped(&stats->slots, "tapline_slots", sizeof(uint64_t), slots) ?:
		       map_create_mapped(&stats->rows, "tapline_rows", row_size, rows);
}

int ebpf_need_stats(struct ebpf *self, const struct tapline_stat_spec *spec)
{
	struct ebpf_stats *stats = &self->stats;
	int result;

	if (stats->rows.count)
		return memcmp(spec, &stats->spec, sizeof(*spec)) ? -EINVAL : 0;
	stats->spec = *spec;
	stats->unread_lane = self->lanes.count;
	tapline_stat_lay_out(spec, &stats->layout);
	result = ebpf_now(self, &stats->interval_start) ?: create_tables(self);
	/* A span's stamp is in its set. */
	if (!result && spec->spans)
		result = span_maps_create(&stats->spans, spec->spans, stats->layout.match_words,
					  stats->layout.carried_words - 1);
	if (result)
		ebpf_destroy_stats(stats);
	return result;
}

void ebpf_destroy_stats(struct ebpf_stats *stats)
{
	map_destroy(&stats->slots);
	map_destroy(&stats->rows);
	span_maps_destroy(&stats->spans);
}

static struct lane_table *resting_table(const struct ebpf *self, struct lane *lane)
{
	return &lane->tables[(lane->turn + 1) % table_count(&self->stats)];
}

static bool is_in_use(const struct ebpf *self)
{
	return shared_of(self)->is_open && table_count(&self->stats) == 1;
}

int ebpf_stat_turn(struct engine *engine, struct tapline_stat_turn *turn)
{
	struct ebpf *self = ebpf_of(engine);
	struct ebpf_stats *stats = &self->stats;
	int result;

	if (!stats->rows.count)
		return -EINVAL;
	if (stats->unread_lane < self->lanes.count || is_in_use(self))
		return -EBUSY;
	for (size_t i = 0; i < self->lanes.count; i++) {
		struct lane *lane = map_element(&self->lanes, i);

		/* Orders the emptying of the table before its use. */
		__atomic_store_n(&lane->turn, (lane->turn + 1) % table_count(stats),
				 __ATOMIC_RELEASE);
	}
	/* Orders the turns before the look at the locks. See emit_stat_sink(). */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	*turn = (struct tapline_stat_turn){ .from = stats->interval_start };
	result = ebpf_now(self, &stats->interval_start);
	turn->to = stats->interval_start;
	for (size_t i = 0; i < self->lanes.count; i++) {
		struct lane *lane = map_element(&self->lanes, i);
		struct lane_table *table = resting_table(self, lane);

		/* Pairs with emit_unlock(). */
		while (__atomic_load_n(&lane->lock, __ATOMIC_ACQUIRE))
			usleep(WRITER_PAUSE_US);
		for (size_t event = 0; event < TAPLINE_STAT_EVENT_COUNT; event++)
			turn->events[event] += table->events[event];
		memset(table->events, 0, sizeof(table->events));
	}
	stats->unread_lane = 0;
	stats->unread_row = 0;
	return result;
}

/* The next row that has not been taken, or NULL. */
static uint64_t *unread_row(struct ebpf *self)
{
	struct ebpf_stats *stats = &self->stats;

	for (; stats->unread_lane < self->lanes.count;
	     stats->unread_lane++, stats->unread_row = 0) {
		struct lane *lane = map_element(&self->lanes, stats->unread_lane);
		struct lane_table *table = resting_table(self, lane);

		if (stats->unread_row < table->row_count)
			return map_element(&stats->rows, table->first_row + stats->unread_row++);
		if (table->row_count)
			memset(map_element(&stats->slots, table->first_slot), 0,
			       (lane->slot_mask + 1) * sizeof(uint64_t));
		table->row_count = 0;
	}
	return NULL;
}

/* ---- Spans that are still open ---- */

static void measure_one(const struct tapline_column *column, struct tapline_measure *measure,
			uint64_t value)
{
	uint64_t bias = column->flags & TAPLINE_COLUMN_SIGNED ? TAPLINE_SIGN_BIAS : 0;

	measure->sum_low = measure->most = value ^ bias;
	measure->not_least = ~measure->most;
	if (column->role == TAPLINE_COLUMN_HISTOGRAM)
		measure->buckets[value & bias ?
					 tapline_bucket_count(column) + tapline_bucket_of(-value) :
					 tapline_bucket_of(value)] = 1;
}

/* @marks is the first word that the span carries, and its values follow. */
static void describe_span(const struct ebpf_stats *stats, const uint64_t *marks, uint64_t stamp,
			  uint64_t age, uint64_t *row)
{
	const struct tapline_stat_layout *layout = &stats->layout;
	uint64_t *key = row + TAPLINE_ROW_KEY, *last = row + layout->last_at;

	memset(row, 0, stats->rows.element_size);
	row[TAPLINE_ROW_COUNT] = 1;
	if (layout->last_words)
		last[TAPLINE_LAST_STAMP] = stamp;
	for (size_t i = 0; i < stats->spec.column_count; i++) {
		const struct tapline_column *column = &stats->spec.columns[i];
		const uint64_t *value = column->source == TAPLINE_FROM_START ?
						marks - 1 + layout->columns[i].carried_at :
						&age;
		uint64_t own_marks = *marks & (TAPLINE_MARK_FAULT(i) | TAPLINE_MARK_CUT(i));
		struct tapline_measure *measure = (void *)(row + layout->columns[i].at);
		bool is_key = column->role == TAPLINE_COLUMN_KEY;

		if (column->role >= TAPLINE_COLUMN_MEASURE && own_marks) {
			measure->unreadable = 1;
		} else if (column->role >= TAPLINE_COLUMN_MEASURE) {
			measure_one(column, measure, *value);
		} else if (column->role != TAPLINE_COLUMN_MATCH) {
			*(is_key ? key : last + TAPLINE_LAST_MARKS) |= own_marks;
			memcpy((is_key ? key : last) + layout->columns[i].at, value,
			       layout->columns[i].words * sizeof(uint64_t));
		}
	}
}

static int take_open_spans(struct ebpf *self, struct tapline_stat_rows *request, char *rows,
			   uint32_t room)
{
	struct ebpf_stats *stats = &self->stats;
	struct span_maps *spans = &stats->spans;
	int result = map_mmap(&spans->sets) ?: map_mmap(&spans->slots);

	for (; !result && request->count < room && stats->unread_row < spans->slots.count;
	     stats->unread_row++) {
		const struct span_set *set = map_element(&spans->sets,
							 stats->unread_row / TAPLINE_SPAN_SET);
		const uint64_t *slot = map_element(&spans->slots, stats->unread_row);
		uint64_t stamp = set->stamps[stats->unread_row % TAPLINE_SPAN_SET];
		uint64_t age = self->closing_time > stamp ? self->closing_time - stamp : 0;

		if (set->tags[stats->unread_row % TAPLINE_SPAN_SET] &&
		    age >= stats->spec.shortest && age <= stats->spec.longest)
			describe_span(stats, slot + spans->match_words, stamp, age,
				      (void *)(rows + request->count++ * stats->rows.element_size));
	}
	if (stats->unread_row == spans->slots.count)
		stats->unread_lane = self->lanes.count;
	return result;
}

int ebpf_stat_rows(struct engine *engine, struct tapline_stat_rows *request)
{
	struct ebpf *self = ebpf_of(engine);
	size_t row_size = self->stats.rows.element_size;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the request is laid out for the module too */
	char *rows = (char *)(uintptr_t)request->rows;
	uint32_t room = request->count;
	uint64_t *row;

	request->count = 0;
	if (is_in_use(self))
		return -EBUSY;
	if (self->stats.spec.flags & TAPLINE_STAT_OPEN)
		return take_open_spans(self, request, rows, room);
	while (request->count < room && (row = unread_row(self))) {
		memcpy(rows + request->count++ * row_size, row, row_size);
		memset(row, 0, row_size);
	}
	return 0;
}
