// SPDX-License-Identifier: LGPL-2.1-or-later
/* Records for the rings: of one hit, or joined from the two of a span. They grow in the scratch memory. */
#include "engine/bpf/emit/emitter.h"

#define FIELD_AT(index) \
	(IN_LANE(scratch) + (int)offsetof(struct tapline_record, field) + (int)(index)*WORD)
#define MATCH_WORDS (1 + TAPLINE_SPAN_MATCH_ROOM / WORD)

/* Some of the plan's fields on their way into a record. */
struct draft {
	size_t count;
	const struct tapline_value *fields[TAPLINE_MAX_FIELDS];
	size_t indices[TAPLINE_MAX_FIELDS]; /* in the record */
	size_t limit; /* of the record's size, less the words that mark faults */
	/* Its size so far, where that is the same at every hit; else 0. */
	size_t size;
};

static size_t in_words(size_t size)
{
	return (size + WORD - 1) & -(size_t)WORD;
}

static void draft_add(struct draft *draft, const struct emitter *e, size_t field, size_t index)
{
	draft->fields[draft->count] = &tapline_plan_fields(e->plan->spec)[field];
	draft->indices[draft->count++] = index;
}

/* Makes the ref of what was just read to the record's end, in R0, and moves that end past it. */
static void emit_keep(struct emitter *e, bool is_text)
{
	struct assembler *as = &e->as;

	ins_load(as, R0, LANE, IN_LANE(flags));
	ins_op_k(as, BPF_LSH, R0, 16);
	ins_load(as, R1, LANE, IN_LANE(length));
	ins_op(as, BPF_OR, R0, R1);
	ins_op_k(as, BPF_LSH, R0, 16);
	ins_load(as, R2, LANE, IN_LANE(size));
	ins_op(as, BPF_OR, R0, R2);
	ins_op_k(as, BPF_ADD, R1, WORD - 1 + is_text);
	ins_op_k(as, BPF_AND, R1, -WORD);
	ins_op(as, BPF_ADD, R2, R1);
	ins_store(as, LANE, IN_LANE(size), R2);
}

/* The data may reach as far as @end. */
static void emit_room(struct emitter *e, size_t end, bool is_text)
{
	e->destination = (struct destination){ IN_LANE(scratch), true };
	ins_set(&e->as, R0, end - is_text);
	ins_load(&e->as, R1, LANE, IN_LANE(size));
	ins_op(&e->as, BPF_SUB, R0, R1);
	ins_store(&e->as, LANE, IN_LANE(room), R0);
}

static void emit_strings(struct emitter *e, const struct tapline_value *field, int field_at,
			 size_t end, unsigned int fault)
{
	struct operand array = emit_ops(e, field, fault);
	struct assembler *as = &e->as;

	emit_number(e, &array);
	ins_store(as, LANE, IN_LANE(address), R0);
	ins_load(as, R0, LANE, IN_LANE(size));
	ins_store(as, LANE, IN_LANE(refs), R0);
	ins_store_k(as, LANE, IN_LANE(flags), 0);
	ins_store_k(as, LANE, IN_LANE(length), (uint64_t)field->length * WORD);
	emit_keep(e, false);
	ins_store(as, LANE, field_at, R0);
	for (int64_t i = 0; i < field->length; i++) {
		unsigned int unreadable = ins_label(as), store = ins_label(as);

		emit_room(e, end - (field->length - 1 - i) * WORD, true);
		ins_load(as, R0, LANE, IN_LANE(address));
		emit_read(e, WORD, i * WORD, SPACE_ANY, unreadable);
		emit_string(e, field->flags & TAPLINE_VALUE_USER ? SPACE_USER : SPACE_ANY,
			    unreadable);
		emit_keep(e, true);
		/* The whole is cut if any part is. */
		ins_load(as, R1, LANE, IN_LANE(flags));
		ins_op_k(as, BPF_LSH, R1, 32);
		ins_load(as, R2, LANE, field_at);
		ins_op(as, BPF_OR, R2, R1);
		ins_store(as, LANE, field_at, R2);
		ins_bind(as, store);
		ins_load(as, R1, LANE, IN_LANE(refs));
		ins_op_k(as, BPF_AND, R1, TAPLINE_PACKET_SIZE - WORD);
		ins_op(as, BPF_ADD, R1, LANE);
		ins_store(as, R1, IN_LANE(scratch) + i * WORD, R0);

		ins_begin_rare(as, unreadable);
		emit_count(e, faults);
		ins_set(as, R0, (uint64_t)TAPLINE_REF_FAULT << 32);
		ins_jump(as, store);
		ins_end_rare(as);
	}
}

