// SPDX-License-Identifier: LGPL-2.1-or-later
#include "output/live_namer.h"

#include "util/cleanup.h"

static uint64_t hash_word(uint64_t hash, const char *word)
{
	for (; word && *word && *word != ' '; word++)
		hash = (hash ^ (unsigned char)*word) * 0x100000001b3;
	return hash;
}

/* Covers names and addresses, but not use counts, which change all the time. */
static uint64_t hash_modules(void)
{
	AUTO_FCLOSE FILE *file = fopen("/proc/modules", "re");
	AUTO_FREE char *line = NULL;
	uint64_t hash = 1;
	size_t capacity = 0;

	while (file && getline(&line, &capacity, file) > 0)
		hash = hash_word(hash_word(hash, line), strstr(line, "0xf"));
	return hash;
}

/* A module that nobody traces brings no notice, yet may take the addresses of one that went. */
static void catch_up(struct live_namer *live)
{
	uint64_t hash = hash_modules();

	live->in_doubt = false;
	if (hash != live->modules_hash && !symbols_reload(live->symbols, NULL))
		live->modules_hash = hash;
}

static bool find(void *context, uint64_t address, struct symbol_match *match)
{
	struct live_namer *live = context;
	bool found = symbols_find(live->symbols, address, match);

	if (!live->in_doubt || (found && !match->module))
		return found;
	catch_up(live);
	return symbols_find(live->symbols, address, match);
}

int live_namer_init(struct live_namer *live, struct symbols *symbols, struct namer *namer,
		    struct tapline_error **error)
{
	int result;

	*live = (struct live_namer){ .symbols = symbols, .modules_hash = hash_modules() };
	/* If the table was read earlier, modules may have come since. */
	result = symbols_reload(symbols, error);
	if (!result)
		result = symbols_load(symbols, error);
	if (!result)
		*namer = (struct namer){ find, live };
	return result;
}
