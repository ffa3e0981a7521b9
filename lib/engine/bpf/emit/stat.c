// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Statistics. A hit reads its columns into the scratch memory, then finds its row and adds them.
 * Each lane has a table of its own, so nothing here is atomic.
 */
#include "engine/bpf/emit/emitter.h"
#include "util/digits.h"

#define IN_TABLE(member) ((int)offsetof(struct lane_table, member))
#define IN_MEASURE(member) ((int)offsetof(struct tapline_measure, member))
/* With a quarter of the slots in use, that many fail for one key in four billion. */
#define MOST_PROBES 16
#define CARRIED_MARKS 1
/* emit_contents() may write that far past a column. */
#define GAP (2 * WORD)

/* Once the columns are read, the context and the task are no longer needed. */
#define PROBE CONTEXT
#define ROW TASK

/* Offsets in the lane. */
struct sample {
	const struct tapline_stat_spec *spec;
	const struct tapline_stat_layout *layout;
	int match; /* a word of marks comes before it */
	int carried;
	int key;
	int last;
	int measures; /* marks, then a word for each column */
};

static struct sample sample_of(struct emitter *e)
{
	const struct tapline_stat_layout *layout = &e->engine->stats.layout;
	struct sample sample = { .spec = &e->engine->stats.spec, .layout = layout };

	sample.match = IN_LANE(scratch) + WORD;
	sample.carried = sample.match + (int)layout->match_words * WORD + GAP;
	sample.key = sample.carried + (int)layout->carried_words * WORD + GAP;
	sample.last = sample.key + (int)layout->key_words * WORD + GAP;
	sample.measures = sample.last + (int)layout->last_words * WORD + GAP;
	/* The verifier takes any text to be as long as a packet. */
	if (sample.measures + TAPLINE_PACKET_SIZE > (int)sizeof(struct lane))
		ins_fail(&e->as, -EFBIG);
	return sample;
}

/* Points @to at the lane's table for this interval. */
static struct spot emit_table(struct emitter *e, enum reg to)
{
	if (!(e->engine->stats.spec.flags & TAPLINE_STAT_INTERVALS))
		return (struct spot){ LANE, IN_LANE(tables) };
	ins_load(&e->as, to, FP, SLOT_TURN);
	ins_op_k(&e->as, BPF_AND, to, 1);
	ins_op_k(&e->as, BPF_MUL, to, sizeof(struct lane_table));
	ins_op(&e->as, BPF_ADD, to, LANE);
	return (struct spot){ to, IN_LANE(tables) };
}

/* It keeps R0. */
static void emit_event(struct emitter *e, enum tapline_stat_event event)
{
	emit_increment(e, spot_past(emit_table(e, R2), IN_TABLE(events) + (int64_t)event * WORD));
}

/* ---- Columns ---- */

/* Long text and stacks mostly leave their room empty, so only what precedes a word of 0 counts. */
static bool ends_early(const struct tapline_column *column)
{
	return (column->kind == TAPLINE_VALUE_STRING || column->kind == TAPLINE_VALUE_STACK) &&
	       column->size > 2 * WORD && column->role == TAPLINE_COLUMN_KEY;
}

static void emit_mark(struct emitter *e, int marks, enum reg bits)
{
	ins_load(&e->as, R1, LANE, marks);
	ins_op(&e->as, BPF_OR, R1, bits);
	ins_store(&e->as, LANE, marks, R1);
}

/* Clears whatever follows the first NUL in those words. */
static void emit_trim(struct emitter *e, int at, size_t words)
{
	struct assembler *as = &e->as;

	/* R3 is all ones until a word has had a NUL. */
	ins_set(as, R3, -1);
	ins_set(as, R4, EACH_BYTE(1));
	ins_set(as, R5, EACH_BYTE(0x80));
	for (size_t i = 0; i < words; i++, at += WORD) {
		ins_load(as, R0, LANE, at);
		ins_op(as, BPF_AND, R0, R3);
		ins_move(as, R1, R0);
		ins_op(as, BPF_SUB, R1, R4);
		ins_op(as, BPF_OR, R1, R0);
		ins_op(as, BPF_XOR, R1, R0);
		ins_op(as, BPF_AND, R1, R5);
		/* The lowest bit of that is the top one of the first NUL. */
		ins_sum(as, R3, R1, -1);
		ins_op(as, BPF_OR, R3, R1);
		ins_op(as, BPF_XOR, R3, R1);
		ins_op(as, BPF_AND, R0, R3);
		ins_store(as, LANE, at, R0);
		ins_op_k(as, BPF_RSH, R3, 63);
		ins_op_k(as, BPF_NEG, R3, 0);
	}
}

