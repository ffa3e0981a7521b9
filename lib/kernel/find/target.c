// SPDX-License-Identifier: LGPL-2.1-or-later
/* A target's life, and its lists of modules. */
#include <limits.h>

#include "kernel/find/functions.h"
#include "kernel/find/kernel_types.h"
#include "kernel/find/user_sites.h"
#include "kernel/symbols/installed.h"
#include "kernel/symbols/symbols.h"
#include "kernel/types/raw.h"
#include "util/cleanup.h"
#include "util/meaning.h"
#include "util/file.h"

#ifdef __aarch64__
#define NATIVE_ARCH ARCH_ARM64
#else
#define NATIVE_ARCH ARCH_X86_64
#endif

static int set_up(struct tapline_target *target, const struct tapline_target_options *options,
		  struct tapline_error **error)
{
	const char *named = options->vmlinux ?: secure_getenv("TAPLINE_VMLINUX");
	const char *servers = options->debuginfod ?: secure_getenv("TAPLINE_DEBUGINFOD");

	if (options->btf_file && options->vmlinux)
		return error_usage(
			error, -EINVAL,
			"--btf is for another kernel and --vmlinux for the running one; give only one");
	if (servers && servers[0])
		target->debuginfod = arena_copy(&target->arena, servers);
	target->arch = NATIVE_ARCH;
	target->is_live = !options->btf_file;
	target->kernel = (struct object){ .name = "",
					  .is_loaded = target->is_live,
					  .has_sought_catalog = !target->is_live };
	if (symbols_create(target->is_live ? NULL : "/dev/null", &target->symbols))
		return error_no_memory(error);
	if (options->btf_file)
		return kernel_types_read_other(target, options->btf_file, error);
	return named && named[0] ? kernel_types_read_named(target, named, error) : 0;
}

int tapline_target_create(const struct tapline_target_options *options,
			  struct tapline_target **target, struct tapline_error **error)
{
	struct tapline_target_options ours;
	struct tapline_target *created;
	int result = copy_options(&ours, sizeof(ours), options);

	if (result)
		return error_usage(error, result, "the target's options need a newer libtapline");
	created = calloc(1, sizeof(*created));
	if (!created)
		return error_no_memory(error);
	result = set_up(created, &ours, error);
	if (result)
		tapline_target_destroy(created);
	else
		*target = created;
	return result;
}

static void release_all(struct objects *objects)
{
	for (size_t i = 0; i < objects->count; i++)
		object_release(objects->items[i]);
	objects_release(objects);
}

void tapline_target_destroy(struct tapline_target *target)
{
	if (!target)
		return;
	for (size_t i = 0; i < target->files.count; i++)
		module_file_destroy((struct module_file *)target->files.items[i]->file);
	release_all(&target->files);
	release_all(&target->loaded);
	release_all(&target->departed);
	for (size_t i = 0; i < target->pointer_type_count; i++)
		btf__free(target->pointer_types[i]);
	free(target->pointer_types);
	object_release(&target->kernel);
	symbol_table_release(&target->btf_symbols);
	symbols_destroy(target->symbols);
	installed_destroy(target->installed);
	traceable_destroy(target->traceable);
	traceable_destroy(target->taken);
	for (size_t i = 0; i < target->user_file_count; i++)
		user_file_destroy(target->user_files[i]);
	free(target->user_files);
	user_stacks_destroy(target->user_stacks);
	free(target->twins);
	free(target->enumerators);
	for (size_t i = 0; i < TYPEDEFS_WITH_FLAGS; i++)
		meaning_drop(&target->typedef_flags[i].meaning);
	arena_release(&target->arena);
	free(target);
}

bool target_is_live(const struct tapline_target *target)
{
	return target->is_live;
}

enum arch target_arch(const struct tapline_target *target)
{
	return target->arch;
}

struct symbols *target_symbols(struct tapline_target *target)
{
	return target->symbols;
}

struct object *target_loaded_module(struct tapline_target *target, const char *name)
{
	for (size_t i = 0; i < target->loaded.count; i++)
		if (module_names_equal(target->loaded.items[i]->name, name))
			return target->loaded.items[i];
	return NULL;
}

struct census {
	struct tapline_target *target;
	struct objects loaded;
	bool has_newcomer;
};

/* "name size users dependants state address", of which size and address tell most loads apart. */
static int count_module(char *line, size_t length, void *context)
{
	struct census *census = context;
	struct arena *arena = &census->target->arena;
	char name[64], size[24], state[16], address[24], identity[48];
	struct object *object;

	if (!length ||
	    sscanf(line, "%63s %23s %*s %*s %15s %23s", name, size, state, address) != 4 ||
	    !strcmp(state, "Unloading"))
		return 0;
	snprintf(identity, sizeof(identity), "%s %s", size, address);
	object = target_loaded_module(census->target, name);
	if (!object || strcmp(object->identity, identity) != 0 || object_is_outdated(object)) {
		object = arena_allocate(arena, 1, sizeof(*object));
		if (!object)
			return -ENOMEM;
		*object = (struct object){ .name = arena_copy(arena, name),
					   .identity = arena_copy(arena, identity),
					   .is_loaded = true };
		census->has_newcomer = true;
	}
	return objects_add(&census->loaded, object);
}

