// SPDX-License-Identifier: LGPL-2.1-or-later
/* The symbols of a program or library: its own table, those that it exports, and its debug file's. */
#include "user/file.h"
#include "util/cleanup.h"
#include "util/order.h"
#include "util/units.h"

#define TABLE_MAX (256 * MIB)
#define STRINGS_MAX (1024 * MIB)
#define VERSION_HIDDEN 0x8000

static bool is_within(Elf_Scn *section, uint64_t most)
{
	GElf_Shdr header;

	return section && gelf_getshdr(section, &header) && header.sh_size <= most &&
	       !(header.sh_flags & SHF_COMPRESSED);
}

static Elf_Data *find_versions(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_GNU_versym)
			return is_within(section, TABLE_MAX) ? elf_getdata(section, NULL) : NULL;
	return NULL;
}

static bool kind_of(const GElf_Sym *raw, enum user_symbol_kind *kind)
{
	int type = GELF_ST_TYPE(raw->st_info);

	*kind = type == STT_FUNC   ? USER_FUNCTION :
		type == STT_OBJECT ? USER_VARIABLE :
				     USER_RESOLVER;
	return raw->st_shndx != SHN_UNDEF && raw->st_shndx != SHN_ABS &&
	       (type == STT_FUNC || type == STT_OBJECT || type == STT_GNU_IFUNC);
}

size_t user_name_length(const char *name)
{
	size_t length = strnlen(name, USER_NAME_MAX);

	for (size_t i = 0; length > USER_ODD_NAME_MAX && i < length; i++)
		if (name[i] < ' ' || name[i] > '~' || strchr("\"\\;", name[i]))
			return USER_ODD_NAME_MAX;
	return length;
}

/* In a file's own table, the current version is NAME@@VERSION, and any other NAME@VERSION. */
static int add_symbol(struct user_file *file, const GElf_Sym *raw, const char *name, bool is_hidden)
{
	size_t length = user_name_length(name);
	const char *version = memchr(name, '@', length);
	struct user_symbol symbol = { raw->st_value, raw->st_size,
				      .is_local = GELF_ST_BIND(raw->st_info) == STB_LOCAL,
				      .is_old_version = is_hidden ||
							(version && version[1] != '@') };
	struct user_symbol *slot;

	if (version)
		length = version - name;
	if (!length || !kind_of(raw, &symbol.kind))
		return 0;
	symbol.name = arena_copy_part(&file->arena, name, length);
	slot = APPEND(file->symbols, file->symbol_count);
	if (slot)
		*slot = symbol;
	return slot ? 0 : -ENOMEM;
}

static int read_table(struct user_file *file, Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Data *versions = header->sh_type == SHT_DYNSYM ? find_versions(elf) : NULL;
	Elf_Data *data = elf_getdata(section, NULL);
	int result = 0;
	GElf_Sym raw;

	for (int i = 0; !result && data && gelf_getsym(data, i, &raw); i++) {
		const char *name = elf_strptr(elf, header->sh_link, raw.st_name);
		GElf_Versym version = 0;

		if (versions)
			gelf_getversym(versions, i, &version);
		if (name)
			result = add_symbol(file, &raw, name, version & VERSION_HIDDEN);
	}
	return result;
}

int user_symbols_read(struct user_file *file, const struct elf_file *elf)
{
	bool has_read[2] = { false, false };
	int result = 0;

	for (Elf_Scn *section = NULL; !result && (section = elf_nextscn(elf->elf, section));) {
		GElf_Shdr header;
		bool is_own;

		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		is_own = header.sh_type == SHT_SYMTAB;
		if (has_read[is_own] || !is_within(section, TABLE_MAX) ||
		    !is_within(elf_getscn(elf->elf, header.sh_link), STRINGS_MAX))
			continue;
		has_read[is_own] = true;
		file->is_stripped &= !is_own;
		result = read_table(file, elf->elf, section, &header);
	}
	return result;
}

/* Of several names for one function, the one that its callers would know comes first. */
static int compare_symbols(const void *left, const void *right)
{
	const struct user_symbol *a = left, *b = right;

	return ORDER(a->address, b->address)				 ?:
		       ORDER(a->kind, b->kind)				 ?:
		       ORDER(a->is_old_version, b->is_old_version)	 ?:
		       ORDER(a->is_local, b->is_local)			 ?:
		       ORDER(strspn(a->name, "_"), strspn(b->name, "_")) ?:
		       ORDER(strlen(a->name), strlen(b->name))		 ?:
									   strcmp(a->name, b->name);
}

void user_symbols_sort(struct user_file *file)
{
	size_t kept = 0;

	if (file->symbol_count)
		qsort(file->symbols, file->symbol_count, sizeof(*file->symbols), compare_symbols);
	for (size_t i = 0; i < file->symbol_count; i++)
		if (!kept || compare_symbols(&file->symbols[kept - 1], &file->symbols[i]))
			file->symbols[kept++] = file->symbols[i];
	file->symbol_count = kept;
}

/* The index of the first symbol that is not below @address. */
static size_t first_from(const struct user_file *file, uint64_t address)
{
	return PARTITION_POINT(i, file->symbol_count, file->symbols[i].address < address);
}

const struct user_symbol *user_file_function_at(const struct user_file *file, uint64_t address)
{
	size_t past = first_from(file, address + 1);
	const struct user_symbol *symbol;

	if (!past)
		return NULL;
	symbol = &file->symbols[first_from(file, file->symbols[past - 1].address)];
	return symbol->kind != USER_VARIABLE && address - symbol->address < (symbol->size ?: 1) ?
		       symbol :
		       NULL;
}

const struct user_symbol *user_file_variable(const struct user_file *file, const char *name)
{
	const struct user_symbol *found = NULL;

	for (size_t i = 0; i < file->symbol_count; i++) {
		const struct user_symbol *symbol = &file->symbols[i];

		if (symbol->kind != USER_VARIABLE || strcmp(symbol->name, name) != 0)
			continue;
		if (found && found->address != symbol->address)
			return NULL;
		found = symbol;
	}
	return found;
}
