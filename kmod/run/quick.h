/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The quick path: what generated code calls. It serves hits at level 0 in which nothing goes wrong.
 * Any other hit leaves it before it has had an effect, and the general runner starts afresh.
 * Context: see tap_handler. All but the first two have level 0.
 */
#ifndef TAPLINE_RUN_QUICK_H
#define TAPLINE_RUN_QUICK_H

#include "run/hit.h"

/* What generated code returns to quick_run(). */
enum quick_verdict {
	QUICK_REJECTED,
	QUICK_RECORD_READY,
	QUICK_FAILED,
};

/* The handler of a program whose code only makes a record. */
tap_handler quick_run;

/* For a hit that has no level. */
void quick_count_filtered(const struct tap *tap);
/* Takes level 0, or returns NULL if it has dealt with the hit. */
struct workspace *quick_enter(const struct tap *tap, const u64 *frame, unsigned long caller);
/* Each of these ends the hit. */
void quick_reject(struct workspace *workspace);
void quick_rerun(struct workspace *workspace);

/* These have no value to spare for a failure, so they set the workspace's has_failed and give 0. */
u64 quick_fail(void);
u64 quick_load_1(u64 address);
u64 quick_load_2(u64 address);
u64 quick_load_4(u64 address);
u64 quick_load_8(u64 address);
/* For an address that is not plainly the kernel's. */
u64 quick_load_with_call(u64 address, size_t size);
u64 quick_load_user(u64 address, size_t size);
u64 quick_start_value(struct workspace *workspace, unsigned int op_index);
u64 quick_combine(u64 left, u64 right, enum tapline_opcode code);

u64 quick_cpu(void);
u64 quick_time(void);
u64 quick_pid(const struct workspace *workspace);
u64 quick_tid(const struct workspace *workspace);
u64 quick_task_value(const struct workspace *workspace, enum tapline_task_value which);

/* These fill @to up to a whole word with zeros, add a word of zeros, and return a size or -1. */
long quick_read_text(u64 *to, u64 address, size_t most);
long quick_read_user_text(u64 *to, u64 address, size_t most);
long quick_read_symbol(u64 *to, u64 address);
long quick_read_bytes(u64 *to, u64 address, size_t size, bool user);
/* It fails for a walk that is cut, or that has an unreadable element. */
long quick_read_walk(u64 *to, u64 address, enum tapline_value_kind kind, unsigned int flags,
		     int bound);
/* Its size has QUICK_STACK_CUT added if there was more. */
long quick_read_stack(u64 *to, const struct workspace *workspace, unsigned int most, bool user);

#define QUICK_STACK_CUT ((long)TAPLINE_REF_CUT << 16)

/* Whether the text at the start of the scratch memory matches the plan's string at @offset. */
u64 quick_glob(const struct workspace *workspace, u32 offset);
/* The same, in a fraction of the time, for a pattern whose only wildcards are stars. */
u64 quick_glob_of_stars(const struct workspace *workspace, u32 offset);

#endif
