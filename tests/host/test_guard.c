// SPDX-License-Identifier: GPL-2.0
/* Each call has invalid arguments, so without the guard it would only fail in another way. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cmocka.h>

#include "abi/ioctl.h"

static int error_of(long call, long first, long second)
{
	assert_int_equal(syscall(call, first, second, 0L, 0L, 0L), -1);
	return errno;
}

static void calls_that_trace_are_refused(void **state)
{
	assert_int_equal(error_of(SYS_bpf, -1, 0), ECANCELED);
	assert_int_equal(error_of(SYS_perf_event_open, 0, 0), ECANCELED);
	assert_int_equal(error_of(SYS_init_module, 0, 0), ECANCELED);
	assert_int_equal(error_of(SYS_finit_module, -1, 0), ECANCELED);
	assert_int_equal(error_of(SYS_delete_module, 0, 0), ECANCELED);
	assert_int_equal(error_of(SYS_ioctl, -1, TAPLINE_IOC_ARM), ECANCELED);
}

static void other_calls_reach_the_kernel(void **state)
{
	assert_int_equal(error_of(SYS_ioctl, -1, _IO('T', 1)), EBADF);
	assert_int_equal(error_of(SYS_close, -1, TAPLINE_IOC_ARM), EBADF);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(calls_that_trace_are_refused),
		cmocka_unit_test(other_calls_reach_the_kernel),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
