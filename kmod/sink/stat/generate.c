// SPDX-License-Identifier: GPL-2.0
/*
 * Statistics on the quick path. The code first reads all that could fail into the scratch memory,
 * in this order: the key, the match, the other values, and what a span carries. Only then does it
 * change a row, and that with no atomic operation: see table_row_for_nested().
 */
#include "sink/stat/feed.h"

/* Longer keys, and those that may end early, are looked up by table_claim() alone. */
#define INLINE_KEY_WORDS 10

#define WORD_AT(index) (SCRATCH_AT + (int)((index) * sizeof(u64)))
#define KEY_AT 0

/* ---- What the code calls. Context: the quick path, at level 0. ---- */

static __always_inline const struct feed *feed_of(const struct workspace *workspace)
{
	return workspace->hit.program->sink_data;
}

static __always_inline void allow_clock(void)
{
	if (unlikely(!clock_is_counter))
		hit_allow_calls();
}

static __always_inline void leave(void)
{
	feed_leave_table();
	hit_leave_outermost();
}

static struct table *enter_table(const struct workspace *workspace)
{
	return feed_table(feed_of(workspace));
}

static void finish_hit(const struct workspace *workspace)
{
	program_count_outermost(workspace->hit.program, recorded);
	hit_leave_outermost();
}

static void finish_hit_of_interval(const struct workspace *workspace)
{
	program_count_outermost(workspace->hit.program, recorded);
	leave();
}

/* NULL if it has ended the hit. */
static u64 *claim_row(struct workspace *workspace, struct table *table)
{
	u64 *row = table_claim(table, workspace->scratch[0], &feed_of(workspace)->stats->key, 0);

	if (unlikely(!row)) {
		count_overflow(workspace->hit.program, table);
		leave();
	}
	return row;
}

static void start_staged_span(const struct workspace *workspace, struct table *table,
			      const u64 *match, u64 *carried)
{
	allow_clock();
	if (feed_may_start_span(workspace->hit.program))
		feed_start_span(workspace->hit.program, table, match, carried);
	leave();
}

/* Gives the table back, or NULL if it has ended the hit. */
static struct table *end_staged_span(const struct workspace *workspace, struct table *table,
				     const u64 *match, u64 *carried)
{
	allow_clock();
	if (feed_end_span(workspace->hit.program, table, match, carried))
		return table;
	leave();
	return NULL;
}

static __always_inline void add_biased(struct tapline_measure *measure, u64 biased)
{
	measure->sum_high += __builtin_add_overflow(measure->sum_low, biased, &measure->sum_low);
	if (unlikely(biased > measure->most))
		measure->most = biased;
	if (unlikely(~biased > measure->not_least))
		measure->not_least = ~biased;
}

static void add_measure(struct tapline_measure *measure, u64 biased)
{
	add_biased(measure, biased);
}

static void add_to_histogram(struct tapline_measure *measure, u64 value)
{
	add_biased(measure, value);
	measure->buckets[tapline_bucket_of(value)]++;
}

static void add_to_signed_histogram(struct tapline_measure *measure, u64 value, size_t bucket_count)
{
	bool is_negative = (s64)value < 0;

	add_biased(measure, value ^ TAPLINE_SIGN_BIAS);
	measure->buckets[(is_negative ? bucket_count : 0) +
			 tapline_bucket_of(is_negative ? -value : value)]++;
}

static u64 read_clock(void)
{
	allow_clock();
	return clock_now();
}

static void clear_past(u64 *words, size_t size, size_t count)
{
	for (size_t i = size / sizeof(u64) + 1; i < count; i++)
		WRITE_ONCE(words[i], 0);
}

static void copy_column(u64 *to, const u64 *from, unsigned int count)
{
	words_copy(to, from, count);
}

/* ---- The code ---- */

/* Where things wait in the scratch memory, in words. */
struct staging {
	const struct feed *feed;
	const struct tapline_stat_spec *spec;
	const struct tapline_stat_layout *layout;
	unsigned int match_at;
	unsigned int carried_at;
	u16 at[TAPLINE_STAT_MAX_COLUMNS];
	u64 carried_marks[TAPLINE_COLUMN_ROLE_COUNT]; /* that a span can bring to each role */
};

static const struct tapline_value *field_of(const struct generator *g,
					    const struct staging *staging, unsigned int index)
{
	return &g->program->fields[staging->feed->fields[index]];
}

