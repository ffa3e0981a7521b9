// SPDX-License-Identifier: LGPL-2.1-or-later
/* Attaching a program to perf's clock on each CPU. A map holds the events, so one close ends all. */
#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "engine/bpf/hook.h"
#include "util/cleanup.h"
#include "util/cpus.h"

static int start_clock(const struct hook *hook, uint32_t cpu)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = hook->address,
	};
	AUTO_CLOSE int event = (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1,
					    PERF_FLAG_FD_CLOEXEC);

	/* The CPU may be offline. */
	if (event < 0)
		return errno == ENODEV ? 0 : -errno;
	if (ioctl(event, PERF_EVENT_IOC_SET_BPF, hook->program))
		return -errno;
	return bpf_map_update_elem(hook->event, &cpu, &event, 0);
}

int hook_attach_timer(struct hook *hook)
{
	bool is_chosen = cpus_count(hook->cpus);
	struct cpus isolated = { 0 };
	int result = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "tapline_clocks",
				    sizeof(uint32_t), sizeof(int), hook->id, NULL);

	if (result < 0)
		return result;
	hook->event = result;
	result = 0;
	cpus_add_isolated(&isolated);
	for (uint32_t cpu = 0; !result && cpu < hook->id; cpu++)
		if (is_chosen ? cpus_has(hook->cpus, cpu) : !cpus_has(&isolated, cpu))
			result = start_clock(hook, cpu);
	return result;
}
