/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the passes share while they compile one probe for one site. */
#ifndef TAPLINE_COMPILE_COMPILER_H
#define TAPLINE_COMPILE_COMPILER_H

#include "compile/builder.h"
#include "compile/datum.h"
#include "compile/kinds/kind.h"
#include "lang/span.h"
#include "util/suggest.h"

/* Labels stand for tests that are not there yet. TAPLINE_ACCEPT and TAPLINE_REJECT are labels too. */
#define MAX_LABELS (4 * TAPLINE_MAX_TESTS)

/* A cached search of every enum, which is too slow to repeat for each match of a glob. */
struct known_enumerator {
	const char *scope;
	const char *name; /* within the text of the probe or of an option */
	uint32_t length;
	int64_t value;
	int result;
};

struct compiler {
	struct tapline_target *target;
	const struct tapline_probe_options *options;
	struct syntax *syntax;
	const struct kind *kind;
	const struct site *site;
	const struct sites *sites; /* all that the line matches, or NULL */
	/* A bit for each enum tapline_task_value: its name was sought among those; it was found. */
	uint8_t task_names_sought;
	uint8_t task_names_taken;

	struct known_enumerator *enumerators;
	size_t enumerator_count;

	struct report report; /* its origin is the text that the spans at hand index */
	uint16_t addition; /* which of the tree's is at hand or was refused, from 1; else 0 */
	/* In filters and options, a name may be that of a field, or a variable without its $. */
	bool names_are_loose;
	unsigned int index_depth; /* how many indexes will be applied to what is being evaluated */
	uint16_t label_count;
	uint16_t label_targets[MAX_LABELS];
	struct builder builder;
	struct tapline_probe *probe;
};

/* A datum that is ready to be recorded or tested. */
struct value {
	struct datum datum;
	struct tapline_value form; /* without its ops */
	enum field_format format;
	bool is_array;
	const struct fetch_type *type; /* NULL if it is the natural one */
};

#define FLAT_ARRAYS \
	"BTF gives an array one dimension, so without DWARF, a[R][C] of an array with N columns is a[R*N+C]"

