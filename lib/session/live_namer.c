// SPDX-License-Identifier: LGPL-2.1-or-later
#include "session/live_namer.h"

#include "kernel/find/user_sites.h"
#include "session/line_namer.h"
#include "util/cleanup.h"
#include "util/clock_ns.h"
#include "util/hash.h"

#define BPF_MODULE "bpf"
#define BPF_PROGRAM_PREFIX "bpf_prog_"

static uint64_t hash_word(uint64_t hash, const char *word)
{
	for (; word && *word && *word != ' '; word++)
		hash = hash_step(hash, (unsigned char)*word);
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

static uint64_t kernel_now(const struct live_namer *live)
{
	return clock_ns(CLOCK_MONOTONIC) + live->clock_offset;
}

static void find_engine(struct live_namer *live)
{
	struct tapline_clock clock;
	uint64_t before, after;

	for (size_t i = 0; !live->engine && engines[i]; i++)
		live->engine = engines[i]->peek();
	before = clock_ns(CLOCK_MONOTONIC);
	if (!live->engine || live->engine->ops->clock(live->engine, &clock))
		return;
	after = clock_ns(CLOCK_MONOTONIC);
	if (clock.monotonic < before || clock.monotonic > after)
		live->clock_offset = clock.monotonic - (before + after) / 2;
}

static void add_vacancy(struct live_namer *live, const struct tapline_vacancy *logged,
			uint64_t time)
{
	if (vacancies_add(&live->vacancies, (struct vacancy){ logged->start, logged->size, time }))
		live->has_forgotten = true;
	live->last_change = kernel_now(live);
}

static void fetch_vacancies(struct live_namer *live)
{
	struct tapline_vacancy logged = { .index = live->next_vacancy };
	uint64_t last_check = live->vacancies_checked;

	if (!live->engine)
		find_engine(live);
	live->vacancies_checked = kernel_now(live);
	while (live->engine && !live->engine->ops->vacancy(live->engine, &logged)) {
		/* The log has dropped some, so assume that they began at the last check. */
		if (last_check && logged.index != live->next_vacancy)
			add_vacancy(live, &logged, last_check);
		/* Those from before the first check are older than any hit. */
		if (last_check)
			add_vacancy(live, &logged, logged.monotonic);
		live->next_vacancy = ++logged.index;
	}
}

/* A module can come back to the same address as another build, which only the log shows. */
static uint64_t hash_modules_and_log(const struct live_namer *live)
{
	return hash_modules() + live->next_vacancy;
}

static void list_programs(struct live_namer *live)
{
	if (bpf_code_update(&live->bpf, kernel_now(live), &live->vacancies) == -ENOMEM)
		live->has_forgotten = true;
}

/* The hashes come first and the vacancies last, so that no change meanwhile goes unseen. */
static int read_table(struct live_namer *live, struct tapline_error **error)
{
	uint64_t now = kernel_now(live);
	struct code_watch modules = { hash_modules_and_log(live), now };
	struct code_watch programs = { bpf_code_hash(), now };
	int result = symbols_reload(live->symbols, error);

	if (!result)
		result = symbols_load(live->symbols, error);
	list_programs(live);
	fetch_vacancies(live);
	live->last_change = kernel_now(live);
	if (result)
		return result;
	live->modules = modules;
	live->programs = programs;
	return 0;
}

/* Reading the table holds up the events, so it is done only for a change that can matter here. */
static void catch_up(struct live_namer *live, bool is_in_module)
{
	uint64_t now = kernel_now(live);
	bool is_stale = false;

	if (live->to >= live->modules.checked) {
		live->modules.checked = now;
		is_stale = hash_modules_and_log(live) != live->modules.hash;
	}
	if (!is_in_module && live->to >= live->programs.checked) {
		live->programs.checked = now;
		is_stale |= bpf_code_hash() != live->programs.hash;
	}
	if (is_stale)
		read_table(live, NULL);
}

/* The address's vacancies since the hit, or since the table saw @match if that was earlier. */
static struct address_history history_of(const struct live_namer *live, uint64_t address,
					 const struct symbol_match *match)
{
	uint64_t seen = match->seen.from + live->clock_offset;

	return vacancies_around(&live->vacancies, address, seen < live->from ? seen : live->from);
}

static bool outlasted_hits(const struct live_namer *live, const struct address_history *history,
			   const struct symbol_match *match)
{
	return history->first_since > live->to &&
	       history->first_since > match->seen.to + live->clock_offset;
}

static bool program_was_there(struct live_namer *live, uint64_t address,
			      const struct symbol_match *match)
{
	const struct bpf_function *function = bpf_code_find(&live->bpf, address - match->offset);

	if (!function || match->offset >= function->size || function->loaded > live->to)
		return false;
	if (function->loaded > live->named_since)
		live->named_since = function->loaded;
	return true;
}

/* Whether what the table saw at the address, and nothing else, was there for the hits. */
static bool was_there(struct live_namer *live, uint64_t address, const struct symbol_match *match)
{
	struct address_history history = history_of(live, address, match);
	struct address_history at_start = history_of(live, address - match->offset, match);
	bool had_no_successor = match->is_gone && history.count_since == 1 &&
				history.first_since >= live->from;

	if (live->has_forgotten || !(had_no_successor || outlasted_hits(live, &history, match)))
		return false;
	/* The code has gone, but no vacancy says when. It may have been a trampoline. */
	if (match->is_gone && !history.count_since)
		return false;
	/* The size of a module's last symbol is a guess, which can reach past the module's memory. */
	if (at_start.first_since != history.first_since)
		return false;
	live->named_since = at_start.last_before > history.last_before ? at_start.last_before :
									 history.last_before;
	if (live->bpf.listed &&
	    !strncmp(match->name, BPF_PROGRAM_PREFIX, strlen(BPF_PROGRAM_PREFIX)) &&
	    !strcmp(match->module, BPF_MODULE))
		return program_was_there(live, address, match);
	return true;
}

/* Makes up for the vacancy that the engine cannot place. */
static void suspect_reuse(struct live_namer *live, uint64_t address,
			  const struct symbol_match *match)
{
	const struct tapline_vacancy range = { .start = address - match->offset,
					       .size = match->size };
	uint64_t time = match->module && live->engine && live->engine->ops->inherited ?
				live->engine->ops->inherited(live->engine, match->module) :
				0;

	if (time && (vacancies_around(&live->vacancies, address, time).first_since != time ||
		     vacancies_around(&live->vacancies, range.start, time).first_since != time))
		add_vacancy(live, &range, time);
}

static bool find(void *context, uint64_t address, struct symbol_match *match)
{
	struct live_namer *live = context;
	bool found;

	live->named_since = 0;
	if (is_file_address(address))
		return user_stacks_name(live->user_stacks, address, match);
	found = symbols_find(live->symbols, address, match);
	if (found ? !match->module : !(address >> 63))
		return found;
	if (live->to >= live->vacancies_checked)
		fetch_vacancies(live);
	if (found) {
		struct address_history history;

		suspect_reuse(live, address, match);
		history = history_of(live, address, match);
		/* The code went after the hits, so reading the table again could lose its name. */
		if (history.count_since && outlasted_hits(live, &history, match))
			return was_there(live, address, match);
	}
	catch_up(live, found && !match->is_gone && strcmp(match->module, BPF_MODULE) != 0);
	if (!symbols_find(live->symbols, address, match))
		return false;
	suspect_reuse(live, address, match);
	return was_there(live, address, match);
}

int live_namer_init(struct live_namer *live, struct tapline_target *target, struct namer *namer,
		    struct tapline_error **error)
{
	int result;

	live_namer_release(live);
	*live = (struct live_namer){ .symbols = target_symbols(target),
				     .user_stacks = target_user_stacks(target) };
	if (!live->user_stacks)
		return error_no_memory(error);
	fetch_vacancies(live);
	/* If the table was read earlier, modules may have come since. */
	result = read_table(live, error);
	if (!result)
		*namer = (struct namer){ find, live, .cgroups = namer->cgroups };
	return result;
}

void live_namer_release(struct live_namer *live)
{
	if (!live->symbols)
		return;
	line_namer_destroy(live->lines);
	engine_close(&live->engine);
	free(live->vacancies.items);
	free(live->bpf.functions);
}

uint64_t live_namer_holds_until(const struct live_namer *live, const struct symbol_match *match,
				uint64_t since)
{
	uint64_t until = live->modules.checked;

	if (match && !match->module)
		return UINT64_MAX;
	if (live->last_change >= since)
		return 0;
	if (!match || !strcmp(match->module, BPF_MODULE))
		until = live->programs.checked < until ? live->programs.checked : until;
	return live->vacancies_checked < until ? live->vacancies_checked : until;
}
