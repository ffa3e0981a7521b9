/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of the source for system calls share. */
#ifndef TAPLINE_SOURCE_SYSCALL_SYSCALL_H
#define TAPLINE_SOURCE_SYSCALL_SYSCALL_H

#include "abi/plan.h"
#include "compat/syscall.h"

/* What follows a string that was cut short. */
#define SYSCALL_CUT_MARK "..."

/* As the format files of sys_enter_NAME and sys_exit_NAME describe it. */
struct syscall_record {
	struct trace_entry common;
	int number;
	u32 is_native; /* in what the formats leave as padding */
	union {
		long result;
		/* After the last come a __data_loc for each argument whose memory is copied. */
		unsigned long args[SYSCALL_ARGS];
		/* The rest of a struct tapline_call_record. */
		struct {
			long result;
			u64 duration;
			unsigned long args[SYSCALL_ARGS];
			u64 start_stamp;
		} whole;
	};
	u32 more_locations[SYSCALL_USER_ARGS];
	char user_data[SYSCALL_USER_ARGS][SYSCALL_USER_BYTES + sizeof(SYSCALL_CUT_MARK)];
	/* No field: where a stack trace starts, so that it pays for few of our own frames. */
	const unsigned long *frame_record;
};

static_assert(offsetof(struct syscall_record, is_native) ==
	      offsetof(struct tapline_call_record, is_native));
static_assert(offsetof(struct syscall_record, whole.args) ==
	      offsetof(struct tapline_call_record, args));

/* What a call of a 32-bit program is to the events, which all belong to 64-bit calls. */
struct foreign_call {
	u16 number; /* of the 64-bit call */
	u8 signed_args; /* a bit for each long, whose sign must be extended */
	u8 match;
};

enum foreign_match {
	FOREIGN_UNRELATED, /* to any call that has been probed */
	FOREIGN_SAME,
	FOREIGN_OTHER_ARGUMENTS, /* it does the same job, as mmap2 does that of mmap */
};

/* source/syscall/foreign.c. The table is by the index of compat/foreign_calls.h. */
extern struct foreign_call foreign_calls[FOREIGN_CALL_LIMIT];
/* Under the control lock. Enters the relatives of @call in the table, where they stay. */
void foreign_calls_relate(const struct syscall_metadata *call);

/* source/syscall/in_flight.c. NULL while no plan wants a whole call. */
extern struct syscalls_in_flight __rcu *syscalls_in_flight;
/* Under the control lock. */
int in_flight_create(void);
void in_flight_destroy(void);
/* Context of these two: the calling task, with preemption off. False if there is no room. */
bool in_flight_add(const struct syscall_record *entry, unsigned int raw_number);
/* Fills in all that the entry had, and the duration. False if the call's start was not seen. */
bool in_flight_take(struct syscall_record *record, unsigned int *raw_number);

/* source/syscall/user_data.c. Given the arguments, fills in the rest. It may sleep. */
void syscall_copy_user_data(const struct syscall_metadata *call, struct syscall_record *record);

#endif
