// SPDX-License-Identifier: LGPL-2.1-or-later
#include "kernel/symbols/installed.h"

#include <limits.h>

#include "kernel/symbols/symbol_table.h"
#include "util/arena.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/suggest.h"

/* Of the kernel's own modules that merely share a first word with a symbol. */
#define NAMESAKES_MAX 16

struct known_module {
	const char *name;
	bool is_in_tree;
};

struct installed {
	struct module_index *index;
	struct known_module *modules;
	size_t count;
	bool is_listed;
	struct arena names;
};

struct installed *installed_create(void)
{
	struct installed *installed = calloc(1, sizeof(*installed));

	if (installed)
		installed->index = module_index_open();
	if (!installed || !installed->index) {
		free(installed);
		return NULL;
	}
	return installed;
}

void installed_destroy(struct installed *installed)
{
	if (!installed)
		return;
	module_index_close(installed->index);
	arena_release(&installed->names);
	free(installed->modules);
	free(installed);
}

char *installed_path(struct installed *installed, const char *module)
{
	if (strlen(module) > NAME_MAX || strchr(module, '.'))
		return NULL;
	return module_index_path(installed->index, module);
}

bool installed_is_builtin(struct installed *installed, const char *module)
{
	return strlen(module) <= NAME_MAX && !strchr(module, '/') &&
	       module_index_is_builtin(installed->index, module);
}

/* "kernel/fs/fat/vfat.ko.xz: kernel/fs/fat/fat.ko.xz" */
static int add_known(char *line, size_t length, void *context)
{
	struct installed *installed = context;
	char *colon = memchr(line, ':', length), *name;
	struct known_module *module;

	if (!colon)
		return 0;
	*colon = '\0';
	name = strrchr(line, '/') ? strrchr(line, '/') + 1 : line;
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	module = APPEND(installed->modules, installed->count);
	if (!module)
		return -ENOMEM;
	module->name = arena_copy_part(&installed->names, name, stem_length(name));
	module->is_in_tree = after_prefix(line, "kernel/") != NULL;
	return 0;
}

/* libkmod has no call that lists them. */
static void list_modules(struct installed *installed)
{
	char path[PATH_MAX];

	if (installed->is_listed)
		return;
	installed->is_listed = true;
	snprintf(path, sizeof(path), "%s/modules.dep", module_index_directory(installed->index));
	read_lines(path, add_known, installed);
}

void installed_suggest(struct installed *installed, struct suggestion *suggestion)
{
	list_modules(installed);
	for (size_t i = 0; i < installed->count; i++)
		suggest_offer(suggestion, installed->modules[i].name);
}

static bool starts_with_words(const char *text, const char *words, size_t length)
{
	return !strncmp(text, words, length) && strchr("_*", text[length]);
}

int installed_visit_likely(struct installed *installed, const char *symbol, module_name_fn visit,
			   void *context)
{
	const char *words = symbol + strspn(symbol, "_");
	size_t first_length = strcspn(words, "_*"), namesakes = 0;
	int result = module_index_visit_exporters(installed->index, symbol, visit, context);

	list_modules(installed);
	for (size_t i = 0; i < installed->count; i++)
		namesakes += starts_with_words(installed->modules[i].name, words, first_length);
	for (size_t i = 0; !result && i < installed->count; i++) {
		const char *name = installed->modules[i].name;

		if (!installed->modules[i].is_in_tree ||
		    starts_with_words(words, name, strlen(name)) ||
		    (namesakes <= NAMESAKES_MAX && starts_with_words(name, words, first_length)))
			result = visit(name, context);
	}
	return result;
}
