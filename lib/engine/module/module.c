// SPDX-License-Identifier: LGPL-2.1-or-later
/* The engine's operations and the registry's, as the ioctls of abi/ioctl.h. */
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "engine/module/device.h"
#include "util/cleanup.h"

#define STATUS_BATCH 64

struct connection {
	struct engine engine;
	int fd;
	struct tapline_rings layout;
	void **mappings;
	size_t mapping_count;
	struct tapline_timing hook_timings[TAPLINE_ROUTE_TRAMPOLINE + 1]; /* once measured */
};

static struct connection *connection_of(struct engine *engine)
{
	return (struct connection *)engine;
}

static int call(struct engine *engine, unsigned long request, void *argument)
{
	return device_call(connection_of(engine)->fd, request, argument);
}

/* Takes @fd over. NULL for lack of memory. */
static struct engine *adopt(int fd, struct tapline_info info)
{
	struct connection *self = malloc(sizeof(*self));

	if (!self) {
		close(fd);
		return NULL;
	}
	*self = (struct connection){ { &module_engine, info.cpu_count, info.present_cpus },
				     .fd = fd };
	return &self->engine;
}

static int connect_device(bool needs_same_version, struct engine **engine,
			  struct tapline_error **error)
{
	struct tapline_info info;
	int fd = device_open(needs_same_version, &info, error);

	if (fd < 0)
		return fd;
	*engine = adopt(fd, info);
	return *engine ? 0 : error_no_memory(error);
}

static int module_open(struct engine **engine, struct tapline_error **error)
{
	return connect_device(true, engine, error);
}

int module_open_to_manage(struct engine **engine, struct tapline_error **error)
{
	return connect_device(false, engine, error);
}

static struct engine *module_peek(void)
{
	int fd = device_peek();

	return fd < 0 ? NULL : adopt(fd, (struct tapline_info){ 0 });
}

static void module_close(struct engine *engine)
{
	struct connection *self = connection_of(engine);

	for (size_t i = 0; i < self->mapping_count; i++)
		munmap(self->mappings[i], self->layout.map_size);
	close(self->fd);
	free(self->mappings);
	free(self);
}

static int module_setup(struct engine *engine, const struct tapline_session_options *options,
			const struct engine_scope *scope)
{
	struct tapline_setup setup = {
		.flags = (options->follow ? TAPLINE_SETUP_FOLLOW : 0) |
			 (options->include_self ? TAPLINE_SETUP_SELF : 0) |
			 (options->timed ? TAPLINE_SETUP_TIMED : 0) |
			 (scope->cgroup >= 0 ? TAPLINE_SETUP_CGROUP : 0),
		.pid_count = scope->pid_count,
		.pids = (uintptr_t)scope->pids,
		.cgroup = scope->cgroup,
	};

	if (cpus_count(scope->cpus)) {
		setup.cpus = (uintptr_t)scope->cpus->set;
		setup.cpus_size = CPU_ALLOC_SIZE(engine->cpu_count);
	}
	return call(engine, TAPLINE_IOC_SETUP, &setup);
}

static int module_make_rings(struct engine *engine, uint64_t ring_size, uint32_t flags)
{
	struct tapline_rings layout = { ring_size, .flags = flags };
	int result = call(engine, TAPLINE_IOC_RINGS, &layout);

	if (!result)
		connection_of(engine)->layout = layout;
	return result;
}

static int module_map_rings(struct engine *engine, unsigned int cpu, struct engine_rings *rings)
{
	struct connection *self = connection_of(engine);
	size_t size = self->layout.map_size;
	void *area = mmap(NULL, size, PROT_READ, MAP_SHARED, self->fd, (off_t)(cpu * size));
	void **slot;

	if (area == MAP_FAILED)
		return -errno;
	slot = APPEND(self->mappings, self->mapping_count);
	if (!slot) {
		munmap(area, size);
		return -ENOMEM;
	}
	*slot = area;
	for (unsigned int level = 0; level < TAPLINE_LEVELS; level++) {
		rings->states[level] = (const struct tapline_ring_state *)area + level;
		rings->data[level] = (const char *)area + self->layout.data_offset +
				     level * self->layout.ring_size;
		rings->sizes[level] = self->layout.ring_size;
	}
	/* A child with the mapping could read every event, and would keep the probes attached. */
	return madvise(area, size, MADV_DONTFORK) ? -errno : 0;
}

uint32_t module_plan_flags(const struct tapline_probe *probe)
{
	return probe->plan->flags | (probe->wants_kretprobe ? TAPLINE_PLAN_KRETPROBE : 0) |
	       (probe->waits_for_any_module ? TAPLINE_PLAN_ANY_MODULE | TAPLINE_PLAN_WAIT : 0) |
	       (probe->ends_with_module ? TAPLINE_PLAN_ONE_LOAD : 0);
}

