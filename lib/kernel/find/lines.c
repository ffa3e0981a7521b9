// SPDX-License-Identifier: LGPL-2.1-or-later
/* From FILE:LINE to the code that p hooks. */
#include <limits.h>

#include "kernel/find/debug_files.h"
#include "kernel/find/points.h"
#include "util/cleanup.h"
#include "util/file.h"

#define PATHS_SHOWN 20

struct file_search {
	struct search search;
	const struct line_query *query;
	struct object *object; /* that has the file */
	struct line_matches *matches;
};

static const char *scope_name(const struct object *object)
{
	return object_is_kernel(object) ? "vmlinux" : object->name;
}

static int search_object(struct file_search *self, struct object *object,
			 struct tapline_error **error)
{
	AUTO(line_matches_release) struct line_matches found = {};
	const char *file = self->query->file;

	if (!object->debug_info || object == self->object)
		return 0;
	if (debug_info_find_lines(object->debug_info, self->query, &found))
		return error_no_memory(error);
	if (!found.path_count)
		return 0;
	if (self->object)
		return error_usage(error, -ENOTUNIQ,
				   "both %s and %s have a %s; write %s:%s or %s:%s",
				   object_title(self->search.target, self->object),
				   object_title(self->search.target, object), file,
				   scope_name(self->object), file, scope_name(object), file);
	self->object = object;
	*self->matches = found;
	found = (struct line_matches){};
	return 0;
}

/* Opening every module of a distribution takes long, so those come after the kernel and the user's. */
static bool is_likely(const struct object *object)
{
	char path[PATH_MAX];

	if (object_is_kernel(object) || object->file)
		return true;
	snprintf(path, sizeof(path), "/sys/module/%s/taint", object->name);
	return strchr(first_line(path).text, 'O');
}

static int search_objects(struct file_search *self, bool wants_likely, struct tapline_error **error)
{
	const struct objects *objects = &self->search.objects;
	int result = 0;

	for (size_t i = 0; !result && i < objects->count; i++)
		if (is_likely(objects->items[i]) == wants_likely &&
		    object_local_debug_info(self->search.target, objects->items[i]))
			result = search_object(self, objects->items[i], error);
	return result;
}

static int fail_no_file(struct file_search *self, struct object *likeliest,
			struct tapline_error **error)
{
	struct search *search = &self->search;
	const char *file = self->query->file;
	int result = object_require_debug_info(search->target, likeliest, file, error);

	if (!result)
		result = error_usage(error, -ENOENT, "no code %s comes from a file called %s",
				     search->lookup->module ? search_scope_phrase(search) + 1 :
							      "that DWARF describes",
				     file);
	if (!search->lookup->module && search->target->is_live)
		error_add_line(error, "If the file is a module's, write MODULE:%s.", file);
	else if (!search->lookup->module)
		search_add_module_hint(search, error);
	return result;
}

static int fail_several_files(const struct file_search *self, struct tapline_error **error)
{
	const struct line_matches *matches = self->matches;

	error_usage(error, -ENOTUNIQ, "%zu files in %s are called %s; write more of the path",
		    matches->path_count, object_title(self->search.target, self->object),
		    self->query->file);
	for (size_t i = 0; i < matches->path_count && i < PATHS_SHOWN; i++)
		error_add_line(error, "%s", matches->paths[i]);
	if (matches->path_count > PATHS_SHOWN)
		error_add_line(error, "and %zu more", matches->path_count - PATHS_SHOWN);
	return -ENOTUNIQ;
}

static int search_for_file(struct file_search *self, struct tapline_error **error)
{
	int result = search_select_objects(&self->search, error) ?:
								   search_objects(self, true, error);
	struct object *first;

	if (!result && !self->object)
		result = search_objects(self, false, error);
	if (result)
		return result;
	if (!self->search.objects.count)
		return error_usage(error, -ENODEV, "no module that is loaded matches \"%s\"",
				   self->search.lookup->module);
	/* Only the module that was named, or else the kernel, is worth a download. */
	first = self->search.objects.items[0];
	if (!self->object && !first->debug_info && object_debug_info(self->search.target, first))
		result = search_object(self, first, error);
	if (result)
		return result;
	if (!self->object)
		return fail_no_file(self, first, error);
	return self->matches->path_count > 1 ? fail_several_files(self, error) : 0;
}

int find_source_lines(struct tapline_target *target, const struct lookup *lookup,
		      const struct line_query *query, struct object **object,
		      struct line_matches *matches, struct tapline_error **error)
{
	struct file_search self = { { .target = target, .lookup = lookup },
				    query,
				    .matches = matches };
	int result = search_for_file(&self, error);

	*object = self.object;
	search_release(&self.search);
	return result;
}

int fail_no_code(const struct line_query *query, const struct line_matches *matches,
		 struct tapline_error **error)
{
	if (query->first != query->last)
		return error_usage(error, -ENOENT, "%s has no code that can be probed now",
				   query->file);
	error_usage(error, -ENOENT,
		    "line %u of %s has no code: no statement starts there, or it is optimised out",
		    query->first, query->file);
	if (matches->before && matches->after)
		error_add_line(error, "The nearest lines with code are %u and %u.", matches->before,
			       matches->after);
	else if (matches->before || matches->after)
		error_add_line(error, "The nearest line with code is %u.",
			       matches->before ?: matches->after);
	return -ENOENT;
}

static int fail_freed(const struct object *object, const struct line_query *query,
		      struct tapline_error **error)
{
	error_usage(error, -ENOENT, "line %u of %s is in init code, which has run and been freed",
		    query->first, query->file);
	if (!object_is_kernel(object))
		error_add_line(error, "Unload the module, and add --wait to trace its next load.");
	return -ENOENT;
}

static void warn_of_copy(struct tapline_target *target, const struct line_query *query,
			 const struct code_point *point, struct site *site)
{
	static const char format[] =
		"line %u has more code in %s that is not hooked; if that is a copy of the line, passes are missed, and %s:%u@all hooks it too";

	site->warning_kind = format;
	site->warning = arena_format(&target->arena, format, point->line, site->name, query->file,
				     point->line);
}

int target_find_line(struct tapline_target *target, const struct lookup *lookup, unsigned int line,
		     bool takes_every_start, struct sites *sites, struct tapline_error **error)
{
	const struct line_query query = { lookup->name, line, line, takes_every_start, NULL };
	struct copies *copies = arena_allocate(&target->arena, 1, sizeof(*copies));
	AUTO(line_matches_release) struct line_matches matches = {};
	struct object *object;
	int result;

	*sites = (struct sites){};
	if (!copies)
		return error_no_memory(error);
	result = find_source_lines(target, lookup, &query, &object, &matches, error);
	if (!result && !matches.points.count)
		result = fail_no_code(&query, &matches, error);
	for (size_t i = 0; !result && i < matches.points.count; i++) {
		const struct code_point *point = &matches.points.items[i];

		if (!point_is_present(object, point))
			continue;
		result = add_point_site(target, object, point, copies, sites, error);
		if (!result && point->may_have_copy)
			warn_of_copy(target, &query, point, &sites->items[sites->count - 1]);
	}
	if (!result && !sites->count)
		result = fail_freed(object, &query, error);
	/* The kernel may refuse one copy, as it does in noinstr code, and take the others. */
	sites->from_glob = sites->count > 1;
	return finish_sites(target, result, sites, error);
}
