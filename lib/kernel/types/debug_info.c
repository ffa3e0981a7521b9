// SPDX-License-Identifier: LGPL-2.1-or-later
#include "kernel/types/debug_info.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "kernel/types/debug_unit.h"
#include "kernel/types/raw.h"
#include "util/cleanup.h"
#include "util/order.h"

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

static int compare_extents(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;

	return ORDER(a->start, b->start);
}

static int index_extents(struct debug_info *info)
{
	for (size_t i = 0; i < info->unit_count; i++) {
		struct extent extent = { .unit = &info->units[i] }, *slot;
		Dwarf_Addr base;

		for (ptrdiff_t at = 0; (at = dwarf_ranges(&extent.unit->die, at, &base,
							  &extent.start, &extent.end)) > 0;) {
			if (extent.start >= extent.end)
				continue;
			slot = APPEND(info->extents, info->extent_count);
			if (!slot)
				return -ENOMEM;
			*slot = extent;
		}
	}
	if (info->extent_count)
		qsort(info->extents, info->extent_count, sizeof(*info->extents), compare_extents);
	return 0;
}

static int read_units(struct debug_info *info, const struct elf_file *elf)
{
	Dwarf *dwarf = relocate(info, elf);
	Dwarf_CU *cursor = NULL;
	GElf_Ehdr header;
	Dwarf_Die die;

	while (dwarf && !dwarf_get_units(dwarf, cursor, &cursor, NULL, NULL, &die, NULL)) {
		struct debug_unit *unit = APPEND(info->units, info->unit_count);

		if (!unit)
			return -ENOMEM;
		unit->die = die;
	}
	if (!info->unit_count)
		return -ENODATA;
	info->dwarf = dwarf;
	info->is_module = gelf_getehdr(elf->elf, &header) && header.e_type == ET_REL;
	info->index.drops_copies = !info->is_module;
	return index_extents(info) ?: read_elf_symbols(elf, &info->strings, &info->symbols);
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
	for (size_t i = 0; i < info->unit_count; i++) {
		unit_types_destroy(info->units[i].types);
		free(info->units[i].instances);
	}
	dwarf_index_release(&info->index);
	free(info->by_address);
	free(info->extents);
	free(info->units);
	symbol_table_release(&info->symbols);
	arena_release(&info->strings);
	dwfl_end(info->session);
	free(info);
}

struct unit_types *debug_unit_types(struct debug_unit *unit)
{
	if (!unit->is_tried && unit_types_create(&unit->die, &unit->types))
		unit->types = NULL;
	unit->is_tried = true;
	return unit->types;
}

static struct type type_of(struct debug_unit *unit, Dwarf_Die *die)
{
	return debug_unit_types(unit) ? unit_types_find(unit->types, die) : (struct type){};
}

struct debug_unit *debug_unit_of(const struct debug_info *info, const Dwarf_Die *die)
{
	for (size_t i = 0; i < info->unit_count; i++)
		if (info->units[i].die.cu == die->cu)
			return &info->units[i];
	return NULL;
}

struct bytes debug_section(const struct debug_info *info, const char *name)
{
	return elf_file_section(&(struct elf_file){ -1, dwarf_getelf(info->dwarf) }, name);
}

static int compare_with_extent(const void *key, const void *element)
{
	const struct extent *extent = element;
	Dwarf_Addr address = *(const Dwarf_Addr *)key;

	return (address >= extent->end) - (address < extent->start);
}

struct debug_unit *debug_unit_at(const struct debug_info *info, Dwarf_Addr address)
{
	const struct extent *extent = NULL;

	if (info->extent_count)
		extent = bsearch(&address, info->extents, info->extent_count, sizeof(*extent),
				 compare_with_extent);
	return extent ? extent->unit : NULL;
}

/* A glob asks for each of them, and a walk of the unit is slow. */
bool debug_unit_list_instances(struct debug_unit *unit)
{
	struct instance instance, *slot;
	Dwarf_Addr base, end;

	if (unit->instance_count)
		return true;
	for_each_child(&instance.die, &unit->die)
	{
		if (dwarf_tag(&instance.die) != DW_TAG_subprogram ||
		    dwarf_ranges(&instance.die, 0, &base, &instance.entry, &end) <= 0)
			continue;
		slot = APPEND(unit->instances, unit->instance_count);
		if (!slot) {
			free(TAKE(unit->instances));
			unit->instance_count = 0;
			return false;
		}
		*slot = instance;
	}
	return true;
}

