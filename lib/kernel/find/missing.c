// SPDX-License-Identifier: LGPL-2.1-or-later
/* Says why a function cannot be probed, as far as symbols and types can tell. */
#include "kernel/find/functions.h"
#include "util/cleanup.h"
#include "util/suggest.h"

/* A name that is further than this many edits from another is more likely right than misspelt. */
#define MOST_TYPOS 1

/* The near misses among the symbols that were searched. */
struct evidence {
	const char *name;
	const struct symbol *namesake; /* has the name, but is data or freed code */
	struct suggestion function;
	struct suggestion words; /* a run of whole words within a longer name */
	const char *has_near_words;
	const char *has_same_words;
};

static size_t count_words(const char *name)
{
	size_t count = 1;

	for (name += strspn(name, "_"); (name = strchr(name, '_')); name++)
		count++;
	return count;
}

static void weigh_words(struct evidence *evidence, const char *symbol, size_t words)
{
	size_t typed_length = evidence->words.typed_length;

	for (const char *start = symbol; *start;
	     start += strcspn(start, "_"), start += *start != 0) {
		unsigned int distance = evidence->words.distance;
		size_t length = strcspn(start, "_.");

		for (size_t i = 1; i < words && start[length] == '_'; i++)
			length += 1 + strcspn(start + length + 1, "_.");
		if (length == typed_length && !memcmp(start, evidence->name, length) &&
		    (!evidence->has_same_words ||
		     strlen(symbol) < strlen(evidence->has_same_words)))
			evidence->has_same_words = symbol;
		suggest_offer_part(&evidence->words, start, length);
		if (evidence->words.distance < distance)
			evidence->has_near_words = symbol;
	}
}

static void weigh_table(struct evidence *evidence, const struct symbol_table *table)
{
	size_t words = count_words(evidence->name);

	if (!evidence->namesake)
		evidence->namesake = symbol_find(table, evidence->name, 0);
	for (size_t i = 0; i < table->count; i++) {
		const struct symbol *symbol = &table->items[i];

		if (!symbol->is_code || symbol_is_filler(symbol->name))
			continue;
		suggest_offer_part(&evidence->function, symbol->name,
				   strchr(evidence->name, '.') ? strlen(symbol->name) :
								 stem_length(symbol->name));
		/* Helpers that are named after a tracepoint would only mislead. */
		if (words > 1 && !strstr(symbol->name, "trace"))
			weigh_words(evidence, symbol->name, words);
	}
}

/* Only DWARF describes a function that has no code of its own. */
static bool is_known_inlined(struct search *search)
{
	struct debug_info *info = NULL;

	if (search->objects.count && (!search->lookup->module || search->objects.count == 1))
		info = object_debug_info(search->target, search->objects.items[0]);
	return info && debug_info_has_inlined(info, search->name);
}

static const struct symbol *namesake_in_file(struct search *search)
{
	const struct module_file *file = NULL;

	if (search->lookup->module && search->objects.count == 1)
		file = object_file(search->target, search->objects.items[0]);
	return file ? symbol_find(&file->symbols, search->name, 0) : NULL;
}

static int fail_namesake(struct search *search, const struct symbol *symbol,
			 struct tapline_error **error)
{
	if (!symbol->is_code)
		return error_usage(error, -ENOENT,
				   "%s is a variable, not a function; a probe can read it as @%s",
				   search->name, search->name);
	error_usage(error, -ENOENT, "%s is init code, which has run and been freed", search->name);
	if (symbol->elf_index)
		error_add_line(error, "Add --wait to trace it when the module is next loaded.");
	return -ENOENT;
}

static int fail_unknown(struct search *search, struct evidence *evidence,
			struct tapline_error **error)
{
	const char *name = search->name, *scope = search_scope_phrase(search);

