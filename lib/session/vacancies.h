/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A vacancy is a range of memory that a module or an eBPF program gave up, with the time. After it,
 * those addresses can belong to other code.
 */
#ifndef TAPLINE_SESSION_VACANCIES_H
#define TAPLINE_SESSION_VACANCIES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct vacancy {
	uint64_t start;
	uint64_t size;
	uint64_t time;
};

/* Start with it zeroed, and free() the items. They are in no order. */
struct vacancies {
	struct vacancy *items;
	size_t count;
};

/* One address's vacancies, as seen from one moment. */
struct address_history {
	uint64_t last_before; /* 0 if there is none */
	uint64_t first_since; /* UINT64_MAX if there is none */
	size_t count_since;
};

/* Returns 0 or -ENOMEM. */
int vacancies_add(struct vacancies *vacancies, struct vacancy vacancy);
struct address_history vacancies_around(const struct vacancies *vacancies, uint64_t address,
					uint64_t time);

/*
 * Where eBPF programs lie. No engine logs their vacancies, so those are found by listing them.
 * They are packed closely and kallsyms gives no sizes, so by that file alone an address in a program
 * that has gone would pass for the end of its neighbour.
 */
struct bpf_function {
	uint64_t start;
	uint32_t size;
	uint32_t program; /* its id */
	uint64_t loaded; /* CLOCK_MONOTONIC; 0 if it was there at the first listing */
	bool is_gone;
};

/* Start with it zeroed, and free() the functions. */
struct bpf_code {
	struct bpf_function *functions; /* those that have gone stay */
	size_t count;
	uint64_t listed; /* when; 0 until a listing has worked */
};

/* It changes when a program comes or goes, or a link, which can bring a trampoline. */
uint64_t bpf_code_hash(void);
/* Lists the programs, and adds those that have gone to @vacancies. Returns 0 or a negative errno. */
int bpf_code_update(struct bpf_code *code, uint64_t now, struct vacancies *vacancies);
/* The latest function to start at @start, or NULL. */
const struct bpf_function *bpf_code_find(const struct bpf_code *code, uint64_t start);

#endif
