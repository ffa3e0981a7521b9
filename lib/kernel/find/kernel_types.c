// SPDX-License-Identifier: LGPL-2.1-or-later
#include "kernel/find/kernel_types.h"

#include <limits.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "kernel/find/debug_files.h"
#include "kernel/types/raw.h"
#include "util/cleanup.h"

/* What comes before and after the kernel's release in a path. */
struct usual_place {
	const char *before;
	const char *after;
};

static const struct usual_place btf_places[] = {
	{ "/lib/modules/", "/vmlinux.btf" },
	{ "/boot/vmlinux-", ".btf" },
};

/* Where distributions' debug packages put it, and where a build leaves it. */
static const struct usual_place vmlinux_places[] = {
	{ DEBUG_DIRECTORY "/boot/vmlinux-", "" },
	{ DEBUG_DIRECTORY "/boot/vmlinux-", ".debug" },
	{ DEBUG_DIRECTORY "/lib/modules/", "/vmlinux" },
	{ DEBUG_DIRECTORY "/usr/lib/modules/", "/vmlinux.debug" },
	{ "/lib/modules/", "/build/vmlinux" },
	{ "/lib/modules/", "/vmlinux" },
	{ "/boot/vmlinux-", "" },
};

static const char *path_of(const struct usual_place *place, char path[PATH_MAX])
{
	struct utsname system = {};

	uname(&system);
	snprintf(path, PATH_MAX, "%s%s%s", place->before, system.release, place->after);
	return path;
}

static int check_build(const char *path, const struct build_id *id, struct tapline_error **error)
{
	struct build_id running = running_build_id();
	char text[BUILD_ID_TEXT_MAX];

	if (build_ids_equal(id, &running))
		return 0;
	error_usage(error, -ESTALE, "%s is another build than the kernel that is running", path);
	error_add_line(error, "build id of the file:   %s", build_id_text(id, text));
	error_add_line(error, "build id of the kernel: %s", build_id_text(&running, text));
	return -ESTALE;
}

/* Raw BTF has no build id. But another kernel's would describe functions that this one lacks. */
static int check_functions(struct tapline_target *target, const char *path,
			   struct tapline_error **error)
{
	const struct catalog *catalog = &target->kernel.catalog;
	const struct symbol_table *table;
	size_t functions = 0, missing = 0;
	int result = object_symbols(target, &target->kernel, &table, error);

	for (struct type type = { catalog->btf, 1 }; !result && type.id < catalog->end_id;
	     type.id++) {
		if (!btf_is_func(raw_type(type)))
			continue;
		functions++;
		missing += !symbol_next_kin(table, raw_name(type), NULL);
	}
	/* kallsyms leaves out a few aliases. */
	if (result || (functions && missing <= functions / 200))
		return result;
	catalog_release(&target->kernel.catalog);
	return error_usage(
		error, -ESTALE,
		"%s is the BTF of another kernel: the running one lacks %zu of its %zu functions",
		path, missing, functions);
}

static int parse_vmlinux(struct tapline_target *target, const char *path,
			 struct tapline_error **error)
{
	AUTO(elf_file_close) struct elf_file elf;
	struct bytes btf;

	if (elf_file_open(&elf, path)) {
		error_usage(error, -EPROTO, "%s is neither raw BTF nor an ELF vmlinux", path);
		error_add_line(error, "A running kernel has its BTF in /sys/kernel/btf/vmlinux.");
		return -EPROTO;
	}
	if (!elf_file_arch(&elf, &target->arch))
		return error_usage(error, -ENOEXEC, "%s is built for neither x86-64 nor arm64",
				   path);
	target->kernel.build_id = elf_file_build_id(&elf);
	if (target->is_live && check_build(path, &target->kernel.build_id, error))
		return -ESTALE;
	target->vmlinux = arena_copy(&target->arena, path);
	btf = elf_file_section(&elf, ".BTF");
	if (!btf.data && target->is_live)
		return elf_file_section(&elf, ".debug_info").data ?
			       0 :
			       error_usage(
				       error, -ENODATA,
				       "%s has neither BTF nor DWARF; build the kernel with CONFIG_DEBUG_INFO, and do not strip it",
				       path);
	if (!btf.data) {
		error_usage(error, -ENODATA,
			    "%s has no .BTF section: it was built without CONFIG_DEBUG_INFO_BTF",
			    path);
		error_add_line(error,
			       "If it has DWARF, 'pahole --btf_encode_detached=FILE' makes BTF.");
		return -ENODATA;
	}
	if (catalog_parse(&target->kernel.catalog, btf, NULL))
		return error_usage(
			error, -EINVAL,
			"the BTF in %s is damaged, or is a module's: give those with --module",
			path);
	return 0;
}

