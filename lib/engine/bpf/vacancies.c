// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The memory that modules have given up, for the naming of addresses. Nothing tells an eBPF session
 * when a module goes, so each poll looks, and a vacancy is timed to within one. All sessions of the
 * process share the log, since a namer belongs to none of them.
 *
 * Since Linux 6.4 a module is several allocations, and its line in /proc/modules has only the address
 * of its code and their total size. So a later module may lie where no vacancy is known.
 */
#include <pthread.h>

#include "engine/bpf/connection.h"
#include "util/cleanup.h"
#include "util/clock_ns.h"
#include "util/file.h"

/* It rises whenever a module comes or goes, and is far cheaper to read than their list. */
#define UEVENT_COUNT "/sys/kernel/uevent_seqnum"
/* Loading a module, unloading it and loading another takes longer than this. */
#define SHORTEST_STAY (NS_PER_SECOND / 10)

struct load {
	uint64_t inode;
	uint64_t start;
	uint64_t size;
	uint64_t last_departure; /* of any other module, when this one came */
	char name[64];
};

struct loads {
	struct load *items;
	size_t count;
};

static struct {
	pthread_mutex_t lock;
	unsigned int users;
	uint64_t uevents;
	bool is_settling;
	uint64_t last_poll;
	uint64_t last_departure;
	uint64_t clock_offset; /* from this process's time namespace to the kernel's */
	struct loads loads;
	struct loads heirs; /* the last load of each module that came after another had gone */
	struct tapline_vacancy *items;
	size_t count;
} history = { .lock = PTHREAD_MUTEX_INITIALIZER };

/* "NAME SIZE USERS DEPENDANTS STATE ADDRESS" */
static int add_load(char *line, size_t length __attribute__((unused)), void *context)
{
	const char *address = strstr(line, " 0x"), *name = strsep(&line, " ");
	struct loads *loads = context;
	struct load *load = address ? APPEND(loads->items, loads->count) : NULL;

	if (!load)
		return address ? -ENOMEM : 0;
	*load = (struct load){ .inode = ebpf_module_inode(name),
			       .start = strtoull(address, NULL, 16),
			       .size = strtoull(line, NULL, 10) };
	snprintf(load->name, sizeof(load->name), "%s", name);
	return 0;
}

static bool has_load(const struct loads *loads, const struct load *load)
{
	for (size_t i = 0; i < loads->count; i++)
		if (!memcmp(&loads->items[i], load, sizeof(*load)))
			return true;
	return false;
}

static int add_vacancy(const struct load *load, uint64_t time)
{
	struct tapline_vacancy *vacancy = APPEND(history.items, history.count);

	if (vacancy)
		*vacancy = (struct tapline_vacancy){ history.count - 1, load->start, load->size,
						     time };
	history.last_departure = time;
	return vacancy ? 0 : -ENOMEM;
}

static struct load *find_heir(const char *name)
{
	for (size_t i = 0; i < history.heirs.count; i++)
		if (!strcmp(history.heirs.items[i].name, name))
			return &history.heirs.items[i];
	return NULL;
}

static int add_heir(const struct load *load)
{
	struct load *heir = find_heir(load->name) ?:
						    APPEND(history.heirs.items, history.heirs.count);

	if (!heir)
		return -ENOMEM;
	*heir = *load;
	heir->last_departure = history.last_departure;
	return 0;
}

static int compare_loads(uint64_t now)
{
	struct loads loads = { 0 };
	int result = read_lines("/proc/modules", add_load, &loads);
	bool has_newcomer = false;

	for (size_t i = 0; !result && i < loads.count; i++) {
		if (has_load(&history.loads, &loads.items[i]))
			continue;
		has_newcomer = true;
		/* Another may have come and gone at its address, unseen. */
		if (history.uevents && now - history.last_poll > SHORTEST_STAY)
			result = add_vacancy(&loads.items[i], now);
	}
	for (size_t i = 0; !result && i < history.loads.count; i++) {
		if (has_load(&loads, &history.loads.items[i]))
			continue;
		/* Between the two polls, its addresses may have been either module's. */
		if (has_newcomer)
			result = add_vacancy(&history.loads.items[i], history.last_poll);
		result = result ?: add_vacancy(&history.loads.items[i], now);
	}
	for (size_t i = 0; !result && history.count && i < loads.count; i++)
		if (!has_load(&history.loads, &loads.items[i]))
			result = add_heir(&loads.items[i]);
	free(history.loads.items);
	history.loads = loads;
	return result == -ENOENT ? 0 : result;
}

static int poll_modules(void)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC) + history.clock_offset;
	uint64_t uevents = strtoull(first_line(UEVENT_COUNT).text, NULL, 10);
	/* A module leaves the list a moment after its last uevent. */
	bool is_due = uevents != history.uevents || history.is_settling;
	int result = is_due ? compare_loads(now) : 0;

	history.is_settling = uevents != history.uevents;
	history.uevents = uevents;
	history.last_poll = now;
	return result;
}

int ebpf_poll_vacancies(uint64_t now)
{
	int result;

	pthread_mutex_lock(&history.lock);
	history.clock_offset = now - clock_ns(CLOCK_MONOTONIC);
	result = poll_modules();
	pthread_mutex_unlock(&history.lock);
	return result;
}

void ebpf_use_vacancies(int change)
{
	pthread_mutex_lock(&history.lock);
	history.users += change;
	if (!history.users) {
		free(TAKE(history.loads.items));
		free(TAKE(history.heirs.items));
		free(TAKE(history.items));
		history.loads.count = history.heirs.count = history.count = history.uevents = 0;
	}
	pthread_mutex_unlock(&history.lock);
}

static int read_vacancy(struct engine *engine __attribute__((unused)),
			struct tapline_vacancy *vacancy)
{
	int result;

	pthread_mutex_lock(&history.lock);
	result = poll_modules() ?: vacancy->index < history.count ? 0 : -EAGAIN;
	if (!result)
		*vacancy = history.items[vacancy->index];
	pthread_mutex_unlock(&history.lock);
	return result;
}

static uint64_t inherited(struct engine *engine __attribute__((unused)), const char *module)
{
	const struct load *heir;
	uint64_t time;

	pthread_mutex_lock(&history.lock);
	heir = find_heir(module);
	time = heir ? heir->last_departure : 0;
	pthread_mutex_unlock(&history.lock);
	return time;
}

static int read_clock(struct engine *engine __attribute__((unused)), struct tapline_clock *clock)
{
	pthread_mutex_lock(&history.lock);
	*clock = (struct tapline_clock){ .monotonic = clock_ns(CLOCK_MONOTONIC) +
						      history.clock_offset };
	pthread_mutex_unlock(&history.lock);
	return 0;
}

static void close_view(struct engine *engine __attribute__((unused)))
{
	ebpf_use_vacancies(-1);
}

struct engine *ebpf_peek(void)
{
	static const struct engine_ops view_ops = { .close = close_view,
						    .clock = read_clock,
						    .vacancy = read_vacancy,
						    .inherited = inherited };
	static struct engine view = { .ops = &view_ops };
	bool is_kept;

	pthread_mutex_lock(&history.lock);
	is_kept = history.users;
	history.users += is_kept;
	pthread_mutex_unlock(&history.lock);
	return is_kept ? &view : NULL;
}
