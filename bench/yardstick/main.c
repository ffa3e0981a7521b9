// SPDX-License-Identifier: GPL-2.0
/*
 * A load for measuring tracers, and the floor to measure them against.
 *
 *   echo "LOAD HITS [BASE [KEYS]]" > /proc/yardstick
 *                                               fire one of loads[], with i from 0 and
 *                                               n = BASE + i % 4; BASE is 64 by default, and i
 *                                               starts again from 0 after KEYS hits
 *   echo "stream HITS RATE" > /proc/yardstick   fire yard_irq untimed, RATE times a second, or
 *                                               as often as it can if RATE is 0
 *   echo "floor NAME" > /proc/yardstick         attach ring, filtered, keyed or entry; or off
 *                                               hook-ring and hook-entry go through tapline
 *   cat /proc/yardstick                         the last run's figures, in cycles
 *
 * Under QEMU's -icount shift=0 a cycle is an instruction. Each hit is timed with interrupts off,
 * so work that a tracer defers to an interrupt is not in the figure.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/timex.h>
#include <linux/uaccess.h>

#define CREATE_TRACE_POINTS
#include "yardstick_trace.h"
#ifdef TAPLINE_LTTNG
#include <tapline/lttng.h>
#endif

#define BINS 65536

static DEFINE_MUTEX(run_lock);
static u32 bins[BINS];
static struct {
	u64 hits, total, worst;
	/* The whole run by both clocks, which gives the length of a cycle. */
	u64 run_cycles, run_ns;
} last;

__traceable unsigned int yard_call(unsigned int vector, unsigned int irq)
{
	return vector + irq;
}

__traceable int yard_transfer(int unit, u64 sector, unsigned short count, long result, void *page)
{
	return unit + count;
}

static __always_inline u64 read_cycles(void)
{
#ifdef CONFIG_X86
	/* Keeps the hit from being executed around the reads. */
	return rdtsc_ordered();
#else
	return get_cycles();
#endif
}

#define DEFINE_LOAD(name, hit)                                 \
	static u64 time_##name(unsigned int i, unsigned int n) \
	{                                                      \
		u64 start = read_cycles();                     \
                                                               \
		hit;                                           \
		return read_cycles() - start;                  \
	}

static struct yard_request request = { .id = 7, .size = 4096, .name = "nvme0n1-queue-3" };

DEFINE_LOAD(tp, trace_yard_irq(i, n))
DEFINE_LOAD(fn, yard_call(i, n))
DEFINE_LOAD(tp5, trace_yard_io(n, i, 8, -EIO, &request))
DEFINE_LOAD(fn5, yard_transfer(n, i, 8, -EIO, &request))
DEFINE_LOAD(pointer, trace_yard_submit(&request))
DEFINE_LOAD(crowd, crowd_call(i))

static const struct load {
	const char *name;
	u64 (*time_hit)(unsigned int i, unsigned int n);
} loads[] = {
	{ "tp", time_tp },   { "fn", time_fn },		  { "tp5", time_tp5 },
	{ "fn5", time_fn5 }, { "pointer", time_pointer }, { "crowd", time_crowd },
};

static void run(const struct load *load, unsigned int hits, unsigned int base, unsigned int keys)
{
	u64 start_ns = ktime_get_ns(), start_cycles = read_cycles();
	unsigned long flags;
	unsigned int i;

	memset(&last, 0, sizeof(last));
	memset(bins, 0, sizeof(bins));
	for (i = 0; i < hits; i++) {
		u64 took;

		local_irq_save(flags);
		took = load->time_hit(i % keys, base + i % 4);
		local_irq_restore(flags);
		last.total += took;
		last.worst = max(last.worst, took);
		bins[min_t(u64, took, BINS - 1)]++;
		if (i % 256 == 255)
			cond_resched();
	}
	last.hits = hits;
	last.run_ns = ktime_get_ns() - start_ns;
	last.run_cycles = read_cycles() - start_cycles;
}

/* It sleeps when it is ahead, which is when a reader on the same CPU gets its turn for free. */
static void stream(unsigned int hits, unsigned int rate)
{
	u64 start_ns = ktime_get_ns();
	unsigned int i;

	for (i = 1; i <= hits; i++) {
		s64 ahead_us;

		trace_yard_irq(i, 64);
		if (i % 256)
			continue;
		ahead_us = rate ? div_u64((u64)i * USEC_PER_SEC, rate) : 0;
		ahead_us -= div_u64(ktime_get_ns() - start_ns, NSEC_PER_USEC);
		if (ahead_us > 100)
			usleep_range(ahead_us, ahead_us);
		else
			cond_resched();
	}
	memset(&last, 0, sizeof(last));
	last.hits = hits;
	last.run_ns = ktime_get_ns() - start_ns;
}

static int obey(const char *line)
{
	unsigned int i, hits, rate, base = 64, keys = 0;
	char name[16];

	if (sscanf(line, "floor %15s", name) == 1)
		return floor_attach(name);
	if (sscanf(line, "stream %u %u", &hits, &rate) == 2) {
		stream(hits, rate);
		return 0;
	}
	if (sscanf(line, "%15s %u %u %u", name, &hits, &base, &keys) < 2 || !hits)
		return -EINVAL;
	for (i = 0; i < ARRAY_SIZE(loads); i++) {
		if (!strcmp(name, loads[i].name)) {
			run(&loads[i], hits, base, keys ?: hits);
			return 0;
		}
	}
	return -EINVAL;
}

static ssize_t yard_write(struct file *file, const char __user *text, size_t size, loff_t *pos)
{
	char line[48] = "";
	int err;

	if (copy_from_user(line, text, min(size, sizeof(line) - 1)))
		return -EFAULT;
	mutex_lock(&run_lock);
	err = obey(line);
	mutex_unlock(&run_lock);
	return err ?: (ssize_t)size;
}

static u64 percentile(unsigned int percent)
{
	u64 seen = 0;
	unsigned int bin;

	for (bin = 0; bin < BINS - 1; bin++) {
		seen += bins[bin];
		if (seen * 100 >= last.hits * percent)
			return bin;
	}
	return last.worst;
}

static int yard_show(struct seq_file *file, void *unused)
{
	mutex_lock(&run_lock);
	seq_printf(file, "hits=%llu total=%llu p50=%llu p99=%llu worst=%llu ", last.hits,
		   last.total, percentile(50), percentile(99), last.worst);
	seq_printf(file, "run_cycles=%llu run_ns=%llu floor_recorded=%llu\n", last.run_cycles,
		   last.run_ns, floor_recorded());
	mutex_unlock(&run_lock);
	return 0;
}

static int yard_open(struct inode *inode, struct file *file)
{
	return single_open(file, yard_show, NULL);
}

static const struct proc_ops yard_operations = {
	.proc_open = yard_open,
	.proc_read = seq_read,
	.proc_write = yard_write,
	.proc_release = single_release,
};

static int __init yard_init(void)
{
	return proc_create("yardstick", 0600, NULL, &yard_operations) ? 0 : -ENOMEM;
}

static void __exit yard_exit(void)
{
	remove_proc_entry("yardstick", NULL);
	floor_exit();
}

module_init(yard_init);
module_exit(yard_exit);
MODULE_DESCRIPTION("A load for measuring tracers");
MODULE_LICENSE("GPL");
