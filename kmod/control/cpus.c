// SPDX-License-Identifier: GPL-2.0
#include <linux/cpu.h>

#include "control/cpus.h"
#include "run/hit.h"

static int hotplug_state;

static int cpu_is_coming(unsigned int cpu, struct hlist_node *node)
{
	struct cpu_client *client = container_of(node, struct cpu_client, node);

	return client->prepare(client, cpu);
}

int cpu_client_add(struct cpu_client *client)
{
	int cpu, error = cpuhp_state_add_instance_nocalls(hotplug_state, &client->node);

	cpus_read_lock();
	for_each_present_cpu(cpu)
		error = error ?: client->prepare(client, cpu);
	cpus_read_unlock();
	return error;
}

void cpu_client_remove(struct cpu_client *client)
{
	if (!hlist_unhashed(&client->node))
		cpuhp_state_remove_instance_nocalls(hotplug_state, &client->node);
}

static int prepare_for_hits(struct cpu_client *client, unsigned int cpu)
{
	return hit_prepare_cpu(cpu);
}

static struct cpu_client hits = { .prepare = prepare_for_hits };

int cpus_init(void)
{
	int error;

	hotplug_state = cpuhp_setup_state_multi(CPUHP_BP_PREPARE_DYN, "tapline:prepare",
						cpu_is_coming, NULL);
	if (hotplug_state < 0)
		return hotplug_state;
	error = cpu_client_add(&hits);
	if (error)
		cpus_exit();
	return error;
}

void cpus_exit(void)
{
	cpu_client_remove(&hits);
	cpuhp_remove_multi_state(hotplug_state);
	hit_exit();
}
