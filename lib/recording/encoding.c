// SPDX-License-Identifier: LGPL-2.1-or-later
#include "recording/encoding.h"

#include "util/digits.h"

#define WORD sizeof(uint64_t)

/* ---- Encoding ---- */

/* Once it has run out of room, @at is NULL and it takes no more. */
struct encoder {
	char *at;
	const char *end;
	bool has_marks;
};

static void put_bytes(struct encoder *out, const void *bytes, size_t size)
{
	out->at = out->at && size <= (size_t)(out->end - out->at) ? mempcpy(out->at, bytes, size) :
								    NULL;
}

static void put_integer(struct encoder *out, uint64_t value, size_t size)
{
	out->at = out->at && size <= (size_t)(out->end - out->at) ?
			  (char *)memcpy(out->at, &value, sizeof(value)) + size :
			  NULL;
}

static void put_text(struct encoder *out, const char *text, size_t most)
{
	put_bytes(out, text, strnlen(text, most));
	put_integer(out, 0, 1);
}

/* Returns whether a value follows. */
static bool put_mark(struct encoder *out, struct blob blob)
{
	if (out->has_marks)
		put_integer(out,
			    blob.fault ? MARK_UNREADABLE :
			    blob.cut   ? MARK_CUT :
					 MARK_WHOLE,
			    1);
	return !blob.fault;
}

static void put_strings(struct encoder *out, const struct tapline_record *record, struct blob refs)
{
	put_integer(out, refs.size / sizeof(struct tapline_ref), sizeof(uint16_t));
	for (size_t at = 0; at < refs.size; at += sizeof(struct tapline_ref)) {
		struct blob text = record_follow(record, ref_at(refs.bytes + at));

		if (put_mark(out, text))
			put_text(out, text.bytes, text.size);
	}
}

/* It is stored as an array of strings, which any reader of CTF can show. */
static void put_list(struct encoder *out, struct blob list)
{
	struct blob rest = list, element;
	size_t count = 0;

	while (list_take(&rest, &element))
		count++;
	put_integer(out, count, sizeof(uint16_t));
	while (list_take(&list, &element))
		if (put_mark(out, element))
			put_text(out, element.bytes, element.size);
}

static void put_integers(struct encoder *out, const struct field *field, struct blob array)
{
	size_t count = array.size / field->size;

	put_integer(out, count, sizeof(uint16_t));
	if (!field->bit_count) {
		put_bytes(out, array.bytes, count * field->size);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		uint64_t word = 0;

		memcpy(&word, array.bytes + i * field->size, field->size);
		word = extend_bits(word >> field->bit_offset, field->bit_count,
				   field_is_signed(field));
		put_integer(out, word, field->size);
	}
}

static void put_field(struct encoder *out, const struct field *field,
		      const struct tapline_record *record, size_t index)
{
	struct blob blob;

	if (!field_is_ref(field)) {
		if (put_mark(out,
			     (struct blob){ .fault = tapline_record_has_fault(record, index) }))
			put_integer(out, record->field[index], field->size);
		return;
	}
	blob = record_blob(record, index);
	if (!put_mark(out, blob))
		return;
	if (field_is_string_array(field))
		put_strings(out, record, blob);
	else if (field->format == FIELD_LIST)
		put_list(out, blob);
	else if (field->format == FIELD_STRING)
		put_text(out, blob.bytes, blob.size);
	else
		put_integers(out, field, blob);
}

static bool strings_need_marks(struct blob refs)
{
	for (size_t at = 0; at < refs.size; at += sizeof(struct tapline_ref))
		if (ref_at(refs.bytes + at).flags)
			return true;
	return false;
}

static bool list_needs_marks(struct blob list)
{
	struct blob element;

	while (list_take(&list, &element))
		if (element.fault || element.cut)
			return true;
	return false;
}

bool record_needs_marks(const struct tapline_probe *probe, const struct tapline_record *record)
{
	if (record->header.flags)
		return true;
	for (size_t i = 0; i < probe->field_count; i++) {
		const struct field *field = &probe->fields[i];

		if (field_is_ref(field) && ref_at(&record->field[i]).flags & ~TAPLINE_REF_PADDED)
			return true;
		if (field_is_string_array(field) && strings_need_marks(record_blob(record, i)))
			return true;
		if (field->format == FIELD_LIST && list_needs_marks(record_blob(record, i)))
			return true;
	}
	return false;
}

char *encode_task(const struct task *task, char *out)
{
	out = mempcpy(out, &task->pid, sizeof(task->pid));
	out = mempcpy(out, &task->tid, sizeof(task->tid));
	memcpy(out, task->comm, sizeof(task->comm));
	return out + task->comm_length + 1;
}