#define FAIL(c, name, ...) REFUSE(&(c)->report, name, __VA_ARGS__)
#define FAIL_NEAR(c, name, ...) REFUSE_NEAR(&(c)->report, name, __VA_ARGS__)
/* The arguments for "%.*s". */
#define TEXT(c, span) SPAN_TEXT(compiler_text(c), span)
/* For the refusals that read `"EXPRESSION" is TYPE, ...`. */
#define FAIL_SHAPE(c, name, span, shape, ...)                                              \
	({                                                                                 \
		AUTO_FREE char *formatted = shape_format(shape);                           \
		formatted ? FAIL(c, name, span, TEXT(c, span), formatted, ##__VA_ARGS__) : \
			    compiler_no_memory(c);                                         \
	})

static inline const char *compiler_text(const struct compiler *c)
{
	return c->report.origin->text;
}

static inline struct tapline_error **compiler_error(const struct compiler *c)
{
	return c->report.error;
}

static inline int compiler_no_memory(const struct compiler *c)
{
	error_no_memory(compiler_error(c));
	return -ENOMEM;
}

static inline bool compiler_text_is(const struct compiler *c, struct text_span span,
				    const char *word)
{
	return span_is(compiler_text(c), span, word);
}

/* ---- compile.c ---- */

/* The caller then sets the site, and may set it anew between calls. */
struct compiler compiler_init(struct tapline_target *target,
			      const struct tapline_probe_options *options, struct syntax *syntax,
			      struct tapline_error **error);
/* Makes c->probe, which the caller then owns. */
int compile_probe(struct compiler *c);
/* Resolves the names and types of @addition as if the probe had it, but makes nothing. */
int compile_resolve(struct compiler *c, const struct addition *addition);
PRINTF_LIKE(2) int compiler_warn(struct compiler *c, const char *format, ...);
/* Refuses @span if it has taken the plan past a limit. */
int compiler_check_size(struct compiler *c, struct text_span span);

/* ---- arguments.c ---- */

extern const struct site_names argument_names;

const struct argument *find_argument(const struct compiler *c, struct text_span name);
int evaluate_argument(struct compiler *c, const struct argument *argument, struct text_span span,
		      struct datum *datum);
int evaluate_nth_argument(struct compiler *c, uint64_t number, struct text_span span,
			  struct datum *datum);
int evaluate_result(struct compiler *c, struct text_span span, struct datum *datum);
/* Refuses @span unless a hit comes from code, and so has a stack. */
int require_call(struct compiler *c, struct text_span span);
/* Refuses @span unless the site is at the start of a function, or a tracepoint. */
int require_entry(struct compiler *c, struct text_span span);
/* Refuses @span unless the site has arguments with names. */
int require_prototype(struct compiler *c, struct text_span span);
/* Adds the prototype to the error just made, and returns @err. */
int show_prototype(struct compiler *c, int err);

/* ---- names.c ---- */

/* The probe's fetch with this label, if names are loose; else NULL. */
const struct fetch *find_recorded(const struct compiler *c, const struct expr *expr);
/* Whether an EXPR_NAME stands for something that the probe can read. */
bool name_is_value(const struct compiler *c, const struct expr *expr);
/* Whether @expr names $uid or its like, with or without the $. */
bool uses_task_name(const char *text, const struct expr *expr);
/* Whether such a name in it stands for an argument or a field here. */
bool takes_task_name(const struct compiler *c, const struct expr *expr);
void suggest_values(const struct compiler *c, struct suggestion *suggestion);
int evaluate_name(struct compiler *c, const struct expr *expr, struct datum *datum);
int evaluate_variable(struct compiler *c, const struct expr *expr, struct datum *datum);
/* The refuse_name() of kinds that have arguments. */
int refuse_argument(struct compiler *c, const struct unknown_name *name);
/* If the name is another tracer's, adds tapline's to the error. */
void explain_foreign_name(struct compiler *c, const struct unknown_name *name);

/* ---- evaluate.c ---- */

int evaluate(struct compiler *c, const struct expr *expr, struct datum *datum);
/* The same, but a lone @SYM has the type that DWARF gives it, and a :TYPE then converts it. */
int evaluate_with_c_type(struct compiler *c, const struct expr *expr, struct datum *datum);
/* The same for an expression of the probe itself, from wherever it is named. */
int evaluate_recorded(struct compiler *c, const struct expr *expr, struct datum *datum);
/* If @datum is an element of an array that BTF may have flattened, adds that to the error. */
int explain_flat_array(struct compiler *c, const struct datum *datum, int err);
int load_scalar(struct compiler *c, struct text_span span, struct datum *datum);
/* Loads a value that is to be used as an address. */
int load_address(struct compiler *c, struct text_span span, struct datum *datum);
/* Offsets and sizes from a module's types are only right for that build of it. */
void depend_on_type(struct compiler *c, struct type type);
int find_kernel_struct(struct compiler *c, const char *name, struct text_span span,
		       struct type *type);
int find_symbol(struct compiler *c, struct text_span module, struct text_span name,
		struct variable *variable);

/* ---- fetch_type.c ---- */

/* Gives value->datum its :TYPE, which may be NULL for the natural one. */
int value_finish(struct compiler *c, const struct fetch_type *type, struct text_span span,
		 struct value *value);
/* Evaluates value->datum, and gives the :TYPE that it is to have, its own or its field's. */
int value_begin(struct compiler *c, const struct fetch *fetch, struct value *value,
		const struct fetch_type **type);
/* Adds its ops to the plan. */
struct tapline_value value_emit(struct compiler *c, const struct value *value);

/* ---- compare.c ---- */

/* The number that an operand's name stands for. @beside is the other operand, or NULL. */
int find_named_constant(struct compiler *c, const struct expr *expr, const struct datum *beside,
			wide_int *number);

/* ---- contents.c ---- */

/* text(), bytes(), strings() and *VALUE. */
int evaluate_contents(struct compiler *c, const struct expr *expr, struct datum *datum);
/* Loads @datum, which is then the @shape that it points to. */
int follow_pointer(struct compiler *c, struct text_span span, struct datum_shape shape,
		   struct datum *datum);
/* Limits what is in memory to @length bytes. @length is loaded. */
int bound_datum(struct compiler *c, struct text_span span, struct datum *length,
		struct datum *datum);
/* Gives the length of a datum whose last op bounds it. */
void take_bound(const struct datum *datum, struct datum *length);
/* What is in memory becomes @length bytes of a compound format, or with 0, as many as there are. */
void finish_bytes(struct value *value, enum field_format format, uint16_t length);
/* The natural type of a datum whose format is FIELD_BYTES, FIELD_LIST or FIELD_STRUCT. */
int finish_contents(struct compiler *c, struct text_span span, struct value *value);
/* Turns a finished list or socket address into text, and leaves any other value as it is. */
void value_prefer_text(struct value *value);
int describe_struct(struct compiler *c, struct text_span span, const struct value *value,
		    struct field *field);

/* ---- addresses.c and paths.c ---- */

int finish_net_address(struct compiler *c, enum fetch_type_kind kind, struct text_span span,
		       struct value *value);
/* If @expr is an argument, and the site has another called addrlen or the like, that bounds it. */
int bound_sockaddr_argument(struct compiler *c, const struct expr *expr, struct text_span span,
			    struct datum *datum);
int finish_path(struct compiler *c, struct text_span span, struct value *value);

/* ---- fields.c and filter.c ---- */

/* False for lack of memory. Of names for one value, only the first is kept. */
bool copy_enumerators(struct type type, struct field *field);
int compile_fields(struct compiler *c);
int compile_addition(struct compiler *c, const struct addition *addition);
/* Records value->datum, in its natural type, though no fetch asks for it. */
int add_implicit_field(struct compiler *c, const char *label, struct value *value);
int compile_filter(struct compiler *c);

#endif
