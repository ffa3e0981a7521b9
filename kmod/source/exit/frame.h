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
#define FRAME_STACK_ARGS 3 /* the address of the words that were passed on the stack */

/* Set on entry. */
#define FRAME_DATA 4 /* belongs to the program's call_entered() */
#define FRAME_DATA_WORDS 4
#define FRAME_TIME 8 /* of the entry; at the return, the duration in ns */
#define FRAME_BODY 9 /* trampoline: the instruction after the function's ftrace call */
#define FRAME_TICKET 10 /* trampoline: which site took the call */

#ifdef CONFIG_ARM64
#define FRAME_RESULT_ADDRESS 11 /* x8 */
#define FRAME_ARGS 12
#define FRAME_WORDS (FRAME_ARGS + 8)
#else
#define FRAME_ARGS 11
#define FRAME_WORDS (FRAME_ARGS + 6)
#endif

/* What the trampoline leaves free below the frame, for a copy of the stack arguments. */
#define FRAME_COPY_WORDS 22

#endif
