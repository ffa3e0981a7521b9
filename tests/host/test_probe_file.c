// SPDX-License-Identifier: GPL-2.0
#include "lang_kernel.h"
#include "util/cleanup.h"

#define BYTES(literal) literal, sizeof(literal) - 1
#define FIRST "f vfs_read count if comm == \"a #b\""
#define SECOND "t item_done status"

/* Each probe's text on a line, or the error with "FILE" for the path. The caller frees it. */
static char *load(void **state, const void *bytes, size_t size)
{
	char path[] = "/tmp/tapline-probes-XXXXXX", *text;
	AUTO_CLOSE int fd = mkstemp(path);
	struct tapline_error *error = NULL;
	struct tapline_probes *probes;
	size_t length;
	FILE *stream = open_memstream(&text, &length);

	assert_int_equal(write(fd, bytes, size), size);
	assert_int_equal(tapline_probes_create(*state, NULL, &probes), 0);
	if (tapline_probes_add_file(probes, path, &error)) {
		AUTO_FREE char *message = error_text(error);

		assert_true(tapline_error_is_usage(error));
		assert_non_null(strstr(message, path));
		fprintf(stream, "FILE%s", strstr(message, path) + strlen(path));
	}
	for (size_t i = 0; i < probes->count; i++)
		fprintf(stream, "%s\n", tapline_probe_text(probes->items[i]));
	assert_int_equal(fclose(stream), 0);
	tapline_error_destroy(error);
	tapline_probes_destroy(probes);
	unlink(path);
	return text;
}

static void assert_loads(void **state, const void *bytes, size_t size, const char *expected)
{
	AUTO_FREE char *text = load(state, bytes, size);

	assert_string_equal(text, expected);
}

static void assert_refused(void **state, const void *bytes, size_t size, const char *start)
{
	AUTO_FREE char *text = load(state, bytes, size);

	if (strncmp(text, start, strlen(start)) != 0)
		fail_msg("%s does not start with %s", text, start);
}

static void test_files_mean_the_same_however_they_were_saved(void **state)
{
	static const char *const variants[] = {
		FIRST "\n" SECOND,
		FIRST "\r\n" SECOND "\r\n",
		FIRST "\r" SECOND "\r",
		FIRST "\r\n" SECOND "\r\n\x1a",
		"\ufeff" FIRST "\n\ufeff" SECOND "\n",
		"\n \t\n# it\u2019s a comment\n  " FIRST
		" # it's too\n\n\tt\titem_done  \t status\t\n#",
	};

	for (size_t i = 0; i < ARRAY_SIZE(variants); i++)
		assert_loads(state, variants[i], strlen(variants[i]), FIRST "\n" SECOND "\n");
	assert_loads(state, BYTES(""), "");
}

static void test_utf16_is_converted(void **state)
{
	uint16_t units[] = u"\ufeff" FIRST "\r\n" SECOND;
	size_t size = sizeof(units) - 2;

	for (int order = 0; order < 2; order++) {
		assert_loads(state, units, size, FIRST "\n" SECOND "\n");
		assert_loads(state, units + 1, size - 2, FIRST "\n" SECOND "\n");
		assert_refused(state, units, size - 1, "FILE looks like UTF-16");
		for (size_t i = 0; i < ARRAY_SIZE(units); i++)
			units[i] = __builtin_bswap16(units[i]);
	}
}

static void test_a_copy_of_dynamic_events_is_a_probe_file(void **state)
{
	static const char listing[] =
		"f:fprobes/vfs_read__entry vfs_read file=file count=count:u32 arg3=+0x0(+0x8(file)):string\n"
		"f16:fprobes/vfs_read__exit vfs_read%return arg1=$retval\n"
		"t:tracepoints/item_done item_done item=item\n"
		"p:kprobes/p_vfs_read_4 vfs_read+4 arg1=%di\n"
		"r10:kprobes/r_kfree_0 kfree arg1=$stack0\n";

	assert_loads(state, BYTES(listing), listing);
	assert_refused(state, BYTES(SECOND "\ns:synthetic/wake\tu64 lat\n"),
		       "FILE:2:1: this is a synthetic event");
}

static void test_an_error_has_its_file_line_and_column_and_adds_nothing(void **state)
{
	assert_loads(state, BYTES(SECOND "\r\n\r\n\tf kfree objcet\r\n"),
		     "FILE:3:10: kfree has no argument \"objcet\"; did you mean \"object\"?\n"
		     "   f kfree objcet\n"
		     "           ^^^^^^\n"
		     "  void kfree(void *object)\n");
}

static void test_what_editors_slip_in_is_named(void **state)
{
	assert_refused(state, BYTES("f kfree if comm == \u201ccat\u201d"),
		       "FILE:1:20: this is a typographic quote");
	assert_refused(state, BYTES("f kfree if comm == \x93ls\x94"),
		       "FILE:1:20: this is a typographic quote");
	assert_refused(state, BYTES("f kfree if comm == 'a\u2019 || comm == 'b'"),
		       "FILE:1:22: this is a typographic quote");
	assert_refused(state, BYTES("\n\u00a0f kfree"), "FILE:2:1: this is a non-breaking space");
	assert_refused(state, BYTES("f kfree\nf kfree\0 object"), "FILE:2:8: there is a NUL");
}

static void test_there_is_a_limit_to_the_number_of_probes(void **state)
{
	size_t size = (TAPLINE_MAX_PLANS + 1) * strlen("f kfree\n");
	AUTO_FREE char *lines = malloc(size + 1);

	for (char *end = lines; end < lines + size;)
		end = stpcpy(end, "f kfree\n");
	assert_refused(state, lines, size, "FILE:65537:3: there are more than 65536 probes");
}

static void test_what_is_no_probe_file_is_refused(void **state)
{
	static const char *const cases[][2] = {
		{ "/dev/zero", "/dev/zero: a probe file has at most 64 MiB" },
		{ "/", "cannot read /: Is a directory" },
		{ "/no/such", "cannot read /no/such: No such file or directory" },
	};
	struct tapline_probes *probes;

	assert_int_equal(tapline_probes_create(*state, NULL, &probes), 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct tapline_error *error = NULL;

		assert_true(tapline_probes_add_file(probes, cases[i][0], &error) < 0);
		assert_string_equal(tapline_error_message(error), cases[i][1]);
		tapline_error_destroy(error);
	}
	tapline_probes_destroy(probes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_files_mean_the_same_however_they_were_saved),
		cmocka_unit_test(test_utf16_is_converted),
		cmocka_unit_test(test_a_copy_of_dynamic_events_is_a_probe_file),
		cmocka_unit_test(test_an_error_has_its_file_line_and_column_and_adds_nothing),
		cmocka_unit_test(test_what_editors_slip_in_is_named),
		cmocka_unit_test(test_there_is_a_limit_to_the_number_of_probes),
		cmocka_unit_test(test_what_is_no_probe_file_is_refused),
	};

	return cmocka_run_group_tests(tests, lang_kernel_create, lang_kernel_destroy);
}