static void emit_short_text(struct emitter *e, const struct tapline_column *column,
			    const struct tapline_value *field, int at)
{
	size_t words = (field->length + WORD - 1) / WORD;

	emit_sure_array(e, field, at);
	emit_trim(e, at, words);
	emit_clear_words(e, (struct spot){ LANE, at + (int64_t)words * WORD },
			 column->size / WORD - words);
}

static void emit_long_value(struct emitter *e, size_t index, const struct tapline_value *field,
			    int at, int marks, unsigned int fault)
{
	const struct tapline_column *column = &e->engine->stats.spec.columns[index];
	bool has_length = column->kind == TAPLINE_VALUE_BYTES;
	struct assembler *as = &e->as;

	if (!ends_early(column) || column->source != TAPLINE_FROM_HIT)
		emit_clear_words(e, (struct spot){ LANE, at }, tapline_column_words(column));
	e->destination = (struct destination){ at + has_length * WORD, false };
	ins_store_k(as, LANE, IN_LANE(room), column->size);
	emit_contents(e, field, fault);
	ins_load(as, R0, LANE, IN_LANE(length));
	if (has_length)
		ins_store(as, LANE, at, R0);
	if (ends_early(column)) {
		ins_op_k(as, BPF_AND, R0, 2 * TAPLINE_STAT_MAX_ROOM - WORD);
		ins_op(as, BPF_ADD, R0, LANE);
		ins_store_k(as, R0, at + WORD, 0);
	}
	_Static_assert(TAPLINE_REF_CUT == 1, "it is shifted into its place");
	ins_load(as, R0, LANE, IN_LANE(flags));
	ins_op_k(as, BPF_LSH, R0, __builtin_ctzll(TAPLINE_MARK_CUT(index)));
	emit_mark(e, marks, R0);
}

/* Columns are read in the order of their places, since each may write past its own. */
static void emit_field(struct emitter *e, size_t index, int at, int marks)
{
	const struct tapline_column *column = &e->engine->stats.spec.columns[index];
	const struct tapline_value *field =
		&tapline_plan_fields(e->plan->spec)[e->plan->stat.fields[index]];
	struct assembler *as = &e->as;
	unsigned int fault = ins_label(as), done = ins_label(as);

	if (column->kind == TAPLINE_VALUE_WORD) {
		emit_word(e, field, fault);
		ins_store(as, LANE, at, R0);
	} else if (column->kind == TAPLINE_VALUE_STRING && field->length <= column->size &&
		   is_sure_array(e, field)) {
		emit_short_text(e, column, field, at);
	} else {
		emit_long_value(e, index, field, at, marks, fault);
	}
	ins_bind(as, done);

	ins_begin_rare(as, fault);
	emit_clear_words(e, (struct spot){ LANE, at }, tapline_column_words(column));
	ins_set(as, R0, TAPLINE_MARK_FAULT(index));
	emit_mark(e, marks, R0);
	emit_count(e, faults);
	ins_jump(as, done);
	ins_end_rare(as);
}

static void emit_column(struct emitter *e, const struct sample *sample, size_t index, int at,
			int marks)
{
	const struct spot to = { LANE, at }, carried = { LANE, sample->carried };
	struct assembler *as = &e->as;

	switch ((enum tapline_column_source)sample->spec->columns[index].source) {
	case TAPLINE_FROM_HIT:
		emit_field(e, index, at, marks);
		break;
	case TAPLINE_FROM_START:
		emit_copy_words(e, to,
				spot_past(carried,
					  (int64_t)sample->layout->columns[index].carried_at *
						  WORD),
				sample->layout->columns[index].words);
		ins_load(as, R0, LANE, sample->carried + CARRIED_MARKS * WORD);
		ins_op_k(as, BPF_AND, R0, TAPLINE_MARK_FAULT(index) | TAPLINE_MARK_CUT(index));
		emit_mark(e, marks, R0);
		break;
	case TAPLINE_FROM_DURATION:
		emit_copy_words(e, to, carried, 1);
		break;
	case TAPLINE_FROM_TAG:
		ins_store_k(as, LANE, at, e->plan->stat.tag);
		break;
	}
}

