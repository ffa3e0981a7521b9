// SPDX-License-Identifier: LGPL-2.1-or-later
#include "recording/recorder.h"

#include <sched.h>

#include "recording/counters.h"
#include "recording/encoding.h"
#include "recording/metadata.h"
#include "session/session.h"
#include "util/cleanup.h"
#include "util/clock_ns.h"

_Static_assert(offsetof(struct tapline_recorder, store) == 0, "a store is cast to its recorder");

static struct reader *reader_of(const struct tapline_recorder *recorder)
{
	return recorder->transcoder.reader;
}

static int sample_clock(const struct tapline_recorder *recorder, struct clock_pair *pair,
			struct tapline_error **error)
{
	const struct reader *reader = reader_of(recorder);
	struct tapline_clock now = { 0 };
	int result = reader->engine->ops->clock(reader->engine, &now);

	*pair = (struct clock_pair){ .ticks = now.time, .ns = now.monotonic };
	return result ? reader->engine->ops->explain(error, result, "read the clock") : 0;
}

/* If the counter has gone backwards, the history starts afresh. The reader warns the user of that. */
static void add_or_restart(struct clock_history *clock, struct clock_pair pair)
{
	if (clock_history_add(clock, pair))
		return;
	clock->count = 0;
	clock_history_add(clock, pair);
}

static int look_at_rings(struct reader *reader, struct tapline_error **error)
{
	struct merge *merge = &reader->merge;

	if (reader->max_events) {
		int result = merge_begin(merge, merge->limit);

		return result ? reader_blame(reader, merge->culprit, result, error) : 0;
	}
	merge->backlog = 0;
	for (struct ring_reader *ring = merge->rings; ring != merge->rings + merge->count; ring++) {
		int result = ring_look(ring, 0);

		if (result)
			return reader_blame(reader, ring, result, error);
		merge_note_backlog(merge, ring);
	}
	return 0;
}

/* The clock is read after the rings' heads, so that its history covers every record before them. */
static int store_rings(struct tapline_recorder *recorder, struct tapline_error **error)
{
	struct transcoder *transcoder = &recorder->transcoder;
	struct merge *merge = &transcoder->reader->merge;
	int result = look_at_rings(transcoder->reader, error);
	struct clock_pair now;

	if (!result)
		result = sample_clock(recorder, &now, error);
	if (result)
		return result;
	clock_history_add(&transcoder->clock, now);
	symbol_log_begin_round(&transcoder->symbols, recorder->taken_until);
	if (transcoder->reader->max_events)
		result = transcode_in_order(transcoder, recorder->tracks, error);
	else
		for (size_t i = 0; !result && i < merge->count; i++)
			result = transcode_ring(transcoder, &merge->rings[i], &recorder->tracks[i],
						error);
	add_or_restart(&transcoder->clock, now);
	/* A merge may hold records back for its next round. */
	if (!merge->heap_count)
		recorder->taken_until = now.ns;
	return result;
}

/* A flight recorder keeps its gaps and notices in memory until a snapshot. Any other writes them. */
static int finish_aside(const struct tapline_recorder *recorder, struct stream_writer *stream,
			int result, struct tapline_error **error)
{
	if (!result && !recorder->overwrites)
		result = stream_flush(stream);
	return result ? stream_blame(stream, result, error) : 0;
}

static int store_gap(struct reader_store *store, const struct tapline_gap *gap,
		     struct tapline_error **error)
{
	struct tapline_recorder *recorder = (struct tapline_recorder *)store;
	struct stream_writer *stream = &recorder->asides[STREAM_LOSSES + gap->cause];

	if (!recorder->has_files)
		return 0;
	recorder->transcoder.lost += gap->count;
	return finish_aside(recorder, stream, stream_put_gap(stream, gap->time, gap->count), error);
}

static int store_notice(struct reader_store *store, const struct tapline_notice *notice,
			struct tapline_error **error)
{
	struct tapline_recorder *recorder = (struct tapline_recorder *)store;
	struct stream_writer *stream =
		&recorder->asides[notice->snapshot ? STREAM_SNAPSHOTS : STREAM_NOTICES];
	char *payload = recorder->transcoder.scratch;
	char *end = encode_notice(notice, payload, payload + STORED_EVENT_MAX);

	if (!recorder->has_files)
		return 0;
	return finish_aside(
		recorder, stream,
		end ? stream_put_event(stream, 0, notice->time, payload, end - payload) : -EMSGSIZE,
		error);
}

