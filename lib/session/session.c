// SPDX-License-Identifier: LGPL-2.1-or-later
/* A session from start to end: setting it up, adding probes, arming, reading and counting. */
#include "session/session.h"

#include <inttypes.h>
#include <tapline/cost.h>

#include "engine/choice.h"
#include "session/cgroup.h"
#include "session/tally.h"
#include "user/stacks.h"
#include "util/cleanup.h"
#include "util/text.h"
#include "util/units.h"

#define SKIPPED_NAMES_MAX 3
#define PROGRESS_MS 2000

#define DEFAULT_RING_MAX (4 * MIB)
#define DEFAULT_RING_MIN (256 * KIB)
#define DEFAULT_TOTAL (256 * MIB)

static int check_options(struct tapline_session *session, struct tapline_error **error)
{
	const struct tapline_session_options *options = &session->options;
	struct cpus cpus = { 0 };

	if (options->cpus && !cpus_add_list(&cpus, options->cpus))
		return error_usage(error, -EINVAL, "\"%s\" is not a list of CPUs, such as 0,2-5",
				   options->cpus);
	if (options->ring_size > TAPLINE_RING_MAX)
		return error_usage(error, -EINVAL, "a ring's size can be at most %uG",
				   TAPLINE_RING_MAX >> 30);
	if (options->pid_count > TAPLINE_MAX_PIDS - (options->pid ? 1U : 0))
		return error_usage(error, -E2BIG, "one run takes at most %d processes",
				   TAPLINE_MAX_PIDS);
	if (options->max_events && options->overwrite)
		return error_usage(
			error, -EINVAL,
			"-n cannot count events that overwrite each other; use --snapshots");
	if (options->follow && !options->pid && !options->pid_count)
		return error_usage(error, -EINVAL, "following descendants needs a process");
	return 0;
}

/* check_options() has passed the list, but only the engine knows where "all" and "N" end. */
static int choose_cpus(struct tapline_session *session, struct tapline_error **error)
{
	const char *list = TAKE(session->options.cpus);

	if (list)
		cpus_parse(&session->cpus, list, strlen(list), session->engine->cpu_count - 1);
	for (unsigned int cpu = session->engine->cpu_count; cpu < CPUS_MAX; cpu++)
		if (cpus_has(&session->cpus, cpu))
			return error_usage(error, -EINVAL,
					   "there is no CPU %u: the last one here is %u", cpu,
					   session->engine->cpu_count - 1);
	return 0;
}

/* The engine does not say which process it missed. */
static uint32_t find_missing(const struct engine_scope *scope)
{
	for (size_t i = 0; i + 1 < scope->pid_count; i++)
		if (!scope->pids[i] || scope->pids[i] > INT32_MAX ||
		    (kill((pid_t)scope->pids[i], 0) && errno == ESRCH))
			return scope->pids[i];
	return scope->pids[scope->pid_count - 1];
}

static int set_up(struct tapline_session *session, int cgroup, struct tapline_error **error)
{
	struct tapline_session_options *options = &session->options;
	AUTO_FREE uint32_t *pids = calloc(options->pid_count + 1, sizeof(*pids));
	struct engine_scope scope = { &session->cpus, pids, 0, cgroup };
	int result;

	if (!pids)
		return error_no_memory(error);
	if (options->pid)
		pids[scope.pid_count++] = options->pid;
	for (size_t i = 0; i < options->pid_count; i++)
		pids[scope.pid_count++] = options->pids[i];
	options->pids = NULL;
	result = session->engine->ops->setup(session->engine, options, &scope);
	if (result == -ESRCH && scope.pid_count)
		return error_usage(error, result, "there is no process %u", find_missing(&scope));
	return result ? session_explain(session, error, result, "set the session up") : 0;
}

static int open_engine(struct tapline_session *session, struct tapline_error **error)
{
	const char *name = TAKE(session->options.engine);
	const char *path = TAKE(session->options.cgroup);
	AUTO_CLOSE int cgroup = path ? cgroup_open(path, error) : -1;
	int result;

	if (path && cgroup < 0)
		return cgroup;
	if (session->options.timed)
		result = engine_open_module(name, "time hits", &session->engine, error);
	else
		result = engine_open(name, &session->engine, &session->engine_reason, error);
	if (!result)
		result = choose_cpus(session, error);
	if (result)
		return result;
	reader_init(&session->reader, session->engine);
	session->reader.max_events = session->options.max_events;
	return set_up(session, cgroup, error);
}

int tapline_session_create(const struct tapline_session_options *options,
			   struct tapline_session **session, struct tapline_error **error)
{
	struct tapline_session *self = calloc(1, sizeof(*self));
	int result;

