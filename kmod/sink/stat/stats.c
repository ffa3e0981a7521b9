// SPDX-License-Identifier: GPL-2.0
/* Makes the tables, and reads them without a word to the CPUs that fill them. */
#include <linux/cpu.h>
#include <linux/delay.h>
#include <linux/mm.h>
#include <linux/vmalloc.h>

#include "sink/stat/stats.h"

static struct table *table_create(const struct stats *stats, int cpu)
{
	struct tapline_stat_spec spec = stats->spec;
	struct tapline_stat_layout layout;
	struct table *table;

	/* A CPU that is not traced only closes spans, so it has no use for rows. */
	if (!cpumask_test_cpu(cpu, &stats->cpus))
		spec.keys = 1;
	tapline_stat_lay_out(&spec, &layout);
	table = vzalloc_node(layout.table_size, cpu_to_node(cpu));
	if (table)
		table_init(table, &spec, &layout);
	return table;
}

static int create_cpu_tables(struct cpu_client *client, unsigned int cpu)
{
	const struct stats *stats = container_of(client, struct stats, cpu_client);
	struct cpu_tables *tables = per_cpu_ptr(stats->tables, cpu);
	struct table *active, *resting;

	if (tables->active || (!stats->spec.spans && !cpumask_test_cpu(cpu, &stats->cpus)))
		return 0;
	active = table_create(stats, cpu);
	resting = active && stats->spec.flags & TAPLINE_STAT_INTERVALS ? table_create(stats, cpu) :
									 active;
	if (!resting) {
		vfree(active);
		return -ENOMEM;
	}
	tables->active = active;
	/* Orders the table's setting up before the pointer. Pairs with resting_table(). */
	smp_store_release(&tables->resting, resting);
	return 0;
}

static int allocate(struct stats *stats)
{
	bool has_intervals = stats->spec.flags & TAPLINE_STAT_INTERVALS;
	const struct tapline_stat_layout *layout = &stats->layout;
	u64 size = 0;
	int cpu, error;

	for_each_cpu_and(cpu, &stats->cpus, cpu_present_mask)
		size += layout->table_size * (1 + has_intervals);
	if (layout->table_size > TAPLINE_STAT_MAX_TABLE ||
	    (size + layout->spans_size) >> PAGE_SHIFT > si_mem_available() / 2)
		return -E2BIG;
	stats->tables = alloc_percpu(struct cpu_tables);
	if (!stats->tables)
		return -ENOMEM;
	stats->cpu_client.prepare = create_cpu_tables;
	error = cpu_client_add(&stats->cpu_client);
	if (error)
		return error;
	if (!stats->spec.spans)
		return 0;
	stats->spans.tags = vzalloc(stats_lay_out_spans(stats));
	return stats->spans.tags ? 0 : -ENOMEM;
}

struct stats *stats_create(const struct scope *scope, const struct tapline_stat_spec *spec)
{
	struct stats *stats;
	int error;

	if (!stat_spec_is_valid(spec))
		return ERR_PTR(-EINVAL);
	stats = kzalloc(sizeof(*stats), GFP_KERNEL);
	if (!stats)
		return ERR_PTR(-ENOMEM);
	stats->spec = *spec;
	stats->unread_cpu = nr_cpu_ids;
	stats->interval_start = ktime_get_ns();
	tapline_stat_lay_out(spec, &stats->layout);
	key_shape_init(&stats->key, spec, &stats->layout);
	cpumask_copy(&stats->cpus, scope->cpus ?: cpu_possible_mask);
	error = allocate(stats);
	if (!error)
		return stats;
	stats_destroy(stats);
	return ERR_PTR(error);
}

void stats_destroy(struct stats *stats)
{
	int cpu;

	cpu_client_remove(&stats->cpu_client);
	for_each_possible_cpu(cpu) {
		const struct cpu_tables *tables;

		if (!stats->tables)
			break;
		tables = per_cpu_ptr(stats->tables, cpu);
		if (tables->resting != tables->active)
			vfree(tables->resting);
		vfree(tables->active);
	}
	free_percpu(stats->tables);
	vfree(stats->spans.tags);
	kfree(stats);
}

void stats_begin(struct stats *stats, u64 since)
{
	if (!stats->is_armed)
		stats->interval_start = since;
	WRITE_ONCE(stats->is_armed, true);
}

void stats_end(struct stats *stats)
{
	if (stats->is_armed)
		stats->end_stamp = clock_now();
	WRITE_ONCE(stats->is_armed, false);
}

