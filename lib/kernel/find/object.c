// SPDX-License-Identifier: LGPL-2.1-or-later
#include "kernel/find/object.h"

#include <limits.h>

#include "kernel/find/kernel_types.h"
#include "kernel/symbols/kallsyms.h"
#include "kernel/types/raw.h"
#include "util/cleanup.h"

int objects_add(struct objects *objects, struct object *object)
{
	struct object **slot = APPEND(objects->items, objects->count);

	if (!slot)
		return -ENOMEM;
	*slot = object;
	return 0;
}

void objects_release(struct objects *objects)
{
	free(objects->items);
	*objects = (struct objects){};
}

void object_release(struct object *object)
{
	catalog_release(&object->catalog);
	debug_info_close(TAKE(object->debug_info));
}

const char *object_title(struct tapline_target *target, const struct object *object)
{
	if (object_is_kernel(object))
		return "the kernel";
	return arena_format(&target->arena, "module %s", object->name);
}

static struct build_id loaded_build_id(const char *module)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id", module);
	return build_id_from_notes(path);
}

const struct build_id *object_build_id(struct object *object)
{
	if (!object->is_loaded)
		return &object->file->build_id;
	if (!object->has_build_id)
		object->build_id = loaded_build_id(object->name);
	object->has_build_id = true;
	return &object->build_id;
}

bool object_is_outdated(const struct object *object)
{
	struct build_id now;

	if (!object->has_build_id)
		return false;
	now = loaded_build_id(object->name);
	return !build_ids_equal(&now, &object->build_id);
}

struct place object_place(struct tapline_target *target, struct object *object, const char *symbol)
{
	struct place place = { .module = object->name,
			       .symbol = arena_copy(&target->arena, symbol) };

	if (!object_is_kernel(object)) {
		const struct build_id *id = object_build_id(object);

		place.build_id_size = id->size;
		memcpy(place.build_id, id->bytes, id->size);
		place.is_absent = target->is_live && !object->is_loaded;
	}
	return place;
}

/* The name of the symbol that a BTF type proves to exist, or NULL. Each name comes only once. */
static const char *symbol_name_of(struct tapline_target *target, struct type type)
{
	const uint32_t kinds = KIND_BIT(BTF_KIND_FUNC) | KIND_BIT(BTF_KIND_VAR);
	const struct catalog *catalog = &target->kernel.catalog;
	const char *name = raw_name(type);

	if (kinds & KIND_BIT(btf_kind(raw_type(type))))
		return name[0] && catalog_next(catalog, name, kinds, 0).id == type.id ? name : NULL;
	if (!btf_is_typedef(raw_type(type)) || !after_prefix(name, "btf_trace_"))
		return NULL;
	name = arena_format(&target->arena, "__traceiter_%s", after_prefix(name, "btf_trace_"));
	return catalog_next(catalog, name, kinds, 0).id ? NULL : name;
}

static int make_symbols_from_btf(struct tapline_target *target)
{
	const struct catalog *catalog = &target->kernel.catalog;
	struct symbol_table *table = &target->btf_symbols;

	for (uint32_t id = catalog->first_id; id < catalog->end_id; id++) {
		struct type type = { catalog->btf, id };
		const char *name = symbol_name_of(target, type);
		struct symbol *symbol;

		if (!name)
			continue;
		symbol = APPEND(table->items, table->count);
		if (!symbol) {
			symbol_table_release(table);
			return -ENOMEM;
		}
		*symbol = (struct symbol){ .name = name, .is_code = !btf_is_var(raw_type(type)) };
		symbol->is_global = btf_is_func(raw_type(type)) &&
				    btf_vlen(raw_type(type)) == BTF_FUNC_GLOBAL;
	}
	return 0;
}

int object_symbols(struct tapline_target *target, struct object *object,
		   const struct symbol_table **table, struct tapline_error **error)
{
	struct symbol_table *found = &target->btf_symbols;

	if (object->live_symbols) {
		found = object->live_symbols;
	} else if (object->is_loaded) {
		struct kallsyms *kallsyms;
		int result = symbols_kallsyms(target->symbols, &kallsyms, error);

		if (result)
			return result;
		found = object->live_symbols = kallsyms_table(kallsyms, object->name);
	} else if (!object_is_kernel(object)) {
		*table = &object->file->symbols;
		return 0;
	} else if (!found->index.first && make_symbols_from_btf(target)) {
		found = NULL;
	}
	*table = found;
	return found && !symbol_table_index(found) ? 0 : error_no_memory(error);
}

