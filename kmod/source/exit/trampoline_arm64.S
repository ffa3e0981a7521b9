/* SPDX-License-Identifier: GPL-2.0 */
/* Runs the rest of a traced function as a call of its own, and so sees it return. */
#include <linux/linkage.h>
#include <asm/assembler.h>

#include "source/exit/frame.h"

#define WORD(index) [x29, #(8 * ((index) - FRAME_WORDS))]

/* The caller's address waits on the stack, so guard it as the compiler would. */
.macro guard_link
#ifdef CONFIG_ARM64_PTR_AUTH_KERNEL
	hint	#25	/* paciasp */
#endif
#if defined(CONFIG_SHADOW_CALL_STACK) && !defined(CONFIG_DYNAMIC_SCS)
	str	x30, [x18], #8
#endif
.endm

.macro leave_frame
	mov	sp, x29
	ldp	x29, x30, [sp], #16
#if defined(CONFIG_SHADOW_CALL_STACK) && !defined(CONFIG_DYNAMIC_SCS)
	ldr	x30, [x18, #-8]!
#endif
#ifdef CONFIG_ARM64_PTR_AUTH_KERNEL
	hint	#29	/* autiasp */
#endif
.endm

	.text

/* x30 is the function's body, and x9 its caller. The function has not signed that address yet. */
SYM_FUNC_START(tapline_trampoline)
	mov	x10, x30
	mov	x30, x9
	guard_link
	stp	x29, x30, [sp, #-16]!
	mov	x29, sp
	sub	sp, sp, #(8 * (FRAME_WORDS + FRAME_COPY_WORDS))
	str	x10, WORD(FRAME_BODY)
	str	x8, WORD(FRAME_RESULT_ADDRESS)
	stp	x0, x1, WORD(FRAME_REGISTERS)
	stp	x2, x3, WORD(FRAME_REGISTERS + 2)
	stp	x4, x5, WORD(FRAME_REGISTERS + 4)
	stp	x6, x7, WORD(FRAME_REGISTERS + 6)

	sub	x0, x29, #(8 * FRAME_WORDS)
	bl	trampoline_entered
	mov	x11, x0

	ldr	x10, WORD(FRAME_BODY)
	ldr	x8, WORD(FRAME_RESULT_ADDRESS)
	ldp	x0, x1, WORD(FRAME_REGISTERS)
	ldp	x2, x3, WORD(FRAME_REGISTERS + 2)
	ldp	x4, x5, WORD(FRAME_REGISTERS + 4)
	ldp	x6, x7, WORD(FRAME_REGISTERS + 6)
	cbz	x11, tapline_trampoline_unwrapped

	mov	sp, x11
#ifdef CONFIG_ARM64_BTI_KERNEL
	bl	.Lresume
#else
	/*
	 * No return goes back to the function's call of the trampoline in turn. This one, the only
	 * one to be mispredicted, takes that address off the CPU's stack of them.
	 */
	adr	x11, 1f
	ret	x11
1:	blr	x10
#endif
SYM_INNER_LABEL(tapline_trampoline_return, SYM_L_GLOBAL)
	sub	sp, x29, #(8 * FRAME_WORDS)
	stp	x0, x1, WORD(FRAME_RETVAL)

	mov	x0, sp
	bl	trampoline_returned
	ldp	x0, x1, WORD(FRAME_RETVAL)
	leave_frame
	ret

SYM_INNER_LABEL(tapline_trampoline_unwrapped, SYM_L_GLOBAL)
	leave_frame
	/*
	 * The body has no landing pad, so BTI allows only a return to go there. That return also
	 * pairs with the function's call of the trampoline, and keeps the return predictor level.
	 */
.Lresume:
	ret	x10
SYM_FUNC_END(tapline_trampoline)

emit_aarch64_feature_1_and
