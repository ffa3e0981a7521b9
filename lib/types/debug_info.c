// SPDX-License-Identifier: LGPL-2.1-or-later
#include "types/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>

#include "types/dwarf_types.h"
#include "types/module_file.h"
#include "types/raw.h"
#include "util/cleanup.h"

#define PREAMBLE_MAX 16

struct unit {
	Dwarf_Die die;
	struct unit_types *types; /* NULL until needed */
	bool is_tried;
};

struct debug_info {
	Dwfl *session;
	Dwfl_Module *module;
	Dwarf_Addr bias;
	struct unit *units;
	size_t unit_count;
	struct symbol_table symbols; /* this file's, whose numbers a stripped copy does not share */
	struct arena strings;
};

/* The standard search may ask a debuginfod server, and a tracer should not wait for one. */
static int find_nothing(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
			const char *file, const char *link, GElf_Word crc, char **found)
{
	(void)module, (void)user, (void)name, (void)base;
	(void)file, (void)link, (void)crc, (void)found;
	return -1;
}

/* libdwfl gives a module's sections addresses, and applies the relocations to its DWARF. */
static Dwarf *relocate(struct debug_info *info, const struct elf_file *elf)
{
	static const Dwfl_Callbacks callbacks = {
		.find_debuginfo = find_nothing,
		.section_address = dwfl_offline_section_address,
	};
	int fd;

	info->session = dwfl_begin(&callbacks);
	fd = info->session ? fcntl(elf->fd, F_DUPFD_CLOEXEC, 0) : -1;
	if (fd < 0)
		return NULL;
	/* It inflates gzip from wherever the first reading stopped. */
	lseek(fd, 0, SEEK_SET);
	info->module = dwfl_report_offline(info->session, "", "", fd);
	if (!info->module) {
		close(fd);
		return NULL;
	}
	dwfl_report_end(info->session, NULL, NULL);
	return dwfl_module_getdwarf(info->module, &info->bias);
}

static int read_units(struct debug_info *info, const struct elf_file *elf)
{
	Dwarf *dwarf = relocate(info, elf);
	Dwarf_CU *cursor = NULL;
	Dwarf_Die die;

	while (dwarf && !dwarf_get_units(dwarf, cursor, &cursor, NULL, NULL, &die, NULL)) {
		struct unit *unit = APPEND(info->units, info->unit_count);

		if (!unit)
			return -ENOMEM;
		unit->die = die;
	}
	return info->unit_count ? read_elf_symbols(elf, &info->strings, &info->symbols) : -ENODATA;
}

int debug_info_open(const char *path, const struct build_id *build_id, struct debug_info **info)
{
	AUTO(elf_file_close) struct elf_file elf;
	int result = elf_file_open(&elf, path);
	struct debug_info *opened;
	struct build_id found;

	if (result)
		return result;
	found = elf_file_build_id(&elf);
	if (!build_ids_equal(&found, build_id))
		return -ESTALE;
	if (!elf_file_section(&elf, ".debug_info").data)
		return -ENODATA;
	opened = calloc(1, sizeof(*opened));
	result = opened ? read_units(opened, &elf) : -ENOMEM;
	if (result)
		debug_info_close(opened);
	else
		*info = opened;
	return result;
}

bool debug_info_holds(const struct debug_info *info, struct type type)
{
	for (size_t i = 0; info && i < info->unit_count; i++)
		if (unit_types_holds(info->units[i].types, type))
			return true;
	return false;
}

void debug_info_close(struct debug_info *info)
{
	if (!info)
		return;
	for (size_t i = 0; i < info->unit_count; i++)
		unit_types_destroy(info->units[i].types);
	free(info->units);
	symbol_table_release(&info->symbols);
	arena_release(&info->strings);
	dwfl_end(info->session);
	free(info);
}

static struct type type_of(struct unit *unit, Dwarf_Die *die)
{
	if (!unit->is_tried && unit_types_create(&unit->die, &unit->types))
		unit->types = NULL;
	unit->is_tried = true;
	return unit->types ? unit_types_find(unit->types, die) : (struct type){};
}