/* Writes all that is held back, and the names of the addresses so far. */
static int catch_up(struct tapline_recorder *recorder, struct tapline_error **error)
{
	const struct symbol_log *log = &recorder->transcoder.symbols;

	for (size_t i = 0; i < ASIDE_STREAMS; i++) {
		int result = stream_flush(&recorder->asides[i]);

		if (result)
			return stream_blame(&recorder->asides[i], result, error);
	}
	if (recorder->described_symbols == log->count)
		return 0;
	recorder->described_symbols = log->count;
	return metadata_write(&recorder->manifest, log, &recorder->directory, error);
}

/*
 * A hit that was writing when the hold began may still overwrite a packet, so this waits for it. The
 * wait is short, since a hit cannot be preempted.
 */
static uint64_t oldest_packet(const struct tapline_ring_state *state)
{
	uint64_t lost = __atomic_load_n(&state->lost, __ATOMIC_ACQUIRE);
	uint64_t head = __atomic_load_n(&state->head, __ATOMIC_ACQUIRE);

	while (head & TAPLINE_HEAD_BUSY &&
	       __atomic_load_n(&state->head, __ATOMIC_ACQUIRE) == head &&
	       __atomic_load_n(&state->lost, __ATOMIC_ACQUIRE) == lost)
		sched_yield();
	return __atomic_load_n(&state->oldest, __ATOMIC_ACQUIRE);
}

static void skip_overwritten(struct ring_reader *ring, struct track *track)
{
	uint64_t oldest = oldest_packet(ring->state);

	if (oldest <= ring->sequence)
		return;
	stream_skip_packets(&track->stream, oldest - ring->sequence);
	track->first_time = 0;
	ring->sequence = oldest;
	ring->released = oldest;
	ring->is_open = false;
}

static int mark_snapshot(struct tapline_recorder *recorder, uint64_t time, bool is_start,
			 struct tapline_error **error)
{
	char message[96];

	snprintf(message, sizeof(message), "snapshot %u %s", recorder->snapshots,
		 is_start ? "starts: from here on, no CPU's events have been overwritten" : "ends");
	return store_notice(&recorder->store,
			    &(struct tapline_notice){ .time = time,
						      .message = message,
						      .state = is_start ? "start" : "end",
						      .snapshot = recorder->snapshots },
			    error);
}

static int save_snapshot(struct tapline_recorder *recorder, uint64_t end,
			 struct tapline_error **error)
{
	struct merge *merge = &reader_of(recorder)->merge;
	uint64_t start = recorder->asides[STREAM_SNAPSHOTS].header.end;
	int result;

	if (!start)
		start = recorder->manifest.start;
	for (size_t i = 0; i < merge->count; i++) {
		recorder->tracks[i].first_time = start;
		skip_overwritten(&merge->rings[i], &recorder->tracks[i]);
	}
	result = store_rings(recorder, error);
	if (result)
		return result;
	for (size_t i = 0; i < merge->count; i++)
		if (recorder->tracks[i].first_time > start)
			start = recorder->tracks[i].first_time;
	recorder->snapshots++;
	result = mark_snapshot(recorder, start, true, error);
	if (!result)
		result = mark_snapshot(recorder, end, false, error);
	return result ? result : catch_up(recorder, error);
}

static int serve_request(struct tapline_recorder *recorder, struct tapline_error **error)
{
	struct reader *reader = reader_of(recorder);
	uint32_t limit = recorder->options.snapshots;
	int held = reader->engine->ops->hold(reader->engine, TAPLINE_HOLD_BEGIN);
	struct clock_pair now;
	int result = sample_clock(recorder, &now, error);

	if (result)
		return result;
	add_or_restart(&recorder->transcoder.clock, now);
	if (held)
		return held == -EAGAIN ?
			       0 :
			       reader->engine->ops->explain(error, held, "hold the rings");
	if (!limit || recorder->snapshots < limit)
		result = save_snapshot(recorder, now.ns, error);
	reader->merge.backlog = 0;
	held = reader->engine->ops->hold(reader->engine, TAPLINE_HOLD_END);
	return result || !held ? result :
				 reader->engine->ops->explain(error, held, "let go of the rings");
}

static int take(struct reader_store *store, struct tapline_error **error)
{
	struct tapline_recorder *recorder = (struct tapline_recorder *)store;
	int result;

	if (!recorder->has_files)
		return 0;
	recorder->was_read = true;
	result = (recorder->overwrites ? serve_request : store_rings)(recorder, error);
	if (result == -ENOSPC || result == -EDQUOT || result == -EFBIG)
		error_add_line(error, "What was written before can still be read.");
	return result;
}

