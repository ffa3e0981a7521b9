// SPDX-License-Identifier: GPL-2.0
/*
 * The general runner. It interprets any program at any level: its tests, then its fields into a
 * record for the sink, with a mark on each value that is cut or unreadable. Context: see tap_handler.
 */
#include "run/value.h"

/* A record as it grows. tapline_least_record_size() has set aside what is not spare. */
struct draft {
	struct tapline_record *record;
	size_t size;
	size_t spare;
	u64 faults[TAPLINE_FAULT_WORDS];
};

enum outcome {
	OUTCOME_FALSE,
	OUTCOME_TRUE,
	OUTCOME_UNREADABLE
};

static enum outcome test_text(const struct hit *hit, const struct tapline_test *test,
			      const struct operand *operand)
{
	const char *pattern = program_string(hit->program, test->low);
	char *text = hit_scratch(hit);
	struct tapline_ref ref;

	if (test->kind == TAPLINE_TEST_TEXT) {
		/* Text that is cut for lack of room is longer than any pattern. */
		value_read_text(hit, &test->left, operand, text, TAPLINE_MAX_PATTERN + 1, &ref);
		if (ref.flags && ref.size < TAPLINE_MAX_PATTERN)
			return OUTCOME_UNREADABLE;
		return !ref.flags && !strcmp(text, pattern);
	}
	value_read_text(hit, &test->left, operand, text, TAPLINE_MAX_STRING + 1, &ref);
	return ref.flags ? OUTCOME_UNREADABLE : glob_match(pattern, text);
}

static enum outcome run_test(const struct hit *hit, const struct tapline_test *test)
{
	struct operand left, right;

	if (!value_evaluate(hit, &test->left, &left))
		return OUTCOME_UNREADABLE;
	switch ((enum tapline_test_kind)test->kind) {
	case TAPLINE_TEST_RANGE:
		return ((left.word - test->low) & test->mask) <= test->span;
	case TAPLINE_TEST_TEXT:
	case TAPLINE_TEST_GLOB:
		return test_text(hit, test, &left);
	case TAPLINE_TEST_EQUAL:
		return value_evaluate(hit, &test->right, &right) ? left.word == right.word :
								   OUTCOME_UNREADABLE;
	case TAPLINE_TEST_BELOW:
		return value_evaluate(hit, &test->right, &right) ? left.word < right.word :
								   OUTCOME_UNREADABLE;
	case TAPLINE_TEST_LESS:
		return value_evaluate(hit, &test->right, &right) ?
			       (s64)left.word < (s64)right.word :
			       OUTCOME_UNREADABLE;
	case TAPLINE_TEST_OVERLAP:
		return value_evaluate(hit, &test->right, &right) ? !!(left.word & right.word) :
								   OUTCOME_UNREADABLE;
	}
	return OUTCOME_UNREADABLE;
}

static noinline bool filter_accepts(const struct hit *hit)
{
	unsigned int next = 0;

	while (next < TAPLINE_REJECT) {
		const struct tapline_test *test = &hit->program->tests[next];
		enum outcome outcome = run_test(hit, test);

		if (outcome == OUTCOME_UNREADABLE) {
			program_count(hit->program, faults);
			next = test->on_false;
		} else {
			next = outcome != test->negate ? test->on_true : test->on_false;
		}
	}
	return next == TAPLINE_ACCEPT;
}

static __always_inline void *draft_end(const struct draft *draft)
{
	return (char *)draft->record + draft->size;
}

/* Keeps the @size bytes at the end, of which @set_aside were not spare. */
static __always_inline void draft_keep(struct draft *draft, struct tapline_ref *ref, size_t size,
				       size_t set_aside)
{
	size = round_up(size, sizeof(u64));
	ref->offset = draft->size;
	draft->size += size;
	draft->spare -= size - set_aside;
}

static void add_text(const struct hit *hit, struct draft *draft, const struct tapline_value *field,
		     const struct operand *operand, struct tapline_ref *ref)
{
	value_read_text(hit, field, operand, draft_end(draft), sizeof(u64) + draft->spare, ref);
	draft_keep(draft, ref, ref->size + 1, sizeof(u64));
}

static void add_bytes(const struct hit *hit, struct draft *draft, const struct tapline_value *field,
		      const struct operand *operand, struct tapline_ref *ref)
{
	size_t size = field->length ?: (size_t)operand->length;
	u64 *words = draft_end(draft);

	if (field->flags & TAPLINE_VALUE_WALKS) {
		value_read_walk(hit, field, operand, (char *)words, draft->spare, ref);
		draft_keep(draft, ref, ref->size, 0);
		return;
	}
	ref->flags = 0;
	if (!field->length && size > draft->spare) {
		size = draft->spare;
		ref->flags = TAPLINE_REF_CUT;
	}
	words[size / sizeof(u64)] = 0;
	if (size && !memory_read(words, operand->word, size, field->flags & TAPLINE_VALUE_USER)) {
		*ref = (struct tapline_ref){ .flags = TAPLINE_REF_FAULT };
		return;
	}
	ref->size = size;
	draft_keep(draft, ref, size, round_up((size_t)field->length, sizeof(u64)));
}

