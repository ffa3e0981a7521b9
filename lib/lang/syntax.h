/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The syntax tree of a probe. It knows no kernel, and each node says where it was typed. */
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
	EXPR_NUMBER, /* \NUMBER, and an operand's NUMBER */
	EXPR_STRING, /* \"NAME", and a filter's "NAME" */
	EXPR_NEGATED_NAME, /* -NAME, which may be a constant; INNER is the name */
	EXPR_CPUS, /* a filter's CPUS{NAME} */
	EXPR_NET_ADDRESS, /* a filter's NAME, such as 192.0.2.0/24 */
	EXPR_DEREFERENCE, /* +NUMBER(INNER) */
	EXPR_ARROW, /* INNER->NAME */
	EXPR_DOT, /* INNER.NAME; in a filter also .function and .ustring */
	EXPR_INDEX, /* INNER[RIGHT] */
	EXPR_CAST, /* (NAME[,QUALIFIER])INNER, under an EXPR_ARROW or an EXPR_POINTEE */
	EXPR_THIS_CPU_POINTER, /* this_cpu_ptr(INNER) */
	EXPR_THIS_CPU_READ, /* this_cpu_read(INNER) */
	EXPR_PARENTHESES, /* (INNER) */
	EXPR_TYPED, /* INNER:TYPE, within a larger value */
	EXPR_ADDRESS_OF, /* &INNER */
	EXPR_NEGATE, /* -INNER */
	EXPR_COMPLEMENT, /* ~INNER */
	EXPR_BINARY, /* INNER OPERATION RIGHT */
	EXPR_TEXT, /* text(INNER,RIGHT) */
	EXPR_BYTES, /* bytes(INNER,RIGHT) */
	EXPR_STRINGS, /* strings(INNER) */
	EXPR_POINTEE, /* *INNER */
};

enum operation {
	OPERATION_ADD,
	OPERATION_SUBTRACT,
	OPERATION_MULTIPLY,
	OPERATION_DIVIDE,
	OPERATION_REMAINDER,
	OPERATION_SHIFT_LEFT,
	OPERATION_SHIFT_RIGHT,
	OPERATION_AND,
	OPERATION_OR,
	OPERATION_XOR,
};

struct expr {
	enum expr_kind kind;
	struct text_span span; /* all of it */
	struct text_span name;
	struct text_span qualifier;
	struct text_span number_span;
	wide_int number;
	bool is_user; /* +uNUMBER(INNER), or @+NUMBER: an offset in a program's file */
	uint8_t swapped_size; /* of a number whose bytes htons() or the like has swapped; else 0 */
	bool is_unsigned; /* a number with C's suffix U */
	bool is_long; /* one with L, or a time */
	enum operation operation;
	struct text_span operator_span;
	struct fetch_type *type;
	unsigned int depth;
	struct expr *inner;
	struct expr *right;
};

enum fetch_type_kind {
	FETCH_NATURAL, /* no :TYPE */
	FETCH_UNSIGNED,
	FETCH_SIGNED,
	FETCH_HEX,
	FETCH_BIG_ENDIAN,
	FETCH_CHAR,
	FETCH_BITFIELD,
	FETCH_SYMBOL,
	FETCH_SYMSTR,
	FETCH_STRING,
	FETCH_USTRING,
	FETCH_DENTRY, /* %pd */
	FETCH_FILE, /* %pD */
	FETCH_PATH,
	FETCH_IP4,
	FETCH_IP6,
	FETCH_MAC,
	FETCH_SOCKADDR,
};

static inline bool is_path_or_address(enum fetch_type_kind kind)
{
	return kind >= FETCH_PATH && kind <= FETCH_SOCKADDR;
}

struct fetch_type {
	enum fetch_type_kind kind;
	struct text_span span; /* after the colon */
	struct text_span count_span;
	uint16_t count; /* 0 unless it is an array */
	uint8_t size; /* of an integer, or a bitfield's container, in bytes */
	uint8_t bit_count;
	uint8_t bit_offset;
};

/* The two probes of "stat --until". Without that option there is only an end: the counted hit. */
enum side {
	SIDE_START,
	SIDE_END,
	SIDE_COUNT,
	SIDE_EITHER = SIDE_COUNT
};

/* [NAME=]EXPR[:TYPE] */
struct fetch {
	struct text_span span;
	struct text_span name; /* empty if there is none */
	struct expr *expr;
	struct fetch_type type;
	struct text_span side_span; /* the @start or @end after a term of stat; or empty */
	enum side side; /* which of the two that is */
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
	struct text_span span;
	bool negated;
	struct filter *children; /* ALL and ANY: a list through @next */
	struct filter *next;
	enum comparison comparison;
	struct text_span comparison_span;
	struct fetch left;
	struct fetch mask; /* of (LEFT & MASK) == RIGHT; otherwise it has no expr */
	struct fetch masked; /* all of that (LEFT & MASK), as one value */
	struct fetch right;
};