char *encode_fields(const struct tapline_probe *probe, const struct tapline_record *record,
		    bool has_marks, char *out, const char *end)
{
	struct encoder encoder = { out, end, has_marks };

	for (size_t i = 0; i < probe->field_count; i++)
		put_field(&encoder, &probe->fields[i], record, i);
	return encoder.at;
}

char *encode_notice(const struct tapline_notice *notice, char *out, const char *end)
{
	struct encoder encoder = { out, end, false };

	put_text(&encoder, notice->message, STORED_EVENT_MAX);
	put_text(&encoder, notice->module ? notice->module : "", STORED_EVENT_MAX);
	put_text(&encoder, notice->state ? notice->state : "", STORED_EVENT_MAX);
	put_integer(&encoder, notice->probe_count, sizeof(uint32_t));
	put_integer(&encoder, notice->snapshot, sizeof(uint32_t));
	return encoder.at;
}

/* ---- Decoding ---- */

/* Once it has failed, every take_ function gives 0 or "". */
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

/* Returns the mark as the flags of a struct tapline_ref. */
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

/*
 * Copies text by whole words, and fills the last one up with NULs. Returns its length, or SIZE_MAX
 * if it does not end within the whole words of @room.
 */
static __always_inline size_t copy_words_of_text(const char *text, size_t room, char *out)
{
	for (size_t at = 0; at + WORD <= room; at += WORD) {
		uint64_t word, nuls;

		memcpy(&word, text + at, WORD);
		nuls = (word - EACH_BYTE(1)) & ~word & EACH_BYTE(0x80);
		word &= nuls ^ (nuls - 1);
		memcpy(out + at, &word, WORD);
		if (nuls)
			return at + __builtin_ctzll(nuls) / 8;
	}
	return SIZE_MAX;
}

static size_t least(size_t a, size_t b)
{
	return a < b ? a : b;
}

/*
 * The short way, for an event of whole numbers and strings. It reads by words, so it gives up near
 * the end of the input too. Then it has taken nothing, and decode_any_event() starts over.
 */
static bool decode_simple_event(const struct tapline_probe *probe, struct stored_bytes *in,
				struct decoded_event *event)
{
	const size_t most = sizeof(event->bytes) - TAPLINE_FAULT_WORDS * WORD;
	const struct field *field = probe->fields, *last = field + probe->field_count;
	size_t size = sizeof(event->record) + probe->field_count * WORD, length;
	char *slot = event->bytes + sizeof(event->record);
	const char *at = in->at, *end = in->end;

	if ((size_t)(end - at) < 2 * sizeof(uint32_t) + COMM_SIZE)
		return false;
	event->task = (struct task){ 0 };
	memcpy(&event->task.pid, at, sizeof(uint32_t));
	memcpy(&event->task.tid, at + sizeof(uint32_t), sizeof(uint32_t));
	at += 2 * sizeof(uint32_t);
	length = copy_words_of_text(at, COMM_SIZE, event->task.comm);
	if (length == SIZE_MAX)
		return false;
	event->task.comm_length = length;
	for (at += length + 1; field != last; field++, slot += WORD) {
		if (!field_is_ref(field) && (size_t)(end - at) >= WORD) {
			memcpy(slot, at, WORD);
			at += field->size;
			continue;
		}
		if (field->format != FIELD_STRING || field->is_array)
			return false;
		length = copy_words_of_text(at, least(end - at, most - size), event->bytes + size);
		if (length == SIZE_MAX)
			return false;
		memcpy(slot, &(struct tapline_ref){ size, length, 0 }, WORD);
		size += round_up_to(length + 1, WORD);
		at += length + 1;
	}
	event->record.header.size = size;
	in->at = at;
	return true;
}

static __attribute__((noinline)) bool decode_any_event(const struct listed_probe *listed,
						       bool has_marks, struct stored_bytes *in,
						       struct decoded_event *event)
{
	struct decoder decoder = { .in = in, .has_marks = has_marks, .event = event };
	size_t count = listed->probe->field_count + (listed->implied_at != NO_FIELD);

	decoder.size = sizeof(event->record) + count * WORD;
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

bool decode_event(const struct manifest *manifest, uint32_t event_class, struct stored_bytes *in,
		  struct decoded_event *event)
{
	const struct listed_probe *listed;
	bool has_marks = event_class % 2;

	if (event_class / 2 >= manifest->probe_count)
		return false;
	listed = &manifest->probes[event_class / 2];
	event->record.header = (struct tapline_record_header){ .id = event_class / 2 };
	return (!has_marks && listed->implied_at == NO_FIELD &&
		decode_simple_event(listed->probe, in, event)) ||
	       decode_any_event(listed, has_marks, in, event);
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
