// SPDX-License-Identifier: LGPL-2.1-or-later
/* A stat in a session: sizes its tables, adds its plans, reads its rows and checks their totals. */
#include <inttypes.h>

#include "session/session.h"
#include "stat/result.h"
#include "stat/stat.h"
#include "util/cleanup.h"
#include "util/units.h"

/* The default is halved until one table, and all of them, are within these sizes. */
#define DEFAULT_KEYS 4096
#define DEFAULT_KEYS_MIN 64
#define DEFAULT_TABLE_MAX (8 * MIB)
#define DEFAULT_TOTAL_MAX (256 * MIB)

#define BATCH_SIZE (MIB / 4)

/* The session's counters, as far as they are this stat's. */
struct totals {
	const struct tapline_stat *stat;
	uint64_t counted;
	uint64_t lost[TAPLINE_LOSS_COUNT];
};

static uint64_t total_size(const struct tapline_stat_spec *spec,
			   const struct tapline_session *session,
			   struct tapline_stat_layout *layout)
{
	uint64_t cpus = session_traced_cpus(session);

	tapline_stat_lay_out(spec, layout);
	return layout->table_size * cpus * (spec->flags & TAPLINE_STAT_INTERVALS ? 2 : 1) +
	       layout->spans_size;
}

uint64_t tapline_stat_memory(const struct tapline_stat *stat, const struct tapline_session *session,
			     uint32_t *keys)
{
	struct tapline_stat_spec spec = stat->schema.spec;
	struct tapline_stat_layout layout;
	/* With no key but the event, the number of rows is known, and --keys does not matter. */
	size_t given_keys = stat->schema.event ? 0 : 1;

	if (spec.flags & TAPLINE_STAT_OPEN) {
		spec.keys = 1;
	} else if (stat->schema.key_count == given_keys) {
		spec.keys = given_keys ? stat->event_count : 1;
	} else if (stat->wanted_keys) {
		spec.keys = stat->wanted_keys;
	} else {
		spec.keys = DEFAULT_KEYS;
		while (spec.keys > DEFAULT_KEYS_MIN &&
		       (total_size(&spec, session, &layout) > DEFAULT_TOTAL_MAX ||
			layout.table_size > DEFAULT_TABLE_MAX))
			spec.keys /= 2;
	}
	if (keys)
		*keys = spec.keys;
	return total_size(&spec, session, &layout);
}

static int add_side(struct tapline_stat *stat, enum side side, struct tapline_error **error)
{
	const struct tapline_probes *probes = stat->sides[side];
	int err = 0;

	for (size_t i = 0; !err && probes && i < probes->count; i++) {
		struct tapline_stat_config config = stat_config_of(stat, side, probes->items[i]);
		struct sink_choice choice = { TAPLINE_SINK_STAT, &config, sizeof(config) };

		err = session_add(stat->session, probes->items[i], choice, error);
	}
	return err;
}

static int refuse_size(const struct tapline_stat *stat, int code, uint64_t size,
		       struct tapline_error **error)
{
	const char *reason = "over half of the memory that is available";

	if (error)
		tapline_error_destroy(TAKE(*error));
	if (code == -ENOMEM)
		reason = "and the kernel is short of memory";
	else if (stat->schema.layout.table_size > TAPLINE_STAT_MAX_TABLE)
		reason = "and a single one cannot exceed 4G";
	(code == -ENOMEM ? error_system : error_usage)(error, code,
						       "the tables would take %" PRIu64 "M, %s",
						       (size + MIB - 1) / MIB, reason);
	error_add_line(error, "Lower --keys%s, or trace fewer CPUs with -C.",
		       stat->schema.spec.spans ? " or --spans" : "");
	return code;
}

int tapline_session_add_stat(struct tapline_session *session, struct tapline_stat *stat,
			     struct tapline_error **error)
{
	struct schema *schema = &stat->schema;
	uint64_t size = tapline_stat_memory(stat, session, &schema->spec.keys);
	int err;

	if (stat->session)
		return error_usage(error, -EBUSY, "a stat can join only one session");
	for (size_t id = 0; id < session->entry_count; id++)
		if (session->entries[id].sink == TAPLINE_SINK_STAT)
			return error_usage(error, -EBUSY, "a session can have only one stat");
	tapline_stat_lay_out(&schema->spec, &schema->layout);
	stat->session = session;
	/* Ends come first, so that a hook which is both ends one span and then starts the next. */
	stat->first_end_id = session->entry_count;
	err = add_side(stat, SIDE_END, error);
	if ((err == -E2BIG || err == -ENOMEM) && session->entry_count == stat->first_end_id)
		return refuse_size(stat, err, size, error);
	stat->past_end_id = session->entry_count;
	return err ? err : add_side(stat, SIDE_START, error);
}