static int read_file(struct tapline_target *target, const char *path, struct tapline_error **error)
{
	struct stat status;
	int result;

	if (stat(path, &status) || access(path, R_OK))
		return error_usage(error, -errno, "cannot read %s: %s", path, strerror(errno));
	if (!S_ISREG(status.st_mode))
		return error_usage(error, -EINVAL, "cannot read BTF from %s: it is not a file",
				   path);
	result = catalog_read(&target->kernel.catalog, path, NULL);
	if (result == -EPROTO || result == -EIO)
		result = parse_vmlinux(target, path, error);
	else if (result == -ENOMEM)
		error_no_memory(error);
	else if (result)
		error_usage(
			error, result,
			"the BTF in %s is damaged, too new for this libbpf, or a module's and not a kernel's",
			path);
	else if (target->is_live)
		result = check_functions(target, path, error);
	if (target->kernel.catalog.btf)
		target->btf_path = arena_copy(&target->arena, path);
	return result;
}

/* BTF does not name its architecture, but every kernel describes its registers. */
static int tell_arch(struct tapline_target *target, const char *path, struct tapline_error **error)
{
	struct type registers = catalog_next(&target->kernel.catalog, "pt_regs",
					     KIND_BIT(BTF_KIND_STRUCT), 0);
	struct member member;

	if (!registers.id)
		return 0;
	if (type_find_member(registers, "orig_ax", &member) && type_size(member.type) == 8)
		target->arch = ARCH_X86_64;
	else if (type_find_member(registers, "orig_x0", &member))
		target->arch = ARCH_ARM64;
	else
		return error_usage(error, -ENOEXEC,
				   "%s describes a kernel for neither x86-64 nor arm64", path);
	return 0;
}

int kernel_types_read_other(struct tapline_target *target, const char *path,
			    struct tapline_error **error)
{
	return read_file(target, path, error) ?: tell_arch(target, path, error);
}

int kernel_types_read_named(struct tapline_target *target, const char *path,
			    struct tapline_error **error)
{
	int result = read_file(target, path, error);

	/* The kernel's own is certain to be right, and its modules' BTF builds on that. */
	if (access(KERNEL_BTF, F_OK))
		target->kernel.has_sought_catalog = true;
	else
		catalog_release(&target->kernel.catalog);
	return result;
}

int kernel_types_find_btf(struct tapline_target *target)
{
	int result = catalog_read(&target->kernel.catalog, KERNEL_BTF, NULL);
	char path[PATH_MAX];

	target->btf_path = result ? NULL : KERNEL_BTF;
	for (size_t i = 0; result == -ENOENT && !target->btf_path && i < ARRAY_SIZE(btf_places);
	     i++) {
		struct tapline_error *error = NULL;

		if (!access(path_of(&btf_places[i], path), F_OK) && read_file(target, path, &error))
			target->kernel.trouble = arena_copy(&target->arena,
							    tapline_error_message(error));
		tapline_error_destroy(error);
	}
	return target->btf_path ? 0 : result;
}

void kernel_types_find_dwarf(struct tapline_target *target)
{
	struct object *kernel = &target->kernel;
	char path[PATH_MAX];

	if (target->vmlinux)
		debug_info_open(target->vmlinux, &kernel->build_id, &kernel->debug_info);
	if (!kernel->debug_info && !target->is_live && kernel->build_id.size)
		debug_info_open_by_build_id(&kernel->build_id, &kernel->debug_info);
	if (kernel->debug_info || !target->is_live)
		return;
	kernel->build_id = running_build_id();
	target->vmlinux = NULL;
	if (!kernel->build_id.size ||
	    !debug_info_open_by_build_id(&kernel->build_id, &kernel->debug_info))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(vmlinux_places) && !kernel->debug_info; i++) {
		int result = debug_info_open(path_of(&vmlinux_places[i], path), &kernel->build_id,
					     &kernel->debug_info);

		if (!result)
			target->vmlinux = arena_copy(&target->arena, path);
		else if (result == -ESTALE)
			kernel->trouble = arena_format(&target->arena, "%s is another build", path);
	}
}
