/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the running kernel lets a program do, and where it keeps what a program reads. */
#ifndef TAPLINE_ENGINE_BPF_FEATURES_H
#define TAPLINE_ENGINE_BPF_FEATURES_H

#include <linux/btf.h>

#include "kernel/find/object.h"

struct features {
	struct tapline_target *target;
	enum arch arch;
	unsigned int version; /* as KERNEL_VERSION() makes it */
	bool has_own_btf; /* so its ids mean something to the verifier */
	bool has_exchange; /* an atomic one, which is also the only barrier */
	bool has_typed_task;
	/* bpf_rdonly_cast(), and a struct of one word to cast to; or 0. It allows plain loads. */
	uint32_t cast;
	uint32_t word_type;
	bool has_fprobe; /* and it counts its misses */
	/* The kfuncs of a program that runs at both ends of a call; or 0. */
	uint32_t session_cookie;
	uint32_t session_is_return;
	uint32_t per_cpu_variable; /* any; or 0 */
	uint32_t preempt_variable; /* on x86-64, the one with the preemption count; or 0 */
	uint32_t preempt_offset;
	/* Where BTF lacks those variables: the addresses of __per_cpu_offset and of that count. */
	uint64_t per_cpu_offsets;
	uint64_t preempt_address;
	unsigned int hardirq_shift; /* in that count */
	bool unwinds_by_frames; /* and so misses the caller of a function that has none yet */
};

#define LINUX(major, minor) ((major) << 16 | (minor) << 8)

unsigned int running_kernel_version(void);

/* Tries small programs, which it attaches to nothing. */
void features_detect(struct features *features, struct tapline_target *target);

/* The first of the kernel's own with that name and BTF kind; void if there is none. */
struct type features_type(const struct features *features, const char *name, unsigned int kind);
/* The offset of a member such as "d_name.len", or -1. */
int64_t features_member(const struct features *features, const char *structure, const char *path);
/* The symbols of a loaded module, or of the kernel for "". NULL if they cannot be had. */
const struct symbol_table *features_symbols(const struct features *features, const char *module);
/* Of a symbol of the kernel proper; 0 if there is none, or if addresses are hidden. */
uint64_t features_address(const struct features *features, const char *name);

#endif
