// SPDX-License-Identifier: GPL-2.0
/* syscall probes, on a call that is made up, since only a running kernel describes the real ones. */
#include "lang_kernel.h"
#include "lang_runner.h"
#include "compile/compiler.h"
#include "kernel/find/system_calls.h"
#include "util/cleanup.h"

static const struct item item = { .id = 42, .label = "deep" };
static const struct pair pair = { 3, -4 };

static struct tapline_probe *probe;

static int forget(void **state)
{
	probe_destroy(TAKE(probe));
	return lang_kernel_destroy(state);
}

/* Every call is "long NAME(int dfd, const char *path, struct item *item, struct pair *pair)". */
static enum diagnostic compile(void **state, const char *text)
{
	struct argument arguments[] = {
		{ "dfd", target_declared_type(*state, "int"), { LOCATION_WORDS, 0, 1 } },
		{ "path",
		  target_declared_type(*state, "const char *"),
		  { LOCATION_WORDS, 1, 1 },
		  true },
		{ "item", target_declared_type(*state, "struct item *"), { LOCATION_WORDS, 2, 1 } },
		{ "pair", target_declared_type(*state, "struct pair *"), { LOCATION_WORDS, 3, 1 } },
	};
	const struct prototype prototype = {
		"",
		arguments,
		ARRAY_SIZE(arguments),
		{ "", target_declared_type(*state, "long"), { LOCATION_WORDS, 0, 1 } },
	};
	const char *name = strstr(text, "execve") ? "execve" : "call";
	const struct site site = { name,
				   name,
				   { "", name },
				   .prototype = &prototype,
				   .event = &(struct event){ .id = 9 } };
	const struct origin origin = { .text = (char *)text };
	struct report report = { .origin = &origin };
	const struct tapline_probe_options options = { 0 };
	AUTO(syntax_drop) struct syntax *syntax = NULL;
	struct compiler c;

	probe_destroy(TAKE(probe));
	if (syntax_parse_probe(&report, &syntax))
		return report.diagnostic;
	c = compiler_init(*state, &options, syntax, NULL);
	c.site = &site;
	compile_probe(&c);
	probe = c.probe;
	return c.report.diagnostic;
}

static const char *fire(void **state, const char *text, int64_t result, bool is_native)
{
	const uint64_t arguments[] = { 0xffffff9c, (uintptr_t) "/etc", (uintptr_t)&item,
				       (uintptr_t)&pair };
	struct tapline_call_record record = { .is_native = is_native,
					      .result = result,
					      .duration = 70 };
	size_t at = offsetof(struct tapline_call_record, args);

	assert_int_equal(compile(state, text), DIAG_NONE);
	if (!(probe->plan->flags & TAPLINE_PLAN_WHOLE_CALL))
		at = SYSTEM_CALL_ARGUMENTS_AT;
	memcpy((char *)&record + at, arguments, sizeof(arguments));
	runner_load(probe);
	return runner_fire(&(struct scene){ .event = &record }) ? runner_record() : "filtered";
}

static void test_both_ends_have_typed_arguments(void **state)
{
	assert_string_equal(fire(state, "syscall call dfd path item->id $arg4->second", 0, true),
			    "dfd=-100 path=\"/etc\" item->id=42 $arg4->second=-4");
	assert_string_equal(fire(state, "syscall call dfd path $retval $duration", -2, true),
			    "dfd=-100 path=\"/etc\" $retval=-2 $duration=70");
	assert_string_equal(fire(state, "syscall call%return dfd if path && duration < 71", 0,
				 true),
			    "dfd=-100");
	assert_string_equal(fire(state, "syscall call%return dfd if path != '/etc'", 0, true),
			    "filtered");
}

static void test_a_probe_with_no_fields_has_them_all(void **state)
{
	assert_int_equal(compile(state, "syscall call"), DIAG_NONE);
	assert_int_equal(probe->field_count, 4);
	assert_int_equal(compile(state, "syscall call%return if dfd < 0"), DIAG_NONE);
	assert_int_equal(probe->field_count, 6);
	assert_string_equal(probe->fields[4].label, "$retval");
	assert_true(probe->fields[5].is_duration);
}

static void test_what_an_exec_has_replaced_is_unreadable(void **state)
{
	static const char line[] =
		"syscall execve%return dfd path s=item->label:string pair->first";

	assert_string_equal(fire(state, line, -2, true),
			    "dfd=-100 path=\"/etc\" s=\"deep\" pair->first=3");
	assert_string_equal(fire(state, line, 0, true),
			    "dfd=-100 path=(fault) s=(fault) pair->first=(fault)");
	assert_string_equal(fire(state, "syscall execve%return if path == '/etc'", 0, true),
			    "filtered");
}

static void test_a_layout_that_a_32_bit_caller_lacks_is_unreadable(void **state)
{
	assert_string_equal(fire(state, "syscall call path item->id n=(pair+0)->first", 0, false),
			    "path=\"/etc\" item->id=(fault) n=3");
}

static void test_mistakes_are_refused(void **state)
{
	assert_int_equal(compile(state, "syscall"), DIAG_EXPECTED_SYSTEM_CALL);
	assert_int_equal(compile(state, "syscall if dfd"), DIAG_EXPECTED_SYSTEM_CALL);
	assert_int_equal(compile(state, "syscall call%ret"), DIAG_BAD_SUFFIX);
	assert_int_equal(compile(state, "syscall ext4:call"), DIAG_BAD_TARGET);
	assert_int_equal(compile(state, "syscall call fd"), DIAG_NO_SUCH_ARGUMENT);
	assert_int_equal(compile(state, "syscall call $arg5"), DIAG_TOO_FEW_ARGUMENTS);
	assert_int_equal(compile(state, "syscall call $duration"), DIAG_NOT_AT_EXIT);
	assert_int_equal(compile(state, "syscall call $stack0"), DIAG_NOT_IN_SYSTEM_CALL);
	assert_int_equal(compile(state, "syscall call $caller"), DIAG_NOT_IN_SYSTEM_CALL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_both_ends_have_typed_arguments),
		cmocka_unit_test(test_a_probe_with_no_fields_has_them_all),
		cmocka_unit_test(test_what_an_exec_has_replaced_is_unreadable),
		cmocka_unit_test(test_a_layout_that_a_32_bit_caller_lacks_is_unreadable),
		cmocka_unit_test(test_mistakes_are_refused),
	};

	return cmocka_run_group_tests(tests, lang_kernel_create, forget);
}
