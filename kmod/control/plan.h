/* SPDX-License-Identifier: GPL-2.0 */
/* A plan in the module: its program, and all that no hit reads. Under the control lock. */
#ifndef TAPLINE_CONTROL_PLAN_H
#define TAPLINE_CONTROL_PLAN_H

#include "run/program.h"

struct owner;
struct sink;
struct source;

struct plan {
	struct program program;
	struct tapline_plan *spec;
	const struct source *source;
	void *source_data;
	const struct sink *sink;
	struct owner *owner;
	struct list_head owner_node;
	struct list_head node;
	u64 serial;
	enum tapline_plan_state state;
	int error;
	bool is_paused; /* for its source to use */
	/* No one has chosen among symbols of one name, so place 0 must have only one. */
	bool by_name;
	/* Place 0's module is the one that has its name, which is @chosen_module once known. */
	bool in_any_module;
	char chosen_module[64];
	bool in_batch; /* among those whose state a module is changing */
	bool is_arming; /* by a request that may yet fail */
	unsigned int last_route; /* of the last site that it left */
	u64 missed; /* by sites that it has left */
	u64 missed_before; /* by its site, before it came */
};

static inline const char *plan_string(const struct plan *plan, u32 offset)
{
	return program_string(&plan->program, offset);
}

#endif
