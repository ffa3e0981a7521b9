// SPDX-License-Identifier: GPL-2.0
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "util/errno_names.h"

static void names_are_those_of_glibc(void **state)
{
	for (int number = 1; number < 512; number++) {
		assert_string_equal(errno_name(number) ?: "", strerrorname_np(number) ?: "");
		assert_string_equal((signal_name(number) ?: "SIG") + 3, sigabbrev_np(number) ?: "");
	}
	assert_null(errno_name(0));
	assert_null(errno_name(-2));
	assert_null(signal_name(-9));
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(names_are_those_of_glibc) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
