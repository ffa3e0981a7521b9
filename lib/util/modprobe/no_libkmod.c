// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * libkmod cannot be linked statically. So a static build reads depmod's text files, and runs
 * modprobe and modinfo for a module that those files list.
 */
#include <limits.h>
#include <sys/utsname.h>

#include "util/cleanup.h"
#include "util/file.h"
#include "util/modprobe.h"
#include "util/text.h"

#define MODULES "/lib/modules/"
#define LAST_ERRNO 133

struct module_index {
	char directory[sizeof(MODULES) + sizeof(struct utsname)];
};

struct module_index *module_index_open(void)
{
	struct module_index *index = calloc(1, sizeof(*index));
	struct utsname system;

	if (index && !uname(&system))
		snprintf(index->directory, sizeof(index->directory), MODULES "%s", system.release);
	return index;
}

void module_index_close(struct module_index *index)
{
	free(index);
}

const char *module_index_directory(struct module_index *index)
{
	return index->directory;
}

static int read_index(const struct module_index *index, const char *name, line_fn callback,
		      void *context)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", index->directory, name);
	return read_lines(path, callback, context);
}

struct file_search {
	const char *module;
	char path[PATH_MAX];
};

static int without_dash(int character)
{
	return character == '-' ? '_' : character;
}

/* A line starts with a file, such as "kernel/fs/fat/vfat.ko.xz". */
static int match_file(char *line, size_t length __attribute__((unused)), void *context)
{
	struct file_search *search = context;
	const char *name, *wanted = search->module;

	line[strcspn(line, ":")] = '\0';
	name = strrchr(line, '/') ? strrchr(line, '/') + 1 : line;
	for (; *wanted && without_dash(*name) == without_dash(*wanted); wanted++)
		name++;
	if (*wanted || *name != '.')
		return 0;
	snprintf(search->path, sizeof(search->path), "%s", line);
	return 1;
}

char *module_index_path(struct module_index *index, const char *module)
{
	struct file_search search = { .module = module };

	if (read_index(index, "modules.dep", match_file, &search) <= 0)
		return NULL;
	return search.path[0] == '/' ? strdup(search.path) :
				       text_format("%s/%s", index->directory, search.path);
}

bool module_index_is_builtin(struct module_index *index, const char *module)
{
	struct file_search search = { .module = module };

	return read_index(index, "modules.builtin", match_file, &search) > 0;
}

struct export_search {
	const char *start;
	module_name_fn visit;
	void *context;
	int result;
};

/* "alias symbol:fat_search_long fat" */
static int match_export(char *line, size_t length __attribute__((unused)), void *context)
{
	struct export_search *search = context;

	if (!strncmp(line, search->start, strlen(search->start)))
		search->result = search->visit(line + strlen(search->start), search->context);
	return search->result;
}

int module_index_visit_exporters(struct module_index *index, const char *symbol,
				 module_name_fn visit, void *context)
{
	AUTO_FREE char *start = text_format("alias symbol:%s ", symbol);
	struct export_search search = { start, visit, context, 0 };

	if (!start)
		return -ENOMEM;
	read_index(index, "modules.symbols", match_export, &search);
	return search.result;
}

static char *find_file(const char *module)
{
	AUTO_FREE struct module_index *index = module_index_open();

	return index ? module_index_path(index, module) : NULL;
}

/* Returns whether it succeeded. @module is always one of our own constants. */
static bool run_on_module(const char *program, const char *module, line_fn callback, void *context)
{
	AUTO_FREE char *command = text_format(
		"PATH=/usr/sbin:/sbin:/usr/bin:/bin LC_ALL=C %s %s 2>&1", program, module);
	FILE *output = command ? popen(command, "re") : NULL;
	AUTO_FREE char *line = NULL;
	size_t room = 0;

	if (!output)
		return false;
	while (!feof(output) && (!ferror(output) || errno == EINTR)) {
		clearerr(output);
		if (getline(&line, &room, output) <= 0)
			continue;
		line[strcspn(line, "\n")] = '\0';
		callback(line, strlen(line), context);
	}
	return !pclose(output);
}

/* "modprobe: ERROR: could not insert 'tapline': Key was rejected by service" */
static int take_errno(char *line, size_t length __attribute__((unused)), void *result)
{
	const char *colon = strrchr(line, ':');

	for (int code = 1; colon && colon[1] && code <= LAST_ERRNO; code++)
		if (!strcmp(colon + 2, strerror(code)))
			*(int *)result = -code;
	return 0;
}

int module_load(const char *module)
{
	AUTO_FREE char *path = find_file(module);
	int result = -EIO;

	if (!path || access(path, F_OK))
		return -ENOENT;
	return run_on_module("modprobe", module, take_errno, &result) ? 0 : result;
}

/* "version:        0.1.0" */
static int take_fact(char *line, size_t length __attribute__((unused)), void *facts)
{
	const char *key = strsep(&line, ":");

	if (line)
		module_facts_note(facts, key, line + strspn(line, " "));
	return 0;
}

bool module_facts_read(const char *module, struct module_facts *facts)
{
	AUTO_FREE char *path = find_file(module);

	memset(facts, 0, sizeof(*facts));
	if (!path || access(path, F_OK))
		return false;
	snprintf(facts->path, sizeof(facts->path), "%s", path);
	run_on_module("modinfo", module, take_fact, facts);
	return true;
}
