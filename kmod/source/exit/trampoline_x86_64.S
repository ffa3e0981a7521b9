/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs the rest of a traced function as a call of its own, and so sees it return.
 *
 * The function has called us, and no return goes back there in turn, so the CPU's stack of return
 * addresses has one too many. One return must be mispredicted to get rid of it. That is the return
 * of trampoline_returned(), which is jumped to; every other return pairs with its call.
 *
 * This takes an indirect jump to the function's body. IBT forbids that, and a retpoline would
 * mispredict it. There, a return goes to the body, and the function's own is mispredicted too.
 */
#include <linux/linkage.h>
#include <linux/objtool.h>
#include <asm/alternative.h>
#include <asm/asm-offsets.h>
#include <asm/nospec-branch.h>
#include <asm/page_types.h>
#include <asm/percpu.h>
#include <asm/unwind_hints.h>

#include "source/exit/frame.h"

#define WORD(index) (8 * ((index) - FRAME_WORDS))(%rbp)

/* From 6.2 to 6.14, the current task is the first member of a struct. */
#ifdef X86_top_of_stack
#define CURRENT_TASK PER_CPU_VAR(pcpu_hot)
#else
#define CURRENT_TASK PER_CPU_VAR(current_task)
#endif

/* Runs @instruction, or goes to @label on a CPU that must not jump to the body. */
.macro IF_JUMPS_ARE_FREE instruction, label
#ifdef CONFIG_X86_KERNEL_IBT
	ALTERNATIVE_2 "\instruction", "jmp \label", X86_FEATURE_RETPOLINE, \
		      "jmp \label", X86_FEATURE_IBT
#else
	ALTERNATIVE "\instruction", "jmp \label", X86_FEATURE_RETPOLINE
#endif
.endm

/* Called by the function's first instruction, so two return addresses are on the stack. */
.macro BEGIN_FRAME
	ANNOTATE_NOENDBR
#ifdef CONFIG_CALL_THUNKS
	CALL_DEPTH_ACCOUNT
#endif
	/* From here on, unwinders see an ordinary function that the caller has called. */
	pop	%r11
	UNWIND_HINT_FUNC
	push	%rbp
	mov	%rsp, %rbp
	push	%rdi
	push	%rsi
	push	%rdx
	push	%rcx
	push	%r11	/* FRAME_BODY */
	push	%r8
	push	%r9
.endm

	.text

/* This way in does what trampoline_entered() would for a plain site, and need not find it. */
SYM_FUNC_START(tapline_trampoline)
	BEGIN_FRAME
	mov	CURRENT_TASK, %rax
	add	task_stack_offset(%rip), %rax
	lea	-TASK_STACK_RESERVE(%rsp), %r10
	sub	(%rax), %r10
	cmp	$(THREAD_SIZE - TASK_STACK_RESERVE), %r10
	jae	.Lask
	incq	PER_CPU_VAR(calls_in_flight)
	push	last_generation(%rip)	/* FRAME_GENERATION */
	rdtsc
	shl	$32, %rdx
	or	%rdx, %rax
	push	%rax			/* FRAME_TIME */
	mov	WORD(FRAME_BODY + 2), %rdx

.Lwrap:
	call	tapline_go_to_body
SYM_INNER_LABEL(tapline_trampoline_return, SYM_L_GLOBAL)
	ANNOTATE_NOENDBR
	lea	WORD(FRAME_RETVAL + 2), %rsp
	push	%rdx
	push	%rax
	/* It is as long as the jump that may replace it, so that no padding has to run. */
	IF_JUMPS_ARE_FREE "{disp32} lea (%rsp), %rdi", .Lreport_by_call
	push	$tapline_trampoline_reported
	UNWIND_HINT_FUNC
	jmp	trampoline_returned

.Lreport_by_call:
	mov	%rsp, %rdi
	call	trampoline_returned
SYM_INNER_LABEL(tapline_trampoline_reported, SYM_L_LOCAL)
	ANNOTATE_NOENDBR
	pop	%rax
	pop	%rdx
	leave
	RET

SYM_INNER_LABEL(tapline_trampoline_general, SYM_L_GLOBAL)
	UNWIND_HINT_FUNC
	BEGIN_FRAME
.Lask:
	lea	WORD(-FRAME_COPY_WORDS), %rsp
	lea	WORD(0), %rdi
	call	trampoline_entered

	mov	WORD(FRAME_BODY + 4), %rdi
	mov	WORD(FRAME_BODY + 3), %rsi
	mov	WORD(FRAME_BODY + 2), %rdx
	mov	WORD(FRAME_BODY + 1), %rcx
	mov	WORD(FRAME_BODY), %r11
	mov	WORD(FRAME_BODY - 1), %r8
	mov	WORD(FRAME_BODY - 2), %r9
	test	%rax, %rax
	jz	.Lunwrapped
	mov	%rax, %rsp
	jmp	.Lwrap

/* clang would relocate a jump to the global name, and objtool take that for a tail call. */
.Lunwrapped:
SYM_INNER_LABEL(tapline_trampoline_unwrapped, SYM_L_GLOBAL)
	ANNOTATE_NOENDBR
	leave
	jmp	tapline_return_to_body
SYM_FUNC_END(tapline_trampoline)

/* These go to %r11, which has no ENDBR. */
SYM_FUNC_START_LOCAL(tapline_go_to_body)
	IF_JUMPS_ARE_FREE "", .Lreturn_to_body
	JMP_NOSPEC r11
.Lreturn_to_body:
	push	%r11
	UNWIND_HINT_FUNC
	RET
SYM_FUNC_END(tapline_go_to_body)

/* This return pairs with the function's call of the trampoline. */
SYM_FUNC_START_LOCAL(tapline_return_to_body)
	push	%r11
	UNWIND_HINT_FUNC
	RET
SYM_FUNC_END(tapline_return_to_body)
