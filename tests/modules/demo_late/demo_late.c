// SPDX-License-Identifier: GPL-2.0
/* Calls that are late for a known cause, a tree of calls with an error in it, and spans. */
#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <linux/kthread.h>
#include <linux/semaphore.h>
#ifdef CONFIG_X86
#include <asm/apic.h>
#include <asm/nmi.h>
#endif

#include "../demo.h"

#define PATIENCE_MS 60000

/* How many tasks hold a semaphore. Unlike a mutex, it lends no priority even under PREEMPT_RT. */
static int holders;
module_param(holders, int, 0444);

static struct semaphore first, second;
static long delay_ms;

/* ---- Causes ---- */

static void spin(long ms)
{
	while (ms--) {
		mdelay(1);
		cond_resched();
	}
}

static void demo_nap(long ms)
{
	usleep_range(1000 * ms, 1000 * ms);
	barrier();
}

static void spin_in_irq(struct irq_work *unused)
{
	mdelay(delay_ms);
}

static void raise_irq(void (*handler)(struct irq_work *))
{
	struct irq_work work = IRQ_WORK_INIT_HARD(handler);

	irq_work_queue(&work);
	while (irq_work_is_busy(&work))
		cpu_relax();
}

static void suffer_irq(long ms)
{
	raise_irq(spin_in_irq);
}

static void spin_in_softirq(struct tasklet_struct *unused)
{
	mdelay(delay_ms);
}

static void suffer_softirq(long ms)
{
	static DECLARE_TASKLET(tasklet, spin_in_softirq);

	local_bh_disable();
	tasklet_schedule(&tasklet);
	local_bh_enable();
	tasklet_kill(&tasklet);
}

#ifdef CONFIG_X86
static bool nmi_is_due;

static int spin_in_nmi(unsigned int type, struct pt_regs *registers)
{
	if (READ_ONCE(nmi_is_due))
		mdelay(delay_ms);
	WRITE_ONCE(nmi_is_due, false);
	return NMI_HANDLED;
}
#endif

static void suffer_nmi(long ms)
{
#ifdef CONFIG_X86
	if (register_nmi_handler(NMI_LOCAL, spin_in_nmi, 0, KBUILD_MODNAME))
		return;
	WRITE_ONCE(nmi_is_due, true);
	apic->send_IPI_mask(cpumask_of(get_cpu()), NMI_VECTOR);
	while (READ_ONCE(nmi_is_due))
		cpu_relax();
	put_cpu();
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
#endif
}

static struct task_struct *hog;
static long hog_ms;
static atomic_t hog_turns, takes;

static int hog_cpu(void *unused)
{
	for (;;) {
		set_current_state(TASK_IDLE);
		if (kthread_should_stop())
			break;
		schedule();
		mdelay(xchg(&hog_ms, 0));
		atomic_inc(&hog_turns);
	}
	__set_current_state(TASK_RUNNING);
	return 0;
}

/* The caller must be on CPU 0, as the hog is. */
static void be_preempted(long ms)
{
	WRITE_ONCE(hog_ms, ms);
	wake_up_process(hog);
	while (READ_ONCE(hog_ms))
		cond_resched();
}

/* It is woken after a tenth of the hog's turn. The caller must be on CPU 0. */
static void nap_behind_hog(long ms)
{
	ktime_t timeout = ms * NSEC_PER_MSEC / 10;

	WRITE_ONCE(hog_ms, ms);
	set_current_state(TASK_UNINTERRUPTIBLE);
	wake_up_process(hog);
	schedule_hrtimeout(&timeout, HRTIMER_MODE_REL);
}

static void wake_self(void)
{
	preempt_disable();
	set_current_state(TASK_UNINTERRUPTIBLE);
	wake_up_process(current);
	preempt_enable();
}

DEMO_FUNCTION void demo_release(struct semaphore *semaphore)
{
	up(semaphore);
	WRITE_ONCE(holders, holders - 1);
}

DEMO_FUNCTION void demo_take(struct semaphore *semaphore)
{
	atomic_inc(&takes);
	down(semaphore);
	WRITE_ONCE(holders, holders + 1);
}