static void emit_columns(struct emitter *e, const struct sample *sample,
			 enum tapline_column_role role, int first, int marks)
{
	ins_store_k(&e->as, LANE, marks, 0);
	for (size_t i = 0; i < sample->spec->column_count; i++)
		if (sample->spec->columns[i].role == role)
			emit_column(e, sample, i, first + (int)sample->layout->columns[i].at * WORD,
				    marks);
}

/* ---- Rows ---- */

enum key_job {
	KEY_HASH, /* into R9 */
	KEY_COMPARE, /* with ROW's */
	KEY_COPY, /* into ROW, which is all zeros */
};

static void emit_key_words(struct emitter *e, const struct sample *sample, enum key_job job,
			   size_t first, size_t count, bool may_end, unsigned int different)
{
	struct assembler *as = &e->as;
	unsigned int end = ins_label(as);

	for (int64_t i = (int64_t)first; i < (int64_t)(first + count); i++) {
		ins_load(as, R1, LANE, sample->key + i * WORD);
		if (job == KEY_COMPARE) {
			ins_load(as, R2, ROW, (TAPLINE_ROW_KEY + i) * WORD);
			ins_jump_if(as, BPF_JNE, R1, R2, different);
		}
		if (may_end)
			ins_jump_if_k(as, BPF_JEQ, R1, 0, end);
		if (job == KEY_HASH)
			emit_hash_word(e, R9, R1);
		else if (job == KEY_COPY)
			ins_store(as, ROW, (TAPLINE_ROW_KEY + i) * WORD, R1);
	}
	ins_bind(as, end);
}

static void emit_key(struct emitter *e, const struct sample *sample, enum key_job job,
		     unsigned int different)
{
	emit_key_words(e, sample, job, 0, 1, false, different);
	for (size_t i = 0; i < sample->spec->column_count; i++)
		if (sample->spec->columns[i].role == TAPLINE_COLUMN_KEY)
			emit_key_words(e, sample, job, sample->layout->columns[i].at,
				       sample->layout->columns[i].words,
				       ends_early(&sample->spec->columns[i]), different);
}

/* R0 points to the empty slot. */
static void emit_new_row(struct emitter *e, const struct sample *sample, unsigned int full)
{
	struct assembler *as = &e->as;
	struct spot table = emit_table(e, R3);

	ins_load(as, R1, table.base, table.offset + IN_TABLE(row_count));
	ins_load(as, R2, LANE, IN_LANE(key_limit));
	ins_jump_if(as, BPF_JGE, R1, R2, full);
	ins_op_k(as, BPF_ADD, R1, 1);
	ins_store(as, table.base, table.offset + IN_TABLE(row_count), R1);
	ins_load(as, R2, table.base, table.offset + IN_TABLE(first_row));
	ins_op(as, BPF_ADD, R1, R2);
	ins_store(as, R0, 0, R1);
	ins_op_k(as, BPF_SUB, R1, 1);
	emit_lookup(e, &e->engine->stats.rows, R1, full);
	ins_move(as, ROW, R0);
	emit_key(e, sample, KEY_COPY, 0);
}

static void emit_find_row(struct emitter *e, const struct sample *sample, unsigned int full)
{
	const struct ebpf_stats *stats = &e->engine->stats;
	struct assembler *as = &e->as;
	unsigned int top = ins_label(as), empty = ins_label(as), next = ins_label(as);
	unsigned int found = ins_label(as);
	struct spot table;

	ins_set(as, R9, 0);
	ins_set(as, R4, HASH_MULTIPLIER);
	emit_key(e, sample, KEY_HASH, 0);
	ins_set(as, PROBE, 1);
	ins_bind(as, top);
	ins_load(as, R0, LANE, IN_LANE(slot_mask));
	ins_op(as, BPF_AND, R0, R9);
	table = emit_table(e, R1);
	ins_load(as, R1, table.base, table.offset + IN_TABLE(first_slot));
	ins_op(as, BPF_ADD, R0, R1);
	emit_lookup(e, &stats->slots, R0, full);
	ins_load(as, R1, R0, 0);
	ins_jump_if_k(as, BPF_JEQ, R1, 0, empty);
	ins_op_k(as, BPF_SUB, R1, 1);
	emit_lookup(e, &stats->rows, R1, full);
	ins_move(as, ROW, R0);
	emit_key(e, sample, KEY_COMPARE, next);
	ins_bind(as, found);

	/* Keys that meet in one slot go on to different ones, so there are no clusters. */
	ins_begin_rare(as, next);
	ins_jump_if_k(as, BPF_JGE, PROBE, MOST_PROBES, full);
	ins_set(as, R4, HASH_MULTIPLIER);
	emit_hash_word(e, R9, PROBE);
	ins_op_k(as, BPF_ADD, PROBE, 1);
	ins_jump(as, top);
	ins_bind(as, empty);
	emit_new_row(e, sample, full);
	ins_jump(as, found);
	ins_end_rare(as);
}

