// SPDX-License-Identifier: LGPL-2.1-or-later
/* Lists the lines of a file or of a function that can be probed, with their variables. */
#include <limits.h>

#include "kernel/find/points.h"
#include "lang/syntax.h"
#include "util/cleanup.h"
#include "util/text.h"

struct line_lister {
	struct tapline_target *target;
	const struct tapline_list_options *options;
	struct object *object;
	const char *file; /* as the probes are to spell it */
	const char *function; /* the only one that is wanted; or NULL */
	tapline_list_fn callback;
	void *context;
	size_t count;
	int stop; /* what the callback ended the list with */
};

/* One line, while its copies are gone through. */
struct listed_line {
	struct arena arena;
	struct tapline_listing listing;
	const struct tapline_member **members;
};

static void listed_line_release(struct listed_line *line)
{
	arena_release(&line->arena);
	free(line->members);
}

static bool has_member(const struct listed_line *line, const char *name)
{
	for (size_t i = 0; i < line->listing.member_count; i++)
		if (!strcmp(line->members[i]->name, name))
			return true;
	return false;
}

static int add_member(struct listed_line *line, const char *name, struct type type)
{
	struct tapline_member *member = arena_allocate(&line->arena, 1, sizeof(*member));
	const struct tapline_member **slot;
	const char *so_far = line->listing.declaration;

	if (!member)
		return -ENOMEM;
	*member = (struct tapline_member){
		.name = name,
		.type = arena_adopt(&line->arena, type_format(type, NULL)),
		.declaration = arena_adopt(&line->arena, type_format(type, name)),
		.size = type_size(type),
	};
	slot = member->type && member->declaration ?
		       APPEND(line->members, line->listing.member_count) :
		       NULL;
	if (!slot)
		return -ENOMEM;
	*slot = member;
	line->listing.declaration = arena_format(&line->arena, "%s%s %s", so_far,
						 slot == line->members ? ":" : ",", name);
	return 0;
}

static int add_variables(struct tapline_target *target, const struct code_point *point,
			 struct listed_line *line)
{
	struct debug_variables variables;
	int result = point_list_variables(point, &variables);

	for (size_t i = 0; !result && i < variables.count; i++) {
		struct debug_variable *variable = &variables.items[i];

		if (variable->reach && !has_member(line, variable->name) &&
		    variable_is_readable(target, point, variable))
			result = add_member(line, variable->name,
					    debug_variable_type(point->info, variable));
	}
	free(variables.items);
	return result;
}

static int list_line(struct line_lister *self, const struct code_point *points, size_t count)
{
	AUTO(listed_line_release) struct listed_line line = {};
	struct tapline_listing *listing = &line.listing;
	const char *module = self->object->name;

	for (size_t i = 0; i < count; i++) {
		const char *function = point_function_name(&points[i]);

		if ((self->function && strcmp(function, self->function) != 0) ||
		    !point_is_present(self->object, &points[i]))
			continue;
		if (!listing->copy_count++ && *function)
			listing->function = listing->declaration = function;
		/* A macro can define several functions on one line, each with variables of its own. */
		if (!self->options->names_only && listing->function &&
		    !strcmp(function, listing->function) &&
		    add_variables(self->target, &points[i], &line))
			return -ENOMEM;
	}
	if (!listing->copy_count)
		return 0;
	listing->kind = TAPLINE_LIST_LINES;
	listing->line = points->line;
	listing->module = *module ? module : NULL;
	listing->name = arena_format(&line.arena, "%s%s%s:%u", module, *module ? ":" : "",
				     self->file, points->line);
	listing->probe = arena_format(&line.arena, "p %s", listing->name);
	listing->members = line.members;
	if (self->options->names_only)
		listing->declaration = NULL;
	if (line.arena.is_exhausted)
		return -ENOMEM;
	self->count++;
	self->stop = self->callback(listing, self->context);
	return 0;
}

static int list_matches(struct line_lister *self, const struct line_query *query,
			const struct line_matches *matches, struct tapline_error **error)
{
	const struct code_points *points = &matches->points;

	for (size_t first = 0, end = 0; !self->stop && first < points->count; first = end) {
		while (end < points->count && points->items[end].line == points->items[first].line)
			end++;
		if (list_line(self, points->items + first, end - first))
			return error_no_memory(error);
	}
	return self->count ? self->stop : fail_no_code(query, matches, error);
}

static int list_file(struct line_lister *self, const struct lookup *lookup, unsigned int line,
		     struct tapline_error **error)
{
	const struct line_query query = { lookup->name, line, .last = line ?: UINT_MAX };
	AUTO(line_matches_release) struct line_matches matches = {};

	self->file = lookup->name;
	return find_source_lines(self->target, lookup, &query, &self->object, &matches, error) ?:
		       list_matches(self, &query, &matches, error);
}

static int list_function(struct line_lister *self, const struct lookup *lookup,
			 struct tapline_error **error)
{
	AUTO(line_matches_release) struct line_matches matches = {};
	struct line_query query;
	struct site_point copy;
	const struct code_point *entry = &copy.code;
	int result = find_any_copy(self->target, lookup, &copy, error);

	if (result)
		return result;
	self->object = copy.object;
	self->function = point_function_name(entry);
	self->file = source_path(entry->info, entry->unit, entry->file);
	/* A module's file has the whole path of wherever it was built, and its last part will do. */
	query = (struct line_query){ source_base_name(self->file), entry->line,
				     .last = point_next_function_line(entry) };
	if (*self->file == '/' && debug_info_find_lines(entry->info, &query, &matches))
		return error_no_memory(error);
	if (matches.path_count != 1) {
		line_matches_release(&matches);
		query.file = self->file;
		if (debug_info_find_lines(entry->info, &query, &matches))
			return error_no_memory(error);
	}
	self->file = query.file;
	return list_matches(self, &query, &matches, error);
}

static struct text_span whole(const char *text)
{
	return (struct text_span){ 0, strnlen(text, LIMIT_LINE) };
}

bool pattern_names_source(const char *pattern)
{
	struct source_target parts;

	return syntax_split_source(pattern, whole(pattern), &parts) && !lookup_is_glob(pattern);
}

int list_lines(struct tapline_target *target, const struct tapline_list_options *options,
	       tapline_list_fn callback, void *context, struct tapline_error **error)
{
	struct line_lister self = { target, options, .callback = callback, .context = context };
	const char *pattern = options->pattern ?: "*", *colon = strchr(pattern, ':');
	struct lookup lookup = { .name = colon ? colon + 1 : pattern, .wait = options->wait };
	AUTO(arena_release) struct arena arena = {};
	struct source_target parts;
	bool is_file = syntax_split_source(pattern, whole(pattern), &parts);

	if (is_file ? parts.module.length : !!colon)
		lookup.module = arena_copy_part(&arena, pattern, strcspn(pattern, ":"));
	if (is_file)
		lookup.name = arena_copy_part(&arena, pattern + parts.file.start,
					      parts.file.length);
	if (arena.is_exhausted)
		return error_no_memory(error);
	return is_file ? list_file(&self, &lookup, parts.line, error) :
			 list_function(&self, &lookup, error);
}
