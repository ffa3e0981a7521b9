/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of lib/kernel share: a scratch directory, and modules compiled into it. */
#ifndef TEST_TYPES_H
#define TEST_TYPES_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <limits.h>

#include "kernel/find/target.h"
#include "util/cleanup.h"

static char scratch[] = "/tmp/tapline-types.XXXXXX";
static char fixtures[PATH_MAX];

/* Runs in the scratch directory, with $F for the fixtures' sources. */
PRINTF_LIKE(1) static inline void shell(const char *format, ...)
{
	char command[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(command, sizeof(command), format, arguments);
	va_end(arguments);
	/* NOLINTNEXTLINE(cert-env33-c): the fixtures are made by real tools. */
	if (system(command))
		fail_msg("failed: %s", command);
}

static inline void build_module(const char *output, const char *flags, const char *sources)
{
	shell("gcc -O2 -fno-ipa-icf -r -nostdlib -Wl,--build-id %s -o %s %s", flags, output,
	      sources);
}

static inline int enter_scratch(void **state)
{
	(void)state;
	return !getenv("TAPLINE_TEST_BTF") ||
	       !realpath("tests/host/test_types_fixtures", fixtures) || setenv("F", fixtures, 1) ||
	       !mkdtemp(scratch) || chdir(scratch);
}

static inline int leave_scratch(void **state)
{
	(void)state;
	shell("rm -rf %s", scratch);
	return 0;
}

static inline void assert_success(int result, struct tapline_error *const *error)
{
	if (result)
		fail_msg("%s", tapline_error_message(*error));
}

/* Checks the result, and that the error's whole text has @expected in it. */
static inline void assert_refusal(int result, int code, struct tapline_error **error,
				  const char *expected)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	assert_int_equal(result, code);
	tapline_error_print(*error, "test", stream);
	fclose(stream);
	tapline_error_destroy(TAKE(*error));
	if (!strstr(text, expected))
		fail_msg("\"%s\" is not in: %s", expected, text);
}

/* A target of the test kernel's BTF, and @module unless that is NULL. */
static inline struct tapline_target *open_target(const char *module)
{
	struct tapline_target_options options = { sizeof(options), getenv("TAPLINE_TEST_BTF") };
	struct tapline_error *error = NULL;
	struct tapline_target *target;

	assert_success(tapline_target_create(&options, &target, &error), &error);
	if (module)
		assert_success(tapline_target_add_module(target, module, &error), &error);
	return target;
}

static inline void close_target(struct tapline_target **target)
{
	tapline_target_destroy(*target);
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration */
#define TARGET(name, module) AUTO(close_target) struct tapline_target *name = open_target(module)

typedef int (*find_fn)(struct tapline_target *, const struct lookup *, struct sites *,
		       struct tapline_error **);

static inline struct site only_site(find_fn find, struct tapline_target *target, const char *module,
				    const char *name)
{
	struct tapline_error *error = NULL;
	struct sites sites;
	struct site site;

	assert_success(find(target, &(struct lookup){ module, name, false }, &sites, &error),
		       &error);
	assert_int_equal(sites.count, 1);
	site = sites.items[0];
	free(sites.items);
	return site;
}

static inline struct site function(struct tapline_target *target, const char *name)
{
	return only_site(target_find_functions, target, NULL, name);
}

static inline void print_location(FILE *out, const struct location *location)
{
	if (location->kind == LOCATION_UNKNOWN)
		fputs(location->reason ? "?" : "no reason", out);
	else if (location->kind == LOCATION_NONE)
		fputs("-", out);
	else if (location->kind == LOCATION_CONSTANT)
		fprintf(out, "=%lld", (long long)location->constant);
	else
		fprintf(out, "%s%u", location->kind == LOCATION_REFERENCE ? "*" : "",
			location->word);
	if (location->word_count > 1)
		fprintf(out, "..%u", location->word + location->word_count - 1);
}

/* "0 1..2 *3 -> 0 in 4": each argument's words, the result's, and the total if it is known. */
static inline void assert_layout(const struct prototype *prototype, const char *expected)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	assert_non_null(prototype);
	for (size_t i = 0; i < prototype->argument_count; i++) {
		print_location(out, &prototype->arguments[i].location);
		fputc(' ', out);
	}
	fputs("-> ", out);
	print_location(out, &prototype->result.location);
	if (prototype->words_known)
		fprintf(out, " in %u", prototype->word_count);
	fclose(out);
	assert_string_equal(text, expected);
}

#endif
