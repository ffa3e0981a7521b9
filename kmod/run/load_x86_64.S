/* SPDX-License-Identifier: GPL-2.0 */
/* The quick_load functions of quick.h, in less than half the instructions that C can do them in. */
#include <linux/linkage.h>
#include <linux/objtool.h>
#include <asm/asm.h>
#include <asm/nospec-branch.h>

/* From a page below the vsyscall page, whose faults the kernel takes for a user's, to the top. */
#define TOP_GAP 0xa01000

.macro define_load size, move, result
SYM_START(quick_load_\size, SYM_L_GLOBAL, SYM_A_ALIGN)
	/* The JIT's calls are direct. */
	ANNOTATE_NOENDBR
	/* The sum is negative for kernel memory, and for addresses that can only fault. */
	add	$TOP_GAP, %rdi
	jns	2f
1:	\move	-TOP_GAP(%rdi), \result
	RET
2:	sub	$TOP_GAP, %rdi
	mov	$\size, %esi
	jmp	quick_load_with_call
3:	jmp	quick_fail
	_ASM_EXTABLE(1b, 3b)
SYM_FUNC_END(quick_load_\size)
.endm

	.text

define_load 1, movzbl, %eax
define_load 2, movzwl, %eax
define_load 4, movl, %eax
define_load 8, movq, %rax
