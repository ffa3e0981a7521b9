// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <linux/tracepoint.h>

#include "lttng/bridge.h"
#include "lttng/versions.h"

struct census {
	struct notifier_block block;
	const char *lttng_version;
	bool has_our_pool;
};

static int note_module(struct notifier_block *block, unsigned long state, void *data)
{
	struct census *census = container_of(block, struct census, block);
	const struct module *module = ((struct tp_module *)data)->mod;

	if (module == THIS_MODULE)
		census->has_our_pool = true;
	else if (!strcmp(module->name, "lttng_tracer"))
		census->lttng_version = module->version;
	return NOTIFY_OK;
}

/* LTTng promises nothing about its structures from one release to the next. */
static int check_surroundings(void)
{
	struct census census = { .block.notifier_call = note_module };
	/* This tells of each module that has tracepoints, as LTTng's tracer does. */
	int error = register_tracepoint_module_notifier(&census.block);

	if (error)
		return error;
	unregister_tracepoint_module_notifier(&census.block);
	if (!census.lttng_version || strcmp(census.lttng_version, BUILT_FOR)) {
		pr_err("built for lttng-modules " BUILT_FOR ", but %s is loaded; rebuild it\n",
		       census.lttng_version ?: "an unknown version");
		return -EPROTO;
	}
	if (!census.has_our_pool) {
		pr_err("a taint hides this module's tracepoints from LTTng; do not force it in\n");
		return -ENOTRECOVERABLE;
	}
	return 0;
}

static int __init tapline_lttng_init(void)
{
	int error = check_surroundings() ?: scratch_init();

	if (error)
		return error;
	error = drivers_init();
	if (error)
		goto free_scratch;
	error = backend_init();
	if (error)
		goto stop_drivers;
	return 0;

stop_drivers:
	drivers_exit();
free_scratch:
	scratch_exit();
	return error;
}

/* Each descriptor holds the module, so there is none by now. */
static void __exit tapline_lttng_exit(void)
{
	backend_exit();
	drivers_exit();
	bridge_exit();
	scratch_exit();
}

module_init(tapline_lttng_init);
module_exit(tapline_lttng_exit);
MODULE_INFO(lttng, BUILT_FOR);
MODULE_DESCRIPTION("Shows tapline's events, and any module's, to LTTng");
MODULE_LICENSE("GPL");
