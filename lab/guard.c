// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a program, and all that it starts, from tracing the machine that it runs on. It is enough
 * to link this file in, or to load it as a shared object. A seccomp filter cannot be taken off.
 */
#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "abi/ioctl.h"

#ifdef __x86_64__
#define NATIVE_ARCH AUDIT_ARCH_X86_64
#else
#define NATIVE_ARCH AUDIT_ARCH_AARCH64
#endif
#define FIRST_X32_CALL 0x40000000

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
/* None of these calls fails like this by itself, so a test can tell who refused. */
#define REFUSE BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ECANCELED)
#define IF(test, value) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, 1)
#define UNLESS(test, value) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 1, 0)

static long add_filter(void)
{
	/* clang-format off */
	static struct sock_filter rules[] = {
		/* Other conventions have other numbers for the same calls. */
		LOAD(arch),
		UNLESS(BPF_JEQ, NATIVE_ARCH), REFUSE,
		LOAD(nr),
		IF(BPF_JGE, FIRST_X32_CALL), REFUSE,

		IF(BPF_JEQ, SYS_bpf), REFUSE,
		IF(BPF_JEQ, SYS_perf_event_open), REFUSE,
		IF(BPF_JEQ, SYS_init_module), REFUSE,
		IF(BPF_JEQ, SYS_finit_module), REFUSE,
		IF(BPF_JEQ, SYS_delete_module), REFUSE,

		/* A developer's machine may have tapline.ko loaded already. */
		UNLESS(BPF_JEQ, SYS_ioctl), ALLOW,
		LOAD(args[1]),
		BPF_STMT(BPF_ALU | BPF_AND | BPF_K, _IOC_TYPEMASK << _IOC_TYPESHIFT),
		IF(BPF_JEQ, TAPLINE_IOCTL << _IOC_TYPESHIFT), REFUSE,
		ALLOW,
	};
	/* clang-format on */
	struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };

	/* Without the flag, some kernels turn on mitigations that would slow benchmarks down. */
	return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
		       &filter);
}

/* Before any other constructor of the program. */
__attribute__((constructor(101))) static void guard(void)
{
	/* Only root may have a filter and still gain privileges, as through sudo. */
	if (!add_filter() || (!prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) && !add_filter()))
		return;
	perror("cannot keep this program from tracing this machine: seccomp");
	_exit(125);
}
