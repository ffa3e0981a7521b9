// SPDX-License-Identifier: LGPL-2.1-or-later
#include "recording/decode.h"

#define WORD sizeof(uint64_t)

/* Once it has failed, all that it takes is 0 or "". */
struct decoder {
	struct stored_bytes *in;
	bool has_marks;
	bool has_failed;
	struct decoded_event *event;
	size_t size; /* of the record so far */
	__u64 faults[TAPLINE_FAULT_WORDS];
};

static const char *take_bytes(struct decoder *decoder, size_t size)
{
	const char *bytes = decoder->in->at;

	decoder->has_failed |= size > (size_t)(decoder->in->end - bytes);
	if (decoder->has_failed)
		return NULL;
	decoder->in->at += size;
	return bytes;
}

static uint64_t take_integer(struct decoder *decoder, size_t size)
{
	const char *bytes = take_bytes(decoder, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return value;
}

static const char *take_text(struct decoder *decoder, size_t *length)
{
	const char *text;

	*length = strnlen(decoder->in->at, decoder->in->end - decoder->in->at);
	text = take_bytes(decoder, *length + 1);
	if (!text)
		*length = 0;
	return text ? text : "";
}

/* As a ref's flags. */
static uint32_t take_mark(struct decoder *decoder)
{
	uint64_t mark = decoder->has_marks ? take_integer(decoder, 1) : MARK_WHOLE;

	decoder->has_failed |= mark > MARK_UNREADABLE;
	return mark == MARK_CUT ? TAPLINE_REF_CUT : mark == MARK_UNREADABLE ? TAPLINE_REF_FAULT : 0;
}

/* Makes room at the record's end, with a NUL behind it, and copies @bytes there if it has any. */
static struct tapline_ref append(struct decoder *decoder, const char *bytes, size_t size,
				 uint32_t flags)
{
	struct tapline_ref ref = { decoder->size, size, flags };
	size_t room = round_up_to(size + 1, WORD);

	decoder->has_failed |= decoder->size + room + sizeof(decoder->faults) >
			       sizeof(decoder->event->bytes);
	if (decoder->has_failed)
		return (struct tapline_ref){ 0 };
	if (bytes)
		memcpy(decoder->event->bytes + ref.offset, bytes, size);
	decoder->event->bytes[ref.offset + size] = '\0';
	decoder->size += room;
	return ref;
}

static struct tapline_ref take_string(struct decoder *decoder, uint32_t flags)
{
	size_t length;
	const char *text;

	if (flags & TAPLINE_REF_FAULT)
		return (struct tapline_ref){ .flags = flags };
	text = take_text(decoder, &length);
	return append(decoder, text, length, flags);
}

static struct tapline_ref take_strings(struct decoder *decoder, uint32_t flags)
{
	size_t count = take_integer(decoder, sizeof(uint16_t));
	struct tapline_ref refs = append(decoder, NULL, count * sizeof(refs), flags);

	for (size_t at = 0; at < refs.size; at += sizeof(refs)) {
		struct tapline_ref text = take_string(decoder, take_mark(decoder));

		memcpy(decoder->event->bytes + refs.offset + at, &text, sizeof(text));
	}
	return refs;
}

static struct tapline_ref take_ref(struct decoder *decoder, const struct field *field,
				   uint32_t flags)
{
	size_t size;

	if (field->format == FIELD_STRING)
		return (field->is_array ? take_strings : take_string)(decoder, flags);
	size = take_integer(decoder, sizeof(uint16_t)) * field->size;
	return append(decoder, take_bytes(decoder, size), size, flags);
}

static void take_field(struct decoder *decoder, const struct field *field, size_t index)
{
	char *slot = decoder->event->bytes + sizeof(struct tapline_record) + index * WORD;
	uint32_t flags = take_mark(decoder);
	uint64_t word = 0;

	if (flags & TAPLINE_REF_FAULT) {
		decoder->event->record.header.flags = TAPLINE_RECORD_FAULTS;
		tapline_faults_set(decoder->faults, index);
	} else if (field_is_ref(field)) {
		struct tapline_ref ref = take_ref(decoder, field, flags);

		memcpy(&word, &ref, sizeof(word));
	} else {
		word = take_integer(decoder, field->size);
	}
	memcpy(slot, &word, sizeof(word));
}

static void take_task(struct decoder *decoder, struct task *task)
{
	const char *comm;
	size_t length;

	*task = (struct task){ 0 };
	task->pid = take_integer(decoder, sizeof(task->pid));
	task->tid = take_integer(decoder, sizeof(task->tid));
	comm = take_text(decoder, &length);
	decoder->has_failed |= length > COMM_SIZE;
	if (decoder->has_failed)
		return;
	memcpy(task->comm, comm, length);
	task->comm_length = length;
}

bool decode_event(const struct manifest *manifest, uint32_t event_class, struct stored_bytes *in,
		  struct decoded_event *event)
{
	struct decoder decoder = { .in = in, .has_marks = event_class % 2, .event = event };
	const struct listed_probe *listed;
	size_t count;

	if (event_class / 2 >= manifest->probe_count)
		return false;
	listed = &manifest->probes[event_class / 2];
	count = listed->probe->field_count + (listed->implied_at != NO_FIELD);
	decoder.size = sizeof(event->record) + count * WORD;
	event->record.header = (struct tapline_record_header){ .id = event_class / 2 };
	take_task(&decoder, &event->task);
	for (size_t stored = 0; stored < count; stored++) {
		size_t index = stored == listed->implied_at ?
				       count - 1 :
				       stored - (stored > listed->implied_at);

		take_field(&decoder, &listed->probe->fields[index], index);
	}
	if (event->record.header.flags) {
		memcpy(event->bytes + decoder.size, decoder.faults, sizeof(decoder.faults));
		decoder.size += sizeof(decoder.faults);
	}
	event->record.header.size = decoder.size;
	return !decoder.has_failed;
}

bool decode_notice(struct stored_bytes *in, struct tapline_notice *notice)
{
	struct decoder decoder = { .in = in };
	size_t length;

	notice->message = take_text(&decoder, &length);
	notice->module = take_text(&decoder, &length);
	if (!length)
		notice->module = NULL;
	notice->state = take_text(&decoder, &length);
	notice->probe_count = take_integer(&decoder, sizeof(uint32_t));
	notice->snapshot = take_integer(&decoder, sizeof(uint32_t));
	return !decoder.has_failed;
}