static int retire_departed(struct tapline_target *target, const struct objects *loaded)
{
	for (size_t i = 0; i < target->loaded.count; i++) {
		size_t at = 0;

		while (at < loaded->count && loaded->items[at] != target->loaded.items[i])
			at++;
		if (at == loaded->count && objects_add(&target->departed, target->loaded.items[i]))
			return -ENOMEM;
	}
	return 0;
}

static unsigned long long count_uevents(void)
{
	return strtoull(first_line("/sys/kernel/uevent_seqnum").text, NULL, 10);
}

int target_refresh(struct tapline_target *target, struct tapline_error **error)
{
	struct census census = { .target = target };
	int result;

	if (!target->is_live)
		return 0;
	result = read_lines("/proc/modules", count_module, &census);
	/* A kernel that cannot load modules has no such file. */
	if (!result || result == -ENOENT)
		result = retire_departed(target, &census.loaded);
	if (result) {
		objects_release(&census.loaded);
		return error_system(error, result, "cannot read /proc/modules: %s",
				    strerror(-result));
	}
	objects_release(&target->loaded);
	target->loaded = census.loaded;
	if (!census.has_newcomer)
		return 0;
	target->arrivals++;
	target->uevents = count_uevents();
	traceable_destroy(TAKE(target->traceable));
	return symbols_reload(target->symbols, error);
}

bool target_forget_if_changed(struct tapline_target *target)
{
	size_t changes = target->arrivals + target->departed.count;

	if (!target->arrivals)
		return false;
	/* A module that went and came back may look the same, but each time it sends a uevent. */
	if (count_uevents() == target->uevents &&
	    (target_refresh(target, NULL) || changes == target->arrivals + target->departed.count))
		return false;
	for (size_t i = 0; i < target->loaded.count; i++)
		target->loaded.items[i]->identity = "";
	return true;
}

/* Reads a module's file, unless that was done before. */
static int read_module(struct tapline_target *target, const char *path, struct object **object,
		       struct tapline_error **error)
{
	struct module_file *file;
	int result;

	for (size_t i = 0; i < target->files.count; i++) {
		*object = target->files.items[i];
		if (!strcmp((*object)->file->path, path))
			return 0;
	}
	result = module_file_read(path, &file, error);
	if (result)
		return result;
	*object = arena_allocate(&target->arena, 1, sizeof(**object));
	if (!*object || objects_add(&target->files, *object)) {
		module_file_destroy(file);
		return error_no_memory(error);
	}
	**object = (struct object){ .name = file->name, .file = file };
	return 0;
}

static struct object *given_module(struct tapline_target *target, const char *name)
{
	for (size_t i = 0; i < target->files.count; i++)
		if (target->files.items[i]->is_given &&
		    module_names_equal(target->files.items[i]->name, name))
			return target->files.items[i];
	return NULL;
}

struct installed *target_installed(struct tapline_target *target)
{
	if (target->is_live && !target->installed)
		target->installed = installed_create();
	return target->installed;
}

int target_module_file(struct tapline_target *target, const char *name, struct object **object,
		       struct tapline_error **error)
{
	AUTO_FREE char *path = NULL;

	*object = given_module(target, name);
	if (*object)
		return 0;
	if (target_installed(target))
		path = installed_path(target->installed, name);
	return path && !access(path, F_OK) ? read_module(target, path, object, error) : -ENOENT;
}

static int attach_to_loaded(struct tapline_target *target, const struct module_file *file,
			    struct tapline_error **error)
{
	struct object *loaded = target_loaded_module(target, file->name);
	char text[BUILD_ID_TEXT_MAX];

	if (!loaded)
		return 0;
	if (!build_ids_equal(&file->build_id, object_build_id(loaded))) {
		error_usage(error, -ESTALE, "%s is another build than the %s that is loaded",
			    file->path, file->name);
		error_add_line(error, "build id of the file:   %s",
			       build_id_text(&file->build_id, text));
		error_add_line(error, "build id of the module: %s",
			       build_id_text(object_build_id(loaded), text));
		error_add_line(
			error,
			"Give the file that was loaded, or reload the module from this one.");
		return -ESTALE;
	}
	loaded->file = file;
	loaded->trouble = NULL;
	loaded->has_sought_catalog = loaded->catalog.btf != NULL;
	loaded->has_sought_debug_info = loaded->debug_info != NULL;
	return 0;
}

int tapline_target_add_module(struct tapline_target *target, const char *path,
			      struct tapline_error **error)
{
	struct object *object, *rival;
	int result = target_refresh(target, error);

	if (!result)
		result = read_module(target, path, &object, error);
	if (result)
		return result;
	if (object->file->arch != target->arch)
		return error_usage(error, -ENOEXEC, "%s is built for %s, but the kernel for %s",
				   path, arch_name(object->file->arch), arch_name(target->arch));
	rival = given_module(target, object->name);
	if (rival && !build_ids_equal(&rival->file->build_id, &object->file->build_id))
		return error_usage(error, -EEXIST,
				   "%s and %s are two builds of module %s: give one",
				   rival->file->path, path, object->name);
	result = rival ? 0 : attach_to_loaded(target, object->file, error);
	if (!result && !rival)
		object->is_given = true;
	return result;
}
