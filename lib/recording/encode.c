// SPDX-License-Identifier: LGPL-2.1-or-later
#include "recording/encode.h"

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
