// SPDX-License-Identifier: LGPL-2.1-or-later
#include "kernel/types/module_file.h"

#include "util/cleanup.h"

/* The value in .modinfo, which is a run of "key=value" strings; NULL if there is none. */
static const char *modinfo_value(struct bytes modinfo, const char *key_and_sign)
{
	const char *text = modinfo.data, *end;

	for (size_t at = 0; at < modinfo.size; at = end - text + 1) {
		end = memchr(text + at, '\0', modinfo.size - at);
		if (!end)
			break;
		if (after_prefix(text + at, key_and_sign))
			return text + at + strlen(key_and_sign);
	}
	return NULL;
}

static Elf_Scn *find_symtab(const struct elf_file *elf, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(elf->elf, section)))
		if (gelf_getshdr(section, header) && header->sh_type == SHT_SYMTAB)
			break;
	return section;
}

static bool is_init_section(const struct elf_file *elf, Elf_Scn *section)
{
	return after_prefix(elf_file_section_name(elf, section), ".init");
}

/* The kernel puts the sections of code one after another, each at its alignment. */
static void measure_code(const struct elf_file *elf, struct module_file *file)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(elf->elf, section))) {
		bool *is_odd = &file->has_odd_code[is_init_section(elf, section)];

		if (gelf_getshdr(section, &header) && header.sh_size &&
		    header.sh_flags & SHF_ALLOC && header.sh_flags & SHF_EXECINSTR)
			*is_odd = (*is_odd && header.sh_addralign < 2) != header.sh_size % 2;
	}
}

/* False for one that the loaded module would not list. */
static bool describe_symbol(const struct elf_file *elf, const GElf_Sym *raw, struct symbol *symbol)
{
	Elf_Scn *section = elf_getscn(elf->elf, raw->st_shndx);
	GElf_Shdr header;

	if (raw->st_shndx == SHN_UNDEF || raw->st_shndx >= SHN_LORESERVE ||
	    !gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC))
		return false;
	symbol->address = ((uint64_t)raw->st_shndx << 32) + raw->st_value;
	symbol->size = raw->st_size;
	symbol->is_global = GELF_ST_BIND(raw->st_info) != STB_LOCAL;
	symbol->is_code = (header.sh_flags & SHF_EXECINSTR) != 0;
	symbol->is_init = is_init_section(elf, section);
	return true;
}

static int add_symbols(const struct elf_file *elf, bool is_init, struct arena *strings,
		       struct symbol_table *table)
{
	GElf_Shdr header;
	Elf_Scn *symtab = find_symtab(elf, &header);
	Elf_Data *data = symtab ? elf_getdata(symtab, NULL) : NULL;
	GElf_Sym raw;

	for (int i = 1; data && gelf_getsym(data, i, &raw); i++) {
		const char *name = elf_strptr(elf->elf, header.sh_link, raw.st_name);
		struct symbol symbol = { .elf_index = i }, *slot;

		if (!name || symbol_is_filler(name) || !describe_symbol(elf, &raw, &symbol) ||
		    symbol.is_init != is_init)
			continue;
		slot = APPEND(table->items, table->count);
		if (!slot)
			return -ENOMEM;
		symbol.name = arena_copy(strings, name);
		*slot = symbol;
	}
	return 0;
}

int read_elf_symbols(const struct elf_file *elf, struct arena *strings, struct symbol_table *table)
{
	if (add_symbols(elf, false, strings, table) || add_symbols(elf, true, strings, table) ||
	    strings->is_exhausted)
		return -ENOMEM;
	return symbol_table_index(table);
}

static int describe_module(const struct elf_file *elf, const char *path, struct module_file *file,
			   struct tapline_error **error)
{
	struct bytes modinfo = elf_file_section(elf, ".modinfo");
	struct bytes comment = elf_file_section(elf, ".comment");
	const char *name = modinfo_value(modinfo, "name=");
	const char *license = modinfo_value(modinfo, "license=");

	if (!name || !name[0])
		return error_usage(
			error, -ENOEXEC,
			"%s is not a kernel module: it has no name in a .modinfo section", path);
	if (!elf_file_arch(elf, &file->arch))
		return error_usage(error, -ENOEXEC, "%s is built for neither x86-64 nor arm64",
				   path);
	file->path = arena_copy(&file->strings, path);
	file->name = arena_copy(&file->strings, name);
	file->license = arena_copy(&file->strings, license ? license : "");
	file->build_id = elf_file_build_id(elf);
	file->is_from_clang = comment.data && memmem(comment.data, comment.size, "clang version",
						     strlen("clang version"));
	measure_code(elf, file);
	return read_elf_symbols(elf, &file->strings, &file->symbols) ? error_no_memory(error) : 0;
}

int module_file_read(const char *path, struct module_file **file, struct tapline_error **error)
{
	AUTO(elf_file_close) struct elf_file elf;
	int result = elf_file_open(&elf, path);
	struct module_file *created;

	if (result == -ENOEXEC)
		return error_usage(
			error, result,
			"%s is not a kernel module, plain or compressed by xz, zstd or gzip", path);
	if (result)
		return error_usage(error, result, "cannot read %s: %s", path, strerror(-result));
	created = calloc(1, sizeof(*created));
	if (!created)
		return error_no_memory(error);
	result = describe_module(&elf, path, created, error);
	if (result)
		module_file_destroy(created);
	else
		*file = created;
	return result;
}

void module_file_destroy(struct module_file *file)
{
	if (!file)
		return;
	symbol_table_release(&file->symbols);
	arena_release(&file->strings);
	free(file);
}

int module_file_reopen(const struct module_file *file, struct elf_file *elf)
{
	int result = elf_file_open(elf, file->path);
	struct build_id id;

	if (result)
		return result;
	id = elf_file_build_id(elf);
	return build_ids_equal(&id, &file->build_id) ? 0 : -ESTALE;
}

bool module_file_is_proprietary(const struct module_file *file)
{
	static const char *const free_licenses[] = {
		"GPL",		"GPL v2",	"GPL and additional rights",
		"Dual BSD/GPL", "Dual MIT/GPL", "Dual MPL/GPL",
	};

	for (size_t i = 0; i < ARRAY_SIZE(free_licenses); i++)
		if (!strcmp(file->license, free_licenses[i]))
			return false;
	return true;
}

bool module_names_equal(const char *a, const char *b)
{
	for (; *a && *b; a++, b++)
		if (*a != *b && !(strchr("-_", *a) && strchr("-_", *b)))
			return false;
	return *a == *b;
}
