// SPDX-License-Identifier: LGPL-2.1-or-later
/* Every copy of a function: itself, those that the compiler made of it, and those it inlined. */
#include "kernel/find/debug_files.h"
#include "kernel/find/functions.h"
#include "kernel/find/points.h"
#include "util/cleanup.h"
#include "util/order.h"

#define SOURCES_SHOWN 10

struct copy {
	struct site_point entry; /* its code has no unit for a function that DWARF leaves out */
	struct candidate whole; /* with no symbol for an inlined one */
	const char *name;
};

struct copy_search {
	struct search search;
	struct copy *copies;
	size_t count;
	struct object *undescribed; /* one that was passed over for lack of DWARF; or NULL */
};

static void copy_search_release(struct copy_search *self)
{
	search_release(&self->search);
	free(self->copies);
}

/* A function's later part is reached only through its start, which is inlined, and hooked there. */
static int gather_whole(struct search *search, struct candidate from)
{
	size_t kept = search->count, first = kept;
	int result = gather_functions(search, from);

	for (size_t i = first; i < search->count; i++)
		if (variant_of(search->candidates[i].symbol->name) < VARIANT_PART)
			search->candidates[kept++] = search->candidates[i];
	search->count = kept;
	return result;
}

static int add_whole(struct copy_search *self, const struct candidate *candidate,
		     const char *purpose, struct tapline_error **error)
{
	struct tapline_target *target = self->search.target;
	const char *symbol = candidate->symbol->name;
	struct debug_function function;
	struct copy *copy;
	int result = object_require_debug_info(target, candidate->object, purpose, error);

	if (result)
		return result;
	copy = APPEND(self->copies, self->count);
	if (!copy)
		return error_no_memory(error);
	copy->whole = *candidate;
	copy->entry.object = candidate->object;
	copy->name = arena_copy_part(&target->arena, symbol, stem_length(symbol));
	if (object_debug_function(target, candidate->object, candidate->table, candidate->symbol,
				  &function))
		copy->entry.code = debug_function_entry(candidate->object->debug_info, &function);
	return 0;
}

static int add_inlined(struct copy_search *self, struct object *object)
{
	struct code_points points = {};
	int result = debug_info_find_inlined(object->debug_info, self->search.name, &points);

	for (size_t i = 0; !result && i < points.count; i++) {
		struct copy *copy = APPEND(self->copies, self->count);

		if (copy)
			*copy = (struct copy){ { points.items[i], .object = object },
					       .name = point_function_name(&points.items[i]) };
		else
			result = -ENOMEM;
	}
	free(points.items);
	return result;
}

static int gather_inlined(struct copy_search *self, struct tapline_error **error)
{
	const struct objects *objects = &self->search.objects;

	for (size_t i = 0; i < objects->count; i++) {
		if (!object_local_debug_info(self->search.target, objects->items[i]))
			self->undescribed = self->undescribed ?: objects->items[i];
		else if (add_inlined(self, objects->items[i]))
			return error_no_memory(error);
	}
	return 0;
}

/* Each build spells a header's path in its own way. */
static bool have_one_source(const struct copy *a, const struct copy *b)
{
	const struct code_point *x = &a->entry.code, *y = &b->entry.code;

	if (!x->file || !y->file)
		return a == b;
	if (x->line != y->line || strcmp(source_base_name(x->file), source_base_name(y->file)) != 0)
		return false;
	return x->info != y->info ||
	       source_path_matches(y->unit, y->file, source_path(x->info, x->unit, x->file));
}

static void keep_source_of(struct copy_search *self, size_t index)
{
	const struct copy model = self->copies[index];
	size_t kept = 0;

	for (size_t i = 0; i < self->count; i++)
		if (i == index || have_one_source(&model, &self->copies[i]))
			self->copies[kept++] = self->copies[i];
	self->count = kept;
}

