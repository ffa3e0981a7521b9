/* SPDX-License-Identifier: GPL-2.0 */
/* A session's rings: their memory, and its mapping into the reader. */
#ifndef TAPLINE_SINK_RING_RINGS_H
#define TAPLINE_SINK_RING_RINGS_H

#include "abi/ioctl.h"
#include "run/hit.h"
#include "run/spans.h"
#include "sink/ring/marks.h"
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

struct span_table {
	struct spans spans; /* its tags are NULL until a plan needs it */
	struct tapline_span_spec spec;
};

struct rings {
	struct lanes __percpu *lanes;
	size_t map_size;
	bool overwrites;
	bool is_armed; /* all of the session's plans are; written under its lock */
	/* Each is made under that lock, before the first plan that needs it. */
	struct marks *marks;
	struct span_table span_tables[TAPLINE_SPAN_MAX_TABLES];
	unsigned long hold; /* the reasons not to overwrite now */
	void *memory[]; /* for each CPU; NULL outside the scope, and for one that was added later */
};

struct ring_request {
	struct rings *rings;
	u32 flags;
};

struct span_request {
	struct rings *rings;
	const struct tapline_span_config *config;
};

/* sink.c. The open() of sinks that take a struct ring_request. */
int ring_open(struct program *program, const void *config);
/* Context: see record_writer. It counts the hit. */
void rings_append(struct rings *rings, const struct hit *hit, const struct tapline_record *record);

/* span.c. Returns how many bytes of zeros its tags need, or 0 if @spec is malformed. */
u64 span_table_lay_out(struct span_table *table, const struct tapline_span_spec *spec);

/* Fills in the request's outputs. */
struct rings *rings_create(const struct scope *scope, struct tapline_rings *request);
void rings_destroy(struct rings *rings);
/* These check a config from user space, and make what its plan needs. */
int rings_prepare(struct rings *rings, const struct tapline_ring_config *config);
int rings_prepare_span(struct rings *rings, const struct tapline_span_config *config);
int rings_map(const struct rings *rings, struct vm_area_struct *vma);
int rings_release(const struct rings *rings, const struct tapline_release *release);
int rings_hold(struct rings *rings, enum tapline_hold_step step);
/* Context: any. */
void rings_ask_for_hold(struct rings *rings);

#endif
