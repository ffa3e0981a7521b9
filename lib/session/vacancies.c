// SPDX-License-Identifier: LGPL-2.1-or-later
#include "session/vacancies.h"

#include <linux/bpf.h>
#include <sys/syscall.h>

#include "util/cleanup.h"
#include "util/clock_ns.h"
#include "util/hash.h"

/* The verifier's BPF_MAX_SUBPROGS, and room for the one that it may add. */
#define FUNCTIONS_MAX 258

int vacancies_add(struct vacancies *vacancies, struct vacancy vacancy)
{
	struct vacancy *slot = APPEND(vacancies->items, vacancies->count);

	if (!slot)
		return -ENOMEM;
	*slot = vacancy;
	return 0;
}

struct address_history vacancies_around(const struct vacancies *vacancies, uint64_t address,
					uint64_t time)
{
	struct address_history history = { .first_since = UINT64_MAX };

	for (size_t i = 0; i < vacancies->count; i++) {
		const struct vacancy *vacancy = &vacancies->items[i];

		if (address - vacancy->start >= vacancy->size)
			continue;
		history.count_since += vacancy->time >= time;
		if (vacancy->time >= time && vacancy->time < history.first_since)
			history.first_since = vacancy->time;
		if (vacancy->time < time && vacancy->time > history.last_before)
			history.last_before = vacancy->time;
	}
	return history;
}

static int call_bpf(enum bpf_cmd command, union bpf_attr *attributes)
{
	long result = syscall(SYS_bpf, command, attributes, sizeof(*attributes));

	return result < 0 ? -errno : (int)result;
}

/* -ENOENT after the last. */
static int next_id(enum bpf_cmd command, uint32_t *id)
{
	union bpf_attr attributes;
	int result;

	memset(&attributes, 0, sizeof(attributes));
	attributes.start_id = *id;
	result = call_bpf(command, &attributes);
	*id = attributes.next_id;
	return result;
}

uint64_t bpf_code_hash(void)
{
	static const enum bpf_cmd commands[] = { BPF_PROG_GET_NEXT_ID, BPF_LINK_GET_NEXT_ID };
	uint64_t hash = 1;

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		for (uint32_t id = 0; !next_id(commands[i], &id);)
			hash = hash_step(hash, id + (i << 32));
	return hash;
}

static int describe_program(uint32_t id, struct bpf_prog_info *info)
{
	union bpf_attr attributes;
	AUTO_CLOSE int fd = -1;

	memset(&attributes, 0, sizeof(attributes));
	attributes.prog_id = id;
	fd = call_bpf(BPF_PROG_GET_FD_BY_ID, &attributes);
	if (fd < 0)
		return fd;
	memset(&attributes, 0, sizeof(attributes));
	attributes.info.bpf_fd = fd;
	attributes.info.info_len = sizeof(*info);
	attributes.info.info = (uintptr_t)info;
	return call_bpf(BPF_OBJ_GET_INFO_BY_FD, &attributes);
}

/* The kernel gives CLOCK_BOOTTIME, which a suspend or a time namespace can make hard to convert. */
static uint64_t load_time(const struct bpf_code *code, uint64_t boot_time, uint64_t now)
{
	uint64_t age = clock_ns(CLOCK_BOOTTIME) - boot_time;

	if (!code->listed)
		return 0;
	return age < now - code->listed ? now - age : code->listed;
}

static int add_program(struct bpf_code *code, uint32_t id, uint64_t now)
{
	uint64_t starts[FUNCTIONS_MAX] = { 0 };
	uint32_t sizes[FUNCTIONS_MAX] = { 0 };
	struct bpf_prog_info info;
	int result;

	memset(&info, 0, sizeof(info));
	info.nr_jited_ksyms = info.nr_jited_func_lens = FUNCTIONS_MAX;
	info.jited_ksyms = (uintptr_t)starts;
	info.jited_func_lens = (uintptr_t)sizes;
	result = describe_program(id, &info);
	if (result)
		return result == -ENOENT ? 0 : result;
	for (size_t i = 0; i < FUNCTIONS_MAX && sizes[i]; i++) {
		struct bpf_function *slot = APPEND(code->functions, code->count);

		if (!slot)
			return -ENOMEM;
		*slot = (struct bpf_function){ starts[i], sizes[i], id,
					       load_time(code, info.load_time, now), false };
	}
	return 0;
}

static bool has_program(const struct bpf_code *code, uint32_t id)
{
	for (size_t i = 0; i < code->count; i++)
		if (code->functions[i].program == id && !code->functions[i].is_gone)
			return true;
	return false;
}

static bool is_loaded(uint32_t program)
{
	uint32_t id = program - 1;

	return !next_id(BPF_PROG_GET_NEXT_ID, &id) && id == program;
}

/* The exact time is unknown: it is now, or when a later function took any of its memory. */
static struct vacancy vacancy_of(const struct bpf_code *code, size_t index, uint64_t now)
{
	struct vacancy vacancy = { code->functions[index].start, code->functions[index].size, now };

	while (++index < code->count) {
		const struct bpf_function *later = &code->functions[index];

		if (later->start < vacancy.start + vacancy.size &&
		    vacancy.start < later->start + later->size && later->loaded < vacancy.time)
			vacancy.time = later->loaded;
	}
	return vacancy;
}

int bpf_code_update(struct bpf_code *code, uint64_t now, struct vacancies *vacancies)
{
	uint32_t id = 0;
	int result;

	while (!(result = next_id(BPF_PROG_GET_NEXT_ID, &id))) {
		result = has_program(code, id) ? 0 : add_program(code, id, now);
		if (result)
			return result;
	}
	if (result != -ENOENT)
		return result;
	for (size_t i = 0; i < code->count; i++) {
		struct bpf_function *function = &code->functions[i];

		if (function->is_gone || is_loaded(function->program))
			continue;
		if (vacancies_add(vacancies, vacancy_of(code, i, now)))
			return -ENOMEM;
		function->is_gone = true;
	}
	code->listed = now;
	return 0;
}

const struct bpf_function *bpf_code_find(const struct bpf_code *code, uint64_t start)
{
	for (size_t i = code->count; i--;)
		if (code->functions[i].start == start)
			return &code->functions[i];
	return NULL;
}