const struct module_file *object_file(struct tapline_target *target, struct object *object)
{
	struct tapline_error *error = NULL;
	struct object *found;
	int result;

	if (object->file || object->has_sought_file || object_is_kernel(object))
		return object->file;
	object->has_sought_file = true;
	result = target_module_file(target, object->name, &found, &error);
	if (result == -ENOENT && !error)
		object->trouble = "its file is not installed";
	else if (result)
		object->trouble = arena_copy(&target->arena, tapline_error_message(error));
	else if (!build_ids_equal(&found->file->build_id, object_build_id(object)))
		object->trouble = arena_format(&target->arena,
					       "%s is another build than the one loaded",
					       found->file->path);
	else
		object->file = found->file;
	tapline_error_destroy(error);
	return object->file;
}

static int read_file_catalog(struct object *object, const struct module_file *file,
			     const struct catalog *kernel)
{
	AUTO(elf_file_close) struct elf_file elf;
	int result = module_file_reopen(file, &elf);
	struct bytes btf, outline;

	if (result)
		return result;
	btf = elf_file_section(&elf, ".BTF");
	outline = elf_file_section(&elf, ".BTF.base");
	if (!btf.data)
		return -ENOENT;
	/* pahole, when given no base, makes BTF that stands alone. Split BTF fails to parse that way. */
	if (!outline.data && !catalog_parse(&object->catalog, btf, NULL))
		return 0;
	if (!kernel->btf)
		return -ESTALE;
	return outline.data ? catalog_parse_distilled(&object->catalog, btf, outline, kernel) :
			      catalog_parse(&object->catalog, btf, kernel);
}

static int read_catalog(struct tapline_target *target, struct object *object)
{
	const struct catalog *kernel;
	char path[PATH_MAX];

	if (object_is_kernel(object))
		return kernel_types_find_btf(target);
	kernel = object_catalog(target, &target->kernel);
	snprintf(path, sizeof(path), BTF_DIRECTORY "/%s", object->name);
	if (object->is_loaded && kernel->btf && !catalog_read(&object->catalog, path, kernel))
		return 0;
	return object_file(target, object) ? read_file_catalog(object, object->file, kernel) :
					     -ENOENT;
}

const struct catalog *object_catalog(struct tapline_target *target, struct object *object)
{
	int result = object->has_sought_catalog ? 0 : read_catalog(target, object);

	object->has_sought_catalog = true;
	if (result == -ESTALE)
		object->trouble = "its BTF was made for another kernel";
	else if (result && result != -ENOENT)
		object->trouble = arena_format(&target->arena, "its BTF cannot be read (%s)",
					       strerror(-result));
	return &object->catalog;
}

struct debug_info *object_debug_types(struct tapline_target *target, struct object *object)
{
	if (object_is_kernel(object) && object_catalog(target, object)->btf)
		return NULL;
	return object_debug_info(target, object);
}

bool object_debug_function(struct tapline_target *target, struct object *object,
			   const struct symbol_table *table, const struct symbol *symbol,
			   struct debug_function *function)
{
	struct debug_info *info = object_debug_info(target, object);

	/* Symbols that were made from BTF have no addresses to tell namesakes apart by. */
	if (!info ||
	    (table == &target->btf_symbols && debug_info_has_symbol(info, symbol->name, 1)))
		return false;
	return debug_info_function(info, symbol->name, symbol_ordinal(table, symbol), function);
}

const char *object_lacks_types(struct tapline_target *target, struct object *object)
{
	if (object_catalog(target, object)->btf || object_debug_types(target, object))
		return NULL;
	if (object_is_kernel(object))
		return arena_format(
			&target->arena,
			"the kernel has no types: %s; for names, build it with CONFIG_DEBUG_INFO_BTF, or give its vmlinux or BTF with --vmlinux FILE",
			object->trouble ? object->trouble : BTF_DIRECTORY "/vmlinux is missing");
	return arena_format(
		&target->arena,
		"module %s has no BTF or DWARF to use%s%s; for names, build it with -g and install it unstripped, or give that file with --module FILE.ko",
		object->name, object->trouble ? ", as " : "",
		object->trouble ? object->trouble : "");
}

bool object_visit(struct tapline_target *target, struct object *object, const char *name,
		  uint32_t kinds, type_fn visit, void *context)
{
	const struct catalog *catalog = object_catalog(target, object);
	struct type type = {};

	if (!catalog->btf)
		return object_debug_types(target, object) &&
		       debug_info_visit(object->debug_info, name, kinds, visit, context);
	while ((type = catalog_next(catalog, name, kinds, type.id)).id) {
		bool is_symbol = btf_is_func(raw_type(type)) || btf_is_var(raw_type(type));

		if (visit(is_symbol ? raw_referent(type) : type, context))
			return true;
	}
	return false;
}

static bool take_first(struct type type, void *found)
{
	*(struct type *)found = type;
	return true;
}

struct type object_find(struct tapline_target *target, struct object *object, const char *name,
			uint32_t kinds)
{
	struct type found = {};

	object_visit(target, object, name, kinds, take_first, &found);
	return found;
}
