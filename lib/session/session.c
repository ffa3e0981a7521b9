// SPDX-License-Identifier: LGPL-2.1-or-later
/* Setting a session up, arming it and disarming it. */
#include "session/session.h"

#include <sys/ioctl.h>

#include "engine/module/device.h"
#include "session/tally.h"
#include "util/cleanup.h"
#include "util/text.h"

#define SKIPPED_NAMES_MAX 3
#define PROGRESS_MS 2000

static int check_options(struct tapline_session *session, struct tapline_error **error)
{
	struct tapline_session_options *options = &session->options;
	const char *cpus = TAKE(options->cpus);

	if (cpus && !cpus_add_list(&session->cpus, cpus))
		return error_usage(error, -EINVAL, "\"%s\" is not a list of CPUs, such as 0,2-5",
				   cpus);
	if (options->ring_size > TAPLINE_RING_MAX)
		return error_usage(error, -EINVAL, "a ring's size can be at most %uG",
				   TAPLINE_RING_MAX >> 30);
	if (options->follow && !options->pid)
		return error_usage(error, -EINVAL, "following descendants needs a process");
	return 0;
}

static int check_cpus(const struct tapline_session *session, struct tapline_error **error)
{
	for (unsigned int cpu = session->info.cpu_count; cpu < CPUS_MAX; cpu++)
		if (cpus_has(&session->cpus, cpu))
			return error_usage(error, -EINVAL,
					   "there is no CPU %u: the last one here is %u", cpu,
					   session->info.cpu_count - 1);
	return 0;
}

static int connect_device(struct tapline_session *session, struct tapline_error **error)
{
	const struct tapline_session_options *options = &session->options;
	struct tapline_setup setup = {
		.flags = (options->follow ? TAPLINE_SETUP_FOLLOW : 0) |
			 (options->include_self ? TAPLINE_SETUP_SELF : 0) |
			 (options->timed ? TAPLINE_SETUP_TIMED : 0),
		.pid = options->pid,
	};
	int result;

	session->fd = device_open(&session->info, error);
	result = session->fd < 0 ? session->fd : check_cpus(session, error);
	if (result)
		return result;
	if (cpus_count(&session->cpus)) {
		setup.cpus = (uintptr_t)session->cpus.set;
		setup.cpus_size = CPU_ALLOC_SIZE(session->info.cpu_count);
	}
	result = device_call(session->fd, TAPLINE_IOC_SETUP, &setup);
	if (result == -ESRCH)
		return error_usage(error, result, "there is no process %u", options->pid);
	return result ? device_explain(error, result, "set the session up") : 0;
}

static void disconnect_device(struct tapline_session *session)
{
	merge_destroy(&session->reader.merge);
	mapping_destroy(&session->mapping);
	close_descriptor(&session->fd);
	session->fd = -1;
}

bool tapline_module_is_loaded(void)
{
	return device_module_is_loaded();
}

int tapline_session_create(const struct tapline_session_options *options,
			   struct tapline_session **session, struct tapline_error **error)
{
	struct tapline_session *self = calloc(1, sizeof(*self));
	int result;

	*session = NULL;
	if (!self)
		return error_no_memory(error);
	self->fd = -1;
	reader_init(&self->reader, &session_source, self);
	result = copy_options(&self->options, sizeof(self->options), options);
	if (result)
		error_usage(error, result, "this libtapline is too old for these options");
	else
		result = check_options(self, error);
	if (!result)
		result = connect_device(self, error);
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
	/* Closing would not do it if a forked child has the descriptor too. */
	tapline_session_disarm(session, NULL);
	disconnect_device(session);
	reader_destroy(&session->reader);
	free(session->entries);
	free(session->warning);
	free(session);
}

static int make_rings(struct tapline_session *session, struct tapline_error **error)
{
	struct mapping_request request = {
		.fd = session->fd,
		.cpu_count = session->info.cpu_count,
		.traced_cpus = session_traced_cpus(session),
		.ring_size = session->options.ring_size,
		.flags = session->options.overwrite ? TAPLINE_RINGS_OVERWRITE : 0,
	};
	int result = mapping_create(&session->mapping, &request, &session->reader.merge, error);

	/* The module makes rings only once, and a session with half of them must not be armed. */
	if (result)
		disconnect_device(session);
	return result;
}

