// SPDX-License-Identifier: GPL-2.0
/* A task can die inside a call. Its mark must go before another task gets its address. */
#include "sink/ring/marks.h"

#include <linux/vmalloc.h>

#include "source/source.h"

/* Context: after the task's last switch, and before it is freed. */
static void task_is_gone(void *marks, struct task_struct *task)
{
	marks_forget(marks, (unsigned long)task);
}

static struct tracepoint *task_freeing(void)
{
	return tracepoint_find(NULL, "sched_process_free");
}

struct marks *marks_create(void)
{
	struct tracepoint *tracepoint = task_freeing();
	struct marks *marks = vzalloc(sizeof(*marks));
	int error = tracepoint ? -ENOMEM : -ENOENT;

	if (marks && tracepoint)
		error = tracepoint_probe_register(tracepoint, task_is_gone, marks);
	if (!error)
		return marks;
	vfree(marks);
	return ERR_PTR(error);
}

void marks_destroy(struct marks *marks)
{
	if (!marks)
		return;
	tracepoint_probe_unregister(task_freeing(), task_is_gone, marks);
	tracepoint_synchronize_unregister();
	vfree(marks);
}
