/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* All that differs among the kinds of probe. Each has a file here, and a row in kind_of(). */
#ifndef TAPLINE_COMPILE_KINDS_KIND_H
#define TAPLINE_COMPILE_KINDS_KIND_H

#include "compile/probe.h"

struct compiler;
struct datum;

/* The names that a site brings: a function's arguments, or an event's fields. */
struct site_names {
	bool (*has)(const struct compiler *c, struct text_span name);
	/* Only for a name that it has. */
	int (*evaluate)(struct compiler *c, const struct expr *expr, struct datum *datum);
	void (*suggest)(const struct compiler *c, struct suggestion *suggestion);
	/* $NAME means the same as NAME, and they win over variables and the probe's own labels. */
	bool are_fields;
};

struct unknown_name {
	const struct expr *expr;
	const char *text; /* without any $ */
	const char *near; /* a known name that it may be a slip for; or NULL */
	const char *translation; /* what to write instead, if it is another tracer's; or NULL */
};

struct kind {
	enum tapline_source source;
	/* @lookup is the target as it was typed. Errors get their caret from the caller. */
	int (*find)(struct tapline_target *target, const struct syntax *syntax,
		    const struct lookup *lookup, struct sites *sites, struct tapline_error **error);

	/* ---- Its name, and its line in a listing ---- */
	char letter; /* '\0' if it is written as its target alone, or with @word */
	const char *word;
	const char *group; /* the default */
	/* For a kind that hooks functions: the default EVENT. Otherwise that is the site's name. */
	char *(*name_event)(const struct syntax *syntax, const char *function);
	/* Optional: all of GROUP/EVENT, in place of those two. */
	char *(*name_probe)(const struct site *site);
	void (*print_target)(const struct tapline_probe *probe, FILE *stream);

	/* ---- What its expressions can read ---- */
	const struct site_names *names;
	int (*refuse_name)(struct compiler *c, const struct unknown_name *name);
	/* For a kind whose hits have no $stack or $caller, nor $argN without a prototype: says so. */
	int (*refuse_call)(struct compiler *c, struct text_span span);
	/* For a kind that knows by itself where its arguments are: $argN, and the fields of $arg*. */
	int (*evaluate_nth)(struct compiler *c, uint64_t number, struct text_span span,
			    struct datum *datum);
	int (*add_all_arguments)(struct compiler *c);
	uint8_t first_argument_word; /* where $arg1 is, if there is no prototype */
	uint8_t most_arguments;
	bool has_registers;
	const char *group_with_repeats; /* optional: one in which two fields may share a name */

	/* ---- Its plan. All are optional. ---- */
	/* Adds its flags to the header, and warns of or refuses what is special to it. */
	int (*begin_plan)(struct compiler *c);
	/* Adds the fields that it records unasked. */
	int (*add_fields)(struct compiler *c);
	/* Changes the plan once it has all its fields and tests. */
	int (*end_plan)(struct compiler *c);
};

extern const struct kind line_kind;
extern const struct kind entry_kind, exit_kind, kprobe_kind, kretprobe_kind, tracepoint_kind,
	event_kind, whole_event_kind, system_call_kind, wait_kind;
extern const struct kind uprobe_kind, uretprobe_kind, usdt_kind, profile_kind, marker_kind;

const struct kind *kind_of(const struct syntax *syntax);

static inline bool syntax_has_duration(const struct syntax *syntax)
{
	return syntax->is_return || kind_of(syntax)->source == TAPLINE_SOURCE_WAIT;
}

/* GROUP/EVENT, as the kernel would name the probe. NULL for lack of memory. */
char *kind_name_probe(const struct syntax *syntax, const struct site *site);
/*
 * A default name can garble its function: "f ext4:ext4_sync" is called ext4_ext4_sync__entry, and a
 * long name is cut. For such a probe, this gives a GROUP/EVENT that people can read.
 */
int kind_title_probe(const struct syntax *syntax, const struct tapline_probe *probe, char **title);
/* Prints all of the probe's line up to its fields, as dynamic_events would. */
void kind_print_head(const struct tapline_probe *probe, FILE *stream);
/* The print_target() of kinds whose target is [MOD:]SYMBOL[+OFFSET], or an address. */
void kind_print_symbol(const struct tapline_probe *probe, FILE *stream);

#endif
