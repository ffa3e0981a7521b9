// SPDX-License-Identifier: LGPL-2.1-or-later
#include "recording/stream_writer.h"

#include "util/cleanup.h"

#define FLUSH_SIZE ((size_t)128 * 1024)
#define BUFFER_SIZE (FLUSH_SIZE + STORED_PACKET_MAX + STREAM_SLACK)

void stream_writer_init(struct stream_writer *stream, const struct directory *directory,
			struct stream_id id, uint32_t seed)
{
	*stream = (struct stream_writer){
		.header = {
			.magic = CTF_MAGIC,
			.stream_class = id.kind == STREAM_RING ? CLASS_RING : CLASS_ASIDE,
			.instance = stream_instance(id),
			.cpu = id.kind == STREAM_RING ? (int32_t)id.cpu : NO_CPU,
		},
		.directory = directory,
		.id = id,
		.seed = seed,
		.fd = -1,
	};
}

int stream_writer_close(struct stream_writer *stream)
{
	int result = stream->fd >= 0 && close(stream->fd) && errno != EINTR ? -errno : 0;

	stream->fd = -1;
	free(TAKE(stream->buffer));
	return result;
}

/* Returns how much was written; errno says why, if that is not all. */
static size_t write_at(int fd, const char *bytes, size_t size, uint64_t offset)
{
	size_t done = 0;

	while (done < size) {
		ssize_t written = pwrite(fd, bytes + done, size - done, (off_t)(offset + done));

		if (written > 0)
			done += written;
		else if (!written || errno != EINTR)
			break;
	}
	return done;
}

static int overwrite(const struct stream_writer *stream, size_t from, size_t to, uint64_t offset)
{
	errno = EIO;
	return write_at(stream->fd, stream->buffer + from, to - from, offset + from) < to - from ?
		       -errno :
		       0;
}

static int write_closed_packets(struct stream_writer *stream)
{
	char name[STREAM_NAME_MAX];
	size_t size = stream->used, written;
	uint64_t whole;
	int result;

	if (!size)
		return 0;
	stream->used = 0;
	if (stream->fd < 0)
		stream->fd = directory_create_file(stream->directory,
						   stream_name(stream->id, name));
	if (stream->fd < 0)
		return stream->fd;
	errno = EIO;
	written = write_at(stream->fd, stream->buffer, size, stream->size);
	if (written == size) {
		stream->size += size;
		return 0;
	}
	result = -errno;
	whole = (stream->size + written) / BLOCK_BYTES * BLOCK_BYTES;
	if (whole > stream->size)
		stream->size = whole;
	return ftruncate(stream->fd, (off_t)stream->size) ? -errno : result;
}

static size_t left_in_block(const struct stream_writer *stream)
{
	return BLOCK_BYTES - (stream->size + stream->used) % BLOCK_BYTES;
}

/* Puts the header before a packet's events, and the checksum and padding behind them. */
static void seal(struct stream_writer *stream, char *packet, size_t content, size_t size)
{
	size_t summed = round_up_to(content, sizeof(uint64_t));
	struct checksum checksum;

	stream->header.content_bits = 8 * content;
	stream->header.packet_bits = 8 * size;
	memcpy(packet, &stream->header, sizeof(stream->header));
	memset(packet + content, 0, size - content);
	checksum = checksum_of(packet, summed, stream->seed);
	memcpy(packet + summed, &checksum, sizeof(checksum));
}

static void close_packet(struct stream_writer *stream, bool fill_block)
{
	char *packet = stream->buffer + stream->used;
	size_t content, size;

	if (!stream->at)
		return;
	content = stream->at - packet;
	size = round_up_to(content, sizeof(uint64_t)) + sizeof(struct checksum);
	if (fill_block || left_in_block(stream) - size < STORED_PACKET_MIN)
		size = left_in_block(stream);
	seal(stream, packet, content, size);
	stream->header.sequence++;
	stream->used += size;
	stream->at = NULL;
	stream->limit = NULL;
}

