// SPDX-License-Identifier: GPL-2.0
/* Results in each format. Prometheus's own promtool judges the metrics. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "format/cells.h"
#include "stat_machine.h"

#define OPTIONS(...) ((struct tapline_stat_options){ __VA_ARGS__ })
#define PROBE "f vfs_read"
#define TEXT "s=+0($arg1):ustring"

static void fire(struct machine *machine, const void *pointer, int64_t value)
{
	static uint64_t time;

	machine_fire(machine, (struct machine_hit){
				      { (uintptr_t)pointer, value }, SIDE_END, .time = ++time });
}

static void fire_span(struct machine *machine, uint64_t duration)
{
	machine_fire(machine, (struct machine_hit){ .side = SIDE_START, .time = 1 });
	machine_fire(machine, (struct machine_hit){ .side = SIDE_END, .time = 1 + duration });
}

/* Destroys the machine. */
static char *render(struct machine *machine, enum tapline_result_format format)
{
	struct tapline_result *result = machine_read(machine);
	char *text;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	assert_int_equal(tapline_result_print(result, format, stream), 0);
	fclose(stream);
	tapline_result_destroy(result);
	machine_destroy(machine);
	return text;
}

static void assert_renders(struct machine *machine, enum tapline_result_format format,
			   const char *expected)
{
	char *text = render(machine, format);

	assert_string_equal(text, expected);
	free(text);
}

static void a_table_is_aligned_and_escaped(void **state __attribute__((unused)))
{
	struct machine *machine = machine_create(
		PROBE, OPTIONS(.by = LIST(TEXT), .min = LIST("v=$arg2:s32"), .last = LIST("comm")),
		true);

	fire(machine, "a\033[2J", -5);
	fire(machine, "", 1234567);
	fire(machine, NULL, 3);
	fire(machine, NULL, 4);
	assert_renders(machine, TAPLINE_RESULT_TEXT,
		       "s           count   min(v)  last(comm)\n"
		       "(fault)         2        3      \"test\"\n"
		       "\"\"              1  1234567      \"test\"\n"
		       "\"a\\x1b[2J\"      1       -5      \"test\"\n");
}

static void a_histogram_is_drawn_with_units(void **state __attribute__((unused)))
{
	struct machine *machine = machine_create(
		PROBE, OPTIONS(.until = "f vfs_write", .hist = LIST("duration")), true);

	for (int i = 0; i < 99; i++)
		fire_span(machine, 80 + i % 4);
	fire_span(machine, 2500000);
	assert_renders(machine, TAPLINE_RESULT_TEXT,
		       "spans: 100 started, 100 paired, 0 open\n"
		       "count=100\n"
		       "  duration: min 80ns  p50 81ns  p99 81ns  p99.9 2.50ms  max 2.50ms\n"
		       "      80ns ..  127ns  99 |########################################\n"
		       "     128ns .. 2.10ms   0 |\n"
		       "    2.10ms .. 2.50ms   1 |#\n");
}

static void a_duration_is_rounded_as_in_a_trace(void **state __attribute__((unused)))
{
	struct machine *machine = machine_create(
		PROBE, OPTIONS(.until = "f vfs_write", .sum = LIST("duration")), true);
	char *text;

	fire_span(machine, 1125);
	text = render(machine, TAPLINE_RESULT_TEXT);
	assert_non_null(strstr(text, "1.13us"));
	free(text);
}

static void json_marks_what_is_unreadable_or_cut(void **state __attribute__((unused)))
{
	struct machine *machine = machine_create(PROBE,
						 OPTIONS(.sum = LIST("m=+u0($arg1):s8"),
							 .last = LIST("a=+u0($arg1):u8[2]"),
							 .hist = LIST("v=$arg2:s64")),
						 true);
	char long_text[300] = { 0 }, *text;

	fire(machine, NULL, -81);
	fire(machine, "\xfe\x02", 0);
	assert_renders(machine, TAPLINE_RESULT_JSON,
		       "{\"key\":{},\"count\":2,\"sum\":{\"m\":-2},\"last\":{\"a\":[254,2]},"
		       "\"hist\":{\"v\":{\"min\":-81,\"p50\":-81,\"p99\":0,\"p99.9\":0,\"max\":0,"
		       "\"buckets\":[[-83,-80,1],[0,0,1]]}},\"unreadable\":{\"sum\":{\"m\":1}}}\n");

	machine = machine_create(PROBE, OPTIONS(.by = LIST(TEXT), .sum = LIST("m=+u0($arg2):s8")),
				 true);
	fire(machine, memset(long_text, 'x', sizeof(long_text) - 1), 0);
	text = render(machine, TAPLINE_RESULT_JSON);
	assert_string_equal(text + strlen("{\"key\":{\"s\":\"") + 256,
			    "\"},\"count\":1,\"sum\":{\"m\":null},"
			    "\"unreadable\":{\"sum\":{\"m\":1}},\"cut\":[\"s\"]}\n");
	free(text);
}