static void add_strings(const struct hit *hit, struct draft *draft,
			const struct tapline_value *field, u64 address, struct tapline_ref *ref)
{
	const struct tapline_value element = { .kind = TAPLINE_VALUE_STRING,
					       .flags = field->flags };
	struct tapline_ref *refs = draft_end(draft);

	*ref = (struct tapline_ref){ .size = field->length * sizeof(*refs) };
	draft_keep(draft, ref, ref->size, ref->size);
	for (unsigned int i = 0; i < field->length; i++) {
		struct operand pointer = { .length = -1 };

		if (!memory_read(&pointer.word, address + i * sizeof(u64), sizeof(u64), false))
			pointer.word = 0;
		add_text(hit, draft, &element, &pointer, &refs[i]);
		if (refs[i].flags & TAPLINE_REF_FAULT)
			program_count(hit->program, faults);
		ref->flags |= refs[i].flags & TAPLINE_REF_CUT;
	}
}

static void add_stack(const struct hit *hit, struct draft *draft, const struct tapline_value *field,
		      struct tapline_ref *ref)
{
	value_read_stack(hit, draft_end(draft),
			 min_t(size_t, field->length, draft->spare / sizeof(u64)),
			 field->flags & TAPLINE_VALUE_USER, ref);
	draft_keep(draft, ref, ref->size, 0);
}

/* False if it could not be read. */
static bool add_field(const struct hit *hit, struct draft *draft, const struct tapline_value *field,
		      u64 *word)
{
	struct tapline_ref *ref = (struct tapline_ref *)word;
	struct operand operand;

	if (field->kind != TAPLINE_VALUE_STACK && unlikely(!value_evaluate(hit, field, &operand))) {
		*word = 0;
		if (field->kind != TAPLINE_VALUE_WORD)
			ref->flags = TAPLINE_REF_FAULT;
		return false;
	}
	switch ((enum tapline_value_kind)field->kind) {
	case TAPLINE_VALUE_WORD:
		*word = value_narrow(field, operand.word);
		return true;
	case TAPLINE_VALUE_STRING:
	case TAPLINE_VALUE_SYMBOL:
		add_text(hit, draft, field, &operand, ref);
		break;
	case TAPLINE_VALUE_BYTES:
		add_bytes(hit, draft, field, &operand, ref);
		break;
	case TAPLINE_VALUE_STRINGS:
		add_strings(hit, draft, field, operand.word, ref);
		break;
	case TAPLINE_VALUE_STACK:
		add_stack(hit, draft, field, ref);
		break;
	}
	return !(ref->flags & TAPLINE_REF_FAULT);
}

static noinline void note_fault(const struct program *program, struct draft *draft,
				unsigned int field)
{
	if (!draft->record->header.flags)
		memset(draft->faults, 0, sizeof(draft->faults));
	draft->record->header.flags = TAPLINE_RECORD_FAULTS;
	tapline_faults_set(draft->faults, field);
	program_count(program, faults);
}

static __always_inline struct tapline_record *make_record(const struct hit *hit)
{
	const struct program *program = hit->program;
	struct tapline_record *record = hit_scratch(hit);
	struct draft draft;

	draft.record = record;
	draft.size = program->header.size;
	draft.spare = program->spare_room - program->kept_room;
	record->header = program->header;
	for (unsigned int i = 0; i < program->field_count; i++) {
		if (i == program->kept_for)
			draft.spare += program->kept_room;
		if (unlikely(!add_field(hit, &draft, &program->fields[i], &record->field[i])))
			note_fault(program, &draft, i);
	}
	if (unlikely(record->header.flags)) {
		memcpy(draft_end(&draft), draft.faults, sizeof(draft.faults));
		draft.size += sizeof(draft.faults);
	}
	record->header.size = draft.size;
	return record;
}

void program_run(const struct tap *tap, const u64 *frame, unsigned long caller)
{
	const struct program *program = program_of(tap);
	int level = hit_enter(program);
	const struct hit hit = {
		.program = program, .frame = frame, .caller = caller, .level = level
	};

	if (level < 0)
		return;
	if (program_wants_current(program) && (!program->tests || filter_accepts(&hit)))
		program->write(&hit, make_record(&hit));
	else
		program_count(program, filtered);
	hit_leave(level);
}
