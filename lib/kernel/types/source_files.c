// SPDX-License-Identifier: LGPL-2.1-or-later
/* The names of source files, and which units have code from one. */
#include <limits.h>

#include "kernel/types/code_point.h"
#include "kernel/types/debug_unit.h"
#include "util/cleanup.h"

#define SPELLINGS_MAX 64

const char *source_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* Takes out ".", ".." and doubled slashes. The file need not exist here, so it goes by the text. */
static void tidy_path(char *path)
{
	char *start = path + (*path == '/'), *end = start;

	for (const char *part = start; *part;) {
		size_t length = strcspn(part, "/");
		bool is_parent = length == 2 && !strncmp(part, "..", 2);

		length += part[length] == '/';
		if (is_parent && end > start) {
			for (end--; end > start && end[-1] != '/';)
				end--;
		} else if (!is_parent && *part != '/' && strncmp(part, "./", 2) != 0) {
			memmove(end, part, length);
			end += length;
		}
		part += length;
	}
	*end = '\0';
}

/* Returns how much of @path is the directory of the build. */
static size_t full_path(struct debug_unit *unit, const char *file, char path[PATH_MAX])
{
	Dwarf_Attribute attribute;
	const char *directory =
		dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));
	char top[PATH_MAX];

	snprintf(top, sizeof(top), "%s/", directory && *directory ? directory : ".");
	tidy_path(top);
	snprintf(path, PATH_MAX, "%s", file);
	tidy_path(path);
	/* A reproducible build has a relative directory, which libdw may have put in already. */
	if (*path != '/' && !after_prefix(path, top) &&
	    snprintf(path, PATH_MAX, "%s%s", top, file) > 0)
		tidy_path(path);
	return after_prefix(path, top) ? strlen(top) : 0;
}

const char *source_path(struct debug_info *info, struct debug_unit *unit, const char *file)
{
	char path[PATH_MAX];
	size_t top = full_path(unit, file, path);

	return arena_copy(&info->strings, path + top);
}

bool source_path_matches(struct debug_unit *unit, const char *file, const char *typed)
{
	char path[PATH_MAX], wanted[PATH_MAX];
	size_t top, length, spare;

	if (strcmp(source_base_name(file), source_base_name(typed)) != 0)
		return false;
	top = full_path(unit, file, path);
	snprintf(wanted, sizeof(wanted), "%s", typed);
	tidy_path(wanted);
	length = strlen(wanted);
	if (length > strlen(path))
		return false;
	spare = strlen(path) - length;
	if (after_prefix(typed, "./") && spare != top && top)
		return false;
	return !strcmp(path + spare, wanted) && (!spare || path[spare - 1] == '/');
}

/* dwarf_decl_file() takes file 0 for none, but since DWARF 5 that is the unit's own. */
const char *die_file(Dwarf_Die *die, unsigned int attribute)
{
	Dwarf_Attribute found;
	Dwarf_Files *files;
	Dwarf_Half version;
	Dwarf_Word index;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &index) ||
	    !dwarf_cu_die(found.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
	    (!index && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

unsigned int die_unsigned(Dwarf_Die *die, unsigned int attribute)
{
	Dwarf_Attribute found;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &number) ? 0 : number;
}

/*
 * To list a unit's files, libdw decodes all of its line table, and a kernel has thousands of those.
 * But the table's header has the names, or their offsets in .debug_line_str. So a search of its
 * bytes rules out nearly every unit.
 */
struct file_filter {
	const char *name;
	struct bytes tables;
	/* The offsets of strings that end with the name: from a string's start, to the name's. */
	struct {
		uint32_t first;
		uint32_t last;
	} spellings[SPELLINGS_MAX];
	size_t count;
};

static void find_spellings(struct file_filter *filter, struct bytes strings)
{
	const char *text = strings.data, *at = text;
	size_t size = strlen(filter->name) + 1;

	for (; at && (at = memmem(at, text + strings.size - at, filter->name, size)); at += size) {
		const char *previous = memrchr(text, '\0', at - text);

		if (filter->count == SPELLINGS_MAX) {
			filter->tables.data = NULL;
			return;
		}
		filter->spellings[filter->count].first = previous ? previous + 1 - text : 0;
		filter->spellings[filter->count++].last = at - text;
	}
}

static uint32_t word_at(const char *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

/* Its data is NULL if that cannot be told, as in 64-bit DWARF. */
static struct bytes header_of(const struct file_filter *filter, struct debug_unit *unit)
{
	enum {
		VERSION_AT = 4,
		LENGTH_AT = 6,
		LENGTH_AT_IN_5 = 8,
		LEAST_SIZE = 12
	};
	const char *table = filter->tables.data;
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	size_t at, size;

	if (!table ||
	    dwarf_formudata(dwarf_attr(&unit->die, DW_AT_stmt_list, &attribute), &offset) ||
	    offset + LEAST_SIZE > filter->tables.size || word_at(table + offset) == UINT32_MAX)
		return (struct bytes){};
	at = offset + (table[offset + VERSION_AT] < 5 ? LENGTH_AT : LENGTH_AT_IN_5);
	size = word_at(table + at);
	at += sizeof(uint32_t);
	return (struct bytes){ at + size <= filter->tables.size ? table + at : NULL, size };
}

static bool may_have_file(const struct file_filter *filter, struct debug_unit *unit)
{
	struct bytes header = header_of(filter, unit);

	if (!header.data ||
	    memmem(header.data, header.size, filter->name, strlen(filter->name) + 1))
		return true;
	for (size_t i = 0; i < filter->count; i++) {
		uint32_t first = filter->spellings[i].first;
		uint32_t span = filter->spellings[i].last - first;

		for (size_t at = 0; at + sizeof(uint32_t) <= header.size; at++)
			if (word_at((const char *)header.data + at) - first <= span)
				return true;
	}
	return false;
}

int visit_units_with_file(struct debug_info *info, const char *base_name, unit_fn visit,
			  void *context)
{
	struct file_filter filter = { .name = base_name };
	int result = 0;

	if (!info->is_module) {
		filter.tables = debug_section(info, ".debug_line");
		find_spellings(&filter, debug_section(info, ".debug_line_str"));
	}
	for (size_t i = 0; !result && i < info->unit_count; i++)
		if (may_have_file(&filter, &info->units[i]))
			result = visit(&info->units[i], context);
	return result;
}
