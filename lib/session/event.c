// SPDX-License-Identifier: LGPL-2.1-or-later
/* The public view of events, gaps and notices. */
#include "session/event.h"

#include <errno.h>
#include <tapline/tally.h>

uint64_t tapline_event_time(const struct tapline_event *event)
{
	return event->time;
}

unsigned int tapline_event_cpu(const struct tapline_event *event)
{
	return event->cpu;
}

uint32_t tapline_event_pid(const struct tapline_event *event)
{
	return event->task->pid;
}

uint32_t tapline_event_tid(const struct tapline_event *event)
{
	return event->task->tid;
}

const char *tapline_event_comm(const struct tapline_event *event)
{
	return event->task->comm;
}

const struct tapline_probe *tapline_event_probe(const struct tapline_event *event)
{
	return event->probe;
}

static const struct field *field_at(const struct tapline_event *event, size_t index)
{
	return index < event->probe->field_count ? &event->probe->fields[index] : NULL;
}

const char *tapline_event_label(const struct tapline_event *event, size_t field)
{
	const struct field *found = field_at(event, field);

	return found ? found->label : NULL;
}

int tapline_event_integer(const struct tapline_event *event, size_t field, uint64_t *value)
{
	const struct field *found = field_at(event, field);

	if (!found || field_is_ref(found))
		return -EINVAL;
	if (tapline_record_has_fault(event->record, field))
		return -EFAULT;
	*value = field_narrow(found, event->record->field[field]);
	return 0;
}

int tapline_event_bytes(const struct tapline_event *event, size_t field, const void **bytes,
			size_t *size)
{
	const struct field *found = field_at(event, field);
	struct blob blob;

	if (!found || !field_is_ref(found) || field_is_string_array(found) ||
	    found->format == FIELD_LIST)
		return -EINVAL;
	blob = record_blob(event->record, field);
	if (blob.fault)
		return -EFAULT;
	*bytes = blob.bytes;
	*size = blob.size;
	return blob.cut;
}

const char *tapline_loss_name(unsigned int cause)
{
#define LOSS_KEY(name, key) key,
	static const char *const names[] = { TAPLINE_LOSS_CAUSES(LOSS_KEY) };
#undef LOSS_KEY

	return cause < TAPLINE_LOSS_COUNT ? names[cause] : NULL;
}

uint64_t tapline_gap_time(const struct tapline_gap *gap)
{
	return gap->time;
}

uint64_t tapline_gap_count(const struct tapline_gap *gap)
{
	return gap->count;
}

int tapline_gap_cpu(const struct tapline_gap *gap)
{
	return gap->cpu;
}

const char *tapline_gap_cause(const struct tapline_gap *gap)
{
	return tapline_loss_name(gap->cause);
}

uint64_t tapline_notice_time(const struct tapline_notice *notice)
{
	return notice->time;
}

const char *tapline_notice_message(const struct tapline_notice *notice)
{
	return notice->message;
}