static void no_hit_gives_a_count_of_0_and_no_values(void **state __attribute__((unused)))
{
	struct tapline_stat_options options = { .sum = LIST("count"),
						.max = LIST("count"),
						.last = LIST("time") };

	assert_renders(machine_create(PROBE, options, true), TAPLINE_RESULT_JSON,
		       "{\"key\":{},\"count\":0,\"sum\":{\"count\":0},\"max\":{\"count\":null},"
		       "\"last\":{\"time\":null}}\n");
}

static void traced_text_cannot_add_a_frame_or_a_line(void **state __attribute__((unused)))
{
	struct machine *machine = machine_create(
		PROBE, OPTIONS(.by = LIST("comm", TEXT), .sum = LIST("$arg2:u32")), true);

	fire(machine, "a;b\nc", 7);
	fire(machine, "a;b\nc", 8);
	fire(machine, "", 1);
	assert_renders(machine, TAPLINE_RESULT_FOLDED, "test;\"\" 1\ntest;a\\x3bb\\nc 15\n");
}

static bool name_with_semicolon(void *context __attribute__((unused)), uint64_t address,
				struct symbol_match *match)
{
	*match = (struct symbol_match){ .name = "drop<[u8; 4]>", .offset = address };
	return true;
}

static void only_a_folded_stack_escapes_a_semicolon_in_a_symbol(void **state
								__attribute__((unused)))
{
	struct machine *machine = machine_create(PROBE, OPTIONS(.by = LIST("f=$arg2:symbol")),
						 true);
	struct tapline_result *result = machine_read(machine);

	((struct schema *)result->schema)->namer.find = name_with_semicolon;
	tapline_result_destroy(result);
	fire(machine, NULL, 8);
	assert_renders(machine, TAPLINE_RESULT_JSON,
		       "{\"key\":{\"f\":\"drop<[u8; 4]>+0x8\"},\"count\":1}\n");
}

static void assert_promtool_accepts(const char *text)
{
	/* NOLINTNEXTLINE(cert-env33-c) */
	FILE *promtool = popen("\"$TAPLINE_TEST_PROMTOOL\" check metrics", "w");

	fputs(text, promtool);
	assert_int_equal(pclose(promtool), 0);
	assert_string_equal(text + strlen(text) - strlen("\n# EOF\n"), "\n# EOF\n");
}

static void assert_has_line(const char *text, const char *line)
{
	const char *found = strstr(text, line);

	if (!found || found[-1] != '\n' || found[strlen(line)] != '\n')
		fail_msg("no line %s in:\n%s", line, text);
}

#define EVENT "event=\"fprobes/vfs_read__entry\""

static void metrics_of_every_kind_pass_promtool(void **state __attribute__((unused)))
{
	const char *const *value = LIST("v=$arg2:s16");
	struct machine *machine = machine_create(
		PROBE,
		OPTIONS(.by = LIST(TEXT, "le=pid", "S=$cpu"), .sum = LIST("+u0($arg1):u8"),
			.min = value, .max = value, .hist = value, .last = LIST("time,comm,count")),
		true);
	char *text;

	fire(machine, "\"quoted\\\n\xff", -7);
	fire(machine, "(fault)", 5);
	fire(machine, NULL, 6);
	text = render(machine, TAPLINE_RESULT_OPENMETRICS);
	assert_promtool_accepts(text);
	/* Two keys that read the same must be one series. */
	assert_has_line(text, "tapline_hits_total{" EVENT
			      ",s=\"(fault)\",key2__le=\"100\",key3__s=\"0\"} 2");
	assert_has_line(text, "tapline_minimum{" EVENT ",s=\"\\\"quoted\\\\\\\\n\\\\xff\","
			      "key2__le=\"100\",key3__s=\"0\",of=\"v\"} -7");
	free(text);
}

static void durations_are_metrics_in_seconds(void **state __attribute__((unused)))
{
	struct machine *machine = machine_create(
		PROBE, OPTIONS(.until = "f vfs_write", .hist = LIST("duration")), true);
	char *text;

	fire_span(machine, 1023);
	fire_span(machine, 1024);
	text = render(machine, TAPLINE_RESULT_OPENMETRICS);
	assert_promtool_accepts(text);
	assert_has_line(text, "tapline_values_seconds_bucket{" EVENT
			      ",of=\"duration\",le=\"0.000001023\"} 1");
	assert_has_line(text, "tapline_values_seconds_sum{" EVENT ",of=\"duration\"} 0.000002047");
	assert_has_line(text, "tapline_spans_total{" EVENT ",outcome=\"paired\"} 2");
	free(text);
}

/* In falling order: by count abc, by sum bac, by mean bca, by maximum abc, and by key cba. */
static struct machine *three_rows(struct tapline_stat_options options)
{
	struct machine *machine;

