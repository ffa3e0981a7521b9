/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From checked records and notices to their stored form. Each returns the end of what it wrote. */
#ifndef TAPLINE_RECORDING_ENCODE_H
#define TAPLINE_RECORDING_ENCODE_H

#include "recording/format.h"

#define STORED_TASK_MAX (2 * sizeof(uint32_t) + COMM_SIZE + 1)

/* Whether any of its values is cut short or unreadable. */
bool record_needs_marks(const struct tapline_probe *probe, const struct tapline_record *record);

char *encode_task(const struct task *task, char *out);
/* NULL if they would pass @end, which must have 8 bytes behind it. */
char *encode_fields(const struct tapline_probe *probe, const struct tapline_record *record,
		    bool has_marks, char *out, const char *end);
char *encode_notice(const struct tapline_notice *notice, char *out, const char *end);

#endif
