// SPDX-License-Identifier: LGPL-2.1-or-later
/* Spans as events: each start and each end make a pair of plans, as abi/span.h describes. */
#include <tapline/analysis.h>

#include "compile/probes.h"
#include "compile/span_end.h"
#include "util/cleanup.h"
#include "util/text.h"
#include "util/units.h"

/* For a start's text or array whose type sets no limit. */
#define UNBOUNDED_ROOM 256
#define WALK_ROOM 512

struct join {
	struct tapline_span_spec spec;
	struct addition matches[SIDE_COUNT][TAPLINE_SPAN_MAX_MATCHES];
	struct tapline_probe_options given;
	struct syntax *end;
	struct tapline_probes ends; /* only for their sites */
	struct tapline_probes pairs; /* each end, and then its start */
	struct tapline_error **error;
};

static void join_release(struct join *join)
{
	for (size_t i = 0; i < join->spec.match_count; i++)
		syntax_drop(&join->matches[SIDE_START][i].list);
	syntax_drop(&join->end);
	probes_release(&join->ends);
	probes_release(&join->pairs);
}

static int parse_matches(struct join *join, const char *text)
{
	const struct origin origin = { .text = (char *)text };
	struct report report = { .origin = &origin, .error = join->error };
	AUTO(syntax_drop) struct syntax *list = NULL;
	int err = syntax_parse_matches(&report, &list);

	for (size_t i = 0; !err && i < list->fetch_count; i += 2) {
		size_t count = join->spec.match_count;

		if (count == TAPLINE_SPAN_MAX_MATCHES)
			return error_usage(join->error, -E2BIG, "there can be at most %d matches",
					   TAPLINE_SPAN_MAX_MATCHES);
		join->matches[SIDE_START][count] = (struct addition){ syntax_hold(list), i, 1 };
		join->matches[SIDE_END][count] = (struct addition){ list, i + 1, 1 };
		join->spec.match_count++;
	}
	return err;
}

/* Compiles @model again with its matches, and counts the fields that come before those. */
static int add_side(struct join *join, const struct tapline_probe *model, enum side side,
		    __u16 *own_count)
{
	AUTO(syntax_drop) struct syntax *syntax = probe_fork_syntax(model);
	size_t matched = 0;
	struct tapline_probe *probe;
	int err = syntax ? 0 : -ENOMEM;

	for (size_t i = 0; !err && i < join->spec.match_count; i++)
		err = syntax_add_fetches(syntax, join->matches[side][i]);
	if (err)
		return error_no_memory(join->error);
	join->pairs.options.stack = side == SIDE_START && join->given.stack;
	join->pairs.options.ustack = side == SIDE_START && join->given.ustack;
	err = probes_add_like(&join->pairs, model, syntax, join->error);
	if (err)
		return err;
	probe = join->pairs.items[join->pairs.count - 1];
	for (size_t i = 0; i < probe->field_count; i++) {
		const struct field *field = &probe->fields[i];
		bool is_match = field->option > model->syntax->addition_count;

		matched += is_match;
		if (tapline_plan_fields(probe->plan)[i].kind == TAPLINE_VALUE_STRINGS)
			return error_usage(
				join->error, -EINVAL,
				"a span cannot take \"%s\", an array of strings; name them one by one",
				field->label);
		if (is_match && (matched > join->spec.match_count || field->format == FIELD_STRUCT))
			return error_usage(
				join->error, -EINVAL,
				"--match takes single values, but \"%s\" is part of several; name each",
				field->label);
	}
	if (matched != join->spec.match_count)
		return error_usage(join->error, -EINVAL, "a --match stands for no value in %s",
				   probe->event);
	*own_count = probe_first_stack(probe) - matched;
	return 0;
}

static int compare_matches(struct join *join, const struct tapline_probe *start,
			   const struct tapline_probe *end)
{
	struct tapline_span_spec *spec = &join->spec;

	spec->match_has_bytes = 0;
	for (size_t i = 0; i < spec->match_count; i++) {
		size_t first = spec->start_field_count + i, second = spec->end_field_count + i;
		bool is_word = tapline_plan_fields(start->plan)[first].kind == TAPLINE_VALUE_WORD;

		if (is_word !=
		    (tapline_plan_fields(end->plan)[second].kind == TAPLINE_VALUE_WORD)) {
			error_usage(join->error, -EINVAL,
				    "--match: \"%s\" is %s in %s, but \"%s\" is %s in %s",
				    start->fields[first].label, start->fields[first].type_name,
				    start->event, end->fields[second].label,
				    end->fields[second].type_name, end->event);
			error_add_line(join->error, "Give them one type, as with :s64 or :string.");
			return -EINVAL;
		}
		spec->match_has_bytes |= !is_word << i;
	}
	return 0;
}

