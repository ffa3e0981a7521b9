/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* TRACE_EVENTs and their fields, as tracefs describes them. They belong to the target. */
#ifndef TAPLINE_KERNEL_FIND_EVENTS_H
#define TAPLINE_KERNEL_FIND_EVENTS_H

#include "kernel/find/target.h"

enum event_field_kind {
	EVENT_FIELD_SCALAR,
	EVENT_FIELD_ARRAY, /* of @size bytes in all; 0 if it runs to the end of the record */
	EVENT_FIELD_DATA_LOC,
	EVENT_FIELD_REL_LOC,
};

struct event_field {
	const char *name;
	const char *type_name; /* such as "unsigned long", "char[16]" or "__data_loc char[]" */
	enum event_field_kind kind;
	uint32_t offset; /* in the record */
	uint32_t size;
	/* The rest is about a scalar, or one element of any array. */
	uint32_t element_size; /* 1, 2, 4 or 8; what fits none of them is an array of bytes */
	bool is_signed;
	bool is_pointer;
	bool is_text; /* an array of char */
	bool is_common; /* common_pid and the like, which are not among "all fields" */
	struct type type; /* for an enum; else void, but see target_event_field_type() */
};

struct event {
	const char *system;
	const char *name;
	uint32_t id;
	bool is_synthetic;
	bool is_system_call; /* and has only fields that the module can fill in without perf */
	struct place place; /* its module and tracepoint; "", or its name for the two kinds above */
	const struct event_field *fields;
	size_t field_count;
	const char *print_format; /* the quoted format and its arguments, in C; or NULL */
};

/* The caller frees @items, but nothing that they point to. */
struct events {
	struct event *items;
	size_t count; /* at least 1 after a success */
	bool from_glob;
};

/* Either name may be a glob; a NULL @system is any. */
int target_find_events(struct tapline_target *target, const char *system, const char *name,
		       struct events *events, struct tapline_error **error);

static inline struct site site_of_event(const struct event *event)
{
	return (struct site){ event->name, event->name, event->place, .event = event };
}

/* What a pointer field points to, for ->. Void if unknown. */
struct type target_event_field_type(struct tapline_target *target, const struct event *event,
				    const struct event_field *field);

/*
 * The type that a format writes as @text, in a kernel that has BTF. A name that BTF lacks stands for
 * void behind a pointer, and otherwise for unsigned long. A lack of memory shows in the arena.
 */
struct type target_declared_type(struct tapline_target *target, const char *text);

/* Whether a type, as a format writes it, is an integer or a pointer. bool does not count. */
bool event_integer_type(struct tapline_target *target, const struct event *event, const char *text,
			unsigned int *size, bool *is_signed);

/* The system whose events all hang off two tracepoints, sys_enter and sys_exit. */
#define SYSTEM_CALL_EVENTS "syscalls"
#define SYS_ENTER_PREFIX "sys_enter_"
#define SYS_EXIT_PREFIX "sys_exit_"
/* Where the record of such an entry has its arguments, a word for each. */
#define SYSTEM_CALL_ARGUMENTS_AT 16

/* Finds events as target_find_events() does, but only their names, and maybe none. */
int find_event_names(struct tapline_target *target, const char *system, const char *name,
		     struct events *events, struct tapline_error **error);
/* Fills in the rest of one. */
int read_event(struct tapline_target *target, struct event *event, struct tapline_error **error);
/* Takes the id and the fields from the text of its format file. Its place must be set. */
int parse_event_format(struct tapline_target *target, const char *format, struct event *event);

#endif
