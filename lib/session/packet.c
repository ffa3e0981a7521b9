// SPDX-License-Identifier: LGPL-2.1-or-later
#include "session/packet.h"

#include <errno.h>

#include "abi/ring.h"

#define WORD_SIZE 8

/* The part of a record that refs may point into. */
struct extent {
	uint32_t start;
	uint32_t end;
};

struct record_layout record_layout_of(const struct tapline_probe *probe)
{
	struct record_layout layout = {
		.probe = probe,
		.fixed_size = sizeof(struct tapline_record) + probe->field_count * WORD_SIZE,
	};

	for (size_t i = 0; i < probe->field_count; i++)
		layout.has_refs |= field_is_ref(&probe->fields[i]);
	return layout;
}

void packet_open(struct packet_cursor *cursor, const void *bytes)
{
	cursor->bytes = bytes;
	cursor->at = sizeof(struct tapline_packet);
	cursor->end = cursor->at;
	cursor->has_task = false;
}

int packet_set_end(struct packet_cursor *cursor, uint32_t end)
{
	if (end < cursor->end || end > TAPLINE_PACKET_SIZE || end % WORD_SIZE)
		return -EBADMSG;
	cursor->end = end;
	return 0;
}

static bool ref_is_sound(struct tapline_ref ref, struct extent data)
{
	if (ref.flags & ~(TAPLINE_REF_CUT | TAPLINE_REF_FAULT | TAPLINE_REF_PADDED))
		return false;
	if (ref.flags & TAPLINE_REF_FAULT || !ref.size)
		return true;
	return ref.offset >= data.start && ref.offset % WORD_SIZE == 0 &&
	       (uint32_t)ref.offset + ref.size <= data.end;
}

static bool strings_are_sound(struct blob refs, struct extent data)
{
	if (refs.size % sizeof(struct tapline_ref))
		return false;
	for (size_t at = 0; at < refs.size; at += sizeof(struct tapline_ref))
		if (!ref_is_sound(ref_at(refs.bytes + at), data))
			return false;
	return true;
}

static __attribute__((noinline)) bool refs_are_sound(const struct tapline_record *record,
						     const struct tapline_probe *probe,
						     struct extent data)
{
	for (size_t i = 0; i < probe->field_count; i++) {
		const struct field *field = &probe->fields[i];

		if (!field_is_ref(field) || tapline_record_has_fault(record, i))
			continue;
		if (!ref_is_sound(ref_at(&record->field[i]), data))
			return false;
		if (field_is_string_array(field) &&
		    !strings_are_sound(record_blob(record, i), data))
			return false;
	}
	return true;
}

static bool record_is_sound(const struct tapline_record *record,
			    const struct record_layouts *layouts)
{
	const struct tapline_record_header *header = &record->header;
	uint32_t trailer = header->flags ? TAPLINE_FAULTS_SIZE : 0;
	const struct record_layout *layout;

	if (header->id >= layouts->count || header->flags & ~TAPLINE_RECORD_FAULTS)
		return false;
	layout = &layouts->by_id[header->id];
	if (!layout->probe || header->size < layout->fixed_size + trailer)
		return false;
	return !layout->has_refs ||
	       refs_are_sound(record, layout->probe,
			      (struct extent){ layout->fixed_size, header->size - trailer });
}

static __attribute__((noinline)) void take_task(struct packet_cursor *cursor,
						const struct tapline_task_record *record)
{
	struct task *task = &cursor->task;

	task->pid = record->pid;
	task->tid = record->tid;
	memcpy(task->comm, record->comm, COMM_SIZE);
	task->comm[COMM_SIZE] = '\0';
	task->comm_length = strlen(task->comm);
	cursor->has_task = true;
}

int packet_next(struct packet_cursor *cursor, const struct record_layouts *layouts,
		const struct tapline_record **record)
{
	while (cursor->at < cursor->end) {
		const void *bytes = cursor->bytes + cursor->at;
		const struct tapline_record_header *header = bytes;

		if (header->size > cursor->end - cursor->at || header->size % WORD_SIZE)
			return -EBADMSG;
		if (header->id != TAPLINE_RECORD_TASK) {
			if (!cursor->has_task || !record_is_sound(bytes, layouts))
				return -EBADMSG;
			cursor->at += header->size;
			*record = bytes;
			return 1;
		}
		if (header->size != sizeof(struct tapline_task_record))
			return -EBADMSG;
		take_task(cursor, bytes);
		cursor->at += header->size;
	}
	return 0;
}