static struct staging lay_out(const struct feed *feed)
{
	const struct tapline_stat_layout *layout = &feed->stats->layout;
	const struct tapline_stat_spec *spec = &feed->stats->spec;
	struct staging staging = { feed, spec, layout, KEY_AT + layout->key_words };
	unsigned int end = staging.match_at + layout->match_words;

	for (unsigned int role = 0; role < TAPLINE_COLUMN_ROLE_COUNT; role++) {
		for (unsigned int i = 0; i < spec->column_count; i++) {
			if (spec->columns[i].role != role)
				continue;
			if (spec->columns[i].source == TAPLINE_FROM_START)
				staging.carried_marks[role] |= TAPLINE_MARK_FAULT(i) |
							       TAPLINE_MARK_CUT(i);
			if (role == TAPLINE_COLUMN_KEY) {
				staging.at[i] = KEY_AT + layout->columns[i].at;
			} else if (role == TAPLINE_COLUMN_MATCH) {
				staging.at[i] = staging.match_at + layout->columns[i].at;
			} else {
				staging.at[i] = end;
				end += layout->columns[i].words;
			}
		}
	}
	staging.carried_at = end;
	return staging;
}

static unsigned int carried_word(const struct staging *staging, unsigned int index)
{
	return staging->carried_at + (staging->spec->columns[index].source == TAPLINE_FROM_START ?
					      staging->layout->columns[index].carried_at :
					      CARRIED_STAMP);
}

/*
 * The general runner reads every field, and cuts text to fit a record. Where that could make a
 * difference, the hit goes by way of a record here too.
 */
static bool can_skip_record(const struct generator *g, const struct staging *staging)
{
	size_t room = (staging->carried_at + staging->layout->carried_words) * sizeof(u64);

	for (unsigned int field = 0; field < g->program->field_count; field++) {
		const struct tapline_value *value = &g->program->fields[field];
		bool is_needed = !value_needs_no_level(g, value);

		for (unsigned int i = 0; i < staging->spec->column_count; i++)
			if (column_is_supplied(&staging->spec->columns[i],
					       staging->feed->starts_spans) &&
			    staging->feed->fields[i] == field)
				is_needed = false;
		if (is_needed)
			return false;
	}
	return room <= g->program->spare_room;
}

static bool is_task_name(const struct generator *g, const struct tapline_value *field,
			 const struct tapline_column *column)
{
	return field->op_count == 1 && g->program->ops[field->first_op].code == TAPLINE_OP_COMM &&
	       field->kind == TAPLINE_VALUE_STRING && value_is_at_hand(g, field) &&
	       column->size == field->length && column->size == 2 * sizeof(u64);
}

static void read_data_column(struct generator *g, const struct tapline_value *field,
			     const struct tapline_column *column, unsigned int at, bool must_clear)
{
	bool has_size = column->kind == TAPLINE_VALUE_BYTES;
	unsigned int words = column->size / sizeof(u64);

	generate_data(g, field, WORD_AT(at + has_size), column->size);
	if (has_size)
		asm_store(&g->as, sizeof(u64), WORKSPACE, WORD_AT(at), R0);
	/* Reading has filled two words at least. */
	if (words <= 2 || !must_clear)
		return;
	asm_move(&g->as, R2, R0);
	asm_address(&g->as, R1, WORKSPACE, WORD_AT(at + has_size));
	asm_set(&g->as, R3, words);
	asm_call(&g->as, clear_past);
}

static void read_column(struct generator *g, const struct staging *staging, unsigned int index)
{
	const struct tapline_column *column = &staging->spec->columns[index];
	const struct tapline_value *field = field_of(g, staging, index);
	bool is_carried = column->source == TAPLINE_FROM_START;
	bool is_key = column->role == TAPLINE_COLUMN_KEY && !is_carried;
	unsigned int at = is_carried ? carried_word(staging, index) : staging->at[index];

	if (column->kind == TAPLINE_VALUE_WORD) {
		enum reg reg = generate_whole_word(g, field);

		asm_store(&g->as, sizeof(u64), WORKSPACE, WORD_AT(at), reg);
	} else if (is_key && is_task_name(g, field, column)) {
		/* The kernel pads a name with zeros. Where it has not, the reader merges the rows. */
		struct address name = generate_at_hand(g, field);

		for (int word = 0; word < 2; word++) {
			asm_load(&g->as, sizeof(u64), R0, name.base, name.offset + 8 * word);
			asm_store(&g->as, sizeof(u64), WORKSPACE, WORD_AT(at + word), R0);
		}
	} else {
		read_data_column(g, field, column, at, !is_key || !column_ends_early(column));
	}
}

