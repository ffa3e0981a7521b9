// SPDX-License-Identifier: GPL-2.0
/* Statistics from options to merged rows, through the module's tables, against a plain model. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "lang_kernel.h"
#include "stat_machine.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define OPTIONS(...) ((struct tapline_stat_options){ __VA_ARGS__ })
#define PROBE "f vfs_read"
#define KEYS 40
#define HITS 3000

struct type_case {
	const char *value;
	unsigned int bits;
	bool is_signed;
};

static const struct type_case types[] = {
	{ "v=$arg2:u64", 64, false }, { "v=$arg2:s64", 64, true }, { "v=$arg2:s32", 32, true },
	{ "v=$arg2:u16", 16, false }, { "v=$arg2:s8", 8, true },
};

/* Every value that each key has had, in order. */
static struct {
	struct machine *machine;
	const struct type_case *type;
	number values[KEYS][HITS];
	size_t counts[KEYS];
	uint64_t hits;
	uint64_t time;
	unsigned int cpu;
	unsigned int depth;
} model;

static uint64_t seed;

static uint64_t draw(void)
{
	seed ^= seed << 13;
	seed ^= seed >> 7;
	seed ^= seed << 17;
	return seed;
}

/* Of every magnitude and sign, with the extremes often. */
static uint64_t draw_word(void)
{
	uint64_t word = draw() % 8 ? draw() >> draw() % 64 : 1ULL << draw() % 64;

	return draw() % 2 ? word : -word - draw() % 2;
}

static number narrow(uint64_t word, const struct type_case *type)
{
	word <<= 64 - type->bits;
	return type->is_signed ? (number)((int64_t)word >> (64 - type->bits)) :
				 (number)(word >> (64 - type->bits));
}

/* Keys are from -KEYS / 2 up, as an int with garbage above it. */
static void fire_at_random(void)
{
	unsigned int key = draw() % KEYS;
	uint64_t word = draw_word();

	model.values[key][model.counts[key]++] = narrow(word, model.type);
	model.hits++;
	machine_fire(model.machine,
		     (struct machine_hit){ { draw() << 32 | (uint32_t)(key - KEYS / 2), word },
					   SIDE_END,
					   model.cpu,
					   .time = ++model.time });
}

static void interrupt_at_random(void)
{
	if (model.depth == TAPLINE_LEVELS - 1 || model.hits >= HITS || draw() % 8)
		return;
	model.depth++;
	fire_at_random();
	model.depth--;
}

static void model_start(struct tapline_stat_options options, const struct type_case *type,
			bool is_quick)
{
	memset(&model, 0, sizeof(model));
	options.by = LIST("$arg1:s32");
	model.type = type;
	model.machine = machine_create(PROBE, options, is_quick);
}

/* Reads at random moments, and returns the sum of the intervals. */
static struct tapline_result *model_run(void (*interrupt)(void))
{
	struct tapline_result *total = machine_read(model.machine);

	machine_interrupt_with(interrupt);
	while (model.hits < HITS) {
		model.cpu = draw() % MACHINE_CPUS;
		fire_at_random();
		if (model.hits >= HITS || !(draw() % 100)) {
			struct tapline_result *interval = machine_read(model.machine);

			assert_int_equal(tapline_result_add(total, interval), 0);
			tapline_result_destroy(interval);
		}
	}
	machine_interrupt_with(NULL);
	return total;
}

static size_t key_of(const struct row *row)
{
	int64_t key = (int64_t)row->cells[0].value.word + KEYS / 2;

	assert_in_range(key, 0, KEYS - 1);
	return key;
}

static int compare_numbers(const void *left, const void *right)
{
	number a = *(const number *)left, b = *(const number *)right;

	return (a > b) - (a < b);
}

static void check_buckets(const struct measure *measure, const number *sorted, size_t count)
{
	size_t at = 0;

	for (size_t i = 0; i < measure->bucket_count; i++) {
		struct range range = bucket_range(measure->buckets[i].position);

		for (size_t n = 0; n < measure->buckets[i].count; n++, at++)
			assert_true(at < count && range.low <= sorted[at] &&
				    sorted[at] <= range.high);
	}
	assert_int_equal(at, count);
	for (unsigned int per_mille = 1; per_mille < 1000; per_mille += 499) {
		number exact = sorted[(count * per_mille + 999) / 1000 - 1];
		number error = measure_percentile(measure, per_mille) - exact;

		assert_true((error < 0 ? -error : error) * 32 <= (exact < 0 ? -exact : exact));
	}
}

