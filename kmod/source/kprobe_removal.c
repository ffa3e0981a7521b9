// SPDX-License-Identifier: GPL-2.0
/*
 * Unregisters kprobes and kretprobes, many at a time, since each call waits for a grace period.
 * The kernel allocates to disarm one. If that fails, as it may for the OOM killer's victim, the
 * kprobe stays registered, and older kernels lose count of the rest. So a worker does it.
 */
#include <linux/kprobes.h>
#include <linux/workqueue.h>

#include "insist.h"
#include "source/source.h"

#define BATCH 128

static struct kprobe *kprobes[BATCH];
static struct kretprobe *kretprobes[BATCH];
static int kprobe_count, kretprobe_count;

static void unregister_batch(struct work_struct *work)
{
	/* Unregistering would not tell us of a failure. */
	for (int i = 0; i < kprobe_count; i++)
		insist(disable_kprobe(kprobes[i]));
	for (int i = 0; i < kretprobe_count; i++)
		insist(disable_kretprobe(kretprobes[i]));
	unregister_kprobes(kprobes, kprobe_count);
	unregister_kretprobes(kretprobes, kretprobe_count);
}

int kprobe_removal_commit(void)
{
	static DECLARE_WORK(work, unregister_batch);

	if (!kprobe_count && !kretprobe_count)
		return 0;
	queue_work(system_long_wq, &work);
	flush_work(&work);
	kprobe_count = 0;
	kretprobe_count = 0;
	return 0;
}

void kprobe_remove(struct kprobe *kprobe)
{
	if (kprobe_count == BATCH)
		kprobe_removal_commit();
	kprobes[kprobe_count++] = kprobe;
}

void kretprobe_remove(struct kretprobe *kretprobe)
{
	if (kretprobe_count == BATCH)
		kprobe_removal_commit();
	kretprobes[kretprobe_count++] = kretprobe;
}