/* Leaves the probe out if it was a glob that chose it; otherwise fails. */
static int refuse(struct tapline_session *session, struct session_entry *entry, int code,
		  struct tapline_error **error)
{
	if (!entry->probe->from_glob || !refusal_is_local(code))
		return refusal_explain(error, code, entry->probe);
	entry->refusal = code;
	session->skipped_count++;
	return 0;
}

static int send_plan(struct tapline_session *session, uint32_t id, struct sink_choice choice,
		     struct tapline_error **error)
{
	struct session_entry *entry = &session->entries[id];
	size_t size = tapline_plan_size(entry->probe->plan);
	AUTO_FREE struct tapline_plan *plan = malloc(size);
	struct tapline_add add = {
		.plan = (uintptr_t)plan,
		.plan_size = size,
		.id = id,
		.sink = choice.sink,
		.config_size = choice.config_size,
		.config = (uintptr_t)choice.config,
	};
	int result = plan ? 0 : error_no_memory(error);

	if (!result && choice.sink == TAPLINE_SINK_RING && !session->mapping.layout.ring_size)
		result = make_rings(session, error);
	if (result || !plan)
		return result;
	memcpy(plan, entry->probe->plan, size);
	if (entry->probe->from_glob)
		plan->flags |= TAPLINE_PLAN_OPTIONAL;
	result = device_call(session->fd, TAPLINE_IOC_ADD, &add);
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
	if (sink == TAPLINE_SINK_RING)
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

int tapline_session_add(struct tapline_session *session, const struct tapline_probe *probe,
			struct tapline_error **error)
{
	return session_add(session, probe, (struct sink_choice){ .sink = TAPLINE_SINK_RING },
			   error);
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
			fprintf(text.stream, " (%s)", refusal_reason(entry->refusal));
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
		return refusal_explain(error, session->entries->refusal, session->entries->probe);
	return 0;
}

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

/* The module has armed what it could of a glob's probes. */
static int leave_failures_out(struct tapline_session *session, struct tapline_error **error)
{
	struct review review = { .session = session, .error = error };
	int result = statuses_visit(session->fd, TAPLINE_STATUS_OWN, review_plan, &review);

	if (result)
		return review.has_explained ? result :
					      device_explain(error, result, "arm the probes");
	result = check_some_are_left(session, error);
	return result ? result : describe_skipped(session, error);
}

void tapline_session_watch_arming(struct tapline_session *session, tapline_progress_fn callback,
				  void *context)
{
	session->progress = callback;
	session->progress_context = context;
}

static int arm_in_steps(struct tapline_session *session, struct tapline_arm *arm)
{
	size_t total = tapline_session_probe_count(session);
	int left;

	arm->pause_ms = session->progress ? PROGRESS_MS : 0;
	while ((left = ioctl(session->fd, TAPLINE_IOC_ARM, arm)) > 0) {
		if (session->progress &&
		    session->progress(total - left, total, session->progress_context)) {
			device_call(session->fd, TAPLINE_IOC_DISARM, NULL);
			return -EINTR;
		}
	}
	return left ? -errno : 0;
}

int tapline_session_arm(struct tapline_session *session, struct tapline_error **error)
{
	struct tapline_arm arm = { .failed_id = TAPLINE_NO_PLAN };
	int result;

	if (session->was_armed)
		return error_usage(error, -EBUSY, "a session can be armed only once");
	result = check_some_are_left(session, error);
	if (!result)
		result = reader_start(&session->reader, error);
	if (result)
		return result;
	result = arm_in_steps(session, &arm);
	if (result) {
		if (result == -EINTR)
			return result;
		if (arm.failed_id >= session->entry_count)
			return device_explain(error, result, "arm the probes");
		return refusal_explain(error, result, session->entries[arm.failed_id].probe);
	}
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
	struct tapline_arm arm = { .failed_id = TAPLINE_NO_PLAN };
	int result = check_some_are_left(session, error);

	if (result)
		return result;
	result = device_call(session->fd, TAPLINE_IOC_TRY, &arm);
	if (!result)
		return describe_skipped(session, error);
	if (arm.failed_id >= session->entry_count)
		return device_explain(error, result, "try the probes");
	return refusal_explain(error, result, session->entries[arm.failed_id].probe);
}

int tapline_session_disarm(struct tapline_session *session, struct tapline_error **error)
{
	int result = session->is_armed ? device_call(session->fd, TAPLINE_IOC_DISARM, NULL) : 0;

	if (!result)
		session->is_armed = false;
	return result && error ? device_explain(error, result, "disarm the probes") : result;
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
	return session->mapping.layout.ring_size;
}
