// SPDX-License-Identifier: GPL-2.0
/* When one IRQ last landed on each process. Unloading prints the times to the kernel log. */
#include <linux/interrupt.h>
#include <linux/vmalloc.h>
#include <tapline/kernel.h>

static int wanted = 65;
module_param_named(irq, wanted, int, 0444);

static u64 *last; /* by process id */
static struct tapline_hook *hook;

static void on_irq(void *data, int irq, struct irqaction *action)
{
	if (irq == wanted)
		WRITE_ONCE(last[current->tgid], ktime_get_mono_fast_ns());
}

static int __init last_irq_init(void)
{
	last = vcalloc(PID_MAX_LIMIT, sizeof(*last));
	hook = last ? tapline_hook_tracepoint("irq_handler_entry", on_irq, NULL) : ERR_PTR(-ENOMEM);
	if (IS_ERR(hook))
		vfree(last);
	return PTR_ERR_OR_ZERO(hook);
}

static void __exit last_irq_exit(void)
{
	tapline_unhook(hook);
	for (int pid = 0; pid < PID_MAX_LIMIT; pid++)
		if (last[pid])
			pr_info("irq %d: process %d at %llu ns\n", wanted, pid, last[pid]);
	vfree(last);
}

module_init(last_irq_init);
module_exit(last_irq_exit);
MODULE_DESCRIPTION("The last time of an IRQ, by process");
MODULE_LICENSE("GPL");
