// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include "run/check.h"
#include "sink/stat/feed.h"

#include <cmocka.h>

#include "stat_machine.h"

struct machine {
	struct tapline_stat *stat;
	struct stats stats;
	struct cpu_tables this_cpu;
	struct table *tables[MACHINE_CPUS];
	struct program plans[SIDE_COUNT];
	struct scope scope;
};

static void lower_argument(struct tapline_op *op)
{
	if (op->code == TAPLINE_OP_ARG)
		op->code = OP_FRAME;
}

static const struct frame_ops frame_ops = { .lower = lower_argument, .unwind = shim_unwind };

static struct tapline_target *target(void)
{
	static struct tapline_target *shared;
	struct tapline_target_options options = { sizeof(options),
						  .btf_file = getenv("TAPLINE_TEST_BTF") };

	if (!shared)
		assert_int_equal(tapline_target_create(&options, &shared, NULL), 0);
	return shared;
}

struct tapline_stat *machine_compile(const char *probe, struct tapline_stat_options options,
				     char **message)
{
	struct tapline_error *error = NULL;
	struct tapline_probes *probes;
	struct tapline_stat *stat;

	options.size = sizeof(options);
	assert_int_equal(tapline_probes_create(target(), NULL, &probes), 0);
	assert_int_equal(tapline_probes_add(probes, probe, NULL), 0);
	*message = NULL;
	if (tapline_stat_create(probes, &options, &stat, &error))
		*message = strdup(tapline_error_message(error));
	tapline_error_destroy(error);
	tapline_probes_destroy(probes);
	return stat;
}

static void load_plan(struct machine *machine, enum side side, bool is_quick)
{
	const struct tapline_probe *probe = machine->stat->sides[side]->items[0];
	struct tapline_stat_config config = stat_config_of(machine->stat, side, probe);
	struct program *plan = &machine->plans[side];

	assert_int_equal(plan_check(probe->plan, tapline_plan_size(probe->plan)), 0);
	plan->scope = &machine->scope;
	plan->frame_ops = &frame_ops;
	plan->write = stat_sink.write;
	assert_int_equal(program_init(plan, probe->plan), 0);
	assert_int_equal(stat_sink.open(plan, &(struct stat_request){ &machine->stats, &config }),
			 0);
	if (is_quick)
		assert_int_equal(program_compile(plan, stat_sink.generate, false), 0);
}

static void make_tables(struct machine *machine)
{
	struct stats *stats = &machine->stats;

	assert_true(stat_spec_is_valid(&stats->spec));
	key_shape_init(&stats->key, &stats->spec, &stats->layout);
	stats->tables = &machine->this_cpu;
	for (size_t cpu = 0; cpu < MACHINE_CPUS; cpu++) {
		machine->tables[cpu] = calloc(1, stats->layout.table_size);
		table_init(machine->tables[cpu], &stats->spec, &stats->layout);
	}
	if (stats->spec.spans)
		stats->spans.tags = calloc(1, stats_lay_out_spans(stats));
}

struct machine *machine_create(const char *probe, struct tapline_stat_options options,
			       bool is_quick)
{
	struct machine *machine = calloc(1, sizeof(*machine));
	struct schema *schema;
	char *message = NULL;

	machine->stat = machine_compile(probe, options, &message);
	if (message || !machine->stat)
		errx(EXIT_FAILURE, "%s: %s", probe, message ?: "no stat");
	schema = &machine->stat->schema;
	schema->spec.keys = options.keys ?: 64;
	tapline_stat_lay_out(&schema->spec, &schema->layout);
	machine->stats =
		(struct stats){ .is_armed = true, .spec = schema->spec, .layout = schema->layout };
	make_tables(machine);
	assert_int_equal(hit_init(), 0);
	for (enum side side = 0; side < SIDE_COUNT; side++)
		if (machine->stat->sides[side])
			load_plan(machine, side, is_quick);
	return machine;
}

void machine_destroy(struct machine *machine)
{
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		if (machine->stat->sides[side])
			stat_sink.close(&machine->plans[side]);
		program_free(&machine->plans[side]);
	}
	for (size_t cpu = 0; cpu < MACHINE_CPUS; cpu++)
		free(machine->tables[cpu]);
	free(machine->stats.spans.tags);
	tapline_stat_destroy(machine->stat);
	free(machine);
	hit_exit();
}

void machine_set_armed(struct machine *machine, bool is_armed)
{
	machine->stats.is_armed = is_armed;
}

void machine_fire(struct machine *machine, struct machine_hit hit)
{
	const struct tap *tap = &machine->plans[hit.side].tap;
	u64 frame[6];

	memcpy(frame, hit.args, sizeof(frame));
	machine->this_cpu.active = machine->tables[hit.cpu];
	shim.cpu = hit.cpu;
	shim.now = hit.time;
	shim.unfinished = hit.unfinished;
	shim.task.tgid = (int)(100 + hit.task);
	shim.task.pid = (int)(101 + 2 * hit.task);
	strncpy(shim.task.comm, hit.comm ?: "test", sizeof(shim.task.comm) - 1);
	/* Each depth is a context of its own. */
	shim.irq_count += 4;
	tap->fire(tap, frame, 0);
	shim.irq_count -= 4;
}

void machine_interrupt_with(void (*interrupt)(void))
{
	shim.interrupt = interrupt;
}

struct tapline_result *machine_read(struct machine *machine)
{
	struct tapline_result *result = result_create(&machine->stat->schema);

	for (size_t cpu = 0; cpu < MACHINE_CPUS; cpu++) {
		struct table *table = machine->tables[cpu];

		for (u32 i = 0; i < table_row_count(table); i++) {
			assert_int_equal(result_add_raw(result, table_row(table, i)), 0);
			memset(table_row(table, i), 0, table->row_words * sizeof(u64));
		}
		table_forget_rows(table);
		for (size_t event = 0; event < TAPLINE_STAT_EVENT_COUNT; event++)
			result->events[event] += table->events[event];
		memset(table->events, 0, sizeof(table->events));
	}
	result_sort(result);
	return result;
}

struct tapline_plan_counters machine_counters(const struct machine *machine, enum side side)
{
	struct tapline_plan_counters total = {};

	program_add_counters(&machine->plans[side], &total);
	return total;
}

bool machine_accepts(const struct machine *machine, void (*spoil)(struct tapline_stat_config *))
{
	struct tapline_stat_config config =
		stat_config_of(machine->stat, SIDE_END, machine->stat->sides[SIDE_END]->items[0]);

	spoil(&config);
	return stat_spec_is_valid(&config.spec) &&
	       stat_config_fits(&config, &machine->plans[SIDE_END]);
}
