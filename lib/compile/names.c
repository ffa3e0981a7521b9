// SPDX-License-Identifier: LGPL-2.1-or-later
/* What NAME and $NAME stand for: a field of the probe, a name of its kind's, or a variable. */
#include "compile/compiler.h"
#include "kernel/find/source.h"
#include "util/cleanup.h"

/* The kernel's own bound: the words of a 16 KiB stack. */
#define LAST_STACK_WORD 2048

/* Each of these is given a datum that the variable's op has started, as a word of no type. */

static int evaluate_id(struct compiler *c __attribute__((unused)),
		       struct text_span span __attribute__((unused)), struct datum *datum)
{
	datum_start(datum, datum->ops[0], shape_integer(FIELD_SIGNED, 4));
	datum->is_zero_extended = datum->is_sign_extended = true;
	return 0;
}

static int evaluate_owner(struct compiler *c __attribute__((unused)),
			  struct text_span span __attribute__((unused)), struct datum *datum)
{
	datum_start(datum, datum->ops[0], shape_integer(FIELD_UNSIGNED, 4));
	datum->is_zero_extended = true;
	return 0;
}

static int evaluate_cgroup(struct compiler *c __attribute__((unused)),
			   struct text_span span __attribute__((unused)), struct datum *datum)
{
	datum->shape = shape_integer(FIELD_UNSIGNED, 8);
	return 0;
}

static int evaluate_ns(struct compiler *c __attribute__((unused)),
		       struct text_span span __attribute__((unused)), struct datum *datum)
{
	datum->shape = shape_integer(FIELD_UNSIGNED, 8);
	return 0;
}

static int evaluate_comm(struct compiler *c __attribute__((unused)),
			 struct text_span span __attribute__((unused)), struct datum *datum)
{
	datum_point(datum, 0, shape_text(16, "char[16]"));
	datum->is_only_text = true;
	return 0;
}

static int evaluate_current(struct compiler *c, struct text_span span __attribute__((unused)),
			    struct datum *datum)
{
	struct type task = { 0 };

	/* Without its type, it is still an address. */
	if (target_find_struct(c->target, NULL, "task_struct", &task, NULL) == -ENOMEM)
		return compiler_no_memory(c);
	datum->shape = shape_pointer(task);
	return 0;
}

static int evaluate_caller(struct compiler *c, struct text_span span, struct datum *datum)
{
	if (c->syntax->kind == PROBE_LINE)
		return FAIL(c, NOT_AT_LINE, span, TEXT(c, span));
	/* An inlined copy is not called: it lies in its caller. */
	if (c->site->is_at_point && !site_is_function_start(c->site))
		datum->ops[0] = (struct tapline_op){ .code = TAPLINE_OP_PLACE };
	datum->shape = shape_integer(FIELD_SYMBOL, 8);
	return require_call(c, span) ?: require_entry(c, span);
}

static int evaluate_stack(struct compiler *c, struct text_span span,
			  struct datum *datum __attribute__((unused)))
{
	return require_call(c, span);
}