static int fail_several_sources(struct copy_search *self, struct tapline_error **error)
{
	struct search *search = &self->search;
	const struct copy *shown[SOURCES_SHOWN];
	size_t count = 0;

	error_usage(
		error, -ENOTUNIQ,
		"several functions are named %s; name a module, pick a whole one with %s@N, or take all with %s@all",
		search->name, search->name, search->name);
	for (size_t i = 0; i < self->count && count < SOURCES_SHOWN; i++) {
		const struct copy *copy = &self->copies[i];
		const struct code_point *code = &copy->entry.code;
		size_t n = 0;

		while (n < count && !have_one_source(shown[n], copy))
			n++;
		if (n < count)
			continue;
		shown[count++] = copy;
		error_add_line(error, "%s:%u in %s",
			       code->file ? source_path(code->info, code->unit, code->file) : "?",
			       code->line, object_title(search->target, copy->entry.object));
	}
	return -ENOTUNIQ;
}

/* NAME@N picks a symbol as it does without --inlined, and with that a function of the source. */
static int choose_source(struct copy_search *self, struct tapline_error **error)
{
	struct search *search = &self->search;
	int result;

	if (search->is_glob || search->choice == CHOICE_ALL)
		return 0;
	if (search->choice) {
		result = search_apply_choice(search, "function", error);
		if (!result)
			keep_source_of(self, search->choice - 1);
		return result;
	}
	for (size_t i = 1; i < self->count; i++)
		if (!have_one_source(self->copies, &self->copies[i]))
			return fail_several_sources(self, error);
	return 0;
}

static int add_wholes(struct copy_search *self, const char *purpose, struct tapline_error **error)
{
	struct search *search = &self->search;
	int result = search->is_glob || search->choice == CHOICE_ALL ? drop_aliases(search, error) :
								       0;

	for (size_t i = 0; !result && i < search->count; i++)
		result = add_whole(self, &search->candidates[i], purpose, error);
	return result;
}

/* What is not in the code at hand may be in a module that is only installed, or lack its DWARF. */
static int search_further(struct copy_search *self, const char *purpose,
			  struct tapline_error **error)
{
	struct search *search = &self->search;
	int result = search_everywhere(search, gather_whole, error) ?:
			     add_wholes(self, purpose, error);
	struct object *object;

	if (result || !search->objects.count)
		return result;
	/* Only the module that was named, or else the kernel, is worth a download. */
	object = search->count ? search->candidates->object : search->objects.items[0];
	if (!search->count && object->debug_info)
		return 0;
	if (object == self->undescribed)
		self->undescribed = NULL;
	result = object_require_debug_info(search->target, object, purpose, error);
	if (result && !search->count)
		error_add_line(error,
			       "No symbol is called %s, so only DWARF can tell if it exists.",
			       search->name);
	return result ?: add_inlined(self, object) ? error_no_memory(error) : 0;
}

static int find_copies(struct copy_search *self, const char *purpose, bool needs_all,
		       struct tapline_error **error)
{
	struct search *search = &self->search;
	int result = search_present(search, gather_whole, error) ?:
								   add_wholes(self, purpose, error);

	if (!result && (needs_all || !self->count))
		result = gather_inlined(self, error);
	if (!result && !self->count)
		result = search_further(self, purpose, error);
	if (result)
		return result;
	return self->count ? choose_source(self, error) : fail_no_function(search, error);
}

int find_any_copy(struct tapline_target *target, const struct lookup *lookup,
		  struct site_point *copy, struct tapline_error **error)
{
	AUTO(copy_search_release) struct copy_search self = {};
	int result = search_init(&self.search, target, lookup, error);

	if (!result && (self.search.is_glob || self.search.choice == CHOICE_ALL))
		return error_usage(error, -EINVAL,
				   "lines are listed for one function, not for \"%s\"",
				   lookup->name);
	result = result ?: find_copies(&self, "a function's list of lines", false, error);
	if (result)
		return result;
	*copy = self.copies->entry;
	return copy->code.file ?
		       0 :
		       error_usage(error, -ENOENT, "DWARF has no lines for %s", lookup->name);
}