/* A value of the frame can wait until it is used. */
static bool is_read_late(const struct generator *g, const struct staging *staging,
			 unsigned int index)
{
	const struct tapline_column *column = &staging->spec->columns[index];

	return column->role > TAPLINE_COLUMN_MATCH && column->source == TAPLINE_FROM_HIT &&
	       value_needs_no_level(g, field_of(g, staging, index));
}

/* Those of one role that this plan supplies, from the hit or for the span that it starts. */
static void read_columns(struct generator *g, const struct staging *staging, unsigned int role)
{
	for (unsigned int i = 0; i < staging->spec->column_count; i++) {
		const struct tapline_column *column = &staging->spec->columns[i];

		if (column->role == role &&
		    column_is_supplied(column, staging->feed->starts_spans) &&
		    !is_read_late(g, staging, i))
			read_column(g, staging, i);
	}
}

static void read_match(struct generator *g, const struct staging *staging)
{
	struct assembler *as = &g->as;

	if (staging->feed->has_match) {
		read_columns(g, staging, TAPLINE_COLUMN_MATCH);
	} else if (staging->spec->spans) {
		asm_load_member(as, R0, WORKSPACE, struct workspace, task);
		asm_store(as, sizeof(u64), WORKSPACE, WORD_AT(staging->match_at), R0);
		asm_load_member(as, R0, R0, struct task_struct, TASK_BIRTHMARK);
		asm_store(as, sizeof(u64), WORKSPACE, WORD_AT(staging->match_at + 1), R0);
	}
}

/* Into R2. */
static void find_table(struct generator *g, const struct feed *feed)
{
	struct assembler *as = &g->as;

	if (feed->has_intervals) {
		generate_call(g, enter_table);
		asm_move(as, R2, R0);
		return;
	}
	asm_load_member(as, R2, WORKSPACE, struct workspace, per_cpu_offset);
	asm_op_constant(as, BPF_ADD, R2, (unsigned long)feed->tables);
	asm_load_member(as, R2, R2, struct cpu_tables, active);
}

static void call_for_span(struct generator *g, const struct staging *staging, const void *function)
{
	asm_address(&g->as, R3, WORKSPACE, WORD_AT(staging->match_at));
	asm_address(&g->as, R4, WORKSPACE, WORD_AT(staging->carried_at));
	generate_call(g, function);
}

static void generate_start(struct generator *g, const struct staging *staging)
{
	read_match(g, staging);
	asm_store_constant(&g->as, sizeof(u64), WORKSPACE,
			   WORD_AT(staging->carried_at + CARRIED_MARKS), 0);
	for (unsigned int role = 0; role < TAPLINE_COLUMN_ROLE_COUNT; role++)
		if (role != TAPLINE_COLUMN_MATCH)
			read_columns(g, staging, role);
	generate_check(g);
	find_table(g, staging->feed);
	call_for_span(g, staging, start_staged_span);
}

/* Stores the marks that the span has brought for a role. Destroys R0 and R4. */
static void put_marks(struct generator *g, const struct staging *staging, unsigned int role,
		      enum reg base, int offset)
{
	if (!staging->carried_marks[role]) {
		asm_store_constant(&g->as, sizeof(u64), base, offset, 0);
		return;
	}
	asm_load(&g->as, sizeof(u64), R0, WORKSPACE, WORD_AT(staging->carried_at + CARRIED_MARKS));
	asm_op_constant(&g->as, BPF_AND, R0, staging->carried_marks[role]);
	asm_store(&g->as, sizeof(u64), base, offset, R0);
}

/* With what the hit itself did not give. Keeps R2. */
static void complete_key(struct generator *g, const struct staging *staging)
{
	put_marks(g, staging, TAPLINE_COLUMN_KEY, WORKSPACE, WORD_AT(KEY_AT));
	for (unsigned int i = 0; i < staging->spec->column_count; i++) {
		const struct tapline_column *column = &staging->spec->columns[i];

		if (column->role != TAPLINE_COLUMN_KEY || column->source == TAPLINE_FROM_HIT)
			continue;
		for (unsigned int word = 0; word < staging->layout->columns[i].words; word++) {
			if (column->source == TAPLINE_FROM_TAG) {
				asm_load_member(&g->as, R0, WORKSPACE, struct workspace,
						hit.program);
				asm_load_member(&g->as, R0, R0, struct program, sink_data);
				asm_load_member(&g->as, R0, R0, struct feed, tag);
			} else {
				asm_load(&g->as, sizeof(u64), R0, WORKSPACE,
					 WORD_AT(carried_word(staging, i) + word));
			}
			asm_store(&g->as, sizeof(u64), WORKSPACE, WORD_AT(staging->at[i] + word),
				  R0);
		}
	}
}