static void emit_field(struct emitter *e, const struct tapline_value *field, size_t index,
		       size_t end)
{
	bool is_text = field->kind == TAPLINE_VALUE_STRING || field->kind == TAPLINE_VALUE_SYMBOL;
	const int faults_at = IN_LANE(faults) + (int)(index / 64) * WORD;
	struct assembler *as = &e->as;
	unsigned int fault = ins_label(as), store = ins_label(as), done = ins_label(as);

	if (field->kind == TAPLINE_VALUE_WORD) {
		struct operand operand = emit_ops(e, field, fault);

		emit_number(e, &operand);
	} else if (field->kind == TAPLINE_VALUE_STRINGS) {
		emit_strings(e, field, FIELD_AT(index), end, fault);
		ins_jump(as, done);
	} else {
		emit_room(e, end, is_text);
		emit_contents(e, field, fault);
		emit_keep(e, is_text);
	}
	ins_bind(as, store);
	ins_store(as, LANE, FIELD_AT(index), R0);
	ins_bind(as, done);

	ins_begin_rare(as, fault);
	ins_load(as, R0, LANE, faults_at);
	ins_op_k(as, BPF_OR, R0, 1ULL << index % 64);
	ins_store(as, LANE, faults_at, R0);
	emit_count(e, faults);
	ins_set(as, R0, field->kind == TAPLINE_VALUE_WORD ? 0 : (uint64_t)TAPLINE_REF_FAULT << 32);
	ins_jump(as, store);
	ins_end_rare(as);
}

/* Copies an array whole, to the same place at every hit, and leaves the reader to find the NUL. */
static bool emit_fixed_field(struct emitter *e, struct draft *draft, size_t i, size_t *least)
{
	const struct tapline_value *field = draft->fields[i];
	bool is_text = field->kind == TAPLINE_VALUE_STRING;
	size_t size = in_words(field->length + is_text);
	size_t others = *least - tapline_least_data_size(field);
	int at = IN_LANE(scratch) + (int)draft->size;

	if (!draft->size || !is_sure_array(e, field) || draft->size + size + others > draft->limit)
		return false;
	emit_sure_array(e, field, at);
	if (is_text && field->length % WORD == 0)
		ins_store_k(&e->as, LANE, at + field->length, 0);
	ins_store_k(&e->as, LANE, FIELD_AT(draft->indices[i]),
		    draft->size | (uint64_t)field->length << 16 |
			    (uint64_t)(is_text ? TAPLINE_REF_PADDED : 0) << 32);
	draft->size += size;
	*least = others;
	return true;
}

static void emit_fields(struct emitter *e, struct draft *draft)
{
	bool is_placed[TAPLINE_MAX_FIELDS];
	size_t least = 0;

	for (size_t i = 0; i < draft->count; i++)
		least += tapline_least_data_size(draft->fields[i]);
	if (draft->size + least > draft->limit)
		ins_fail(&e->as, -EINVAL);
	for (size_t i = 0; i < draft->count; i++)
		is_placed[i] = emit_fixed_field(e, draft, i, &least);
	if (draft->size)
		ins_store_k(&e->as, LANE, IN_LANE(size), draft->size);
	for (size_t i = 0; i < draft->count; i++) {
		if (is_placed[i])
			continue;
		least -= tapline_least_data_size(draft->fields[i]);
		emit_field(e, draft->fields[i], draft->indices[i], draft->limit - least);
		if (draft->fields[i]->kind != TAPLINE_VALUE_WORD)
			draft->size = 0;
	}
}