static void check_measures(const struct tapline_result *result)
{
	assert_int_equal(result->row_count, KEYS);
	for (size_t i = 0; i < result->row_count; i++) {
		const struct row *row = result->rows[i];
		size_t count = model.counts[key_of(row)];
		number *values = model.values[key_of(row)], sum = 0;

		assert_int_equal(row->count, count);
		qsort(values, count, sizeof(*values), compare_numbers);
		for (size_t n = 0; n < count; n++)
			sum += values[n];
		for (size_t column = 1; column < row->schema->count; column++) {
			const struct measure *measure = &row->cells[column].measure;

			assert_true(measure->sum == sum && measure->min == values[0] &&
				    measure->max == values[count - 1]);
			if (row->schema->columns[column].role == ROLE_HIST)
				check_buckets(measure, values, count);
		}
	}
}

static void model_end(struct tapline_result *result)
{
	tapline_result_destroy(result);
	machine_destroy(model.machine);
}

static void interrupted_hits_on_any_cpu_add_up_exactly(void **state __attribute__((unused)))
{
	seed = 1;
	for (size_t i = 0; i < 3 * COUNT(types); i++) {
		const struct type_case *type = &types[i / 3];
		struct tapline_result *result;

		/* One measure has a handler of its own, several share one, and records do without. */
		model_start(OPTIONS(.hist = LIST(type->value),
				    .sum = i % 3 ? LIST(type->value) : NULL, .keys = KEYS),
			    type, i % 3 < 2);
		result = model_run(interrupt_at_random);
		check_measures(result);
		assert_int_equal(machine_counters(model.machine, SIDE_END).recorded, model.hits);
		model_end(result);
	}
}

static void last_is_the_latest_of_all_cpus_and_intervals(void **state __attribute__((unused)))
{
	seed = 2;
	for (size_t i = 0; i < 4; i++) {
		struct tapline_result *result;

		model_start(OPTIONS(.last = i / 2 ? LIST("$arg2:s32,time") : LIST("$arg2:s32")),
			    &types[2], i % 2);
		result = model_run(NULL);
		assert_int_equal(result->row_count, KEYS);
		for (size_t n = 0; n < KEYS; n++) {
			size_t key = key_of(result->rows[n]);

			assert_true((int64_t)result->rows[n]->cells[1].value.word ==
				    model.values[key][model.counts[key] - 1]);
		}
		model_end(result);
	}
}

static void rows_and_overflow_account_for_every_hit(void **state __attribute__((unused)))
{
	seed = 3;
	for (uint32_t keys = 1; keys < 20; keys += 3) {
		struct tapline_result *result;
		uint64_t counted = 0;

		model_start(OPTIONS(.keys = keys), &types[0], keys % 2);
		result = model_run(interrupt_at_random);
		for (size_t i = 0; i < result->row_count; i++)
			counted += result->rows[i]->count;
		assert_in_range(counted, 1, model.hits - 1);
		assert_int_equal(result->events[TAPLINE_STAT_OVERFLOW], model.hits - counted);
		assert_int_equal(
			machine_counters(model.machine, SIDE_END).lost[TAPLINE_LOSS_TABLE_FULL],
			model.hits - counted);
		model_end(result);
	}
}

static void a_table_holds_as_many_keys_as_asked_at_any_stride(void **state __attribute__((unused)))
{
	const uint64_t strides[] = { 1,
				     64,
				     4096,
				     832040,
				     1ULL << 32,
				     1ULL << 51,
				     0xf1de83e19937733d /* undoes the hash's multiplier */ };
	struct machine *machine = machine_create(PROBE, OPTIONS(.by = LIST("count"), .keys = 4096),
						 true);

	for (size_t i = 0; i < COUNT(strides); i++) {
		struct tapline_result *result;

		for (uint64_t key = 0; key < 4100; key++)
			machine_fire(machine, (struct machine_hit){ { 0, 0, key * strides[i] },
								    .side = SIDE_END });
		result = machine_read(machine);
		assert_int_equal(result->row_count, 4096);
		assert_int_equal(result->events[TAPLINE_STAT_OVERFLOW], 4);
		tapline_result_destroy(result);
	}
	machine_destroy(machine);
}

