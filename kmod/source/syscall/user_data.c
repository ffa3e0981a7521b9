// SPDX-License-Identifier: GPL-2.0
/*
 * Fields such as __filename_val, with the values that the kernel gives perf. The kernels that have
 * them let a probe of sys_enter take page faults. What cannot be read even so is empty.
 */
#include <linux/ctype.h>
#include <linux/uaccess.h>

#include "source/syscall/syscall.h"

static size_t copy_bytes(char *to, const char __user *from, unsigned long size)
{
	size = min_t(unsigned long, size, SYSCALL_USER_BYTES);
	return copy_from_user(to, from, size) ? 0 : size;
}

static size_t copy_string(char *to, const char __user *from)
{
	long length = strncpy_from_user(to, from, SYSCALL_USER_BYTES + 1);

	if (length < 0)
		return 0;
	for (long i = 0; i < length; i++)
		if (!isprint(to[i]))
			to[i] = '.';
	if (length <= SYSCALL_USER_BYTES)
		return length + 1;
	memcpy(to + SYSCALL_USER_BYTES, SYSCALL_CUT_MARK, sizeof(SYSCALL_CUT_MARK));
	return SYSCALL_USER_BYTES + sizeof(SYSCALL_CUT_MARK);
}

void syscall_copy_user_data(const struct syscall_metadata *call, struct syscall_record *record)
{
	u32 *locations = (void *)record + offsetof(struct syscall_record, args) +
			 call->nb_args * sizeof(long);
	unsigned long args = SYSCALL_USER_BYTES ? compat_syscall_user_args(call) : 0;
	int size_arg = compat_syscall_size_arg(call);

	for (int i = 0; i < SYSCALL_USER_ARGS; i++)
		locations[i] = 0;
	for (int i = 0; i < SYSCALL_USER_ARGS && args; i++, args &= args - 1) {
		const char __user *from = (const char __user *)record->args[__ffs(args)];
		char *to = record->user_data[i];
		size_t size = size_arg < 0 ? copy_string(to, from) :
					     copy_bytes(to, from, record->args[size_arg]);

		locations[i] = size << 16 | (to - (char *)record);
	}
}
