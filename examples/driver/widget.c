// SPDX-License-Identifier: GPL-2.0
/*
 * A driver for an imaginary device, to have something of one's own to trace.
 *
 * Each write to /dev/widget is a job, labelled with what was written. The device jams on every
 * hundredth job and on one labelled "jam", and resetting it takes 20 ms.
 */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/ktime.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#define CREATE_TRACE_POINTS
#include "widget_trace.h"
#ifdef TAPLINE_LTTNG
#include <tapline/lttng.h>
#endif

#define JOBS_BETWEEN_JAMS 100
#define RESET_MS 20

static atomic_t last_id;

noinline int widget_reset(struct widget_job *job)
{
	job->route = WIDGET_AFTER_RESET;
	return msleep_interruptible(RESET_MS) ? -EINTR : 0;
}

noinline int widget_run(struct widget_job *job)
{
	u64 start = ktime_get_ns();
	int err = 0;

	if (job->id % JOBS_BETWEEN_JAMS == 0 || !strcmp(job->label, "jam"))
		err = widget_reset(job);
	trace_widget_done(job, ktime_get_ns() - start);
	return err;
}

static ssize_t widget_write(struct file *file, const char __user *text, size_t size, loff_t *pos)
{
	struct widget_job job = { .route = WIDGET_DIRECT };

	if (copy_from_user(job.label, text, min(size, sizeof(job.label) - 1)))
		return -EFAULT;
	job.label[strcspn(job.label, "\n")] = '\0';
	job.id = atomic_inc_return(&last_id);
	return widget_run(&job) ?: (ssize_t)size;
}

static const struct file_operations widget_operations = {
	.owner = THIS_MODULE,
	.write = widget_write,
};

static struct miscdevice widget_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "widget",
	.fops = &widget_operations,
};
module_misc_device(widget_device);

MODULE_DESCRIPTION("An example driver to trace");
MODULE_LICENSE("GPL");
