/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One program, and its place in the kernel. Closing its descriptors is all that it takes to go. */
#ifndef TAPLINE_ENGINE_BPF_HOOK_H
#define TAPLINE_ENGINE_BPF_HOOK_H

#include "engine/bpf/assembler.h"

struct cpus;
struct call_table;
struct emitter;

enum hook_kind {
	HOOK_TRACEPOINT, /* @name */
	HOOK_FENTRY, /* @id in the BTF that @btf_fd is, or in the kernel's */
	HOOK_FEXIT,
	HOOK_KPROBE, /* @address; or if there is a @name, that far into it */
	HOOK_KRETPROBE,
	HOOK_EVENT, /* @id */
	HOOK_UPROBE, /* at the offset @address in the file @name, with the semaphore at @id */
	HOOK_URETPROBE,
	HOOK_TIMER, /* every @address ns, on @cpus or else on all that are not isolated, below @id */
};

/* A kprobe's or a kretprobe's program can be in a batch instead, at place @id. See batch.c. */
enum hook_sharing {
	HOOK_ALONE,
	HOOK_SHARED,
	HOOK_SHARED_BOTH_ENDS,
};

struct hook {
	enum hook_kind kind;
	enum hook_sharing sharing;
	void (*emit)(struct emitter *e);
	const char *name;
	uint64_t address;
	uint32_t id;
	const struct cpus *cpus;
	struct call_table *table; /* for a system call: the one in which it has place @id */
	int btf_fd; /* it does not own it */
	/* -1 until they are open. */
	int program;
	int event;
	int link;
};

static inline struct hook hook_of(enum hook_kind kind, void (*emit)(struct emitter *e))
{
	return (struct hook){ .kind = kind, .emit = emit, .program = -1, .event = -1, .link = -1 };
}

/* Finishes the program. -EFBIG if it is too much for the verifier, and -EBADE if that objects. */
int hook_load(struct hook *hook, struct assembler *as);
int hook_attach(struct hook *hook);
int hook_attach_to_many(struct hook *hook, const uint64_t *addresses, const uint64_t *cookies,
			size_t count);
int hook_attach_timer(struct hook *hook);
/* Runs a HOOK_TRACEPOINT's program once, in the calling thread. */
int hook_run(const struct hook *hook);

/* How often the kernel has not run it, as far as it tells. A signal handler may call these two. */
uint64_t hook_misses(const struct hook *hook);
void hook_close(struct hook *hook);

/* Whether hook_misses() counts them all. */
bool hook_counts_misses(enum hook_kind kind, unsigned int kernel_version);
/* Whether a hit can interrupt its own program, which the kernel would otherwise skip. */
bool hook_can_nest(enum hook_kind kind, unsigned int kernel_version);

#endif
