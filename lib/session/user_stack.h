/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Resolves the user stack of a record as it leaves its ring. See user/stacks.h. */
#ifndef TAPLINE_SESSION_USER_STACK_H
#define TAPLINE_SESSION_USER_STACK_H

#include "abi/ring.h"
#include "session/event.h"

struct record_copy {
	__u64 words[TAPLINE_PACKET_SIZE / sizeof(__u64)];
};

const struct tapline_record *record_resolve_copy(const struct tapline_probe *probe,
						 const struct tapline_record *record, uint64_t time,
						 struct record_copy *copy);

/* Returns the checked @record itself, or what it has made of it in @copy. */
static inline const struct tapline_record *record_resolve(const struct tapline_probe *probe,
							  const struct tapline_record *record,
							  uint64_t time, struct record_copy *copy)
{
	return probe->user_stacks ? record_resolve_copy(probe, record, time, copy) : record;
}

#endif
