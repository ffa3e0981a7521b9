/* SPDX-License-Identifier: GPL-2.0 */
/* Runs the rest of a traced function as a call of its own, and so sees it return. */
#include <linux/linkage.h>
#include <linux/objtool.h>
#include <asm/asm-offsets.h>
#include <asm/nospec-branch.h>
#include <asm/unwind_hints.h>

#include "source/exit/frame.h"

#define WORD(index) (8 * ((index) - FRAME_WORDS))(%rbp)

	.text

/* Called by the function's first instruction, so two return addresses are on the stack. */
SYM_FUNC_START(tapline_trampoline)
	ANNOTATE_NOENDBR
#ifdef CONFIG_CALL_THUNKS
	CALL_DEPTH_ACCOUNT
#endif
	/* From here on, unwinders see an ordinary function that the caller has called. */
	pop	%r11
	UNWIND_HINT_FUNC
	push	%rbp
	mov	%rsp, %rbp
	sub	$(8 * (FRAME_WORDS + FRAME_COPY_WORDS)), %rsp
	mov	%r11, WORD(FRAME_BODY)
	mov	%rdi, WORD(FRAME_ARGS)
	mov	%rsi, WORD(FRAME_ARGS + 1)
	mov	%rdx, WORD(FRAME_ARGS + 2)
	mov	%rcx, WORD(FRAME_ARGS + 3)
	mov	%r8, WORD(FRAME_ARGS + 4)
	mov	%r9, WORD(FRAME_ARGS + 5)

	lea	WORD(0), %rdi
	call	trampoline_entered

	mov	WORD(FRAME_BODY), %r11
	mov	WORD(FRAME_ARGS), %rdi
	mov	WORD(FRAME_ARGS + 1), %rsi
	mov	WORD(FRAME_ARGS + 2), %rdx
	mov	WORD(FRAME_ARGS + 3), %rcx
	mov	WORD(FRAME_ARGS + 4), %r8
	mov	WORD(FRAME_ARGS + 5), %r9
	test	%rax, %rax
	jz	.Lleave_alone

	mov	%rax, %rsp
	call	tapline_resume
SYM_INNER_LABEL(tapline_trampoline_return, SYM_L_GLOBAL)
	ANNOTATE_NOENDBR
	lea	WORD(0), %rsp
	mov	%rax, WORD(FRAME_RETVAL)
	mov	%rdx, WORD(FRAME_RETVAL + 1)

	lea	WORD(0), %rdi
	call	trampoline_returned
SYM_INNER_LABEL(tapline_trampoline_reported, SYM_L_GLOBAL)
	ANNOTATE_NOENDBR
	mov	WORD(FRAME_RETVAL), %rax
	mov	WORD(FRAME_RETVAL + 1), %rdx
	leave
	RET

.Lleave_alone:
	leave
	jmp	tapline_resume
SYM_FUNC_END(tapline_trampoline)

/*
 * Goes to %r11, which has no ENDBR, so IBT allows only a return to go there. That return also
 * pairs with the function's call of the trampoline, and keeps the return predictor level.
 */
SYM_FUNC_START_LOCAL(tapline_resume)
	push	%r11
	UNWIND_HINT_FUNC
	RET
SYM_FUNC_END(tapline_resume)
