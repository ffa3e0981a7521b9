// SPDX-License-Identifier: LGPL-2.1-or-later
#include "session/user_stack.h"

#include "user/stacks.h"

/* A record's time is converted from cycles, and may seem a little earlier than what came before it. */
#define CLOCK_SLACK_NS 20000

const struct tapline_record *record_resolve_copy(const struct tapline_probe *probe,
						 const struct tapline_record *record, uint64_t time,
						 struct record_copy *copy)
{
	struct period period = { time, time + CLOCK_SLACK_NS };
	uint64_t frames[TAPLINE_MAX_FRAMES];
	size_t index = probe->field_count - 1;
	struct tapline_record *resolved = (struct tapline_record *)copy->words;
	struct tapline_ref ref = ref_at(&record->field[index]);
	struct blob stack = record_blob(record, index);

	if (stack.fault || !stack.size || stack.size > sizeof(frames))
		return record;
	/* A span has the stack of its start. */
	if (probe->is_span && record->field[probe->duration_at - 1] < time)
		period.from -= record->field[probe->duration_at - 1];
	memcpy(frames, stack.bytes, stack.size);
	ref.size = sizeof(*frames) * user_stacks_resolve(probe->user_stacks, frames,
							 stack.size / sizeof(*frames), period,
							 &stack.cut);
	ref.flags = stack.cut ? TAPLINE_REF_CUT : 0;
	memcpy(resolved, record, record->header.size);
	memcpy((char *)resolved + ref.offset, frames, ref.size);
	memcpy(&resolved->field[index], &ref, sizeof(ref));
	return resolved;
}
