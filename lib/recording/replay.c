// SPDX-License-Identifier: LGPL-2.1-or-later
/* Reads a recording's streams in time order. Its memory depends only on how many they are. */
#include <inttypes.h>

#include "recording/encoding.h"
#include "recording/recording.h"
#include "util/cleanup.h"

/* ---- One stream, an item at a time, stepping over whatever is damaged ---- */

#define WORD sizeof(uint64_t)
#define STREAM_WINDOW ((size_t)64 * 1024)

/* Set the first four members and zero the rest. It keeps no file open. */
struct stream_reader {
	const struct directory *directory;
	struct stream_id id;
	uint32_t seed;
	struct damage *damage;

	/* The item: a gap if @lost is not 0, else an event whose payload starts @events. */
	uint64_t time;
	uint64_t lost;
	uint32_t event_class;
	struct stored_bytes events;

	struct stored_packet packet; /* the latest that was valid */
	uint64_t packet_offset;
	uint64_t next_offset; /* 0 before the first packet */
	uint64_t event_time; /* of that packet's latest event, or its start */

	uint64_t window_offset;
	size_t window_size;
	bool window_has_end;
	char window[STREAM_WINDOW];
};

static void note_bytes(struct stream_reader *stream, uint64_t from, uint64_t to)
{
	char name[STREAM_NAME_MAX];

	damage_note(stream->damage, "%s: bytes %" PRIu64 " to %" PRIu64 " are left out",
		    stream_name(stream->id, name), from, to - 1);
}

static void move_window(struct stream_reader *stream, uint64_t offset)
{
	char name[STREAM_NAME_MAX];
	AUTO_CLOSE int fd = directory_open_file(stream->directory, stream_name(stream->id, name));
	int result = fd < 0 ? fd : 0;

	stream->window_offset = offset;
	stream->window_size = 0;
	while (!result && !stream->window_has_end && stream->window_size < STREAM_WINDOW) {
		ssize_t size = pread(fd, stream->window + stream->window_size,
				     STREAM_WINDOW - stream->window_size,
				     (off_t)(offset + stream->window_size));

		if (size >= 0)
			stream->window_size += size;
		else if (errno != EINTR)
			result = -errno;
		stream->window_has_end = !size;
	}
	if (!result)
		return;
	stream->window_has_end = true;
	damage_note(stream->damage, "%s: cannot be read from byte %" PRIu64 " on: %s", name,
		    offset + stream->window_size, strerror(-result));
}

/* Returns how many bytes there are at @offset: enough for any packet, unless the file ends. */
static size_t look_at(struct stream_reader *stream, uint64_t offset, const char **bytes)
{
	uint64_t end = stream->window_offset + stream->window_size;

	if (!stream->window_has_end && offset + STORED_PACKET_MAX > end)
		move_window(stream, offset);
	end = stream->window_offset + stream->window_size;
	*bytes = stream->window + (offset - stream->window_offset);
	return end - offset;
}

static bool follows_on(const struct stream_reader *stream, const struct stored_packet *packet)
{
	const struct stored_packet *last = &stream->packet;
	const struct stream_id *id = &stream->id;

	if (packet->stream_class != (id->kind == STREAM_RING ? CLASS_RING : CLASS_ASIDE) ||
	    packet->instance != stream_instance(*id))
		return false;
	return (!last->magic || packet->sequence > last->sequence) && packet->begin >= last->end &&
	       packet->end >= packet->begin && packet->discarded >= last->discarded;
}

static bool packet_is_valid(const struct stream_reader *stream, const char *bytes, size_t available,
			    struct stored_packet *packet)
{
	size_t size, summed;
	struct checksum checksum;

	if (available < STORED_PACKET_MIN)
		return false;
	memcpy(packet, bytes, sizeof(*packet));
	size = packet->packet_bits / 8;
	summed = round_up_to(packet->content_bits / 8, WORD);
	if (packet->magic != CTF_MAGIC || size % WORD || size > STORED_PACKET_MAX ||
	    size > available || packet->content_bits / 8 < sizeof(*packet) ||
	    summed + sizeof(checksum) > size || !follows_on(stream, packet))
		return false;
	checksum = checksum_of(bytes, summed, stream->seed);
	return !memcmp(bytes + summed, &checksum, sizeof(checksum));
}

/* Adds the losses that the packet reports to stream->lost. False at the end of the file. */
static bool open_next_packet(struct stream_reader *stream)
{
	uint64_t offset = stream->next_offset;
	struct stored_packet packet;
	const char *bytes;
	size_t available;

	while ((available = look_at(stream, offset, &bytes)) &&
	       !packet_is_valid(stream, bytes, available, &packet))
		offset += available < WORD ? available : WORD;
	if (offset > stream->next_offset)
		note_bytes(stream, stream->next_offset, offset);
	stream->next_offset = offset;
	stream->events = (struct stored_bytes){ 0 };
	if (!available)
		return false;
	if (!stream->lost)
		stream->time = packet.begin;
	stream->lost += packet.discarded - stream->packet.discarded;
	stream->packet = packet;
	stream->packet_offset = offset;
	stream->next_offset += packet.packet_bits / 8;
	stream->event_time = packet.begin;
	stream->events = (struct stored_bytes){ bytes + sizeof(packet),
						bytes + packet.content_bits / 8 };
	return true;
}