static int compare_copies(const void *left, const void *right)
{
	const struct copy *a = left, *b = right;
	uint64_t x = a->entry.code.address, y = b->entry.code.address;

	return strcmp(a->name, b->name)					    ?:
		       !a->whole.symbol - !b->whole.symbol		    ?:
		       strcmp(a->entry.object->name, b->entry.object->name) ?:
									      ORDER(x, y);
}

/* The kernel's "inline" includes "notrace", so such a function needs a kprobe even where it is whole. */
static int add_copy(struct copy_search *self, const struct copy *copy, struct copies *copies,
		    struct sites *sites, struct tapline_error **error)
{
	const struct candidate *whole = &copy->whole;
	struct tapline_target *target = self->search.target;
	struct site_point *point;
	struct site *site;
	int result;

	if (!whole->symbol || (copy->entry.code.unit &&
			       ftrace_lacks(target, whole->object, whole->table, whole->symbol)))
		return point_is_present(copy->entry.object, &copy->entry.code) ?
			       add_point_site(target, copy->entry.object, &copy->entry.code, copies,
					      sites, error) :
			       0;
	result = add_function_site(&self->search, whole, 0, sites, error);
	if (result)
		return result;
	site = &sites->items[sites->count - 1];
	point = arena_allocate(&target->arena, 1, sizeof(*point));
	if (!point)
		return error_no_memory(error);
	*point = copy->entry;
	point->is_opaque = !site->point;
	copies_add(copies, point);
	copies->has_function |= !site->irregular;
	site->point = point;
	site->warning = site->inlining = NULL;
	site->may_be_inlined = false;
	return 0;
}

static bool is_from_header(const struct code_point *point)
{
	const char *dot = point->file ? strrchr(point->file, '.') : NULL;

	return dot && !strcmp(dot, ".h");
}

static void warn_of_misses(struct copy_search *self, struct site *site)
{
	struct tapline_target *target = self->search.target;
	bool may_be_anywhere = false;
	size_t codeless = 0;

	for (size_t i = 0; i < self->count; i++) {
		codeless += !self->copies[i].whole.symbol && !self->copies[i].entry.code.address;
		may_be_anywhere |= is_from_header(&self->copies[i].entry.code);
	}
	if (codeless)
		site->inlining = arena_format(
			&target->arena,
			"%zu inlined cop%s of %s left no code to hook, so those calls are missed",
			codeless, codeless == 1 ? "y" : "ies", self->search.name);
	if (!may_be_anywhere || !self->undescribed)
		return;
	site->warning_kind = "undescribed";
	site->warning = arena_format(
		&target->arena,
		"%s is in a header, and its copies are missed wherever there is no DWARF, as in %s",
		self->search.name, object_title(target, self->undescribed));
}

static int add_copies(struct copy_search *self, struct sites *sites, struct tapline_error **error)
{
	struct copies *copies = NULL;
	int result = 0;

	qsort(self->copies, self->count, sizeof(*self->copies), compare_copies);
	for (size_t i = 0; !result && i < self->count; i++) {
		if (!i || strcmp(self->copies[i].name, self->copies[i - 1].name) != 0)
			copies = arena_allocate(&self->search.target->arena, 1, sizeof(*copies));
		result = copies ? add_copy(self, &self->copies[i], copies, sites, error) :
				  error_no_memory(error);
	}
	if (result)
		return result;
	if (!sites->count)
		return error_usage(
			error, -ENOENT,
			"no copy of %s has code to hook: each is optimised out, or is init code that has been freed",
			self->search.name);
	warn_of_misses(self, sites->items);
	sites->from_glob = self->search.is_glob || sites->count > 1;
	return 0;
}

int target_find_every_copy(struct tapline_target *target, const struct lookup *lookup,
			   struct sites *sites, struct tapline_error **error)
{
	AUTO(copy_search_release) struct copy_search self = {};
	int result;

	/* A name with a dot means that very symbol. */
	if (strchr(lookup->name, '.'))
		return target_find_functions(target, lookup, sites, error);
	*sites = (struct sites){};
	result = search_init(&self.search, target, lookup, error)     ?:
			 find_copies(&self, "--inlined", true, error) ?:
			 add_copies(&self, sites, error);
	return finish_sites(target, result, sites, error);
}