static size_t fault_words(size_t field_count)
{
	return (field_count + 63) / 64;
}

static void emit_header(struct emitter *e, size_t field_count)
{
	struct assembler *as = &e->as;
	unsigned int faulty = ins_label(as), done = ins_label(as);

	ins_load(as, R0, LANE, IN_LANE(size));
	for (int64_t i = 0; i < (int64_t)fault_words(field_count); i++) {
		ins_load(as, R1, LANE, IN_LANE(faults) + i * WORD);
		ins_jump_if_k(as, BPF_JNE, R1, 0, faulty);
	}
	ins_bind(as, done);
	ins_op_k(as, BPF_LSH, R0, 32);
	ins_op_k(as, BPF_OR, R0, e->plan->id);
	ins_store(as, LANE, IN_LANE(scratch), R0);

	ins_begin_rare(as, faulty);
	e->destination = (struct destination){ IN_LANE(scratch), true };
	emit_destination(e, R2);
	emit_clear_words(e, (struct spot){ R2, 0 }, TAPLINE_FAULT_WORDS);
	emit_copy_words(e, (struct spot){ R2, 0 }, (struct spot){ LANE, IN_LANE(faults) },
			fault_words(field_count));
	ins_op_k(as, BPF_ADD, R0, TAPLINE_FAULTS_SIZE);
	ins_store(as, LANE, IN_LANE(size), R0);
	ins_op_k(as, BPF_OR, R0, TAPLINE_RECORD_FAULTS << 16);
	ins_jump(as, done);
	ins_end_rare(as);
}

void emit_ring_sink(struct emitter *e)
{
	size_t count = e->plan->spec->field_count;
	struct draft draft = { .limit = TAPLINE_RECORD_MAX - TAPLINE_FAULTS_SIZE,
			       .size = tapline_fixed_size(count) };

	for (size_t i = 0; i < count; i++)
		draft_add(&draft, e, i, i);
	emit_clear_words(e, (struct spot){ LANE, IN_LANE(faults) }, fault_words(count));
	emit_fields(e, &draft);
	emit_header(e, count);
	emit_append(e, draft.size);
}

/* ---- Spans ---- */

#define MATCH ((struct spot){ LANE, IN_LANE(match) })
#define CARRIED ((struct spot){ LANE, IN_LANE(faults) })

/* One that is unreadable or cut might be taken for another, so the hit is filtered out. */
static void emit_match(struct emitter *e, size_t first_field)
{
	const struct tapline_span_spec *spec = &e->plan->span.spec;
	struct assembler *as = &e->as;
	unsigned int fault = ins_label(as);
	int at = IN_LANE(match);

	if (!spec->match_count)
		emit_task_match(e, MATCH);
	for (size_t i = 0; i < spec->match_count; i++) {
		const struct tapline_value *field =
			&tapline_plan_fields(e->plan->spec)[first_field + i];

		if (field->kind == TAPLINE_VALUE_WORD) {
			emit_word(e, field, fault);
		} else {
			emit_clear_words(e, (struct spot){ LANE, at }, MATCH_WORDS);
			e->destination = (struct destination){ at + WORD, false };
			ins_store_k(as, LANE, IN_LANE(room), TAPLINE_SPAN_MATCH_ROOM);
			emit_contents(e, field, fault);
			ins_load(as, R0, LANE, IN_LANE(flags));
			ins_jump_if_k(as, BPF_JNE, R0, 0, e->filtered);
			ins_load(as, R0, LANE, IN_LANE(length));
		}
		ins_store(as, LANE, at, R0);
		at += (field->kind == TAPLINE_VALUE_WORD ? 1 : MATCH_WORDS) * WORD;
	}
	ins_begin_rare(as, fault);
	emit_count(e, faults);
	ins_jump(as, e->filtered);
	ins_end_rare(as);
}