static size_t room_for(const struct tapline_value *value)
{
	size_t size = value->flags & TAPLINE_VALUE_WALKS ? WALK_ROOM :
		      value->length			 ?:
							   UNBOUNDED_ROOM;

	if (value->kind == TAPLINE_VALUE_STACK)
		return size * sizeof(uint64_t);
	return value->kind == TAPLINE_VALUE_WORD ? 0 : round_up_to(size + 1, sizeof(uint64_t));
}

static uint64_t least_size(const struct tapline_probe *probe)
{
	return tapline_least_record_size(tapline_plan_fields(probe->plan), probe->field_count);
}

static int choose_room(struct join *join, const struct tapline_probe *start,
		       const struct tapline_probe *end)
{
	size_t count = tapline_joined_field_count(&join->spec), room = 0;
	size_t most = TAPLINE_SPAN_MAX_SIDE - tapline_fixed_size(count);

	if (count > TAPLINE_MAX_FIELDS || least_size(start) > most ||
	    least_size(end) > TAPLINE_SPAN_MAX_SIDE)
		return error_usage(
			join->error, -E2BIG,
			"a span takes at most %d fields, and %d bytes from each end; record less",
			TAPLINE_MAX_FIELDS, TAPLINE_SPAN_MAX_SIDE);
	for (size_t i = 0; i < start->field_count; i++)
		room += room_for(&tapline_plan_fields(start->plan)[i]);
	join->spec.start_room = room < most ? room : most;
	return 0;
}

/* Leaves zeros behind. A label that the span has already gets @suffix. */
static int move_field(struct tapline_probe *joined, struct field *from, const char *suffix)
{
	bool is_taken = probe_has_field(joined, from->label) || !strcmp(from->label, "$duration");
	char *label = text_format("%s%s", from->label, is_taken ? suffix : "");
	struct field *to = label ? APPEND(joined->fields, joined->field_count) : NULL;

	if (!to) {
		free(label);
		return -ENOMEM;
	}
	free(from->label);
	*to = *from;
	to->label = label;
	to->is_duration = false;
	*from = (struct field){ 0 };
	return 0;
}

static int add_duration(struct tapline_probe *joined)
{
	struct field *field = APPEND(joined->fields, joined->field_count);

	if (!field)
		return -ENOMEM;
	*field = (struct field){ strdup("$duration"), strdup("u64"),
				 strdup("span"),      .size = sizeof(uint64_t),
				 .is_duration = true, .meaning = meaning_create(MEANING_DURATION) };
	joined->duration_at = joined->field_count;
	return field->label && field->type_name && field->location && field->meaning ? 0 : -ENOMEM;
}

static void drop_fields(struct tapline_probe *probe)
{
	while (probe->field_count)
		field_release(&probe->fields[--probe->field_count]);
	free(TAKE(probe->fields));
	probe->duration_at = 0;
}

static int join_fields(const struct tapline_span_spec *spec, struct tapline_probe *start,
		       struct tapline_probe *end)
{
	struct tapline_probe joined = { 0 };
	int err = 0;

	for (size_t i = 0; !err && i < spec->start_field_count; i++)
		err = move_field(&joined, &start->fields[i], "@start");
	for (size_t i = 0; !err && i < spec->end_field_count; i++)
		err = move_field(&joined, &end->fields[i], "@end");
	err = err ?: add_duration(&joined);
	for (size_t i = spec->stack_count; !err && i; i--)
		err = move_field(&joined, &start->fields[start->field_count - i], "@start");
	end->user_stacks = TAKE(start->user_stacks);
	drop_fields(start);
	drop_fields(end);
	end->fields = joined.fields;
	end->field_count = joined.field_count;
	end->duration_at = joined.duration_at;
	return err;
}

