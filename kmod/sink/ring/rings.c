// SPDX-License-Identifier: GPL-2.0
#include <linux/vmalloc.h>

#include "compat/compat.h"
#include "sink/ring/rings.h"

#define DATA_OFFSET PAGE_SIZE

static_assert(TAPLINE_LEVELS * sizeof(struct tapline_ring_state) <= DATA_OFFSET);

enum {
	HOLD_ASKED,
	HOLD_READING
};

static int create_cpu_rings(struct rings *rings, int cpu, size_t ring_size)
{
	struct tapline_ring_state *states = vzalloc_node(rings->map_size, cpu_to_node(cpu));

	if (!states)
		return -ENOMEM;
	rings->memory[cpu] = states;
	for (unsigned int level = 0; level < TAPLINE_LEVELS; level++) {
		struct ring *ring = &per_cpu_ptr(rings->lanes, cpu)->level[level].ring;

		ring_init(ring, &states[level], (char *)states + DATA_OFFSET + level * ring_size,
			  ring_size, cpu, level);
		if (rings->overwrites)
			ring_overwrite_unless(ring, &rings->hold);
	}
	return 0;
}

struct rings *rings_create(const struct scope *scope, struct tapline_rings *request)
{
	const struct cpumask *cpus = scope->cpus && !(request->flags & TAPLINE_RINGS_EVERYWHERE) ?
					     scope->cpus :
					     cpu_present_mask;
	struct rings *rings;
	int cpu;

	if (request->flags & ~(TAPLINE_RINGS_OVERWRITE | TAPLINE_RINGS_EVERYWHERE) ||
	    request->reserved || !is_power_of_2(request->ring_size) ||
	    request->ring_size < TAPLINE_RING_MIN || request->ring_size > TAPLINE_RING_MAX)
		return ERR_PTR(-EINVAL);
	request->data_offset = DATA_OFFSET;
	request->map_size = PAGE_ALIGN(DATA_OFFSET + TAPLINE_LEVELS * request->ring_size);
	if ((request->map_size >> PAGE_SHIFT) * cpumask_weight(cpus) > si_mem_available() / 2)
		return ERR_PTR(-E2BIG);

	rings = kzalloc(struct_size(rings, memory, nr_cpu_ids), GFP_KERNEL);
	if (!rings)
		return ERR_PTR(-ENOMEM);
	rings->map_size = request->map_size;
	rings->overwrites = request->flags & TAPLINE_RINGS_OVERWRITE;
	rings->lanes = alloc_percpu(struct lanes);
	if (!rings->lanes)
		goto destroy;
	/* A trigger works on a CPU that has no rings, too. */
	for_each_possible_cpu(cpu)
		for (unsigned int level = 0; level < TAPLINE_LEVELS; level++)
			per_cpu_ptr(rings->lanes, cpu)->level[level].rings = rings;
	for_each_cpu(cpu, cpus)
		if (create_cpu_rings(rings, cpu, request->ring_size))
			goto destroy;
	return rings;

destroy:
	rings_destroy(rings);
	return ERR_PTR(-ENOMEM);
}

void rings_destroy(struct rings *rings)
{
	for (unsigned int cpu = 0; cpu < nr_cpu_ids; cpu++)
		vfree(rings->memory[cpu]);
	for (unsigned int i = 0; i < TAPLINE_SPAN_MAX_TABLES; i++)
		vfree(rings->span_tables[i].spans.tags);
	marks_destroy(rings->marks);
	free_percpu(rings->lanes);
	kfree(rings);
}

int rings_prepare(struct rings *rings, const struct tapline_ring_config *config)
{
	const u32 uses_marks = TAPLINE_RING_ENTERS | TAPLINE_RING_LEAVES | TAPLINE_RING_INSIDE |
			       TAPLINE_RING_ABOUT_INSIDE;
	struct marks *marks;

	if (config->flags & ~TAPLINE_RING_FLAGS ||
	    (config->flags & TAPLINE_RING_TRIGGER && !rings->overwrites))
		return -EINVAL;
	if (rings->marks || !(config->flags & uses_marks))
		return 0;
	marks = marks_create();
	if (IS_ERR(marks))
		return PTR_ERR(marks);
	rings->marks = marks;
	return 0;
}

