/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of the exit source share. Under the control lock, unless a context is given. */
#ifndef TAPLINE_SOURCE_EXIT_EXIT_H
#define TAPLINE_SOURCE_EXIT_EXIT_H

#include <linux/kprobes.h>

#include "abi/exit.h"
#include "source/address_table.h"
#include "source/exit/trampoline.h"
#include "source/source.h"

struct direct_group;

struct exit_site {
	struct site site;

	/* Read by calls. */
	struct address_node body; /* as in FRAME_BODY */
	s64 generation; /* above those of all earlier sites */
	const struct tap *untimed_tap; /* its only plan's, if that does not read the duration */
	struct site __rcu *rider; /* the function's entry, if the trampoline reports that too */
	bool is_plain; /* a call needs no more than the cycle counter and a generation */
	unsigned int stack_words; /* of arguments */
	int lowest_word; /* of the frame and the copy of those below it, while the function runs */
	const struct program *entry_program; /* its only one, if that has a call_entered() */

	enum tapline_fallback fallback_reason;
	unsigned int slots; /* for a kretprobe */
	struct direct_group *group; /* NULL until its direct call is registered */
	struct list_head group_node; /* in that, or among those that wait for one */
	struct kretprobe kretprobe;
	kprobe_pre_handler_t take_slot; /* the kernel's handler of the kretprobe's kprobe */
	atomic64_t missed;
};

/* exit.c. Context: see tap_handler. Returns what the program's call_entered() does. */
bool exit_announce_call(const struct program *program, u64 *frame, struct pt_regs *regs);

/* kretprobe.c */
int kretprobe_hook(struct exit_site *self);

/* calls.c. The trampoline wraps calls only while their site is added; false if another one is. */
bool calls_add_site(struct exit_site *self);
void calls_remove_site(struct exit_site *self);
struct exit_site *calls_find_site(unsigned long body);
extern s64 last_generation;
extern const unsigned long task_stack_offset;
/* For the trampoline. The first returns the stack pointer for the function, or NULL. */
u64 *trampoline_entered(u64 *frame);
void trampoline_returned(u64 *frame);

/* direct.c. False if the function needs a kretprobe, which direct_commit() may yet find too. */
bool direct_hook(struct exit_site *self);
void direct_unhook(struct exit_site *self);
int direct_commit(void);

/* pin.c. How many calls began on a CPU, less how many ended there. */
DECLARE_PER_CPU(long, calls_in_flight);
/* Keeps the module loaded from now until pin_release(), and then while calls are in flight. */
bool pin_take(void);
/* No new call can be wrapped any more. */
void pin_release(void);

#endif