/* The caller frees it. */
static char *json_of_random_hits(struct tapline_stat_options options, bool is_quick)
{
	static const char *const names[] = { "a", "fifteen-letters", "fifteen-letterz" };
	struct machine *machine = machine_create(PROBE, options, is_quick);
	struct tapline_result *result;
	char *text;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	seed = 6;
	for (uint64_t time = 1; time < 300; time++) {
		struct machine_hit hit = { .side = SIDE_END, .time = time };

		hit.args[0] = draw() % 9 - 4;
		hit.args[1] = draw_word();
		hit.cpu = draw() % MACHINE_CPUS;
		hit.comm = names[draw() % COUNT(names)];
		hit.task = draw() % 5 * 100;
		machine_fire(machine, hit);
	}
	result = machine_read(machine);
	assert_int_equal(result->events[TAPLINE_STAT_OVERFLOW], 0);
	assert_int_equal(tapline_result_print(result, TAPLINE_RESULT_JSON, stream), 0);
	fclose(stream);
	tapline_result_destroy(result);
	machine_destroy(machine);
	return text;
}

static void the_quick_path_agrees_with_the_general_runner(void **state __attribute__((unused)))
{
	const char *const *keys[] = { NULL,	    LIST("$arg1:s16"), LIST("pid"),
				      LIST("tid"),  LIST("$pid:s8"),   LIST("cpu"),
				      LIST("comm"), LIST("comm,tid") };
	const struct tapline_stat_options values[] = {
		{ 0 },
		{ .hist = LIST("$arg2:s32") },
		{ .max = LIST("tid") },
		{ .last = LIST("time") },
		{ .last = LIST("$arg2:s8,$arg1:u16") },
		{ .last = LIST("time,$arg2:s8") },
		{ .last = LIST("a=time,cpu,b=time") },
		{ .sum = LIST("$arg2:u8"), .last = LIST("time") },
	};

	for (size_t i = 0; i < COUNT(keys) * COUNT(values); i++) {
		struct tapline_stat_options options = values[i % COUNT(values)];
		char *quick, *general;

		options.by = keys[i / COUNT(values)];
		quick = json_of_random_hits(options, true);
		general = json_of_random_hits(options, false);
		assert_string_equal(quick, general);
		free(quick);
		free(general);
	}
}

static void fire_side(struct machine *machine, enum side side, uint64_t match, uint64_t time)
{
	machine_fire(machine, (struct machine_hit){
				      { match, time }, side, draw() % MACHINE_CPUS, .time = time });
}

static void spans_pair_by_their_match_across_cpus(void **state __attribute__((unused)))
{
	struct machine *machine =
		machine_create(PROBE,
			       OPTIONS(.until = "f vfs_write if duration >= 20 && $duration < 100",
				       .match = LIST("$arg1:u8=$arg1:s64"),
				       .sum = LIST("duration,a=$arg2:u64@start,b=$arg2:u64@end")),
			       true);
	uint64_t started[KEYS] = { 0 }, events[TAPLINE_STAT_EVENT_COUNT] = { 0 }, sum = 0;
	const union cell *cells;
	struct tapline_result *result;

	seed = 4;
	for (uint64_t time = 1; time < HITS; time++) {
		uint64_t match = draw() % KEYS, duration = time - started[match];
		enum side side = draw() % 2;

		fire_side(machine, side, match, time);
		events[TAPLINE_STAT_STARTED] += side == SIDE_START;
		events[TAPLINE_STAT_RESTARTED] += side == SIDE_START && started[match];
		if (side == SIDE_END)
			events[started[match] ? TAPLINE_STAT_PAIRED : TAPLINE_STAT_UNPAIRED]++;
		if (side == SIDE_END && started[match] && duration >= 20 && duration < 100)
			sum += duration;
		started[match] = side == SIDE_START ? time : 0;
	}
	result = machine_read(machine);
	cells = result->rows[0]->cells;
	assert_memory_equal(result->events, events, sizeof(events));
	assert_true(sum && cells[0].measure.sum == sum);
	assert_true(cells[2].measure.sum - cells[1].measure.sum == sum);
	tapline_result_destroy(result);
	machine_destroy(machine);
}

static void a_span_ends_when_its_last_load_has_finished(void **state __attribute__((unused)))
{
	struct machine *machine = machine_create(
		PROBE,
		OPTIONS(.until = "f vfs_write", .match = LIST("$arg1"), .sum = LIST("duration")),
		true);
	struct tapline_result *result;

	fire_side(machine, SIDE_START, 1, 100);
	machine_fire(machine,
		     (struct machine_hit){ { 1 }, SIDE_END, .time = 120, .unfinished = 120 });
	result = machine_read(machine);
	assert_true(result->rows[0]->cells[0].measure.sum == 140);
	tapline_result_destroy(result);
	machine_destroy(machine);
}

