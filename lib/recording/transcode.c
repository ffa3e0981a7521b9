// SPDX-License-Identifier: LGPL-2.1-or-later
#include "recording/transcode.h"

#include "recording/encoding.h"
#include "util/cleanup.h"

/* Packets are handed back once they make up this fraction of their ring. */
#define RELEASE_FRACTION 8

/* A header that no record has, since flags above the first are not in use. */
#define NOT_PLAIN UINT64_MAX

/* For the quick copy. A record is plain if its fields are all numbers, and all could be read. */
struct plain_layout {
	uint64_t header; /* as a word; or NOT_PLAIN */
	uint64_t stored_size; /* of the fields */
	uint64_t event_class;
	size_t field_count;
	uint16_t *offsets; /* of the stored fields */
	bool has_names_to_log; /* addresses or cgroups */
};

/* The task as each of its events repeats it, padded so that a copy takes a fixed size. */
struct stored_task {
	char bytes[32];
};

_Static_assert(STORED_TASK_MAX <= sizeof(struct stored_task), "a task must fit");
_Static_assert(sizeof(struct stored_task) <= STREAM_SLACK, "copies must stay in the buffer");

static int describe_layout(const struct record_layout *layout, uint32_t id,
			   struct plain_layout *plain)
{
	struct tapline_record_header header = { .id = id, .size = layout->fixed_size };

	plain->header = NOT_PLAIN;
	plain->has_names_to_log = layout->probe && (probe_has_addresses(layout->probe) ||
						    probe_has_cgroups(layout->probe));
	if (!layout->probe || layout->has_refs || plain->has_names_to_log)
		return 0;
	plain->field_count = layout->probe->field_count;
	plain->offsets = calloc(plain->field_count + 1, sizeof(*plain->offsets));
	if (!plain->offsets)
		return -ENOMEM;
	for (size_t i = 0; i < plain->field_count; i++) {
		plain->offsets[i] = plain->stored_size;
		plain->stored_size += layout->probe->fields[i].size;
	}
	memcpy(&plain->header, &header, sizeof(header));
	plain->event_class = 2 * (uint64_t)id;
	return 0;
}

int transcoder_prepare(struct transcoder *transcoder)
{
	const struct record_layouts *layouts = &transcoder->reader->layouts;
	int result = 0;

	/* One more, with a header of 0, ends the array. */
	transcoder->plain = calloc(layouts->count + 1, sizeof(*transcoder->plain));
	if (!transcoder->plain)
		return -ENOMEM;
	for (size_t id = 0; !result && id < layouts->count; id++)
		result = describe_layout(&layouts->by_id[id], id, &transcoder->plain[id]);
	return result;
}

void transcoder_release(struct transcoder *transcoder)
{
	for (struct plain_layout *plain = transcoder->plain; plain && plain->header; plain++)
		free(plain->offsets);
	free(transcoder->plain);
	symbol_log_close(&transcoder->symbols);
}

/* Records of one task that one clock_line converts, and the room for them in one packet. */
struct stretch {
	const char *in;
	const char *in_end;
	char *out;
	const char *out_end;
	uint64_t latest;
	struct clock_line line;
	struct stored_task task;
	size_t task_size;
};

/* Copies records for as long as they have this layout. Returns how many. */
static __always_inline size_t copy_run(struct stretch *stretch, const struct plain_layout *plain,
				       size_t field_count)
{
	const struct clock_line line = stretch->line;
	const struct stored_task task = stretch->task;
	const size_t prefix = sizeof(uint64_t) + stretch->task_size;
	const size_t out_size = prefix + plain->stored_size;
	const size_t in_size = sizeof(struct tapline_record) + field_count * sizeof(uint64_t);
	const char *in = stretch->in, *last_in = stretch->in_end - in_size;
	const char *last_out = stretch->out_end - out_size;
	uint64_t latest = stretch->latest;
	char *out = stretch->out;
	size_t count = 0;

	for (; in <= last_in && out <= last_out; in += in_size, out += out_size, count++) {
		const uint64_t *words = (const uint64_t *)in;
		uint64_t time, word;

		if (words[0] != plain->header || !clock_line_covers(&line, words[1]))
			break;
		time = clock_line_convert(&line, words[1]);
		if (time < latest)
			break;
		latest = time;
		word = event_word(0, time) | plain->event_class;
		memcpy(out, &word, sizeof(word));
		memcpy(out + sizeof(word), &task, sizeof(task));
		/* Each field's unused bytes are overwritten by whatever comes next. */
#pragma GCC unroll 4
		for (size_t i = 0; i < field_count; i++)
			memcpy(out + prefix + (i ? plain->offsets[i] : 0), &words[2 + i],
			       sizeof(uint64_t));
	}
	stretch->in = in;
	stretch->out = out;
	stretch->latest = latest;
	return count;
}

static __always_inline size_t copy_run_of_any_width(struct stretch *stretch,
						    const struct plain_layout *plain)
{
	switch (plain->field_count) {
	case 0:
		return copy_run(stretch, plain, 0);
	case 1:
		return copy_run(stretch, plain, 1);
	case 2:
		return copy_run(stretch, plain, 2);
	case 3:
		return copy_run(stretch, plain, 3);
	case 4:
		return copy_run(stretch, plain, 4);
	default:
		return copy_run(stretch, plain, plain->field_count);
	}
}

/* Goes on from the record just stored, and leaves whatever is not plain to store_record(). */
static void copy_plain_records(struct transcoder *transcoder, struct packet_cursor *packet,
			       struct stream_writer *stream, const struct clock_line *line)
{
	struct record_layouts *layouts = &transcoder->reader->layouts;
	struct stretch stretch = {
		.in = packet->bytes + packet->at,
		.in_end = packet->bytes + packet->end,
		.out = stream->at,
		.out_end = stream->limit,
		.latest = stream->header.end,
		.line = *line,
	};