static struct table *resting_table(const struct stats *stats, unsigned int cpu)
{
	/* Pairs with the release in create_cpu_tables(). */
	return cpu_possible(cpu) ? smp_load_acquire(&per_cpu_ptr(stats->tables, cpu)->resting) :
				   NULL;
}

static void swap_tables(struct stats *stats)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct cpu_tables *tables = per_cpu_ptr(stats->tables, cpu);
		struct table *used = tables->active;

		/* Orders the emptying of the table before its use. Pairs with feed_table(). */
		smp_store_release(&tables->active, tables->resting);
		tables->resting = used;
	}
}

/*
 * Outlasts the hits that may be in a resting table. A grace period would do without their barrier,
 * but RCU interrupts a nohz_full CPU that stays in the kernel for a few ticks.
 */
static void wait_for_writers(const struct stats *stats)
{
	int cpu;

	/* Orders the swap before the look at the levels. Pairs with feed_table(). */
	smp_mb();
	for_each_possible_cpu(cpu)
		/* Pairs with feed_leave_table(). */
		while (resting_table(stats, cpu) &&
		       smp_load_acquire(&per_cpu_ptr(&hit_state, cpu)->depth))
			usleep_range(20, 100);
}

static bool is_in_use(const struct stats *stats)
{
	return stats->is_armed && !(stats->spec.flags & TAPLINE_STAT_INTERVALS);
}

int stats_turn(struct stats *stats, struct tapline_stat_turn *turn)
{
	if (stats->unread_cpu < nr_cpu_ids || is_in_use(stats))
		return -EBUSY;
	cpus_read_lock();
	swap_tables(stats);
	cpus_read_unlock();
	turn->from = stats->interval_start;
	turn->to = ktime_get_ns();
	stats->interval_start = turn->to;
	if (stats->is_armed)
		wait_for_writers(stats);

	for (unsigned int cpu = 0; cpu < nr_cpu_ids; cpu++) {
		struct table *table = resting_table(stats, cpu);

		for (int event = 0; table && event < TAPLINE_STAT_EVENT_COUNT; event++) {
			turn->events[event] += table->events[event];
			table->events[event] = 0;
		}
	}
	stats->unread_cpu = 0;
	stats->unread_row = 0;
	return 0;
}

/* Moves on to the next table that has rows left, or returns NULL. */
static struct table *unread_table(struct stats *stats)
{
	for (; stats->unread_cpu < nr_cpu_ids; stats->unread_cpu++, stats->unread_row = 0) {
		struct table *table = resting_table(stats, stats->unread_cpu);

		if (!table)
			continue;
		if (stats->unread_row < table_row_count(table))
			return table;
		table_forget_rows(table);
		cond_resched();
	}
	return NULL;
}

static int take_open_spans(struct stats *stats, struct tapline_stat_rows *request, u32 room)
{
	const struct tapline_stat_layout *layout = &stats->layout;
	size_t row_size = layout->row_words * sizeof(u64);
	u64 *row = kvmalloc(row_size + layout->carried_words * sizeof(u64), GFP_KERNEL);
	char __user *to = u64_to_user_ptr(request->rows);
	int error = row ? 0 : -ENOMEM;

	while (!error && request->count < room && stats->unread_row < stats->spans.slot_count) {
		const u64 *carried = spans_peek(&stats->spans, stats->unread_row++);

		cond_resched();
		if (!carried)
			continue;
		memset(row, 0, row_size);
		words_copy(row + layout->row_words, carried, layout->carried_words);
		if (stat_describe_open_span(stats, row + layout->row_words, row) &&
		    copy_to_user(to + request->count++ * row_size, row, row_size))
			error = -EFAULT;
	}
	kvfree(row);
	return error;
}

int stats_take_rows(struct stats *stats, struct tapline_stat_rows *request)
{
	size_t row_size = stats->layout.row_words * sizeof(u64);
	char __user *to = u64_to_user_ptr(request->rows);
	u32 room = request->count;
	struct table *table;

	request->count = 0;
	if (request->reserved || !room)
		return -EINVAL;
	if (is_in_use(stats))
		return -EBUSY;
	if (stats->spec.flags & TAPLINE_STAT_OPEN)
		return take_open_spans(stats, request, room);
	while (request->count < room && (table = unread_table(stats))) {
		u64 *row = table_row(table, stats->unread_row);

		if (copy_to_user(to + request->count * row_size, row, row_size))
			return -EFAULT;
		memset(row, 0, row_size);
		stats->unread_row++;
		request->count++;
		cond_resched();
	}
	return 0;
}