	if (evidence->has_same_words && evidence->function.distance > 1) {
		error_usage(
			error, -ENOENT,
			"%s has no %s%s, so the compiler has probably inlined it, or it is a macro",
			name, search->target->is_live ? "symbol" : "entry", scope);
		error_add_line(error, "Probe a caller or a callee instead. The nearest name is %s.",
			       suggest_best(&evidence->function) ? evidence->function.best :
								   evidence->has_same_words);
	} else if (suggest_best(&evidence->function) && evidence->function.distance <= MOST_TYPOS) {
		error_usage(error, -ENOENT, "there is no function \"%s\"%s%s", name, scope,
			    suggest_phrase(&evidence->function));
		error_add_line(error,
			       "If the name is right, it is inlined, a macro, or not built in.");
		return -ENOENT;
	} else if (evidence->has_near_words && evidence->words.distance <= MOST_TYPOS) {
		error_usage(error, -ENOENT,
			    "there is no function \"%s\"%s; did you mean \"%s\", as in %s?", name,
			    scope, evidence->words.best, evidence->has_near_words);
		error_add_line(error,
			       "If the name is right, it is inlined, a macro, or not built in.");
	} else {
		error_usage(
			error, -ENOENT,
			"there is no function \"%s\"%s: it is misspelt, inlined, or not built in",
			name, scope);
		if (suggest_best(&evidence->function))
			error_add_line(error, "The nearest name is %s, which is another function.",
				       evidence->function.best);
		search_add_module_hint(search, error);
	}
	if (!search->target->is_live && !search->lookup->module)
		error_add_line(
			error,
			"BTF may also leave out a function of which there is only a compiler's copy.");
	return -ENOENT;
}

static bool fail_if_system_call(struct search *search, struct tapline_error **error)
{
	const char *call, *wrapper = syscall_wrapper_for(search->target, search->name, &call);

	if (!wrapper || search->lookup->module)
		return false;
	error_usage(
		error, -ENOENT,
		"there is no function \"%s\": this kernel enters that system call by %s; write 'f %s'",
		search->name, wrapper, wrapper);
	error_add_line(error,
		       "There its arguments are in regs. 'syscalls:sys_enter_%s' has them by name.",
		       call);
	return true;
}

int fail_no_function(struct search *search, struct tapline_error **error)
{
	struct evidence evidence = { .name = search->name };

	if (search->is_glob)
		return error_usage(error, -ENOENT,
				   "no function that can be traced%s matches \"%s\"",
				   search_scope_phrase(search), search->name);
	suggest_init(&evidence.function, search->name);
	suggest_init(&evidence.words, search->name);
	evidence.namesake = namesake_in_file(search);
	for (size_t i = 0; i < search->objects.count; i++) {
		const struct symbol_table *table;

		if (!object_symbols(search->target, search->objects.items[i], &table, NULL))
			weigh_table(&evidence, table);
	}
	if (evidence.namesake)
		return fail_namesake(search, evidence.namesake, error);
	if (!search->lookup->module && kernel_has_tracepoint(search->target, search->name))
		return error_usage(error, -ENOENT,
				   "%s is a tracepoint, not a function; write 't %s'", search->name,
				   search->name);
	if (fail_if_system_call(search, error))
		return -ENOENT;
	if (!is_known_inlined(search))
		return fail_unknown(search, &evidence, error);
	error_usage(error, -ENOENT, "%s was inlined into every caller%s, so it has no code to hook",
		    search->name, search_scope_phrase(search));
	error_add_line(error,
		       "Add --inlined to hook its entry in each of them, or probe a caller.");
	return -ENOENT;
}

int target_check_traceable(struct tapline_target *target, const char *module, const char *symbol,
			   struct tapline_error **error)
{
	struct object *object = module && module[0] ? target_loaded_module(target, module) :
						      &target->kernel;
	const struct symbol_table *table;
	const struct symbol *found;

	if (!object || !object->is_loaded || object_symbols(target, object, &table, NULL))
		return 0;
	found = symbol_find(table, symbol, 0);
	if (!found || !ftrace_lacks(target, object, table, found))
		return 0;
	error_usage(error, -ENXIO,
		    "%s exists, but has no ftrace hook: it is notrace, noinstr or assembly code",
		    symbol);
	error_add_line(error, "Probe a caller or a callee instead.");
	return -ENXIO;
}
