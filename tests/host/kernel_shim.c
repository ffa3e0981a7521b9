// SPDX-License-Identifier: GPL-2.0
#include "run/value.h"
#include "sink/ring/rings.h"

static struct signal_struct shim_process;

struct shim shim = {
	.task = { .pid = 101, .tgid = 100, .comm = "shim", .mm = &shim, .signal = &shim_process },
	.parent = &shim.task,
	.cgroup = { .id = 7 },
	.stack_depth = 10,
};

bool clock_is_counter = true;
u64 clock_ns_per_tick = 1ULL << 32;

void __bpf_call_base(void)
{
}

void rings_ask_for_hold(struct rings *rings)
{
	rings->hold = 1;
}

long shim_read(void *to, const void *from, size_t size)
{
	struct iovec local = { to, size }, remote = { (void *)from, size };

	if (shim.read)
		return shim.read(to, (uintptr_t)from, size) ? 0 : -EFAULT;
	/* The sanitizers do not see the system call's writes, so show them the range. */
	memset(to, 0xa5, size);
	return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == (ssize_t)size ? 0 : -EFAULT;
}

int shim_unwind(const struct hit *hit, unsigned long *entries, unsigned int most, bool *cut)
{
	unsigned int count = min(most, shim.stack_depth);

	for (unsigned int i = 0; i < count; i++)
		entries[i] = 0x1002 + i;
	*cut = count < shim.stack_depth;
	return shim.stack_depth ? (int)count : -1;
}

/* Unlike the kernel's stack, so that a runner which takes one for the other shows. */
int user_stack_save(const struct hit *hit, unsigned long *entries, unsigned int most, bool *cut)
{
	int count = shim_unwind(hit, entries, most, cut);

	if (count > 0)
		entries[0] = tapline_user_stack_head(shim.task.tgid, 0x402000);
	return count;
}
