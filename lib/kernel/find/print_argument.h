/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One argument of an event's print format, as libtraceevent parses it. */
#ifndef TAPLINE_KERNEL_FIND_PRINT_ARGUMENT_H
#define TAPLINE_KERNEL_FIND_PRINT_ARGUMENT_H

#include <event-parse.h>

#include "kernel/find/events.h"

/* Start with it zeroed. In the tree, each cast is to one of u8 to s64. */
struct print_argument {
	const struct tep_print_arg *tree;
	struct tep_handle *parser;
	char **strings;
	size_t string_count;
};

/*
 * Parses the C expression from @text to @end. -EINVAL if it reads anything but @field, or if its
 * tree could be wrong. Release @argument whatever happens.
 */
int print_argument_parse(struct tapline_target *target, const struct event *event,
			 const struct event_field *field, const char *text, const char *end,
			 struct print_argument *argument);
void print_argument_release(struct print_argument *argument);

/* The string that an atom or a table's name stands for; NULL if it is a number. */
const char *print_argument_string(const struct print_argument *argument, const char *atom);

/* Where the string or character constant that starts at @text ends. */
const char *skip_literal(const char *text);

#endif