static void starts_that_never_end_make_way(void **state __attribute__((unused)))
{
	struct machine *machine = machine_create(
		PROBE, OPTIONS(.until = "f vfs_write", .match = LIST("$arg1"), .spans = 16), true);
	struct tapline_result *result;

	seed = 5;
	for (uint64_t match = 0; match < 1000; match++)
		fire_side(machine, SIDE_START, match, match + 1);
	for (uint64_t match = 1000 - 16; match < 1000; match++)
		fire_side(machine, SIDE_END, match, 2000);
	fire_side(machine, SIDE_END, 0, 2000);
	result = machine_read(machine);
	assert_int_equal(result->rows[0]->count, 16);
	assert_int_equal(result->events[TAPLINE_STAT_UNPAIRED], 1);
	assert_int_equal(result->events[TAPLINE_STAT_DISPLACED], 1000 - 64);
	assert_int_equal(machine_counters(machine, SIDE_START).lost[TAPLINE_LOSS_SPANS_FULL],
			 1000 - 64);
	tapline_result_destroy(result);
	machine_destroy(machine);
}

static void no_span_starts_until_its_end_is_armed(void **state __attribute__((unused)))
{
	struct machine *machine = machine_create(PROBE, OPTIONS(.until = "f vfs_write"), true);
	struct tapline_result *result;

	seed = 7;
	machine_set_armed(machine, false);
	fire_side(machine, SIDE_START, 0, 1);
	machine_set_armed(machine, true);
	fire_side(machine, SIDE_END, 0, 2);
	result = machine_read(machine);
	assert_int_equal(result->rows[0]->count, 0);
	assert_int_equal(result->events[TAPLINE_STAT_UNPAIRED], 1);
	assert_int_equal(machine_counters(machine, SIDE_START).filtered, 1);
	tapline_result_destroy(result);
	machine_destroy(machine);
}

#define SPOILER(name, change)                                \
	static void name(struct tapline_stat_config *config) \
	{                                                    \
		change;                                      \
	}

SPOILER(nothing, (void)config)
SPOILER(no_keys, config->spec.keys = 0)
SPOILER(many_keys, config->spec.keys = TAPLINE_STAT_MAX_KEYS + 1)
SPOILER(many_columns, config->spec.column_count = TAPLINE_STAT_MAX_COLUMNS + 1)
SPOILER(unknown_role, config->spec.columns[0].role = TAPLINE_COLUMN_ROLE_COUNT)
SPOILER(odd_room, config->spec.columns[0].size = 12)
SPOILER(huge_room, config->spec.columns[0].size = TAPLINE_STAT_MAX_ROOM + 8)
SPOILER(sum_of_text, config->spec.columns[0].role = TAPLINE_COLUMN_MEASURE)
SPOILER(too_few_buckets, config->spec.columns[1].size = 1)
SPOILER(other_sign, config->spec.columns[1].flags ^= TAPLINE_COLUMN_SIGNED)
SPOILER(start_of_no_span, config->spec.columns[1].source = TAPLINE_FROM_START)
SPOILER(starts_no_span, config->starts_spans = 1)
SPOILER(no_such_field, config->fields[1] = 2)
SPOILER(word_as_text, config->fields[0] = 1)

static void the_module_refuses_a_config_that_does_not_fit(void **state __attribute__((unused)))
{
	void (*const spoilers[])(struct tapline_stat_config *) = {
		no_keys,	many_keys,     many_columns,	unknown_role, odd_room,
		huge_room,	sum_of_text,   too_few_buckets, other_sign,   start_of_no_span,
		starts_no_span, no_such_field, word_as_text,
	};
	struct machine *machine =
		machine_create(PROBE, OPTIONS(.by = LIST("comm"), .hist = LIST("count")), true);

	assert_true(machine_accepts(machine, nothing));
	for (size_t i = 0; i < COUNT(spoilers); i++)
		assert_false(machine_accepts(machine, spoilers[i]));
	machine_destroy(machine);
}

