// SPDX-License-Identifier: GPL-2.0
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "abi/lttng.h"

static void a_prefix_is_added_but_never_doubled(void **state __attribute__((unused)))
{
	static const char *const cases[][3] = {
		{ "widget", "done", "widget_done" },
		{ "widget", "widget_done", "widget_done" },
		{ "widget", "widget", "widget" },
		{ "widget", "widgets_done", "widget_widgets_done" },
		{ "widget", "wid", "widget_wid" },
		{ "io_uring", "io_done", "io_uring_io_done" },
		{ "xhci-hcd", "xhci_urb", "xhci_hcd_xhci_urb" },
		{ "intel-sst", "intel_sst_ipc", "intel_sst_ipc" },
	};
	char name[TAPLINE_LTTNG_NAME_SIZE];

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		tapline_lttng_name(cases[i][0], cases[i][1], name);
		assert_string_equal(name, cases[i][2]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_prefix_is_added_but_never_doubled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
