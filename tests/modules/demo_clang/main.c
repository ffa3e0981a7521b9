// SPDX-License-Identifier: GPL-2.0
/* Runs the code that clang built, and fails the write if that got a wrong argument. */
#include "../demo.h"
#include "changed.h"

static int demo_call(const struct demo_argument *argument)
{
	if (!IS_ENABLED(CONFIG_X86_64))
		return -EOPNOTSUPP;
	return demo_call_changed(1) == 708 ? 0 : -EDOM;
}

static const struct demo_command demo_commands[] = { { "call", demo_call }, {} };

static int __init demo_init(void)
{
	return demo_control_create(demo_commands);
}

static void __exit demo_exit(void)
{
	demo_control_destroy();
}

module_init(demo_init);
module_exit(demo_exit);
MODULE_DESCRIPTION("Functions that clang built");
MODULE_LICENSE("GPL");
