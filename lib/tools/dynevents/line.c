// SPDX-License-Identifier: LGPL-2.1-or-later
/* A whole line as a kernel takes it: its head, what its target stands for, and then its fields. */
#include <stdarg.h>

#include "compile/kinds/kind.h"
#include "kernel/find/object.h"
#include "tools/dynevents/validate.h"
#include "util/cleanup.h"

#define MOST_FIELDS 128

int judge_refuse(struct judge *judge, int code, uint32_t column, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	error_create(judge->report.error, true, format, arguments);
	va_end(arguments);
	return judge_blame(judge, code, column);
}

int judge_blame(struct judge *judge, int code, uint32_t column)
{
	error_point(judge->report.error, judge->report.origin, (struct span){ column, 0 });
	error_move(judge->report.error, (struct span){ column, 0 });
	return code;
}

struct parser judge_parser(struct judge *judge, struct span span)
{
	return (struct parser){
		.in = { judge->text, span.start, span_end(span), &judge->report },
		.report = &judge->report,
		.syntax = judge->syntax,
	};
}

static struct span word_at(const char *text, uint32_t start)
{
	return (struct span){ start, strcspn(text + start, " ") };
}

static struct span word_after(const char *text, struct span word)
{
	return word_at(text, span_end(word) + !!text[span_end(word)]);
}

static int errno_of_addition(const struct dialect *dialect, const char *line, int code)
{
	return dialect->hides_errno && strchr("ft", line[0]) ? -EINVAL : code;
}

static int errno_of_missing_target(const struct judge *judge)
{
	return strchr("ft", judge->text[0]) ? -EINVAL : -ENOENT;
}

static int check_max_active(struct judge *judge)
{
	if (!strchr("ft", judge->text[0]) || strchr(": ", judge->text[1]))
		return 0;
	if (!judge->dialect->has_max_active)
		return judge_refuse(judge, -EINVAL, 1, "Linux %s has no MAXACTIVE in f and t",
				    judge->dialect->name);
	if (!strtoull(judge->text + 1, NULL, 0))
		return judge_refuse(judge, -EINVAL, 1, "MAXACTIVE is a number from 1 up");
	return 0;
}

static int check_tracepoint_name(struct judge *judge, struct span target)
{
	struct parser parser = judge_parser(judge, target);

	if (judge->text[0] != 't' || scan_name(&parser.in, "").length == target.length)
		return 0;
	return judge_refuse(judge, -EINVAL, parser.in.at,
			    "t takes a tracepoint's bare name, of letters, digits and _");
}

static bool uses_result(const char *fields)
{
	for (const char *at = fields; (at = strstr(at, "$retval")); at++)
		if (!is_name_part(at[strlen("$retval")]))
			return true;
	return false;
}

static int judge_head(struct judge *judge, struct span target)
{
	struct parser parser = judge_parser(judge, span_between(0, span_end(target)));
	struct syntax *syntax = judge->syntax;
	int err = check_max_active(judge) ?: check_tracepoint_name(judge, target);

	if (err)
		return err;
	err = parse_head(&parser);
	/* The kernel takes any word for a function's name, and then fails to find it. */
	if (err == -EINVAL && judge->report.span.start >= target.start &&
	    judge->report.diagnostic != DIAG_BAD_SUFFIX)
		return judge_blame(judge, errno_of_missing_target(judge), target.start);
	if (err)
		return err;
	if (syntax->kind == PROBE_WHOLE_EVENT)
		return judge_refuse(judge, -EINVAL, 1, "Linux %s has no such kind of probe",
				    judge->dialect->name);
	if (syntax->kind == PROBE_FUNCTION && span_has(judge->text, target, ":@"))
		return judge_refuse(judge, errno_of_missing_target(judge), target.start,
				    "in Linux %s, f takes a bare name or a glob",
				    judge->dialect->name);
	syntax->is_return |= syntax->kind == PROBE_FUNCTION &&
			     uses_result(judge->text + span_end(target));
	if (syntax->max_active_span.length && !syntax->is_return)
		return REFUSE(&judge->report, MAX_ACTIVE_NOT_AT_EXIT, syntax->max_active_span);
	return 0;
}

/* What a line's target stands for. */
struct findings {
	const char *name; /* in the target's memory, like all else that a site points to */
	struct sites sites;
	struct tapline_error *error; /* why there was none */
	bool waits;
};

static void findings_release(struct findings *found)
{
	free(found->sites.items);
	tapline_error_destroy(found->error);
}

/* The kernel hooks every function of that name. They make one event, which is named as typed. */
static int find_functions(struct judge *judge, struct findings *found)
{
	struct lookup lookup = { .name = found->name };
	int err = target_find_functions(judge->target, &lookup, &found->sites, &found->error);
	bool has_fields = judge->text[span_end(judge->syntax->target)];
	char all[LIMIT_SYMBOL + sizeof("@all")];

	if (err == -ENOTUNIQ) {
		tapline_error_destroy(TAKE(found->error));
		snprintf(all, sizeof(all), "%s@all", found->name);
		lookup.name = all;
		err = target_find_functions(judge->target, &lookup, &found->sites, &found->error);
	}
	for (size_t i = 0; i < found->sites.count; i++) {
		struct site *site = &found->sites.items[i];

		site->name = found->name;
		if (judge->syntax->is_glob && has_fields) {
			site->prototype = NULL;
			site->no_prototype =
				"the matches of a glob share one event, and its fields";
		}
	}
	return err;
}

