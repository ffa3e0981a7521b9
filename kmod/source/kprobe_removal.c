// SPDX-License-Identifier: GPL-2.0
/*
 * Unregisters kprobes and kretprobes, many at a time, since each call waits for a grace period.
 * The kernel allocates to disarm one. If that fails, as it may for the OOM killer's victim, the
 * kprobe stays registered, and older kernels lose count of the rest. So a worker does it.
 */
#include <linux/kprobes.h>
#include <linux/workqueue.h>

#include "retry.h"
#include "source/source.h"

#define BATCH 128

static struct kprobe *kprobes[BATCH];
static struct kretprobe *kretprobes[BATCH];
static int kprobe_count, kretprobe_count;
static struct kprobe *to_disable;

static void run_in_worker(work_func_t function)
{
	struct work_struct work;

	INIT_WORK_ONSTACK(&work, function);
	queue_work(system_long_wq, &work);
	flush_work(&work);
	destroy_work_on_stack(&work);
}

/* Unregistering would not tell us of a failure. */
static void disable_one(struct work_struct *work)
{
	retry_on_enomem(disable_kprobe(to_disable));
}

/* This is the slow part, so it is not left for a commit, which holds the lock throughout. */
static void disable(struct kprobe *kprobe)
{
	to_disable = kprobe;
	run_in_worker(disable_one);
}

static void unregister_batch(struct work_struct *work)
{
	unregister_kprobes(kprobes, kprobe_count);
	unregister_kretprobes(kretprobes, kretprobe_count);
}

int kprobe_removal_commit(void)
{
	if (!kprobe_count && !kretprobe_count)
		return 0;
	run_in_worker(unregister_batch);
	kprobe_count = 0;
	kretprobe_count = 0;
	return 0;
}

void kprobe_remove(struct kprobe *kprobe)
{
	if (kprobe_count == BATCH)
		kprobe_removal_commit();
	disable(kprobe);
	kprobes[kprobe_count++] = kprobe;
}

void kretprobe_remove(struct kretprobe *kretprobe)
{
	if (kretprobe_count == BATCH)
		kprobe_removal_commit();
	disable(&kretprobe->kp);
	kretprobes[kretprobe_count++] = kretprobe;
}
