// SPDX-License-Identifier: LGPL-2.1-or-later
/* Opening and closing the engine, its clock, and its table of operations. */
#include <bpf/bpf.h>

#include "engine/bpf/source/source.h"
#include "util/cleanup.h"
#include "util/file.h"

static void ebpf_close(struct engine *engine)
{
	struct ebpf *self = ebpf_of(engine);

	ebpf_close_batches(self);
	ebpf_close_call_tables(self);
	hook_close(&self->questions);
	for (size_t i = 0; i < self->plan_count; i++)
		ebpf_destroy_plan(&self->plans[i]);
	hook_close(&self->forks);
	hook_close(&self->execs);
	hook_close(&self->clock);
	for (size_t i = 0; i < ARRAY_SIZE(self->spans); i++)
		span_maps_destroy(&self->spans[i]);
	for (size_t i = 0; i < ARRAY_SIZE(self->calls); i++)
		span_maps_destroy(&self->calls[i]);
	ebpf_destroy_stats(&self->stats);
	ebpf_destroy_rings(&self->rings);
	map_destroy(&self->scope.family);
	map_destroy(&self->scope.cgroup);
	map_destroy(&self->marks);
	map_destroy(&self->barrier);
	map_destroy(&self->lanes);
	map_destroy(&self->shared);
	catalog_release(&self->module_types);
	close_descriptor(&self->module_btf_fd);
	ebpf_use_vacancies(-1);
	free(self->modules);
	free(self->plans);
	free(self);
}

static int count_cpus(struct ebpf *self)
{
	struct cpus possible = { 0 };

	if (!cpus_add_list(&possible, first_line(CPU_DIRECTORY "possible").text) ||
	    !cpus_add_list(&self->present, first_line(CPU_DIRECTORY "present").text))
		return -ENOENT;
	for (unsigned int cpu = 0; cpu < CPUS_MAX; cpu++)
		if (cpus_has(&possible, cpu))
			self->engine.cpu_count = cpu + 1;
	self->engine.present_cpus = cpus_count(&self->present);
	for (self->cpu_slots = 1; self->cpu_slots < self->engine.cpu_count;)
		self->cpu_slots *= 2;
	return self->engine.present_cpus ? 0 : -ENOENT;
}

static void emit_clock(struct emitter *e)
{
	ins_call(&e->as, BPF_FUNC_ktime_get_ns);
	ins_map_value(&e->as, R1, e->engine->shared.fd, offsetof(struct shared, now));
	ins_store(&e->as, R1, 0, R0);
}

int ebpf_now(struct ebpf *self, uint64_t *now)
{
	int result = hook_run(&self->clock);

	*now = __atomic_load_n(&shared_of(self)->now, __ATOMIC_RELAXED);
	return result;
}

static int check_kernel(void)
{
#ifdef __aarch64__
	/* Its JIT had no barrier before then, and the rings need them. */
	const unsigned int oldest = LINUX(5, 18);
#else
	const unsigned int oldest = LINUX(5, 10);
#endif

	return running_kernel_version() < oldest ? -ENOSYS : 0;
}

/* Lockdown hides the helpers that read the kernel's memory. */
static void emit_read_trial(struct emitter *e)
{
	ins_sum(&e->as, R1, FP, SLOT_READ);
	ins_set(&e->as, R2, WORD);
	ins_set(&e->as, R3, 0);
	ins_call(&e->as, BPF_FUNC_probe_read_kernel);
}

static int check_reading(const struct ebpf *self)
{
	struct hook trial = hook_of(HOOK_TRACEPOINT, emit_read_trial);
	int result = emit_and_load(self, NULL, &trial);

	hook_close(&trial);
	return result == -EBADE ? -EACCES : result;
}

static int ebpf_open(struct engine **engine, struct tapline_error **error)
{
	struct ebpf *self = calloc(1, sizeof(*self));
	int result;

	if (!self)
		return error_no_memory(error);
	self->engine.ops = &bpf_engine;
	self->clock = hook_of(HOOK_TRACEPOINT, emit_clock);
	self->questions = self->forks = self->execs = self->entries.hook = self->exits.hook =
		hook_of(HOOK_TRACEPOINT, NULL);
	self->module_btf_fd = -1;
	ebpf_use_vacancies(1);
	result = check_kernel() ?: count_cpus(self);
	result = result ?:
			  map_create_mapped(&self->shared, "tapline_shared", sizeof(struct shared),
					    1);
	result = result ?: emit_and_load(self, NULL, &self->clock);
	result = result ?: check_reading(self);
	if (result) {
		ebpf_close(&self->engine);
		return ebpf_explain(error, result, "use eBPF");
	}
	*engine = &self->engine;
	return 0;
}

static int ebpf_clock(struct engine *engine, struct tapline_clock *clock)
{
	uint64_t now;
	int result = ebpf_now(ebpf_of(engine), &now);

	*clock = (struct tapline_clock){ now, now, .notices = ebpf_check_modules(ebpf_of(engine)) };
	return result ?: ebpf_poll_vacancies(now);
}

static void ebpf_predict_route(const struct tapline_probe *probe,
			       struct tapline_target *target __attribute__((unused)),
			       struct tapline_plan_status *status)
{
	enum tapline_source source = probe->plan->source;
	bool is_function = source == TAPLINE_SOURCE_ENTRY || source == TAPLINE_SOURCE_EXIT;

	status->fallback_reason = is_function ? trampoline_obstacle(probe) : KPROBE_REASON_NONE;
	if (is_function && !status->fallback_reason)
		status->route = TAPLINE_ROUTE_TRAMPOLINE;
	else if (source == TAPLINE_SOURCE_EXIT)
		status->route = TAPLINE_ROUTE_KRETPROBE;
	else if (is_function || source == TAPLINE_SOURCE_KPROBE || source == TAPLINE_SOURCE_MARKER)
		status->route = TAPLINE_ROUTE_KPROBE;
	else if (probe->site.user)
		status->route = TAPLINE_ROUTE_UPROBE;
	else if (source == TAPLINE_SOURCE_PROFILE)
		status->route = TAPLINE_ROUTE_TIMER;
	else
		status->route = source == TAPLINE_SOURCE_EVENT ? TAPLINE_ROUTE_PERF :
								 TAPLINE_ROUTE_TRACEPOINT;
}

/* Only the module times hits, and only what peek() gives is asked for vacancies. */
const struct engine_ops bpf_engine = {
	.open = ebpf_open,
	.peek = ebpf_peek,
	.close = ebpf_close,
	.list = ebpf_list,
	.setup = ebpf_setup,
	.make_rings = ebpf_make_rings,
	.map_rings = ebpf_map_rings,
	.add = ebpf_add,
	.arm = ebpf_arm,
	.try_arm = ebpf_try_arm,
	.disarm = ebpf_disarm,
	.clock = ebpf_clock,
	.notice = ebpf_notice,
	.caveat = ebpf_caveat,
	.release = ebpf_release,
	.hold = ebpf_hold,
	.statuses = ebpf_statuses,
	.stat_turn = ebpf_stat_turn,
	.stat_rows = ebpf_stat_rows,
	.explain = ebpf_explain,
	.explain_refusal = ebpf_explain_refusal,
	.refusal_reason = ebpf_refusal_reason,
	.refusal_is_local = ebpf_refusal_is_local,
	.route_reason = ebpf_route_reason,
	.missed_reason = ebpf_missed_reason,
	.predict_route = ebpf_predict_route,
};