	*session = NULL;
	if (!self)
		return error_no_memory(error);
	result = copy_options(&self->options, sizeof(self->options), options);
	if (result)
		error_usage(error, result, "this libtapline is too old for these options");
	else
		result = check_options(self, error);
	if (!result)
		result = open_engine(self, error);
	if (result)
		tapline_session_destroy(self);
	else
		*session = self;
	return result;
}

void tapline_session_destroy(struct tapline_session *session)
{
	if (!session)
		return;
	/* Closing alone would leave the probes armed if a forked child shares the connection. */
	tapline_session_disarm(session, NULL);
	if (session->user_stacks)
		user_stacks_stop(session->user_stacks);
	reader_destroy(&session->reader);
	engine_close(&session->engine);
	free(session->entries);
	free(session->warning);
	free(session->engine_reason);
	free(session);
}

const char *tapline_session_engine(const struct tapline_session *session, const char **reason)
{
	if (reason)
		*reason = session->engine_reason;
	return engine_name(session->engine->ops);
}

static uint64_t total_size(const struct tapline_session *session, uint64_t ring_size)
{
	return ring_size * TAPLINE_LEVELS * session_traced_cpus(session);
}

static uint64_t first_ring_size(const struct tapline_session *session)
{
	uint64_t wanted = session->options.ring_size;
	uint64_t size = wanted ? TAPLINE_RING_MIN : DEFAULT_RING_MIN;

	while (wanted ? size < wanted :
			size < DEFAULT_RING_MAX && total_size(session, 2 * size) <= DEFAULT_TOTAL)
		size *= 2;
	return size;
}

/* Unless the user chose the size, it is halved until the rings fit in memory. */
static int allocate_rings(struct tapline_session *session, uint64_t *size,
			  struct tapline_error **error)
{
	const struct tapline_session_options *options = &session->options;
	uint32_t flags = (options->overwrite ? TAPLINE_RINGS_OVERWRITE : 0) |
			 (session->has_rings_everywhere ? TAPLINE_RINGS_EVERYWHERE : 0);
	int result;

	for (*size = first_ring_size(session);; *size /= 2) {
		result = session->engine->ops->make_rings(session->engine, *size, flags);
		if (result != -E2BIG && result != -ENOMEM)
			return result ? session_explain(session, error, result, "make the rings") :
					0;
		if (options->ring_size || *size == TAPLINE_RING_MIN)
			break;
	}
	(options->ring_size && result == -E2BIG ?
		 error_usage :
		 error_system)(error, result,
			       "too little memory is free for %d rings of %" PRIu64
			       "K on each of %u CPUs (%" PRIu64 "M in all)",
			       TAPLINE_LEVELS, *size / KIB, session_traced_cpus(session),
			       total_size(session, *size) / MIB);
	error_add_line(error, "Choose smaller rings with -b, or fewer CPUs with -C.");
	return result;
}

static int map_rings(struct tapline_session *session, unsigned int cpu)
{
	struct engine_rings rings;
	int result = session->engine->ops->map_rings(session->engine, cpu, &rings);

	for (unsigned int level = 0; !result && level < TAPLINE_LEVELS; level++) {
		struct ring_reader ring = { rings.states[level], rings.data[level],
					    rings.sizes[level], .cpu = cpu, .level = level };

		result = merge_add(&session->reader.merge, &ring);
	}
	return result == -ENXIO ? 0 : result;
}

/* An engine makes rings only once, so if some cannot be mapped, no probe will ever write to them. */
static int make_rings(struct tapline_session *session, struct tapline_error **error)
{
	uint64_t size;
	int result = allocate_rings(session, &size, error);

	for (unsigned int cpu = 0; !result && cpu < session->engine->cpu_count; cpu++) {
		result = map_rings(session, cpu);
		if (result)
			session_explain(session, error, result, "map the rings");
	}
	if (result)
		merge_destroy(&session->reader.merge);
	else
		session->ring_size = size;
	return result;
}

/* Leaves the probe out if it was a glob that chose it; otherwise fails. */
static int refuse(struct tapline_session *session, struct session_entry *entry, int code,
		  struct tapline_error **error)
{
	if (!entry->probe->from_glob || !session->engine->ops->refusal_is_local(code))
		return session->engine->ops->explain_refusal(error, code, entry->probe);
	entry->refusal = code;
	session->skipped_count++;
	return 0;
}

static int send_plan(struct tapline_session *session, uint32_t id, struct sink_choice choice,
		     struct tapline_error **error)
{
	struct session_entry *entry = &session->entries[id];
	int result = 0;

