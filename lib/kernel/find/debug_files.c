// SPDX-License-Identifier: LGPL-2.1-or-later
#include "kernel/find/debug_files.h"

#include <limits.h>
#include <sys/utsname.h>

#include "kernel/find/kernel_types.h"
#include "util/cleanup.h"
#include "util/file.h"

int debug_info_open_by_build_id(const struct build_id *id, struct debug_info **info)
{
	char path[PATH_MAX], text[BUILD_ID_TEXT_MAX];

	build_id_text(id, text);
	snprintf(path, sizeof(path), DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", text, text + 2);
	return debug_info_open(path, id, info);
}

/* Debug packages mirror the tree of modules, uncompressed, and objcopy's users leave it beside. */
static void open_beside(const char *installed, const struct build_id *id, struct debug_info **info)
{
	static const char *const affixes[][2] = {
		{ DEBUG_DIRECTORY, "" },
		{ DEBUG_DIRECTORY, ".debug" },
		{ DEBUG_DIRECTORY "/usr", ".debug" },
		{ "", ".debug" },
	};
	const char *suffix = strstr(installed, ".ko.");
	int length = suffix ? (int)(suffix - installed + strlen(".ko")) : INT_MAX;
	char path[PATH_MAX];

	for (size_t i = 0; !*info && i < ARRAY_SIZE(affixes); i++) {
		snprintf(path, sizeof(path), "%s%.*s%s", affixes[i][0], length, installed,
			 affixes[i][1]);
		debug_info_open(path, id, info);
	}
}

struct debug_info *object_local_debug_info(struct tapline_target *target, struct object *object)
{
	const struct module_file *file;
	const struct build_id *id;

	if (object->has_sought_debug_info)
		return object->debug_info;
	object->has_sought_debug_info = true;
	if (object_is_kernel(object)) {
		kernel_types_find_dwarf(target);
		return object->debug_info;
	}
	file = object_file(target, object);
	id = object_build_id(object);
	if (file && !debug_info_open(file->path, id, &object->debug_info))
		return object->debug_info;
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it points into the object */
	if (id->size && debug_info_open_by_build_id(id, &object->debug_info) && file)
		open_beside(file->path, id, &object->debug_info);
	return object->debug_info;
}

struct debug_info *object_debug_info(struct tapline_target *target, struct object *object)
{
	const char *trouble = "there is no build id to ask for";
	AUTO_FREE char *path = NULL;
	const struct build_id *id;

	if (object_local_debug_info(target, object) || !target->debuginfod ||
	    object->server_trouble)
		return object->debug_info;
	id = object_is_kernel(object) ? &object->build_id : object_build_id(object);
	if (id->size)
		path = debuginfod_fetch(target->debuginfod, id, &trouble);
	if (!path)
		object->server_trouble = arena_copy(&target->arena, trouble);
	else if (debug_info_open(path, id, &object->debug_info))
		object->server_trouble = "what it sent is not the DWARF of that build";
	return object->debug_info;
}

/* ---- How to get it ---- */

/* ID comes before ID_LIKE, and a distribution before the one that it is like. */
static const struct distribution {
	const char *id;
	const char *command; /* the kernel's release comes between this and @suffix */
	const char *suffix;
} distributions[] = {
	{ "ubuntu", "apt install linux-image-", "-dbgsym" },
	{ "debian", "apt install linux-image-", "-dbg" },
	{ "fedora", "dnf debuginfo-install kernel-", "" },
	{ "rhel", "dnf debuginfo-install kernel-", "" },
	{ "suse", "zypper install kernel-", "-debuginfo" },
};

static int note_distribution(char *line, size_t length __attribute__((unused)), void *context)
{
	const struct distribution **best = context;

	if (!after_prefix(line, "ID=") && !after_prefix(line, "ID_LIKE="))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(distributions); i++)
		if (strstr(line, distributions[i].id) && (!*best || &distributions[i] < *best))
			*best = &distributions[i];
	return 0;
}

static const char *name_package(struct tapline_target *target)
{
	const struct distribution *found = NULL;
	struct utsname system = {};
	const char *release = system.release;

	uname(&system);
	if (read_lines("/etc/os-release", note_distribution, &found))
		read_lines("/usr/lib/os-release", note_distribution, &found);
	if (!found)
		return arena_format(&target->arena, "Install the debug package of Linux %s",
				    release);
	/* SUSE's packages go by the flavour, which ends the release. */
	if (!strcmp(found->id, "suse") && strrchr(release, '-'))
		release = strrchr(release, '-') + 1;
	return arena_format(&target->arena, "Install the kernel's debug package (%s%s%s)",
			    found->command, release, found->suffix);
}

const char *object_debug_advice(struct tapline_target *target, struct object *object)
{
	const char *other = target->debuginfod ? "" : ", or name a server with --debuginfod URL";
	const struct module_file *file = object_file(target, object);
	struct arena *arena = &target->arena;

	if (object_is_kernel(object) && !target->is_live)
		return arena_format(arena, "Give --btf a vmlinux that is not stripped%s.", other);
	if (object_is_kernel(object))
		return arena_format(arena, "%s, or give its vmlinux with --vmlinux FILE%s.",
				    name_package(target), other);
	if (target->is_live && file && strstr(file->path, "/modules/") &&
	    strstr(file->path, "/kernel/"))
		return arena_format(arena, "%s%s.", name_package(target), other);
	return arena_format(
		arena, "Build it with -g, and give its unstripped file with --module FILE.ko%s.",
		other);
}

int object_require_debug_info(struct tapline_target *target, struct object *object,
			      const char *purpose, struct tapline_error **error)
{
	if (object_debug_info(target, object))
		return 0;
	error_usage(error, -ENODATA, "%s needs DWARF, and none was found for %s", purpose,
		    object_title(target, object));
	if (object->trouble)
		error_add_line(error, "Note that %s.", object->trouble);
	if (object->server_trouble)
		error_add_line(error, "Nothing came from %s: %s.", target->debuginfod,
			       object->server_trouble);
	error_add_line(error, "%s", object_debug_advice(target, object));
	return -ENODATA;
}
