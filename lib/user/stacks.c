// SPDX-License-Identifier: LGPL-2.1-or-later
#include "user/stacks.h"

#include <pthread.h>
#include <signal.h>

#include "user/sideband.h"
#include "util/cleanup.h"

#define PAUSE_NS 10000000
#define MAPPINGS_KEPT (1U << 20)

/* Below its tag, a file address has the file's number, this bit and the offset. */
#define FILE_SHIFT 36
#define NAMELESS (1ULL << 35)

struct user_stacks {
	pthread_t thread;
	unsigned int users;
	bool must_stop;

	/* Guards these. The thread only makes files, so what is loaded of one later needs no lock. */
	pthread_mutex_t lock;
	struct sideband sideband;
	struct mapped_files files;
	struct spaces spaces;
};

struct user_stacks *user_stacks_create(void)
{
	struct user_stacks *stacks = calloc(1, sizeof(*stacks));

	if (!stacks)
		return NULL;
	pthread_mutex_init(&stacks->lock, NULL);
	stacks->spaces.limit = MAPPINGS_KEPT;
	stacks->sideband = (struct sideband){ .files = &stacks->files, .spaces = &stacks->spaces };
	return stacks;
}

void user_stacks_destroy(struct user_stacks *stacks)
{
	if (!stacks)
		return;
	while (stacks->users)
		user_stacks_stop(stacks);
	spaces_release(&stacks->spaces);
	mapped_files_release(&stacks->files);
	pthread_mutex_destroy(&stacks->lock);
	free(stacks);
}

/* What there is no memory to note only leaves some frames without names. */
static void *follow(void *context)
{
	struct user_stacks *stacks = context;

	while (!__atomic_load_n(&stacks->must_stop, __ATOMIC_RELAXED)) {
		pthread_mutex_lock(&stacks->lock);
		sideband_catch_up(&stacks->sideband);
		pthread_mutex_unlock(&stacks->lock);
		nanosleep(&(struct timespec){ .tv_nsec = PAUSE_NS }, NULL);
	}
	return NULL;
}

/* Signals are for the caller's threads. */
static int start_thread(struct user_stacks *stacks)
{
	sigset_t all, before;
	int result;

	stacks->must_stop = false;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	result = -pthread_create(&stacks->thread, NULL, follow, stacks);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return result;
}

int user_stacks_start(struct user_stacks *stacks, struct tapline_error **error)
{
	int result = stacks->users ? 0 : sideband_open(&stacks->sideband) ?: start_thread(stacks);

	if (!result) {
		stacks->users++;
		return 0;
	}
	sideband_close(&stacks->sideband);
	error_system(error, result, "cannot follow what programs map, to name their stacks: %s",
		     strerror(-result));
	if (result == -EACCES || result == -EPERM)
		error_add_line(error,
			       "That takes perf events: run as root, or leave out --ustack.");
	return result;
}

void user_stacks_stop(struct user_stacks *stacks)
{
	if (--stacks->users)
		return;
	__atomic_store_n(&stacks->must_stop, true, __ATOMIC_RELAXED);
	pthread_join(stacks->thread, NULL);
	sideband_catch_up(&stacks->sideband);
	sideband_close(&stacks->sideband);
}

int user_stacks_read_process(struct user_stacks *stacks, uint32_t pid)
{
	int result;

	pthread_mutex_lock(&stacks->lock);
	result = sideband_read_process(&stacks->sideband, pid, 0);
	pthread_mutex_unlock(&stacks->lock);
	return result;
}

static const struct user_symbol *function_at(struct user_file *file, uint64_t offset,
					     uint64_t *address)
{
	return !user_file_load(file) && user_file_address_of(file, offset, PF_X, address) ?
		       user_file_function_at(file, *address) :
		       NULL;
}

struct frame {
	struct user_file *file; /* NULL if it keeps its address */
	uint64_t address; /* a file address, without its bit NAMELESS */
};