	if (choice.sink != TAPLINE_SINK_STAT && !session->ring_size) {
		/* What explains a call, or is called by it, can be on any CPU. */
		session->has_rings_everywhere = entry->probe->ring_flags;
		result = make_rings(session, error);
	}
	if (result)
		return result;
	result = session->engine->ops->add(session->engine, entry->probe, id, choice);
	if (result == -E2BIG && choice.sink == TAPLINE_SINK_SPAN)
		return error_usage(error, result,
				   "too little memory is free for that many spans; lower --spans");
	return result ? refuse(session, entry, result, error) : 0;
}

static int append_entry(struct tapline_session *session, const struct tapline_probe *probe,
			enum tapline_sink sink)
{
	struct record_layouts *layouts = &session->reader.layouts;
	struct record_layout *layout = APPEND(layouts->by_id, layouts->count);
	struct session_entry *entry = layout ? APPEND(session->entries, session->entry_count) :
					       NULL;

	if (!entry) {
		layouts->count = session->entry_count;
		return -ENOMEM;
	}
	*entry = (struct session_entry){ .probe = probe, .sink = sink };
	if (sink != TAPLINE_SINK_STAT)
		*layout = record_layout_of(probe);
	return 0;
}

int session_add(struct tapline_session *session, const struct tapline_probe *probe,
		struct sink_choice choice, struct tapline_error **error)
{
	size_t id = session->entry_count;
	int result;

	if (session->was_armed)
		return error_usage(error, -EBUSY, "probes cannot join a session that was armed");
	if (session->reader.store)
		return error_usage(error, -EBUSY,
				   "probes cannot join a session that has a recorder");
	if (tapline_session_probe_count(session) == TAPLINE_MAX_PLANS)
		return error_usage(error, -E2BIG, "one run takes at most %d probes",
				   TAPLINE_MAX_PLANS);
	if (append_entry(session, probe, choice.sink))
		return error_no_memory(error);
	result = send_plan(session, id, choice, error);
	if (result) {
		session->entry_count = id;
		session->reader.layouts.count = id;
	}
	return result;
}

int session_add_to_rings(struct tapline_session *session, const struct tapline_probe *probe,
			 uint32_t flags, struct tapline_error **error)
{
	struct tapline_span_config config = { 0 };
	struct sink_choice choice = { TAPLINE_SINK_RING, &config.ring, sizeof(config.ring) };

	if (probe->span) {
		config = *probe->span;
		choice = (struct sink_choice){ TAPLINE_SINK_SPAN, &config, sizeof(config) };
	}
	config.ring.flags = probe->ring_flags | flags;
	return session_add(session, probe, choice, error);
}

int tapline_session_add(struct tapline_session *session, const struct tapline_probe *probe,
			struct tapline_error **error)
{
	return session_add_to_rings(session, probe, 0, error);
}

static int describe_skipped(struct tapline_session *session, struct tapline_error **error)
{
	size_t named = 0;
	int explained = 0;
	struct text text;

	free(TAKE(session->warning));
	if (!session->skipped_count)
		return 0;
	if (!text_open(&text))
		return error_no_memory(error);
	fprintf(text.stream,
		"skipped %zu of %zu probes, which cannot be hooked:", session->skipped_count,
		session->entry_count);
	for (size_t id = 0; id < session->entry_count && named < SKIPPED_NAMES_MAX; id++) {
		const struct session_entry *entry = &session->entries[id];

		if (!entry->refusal)
			continue;
		fprintf(text.stream, "%s %s", named++ ? "," : "", entry->probe->name);
		if (entry->refusal != explained)
			fprintf(text.stream, " (%s)",
				session->engine->ops->refusal_reason(entry->refusal));
		explained = entry->refusal;
	}
	if (named < session->skipped_count)
		fprintf(text.stream, " and %zu more", session->skipped_count - named);
	session->warning = text_close(&text);
	return session->warning ? 0 : error_no_memory(error);
}

static int check_some_are_left(const struct tapline_session *session, struct tapline_error **error)
{
	if (!session->entry_count)
		return error_usage(error, -EINVAL, "there is no probe to arm");
	if (!tapline_session_probe_count(session))
		return session->engine->ops->explain_refusal(error, session->entries->refusal,
							     session->entries->probe);
	return 0;
}

/* Looks for the plans that arming left out. */
struct review {
	struct tapline_session *session;
	struct tapline_error **error;
	bool has_explained;
};