/* The kernel lets any name wait for a module that has it. */
static int find_tracepoint(struct judge *judge, struct findings *found)
{
	struct lookup lookup = { .name = found->name };
	int err = target_find_tracepoints(judge->target, &lookup, &found->sites, &found->error);

	if (err != -ENOENT && err != -ENODEV)
		return err;
	if (!APPEND(found->sites.items, found->sites.count))
		return -ENOMEM;
	found->sites.items[0] = (struct site){
		.name = found->name,
		.symbol = found->name,
		.place = { .module = "", .symbol = found->name, .is_absent = true },
		.no_prototype = "no loaded module has that tracepoint",
		.warning =
			"the tracepoint is not there, so its event waits for a module that has it",
	};
	found->waits = true;
	return 0;
}

static int find_sites(struct judge *judge, struct findings *found)
{
	const struct syntax *syntax = judge->syntax;
	AUTO_FREE char *module = span_copy(judge->text, syntax->scope);
	struct lookup lookup = { .module = syntax->scope.length ? module : NULL };

	lookup.name = found->name = arena_copy_part(&judge->target->arena,
						    judge->text + syntax->symbol.start,
						    syntax->symbol.length);
	if (!module || judge->target->arena.is_exhausted)
		return -ENOMEM;
	if (syntax->kind == PROBE_FUNCTION)
		return find_functions(judge, found);
	if (syntax->kind == PROBE_TRACEPOINT)
		return find_tracepoint(judge, found);
	return kind_of(syntax)->find(judge->target, syntax, &lookup, &found->sites, &found->error);
}

static int judge_fields(struct judge *judge, struct span target)
{
	struct span first = word_after(judge->text, target);
	int err = 0;

	for (struct span word = first; !err && word.length; word = word_after(judge->text, word)) {
		err = judge_field(judge, word);
		if (!err && judge->field_count > MOST_FIELDS)
			err = judge_refuse(judge, -E2BIG, first.start,
					   "a probe has at most %d fields", MOST_FIELDS);
	}
	return err;
}

static int errno_of_compilation(struct judge *judge, enum diagnostic diagnostic, int code)
{
	struct span span = { 0 };

	error_span(*judge->report.error, &span);
	if (diagnostic == DIAG_NONE)
		return code;
	if (diagnostic == DIAG_NO_SUCH_SYMBOL)
		return judge_blame(judge, errno_of_addition(judge->dialect, judge->text, -ENOENT),
				   judge->syntax->target.start);
	if (diagnostic == DIAG_NO_PROTOTYPE)
		return judge->text[span.start] == '$' ? -EOPNOTSUPP : -ENOENT;
	if (diagnostic == DIAG_NO_SUCH_ARGUMENT || diagnostic == DIAG_FIELD_OF_EVENT ||
	    diagnostic == DIAG_NO_SUCH_MEMBER || diagnostic == DIAG_NO_RETURN_VALUE ||
	    diagnostic == DIAG_TOO_FEW_ARGUMENTS)
		return -ENOENT;
	return -EINVAL;
}

static int compile(struct judge *judge, const struct findings *found, struct tapline_probes *probes)
{
	size_t first = probes->count;
	int err = probes_add_tree_at(probes, judge->syntax, &found->sites, judge->report.error);

	if (err)
		return errno_of_compilation(judge, probes->diagnostic, err);
	for (size_t i = first; i < probes->count; i++) {
		struct tapline_probe *probe = probes->items[i];

		probe->is_listed_as_typed = true;
		probe->waits_for_any_module = found->waits;
		probe->ends_with_module = judge->syntax->kind == PROBE_FUNCTION;
	}
	return 0;
}

static int judge_body(struct judge *judge, struct span target, struct tapline_probes *probes)
{
	AUTO(findings_release) struct findings found = { 0 };
	int code = find_sites(judge, &found), err;

	judge->site = code ? NULL : found.sites.items;
	err = judge_fields(judge, target);
	if (!err && code) {
		bool is_usage = tapline_error_is_usage(found.error);

		*judge->report.error = TAKE(found.error);
		err = judge_blame(judge, is_usage ? errno_of_missing_target(judge) : code,
				  target.start);
	}
	return err ?: compile(judge, &found, probes);
}

int judge_line(const struct dialect *dialect, const char *line, struct tapline_probes *probes,
	       struct tapline_error **error)
{
	struct origin origin = { .text = (char *)line };
	AUTO(syntax_drop) struct syntax *syntax = syntax_create(&origin);
	struct judge judge = {
		.dialect = dialect,
		.target = probes->target,
		.text = line,
		.report = { .origin = &origin, .error = error },
		.syntax = syntax,
	};
	struct span target = word_after(line, word_at(line, 0));

	if (!syntax)
		return error_no_memory(error);
	syntax->span = span_between(0, strlen(line));
	return judge_head(&judge, target) ?: judge_body(&judge, target, probes);
}

int judge_addition(const struct dialect *dialect, const char *line, int code,
		   struct tapline_error **error)
{
	struct span span;

	if (!tapline_error_is_usage(*error))
		return code;
	/* A field that is missing is blamed past the space that would come before it. */
	if (error_span(*error, &span) && !line[span.start])
		error_move(error, (struct span){ span.start + 1, 0 });
	return errno_of_addition(dialect, line, code == -EDOM || code == -ENXIO ? -EINVAL : code);
}
