/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Where eBPF programs lie. They are packed closely and kallsyms gives no sizes, so by that alone a
 * program that has gone would pass for the end of its neighbour.
 */
#ifndef TAPLINE_SESSION_BPF_CODE_H
#define TAPLINE_SESSION_BPF_CODE_H

#include "session/vacancies.h"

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
