// SPDX-License-Identifier: LGPL-2.1-or-later
#include "session/reader.h"

#include <inttypes.h>

#include "session/tally.h"
#include "util/cleanup.h"
#include "util/units.h"

#define US ((uint64_t)1000)
#define MS (1000 * US)

/* A writer's busy mark may show this long after it has read the clock. */
#define SLACK (50 * US)
/* The most items in one read, so that the caller can check its deadline and its signals. */
#define BATCH 8192

#define PAUSE_MIN (100 * US)
#define PAUSE_FIRST (1 * MS)
#define PAUSE_MAX (20 * MS)
/* A small ring is never left for long: about as long as 200 MB/s would take to fill it. */
#define PAUSE_NS_PER_BYTE 5

#define LOSS_CHECK_INTERVAL (100 * MS)
#define LOSS_CHECK_PER_PLAN (1 * MS)

/* Asides that module notices may not take: a gap for each cause, and one notice about the clock. */
#define ASIDES_RESERVED (TAPLINE_LOSS_COUNT + 1)

#define NOTICE_TEXT_MAX 384

/* One call of reader_read() or reader_drain(). */
struct round {
	struct reader *reader;
	const struct tapline_handlers *handlers;
	struct tapline_error **error;
	struct tapline_clock now;
};

void reader_init(struct reader *reader, struct engine *engine)
{
	*reader = (struct reader){
		.engine = engine,
		.merge = { .layouts = &reader->layouts, .engine = engine },
		.pause = PAUSE_FIRST,
	};
}

void reader_destroy(struct reader *reader)
{
	merge_destroy(&reader->merge);
	free(reader->layouts.by_id);
}

