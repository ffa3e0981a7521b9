// SPDX-License-Identifier: GPL-2.0
/* Ways into softirq, hard IRQ and NMI context. */
#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <linux/kthread.h>
#include <linux/sched/signal.h>
#include <linux/smp.h>

#include "hits.h"

/* Hits between two chances to schedule. */
#define BATCH 256L
/* Enough that a deeper context often finds this one inside a probe. */
#define NESTED_BURST 8

/* Only one command at a time leaves task context. */
static DEFINE_MUTEX(lock);
static long burst;

static void on_softirq(struct tasklet_struct *unused)
{
	demo_fire(DEMO_SOFTIRQ, burst);
}

static DECLARE_TASKLET(tasklet, on_softirq);

static void enter_softirq(void)
{
	local_bh_disable();
	tasklet_schedule(&tasklet);
	local_bh_enable();
	tasklet_kill(&tasklet);
}

static void on_irq(struct irq_work *unused)
{
	demo_fire(DEMO_IRQ, burst);
}

static void enter_irq(void)
{
	struct irq_work work = IRQ_WORK_INIT_HARD(on_irq);

	irq_work_queue(&work);
	irq_work_sync(&work);
}

#ifdef CONFIG_X86
#include <asm/apic.h>
#include <asm/nmi.h>

static int nmi_cpu = -1;

static int on_nmi(unsigned int type, struct pt_regs *registers)
{
	if (smp_load_acquire(&nmi_cpu) == smp_processor_id()) {
		demo_fire(DEMO_NMI, burst);
		smp_store_release(&nmi_cpu, -1);
	}
	/* Even if a watchdog's NMI did the work first: ours is then no unknown one. */
	return NMI_HANDLED;
}

static void send_nmi(int cpu)
{
	preempt_disable();
	smp_store_release(&nmi_cpu, cpu);
	apic->send_IPI_mask(cpumask_of(cpu), NMI_VECTOR);
	preempt_enable();
	while (smp_load_acquire(&nmi_cpu) >= 0)
		cpu_relax();
}

int demo_contexts_create(void)
{
	return register_nmi_handler(NMI_LOCAL, on_nmi, 0, KBUILD_MODNAME);
}

void demo_contexts_destroy(void)
{
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}
#else
static void send_nmi(int cpu)
{
}

int demo_contexts_create(void)
{
	return 0;
}

void demo_contexts_destroy(void)
{
}
#endif

static void enter_nmi(void)
{
	send_nmi(raw_smp_processor_id());
}

static int fire_in(void (*enter)(void), long count)
{
	mutex_lock(&lock);
	for (; count > 0 && !fatal_signal_pending(current); count -= BATCH) {
		burst = min(count, BATCH);
		enter();
		cond_resched();
	}
	mutex_unlock(&lock);
	return count > 0 ? -EINTR : 0;
}

int demo_run_task(const struct demo_argument *argument)
{
	long count = argument->number;

	for (; count > 0 && !fatal_signal_pending(current); count -= BATCH) {
		demo_fire(DEMO_TASK, min(count, BATCH));
		cond_resched();
	}
	return count > 0 ? -EINTR : 0;
}

int demo_run_softirq(const struct demo_argument *argument)
{
	return fire_in(enter_softirq, argument->number);
}

int demo_run_irq(const struct demo_argument *argument)
{
	return fire_in(enter_irq, argument->number);
}

int demo_run_nmi(const struct demo_argument *argument)
{
	return IS_ENABLED(CONFIG_X86) ? fire_in(enter_nmi, argument->number) : -EOPNOTSUPP;
}

struct storm {
	int victim;
	long rounds;
	unsigned long task_hits;
	bool over;
};

static void on_storm_irq(void *unused)
{
	demo_fire(DEMO_IRQ, burst);
	tasklet_schedule(&tasklet);
}

/* From another CPU, so that interrupts land at any instruction of the victim's probes. */
static int raise_storm(void *data)
{
	static call_single_data_t call;
	struct storm *storm = data;
	long round;

	INIT_CSD(&call, on_storm_irq, NULL);
	for (round = 0; round < storm->rounds; round++) {
		unsigned long task_hits = READ_ONCE(storm->task_hits);

		/* Or the whole storm could pass while the victim waits for its CPU. */
		while (READ_ONCE(storm->task_hits) == task_hits)
			cond_resched();
		while (smp_call_function_single_async(storm->victim, &call) == -EBUSY)
			cpu_relax();
		udelay(round % 64);
		send_nmi(storm->victim);
		udelay(round * 7 % 200);
		cond_resched();
	}
	/* Calls run in order, so the last of ours is done after this one. */
	smp_call_function_single(storm->victim, on_storm_irq, NULL, true);
	smp_store_release(&storm->over, true);
	while (!kthread_should_stop())
		schedule_timeout_interruptible(1);
	return 0;
}

static int weather_storm(struct storm *storm)
{
	unsigned int other = cpumask_any_but(cpu_online_mask, storm->victim);
	struct task_struct *thread;

	if (other >= nr_cpu_ids)
		return -ENODEV;
	thread = kthread_create(raise_storm, storm, "demo_storm");
	if (IS_ERR(thread))
		return PTR_ERR(thread);
	burst = NESTED_BURST;
	/* Any one context may fill a ring, so each has its first hits while there is room. */
	demo_fire(DEMO_TASK, 1);
	enter_softirq();
	enter_irq();
	enter_nmi();
	kthread_bind(thread, other);
	wake_up_process(thread);
	while (!smp_load_acquire(&storm->over)) {
		demo_fire(DEMO_TASK, 1);
		WRITE_ONCE(storm->task_hits, storm->task_hits + 1);
		cond_resched();
	}
	kthread_stop(thread);
	tasklet_kill(&tasklet);
	return 0;
}

int demo_run_nested(const struct demo_argument *argument)
{
	struct storm storm = { .rounds = argument->number };
	int error;

	mutex_lock(&lock);
	migrate_disable();
	storm.victim = smp_processor_id();
	error = weather_storm(&storm);
	migrate_enable();
	mutex_unlock(&lock);
	return error;
}
