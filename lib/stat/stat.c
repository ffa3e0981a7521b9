// SPDX-License-Identifier: LGPL-2.1-or-later
/* Compiles a stat's probes, with a field for each of its terms. */
#include "stat/stat.h"

#include "compile/span_end.h"
#include "session/event.h"
#include "session/line_namer.h"
#include "util/cleanup.h"

struct stat_request {
	const struct tapline_probes *given;
	struct tapline_stat_options options;
	struct terms terms;
	struct syntax *end; /* --until's probe, less its bounds on the duration; or NULL */
};

static struct addition addition_of(const struct term *term, enum side side)
{
	size_t index = term->fetch - term->list->fetches;

	return (struct addition){ term->list,
				  index + (term->role == ROLE_MATCH && side == SIDE_END), 1 };
}

/* Every start has a uid, the task's, but an argument of the end that is called uid comes first. */
static int is_named_by_end(const struct stat_request *request, const struct addition *addition,
			   bool *is_named)
{
	const struct tapline_probes *given = request->given;
	struct tapline_probes *ends;
	int err;

	if (!addition_uses_task_name(addition) || probes_take_task_name(given, addition))
		return 0;
	err = tapline_probes_create(given->target, &given->options, &ends);
	if (err)
		return err;
	/* Any other error is reported when the end is compiled for good. */
	err = probes_add_tree(ends, request->end, NULL);
	*is_named = !err && probes_take_task_name(ends, addition);
	tapline_probes_destroy(ends);
	return err == -ENOMEM ? err : 0;
}

/* A term with no @start or @end is read at the start if it can be, and otherwise at the end. */
static int choose_sides(struct stat_request *request, struct tapline_error **error)
{
	for (size_t i = 0; i < request->terms.count; i++) {
		struct term *term = &request->terms.items[i];
		struct addition addition = addition_of(term, SIDE_START);
		bool is_at_end = false;
		int err = 0;

		if (request->options.open && term->side == SIDE_END)
			return error_usage(error, -EINVAL,
					   "--open counts spans that have no end; drop the @end");
		if (request->options.open && term->role != ROLE_MATCH)
			term->side = SIDE_START;
		if (term->side != SIDE_EITHER || term->role == ROLE_MATCH)
			continue;
		if (term->kind == TERM_EXPRESSION)
			err = probes_resolve(request->given, &addition, NULL);
		if (!err && term->kind == TERM_EXPRESSION)
			err = is_named_by_end(request, &addition, &is_at_end);
		if (err == -ENOMEM)
			return error_no_memory(error);
		term->side = err || is_at_end ? SIDE_END : SIDE_START;
	}
	return 0;
}

/* The end has refused with @code. If that is about a term that the start lacks too, says both. */
static int explain_end(const struct stat_request *request, uint16_t option, int code,
		       struct tapline_error **error)
{
	for (size_t i = 0; option && error && i < request->terms.count; i++) {
		const struct term *term = &request->terms.items[i];
		struct addition addition = addition_of(term, SIDE_START);
		struct tapline_error *at_start = NULL;
		int err;

		if (term->option[SIDE_END] != option || term->role == ROLE_MATCH ||
		    term->fetch->side_span.length)
			continue;
		err = probes_resolve(request->given, &addition, &at_start);
		if (!err)
			break;
		error_add_line(&at_start, "Nor can the span's end supply it: %s",
			       tapline_error_message(*error));
		tapline_error_destroy(*error);
		*error = at_start;
		return err;
	}
	return code;
}

/* Compiles the probe @line with the terms of its @side added. */
static int add_line(struct tapline_probes *probes, struct syntax *line, struct terms *terms,
		    enum side side, struct tapline_error **error)
{
	AUTO(syntax_drop) struct syntax *syntax = syntax_fork(line);

	if (!syntax)
		return error_no_memory(error);
	syntax->is_only_counted = true;
	for (size_t i = 0; i < terms->count; i++) {
		struct term *term = &terms->items[i];

		if (term->kind != TERM_EXPRESSION || !term_is_read_at(term, side))
			continue;
		if (syntax_add_fetches(syntax, addition_of(term, side)))
			return error_no_memory(error);
		term->option[side] = syntax->addition_count;
	}
	return probes_add_tree(probes, syntax, error);
}

static int compile_side(struct tapline_stat *stat, struct stat_request *request, enum side side,
			struct tapline_error **error)
{
	const struct tapline_probes *given = request->given;
	struct tapline_probe_options options = given->options;
	struct terms *terms = &request->terms;
	int err = 0;

	options.size = sizeof(options);
	options.stack = options.ustack = false;
	for (size_t i = 0; i < terms->count; i++) {
		const struct term *term = &terms->items[i];

		options.stack |= term->kind == TERM_STACK && term->side == side;
		options.ustack |= term->kind == TERM_USER_STACK && term->side == side;
	}
	if (tapline_probes_create(given->target, &options, &stat->sides[side]))
		return error_no_memory(error);
	if (side == SIDE_END && request->end) {
		err = add_line(stat->sides[side], request->end, terms, side, error);
		return err ? explain_end(request, stat->sides[side]->refused_addition, err, error) :
			     0;
	}
	/* The matches of a glob are next to each other, and their line is compiled once. */
	for (size_t i = 0; !err && i < given->count; i++)
		if (!i ||
		    strcmp(given->items[i - 1]->origin.text, given->items[i]->origin.text) != 0)
			err = add_line(stat->sides[side], given->items[i]->syntax, terms, side,
				       error);
	return err;
}

static bool has_warning(const struct tapline_probes *probes, const char *warning)
{
	for (size_t i = 0; i < probes->count; i++)
		for (size_t n = 0; n < probes->items[i]->brief_warning_count; n++)
			if (!strcmp(probes->items[i]->brief_warnings[n], warning))
				return true;
	return false;
}

