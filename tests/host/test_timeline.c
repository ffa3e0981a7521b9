// SPDX-License-Identifier: GPL-2.0
/* Explanations of a simulated machine, whose every nanosecond is known, with and without losses. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/explanation.h"
#include "records.h"
#include "util/cleanup.h"

#define CPUS 3
#define TASKS 7 /* the first stands for each CPU's idle task */
#define STEPS 3000
#define STEP_NS 10
#define FIRST_NS 1000
#define MOST_FIELDS 5

enum probe_id {
	SWITCH,
	WAKING,
	MIGRATE,
	TIMER_ENTRY,
	TIMER_EXIT,
	SOFTIRQ_ENTRY,
	SOFTIRQ_EXIT,
	CALL,
	PROBES
};

#define NUMBER                                    \
	{                                         \
		.format = FIELD_SIGNED, .size = 8 \
	}

static const uint64_t no_values[MOST_FIELDS];
static struct field numbers[MOST_FIELDS] = { NUMBER, NUMBER, NUMBER, NUMBER, NUMBER };

#define EVIDENCE(what, count)                                                     \
	{                                                                         \
		"explain/" what, what, .fields = numbers, .field_count = (count), \
				       .is_evidence = true                        \
	}

static const struct tapline_probe probes[PROBES] = {
	EVIDENCE("switch", 5),
	EVIDENCE("waking", 2),
	EVIDENCE("migrate", 2),
	EVIDENCE("local_timer_entry", 0),
	EVIDENCE("local_timer_exit", 0),
	EVIDENCE("softirq_entry", 1),
	EVIDENCE("softirq_exit", 0),
	{ "f/call", "call", .fields = numbers, .field_count = 1, .duration_at = 1 },
};

/* What a task does for one step. */
struct truth {
	enum state state;
	uint32_t behind;
};

static struct machine {
	uint64_t random;
	struct timeline *timeline;
	size_t step;
	struct {
		uint32_t task;
		unsigned int depth;
		enum state interrupts[2];
		unsigned int steps_to_lose;
	} cpus[CPUS];
	struct {
		enum state state;
		unsigned int cpu;
	} tasks[TASKS];
	struct truth truths[STEPS][TASKS];
	uint64_t explained[STATE_NMI + 1];
} machine;

static unsigned int below(unsigned int limit)
{
	return next_random(&machine.random) % limit;
}

static uint64_t now(void)
{
	return FIRST_NS + machine.step * STEP_NS;
}

static const struct tapline_event *emit(unsigned int cpu, enum probe_id id, const uint64_t *values)
{
	static struct tapline_event event;
	static struct draft_record draft;
	static struct task task;

	if (machine.cpus[cpu].steps_to_lose)
		return NULL;
	task = (struct task){ .tid = machine.cpus[cpu].task, .comm = "task" };
	draft.record.header.id = id;
	for (size_t i = 0; i < MOST_FIELDS; i++)
		draft_set(&draft, i, values[i]);
	event = (struct tapline_event){ now(), cpu, &task, &probes[id], &draft.record, 0 };
	assert_int_equal(timeline_event(machine.timeline, &event), 0);
	return &event;
}

static void switch_tasks(unsigned int cpu)
{
	uint32_t last = machine.cpus[cpu].task, next = below(TASKS);
	bool blocks = last && below(2);

	if (machine.tasks[next].state != STATE_WAITING || machine.tasks[next].cpu != cpu)
		next = 0;
	if (machine.cpus[cpu].depth || next == last)
		return;
	emit(cpu, SWITCH, (uint64_t[MOST_FIELDS]){ false, blocks, 120, next, 120 });
	machine.tasks[last].state = blocks ? STATE_BLOCKED : STATE_WAITING;
	machine.tasks[next].state = STATE_RUNNING;
	machine.cpus[cpu].task = next;
}

/* Waking a task that runs changes nothing. */
static void wake_or_move(unsigned int cpu)
{
	uint32_t task = 1 + below(TASKS - 1), to = below(CPUS);
	unsigned int depth = machine.cpus[cpu].depth;

	if (machine.tasks[task].state != STATE_WAITING)
		emit(cpu, WAKING, (uint64_t[MOST_FIELDS]){ task, depth ? TAPLINE_CONTEXT_IRQ : 0 });
	if (machine.tasks[task].state == STATE_RUNNING)
		return;
	machine.tasks[task].state = STATE_WAITING;
	machine.tasks[task].cpu = to;
	emit(cpu, MIGRATE, (uint64_t[MOST_FIELDS]){ task, to });
}

static void interrupt(unsigned int cpu)
{
	unsigned int *depth = &machine.cpus[cpu].depth;
	enum state *interrupts = machine.cpus[cpu].interrupts;

	if (*depth && (interrupts[*depth - 1] == STATE_IRQ || below(3))) {
		emit(cpu, interrupts[--*depth] == STATE_IRQ ? TIMER_EXIT : SOFTIRQ_EXIT, no_values);
		return;
	}
	interrupts[*depth] = *depth || below(2) ? STATE_IRQ : STATE_SOFTIRQ;
	emit(cpu, interrupts[(*depth)++] == STATE_IRQ ? TIMER_ENTRY : SOFTIRQ_ENTRY,
	     (uint64_t[MOST_FIELDS]){ 3 });
}

static void note_truth(void)
{
	for (uint32_t task = 1; task < TASKS; task++) {
		unsigned int cpu = machine.tasks[task].cpu, depth = machine.cpus[cpu].depth;
		struct truth truth = { machine.tasks[task].state, machine.cpus[cpu].task };

		if (truth.state != STATE_BLOCKED && depth)
			truth.state = machine.cpus[cpu].interrupts[depth - 1];
		machine.truths[machine.step][task] = truth;
	}
}

