// SPDX-License-Identifier: GPL-2.0
/* Joins the records of a span's two hits into one for the rings. Context: see record_writer. */
#include "run/clock.h"
#include "sink/ring/rings.h"
#include "sink/sink.h"

#define WORDS(bytes) ((bytes) / sizeof(u64))

/* What a start carries: the joined record, without the end's part. */
struct draft {
	u64 stamp;
	u64 faults[TAPLINE_FAULT_WORDS];
	struct tapline_record record;
};

/* In the scratch memory, after the hit's own record. */
#define MATCH_AT TAPLINE_SPAN_MAX_SIDE
#define MATCH_WORDS (1 + WORDS(TAPLINE_SPAN_MATCH_ROOM))
#define DRAFT_AT (MATCH_AT + TAPLINE_SPAN_MAX_MATCHES * MATCH_WORDS * sizeof(u64))

static_assert(DRAFT_AT + sizeof(struct draft) + 2 * TAPLINE_SPAN_MAX_SIDE + 2 * sizeof(u64) <=
	      HIT_SCRATCH_SIZE);
static_assert(2 * TAPLINE_SPAN_MAX_SIDE <= TAPLINE_RECORD_MAX);

/* A program's sink_data. */
struct span_side {
	struct rings *rings;
	const struct span_table *table;
	u32 flags;
	u32 field_count; /* its own */
	bool is_start;
	const struct scope *scope; /* the owner's */
	struct scope open_scope; /* the program's, if a span's hits can be on either side of that */
};

/* False if one is unreadable or cut, and so might be taken for another. */
static bool put_match(const struct span_side *side, const struct tapline_record *record, u64 *match)
{
	const struct tapline_span_spec *spec = &side->table->spec;

	if (!spec->match_count)
		spans_match_current(match);
	for (unsigned int i = 0; i < spec->match_count; i++) {
		const u64 *word = &record->field[side->field_count + i];
		const struct tapline_ref *ref = (const struct tapline_ref *)word;

		if (tapline_record_has_fault(record, side->field_count + i))
			return false;
		if (!(spec->match_has_bytes & BIT(i))) {
			*match++ = *word;
			continue;
		}
		if (ref->flags || ref->size > TAPLINE_SPAN_MATCH_ROOM)
			return false;
		words_clear(match, MATCH_WORDS);
		match[0] = ref->size;
		words_copy(match + 1, (const u64 *)record + WORDS(ref->offset),
			   WORDS(round_up(ref->size, sizeof(u64))));
		match += MATCH_WORDS;
	}
	return true;
}

/* Before add_data(), which puts what a ref points to at the draft's end. */
static void add_field(struct draft *draft, unsigned int to, const struct program *program,
		      const struct tapline_record *record, unsigned int from)
{
	struct tapline_ref *ref = (struct tapline_ref *)&draft->record.field[to];

	draft->record.field[to] = record->field[from];
	if (tapline_record_has_fault(record, from)) {
		tapline_faults_set(draft->faults, to);
		draft->record.header.flags = TAPLINE_RECORD_FAULTS;
	} else if (program->fields[from].kind != TAPLINE_VALUE_WORD) {
		ref->offset += draft->record.header.size - program->header.size;
	}
}

static void add_words(struct draft *draft, const u64 *words, size_t size)
{
	words_copy((u64 *)&draft->record + WORDS(draft->record.header.size), words, WORDS(size));
	draft->record.header.size += size;
}

static void add_data(struct draft *draft, const struct program *program,
		     const struct tapline_record *record)
{
	size_t end = record->header.size - (record->header.flags ? TAPLINE_FAULTS_SIZE : 0);

	add_words(draft, &record->field[program->field_count], end - program->header.size);
}

static void start_span(const struct program *program, const struct tapline_record *record,
		       const u64 *match, struct draft *draft)
{
	const struct span_side *side = program->sink_data;
	const struct tapline_span_spec *spec = &side->table->spec;
	u32 count = tapline_joined_field_count(spec);
	enum span_start outcome;

	words_clear(draft->faults, TAPLINE_FAULT_WORDS);
	draft->record.header = (struct tapline_record_header){ .size = tapline_fixed_size(count) };
	for (unsigned int i = 0; i < side->field_count; i++)
		add_field(draft, i, program, record, i);
	for (unsigned int i = spec->stack_count; i; i--)
		add_field(draft, count - i, program, record, program->field_count - i);
	add_data(draft, program, record);
	outcome = spans_start(&side->table->spans, match, (const u64 *)draft);
	/* Without its mark, a span only lacks some stacks. */
	if (side->flags & TAPLINE_RING_ENTERS && outcome != SPAN_RESTARTED)
		marks_enter(side->rings->marks);
	if (outcome == SPAN_DISPLACED)
		program_count(program, lost[TAPLINE_LOSS_SPANS_FULL]);
	else
		program_count(program, filtered);
}

static bool close_span(const struct span_side *side, const u64 *match, struct draft *draft)
{
	if (!spans_end(&side->table->spans, match, (u64 *)draft))
		return false;
	if (side->flags & (TAPLINE_RING_ENTERS | TAPLINE_RING_LEAVES))
		marks_leave(side->rings->marks);
	return true;
}

/* False unless the span is wanted, and so has been counted. */
static bool report_span(const struct hit *hit, const struct tapline_record *record,
			struct draft *draft)
{
	const struct span_side *side = hit->program->sink_data;
	const struct tapline_span_spec *spec = &side->table->spec;
	u64 duration = clock_ns_since(draft->stamp);

