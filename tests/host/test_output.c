// SPDX-License-Identifier: GPL-2.0
/* Text and JSON, to the byte. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <tapline/format.h>

#include <cmocka.h>

#include "util/digits.h"
#include "format/printer.h"
#include "records.h"
#include "util/cleanup.h"

#define TEXT_START "12.026229260 [001] cat-209 open:"
#define JSON_START                                                                  \
	"{\"time\":12026229260,\"cpu\":1,\"pid\":208,\"tid\":209,\"comm\":\"cat\"," \
	"\"event\":\"fprobes/open\",\"fields\":{"

static struct draft_record draft;
static struct task task;
static char captured[1 << 20];
static int capture_fd;

static bool find_symbol(void *context, uint64_t address, struct symbol_match *match)
{
	(void)context;
	*match = (struct symbol_match){ .name = address & 0x1000 ? "demo_poll" : "vfs_read",
					.module = address & 0x1000 ? "demo" : NULL,
					.offset = address & 0xfff };
	return address >> 63;
}

static struct tapline_printer *printer_on(int fd, bool json)
{
	struct tapline_printer_options options = { sizeof(options), json };
	struct tapline_printer *printer;

	assert_int_equal(tapline_printer_create(fd, &options, &printer), 0);
	printer_formatter(printer)->namer.find = find_symbol;
	return printer;
}

static struct tapline_printer *capture(bool json)
{
	capture_fd = memfd_create("output", 0);
	return printer_on(capture_fd, json);
}

static const char *end_capture(struct tapline_printer *printer)
{
	ssize_t size;

	assert_int_equal(tapline_printer_flush(printer), 0);
	tapline_printer_destroy(printer);
	size = pread(capture_fd, captured, sizeof(captured) - 1, 0);
	assert_in_range(size, 0, sizeof(captured) - 2);
	captured[size] = '\0';
	close(capture_fd);
	return captured;
}

static const char *print_draft(struct field *fields, size_t count, bool json)
{
	struct tapline_probe probe = { "fprobes/open", "open", .fields = fields,
				       .field_count = count };
	struct tapline_event event = { 12026229260, 1, &task, &probe, &draft.record, 0 };
	struct tapline_printer *printer = capture(json);

	assert_int_equal(tapline_printer_event(printer, &event), 0);
	return end_capture(printer);
}

/* @text and @json are what follows the start of the line. */
static void expect_lines(struct field *fields, size_t count, const char *text, const char *json)
{
	char expected[1024];

	draft_finish(&draft);
	snprintf(expected, sizeof(expected), TEXT_START "%s\n", text);
	assert_string_equal(print_draft(fields, count, false), expected);
	snprintf(expected, sizeof(expected), JSON_START "%s\n", json);
	assert_string_equal(print_draft(fields, count, true), expected);
}

static void expect_field(struct field field, const char *text, const char *json, bool cut)
{
	char text_line[512], json_line[512];

	field.label = "v";
	snprintf(text_line, sizeof(text_line), " v=%s", text);
	snprintf(json_line, sizeof(json_line), "\"v\":%s}%s}", json, cut ? ",\"cut\":[\"v\"]" : "");
	expect_lines(&field, 1, text_line, json_line);
}

static void expect_word(struct field field, uint64_t word, const char *text, const char *json)
{
	draft_start(&draft, 0, 1);
	draft_set(&draft, 0, word);
	expect_field(field, text, json, false);
}

static void expect_bytes(struct field field, const void *bytes, size_t size, uint32_t flags,
			 const char *text, const char *json)
{
	draft_start(&draft, 0, 1);
	draft_set(&draft, 0, draft_append(&draft, bytes, size, flags));
	expect_field(field, text, json, flags & TAPLINE_REF_CUT);
}