/* As hash_words() and table_claim() would, for a key with no marks that is in its first slot. */
static void peek_row(struct generator *g, const struct staging *staging, unsigned int elsewhere)
{
	const struct tapline_stat_layout *layout = staging->layout;
	struct assembler *as = &g->as;

	if (layout->key_words == 1) {
		asm_load(as, sizeof(u32), R0, R2, TAPLINE_TABLE_HEADER * sizeof(u64));
	} else {
		asm_set(as, R1, HASH_MULTIPLIER);
		for (unsigned int word = 1; word < layout->key_words; word++) {
			asm_load(as, sizeof(u64), word == 1 ? R0 : R3, WORKSPACE,
				 WORD_AT(KEY_AT + word));
			if (word > 1) {
				asm_swap_bytes(as, R0);
				asm_op(as, BPF_XOR, R0, R3);
			}
			asm_op(as, BPF_MUL, R0, R1);
		}
		asm_op_constant(as, BPF_RSH, R0, table_slot_shift(layout));
		asm_op_constant(as, BPF_LSH, R0, 2);
		asm_op(as, BPF_ADD, R0, R2);
		asm_load(as, sizeof(u32), R0, R0, TAPLINE_TABLE_HEADER * sizeof(u64));
	}
	asm_jump_if_constant(as, BPF_JEQ, R0, 0, elsewhere);
	asm_op_constant(as, BPF_LSH, R0, 3);
	asm_op(as, BPF_ADD, R0, R2);
	for (unsigned int word = 0; word < layout->key_words; word++) {
		asm_load(as, sizeof(u64), R1, R0, (TAPLINE_ROW_KEY + word) * sizeof(u64));
		if (!word && !staging->carried_marks[TAPLINE_COLUMN_KEY]) {
			asm_jump_if_constant(as, BPF_JNE, R1, 0, elsewhere);
			continue;
		}
		asm_load(as, sizeof(u64), R3, WORKSPACE, WORD_AT(KEY_AT + word));
		asm_jump_if(as, BPF_JNE, R1, R3, elsewhere);
	}
}

static void search_row(struct generator *g)
{
	generate_call(g, claim_row);
	asm_jump_if_constant(&g->as, BPF_JEQ, R0, 0, g->done);
}

static void increment(struct generator *g, enum reg base, int offset)
{
	asm_load(&g->as, sizeof(u64), R3, base, offset);
	asm_op_constant(&g->as, BPF_ADD, R3, 1);
	asm_store(&g->as, sizeof(u64), base, offset, R3);
}

/* Of a column that is no key. */
static unsigned int word_of(const struct staging *staging, unsigned int index)
{
	return staging->spec->columns[index].source == TAPLINE_FROM_HIT ?
		       staging->at[index] :
		       carried_word(staging, index);
}

/* Into R2. */
static void get_word(struct generator *g, const struct staging *staging, unsigned int index)
{
	if (is_read_late(g, staging, index))
		generate_whole_frame_word(g, field_of(g, staging, index), R2);
	else
		asm_load(&g->as, sizeof(u64), R2, WORKSPACE, WORD_AT(word_of(staging, index)));
}

/* Into R1. */
static void find_in_row(struct generator *g, unsigned int word)
{
	asm_load_member(&g->as, R1, WORKSPACE, struct workspace, row);
	asm_op_constant(&g->as, BPF_ADD, R1, word * sizeof(u64));
}

static void put_measure(struct generator *g, const struct staging *staging, unsigned int index)
{
	const struct tapline_column *column = &staging->spec->columns[index];
	struct gauge gauge = gauge_of(column, staging->layout->columns[index].at);
	unsigned int is_readable = asm_label(&g->as), done = asm_label(&g->as);
	struct assembler *as = &g->as;

	get_word(g, staging, index);
	find_in_row(g, gauge.at);
	if (column->source == TAPLINE_FROM_START) {
		asm_load(as, sizeof(u64), R0, WORKSPACE,
			 WORD_AT(staging->carried_at + CARRIED_MARKS));
		asm_op_constant(as, BPF_AND, R0, TAPLINE_MARK_FAULT(index));
		asm_jump_if_constant(as, BPF_JEQ, R0, 0, is_readable);
		increment(g, R1, offsetof(struct tapline_measure, unreadable));
		asm_jump(as, done);
	}
	asm_bind(as, is_readable);
	if (!gauge.bucket_count) {
		asm_op_constant(as, BPF_XOR, R2, gauge.bias);
		asm_call(as, add_measure);
	} else if (gauge.bias) {
		asm_set(as, R3, gauge.bucket_count);
		asm_call(as, add_to_signed_histogram);
	} else {
		asm_call(as, add_to_histogram);
	}
	asm_bind(as, done);
}

