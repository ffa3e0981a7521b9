// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "sink/callback/client.h"
#include "control/control.h"
#include "control/cpus.h"
#include "device/device.h"
#include "source/source.h"
#include "sink/registry/tracefs/tracefs.h"

/* Started in this order, and stopped in the other. The device is last: it lets users in. */
static const struct {
	int (*start)(void);
	void (*stop)(void);
} parts[] = {
	/* What the others stand on. */
	{ cpus_init, cpus_exit },
	{ tracepoint_source_init, NULL },
	{ tracepoint_modules_init, tracepoint_modules_exit },
	{ event_source_init, event_source_exit },
	{ profile_source_init, profile_source_exit },
	{ entry_source_init, NULL },
	{ exit_source_init, exit_source_exit },
	{ arm_init, arm_exit },
	{ vacancies_init, vacancies_exit },
	/* Those through which plans arrive. */
	{ tracefs_init, tracefs_exit },
	{ client_init, client_exit },
	{ device_init, device_exit },
};

static void stop_parts(size_t count)
{
	while (count--)
		if (parts[count].stop)
			parts[count].stop();
}

static int __init tapline_init(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		int error = parts[i].start ? parts[i].start() : 0;

		if (error) {
			stop_parts(i);
			return error;
		}
	}
	return 0;
}

static void __exit tapline_exit(void)
{
	stop_parts(ARRAY_SIZE(parts));
}

module_init(tapline_init);
module_exit(tapline_exit);
MODULE_DESCRIPTION("A low-jitter dynamic tracer");
MODULE_VERSION(TAPLINE_VERSION);
MODULE_LICENSE("GPL");