#define FIELD(kind, bytes, ...) \
	((struct field){ .format = FIELD_##kind, .size = bytes, __VA_ARGS__ })
#define EXPECT_STRING(bytes, text, json) \
	expect_bytes(FIELD(STRING, 0), bytes, sizeof(bytes) - 1, 0, "\"" text "\"", "\"" json "\"")

static int reset(void **state)
{
	(void)state;
	task = (struct task){ 208, 209, 3, "cat" };
	return 0;
}

static void integers_are_narrowed_and_written_in_full(void **state)
{
	(void)state;
	expect_word(FIELD(UNSIGNED, 1), 0x123456fe, "254", "254");
	expect_word(FIELD(SIGNED, 1), 0x123456fe, "-2", "-2");
	expect_word(FIELD(SIGNED, 4), 0xffffffff7fffffff, "2147483647", "2147483647");
	expect_word(FIELD(SIGNED, 8), 1ULL << 63, "-9223372036854775808", "-9223372036854775808");
	expect_word(FIELD(UNSIGNED, 8), UINT64_MAX, "18446744073709551615", "18446744073709551615");
	expect_word(FIELD(HEX, 2, .is_signed = true), 0xabcdfffe, "0xfffe", "\"0xfffe\"");
	expect_word(FIELD(HEX, 8), 0, "0x0", "\"0x0\"");
}

static void numbers_agree_with_printf(void **state)
{
	struct tapline_printer *printer = capture(false);
	struct writer *writer = &printer_formatter(printer)->writer;
	AUTO_FREE char *expected = NULL;
	uint64_t random = 1, power = 1;
	size_t size;
	FILE *stream = open_memstream(&expected, &size);

	(void)state;
	for (unsigned int i = 0; i < 6000; i++) {
		uint64_t value = i < 40	 ? power - i % 2 :
				 i < 168 ? (1ULL << i / 2 % 64) - i % 2 :
					   next_random(&random) >> i % 64;

		power *= i < 38 && i % 2 ? 10 : 1;
		write_unsigned(writer, value);
		write_hex(writer, value);
		write_char(writer, ' ');
		write_signed(writer, (int64_t)-value);
		write_seconds(writer, value);
		fprintf(stream, "%" PRIu64 "0x%" PRIx64 " %" PRId64 "%" PRIu64 ".%09" PRIu64, value,
			value, (int64_t)-value, value / 1000000000, value % 1000000000);
	}
	fclose(stream);
	assert_string_equal(end_capture(printer), expected);
}

/* The two halves of a word are worked out apart, so this covers every number of eight digits. */
static void every_group_of_four_digits_is_right(void **state)
{
	(void)state;
	for (unsigned int group = 0; group < 10000; group++) {
		unsigned int value = group * 10000 + 9999 - group;
		char text[NUMBER_ROOM] = "", expected[NUMBER_ROOM];

		put_eight_digits(text, value);
		snprintf(expected, sizeof(expected), "%08u", value);
		assert_string_equal(text, expected);
	}
}

static void each_line_has_its_own_cpu_and_task(void **state)
{
	struct tapline_probe probes[] = { { .name = "g/a", .event = "a" },
					  { .name = "g/b", .event = "b" } };
	struct tapline_event event = { 1, 1, &task, probes, &draft.record, 0 };
	struct tapline_printer *printer = capture(false);

	(void)state;
	draft_start(&draft, 0, 0);
	tapline_printer_event(printer, &event);
	event.cpu = 1025;
	tapline_printer_event(printer, &event);
	task.tid = 7;
	tapline_printer_event(printer, &event);
	task.comm[2] = 'r';
	event.probe++;
	tapline_printer_event(printer, &event);
	assert_string_equal(end_capture(printer), "0.000000001 [001] cat-209 a:\n"
						  "0.000000001 [1025] cat-209 a:\n"
						  "0.000000001 [1025] cat-7 a:\n"
						  "0.000000001 [1025] car-7 b:\n");
}

static void errors_are_named_in_text_only(void **state)
{
	(void)state;
	expect_word(FIELD(SIGNED, 4, .is_errno = true), 0xfffffffe, "-2 (ENOENT)", "-2");
	expect_word(FIELD(SIGNED, 8, .is_errno = true), -512ULL, "-512 (ERESTARTSYS)", "-512");
	expect_word(FIELD(SIGNED, 8, .is_errno = true), -4000ULL, "-4000", "-4000");
	expect_word(FIELD(SIGNED, 8, .is_errno = true), 0xfffffffe, "4294967294", "4294967294");
	expect_word(FIELD(SIGNED, 8, .is_errno = true), 0, "0", "0");
	expect_word(FIELD(HEX, 8, .is_errno = true), -12ULL, "0xfffffffffffffff4 (ENOMEM)",
		    "\"0xfffffffffffffff4\"");
	expect_word(FIELD(SIGNED, 4), -2ULL, "-2", "-2");
}

static void enums_characters_and_addresses_have_names(void **state)
{
	struct enumerator names[] = { { "DOWN", -1 }, { "FIRST", 3 }, { "ALIAS", 3 }, { "UP", 9 } };
	struct field colour = FIELD(ENUM, 4, .is_signed = true, .enumerators = names,
				    .enumerator_count = 4);

	(void)state;
	expect_word(colour, 0x5ffffffff, "DOWN", "\"DOWN\"");
	expect_word(colour, 3, "FIRST", "\"FIRST\"");
	expect_word(colour, 10, "10", "10");
	expect_word(colour, -2ULL, "-2", "-2");
	expect_word(FIELD(CHAR, 1), 0x100 + 'a', "'a'", "\"a\"");
	expect_word(FIELD(CHAR, 1), '\'', "'\\''", "\"'\"");
	expect_word(FIELD(CHAR, 1), 0, "'\\x00'", "\"\\u0000\"");
	expect_word(FIELD(CHAR, 1), 0xe9, "'\\xe9'", "\"\\\\xe9\"");
	expect_word(FIELD(SYMBOL, 8), 0xffff000000000004, "vfs_read+0x4", "\"vfs_read+0x4\"");
	expect_word(FIELD(SYMBOL, 8), 0xffff000000001000, "demo_poll+0x0 [demo]",
		    "\"demo_poll+0x0 [demo]\"");
	expect_word(FIELD(SYMBOL, 8), 0x1234, "0x1234", "\"0x1234\"");
}

static void traced_text_stays_text(void **state)
{
	(void)state;
	EXPECT_STRING("", "", "");
	EXPECT_STRING("caf\xc3\xa9 \xf0\x9f\x90\xa7", "café 🐧", "café 🐧");
	EXPECT_STRING("\"\\\n\r\t", "\\\"\\\\\\n\\r\\t", "\\\"\\\\\\n\\r\\t");
	EXPECT_STRING("\x1b[2J\x7f", "\\x1b[2J\\x7f", "\\u001b[2J\\u007f");
	EXPECT_STRING("\xc2\x9b\xc2\xa0", "\\u009b\xc2\xa0", "\\u009b\xc2\xa0");
	EXPECT_STRING("\xe2\x80\xae\xe2\x80\xac\xe2\x80\xa8", "\\u202e\\u202c\\u2028",
		      "\\u202e\\u202c\\u2028");
	EXPECT_STRING("\xd8\x9c\xe2\x81\xa9", "\\u061c\\u2069", "\\u061c\\u2069");
}

static void bytes_that_are_not_utf8_are_spelt_out(void **state)
{
	(void)state;
	EXPECT_STRING("\x9b\xff", "\\x9b\\xff", "\\\\x9b\\\\xff");
	EXPECT_STRING("\xc0\xaf", "\\xc0\\xaf", "\\\\xc0\\\\xaf");
	EXPECT_STRING("\xe0\x80\xaf", "\\xe0\\x80\\xaf", "\\\\xe0\\\\x80\\\\xaf");
	EXPECT_STRING("\xed\xa0\x80", "\\xed\\xa0\\x80", "\\\\xed\\\\xa0\\\\x80");
	EXPECT_STRING("\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80", "\\\\xf4\\\\x90\\\\x80\\\\x80");
	EXPECT_STRING("\xc3\"\xe2\x82", "\\xc3\\\"\\xe2\\x82", "\\\\xc3\\\"\\\\xe2\\\\x82");
}

static void names_and_labels_are_escaped_too(void **state)
{
	struct field field = FIELD(UNSIGNED, 8, .label = "\\\"a\x1b\"");

	(void)state;
	task = (struct task){ 1, 2, 5, "\x1b\n\"\xc2\x85" };
	draft_start(&draft, 0, 1);
	assert_string_equal(print_draft(&field, 1, false),
			    "12.026229260 [001] \\x1b\\n\\\"\\u0085-2 open: \\\"a\\x1b\"=0\n");
	assert_non_null(strstr(print_draft(&field, 1, true),
			       "\"comm\":\"\\u001b\\n\\\"\\u0085\",\"event\":\"fprobes/open\","
			       "\"fields\":{\"\\\\\\\"a\\u001b\\\"\":0}}\n"));
}

static void unreadable_and_cut_values_are_marked(void **state)
{
	struct field fields[] = { FIELD(UNSIGNED, 8, .label = "a"), FIELD(STRING, 0, .label = "b"),
				  FIELD(STRING, 0, .label = "c"), FIELD(STRING, 0, .label = "d"),
				  FIELD(HEX, 1, .label = "e", .is_array = true) };

	(void)state;
	draft_start(&draft, 0, 5);
	draft_fault(&draft, 0);
	draft_set(&draft, 1, draft_append(&draft, "long", 4, TAPLINE_REF_CUT));
	draft_set(&draft, 2, draft_append(&draft, "", 0, TAPLINE_REF_FAULT));
	draft_set(&draft, 3, draft_append(&draft, "", 0, TAPLINE_REF_CUT));
	draft_set(&draft, 4, UINT64_MAX);
	draft_fault(&draft, 4);
	expect_lines(
		fields, 5, " a=(fault) b=\"long\"... c=(fault) d=\"\"... e=(fault)",
		"\"a\":null,\"b\":\"long\",\"c\":null,\"d\":\"\",\"e\":null},\"cut\":[\"b\",\"d\"]}");
}

static void arrays_list_their_elements(void **state)
{
	const int16_t numbers[] = { 1, -2, 0x0e30 };
	uint64_t refs[3];

	(void)state;
	expect_bytes(FIELD(SIGNED, 2, .is_array = true), numbers, 6, 0, "{1,-2,3632}",
		     "[1,-2,3632]");
	expect_bytes(FIELD(HEX, 2, .is_array = true), numbers, 5, TAPLINE_REF_CUT,
		     "{0x1,0xfffe}...", "[\"0x1\",\"0xfffe\"]");
	expect_bytes(FIELD(UNSIGNED, 8, .is_array = true), numbers, 0, 0, "{}", "[]");
	expect_bytes(FIELD(UNSIGNED, 2, .is_array = true, .bit_offset = 4, .bit_count = 3), numbers,
		     6, 0, "{0,7,3}", "[0,7,3]");
	expect_bytes(FIELD(SIGNED, 2, .is_array = true, .bit_offset = 8, .bit_count = 4), numbers,
		     6, 0, "{0,-1,-2}", "[0,-1,-2]");

	draft_start(&draft, 0, 1);
	refs[0] = draft_append(&draft, "ls", 2, 0);
	refs[1] = draft_append(&draft, "-l", 2, TAPLINE_REF_CUT);
	refs[2] = draft_append(&draft, "", 0, TAPLINE_REF_FAULT);
	draft_set(&draft, 0, draft_append(&draft, refs, sizeof(refs), 0));
	expect_field(FIELD(STRING, 0, .is_array = true), "{\"ls\",\"-l\"...,(fault)}",
		     "[\"ls\",\"-l\",null]", true);
}

static void a_stack_follows_the_fields(void **state)
{
	struct field fields[] = { FIELD(UNSIGNED, 8, .label = "n"), FIELD(STACK, 8, .label = "x") };
	const uint64_t frames[] = { 0xffff000000001010, 0x42 };

	(void)state;
	draft_start(&draft, 0, 2);
	draft_set(&draft, 1, draft_append(&draft, frames, sizeof(frames), TAPLINE_REF_CUT));
	expect_lines(
		fields, 2, " n=0\n    demo_poll+0x10 [demo]\n    0x42\n    ...",
		"\"n\":0},\"stack\":[\"demo_poll+0x10 [demo]\",\"0x42\"],\"cut\":[\"stack\"]}");
	draft_start(&draft, 0, 1);
	draft_fault(&draft, 0);
	expect_lines(fields + 1, 1, "\n    (fault)", "},\"stack\":null}");
	draft_start(&draft, 0, 0);
	expect_lines(NULL, 0, "", "}}");
}

static const char *print_asides(bool json)
{
	struct tapline_printer *printer = capture(json);

	tapline_printer_gap(printer, &(struct tapline_gap){ 5, 120, 1, TAPLINE_LOSS_RING_FULL, 0 });
	tapline_printer_gap(printer, &(struct tapline_gap){ 6, 2, NO_CPU, TAPLINE_LOSS_MISSED, 0 });
	tapline_printer_notice(printer,
			       &(struct tapline_notice){ 7, "it went", "demo", "gone", 2, 0 });
	return end_capture(printer);
}

static void gaps_and_notices_have_their_lines(void **state)
{
	(void)state;
	assert_string_equal(print_asides(false), "0.000000005 [001] --- lost 120 (ring_full) ---\n"
						 "0.000000006 [---] --- lost 2 (missed) ---\n");
	assert_string_equal(
		print_asides(true),
		"{\"lost\":120,\"time\":5,\"cpu\":1,\"cause\":\"ring_full\"}\n"
		"{\"lost\":2,\"time\":6,\"cpu\":null,\"cause\":\"missed\"}\n"
		"{\"notice\":\"it went\",\"time\":7,\"module\":\"demo\",\"state\":\"gone\",\"probes\":2}\n");
}

static void a_line_longer_than_the_buffer_comes_out_whole(void **state)
{
	struct enumerator name = { "A_NAME_THAT_TAKES_FAR_MORE_THAN_ITS_BYTE", 0 };
	struct field field = FIELD(ENUM, 1, .label = "v", .is_array = true, .enumerators = &name,
				   .enumerator_count = 1);
	static const char zeros[7000];

	(void)state;
	draft_start(&draft, 0, 1);
	draft_set(&draft, 0, draft_append(&draft, zeros, sizeof(zeros), 0));
	assert_int_equal(strlen(print_draft(&field, 1, false)),
			 strlen(TEXT_START " v={\n") + sizeof(zeros) * (strlen(name.name) + 1));
}

static void a_failed_write_is_remembered(void **state)
{
	AUTO_CLOSE int full = open("/dev/full", O_WRONLY);
	struct tapline_printer *printer = printer_on(full, true);

	(void)state;
	assert_int_equal(tapline_printer_write(printer, "x", 1), 0);
	assert_int_equal(tapline_printer_flush(printer), -ENOSPC);
	assert_int_equal(tapline_printer_gap(printer, &(struct tapline_gap){ 0 }), -ENOSPC);
	tapline_printer_destroy(printer);
}

static void a_non_blocking_pipe_loses_nothing(void **state)
{
	struct tapline_printer *printer;
	int ends[2], status;
	pid_t child;

	(void)state;
	assert_int_equal(pipe(ends), 0);
	child = fork();
	if (!child) {
		size_t total = 0;

		close(ends[1]);
		for (ssize_t size; (size = read(ends[0], captured, 1000)) > 0;)
			total += size;
		_exit(total != sizeof(captured));
	}
	close(ends[0]);
	fcntl(ends[1], F_SETFL, O_NONBLOCK);
	printer = printer_on(ends[1], false);
	tapline_printer_write(printer, captured, sizeof(captured));
	assert_int_equal(tapline_printer_flush(printer), 0);
	tapline_printer_destroy(printer);
	close(ends[1]);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

static void expect_caret(struct origin origin, struct text_span span, const char *expected)
{
	struct tapline_error *error = NULL;
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	error_usage(&error, -EINVAL, "no %s", "good\x1b");
	error_point(&error, &origin, span);
	error_add_line(&error, "a fix");
	tapline_error_print(error, "tapline", stream);
	fclose(stream);
	tapline_error_destroy(error);
	assert_string_equal(text, expected);
}

static void the_caret_stands_under_what_is_shown(void **state)
{
	(void)state;
	expect_caret((struct origin){ .text = "f abc" }, (struct text_span){ 5, 0 },
		     "tapline: no good\\x1b\n  f abc\n       ^\n  a fix\n");
	expect_caret(
		(struct origin){ "f\té\x01 “x” y", "a.txt", 3 }, (struct text_span){ 6, 7 },
		"tapline: a.txt:3:6: no good\\x1b\n  f é\\x01 “x” y\n          ^^^\n  a fix\n");
}

#define TEST(function) cmocka_unit_test_setup(function, reset)

static void formats_are_described_by_what_they_can_show(void **state)
{
	struct tapline_format format = { .size = sizeof(format) };
	struct tapline_format older = { .size = offsetof(struct tapline_format, uses), .uses = 99 };
	char seen[256] = "";

	for (size_t i = 0; tapline_format_describe(i, &format); i++)
		sprintf(strchr(seen, '\0'), "%s %x %d %d %d %d; ", format.name, format.uses,
			format.json, format.result_format, format.is_cumulative,
			format.export_format);
	assert_string_equal(seen, "text 3 0 0 0 0; json 3 1 1 0 0; openmetrics 2 0 2 1 0; "
				  "folded 2 0 3 0 0; trace-event 8 0 0 0 0; html c 0 0 0 1; ");
	assert_true(tapline_format_describe(1, &older));
	assert_string_equal(older.name, "json");
	assert_int_equal(older.uses, 99);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(integers_are_narrowed_and_written_in_full),
		TEST(numbers_agree_with_printf),
		TEST(every_group_of_four_digits_is_right),
		TEST(each_line_has_its_own_cpu_and_task),
		TEST(errors_are_named_in_text_only),
		TEST(enums_characters_and_addresses_have_names),
		TEST(traced_text_stays_text),
		TEST(bytes_that_are_not_utf8_are_spelt_out),
		TEST(names_and_labels_are_escaped_too),
		TEST(unreadable_and_cut_values_are_marked),
		TEST(arrays_list_their_elements),
		TEST(a_stack_follows_the_fields),
		TEST(gaps_and_notices_have_their_lines),
		TEST(a_line_longer_than_the_buffer_comes_out_whole),
		TEST(a_failed_write_is_remembered),
		TEST(a_non_blocking_pipe_loses_nothing),
		TEST(the_caret_stands_under_what_is_shown),
		TEST(formats_are_described_by_what_they_can_show),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
