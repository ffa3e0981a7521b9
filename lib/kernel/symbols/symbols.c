// SPDX-License-Identifier: LGPL-2.1-or-later
#include "kernel/symbols/symbols.h"

#include "kernel/symbols/kallsyms.h"
#include "util/cleanup.h"
#include "util/clock_ns.h"
#include "util/order.h"

/* The smallest page: two of the kernel's allocations never share one. */
#define PAGE_BYTES 4096ULL
#define RELOADS_REMEMBERED 32

/* A module's symbol. */
struct known_symbol {
	uint64_t address;
	const char *name;
	const char *module;
	uint32_t size;
	uint32_t age; /* reloads since it was last seen */
};

struct known_symbols {
	struct known_symbol *items; /* by address */
	size_t count;
};

struct symbols {
	char *path;
	struct kallsyms kallsyms;
	struct known_symbols known_symbols;
	struct read_time read_times[RELOADS_REMEMBERED + 1]; /* by age */
	bool has_known_symbols;
	bool is_read;
	int failure; /* of the first reading, which is not tried again */
};

int symbols_create(const char *path, struct symbols **symbols)
{
	AUTO_FREE struct symbols *created = calloc(1, sizeof(*created));

	if (!created)
		return -ENOMEM;
	created->path = strdup(path ? path : "/proc/kallsyms");
	if (!created->path)
		return -ENOMEM;
	*symbols = TAKE(created);
	return 0;
}

void symbols_destroy(struct symbols *symbols)
{
	if (!symbols)
		return;
	kallsyms_release(&symbols->kallsyms);
	free(symbols->known_symbols.items);
	free(symbols->path);
	free(symbols);
}

/* A per-CPU symbol's address is a small offset, which must not name a NULL pointer. */
static bool is_kernel_address(uint64_t address)
{
	return address >> 63;
}

static const struct known_symbol *known_symbol_below(const struct known_symbols *known,
						     uint64_t address)
{
	size_t count = PARTITION_POINT(i, known->count, known->items[i].address <= address);

	return count ? &known->items[count - 1] : NULL;
}

/* Of aliases, the one to show comes last: no filler, and the first that the module lists. */
static int compare_known_symbols(const void *left, const void *right)
{
	const struct known_symbol *a = left, *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	if (symbol_is_filler(a->name) != symbol_is_filler(b->name))
		return symbol_is_filler(a->name) ? -1 : 1;
	return ORDER(b->name, a->name);
}

static void sort_known_symbols(struct known_symbols *known)
{
	if (known->count)
		qsort(known->items, known->count, sizeof(*known->items), compare_known_symbols);
}

/*
 * A module's code and data may be allocations far apart, with another's in between. Each starts on
 * a page and is followed by a guard page, so that is as far as the last symbol of one may reach.
 */
static void measure_known_symbols(struct known_symbols *known)
{
	for (size_t i = 0; i < known->count; i++) {
		struct known_symbol *mark = &known->items[i];
		const struct known_symbol *next = i + 1 < known->count ? mark + 1 : NULL;
		uint64_t reach = 2 * PAGE_BYTES - mark->address % PAGE_BYTES;
		uint64_t gap = next ? next->address - mark->address : reach;
		bool is_adjacent = next && next->module == mark->module &&
				   next->address % PAGE_BYTES && gap <= UINT32_MAX;

		mark->size = is_adjacent || gap < reach ? gap : reach;
	}
}

static int add_known_symbol(struct known_symbols *known, struct known_symbol mark)
{
	struct known_symbol *slot = APPEND(known->items, known->count);

	if (!slot)
		return -ENOMEM;
	*slot = mark;
	return 0;
}

static int add_present(struct known_symbols *known, const struct module_symbols *module)
{
	for (size_t i = 0; i < module->table.count; i++) {
		const struct symbol *symbol = &module->table.items[i];

		/* Labels may lie inside a function; padding never does. */
		if (!is_kernel_address(symbol->address) || strchr("$.", symbol->name[0]))
			continue;
		if (add_known_symbol(known, (struct known_symbol){ .address = symbol->address,
								   .name = symbol->name,
								   .module = module->name }))
			return -ENOMEM;
	}
	return 0;
}

/* Keeps what has gone, except on pages that are in use again. */
static int add_departed(struct known_symbols *known, const struct known_symbols *old)
{
	size_t present = known->count;

	for (size_t i = 0; i < old->count; i++) {
		struct known_symbol mark = old->items[i];
		const struct known_symbol *heir =
			known_symbol_below(&(struct known_symbols){ known->items, present },
					   mark.address | (PAGE_BYTES - 1));

		if (heir &&
		    (heir->address / PAGE_BYTES == mark.address / PAGE_BYTES ||
		     (mark.address - heir->address < heir->size && heir->size > 2 * PAGE_BYTES)))
			continue;
		if (++mark.age <= RELOADS_REMEMBERED && add_known_symbol(known, mark))
			return -ENOMEM;
	}
	return 0;
}