static int review_plan(void *context, const struct tapline_plan_status *status)
{
	struct review *review = context;
	struct tapline_session *session = review->session;
	int result;

	if (status->id >= session->entry_count)
		return -EBADMSG;
	if (status->state != TAPLINE_STATE_FAILED)
		return 0;
	result = refuse(session, &session->entries[status->id], status->error, review->error);
	review->has_explained = result;
	return result;
}

/* Arming succeeds even if some of a glob's probes failed. This finds those, and warns of them. */
static int leave_failures_out(struct tapline_session *session, struct tapline_error **error)
{
	struct review review = { .session = session, .error = error };
	int result = session_statuses(session, review_plan, &review);

	if (result)
		return review.has_explained ?
			       result :
			       session_explain(session, error, result, "arm the probes");
	result = check_some_are_left(session, error);
	return result ? result : describe_skipped(session, error);
}

void tapline_session_watch_arming(struct tapline_session *session, tapline_progress_fn callback,
				  void *context)
{
	session->progress = callback;
	session->progress_context = context;
}

static int arm_in_steps(struct tapline_session *session, uint32_t *failed_id)
{
	struct engine *engine = session->engine;
	uint32_t pause_ms = session->progress ? PROGRESS_MS : 0;
	size_t total = tapline_session_probe_count(session);
	int left;

	while ((left = engine->ops->arm(engine, pause_ms, failed_id)) > 0) {
		if (session->progress &&
		    session->progress(total - left, total, session->progress_context)) {
			engine->ops->disarm(engine);
			return -EINTR;
		}
	}
	return left;
}

static int explain_arming(const struct tapline_session *session, struct tapline_error **error,
			  int code, uint32_t failed_id, const char *action)
{
	if (failed_id >= session->entry_count)
		return session_explain(session, error, code, action);
	return session->engine->ops->explain_refusal(error, code,
						     session->entries[failed_id].probe);
}

static int follow_programs(struct tapline_session *session, struct tapline_error **error)
{
	for (size_t id = 0; !session->user_stacks && id < session->entry_count; id++) {
		struct user_stacks *stacks = session->entries[id].probe->user_stacks;
		int result = stacks ? user_stacks_start(stacks, error) : 0;

		if (result)
			return result;
		session->user_stacks = stacks;
	}
	return 0;
}

int tapline_session_arm(struct tapline_session *session, struct tapline_error **error)
{
	uint32_t failed_id;
	int result;

	if (session->was_armed)
		return error_usage(error, -EBUSY, "a session can be armed only once");
	result = check_some_are_left(session, error);
	if (!result)
		result = follow_programs(session, error) ?: reader_start(&session->reader, error);
	if (result)
		return result;
	result = arm_in_steps(session, &failed_id);
	if (result == -EINTR)
		return result;
	if (result)
		return explain_arming(session, error, result, failed_id, "arm the probes");
	session->was_armed = true;
	session->is_armed = true;
	result = leave_failures_out(session, error);
	if (!result && session->reader.store)
		result = session->reader.store->begin(session->reader.store, error);
	if (result)
		tapline_session_disarm(session, NULL);
	return result;
}

int tapline_session_try(struct tapline_session *session, struct tapline_error **error)
{
	uint32_t failed_id;
	int result = check_some_are_left(session, error);

	if (result)
		return result;
	result = session->engine->ops->try_arm(session->engine, &failed_id);
	return result ? explain_arming(session, error, result, failed_id, "try the probes") :
			describe_skipped(session, error);
}

int tapline_session_disarm(struct tapline_session *session, struct tapline_error **error)
{
	int result = session->is_armed ? session->engine->ops->disarm(session->engine) : 0;

	if (!result)
		session->is_armed = false;
	return result && error ? session_explain(session, error, result, "disarm the probes") :
				 result;
}

size_t tapline_session_probe_count(const struct tapline_session *session)
{
	return session->entry_count - session->skipped_count;
}

const char *tapline_session_warning(const struct tapline_session *session)
{
	return session->warning;
}

uint64_t tapline_session_ring_size(const struct tapline_session *session)
{
	return session->ring_size;
}

static int prepare_to_read(const struct tapline_session *session, struct tapline_handlers *ours,
			   const struct tapline_handlers *theirs, struct tapline_error **error)
{
	int result = copy_options(ours, sizeof(*ours), theirs);

	if (session->options.overwrite && !session->reader.store)
		return error_usage(error, -EINVAL, "a session that overwrites needs a recorder");
	return result ?
		       error_usage(error, result, "this libtapline is too old for these handlers") :
		       0;
}