static void bad_options_are_explained(void **state __attribute__((unused)))
{
	const char *const end = "f vfs_write";
	const struct {
		struct tapline_stat_options options;
		const char *message;
	} refusals[] = {
		{ { .by = LIST("cuont") }, "did you mean \"count\"" },
		{ { .by = LIST("pid,,tid") }, "lacks an expression" },
		{ { .by = LIST("pid", "pid") }, "has \"pid\" twice" },
		{ { .by = LIST("pid@end") }, "add --until" },
		{ { .sum = LIST("comm") }, "--sum needs an integer" },
		{ { .hist = LIST("stack") }, "--hist needs an integer" },
		{ { .hist = LIST("duration") }, "duration" },
		{ { .match = LIST("pid") }, "add --until" },
		{ { .keys = TAPLINE_STAT_MAX_KEYS + 1 }, "--keys can be at most" },
		{ { .until = end, .by = LIST("nope") }, "vfs_read has no argument \"nope\"" },
		{ { .until = end, .match = LIST("comm=count") }, "\"count\" is size_t" },
		{ { .until = end, .match = LIST("pid=") }, "START=END" },
		{ { .until = "f vfs_write if count || duration > 1" }, "can only be bounded" },
		{ { .until = "f vfs_write if !(duration > 1)" }, "can only be bounded" },
		{ { .until = "f vfs_write if duration > 2 && duration < 3" }, "no duration" },
	};

	for (size_t i = 0; i < COUNT(refusals); i++) {
		char *message;

		assert_null(machine_compile(PROBE, refusals[i].options, &message));
		if (!strstr(message, refusals[i].message))
			fail_msg("\"%s\" lacks \"%s\"", message, refusals[i].message);
		free(message);
	}
}

static struct tapline_stat *compile_span(void **state, const char *until, const char *by,
					 struct tapline_error **error)
{
	struct tapline_stat_options options = { sizeof(options), .by = LIST(by), .until = until };
	struct tapline_stat *stat;

	tapline_stat_create(compile_all(state, PROBE), &options, &stat, error);
	return stat;
}

static void a_term_is_read_at_the_end_only_if_the_start_lacks_it(void **state)
{
	const char *const until = "f vfs_open if (duration > 1 && duration < 9) && dentry";
	struct tapline_stat *stat = compile_span(state, until, "file,dentry", NULL);
	const struct tapline_probe *start = stat->sides[SIDE_START]->items[0];
	const struct tapline_probe *end = stat->sides[SIDE_END]->items[0];

	assert_int_equal(start->field_count, 1);
	assert_string_equal(start->fields[0].label, "file");
	assert_int_equal(end->field_count, 1);
	assert_string_equal(end->fields[0].label, "dentry");
	assert_string_equal(end->text, until);
	assert_int_equal(end->plan->test_count, 1);
	tapline_stat_destroy(stat);
}

static void a_refusal_points_at_what_was_typed(void **state)
{
	static const char *const cases[][3] = {
		{ "f vfs_open", "pid,nope",
		  "  pid,nope\n      ^^^^\n  ssize_t vfs_read(struct file *file, char *buf, size_t count, loff_t *pos)\n"
		  "  Nor can the span's end supply it: vfs_open has no argument \"nope\"\n" },
		{ "f vfs_open", "pid,count@end", "  pid,count@end\n      ^^^^^\n  int vfs_open(" },
		{ "f vfs_open if duration > 1 && nope", "dentry",
		  "  f vfs_open if duration > 1 && nope\n                                ^^^^\n" },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct tapline_error *error = NULL;
		char *text;

		assert_null(compile_span(state, cases[i][0], cases[i][1], &error));
		text = error_text(error);
		if (!strstr(text, cases[i][2]))
			fail_msg("%s lacks %s", text, cases[i][2]);
		free(text);
		tapline_error_destroy(error);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(interrupted_hits_on_any_cpu_add_up_exactly),
		cmocka_unit_test(last_is_the_latest_of_all_cpus_and_intervals),
		cmocka_unit_test(rows_and_overflow_account_for_every_hit),
		cmocka_unit_test(a_table_holds_as_many_keys_as_asked_at_any_stride),
		cmocka_unit_test(the_quick_path_agrees_with_the_general_runner),
		cmocka_unit_test(spans_pair_by_their_match_across_cpus),
		cmocka_unit_test(a_span_ends_when_its_last_load_has_finished),
		cmocka_unit_test(starts_that_never_end_make_way),
		cmocka_unit_test(no_span_starts_until_its_end_is_armed),
		cmocka_unit_test(the_module_refuses_a_config_that_does_not_fit),
		cmocka_unit_test(bad_options_are_explained),
		cmocka_unit_test_setup_teardown(
			a_term_is_read_at_the_end_only_if_the_start_lacks_it, lang_kernel_create,
			lang_kernel_destroy),
		cmocka_unit_test_setup_teardown(a_refusal_points_at_what_was_typed,
						lang_kernel_create, lang_kernel_destroy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
