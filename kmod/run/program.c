// SPDX-License-Identifier: GPL-2.0
#include "run/native.h"
#include "run/scope.h"

int program_init(struct program *program, const struct tapline_plan *spec)
{
	const struct task_struct *own_task = program->scope->own_task;

	program->tap.fire = program_run;
	program->spec = spec;
	program->data = tapline_plan_data(spec);
	program->tests = spec->test_count ? tapline_plan_tests(spec) : NULL;
	program->fields = tapline_plan_fields(spec);
	program->field_count = spec->field_count;
	program->header.size = sizeof(struct tapline_record) + spec->field_count * sizeof(u64);
	program->spare_room = TAPLINE_RECORD_MAX -
			      tapline_least_record_size(program->fields, spec->field_count);
	if (own_task && !(spec->flags & TAPLINE_PLAN_SCHEDULER))
		program->own_process = own_task->signal;

	program->counters = alloc_percpu(struct program_counters);
	program->addresses = kvcalloc(spec->place_count, sizeof(*program->addresses), GFP_KERNEL);
	program->ops = kvcalloc(spec->op_count, sizeof(*program->ops), GFP_KERNEL);
	if (!program->counters || !program->addresses || !program->ops)
		return -ENOMEM;
	for (unsigned int i = 0; i < spec->op_count; i++) {
		program->ops[i] = tapline_plan_ops(spec)[i];
		if (program->ops[i].code < TAPLINE_OP_FIRST_STEP)
			program->frame_ops->lower(&program->ops[i]);
	}
	return 0;
}

void program_free(struct program *program)
{
	if (program->native)
		native_put(program->native);
	kvfree(program->ops);
	kvfree(program->addresses);
	free_percpu(program->counters);
}

void program_add_counters(const struct program *program, struct tapline_plan_counters *total)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		const struct program_counters *counters = per_cpu_ptr(program->counters, cpu);

		total->filtered += READ_ONCE(counters->any_level.filtered) +
				   READ_ONCE(counters->outermost_filtered);
		total->recorded += READ_ONCE(counters->any_level.recorded) +
				   READ_ONCE(counters->outermost_recorded);
		total->faults += READ_ONCE(counters->any_level.faults);
		for (int cause = 0; cause < TAPLINE_LOSS_COUNT; cause++)
			total->lost[cause] += READ_ONCE(counters->any_level.lost[cause]);
	}
}