int tapline_session_read(struct tapline_session *session, const struct tapline_handlers *handlers,
			 struct tapline_error **error)
{
	struct tapline_handlers ours;
	int result = prepare_to_read(session, &ours, handlers, error);

	return result ? result : reader_read(&session->reader, &ours, error);
}

bool tapline_session_is_complete(const struct tapline_session *session)
{
	return reader_is_complete(&session->reader);
}

uint64_t tapline_session_pause(const struct tapline_session *session)
{
	return session->reader.pause;
}

/* Looks for a plan that recorded more or fewer events than were read. */
struct audit {
	const struct record_layouts *layouts;
	const struct record_layout *wrong;
	uint64_t recorded;
};

static int audit_plan(void *context, const struct tapline_plan_status *status)
{
	struct audit *audit = context;
	const struct record_layout *layout;

	if (status->id >= audit->layouts->count)
		return -EBADMSG;
	layout = &audit->layouts->by_id[status->id];
	if (layout->probe && layout->seen + layout->surplus != status->counters.recorded) {
		audit->wrong = layout;
		audit->recorded = status->counters.recorded;
	}
	return 0;
}

static int audit_session(const struct tapline_session *session, struct tapline_error **error)
{
	struct audit audit = { .layouts = &session->reader.layouts };
	int result = session_statuses(session, audit_plan, &audit);

	if (result)
		return session_explain(session, error, result, "read the counters");
	if (!audit.wrong)
		return 0;
	error_system(error, -EPROTO,
		     "%s: the kernel recorded %" PRIu64 " events, but %" PRIu64 " were read",
		     audit.wrong->probe->name, audit.recorded,
		     audit.wrong->seen + audit.wrong->surplus);
	error_add_line(error, "This is a fault in tapline: please report it.");
	return -EPROTO;
}

int tapline_session_drain(struct tapline_session *session, const struct tapline_handlers *handlers,
			  struct tapline_error **error)
{
	struct tapline_handlers ours;
	int result = prepare_to_read(session, &ours, handlers, error);

	if (!result)
		result = tapline_session_disarm(session, error);
	if (!result)
		result = reader_drain(&session->reader, &ours, error);
	return result || session->options.overwrite ? result : audit_session(session, error);
}

struct own_tally {
	const struct tapline_session *session;
	struct tapline_tally *tally;
};

static int tally_plan(void *context, const struct tapline_plan_status *status)
{
	const struct own_tally *own = context;
	const struct tapline_probe *probe;
	struct tapline_plan_status ours = *status;
	uint64_t surplus;

	if (status->id >= own->session->entry_count)
		return -EBADMSG;
	if (own->session->entries[status->id].refusal)
		return 0;
	probe = own->session->entries[status->id].probe;
	surplus = own->session->reader.layouts.by_id[status->id].surplus;
	ours.counters.recorded -= surplus;
	ours.counters.filtered += surplus;
	return tally_add(own->tally, &ours, probe->name, probe_line(probe)) ?:
		       tally_note_surplus(own->tally, surplus);
}

int tapline_session_tally(struct tapline_session *session, struct tapline_tally **tally,
			  struct tapline_error **error)
{
	struct own_tally own = { session, tally_create(session->engine->ops) };
	int result;

	*tally = own.tally;
	if (!own.tally)
		return error_no_memory(error);
	result = session_statuses(session, tally_plan, &own);
	if (!result)
		return 0;
	tapline_tally_destroy(TAKE(*tally));
	return session_explain(session, error, result, "read the counters");
}

int tapline_session_cost(struct tapline_session *session, size_t index, enum tapline_cost_part part,
			 struct tapline_cost *cost, struct tapline_error **error)
{
	struct tapline_time_plan request = { .id = index };
	struct tapline_cost ours = { .size = cost->size };
	struct engine *engine = session->engine;
	int result = 0;

	if (!session->options.timed || index >= session->entry_count)
		return error_usage(error, -EINVAL, "the session has no such timed probe");
	if (!session->entries[index].refusal)
		result = engine->ops->time_plan(engine, &request);
	if (!result && part == TAPLINE_COST_HOOK)
		result = engine->ops->time_hook(engine, session->entries[index].probe,
						request.route, &request.timing);
	if (result)
		return session_explain(session, error, result, "measure the probe's cost");
	ours.samples = request.timing.count;
	ours.p50 = request.timing.p50;
	ours.p99 = request.timing.p99;
	ours.worst = request.timing.worst;
	ours.counter_hz = request.timing.counter_hz;
	ours.route = route_name(request.route);
	memcpy(cost, &ours, cost->size < sizeof(ours) ? cost->size : sizeof(ours));
	return 0;
}
