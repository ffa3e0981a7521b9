// SPDX-License-Identifier: LGPL-2.1-or-later
#include "session/tally.h"

#include "engine/module/device.h"
#include "engine/module/route.h"
#include "session/notice.h"
#include "util/cleanup.h"

#define STATUS_BATCH 64

struct tally_entry {
	struct tapline_plan_status status;
	char *name;
	char *text;
};

struct tapline_tally {
	struct tally_entry *entries;
	size_t count;
	struct tapline_plan_status total;
};

/* While listing every owner's plans. */
struct survey {
	struct tapline_tally *tally;
	int fd;
	struct tapline_plan *plan;
	uint32_t room;
};

int statuses_visit(int fd, uint32_t flags,
		   int (*visit)(void *context, const struct tapline_plan_status *status),
		   void *context)
{
	struct tapline_plan_status batch[STATUS_BATCH];
	struct tapline_status request = { .entries = (uintptr_t)batch, .flags = flags };

	for (;;) {
		int result;

		request.count = STATUS_BATCH;
		result = device_call(fd, TAPLINE_IOC_STATUS, &request);
		for (size_t i = 0; !result && i < request.count; i++)
			result = visit(context, &batch[i]);
		if (result || request.count < STATUS_BATCH)
			return result;
		request.after = batch[STATUS_BATCH - 1].serial;
	}
}

struct tapline_tally *tally_create(void)
{
	return calloc(1, sizeof(struct tapline_tally));
}

void tapline_tally_destroy(struct tapline_tally *tally)
{
	if (!tally)
		return;
	for (size_t i = 0; i < tally->count; i++) {
		free(tally->entries[i].name);
		free(tally->entries[i].text);
	}
	free(tally->entries);
	free(tally);
}

int tally_add(struct tapline_tally *tally, const struct tapline_plan_status *status,
	      const char *name, const char *text)
{
	struct tally_entry *entry = APPEND(tally->entries, tally->count);
	struct tapline_plan_counters *total = &tally->total.counters;

	if (!entry)
		return -ENOMEM;
	*entry = (struct tally_entry){ *status, strdup(name), strdup(text) };
	entry->status.sink[sizeof(status->sink) - 1] = '\0';
	entry->status.owner_name[sizeof(status->owner_name) - 1] = '\0';
	total->filtered += status->counters.filtered;
	total->recorded += status->counters.recorded;
	total->faults += status->counters.faults;
	for (size_t cause = 0; cause < TAPLINE_LOSS_COUNT; cause++)
		total->lost[cause] += status->counters.lost[cause];
	return entry->name && entry->text ? 0 : -ENOMEM;
}

static bool plan_is_whole(const struct tapline_plan *plan, uint32_t size)
{
	return plan && size >= sizeof(*plan) && tapline_plan_size(plan) == size &&
	       plan->name < plan->data_size && plan->text < plan->data_size &&
	       !tapline_plan_data(plan)[plan->data_size - 1];
}

static int fetch_plan(struct survey *survey, uint64_t serial, uint32_t *size)
{
	for (;;) {
		struct tapline_fetch_plan request = {
			.serial = serial,
			.plan = (uintptr_t)survey->plan,
			.plan_size = survey->room,
		};
		int result = device_call(survey->fd, TAPLINE_IOC_FETCH_PLAN, &request);

		*size = request.plan_size;
		if (result != -ENOSPC || request.plan_size <= survey->room)
			return result;
		free(survey->plan);
		survey->room = request.plan_size;
		survey->plan = calloc(1, survey->room);
		if (!survey->plan)
			return -ENOMEM;
	}
}

static int survey_plan(void *context, const struct tapline_plan_status *status)
{
	struct survey *survey = context;
	uint32_t size;
	int result = fetch_plan(survey, status->serial, &size);
	const char *data;

	if (result)
		return result == -ENOENT ? 0 : result;
	if (!plan_is_whole(survey->plan, size))
		return -EBADMSG;
	data = tapline_plan_data(survey->plan);
	return tally_add(survey->tally, status, data + survey->plan->name,
			 data + survey->plan->text);
}