enum probe_kind {
	PROBE_FUNCTION, /* f */
	PROBE_TRACEPOINT, /* t */
	PROBE_KPROBE, /* p and r */
	PROBE_LINE, /* p FILE:LINE */
	PROBE_EVENT, /* e */
	PROBE_WHOLE_EVENT, /* SYSTEM:EVENT */
	PROBE_SYSTEM_CALL, /* syscall */
	PROBE_WAKEUP, /* wakeup */
	PROBE_OFF_CPU, /* offcpu */
	PROBE_UPROBE, /* p and r with a path */
	PROBE_USDT, /* usdt */
	PROBE_PROFILE, /* profile */
	PROBE_MARKER, /* marker */
	PROBE_KIND_COUNT
};

#define SYSTEM_CALL_WORD "syscall"
#define USDT_WORD "usdt"

/* Fetches from an option's list, which a probe records after its own. */
struct addition {
	struct syntax *list;
	size_t first;
	size_t count;
};

/*
 * A probe, or an option's list of fetches. What was not typed has an empty span. All the probes of
 * a glob share one tree, so its users are counted, and a tree that is shared does not change.
 */
struct syntax {
	struct origin origin; /* a copy of the text, which the spans index */
	struct text_span span; /* without the blanks and the comment around it */
	enum probe_kind kind;
	bool is_return; /* r, %return, or an f or syscall that uses $retval */
	uint32_t max_active;
	struct text_span max_active_span;
	struct text_span group;
	struct text_span event;
	struct text_span target; /* the whole word */
	struct text_span scope; /* MOD, SYSTEM or PROVIDER */
	struct text_span path; /* of a program or library */
	struct text_span symbol; /* empty for a kprobe at an address */
	struct text_span return_span;
	uint64_t offset; /* from the symbol, or the address; or a profile's HZ */
	uint64_t semaphore; /* its offset in that file; or 0 */
	uint32_t line; /* of the file, which is in @symbol */
	bool takes_every_start; /* of that line: @all */
	bool is_glob;
	bool is_only_counted; /* by stat, which has no use for a kind's default fields */
	bool is_in_tree; /* of calls, so it records what it takes to place it there */
	struct fetch *fetches;
	size_t fetch_count;
	struct filter *filter; /* NULL if there is none */
	struct text_span filter_span; /* after "if" */
	struct addition *additions;
	size_t addition_count;

	unsigned int users;
	struct syntax *base; /* of a fork: the owner of its text, fetches and nodes */
	void **nodes; /* every expr and filter */
	size_t node_count;
};

/* These four parse @report->origin->text. After a failure, *@syntax is NULL. */
int syntax_parse_probe(struct report *report, struct syntax **syntax);
/* Fetches with commas between them. */
int syntax_parse_fetches(struct report *report, struct syntax **syntax);
/* The same for stat's --@option, where each may end with @start or @end. */
int syntax_parse_terms(struct report *report, const char *option, struct syntax **syntax);
/* stat's --match. Each START=END gives two fetches, and a lone expression gives itself twice. */
int syntax_parse_matches(struct report *report, struct syntax **syntax);

/* An empty tree for the text of @origin. NULL for lack of memory. */
struct syntax *syntax_create(const struct origin *origin);
/* A probe like @base but without additions, so that it can get its own. NULL for lack of memory. */
struct syntax *syntax_fork(struct syntax *base);
/* The probe then holds @addition's list. -ENOMEM sets no error. */
int syntax_add_fetches(struct syntax *probe, struct addition addition);
/* Counts one more user, and returns @syntax. */
struct syntax *syntax_hold(struct syntax *syntax);
/* Counts one user less, and sets *@syntax to NULL, which it may be already. */
void syntax_drop(struct syntax **syntax);

/*
 * For a line whose target was refused: if it is written as for bpftrace or perf, replaces the error
 * with one that shows tapline's form. This cannot be tried first, since "kprobe:x" could be an event.
 */
bool syntax_refuse_foreign(struct report *report);

/* [MODULE:]FILE[:NUMBER[SUFFIX]] */
struct source_target {
	struct text_span module;
	struct text_span file;
	struct text_span number;
	struct text_span suffix;
	uint32_t line; /* 0 with no number */
};

/* False unless @word has that form, with a FILE whose name is that of source code. */
bool syntax_split_source(const char *text, struct text_span word, struct source_target *parts);
/* Whether a probe can start with @letter, as one does with f or t. */
bool syntax_kind_of_letter(char letter, enum probe_kind *kind);
/* Whether the line holds nothing but blanks and a comment. */
bool syntax_is_blank(const char *text);

#endif