static int name_span(const struct tapline_probe *start, struct tapline_probe *end)
{
	char *name = start->syntax->event.length ?
			     strdup(start->name) :
			     text_format("spans/%s__%s", start->event, end->event);
	char *text = text_format("%s --until %s", start->text, end->text);

	free(TAKE(end->title));
	free(end->name);
	free(end->text);
	end->name = name;
	end->text = text;
	end->event = name ? strchr(name, '/') + 1 : NULL;
	end->is_span = true;
	return name && text ? 0 : -ENOMEM;
}

static int configure(struct tapline_probe *probe, const struct join *join, enum side side)
{
	probe->span = calloc(1, sizeof(*probe->span));
	if (!probe->span)
		return -ENOMEM;
	probe->span->spec = join->spec;
	probe->span->table = join->pairs.count / 2 - 1;
	probe->span->is_start = side == SIDE_START;
	return 0;
}

/* The end comes first, so that a hook which is both ends one span and then starts the next. */
static int add_pair(struct join *join, const struct tapline_probe *start_model,
		    const struct tapline_probe *end_model)
{
	struct tapline_span_spec *spec = &join->spec;
	struct tapline_probe *start, *end;
	int err = add_side(join, end_model, SIDE_END, &spec->end_field_count) ?:
			  add_side(join, start_model, SIDE_START, &spec->start_field_count);

	if (err)
		return err;
	start = join->pairs.items[join->pairs.count - 1];
	end = join->pairs.items[join->pairs.count - 2];
	err = compare_matches(join, start, end) ?: choose_room(join, start, end);
	if (!err && (join_fields(spec, start, end) || name_span(start, end) ||
		     configure(start, join, SIDE_START) || configure(end, join, SIDE_END)))
		return error_no_memory(join->error);
	return err;
}

static int check_request(const struct tapline_probes *probes, size_t first,
			 const struct tapline_span_options *options, struct tapline_error **error)
{
	if (!options->until)
		return error_usage(error, -EINVAL, "%s; add --until",
				   options->spans ? "--spans makes room for spans" :
						    "--match pairs the hits of a span");
	if (options->spans > TAPLINE_MAX_SPANS)
		return error_usage(error, -EINVAL, "--spans can be at most %u", TAPLINE_MAX_SPANS);
	for (size_t i = 0; i < probes->count; i++)
		if (probes->items[i]->span || probes->items[i]->ring_flags)
			return error_usage(
				error, -EBUSY,
				"a list is joined once, before it gets evidence or callees");
	return first < probes->count ? 0 : error_usage(error, -EINVAL, "no probe starts the span");
}

int tapline_probes_join(struct tapline_probes *probes, size_t first,
			const struct tapline_span_options *options, struct tapline_error **error)
{
	AUTO(join_release)
	struct join join = { .ends = probes_beside(probes),
			     .pairs = probes_beside(probes),
			     .error = error };
	struct tapline_span_options ours;
	int err = copy_options(&ours, sizeof(ours), options);

	if (err)
		return error_usage(error, err, "this libtapline is too old for these options");
	err = check_request(probes, first, &ours, error);
	join.spec.spans = ours.spans ?: DEFAULT_SPANS;
	join.given = probes->options;
	join.spec.stack_count = join.given.stack + join.given.ustack;
	for (const char *const *match = ours.match; !err && match && *match; match++)
		err = parse_matches(&join, *match);
	if (!err)
		err = span_parse_end(ours.until, &join.end, &join.spec.shortest, &join.spec.longest,
				     error);
	if (!err)
		err = probes_add_tree(&join.ends, join.end, error);
	if (!err && (probes->count - first) * join.ends.count > TAPLINE_SPAN_MAX_TABLES)
		return error_usage(
			error, -E2BIG,
			"%zu starts and %zu ends make more than %d pairs; narrow the globs, or use stat",
			probes->count - first, join.ends.count, TAPLINE_SPAN_MAX_TABLES);
	for (size_t start = first; !err && start < probes->count; start++)
		for (size_t end = 0; !err && end < join.ends.count; end++) {
			err = add_pair(&join, probes->items[start], join.ends.items[end]);
			/* Each side warns in its first pair. */
			if (!err && end)
				probe_drop_warnings(join.pairs.items[join.pairs.count - 1]);
			if (!err && start > first)
				probe_drop_warnings(join.pairs.items[join.pairs.count - 2]);
		}
	return err ?: probes_replace(probes, first, &join.pairs, error);
}