/* The plan as the module is to get it. NULL for lack of memory. */
static struct tapline_plan *copy_plan(const struct tapline_probe *probe, uint32_t more_flags)
{
	struct tapline_plan *plan = malloc(tapline_plan_size(probe->plan));

	if (plan) {
		memcpy(plan, probe->plan, tapline_plan_size(probe->plan));
		plan->flags = module_plan_flags(probe) | more_flags;
	}
	return plan;
}

static int module_add(struct engine *engine, const struct tapline_probe *probe, uint32_t id,
		      struct sink_choice choice)
{
	AUTO_FREE struct tapline_plan *plan =
		copy_plan(probe, probe->from_glob ? TAPLINE_PLAN_OPTIONAL : 0);
	struct tapline_add add = {
		.plan = (uintptr_t)plan,
		.plan_size = tapline_plan_size(probe->plan),
		.id = id,
		.sink = choice.sink,
		.config_size = choice.config_size,
		.config = (uintptr_t)choice.config,
	};

	return plan ? call(engine, TAPLINE_IOC_ADD, &add) : -ENOMEM;
}

static int module_arm(struct engine *engine, uint32_t pause_ms, uint32_t *failed_id)
{
	struct tapline_arm arm = { TAPLINE_NO_PLAN, pause_ms };
	/* Not through call(), which would carry on after a signal. */
	int left = ioctl(connection_of(engine)->fd, TAPLINE_IOC_ARM, &arm);

	*failed_id = arm.failed_id;
	return left < 0 ? -errno : left;
}

static int module_try_arm(struct engine *engine, uint32_t *failed_id)
{
	struct tapline_arm arm = { .failed_id = TAPLINE_NO_PLAN };
	int result = call(engine, TAPLINE_IOC_TRY, &arm);

	*failed_id = arm.failed_id;
	return result;
}

static int module_disarm(struct engine *engine)
{
	return call(engine, TAPLINE_IOC_DISARM, NULL);
}

static int module_clock(struct engine *engine, struct tapline_clock *clock)
{
	return call(engine, TAPLINE_IOC_CLOCK, clock);
}

static int module_notice(struct engine *engine, struct tapline_module_notice *notice)
{
	int result = call(engine, TAPLINE_IOC_NOTICE, notice);

	/* The module arms every plan that is gone again, whatever its last error was. */
	if (!result && notice->state == TAPLINE_STATE_GONE)
		notice->error = 0;
	return result;
}

static int module_release(struct engine *engine, uint32_t cpu, uint32_t level, uint64_t sequence)
{
	return call(engine, TAPLINE_IOC_RELEASE, &(struct tapline_release){ cpu, level, sequence });
}

static int module_hold(struct engine *engine, enum tapline_hold_step step)
{
	return call(engine, TAPLINE_IOC_HOLD, &(uint32_t){ step });
}

static int module_vacancy(struct engine *engine, struct tapline_vacancy *vacancy)
{
	return call(engine, TAPLINE_IOC_VACANCY, vacancy);
}

static int module_stat_turn(struct engine *engine, struct tapline_stat_turn *turn)
{
	return call(engine, TAPLINE_IOC_STAT_TURN, turn);
}

static int module_stat_rows(struct engine *engine, struct tapline_stat_rows *rows)
{
	return call(engine, TAPLINE_IOC_STAT_ROWS, rows);
}

static int module_time_plan(struct engine *engine, struct tapline_time_plan *request)
{
	return call(engine, TAPLINE_IOC_TIME_PLAN, request);
}

static int module_time_hook(struct engine *engine, const struct tapline_probe *probe,
			    uint32_t route, struct tapline_timing *timing)
{
	struct connection *self = connection_of(engine);
	struct tapline_time_hook request = { .route = route };
	int result;

	*timing = (struct tapline_timing){ 0 };
	/* Inside a function, a kprobe may be a trap or a jump, as the instructions there allow. */
	if (route >= ARRAY_SIZE(self->hook_timings) || probe->site.offset)
		return 0;
	/* A marker comes through ftrace too, but not as a function's entry does. */
	if (probe->plan->source == TAPLINE_SOURCE_MARKER)
		return 0;
	if (!self->hook_timings[route].count) {
		result = call(engine, TAPLINE_IOC_TIME_HOOK, &request);
		if (result)
			return result == -EOPNOTSUPP ? 0 : result;
		self->hook_timings[route] = request.timing;
	}
	*timing = self->hook_timings[route];
	return 0;
}

static int visit_statuses(struct engine *engine, uint32_t flags, status_fn visit, void *context)
{
	struct tapline_plan_status batch[STATUS_BATCH];
	struct tapline_status request = { .entries = (uintptr_t)batch, .flags = flags };

	for (;;) {
		int result;

		request.count = STATUS_BATCH;
		result = call(engine, TAPLINE_IOC_STATUS, &request);
		for (size_t i = 0; !result && i < request.count; i++)
			result = visit(context, &batch[i]);
		if (result || request.count < STATUS_BATCH)
			return result;
		request.after = batch[STATUS_BATCH - 1].serial;
	}
}

