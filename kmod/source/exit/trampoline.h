/* SPDX-License-Identifier: GPL-2.0 */
/* What the rest of the module must know to see past the trampoline. Context: any. */
#ifndef TAPLINE_SOURCE_EXIT_TRAMPOLINE_H
#define TAPLINE_SOURCE_EXIT_TRAMPOLINE_H

#include "compat/direct.h"

/* Where ftrace enters it, where traced functions return to, and where reporting them returns to. */
extern const char tapline_trampoline[], tapline_trampoline_return[], tapline_trampoline_reported[];

/* The same on both architectures. The trampoline's lies just above its frame. */
struct frame_record {
	const struct frame_record *next;
	unsigned long return_address;
};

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

/* Takes the trampoline out of a stack trace. Returns how many entries are left. */
unsigned int trampoline_hide(unsigned long *entries, unsigned int count);

#endif
