// SPDX-License-Identifier: GPL-2.0
/* Text that is made in memory comes whole, or not at all. Each realloc() fails in turn. */
#include <tapline/tapline.h>

#include "../../cli/capture.c"
#include "lang_kernel.h"
#include "registry/definition.h"
#include "test_types.h"
#include "util/text.h"

#define LINE "0123456789\n"
#define LINES 5000

/* The first is the sanitizer's, if there is one. */
void *__interceptor_realloc(void *block, size_t size) __attribute__((weak));
void *__libc_realloc(void *block, size_t size);

/* The call that takes it to 0 fails. */
static volatile unsigned int countdown;

void *realloc(void *block, size_t size)
{
	if (countdown && !--countdown)
		return NULL;
	return (__interceptor_realloc ?: __libc_realloc)(block, size);
}

/* The sanitizer's would not go through the one above. */
void *reallocarray(void *block, size_t count, size_t size)
{
	return __builtin_mul_overflow(count, size, &size) ? NULL : realloc(block, size);
}

int fail_with(struct tapline_error *error)
{
	return STATUS_FAILED;
}

/* @make returns whether it succeeded, and the text if so. */
static void assert_whole_or_refused(bool (*make)(const void *from, char **text), const void *from)
{
	unsigned int refusals = 0;
	bool has_failed = true;
	char *whole;

	assert_true(make(from, &whole));
	for (unsigned int call = 1; has_failed; call++) {
		char *text = NULL;
		bool is_made;

		countdown = call;
		is_made = make(from, &text);
		has_failed = !countdown;
		countdown = 0;
		refusals += !is_made;
		if (is_made)
			assert_string_equal(text ?: "(none)", whole);
		free(text);
	}
	assert_int_not_equal(refusals, 0);
	free(whole);
}

static bool make_text(const void *line, char **result)
{
	struct text text;

	assert_non_null(text_open(&text));
	for (int i = 0; i < LINES; i++)
		fputs(line, text.stream);
	*result = text_close(&text);
	return *result;
}

static bool make_capture(const void *line, char **result)
{
	struct capture capture;
	int status;

	assert_int_equal(capture_begin(&capture), STATUS_OK);
	for (int i = 0; i < LINES; i++)
		fputs(line, capture.stream);
	status = capture_end(&capture, STATUS_OK);
	*result = capture.text;
	return !status;
}

static bool make_header(const void *probes, char **result)
{
	return !tapline_probes_generate(probes, result, NULL);
}

static bool make_listed_line(const void *probe, char **result)
{
	struct definition definition;
	int err = definition_create(probe, &definition, NULL);

	*result = definition.line;
	definition.line = NULL;
	definition_release(&definition);
	return !err;
}

static int add_declaration(const struct tapline_listing *listing, void *text)
{
	snprintf(strchr(text, '\0'), 256, "%s\n", listing->declaration ?: "");
	return 0;
}

static bool make_listing(const void *target, char **result)
{
	struct tapline_list_options options = { sizeof(options), .pattern = "vfs_read" };

	*result = calloc(1, 4096);
	return !tapline_target_list((void *)target, &options, add_declaration, *result, NULL);
}

static int add_name(const struct tapline_listing *listing, void *text)
{
	snprintf(strchr(text, '\0'), 256, "%s\n", listing->probe);
	return 0;
}

static bool make_namesakes(const void *target, char **result)
{
	struct tapline_list_options options = { sizeof(options), .pattern = "names:twin" };

	*result = calloc(1, 4096);
	options.names_only = true;
	return !tapline_target_list((void *)target, &options, add_name, *result, NULL);
}

static void test_a_long_text_never_lacks_a_piece(void **state)
{
	char *text;

	assert_true(make_text(LINE, &text));
	assert_int_equal(strlen(text), LINES * strlen(LINE));
	free(text);
	assert_whole_or_refused(make_text, LINE);
	assert_whole_or_refused(make_capture, LINE);
}

static void test_an_empty_text_is_no_failure(void **state)
{
	char *text;

	assert_true(make_text("", &text));
	assert_string_equal(text, "");
	free(text);
	assert_true(make_capture("", &text));
	assert_string_equal(text, "");
	free(text);
}

static void test_the_library_reports_a_text_that_it_could_not_make(void **state)
{
	assert_whole_or_refused(make_header, compile_all(state, "f vfs_read%return"));
	assert_whole_or_refused(make_listed_line, compile_one(state, "f vfs_read $arg*"));
	assert_whole_or_refused(make_listing, *state);
}

static void test_a_listed_namesake_never_lacks_its_number(void **state)
{
	struct tapline_target *target;

	build_module("names.ko", "-g", "$F/names_first.c $F/names_second.c");
	target = open_target("names.ko");
	assert_whole_or_refused(make_namesakes, target);
	close_target(&target);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_long_text_never_lacks_a_piece),
		cmocka_unit_test(test_an_empty_text_is_no_failure),
		cmocka_unit_test(test_the_library_reports_a_text_that_it_could_not_make),
		cmocka_unit_test_setup_teardown(test_a_listed_namesake_never_lacks_its_number,
						enter_scratch, leave_scratch),
	};

	return cmocka_run_group_tests(tests, lang_kernel_create, lang_kernel_destroy);
}
