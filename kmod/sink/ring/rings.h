/* SPDX-License-Identifier: GPL-2.0 */
/* A session's rings: their memory, and its mapping into the reader. */
#ifndef TAPLINE_SINK_RING_RINGS_H
#define TAPLINE_SINK_RING_RINGS_H

#include "abi/ioctl.h"
#include "run/scope.h"
#include "sink/ring/ring.h"

struct vm_area_struct;

/* A ring, and what tells whether its latest record's task is still the one that runs. */
struct lane {
	struct ring ring;
	const struct task_struct *task;
	u64 task_start; /* a new task may have an old one's address, but not its start time too */
	/* The same task, if all of its hits are wanted and the clock takes no call; else NULL. */
	const struct task_struct *wanted_task;
	struct rings *rings;
};

struct lanes {
	struct lane level[TAPLINE_LEVELS];
};

struct rings {
	struct lanes __percpu *lanes;
	size_t map_size;
	bool overwrites;
	unsigned long hold; /* the reasons not to overwrite now */
	void *memory[]; /* for each CPU; NULL outside the scope, and for one that was added later */
};

/* Fills in the request's outputs. */
struct rings *rings_create(const struct scope *scope, struct tapline_rings *request);
void rings_destroy(struct rings *rings);
int rings_map(const struct rings *rings, struct vm_area_struct *vma);
int rings_release(const struct rings *rings, const struct tapline_release *release);
int rings_hold(struct rings *rings, enum tapline_hold_step step);
/* Context: any. */
void rings_ask_for_hold(struct rings *rings);

#endif