	options.by = LIST(TEXT);
	machine = machine_create(PROBE, options, true);
	fire(machine, "a", 90);
	fire(machine, "a", -40);
	fire(machine, "a", -30);
	fire(machine, "b", 50);
	fire(machine, "b", 51);
	fire(machine, "c", 7);
	return machine;
}

#define VALUE LIST("v=$arg2:s32")

static void rows_come_in_the_order_that_is_asked_for(void **state __attribute__((unused)))
{
	static const char *const cases[][2] = {
		{ "count", "abc" },  { "sum", "bac" },	{ "mean:v", "bca" }, { "min", "bca" },
		{ "max", "abc" },    { "s", "cba" },	{ "by:s", "cba" },   { "p50", "bca" },
		{ "hist:v", "abc" }, { "last", "bca" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		struct machine *machine =
			three_rows(OPTIONS(.sum = VALUE, .min = VALUE, .max = VALUE, .mean = VALUE,
					   .last = VALUE, .hist = VALUE, .sort = cases[i][0]));
		struct tapline_result *result = machine_read(machine);
		char order[4] = "";

		for (size_t n = 0; n < 3; n++)
			order[n] = result->rows[n]->cells[0].value.bytes[0];
		assert_string_equal(order, cases[i][1]);
		tapline_result_destroy(result);
		machine_destroy(machine);
	}
}

static void an_order_that_is_unclear_is_refused(void **state __attribute__((unused)))
{
	static const char *const cases[][2] = {
		{ "v", "several columns; the choices are count, sum:v, max:v" },
		{ "mean", "no key or statistic" },
		{ "sum:w", "no key" },
		{ "", "no key" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		char *message;

		assert_null(machine_compile(
			PROBE, OPTIONS(.sum = VALUE, .max = VALUE, .sort = cases[i][0]), &message));
		assert_non_null(strstr(message, cases[i][1]));
		free(message);
	}
}

static void each_format_has_means_and_says_what_is_left_out(void **state __attribute__((unused)))
{
	const struct tapline_stat_options options = { .mean = VALUE, .sort = "v", .top = 1 };
	char *text = render(three_rows(options), TAPLINE_RESULT_OPENMETRICS);

	assert_promtool_accepts(text);
	assert_has_line(text, "tapline_mean{" EVENT ",s=\"b\",of=\"v\"} 50.5");
	assert_has_line(text, "tapline_left_out_rows{" EVENT "} 2");
	assert_has_line(text, "tapline_left_out_hits{" EVENT "} 4");
	free(text);
	assert_renders(three_rows(options), TAPLINE_RESULT_TEXT,
		       "s    count  mean(v)\n"
		       "\"b\"      2     50.5\n"
		       "--- left out 2 rows, with a count of 4 ---\n");
	assert_renders(three_rows(options), TAPLINE_RESULT_JSON,
		       "{\"key\":{\"s\":\"b\"},\"count\":2,\"mean\":{\"v\":50.5}}\n"
		       "{\"left_out\":{\"rows\":2,\"count\":4}}\n");
	assert_renders(three_rows(options), TAPLINE_RESULT_FOLDED, "b 50.5\n(2 left out) 6.75\n");
}

static void a_mean_is_rounded_to_three_decimals(void **state __attribute__((unused)))
{
	static const struct {
		number sum;
		uint64_t count;
		const char *text;
	} cases[] = {
		{ 20, 3, "6.667" },
		{ -1, 20, "-0.05" },
		{ -1, 3000, "0" },
		{ 19999, 10000, "2" },
		{ (number)UINT64_MAX * 3 - 1, 3, "18446744073709551615" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		const struct measure measure = { .count = cases[i].count, .sum = cases[i].sum };
		struct number_text mean = format_mean(&measure);

		assert_string_equal(mean.text, cases[i].text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_table_is_aligned_and_escaped),
		cmocka_unit_test(a_histogram_is_drawn_with_units),
		cmocka_unit_test(a_duration_is_rounded_as_in_a_trace),
		cmocka_unit_test(json_marks_what_is_unreadable_or_cut),
		cmocka_unit_test(no_hit_gives_a_count_of_0_and_no_values),
		cmocka_unit_test(traced_text_cannot_add_a_frame_or_a_line),
		cmocka_unit_test(only_a_folded_stack_escapes_a_semicolon_in_a_symbol),
		cmocka_unit_test(metrics_of_every_kind_pass_promtool),
		cmocka_unit_test(durations_are_metrics_in_seconds),
		cmocka_unit_test(rows_come_in_the_order_that_is_asked_for),
		cmocka_unit_test(an_order_that_is_unclear_is_refused),
		cmocka_unit_test(each_format_has_means_and_says_what_is_left_out),
		cmocka_unit_test(a_mean_is_rounded_to_three_decimals),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
