/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A script that writes to dynamic_events expects a kernel's answers. These passes parse a line with
 * tapline's grammar, but refuse what that kernel would, such as a filter. A refusal returns the
 * kernel's errno, and its span starts at the column that the kernel's error_log would show.
 */
#ifndef TAPLINE_TOOLS_DYNEVENTS_VALIDATE_H
#define TAPLINE_TOOLS_DYNEVENTS_VALIDATE_H

#include "compile/probes.h"
#include "kernel/find/target.h"
#include "lang/parser.h"
#include "tools/dynevents/dialect.h"

struct validator {
	const struct dialect *dialect;
	struct tapline_target *target;
	const char *text;
	struct report report;
	struct syntax *syntax; /* built word by word, as each is accepted */
	const struct site *site; /* the first; NULL if there is none */
	unsigned int field_count;
	unsigned int record_size;
	unsigned int names_size; /* of the arguments that $arg* and a bare $argN stand for */
	bool has_all_arguments;
};

/* What the kernel would have made of an expression. */
struct kernel_fetch {
	enum fetch_origin {
		FROM_UNKNOWN, /* it names what is not there, which the compiler says best */
		FROM_WORD, /* a register, an argument, a word of the stack, the result */
		FROM_SPECIAL, /* $stack, $current, this_cpu_ptr(), or an argument kept from entry */
		FROM_NUMBER,
		FROM_TEXT,
		FROM_MEMORY,
		FROM_USER_MEMORY,
	} kind;
	unsigned int steps;
	uint32_t column; /* what to blame for its type, or for too many steps */
	bool is_typed;
	bool is_bitfield;
	struct type type;
};

/* ---- line.c ---- */

/* Compiles an f, t, p or r line of at least two words, with one space between each. */
int validate_line(const struct dialect *dialect, const char *line, struct tapline_probes *probes,
		  struct tapline_error **error);
/* Turns the registry's refusal of the line, @code, into the kernel's errno and column. */
int validate_addition(const struct dialect *dialect, const char *line, int code,
		      struct tapline_error **error);

/* Returns @code. */
PRINTF_LIKE(4)
int validator_refuse(struct validator *v, int code, uint32_t column, const char *format, ...);
/* Keeps the message of the error just made. Returns @code. */
int validator_blame(struct validator *v, int code, uint32_t column);
/* A parser for just that part of the line. */
struct parser validator_parser(struct validator *v, struct text_span span);

/* ---- field.c and expr.c ---- */

int validate_field(struct validator *v, struct text_span word);

int validate_expr(struct validator *v, const struct expr *expr, struct kernel_fetch *fetched);
void read_argument(const struct validator *v, const struct argument *argument,
		   struct kernel_fetch *fetched);
/* Counts one of the kernel's fetch instructions, and returns @code if that is one too many. */
int take_step(struct validator *v, struct kernel_fetch *fetched, int code);

#endif
