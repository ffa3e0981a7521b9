// SPDX-License-Identifier: LGPL-2.1-or-later
#include "session/tally.h"

#include "engine/choice.h"
#include "engine/module/module.h"
#include "util/cleanup.h"

struct tally_entry {
	struct tapline_plan_status status;
	char *name;
	char *text;
	const struct engine_ops *engine;
	uint64_t surplus;
};

struct tapline_tally {
	struct tally_entry *entries;
	size_t count;
	struct tapline_plan_status total;
	uint64_t surplus;
	const struct engine_ops *engine; /* of the entries that are added next */
};

struct tapline_tally *tally_create(const struct engine_ops *engine)
{
	struct tapline_tally *tally = calloc(1, sizeof(*tally));

	if (tally)
		tally->engine = engine;
	return tally;
}

void tally_set_engine(struct tapline_tally *tally, const struct engine_ops *engine)
{
	tally->engine = engine;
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
	*entry = (struct tally_entry){ *status, strdup(name), strdup(text), tally->engine, 0 };
	entry->status.sink[sizeof(status->sink) - 1] = '\0';
	entry->status.owner_name[sizeof(status->owner_name) - 1] = '\0';
	total->filtered += status->counters.filtered;
	total->recorded += status->counters.recorded;
	total->faults += status->counters.faults;
	for (size_t cause = 0; cause < TAPLINE_LOSS_COUNT; cause++)
		total->lost[cause] += status->counters.lost[cause];
	return entry->name && entry->text ? 0 : -ENOMEM;
}

int tally_note_surplus(struct tapline_tally *tally, uint64_t surplus)
{
	struct tally_entry *entry = tally->count ? &tally->entries[tally->count - 1] : NULL;

	if (!entry || entry->surplus || surplus > entry->status.counters.filtered)
		return -EBADMSG;
	entry->surplus = surplus;
	tally->surplus += surplus;
	return 0;
}

static int add_listed(void *tally, const struct tapline_plan_status *status, const char *name,
		      const char *text)
{
	return tally_add(tally, status, name, text);
}

int tapline_tally_create(struct tapline_tally **tally, struct tapline_error **error)
{
	int result = 0;

	*tally = tally_create(NULL);
	if (!*tally)
		return error_no_memory(error);
	for (size_t i = 0; !result && engines[i]; i++) {
		(*tally)->engine = engines[i];
		result = engines[i]->list(add_listed, *tally, error);
	}
	(*tally)->engine = NULL;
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
	case TAPLINE_TALLY_SURPLUS:
		if (tally && index == TAPLINE_TALLY_ALL)
			return tally->surplus;
		return index < tapline_tally_count(tally) ? tally->entries[index].surplus : 0;
	}
	return 0;
}

#define NAME_AT(names, index) ((index) < ARRAY_SIZE(names) ? (names)[index] : "unknown")

const char *plan_state_name(uint32_t state)
{
	static const char *const names[] = {
		[TAPLINE_STATE_IDLE] = "idle",	 [TAPLINE_STATE_PENDING] = "pending",
		[TAPLINE_STATE_ARMED] = "armed", [TAPLINE_STATE_GONE] = "gone",
		[TAPLINE_STATE_STALE] = "stale", [TAPLINE_STATE_FAILED] = "failed",
	};

	return NAME_AT(names, state);
}

const char *tapline_tally_text(const struct tapline_tally *tally, size_t index,
			       enum tapline_tally_text which)
{
	static const char *const owner_kinds[] = {
		[TAPLINE_OWNER_PROCESS] = "process",
		[TAPLINE_OWNER_REGISTRY] = "registry",
		[TAPLINE_OWNER_MODULE] = "module",
	};
	const struct tapline_plan_status *status = status_at(tally, index);
	const struct engine_ops *engine;

	if (tally && tally->engine && index == TAPLINE_TALLY_ALL && which == TAPLINE_TALLY_ENGINE)
		return engine_name(tally->engine);
	if (index >= tapline_tally_count(tally))
		return NULL;
	engine = tally->entries[index].engine ?: &module_engine;
	switch (which) {
	case TAPLINE_TALLY_ENGINE:
		return engine_name(engine);
	case TAPLINE_TALLY_EVENT:
		return tally->entries[index].name;
	case TAPLINE_TALLY_PROBE:
		return tally->entries[index].text;
	case TAPLINE_TALLY_STATE:
		return plan_state_name(status->state);
	case TAPLINE_TALLY_ERROR:
		return status->state == TAPLINE_STATE_FAILED ?
			       engine->refusal_reason(status->error) :
			       NULL;
	case TAPLINE_TALLY_ROUTE:
		return status->state == TAPLINE_STATE_ARMED ? route_name(status->route) : NULL;
	case TAPLINE_TALLY_MISSED_REASON:
		return engine->missed_reason(status);
	case TAPLINE_TALLY_ROUTE_REASON:
		return engine->route_reason(status);
	case TAPLINE_TALLY_SINK:
		return status->sink;
	case TAPLINE_TALLY_OWNER_KIND:
		return NAME_AT(owner_kinds, status->owner_kind);
	case TAPLINE_TALLY_OWNER:
		return status->owner_name;
	}
	return NULL;
}