static void emit_raise(struct assembler *as, int offset, enum reg value)
{
	unsigned int done = ins_label(as);

	ins_load(as, R1, R9, offset);
	ins_jump_if(as, BPF_JGE, R1, value, done);
	ins_store(as, R9, offset, value);
	ins_bind(as, done);
}

/* As tapline_bucket_of(), from R0 into R3. eBPF cannot count leading zeros, so it halves the range. */
static void emit_bucket(struct assembler *as, unsigned int bits)
{
	ins_set(as, R3, 0);
	for (unsigned int step = bits / 2; step; step /= 2) {
		ins_move(as, R1, R0);
		ins_op_k(as, BPF_RSH, R1, TAPLINE_BUCKET_BITS + step);
		ins_op_k(as, BPF_NEG, R1, 0);
		ins_op_k(as, BPF_RSH, R1, 63);
		ins_op_k(as, BPF_LSH, R1, __builtin_ctz(step));
		ins_op(as, BPF_RSH, R0, R1);
		ins_op(as, BPF_ADD, R3, R1);
	}
	ins_op_k(as, BPF_LSH, R3, TAPLINE_BUCKET_BITS);
	ins_op(as, BPF_ADD, R3, R0);
}

/* R9 points to the measure, and R0 has the value. */
static void emit_histogram(struct emitter *e, const struct tapline_column *column)
{
	uint32_t count = tapline_bucket_count(column);
	struct assembler *as = &e->as;
	unsigned int positive = ins_label(as), done = ins_label(as);

	if (column->flags & TAPLINE_COLUMN_SIGNED) {
		ins_jump_if_k(as, BPF_JSGE, R0, 0, positive);
		ins_op_k(as, BPF_NEG, R0, 0);
		ins_op_k(as, BPF_ADD, R9, (uint64_t)count * WORD);
		ins_bind(as, positive);
	}
	emit_bucket(as, 8 * column->size);
	/* For the verifier. */
	ins_jump_if_k(as, BPF_JGE, R3, count, done);
	ins_op_k(as, BPF_LSH, R3, __builtin_ctz(WORD));
	ins_op(as, BPF_ADD, R9, R3);
	emit_increment(e, (struct spot){ R9, IN_MEASURE(buckets) });
	ins_bind(as, done);
}

static void emit_measure(struct emitter *e, const struct sample *sample, size_t index)
{
	const struct tapline_column *column = &sample->spec->columns[index];
	struct assembler *as = &e->as;
	unsigned int unreadable = ins_label(as), no_carry = ins_label(as), done = ins_label(as);

	ins_sum(as, R9, ROW, (int64_t)sample->layout->columns[index].at * WORD);
	ins_load(as, R0, LANE, sample->measures);
	ins_jump_if_k(as, BPF_JSET, R0, TAPLINE_MARK_FAULT(index), unreadable);
	ins_load(as, R0, LANE, sample->measures + (int64_t)(1 + index) * WORD);
	ins_move(as, R2, R0);
	ins_op_k(as, BPF_XOR, R2, column->flags & TAPLINE_COLUMN_SIGNED ? TAPLINE_SIGN_BIAS : 0);
	ins_load(as, R1, R9, IN_MEASURE(sum_low));
	ins_op(as, BPF_ADD, R1, R2);
	ins_store(as, R9, IN_MEASURE(sum_low), R1);
	if (column->flags & TAPLINE_COLUMN_SIGNED) {
		/* With the bias, every second hit has a carry, which no branch could predict. */
		ins_move(as, R3, R1);
		ins_op(as, BPF_SUB, R3, R2);
		ins_move(as, R4, R3);
		ins_op(as, BPF_AND, R4, R2);
		ins_op(as, BPF_OR, R3, R2);
		ins_op(as, BPF_OR, R3, R1);
		ins_op(as, BPF_XOR, R3, R1);
		ins_op(as, BPF_OR, R3, R4);
		ins_op_k(as, BPF_RSH, R3, 63);
		ins_load(as, R1, R9, IN_MEASURE(sum_high));
		ins_op(as, BPF_ADD, R1, R3);
		ins_store(as, R9, IN_MEASURE(sum_high), R1);
	} else {
		ins_jump_if(as, BPF_JGE, R1, R2, no_carry);
		emit_increment(e, (struct spot){ R9, IN_MEASURE(sum_high) });
		ins_bind(as, no_carry);
	}
	emit_raise(as, IN_MEASURE(most), R2);
	ins_op_k(as, BPF_XOR, R2, UINT64_MAX);
	emit_raise(as, IN_MEASURE(not_least), R2);
	if (column->role == TAPLINE_COLUMN_HISTOGRAM)
		emit_histogram(e, column);
	ins_bind(as, done);

	ins_begin_rare(as, unreadable);
	emit_increment(e, (struct spot){ R9, IN_MEASURE(unreadable) });
	ins_jump(as, done);
	ins_end_rare(as);
}

