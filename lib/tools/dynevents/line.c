// SPDX-License-Identifier: LGPL-2.1-or-later
/* A whole line as a kernel takes it: its head, what its target stands for, and then its fields. */
#include <stdarg.h>

#include "compile/kinds/kind.h"
#include "kernel/find/object.h"
#include "tools/dynevents/validate.h"
#include "util/cleanup.h"

#define MOST_FIELDS 128

int validator_refuse(struct validator *v, int code, uint32_t column, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	error_create(v->report.error, true, format, arguments);
	va_end(arguments);
	return validator_blame(v, code, column);
}

int validator_blame(struct validator *v, int code, uint32_t column)
{
	error_point(v->report.error, v->report.origin, (struct text_span){ column, 0 });
	error_move(v->report.error, (struct text_span){ column, 0 });
	return code;
}

struct parser validator_parser(struct validator *v, struct text_span span)
{
	return (struct parser){
		.in = { .text = v->text,
			.at = span.start,
			.end = span_end(span),
			.report = &v->report },
		.report = &v->report,
		.syntax = v->syntax,
		.is_strict = true,
	};
}

static struct text_span word_at(const char *text, uint32_t start)
{
	return (struct text_span){ start, strcspn(text + start, " ") };
}

static struct text_span word_after(const char *text, struct text_span word)
{
	return word_at(text, span_end(word) + !!text[span_end(word)]);
}

static int errno_of_addition(const struct dialect *dialect, const char *line, int code)
{
	return dialect->hides_errno && strchr("ft", line[0]) ? -EINVAL : code;
}

static int errno_of_missing_target(const struct validator *v)
{
	return strchr("ft", v->text[0]) ? -EINVAL : -ENOENT;
}

static int check_max_active(struct validator *v)
{
	if (!strchr("ft", v->text[0]) || strchr(": ", v->text[1]))
		return 0;
	if (!v->dialect->has_max_active)
		return validator_refuse(v, -EINVAL, 1, "Linux %s has no MAXACTIVE in f and t",
					v->dialect->name);
	if (!strtoull(v->text + 1, NULL, 0))
		return validator_refuse(v, -EINVAL, 1, "MAXACTIVE is a number from 1 up");
	return 0;
}

static int check_tracepoint_name(struct validator *v, struct text_span target)
{
	struct parser parser = validator_parser(v, target);

	if (v->text[0] != 't' || scan_name(&parser.in, "").length == target.length)
		return 0;
	return validator_refuse(v, -EINVAL, parser.in.at,
				"t takes a tracepoint's bare name, of letters, digits and _");
}

static bool uses_result(const char *fields)
{
	for (const char *at = fields; (at = strstr(at, "$retval")); at++)
		if (!is_name_part(at[strlen("$retval")]))
			return true;
	return false;
}

static int validate_head(struct validator *v, struct text_span target)
{
	struct parser parser = validator_parser(v, span_between(0, span_end(target)));
	struct syntax *syntax = v->syntax;
	int err = check_max_active(v) ?: check_tracepoint_name(v, target);

	if (err)
		return err;
	err = parse_head(&parser);
	/* The kernel takes any word for a function's name, and then fails to find it. */
	if (err == -EINVAL && v->report.span.start >= target.start &&
	    v->report.diagnostic != DIAG_BAD_SUFFIX)
		return validator_blame(v, errno_of_missing_target(v), target.start);
	if (err)
		return err;
	if (syntax->kind == PROBE_WHOLE_EVENT || syntax->kind == PROBE_SYSTEM_CALL)
		return validator_refuse(v, -EINVAL, 1, "Linux %s has no such kind of probe",
					v->dialect->name);
	if (syntax->kind == PROBE_FUNCTION && span_has(v->text, target, ":@"))
		return validator_refuse(v, errno_of_missing_target(v), target.start,
					"in Linux %s, f takes a bare name or a glob",
					v->dialect->name);
	syntax->is_return |= syntax->kind == PROBE_FUNCTION &&
			     uses_result(v->text + span_end(target));
	if (syntax->max_active_span.length && !syntax->is_return)
		return REFUSE(&v->report, MAX_ACTIVE_NOT_AT_EXIT, syntax->max_active_span);
	return 0;
}

/* What a line's target stands for. */
struct found_sites {
	const char *name; /* in the target's memory, like all else that a site points to */
	struct sites sites;
	struct tapline_error *error; /* why there was none */
	bool waits;
};

static void found_sites_release(struct found_sites *found)
{
	free(found->sites.items);
	tapline_error_destroy(found->error);
}

/* The kernel hooks every function of that name. They make one event, which is named as typed. */
static int find_functions(struct validator *v, struct found_sites *found)
{
	struct lookup lookup = { .name = found->name };
	int err = target_find_functions(v->target, &lookup, &found->sites, &found->error);
	bool has_fields = v->text[span_end(v->syntax->target)];
	char all[LIMIT_SYMBOL + sizeof("@all")];

	if (err == -ENOTUNIQ) {
		tapline_error_destroy(TAKE(found->error));
		snprintf(all, sizeof(all), "%s@all", found->name);
		lookup.name = all;
		err = target_find_functions(v->target, &lookup, &found->sites, &found->error);
	}
	for (size_t i = 0; i < found->sites.count; i++) {
		struct site *site = &found->sites.items[i];

		site->name = found->name;
		if (v->syntax->is_glob && has_fields) {
			site->prototype = NULL;
			site->no_prototype =
				"the matches of a glob share one event, and its fields";
		}
	}
	return err;
}