static int update_known_symbols(struct symbols *symbols)
{
	struct known_symbols known = {};
	int result = 0;

	for (size_t i = 0; !result && i < symbols->kallsyms.module_count; i++)
		result = add_present(&known, symbols->kallsyms.modules[i]);
	sort_known_symbols(&known);
	measure_known_symbols(&known);
	if (result || add_departed(&known, &symbols->known_symbols)) {
		free(known.items);
		return -ENOMEM;
	}
	if (symbols->known_symbols.count)
		sort_known_symbols(&known);
	free(symbols->known_symbols.items);
	symbols->known_symbols = known;
	symbols->has_known_symbols = true;
	return 0;
}

static int cannot_read(const struct symbols *symbols, int code, struct tapline_error **error)
{
	return error_system(error, code, "cannot read the kernel's symbols from %s: %s",
			    symbols->path, strerror(-code));
}

static int read_kallsyms(struct symbols *symbols, struct read_time *sighting)
{
	int result;

	sighting->from = clock_ns(CLOCK_MONOTONIC);
	result = kallsyms_read(&symbols->kallsyms, symbols->path);
	sighting->to = clock_ns(CLOCK_MONOTONIC);
	return result;
}

int symbols_kallsyms(struct symbols *symbols, struct kallsyms **kallsyms,
		     struct tapline_error **error)
{
	if (!symbols->is_read)
		symbols->failure = read_kallsyms(symbols, symbols->read_times);
	symbols->is_read = true;
	*kallsyms = &symbols->kallsyms;
	return symbols->failure ? cannot_read(symbols, symbols->failure, error) : 0;
}

int symbols_load(struct symbols *symbols, struct tapline_error **error)
{
	struct kallsyms *kallsyms;
	int result = symbols_kallsyms(symbols, &kallsyms, error);

	if (result || kallsyms->has_addresses)
		return result;
	error_system(error, -EPERM, "the kernel hides its addresses in %s", symbols->path);
	error_add_line(
		error, "%s",
		geteuid() ?
			"Run as root. To check a probe without, use --btf /sys/kernel/btf/vmlinux." :
			"Root sees them with CAP_SYSLOG after: sysctl kernel.kptr_restrict=1");
	return -EPERM;
}

int symbols_reload(struct symbols *symbols, struct tapline_error **error)
{
	struct read_time sighting;
	int result = 0;

	if (!symbols->is_read || symbols->failure)
		return 0;
	if (!symbols->has_known_symbols)
		result = update_known_symbols(symbols);
	if (!result)
		result = read_kallsyms(symbols, &sighting);
	if (!result)
		result = update_known_symbols(symbols);
	if (result)
		return cannot_read(symbols, result, error);
	memmove(symbols->read_times + 1, symbols->read_times,
		RELOADS_REMEMBERED * sizeof(sighting));
	symbols->read_times[0] = sighting;
	return 0;
}

static bool find_in_kernel(const struct symbol_table *table, uint64_t address,
			   struct symbol_match *match)
{
	size_t count = PARTITION_POINT(i, table->count, table->items[i].address <= address);
	const struct symbol *symbol;

	if (!count)
		return false;
	/* Like the kernel, take the first of several names for one address. */
	symbol = &table->items[count - 1];
	while (symbol > table->items && symbol[-1].address == symbol->address)
		symbol--;
	*match = (struct symbol_match){ .name = symbol->name,
					.offset = address - symbol->address,
					.size = symbol->size };
	return match->offset < match->size;
}

bool symbols_find(struct symbols *symbols, uint64_t address, struct symbol_match *match)
{
	const struct known_symbol *mark;

	if (!is_kernel_address(address) || symbols_load(symbols, NULL))
		return false;
	if (find_in_kernel(&symbols->kallsyms.kernel, address, match))
		return true;
	if (!symbols->has_known_symbols && update_known_symbols(symbols))
		return false;
	mark = known_symbol_below(&symbols->known_symbols, address);
	if (!mark)
		return false;
	*match = (struct symbol_match){ .name = mark->name,
					.module = mark->module,
					.offset = address - mark->address,
					.size = mark->size,
					.seen = symbols->read_times[mark->age],
					.is_gone = mark->age };
	return match->offset < match->size;
}