/* On arm64, gcc starts a function's entry only after its landing pad and the room for ftrace. */
static bool is_instance_of(Dwarf_Die *die, const struct symbol *symbol, Dwarf_Addr address,
			   Dwarf_Addr *entry)
{
	size_t length = stem_length(symbol->name);
	Dwarf_Addr base, end;
	const char *name;

	if (dwarf_tag(die) != DW_TAG_subprogram || dwarf_ranges(die, 0, &base, entry, &end) <= 0 ||
	    *entry - address >= symbol->size || *entry - address > PREAMBLE_MAX)
		return false;
	/* Identical functions may have been folded into one, under the other's name. */
	name = die_name(die);
	return !strncmp(name, symbol->name, length) && !name[length];
}

static bool find_in_unit(struct unit *unit, const struct symbol *symbol, Dwarf_Addr address,
			 struct debug_function *function)
{
	Dwarf_Die *die = &function->die;

	if (dwarf_haspc(&unit->die, address + symbol->size - 1) != 1)
		return false;
	for_each_child(die, &unit->die)
	{
		Dwarf_Attribute attribute;
		Dwarf_Word convention;

		if (!is_instance_of(die, symbol, address, &function->entry))
			continue;
		dwarf_attr_integrate(die, DW_AT_calling_convention, &attribute);
		function->is_irregular = dwarf_hasattr_integrate(die, DW_AT_calling_convention) &&
					 !dwarf_formudata(&attribute, &convention) &&
					 convention != DW_CC_normal;
		function->type = type_of(unit, die);
		return type_kind(function->type) == TYPE_FUNCTION;
	}
	return false;
}

bool debug_info_function(struct debug_info *info, const char *symbol, uint32_t ordinal,
			 struct debug_function *function)
{
	const struct symbol *found = symbol_find(&info->symbols, symbol, ordinal);
	GElf_Addr address;
	GElf_Sym raw;

	if (!found || !dwfl_module_getsym_info(info->module, found->elf_index, &raw, &address, NULL,
					       NULL, NULL))
		return false;
	for (size_t i = 0; i < info->unit_count; i++)
		if (find_in_unit(&info->units[i], found, address - info->bias, function))
			return true;
	return false;
}

static uint32_t kinds_of(Dwarf_Die *die)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_structure_type:
		return KIND_BIT(BTF_KIND_STRUCT);
	case DW_TAG_union_type:
		return KIND_BIT(BTF_KIND_UNION);
	case DW_TAG_enumeration_type:
		return KIND_BIT(BTF_KIND_ENUM);
	case DW_TAG_typedef:
		return KIND_BIT(BTF_KIND_TYPEDEF);
	case DW_TAG_subprogram:
		return KIND_BIT(BTF_KIND_FUNC);
	case DW_TAG_variable:
		return KIND_BIT(BTF_KIND_VAR);
	default:
		return 0;
	}
}

bool debug_info_visit(struct debug_info *info, const char *name, uint32_t kinds, type_fn visit,
		      void *context)
{
	for (size_t i = 0; i < info->unit_count; i++) {
		Dwarf_Die die;

		for_each_child(&die, &info->units[i].die)
		{
			struct type type;

			if (!(kinds_of(&die) & kinds) || dwarf_hasattr(&die, DW_AT_declaration) ||
			    strcmp(die_name(&die), name) != 0)
				continue;
			type = type_of(&info->units[i], &die);
			if (type.id && visit(type, context))
				return true;
		}
	}
	return false;
}

static bool has_child_named(Dwarf_Die *die, const char *name)
{
	Dwarf_Die child;

	for_each_child(&child, die)
	{
		if (!strcmp(die_name(&child), name))
			return true;
	}
	return false;
}

void debug_info_visit_enums(struct debug_info *info, const char *enumerator, type_fn visit,
			    void *context)
{
	for (size_t i = 0; i < info->unit_count; i++) {
		struct unit *unit = &info->units[i];
		Dwarf_Die die;

		if (!enumerator && !unit->types)
			continue;
		for_each_child(&die, &unit->die)
		{
			if (dwarf_tag(&die) == DW_TAG_enumeration_type &&
			    (!enumerator || has_child_named(&die, enumerator)) &&
			    visit(type_of(unit, &die), context))
				return;
		}
	}
}