static void emit_read_lasts(struct emitter *e, const struct sample *sample)
{
	int stamp = 0;

	emit_columns(e, sample, TAPLINE_COLUMN_LAST, sample->last,
		     sample->last + TAPLINE_LAST_MARKS * WORD);
	for (size_t i = 0; i < sample->spec->column_count; i++)
		if (sample->spec->columns[i].flags & TAPLINE_COLUMN_STAMP)
			stamp = sample->last + (int)sample->layout->columns[i].at * WORD;
	if (stamp)
		ins_load(&e->as, R0, LANE, stamp);
	else
		ins_call(&e->as, BPF_FUNC_ktime_get_ns);
	ins_store(&e->as, LANE, sample->last + TAPLINE_LAST_STAMP * WORD, R0);
}

static void emit_add_to_row(struct emitter *e, const struct sample *sample)
{
	const struct tapline_stat_layout *layout = sample->layout;
	struct assembler *as = &e->as;
	unsigned int full = ins_label(as);

	emit_columns(e, sample, TAPLINE_COLUMN_KEY, sample->key, sample->key);
	if (layout->last_words)
		emit_read_lasts(e, sample);
	ins_store_k(as, LANE, sample->measures, 0);
	for (size_t i = 0; i < sample->spec->column_count; i++)
		if (sample->spec->columns[i].role >= TAPLINE_COLUMN_MEASURE)
			emit_column(e, sample, i, sample->measures + (int)(1 + i) * WORD,
				    sample->measures);

	emit_find_row(e, sample, full);
	emit_increment(e, (struct spot){ ROW, (int64_t)TAPLINE_ROW_COUNT * WORD });
	for (size_t i = 0; i < sample->spec->column_count; i++)
		if (sample->spec->columns[i].role >= TAPLINE_COLUMN_MEASURE)
			emit_measure(e, sample, i);
	emit_copy_words(e, (struct spot){ ROW, (int64_t)layout->last_at * WORD },
			(struct spot){ LANE, sample->last }, layout->last_words);
	emit_count(e, recorded);

	ins_begin_rare(as, full);
	emit_event(e, TAPLINE_STAT_OVERFLOW);
	emit_loss(e, TAPLINE_LOSS_TABLE_FULL);
	ins_jump(as, e->done);
	ins_end_rare(as);
}

/* ---- Spans ---- */

static void emit_match(struct emitter *e, const struct sample *sample)
{
	struct assembler *as = &e->as;
	unsigned int unmatchable = ins_label(as);
	bool has_match = false;

	for (size_t i = 0; i < sample->spec->column_count; i++)
		has_match |= sample->spec->columns[i].role == TAPLINE_COLUMN_MATCH;
	if (!has_match) {
		emit_task_match(e, (struct spot){ LANE, sample->match });
		return;
	}
	emit_columns(e, sample, TAPLINE_COLUMN_MATCH, sample->match, sample->match - WORD);
	ins_load(as, R0, LANE, sample->match - WORD);
	ins_jump_if_k(as, BPF_JNE, R0, 0, unmatchable);
	ins_begin_rare(as, unmatchable);
	if (defers_scope(e))
		emit_scope(e, e->filtered);
	emit_event(e, TAPLINE_STAT_UNMATCHABLE);
	ins_jump(as, e->filtered);
	ins_end_rare(as);
}

