// SPDX-License-Identifier: LGPL-2.1-or-later
/* Merges a recording's streams in time order. Its memory depends only on how many they are. */
#include "recording/recording.h"
#include "recording/stream_reader.h"
#include "util/cleanup.h"

struct replay {
	struct tapline_recording *recording;
	struct tapline_handlers handlers;
	struct damage damage;
	struct stream_reader **heap; /* those with an item, the oldest on top */
	size_t count;
	struct decoded_event decoded;
};

static int add_stream(void *context, const char *name)
{
	struct replay *replay = context;
	const struct tapline_recording *recording = replay->recording;
	const struct selection *selection = &recording->selection;
	AUTO_FREE struct stream_reader *stream = NULL;
	struct stream_reader **slot;
	struct stream_id id;

	if (!stream_parse_name(name, &id) ||
	    (id.kind == STREAM_RING && selection->has_cpus && !cpus_has(&selection->cpus, id.cpu)))
		return 0;
	stream = calloc(1, sizeof(*stream));
	if (!stream)
		return -ENOMEM;
	stream->directory = &recording->directory;
	stream->id = id;
	stream->seed = recording->manifest.seed;
	stream->damage = &replay->damage;
	if (!stream_first_item(stream, selection->from))
		return 0;
	slot = APPEND(replay->heap, replay->count);
	if (!slot)
		return -ENOMEM;
	*slot = TAKE(stream);
	return 0;
}

static bool comes_first(const struct stream_reader *one, const struct stream_reader *other)
{
	if (one->time != other->time)
		return one->time < other->time;
	if (one->id.kind != other->id.kind)
		return one->id.kind < other->id.kind;
	return stream_instance(one->id) < stream_instance(other->id);
}

static void sift_down(struct replay *replay, size_t at)
{
	struct stream_reader **heap = replay->heap;
	struct stream_reader *stream = heap[at];

	for (size_t child; (child = 2 * at + 1) < replay->count; at = child) {
		if (child + 1 < replay->count && comes_first(heap[child + 1], heap[child]))
			child++;
		if (comes_first(stream, heap[child]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = stream;
}

/* Which events were lost is not known, so a choice of events hides no gap. */
static int hand_over_gap(struct replay *replay, const struct stream_reader *stream)
{
	struct tapline_gap gap = { stream->time, stream->lost, (int)stream->id.cpu,
				   TAPLINE_LOSS_RING_FULL };

	if (stream->id.kind != STREAM_RING) {
		gap.cpu = NO_CPU;
		gap.cause = stream->id.number;
	}
	return replay->handlers.gap ? replay->handlers.gap(replay->handlers.context, &gap) : 0;
}

static int hand_over_notice(struct replay *replay, struct stream_reader *stream)
{
	struct tapline_notice notice = { .time = stream->time };

	if (stream->event_class || !decode_notice(&stream->events, &notice)) {
		stream_reject_event(stream);
		return 0;
	}
	if (!replay->handlers.notice || notice.time < replay->recording->selection.from)
		return 0;
	return replay->handlers.notice(replay->handlers.context, &notice);
}

static int hand_over_event(struct replay *replay, struct stream_reader *stream)
{
	struct tapline_recording *recording = replay->recording;
	const struct selection *selection = &recording->selection;
	struct decoded_event *decoded = &replay->decoded;
	struct tapline_event event = { stream->time, stream->id.cpu, &decoded->task, NULL,
				       &decoded->record };
	uint32_t id;

	if (!decode_event(&recording->manifest, stream->event_class, &stream->events, decoded)) {
		stream_reject_event(stream);
		return 0;
	}
	id = decoded->record.header.id;
	if (!replay->handlers.event || event.time < selection->from ||
	    (selection->probes && !selection->probes[id]))
		return 0;
	event.probe = recording->manifest.probes[id].probe;
	recording->symbols.now = event.time;
	return replay->handlers.event(replay->handlers.context, &event);
}

static int hand_over_all(struct replay *replay)
{
	for (size_t at = replay->count / 2; at--;)
		sift_down(replay, at);
	while (replay->count && replay->heap[0]->time <= replay->recording->selection.to) {
		struct stream_reader *stream = replay->heap[0];
		int result;

		if (stream->lost)
			result = hand_over_gap(replay, stream);
		else if (stream->id.kind == STREAM_RING)
			result = hand_over_event(replay, stream);
		else
			result = hand_over_notice(replay, stream);
		if (result)
			return result;
		if (!stream_next_item(stream)) {
			replay->heap[0] = replay->heap[--replay->count];
			free(stream);
		}
		if (replay->count > 1)
			sift_down(replay, 0);
	}
	return 0;
}

int tapline_recording_read(struct tapline_recording *recording,
			   const struct tapline_handlers *handlers, struct tapline_error **error)
{
	const char *path = recording->directory.path;
	AUTO_FREE struct replay *replay = NULL;
	struct tapline_handlers ours;
	int result;

	if (copy_options(&ours, sizeof(ours), handlers))
		return error_usage(error, -E2BIG, "this libtapline is too old for these handlers");
	replay = calloc(1, sizeof(*replay));
	if (!replay)
		return error_no_memory(error);
	replay->handlers = ours;
	replay->recording = recording;
	replay->damage = recording->damage;
	result = directory_visit(&recording->directory, add_stream, replay);
	if (result)
		error_system(error, result, "cannot read %s: %s", path, strerror(-result));
	else
		result = hand_over_all(replay);
	for (size_t i = 0; i < replay->count; i++)
		free(replay->heap[i]);
	free(replay->heap);
	return result ? result : damage_explain(&replay->damage, path, error);
}