/* Returns how many of them are in code, as far as that is known. */
static size_t find_frames(struct user_stacks *stacks, const uint64_t *words, size_t count,
			  struct period period, struct frame *frames)
{
	const struct space *space = spaces_find(&stacks->spaces, words[0], period);

	for (size_t i = 0; i + 1 < count; i++) {
		uint64_t address = words[i + 1], offset;
		const struct mapping *mapping = NULL;
		enum lookup_result found = space ? space_look_up(space, address, period, &mapping) :
						   ADDRESS_DISPUTED;

		/* Code with no frame pointer keeps something else there. */
		if (found == ADDRESS_UNMAPPED && i)
			return i;
		frames[i] = (struct frame){ NULL, address };
		if (found != ADDRESS_MAPPED || mapping->file == NO_FILE)
			continue;
		offset = address - mapping->start + mapping->offset;
		if (offset < NAMELESS)
			frames[i] = (struct frame){ stacks->files.items[mapping->file],
						    FILE_ADDRESS_TAG << 56 |
							    (uint64_t)mapping->file << FILE_SHIFT |
							    offset };
	}
	return count - 1;
}

/* A call that never returns can be a function's last instruction, and its frame is still that one's. */
static const struct user_symbol *settle_frame(struct frame *frame, bool is_return)
{
	uint64_t offset = frame->address % NAMELESS, address;
	const struct user_symbol *symbol = function_at(frame->file, offset - is_return, &address);

	if (!symbol)
		frame->address |= NAMELESS;
	else if (is_return && address + 1 - symbol->address >= symbol->size)
		frame->address--;
	return symbol;
}

size_t user_stacks_resolve(struct user_stacks *stacks, uint64_t *words, size_t count,
			   struct period period, bool *cut)
{
	struct frame frames[TAPLINE_MAX_FRAMES];
	size_t kept;

	if (!count)
		return 0;
	pthread_mutex_lock(&stacks->lock);
	sideband_catch_up(&stacks->sideband);
	kept = find_frames(stacks, words, count < TAPLINE_MAX_FRAMES ? count : TAPLINE_MAX_FRAMES,
			   period, frames);
	pthread_mutex_unlock(&stacks->lock);
	/* With no frame record behind it, a frame pointer of 0 is only a register's value. */
	*cut |= kept + 1 < count || kept < 2;
	for (size_t i = 0; i < kept; i++) {
		const struct user_symbol *symbol = frames[i].file ? settle_frame(&frames[i], i) :
								    NULL;

		words[i] = frames[i].address;
		/* What calls it is the C library, which seldom has frame pointers. */
		if (symbol && !strcmp(symbol->name, "main")) {
			*cut = false;
			return i + 1;
		}
	}
	return kept;
}

bool user_stacks_name(struct user_stacks *stacks, uint64_t address, struct symbol_match *match)
{
	uint64_t number = (address >> FILE_SHIFT) % MAPPED_FILES_MAX, offset = address % NAMELESS;
	const struct user_symbol *symbol;
	struct user_file *file;
	uint64_t linked;

	pthread_mutex_lock(&stacks->lock);
	file = number < stacks->files.count ? stacks->files.items[number] : NULL;
	pthread_mutex_unlock(&stacks->lock);
	if (file && address & NAMELESS) {
		*match = (struct symbol_match){ file->name, .offset = offset, .size = NAMELESS };
		return true;
	}
	symbol = file ? function_at(file, offset, &linked) : NULL;
	if (!symbol || linked - symbol->address > offset)
		return false;
	*match = (struct symbol_match){ symbol->name, file->name, linked - symbol->address,
					.size = symbol->size ?: 1 };
	/* A recording finds a symbol by its range, so it must not reach into another's. */
	if (symbol->size > NAMELESS - (offset - match->offset))
		match->size = NAMELESS - (offset - match->offset);
	return true;
}