/* Holds on until @count has risen so much, however slow the other tasks are, and for @ms more. */
static void hold_until(atomic_t *count, int rise, long ms)
{
	int goal = atomic_read(count) + rise;

	demo_take(&first);
	for (long patience = PATIENCE_MS; patience && atomic_read(count) < goal; patience--)
		spin(1);
	spin(ms);
	demo_release(&first);
}

static void take_first(long ms)
{
	demo_take(&first);
	demo_release(&first);
}

static void take_second(long ms)
{
	demo_take(&second);
	demo_release(&second);
}

DEMO_FUNCTION int demo_late_call(void (*cause)(long), long ms)
{
	/* Or clang makes a copy of this function for each cause. */
	OPTIMIZER_HIDE_VAR(cause);
	WRITE_ONCE(delay_ms, ms);
	cause(ms);
	return 0;
}

/* ---- A tree ---- */

DEMO_FUNCTION int demo_step(int result)
{
	return result;
}

DEMO_FUNCTION void demo_silent(void)
{
	barrier();
}

static void step_in_irq(struct irq_work *unused)
{
	demo_step(77);
}

DEMO_FUNCTION int demo_middle(int result)
{
	demo_silent();
	result = demo_step(result);
	raise_irq(step_in_irq);
	demo_step(1);
	return result;
}

/* The same error comes twice, and the first is dealt with. */
DEMO_FUNCTION int demo_root(int result, int depth)
{
	if (depth)
		result = demo_root(result, depth - 1);
	else if (demo_step(result) == result)
		result = demo_middle(result);
	barrier();
	return result;
}

/* ---- Spans ---- */

DEMO_FUNCTION void demo_open(long id, const char *name)
{
	barrier();
}

DEMO_FUNCTION void demo_close(long id, const char *name)
{
	barrier();
}

#define COMMANDS(X)                                                          \
	X(spin, demo_late_call(spin, n))                                     \
	X(nap, demo_late_call(demo_nap, n))                                  \
	X(irq, demo_late_call(suffer_irq, n))                                \
	X(softirq, demo_late_call(suffer_softirq, n))                        \
	X(nmi, demo_late_call(suffer_nmi, n))                                \
	X(preempt, demo_late_call(be_preempted, n))                          \
	X(take_first, demo_late_call(take_first, n))                         \
	X(take_second, demo_late_call(take_second, n))                       \
	X(hold, hold_until(&takes, 2, n))                                    \
	X(hold_for_hog, hold_until(&hog_turns, 1, n))                        \
	X(relay, (demo_take(&second), take_first(n), demo_release(&second))) \
	X(hog, (xchg(&hog_ms, n), wake_up_process(hog)))                     \
	X(late_nap, nap_behind_hog(n))                                       \
	X(wake_self, wake_self())                                            \
	X(root, (demo_step(2), demo_root(n, 0), demo_step(3)))               \
	X(deep, demo_root(-EIO, n))                                          \
	X(open, demo_open(simple_strtol(text, NULL, 0), strchr(text, ' ')))  \
	X(close, demo_close(simple_strtol(text, NULL, 0), strchr(text, ' ')))

#define DEFINE_COMMAND(name, action)                                \
	static int run_##name(const struct demo_argument *argument) \
	{                                                           \
		const char *text __maybe_unused = argument->text;   \
		long n __maybe_unused = argument->number;           \
                                                                    \
		action;                                             \
		return 0;                                           \
	}
COMMANDS(DEFINE_COMMAND)

#define LIST_COMMAND(name, action) { #name, run_##name },
static const struct demo_command commands[] = { COMMANDS(LIST_COMMAND){} };

static int __init demo_late_init(void)
{
	int error;

	sema_init(&first, 1);
	sema_init(&second, 1);
	hog = kthread_create(hog_cpu, NULL, "demo_hog");
	if (IS_ERR(hog))
		return PTR_ERR(hog);
	kthread_bind(hog, 0);
	sched_set_fifo_low(hog);
	wake_up_process(hog);
	error = demo_control_create(commands);
	if (error)
		kthread_stop(hog);
	return error;
}

static void __exit demo_late_exit(void)
{
	demo_control_destroy();
	kthread_stop(hog);
}

module_init(demo_late_init);
module_exit(demo_late_exit);
MODULE_DESCRIPTION("Late calls, trees of calls and spans for tapline's tests");
MODULE_LICENSE("GPL");