int rings_prepare_span(struct rings *rings, const struct tapline_span_config *config)
{
	int error = rings_prepare(rings, &config->ring);
	struct span_table *table;
	u64 size;

	if (error || config->table >= TAPLINE_SPAN_MAX_TABLES)
		return error ?: -EINVAL;
	table = &rings->span_tables[config->table];
	if (table->spans.tags)
		return 0;
	size = span_table_lay_out(table, &config->spec);
	if (!size)
		return -EINVAL;
	if (size >> PAGE_SHIFT > si_mem_available() / 2)
		return -E2BIG;
	table->spans.tags = vzalloc(size);
	return table->spans.tags ? 0 : -ENOMEM;
}

void rings_forget_starts(struct rings *rings)
{
	for (unsigned int i = 0; i < TAPLINE_SPAN_MAX_TABLES; i++)
		spans_forget(&rings->span_tables[i].spans);
	if (rings->marks)
		memset(rings->marks, 0, sizeof(*rings->marks));
}

/* Read-only for good, left out of children, and all present, so that reading never faults. */
int rings_map(const struct rings *rings, struct vm_area_struct *vma)
{
	unsigned long pages = rings->map_size >> PAGE_SHIFT;
	unsigned long cpu = vma->vm_pgoff / pages;

	if (vma->vm_flags & (VM_WRITE | VM_EXEC))
		return -EPERM;
	if (vma->vm_pgoff % pages || vma_pages(vma) != pages)
		return -EINVAL;
	if (cpu >= nr_cpu_ids || !rings->memory[cpu])
		return -ENXIO;
	compat_change_vm_flags(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP | VM_IO,
			       VM_MAYWRITE | VM_MAYEXEC);
	for (size_t offset = 0; offset < rings->map_size; offset += PAGE_SIZE) {
		int error = vm_insert_page(vma, vma->vm_start + offset,
					   vmalloc_to_page(rings->memory[cpu] + offset));

		if (error)
			return error;
		cond_resched();
	}
	return 0;
}

int rings_release(const struct rings *rings, const struct tapline_release *release)
{
	if (release->cpu >= nr_cpu_ids || !rings->memory[release->cpu] ||
	    release->level >= TAPLINE_LEVELS)
		return -EINVAL;
	return ring_release(&per_cpu_ptr(rings->lanes, release->cpu)->level[release->level].ring,
			    release->sequence);
}

void rings_ask_for_hold(struct rings *rings)
{
	/* Orders a trigger's record before the request. Pairs with the barrier in rings_hold(). */
	smp_mb();
	if (!test_bit(HOLD_ASKED, &rings->hold))
		set_bit(HOLD_ASKED, &rings->hold);
}

int rings_hold(struct rings *rings, enum tapline_hold_step step)
{
	if (!rings->overwrites)
		return -EINVAL;
	switch (step) {
	case TAPLINE_HOLD_ASK:
		rings_ask_for_hold(rings);
		return 0;
	case TAPLINE_HOLD_BEGIN:
		if (!test_bit(HOLD_ASKED, &rings->hold))
			return -EAGAIN;
		set_bit(HOLD_READING, &rings->hold);
		clear_bit(HOLD_ASKED, &rings->hold);
		/* Orders the hold before the reader's look at the rings. See may_overwrite(). */
		smp_mb();
		return 0;
	case TAPLINE_HOLD_END:
		/* Orders the reader's loads before the stores that overwrite what it read. */
		clear_bit_unlock(HOLD_READING, &rings->hold);
		return 0;
	}
	return -EINVAL;
}