/* The stamp is in the span's set, so what is carried begins with the marks. */
static struct spot carried_of(const struct sample *sample)
{
	return (struct spot){ LANE, sample->carried + CARRIED_MARKS * WORD };
}

static void emit_start(struct emitter *e, const struct sample *sample)
{
	const struct span_maps *spans = &e->engine->stats.spans;
	const struct spot carried = carried_of(sample);
	struct assembler *as = &e->as;
	unsigned int displaced = ins_label(as), counted = ins_label(as);

	ins_store_k(as, LANE, carried.offset, 0);
	for (unsigned int role = 0; role < TAPLINE_COLUMN_ROLE_COUNT; role++)
		for (size_t i = 0; i < sample->spec->column_count; i++)
			if (sample->spec->columns[i].role == role &&
			    sample->spec->columns[i].source == TAPLINE_FROM_START)
				emit_field(e, i,
					   sample->carried +
						   (int)sample->layout->columns[i].carried_at *
							   WORD,
					   (int)carried.offset);
	emit_event(e, TAPLINE_STAT_STARTED);
	emit_span_start(e, spans, (struct spot){ LANE, sample->match }, carried,
			spans->carried_words);
	ins_jump_if_k(as, BPF_JEQ, R0, SPAN_IS_NEW, counted);
	ins_jump_if_k(as, BPF_JEQ, R0, SPAN_HAS_DISPLACED, displaced);
	emit_event(e, TAPLINE_STAT_RESTARTED);
	ins_bind(as, counted);
	emit_count(e, recorded);

	ins_begin_rare(as, displaced);
	emit_event(e, TAPLINE_STAT_DISPLACED);
	emit_loss(e, TAPLINE_LOSS_SPANS_FULL);
	ins_jump(as, e->done);
	ins_end_rare(as);
}

static void emit_end(struct emitter *e, const struct sample *sample)
{
	const struct span_maps *spans = &e->engine->stats.spans;
	struct assembler *as = &e->as;
	unsigned int unpaired = ins_label(as);

	emit_span_end(e, spans, (struct spot){ LANE, sample->match }, carried_of(sample),
		      spans->carried_words, unpaired);
	emit_time_since(e);
	ins_store(as, LANE, sample->carried, R0);
	emit_event(e, TAPLINE_STAT_PAIRED);
	if (sample->spec->flags & TAPLINE_STAT_OPEN)
		ins_jump(as, e->filtered);
	ins_jump_if_k(as, BPF_JLT, R0, sample->spec->shortest, e->filtered);
	ins_jump_if_k(as, BPF_JGT, R0, sample->spec->longest, e->filtered);
	emit_add_to_row(e, sample);

	ins_begin_rare(as, unpaired);
	emit_event(e, TAPLINE_STAT_UNPAIRED);
	ins_jump(as, e->filtered);
	ins_end_rare(as);
}

/* A hit outside the scope still closes its span, which would otherwise get a later one's end. */
static void emit_span_scope(struct emitter *e, const struct sample *sample)
{
	struct assembler *as = &e->as;
	unsigned int outside = ins_label(as);

	emit_scope(e, outside);
	ins_begin_rare(as, outside);
	emit_span_end(e, &e->engine->stats.spans, (struct spot){ LANE, sample->match },
		      carried_of(sample), 0, e->filtered);
	emit_event(e, e->plan->stat.starts_spans ? TAPLINE_STAT_RESTARTED : TAPLINE_STAT_PAIRED);
	ins_jump(as, e->filtered);
	ins_end_rare(as);
}

void emit_stat_sink(struct emitter *e)
{
	const struct sample sample = sample_of(e);

	/* Taking the lock was a barrier: either the reader sees it, or this sees the new turn. */
	if (sample.spec->flags & TAPLINE_STAT_INTERVALS) {
		ins_load(&e->as, R0, LANE, IN_LANE(turn));
		ins_store(&e->as, FP, SLOT_TURN, R0);
	}
	if (!sample.spec->spans) {
		emit_add_to_row(e, &sample);
		return;
	}
	emit_match(e, &sample);
	if (defers_scope(e))
		emit_span_scope(e, &sample);
	(e->plan->stat.starts_spans ? emit_start : emit_end)(e, &sample);
}