static int take_rows(struct tapline_stat *stat, struct tapline_result *result,
		     struct tapline_error **error)
{
	struct engine *engine = stat->session->engine;
	size_t row_words = stat->schema.layout.row_words;
	size_t room = 1 + BATCH_SIZE / sizeof(__u64) / row_words;
	AUTO_FREE __u64 *words = calloc(room * row_words, sizeof(*words));
	struct tapline_stat_rows batch = { .rows = (uintptr_t)words };

	if (!words)
		return error_no_memory(error);
	do {
		int err;

		batch.count = room;
		err = engine->ops->stat_rows(engine, &batch);
		if (err)
			return session_explain(stat->session, error, err, "read the tables");
		for (size_t i = 0; i < batch.count; i++) {
			stat->counted += words[i * row_words + TAPLINE_ROW_COUNT];
			if (result_add_raw(result, words + i * row_words))
				return error_no_memory(error);
		}
	} while (batch.count);
	result_sort(result);
	return 0;
}

static int take_interval(struct tapline_stat *stat, struct tapline_result *result,
			 struct tapline_error **error)
{
	struct engine *engine = stat->session->engine;
	struct tapline_stat_turn turn;
	const __u64 *events = turn.events;
	int err = engine->ops->stat_turn(engine, &turn);

	if (err)
		return session_explain(stat->session, error, err, "read the tables");
	result->from = turn.from;
	result->to = turn.to;
	memcpy(result->events, events, sizeof(result->events));
	result->lost[TAPLINE_LOSS_TABLE_FULL] = events[TAPLINE_STAT_OVERFLOW];
	result->lost[TAPLINE_LOSS_SPANS_FULL] = events[TAPLINE_STAT_DISPLACED];
	stat->open_spans += events[TAPLINE_STAT_STARTED] - events[TAPLINE_STAT_PAIRED] -
			    events[TAPLINE_STAT_RESTARTED] - events[TAPLINE_STAT_DISPLACED];
	/* CPUs turn one after another, so an end can be counted an interval before its start. */
	result->open_spans = (int64_t)stat->open_spans < 0 ? 0 : stat->open_spans;
	return take_rows(stat, result, error);
}

static int add_to_totals(void *context, const struct tapline_plan_status *status)
{
	struct totals *totals = context;
	const struct tapline_stat *stat = totals->stat;

	if (status->id >= stat->session->entry_count)
		return -EBADMSG;
	if (stat->session->entries[status->id].sink != TAPLINE_SINK_STAT)
		return 0;
	if (status->id >= stat->first_end_id && status->id < stat->past_end_id)
		totals->counted += status->counters.recorded;
	for (size_t cause = 0; cause < TAPLINE_LOSS_COUNT; cause++)
		totals->lost[cause] += status->counters.lost[cause];
	return 0;
}

/* Losses that no table has seen come from the plans' counters. */
static int check_totals(struct tapline_stat *stat, struct tapline_result *result, bool is_final,
			struct tapline_error **error)
{
	struct totals totals = { .stat = stat };
	int err = session_statuses(stat->session, add_to_totals, &totals);

	if (err)
		return session_explain(stat->session, error, err, "read the counters");
	for (size_t cause = 0; cause < TAPLINE_LOSS_COUNT; cause++) {
		if (cause != TAPLINE_LOSS_TABLE_FULL && cause != TAPLINE_LOSS_SPANS_FULL)
			result->lost[cause] = totals.lost[cause] - stat->lost[cause];
		stat->lost[cause] += result->lost[cause];
	}
	/* No plan counts the spans that stay open. */
	if (stat->schema.spec.flags & TAPLINE_STAT_OPEN)
		totals.counted = stat->counted;
	if (!is_final || (totals.counted == stat->counted &&
			  !memcmp(totals.lost, stat->lost, sizeof(totals.lost))))
		return 0;
	error_system(error, -EPROTO,
		     "the kernel counted %" PRIu64 " hits and %" PRIu64
		     " that overflowed, but its tables had %" PRIu64 " and %" PRIu64,
		     totals.counted, totals.lost[TAPLINE_LOSS_TABLE_FULL], stat->counted,
		     stat->lost[TAPLINE_LOSS_TABLE_FULL]);
	error_add_line(error, "This is a fault in tapline: please report it.");
	return -EPROTO;
}

int tapline_stat_read(struct tapline_stat *stat, struct tapline_result **result,
		      struct tapline_error **error)
{
	bool is_final = stat->session && !stat->session->is_armed;
	int err;

	*result = NULL;
	if (!stat->session)
		return error_usage(error, -EINVAL, "this stat is in no session");
	if (!is_final && !(stat->schema.spec.flags & TAPLINE_STAT_INTERVALS))
		return error_usage(error, -EBUSY,
				   "a stat without intervals is read once its session is disarmed");
	*result = result_create(&stat->schema);
	if (!*result)
		return error_no_memory(error);
	err = take_interval(stat, *result, error);
	if (!err)
		err = check_totals(stat, *result, is_final, error);
	if (err)
		tapline_result_destroy(TAKE(*result));
	return err;
}