/* Gives up on the rest of the packet, whose event is malformed. */
static void stream_reject_event(struct stream_reader *stream)
{
	char name[STREAM_NAME_MAX];

	damage_note(stream->damage, "%s: the packet at byte %" PRIu64 " has a malformed event",
		    stream_name(stream->id, name), stream->packet_offset);
	stream->events.at = stream->events.end;
}

static bool open_event(struct stream_reader *stream)
{
	uint64_t word, elapsed;

	if ((size_t)(stream->events.end - stream->events.at) < sizeof(word))
		return false;
	memcpy(&word, stream->events.at, sizeof(word));
	stream->events.at += sizeof(word);
	elapsed = ((word >> CLASS_BITS) - stream->event_time) % TIME_RANGE;
	if (elapsed > stream->packet.end - stream->event_time)
		return false;
	stream->event_time += elapsed;
	stream->time = stream->event_time;
	stream->event_class = word % (1U << CLASS_BITS);
	return true;
}

/* Returns whether there is one. The caller has taken the last event's payload out of @events. */
static bool stream_next_item(struct stream_reader *stream)
{
	stream->lost = 0;
	while (!stream->lost) {
		if (stream->events.at == stream->events.end) {
			if (!open_next_packet(stream))
				return false;
		} else if (open_event(stream)) {
			break;
		} else {
			stream_reject_event(stream);
		}
	}
	return true;
}

/* Skips the packets that end before @from, but keeps a gap that is still open at that time. */
static bool stream_first_item(struct stream_reader *stream, uint64_t from)
{
	while (open_next_packet(stream)) {
		bool has_events = stream->events.at != stream->events.end;

		/* A ring's gap lasts until its next event. Any other has only the time it was noticed. */
		if (stream->packet.begin < from && (has_events || stream->id.kind != STREAM_RING))
			stream->lost = 0;
		if (stream->packet.end >= from)
			break;
	}
	return stream->lost || stream_next_item(stream);
}

/* ---- The merge ---- */

struct replay {
	struct tapline_recording *recording;
	struct tapline_handlers handlers;
	struct damage damage;
	struct stream_reader **heap; /* those with an item, the oldest on top */
	size_t count;
	struct decoded_event decoded;
};

static bool has_cpu(const struct selection *selection, unsigned int cpu)
{
	return !selection->has_cpus || cpus_has(&selection->cpus, cpu);
}

/* The earliest time of anything but the selected events. */
static uint64_t earliest(const struct selection *selection)
{
	return selection->keeps_evidence ? 0 : selection->from;
}

static int add_stream(void *context, const char *name)
{
	struct replay *replay = context;
	const struct tapline_recording *recording = replay->recording;
	const struct selection *selection = &recording->selection;
	AUTO_FREE struct stream_reader *stream = NULL;
	struct stream_reader **slot;
	struct stream_id id;

	if (!stream_parse_name(name, &id) ||
	    (id.kind == STREAM_RING && !selection->keeps_evidence && !has_cpu(selection, id.cpu)))
		return 0;
	stream = calloc(1, sizeof(*stream));
	if (!stream)
		return -ENOMEM;
	stream->directory = &recording->directory;
	stream->id = id;
	stream->seed = recording->manifest.seed;
	stream->damage = &replay->damage;
	if (!stream_first_item(stream, earliest(selection)))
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

/* A gap does not say which events were lost, so it is shown whichever events are selected. */
static int hand_over_gap(struct replay *replay, const struct stream_reader *stream)
{
	struct tapline_gap gap = { stream->time, stream->lost, (int)stream->id.cpu,
				   TAPLINE_LOSS_RING_FULL, stream->id.number };

	if (stream->id.kind != STREAM_RING) {
		gap.level = 0;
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
	if (!replay->handlers.notice || notice.time < earliest(&replay->recording->selection))
		return 0;
	return replay->handlers.notice(replay->handlers.context, &notice);
}

static int hand_over_event(struct replay *replay, struct stream_reader *stream)
{
	struct tapline_recording *recording = replay->recording;
	const struct selection *selection = &recording->selection;
	struct decoded_event *decoded = &replay->decoded;
	struct tapline_event event = { stream->time, stream->id.cpu,   &decoded->task,
				       NULL,	     &decoded->record, stream->id.number };
	uint32_t id;

	if (!decode_event(&recording->manifest, stream->event_class, &stream->events, decoded)) {
		stream_reject_event(stream);
		return 0;
	}
	id = decoded->record.header.id;
	event.probe = recording->manifest.probes[id].probe;
	if (!replay->handlers.event)
		return 0;
	if (!(selection->keeps_evidence && event.probe->is_evidence) &&
	    (event.time < selection->from || !has_cpu(selection, event.cpu) ||
	     (selection->probes && !selection->probes[id])))
		return 0;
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