static int gather_warnings(struct tapline_stat *stat, const struct tapline_probes *probes,
			   const struct tapline_probes *given, struct tapline_error **error)
{
	for (size_t i = 0; i < probes->count; i++) {
		for (size_t n = 0; n < probes->items[i]->brief_warning_count; n++) {
			const char *warning = probes->items[i]->brief_warnings[n];
			const char **slot;

			if (has_warning(given, warning))
				continue;
			slot = APPEND(stat->warnings, stat->warning_count);
			if (!slot)
				return error_no_memory(error);
			*slot = warning;
		}
	}
	return 0;
}

static int check_request(const struct stat_request *request, struct tapline_error **error)
{
	const struct tapline_stat_options *options = &request->options;

	if (!request->given->count)
		return error_usage(error, -EINVAL, "there is no probe to count");
	if (!options->until && options->match && *options->match)
		return error_usage(error, -EINVAL, "--match pairs the hits of a span; add --until");
	if (!options->until && options->spans)
		return error_usage(error, -EINVAL, "--spans makes room for spans; add --until");
	if (!options->until && options->open)
		return error_usage(error, -EINVAL, "--open counts spans; add --until");
	if (options->open && options->intervals)
		return error_usage(error, -EINVAL,
				   "--open counts what is open at the end, so it cannot have -i");
	if (options->keys > TAPLINE_STAT_MAX_KEYS)
		return error_usage(error, -EINVAL, "--keys can be at most %u",
				   TAPLINE_STAT_MAX_KEYS);
	if (options->spans > TAPLINE_MAX_SPANS)
		return error_usage(error, -EINVAL, "--spans can be at most %u", TAPLINE_MAX_SPANS);
	return 0;
}

static int compile(struct tapline_stat *stat, struct stat_request *request,
		   struct tapline_error **error)
{
	const struct tapline_stat_options *options = &request->options;
	struct tapline_stat_spec *spec = &stat->schema.spec;
	int err = terms_parse(options, &request->given->options, &request->terms, error);

	if (!err && request->terms.count > TAPLINE_STAT_MAX_COLUMNS)
		return refuse_many_columns(error);
	if (!err && options->until)
		err = span_parse_end(options->until, &request->end, &spec->shortest, &spec->longest,
				     error);
	if (!err)
		err = choose_sides(request, error);
	for (enum side side = options->until ? SIDE_START : SIDE_END; !err && side < SIDE_COUNT;
	     side++) {
		err = compile_side(stat, request, side, error);
		if (!err)
			err = gather_warnings(stat, stat->sides[side], request->given, error);
	}
	stat->target = request->given->target;
	stat->wanted_keys = options->keys;
	spec->flags = options->intervals ? TAPLINE_STAT_INTERVALS : 0;
	spec->flags |= options->open ? TAPLINE_STAT_OPEN : 0;
	if (options->until)
		spec->spans = options->spans ? options->spans : DEFAULT_SPANS;
	stat->schema.top = options->top;
	if (!err)
		err = columns_build(stat, &request->terms, error);
	return err ? err : order_choose(&stat->schema, options->sort, error);
}

int tapline_stat_create(const struct tapline_probes *probes,
			const struct tapline_stat_options *options, struct tapline_stat **stat,
			struct tapline_error **error)
{
	struct stat_request request = { .given = probes };
	int err = copy_options(&request.options, sizeof(request.options), options);

	*stat = NULL;
	if (err)
		return error_usage(error, err, "this libtapline is too old for these options");
	err = check_request(&request, error);
	if (err)
		return err;
	*stat = calloc(1, sizeof(**stat));
	if (!*stat)
		return error_no_memory(error);
	err = compile(*stat, &request, error);
	terms_release(&request.terms);
	syntax_drop(&request.end);
	if (err)
		tapline_stat_destroy(TAKE(*stat));
	return err;
}

void tapline_stat_destroy(struct tapline_stat *stat)
{
	if (!stat)
		return;
	for (size_t i = 0; i < TAPLINE_STAT_MAX_COLUMNS; i++)
		free(stat->schema.columns[i].label);
	for (enum side side = 0; side < SIDE_COUNT; side++)
		tapline_probes_destroy(stat->sides[side]);
	live_namer_release(&stat->live);
	cgroup_paths_release(&stat->cgroups);
	free(stat->events);
	free(stat->warnings);
	free(stat);
}

const char *tapline_stat_warning(const struct tapline_stat *stat, size_t index)
{
	return index < stat->warning_count ? stat->warnings[index] : NULL;
}

static int load_namer(struct tapline_stat *stat, struct tapline_error **error)
{
	struct namer *namer = &stat->schema.namer;
	int result = live_namer_init(&stat->live, stat->target, namer, error);

	for (enum side side = 0; !result && side < SIDE_COUNT; side++)
		for (size_t i = 0; stat->sides[side] && i < stat->sides[side]->count; i++)
			if (live_namer_add_lines(&stat->live, stat->target,
						 stat->sides[side]->items[i], namer))
				return error_no_memory(error);
	return result;
}

int tapline_stat_load_symbols(struct tapline_stat *stat, struct tapline_error **error)
{
	stat->schema.live = &stat->live;
	stat->schema.namer.cgroups = &stat->cgroups;
	for (size_t i = 0; i < stat->schema.count; i++)
		if (meaning_is(stat->schema.columns[i].field.meaning, MEANING_CGROUP))
			cgroup_paths_watch(&stat->cgroups);
	for (size_t i = 0; i < stat->schema.count; i++)
		if (field_needs_symbols(&stat->schema.columns[i].field))
			return load_namer(stat, error);
	return 0;
}
