/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The syntax tree of a probe. It knows no kernel, and keeps the span of all that was typed. */
#ifndef TAPLINE_LANG_SYNTAX_H
#define TAPLINE_LANG_SYNTAX_H

#include "lang/diagnostic.h"

#define LIMIT_LINE 65536 /* bytes */
#define LIMIT_DEPTH 64 /* of an expression, and of a filter's parentheses */
#define LIMIT_NAME 63 /* of a group, an event or a field */
#define LIMIT_SYMBOL 511
#define LIMIT_ARRAY 1024
#define LIMIT_STRING_ARRAY 64

/* An integer from INT64_MIN to UINT64_MAX, so that no constant wraps. */
typedef __int128 wide_int;

enum expr_kind {
	EXPR_NAME, /* an argument, a field or a named constant */
	EXPR_VARIABLE, /* $NAME */
	EXPR_ALL_ARGUMENTS, /* $arg* and $$args */
	EXPR_REGISTER, /* %NAME */
	EXPR_ADDRESS, /* @NUMBER */
	EXPR_SYMBOL, /* @[QUALIFIER:]NAME[+NUMBER] */
	EXPR_NUMBER, /* \NUMBER, and a filter's NUMBER */
	EXPR_STRING, /* \"NAME", and a filter's "NAME" */
	EXPR_NEGATED_NAME, /* a filter's -NAME */
	EXPR_CPUS, /* a filter's CPUS{NAME} */
	EXPR_DEREFERENCE, /* +NUMBER(INNER) */
	EXPR_ARROW, /* INNER->NAME */
	EXPR_DOT, /* INNER.NAME; in a filter also .function and .ustring */
	EXPR_INDEX, /* INNER[NUMBER] */
	EXPR_CAST, /* (NAME[,QUALIFIER])INNER, always under an EXPR_ARROW */
	EXPR_THIS_CPU_POINTER, /* this_cpu_ptr(INNER) */
	EXPR_THIS_CPU_READ, /* this_cpu_read(INNER) */
};

struct expr {
	enum expr_kind kind;
	struct span span; /* all of it */
	struct span name;
	struct span qualifier;
	struct span number_span;
	wide_int number;
	bool is_user; /* +uNUMBER(INNER) */
	uint8_t swapped_size; /* of a number whose bytes htons() or the like has swapped; else 0 */
	unsigned int depth;
	struct expr *inner;
};

enum fetch_type_kind {
	FETCH_NATURAL, /* no :TYPE */
	FETCH_UNSIGNED,
	FETCH_SIGNED,
	FETCH_HEX,
	FETCH_CHAR,
	FETCH_BITFIELD,
	FETCH_SYMBOL,
	FETCH_SYMSTR,
	FETCH_STRING,
	FETCH_USTRING,
	FETCH_DENTRY, /* %pd */
	FETCH_FILE, /* %pD */
};

struct fetch_type {
	enum fetch_type_kind kind;
	struct span span; /* after the colon */
	struct span count_span;
	uint16_t count; /* 0 unless it is an array */
	uint8_t size; /* of an integer, or a bitfield's container, in bytes */
	uint8_t bit_count;
	uint8_t bit_offset;
};

/* [NAME=]EXPR[:TYPE] */
struct fetch {
	struct span span;
	struct span name; /* empty if there is none */
	struct expr *expr;
	struct fetch_type type;
};

enum comparison {
	COMPARE_EQUAL,
	COMPARE_UNEQUAL,
	COMPARE_LESS,
	COMPARE_AT_MOST,
	COMPARE_GREATER,
	COMPARE_AT_LEAST,
	COMPARE_OVERLAP, /* & */
	COMPARE_GLOB, /* ~ */
	COMPARE_NONZERO, /* a value on its own; there is no right side */
	COMPARE_IS_ERROR, /* IS_ERR(LEFT); nor is there here */
};

enum filter_kind {
	FILTER_COMPARE,
	FILTER_ALL, /* && */
	FILTER_ANY, /* || */
};

struct filter {
	enum filter_kind kind;
	struct span span;
	bool negated;
	struct filter *children; /* ALL and ANY: a list through @next */
	struct filter *next;
	enum comparison comparison;
	struct span comparison_span;
	struct fetch left;
	struct fetch mask; /* of (LEFT & MASK) == RIGHT; otherwise it has no expr */
	struct fetch right;
};

enum probe_kind {
	PROBE_FUNCTION, /* f */
	PROBE_TRACEPOINT, /* t */
	PROBE_KPROBE, /* p and r */
	PROBE_EVENT, /* e */
	PROBE_WHOLE_EVENT, /* SYSTEM:EVENT */
};

/* A span that was not typed is empty. */
struct syntax {
	const char *text; /* not owned */
	struct span span; /* without the blanks and the comment around it */
	enum probe_kind kind;
	bool is_return; /* r, %return, or an f that uses $retval */
	uint32_t max_active;
	struct span max_active_span;
	struct span group;
	struct span event;
	struct span target; /* the whole word */
	struct span scope; /* MOD or SYSTEM */
	struct span symbol; /* empty for a kprobe at an address */
	struct span return_span;
	uint64_t offset; /* from the symbol, or the address */
	bool is_glob;
	struct fetch *fetches;
	size_t fetch_count;
	struct filter *filter; /* NULL if there is none */
	struct span filter_span; /* after "if" */
	void **nodes; /* owns every expr and filter */
	size_t node_count;
};

/* Both parse @report->origin->text. Release @syntax whether or not they succeed. */
int syntax_parse_probe(struct report *report, struct syntax *syntax);
/* A list of fetches with commas between them, as an option gives it. */
int syntax_parse_fetches(struct report *report, struct syntax *syntax);
void syntax_release(struct syntax *syntax);

/*
 * For a line whose target was refused: if it is written as bpftrace or perf would, replaces the
 * error with one that gives tapline's spelling. An event's system may have any name, so this
 * cannot be tried first.
 */
bool syntax_refuse_foreign(struct report *report);

/* Whether the line holds nothing but blanks and a comment. */
bool syntax_is_blank(const char *text);

/* GROUP/EVENT as the kernel would name a probe on @symbol, in @scope for an event. */
char *syntax_event_name(const struct syntax *syntax, const char *scope, const char *symbol);

/* Whether its @event is a default name that has MOD run into the function's name, or is cut. */
bool syntax_name_hides_function(const struct syntax *syntax, const char *event);
/* What text shows in place of such a name. @module is NULL in the kernel proper. */
char *syntax_event_title(const struct syntax *syntax, const char *module, const char *symbol);

#endif