static const struct builtin {
	const char *name;
	enum tapline_opcode code;
	int (*evaluate)(struct compiler *c, struct text_span span, struct datum *datum);
	/* NULL for an alias from the kernel's filters, which is never suggested. */
	const char *meaning;
	bool needs_exit;
	uint16_t index; /* of the op */
} builtins[] = {
	{ "$pid", TAPLINE_OP_PID, evaluate_id, .meaning = "the process's id" },
	{ "$tid", TAPLINE_OP_TID, evaluate_id, .meaning = "the thread's id" },
	{ "$ppid", TAPLINE_OP_TASK, evaluate_id, "the parent process's id",
	  .index = TAPLINE_TASK_PPID },
	{ "$uid", TAPLINE_OP_TASK, evaluate_owner, "the task's real user id",
	  .index = TAPLINE_TASK_UID },
	{ "$gid", TAPLINE_OP_TASK, evaluate_owner, "the task's real group id",
	  .index = TAPLINE_TASK_GID },
	{ "$cgroup", TAPLINE_OP_TASK, evaluate_cgroup, "the id of the task's cgroup",
	  .index = TAPLINE_TASK_CGROUP },
	{ "$context", TAPLINE_OP_TASK, evaluate_id,
	  "0 in a task, 1 in a softirq, 2 in an interrupt and 3 in an NMI",
	  .index = TAPLINE_TASK_CONTEXT },
	{ "$cpu", TAPLINE_OP_CPU, evaluate_id, .meaning = "the CPU's number" },
	{ "$time", TAPLINE_OP_TIME, evaluate_ns, .meaning = "CLOCK_MONOTONIC in ns" },
	{ "$comm", TAPLINE_OP_COMM, evaluate_comm, .meaning = "the task's name" },
	{ "$current", TAPLINE_OP_CURRENT, evaluate_current,
	  .meaning = "the task's struct task_struct *" },
	{ "$caller", TAPLINE_OP_CALLER, evaluate_caller, .meaning = "the return address" },
	{ "$stack", TAPLINE_OP_STACK, evaluate_stack, .meaning = "the stack pointer" },
	{ "$duration", TAPLINE_OP_DURATION, evaluate_ns, "the ns since the function's entry",
	  .needs_exit = true },
	{ "$retval", TAPLINE_OP_RETVAL, evaluate_result, "the function's result",
	  .needs_exit = true },
	{ "$COMM", TAPLINE_OP_COMM, evaluate_comm, .meaning = NULL },
	{ "$CPU", TAPLINE_OP_CPU, evaluate_id, .meaning = NULL },
	{ "$common_cpu", TAPLINE_OP_CPU, evaluate_id, .meaning = NULL },
	{ "$common_pid", TAPLINE_OP_TID, evaluate_id, .meaning = NULL },
	{ "$common_comm", TAPLINE_OP_COMM, evaluate_comm, .meaning = NULL },
};

/* Other tracers' variables. Several are one letter away from one of ours that means another thing. */
static const struct {
	const char *name;
	const char *ours;
} foreign_variables[] = {
	{ "euid", "$current->cred->euid" },
	{ "egid", "$current->cred->egid" },
	{ "tgid", "$pid" },
	{ "nsecs", "$time" },
	{ "curtask", "$current" },
	{ "execname", "$comm" },
	{ "return", "$retval" },
	{ "kstack", "the option --stack" },
	{ "ustack", "the option --ustack" },
	{ "arg0", "$arg1, since arguments count from 1" },
	{ "args", "$arg*" },
	{ "params", "$arg*" },
};

static const struct builtin *find_builtin(const struct compiler *c, struct text_span name)
{
	for (size_t i = 0; i < ARRAY_SIZE(builtins); i++)
		if (compiler_text_is(c, name, builtins[i].name + 1))
			return &builtins[i];
	return NULL;
}

static const struct builtin *find_task_builtin(const char *text, const struct expr *expr)
{
	for (size_t i = 0; i < ARRAY_SIZE(builtins); i++)
		if ((expr->kind == EXPR_NAME || expr->kind == EXPR_VARIABLE) &&
		    builtins[i].code == TAPLINE_OP_TASK &&
		    span_is(text, expr->name, builtins[i].name + 1))
			return &builtins[i];
	return NULL;
}

bool uses_task_name(const char *text, const struct expr *expr)
{
	return expr && (find_task_builtin(text, expr) || uses_task_name(text, expr->inner) ||
			uses_task_name(text, expr->right));
}

static bool is_own_name(const struct compiler *c, const struct expr *expr)
{
	return (expr->kind == EXPR_NAME || c->kind->names->are_fields) &&
	       c->kind->names->has(c, expr->name);
}

bool takes_task_name(const struct compiler *c, const struct expr *expr)
{
	if (expr && find_task_builtin(compiler_text(c), expr))
		return is_own_name(c, expr) || find_recorded(c, expr);
	return expr && (takes_task_name(c, expr->inner) || takes_task_name(c, expr->right));
}

/*
 * In 'f __sys_set* if uid == 0', uid is an argument, and the matches that lack it are left out. It
 * does not become the task's for those.
 */
static bool is_name_of_other_match(struct compiler *c, const struct expr *expr)
{
	const struct builtin *builtin = find_task_builtin(compiler_text(c), expr);
	const struct site *site = c->site;
	uint8_t bit;

	if (!builtin || !c->sites || (expr->kind == EXPR_VARIABLE && !c->kind->names->are_fields))
		return false;
	bit = 1 << builtin->index;
	for (size_t i = 0; !(c->task_names_sought & bit) && i < c->sites->count; i++) {
		c->site = &c->sites->items[i];
		if (is_own_name(c, expr))
			c->task_names_taken |= bit;
	}
	c->site = site;
	c->task_names_sought |= bit;
	return c->task_names_taken & bit;
}