static int survey_all(struct tapline_tally *tally, struct tapline_error **error)
{
	struct tapline_info info;
	struct survey survey = { .tally = tally, .fd = device_open_to_manage(&info, error) };
	int result;

	if (survey.fd < 0)
		return survey.fd;
	result = statuses_visit(survey.fd, 0, survey_plan, &survey);
	free(survey.plan);
	close(survey.fd);
	return result ? device_explain(error, result, "list the probes") : 0;
}

int tapline_tally_create(struct tapline_tally **tally, struct tapline_error **error)
{
	int result;

	*tally = tally_create();
	if (!*tally)
		return error_no_memory(error);
	result = device_module_is_loaded() ? survey_all(*tally, error) : 0;
	if (result)
		tapline_tally_destroy(TAKE(*tally));
	return result;
}

size_t tapline_tally_count(const struct tapline_tally *tally)
{
	return tally ? tally->count : 0;
}

static const struct tapline_plan_status *status_at(const struct tapline_tally *tally, size_t index)
{
	static const struct tapline_plan_status nothing;

	if (tally && index == TAPLINE_TALLY_ALL)
		return &tally->total;
	return index < tapline_tally_count(tally) ? &tally->entries[index].status : &nothing;
}

uint64_t tapline_tally_lost(const struct tapline_tally *tally, size_t index, unsigned int cause)
{
	return cause < TAPLINE_LOSS_COUNT ? status_at(tally, index)->counters.lost[cause] : 0;
}

uint64_t tapline_tally_number(const struct tapline_tally *tally, size_t index,
			      enum tapline_tally_number which)
{
	const struct tapline_plan_status *status = status_at(tally, index);
	uint64_t lost = 0;

	for (size_t cause = 0; cause < TAPLINE_LOSS_COUNT; cause++)
		lost += status->counters.lost[cause];
	switch (which) {
	case TAPLINE_TALLY_HITS:
		return status->counters.filtered + status->counters.recorded + lost;
	case TAPLINE_TALLY_FILTERED:
		return status->counters.filtered;
	case TAPLINE_TALLY_RECORDED:
		return status->counters.recorded;
	case TAPLINE_TALLY_LOST:
		return lost;
	case TAPLINE_TALLY_FAULTS:
		return status->counters.faults;
	case TAPLINE_TALLY_PID:
		return status->owner_pid;
	case TAPLINE_TALLY_SITE_PROBES:
		return status->site_plans;
	case TAPLINE_TALLY_COMPILED:
		return status->is_compiled;
	}
	return 0;
}

#define NAME_AT(names, index) ((index) < ARRAY_SIZE(names) ? (names)[index] : "unknown")

const char *tapline_tally_text(const struct tapline_tally *tally, size_t index,
			       enum tapline_tally_text which)
{
	static const char *const owner_kinds[] = {
		[TAPLINE_OWNER_PROCESS] = "process",
		[TAPLINE_OWNER_REGISTRY] = "registry",
		[TAPLINE_OWNER_MODULE] = "module",
	};
	const struct tapline_plan_status *status = status_at(tally, index);

	if (index >= tapline_tally_count(tally))
		return NULL;
	switch (which) {
	case TAPLINE_TALLY_EVENT:
		return tally->entries[index].name;
	case TAPLINE_TALLY_PROBE:
		return tally->entries[index].text;
	case TAPLINE_TALLY_STATE:
		return plan_state_name(status->state);
	case TAPLINE_TALLY_ERROR:
		return status->state == TAPLINE_STATE_FAILED ? refusal_reason(status->error) : NULL;
	case TAPLINE_TALLY_ROUTE:
		return status->state == TAPLINE_STATE_ARMED ? route_name(status->route) : NULL;
	case TAPLINE_TALLY_MISSED_REASON:
		return route_missed_reason(status->route, status->source);
	case TAPLINE_TALLY_ROUTE_REASON:
		return fallback_describe(status->fallback_reason);
	case TAPLINE_TALLY_SINK:
		return status->sink;
	case TAPLINE_TALLY_OWNER_KIND:
		return NAME_AT(owner_kinds, status->owner_kind);
	case TAPLINE_TALLY_OWNER:
		return status->owner_name;
	}
	return NULL;
}