/* A waiting task whose CPU is in doubt is said to wait, whatever that CPU does. */
static bool supports(struct truth truth, const struct part *part)
{
	if (part->state == STATE_WAITING && !part->has_task)
		return truth.state != STATE_RUNNING && truth.state != STATE_BLOCKED;
	return truth.state == part->state &&
	       (part->state != STATE_WAITING || truth.behind == part->task.tid);
}

static void check_call(unsigned int cpu, bool may_be_unsure)
{
	size_t steps = 1 + below(machine.step - STEPS / 4);
	AUTO(explanation_release) struct explanation explanation = { 0 };
	const struct tapline_event *event;
	uint64_t sum = 0;

	if (!machine.cpus[cpu].task || machine.cpus[cpu].depth)
		return;
	steps = below(4) ? 1 + steps % 60 : steps;
	event = emit(cpu, CALL, (uint64_t[MOST_FIELDS]){ steps * STEP_NS });
	if (!event)
		return;
	assert_int_equal(explanation_make(machine.timeline, event, &explanation), 1);
	for (size_t i = 0; i < explanation.part_count; i++) {
		const struct part *part = &explanation.parts[i];
		uint64_t possible = 0;

		for (size_t step = machine.step - steps; step < machine.step; step++)
			possible += STEP_NS *
				    supports(machine.truths[step][event->task->tid], part);
		assert_true(part->state == STATE_UNKNOWN ? may_be_unsure : part->ns <= possible);
		assert_true(may_be_unsure || part->state != STATE_WAITING || part->has_task);
		for (uint64_t time = part->from; part->state && time < part->to; time += STEP_NS)
			assert_true(supports(
				machine.truths[(time - FIRST_NS) / STEP_NS][event->task->tid],
				part));
		machine.explained[part->state] += part->ns;
		sum += part->ns;
	}
	assert_int_equal(sum, steps * STEP_NS);
}

static void take_step(bool has_losses)
{
	unsigned int cpu = below(CPUS), action = below(8);

	for (unsigned int i = 0; i < CPUS; i++)
		machine.cpus[i].steps_to_lose -= machine.cpus[i].steps_to_lose > 0;
	if (has_losses && !below(200)) {
		struct tapline_gap gap = { now(), 1, (int)cpu, TAPLINE_LOSS_RING_FULL, 0 };

		machine.cpus[cpu].steps_to_lose = 1 + below(40);
		assert_int_equal(timeline_gap(machine.timeline, &gap), 0);
	}
	if (action < 3)
		switch_tasks(cpu);
	else if (action < 5)
		wake_or_move(cpu);
	else if (action < 7)
		interrupt(cpu);
	else if (machine.step > STEPS / 4)
		check_call(cpu, has_losses);
	note_truth();
}

static void simulate(bool has_losses)
{
	uint64_t explained[STATE_NMI + 1] = { 0 };

	for (uint64_t seed = 1; seed <= 300; seed++) {
		memset(&machine, 0, sizeof(machine));
		machine.random = seed;
		machine.timeline = timeline_create(false);
		for (uint32_t task = 1; task < TASKS; task++)
			machine.tasks[task].state = STATE_BLOCKED;
		for (; machine.step < STEPS; machine.step++)
			take_step(has_losses);
		timeline_destroy(machine.timeline);
		for (size_t i = 0; i < ARRAY_SIZE(explained); i++)
			explained[i] += machine.explained[i];
	}
	for (enum state state = STATE_RUNNING; state <= STATE_SOFTIRQ; state++)
		assert_true(explained[state] > 10000);
	assert_int_equal(explained[STATE_UNKNOWN] > 0, has_losses);
}

static void whole_evidence_explains_every_nanosecond(void **state)
{
	(void)state;
	simulate(false);
}

static void losses_give_unknown_and_never_a_wrong_part(void **state)
{
	(void)state;
	simulate(true);
}

/* One CPU has more slices than are kept, and the other a new task at every step. */
static void what_was_forgotten_is_unknown(void **state)
{
	AUTO(explanation_release) struct explanation explanation = { 0 };
	const struct tapline_event *event;

	(void)state;
	memset(&machine, 0, sizeof(machine));
	machine.timeline = timeline_create(false);
	machine.cpus[0].task = 1;
	for (; machine.step < 100000; machine.step++) {
		emit(0, machine.step % 2 ? TIMER_EXIT : TIMER_ENTRY, no_values);
		emit(1, SWITCH, (uint64_t[MOST_FIELDS]){ false, 0x80, 120, 2 + machine.step, 120 });
		machine.cpus[1].task = 2 + machine.step;
	}
	assert_null(timeline_of_task(machine.timeline, 90000));
	assert_non_null(timeline_of_task(machine.timeline, 99990));
	event = emit(0, CALL, (uint64_t[MOST_FIELDS]){ machine.step * STEP_NS });
	assert_int_equal(explanation_make(machine.timeline, event, &explanation), 1);
	assert_int_equal(explanation.part_count, 3);
	assert_int_equal(explanation.parts[0].state, STATE_UNKNOWN);
	assert_int_equal(explanation.parts[0].ns, (100000 - 65536) * STEP_NS);
	timeline_destroy(machine.timeline);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(whole_evidence_explains_every_nanosecond),
		cmocka_unit_test(losses_give_unknown_and_never_a_wrong_part),
		cmocka_unit_test(what_was_forgotten_is_unknown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
