// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Arming and disarming. Programs are attached one by one, but do nothing until the session opens,
 * so all of its probes begin and end at the same moment.
 */
#include <bpf/bpf.h>

#include "engine/bpf/source/source.h"
#include "util/cleanup.h"
#include "util/clock_ns.h"

#define NS_PER_MS 1000000

static uint64_t all_misses(const struct ebpf_plan *plan)
{
	uint64_t misses = 0;

	if (plan->batch)
		return plan->batch->first == plan ? hook_misses(&plan->batch->hook) : 0;
	/* Where the kprobe at its entry is skipped, so is the kretprobe. */
	if (plan->route == TAPLINE_ROUTE_KRETPROBE)
		return hook_misses(plan->hooks);
	for (const struct hook *hook = plan->hooks; hook < plan->hooks + plan->hook_count; hook++)
		if (!hook->table || hook->table->first == plan)
			misses += hook_misses(hook->table ? &hook->table->hook : hook);
	return misses;
}

void ebpf_count_misses(struct ebpf_plan *plan)
{
	struct tapline_plan_status *status = &page_of(plan)->status;
	uint64_t misses = status->state == TAPLINE_STATE_IDLE ? 0 : all_misses(plan);

	/* A signal handler may have closed the hooks meanwhile, so the count must only ever rise. */
	if (misses > plan->earlier_misses + status->counters.lost[TAPLINE_LOSS_MISSED])
		status->counters.lost[TAPLINE_LOSS_MISSED] = misses - plan->earlier_misses;
}

void ebpf_unhook(struct ebpf_plan *plan, enum tapline_plan_state state)
{
	page_of(plan)->status.state = state;
	for (struct hook *hook = plan->hooks; hook < plan->hooks + plan->hook_count; hook++) {
		const struct map *programs = hook->table ? &hook->table->programs :
					     plan->batch ? &plan->batch->programs :
							   NULL;

		/* The others that share its hook go on. */
		if (programs && state == TAPLINE_STATE_GONE)
			bpf_map_delete_elem(programs->fd, &hook->id);
		hook_close(hook);
	}
}

/* Only placing a kprobe shows whether the kernel allows it. Its program does nothing meanwhile. */
static bool is_worth_a_trial(const struct ebpf_plan *plan, const struct hook *hook)
{
	return !plan->probe->from_glob &&
	       (hook->kind == HOOK_KPROBE || hook->kind == HOOK_KRETPROBE);
}

static int try_hooks(struct ebpf *self, struct ebpf_plan *plan, bool attach)
{
	int result;

	plan->hook_count = 0;
	plan->calls = NULL;
	result = plan->source->choose(self, plan);
	for (size_t i = 0; !result && i < plan->hook_count; i++)
		result = emit_and_load(self, plan, &plan->hooks[i]);
	for (size_t i = 0; !result && !plan->batch && i < plan->hook_count; i++)
		if (attach || is_worth_a_trial(plan, &plan->hooks[i]))
			result = plan->hooks[i].table ?
					 ebpf_attach_to_table(self, plan, &plan->hooks[i]) :
					 hook_attach(&plan->hooks[i]);
	if (result || !attach)
		ebpf_unhook(plan, TAPLINE_STATE_IDLE);
	return result;
}

/* The kernel has many reasons to keep a function from a trampoline, and tells only on trial. */
static int hook_plan(struct ebpf *self, struct ebpf_plan *plan, bool attach)
{
	struct tapline_plan_status *status = &page_of(plan)->status;
	int result = try_hooks(self, plan, attach);

	if (result && result != -EFBIG && result != -EAGAIN &&
	    plan->route == TAPLINE_ROUTE_TRAMPOLINE) {
		plan->kprobe_reason = KPROBE_REASON_REFUSED;
		result = try_hooks(self, plan, attach);
	}
	status->route = plan->route;
	status->fallback_reason = plan->kprobe_reason;
	if (!result || !plan->probe->from_glob || !ebpf_refusal_is_local(result))
		return result;
	status->state = attach ? TAPLINE_STATE_FAILED : TAPLINE_STATE_IDLE;
	status->error = result;
	return 0;
}

int ebpf_try_arm(struct engine *engine, uint32_t *failed_id)
{
	struct ebpf *self = ebpf_of(engine);

	for (size_t i = 0; i < self->plan_count; i++) {
		const struct tapline_probe *probe = self->plans[i].probe;
		int result = hook_plan(self, &self->plans[i], false);

		/* The verifier does not ask whether ftrace can hook the function. */
		if (!result && !probe->from_glob &&
		    self->plans[i].route == TAPLINE_ROUTE_TRAMPOLINE)
			result = target_check_traceable(probe->target, probe->module, probe->symbol,
							NULL);
		*failed_id = self->plans[i].id;
		if (result)
			return result;
	}
	return ebpf_check_switches(self, failed_id);
}