/* On arm64, gcc starts a function's entry only after its landing pad and the room for ftrace. */
static bool is_instance_of(struct instance *instance, const struct symbol *symbol,
			   Dwarf_Addr address)
{
	size_t length = stem_length(symbol->name);
	const char *name;

	if (instance->entry - address >= symbol->size || instance->entry - address > PREAMBLE_MAX)
		return false;
	/* Identical functions may have been folded into one, under the other's name. */
	name = die_name(&instance->die);
	return !strncmp(name, symbol->name, length) && !name[length];
}

unsigned int debug_unit_clang_version(struct debug_unit *unit)
{
	static const char mark[] = "clang version ";
	Dwarf_Attribute attribute;
	const char *producer = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_producer, &attribute));
	const char *found = producer ? strstr(producer, mark) : NULL;

	return found ? strtoul(found + strlen(mark), NULL, 10) ?: 1 : 0;
}

static bool is_irregular(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Word convention;

	return dwarf_attr_integrate(function, DW_AT_calling_convention, &attribute) &&
	       !dwarf_formudata(&attribute, &convention) && convention != DW_CC_normal;
}

bool debug_symbol_address(const struct debug_info *info, const struct symbol *symbol,
			  Dwarf_Addr *address)
{
	GElf_Sym raw;

	if (!dwfl_module_getsym_info(info->module, symbol->elf_index, &raw, address, NULL, NULL,
				     NULL))
		return false;
	*address -= info->bias;
	return true;
}

static uint32_t count_namesakes_below(const struct debug_info *info, const struct symbol *symbol)
{
	const struct symbol *other;
	Dwarf_Addr own, address;
	uint32_t count = 0;

	for (uint32_t i = 0; (other = symbol_find(&info->symbols, symbol->name, i)); i++)
		count += debug_symbol_address(info, symbol, &own) &&
			 debug_symbol_address(info, other, &address) && address < own;
	return count;
}

/* A module's namesakes count in the order of its file, and the kernel's in that of addresses. */
static const struct symbol *find_symbol(const struct debug_info *info, const char *name,
					uint32_t ordinal)
{
	const struct symbol *symbol;

	if (info->is_module)
		return symbol_find(&info->symbols, name, ordinal);
	for (uint32_t i = 0; (symbol = symbol_find(&info->symbols, name, i)); i++)
		if (count_namesakes_below(info, symbol) == ordinal)
			break;
	return symbol;
}

bool debug_info_has_symbol(const struct debug_info *info, const char *symbol, uint32_t ordinal)
{
	return symbol_find(&info->symbols, symbol, ordinal);
}

bool debug_info_symbol_address(const struct debug_info *info, const char *symbol, uint32_t ordinal,
			       uint64_t *address)
{
	const struct symbol *found = find_symbol(info, symbol, ordinal);

	return found && debug_symbol_address(info, found, address);
}

static struct debug_function function_of(struct debug_unit *unit, struct instance *instance)
{
	return (struct debug_function){ .unit = unit,
					.clang_version = debug_unit_clang_version(unit),
					.is_irregular = is_irregular(&instance->die),
					.die = instance->die,
					.entry = instance->entry };
}

bool debug_info_function(struct debug_info *info, const char *symbol, uint32_t ordinal,
			 struct debug_function *function)
{
	const struct symbol *found = find_symbol(info, symbol, ordinal);
	struct debug_unit *unit;
	Dwarf_Addr address;

	if (!found || !debug_symbol_address(info, found, &address))
		return false;
	unit = debug_unit_at(info, address + found->size - 1);
	if (!unit || !debug_unit_list_instances(unit))
		return false;
	for (size_t i = 0; i < unit->instance_count; i++) {
		struct instance *instance = &unit->instances[i];

		if (!is_instance_of(instance, found, address))
			continue;
		*function = function_of(unit, instance);
		return true;
	}
	return false;
}

bool debug_info_function_starting_at(struct debug_info *info, uint64_t address,
				     struct debug_function *function)
{
	struct debug_unit *unit = debug_unit_at(info, address);

	for (size_t i = 0; unit && debug_unit_list_instances(unit) && i < unit->instance_count;
	     i++) {
		struct instance *instance = &unit->instances[i];

		if (instance->entry != address)
			continue;
		*function = function_of(unit, instance);
		return true;
	}
	return false;
}

struct type debug_function_type(struct debug_function *function)
{
	struct type type = type_of(function->unit, &function->die);

