// SPDX-License-Identifier: GPL-2.0
/* The module's joining of two hits' records, and its marks on tasks. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "records.h"
#include "sink/ring/rings.h"
#include "sink/sink.h"

#define RING_SIZE (64 * TAPLINE_PACKET_SIZE)
#define START_ROOM 264

/* Word 1 of the frame, the text at word 2, and as a match, word 1 again. */
static const struct {
	struct tapline_plan header;
	struct tapline_place place;
	struct tapline_op ops[2];
	struct tapline_value fields[3];
	char data[1];
} plan = {
	{ TAPLINE_SOURCE_ENTRY, .place_count = 1, .op_count = 2, .field_count = 3, .data_size = 1 },
	.ops = { { TAPLINE_OP_ARG, .index = 1 }, { TAPLINE_OP_ARG, .index = 2 } },
	.fields = { { 0, 1, TAPLINE_VALUE_WORD, 0, 8 },
		    { 1, 1, TAPLINE_VALUE_STRING, 0, 0 },
		    { 0, 1, TAPLINE_VALUE_WORD, 0, 8 } },
};

static struct lanes lanes;
static struct rings rings = { .lanes = &lanes, .is_armed = true };
static struct tapline_ring_state ring_state;
static struct program programs[2];
static const struct scope scope;

static void lower(struct tapline_op *op)
{
	op->code = OP_FRAME;
}

static void open_sides(bool is_compiled)
{
	static const struct frame_ops frame_ops = { .lower = lower };
	struct tapline_span_config config = { .spec = { 0, UINT64_MAX, 8, 2, 2, START_ROOM,
							.match_count = 1 } };
	struct span_table *table = rings.span_tables;

	table->spans.tags = calloc(1, span_table_lay_out(table, &config.spec));
	ring_init(&lanes.level[0].ring, &ring_state, malloc(RING_SIZE), RING_SIZE, 0, 0);
	for (; config.is_start < 2; config.is_start++) {
		struct program *program = &programs[config.is_start];

		*program = (struct program){ .frame_ops = &frame_ops,
					     .scope = &scope,
					     .write = span_sink.write };
		assert_int_equal(program_init(program, &plan.header), 0);
		assert_int_equal(span_sink.open(program, &(struct span_request){ &rings, &config }),
				 0);
		if (is_compiled)
			assert_int_equal(program_compile(program, NULL, false), 0);
	}
}

static void close_sides(void)
{
	for (size_t i = 0; i < 2; i++) {
		span_sink.close(&programs[i]);
		program_free(&programs[i]);
	}
	free(rings.span_tables->spans.tags);
	free(lanes.level[0].ring.data);
	memset(&lanes, 0, sizeof(lanes));
}

/* A @length below 0 gives a pointer that cannot be read. */
static void hit(bool is_start, uint64_t id, int length)
{
	static char text[2 * TAPLINE_RECORD_MAX];
	const struct tap *tap = &programs[is_start].tap;

	memset(text, 0, sizeof(text));
	memset(text, is_start ? 's' : 'e', length < 0 ? 0 : length);
	tap->fire(tap, (const u64[]){ 0, id, length < 0 ? 8 : (uintptr_t)text }, 0);
}

static void check_text(const struct tapline_record *record, size_t index, const char *letter,
		       int length, int most)
{
	struct blob text = record_blob(record, index);

	assert_int_equal(text.fault, length < 0);
	if (text.fault)
		return;
	assert_int_equal(text.cut, length > most);
	assert_int_equal(text.size, length > most ? most : length);
	assert_int_equal(strspn(text.bytes, letter), text.size);
	assert_true(text.bytes + text.size < (const char *)record + record->header.size);
}

/* The ring has only the one, after its task's record. */
static const struct tapline_record *only_record(void)
{
	return (const void *)(lanes.level[0].ring.data + sizeof(struct tapline_packet) +
			      sizeof(struct tapline_task_record));
}

static void texts_of_any_length_are_whole_cut_or_unreadable(void **state)
{
	const int most_at_end = TAPLINE_SPAN_MAX_SIDE - tapline_fixed_size(3) -
				TAPLINE_FAULTS_SIZE - 1;
	const int lengths[] = {
		-1, 0, 7, 8, START_ROOM - 1, START_ROOM, most_at_end, most_at_end + 1, 6000
	};
	const size_t count = sizeof(lengths) / sizeof(*lengths);

	(void)state;
	for (size_t i = 0; i < 2 * count * count; i++) {
		int first = lengths[i % count], second = lengths[i / count % count];
		const struct tapline_record *record;

		open_sides(i >= count * count);
		hit(true, 5, first);
		shim.now += 100;
		hit(true, 6, 3);
		hit(false, 7, 3);
		shim.now += 20;
		hit(false, 5, second);
		hit(false, 5, second);
		record = only_record();
		assert_int_equal(programs[0].counters->any_level.recorded, 1);
		assert_int_equal(record->field[0], 5);
		check_text(record, 1, "s", first, START_ROOM - 1);
		assert_int_equal(record->field[2], 5);
		check_text(record, 3, "e", second, most_at_end);
		assert_int_equal(record->field[4], 120);
		close_sides();
	}
}

static void marks_nest_and_a_full_set_refuses(void **state)
{
	static struct marks zeros;
	struct marks *marks = &zeros;
	u64 task = (uintptr_t)current, *set = marks->tasks + marks_set_of(task) * MARK_SET;

	(void)state;
	assert_false(marks_leave(marks));
	assert_true(marks_enter(marks) && marks_enter(marks) && marks_leave(marks));
	assert_non_null(marks_find(marks, task));
	assert_true(marks_leave(marks));
	assert_null(marks_find(marks, task));
	memset(set, 1, MARK_SET * sizeof(*set));
	assert_false(marks_enter(marks));
	set[MARK_SET - 1] = 0;
	assert_true(marks_enter(marks));
	assert_ptr_equal(marks_find(marks, task), &set[MARK_SET - 1]);
	assert_true(marks_enter(marks));
	marks_forget(marks, task);
	assert_null(marks_find(marks, task));
	assert_true(marks_enter(marks) && marks_leave(marks));
	assert_null(marks_find(marks, task));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(texts_of_any_length_are_whole_cut_or_unreadable),
		cmocka_unit_test(marks_nest_and_a_full_set_refuses),
	};

	return hit_init() ?: cmocka_run_group_tests(tests, NULL, NULL);
}