	if (duration < spec->shortest || duration > spec->longest)
		return false;
	for (unsigned int i = 0; i < side->field_count; i++)
		add_field(draft, spec->start_field_count + i, hit->program, record, i);
	draft->record.field[spec->start_field_count + side->field_count] = duration;
	add_data(draft, hit->program, record);
	if (draft->record.header.flags)
		add_words(draft, draft->faults, sizeof(draft->faults));
	draft->record.header.id = hit->program->header.id;
	rings_append(side->rings, hit, &draft->record);
	if (side->flags & TAPLINE_RING_TRIGGER)
		rings_ask_for_hold(side->rings);
	return true;
}

/*
 * A hit outside the scope still closes the span that it matches, and no span starts while its end
 * might not be hooked. Either way, a start would otherwise be paired with a later span's end.
 */
static void span_write(const struct hit *hit, struct tapline_record *record)
{
	const struct span_side *side = hit->program->sink_data;
	u64 *match = (u64 *)hit_scratch(hit) + WORDS(MATCH_AT);
	struct draft *draft = (struct draft *)((char *)hit_scratch(hit) + DRAFT_AT);
	bool is_wanted = scope_covers_current(side->scope) && READ_ONCE(side->rings->is_armed);
	bool has_match = put_match(side, record, match);

	if (has_match && is_wanted && side->is_start)
		start_span(hit->program, record, match, draft);
	else if (!has_match || !close_span(side, match, draft) || !is_wanted ||
		 !report_span(hit, record, draft))
		program_count(hit->program, filtered);
}

u64 span_table_lay_out(struct span_table *table, const struct tapline_span_spec *spec)
{
	u32 count = tapline_joined_field_count(spec);
	u32 match_words = spec->match_count ?: TASK_MATCH_WORDS;
	u32 size = tapline_fixed_size(count) + spec->start_room;

	if (!spec->spans || spec->spans > TAPLINE_MAX_SPANS || count > TAPLINE_MAX_FIELDS ||
	    spec->stack_count > 2 || spec->match_count > TAPLINE_SPAN_MAX_MATCHES ||
	    spec->start_room % sizeof(u64) || size > TAPLINE_SPAN_MAX_SIDE)
		return 0;
	for (unsigned int i = 0; i < spec->match_count; i++)
		match_words += spec->match_has_bytes & BIT(i) ? MATCH_WORDS - 1 : 0;
	table->spec = *spec;
	return spans_lay_out(&table->spans, spec->spans, match_words,
			     WORDS(offsetof(struct draft, record) + size));
}

static bool fields_fit(const struct program *program, const struct span_side *side)
{
	const struct tapline_span_spec *spec = &side->table->spec;
	const struct tapline_value *matches = program->fields + side->field_count;

	if (program->field_count !=
	    side->field_count + spec->match_count + (side->is_start ? spec->stack_count : 0))
		return false;
	for (unsigned int i = 0; i < spec->match_count; i++)
		if ((matches[i].kind == TAPLINE_VALUE_WORD) == !!(spec->match_has_bytes & BIT(i)))
			return false;
	/* Their elements are refs too, which nothing here moves. */
	for (unsigned int i = 0; i < program->field_count; i++)
		if (program->fields[i].kind == TAPLINE_VALUE_STRINGS)
			return false;
	return true;
}

/* The spare room that the matches and the stack can use. A cut match would lose its span. */
static u32 room_after_own_fields(const struct program *program, const struct span_side *side)
{
	u32 room = 0;

	for (unsigned int i = side->field_count; i < program->field_count; i++) {
		const struct tapline_value *field = &program->fields[i];

		if (field->kind == TAPLINE_VALUE_STACK)
			room += field->length * sizeof(u64);
		else if (field->kind != TAPLINE_VALUE_WORD)
			room += round_up(field->length ?: TAPLINE_SPAN_MATCH_ROOM, sizeof(u64));
	}
	return room;
}

/* Has the runners cut what would not fit the table or the scratch memory. */
static bool limit_record(struct program *program, const struct span_side *side)
{
	u64 least = tapline_least_record_size(program->fields, program->field_count);
	u64 most = TAPLINE_SPAN_MAX_SIDE;

	if (side->is_start)
		most = min_t(u64, most,
			     program->header.size + side->table->spec.start_room +
				     TAPLINE_FAULTS_SIZE);
	program->spare_room = most - least;
	program->kept_room = min(program->spare_room, room_after_own_fields(program, side));
	program->kept_for = side->field_count;
	return least <= most;
}

static int span_open(struct program *program, const void *argument)
{
	const struct span_request *request = argument;
	const struct tapline_span_config *config = request->config;
	const struct tapline_span_spec *spec = &config->spec;
	const struct scope *scope = program->scope;
	struct span_side *side = kvcalloc(1, sizeof(*side), GFP_KERNEL);

	if (!side)
		return -ENOMEM;
	side->rings = request->rings;
	side->table = &request->rings->span_tables[config->table];
	side->flags = config->ring.flags;
	side->is_start = config->is_start;
	side->field_count = side->is_start ? spec->start_field_count : spec->end_field_count;
	side->scope = scope;
	if (memcmp(spec, &side->table->spec, sizeof(*spec)) || !fields_fit(program, side) ||
	    !limit_record(program, side)) {
		kvfree(side);
		return -EINVAL;
	}
	/* A span of one task is wholly inside a scope of processes, or wholly outside. */
	if (spec->match_count || scope->cpus || scope->cgroup)
		program_open_scope(program, &side->open_scope);
	program->sink_data = side;
	return 0;
}

static void span_close(struct program *program)
{
	const struct span_side *side = program->sink_data;

	program->scope = side->scope;
	kvfree(side);
}

const struct sink span_sink = {
	.name = "span",
	.open = span_open,
	.close = span_close,
	.write = span_write,
};