static int open_packet(struct stream_writer *stream, uint64_t time)
{
	int result = stream->used >= FLUSH_SIZE ? write_closed_packets(stream) : 0;

	if (!stream->buffer)
		stream->buffer = malloc(BUFFER_SIZE);
	if (result || !stream->buffer)
		return result ? result : -ENOMEM;
	stream->header.begin = time;
	stream->header.end = time;
	stream->at = stream->buffer + stream->used + sizeof(struct stored_packet);
	stream->limit = stream->at + (left_in_block(stream) - STORED_PACKET_MIN);
	return 0;
}

static int put_empty_packet(struct stream_writer *stream, uint64_t time, bool fill_block)
{
	int result = open_packet(stream, time);

	close_packet(stream, fill_block);
	return result;
}

static char *copy_event(char *out, uint64_t word, const void *payload, size_t size)
{
	return mempcpy(mempcpy(out, &word, sizeof(word)), payload, size);
}

/*
 * A packet of several blocks cannot be written in one step. So this appends empty packets, joins
 * them into one, fills in its padding, and only then gives it the header that covers the event.
 */
static int put_large_event(struct stream_writer *stream, uint32_t event_class, uint64_t time,
			   const void *payload, size_t size)
{
	size_t total = round_up_to(STORED_PACKET_MIN + sizeof(uint64_t) + size, BLOCK_BYTES);
	uint64_t offset = stream->size + stream->used;
	uint64_t sequence = stream->header.sequence;
	int result = 0;
	char *end;

	for (size_t at = 0; !result && at < total; at += BLOCK_BYTES)
		result = put_empty_packet(stream, time, true);
	if (!result)
		result = write_closed_packets(stream);
	if (result)
		return result;
	stream->header.sequence = sequence;
	seal(stream, stream->buffer, sizeof(struct stored_packet), total);
	result = overwrite(stream, 0, BLOCK_BYTES, offset);
	end = copy_event(stream->buffer + sizeof(struct stored_packet),
			 event_word(event_class, time), payload, size);
	seal(stream, stream->buffer, end - stream->buffer, total);
	stream->header.sequence++;
	if (!result)
		result = overwrite(stream, BLOCK_BYTES, total, offset);
	return result ? result : overwrite(stream, 0, BLOCK_BYTES, offset);
}

static uint64_t not_before_latest(const struct stream_writer *stream, uint64_t time)
{
	return time > stream->header.end ? time : stream->header.end;
}

int stream_put_event(struct stream_writer *stream, uint32_t event_class, uint64_t time,
		     const void *payload, size_t size)
{
	size_t needed = sizeof(uint64_t) + size;
	int result = 0;

	if (needed > STORED_EVENT_MAX)
		return -EMSGSIZE;
	time = not_before_latest(stream, time);
	if (stream->at && needed > (size_t)(stream->limit - stream->at))
		close_packet(stream, true);
	else if (time - stream->header.begin >= TIME_RANGE)
		close_packet(stream, false);
	if (!stream->at) {
		size_t left = left_in_block(stream);

		if (left < BLOCK_BYTES && STORED_PACKET_MIN + needed > left)
			result = put_empty_packet(stream, time, true);
		if (!result && STORED_PACKET_MIN + needed > BLOCK_BYTES)
			return put_large_event(stream, event_class, time, payload, size);
		if (!result)
			result = open_packet(stream, time);
		if (result)
			return result;
	}
	stream->at = copy_event(stream->at, event_word(event_class, time), payload, size);
	stream->header.end = time;
	return 0;
}

int stream_put_gap(struct stream_writer *stream, uint64_t time, uint64_t count)
{
	int result = 0;

	time = not_before_latest(stream, time);
	close_packet(stream, false);
	/* CTF readers count the difference between two packets. */
	if (!stream->header.sequence)
		result = put_empty_packet(stream, time, false);
	stream->header.discarded += count;
	return result ? result : put_empty_packet(stream, time, false);
}

int stream_flush(struct stream_writer *stream)
{
	close_packet(stream, false);
	return write_closed_packets(stream);
}

int stream_blame(const struct stream_writer *stream, int code, struct tapline_error **error)
{
	char name[STREAM_NAME_MAX];

	return directory_blame(stream->directory, stream_name(stream->id, name), code, error);
}
