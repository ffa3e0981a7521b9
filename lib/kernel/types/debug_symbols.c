// SPDX-License-Identifier: LGPL-2.1-or-later
/* From an address in DWARF to a symbol, by which the running kernel knows that place. */
#include "kernel/types/debug_unit.h"
#include "util/cleanup.h"
#include "util/order.h"

static int compare_addresses(const void *left, const void *right)
{
	const struct placed_symbol *a = left, *b = right;

	return ORDER(a->address, b->address) ?: ORDER(a->symbol, b->symbol);
}

static bool sort_symbols(struct debug_info *info)
{
	if (info->by_address)
		return true;
	info->by_address = calloc(info->symbols.count + 1, sizeof(*info->by_address));
	if (!info->by_address)
		return false;
	for (size_t i = 0; i < info->symbols.count; i++) {
		struct placed_symbol *slot = &info->by_address[info->placed_count];

		slot->symbol = &info->symbols.items[i];
		info->placed_count += debug_symbol_address(info, slot->symbol, &slot->address);
	}
	qsort(info->by_address, info->placed_count, sizeof(*info->by_address), compare_addresses);
	return true;
}

static bool section_holds(const struct debug_info *info, const struct symbol *symbol,
			  Dwarf_Addr address, bool *is_per_cpu)
{
	struct elf_file file = { .fd = -1 };
	Elf_Scn *section;
	GElf_Shdr header;
	GElf_Addr start;
	GElf_Word index;
	GElf_Sym raw;

	if (!dwfl_module_getsym_info(info->module, symbol->elf_index, &raw, &start, &index,
				     &file.elf, NULL))
		return false;
	section = elf_getscn(file.elf, index);
	if (!gelf_getshdr(section, &header))
		return false;
	*is_per_cpu = after_prefix(elf_file_section_name(&file, section), ".data..percpu");
	return address - header.sh_addr < header.sh_size;
}

/* A label such as _stext has no size, and an alias such as init_module is not what was written. */
static int merit_of(const struct symbol *symbol, const char *name)
{
	size_t length = stem_length(symbol->name);

	return 1 + !!symbol->size + 2 * (!strncmp(symbol->name, name, length) && !name[length]);
}

bool debug_info_symbol_at(struct debug_info *info, uint64_t address, const char *name,
			  struct debug_symbol *found)
{
	size_t past;
	int best = 0;

	if (!sort_symbols(info))
		return false;
	past = PARTITION_POINT(i, info->placed_count, info->by_address[i].address <= address);
	for (size_t i = past;
	     i && info->by_address[i - 1].address == info->by_address[past - 1].address; i--) {
		const struct placed_symbol *placed = &info->by_address[i - 1];
		bool is_per_cpu;

		if (merit_of(placed->symbol, name) < best ||
		    !section_holds(info, placed->symbol, address, &is_per_cpu))
			continue;
		best = merit_of(placed->symbol, name);
		*found = (struct debug_symbol){ placed->symbol,
						symbol_ordinal(&info->symbols, placed->symbol),
						address - placed->address, is_per_cpu };
	}
	return best;
}
