/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * tapline's language holds each kernel's and more. These passes refuse the more, and give every
 * refusal the kernel's errno as its result and the kernel's column as the start of its span.
 */
#ifndef TAPLINE_TOOLS_DYNEVENTS_VALIDATE_H
#define TAPLINE_TOOLS_DYNEVENTS_VALIDATE_H

#include "compile/probes.h"
#include "kernel/find/target.h"
#include "lang/parser.h"
#include "tools/dynevents/dialect.h"

struct judge {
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
struct reading {
	enum reading_kind {
		READING_UNKNOWN, /* it names what is not there, which the compiler says best */
		READING_WORD, /* a register, an argument, a word of the stack, the result */
		READING_SPECIAL, /* $stack, $current, this_cpu_ptr(), or an argument kept from entry */
		READING_NUMBER,
		READING_TEXT,
		READING_MEMORY,
		READING_USER_MEMORY,
	} kind;
	unsigned int steps;
	uint32_t column; /* what to blame for its type, or for too many steps */
	bool is_typed;
	bool is_bitfield;
	struct type type;
};

/* ---- line.c ---- */

/* Compiles an f, t, p or r line of at least two words, with one space between each. */
int judge_line(const struct dialect *dialect, const char *line, struct tapline_probes *probes,
	       struct tapline_error **error);
/* The same as far as adding it goes, given what the registry said. */
int judge_addition(const struct dialect *dialect, const char *line, int code,
		   struct tapline_error **error);

/* Returns @code. */
PRINTF_LIKE(4)
int judge_refuse(struct judge *judge, int code, uint32_t column, const char *format, ...);
/* Keeps the message of the error just made. Returns @code. */
int judge_blame(struct judge *judge, int code, uint32_t column);
/* A parser for just that part of the line. */
struct parser judge_parser(struct judge *judge, struct span span);

/* ---- field.c and reading.c ---- */

int judge_field(struct judge *judge, struct span word);

int judge_expr(struct judge *judge, const struct expr *expr, struct reading *reading);
void read_argument(const struct judge *judge, const struct argument *argument,
		   struct reading *reading);
/* @code is the errno for one too many. */
int take_step(struct judge *judge, struct reading *reading, int code);

#endif