	stretch.task_size = encode_task(&packet->task, stretch.task.bytes) - stretch.task.bytes;
	while (stretch.in < stretch.in_end) {
		uint32_t id = ((const struct tapline_record_header *)stretch.in)->id;
		size_t count;

		if (id >= layouts->count || transcoder->plain[id].header == NOT_PLAIN)
			break;
		count = copy_run_of_any_width(&stretch, &transcoder->plain[id]);
		if (!count)
			break;
		layouts->by_id[id].seen += count;
		transcoder->events += count;
	}
	packet->at = stretch.in - packet->bytes;
	stream->at = stretch.out;
	stream->header.end = stretch.latest;
}

/* Whether the open packet could take any time on the line. */
static bool line_fits_packet(const struct clock_line *line, const struct stream_writer *stream)
{
	return stream->at &&
	       clock_line_convert(line, line->start.ticks + line->span) - stream->header.begin <
		       TIME_RANGE;
}

static int store_record(struct transcoder *transcoder, struct ring_reader *ring,
			struct track *track, const struct clock_line *line,
			struct tapline_error **error)
{
	uint32_t id = ring->item.record->header.id;
	struct record_layout *layout = &transcoder->reader->layouts.by_id[id];
	const struct plain_layout *plain = &transcoder->plain[id];
	uint64_t time = clock_line_convert(line, ring->item.record->time);
	const struct tapline_record *record = record_resolve(layout->probe, ring->item.record, time,
							     &transcoder->reader->resolved);
	bool has_marks = record_needs_marks(layout->probe, record);
	struct stream_writer *stream = &track->stream;
	char *payload = transcoder->scratch;
	char *end = encode_fields(layout->probe, record, has_marks,
				  encode_task(&ring->packet.task, payload),
				  payload + STORED_EVENT_MAX);
	int result = 0;

	if (!end)
		return reader_blame(transcoder->reader, ring, -EBADMSG, error);
	if (plain->has_names_to_log)
		result = symbol_log_note(&transcoder->symbols, layout->probe, record, time);
	if (result)
		return directory_blame(stream->directory, SYMBOLS_FILE, result, error);
	result = stream_put_event(stream, 2 * id + has_marks, time, payload, end - payload);
	if (result)
		return stream_blame(stream, result, error);
	layout->seen++;
	transcoder->events++;
	if (!track->first_time)
		track->first_time = stream->header.end;
	if (plain->header != NOT_PLAIN && !transcoder->reader->max_events &&
	    line_fits_packet(line, stream))
		copy_plain_records(transcoder, &ring->packet, stream, line);
	return 0;
}

static int store_gap(struct transcoder *transcoder, const struct ring_item *gap,
		     struct stream_writer *stream, const struct clock_line *line,
		     struct tapline_error **error)
{
	int result = stream_put_gap(stream, clock_line_convert(line, gap->time), gap->lost);

	transcoder->reader->marked[TAPLINE_LOSS_RING_FULL] += gap->lost;
	transcoder->lost += gap->lost;
	return result ? stream_blame(stream, result, error) : 0;
}

static int hand_back(struct merge *merge, struct ring_reader *ring, uint64_t least)
{
	return ring->sequence - ring->released < least ? 0 : merge_release(merge, ring);
}

int transcode_ring(struct transcoder *transcoder, struct ring_reader *ring, struct track *track,
		   struct tapline_error **error)
{
	uint64_t batch = ring->size / TAPLINE_PACKET_SIZE / RELEASE_FRACTION + 1;
	struct reader *reader = transcoder->reader;
	struct clock_line line = { 0 };
	int result;

	for (;;) {
		result = ring_advance(ring, &reader->layouts);
		if (!result)
			result = hand_back(&reader->merge, ring, ring->has_item ? batch : 1);
		if (result)
			return reader_blame(reader, ring, result, error);
		if (!ring->has_item)
			break;
		if (!clock_line_covers(&line, ring->item.time))
			line = clock_history_find(&transcoder->clock, ring->item.time);
		result = ring->item.record ?
				 store_record(transcoder, ring, track, &line, error) :
				 store_gap(transcoder, &ring->item, &track->stream, &line, error);
		if (result)
			return result;
	}
	result = stream_flush(&track->stream);
	return result ? stream_blame(&track->stream, result, error) : 0;
}

int transcode_in_order(struct transcoder *transcoder, struct track *tracks,
		       struct tapline_error **error)
{
	struct reader *reader = transcoder->reader;
	struct merge *merge = &reader->merge;
	const struct ring_reader *next;
	int result;

	while ((result = merge_next(merge, &next)) > 0) {
		struct clock_line line = clock_history_find(&transcoder->clock, next->item.time);
		const struct tapline_record *record = next->item.record;
		size_t index = next - merge->rings;

		if (record && !reader_admits(reader, &reader->layouts.by_id[record->header.id]))
			continue;
		result = record ? store_record(transcoder, &merge->rings[index], &tracks[index],
					       &line, error) :
				  store_gap(transcoder, &next->item, &tracks[index].stream, &line,
					    error);
		if (result)
			return result;
	}
	if (!result)
		result = merge_end(merge);
	if (result)
		return reader_blame(reader, merge->culprit, result, error);
	for (size_t i = 0; i < merge->count; i++) {
		result = stream_flush(&tracks[i].stream);
		if (result)
			return stream_blame(&tracks[i].stream, result, error);
	}
	return 0;
}