static int module_statuses(struct engine *engine, bool wait, status_fn visit, void *context)
{
	return visit_statuses(engine, TAPLINE_STATUS_OWN | (wait ? 0 : TAPLINE_STATUS_NOWAIT),
			      visit, context);
}

/* A status has no name or text, so a listing fetches each plan for those. */
struct listing {
	struct engine *engine;
	named_status_fn visit;
	void *context;
	struct tapline_plan *plan;
	uint32_t room;
};

static bool plan_is_whole(const struct tapline_plan *plan, uint32_t size)
{
	return plan && size >= sizeof(*plan) && tapline_plan_size(plan) == size &&
	       plan->name < plan->data_size && plan->text < plan->data_size &&
	       !tapline_plan_data(plan)[plan->data_size - 1];
}

static int fetch_plan(struct listing *listing, uint64_t serial, uint32_t *size)
{
	for (;;) {
		struct tapline_fetch_plan request = {
			.serial = serial,
			.plan = (uintptr_t)listing->plan,
			.plan_size = listing->room,
		};
		int result = call(listing->engine, TAPLINE_IOC_FETCH_PLAN, &request);

		*size = request.plan_size;
		if (result != -ENOSPC || request.plan_size <= listing->room)
			return result;
		free(listing->plan);
		listing->room = request.plan_size;
		listing->plan = calloc(1, listing->room);
		if (!listing->plan)
			return -ENOMEM;
	}
}

static int list_plan(void *context, const struct tapline_plan_status *status)
{
	struct listing *listing = context;
	uint32_t size;
	int result = fetch_plan(listing, status->serial, &size);
	const char *data;

	if (result)
		return result == -ENOENT ? 0 : result;
	if (!plan_is_whole(listing->plan, size))
		return -EBADMSG;
	data = tapline_plan_data(listing->plan);
	return listing->visit(listing->context, status, data + listing->plan->name,
			      data + listing->plan->text);
}

static int module_list(named_status_fn visit, void *context, struct tapline_error **error)
{
	struct listing listing = { .visit = visit, .context = context };
	int result = tapline_module_is_loaded() ? module_open_to_manage(&listing.engine, error) : 0;

	if (!listing.engine)
		return result;
	result = visit_statuses(listing.engine, 0, list_plan, &listing);
	free(listing.plan);
	module_close(listing.engine);
	return result ? device_explain(error, result, "list the probes") : 0;
}

const struct engine_ops module_engine = {
	.open = module_open,
	.peek = module_peek,
	.close = module_close,
	.list = module_list,
	.setup = module_setup,
	.make_rings = module_make_rings,
	.map_rings = module_map_rings,
	.add = module_add,
	.arm = module_arm,
	.try_arm = module_try_arm,
	.disarm = module_disarm,
	.clock = module_clock,
	.notice = module_notice,
	.release = module_release,
	.hold = module_hold,
	.vacancy = module_vacancy,
	.statuses = module_statuses,
	.stat_turn = module_stat_turn,
	.stat_rows = module_stat_rows,
	.time_plan = module_time_plan,
	.time_hook = module_time_hook,
	.explain = device_explain,
	.explain_refusal = refusal_explain,
	.refusal_reason = refusal_reason,
	.refusal_is_local = refusal_is_local,
	.route_reason = route_reason,
	.missed_reason = route_missed_reason,
	.predict_route = route_predict,
};

int module_define(struct engine *engine, const struct module_definition *definitions, size_t count,
		  enum tapline_backend backend, struct tapline_objection *objection)
{
	AUTO_FREE struct tapline_definition *entries = calloc(count, sizeof(*entries));
	AUTO_FREE void **plans = calloc(count, sizeof(*plans));
	struct tapline_define request = {
		(uintptr_t)entries, count, backend, { .index = TAPLINE_NO_PLAN }
	};
	size_t copied = 0;
	int result;

	for (; entries && plans && copied < count; copied++) {
		const struct module_definition *from = &definitions[copied];

		plans[copied] = copy_plan(from->probe, 0);
		if (!plans[copied])
			break;
		entries[copied] = (struct tapline_definition){
			.plan = (uintptr_t)plans[copied],
			.slots = (uintptr_t)from->slots,
			.line = (uintptr_t)from->line,
			.plan_size = tapline_plan_size(from->probe->plan),
		};
	}
	result = copied == count ? call(engine, TAPLINE_IOC_DEFINE, &request) : -ENOMEM;
	while (copied)
		free(plans[--copied]);
	*objection = request.objection;
	return result;
}

int module_undefine(struct engine *engine, struct tapline_undefine *request)
{
	return call(engine, TAPLINE_IOC_UNDEFINE, request);
}

int module_next_definition(struct engine *engine, struct tapline_next_definition *next)
{
	return call(engine, TAPLINE_IOC_NEXT_DEFINITION, next);
}