static int make_streams(struct tapline_recorder *recorder)
{
	const struct merge *merge = &reader_of(recorder)->merge;
	uint32_t seed = recorder->manifest.seed;

	for (uint32_t i = 0; i < ASIDE_STREAMS; i++) {
		enum stream_kind kind = i < STREAM_LOSSES ? i : STREAM_LOSSES;

		stream_writer_init(&recorder->asides[i], &recorder->directory,
				   (struct stream_id){ kind, 0, i - kind }, seed);
	}
	for (size_t i = 0; i < merge->count; i++) {
		struct stream_id id = { STREAM_RING, merge->rings[i].cpu, merge->rings[i].level };
		struct track *track = APPEND(recorder->tracks, recorder->track_count);

		if (!track)
			return -ENOMEM;
		stream_writer_init(&track->stream, &recorder->directory, id, seed);
	}
	return 0;
}

static int make_files(struct tapline_recorder *recorder, struct tapline_error **error)
{
	int result = directory_clear(&recorder->directory, error);

	if (!result)
		result = manifest_write(&recorder->manifest, &recorder->directory, error);
	if (!result)
		result = metadata_write(&recorder->manifest, &recorder->transcoder.symbols,
					&recorder->directory, error);
	if (result)
		return result;
	if (make_streams(recorder))
		return error_no_memory(error);
	recorder->has_files = true;
	return 0;
}

static int begin(struct reader_store *store, struct tapline_error **error)
{
	struct tapline_recorder *recorder = (struct tapline_recorder *)store;

	return recorder->has_files ? 0 : make_files(recorder, error);
}

struct tapline_recorder *recorder_create(struct reader *reader)
{
	struct tapline_recorder *recorder = calloc(1, sizeof(*recorder));

	if (!recorder)
		return NULL;
	recorder->store = (struct reader_store){ begin, take, store_gap, store_notice };
	recorder->directory.fd = -1;
	recorder->transcoder.reader = reader;
	recorder->transcoder.symbols.directory = &recorder->directory;
	for (size_t i = 0; i < ASIDE_STREAMS; i++)
		recorder->asides[i].fd = -1;
	return recorder;
}

int recorder_start(struct tapline_recorder *recorder, const char *path,
		   struct tapline_error **error)
{
	struct manifest *manifest = &recorder->manifest;
	struct clock_pair now;
	int result = directory_claim(&recorder->directory, path, recorder->options.replace, error);

	if (!result)
		result = sample_clock(recorder, &now, error);
	if (result)
		return result;
	manifest->wall_start = clock_ns(CLOCK_REALTIME);
	clock_history_add(&recorder->transcoder.clock, now);
	manifest->start = now.ns;
	if (manifest_describe_machine(manifest) || transcoder_prepare(&recorder->transcoder))
		return error_no_memory(error);
	/* An earlier recording stays until the session is armed, which can still be refused. */
	if (!recorder->directory.holds_earlier)
		result = make_files(recorder, error);
	if (!result)
		reader_of(recorder)->store = &recorder->store;
	return result;
}

static struct stream_writer *stream_at(const struct tapline_recorder *recorder, size_t index)
{
	if (index < ASIDE_STREAMS)
		return (struct stream_writer *)&recorder->asides[index];
	index -= ASIDE_STREAMS;
	return index < recorder->track_count ? &recorder->tracks[index].stream : NULL;
}

int recorder_finish(struct tapline_recorder *recorder, const struct tapline_tally *tally,
		    struct tapline_error **error)
{
	struct stream_writer *stream;
	int result;

	/* It was never armed, and the directory still has the earlier recording. */
	if (!recorder->has_files)
		return 0;
	result = catch_up(recorder, error);
	for (size_t i = 0; !result && (stream = stream_at(recorder, i)); i++) {
		result = stream_writer_close(stream);
		if (result)
			stream_blame(stream, result, error);
	}
	return result ? result : counters_write(tally, &recorder->directory, error);
}

void tapline_recorder_destroy(struct tapline_recorder *recorder)
{
	struct stream_writer *stream;

	if (!recorder)
		return;
	for (size_t i = 0; (stream = stream_at(recorder, i)); i++)
		stream_writer_close(stream);
	transcoder_release(&recorder->transcoder);
	if (!recorder->was_read)
		directory_abandon(&recorder->directory);
	directory_close(&recorder->directory);
	manifest_release(&recorder->manifest);
	free(recorder->tracks);
	free(recorder->warning);
	free(recorder);
}

int tapline_recorder_snapshot(struct tapline_recorder *recorder)
{
	const struct reader *reader = reader_of(recorder);

	return reader->engine->ops->hold(reader->engine, TAPLINE_HOLD_ASK);
}