	return type_kind(type) == TYPE_FUNCTION ? type : (struct type){};
}

static size_t count_inlined(Dwarf_Die *scope, const Dwarf_Die *origin, unsigned int depth)
{
	size_t count = 0;
	Dwarf_Die child;

	for_each_child(&child, scope)
	{
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_inlined_subroutine && die_origin(&child).addr == origin->addr)
			count++;
		else if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
			 depth < SCOPE_DEPTH_MAX)
			count += count_inlined(&child, origin, depth + 1);
	}
	return count;
}

static void note_caller(struct inlining *inlining, const char *name)
{
	for (size_t i = 0; i < inlining->caller_count; i++)
		if (!strcmp(inlining->callers[i], name))
			return;
	if (inlining->caller_count < INLINING_CALLERS)
		inlining->callers[inlining->caller_count++] = name;
	else
		inlining->has_more_callers = true;
}

struct inlining debug_function_inlining(struct debug_function *function)
{
	Dwarf_Die origin = die_origin(&function->die);
	struct debug_unit *unit = function->unit;
	struct inlining inlining = {};
	bool is_within_itself = false;

	/* Only a function that was inlined or copied is described apart from its code. */
	if (origin.addr == function->die.addr)
		return inlining;
	for (size_t i = 0; i < unit->instance_count; i++) {
		Dwarf_Die *caller = &unit->instances[i].die;
		size_t count = count_inlined(caller, &origin, 0);

		/* gcc may split a function in two, and then inline the second half back. */
		if (count && die_origin(caller).addr == origin.addr) {
			is_within_itself = true;
		} else if (count) {
			inlining.count += count;
			note_caller(&inlining, die_name(caller));
		}
	}
	inlining.may_be_elsewhere = !inlining.count && !is_within_itself;
	return inlining;
}

bool debug_info_has_inlined(struct debug_info *info, const char *name)
{
	for (size_t i = 0; i < info->unit_count; i++) {
		Dwarf_Die die;

		for_each_child(&die, &info->units[i].die)
		{
			if (dwarf_tag(&die) == DW_TAG_subprogram &&
			    dwarf_hasattr(&die, DW_AT_inline) && !strcmp(die_name(&die), name))
				return true;
		}
	}
	return false;
}

/* Reads no further units than it must. One that it has no memory for ends the search. */
static bool visit_entries(struct debug_info *info, const char *name, uint32_t kinds, type_fn visit,
			  void *context)
{
	struct dwarf_index *index = &info->index;
	bool is_glob = strpbrk(name, "*?[");

	for (size_t at = 0;;) {
		struct dwarf_entry entry;
		struct type type;
		Dwarf_Die die;

		at = is_glob ? at : dwarf_index_find(index, name, at);
		if (at == index->count) {
			if (index->unit_count == info->unit_count ||
			    dwarf_index_add(index, &info->units[index->unit_count].die))
				return false;
			continue;
		}
		entry = index->entries[at++];
		if (!(entry.kind & kinds) || (is_glob && fnmatch(name, entry.name, 0)) ||
		    !dwarf_die_addr_die(info->dwarf, entry.die, &die))
			continue;
		type = type_of(&info->units[entry.unit], &die);
		if (type.id && visit(type, context))
			return true;
	}
}

bool debug_info_visit(struct debug_info *info, const char *name, uint32_t kinds, type_fn visit,
		      void *context)
{
	struct debug_function function;

	/* The symbols lead straight to a function that has code. */
	if (kinds == KIND_BIT(BTF_KIND_FUNC) && !info->is_module &&
	    !debug_info_has_symbol(info, name, 1) && debug_info_function(info, name, 0, &function))
		return visit(debug_function_type(&function), context);
	return visit_entries(info, name, kinds & ~ENUMERATOR_KIND, visit, context);
}

void debug_info_visit_enums(struct debug_info *info, const char *enumerator, type_fn visit,
			    void *context)
{
	if (enumerator) {
		visit_entries(info, enumerator, ENUMERATOR_KIND, visit, context);
		return;
	}
	for (size_t i = 0; i < info->unit_count; i++) {
		struct debug_unit *unit = &info->units[i];
		Dwarf_Die die;

		if (!unit->types)
			continue;
		for_each_child(&die, &unit->die)
		{
			if (dwarf_tag(&die) == DW_TAG_enumeration_type &&
			    visit(type_of(unit, &die), context))
				return;
		}
	}
}
