/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What tracefs says can be traced. */
#ifndef TAPLINE_KERNEL_FIND_TRACEFS_H
#define TAPLINE_KERNEL_FIND_TRACEFS_H

#include "kernel/find/events.h"
#include "kernel/find/object.h"

/* True only if ftrace's list can be read and lacks the symbol. The first call is slow. */
bool ftrace_lacks(struct tapline_target *target, const struct object *object,
		  const struct symbol_table *table, const struct symbol *symbol);
void traceable_destroy(struct traceable *traceable);

/* The system whose events all hang off two tracepoints, sys_enter and sys_exit. */
#define SYSTEM_CALL_EVENTS "syscalls"

/* Finds events as target_find_events() does, but only their names, and maybe none. */
int find_event_names(struct tapline_target *target, const char *system, const char *name,
		     struct events *events, struct tapline_error **error);
/* Fills in the rest of one. */
int read_event(struct tapline_target *target, struct event *event, struct tapline_error **error);
/* Takes the id and the fields from the text of its format file. Its place must be set. */
int parse_event_format(struct tapline_target *target, const char *format, struct event *event);

#endif
