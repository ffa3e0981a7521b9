/* SPDX-License-Identifier: GPL-2.0 */
/* Machine code for eBPF instructions. Ordinary programs bring a native.c of their own. */
#ifndef TAPLINE_RUN_NATIVE_H
#define TAPLINE_RUN_NATIVE_H

#include "env.h"

struct native_code {
	/* It finds its arguments in R1 to R5, whatever type it is called by. */
	unsigned int (*entry)(const void *argument, const struct bpf_insn *unused);
};

/* These may sleep. *@code is NULL, with no error, if the kernel compiles no eBPF. */
int native_get(const struct bpf_insn *insns, unsigned int count, unsigned int stack_size,
	       struct native_code **code);
void native_put(struct native_code *code);

/* Context: any. Kernels that check the types of calls allow only this way in. */
static __always_inline unsigned int native_call(const struct native_code *code, void *argument)
{
	return bpf_dispatcher_nop_func(argument, NULL, code->entry);
}

#endif