/* The kernel lets any name wait for a module that has it. */
static int find_tracepoint(struct validator *v, struct found_sites *found)
{
	struct lookup lookup = { .name = found->name };
	int err = target_find_tracepoints(v->target, &lookup, &found->sites, &found->error);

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

static int find_sites(struct validator *v, struct found_sites *found)
{
	const struct syntax *syntax = v->syntax;
	AUTO_FREE char *module = span_copy(v->text, syntax->scope);
	struct lookup lookup = { .module = syntax->scope.length ? module : NULL };

	lookup.name = found->name = arena_copy_part(&v->target->arena,
						    v->text + syntax->symbol.start,
						    syntax->symbol.length);
	if (!module || v->target->arena.is_exhausted)
		return -ENOMEM;
	if (syntax->kind == PROBE_FUNCTION)
		return find_functions(v, found);
	if (syntax->kind == PROBE_TRACEPOINT)
		return find_tracepoint(v, found);
	return kind_of(syntax)->find(v->target, syntax, &lookup, &found->sites, &found->error);
}

static int validate_fields(struct validator *v, struct text_span target)
{
	struct text_span first = word_after(v->text, target);
	int err = 0;

	for (struct text_span word = first; !err && word.length; word = word_after(v->text, word)) {
		err = validate_field(v, word);
		if (!err && v->field_count > MOST_FIELDS)
			err = validator_refuse(v, -E2BIG, first.start,
					       "a probe has at most %d fields", MOST_FIELDS);
	}
	return err;
}

static int errno_of_compilation(struct validator *v, enum diagnostic diagnostic, int code)
{
	struct text_span span = { 0 };

	error_span(*v->report.error, &span);
	if (diagnostic == DIAG_NONE)
		return code;
	if (diagnostic == DIAG_NO_SUCH_SYMBOL)
		return validator_blame(v, errno_of_addition(v->dialect, v->text, -ENOENT),
				       v->syntax->target.start);
	if (diagnostic == DIAG_NO_PROTOTYPE)
		return v->text[span.start] == '$' ? -EOPNOTSUPP : -ENOENT;
	if (diagnostic == DIAG_NO_SUCH_ARGUMENT || diagnostic == DIAG_FIELD_OF_EVENT ||
	    diagnostic == DIAG_NO_SUCH_MEMBER || diagnostic == DIAG_NO_RETURN_VALUE ||
	    diagnostic == DIAG_TOO_FEW_ARGUMENTS)
		return -ENOENT;
	return -EINVAL;
}

static int compile(struct validator *v, const struct found_sites *found,
		   struct tapline_probes *probes)
{
	size_t first = probes->count;
	int err = probes_add_tree_at(probes, v->syntax, &found->sites, v->report.error);

	if (err)
		return errno_of_compilation(v, probes->diagnostic, err);
	for (size_t i = first; i < probes->count; i++) {
		struct tapline_probe *probe = probes->items[i];

		probe->is_listed_as_typed = true;
		probe->waits_for_any_module = found->waits;
		probe->ends_with_module = v->syntax->kind == PROBE_FUNCTION;
	}
	return 0;
}

static int validate_body(struct validator *v, struct text_span target,
			 struct tapline_probes *probes)
{
	AUTO(found_sites_release) struct found_sites found = { 0 };
	int code = find_sites(v, &found), err;

	v->site = code ? NULL : found.sites.items;
	err = validate_fields(v, target);
	if (!err && code) {
		bool is_usage = tapline_error_is_usage(found.error);

		*v->report.error = TAKE(found.error);
		err = validator_blame(v, is_usage ? errno_of_missing_target(v) : code,
				      target.start);
	}
	return err ?: compile(v, &found, probes);
}

int validate_line(const struct dialect *dialect, const char *line, struct tapline_probes *probes,
		  struct tapline_error **error)
{
	struct origin origin = { .text = (char *)line };
	AUTO(syntax_drop) struct syntax *syntax = syntax_create(&origin);
	struct validator v = {
		.dialect = dialect,
		.target = probes->target,
		.text = line,
		.report = { .origin = &origin, .error = error },
		.syntax = syntax,
	};
	struct text_span target = word_after(line, word_at(line, 0));

	if (!syntax)
		return error_no_memory(error);
	syntax->span = span_between(0, strlen(line));
	return validate_head(&v, target) ?: validate_body(&v, target, probes);
}

int validate_addition(const struct dialect *dialect, const char *line, int code,
		      struct tapline_error **error)
{
	struct text_span span;

	if (!tapline_error_is_usage(*error))
		return code;
	/* A field that is missing is blamed past the space that would come before it. */
	if (error_span(*error, &span) && !line[span.start])
		error_move(error, (struct text_span){ span.start + 1, 0 });
	return errno_of_addition(dialect, line, code == -EDOM || code == -ENXIO ? -EINVAL : code);
}