const char *tapline_recorder_warning(const struct tapline_recorder *recorder)
{
	return recorder->warning;
}

uint64_t tapline_recorder_number(const struct tapline_recorder *recorder,
				 enum tapline_recorder_number which)
{
	const struct stream_writer *stream;
	uint64_t bytes = 0;

	switch (which) {
	case TAPLINE_RECORDER_EVENTS:
		return recorder->transcoder.events;
	case TAPLINE_RECORDER_LOST:
		return recorder->transcoder.lost;
	case TAPLINE_RECORDER_SNAPSHOTS:
		return recorder->snapshots;
	case TAPLINE_RECORDER_BYTES:
		for (size_t i = 0; (stream = stream_at(recorder, i)); i++)
			bytes += stream->size;
	}
	return bytes;
}

/* ---- A recorder in a session ---- */

int tapline_session_add_trigger(struct tapline_session *session, const struct tapline_probe *probe,
				struct tapline_error **error)
{
	int result;

	if (!session->options.overwrite)
		return error_usage(error, -EINVAL, "a trigger needs a session that overwrites");
	result = session_add_to_rings(session, probe, TAPLINE_RING_TRIGGER, error);
	if (!result)
		session->entries[session->entry_count - 1].is_trigger = true;
	return result;
}

static int list_probes(struct manifest *manifest, const struct tapline_session *session)
{
	for (size_t id = 0; id < session->entry_count; id++) {
		struct listed_probe *listed = APPEND(manifest->probes, manifest->probe_count);

		if (!listed)
			return -ENOMEM;
		*listed = (struct listed_probe){ session->entries[id].probe,
						 session->entries[id].is_trigger, NO_FIELD };
	}
	manifest->ring_size = tapline_session_ring_size(session);
	return 0;
}

static bool needs_symbols(const struct manifest *manifest)
{
	for (size_t id = 0; id < manifest->probe_count; id++)
		if (probe_has_addresses(manifest->probes[id].probe))
			return true;
	return false;
}

static int load_lines(struct tapline_recorder *recorder, struct tapline_target *target)
{
	struct symbol_log *log = &recorder->transcoder.symbols;
	int result = 0;

	for (size_t id = 0; !result && id < recorder->manifest.probe_count; id++)
		result = live_namer_add_lines(&log->live, target,
					      recorder->manifest.probes[id].probe, &log->namer);
	return result;
}

/* A failure is only a warning, since addresses are worth recording even without their names. */
static int load_symbols(struct tapline_recorder *recorder, struct tapline_target *target)
{
	struct symbol_log *log = &recorder->transcoder.symbols;
	struct tapline_error *error = NULL;

	for (size_t id = 0; id < recorder->manifest.probe_count; id++)
		if (probe_has_cgroups(recorder->manifest.probes[id].probe))
			cgroup_paths_watch(&log->cgroups);
	if (!needs_symbols(&recorder->manifest))
		return 0;
	if (!live_namer_init(&log->live, target, &log->namer, &error))
		return load_lines(recorder, target);
	recorder->warning = strdup(tapline_error_message(error));
	tapline_error_destroy(error);
	return recorder->warning ? 0 : -ENOMEM;
}

int tapline_recorder_create(struct tapline_session *session, struct tapline_target *target,
			    const char *path, const struct tapline_recorder_options *options,
			    struct tapline_recorder **recorder, struct tapline_error **error)
{
	struct tapline_recorder *self;
	int result;

	*recorder = NULL;
	if (session->was_armed || session->reader.store)
		return error_usage(error, -EBUSY,
				   "a session takes one recorder, before it is armed");
	self = recorder_create(&session->reader);
	if (!self)
		return error_no_memory(error);
	self->session = session;
	self->overwrites = session->options.overwrite;
	if (copy_options(&self->options, sizeof(self->options), options))
		result = error_usage(error, -E2BIG, "this libtapline is too old for these options");
	else if (list_probes(&self->manifest, session) || load_symbols(self, target))
		result = error_no_memory(error);
	else
		result = recorder_start(self, path, error);
	if (result)
		tapline_recorder_destroy(self);
	else
		*recorder = self;
	return result;
}

int tapline_recorder_finish(struct tapline_recorder *recorder, struct tapline_error **error)
{
	struct tapline_tally *tally;
	int result = tapline_session_tally(recorder->session, &tally, error);

	if (!result)
		result = recorder_finish(recorder, tally, error);
	tapline_tally_destroy(tally);
	return result;
}
