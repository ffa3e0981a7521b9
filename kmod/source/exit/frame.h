/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The frame of an exit, in words, on either route. The trampolines include this file.
 *
 * A call through the trampoline has it on the stack, just below the trampoline's frame record. While
 * the function runs, only the words from FRAME_TIME up are kept; FRAME_DATA too if a plan uses it.
 */
#ifndef TAPLINE_SOURCE_EXIT_FRAME_H
#define TAPLINE_SOURCE_EXIT_FRAME_H

/* Set at the return. */
#define FRAME_RETVAL 0 /* two words */
#define FRAME_REGS 2 /* the address of the pt_regs, or 0 */

/* Set on entry. */
#define FRAME_DATA 3 /* belongs to the program's call_entered() */
#define FRAME_DATA_WORDS 4
#define FRAME_TIME 7 /* of the entry; at the return, the duration in ns if a plan reads it */
#define FRAME_GENERATION 8 /* trampoline: tells a later site that the call is not its own */
#define FRAME_START_STAMP \
	8 /* at the return, in its place: what FRAME_TIME was, if a plan reads it */

/*
 * The arguments lie as they would in a struct ftrace_regs at FRAME_REGISTERS, so an entry's plan
 * can read them too. The trampoline keeps in FRAME_BODY the instruction after the ftrace call.
 */
#ifdef CONFIG_ARM64
#define FRAME_BODY 9
#define FRAME_RESULT_ADDRESS 10 /* x8 */
#define FRAME_REGISTERS 12
#define FRAME_WORDS 20
#else
#define FRAME_REGISTERS 1
#define FRAME_BODY 11 /* in the place of ax, above r9 and r8, and below cx, dx, si and di */
#define FRAME_WORDS 16
#endif

/* What the trampoline leaves free below the frame, for a copy of the stack arguments. */
#define FRAME_COPY_WORDS 24

/*
 * Each wrapped call makes the stack about 100 bytes deeper. With less than this left, a call is left
 * alone and counted, so that deep recursion or a great many probes cannot overflow the stack.
 */
#define TASK_STACK_RESERVE (THREAD_SIZE / 8 * 3)

#endif