static void put_last(struct generator *g, const struct staging *staging, unsigned int index)
{
	unsigned int words = staging->layout->columns[index].words;
	unsigned int at = staging->layout->last_at + staging->layout->columns[index].at;

	if (staging->spec->columns[index].kind == TAPLINE_VALUE_WORD) {
		get_word(g, staging, index);
		find_in_row(g, 0);
		asm_store(&g->as, sizeof(u64), R1, at * sizeof(u64), R2);
		return;
	}
	find_in_row(g, at);
	asm_address(&g->as, R2, WORKSPACE, WORD_AT(word_of(staging, index)));
	asm_set(&g->as, R3, words);
	asm_call(&g->as, copy_column);
}

static void put_lasts(struct generator *g, const struct staging *staging)
{
	int block = staging->layout->last_at * sizeof(u64), stamp = -1;
	unsigned int is_stamped = asm_label(&g->as);
	struct assembler *as = &g->as;

	for (unsigned int i = 0; i < staging->spec->column_count; i++) {
		if (staging->spec->columns[i].role == TAPLINE_COLUMN_LAST)
			put_last(g, staging, i);
		if (staging->spec->columns[i].flags & TAPLINE_COLUMN_STAMP)
			stamp = staging->layout->columns[i].at * sizeof(u64);
	}
	if (stamp >= 0) {
		find_in_row(g, 0);
		asm_load(as, sizeof(u64), R0, R1, block + stamp);
		asm_jump_if_constant(as, BPF_JNE, R0, 0, is_stamped);
	}
	asm_call(as, read_clock);
	find_in_row(g, 0);
	asm_bind(as, is_stamped);
	asm_store(as, sizeof(u64), R1, block + TAPLINE_LAST_STAMP * sizeof(u64), R0);
	put_marks(g, staging, TAPLINE_COLUMN_LAST, R1, block + TAPLINE_LAST_MARKS * sizeof(u64));
}

/* The row is in R0. */
static void update_row(struct generator *g, const struct staging *staging)
{
	asm_store_member(&g->as, WORKSPACE, struct workspace, row, R0);
	increment(g, R0, TAPLINE_ROW_COUNT * sizeof(u64));
	for (unsigned int i = 0; i < staging->spec->column_count; i++)
		if (staging->spec->columns[i].role >= TAPLINE_COLUMN_MEASURE)
			put_measure(g, staging, i);
	if (staging->layout->last_words)
		put_lasts(g, staging);
	generate_call(g, staging->feed->has_intervals ? finish_hit_of_interval : finish_hit);
}

static void generate_row(struct generator *g, const struct staging *staging)
{
	const struct key_shape *key = &staging->feed->stats->key;
	unsigned int elsewhere = asm_label(&g->as), found = asm_label(&g->as);

	read_columns(g, staging, TAPLINE_COLUMN_KEY);
	read_match(g, staging);
	for (unsigned int role = TAPLINE_COLUMN_LAST; role < TAPLINE_COLUMN_ROLE_COUNT; role++)
		read_columns(g, staging, role);
	generate_check(g);
	find_table(g, staging->feed);
	if (staging->spec->spans) {
		call_for_span(g, staging, end_staged_span);
		asm_jump_if_constant(&g->as, BPF_JEQ, R0, 0, g->done);
		asm_move(&g->as, R2, R0);
	}
	complete_key(g, staging);
	if (key->run_count > 1 || staging->layout->key_words > INLINE_KEY_WORDS) {
		search_row(g);
		update_row(g, staging);
		return;
	}
	peek_row(g, staging, elsewhere);
	asm_bind(&g->as, found);
	update_row(g, staging);
	asm_return(&g->as);
	asm_bind(&g->as, elsewhere);
	search_row(g);
	asm_jump(&g->as, found);
}

bool stat_generate(struct generator *g)
{
	struct staging staging = lay_out(g->program->sink_data);

	if (!can_skip_record(g, &staging))
		return false;
	generate_enter(g);
	if (staging.feed->starts_spans)
		generate_start(g, &staging);
	else
		generate_row(g, &staging);
	return true;
}
