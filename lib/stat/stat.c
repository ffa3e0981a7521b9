// SPDX-License-Identifier: LGPL-2.1-or-later
/* Compiles a stat's probes, with a field for each of its terms. */
#include "stat/stat.h"

#include "session/event.h"
#include "util/cleanup.h"

#define DEFAULT_SPANS 8192

struct request {
	const struct tapline_probes *given;
	struct tapline_stat_options options;
	struct terms terms;
	char *end_line; /* --until's, less its bounds on the duration */
};

static bool is_same_line(const struct tapline_probe *a, const struct tapline_probe *b)
{
	return !strcmp(a->origin.text, b->origin.text);
}

static int add_given_lines(struct tapline_probes *probes, const struct tapline_probes *given,
			   const char *const *extras, struct tapline_error **error)
{
	int err = 0;

	for (size_t i = 0; !err && i < given->count; i++)
		if (!i || !is_same_line(given->items[i - 1], given->items[i]))
			err = probes_add_line(probes, &given->items[i]->origin, extras, error);
	return err;
}

/* The caller destroys *@probes, also after a failure. */
static int compile_side(const struct request *request, enum side side, const char *const *extras,
			bool stack, struct tapline_probes **probes, struct tapline_error **error)
{
	struct tapline_probe_options options = request->given->options;

	options.size = sizeof(options);
	options.stack = stack;
	if (tapline_probes_create(request->given->target, &options, probes))
		return error_no_memory(error);
	if (side == SIDE_END && request->end_line)
		return tapline_probes_add_with_fields(*probes, request->end_line, extras, error);
	return add_given_lines(*probes, request->given, extras, error);
}

static int try_side(const struct request *request, enum side side, const char *text,
		    struct tapline_error **error)
{
	struct tapline_probes *probes = NULL;
	int err = compile_side(request, side, (const char *[]){ text, NULL }, false, &probes,
			       error);

	tapline_probes_destroy(probes);
	return err;
}

static int choose_side(const struct request *request, struct term *term,
		       struct tapline_error **error)
{
	struct tapline_error *at_end = NULL;
	int err;

	term->side = SIDE_START;
	if (term->kind != TERM_EXPRESSION || !try_side(request, SIDE_START, term->text, NULL))
		return 0;
	if (!try_side(request, SIDE_END, term->text, &at_end)) {
		term->side = SIDE_END;
		return 0;
	}
	err = try_side(request, SIDE_START, term->text, error);
	error_add_line(error, "Nor can the span's end supply it: %s",
		       tapline_error_message(at_end));
	tapline_error_destroy(at_end);
	return err;
}

static int choose_sides(struct request *request, struct tapline_error **error)
{
	/* A mistake in the end's own line is not to be blamed on a term. */
	int err = request->options.until ? try_side(request, SIDE_END, NULL, error) : 0;

	for (size_t i = 0; !err && i < request->terms.count; i++) {
		struct term *term = &request->terms.items[i];

		if (term->side == SIDE_EITHER && term->role != ROLE_MATCH)
			err = choose_side(request, term, error);
	}
	return err;
}

static int compile_terms(struct tapline_stat *stat, struct request *request, enum side side,
			 struct tapline_error **error)
{
	const char *extras[TAPLINE_STAT_MAX_COLUMNS + 1] = { NULL };
	uint16_t count = 0;
	bool stack = false;

	for (size_t i = 0; i < request->terms.count; i++) {
		struct term *term = &request->terms.items[i];

		if (term->role != ROLE_MATCH && term->side != side)
			continue;
		stack |= term->kind == TERM_STACK;
		if (term->kind != TERM_EXPRESSION)
			continue;
		extras[count++] = term->end_text && side == SIDE_END ? term->end_text : term->text;
		term->option[side] = count;
	}
	return compile_side(request, side, extras, stack, &stat->sides[side], error);
}

/* Summaries show a probe as it was typed, which is as long as what was compiled. */
static void restore_text(const struct tapline_probes *probes, const char *typed)
{
	for (size_t i = 0; i < probes->count; i++)
		memcpy(probes->items[i]->origin.text, typed, strlen(probes->items[i]->origin.text));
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

static int check_request(const struct request *request, struct tapline_error **error)
{
	const struct tapline_stat_options *options = &request->options;

	if (!request->given->count)
		return error_usage(error, -EINVAL, "there is no probe to count");
	if (!options->until && options->match && *options->match)
		return error_usage(error, -EINVAL, "--match pairs the hits of a span; add --until");
	if (!options->until && options->spans)
		return error_usage(error, -EINVAL, "--spans makes room for spans; add --until");
	if (options->keys > TAPLINE_STAT_MAX_KEYS)
		return error_usage(error, -EINVAL, "--keys can be at most %u",
				   TAPLINE_STAT_MAX_KEYS);
	if (options->spans > TAPLINE_STAT_MAX_SPANS)
		return error_usage(error, -EINVAL, "--spans can be at most %u",
				   TAPLINE_STAT_MAX_SPANS);
	return 0;
}

static int compile(struct tapline_stat *stat, struct request *request, struct tapline_error **error)
{
	const struct tapline_stat_options *options = &request->options;
	struct tapline_stat_spec *spec = &stat->schema.spec;
	int err = terms_parse(options, request->given->options.stack, &request->terms, error);

	if (!err && request->terms.count > TAPLINE_STAT_MAX_COLUMNS)
		return refuse_many_columns(error);
	if (!err && options->until)
		err = bounds_extract(options->until, spec, &request->end_line, error);
	if (!err)
		err = choose_sides(request, error);
	for (enum side side = options->until ? SIDE_START : SIDE_END; !err && side < SIDE_COUNT;
	     side++) {
		err = compile_terms(stat, request, side, error);
		if (!err)
			err = gather_warnings(stat, stat->sides[side], request->given, error);
	}
	if (!err && options->until)
		restore_text(stat->sides[SIDE_END], options->until);
	stat->target = request->given->target;
	stat->wanted_keys = options->keys;
	spec->flags = options->intervals ? TAPLINE_STAT_INTERVALS : 0;
	if (options->until)
		spec->spans = options->spans ? options->spans : DEFAULT_SPANS;
	return err ? err : columns_build(stat, &request->terms, error);
}

int tapline_stat_create(const struct tapline_probes *probes,
			const struct tapline_stat_options *options, struct tapline_stat **stat,
			struct tapline_error **error)
{
	struct request request = { .given = probes };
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
	free(request.end_line);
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
	free(stat->events);
	free(stat->warnings);
	free(stat);
}

const char *tapline_stat_warning(const struct tapline_stat *stat, size_t index)
{
	return index < stat->warning_count ? stat->warnings[index] : NULL;
}

int tapline_stat_load_symbols(struct tapline_stat *stat, struct tapline_error **error)
{
	stat->schema.live = &stat->live;
	for (size_t i = 0; i < stat->schema.count; i++)
		if (field_has_addresses(&stat->schema.columns[i].field))
			return live_namer_init(&stat->live, target_symbols(stat->target),
					       &stat->schema.namer, error);
	return 0;
}
