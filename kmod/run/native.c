// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's eBPF JIT, without its verifier: the instructions come from our own generator, which
 * was given a checked plan. The probes of a glob mostly have the same ones, and share their code.
 */
#include "run/native.h"

#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <linux/moduleparam.h>

struct shared_code {
	struct native_code code;
	struct bpf_prog *prog;
	struct hlist_node node;
	unsigned int users;
	unsigned int count;
	struct bpf_insn insns[]; /* bpf_jit_harden rewrites the kernel's copy */
};

static DEFINE_MUTEX(codes_lock);
static DEFINE_HASHTABLE(codes, 8);

static bool jit = true;
module_param(jit, bool, 0644);
MODULE_PARM_DESC(jit, "compile new probes to machine code; if not, they are interpreted");

/* Leaves shared->prog NULL if the JIT is switched off, or has declined. */
static int compile(struct shared_code *shared, unsigned int stack_size)
{
	struct bpf_prog *prog = bpf_prog_alloc(bpf_prog_size(shared->count), 0);
	int error = 0;

	if (!prog)
		return -ENOMEM;
	memcpy(prog->insnsi, shared->insns, shared->count * sizeof(*shared->insns));
	prog->len = shared->count;
	/* Any type will do but none, which stands for classic BPF. */
	prog->type = BPF_PROG_TYPE_TRACEPOINT;
	prog->aux->stack_depth = stack_size;
	if (prog->jit_requested)
		prog = bpf_prog_select_runtime(prog, &error);
	if (error || !prog->jited) {
		bpf_prog_free(prog);
		return error == -ENOMEM ? error : 0;
	}
	shared->prog = prog;
	shared->code.entry = prog->bpf_func;
	return 0;
}

static struct shared_code *find_or_compile(const struct bpf_insn *insns, unsigned int count,
					   unsigned int stack_size)
{
	size_t size = count * sizeof(*insns);
	u32 hash = jhash(insns, size, 0);
	struct shared_code *shared;
	int error;

	hash_for_each_possible(codes, shared, node, hash)
		if (shared->count == count && !memcmp(shared->insns, insns, size))
			return shared;
	shared = kvzalloc(sizeof(*shared) + size, GFP_KERNEL);
	if (!shared)
		return ERR_PTR(-ENOMEM);
	shared->count = count;
	memcpy(shared->insns, insns, size);
	error = compile(shared, stack_size);
	if (!shared->prog) {
		kvfree(shared);
		return ERR_PTR(error);
	}
	hash_add(codes, &shared->node, hash);
	return shared;
}

int native_get(const struct bpf_insn *insns, unsigned int count, unsigned int stack_size,
	       struct native_code **code)
{
	struct shared_code *shared;

	*code = NULL;
	if (!IS_ENABLED(CONFIG_BPF_JIT) || !READ_ONCE(jit))
		return 0;
	mutex_lock(&codes_lock);
	shared = find_or_compile(insns, count, stack_size);
	if (!IS_ERR_OR_NULL(shared)) {
		shared->users++;
		*code = &shared->code;
	}
	mutex_unlock(&codes_lock);
	return PTR_ERR_OR_ZERO(shared);
}

void native_put(struct native_code *code)
{
	struct shared_code *shared = container_of(code, struct shared_code, code);

	if (!IS_ENABLED(CONFIG_BPF_JIT))
		return;
	mutex_lock(&codes_lock);
	if (!--shared->users) {
		hash_del(&shared->node);
		bpf_prog_free(shared->prog);
		kvfree(shared);
	}
	mutex_unlock(&codes_lock);
}
