// SPDX-License-Identifier: GPL-2.0
/* The JSON emitter, to the byte. Each case runs over a stream and over a writer. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "util/cleanup.h"
#include "util/json.h"
#include "util/text.h"
#include "util/writer.h"

static void expect_json(void (*emit)(struct json *json), const char *expected)
{
	static struct writer writer;
	AUTO_FREE char *streamed = NULL;
	struct text text;

	assert_non_null(text_open(&text));
	emit(&(struct json){ .stream = text.stream });
	streamed = text_close(&text);
	assert_string_equal(streamed, expected);

	writer_init(&writer, -1);
	emit(&(struct json){ .writer = &writer });
	write_char(&writer, '\0');
	assert_string_equal(writer.bytes, expected);
}

static void emit_nested(struct json *json)
{
	json_begin_object(json, NULL);
	json_begin_array(json, "none");
	json_end_array(json);
	json_begin_array(json, "some");
	json_begin_object(json, NULL);
	json_end_object(json);
	json_begin_array(json, NULL);
	json_bool(json, NULL, true);
	json_bool(json, NULL, false);
	json_end_array(json);
	json_null(json, NULL);
	json_end_array(json);
	json_raw(json, "raw", "1.500");
	json_end_object(json);
}

static void commas_go_only_between_values(void **state)
{
	expect_json(emit_nested, "{\"none\":[],\"some\":[{},[true,false],null],\"raw\":1.500}");
}

static void emit_numbers(struct json *json)
{
	json_begin_array(json, NULL);
	json_unsigned(json, NULL, 0);
	json_unsigned(json, NULL, UINT64_MAX);
	json_signed(json, NULL, -1);
	json_signed(json, NULL, INT64_MIN);
	json_signed(json, NULL, INT64_MAX);
	json_end_array(json);
}

static void numbers_are_written_in_full(void **state)
{
	expect_json(emit_numbers,
		    "[0,18446744073709551615,-1,-9223372036854775808,9223372036854775807]");
}

static void emit_strings(struct json *json)
{
	json_begin_object(json, NULL);
	json_string(json, "a\"b", "\\\n\x1b\xff\xc3\xa9");
	json_string(json, "", "");
	json_string(json, "absent", NULL);
	json_end_object(json);
}

static void keys_and_strings_are_escaped(void **state)
{
	expect_json(emit_strings,
		    "{\"a\\\"b\":\"\\\\\\n\\u001b\\\\xff\xc3\xa9\",\"\":\"\",\"absent\":null}");
}

#define LONG_WORD "abcdefghijklmnopqrstuvwxyz0123456789"

static void emit_long_strings(struct json *json)
{
	json_string(json, NULL, &LONG_WORD[4]);
	json_string(json, NULL, &LONG_WORD[3]);
	json_string(json, NULL, LONG_WORD "\t");
}

static void strings_of_any_length_come_out_whole(void **state)
{
	expect_json(emit_long_strings,
		    "\"efghijklmnopqrstuvwxyz0123456789\","
		    "\"defghijklmnopqrstuvwxyz0123456789\",\"" LONG_WORD "\\t\"");
}

static void emit_lines(struct json *json)
{
	for (unsigned int line = 1; line <= 2; line++) {
		json_begin_object(json, NULL);
		json_unsigned(json, "line", line);
		json_end_object(json);
		json_end_line(json);
	}
}

static void lines_have_no_comma_between_them(void **state)
{
	expect_json(emit_lines, "{\"line\":1}\n{\"line\":2}\n");
}

static void emit_keys_alone(struct json *json)
{
	json_begin_value(json, "first");
	json_begin_value(json, "second");
}

static void a_value_can_be_left_to_the_caller(void **state)
{
	expect_json(emit_keys_alone, "\"first\":,\"second\":");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(commas_go_only_between_values),
		cmocka_unit_test(numbers_are_written_in_full),
		cmocka_unit_test(keys_and_strings_are_escaped),
		cmocka_unit_test(strings_of_any_length_come_out_whole),
		cmocka_unit_test(lines_have_no_comma_between_them),
		cmocka_unit_test(a_value_can_be_left_to_the_caller),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
