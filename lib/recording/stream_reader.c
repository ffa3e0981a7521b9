// SPDX-License-Identifier: LGPL-2.1-or-later
#include "recording/stream_reader.h"

#include <inttypes.h>

#include "util/cleanup.h"

#define WORD sizeof(uint64_t)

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

static bool is_sound(const struct stream_reader *stream, const char *bytes, size_t available,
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

/* Adds what it has discarded to the gap at hand. False at the end of the file. */
static bool open_next_packet(struct stream_reader *stream)
{
	uint64_t offset = stream->next_offset;
	struct stored_packet packet;
	const char *bytes;
	size_t available;

	while ((available = look_at(stream, offset, &bytes)) &&
	       !is_sound(stream, bytes, available, &packet))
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

void stream_reject_event(struct stream_reader *stream)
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

bool stream_next_item(struct stream_reader *stream)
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

bool stream_first_item(struct stream_reader *stream, uint64_t from)
{
	while (open_next_packet(stream)) {
		bool has_events = stream->events.at != stream->events.end;

		/* Only in a ring does a gap last; elsewhere its time is when it was noticed. */
		if (stream->packet.begin < from && (has_events || stream->id.kind != STREAM_RING))
			stream->lost = 0;
		if (stream->packet.end >= from)
			break;
	}
	return stream->lost || stream_next_item(stream);
}
