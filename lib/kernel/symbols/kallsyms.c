// SPDX-License-Identifier: LGPL-2.1-or-later
#include "kernel/symbols/kallsyms.h"

#include <endian.h>

#include "util/cleanup.h"
#include "util/file.h"

#define ADDRESS_DIGITS 16
#define TYPE_AT (ADDRESS_DIGITS + 1)
#define NAME_AT (TYPE_AT + 2)

struct kallsyms_parser {
	struct kallsyms *kallsyms;
	struct module_symbols *module; /* of the last line */
	bool skip_kernel;
	bool in_init_code;
	size_t unsized; /* the first of the kernel's symbols whose end has not been seen */
};

static struct module_symbols *find_or_add_module(struct kallsyms *kallsyms, const char *name)
{
	struct module_symbols *module, **slot;

	for (size_t i = 0; i < kallsyms->module_count; i++)
		if (!strcmp(kallsyms->modules[i]->name, name))
			return kallsyms->modules[i];
	module = arena_allocate(&kallsyms->names, 1, sizeof(*module));
	slot = module ? APPEND(kallsyms->modules, kallsyms->module_count) : NULL;
	if (!slot)
		return NULL;
	module->name = arena_copy(&kallsyms->names, name);
	*slot = module;
	return module;
}

static int append_symbol(struct symbol_table *table, const struct symbol *symbol)
{
	struct symbol *slot = APPEND(table->items, table->count);

	if (!slot)
		return -ENOMEM;
	*slot = *symbol;
	return 0;
}

static int add_kernel_symbol(struct kallsyms_parser *parser, struct symbol *symbol, size_t length)
{
	struct symbol_table *table = &parser->kallsyms->kernel;

	for (; parser->unsized < table->count; parser->unsized++) {
		struct symbol *earlier = &table->items[parser->unsized];
		uint64_t gap = symbol->address - earlier->address;

		if (!gap)
			break;
		earlier->size = gap <= UINT32_MAX ? gap : 0;
	}
	/* A quarter of all lines are padding, whose only use was to end the symbol before. */
	if (symbol_is_filler(symbol->name))
		return 0;
	if (symbol->name[0] == '_' && !strcmp(symbol->name, "_sinittext"))
		parser->in_init_code = true;
	else if (parser->in_init_code && !strcmp(symbol->name, "_einittext"))
		parser->in_init_code = false;
	symbol->is_init = parser->in_init_code;
	symbol->name = arena_copy_part(&parser->kallsyms->names, symbol->name, length);
	return append_symbol(table, symbol);
}

static int add_module_symbol(struct kallsyms_parser *parser, const char *module,
			     struct symbol *symbol)
{
	const struct symbol *known;

	if (!parser->module || strcmp(parser->module->name, module) != 0)
		parser->module = find_or_add_module(parser->kallsyms, module);
	if (!parser->module || symbol_table_index(&parser->module->previous))
		return -ENOMEM;
	/* So that memory does not grow however often a module is reloaded. */
	known = symbol_find(&parser->module->previous, symbol->name, 0);
	symbol->name = known ? known->name : arena_copy(&parser->kallsyms->names, symbol->name);
	return append_symbol(&parser->module->table, symbol);
}

/* Cuts " [module]" off the end of a line that has it, and returns the module, or else "". */
static const char *cut_module_suffix(char *line, size_t *length)
{
	char *bracket = *length && line[*length - 1] == ']' ? memrchr(line, '[', *length) : NULL;

	if (!bracket || bracket == line)
		return "";
	line[*length - 1] = '\0';
	*length = bracket - 1 - line;
	line[*length] = '\0';
	return bracket + 1;
}

/* Eight hex digits at once. Over 200,000 lines, strtoull() would take longer than all the rest. */
static uint64_t half_address(const char *digits)
{
	uint64_t word;

	memcpy(&word, digits, sizeof(word));
	word = be64toh(word);
	/* Bit 6 tells a letter from a figure. */
	word = (word & 0x0f0f0f0f0f0f0f0f) + 9 * (word >> 6 & 0x0101010101010101);
	word = (word | word >> 4) & 0x00ff00ff00ff00ff;
	word = (word | word >> 8) & 0x0000ffff0000ffff;
	return (uint32_t)(word | word >> 16);
}

/* "ffffffff81000000 T name", and for a module's, a tab and "[module]". */
static int parse_line(char *line, size_t length, void *context)
{
	struct kallsyms_parser *parser = context;
	const char *module = cut_module_suffix(line, &length);
	struct symbol symbol = {};

	if ((!module[0] && parser->skip_kernel) || length <= NAME_AT || line[ADDRESS_DIGITS] != ' ')
		return 0;
	symbol.address = half_address(line) << 32 | half_address(line + ADDRESS_DIGITS / 2);
	parser->kallsyms->has_addresses |= symbol.address != 0;
	symbol.is_code = (line[TYPE_AT] | 0x20) == 't' || (line[TYPE_AT] | 0x20) == 'w';
	symbol.is_global = !(line[TYPE_AT] & 0x20);
	symbol.name = line + NAME_AT;
	if (module[0])
		return add_module_symbol(parser, module, &symbol);
	return add_kernel_symbol(parser, &symbol, length - NAME_AT);
}

int kallsyms_read(struct kallsyms *kallsyms, const char *path)
{
	struct kallsyms_parser parser = { .kallsyms = kallsyms,
					  .skip_kernel = kallsyms->kernel.count };
	int result;

	for (size_t i = 0; i < kallsyms->module_count; i++) {
		struct module_symbols *module = kallsyms->modules[i];

		if (module->table.count) {
			symbol_table_release(&module->previous);
			module->previous = module->table;
			module->table = (struct symbol_table){};
		}
		symbol_table_release(&module->table);
	}
	result = read_lines(path, parse_line, &parser);
	if (!result && kallsyms->names.is_exhausted)
		result = -ENOMEM;
	if (result && !parser.skip_kernel)
		kallsyms_release(kallsyms);
	return result;
}

void kallsyms_release(struct kallsyms *kallsyms)
{
	for (size_t i = 0; i < kallsyms->module_count; i++) {
		symbol_table_release(&kallsyms->modules[i]->table);
		symbol_table_release(&kallsyms->modules[i]->previous);
	}
	free(kallsyms->modules);
	symbol_table_release(&kallsyms->kernel);
	arena_release(&kallsyms->names);
	*kallsyms = (struct kallsyms){};
}

struct symbol_table *kallsyms_table(struct kallsyms *kallsyms, const char *module)
{
	struct module_symbols *found;

	if (!module[0])
		return &kallsyms->kernel;
	found = find_or_add_module(kallsyms, module);
	return found ? &found->table : NULL;
}
