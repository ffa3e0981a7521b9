/* SPDX-License-Identifier: GPL-2.0 */
/* What the rest of the module must know to see past the trampoline. Context: any. */
#ifndef TAPLINE_SOURCE_EXIT_TRAMPOLINE_H
#define TAPLINE_SOURCE_EXIT_TRAMPOLINE_H

#include "compat/direct.h"
#include "source/exit/frame.h"

/* Where ftrace enters it, where traced functions return to, and its end, past all of its calls. */
extern const char tapline_trampoline[], tapline_trampoline_return[], tapline_trampoline_unwrapped[];
/* On x86-64, the first way in serves only a plain site that has no rider. This one serves any. */
#ifdef CONFIG_X86_64
extern const char tapline_trampoline_general[];
#else
#define tapline_trampoline_general tapline_trampoline
#endif

/* The same on both architectures. The trampoline's lies just above its frame. */
struct frame_record {
	const struct frame_record *next;
	unsigned long return_address;
};

static __always_inline const struct frame_record *frame_record_of(const u64 *frame)
{
	return (const struct frame_record *)(frame + FRAME_WORDS);
}

/* The caller's own words. The function gets a copy, so these stay as they were passed. */
static __always_inline u64 *frame_stack_args(const u64 *frame)
{
	return (u64 *)(frame_record_of(frame) + 1);
}

static __always_inline bool is_trampoline_return(unsigned long address)
{
	return unlikely(address == (unsigned long)tapline_trampoline_return);
}

/*
 * A function that a wrapped one ends by jumping to returns to the trampoline. Given its return
 * address, and the frame pointer that it was entered with, this is where it would have returned.
 */
static __always_inline unsigned long trampoline_skip(unsigned long caller, unsigned long fp)
{
	const struct frame_record *record = (const struct frame_record *)fp;

	for (; is_trampoline_return(caller); record = record->next)
		caller = compat_plain_address(record->return_address);
	return caller;
}

/* Who made the call that has this frame. Context: a hit that has its level. */
bool trampoline_caller(const u64 *frame, u64 *caller);

/* The first entry of a stack trace that is in the trampoline, or -1. */
int trampoline_find(const unsigned long *entries, unsigned int count);
/* Takes the trampoline out of a stack trace. Returns how many entries are left. */
unsigned int trampoline_hide(unsigned long *entries, unsigned int count);

#endif
