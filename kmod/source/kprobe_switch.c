// SPDX-License-Identifier: GPL-2.0
/*
 * kprobes/enabled in debugfs disarms every kprobe, and a module can neither read it nor hold it on.
 * So while any site needs kprobes, we keep one on a function of our own, and call that to find out.
 */
#include <linux/kprobes.h>
#include <linux/workqueue.h>

#include "control/control.h"
#include "source/source.h"

#define POLL_INTERVAL (HZ / 10)

/* Under the control lock. The canary is registered while there is a queue. */
static struct kprobe canary;
static struct workqueue_struct *poll_queue;
static unsigned int users;

static DEFINE_MUTEX(test_lock);
static bool canary_was_hit;
static bool was_on;
static u64 outages;

static noinline void tapline_kprobe_canary(void)
{
	asm volatile("nop" ::: "memory");
}

static int canary_hit(struct kprobe *kprobe, struct pt_regs *regs)
{
	WRITE_ONCE(canary_was_hit, true);
	return 0;
}

/* Having one keeps the kernel from optimising it later, which would interrupt every CPU. */
static void canary_stepped(struct kprobe *kprobe, struct pt_regs *regs, unsigned long flags)
{
}

int kprobe_switch_test(void)
{
	void (*call_canary)(void) = tapline_kprobe_canary;
	bool is_on;

	/* A compiler that sees what the canary does concludes that nothing can set the flag. */
	OPTIMIZER_HIDE_VAR(call_canary);
	mutex_lock(&test_lock);
	WRITE_ONCE(canary_was_hit, false);
	call_canary();
	is_on = READ_ONCE(canary_was_hit);
	WRITE_ONCE(outages, outages + (was_on && !is_on));
	was_on = is_on;
	mutex_unlock(&test_lock);
	return is_on ? 0 : -ENETDOWN;
}

/* Nobody may read the counters of an added event or a module's hook for hours. */
static void poll_switch(struct work_struct *work)
{
	kprobe_switch_test();
	queue_delayed_work(poll_queue, to_delayed_work(work), POLL_INTERVAL);
}

static DECLARE_DELAYED_WORK(poll_work, poll_switch);

static int start_canary(void)
{
	/* Unbound, so that it keeps off isolated CPUs. */
	struct workqueue_struct *queue = alloc_workqueue("tapline_kprobes", WQ_UNBOUND, 1);
	int error;

	if (!queue)
		return -ENOMEM;
	canary = (struct kprobe){
		.addr = (kprobe_opcode_t *)tapline_kprobe_canary,
		.pre_handler = canary_hit,
		.post_handler = canary_stepped,
	};
	error = register_kprobe(&canary);
	if (error) {
		destroy_workqueue(queue);
		return kprobe_error(error);
	}
	poll_queue = queue;
	queue_delayed_work(poll_queue, &poll_work, 0);
	return 0;
}

int kprobe_switch_hold(struct site *site)
{
	int error = poll_queue ? 0 : start_canary();

	lockdep_assert_held(&control_lock);
	error = error ?: kprobe_switch_test();
	if (error || site->needs_kprobes)
		return error;
	site->needs_kprobes = true;
	site->outages_before = READ_ONCE(outages);
	users++;
	return 0;
}

void kprobe_switch_release(const struct site *site)
{
	users -= site->needs_kprobes;
}

u64 kprobe_switch_outages(const struct site *site)
{
	if (!site->needs_kprobes)
		return 0;
	kprobe_switch_test();
	return READ_ONCE(outages) - site->outages_before;
}

void kprobe_switch_commit(void)
{
	if (users || !poll_queue)
		return;
	cancel_delayed_work_sync(&poll_work);
	destroy_workqueue(poll_queue);
	poll_queue = NULL;
	kprobe_remove(&canary);
	kprobe_removal_commit();
}