/* Leaves its stamp in R0. */
static void emit_close_span(struct emitter *e, const struct span_maps *spans, size_t words)
{
	struct assembler *as = &e->as;
	unsigned int done = ins_label(as);

	emit_span_end(e, spans, MATCH, CARRIED, words, e->filtered);
	if (!(e->plan->ring_flags & (TAPLINE_RING_ENTERS | TAPLINE_RING_LEAVES)))
		return;
	ins_store(as, FP, SLOT_TAG, R0);
	emit_leave_mark(e, done);
	ins_bind(as, done);
	ins_load(as, R0, FP, SLOT_TAG);
}

static void emit_start(struct emitter *e, const struct span_maps *spans)
{
	const struct tapline_span_spec *spec = &e->plan->span.spec;
	size_t count = tapline_joined_field_count(spec);
	struct draft draft = { .limit = tapline_fixed_size(count) + spec->start_room,
			       .size = tapline_fixed_size(count) };
	struct assembler *as = &e->as;
	unsigned int marked = ins_label(as);

	/* The stacks come first, since they are the ones whose room is known. */
	for (size_t i = spec->stack_count; i; i--)
		draft_add(&draft, e, e->plan->spec->field_count - i, count - i);
	for (size_t i = 0; i < spec->start_field_count; i++)
		draft_add(&draft, e, i, i);
	emit_clear_words(e, CARRIED, fault_words(count));
	emit_fields(e, &draft);
	emit_span_start(e, spans, MATCH, CARRIED, spans->carried_words);
	if (e->plan->ring_flags & TAPLINE_RING_ENTERS) {
		/* Without its mark, a span only lacks some stacks. */
		ins_jump_if_k(as, BPF_JEQ, R0, SPAN_IS_RESTARTED, marked);
		emit_enter_mark(e, marked);
		ins_bind(as, marked);
		ins_load(as, R0, FP, SLOT_OUTCOME);
	}
	ins_jump_if_k(as, BPF_JNE, R0, SPAN_HAS_DISPLACED, e->filtered);
	emit_loss(e, TAPLINE_LOSS_SPANS_FULL);
}

static void emit_end(struct emitter *e, const struct span_maps *spans)
{
	const struct tapline_span_spec *spec = &e->plan->span.spec;
	struct draft draft = { .limit = tapline_fixed_size(tapline_joined_field_count(spec)) +
					spec->start_room + TAPLINE_SPAN_MAX_SIDE -
					TAPLINE_FAULTS_SIZE -
					tapline_fixed_size(spec->end_field_count) };
	struct assembler *as = &e->as;

	emit_close_span(e, spans, spans->carried_words);
	emit_time_since(e);
	ins_jump_if_k(as, BPF_JLT, R0, spec->shortest, e->filtered);
	ins_jump_if_k(as, BPF_JGT, R0, spec->longest, e->filtered);
	ins_store(as, LANE, FIELD_AT(spec->start_field_count + spec->end_field_count), R0);
	for (size_t i = 0; i < spec->end_field_count; i++)
		draft_add(&draft, e, i, spec->start_field_count + i);
	emit_fields(e, &draft);
	emit_header(e, tapline_joined_field_count(spec));
	emit_append(e, 0);
}

/* A hit outside the scope still closes its span, which would otherwise get a later one's end. */
void emit_span_sink(struct emitter *e)
{
	const struct tapline_span_config *config = &e->plan->span;
	const struct span_maps *spans = &e->engine->spans[config->table];
	struct assembler *as = &e->as;
	unsigned int outside = ins_label(as);

	emit_match(e, config->is_start ? config->spec.start_field_count :
					 config->spec.end_field_count);
	if (defers_scope(e)) {
		emit_scope(e, outside);
		ins_begin_rare(as, outside);
		emit_close_span(e, spans, 0);
		ins_jump(as, e->filtered);
		ins_end_rare(as);
	}
	(config->is_start ? emit_start : emit_end)(e, spans);
}