/* A bare "stack" could be taken for --stack, and "context" for an argument, so they keep the $. */
static const struct builtin *find_loose_builtin(const struct compiler *c, struct text_span name)
{
	const struct builtin *builtin = c->names_are_loose ? find_builtin(c, name) : NULL;

	return builtin && builtin->code != TAPLINE_OP_STACK &&
			       builtin->index != TAPLINE_TASK_CONTEXT ?
		       builtin :
		       NULL;
}

static bool is_field_of_hit(const struct compiler *c, struct text_span name)
{
	return c->kind->names->are_fields && c->kind->names->has(c, name);
}

/* Such as argv=strings(argv), where a filter on the bare pointer cannot be what is meant. */
static bool decodes_its_value(const struct fetch *fetch)
{
	enum expr_kind kind = fetch->expr->kind;

	return kind == EXPR_TEXT || kind == EXPR_BYTES || kind == EXPR_STRINGS ||
	       is_path_or_address(fetch->type.kind);
}

const struct fetch *find_recorded(const struct compiler *c, const struct expr *expr)
{
	const struct syntax *syntax = c->syntax;
	const char *wanted = compiler_text(c) + expr->span.start;
	bool is_own_field;

	if (!c->names_are_loose)
		return NULL;
	/* As in the kernel, an event's filter is about that event's own fields. */
	is_own_field = expr->kind == EXPR_NAME && is_field_of_hit(c, expr->name);
	for (size_t i = 0; i < syntax->fetch_count; i++) {
		const struct fetch *fetch = &syntax->fetches[i];
		struct text_span label = fetch->name.length ? fetch->name : fetch->expr->span;

		if (label.length == expr->span.length &&
		    !memcmp(syntax->origin.text + label.start, wanted, label.length))
			return is_own_field && !decodes_its_value(fetch) ? NULL : fetch;
	}
	return NULL;
}

bool name_is_value(const struct compiler *c, const struct expr *expr)
{
	return find_recorded(c, expr) || c->kind->names->has(c, expr->name) ||
	       find_loose_builtin(c, expr->name);
}

void suggest_values(const struct compiler *c, struct suggestion *suggestion)
{
	const struct syntax *syntax = c->syntax;

	c->kind->names->suggest(c, suggestion);
	for (size_t i = 0; c->names_are_loose && i < syntax->fetch_count; i++)
		if (syntax->fetches[i].name.length)
			suggest_offer_part(suggestion,
					   syntax->origin.text + syntax->fetches[i].name.start,
					   syntax->fetches[i].name.length);
	for (size_t i = 0; c->names_are_loose && i < ARRAY_SIZE(builtins); i++)
		if (builtins[i].meaning)
			suggest_offer(suggestion, builtins[i].name + 1);
}

static int evaluate_builtin(struct compiler *c, const struct builtin *builtin,
			    struct text_span span, struct datum *datum)
{
	if (builtin->needs_exit && !c->syntax->is_return &&
	    !(builtin->code == TAPLINE_OP_DURATION && syntax_has_duration(c->syntax)))
		return FAIL(c, NOT_AT_EXIT, span, TEXT(c, span));
	datum_start(datum, (struct tapline_op){ .code = builtin->code, .index = builtin->index },
		    shape_word());
	return builtin->evaluate(c, span, datum);
}

/* NULL unless another tracer has such a variable. */
static const char *translate_variable(const struct compiler *c, struct text_span name)
{
	for (size_t i = 0; i < ARRAY_SIZE(foreign_variables); i++)
		if (compiler_text_is(c, name, foreign_variables[i].name))
			return foreign_variables[i].ours;
	return NULL;
}

/* A suggestion may differ by one letter and give other data, so it comes with its meaning. */
static int explain_suggestion(struct compiler *c, const char *near, int err)
{
	for (size_t i = 0; near && i < ARRAY_SIZE(builtins); i++)
		if (builtins[i].meaning && !strcmp(near + (*near == '$'), builtins[i].name + 1))
			error_add_line(compiler_error(c), "%s is %s.", builtins[i].name,
				       builtins[i].meaning);
	return err;
}

