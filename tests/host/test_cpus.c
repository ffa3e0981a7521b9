// SPDX-License-Identifier: GPL-2.0
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "util/cleanup.h"
#include "util/cpus.h"

static void lists_mean_what_they_do_to_the_kernel(void **state)
{
	static const struct {
		const char *list;
		unsigned int mask; /* on a machine of eight CPUs */
	} cases[] = {
		{ "0", 0x01 },	     { "0,2-5", 0x3d },	  { " 1 , 3 4", 0x1a },
		{ "all", 0xff },     { "6-N", 0xc0 },	  { "all:1/2", 0x55 },
		{ "1-N:2/3", 0xb6 }, { "0-4:2/4", 0x13 }, { "9-N", 0x200 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct cpus cpus = { 0 };

		assert_true(cpus_parse(&cpus, cases[i].list, strlen(cases[i].list), 7));
		for (unsigned int cpu = 0; cpu < CPUS_MAX; cpu++)
			if (cpus_has(&cpus, cpu) != (cpu < 32 && cases[i].mask >> cpu & 1))
				fail_msg("\"%s\" is wrong about CPU %u", cases[i].list, cpu);
	}
}

static void malformed_lists_are_refused(void **state)
{
	static const char *const lists[] = {
		"",   "(null)", "1-",	      "-1",    "3-1",	  "1,",	     ",1",   "N",
		"1x", "8192",	"4294967297", "0-7:1", "0-7:0/2", "0-7:3/2", "all-3"
	};
	struct cpus cpus = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		if (cpus_add_list(&cpus, lists[i]))
			fail_msg("\"%s\" was accepted", lists[i]);
}

static void nothing_past_the_length_is_read(void **state)
{
	struct cpus cpus = { 0 };

	assert_false(cpus_parse(&cpus, "all", 2, 7));
	assert_true(cpus_parse(&cpus, "12", 1, 7));
	assert_true(cpus_has(&cpus, 1) && cpus_count(&cpus) == 1);
}

static void every_cpu_can_be_named_but_not_over_and_over(void **state)
{
	static char list[5 * CPUS_MAX];
	struct cpus cpus = { 0 };
	size_t length = 0;

	for (unsigned int cpu = 0; cpu < CPUS_MAX; cpu++)
		length += snprintf(list + length, sizeof(list) - length, "%u ", cpu);
	assert_true(cpus_add_list(&cpus, list));
	assert_int_equal(cpus_count(&cpus), CPUS_MAX);
	for (length = 0; length < sizeof(list) / 2;)
		length += snprintf(list + length, sizeof(list) - length, "all ");
	assert_false(cpus_add_list(&cpus, list));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lists_mean_what_they_do_to_the_kernel),
		cmocka_unit_test(malformed_lists_are_refused),
		cmocka_unit_test(nothing_past_the_length_is_read),
		cmocka_unit_test(every_cpu_can_be_named_but_not_over_and_over),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