/* Plans that share a hook must run in the order in which they came. */
static bool runs_before_earlier_ones(const struct ebpf_plan *plan)
{
	if (plan->spec->source == TAPLINE_SOURCE_EXIT)
		return !trampoline_obstacle(plan->probe);
	return plan->spec->source == TAPLINE_SOURCE_ENTRY ||
	       plan->spec->source == TAPLINE_SOURCE_KPROBE || plan->probe->site.user;
}

/* The steps go through the plans forwards, and then backwards. NULL for one that is not due. */
static struct ebpf_plan *plan_of_step(const struct ebpf *self, size_t step)
{
	bool is_backwards = step >= self->plan_count;
	struct ebpf_plan *plan =
		&self->plans[is_backwards ? 2 * self->plan_count - 1 - step : step];

	return runs_before_earlier_ones(plan) == is_backwards ? plan : NULL;
}

/* Changing a map of maps makes the kernel wait for every program that is running. */
static int create_barrier(struct ebpf *self)
{
	return self->barrier.count ? 0 :
				     map_create_special(&self->barrier, BPF_MAP_TYPE_ARRAY_OF_MAPS,
							"tapline_barrier", 1, self->shared.fd);
}

static int wait_for_hits(const struct ebpf *self)
{
	return bpf_map_update_elem(self->barrier.fd, &(uint32_t){ 0 }, &self->shared.fd, 0);
}

static int open_session(struct ebpf *self)
{
	int result;

	for (struct ebpf_plan *plan = self->plans; plan < self->plans + self->plan_count; plan++) {
		plan->earlier_misses = all_misses(plan);
		if (page_of(plan)->status.state != TAPLINE_STATE_FAILED)
			page_of(plan)->status.state = TAPLINE_STATE_ARMED;
	}
	result = ebpf_now(self, &self->stats.interval_start);
	self->was_opened = true;
	__atomic_store_n(&shared_of(self)->is_open, !result, __ATOMIC_SEQ_CST);
	return result;
}

static int prepare(struct ebpf *self)
{
	if (self->arming_step)
		return 0;
	return create_barrier(self)			?:
		       ebpf_watch_forks(self)		?:
		       ebpf_watch_32_bit_programs(self) ?:
							  ebpf_choose_batches(self);
}

/* Returns how many plans are left. */
static int hook_some(struct ebpf *self, uint32_t pause_ms, uint32_t *failed_id)
{
	uint64_t pause_time = clock_ns(CLOCK_MONOTONIC) + (uint64_t)pause_ms * NS_PER_MS;
	int result = prepare(self);

	*failed_id = TAPLINE_NO_PLAN;
	while (!result && self->armed_count < self->plan_count) {
		struct ebpf_plan *plan = plan_of_step(self, self->arming_step++);

		if (!plan)
			continue;
		result = hook_plan(self, plan, true);
		if (result)
			*failed_id = plan->id;
		else if (++self->armed_count < self->plan_count && pause_ms &&
			 clock_ns(CLOCK_MONOTONIC) >= pause_time)
			return (int)(self->plan_count - self->armed_count);
	}
	return result;
}

int ebpf_arm(struct engine *engine, uint32_t pause_ms, uint32_t *failed_id)
{
	struct ebpf *self = ebpf_of(engine);
	int result = hook_some(self, pause_ms, failed_id);

	/* The kernel refuses a whole batch for one function, and does not say which. */
	if (!result && ebpf_attach_batches(self)) {
		self->cannot_batch = true;
		result = ebpf_disarm(engine) ?: hook_some(self, pause_ms, failed_id);
	}
	if (result > 0)
		return result;
	result = result ?: ebpf_check_switches(self, failed_id) ?: open_session(self);
	if (result)
		ebpf_disarm(engine);
	/* The verifier gives up when a signal comes. */
	return result == -EAGAIN ? -EINTR : result;
}

int ebpf_disarm(struct engine *engine)
{
	struct ebpf *self = ebpf_of(engine);
	bool was_open = __atomic_exchange_n(&shared_of(self)->is_open, false, __ATOMIC_SEQ_CST);
	int result = 0;

	for (size_t i = 0; i < self->plan_count; i++)
		ebpf_count_misses(&self->plans[i]);
	if (was_open)
		result = ebpf_now(self, &self->closing_time) ?: wait_for_hits(self);
	ebpf_close_batches(self);
	ebpf_close_call_tables(self);
	for (struct ebpf_plan *plan = self->plans; plan < self->plans + self->plan_count; plan++)
		if (page_of(plan)->status.state != TAPLINE_STATE_FAILED)
			ebpf_unhook(plan, TAPLINE_STATE_IDLE);
	hook_close(&self->forks);
	hook_close(&self->execs);
	self->arming_step = self->armed_count = 0;
	return result;
}