static int refuse_variable(struct compiler *c, const struct expr *expr)
{
	AUTO_FREE char *typed = span_copy(compiler_text(c), expr->span);
	const struct argument *argument = find_argument(c, expr->name);
	struct suggestion suggestion;
	const char *near;

	if (!typed)
		return compiler_no_memory(c);
	suggest_init(&suggestion, typed);
	for (size_t i = 0; i < ARRAY_SIZE(builtins); i++)
		if (builtins[i].meaning)
			suggest_offer(&suggestion, builtins[i].name);
	suggest_offer(&suggestion, "$arg*");
	if (argument)
		return FAIL_NEAR(c, NO_SUCH_VARIABLE, expr->span, argument->name, typed);
	near = suggest_best(&suggestion);
	return explain_suggestion(c, near, FAIL_NEAR(c, NO_SUCH_VARIABLE, expr->span, near, typed));
}

void explain_foreign_name(struct compiler *c, const struct unknown_name *name)
{
	if (name->translation)
		error_add_line(compiler_error(c), "For what other tracers call %s, use %s.",
			       name->text, name->translation);
}

int refuse_argument(struct compiler *c, const struct unknown_name *name)
{
	const struct expr *expr = name->expr;
	int err;

	if (expr->kind == EXPR_VARIABLE && name->translation && !find_argument(c, expr->name))
		return FAIL(c, FOREIGN_VARIABLE, expr->span, TEXT(c, expr->span),
			    name->translation);
	if (expr->kind == EXPR_VARIABLE)
		return refuse_variable(c, expr);
	err = require_prototype(c, expr->span);
	if (err)
		return err;
	err = FAIL_NEAR(c, NO_SUCH_ARGUMENT, expr->span, name->near, c->site->name, name->text);
	explain_foreign_name(c, name);
	return show_prototype(c, explain_suggestion(c, name->near, err));
}

static int refuse_name(struct compiler *c, const struct expr *expr)
{
	AUTO_FREE char *text = span_copy(compiler_text(c), expr->name);
	struct unknown_name name = { expr, text, .translation = translate_variable(c, expr->name) };
	const struct builtin *builtin = find_builtin(c, expr->name);
	struct suggestion suggestion;

	if (!text)
		return compiler_no_memory(c);
	suggest_init(&suggestion, text);
	suggest_values(c, &suggestion);
	/* Beside a field of that name in another event, $uid is no way out. */
	if (builtin && expr->kind == EXPR_VARIABLE)
		return c->kind->refuse_name(c, &name);
	name.near = builtin ? builtin->name : name.translation ? NULL : suggest_best(&suggestion);
	return c->kind->refuse_name(c, &name);
}

int evaluate_name(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	const struct builtin *builtin = find_loose_builtin(c, expr->name);
	const struct fetch *recorded = find_recorded(c, expr);

	if (recorded)
		return evaluate_recorded(c, recorded->expr, datum);
	if (c->kind->names->has(c, expr->name))
		return c->kind->names->evaluate(c, expr, datum);
	if (!builtin || is_name_of_other_match(c, expr))
		return refuse_name(c, expr);
	return evaluate_builtin(c, builtin, expr->span, datum);
}

static int evaluate_stack_word(struct compiler *c, uint64_t number, struct text_span span,
			       struct datum *datum)
{
	int err = require_call(c, span);

	if (err)
		return err;
	if (number > LAST_STACK_WORD)
		return FAIL(c, BAD_STACK_NUMBER, span, LAST_STACK_WORD);
	datum_start(datum, (struct tapline_op){ .code = TAPLINE_OP_STACK }, shape_word());
	datum_point(datum, 8 * number, shape_word());
	return load_scalar(c, span, datum);
}

int evaluate_variable(struct compiler *c, const struct expr *expr, struct datum *datum)
{
	const struct builtin *builtin = find_builtin(c, expr->name);
	uint64_t number;

	if (is_field_of_hit(c, expr->name))
		return c->kind->names->evaluate(c, expr, datum);
	if (builtin && !is_name_of_other_match(c, expr))
		return evaluate_builtin(c, builtin, expr->span, datum);
	if (span_is_numbered(compiler_text(c), expr->name, "arg", &number))
		return evaluate_nth_argument(c, number, expr->span, datum);
	if (span_is_numbered(compiler_text(c), expr->name, "stack", &number))
		return evaluate_stack_word(c, number, expr->span, datum);
	return refuse_name(c, expr);
}