static uint64_t later(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

static void add_aside(struct reader *reader, struct aside aside)
{
	size_t at = reader->aside_count++;

	for (; at && reader->asides[at - 1].time > aside.time; at--)
		reader->asides[at] = reader->asides[at - 1];
	reader->asides[at] = aside;
}

static bool has_room_for_notice(const struct reader *reader)
{
	return reader->aside_count + ASIDES_RESERVED < READER_ASIDES_MAX;
}

/* Those that do not fit stay in the kernel's queue until others have been handed over. */
static int fetch_notices(struct round *round)
{
	struct reader *reader = round->reader;
	const char *(*next_caveat)(struct engine * engine) = reader->engine->ops->caveat;
	const char *caveat;

	while (next_caveat && has_room_for_notice(reader) && (caveat = next_caveat(reader->engine)))
		add_aside(reader, (struct aside){ .time = round->now.monotonic,
						  .kind = ASIDE_CAVEAT,
						  .caveat = caveat });
	for (; round->now.notices && has_room_for_notice(reader); round->now.notices--) {
		struct aside aside = { .kind = ASIDE_MODULE };
		int result = reader->engine->ops->notice(reader->engine, &aside.module);

		if (result == -EAGAIN) {
			round->now.notices = 0;
			break;
		}
		if (result)
			return reader->engine->ops->explain(round->error, result, "read a notice");
		aside.module.module[sizeof(aside.module.module) - 1] = '\0';
		aside.time = aside.module.monotonic;
		add_aside(reader, aside);
	}
	return 0;
}

static int hand_over_gap(struct round *round, struct tapline_gap gap)
{
	const struct tapline_handlers *handlers = round->handlers;
	struct reader_store *store = round->reader->store;
	int result;

	/* A gap that goes on after it was first marked keeps the time when it began. */
	gap.time = later(gap.time, round->reader->position);
	round->reader->position = gap.time;
	result = store ? store->gap(store, &gap, round->error) : 0;
	return !result && handlers->gap ? handlers->gap(handlers->context, &gap) : result;
}

static const char *what_happened(const struct tapline_module_notice *module)
{
	if (module->state == TAPLINE_STATE_GONE)
		return module->init_only ? "freed its init code" : "was unloaded";
	return module->state == TAPLINE_STATE_STALE ? "was loaded, but is another build" :
						      "was loaded";
}

static const char *consequence(const struct tapline_module_notice *module)
{
	switch (module->state) {
	case TAPLINE_STATE_ARMED:
		return "armed";
	case TAPLINE_STATE_GONE:
		return module->error ? "not armed: " : "waiting for it to be loaded again";
	case TAPLINE_STATE_STALE:
		return "stale and not armed; restart tapline to trace this build";
	default:
		return "not armed: ";
	}
}

/* The result points into @module and @text. */
static struct tapline_notice describe_module(const struct engine *engine,
					     const struct tapline_module_notice *module,
					     uint64_t time, char text[NOTICE_TEXT_MAX])
{
	char skipped[48] = "";

	if (module->skipped)
		snprintf(skipped, sizeof(skipped), " (%u earlier notices were dropped)",
			 module->skipped);
	snprintf(text, NOTICE_TEXT_MAX, "module %s %s: %u probe%s %s%s%s", module->module,
		 what_happened(module), module->count, module->count == 1 ? " is" : "s are",
		 consequence(module),
		 module->state == TAPLINE_STATE_FAILED ||
				 (module->state == TAPLINE_STATE_GONE && module->error) ?
			 engine->ops->refusal_reason(module->error) :
			 "",
		 skipped);
	return (struct tapline_notice){
		.time = time,
		.message = text,
		.module = module->module,
		.state = plan_state_name(module->state),
		.probe_count = module->count,
	};
}

static const char *describe_suspend(const struct clock_suspend *suspend, char text[NOTICE_TEXT_MAX])
{
	snprintf(text, NOTICE_TEXT_MAX,
		 "the machine was suspended for %.1f s: times leave that out, as CLOCK_MONOTONIC "
		 "does, but a duration across it includes it%s",
		 (double)suspend->ns / NS_PER_SECOND,
		 suspend->is_blurred ?
			 "; tapline was not reading then, so nearby times may be off" :
			 "");
	return text;
}

static int hand_over_aside(struct round *round, const struct aside *aside)
{
	const struct tapline_handlers *handlers = round->handlers;
	struct tapline_notice notice = {
		.time = later(aside->time, round->reader->position),
		.message = "the cycle counter has become unstable: from here on, times and the "
			   "order across CPUs may be wrong; restart tapline to use another clock",
	};
	struct reader_store *store = round->reader->store;
	char text[NOTICE_TEXT_MAX];
	int result;

	if (aside->kind == ASIDE_GAP)
		return hand_over_gap(round, aside->gap);
	if (aside->kind == ASIDE_MODULE)
		notice = describe_module(round->reader->engine, &aside->module, notice.time, text);
	if (aside->kind == ASIDE_SUSPEND)
		notice.message = describe_suspend(&aside->suspend, text);
	if (aside->kind == ASIDE_CAVEAT)
		notice.message = aside->caveat;
	round->reader->position = notice.time;
	result = store ? store->notice(store, &notice, round->error) : 0;
	return !result && handlers->notice ? handlers->notice(handlers->context, &notice) : result;
}

static int hand_over_asides(struct round *round, uint64_t until)
{
	struct reader *reader = round->reader;
	int result = 0;

	while (!result && reader->aside_count && reader->asides[0].time <= until) {
		struct aside aside = reader->asides[0];

		memmove(reader->asides, reader->asides + 1, --reader->aside_count * sizeof(aside));
		result = hand_over_aside(round, &aside);
		if (!result)
			result = fetch_notices(round);
	}
	return result;
}

static int hand_over_item(struct round *round, const struct ring_reader *ring, uint64_t time)
{
	const struct tapline_handlers *handlers = round->handlers;
	const struct tapline_record *record = ring->item.record;
	struct reader *reader = round->reader;
	struct tapline_event event;
	struct record_layout *layout;

	if (!record) {
		reader->marked[TAPLINE_LOSS_RING_FULL] += ring->item.lost;
		return hand_over_gap(round,
				     (struct tapline_gap){ time, ring->item.lost, (int)ring->cpu,
							   TAPLINE_LOSS_RING_FULL, ring->level });
	}
	layout = &reader->layouts.by_id[record->header.id];
	if (!reader_admits(reader, layout))
		return 0;
	layout->seen++;
	reader->position = time;
	record = record_resolve(layout->probe, record, time, &reader->resolved);
	event = (struct tapline_event){ time,	       ring->cpu, &ring->packet.task,
					layout->probe, record,	  ring->level };
	return handlers->event ? handlers->event(handlers->context, &event) : 0;
}

int reader_blame(const struct reader *reader, const struct ring_reader *ring, int code,
		 struct tapline_error **error)
{
	if (code != -EBADMSG)
		return reader->engine->ops->explain(error, code, "hand a packet back");
	error_system(error, code, "packet %" PRIu64 " of ring %u on CPU %u is damaged",
		     ring->sequence, ring->level, ring->cpu);
	error_add_line(error, "This is a fault in tapline: please report it.");
	return code;
}

/* Returns 1 if it stopped at @budget, 0 if it got to the merge's limit, or a negative errno. */
static int merge_rings(struct round *round, uint64_t quiet_time, size_t budget)
{
	struct reader *reader = round->reader;
	const struct ring_reader *ring;
	int result;

	if (reader->store) {
		reader->merge.limit = quiet_time;
		return reader->store->take(reader->store, round->error);
	}
	result = merge_begin(&reader->merge, quiet_time);
	while (!result && budget && (result = merge_next(&reader->merge, &ring)) > 0) {
		uint64_t time = later(clock_convert(&reader->clock, ring->item.time),
				      reader->position);

		result = reader->aside_count ? hand_over_asides(round, time) : 0;
		if (result) {
			reader->merge.top_is_taken = false;
			return result;
		}
		result = hand_over_item(round, ring, time);
		if (result) {
			merge_end(&reader->merge);
			return result;
		}
		budget--;
	}
	if (!result)
		result = merge_end(&reader->merge);
	return result ? reader_blame(reader, reader->merge.culprit, result, round->error) : !budget;
}

static int add_losses(void *sums, const struct tapline_plan_status *status)
{
	for (size_t cause = 0; cause < TAPLINE_LOSS_COUNT; cause++)
		((uint64_t *)sums)[cause] += status->counters.lost[cause];
	return 0;
}

/*
 * Makes gaps of the losses that only the counters show. Those of a full ring wait for the final
 * check, because a later packet will usually say just where they fell.
 */
static int check_losses(struct round *round, bool is_final)
{
	struct reader *reader = round->reader;
	uint64_t lost[TAPLINE_LOSS_COUNT] = { 0 };
	uint64_t now = round->now.monotonic;
	int result = reader->engine->ops->statuses(reader->engine, is_final, add_losses, lost);

	reader->next_loss_check = now + LOSS_CHECK_INTERVAL +
				  reader->layouts.count * LOSS_CHECK_PER_PLAN;
	if (result == -EAGAIN && !is_final)
		return 0;
	if (result)
		return reader->engine->ops->explain(round->error, result, "read the counters");
	for (enum tapline_loss cause = 0; cause < TAPLINE_LOSS_COUNT; cause++) {
		struct tapline_gap gap = { now, lost[cause] - reader->marked[cause], NO_CPU,
					   .cause = cause };

		if (is_final && lost[cause] < reader->marked[cause])
			return error_system(round->error, -EPROTO,
					    "the gaps add up to %" PRIu64
					    " hits, but the engine counts %" PRIu64 " as lost",
					    reader->marked[cause], lost[cause]);
		if (lost[cause] <= reader->marked[cause] ||
		    (cause == TAPLINE_LOSS_RING_FULL && !is_final))
			continue;
		reader->marked[cause] = lost[cause];
		add_aside(reader, (struct aside){ .time = now, .kind = ASIDE_GAP, .gap = gap });
	}
	return 0;
}

static int read_clocks(struct round *round)
{
	struct reader *reader = round->reader;
	int result = reader->engine->ops->clock(reader->engine, &round->now);
	struct clock_pair pair = { .ticks = round->now.time, .ns = round->now.monotonic };
	bool went_back;

	if (result)
		return reader->engine->ops->explain(round->error, result, "read the clock");
	went_back = !clock_add(&reader->clock, pair);
	if (!reader->clock_is_doubted && (went_back || round->now.flags & TAPLINE_CLOCK_UNSTABLE)) {
		reader->clock_is_doubted = true;
		add_aside(reader, (struct aside){ .time = pair.ns, .kind = ASIDE_CLOCK });
	}
	if (reader->clock.suspend.ns && has_room_for_notice(reader)) {
		add_aside(reader, (struct aside){ .time = pair.ns,
						  .kind = ASIDE_SUSPEND,
						  .suspend = reader->clock.suspend });
		reader->clock.suspend = (struct clock_suspend){ 0 };
	}
	if (!went_back)
		return 0;
	/* What is in the rings would otherwise wait for the counter to come by again. */
	result = merge_rings(round, MERGE_EVERYTHING, SIZE_MAX);
	clock_restart(&reader->clock, pair);
	for (size_t i = 0; i < reader->merge.count; i++)
		reader->merge.rings[i].promise = 0;
	return result;
}

int reader_start(struct reader *reader, struct tapline_error **error)
{
	struct round round = { reader, &(struct tapline_handlers){ 0 }, error, { 0 } };

	return read_clocks(&round);
}

/* Aims to find the fullest ring between a thirty-second and an eighth full. */
static uint64_t choose_pause(const struct reader *reader)
{
	uint64_t backlog = reader->merge.backlog;
	uint64_t size, most, pause = reader->pause;

	if (!reader->merge.count)
		return PAUSE_MAX;
	size = reader->merge.rings[0].size;
	most = later(size * PAUSE_NS_PER_BYTE, 2 * PAUSE_FIRST);
	if (backlog > size / 2)
		pause = 0;
	else if (backlog > size / 8)
		pause /= 4;
	else if (backlog < size / 32)
		pause += pause / 2;
	if (most > PAUSE_MAX)
		most = PAUSE_MAX;
	return pause > most ? most : later(pause, PAUSE_MIN);
}

int reader_read(struct reader *reader, const struct tapline_handlers *handlers,
		struct tapline_error **error)
{
	struct round round = { reader, handlers, error, { 0 } };
	int result = read_clocks(&round);
	uint64_t slack = clock_ticks_in(&reader->clock, SLACK);

	if (!result)
		result = fetch_notices(&round);
	if (!result && round.now.monotonic >= reader->next_loss_check &&
	    has_room_for_notice(reader))
		result = check_losses(&round, false);
	if (!result)
		result = merge_rings(&round, round.now.time > slack ? round.now.time - slack : 0,
				     BATCH);
	if (result < 0)
		return result;
	reader->pause = result ? 0 : choose_pause(reader);
	if (result)
		return 0;
	return hand_over_asides(&round, clock_convert(&reader->clock, reader->merge.limit));
}

int reader_drain(struct reader *reader, const struct tapline_handlers *handlers,
		 struct tapline_error **error)
{
	struct round round = { reader, handlers, error, { 0 } };
	int result = read_clocks(&round);

	if (!result)
		result = fetch_notices(&round);
	if (!result)
		result = merge_rings(&round, MERGE_EVERYTHING, SIZE_MAX);
	if (!result)
		result = hand_over_asides(&round, UINT64_MAX);
	if (!result)
		result = check_losses(&round, true);
	return result ? result : hand_over_asides(&round, UINT64_MAX);
}
